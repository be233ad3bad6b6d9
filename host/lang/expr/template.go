// Package expr compiles and evaluates the expressions of the Workflow Definition Language.
//
// Compile parses every string of a JSON value once and turns it into closures. Parts without
// expressions are shared with the input, and a call is evaluated again only when something that it
// reads has changed (see invariant). One table of functions feeds the calls, their argument checks, the
// warnings at load and the reference page.
package expr

import (
	"slices"
	"strings"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/splice"
)

// Template is a compiled JSON value. It is safe for concurrent use.
type Template struct {
	code      code
	uses      []Use
	warnings  []*Error
	unguarded []value.Path
}

// Use is one call of a function that reads the run.
type Use struct {
	// Function is the name in the function table; an alias is given as what it stands for.
	Function string
	// Name is the first argument when that is a string literal. Dynamic is set when it is computed.
	Name    string
	Dynamic bool
	// Select holds the literal property names selected on the result, up to the first other selection.
	Select []string
	// Path and Offset place the call, as in Error.
	Path   value.Path
	Offset int
}

// Compile compiles the expressions in the strings and keys of v. Its error is of type Errors.
func Compile(v value.Value) (*Template, error) {
	var c compiler
	return c.finish(c.value(v))
}

// Literal returns the template whose value is v, whatever is in its strings.
func Literal(v value.Value) *Template { return &Template{code: constant(v)} }

// CompileCondition compiles a condition: an expression, or a tree of calls such as
// {"and": [{"not": {"equals": [a, b]}}]}. The caller checks that the result is a boolean.
func CompileCondition(v value.Value) (*Template, error) {
	var c compiler
	return c.finish(c.condition(v))
}

// Eval returns the value with every expression replaced by its result. Its error is an *Error.
func (t *Template) Eval(env Env) (_ value.Value, err error) {
	defer value.Loading(&err)
	work := env.Work()
	before := work.spent()
	v, err := t.code.run(env)
	work.evaluated()
	// A piece that is cut from a long text shares its storage, and the run would keep all of that for it.
	if made := work.spent().bytes - before.bytes; err == nil && made >= detachFrom {
		v = value.Detach(v, made/detachPart)
	}
	return v, err
}

// A result is copied when making it took at least detachFrom bytes, and detachPart times its own size.
const (
	detachFrom = 2048
	detachPart = 8
)

// Constant returns the value when it holds only literals, with its escapes resolved.
func (t *Template) Constant() (value.Value, bool) { return t.code.value, t.code.constant }

// Uses lists the calls that read the run, whether or not evaluation would reach them.
func (t *Template) Uses() []Use { return t.uses }

// Warnings lists the calls that fail if they are evaluated: unknown functions and wrong argument counts.
func (t *Template) Warnings() []*Error { return t.warnings }

// Call evaluates one function on values.
func Call(env Env, function string, args ...value.Value) (value.Value, error) {
	codes := make([]code, len(args))
	for i, arg := range args {
		codes[i] = constant(arg)
	}
	return new(compiler).call(place{}, function, codes).run(env)
}

// compiler gathers what is learnt while walking one value.
type compiler struct {
	path     value.Path
	uses     []Use
	warnings []*Error
	errors   Errors
	// rewritten counts the strings that did not compile to themselves.
	rewritten int
	// languageAt, if set, tells the strings that are queries. unguarded gathers what Template.Unguarded gives.
	languageAt func(value.Path) splice.Language
	makers     Makers
	unguarded  []value.Path
}

func (c *compiler) finish(root code) (*Template, error) {
	if len(c.errors) > 0 {
		return nil, c.errors
	}
	return &Template{code: root.settled(), uses: c.uses, warnings: c.warnings, unguarded: c.unguarded}, nil
}

// under compiles v with one more element on the path.
func (c *compiler) under(element any, compile func(value.Value) code, v value.Value) code {
	c.path = append(c.path, element)
	result := compile(v)
	c.path = c.path[:len(c.path)-1]
	return result
}

func (c *compiler) here(source string) place {
	return place{path: slices.Clone(c.path), source: source}
}

func (c *compiler) value(v value.Value) code {
	before := c.rewritten
	var result code
	switch v := v.(type) {
	case string:
		result = c.text(v)
	case []value.Value:
		result = c.array(v)
	case *value.Object:
		result = c.object(v)
	}
	if c.rewritten == before {
		return constant(v)
	}
	return result
}

func isPlain(s string) bool { return !strings.HasPrefix(s, "@") && !strings.Contains(s, "@{") }

func (c *compiler) text(source string) code {
	if isPlain(source) {
		return code{}
	}
	c.rewritten++
	at := c.here(source)
	t, err := parse(source)
	if err != nil {
		err.Path = at.path
		c.errors = append(c.errors, err)
		return constant(nil)
	}
	if c.languageAt != nil {
		if language := c.languageAt(at.path); language.Occurs(source) {
			return c.query(at, t, language)
		}
	}
	return c.term(at, t)
}

