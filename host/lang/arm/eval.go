package arm

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/braidhost/braid/host/data/value"
)

// The bounds of evaluation. Azure stops at templates of 4 MB and loops of 800.
const (
	maxDepth  = 200
	maxCopies = 800
	// maxWork bounds the bytes that the expressions of one workflow may produce between them.
	maxWork = 64 << 20
)

// scope is one template, with the values given to it.
type scope struct {
	template value.Value
	// given holds the values of parameters, from the user or from the deployment around this one.
	given func(name string) (result, bool, error)
	known map[string]*entry
}

// result is a value, and whether a secret went into it.
type result struct {
	v      value.Value
	secret bool
}

// entry is a parameter or variable, worked out at most once.
type entry struct {
	result
	err error
}

// context is where an expression stands.
type context struct {
	*run
	scope *scope
	// indexes holds the positions of the copy loops around it, by lower-case name. The innermost resource loop is also under "".
	indexes map[string]int64
	// bound holds the variables of the lambdas around it, by lower-case name.
	bound map[string]value.Value
	// unread, if set, tells the places that no workflow reads, where a faulty expression is no fault.
	unread func(value.Path) bool
	// deferring is true within a variable or parameter, where a member's fault waits until the member is used.
	deferring bool
}

// run is the state of one pass over a template.
type run struct {
	values *value.Object
	work   int64
	depth  int
	// secret becomes true when the expression being evaluated reads a secret.
	secret bool
	// faults holds the faults that have been deferred.
	faults []error
	// location names the value that noLocation last stood in for.
	location string
}

var errTooMuch = fmt.Errorf("the template's expressions produce more than %d MB; make it smaller", maxWork>>20)

func (r *run) charge(v value.Value) error {
	size, depth := value.Measure(v)
	r.work += size + 16
	if r.work > maxWork || r.work < 0 || depth > value.MaxDepth {
		return errTooMuch
	}
	return nil
}

// isolate runs f, and reports whether it read a secret.
func (r *run) isolate(f func() (value.Value, error)) (result, error) {
	outer := r.secret
	r.secret = false
	v, err := f()
	secret := r.secret
	r.secret = outer
	return result{v, secret}, err
}

func (c context) inCopy(name string, index int64, isResource bool) context {
	indexes := map[string]int64{}
	maps.Copy(indexes, c.indexes)
	indexes[strings.ToLower(name)] = index
	if isResource {
		indexes[""] = index
	}
	c.indexes = indexes
	return c
}

// text evaluates one string of a template.
func (c context) text(s string) (value.Value, error) {
	switch {
	case len(s) < 2 || s[0] != '[' || s[len(s)-1] != ']':
		return s, nil
	case s[1] == '[':
		return s[1:], nil
	}
	t, err := parse(s[1 : len(s)-1])
	if err != nil {
		return nil, fmt.Errorf("%w; to start plain text with [, write [[", err)
	}
	return c.term(t)
}

// value evaluates all the strings in v. visit, if given, sees each result with its path, and may replace it.
func (c context) value(v value.Value, path value.Path, visit func(value.Path, result) value.Value) (value.Value, error) {
	if err := c.charge(nil); err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case string:
		r, err := c.isolate(func() (value.Value, error) { return c.text(v) })
		c.secret = c.secret || r.secret
		if err == nil && !c.deferring {
			err = c.faultIn(r.v)
		}
		switch {
		case err == nil:
		case errors.Is(err, errTooMuch):
			return nil, err
		case c.deferring && len(path) > 0:
			return c.deferFault(err), nil
		case c.unread != nil && c.unread(path):
			return nil, nil
		default:
			return nil, placed(err, path)
		}
		if visit != nil {
			return visit(path, r), nil
		}
		return r.v, c.charge(v)
	case []value.Value:
		items := make([]value.Value, len(v))
		for i, item := range v {
			var err error
			items[i], err = c.value(item, append(path, i), visit)
			if err != nil {
				return nil, err
			}
		}
		return items, nil
	case *value.Object:
		return c.object(v, path, visit)
	}
	return v, nil
}

func (c context) object(o *value.Object, path value.Path, visit func(value.Path, result) value.Value) (value.Value, error) {
	out := value.NewObject(o.Len())
	for key, member := range o.All() {
		if loops := propertyLoops(key, member); loops != nil {
			for _, loop := range loops {
				name := value.Text(value.Field(loop, "name"))
				items, err := c.repeat(loop, append(path, name), visit)
				if err != nil {
					return nil, placed(err, append(path, key))
				}
				out.Set(name, items)
			}
			continue
		}
		name, err := c.text(key)
		if err != nil {
			// Azure leaves a key such as [Order Id] alone.
			name = key
		}
		key = closeGaps(value.Text(name), false)
		member, err = c.value(member, append(path, key), visit)
		if err != nil {
			return nil, err
		}
		out.Set(key, member)
	}
	return out, nil
}

// propertyLoops returns the loops of a "copy" member, each of which builds one array.
func propertyLoops(key string, v value.Value) []value.Value {
	loops, _ := v.([]value.Value)
	if !strings.EqualFold(key, "copy") || len(loops) == 0 || value.Field(loops[0], "count") == nil || value.Field(loops[0], "input") == nil {
		return nil
	}
	return loops
}

