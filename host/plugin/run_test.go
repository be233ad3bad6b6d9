package plugin

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/value"
)

func probeCall(do string, arg value.Value) *Call {
	return callOf("Probe", value.Obj("do", do, "arg", arg))
}

func TestValuesCrossTheSandboxUnchanged(t *testing.T) {
	h := withProbe(t, config.Config{})
	arg, _ := value.ParseJSONString(`{"z":[null,true,-1,1.0,1.10,1e400,12345678901234567890123],"a":"é\u0000\"","":{}}`)
	arg.(*value.Object).Set("long", strings.Repeat("x", longString))
	arg.(*value.Object).Set("file", value.NewContent("a/b", []byte{0, 255}))
	wantSummary(t, h.Call(t.Context(), probeCall("echo", arg)), "OK "+string(value.JSON([]value.Value{arg, arg})))
}

func TestEveryCallStartsFresh(t *testing.T) {
	h := withProbe(t, config.Config{})
	seen := map[string]bool{}
	for range 5 {
		wantSummary(t, h.Call(t.Context(), probeCall("remember", "another's data")), "OK ")
		seen[summary(h.Call(t.Context(), probeCall("random", nil)))] = true
	}
	if len(seen) != 5 {
		t.Errorf("random numbers repeat: %v", seen)
	}
}

func TestBodiesLargerThanThePluginStream(t *testing.T) {
	h := withProbe(t, config.Config{Limits: config.Limits{PluginMemory: 16 << 20}})
	data := bytes.Repeat([]byte("0123456789abcdefg"), 1<<20)
	got := h.Call(t.Context(), probeCall("copy", value.NewContent("x/y", data)))
	if copied, ok := got.Outputs.(*value.Content); !ok || !bytes.Equal(copied.Bytes(), data) || got.Code != fmt.Sprintf("%x", sha256.Sum256(data)) {
		t.Errorf("%s: %v", got.Code, got.Error)
	}
}

func TestABadPluginFailsOnlyItsOwnCall(t *testing.T) {
	content := value.NewContent("a/b", make([]byte, 1, 8))
	for do, want := range map[string]string{
		"loop":      "PluginTimedOut: probe: the plugin ran past its CPU time limit",
		"hoard":     "PluginMemoryExceeded: probe: the plugin ran past its memory limit",
		"forge":     "PluginFailed: the plugin sent a handle that it was not given",
		"overwrite": "PluginFailed: the plugin sent bytes to add to a value that it did not start",
		"nest":      "PluginFailed: the plugin sent a value that nests deeper",
	} {
		limits := config.Limits{PluginMemory: 32 << 20}
		if do == "loop" {
			limits.PluginCPU = 50 * time.Millisecond
		}
		got := withProbe(t, config.Config{Limits: limits}).Call(t.Context(), probeCall(do, content))
		if !got.Failed || got.Retryable || !strings.Contains(summary(got), want) || int(content.Size()) != 1 {
			t.Errorf("%s: %s", do, summary(got))
		}
		wantSummary(t, configured(config.Config{}).Call(t.Context(), probeCall("echo", true)), "OK [true,true]")
	}
}

func TestPanicsAndLogsReachHistoryWithoutSecrets(t *testing.T) {
	call := probeCall("chatter", "s3cret")
	call.Step.Secrecy.Mask = []value.Path{{"arg"}}
	got := withProbe(t, config.Config{}).Call(t.Context(), call)
	if text := summary(got); !strings.HasPrefix(text, "PluginPanicked PluginPanicked: panic: with *sanitized*") || !strings.Contains(text, "main.probe(") {
		t.Error(text)
	}
	if len(got.Logs) != maxLogs+1 || got.Logs[0].Message != "saw *sanitized*" || got.Logs[maxLogs].Level != "WARN" {
		t.Errorf("%d lines: %v", len(got.Logs), got.Logs[:min(len(got.Logs), 1)])
	}
}

