package definition

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/catalogue"
	"github.com/braidhost/braid/host/lang/expr"
)

// The bounds of one workflow. Azure's are 500 actions, 8 levels and 10 triggers.
const (
	maxActions  = 5000
	maxNesting  = 64
	maxTriggers = 100
	// maxFindings bounds the findings of one kind, so that a hopeless file is refused quickly.
	maxFindings = 200
)

// Compile builds the plan of a stored source. It fails only when there can be no plan at all, and
// not over the rules that Load enforces, since those may be stricter than when the source was stored.
func Compile(src *Source) (*Workflow, error) { return CompileWith(src, nil) }

// CompileWith is Compile for a source that may have been stored before sources pinned which of their inputs are
// queries. The catalogue then says so.
func CompileWith(src *Source, cat catalogue.Catalogue) (*Workflow, error) {
	c := newCompiler(src)
	c.unpinned = cat
	c.build()
	if c.broken != nil {
		return nil, fmt.Errorf("workflow %q: %w", src.Name, c.broken)
	}
	c.w.Version = digest(src.Marshal())
	return c.w, nil
}

// compiler builds a plan from a source, and goes on after a fault so as to report them all.
type compiler struct {
	src  *Source
	w    *Workflow
	root node
	// catalogue and schemas are nil when a stored source is compiled again.
	catalogue catalogue.Catalogue
	schemas   *schemaCache
	// unpinned, if set, describes the steps for which a stored source has no Traits.
	unpinned catalogue.Catalogue
	// parts holds every trigger and then every action.
	parts []*part
	// actions holds the parts of the actions, by index.
	actions []*part
	sites   []*site
	// unrun holds, in lower case, the names of actions inside containers that are not supported.
	unrun map[string]bool
	// secure holds the names of the secure parameters in lower case.
	secure map[string]bool
	// lacking gives, by lower-case name, the parameters that have no value because of another that is missing.
	lacking map[string]*missingError
	order   *order
	makers  *makers

	notes  []note
	counts map[Kind]int
	said   map[string]bool
	// broken is the first fault that leaves no plan to run.
	broken error
}

// part is a step under construction, with where it is written.
type part struct {
	*Step
	node
	// One of action and trigger is set.
	action  *Action
	trigger *Trigger
	// requests holds what Inputs and Unsubscribe were compiled from.
	requests []node
	sites    []*site
	// secured is true when the step has secureData.
	secured bool
}

// note is a finding whose place is still a path in the definition.
type note struct {
	Finding
	path value.Path
}

func compile(src *Source, cat catalogue.Catalogue) *compiler {
	c := newCompiler(src)
	c.catalogue = cat
	c.build()
	return c
}

func newCompiler(src *Source) *compiler {
	return &compiler{
		src:  src,
		root: node{v: src.Definition},
		w: &Workflow{
			Name: src.Name, Source: src, Parameters: value.NewObject(0),
			actions: map[string]*Action{}, variables: map[string]*Variable{},
		},
		unrun: map[string]bool{}, secure: map[string]bool{}, lacking: map[string]*missingError{},
		counts: map[Kind]int{}, said: map[string]bool{},
	}
}

func (c *compiler) build() {
	c.parameters()
	c.triggers()
	c.w.Root = c.block(nil, c.root.get("actions"), 0)
	c.bindVariables()
	c.outputs()
	if c.broken == nil {
		c.markReads()
		c.traceSecrets()
		c.literals()
	}
}

func (p *part) String() string {
	if p.trigger != nil {
		return fmt.Sprintf("trigger %q", p.Name)
	}
	return fmt.Sprintf("action %q", p.Name)
}

