package scripts

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/plugin"
)

var host = sync.OnceValue(func() *plugin.Host { return plugin.New(plugin.Options{}) })

func call(t testing.TB, step definition.Step, inputs value.Value, artifacts map[string]string) engine.Outcome {
	step.Type = definition.Plugin
	workflow := &definition.Workflow{Version: fmt.Sprint(artifacts), Source: &definition.Source{Artifacts: artifacts}}
	return host().Call(t.Context(), &plugin.Call{Workflow: workflow, Step: &step, Inputs: inputs})
}

func parse(t testing.TB, text string) value.Value {
	t.Helper()
	v, err := value.ParseJSONString(text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// check compares got with want. A want of "error: TEXT" asks for a failure whose code and message hold TEXT.
func check(t *testing.T, label string, o engine.Outcome, got, want string) {
	t.Helper()
	if o.Failed {
		got = "error: " + o.Error.Code + ": " + o.Error.Message
		if part, ok := strings.CutPrefix(want, "error: "); ok && strings.Contains(got, part) {
			return
		}
	}
	if got != want {
		t.Errorf("%s\n got %.600q\nwant %q", label, got, want)
	}
}
