package plugin

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/lang/catalogue"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/plugin/manifest"
	"github.com/braidhost/braid/host/plugin/sandbox"
	"github.com/braidhost/braid/plugins"
)

// loaded is one version of one plugin.
type loaded struct {
	manifest *catalogue.Plugin
	// wasm is nil for a built-in plugin. A custom connector has its description there.
	wasm []byte

	// These are guarded by Host.mu. compiled is nil until the plugin is needed.
	compiled *compilation
	calls    int
}

// compilation is shared by the calls that wait for it. Its other fields may be read once done is closed.
type compilation struct {
	done   chan struct{}
	module *sandbox.Module
	err    error
}

func (p *loaded) builtIn() bool { return p.wasm == nil }

// roster is a set of plugins to route among. It does not change.
type roster struct {
	plugins   []*loaded
	catalogue catalogue.Catalogue
}

func (r *roster) with(more ...*loaded) *roster {
	all := &roster{plugins: slices.Concat(r.plugins, more)}
	for _, p := range all.plugins {
		all.catalogue = append(all.catalogue, p.manifest)
	}
	return all
}

func (r *roster) of(p *catalogue.Plugin) *loaded { return r.plugins[slices.Index(r.catalogue, p)] }

// builtInRoster reads the manifests side by side, as every start waits for them.
func builtInRoster() *roster {
	names := plugins.Names()
	all := make([]*loaded, len(names))
	var reading sync.WaitGroup
	for i, name := range names {
		reading.Go(func() { all[i] = builtInPlugin(name) })
	}
	reading.Wait()
	return new(roster).with(all...)
}

func builtInPlugin(name string) *loaded {
	text, err := plugins.Manifest(name)
	if err != nil {
		panic(err)
	}
	m, err := manifest.Parse(text)
	if err != nil {
		panic(fmt.Errorf("built-in plugin %s: %w", name, err))
	}
	return &loaded{manifest: m}
}

// Catalogue lists the built-in plugins and the current version of each of the user's.
func (h *Host) Catalogue() catalogue.Catalogue { return h.current.Load().catalogue }

// Info describes a plugin at hand.
type Info struct {
	*catalogue.Plugin
	// Only a user's plugin has a Size and a Grant.
	Size  int
	Grant config.Grant
}

// Plugins describes the plugins in the Catalogue.
func (h *Host) Plugins() []Info {
	grants := h.state.Load().config.Plugins
	var infos []Info
	for _, p := range h.current.Load().plugins {
		infos = append(infos, Info{p.manifest, len(p.wasm), grants[p.manifest.Name]})
	}
	return infos
}

// Bytes returns the module with a digest from the Catalogue, or nil. The caller must not change it.
func (h *Host) Bytes(digest string) []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	if p := h.versions[digest]; p != nil {
		return p.wasm
	}
	return nil
}

func (h *Host) pinned(ctx context.Context, digest string) (*loaded, error) {
	if p := h.version(digest); p != nil {
		return p, nil
	}
	// After a restart, many runs ask for the same version at once, and one compilation is enough.
	h.scanning.Lock()
	defer h.scanning.Unlock()
	if p := h.version(digest); p != nil {
		return p, nil
	}
	if h.options.Fetch == nil {
		return nil, fmt.Errorf("no plugin has the digest %s", digest)
	}
	wasm, err := h.options.Fetch(ctx, digest)
	if err != nil {
		return nil, err
	}
	if digestOf(wasm) != digest {
		return nil, fmt.Errorf("the stored bytes do not have the digest %s", digest)
	}
	if bytes.HasPrefix(wasm, []byte("{")) {
		return h.admitConnector(wasm)
	}
	return h.admit(ctx, wasm)
}

func (h *Host) version(digest string) *loaded {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.versions[digest]
}

func digestOf(wasm []byte) string {
	sum := sha256.Sum256(wasm)
	return hex.EncodeToString(sum[:])
}

// admit compiles a user's plugin and asks for its manifest. The caller holds h.scanning.
func (h *Host) admit(ctx context.Context, wasm []byte) (*loaded, error) {
	digest := digestOf(wasm)
	if p := h.version(digest); p != nil {
		return p, nil
	}
	module, err := manifest.Load(ctx, h.runtime, wasm)
	if err != nil {
		return nil, err
	}
	m, err := manifest.Read(ctx, module)
	if err != nil {
		_ = module.Close(ctx) // The first error says more.
		return nil, err
	}
	m.Digest = digest
	p := &loaded{manifest: m, wasm: wasm}
	p.compiled = &compilation{done: make(chan struct{}), module: module}
	close(p.compiled.done)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.versions[digest] = p
	return p, nil
}

// acquire returns a plugin's module, which stays loaded until release.
func (h *Host) acquire(ctx context.Context, p *loaded) (*sandbox.Module, error) {
	h.mu.Lock()
	if p.compiled == nil {
		p.compiled = &compilation{done: make(chan struct{})}
		go h.compile(p, p.compiled)
	}
	c := p.compiled
	p.calls++
	h.mu.Unlock()
	select {
	case <-c.done:
	default:
		select {
		case <-c.done:
		case <-ctx.Done():
			h.release(p)
			return nil, ctx.Err()
		}
	}
	if c.err != nil {
		h.release(p)
	}
	return c.module, c.err
}

func (h *Host) release(p *loaded) {
	h.mu.Lock()
	defer h.mu.Unlock()
	p.calls--
}

// Loading reports whether a plugin is being compiled.
func (h *Host) Loading() bool { return h.compiling.Load() > 0 }

// compile serves every waiting call, so it has no one's context. A failure is forgotten, so that the next call tries again.
func (h *Host) compile(p *loaded, c *compilation) {
	// Loading leaves garbage of many times the module's size, which an idle server would keep for minutes.
	h.compiling.Add(1)
	defer func() {
		if h.compiling.Add(-1) == 0 {
			debug.FreeOSMemory()
		}
	}()
	defer close(c.done)
	c.module, c.err = h.load(context.Background(), p)
	if c.err != nil {
		c.err = fmt.Errorf("loading plugin %s: %w", p.manifest.Name, c.err)
		h.mu.Lock()
		defer h.mu.Unlock()
		p.compiled = nil
	}
}

func (h *Host) load(ctx context.Context, p *loaded) (*sandbox.Module, error) {
	if !p.builtIn() {
		return manifest.Load(ctx, h.runtime, p.wasm)
	}
	packed, err := plugins.Packed(p.manifest.Name)
	if err != nil {
		return nil, err
	}
	unpack := func() ([]byte, error) { return plugins.Wasm(p.manifest.Name) }
	return manifest.LoadFrom(ctx, h.runtime, sandbox.Source{Digest: sha256.Sum256(packed), Read: unpack})
}

// CallsNobody reports whether an action's plugin works on its inputs alone, so that a test needs no mock for it.
func (h *Host) CallsNobody(step *definition.Step) bool {
	if step.Type != definition.Plugin || step.Blocked != "" {
		return false
	}
	routing := step.Routing(false, nil)
	route := h.Catalogue().Describe(&routing)
	if route.Plugin == nil {
		return false
	}
	needs, grant := route.Plugin.Needs, h.state.Load().config.Plugins[route.Plugin.Name]
	reaches := len(needs.HTTP)+len(needs.Connections)+len(grant.HTTP)+len(grant.Connections) > 0
	return route.Operation.Local || !reaches && step.Connection == ""
}
