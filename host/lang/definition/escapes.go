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
}

type stringEscapes struct {
	own  splice.Escapes
	uses []expr.Use
}

// escapesRead returns the ways in which what a step reads may have been escaped.
func (c *compiler) escapesRead(p *part, uses []expr.Use) splice.Escapes {
	if c.makers == nil {
		c.makers = &makers{c, map[string][]maker{}, map[string][]maker{}, map[string]stringEscapes{}}
		c.makers.add(c.root, nil)
	}
	var loops []node
	if a := p.action; a != nil {
		for loop := a.Loop; loop != nil; loop = loop.Loop {
			loops = append(loops, c.actions[loop.Index].get("foreach"))
		}
	}
	return c.makers.follow(uses, loops, map[string]bool{})
}

// add enters the actions of a block, at every depth. What a call fetches is data as it is, so calls make nothing.
func (m *makers) add(block node, loops []node) {
	for name, a := range block.get("actions").members() {
		kind, inputs := strings.ToLower(a.get("type").text()), a.get("inputs")
		switch {
		case oneOf(kind, "Compose", "Select", "Query", "Join", "Table", "JavaScriptCode"):
			m.actions[strings.ToLower(name)] = []maker{{inputs, loops, kind == "compose"}}
		case oneOf(kind, "ParseJson"):
			m.actions[strings.ToLower(name)] = []maker{{inputs.get("content"), loops, false}}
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
	m.variables[name] = append(m.variables[name], maker{n.get("value"), loops, true})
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
