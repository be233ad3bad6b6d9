package expr

import (
	"slices"
	"sync/atomic"

	"github.com/braidhost/braid/host/data/value"
)

type evaluator func(Env) (value.Value, error)

// code is a compiled term or value.
type code struct {
	run evaluator
	// pure code gives the same result every time and ignores its Env.
	pure bool
	// volatile code can give another result although nothing in the run has changed, as with item() or guid().
	volatile bool
	// ofItem code reads the current item, and nothing else.
	ofItem bool
	// match is nil except for a condition that an index can serve.
	match *match
	// constant code is pure, and its result is already in value.
	constant bool
	value    value.Value
}

func constant(v value.Value) code {
	return code{run: func(Env) (value.Value, error) { return v, nil }, pure: true, constant: true, value: v}
}

// settled makes pure code remember its result for all runs, unless making that took much memory. The work
// waits for the first evaluation, so that loading a definition costs nothing for a branch that is never taken.
func (c code) settled() code {
	const largest = 4 << 20
	if !c.pure || c.constant {
		return c
	}
	run, known := c.run, new(atomic.Pointer[value.Value])
	c.run = func(env Env) (value.Value, error) {
		if v := known.Load(); v != nil {
			return *v, nil
		}
		before := env.Work().spent()
		v, err := run(env)
		if err == nil && env.Work().spent().bytes-before.bytes <= largest {
			kept := v
			known.Store(&kept)
		}
		return v, err
	}
	return c
}

func anyVolatile(parts []code) bool {
	return slices.ContainsFunc(parts, func(part code) bool { return part.volatile })
}

// combine returns the evaluators of the parts of something, and whether the whole is pure.
// Only the largest pure parts remember their results.
func combine(pure bool, parts []code) ([]evaluator, bool) {
	for _, part := range parts {
		pure = pure && part.pure
	}
	runs := make([]evaluator, len(parts))
	for i, part := range parts {
		if !pure {
			part = part.settled()
		}
		runs[i] = part.run
	}
	return runs, pure
}

func (c *compiler) term(in place, t *term) code {
	result := constant(t.literal)
	if t.function != "" {
		firstUse, args := len(c.uses), make([]code, len(t.args))
		for i, arg := range t.args {
			args[i] = c.term(in, arg)
		}
		c.noteUse(in.at(t.offset), lookup(t.function), args, t.steps)
		result = c.call(in.at(t.offset), t.function, args)
		if !result.volatile && !isPlainRead(t.function) {
			result.run = newInvariant(result.run, c.uses[firstUse:]).evaluate
		}
	}
	if len(t.steps) == 0 {
		return result
	}
	parts := []code{result}
	for _, s := range t.steps {
		parts = append(parts, c.term(in, s.key))
	}
	runs, pure := combine(true, parts)
	return code{run: selections(in, runs[0], t.steps, runs[1:]), pure: pure, volatile: anyVolatile(parts), ofItem: ofItem(parts)}
}

func (c *compiler) noteUse(at place, f *function, args []code, steps []step) {
	if f == nil || f.reads != readsRun {
		return
	}
	use := Use{Function: f.name, Path: at.path, Offset: at.offset}
	if len(args) > 0 {
		use.Name, _ = args[0].value.(string)
		use.Dynamic = !args[0].constant
	}
	for _, s := range steps {
		name, ok := s.key.text()
		if !ok {
			break
		}
		use.Select = append(use.Select, name)
	}
	c.uses = append(c.uses, use)
}

func (c *compiler) call(at place, name string, args []code) code {
	f := lookup(name)
	if f == nil {
		return c.doomed(at.fail(name, unknownFunction(name)))
	}
	if err := f.checkCount(len(args)); err != nil {
		return c.doomed(at.fail(f.name, err))
	}
	runs, pure := combine(f.reads == readsNothing, args)
	site := &callSite{place: at, function: f, args: runs}
	result := code{run: site.run, pure: pure, volatile: anyVolatile(args) || f.isVolatile(args)}
	result.ofItem, result.match = f.name == "item" || f.reads == readsNothing && ofItem(args), matchOf(f.name, args)
	if f.lazy != nil {
		result.run = func(env Env) (value.Value, error) { return f.lazy(site, env) }
	}
	return result
}

// doomed warns of a call that cannot succeed. As on Azure, it fails only when evaluated.
func (c *compiler) doomed(err *Error) code {
	c.warnings = append(c.warnings, err)
	return code{run: func(Env) (value.Value, error) { return nil, err }}
}

// callSite is one call in a template.
type callSite struct {
	place
	function *function
	args     []evaluator
}

func (s *callSite) failed(cause error) error { return s.fail(s.function.name, cause) }

// arg evaluates an argument and checks it against its parameter.
func (s *callSite) arg(env Env, i int) (value.Value, error) {
	v, err := s.args[i](env)
	if err != nil {
		return nil, err
	}
	p := &s.function.params[min(i, len(s.function.params)-1)]
	if p.kinds == kindAny {
		return v, nil
	}
	v, ok := p.kinds.admit(v)
	if !ok {
		return nil, s.failed(faultf("the function '%s' expects its parameter '%s' to be %s, but the value is of type '%s'",
			s.function.name, p.name, p.kinds, value.TypeName(v)))
	}
	return v, nil
}

func (s *callSite) run(env Env) (value.Value, error) {
	a := args{env: env, work: env.Work(), count: len(s.args)}
	var bulk int64
	if s.function.variadic {
		a.all = make([]value.Value, len(s.args))
	}
	for i := range s.args {
		v, err := s.arg(env, i)
		switch {
		case err != nil:
			return nil, err
		case a.all != nil:
			a.all[i] = v
		default:
			a.at[i] = v
		}
		bulk += value.Bulk(v)
	}
	if err := a.work.charge(s.function, a, bulk); err != nil {
		return nil, s.failed(err)
	}
	result, err := s.function.call(a)
	if text, ok := result.(string); ok && len(text) > maxBytes {
		err = errTooLong
	}
	if err != nil {
		return nil, s.failed(err)
	}
	return result, nil
}

// args holds a call's evaluated arguments, already checked against the function's signature.
// It is passed by value, so that a call allocates nothing.
type args struct {
	env   Env
	work  *Work
	count int
	at    [4]value.Value
	// all replaces at for a function that takes any number of arguments.
	all []value.Value
}

func (a *args) text(i int) string { return a.at[i].(string) }

// textOr returns an optional string argument.
func (a *args) textOr(i int, fallback string) string {
	if s, ok := a.at[i].(string); ok {
		return s
	}
	return fallback
}

func (a *args) integer(i int) int64        { return a.at[i].(int64) }
func (a *args) array(i int) []value.Value  { return a.at[i].([]value.Value) }
func (a *args) object(i int) *value.Object { return a.at[i].(*value.Object) }
