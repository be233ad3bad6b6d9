package secrecy

import (
	"slices"
	"strings"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/expr"
)

// fact is a statement, such as "this variable can hold a secret", that starts false and may become
// true. Facts set one another off, which reaches the fixed point in one pass over the references.
type fact struct {
	holds bool
	then  []func()
}

func (f *fact) set() {
	if f.holds {
		return
	}
	f.holds = true
	for _, consequence := range f.then {
		consequence()
	}
}

// implies runs consequence if and when f holds. A nil fact never does.
func (f *fact) implies(consequence func()) {
	switch {
	case f == nil:
	case f.holds:
		consequence()
	default:
		f.then = append(f.then, consequence)
	}
}

// stepFacts says which parts of a step's record are secret to those who read them.
type stepFacts struct {
	// record covers the whole of what actions() or trigger() gives, and results what result() gives.
	// A secret in the inputs sets neither, as those functions mask it.
	record, outputs, results fact
	// items covers what item() gives inside a Foreach, Query, Select or Table.
	items fact
	// copy is that the outputs or items may hold a copy of a credential: see traceCopies.
	copy fact
}

type tracer struct {
	*Workflow
	always fact
	// trigger covers any trigger, and triggerBody its body alone.
	trigger     stepFacts
	triggerBody fact
	// These answer for computed names.
	anyAction   stepFacts
	anyVariable fact
}

// Trace marks all that can hold a secret in w's steps, variables and sites.
func Trace(w *Workflow) {
	t := &tracer{Workflow: w, always: fact{holds: true}}
	for _, v := range w.Variables {
		v.fact.implies(func() {
			v.Secret = true
			t.anyVariable.set()
		})
		if v.Secret {
			v.fact.set()
		}
	}
	for _, p := range w.Steps {
		t.connect(p)
	}
	t.connectScripts()
	t.traceCopies()
	for _, s := range w.Sites {
		t.eachSecret(s, func(at value.Path) { t.taint(s, at) })
	}
	// The facts are now settled, so what follows sees all of them at once.
	for _, s := range w.Sites {
		if s.Role == Aside {
			t.eachSecret(s, func(at value.Path) { s.Secrets = append(s.Secrets, at) })
		}
	}
	for _, p := range w.Steps {
		p.Marks.Mask = Outermost(p.Marks.Mask)
	}
}

// connect sets up what follows from a step's own settings, and from its being secret.
func (t *tracer) connect(p *Step) {
	own, group := &p.facts, &t.anyAction
	if p.Trigger {
		group = &t.trigger
	}
	// result() masks secret outputs too, except on a loop, where it is how a workflow gathers them.
	if p.Parent != nil && p.Parent.Loop {
		own.record.implies(p.Parent.facts.results.set)
	}
	for _, v := range p.Variables {
		// The record of any change shows the variable's value.
		v.fact.implies(func() { t.hide(p) })
		if p.Secured {
			v.fact.set()
		}
	}
	own.outputs.implies(own.record.set)
	own.outputs.implies(group.outputs.set)
	own.record.implies(group.record.set)
	own.items.implies(group.items.set)
	if p.Secured {
		// As on Azure, either setting makes the outputs secret to those who read them.
		own.outputs.set()
		if p.Trigger {
			t.triggerBody.set()
		} else if p.Derives {
			own.items.set()
			t.hide(p)
		}
	}
	if p.Trigger && len(t.Received) > 0 {
		p.Marks.OutputMask = slices.Clip(t.Received)
		own.record.set()
	}
	if p.SecretOutputs {
		p.Marks.Outputs = true
		own.outputs.set()
	}
	for _, place := range p.Credentials {
		t.mask(p, place)
		// What a step is given to work on may come back in its outputs. What proves the request does not.
		if p.Derives && !p.Trigger && !slices.Contains(proofs, strings.ToLower(value.Text(place[0]))) {
			t.hide(p)
		}
	}
}

// proofs lists, in lower case, the inputs with which a request says who sends it.
var proofs = strings.Fields("authentication cookie subscriptionkey headers queries uri url path")

// connectScripts hides each script that sees a step with a secret.
func (t *tracer) connectScripts() {
	scripts := slices.DeleteFunc(slices.Clone(t.Steps), func(p *Step) bool { return p.Sees == nil })
	if len(scripts) == 0 {
		return
	}
	for _, p := range t.Steps {
		p.facts.record.implies(func() {
			for _, script := range scripts {
				if script.Sees(p) {
					t.hide(script)
				}
			}
		})
	}
}

