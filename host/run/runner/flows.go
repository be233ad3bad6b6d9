package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braidhost/braid/host/data/access"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/store"
)

// flow is all that goes by a workflow's name, whatever its version, and whether or not it is still served.
type flow struct {
	name    string
	current atomic.Pointer[definition.Workflow]
	// latest is current or, for a workflow that is no longer served, the version whose limit its waiting runs keep to.
	latest   atomic.Pointer[definition.Workflow]
	switches atomic.Pointer[switches]
	// access is the accessControl in the file of the version that was last served.
	access atomic.Pointer[access.Rules]
	// active counts the runs in memory that are not parked, and bytes adds up their weights.
	active, bytes atomic.Int64
	// loading counts the runs that are being replayed, or are waiting for the memory to be.
	loading atomic.Int64
	// backlog counts the splitOn items that have no run yet. Each sweep corrects it from the store.
	backlog atomic.Int64
	// fired is when the workflow was last fired from outside, in microseconds.
	fired atomic.Int64
	// admission makes counting the waiting runs and adding one a single step.
	admission        sync.Mutex
	splitter, opener chore
	// recheck asks the next sweep to open the gate, even if the workflow no longer has a limit.
	recheck atomic.Bool
	// calls and starved belong to slots.
	calls   int
	starved []*run
}

// switches is what operators have set for a workflow. It is stored as JSON.
type switches struct {
	// Enabled, when set, overrides the state in the workflow's file.
	Enabled *bool `json:"enabled,omitempty"`
	// KeySalt and SecondarySalt go into the signatures of trigger URLs, one for each access key.
	KeySalt       string `json:"keySalt,omitempty"`
	SecondarySalt string `json:"secondarySalt,omitempty"`
	// Paused is true for a workflow that was paused by name. Pause is set for everyFlow alone: it
	// names the pause of all workflows, which those whose Resumed is the same have left.
	Paused  bool   `json:"paused,omitempty"`
	Pause   string `json:"pause,omitempty"`
	Resumed string `json:"resumed,omitempty"`

	revision int64
}

// The prefixes of the names under which a workflow's switches, its versions and their plugins are stored.
const (
	switchesPrefix = "workflow/"
	versionPrefix  = "version/"
	pluginPrefix   = "plugin/"
)

// flows holds a *flow for each name, in lower case.
type flows struct {
	byName  sync.Map
	reading sync.Mutex
}

func (fs *flows) find(name string) *flow {
	f, _ := fs.byName.Load(strings.ToLower(name))
	found, _ := f.(*flow)
	return found
}

func (fs *flows) get(name string) *flow {
	if f := fs.find(name); f != nil {
		return f
	}
	f := &flow{name: strings.ToLower(name)}
	f.switches.Store(&switches{})
	stored, _ := fs.byName.LoadOrStore(f.name, f)
	return stored.(*flow)
}

func (fs *flows) all(yield func(*flow) bool) {
	fs.byName.Range(func(_, f any) bool { return yield(f.(*flow)) })
}

// Serve makes these the current workflows, and stores their versions so that runs can pin them.
// They may come from different loads: one that the others hand a secret is served in a version that hides it.
// Runs of a workflow that is no longer served go on.
func (r *Runner) Serve(ctx context.Context, workflows []*definition.Workflow) error {
	// Runs that were stored while a workflow's name had another letter case are its runs too.
	if _, err := r.store.WorkflowNames(ctx); err != nil {
		return err
	}
	next, blobs := map[*flow]*definition.Workflow{}, map[string][]byte{}
	for _, w := range definition.HandOver(workflows) {
		r.store.NoteWorkflow(w.Name)
		f := r.flows.get(w.Name)
		next[f] = w
		if old := f.current.Load(); old != nil && old.Version == w.Version {
			continue
		}
		blobs[versionPrefix+w.Version] = r.key.Seal(w.Source.Marshal())
		for _, digest := range w.Source.Plugins {
			if data := r.options.Plugins.Bytes(digest); data != nil {
				blobs[pluginPrefix+digest] = data
			}
		}
	}
	// In order of name, so that nodes which start together do not deadlock.
	var change store.Change
	for _, name := range slices.Sorted(maps.Keys(blobs)) {
		change.UseBlob(name, blobs[name], time.Now())
	}
	if err := errors.Join(r.store.Commit(&change), r.readSwitches(ctx)); err != nil {
		return err
	}
	for f := range r.flows.all {
		if w := next[f]; w != nil {
			f.access.Store(w.Access)
		}
		old := f.current.Swap(next[f])
		if w := next[f]; w != nil && (old == nil || old.Version != w.Version) {
			f.latest.Store(w)
			f.recheck.Store(true)
		}
	}
	r.changed()
	return r.noteRetention(ctx)
}

// Changes tells one listener that workflows have been served, enabled, disabled or given new URLs.
func (r *Runner) Changes() <-chan struct{} { return r.changes }

func (r *Runner) changed() {
	select {
	case r.changes <- struct{}{}:
	default:
	}
}

