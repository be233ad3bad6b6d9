package secrecy

import (
	"slices"
	"strings"

	"github.com/braidhost/braid/host/data/credential"
	"github.com/braidhost/braid/host/lang/expr"
)

// traceCopies marks the steps that may hold a copy of a credential: one of an answer's headers, or one that is written in
// a data operation. Most such values hold none, and a catch block must stay readable, so these steps are searched in
// each run and not hidden. Only a member that is picked out by a credential's name loses that name, and so becomes a secret.
func (t *tracer) traceCopies() {
	for _, p := range t.Steps {
		p.facts.copy.implies(func() {
			for _, v := range p.Variables {
				v.copy.set()
			}
		})
		if p.HoldsCredential {
			p.Marks.Copies = true
			p.facts.copy.set()
		}
	}
	for _, s := range t.Sites {
		for _, u := range s.Uses {
			t.copySource(s, u).implies(func() {
				switch p := s.Step; {
				case slices.ContainsFunc(u.Select, credential.Named):
					s.Hidden = append(s.Hidden, u.Path)
				case p != nil && s.Role != Aside && s.Role != Condition:
					p.Marks.Copies = true
					if !p.CallsOut {
						p.facts.copy.set()
					}
				}
			})
		}
	}
}

// copySource gives the fact that lets a call's result hold a copy of a credential.
func (t *tracer) copySource(s *Site, u expr.Use) *fact {
	switch u.Function {
	case "variables":
		if v := t.Variable(u.Name); v != nil {
			return &v.copy
		}
	case "item":
		if s.Role == Item {
			return &s.Step.facts.copy
		}
		if s.Step != nil && s.Step.Foreach != nil {
			return &s.Step.Foreach.facts.copy
		}
	case "items", "body", "outputs", "actions", "result":
		a := t.Action(u.Name)
		read, isRecord := selection(u)
		switch {
		case a == nil:
		case u.Function == "result" && a.Loop, a.CallsOut && isRecord && strings.HasPrefix("outputs/headers/", read):
			return &t.always
		default:
			return &a.facts.copy
		}
	}
	return nil
}