func TestGrantsAreAlwaysCurrent(t *testing.T) {
	url := backend(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL, r.Header.Get("Authorization")) })
	c := config.Config{
		Connections: map[string]string{"crm": url + "/crm"},
		Rewrite:     map[string]string{"https://maps.example.com": url},
		Identities:  map[string]config.Identity{"api://maps": {Token: "t"}},
	}
	direct := probeCall("send", value.Obj("url", "https://maps.example.com/x"))
	connected := probeCall("send", value.Obj("url", "/x", "connection", "crm"))
	identified := probeCall("send", value.Obj("url", "https://maps.example.com/x", "authentication", value.Obj("type", "ManagedServiceIdentity", "audience", "api://maps")))

	h := withProbe(t, c)
	const refused = "NotGranted NotGranted: plugin probe may not use %s. To allow it, add to braid.yaml: plugins: {probe: {%s}}"
	wantSummary(t, h.Call(t.Context(), direct), fmt.Sprintf(refused, "maps.example.com", "http: [maps.example.com]"))
	wantSummary(t, h.Call(t.Context(), connected), fmt.Sprintf(refused, "crm", "connections: [crm]"))
	wantSummary(t, h.Call(t.Context(), identified), fmt.Sprintf(refused, "api://maps", `connections: ["api://maps"]`))

	c.Plugins = map[string]config.Grant{"probe": {HTTP: []string{"maps.example.com"}, Connections: []string{"crm", "api://maps"}}}
	h.SetConfig(&c)
	wantSummary(t, h.Call(t.Context(), direct), "OK /x")
	wantSummary(t, h.Call(t.Context(), connected), "OK /crm/x")
	wantSummary(t, h.Call(t.Context(), identified), "OK /xBearer t")
}

func TestTypedActionsTriggersAndConnectors(t *testing.T) {
	h := withProbe(t, config.Config{})
	call := callOf("later", value.Obj("name", "ada"))
	first := h.Call(t.Context(), call)
	if !first.Again || first.After != time.Hour {
		t.Fatalf("%+v", first)
	}
	call.State = first.State
	wantSummary(t, h.Call(t.Context(), call), "OK ADA")

	call = callOf("Count", nil)
	call.Poll, call.State = true, []byte("4")
	if got := h.Call(t.Context(), call); string(got.State) != "6" || string(value.JSON(got.Events)) != `[{"body":5},{"body":6}]` {
		t.Errorf("%+v", got)
	}

	call = callOf("ApiConnection", value.Obj("path", "/oncall"))
	call.Step.Connection, call.Step.Connector = "pager_1", "pager"
	wantSummary(t, h.Call(t.Context(), call), "OK paged /oncall")

	call = probeCall("artifact", "maps/order.liquid")
	call.Workflow.Source.Artifacts = map[string]string{"Maps/Order.liquid": "{{id}}"}
	wantSummary(t, h.Call(t.Context(), call), "OK {{id}}")
}

func TestUnservedStepsSayWhatToAdd(t *testing.T) {
	h := configured(config.Config{})
	if got := h.Call(t.Context(), callOf("X12Decode", nil)); got.Code != "UnsupportedAction" || !got.Failed {
		t.Error(summary(got))
	}
	call := callOf("Function", nil)
	call.Step.Connection = "convert"
	if got := h.Call(t.Context(), call); got.Code != "ConnectionNotBound" || !strings.Contains(summary(got), `convert: "https://`) {
		t.Error(summary(got))
	}
}

func TestDeadlinesEndWhatAPluginWaitsFor(t *testing.T) {
	url := backend(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/never" {
			<-r.Context().Done()
		}
	})
	h := withProbe(t, config.Config{
		Dir: t.TempDir(), Connections: map[string]string{"crm": url, "sql": "sqlite:a.db"},
		Plugins: map[string]config.Grant{"probe": {Connections: []string{"crm", "sql"}}},
	})
	const endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT COUNT(*) FROM c"
	for _, c := range []struct {
		arg  value.Value
		want string
	}{
		{value.Obj("ms", int64(20), "url", "/never"), "OK too late"},
		{value.Obj("ms", int64(-1), "url", "/"), "OK too late"},
		{value.Obj("ms", int64(60_000), "url", "/"), "OK in time"},
		{value.Obj("ms", int64(20), "query", endless), "OK too late"},
		{value.Obj("ms", int64(60_000), "query", "SELECT 1"), "OK in time"},
	} {
		wantSummary(t, h.Call(t.Context(), probeCall("hurry", c.arg)), c.want)
	}
}
