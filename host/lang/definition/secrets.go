package definition

import (
	"slices"
	"strings"

	"github.com/braidhost/braid/host/data/credential"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/catalogue"
	"github.com/braidhost/braid/host/lang/expr"
	"github.com/braidhost/braid/host/lang/secrecy"
)

// traceSecrets describes the workflow to package secrecy, and applies what that finds to the plan.
func (c *compiler) traceSecrets() {
	traced := &secrecy.Workflow{Received: c.src.Handover.Received, IsSecure: c.readsSecretValue}
	sent := c.sentAsCredentials()
	for _, v := range c.w.Variables {
		secret := v.Type == "string" && credential.Named(v.Name) || slices.ContainsFunc(sent, func(u expr.Use) bool {
			return u.Function == "variables" && c.w.Variable(u.Name) == v
		})
		traced.Variables = append(traced.Variables, &secrecy.Variable{Secret: secret})
	}
	traced.Variable = func(name string) *secrecy.Variable {
		if v := c.w.Variable(name); v != nil {
			return traced.Variables[v.Index]
		}
		return nil
	}
	steps, actions := map[*part]*secrecy.Step{}, map[*Action]*secrecy.Step{}
	traced.Action = func(name string) *secrecy.Step { return actions[c.w.Action(name)] }
	actionOf := map[*secrecy.Step]*Action{}
	for _, p := range c.parts {
		step := c.tracedStep(p)
		traced.Steps = append(traced.Steps, step)
		steps[p] = step
		a := p.action
		if a == nil {
			continue
		}
		step.Secured = step.Secured || a.Type == Compose && slices.ContainsFunc(sent, func(u expr.Use) bool { return u.ReadsAction() && c.w.Action(u.Name) == a })
		// Parents come before their children in c.parts.
		actions[a], actionOf[step] = step, a
		step.Parent, step.Foreach = actions[a.parent()], actions[a.foreach()]
		for _, v := range a.Variables {
			step.Variables = append(step.Variables, traced.Variables[v.Index])
		}
		if p.SeesRun {
			step.Sees = func(other *secrecy.Step) bool { return other.Trigger || c.ordering().mayPrecede(actionOf[other], a) }
		}
	}
	for _, s := range c.sites {
		traced.Sites = append(traced.Sites, &secrecy.Site{Step: steps[s.part], Role: tracedRoles[s.role], Uses: s.template.Uses(), Hidden: c.hiddenIn(s)})
	}

	secrecy.Trace(traced)

	for i, v := range c.w.Variables {
		v.Secret = traced.Variables[i].Secret
	}
	for i, s := range c.sites {
		switch places := traced.Sites[i].Secrets; {
		case len(places) == 0:
		case s.role == roleOutput:
			c.w.Outputs[s.index].Secret = true
		case s.role == roleTracked || s.role == roleCorrelation:
			c.withhold(s, places)
		}
	}
	for _, p := range c.parts {
		c.hideCredentials(p)
		if t := p.trigger; t != nil {
			t.secured = p.secured || t.Secrecy.Outputs && !t.Options.Has(IncludeAuthorizationHeadersInOutputs)
		}
	}
	c.w.private = append(c.w.private, c.src.Hidden...)
	c.w.exposed = c.exposedCredentials()
}

var tracedRoles = [...]secrecy.Role{
	roleInputs: secrecy.Inputs, roleUnsubscribe: secrecy.Inputs, roleItem: secrecy.Item, roleCondition: secrecy.Condition, roleControl: secrecy.Control,
	roleTracked: secrecy.Aside, roleCorrelation: secrecy.Aside, roleOutput: secrecy.Aside, roleFixed: secrecy.Aside,
}

// tracedStep says how secrets pass through a step, leaving out its ties to other steps.
func (c *compiler) tracedStep(p *part) *secrecy.Step {
	step := &secrecy.Step{
		Marks: &p.Secrecy, Secured: p.secured, Trigger: p.trigger != nil, Container: p.Type.isContainer(), Loop: p.Type.isLoop(),
		Derives: derivesOutputs(p.Step), Declares: p.Type == InitializeVariable,
		CallsOut: p.CallsOut(), HoldsCredential: len(c.heldCredentials(p)) > 0,
	}
	switch {
	case p.trigger != nil:
		step.SecretOutputs = p.Options.Has(IncludeAuthorizationHeadersInOutputs)
	case p.Type == Child:
		step.SecretOutputs = slices.Contains(c.src.Handover.SecretAnswers, strings.ToLower(p.action.Target))
	}
	step.SecretOutputs = step.SecretOutputs || p.Traits.Secrecy == catalogue.Secret
	for _, request := range p.requests {
		step.SecretOutputs = step.SecretOutputs || p.action != nil && c.asksForCredential(request)
		step.Credentials = append(step.Credentials, c.credentials(request.v)...)
	}
	return step
}

// derivesOutputs reports whether a step's outputs may be worked out from its inputs, and not only fetched.
// They may unless its operation says otherwise, or the language itself makes the step a plain request.
func derivesOutputs(s *Step) bool {
	return s.Traits.Secrecy != catalogue.Fetched && !oneOf(s.TypeName, "Http", "HttpWebhook", "Function", "ApiManagement", string(Child))
}

// hiddenIn lists the places in a site that a template filled from a secure parameter.
func (c *compiler) hiddenIn(s *site) (places []value.Path) {
	for _, hidden := range c.src.Hidden {
		if hasPrefix(s.path, hidden) {
			places = append(places, nil)
		} else if hasPrefix(hidden, s.path) {
			places = append(places, asCompiled(s, hidden[len(s.path):]))
		}
	}
	return places
}

// asCompiled follows the one key that compiling renames.
func asCompiled(s *site, at value.Path) value.Path {
	if key, _ := at[0].(string); strings.EqualFold(key, "url") && !s.has("url") {
		return value.Path{"uri"}
	}
	return at
}

// withhold takes secrets out of tracked properties and tracking ids, which history shows and searches.
func (c *compiler) withhold(s *site, places []value.Path) {
	if trigger := s.part.trigger; trigger != nil {
		c.warn(s.part, s.path, "this tracking id would show a secret, so it is not used; make it from other values")
		for _, correlation := range []**expr.Template{&trigger.Correlation, &trigger.SplitCorrelation} {
			if *correlation == s.template {
				*correlation = nil
			}
		}
		return
	}
	c.warn(s.part, s.below(places[0]...), "a tracked property that reads a secret is stored as %s; track another value", value.Sanitized)
	if slices.ContainsFunc(places, func(at value.Path) bool { return len(at) == 0 || isExpression(at[0]) }) {
		s.part.action.Tracked = nil
		return
	}
	for i, at := range places {
		places[i] = at[:1]
	}
	s.part.action.Tracked, _ = expr.Compile(value.Mask(s.v, places))
}
