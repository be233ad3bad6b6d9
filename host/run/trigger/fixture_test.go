package trigger

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/schedule"
	"github.com/braidhost/braid/host/data/secret"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/catalogue"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/plugin"
	"github.com/braidhost/braid/host/run/folder"
	"github.com/braidhost/braid/host/run/runner"
	"github.com/braidhost/braid/host/store"
	"github.com/braidhost/braid/host/store/sqlite"
	"github.com/braidhost/braid/host/test/testkit"
)

var builtIns = sync.OnceValue(func() catalogue.Catalogue {
	host := plugin.New(plugin.Options{})
	defer host.Close()
	return append(slices.Clone(host.Catalogue()), inbox)
})

// world is a real store and the outside, on a clock that starts at midnight UTC on 1 January 2000.
type world struct {
	// ended holds the leases that are no longer in force.
	ended sync.Map

	t       *testing.T
	began   time.Time
	backend store.Backend
	store   *store.Store
	shared  bool
	nodes   int

	mu sync.Mutex
	// runs and calls are what has happened and not yet been checked, each after its time.
	runs, calls, log []string
	// answer plays the other side of a trigger's calls. runTime is how long a run takes.
	answer  func(*plugin.Call) engine.Outcome
	runTime time.Duration
	// source, if it is set, plays it instead.
	source *source
}

func simulate(t *testing.T, story func(*world)) {
	builtIns()
	synctest.Test(t, func(t *testing.T) {
		backend := testkit.Must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "braid.db")))
		w := &world{t: t, began: time.Now(), backend: backend, store: store.New(backend)}
		t.Cleanup(func() { _ = w.store.Close() })
		story(w)
	})
}

func (w *world) Loading() bool                  { return false }
func (w *world) Bytes(string) []byte            { return nil }
func (w *world) Catalogue() catalogue.Catalogue { return builtIns() }

func (w *world) Write(line []byte) (int, error) {
	w.note(&w.log, string(line))
	return len(line), nil
}

func (w *world) note(list *[]string, parts ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	*list = append(*list, strings.Join(strings.Fields(fmt.Sprint(time.Since(w.began).Round(time.Second), " ", strings.Join(parts, " "))), " "))
}

func (w *world) Call(ctx context.Context, c *plugin.Call) engine.Outcome {
	input := func(name string) string { return value.Text(value.Field(c.Inputs, name)) }
	w.mu.Lock()
	answer, runTime := w.answer, w.runTime
	w.mu.Unlock()
	if c.Run != "" {
		w.note(&w.runs, input("body"))
		schedule.Sleep(ctx, runTime)
		return engine.Outcome{}
	}
	if w.source != nil {
		return w.source.call(ctx, c)
	}
	w.note(&w.calls, input("method"), strings.TrimPrefix(input("uri"), "https://shop.test"), input("path"), string(c.State))
	return answer(c)
}

// answers has the other side give these outcomes in turn, and then the last again and again.
func (w *world) answers(outcomes ...engine.Outcome) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answer = func(*plugin.Call) engine.Outcome {
		w.mu.Lock()
		defer w.mu.Unlock()
		o := outcomes[0]
		if len(outcomes) > 1 {
			outcomes = outcomes[1:]
		}
		return o
	}
}

// reply is an HTTP answer as the http plugin gives it.
func reply(status int64, body, state string) engine.Outcome {
	return engine.Outcome{
		Code: fmt.Sprint(status), Failed: status >= 300, Retryable: status >= 500, State: []byte(state),
		Outputs: value.Obj("statusCode", status, "body", testkit.Must(value.ParseJSONString(body))),
	}
}

// until lets time pass up to a given time since the beginning.
func (w *world) until(at string) {
	time.Sleep(time.Until(w.began.Add(testkit.Must(time.ParseDuration(at)) + 100*time.Millisecond)))
	synctest.Wait()
}

// take returns what has come into a list since it was last taken.
func (w *world) take(list *[]string) (got []string) {
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	got, *list = *list, nil
	return got
}

// want checks what take gives. Runs of one instant have no order.
func (w *world) want(list *[]string, want ...string) {
	w.t.Helper()
	got := w.take(list)
	if list == &w.runs {
		slices.Sort(got)
		slices.Sort(want)
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("got  %q\nwant %q", got, want)
	}
}

// wantHistory checks all the firings that started no run.
func (w *world) wantHistory(want ...string) {
	w.t.Helper()
	var got []string
	testkit.Check(w.backend.Read(w.t.Context(), `SELECT status || ' ' || code FROM firings ORDER BY id`, nil, func(row store.Scanner) error {
		got = append(got, "")
		return row.Scan(&got[len(got)-1])
	}))
	w.want(&got, want...)
}

// node is one server.
type node struct {
	*Service
	world  *world
	runner *runner.Runner
	stop   func()
}

// flow is the file of a workflow whose runs report the value of an expression.
func flow(trigger, report string) string {
	return `{"triggers": {"T": ` + trigger + `}, "actions": {"Report":
		{"type": "Http", "inputs": {"method": "POST", "uri": "https://shop.test/report", "body": "` + report + `"}}}}`
}

// start starts a node on these files, which are named w0, w1 and so on.
func (w *world) start(files ...string) *node {
	w.nodes++
	n, key := &node{world: w}, testkit.Must(secret.Parse(strings.Repeat("ab", 32)))
	n.runner = testkit.Must(runner.New(w.t.Context(), runner.Options{
		Store: w.store, Key: key, Plugins: w, Config: config.Default("."), BaseURL: "https://flows.test", Node: w.nodes,
		OnBatchMessage: func(topic string) { n.BatchMessage(topic) },
	}))
	var cluster Cluster
	if w.shared {
		cluster = member{w, fmt.Sprint(w.nodes)}
	}
	n.Service = New(Options{Runner: n.runner, Store: w.store, Key: key, Plugins: w, Cluster: cluster, Log: slog.New(slog.NewTextHandler(w, nil))})
	n.serve(files...)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { n.Run(ctx) })
	n.stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		testkit.Check(n.runner.Close(ctx))
	})
	w.t.Cleanup(n.stop)
	synctest.Wait()
	return n
}

func (n *node) serve(files ...string) {
	dir := n.world.t.TempDir()
	for i, text := range files {
		testkit.Check(os.WriteFile(filepath.Join(dir, fmt.Sprintf("w%d.json", i)), []byte(text), 0o600))
	}
	var workflows []*definition.Workflow
	for _, report := range folder.Load(dir, n.runner.Config(), builtIns()) {
		testkit.Check(report.Err())
		workflows = append(workflows, report.Workflow)
	}
	testkit.Check(n.runner.Serve(context.Background(), workflows))
	synctest.Wait()
}

func (n *node) configure(edit func(*config.Config)) {
	cfg := config.Default(".")
	edit(cfg)
	n.runner.SetConfig(cfg)
	testkit.Check(n.runner.Serve(context.Background(), n.runner.Workflows()))
	synctest.Wait()
}

func (n *node) enable(enabled bool) {
	testkit.Check(n.runner.SetEnabled(context.Background(), "w0", enabled))
	synctest.Wait()
}

// first returns the arguments that name the trigger of w0.
func (n *node) first() (context.Context, *definition.Workflow, *definition.Trigger) {
	w := n.runner.Workflow("w0")
	return context.Background(), w, w.Triggers[0]
}
