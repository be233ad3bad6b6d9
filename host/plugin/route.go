package plugin

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/lang/catalogue"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/sdk/wire"
)

// route picks the plugin and operation for a step, among the built-in plugins and the versions that its workflow pins.
func (h *Host) route(ctx context.Context, w *definition.Workflow, step *definition.Step, routing *catalogue.Step, in *state) (*loaded, catalogue.Route, error) {
	among, cfg := h.builtIn, in.config
	if len(w.Source.Plugins) > 0 {
		var pinned []*loaded
		for _, name := range slices.Sorted(maps.Keys(w.Source.Plugins)) {
			p, err := h.pinned(ctx, w.Source.Plugins[name])
			if err != nil {
				return nil, catalogue.Route{}, &wire.Error{Code: "PluginUnavailable", Retryable: true, Message: fmt.Sprintf(
					"the version of plugin %s that this run began with cannot be loaded: %v", name, err)}
			}
			pinned = append(pinned, p)
		}
		among = among.with(pinned...)
	} else if known := in.routes.find(among, routing, cfg); known != nil && step.Blocked == "" {
		return known.plugin, known.route, nil
	}
	route, err := step.Route(among.catalogue, routing, cfg)
	if err != nil {
		// Connections are always current, so one may now name a plugin that the workflow has not pinned.
		among = h.current.Load()
		route, err = step.Route(among.catalogue, routing, cfg)
	}
	if err == nil {
		return among.of(route.Plugin), route, nil
	}
	if _, unbound := errors.AsType[*catalogue.UnboundError](err); unbound {
		return nil, route, &wire.Error{Code: "ConnectionNotBound", Message: err.Error()}
	}
	return nil, route, &wire.Error{Code: "UnsupportedAction", Message: err.Error()}
}

// routes remembers the latest routes among the built-in plugins under one configuration, as finding
// one compares a step with hundreds of operations. A path may hold a run's data, so its room is fixed.
type routes [256]atomic.Pointer[knownRoute]

type knownRoute struct {
	step   catalogue.Step
	plugin *loaded
	route  catalogue.Route
}

const longestKnownCall = 1024

var routeSeed = maphash.MakeSeed()

// find returns nil for a step that no built-in plugin serves.
func (r *routes) find(builtIn *roster, step *catalogue.Step, cfg *config.Config) *knownRoute {
	place := &r[maphash.Comparable(routeSeed, *step)%uint64(len(r))]
	if known := place.Load(); known != nil && known.step == *step {
		return known
	}
	route, err := builtIn.catalogue.Route(step, cfg)
	if err != nil {
		return nil
	}
	known := &knownRoute{*step, builtIn.of(route.Plugin), route}
	if len(step.Call) <= longestKnownCall {
		place.Store(known)
	}
	return known
}
