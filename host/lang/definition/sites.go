package definition

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/catalogue"
	"github.com/braidhost/braid/host/lang/expr"
)

// role says what an expression is for, which decides what it may read and where its result shows.
type role int

const (
	roleInputs role = iota
	roleUnsubscribe
	// roleItem is evaluated once per item of a Query, Select or Table.
	roleItem
	// roleCondition is the condition of an If, an Until or a trigger.
	roleCondition
	// roleControl is a Foreach's array, a Switch's value, a limit, a computed schema or splitOn.
	roleControl
	roleTracked
	roleCorrelation
	roleOutput
	// roleFixed is evaluated at load.
	roleFixed
)

// site is one compiled value. The passes that follow references and secrets all work from these.
type site struct {
	node
	// part is nil for an output, which has an index instead.
	part     *part
	index    int
	role     role
	template *expr.Template
	faulty   bool
}

func (s *site) action() *Action {
	if s.part == nil {
		return nil
	}
	return s.part.action
}

func (c *compiler) site(p *part, r role, n node) *site {
	compile := expr.Compile
	switch {
	case r == roleCondition:
		compile = expr.CompileCondition
	case r == roleInputs && (p.Type == Plugin || p.Type == Webhook):
		compile = func(v value.Value) (*expr.Template, error) {
			return expr.CompileQueries(v, p.queryLanguage, partMakers{c, p})
		}
	}
	t, err := compile(n.v)
	s := &site{node: n, part: p, role: r, template: t}
	if list := (expr.Errors)(nil); errors.As(err, &list) {
		for _, e := range list {
			c.expressionFault(Refused, s, e)
		}
		if c.broken == nil {
			c.broken = fmt.Errorf("%s: %s", n.path, list[0].Redacted())
		}
		s.template, s.faulty = nothing(), true
	}
	c.warnOfOpenQueries(s)
	c.sites = append(c.sites, s)
	if p != nil {
		p.sites = append(p.sites, s)
	}
	return s
}

// uses reports whether any expression has a call that matches.
func (c *compiler) uses(matches func(expr.Use) bool) bool {
	return slices.ContainsFunc(c.sites, func(s *site) bool { return slices.ContainsFunc(s.template.Uses(), matches) })
}

func nothing() *expr.Template { return expr.Literal(nil) }

// optional compiles a value that may be absent.
func (c *compiler) optional(p *part, r role, n node) *expr.Template {
	if n.v == nil {
		return nil
	}
	return c.site(p, r, n).template
}

// expressionFault reports an expression's error, without its text where that may be a secret.
func (c *compiler) expressionFault(kind Kind, s *site, e *expr.Error) {
	at := s.below(e.Path...)
	f := Finding{Kind: kind, Message: strings.TrimSuffix(e.Message, "."), Excerpt: e.Caret()}
	credential := s.role <= roleUnsubscribe && s.part.Type.leaves() &&
		slices.ContainsFunc(c.credentials(s.v), func(place value.Path) bool { return hasPrefix(e.Path, place) })
	if credential || c.hidden(at) || s.role == roleFixed && !s.faulty && c.readsSecret(s) {
		f.Message, f.Excerpt = strings.TrimSuffix(e.Redacted(), "."), ""
	}
	if s.part != nil && len(at) > len(s.part.path) {
		f.Message = "in " + at[len(s.part.path):].String() + ", " + f.Message
	}
	if kind == Refused && strings.HasPrefix(e.Source, "@") && !strings.Contains(e.Source, "(") {
		f.Message += "; to start plain text with @, write @@"
	}
	c.say(s.part, at, f)
}

func (c *compiler) readsSecret(s *site) bool {
	return s.template != nil && slices.ContainsFunc(s.template.Uses(), c.isSecureParameter)
}

func (c *compiler) isSecureParameter(u expr.Use) bool {
	return u.Function == "parameters" && (c.secure[strings.ToLower(u.Name)] || u.Dynamic && len(c.secure) > 0)
}

// loadEnv answers what is known at load. Its clock and randomness stand still,
// so that a source always compiles to the same plan.
type loadEnv struct {
	expr.Detached
	c *compiler
}

func (loadEnv) Now() time.Time { return time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC) }

func (loadEnv) Random() uint64 { return 1 << 62 }