// hole is a position in an array or object that evaluation fills.
type hole struct {
	index int
	run   evaluator
	at    place // set for keys only
}

func (c *compiler) array(items []value.Value) code {
	fixed := make([]value.Value, len(items))
	var holes []hole
	for i, item := range items {
		compiled := c.under(i, c.value, item)
		fixed[i] = compiled.value
		if !compiled.constant {
			holes = append(holes, hole{index: i, run: compiled.settled().run})
		}
	}
	if holes == nil {
		return constant(fixed)
	}
	return code{volatile: true, run: func(env Env) (_ value.Value, err error) {
		env.Work().made(int64(len(fixed)) * itemBytes)
		result := slices.Clone(fixed)
		for i := range holes {
			result[holes[i].index], err = holes[i].run(env)
			if err != nil {
				return nil, err
			}
		}
		return slices.Clip(result), nil
	}}
}

func (c *compiler) object(o *value.Object) code {
	fixed := slices.Clone(o.Members())
	var keys, holes []hole
	literal := true
	for i, m := range o.Members() {
		c.path = append(c.path, m.Key)
		if !isPlain(m.Key) {
			key := c.text(m.Key)
			keys = append(keys, hole{i, key.settled().run, c.here(m.Key)})
			literal = literal && key.constant
		}
		compiled := c.value(m.Value)
		c.path = c.path[:len(c.path)-1]
		fixed[i].Value = compiled.value
		if !compiled.constant {
			holes = append(holes, hole{index: i, run: compiled.settled().run})
		}
	}
	if literal && keys != nil {
		// Escaped keys, such as "@@odata.type", are resolved once.
		if renamed := slices.Clone(fixed); fillKeys(Detached{}, renamed, keys) == nil {
			fixed, keys = renamed, nil
		}
	}
	if keys == nil && holes == nil {
		return constant(value.FromMembers(fixed))
	}
	return code{volatile: true, run: func(env Env) (_ value.Value, err error) {
		env.Work().made(int64(len(fixed)) * memberBytes)
		members := slices.Clone(fixed)
		if keys != nil {
			if err := fillKeys(env, members, keys); err != nil {
				return nil, err
			}
		}
		for i := range holes {
			members[holes[i].index].Value, err = holes[i].run(env)
			if err != nil {
				return nil, err
			}
		}
		return value.FromMembers(members), nil
	}}
}

// fillKeys evaluates keys. Two that come out the same fail, since one value would be lost.
func fillKeys(env Env, members []value.Member, keys []hole) error {
	for _, key := range keys {
		name, err := key.run(env)
		if err != nil {
			return err
		}
		if kindOf(name)&(kindString|kindNumber|kindBoolean) == 0 {
			return key.at.fail("", faultf("a property name must be a string, not of type '%s'", value.TypeName(name)))
		}
		members[key.index].Key = value.Text(name)
	}
	count := make(map[string]int, len(members))
	for _, m := range members {
		count[m.Key]++
	}
	for _, key := range keys {
		if name := members[key.index].Key; count[name] > 1 {
			return key.at.fail("", faultf("the object already has a property %s", private(name)))
		}
	}
	return nil
}

func (c *compiler) condition(v value.Value) code {
	o, ok := v.(*value.Object)
	if !ok {
		return c.value(v)
	}
	if o.Len() != 1 {
		const message = `a condition object must have one property, which names a function, as in {"equals": [a, b]}`
		c.errors = append(c.errors, &Error{Path: slices.Clone(c.path), Message: message, safe: message, syntax: true})
		return constant(nil)
	}
	name := o.Members()[0].Key
	return c.under(name, func(operands value.Value) code { return c.operator(name, operands) }, o.Members()[0].Value)
}

// operator compiles one call of a condition tree.
func (c *compiler) operator(name string, operands value.Value) code {
	f := lookup(name)
	operand := func(v value.Value) code {
		if takesConditions := f != nil && len(f.params) > 0 && f.params[0].kinds == kindBoolean; takesConditions || isCall(v) {
			return c.condition(v)
		}
		return c.value(v)
	}
	var args []code
	if list, ok := operands.([]value.Value); ok {
		for i, item := range list {
			args = append(args, c.under(i, operand, item))
		}
	} else {
		args = []code{operand(operands)}
	}
	at := c.here("")
	c.noteUse(at, f, args, nil)
	return c.call(at, name, args)
}

// isCall tells a nested call, {"length": [...]}, from an object that is only data.
func isCall(v value.Value) bool {
	o, _ := v.(*value.Object)
	return o.Len() == 1 && kindOf(o.Members()[0].Value) == kindArray && lookup(o.Members()[0].Key) != nil
}
