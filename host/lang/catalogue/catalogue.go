// Package catalogue holds what plugins say about themselves, and finds the operation that serves a step.
//
// An operation is described once, in its plugin's manifest. Checking, secrecy, pinning, "braid test"
// and the dashboard all read that entry, so the host knows no plugin and no connector by name.
package catalogue

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/braidhost/braid/host/data/value"
)

// Catalogue lists the plugins at hand.
type Catalogue []*Plugin

// Plugin is a plugin's manifest. docs/plugin-abi.md explains each field. It must not change once it is in use.
type Plugin struct {
	ABI         int          `json:"abi"`
	Name        string       `json:"name"`
	Description string       `json:"description,omitempty"`
	Icon        string       `json:"icon,omitempty"`
	Actions     []*Operation `json:"actions,omitempty"`
	Triggers    []*Operation `json:"triggers,omitempty"`
	// StandIns serve another plugin's action types, for the artifacts that it passes on. No step is routed to them.
	StandIns   []*Operation `json:"standIns,omitempty"`
	Connectors []Connector  `json:"connectors,omitempty"`
	// Operations are those of the Connectors.
	Operations []*Operation `json:"operations,omitempty"`
	Schemes    []string     `json:"schemes,omitempty"`
	Needs      Needs        `json:"needs"`
	// Opaque names the inputs that stay in the host until the plugin looks into them.
	Opaque []string `json:"opaque,omitempty"`
	// Digest identifies a user's plugin file. It is empty for a built-in plugin.
	Digest string `json:"-"`

	once sync.Once
	// served holds Operations, and one more for each connector that has a list of its own.
	served []*Operation
}

// Connector is a connector that a plugin serves.
type Connector struct {
	Name  string `json:"name"`
	Title string `json:"title,omitempty"`
	// Operations is the short way to list what is served: "METHOD /path" patterns and operation ids,
	// whose steps reach the plugin as they are written. A connector with no operation anywhere serves all.
	Operations []string `json:"operations,omitempty"`
	// Example is a connection to suggest in braid.yaml: a URL, or the long form in braces. Empty means that the connector needs none.
	// Further lines hold others, for the operations that refuse the first.
	Example string `json:"example,omitempty"`
	// Schemes replaces the plugin's for this connector.
	Schemes []string `json:"schemes,omitempty"`
	// Hosts are the service's own, such as *.example.com. A bare http: or https: URL at any other host is a bridge.
	Hosts []string `json:"hosts,omitempty"`
}

// Needs lists what a plugin asks to be granted.
type Needs struct {
	HTTP        []string `json:"http,omitempty"`
	Connections []string `json:"connections,omitempty"`
	Settings    []string `json:"settings,omitempty"`
}

// Mode says what kind of step an operation serves.
type Mode string

// The modes. The empty one acts, except among a plugin's Triggers, where it polls.
const (
	Acts       Mode = "act"
	Polls      Mode = "poll"
	Receives   Mode = "receive"
	Subscribes Mode = "subscribe"
)

// Secrecy says when an operation's outputs are secret.
type Secrecy string

// The kinds of secrecy.
const (
	// Derived outputs are secret when an input is.
	Derived Secrecy = ""
	// Fetched outputs come from the other side, and repeat no input.
	Fetched Secrecy = "fetched"
	// Secret outputs always are.
	Secret Secrecy = "secret"
)

