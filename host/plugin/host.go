// Package plugin decides which plugin serves a step, calls it in the sandbox, and answers
// what it asks of the host within its grants.
package plugin

import (
	"context"
	"log/slog"
	"net/netip"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/secret"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/plugin/capability"
	"github.com/braidhost/braid/host/plugin/capability/netpolicy"
	"github.com/braidhost/braid/host/plugin/capability/signin"
	"github.com/braidhost/braid/host/plugin/sandbox"
	"github.com/braidhost/braid/sdk/wire"
)

// Call is one call of a plugin.
type Call = capability.Call

// Options configure a Host. All may be left empty.
type Options struct {
	Config *config.Config
	// CacheDir keeps compiled plugins between starts.
	CacheDir string
	// Log hears why CacheDir cannot be used.
	Log *slog.Logger
	// DataDir is Braid's own data folder, which no connection may reach.
	DataDir string
	// TriggerURL is where this server's trigger listener is, or is empty.
	TriggerURL string
	// Closed gives the addresses of our own that no call may reach.
	Closed func() []netip.AddrPort
	// Store is Braid's database, and Key encrypts what capabilities keep there.
	Store any
	Key   *secret.Key
	// Offline refuses every capability, for tests that must reach nobody.
	Offline bool
	// Except makes the one capability that is allowed even so, as Store stands in for all that it reaches. It may be nil.
	Except func(*capability.Env) capability.Capability
	// Preview takes the mail sent on a preview: connection.
	Preview func(ctx context.Context, c *Call, from string, to []string, message []byte) error
	// Ask stores a question that an action puts to people, and gives each one's link to answer by.
	Ask func(ctx context.Context, c *Call, q capability.Question) (links []string, err error)
	// Vault keeps the tokens of connections that sign in with OAuth. Without one they cannot be used.
	Vault signin.Vault
	// Fetch gives the bytes of a plugin version that a run has pinned.
	Fetch func(ctx context.Context, digest string) ([]byte, error)
}

// Host runs plugins. It is safe for concurrent use, and compiles a plugin only when it is first needed.
type Host struct {
	options Options
	runtime *sandbox.Runtime
	state   atomic.Pointer[state]
	// capabilities outlive a change of configuration, and so do their connections.
	capabilities []capability.Capability
	operations   map[wire.Op]capability.Operation
	env          *capability.Env

	preparations preparations
	// compiling counts the plugins that are being loaded.
	compiling atomic.Int32

	builtIn *roster
	// current adds the user's plugins to builtIn.
	current atomic.Pointer[roster]

	// scanning guards files.
	scanning sync.Mutex
	files    map[string]*file
	sources  map[string]*source
	// mu guards versions, and the module and counts of every loaded plugin.
	mu       sync.Mutex
	versions map[string]*loaded
}

// state is what follows from one configuration.
type state struct {
	config *config.Config
	policy *netpolicy.Policy
	routes routes
}

// New returns a Host that has the built-in plugins.
func New(o Options) *Host {
	h := &Host{
		options: o, runtime: sandbox.New(sandbox.Options{CacheDir: o.CacheDir, Log: o.Log}),
		builtIn: builtInRoster(), files: map[string]*file{}, versions: map[string]*loaded{},
	}
	h.openCapabilities(&capability.Env{
		DataDir: o.DataDir, TriggerURL: o.TriggerURL, Store: o.Store, Key: o.Key, Preview: o.Preview, Ask: o.Ask, SignIns: signin.New(o.Vault),
		Current: func() (*config.Config, *netpolicy.Policy) {
			s := h.state.Load()
			return s.config, s.policy
		},
	})
	h.current.Store(h.builtIn)
	h.SetConfig(o.Config)
	return h
}

// SetConfig applies new connections, grants and network policy to the calls that start from now on.
func (h *Host) SetConfig(c *config.Config) {
	if c == nil {
		c = new(config.Config)
	}
	if old := h.state.Load(); old != nil && old.config == c {
		return
	}
	h.state.Store(&state{config: c, policy: &netpolicy.Policy{Allow: c.Allow, Closed: h.options.Closed}})
}

// Warm loads the plugins that some workflows use, side by side, so that their first runs need not wait for that.
// A plugin that cannot be had is left to fail the action that needs it.
func (h *Host) Warm(ctx context.Context, workflows ...*definition.Workflow) {
	current := h.state.Load()
	// Loading takes many times a module's size in memory, so no more go on at once than there are cores to work on them.
	var loading errgroup.Group
	loading.SetLimit(runtime.GOMAXPROCS(0))
	seen := map[*loaded]bool{}
	var artifacts []func()
	warm := func(w *definition.Workflow, step *definition.Step, trigger bool) {
		if step.Type != definition.Plugin && step.Type != definition.Webhook || ctx.Err() != nil {
			return
		}
		routing := step.Routing(trigger, nil)
		p, _, err := h.route(ctx, w, step, &routing, current)
		if err != nil {
			return
		}
		if !seen[p] {
			seen[p] = true
			loading.Go(func() error {
				_, err := h.acquire(ctx, p)
				if err == nil {
					h.release(p)
				}
				return err
			})
		}
		if step.NamesArtifact && len(step.Artifacts) > 0 {
			artifacts = append(artifacts, func() { h.problemsOf(ctx, w, step, step.Artifacts[0]) })
		}
	}
	for _, w := range workflows {
		for _, trigger := range w.Triggers {
			warm(w, &trigger.Step, true)
		}
		for _, action := range w.Actions {
			warm(w, &action.Step, false)
		}
	}
	_ = loading.Wait() // The action that needs the plugin reports its error.
	for _, prepare := range artifacts {
		prepare()
	}
}

// Close unloads the plugins and closes their connections. End the calls in flight first: it waits for them.
func (h *Host) Close() {
	_ = h.runtime.Close(context.Background()) // It can fail only to unmap memory, which nobody can act on.
	h.env.SignIns.Close()
	for _, c := range h.capabilities {
		c.Close()
	}
}