// say records a finding about a step, or about the workflow when p is nil.
func (c *compiler) say(p *part, at value.Path, f Finding) {
	if p != nil {
		f.Message = p.String() + ": " + f.Message
	}
	// What braid.yaml can supply is asked for once, however many steps need it.
	key := f.Message
	if f.Name != "" && f.Kind != NotSupported {
		key = string(f.Kind) + " " + strings.ToLower(f.Name)
	}
	if c.said[key] && f.Kind == MissingConnection {
		// The step that asks most of a shared connection speaks for all, as in BestExample.
		for i, earlier := range c.notes {
			if earlier.Kind == f.Kind && strings.EqualFold(earlier.Name, f.Name) && len(f.Example) > len(earlier.Example) {
				c.notes[i] = note{f, at}
			}
		}
	}
	if c.said[key] || c.counts[f.Kind] >= maxFindings {
		return
	}
	c.said[key] = true
	c.counts[f.Kind]++
	c.notes = append(c.notes, note{f, at})
}

func (c *compiler) report(kind Kind, p *part, at value.Path, format string, args ...any) {
	c.say(p, at, Finding{Kind: kind, Message: fmt.Sprintf(format, args...)})
}

func (c *compiler) warn(p *part, at value.Path, format string, args ...any) {
	c.report(Warning, p, at, format, args...)
}

// refuse records a breach of the language's rules that still leaves a plan.
func (c *compiler) refuse(p *part, at value.Path, format string, args ...any) {
	c.report(Refused, p, at, format, args...)
}

// fail records a fault that leaves no plan.
func (c *compiler) fail(p *part, at value.Path, format string, args ...any) {
	c.refuse(p, at, format, args...)
	if c.broken == nil {
		c.broken = errors.New(at.String() + ": " + fmt.Sprintf(format, args...))
	}
}

// unsupported makes an action fail when it is reached. A trigger or a container cannot, and is refused.
func (c *compiler) unsupported(p *part, at value.Path, format string, args ...any) {
	if p.trigger != nil || p.Type.isContainer() {
		c.refuse(p, at, format, args...)
		return
	}
	c.report(NotSupported, p, at, format, args...)
	p.Blocked = fmt.Sprintf(format, args...)
}

// collection checks that n is an object or absent. Some tools write an empty one as [].
func (c *compiler) collection(p *part, n node, example string) node {
	if list, ok := n.v.([]value.Value); n.v != nil && n.object() == nil && (!ok || len(list) > 0) {
		c.fail(p, n.path, "%v must be an object, such as %s", n.path[len(n.path)-1], example)
	}
	return n
}

// require refuses an object that lacks one of the keys. An expression in its place is left to the run.
func (c *compiler) require(p *part, n node, keys ...string) {
	for _, key := range keys {
		if !n.has(key) && !isExpression(n.v) {
			c.refuse(p, n.path, "%s is missing; add it%s", n.get(key).path[len(p.path):], misspelt(key, n))
		}
	}
}

// misspelt points at the key of n that was probably meant to be key.
func misspelt(key string, n node) string {
	if near := expr.Nearest(key, keysOf(n.object())); near != "" {
		return fmt.Sprintf(", or correct the spelling of %q", near)
	}
	return ""
}

func keysOf(o *value.Object) []string {
	keys := make([]string, o.Len())
	for i, m := range o.Members() {
		keys[i] = m.Key
	}
	return keys
}

// closest suggests a near spelling, or else gives the remedy.
func closest(name string, candidates []string, remedy string) string {
	if near := expr.Nearest(name, candidates); near != "" {
		return fmt.Sprintf("the closest is %q", near)
	}
	return remedy
}

func (c *compiler) hidden(at value.Path) bool {
	return slices.ContainsFunc(c.src.Hidden, func(h value.Path) bool { return hasPrefix(at, h) })
}

func (c *compiler) outputs() {
	for name, n := range c.collection(nil, c.root.get("outputs"), "{}").members() {
		kind := n.get("type").text()
		s := c.site(nil, roleOutput, n.get("value"))
		s.index = len(c.w.Outputs)
		c.w.Outputs = append(c.w.Outputs, Output{Name: name, Type: kind, Value: s.template, Secret: isSecureType(kind)})
	}
}
