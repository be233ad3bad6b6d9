package catalogue

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/braidhost/braid/host/data/config"
)

// Form is the way in which a step names what it wants done.
type Form int

// The forms.
const (
	// ByType is any step that its type alone describes.
	ByType Form = iota
	// ByPath is an ApiConnection step, with a method and a path.
	ByPath
	// ByProvider is a ServiceProvider step, and ByOpenAPI one of Power Automate's. Both name an operation.
	ByProvider
	ByOpenAPI
	// ByCode is a step that runs .NET code, which its connection replaces.
	ByCode
)

// Step is what routing needs to know of an action or a trigger.
type Step struct {
	// Type is the step's type. That of a webhook is the type that makes its requests.
	Type string
	Form Form
	// Mode is Acts, Polls for any trigger that is no webhook, or Subscribes.
	Mode Mode
	// MayPoll is true for a connector's webhook trigger, which an operation that polls can serve too.
	MayPoll               bool
	Connection, Connector string
	// Call is "METHOD /path" or an operation's id. It is empty when nothing is known.
	Call string
	// Sketch is true before a run, when Call may have Unknown in it.
	Sketch bool
}

// Route is who serves a step. Operation is nil when the plugin takes any step on the connection's scheme.
type Route struct {
	Plugin    *Plugin
	Operation *Operation
	// Connection is the step's own or its forward. It is empty when none is needed.
	Connection config.Connection
}

// on routes a step to a connection, or says why that cannot take it.
func (c Catalogue) on(step *Step, connection config.Connection) (Route, error) {
	if connection.URL == "" {
		return c.unbound(step)
	}
	scheme := config.Scheme(connection.URL)
	// A user's plugin that names the connector was put there to serve it.
	route := c.best(step, func(p *Plugin, connector *Connector) bool {
		schemes := p.schemes(connector)
		return !p.BuiltIn() && strings.EqualFold(connector.Name, step.Connector) && (len(schemes) == 0 || oneOf(scheme, schemes...))
	})
	if route.Plugin == nil && step.Mode == Polls {
		if err := c.onlyElsewhere(step, connection); err != nil {
			return Route{}, err
		}
	}
	// The connector may be only a guess from the connection's name. Failing that, the operation decides.
	for i, named := range []func(connector string) bool{step.isOf, step.mayBeOf, anyName} {
		// Auth marks a connector's own service only under that connector's name: a bridge may have auth too, and paths such as /users are common.
		authenticated := connection.Auth != nil && i < 2
		if route.Plugin == nil {
			route = c.best(step, func(p *Plugin, connector *Connector) bool {
				return named(connector.Name) && oneOf(scheme, p.schemes(connector)...) && (authenticated || !connector.bridged(scheme, connection))
			})
		}
	}
	if route.Plugin == nil && c.isService(step, connection) {
		return Route{}, c.unserved(step, scheme)
	}
	if route.Plugin == nil {
		return c.bridge(step, connection)
	}
	route.Connection = connection
	return route, nil
}

// isService reports whether a connection leads to the connector's own service, which would not understand a step as it is written.
// The request that ends a subscription is the service's own, as it is made from a Location.
func (c Catalogue) isService(step *Step, connection config.Connection) bool {
	scheme, known := config.Scheme(connection.URL), c.connectorOf(step)
	ending := step.Mode == Subscribes && strings.HasPrefix(step.Call, "DELETE ")
	described := slices.ContainsFunc(c, func(p *Plugin) bool {
		return p.Connector(step.Connector) != nil && len(p.Operations) > 0 && p.Operations[0].Recipe != nil
	})
	return step.Form != ByType && !ending && (described || known != nil && connection.Auth != nil && !known.bridged(scheme, connection))
}

// Describe finds the operation that a step most likely means, whatever its connection is bound to. Its fields may be nil.
func (c Catalogue) Describe(step *Step) Route {
	if step.Connection == "" || step.Form == ByCode {
		route, _ := c.byType(step) // An unknown type has no description.
		return route
	}
	route := c.best(step, func(_ *Plugin, connector *Connector) bool { return step.isOf(connector.Name) })
	if route.Plugin == nil {
		route = c.best(step, func(_ *Plugin, connector *Connector) bool { return step.mayBeOf(connector.Name) })
	}
	return route
}

// DescribeSecret finds an operation with secret outputs that a step could mean, although its connection's name
// suggests no connector. Once it is bound, the operation alone may decide who serves it.
func (c Catalogue) DescribeSecret(step *Step) Route {
	for _, p := range c {
		for _, o := range p.operations() {
			if o.Secrecy == Secret && step.Connection != "" && step.Call != "" && o.fit(step) >= 0 {
				return Route{Plugin: p, Operation: o}
			}
		}
	}
	return Route{}
}

func (s *Step) isOf(connector string) bool { return strings.EqualFold(s.Connector, connector) }

// mayBeOf allows for a connector guessed from a name such as ordersSql, which has more to it than the connector's own.
func (s *Step) mayBeOf(connector string) bool {
	return strings.Contains(s.Connector, strings.ToLower(connector))
}

func anyName(string) bool { return true }

