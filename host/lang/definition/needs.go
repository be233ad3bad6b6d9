package definition

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/catalogue"
)

// needs holds each step against the plugins and connections at hand, and pins the user's plugins that it may call.
func (c *compiler) needs(cfg *config.Config, cat catalogue.Catalogue) {
	for _, p := range c.parts {
		if p.Type != Plugin && p.Type != Webhook || p.Blocked != "" || p.TypeName == "" || p.action != nil && p.action.Static != nil {
			continue
		}
		routing := p.Routing(p.trigger != nil, nil)
		route, err := p.Route(cat, &routing, cfg)
		for _, other := range cat {
			// Connections are always current, so a later binding may pick any plugin that names the connector.
			if !other.BuiltIn() && (other == route.Plugin || other.Connector(p.Connector) != nil) {
				c.src.Plugins[other.Name] = other.Digest
			}
		}
		var unbound *catalogue.UnboundError
		switch {
		case errors.As(err, &unbound) && c.neverServed(p, &routing, cat):
		case unbound != nil && unbound.Unserved == "":
			c.checkInputs(p, &routing, cat.Describe(&routing))
			c.say(p, p.path, Finding{Kind: MissingConnection, Message: err.Error(), Name: p.Connection, Example: unbound.Example})
		case unbound != nil:
			c.say(p, p.path, Finding{Kind: NotSupported, Message: err.Error(), Name: p.Connection, Example: unbound.Example})
		case misspeltType(cat, err) != "":
			c.refuse(p, p.get("type").path, "%s", misspeltType(cat, err))
		case err != nil:
			c.report(NotSupported, p, p.get("type").path, "%v", err)
		case routing.Form == catalogue.ByCode && route.Connection.URL != "":
			// The plugin's schema is about the parameters, and not about the step's inputs.
		default:
			c.checkInputs(p, &routing, route)
			c.checkGrants(p, route.Plugin, cfg)
			if reason := route.Operation.Refused(&routing, p.requests[len(p.requests)-1].v, config.Scheme(route.Connection.URL)); reason != "" {
				c.report(NotSupported, p, p.path, "on connection %q, %s", p.Connection, reason)
			}
		}
		if route.Connection.Auth.HasToken() {
			continue // The connection's token is sent in place of any that the step asks for.
		}
		if p.Connection == "" || strings.HasPrefix(route.Connection.URL, "http") || p.TypeName == "Function" || p.TypeName == "ApiManagement" {
			c.checkIdentity(p, cfg)
		}
	}
}

// neverServed reports an operation that is refused on every connection, so that nobody is told to bind one.
func (c *compiler) neverServed(p *part, routing *catalogue.Step, cat catalogue.Catalogue) bool {
	reason := cat.Describe(routing).Operation.Refused(routing, p.requests[len(p.requests)-1].v, "")
	if reason != "" {
		c.report(NotSupported, p, p.path, "%s", reason)
	}
	return reason != ""
}

// IdentityExample is YAML for an entry under identities.
const IdentityExample = `{tokenUrl: "https://login.microsoftonline.com/TENANT/oauth2/v2.0/token", clientId: "", clientSecret: "${CLIENT_SECRET}"}`

func (c *compiler) checkIdentity(p *part, cfg *config.Config) {
	for _, request := range p.requests {
		auth := request.get("authentication")
		if isExpression(auth.v) {
			auth.v, _ = c.peek(auth.v)
		}
		written, known := c.peek(auth.get("audience").v)
		if !known || !strings.EqualFold(auth.get("type").text(), "ManagedServiceIdentity") {
			continue
		}
		audience := cmp.Or(value.Text(written), config.DefaultAudience)
		if _, ok := cfg.Identity(audience); !ok {
			c.say(p, auth.path, Finding{
				Kind: MissingIdentity, Name: audience,
				Message: fmt.Sprintf("there is no managed identity outside Azure; add a stand-in for %q under identities in braid.yaml", audience),
				Example: IdentityExample,
			})
		}
	}
}

// checkChildren looks for the workflows that this one calls. find gives an empty verdict for
// a name that does not exist, and a plan when that is at hand.
func (c *compiler) checkChildren(find func(name string) (child *Workflow, state Verdict)) {
	for _, p := range c.actions {
		a := p.action
		if a.Target == "" || a.Static != nil {
			continue
		}
		at := p.get("inputs", "host", "workflow", "id").path
		switch child, state := find(a.Target); {
		case state == "":
			c.report(MissingWorkflow, p, at, "there is no workflow %q to call; add it to the folder as %s.json", a.Target, a.Target)
		case state == Invalid:
			c.report(MissingWorkflow, p, at, "the workflow %q that it calls is invalid; correct that one", a.Target)
		case child != nil && a.TargetTrigger != "" && child.Trigger(a.TargetTrigger) == nil && len(child.Triggers) > 0:
			c.warn(p, p.get("inputs", "host", "triggerName").path, "workflow %q has no trigger %q; its first is %q", a.Target, a.TargetTrigger, child.Triggers[0].Name)
		}
	}
}
