package definition

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/catalogue"
	"github.com/braidhost/braid/host/lang/expr"
)

// Traits is what compiling takes from the manifest of a step's operation. A run pins it with
// its source, so that the same plan comes back whatever has become of the plugin.
type Traits struct {
	Secrecy catalogue.Secrecy        `json:"secrecy,omitempty"`
	Icon    string                   `json:"icon,omitempty"`
	Queries []catalogue.WrittenQuery `json:"queries,omitempty"`
	// Receives is true for a trigger that is pushed its events.
	Receives bool `json:"receives,omitempty"`
	// PolledFor says when a trigger fires that is a webhook on Azure, and is polled here.
	PolledFor string `json:"polledFor,omitempty"`
}

// traits gives a step its Traits: from the catalogue while the source is being made, and from the source afterwards.
func (c *compiler) traits(p *part, inputs node) {
	key := p.String()
	routing := p.Routing(p.trigger != nil, nil)
	if c.catalogue == nil {
		if json.Unmarshal([]byte(c.src.Traits[key]), &p.Traits) != nil && c.unpinned != nil {
			p.Traits.Queries = c.unpinned.Queries(&routing, inputs.v)
		}
		return
	}
	route := c.catalogue.Describe(&routing)
	if route.Plugin == nil {
		route = c.catalogue.DescribeSecret(&routing)
	}
	p.Traits = Traits{Queries: c.catalogue.Queries(&routing, inputs.v)}
	if route.Plugin == nil && p.Traits.Queries == nil {
		delete(c.src.Traits, key)
		return
	}
	if route.Plugin != nil {
		p.Traits.Secrecy, p.Traits.Icon = route.Operation.Secrecy, route.Plugin.Icon
		p.Traits.Receives = route.Operation.Mode == catalogue.Receives
		if routing.MayPoll && route.Operation.Mode == catalogue.Polls {
			p.Traits.PolledFor = route.Operation.Description
		}
	}
	pinned, _ := json.Marshal(p.Traits) // It holds only text.
	c.src.Traits[key] = string(pinned)
}

// Routing describes a step to the catalogue. inputs is nil before a run, and then gives the path that the run has worked out.
func (s *Step) Routing(trigger bool, inputs value.Value) catalogue.Step {
	r := catalogue.Step{Type: s.TypeName, Mode: catalogue.Acts, Connection: s.Connection, Connector: s.Connector, Call: s.Operation, Sketch: true}
	if s.Type == Webhook {
		r.Type, r.Mode = strings.TrimSuffix(s.TypeName, "Webhook"), catalogue.Subscribes
		r.MayPoll = trigger && s.Operation != ""
	} else if trigger {
		// A webhook's type name gets here through Trigger.Polled.
		r.Type, r.Mode = strings.TrimSuffix(s.TypeName, "Notification"), catalogue.Polls
		if slices.Contains(webhookTypes, s.TypeName) {
			r.Type = strings.TrimSuffix(s.TypeName, "Webhook")
		}
	}
	switch r.Type {
	case "ApiConnection":
		r.Form = catalogue.ByPath
		if path := value.Field(inputs, "path"); path != nil {
			r.Call, r.Sketch = catalogue.CallOf(value.Text(value.Field(inputs, "method")), value.Text(path)), false
		}
	case "ServiceProvider":
		r.Form = catalogue.ByProvider
	case "OpenApiConnection":
		r.Form = catalogue.ByOpenAPI
	case "Http":
	case invokeFunction, cSharpScript:
		r.Form = catalogue.ByCode
	default:
		r.Type = s.TypeName // A user's type may end in any word.
	}
	return r
}

// Route finds who serves a step.
func (s *Step) Route(cat catalogue.Catalogue, routing *catalogue.Step, cfg *config.Config) (catalogue.Route, error) {
	if s.Blocked != "" {
		return catalogue.Route{}, errors.New(s.Blocked)
	}
	return cat.Route(routing, cfg)
}

// misspeltType words an unknown type that is nearly a known one, and gives "" for any other. Such a slip
// makes a workflow invalid, so that it does not replace the version that works.
func misspeltType(cat catalogue.Catalogue, err error) string {
	unknown, ok := errors.AsType[*catalogue.UnknownTypeError](err)
	if !ok {
		return ""
	}
	known := slices.Concat(nativeActions, webhookTypes, pluginTypes)
	if unknown.Trigger {
		known = slices.Concat(nativeTriggers, webhookTypes, pluginTypes)
	}
	for _, p := range cat {
		for _, o := range p.Types(unknown.Trigger) {
			known = append(known, o.Type)
		}
	}
	near := expr.Nearest(unknown.Type, known)
	if near == "" || oneOf(unknown.Type, near) {
		return ""
	}
	return fmt.Sprintf("there is no %s type %q; the closest is %q", unknown.Role(), unknown.Type, near)
}