// Operation is one thing that a plugin can do.
type Operation struct {
	// Type is the step type of an action or a trigger, and ID the name of a connector's operation.
	Type        string `json:"type,omitempty"`
	ID          string `json:"id,omitempty"`
	Description string `json:"description,omitempty"`
	Mode        Mode   `json:"mode,omitempty"`
	// Connectors names those that have the operation. Empty means all of the plugin's.
	Connectors []string `json:"connectors,omitempty"`
	// Paths holds the ApiConnection forms, as "METHOD /path" patterns.
	Paths []string `json:"paths,omitempty"`
	// Provider makes ID and Aliases ServiceProvider operations. Otherwise they are OpenApiConnection ones.
	Provider bool     `json:"provider,omitempty"`
	Aliases  []string `json:"aliases,omitempty"`
	// Body names the parameter that holds an ApiConnection step's body. The default is "body".
	Body string `json:"body,omitempty"`
	// Raw passes a step's inputs as they are written, not as named parameters.
	Raw bool `json:"raw,omitempty"`
	// Schema and Outputs are JSON schemas, or nil.
	Schema    json.RawMessage `json:"schema,omitempty"`
	Outputs   json.RawMessage `json:"outputs,omitempty"`
	Secrecy   Secrecy         `json:"secrecy,omitempty"`
	Artifacts []Artifacts     `json:"artifacts,omitempty"`
	// Compiles is true if the plugin compiles the file that the first of Artifacts names, once for all calls.
	Compiles bool `json:"compiles,omitempty"`
	// Local is true for an operation that calls nobody, in a plugin that has others which do.
	Local   bool    `json:"local,omitempty"`
	Queries []Query `json:"queries,omitempty"`
	// BodySchemaInput names the input in which a step may give a JSON schema for the body of its outputs.
	BodySchemaInput string `json:"bodySchemaInput,omitempty"`
	// Hooks names the calls that the operation takes beside its own: acknowledge, ended and prepare.
	Hooks    []string  `json:"hooks,omitempty"`
	Refusals []Refusal `json:"refusals,omitempty"`
	// Recipe is set for an operation of a custom connector. It tells the stand-in for RecipeType what to send.
	Recipe value.Value `json:"-"`

	// entry is the position in Plugin.Operations, from 1. It is 0 for any other operation.
	entry int
	// open is true for a connector's own list, which serves steps of any mode and form.
	open   bool
	paths  []pattern
	once   sync.Once
	schema value.Value
}

// RecipeType is the type of the stand-in that serves the operations that have a Recipe.
const RecipeType = "CustomConnector"

// Entry tells the plugin which of its Operations is meant, counting from 1. It is 0 for any other.
func (o *Operation) Entry() int {
	if o == nil {
		return 0
	}
	return o.entry
}

// InputSchema returns Schema as a value, or nil. It is parsed on first use, as most operations are never used.
func (o *Operation) InputSchema() value.Value {
	o.once.Do(func() {
		if len(o.Schema) > 0 {
			o.schema, _ = value.ParseJSON(o.Schema) // It was valid as part of the manifest.
		}
	})
	return o.schema
}

// BuiltIn reports whether the plugin comes with the binary.
func (p *Plugin) BuiltIn() bool { return p.Digest == "" }

// Connector returns the entry for a connector, or nil.
func (p *Plugin) Connector(name string) *Connector {
	for i := range p.Connectors {
		if strings.EqualFold(p.Connectors[i].Name, name) {
			return &p.Connectors[i]
		}
	}
	return nil
}

// Has reports whether one of the plugin's Operations belongs to a connector of that plugin.
func (o *Operation) Has(connector string) bool {
	return len(o.Connectors) == 0 || oneOf(connector, o.Connectors...)
}

// operations returns all that the plugin serves for its connectors, ready to be matched.
func (p *Plugin) operations() []*Operation {
	p.once.Do(func() {
		p.served = slices.Clone(p.Operations)
		for i, o := range p.Operations {
			o.entry = i + 1
		}
		for _, c := range p.Connectors {
			described := slices.ContainsFunc(p.Operations, func(o *Operation) bool { return o.Has(c.Name) })
			if described && len(c.Operations) == 0 {
				continue
			}
			listed := &Operation{Connectors: []string{c.Name}, Raw: true, open: true}
			for _, form := range c.Operations {
				if strings.Contains(form, "/") {
					listed.Paths = append(listed.Paths, form)
				} else {
					listed.Aliases = append(listed.Aliases, form)
				}
			}
			p.served = append(p.served, listed)
		}
		for _, o := range p.served {
			for _, path := range o.Paths {
				o.paths = append(o.paths, parsePattern(path))
			}
		}
	})
	return p.served
}

func oneOf(name string, names ...string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}
