package catalogue

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/yamldoc"
)

// bridgeExample is suggested for a connector that only forwarding can serve.
const bridgeExample = "https://bridge.example.com/"

// UnboundError says that a step's connection has no line in braid.yaml.
type UnboundError struct {
	Connection string
	// Example is YAML for a value that would do.
	Example string
	// Unserved says why no plugin can take the step unless it is forwarded. It is empty when one can.
	Unserved string
	// code is true for a step of the form ByCode.
	code bool
}

func (e *UnboundError) Error() string {
	line := yamldoc.Key(e.Connection) + ": " + e.Example
	if e.code {
		return fmt.Sprintf("its .NET code cannot run here; to have a service of your own do its work, add this line under connections in braid.yaml: %s "+
			`(or, for an action of a plugin, "plugin:TYPE")`, line)
	}
	if e.Unserved != "" {
		return fmt.Sprintf("%s; add a plugin for it, or forward it to your own service with this line under connections in braid.yaml: %s", e.Unserved, line)
	}
	return fmt.Sprintf("connection %q is not bound; add this line under connections in braid.yaml: %s", e.Connection, line)
}

// UnknownTypeError says that no plugin serves a step's type.
type UnknownTypeError struct {
	Type    string
	Trigger bool
}

// Role is "action" or "trigger".
func (e *UnknownTypeError) Role() string {
	if e.Trigger {
		return "trigger"
	}
	return "action"
}

func (e *UnknownTypeError) Error() string {
	return fmt.Sprintf("no plugin serves the %s type %q; put one that does in the plugins folder, or replace the %[1]s", e.Role(), e.Type)
}

// unbound routes a step whose connection has no line in braid.yaml, which only a connector that needs none can serve.
func (c Catalogue) unbound(step *Step) (Route, error) {
	route := c.best(step, func(_ *Plugin, connector *Connector) bool {
		return step.isOf(connector.Name) && connector.Example == ""
	})
	if route.Plugin != nil {
		return route, nil
	}
	e := &UnboundError{Connection: step.Connection}
	if step.Form == ByType {
		// A function or an API of the user's own is only ever forwarded.
		e.Example = strconv.Quote("https://example.com/api/" + step.Connection)
		return Route{}, e
	}
	if route := c.Describe(step); route.Plugin != nil && route.connector(step).Example != "" {
		e.Example = route.connector(step).yaml(route.Operation)
		return Route{}, e
	}
	e.Example, e.Unserved = strconv.Quote(bridgeExample+step.Connector), "no plugin serves "+step.String()
	// Binding the whole connection to a bridge would also send it the operations that a plugin does serve.
	if known := c.connectorOf(step); known != nil && known.Example != "" {
		e.Example = known.yamlWithForward(e.Example)
	}
	return Route{}, e
}

// yaml gives the first of the connector's examples that an operation, which may be nil, can work on.
func (c *Connector) yaml(o *Operation) string {
	examples := strings.Split(c.Example, "\n")
	usable := slices.IndexFunc(examples, func(example string) bool {
		return o == nil || !o.refusesAll(config.Scheme(strings.TrimPrefix(example, `{url: "`)))
	})
	example := examples[max(usable, 0)]
	if strings.HasPrefix(example, "{") {
		return example
	}
	return strconv.Quote(example)
}

func (c *Connector) yamlWithForward(forward string) string {
	members := "{url: " + c.yaml(nil)
	if strings.HasPrefix(c.Example, "{") {
		members = strings.TrimSuffix(c.yaml(nil), "}")
	}
	return members + ", forward: " + forward + "}"
}

// connectorOf returns some plugin's entry for the step's connector, or nil.
func (c Catalogue) connectorOf(step *Step) *Connector {
	for _, named := range []func(connector string) bool{step.isOf, step.mayBeOf} {
		for _, p := range c {
			if i := slices.IndexFunc(p.Connectors, func(connector Connector) bool { return named(connector.Name) }); i >= 0 {
				return &p.Connectors[i]
			}
		}
	}
	return nil
}
