package definition

import (
	"strings"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/expr"
	"github.com/braidhost/braid/host/lang/splice"
)

// makers tells whether the author has escaped what a query reads, by following it back through the actions and variables
// that made it. It reads the definition as written, since a query may read an action that has not been compiled yet.
type makers struct {
	c *compiler
	// actions and variables hold, by lower-case name, the written values from which an action or a variable gets its own.
	actions, variables map[string][]maker
	// strings keeps what has been found in each string.
	strings map[string]stringEscapes
}

// maker is a written value, with the arrays of the loops around it, from which its item() comes.
type maker struct {
	node
	loops []node
	// shaped is true if the result has the shape of what is written, so that a selection can be followed into it.
	shaped bool
	// kind is the action's type in lower case.
	kind string
}

type stringEscapes struct {
	own  splice.Escapes
	uses []expr.Use
}

// partMakers answers for a step's own expressions. Few steps ask, so the definition is gone through at the first question.
type partMakers struct {
	c *compiler
	p *part
}

func (m partMakers) Escapes(uses []expr.Use) splice.Escapes { return m.inLoops().Escapes(uses) }
func (m partMakers) Recipes(u expr.Use) []expr.Recipe       { return m.inLoops().Recipes(u) }

func (m partMakers) inLoops() loopMakers {
	c := m.c
	if c.makers == nil {
		c.makers = &makers{c, map[string][]maker{}, map[string][]maker{}, map[string]stringEscapes{}}
		c.makers.add(c.root, nil)
	}
	var loops []node
	if a := m.p.action; a != nil {
		for loop := a.Loop; loop != nil; loop = loop.Loop {
			loops = append(loops, c.actions[loop.Index].get("foreach"))
		}
	}
	return loopMakers{c.makers, loops}
}

// loopMakers answers for an expression whose item() comes from one of these arrays.
type loopMakers struct {
	*makers
	loops []node
}

func (m loopMakers) Escapes(uses []expr.Use) splice.Escapes {
	return m.follow(uses, m.loops, map[string]bool{})
}

func (m loopMakers) Recipes(u expr.Use) (recipes []expr.Recipe) {
	from, keys := m.actions[strings.ToLower(u.Name)], u.Select
	if u.Function == "variables" {
		from = m.variables[strings.ToLower(u.Name)]
	}
	for _, made := range from {
		r := expr.Recipe{Source: made.get("from").text(), Makers: loopMakers{m.makers, made.loops}}
		switch {
		case made.shaped:
			r.Source = selected(made.node, keys).text()
		case made.kind == "join":
			r.Separator = made.get("joinWith").text()
		case made.kind == "select":
			r.Each, r.Makers = made.get("select").text(), loopMakers{m.makers, []node{made.get("from")}}
		default:
			continue
		}
		recipes = append(recipes, r)
	}
	return recipes
}

// add enters the actions of a block, at every depth. What a call fetches is data as it is, so calls make nothing.
func (m *makers) add(block node, loops []node) {
	for name, a := range block.get("actions").members() {
		kind, inputs := strings.ToLower(a.get("type").text()), a.get("inputs")
		switch {
		case oneOf(kind, "Compose", "Select", "Query", "Join", "Table", "JavaScriptCode"):
			m.actions[strings.ToLower(name)] = []maker{{inputs, loops, kind == "compose", kind}}
		case oneOf(kind, "ParseJson"):
			m.actions[strings.ToLower(name)] = []maker{{node: inputs.get("content"), loops: loops}}
		case strings.HasSuffix(kind, "variable"):
			m.assign(inputs, loops)
			for _, declared := range inputs.get("variables").items() {
				m.assign(declared, loops)
			}
		}
		inner := loops
		if kind == "foreach" {
			inner = append([]node{a.get("foreach")}, loops...)
		}
		for _, body := range []node{a, a.get("else"), a.get("default")} {
			m.add(body, inner)
		}
		for _, body := range a.get("cases").members() {
			m.add(body, inner)
		}
	}
}

func (m *makers) assign(n node, loops []node) {
	name := strings.ToLower(n.get("name").text())
	m.variables[name] = append(m.variables[name], maker{node: n.get("value"), loops: loops, shaped: true})
}

// follow gathers the escapes behind some uses. seen holds the places that have been looked at.
func (m *makers) follow(uses []expr.Use, loops []node, seen map[string]bool) (found splice.Escapes) {
	for _, u := range uses {
		var from []maker
		switch name := strings.ToLower(u.Name); {
		case !u.ReadsRun():
			found |= m.given(u)
		case u.Function == "variables":
			from = m.variables[name]
		case u.ReadsAction():
			from = m.actions[name]
		case oneOf(u.Function, "item", "items"):
			for i, array := range loops {
				from = append(from, maker{node: array, loops: loops[i+1:]})
			}
		}
		for _, maker := range from {
			if maker.shaped && oneOf(u.Function, "outputs", "variables") {
				maker.node = selected(maker.node, u.Select)
			}
			found |= m.within(maker, seen)
		}
	}
	return found
}

// selected follows a selection as far as the value is written out.
func selected(n node, keys []string) node {
	for ; len(keys) > 0 && n.has(keys[0]); keys = keys[1:] {
		n = n.get(keys[0])
	}
	return n
}

func (m *makers) within(written maker, seen map[string]bool) (found splice.Escapes) {
	place := written.path.String()
	if seen[place] {
		return 0
	}
	seen[place] = true
	eachText(written.v, func(text string) {
		s, known := m.strings[text]
		if !known {
			s.own, s.uses = expr.EscapesIn(text)
			m.strings[text] = s
		}
		found |= s.own | m.follow(s.uses, written.loops, seen)
	})
	return found
}

// given returns the escapes in a parameter or a setting, which the operator has written for the place where it goes.
func (m *makers) given(u expr.Use) (found splice.Escapes) {
	if u.Dynamic {
		return splice.AnyEscapes
	}
	v := value.Field(m.c.w.Parameters, u.Name)
	if u.Function == "appsetting" {
		v, _ = m.c.w.Setting(u.Name)
	}
	eachText(v, func(text string) { found |= splice.EscapesIn(text) })
	return found
}
