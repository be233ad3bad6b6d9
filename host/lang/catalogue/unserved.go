package catalogue

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/yamldoc"
)

// unserved says why nothing serves a step on a connection that is bound.
func (c Catalogue) unserved(step *Step, scheme string) error {
	var schemes []string
	for _, p := range c {
		own := slices.Clone(p.Schemes)
		for _, connector := range p.Connectors {
			own = append(own, connector.Schemes...)
		}
		schemes = append(schemes, own...)
	}
	if !oneOf(scheme, schemes...) {
		slices.Sort(schemes)
		return fmt.Errorf("no plugin takes the scheme %q of connection %q; use one of %s in braid.yaml",
			scheme, step.Connection, strings.Join(slices.Compact(schemes), ", "))
	}
	if route := c.Describe(step); route.Plugin != nil {
		return fmt.Errorf("%s does not work on a %s: connection; bind %q to one of %s in braid.yaml",
			step, scheme, step.Connection, c.schemesFor(step, route))
	}
	return fmt.Errorf("no plugin serves %s on a %s: connection; to send only such operations to a service of your own, write the connection as %s: {url: ..., forward: %q}",
		step, scheme, yamldoc.Key(step.Connection), bridgeExample+step.Connector)
}

// schemesFor lists the schemes of each plugin that has the step's operation, which route describes.
func (c Catalogue) schemesFor(step *Step, route Route) string {
	var schemes []string
	name := route.connector(step).Name
	for _, p := range c {
		own := c.best(step, func(other *Plugin, connector *Connector) bool { return other == p && connector.Name == name })
		if own.Plugin == nil {
			continue
		}
		for _, scheme := range p.schemes(p.Connector(name)) {
			if !slices.Contains(schemes, scheme) {
				schemes = append(schemes, scheme)
			}
		}
	}
	return strings.Join(schemes, ":, ") + ":"
}

// onlyElsewhere refuses a trigger that is bound to its connector's own service, if Braid serves it only on stand-ins for that.
// The scheme does not tell: the service may speak the stand-in's protocol, and still have none of what the trigger asks for.
func (c Catalogue) onlyElsewhere(step *Step, connection config.Connection) error {
	route := c.Describe(step)
	if route.Plugin == nil || len(route.connector(step).Hosts) > 0 {
		return nil
	}
	address := cmp.Or(config.ConnectionString(connection.URL)["endpoint"], connection.URL)
	for _, p := range c {
		if own := p.Connector(route.connector(step).Name); own != nil && own.isAt(address) {
			return fmt.Errorf("this trigger cannot receive from the %s service itself; bind %q to a stand-in on one of %s in braid.yaml, or give it a forward",
				own.Title, step.Connection, c.schemesFor(step, route))
		}
	}
	return nil
}