// Workflow returns the current version of a workflow, or nil. Names ignore case.
func (r *Runner) Workflow(name string) *definition.Workflow {
	if f := r.flows.find(name); f != nil {
		return f.current.Load()
	}
	return nil
}

// Workflows returns the current workflows by name.
func (r *Runner) Workflows() []*definition.Workflow {
	var list []*definition.Workflow
	for f := range r.flows.all {
		if w := f.current.Load(); w != nil {
			list = append(list, w)
		}
	}
	slices.SortFunc(list, func(a, b *definition.Workflow) int {
		return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name))
	})
	return list
}

// Version returns the plan that a run has pinned.
func (r *Runner) Version(ctx context.Context, workflow, version string) (*definition.Workflow, error) {
	if w := r.Workflow(workflow); w != nil && w.Version == version {
		return w, nil
	}
	if w, ok := r.versions.Get(version); ok {
		return w, nil
	}
	sealed, err := r.store.Blob(ctx, versionPrefix+version)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	w, err := r.compile(sealed)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", store.ErrBadVersion, err)
	}
	w.Version = version
	r.versions.Add(version, w)
	return w, nil
}

func (r *Runner) compile(sealed []byte) (*definition.Workflow, error) {
	data, err := r.key.Open(sealed)
	if err != nil {
		return nil, err
	}
	source, err := definition.UnmarshalSource(data)
	if err != nil {
		return nil, err
	}
	if r.options.Catalogue != nil {
		return definition.CompileWith(source, r.options.Catalogue())
	}
	return definition.Compile(source)
}

// variant is a version of a workflow that hides more of its trigger's outputs, with its sealed source.
type variant struct {
	plan   *definition.Workflow
	sealed []byte
}

type variantKey struct {
	of      *definition.Workflow
	secrets string
}

// receiving is Workflow.Receiving, and adds a version that it makes to change.
func (r *Runner) receiving(change *store.Change, current *definition.Workflow, secrets []value.Path) *definition.Workflow {
	if len(secrets) == 0 {
		return current
	}
	key := variantKey{current, fmt.Sprintf("%q", secrets)}
	v, known := r.variants.Get(key)
	if !known {
		v.plan = current.Receiving(secrets)
		v.sealed = r.key.Seal(v.plan.Source.Marshal())
		r.variants.Add(key, v)
	}
	if v.plan != current {
		change.UseBlob(versionPrefix+v.plan.Version, v.sealed, time.Now())
	}
	return v.plan
}

// PluginBytes returns a plugin that a stored version pins.
func (r *Runner) PluginBytes(ctx context.Context, digest string) ([]byte, error) {
	return r.store.Blob(ctx, pluginPrefix+digest)
}

// Enabled reports whether a workflow's triggers may fire.
func (r *Runner) Enabled(w *definition.Workflow) bool {
	if enabled := r.flows.get(w.Name).switches.Load().Enabled; enabled != nil {
		return *enabled
	}
	return !w.Disabled
}

// SetEnabled lets a workflow's triggers fire or stops them. Runs under way go on.
func (r *Runner) SetEnabled(ctx context.Context, workflow string, enabled bool) error {
	return r.setSwitches(ctx, workflow, func(s *switches) { s.Enabled = &enabled })
}

func (r *Runner) setSwitches(ctx context.Context, workflow string, set func(*switches)) error {
	for {
		state, err := r.store.State(ctx, switchesPrefix+strings.ToLower(workflow))
		if err != nil {
			return err
		}
		s, err := parseSwitches(state)
		if err != nil {
			return err
		}
		set(s)
		state.Data, _ = json.Marshal(s)
		var change store.Change
		change.SetStateIfUnchanged(state)
		if err := r.store.CommitAudited(ctx, &change); !errors.Is(err, store.ErrConflict) {
			return errors.Join(err, r.readSwitches(ctx))
		}
	}
}

func parseSwitches(state store.State) (*switches, error) {
	s := &switches{}
	if state.Revision == 0 {
		return s, nil
	}
	return s, json.Unmarshal(state.Data, s)
}

// readSwitches holds a lock, so that an older reading cannot be stored over a newer one.
func (r *Runner) readSwitches(ctx context.Context) error {
	r.flows.reading.Lock()
	defer r.flows.reading.Unlock()
	states, err := r.store.States(ctx, switchesPrefix)
	for _, state := range states {
		s, err := parseSwitches(state)
		if err != nil {
			return err
		}
		s.revision = state.Revision
		if r.flows.get(strings.TrimPrefix(state.Name, switchesPrefix)).switches.Swap(s).revision != s.revision {
			r.changed()
		}
	}
	return err
}

// chore is background work of which one pass runs at a time. Asking during a pass gives one more.
type chore struct{ asked atomic.Int32 }

func (r *Runner) do(c *chore, pass func()) {
	if c.asked.Add(1) > 1 {
		return
	}
	r.spawn(func() {
		for asked := int32(1); asked > 0 && r.draining.Err() == nil; asked = c.asked.Add(-asked) {
			pass()
		}
	})
}
