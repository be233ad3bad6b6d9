package plugin

import (
	"fmt"
	"testing"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/value"
)

// There are more paths here than room for routes, so that steps of different operations share a place.
func TestKnownRoutesFollowTheStepAndTheConfiguration(t *testing.T) {
	call := callOf("ApiConnection", nil)
	call.Step.Connection, call.Step.Connector = "sql", "sql"
	for _, address := range []string{"sqlite:orders.db", "https://bridge.example", "postgres://db.example/orders"} {
		h := configured(config.Config{Connections: map[string]string{"sql": address}})
		in := h.state.Load()
		for i := range 4 * len(in.routes) {
			for _, method := range []string{"get", "get", "delete"} {
				routing := call.Step.Routing(false, value.Obj("method", method, "path", fmt.Sprint("/datasets/default/tables/orders/items/", i)))
				want, err := h.Catalogue().Route(&routing, in.config)
				if err != nil {
					t.Fatal(err)
				}
				p, got, err := h.route(t.Context(), call.Workflow, call.Step, &routing, in)
				if err != nil || p.manifest != want.Plugin || got.Operation != want.Operation || got.Connection.URL != address {
					t.Fatalf("%s on %s: got %+v, %v; want %+v", routing.Call, address, got, err, want)
				}
			}
		}
	}
}

// BenchmarkRoute finds the plugin for a step, in a workflow that pins a user's plugin and in one that does not.
func BenchmarkRoute(b *testing.B) {
	h := withProbe(b, config.Config{})
	pinned, catalogue := probeCall("echo", nil), h.Catalogue()
	pinned.Workflow.Source.Plugins = map[string]string{"probe": catalogue[len(catalogue)-1].Digest}
	for name, call := range map[string]*Call{"built-in": callOf("Http", nil), "pinned": pinned} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				routing := call.Step.Routing(false, nil)
				if _, _, err := h.route(b.Context(), call.Workflow, call.Step, &routing, h.state.Load()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