func (e loadEnv) Parameter(name string) (value.Value, error) {
	if v, ok := e.c.w.Parameters.Get(name); ok {
		return v, nil
	}
	if cause := e.c.lacking[strings.ToLower(name)]; cause != nil {
		return nil, cause
	}
	return nil, &missingError{MissingParameter, name}
}

func (e loadEnv) Setting(name string) (value.Value, error) {
	if text, ok := e.c.w.Setting(name); ok {
		return text, nil
	}
	return nil, &missingError{MissingSetting, name}
}

// missingError names a parameter or setting that has no value.
type missingError struct {
	kind Kind
	name string
}

func (e *missingError) Error() string { return fmt.Sprintf("%s %q has no value", e.kind, e.name) }

// fixed evaluates a value that the plan needs. When it reports false it has said why.
func (c *compiler) fixed(p *part, n node) (node, bool) {
	if !hasExpression(n.v) {
		return n, true
	}
	s := c.site(p, roleFixed, n)
	if s.faulty {
		return node{path: n.path}, false
	}
	if i := slices.IndexFunc(s.template.Uses(), expr.Use.ReadsRun); i >= 0 {
		c.unsupported(p, n.path, "%s must be known when the workflow loads, but calls %s(); use only parameters() and appsetting() there",
			n.path[len(p.path):], s.template.Uses()[i].Function)
		return node{path: n.path}, false
	}
	v, err := s.template.Eval(loadEnv{c: c})
	var missing *missingError
	var fault *expr.Error
	switch {
	case errors.As(err, &missing):
		c.missing(p, n.path, missing)
		if p.action != nil && !p.Type.isContainer() {
			p.Blocked = missing.Error() + "; give it one in braid.yaml"
		}
	case errors.As(err, &fault):
		c.expressionFault(Refused, s, fault)
	case value.Exceeds(v, maxFileSize):
		c.refuse(p, n.path, "this value is larger than %d MB; make it smaller", maxFileSize>>20)
		return node{path: n.path}, false
	}
	return node{v, n.path}, err == nil
}

// peek evaluates v if that needs nothing of a run. It reports no faults.
func (c *compiler) peek(v value.Value) (value.Value, bool) { return c.evaluate(v, true) }

func (c *compiler) evaluate(v value.Value, withSecrets bool) (value.Value, bool) {
	if !hasExpression(v) {
		return v, true
	}
	t, err := expr.Compile(v)
	if err != nil || slices.ContainsFunc(t.Uses(), expr.Use.ReadsRun) || !withSecrets && slices.ContainsFunc(t.Uses(), c.isSecureParameter) {
		return nil, false
	}
	v, err = t.Eval(loadEnv{c: c})
	return v, err == nil && !value.Exceeds(v, maxFileSize)
}

func (c *compiler) fixedText(p *part, n node) string {
	n, _ = c.fixed(p, n)
	return value.Text(n.v)
}

// count reads a whole number above zero, which may be written as text. It gives 0 for none.
func (c *compiler) count(p *part, n node) int {
	n, _ = c.fixed(p, n)
	if n.v == nil {
		return 0
	}
	number, err := strconv.ParseInt(strings.TrimSpace(value.Text(n.v)), 10, 32)
	if err != nil || number < 1 {
		c.refuse(p, n.path, "%s must be a whole number from 1 up", n.path[len(p.path):])
		return 0
	}
	return int(number)
}

// unknown stands in a sketch for text that only a run can tell.
const unknown = catalogue.Unknown

// sketch evaluates as much of a string as is known at load. One that may be shown is made without secrets.
func (c *compiler) sketch(v value.Value, withSecrets bool) string {
	if known, ok := c.evaluate(v, withSecrets); ok {
		return value.Text(known)
	}
	rest, _ := v.(string)
	if strings.HasPrefix(rest, "@") && !strings.HasPrefix(rest, "@{") {
		return unknown
	}
	var out strings.Builder
	for {
		start := strings.Index(rest, "@{")
		if start < 0 {
			return out.String() + rest
		}
		end := start + interpolationLength(rest[start:])
		piece, ok := c.evaluate(rest[start:end], withSecrets)
		if !ok {
			piece = unknown
		}
		out.WriteString(rest[:start] + value.Text(piece))
		rest = rest[end:]
	}
}

// interpolationLength measures the @{...} that s starts with.
func interpolationLength(s string) int {
	quoted := false
	for i := range len(s) {
		if s[i] == '\'' {
			quoted = !quoted
		} else if s[i] == '}' && !quoted {
			return i + 1
		}
	}
	return len(s)
}