// hide makes the whole of a step secret.
func (t *tracer) hide(p *Step) {
	p.Marks.Inputs, p.Marks.Outputs = true, true
	p.facts.outputs.set()
}

// mask makes one place in a request secret. A computed key cannot be named, so its object goes instead.
func (t *tracer) mask(p *Step, at value.Path) {
	if i := slices.IndexFunc(at, expr.IsExpression); i >= 0 {
		at = at[:i]
	}
	if len(at) == 0 {
		p.Marks.Inputs = true
	} else {
		p.Marks.Mask = append(p.Marks.Mask, at)
	}
}

// eachSecret calls found with each place in a site that can hold a secret, as soon as that is known.
func (t *tracer) eachSecret(s *Site, found func(value.Path)) {
	for _, u := range s.Uses {
		t.source(s, u).implies(func() { found(u.Path) })
	}
	for _, at := range s.Hidden {
		found(at)
	}
}

// source gives the fact that makes a call's result secret.
func (t *tracer) source(s *Site, u expr.Use) *fact {
	if readsCredential(u) || slices.ContainsFunc(t.Received, func(at value.Path) bool { return ReadsTrigger(u, at) }) {
		return &t.always
	}
	named := &t.anyAction
	if a := t.Action(u.Name); a != nil {
		named = &a.facts
	}
	switch u.Function {
	case "parameters", "appsetting":
		if t.IsSecure(u) {
			return &t.always
		}
	case "listCallbackUrl":
		return &t.always
	case "variables":
		if v := t.Variable(u.Name); v != nil {
			return &v.fact
		}
		return &t.anyVariable
	case "item":
		if s.Role == Item {
			return &s.Step.facts.items
		}
		if s.Step != nil && s.Step.Foreach != nil {
			return &s.Step.Foreach.facts.items
		}
	case "items":
		return &named.items
	case "body", "outputs", "formDataValue", "formDataMultiValues", "multipartBody":
		return &named.outputs
	case "result":
		if u.Dynamic {
			return &named.record
		}
		return &named.results
	case "actions":
		return named.selected(u.Select)
	case "action":
		if s.Step != nil {
			return s.Step.facts.selected(u.Select)
		}
	case "trigger":
		return t.trigger.selected(u.Select)
	case "triggerOutputs":
		if len(u.Select) == 0 || strings.HasPrefix(strings.ToLower(u.Select[0]), "headers") {
			return &t.trigger.outputs
		}
		return &t.triggerBody
	case "triggerBody", "triggerFormDataValue", "triggerFormDataMultiValues", "triggerMultipartBody":
		return &t.triggerBody
	}
	return nil
}

// neverSecret lists, in lower case, the members of a record that hold no secret.
var neverSecret = strings.Fields("name status code inputs starttime endtime trackingid clienttrackingid originhistoryname")

// selected gives the fact for the part of a record that an expression picks.
func (f *stepFacts) selected(path []string) *fact {
	switch {
	case len(path) == 0:
	case slices.Contains(neverSecret, strings.ToLower(path[0])):
		return nil
	case strings.EqualFold(path[0], "outputs"):
		return &f.outputs
	}
	return &f.record
}

// taint takes in that a place in a site holds a secret.
func (t *tracer) taint(s *Site, at value.Path) {
	p := s.Step
	switch {
	case s.Role == Aside:
	case s.Role == Inputs && !p.Derives:
		t.mask(p, at)
	case p.Trigger && s.Role == Control:
		p.Marks.Outputs = true
		p.facts.outputs.set()
		t.triggerBody.set()
	case p.Trigger || p.Container || !p.Derives:
		p.Marks.Inputs = true
		p.facts.items.set()
	default:
		p.facts.items.set()
		t.hide(p)
		for i, v := range p.Variables {
			// Each entry of an InitializeVariable stands for itself.
			if !p.Declares || len(at) < 2 || len(p.Variables) == 1 || at[1] == i {
				v.fact.set()
			}
		}
	}
}

// Outermost drops repeated places, and those inside another.
func Outermost(places []value.Path) []value.Path {
	slices.SortStableFunc(places, func(a, b value.Path) int { return len(a) - len(b) })
	seen := map[string]bool{}
	return slices.DeleteFunc(places, func(at value.Path) bool {
		for end := range at {
			if seen[at[:end+1].String()] {
				return true
			}
		}
		seen[at.String()] = true
		return false
	})
}