func (p *Plugin) schemes(c *Connector) []string {
	if len(c.Schemes) > 0 {
		return c.Schemes
	}
	return p.Schemes
}

// bridged reports whether a connection leads to a service of the user's, which takes the step's request as it is written.
func (c *Connector) bridged(scheme string, connection config.Connection) bool {
	if scheme != "http" && scheme != "https" {
		return false
	}
	return !c.isAt(connection.URL)
}

// isAt reports whether a URL has one of the hosts of the connector's own service.
func (c *Connector) isAt(address string) bool {
	u, err := url.Parse(address)
	return err == nil && slices.ContainsFunc(c.Hosts, func(host string) bool {
		matched, _ := path.Match(host, strings.ToLower(u.Hostname())) // A bad pattern matches nothing.
		return matched
	})
}

// best returns the operation that fits the step most closely, among those of the connectors that pass.
// Built-in plugins win a tie, so that dropping in a file cannot take over their calls and credentials.
func (c Catalogue) best(step *Step, passes func(*Plugin, *Connector) bool) (route Route) {
	highest := -1
	for _, p := range c {
		for i := range p.Connectors {
			connector := &p.Connectors[i]
			if !passes(p, connector) {
				continue
			}
			for _, o := range p.operations() {
				if !o.Has(connector.Name) {
					continue
				}
				score := o.fit(step)
				if score > highest || score == highest && score >= 0 && p.BuiltIn() && !route.Plugin.BuiltIn() {
					highest, route = score, Route{Plugin: p, Operation: o}
				}
			}
		}
	}
	return route
}

// fit scores how closely the operation fits a step, from 0. It gives -1 when it does not.
func (o *Operation) fit(step *Step) int {
	if o.open && (step.Call == "" || len(o.Paths)+len(o.Aliases) == 0) {
		return 0
	}
	mode := cmp.Or(o.Mode, Acts)
	standsIn := mode == Receives && step.Mode == Polls || mode == Polls && step.MayPoll
	if !o.open && mode != step.Mode && !standsIn {
		return -1
	}
	switch step.Form {
	case ByPath:
		_, score := o.path(step)
		return score
	case ByProvider, ByOpenAPI:
		sameForm := o.open || o.Provider == (step.Form == ByProvider)
		if sameForm && (step.Call == "" || strings.EqualFold(step.Call, o.ID) || oneOf(step.Call, o.Aliases...)) {
			return 0
		}
	}
	return -1
}

// path returns the pattern that fits a call best, and its score. Any fits a call that only a run can tell.
func (o *Operation) path(step *Step) (best pattern, highest int) {
	highest = -1
	for _, p := range o.paths {
		score := 0
		if step.Call != "" {
			score = p.match(step, nil)
		}
		if score > highest {
			best, highest = p, score
		}
	}
	return best, highest
}

// first prefers built-in plugins, for the same reason as best.
func (c Catalogue) first(match func(*Plugin) bool) *Plugin {
	var found *Plugin
	for _, p := range c {
		if (found == nil || !found.BuiltIn() && p.BuiltIn()) && match(p) {
			found = p
		}
	}
	return found
}

// byType prefers a user's plugin, which was put there to serve the type. None that claims a type which carries credentials, such as Http, is loaded.
func (c Catalogue) byType(step *Step) (Route, error) {
	p := cmp.Or(
		c.first(func(p *Plugin) bool { return !p.BuiltIn() && p.ofType(step) != nil }),
		c.first(func(p *Plugin) bool { return p.ofType(step) != nil }))
	if p == nil {
		return Route{}, &UnknownTypeError{Type: step.Type, Trigger: step.Mode == Polls}
	}
	return Route{Plugin: p, Operation: p.ofType(step)}, nil
}

// Types returns the plugin's trigger types or its action types.
func (p *Plugin) Types(triggers bool) []*Operation {
	if triggers {
		return p.Triggers
	}
	return p.Actions
}

func (p *Plugin) ofType(step *Step) *Operation {
	for _, o := range p.Types(step.Mode == Polls) {
		if strings.EqualFold(o.Type, step.Type) {
			return o
		}
	}
	return nil
}

// connector returns the entry of the step's connector, which is there for any route that Describe gives.
func (r Route) connector(step *Step) *Connector {
	if named := r.Plugin.Connector(step.Connector); named != nil {
		return named
	}
	i := slices.IndexFunc(r.Plugin.Connectors, func(c Connector) bool { return step.mayBeOf(c.Name) && r.Operation.Has(c.Name) })
	return &r.Plugin.Connectors[i]
}

// String names the step's operation for a message.
func (s *Step) String() string {
	if s.Call == "" {
		return fmt.Sprintf("the connector %q", s.Connector)
	}
	return fmt.Sprintf("%s of the connector %q", s.Call, s.Connector)
}

// Guessed reports whether a step goes to the operation only if a computed part of its method or path spells the right word.
func (o *Operation) Guessed(step *Step) bool {
	if step.Form != ByPath || !step.Sketch {
		return false
	}
	// No word of a path is this, so it fits only where a parameter is.
	filled := *step
	filled.Call, filled.Sketch = strings.ReplaceAll(step.Call, Unknown, "?"), false
	_, score := o.path(&filled)
	return step.Call == "" || score < 0
}