func (c context) repeat(loop value.Value, path value.Path, visit func(value.Path, result) value.Value) (value.Value, error) {
	count, err := c.count(loop)
	items := make([]value.Value, count)
	for i := 0; i < count && err == nil; i++ {
		items[i], err = c.inCopy(value.Text(value.Field(loop, "name")), int64(i), false).value(value.Field(loop, "input"), append(path, i), visit)
	}
	return items, err
}

func (c context) count(loop value.Value) (int, error) {
	v, err := c.value(value.Field(loop, "count"), nil, nil)
	if err != nil {
		return 0, err
	}
	if name, missing := gapIn(v); missing {
		return 0, fmt.Errorf("the count of a copy loop needs the template value %q; give it in a parameter file or in braid.yaml", name)
	}
	count, ok := value.Int(v)
	if !ok || count < 0 || count > maxCopies {
		return 0, fmt.Errorf("the count of a copy loop must be a whole number from 0 to %d", maxCopies)
	}
	return int(count), nil
}

func (c context) term(t *term) (value.Value, error) {
	c.depth++
	if c.depth > maxDepth {
		return nil, fmt.Errorf("expressions refer to one another more than %d levels deep", maxDepth)
	}
	defer func() { c.depth-- }()
	v, err := c.call(t)
	if err != nil {
		return nil, err
	}
	outside, isOutside := v.(external)
	for _, step := range t.steps {
		key, err := c.term(step)
		if err != nil {
			return nil, err
		}
		if isOutside {
			outside = outside.selected(key)
			continue
		}
		v, err = selectFrom(v, key)
		if err != nil && key == noLocation && c.location != "" {
			// A table by region has no entry for the stand-in, so what is missing is the real region.
			v, err = gap(c.location), nil
		}
		if err != nil {
			return nil, err
		}
	}
	if isOutside {
		v = c.fetch(outside)
	}
	return v, c.charge(v)
}

func selectFrom(v, key value.Value) (value.Value, error) {
	for _, operand := range []value.Value{v, key} {
		if name, missing := gapIn(operand); missing {
			return gap(name), nil
		}
	}
	if items, ok := v.([]value.Value); ok {
		if i, ok := value.Int(key); ok && i >= 0 && i < int64(len(items)) {
			return items[i], nil
		}
		return nil, fmt.Errorf("an array of %d items has no such index", len(items))
	}
	o, _ := v.(*value.Object)
	if member, ok := o.Get(value.Text(key)); ok {
		return member, nil
	}
	return nil, fmt.Errorf("a value of type %s has no property %s", value.TypeName(v), value.JSON(key))
}

// named gives a parameter or a variable.
func (c context) named(kind, name string) (value.Value, error) {
	key := kind + " " + strings.ToLower(name)
	e, started := c.scope.known[key]
	if !started {
		e = &entry{err: fmt.Errorf("%s('%s') depends on itself; break the cycle", kind, name)}
		c.scope.known[key] = e
		top := context{run: c.run, scope: c.scope, deferring: true}
		resolve := top.variable
		if kind == "parameters" {
			resolve = top.parameter
		}
		e.result, e.err = c.isolate(func() (value.Value, error) { return resolve(name) })
		if fault := (*Error)(nil); errors.As(e.err, &fault) {
			e.err = errors.New(fault.cause)
		}
		if e.err != nil && !strings.HasPrefix(e.err.Error(), "in ") {
			e.err = fmt.Errorf("in %s('%s'), %w", kind, name, e.err)
		}
	}
	c.secret = c.secret || e.secret
	return e.v, e.err
}

func (c context) parameter(name string) (value.Value, error) {
	declaration, _ := value.Field(c.scope.template, "parameters", name).(*value.Object)
	if declaration == nil {
		return nil, errors.New("the template does not declare that parameter; add it under parameters")
	}
	kind := value.Text(value.Field(declaration, "type"))
	given, ok, err := c.scope.given(name)
	c.secret = given.secret || strings.HasPrefix(strings.ToLower(kind), "secure")
	if ok || err != nil {
		v, fits := Coerce(given.v, kind)
		if _, missing := gapIn(v); !fits && !missing && err == nil {
			err = fmt.Errorf("the value given is of type %s, not %s; change it", value.TypeName(v), kind)
		}
		return v, err
	}
	if fallback := value.Field(declaration, "defaultValue"); fallback != nil {
		return c.value(fallback, nil, nil)
	}
	if value.Field(declaration, "nullable") == true {
		return nil, nil
	}
	return gap(name), nil
}

func (c context) variable(name string) (value.Value, error) {
	variables, _ := value.Field(c.scope.template, "variables").(*value.Object)
	if v, ok := variables.Get(name); ok {
		return c.value(v, nil, nil)
	}
	loops := propertyLoops("copy", value.Field(variables, "copy"))
	if i := slices.IndexFunc(loops, func(loop value.Value) bool { return strings.EqualFold(value.Text(value.Field(loop, "name")), name) }); i >= 0 {
		return c.repeat(loops[i], nil, nil)
	}
	return nil, errors.New("the template has no such variable; add it under variables")
}
