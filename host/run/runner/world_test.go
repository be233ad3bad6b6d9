package runner_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/secret"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/catalogue"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/plugin"
	"github.com/braidhost/braid/host/run/folder"
	"github.com/braidhost/braid/host/run/runner"
	"github.com/braidhost/braid/host/store"
	"github.com/braidhost/braid/host/store/journal"
	"github.com/braidhost/braid/host/store/sqlite"
	"github.com/braidhost/braid/host/test/testkit"
	"sync/atomic"
)

var key = testkit.Must(secret.Parse(strings.Repeat("ab", 32)))

// The parts from which definitions are put together.
const (
	manual  = `"type":"Request"`
	splitOn = manual + `,"splitOn":"@triggerBody()"`
	once    = `,"retryPolicy":{"type":"none"}`
)

func limited(trigger string, runs, waiting int) string {
	return fmt.Sprintf(`%s,"runtimeConfiguration":{"concurrency":{"runs":%d,"maximumWaitingRuns":%d}}`, trigger, runs, waiting)
}

// call is an HTTP action that the world answers after a time. more adds inputs.
func call(takes, body string, more ...string) string {
	return fmt.Sprintf(`"type":"Http","inputs":{"method":"POST","uri":"https://shop.test/%s","body":%q%s}`, takes, body, strings.Join(more, ""))
}

func wait(seconds int) string {
	return fmt.Sprintf(`"type":"Wait","inputs":{"interval":{"count":%d,"unit":"Second"}}`, seconds)
}

func respond(body string) string {
	return fmt.Sprintf(`"type":"Response","inputs":{"statusCode":200,"body":%q}`, body)
}

func child(workflow, body string) string {
	return fmt.Sprintf(`"type":"Workflow","inputs":{"host":{"workflow":{"id":%q}},"body":%q}`, workflow, body)
}

// chain gives actions that run one after another, named by prefix and their position.
func chain(prefix string, actions ...string) string {
	var members []string
	for i, action := range actions {
		if i > 0 {
			action += fmt.Sprintf(`,"runAfter":{"%s%d":["Succeeded"]}`, prefix, i-1)
		}
		members = append(members, fmt.Sprintf(`"%s%d":{%s}`, prefix, i, action))
	}
	return strings.Join(members, ",")
}

func flow(trigger string, branches ...string) string {
	return `{"triggers":{"manual":{` + trigger + `}},"actions":{` + strings.Join(branches, ",") + `}}`
}

func steps(actions ...string) string { return flow(manual, chain("a", actions...)) }

type files map[string]string

var builtIns = sync.OnceValue(func() catalogue.Catalogue {
	host := plugin.New(plugin.Options{})
	defer host.Close()
	return host.Catalogue()
})

// world is a real database and the outside, on a virtual clock. They outlive the servers that crash in it.
type world struct {
	t            *testing.T
	path         string
	disk         *sqlite.Backend
	store        *store.Store
	config       *config.Config
	maxRecursion int
	// onCall, when set, sees each call the first time that it is sent, and may answer it.
	onCall func(*plugin.Call) *engine.Outcome

	// loading says that a plugin is being compiled.
	loading atomic.Bool

	mu        sync.Mutex
	workflows []*definition.Workflow
	server    *server
	commits   int
	// commitTime is how long a commit takes. crashAt, when set, decides the fate of each.
	commitTime time.Duration
	crashAt    func(commit int) fate
	full       bool
	sent       []*request
}

// request is one attempt as the other side saw it, and the number of times that it came.
type request struct {
	key, inputs, body string
	times             int
	due               time.Time
	outcome           engine.Outcome
}

type fate int

const (
	stored fate = iota
	crashBefore
	crashAfter
)

// server is one life of the process. Once it is dead, nothing that it does reaches the world.
type server struct {
	*runner.Runner
	world *world
	store *store.Store
	dead  bool
}

// simulate tells a story, for which a server is started after setUp.
func simulate(t *testing.T, served files, story func(*world), setUp ...func(*world)) {
	t.Helper()
	builtIns()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, path: filepath.Join(t.TempDir(), "braid.db"), config: config.Default(".")}
		w.disk = testkit.Must(sqlite.Open(t.Context(), w.path))
		w.store, w.workflows = store.New(w.disk), w.load(served)
		for _, f := range setUp {
			f(w)
		}
		w.start()
		defer func() {
			w.set(func() { w.crashAt = nil })
			synctest.Wait()
			w.server.kill()
			time.Sleep(time.Second) // The virtual clock stops with this goroutine.
			testkit.Check(w.store.Close())
		}()
		story(w)
	})
}

func (w *world) set(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *world) load(served files) (workflows []*definition.Workflow) {
	dir := w.t.TempDir()
	for name, text := range served {
		testkit.Check(os.WriteFile(filepath.Join(dir, name+".json"), []byte(text), 0o600))
	}
	for _, report := range folder.Load(dir, w.config, builtIns()) {
		testkit.Check(report.Err())
		workflows = append(workflows, report.Workflow)
	}
	return workflows
}

func (w *world) serve(served files) {
	w.workflows = w.load(served)
	testkit.Check(w.now().Serve(context.Background(), w.workflows))
}

// start starts a server. Its commits count, and may crash it, once it is about to take up work.
func (w *world) start() {
	s := &server{world: w}
	s.store = store.New(s)
	s.Runner = testkit.Must(runner.New(context.Background(), runner.Options{Store: s.store, Key: key, Plugins: s, Config: w.config, BaseURL: "https://flows.test", MaxRecursion: w.maxRecursion}))
	testkit.Check(s.Serve(context.Background(), w.workflows))
	testkit.Check(s.Start())
	w.set(func() { w.server = s })
}

// now returns the current server.
func (w *world) now() *server {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.server
}

func (s *server) kill() {
	s.world.set(func() { s.dead = true })
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = s.Runner.Close(ended) // It cannot commit.
	testkit.Check(s.store.Close())
}

func (w *world) crash() {
	w.now().kill()
	w.start()
}

func (s *server) Write(ctx context.Context, statements []store.Statement) error {
	w := s.world
	var takes time.Duration
	w.set(func() { takes = w.commitTime })
	time.Sleep(takes)
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case s.dead:
		return store.ErrClosed
	case w.full:
		return errors.New("the disk is full")
	case s != w.server:
		return w.disk.Write(ctx, statements)
	}
	w.commits++
	if w.crashAt != nil {
		if fate := w.crashAt(w.commits); fate != stored {
			if fate == crashAfter {
				_ = w.disk.Write(ctx, statements) // Nobody hears how it went.
			}
			s.dead = true
			go w.crash()
			return store.ErrClosed
		}
	}
	return w.disk.Write(ctx, statements)
}

func (s *server) Read(ctx context.Context, query string, args []any, each func(store.Scanner) error) error {
	return s.world.disk.Read(context.WithoutCancel(ctx), query, args, each)
}

func (s *server) Close() error { return nil }

func (s *server) Shrink(ctx context.Context) (bool, error) { return s.world.disk.Shrink(ctx) }

func (s *server) Bytes(digest string) []byte { return []byte(digest) }

func (s *server) Loading() bool { return s.world.loading.Load() }

// Call answers https://shop.test/DURATION with the body that it was sent, DURATION after that first came.
// A body that starts with "bad" gets 400, and one that starts with "flaky" 500 at the first attempt.
func (s *server) Call(ctx context.Context, c *plugin.Call) engine.Outcome {
	if req := s.receive(c); req != nil {
		select {
		case <-time.After(time.Until(req.due)):
			return req.outcome
		case <-ctx.Done():
		}
	}
	<-ctx.Done()
	return engine.Outcome{Failed: true}
}

func (s *server) receive(c *plugin.Call) *request {
	w := s.world
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.dead {
		return nil
	}
	id, inputs := fmt.Sprint(c.TrackingID, c.Attempt), value.Text(c.Inputs)
	i := slices.IndexFunc(w.sent, func(r *request) bool { return r.key == id })
	if i < 0 {
		i, w.sent = len(w.sent), append(w.sent, w.answer(c, id))
	}
	req := w.sent[i]
	req.times++
	if req.inputs != inputs {
		w.t.Errorf("%s was sent as %s and again as %s", c.Step.Name, req.inputs, inputs)
	}
	w.wantCommitted(c, req.times)
	return req
}

func (w *world) answer(c *plugin.Call, id string) *request {
	takes := testkit.Must(time.ParseDuration(strings.TrimPrefix(value.Text(value.Field(c.Inputs, "uri")), "https://shop.test/")))
	req := &request{key: id, inputs: value.Text(c.Inputs), body: value.Text(value.Field(c.Inputs, "body")), due: time.Now().Add(takes)}
	status := 200
	if strings.HasPrefix(req.body, "bad") {
		status = 400
	} else if strings.HasPrefix(req.body, "flaky") && c.Attempt == 1 {
		status = 500
	}
	req.outcome = (&engine.Response{StatusCode: status, Body: req.body}).Outcome()
	if w.onCall != nil {
		if outcome := w.onCall(c); outcome != nil {
			req.outcome = *outcome
		}
	}
	return req
}

// wantCommitted checks that the database knows of each sending of a call, and not of its outcome.
func (w *world) wantCommitted(c *plugin.Call, times int) {
	id, _ := store.ParseName(c.Run)
	attempts := 0
	for _, rec := range w.records(id) {
		action := rec.Action
		if rec.Flags.Has(engine.Unsubscribe) {
			action = ^action
		}
		switch {
		case !rec.Kind.OfAction() || engine.TrackingID(c.Run, action, rec.Path) != c.TrackingID:
		case rec.Kind == engine.Attempted && rec.N == c.Attempt:
			attempts++
			if rec.Flags.Has(engine.Resent) != (attempts > 1) {
				w.t.Errorf("sending %d of %s has the flags %b", attempts, c.Step.Name, rec.Flags)
			}
		case rec.Kind == engine.Ended && (rec.Status == definition.Succeeded && c.Step.TypeName == "Http" || rec.Status == definition.Failed):
			w.t.Errorf("%s was sent after it had finished", c.Step.Name)
		}
	}
	if attempts < times {
		w.t.Errorf("%s was sent %d times, and only %d are committed", c.Step.Name, times, attempts)
	}
}

func (w *world) records(id store.ID) (all []engine.Record) {
	reader := journal.NewReader(key, nil)
	for _, row := range testkit.Must(w.store.Journal(context.Background(), id)) {
		all = append(all, testkit.Must(reader.Records(row, nil))...)
	}
	return all
}

// pass lets time go by, and all that is then due happen.
func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// try fires a workflow with a JSON body and an idempotency key, which may be empty.
func (w *world) try(workflow, body, key string, caller engine.Caller) (*runner.Receipt, error) {
	s := w.now()
	wf := s.Workflow(workflow)
	return s.Fire(context.Background(), runner.Firing{
		Workflow: wf, Trigger: wf.Triggers[0], Outputs: value.Obj("body", testkit.Must(value.ParseJSONString(body))),
		Origin: engine.Origin{Caller: caller}, Key: key, Digest: body,
	})
}

func (w *world) fire(workflow, body string) store.ID {
	return testkit.Must(w.try(workflow, body, "", engine.NoCaller)).ID
}

// ask fires a workflow and waits for its answer.
func (w *world) ask(workflow, body string) (*engine.Response, error) {
	return w.now().Await(context.Background(), testkit.Must(w.try(workflow, body, "", engine.Connected)))
}

func (w *world) run(id store.ID) store.Run {
	return testkit.Must(w.store.Run(context.Background(), id))
}

// runs returns the runs of a workflow, or of all, oldest first.
func (w *world) runs(workflow string) (runs []store.Run) {
	ids := testkit.Must(w.store.RunIDs(context.Background(), store.Selection{Workflow: workflow}, 1<<20))
	for page := range slices.Chunk(ids, 1000) {
		runs = append(runs, testkit.Must(w.store.Runs(context.Background(), page))...)
	}
	slices.Reverse(runs)
	return runs
}

// ends lists how a run's actions ended, each as name=Status/Code.
func (w *world) ends(id store.ID) (ends []string) {
	row := w.run(id)
	wf := testkit.Must(w.now().Version(context.Background(), row.Workflow, row.Version))
	for _, rec := range w.records(id) {
		if rec.Kind == engine.Ended {
			end := fmt.Sprintf("%s%s=%s", wf.Actions[rec.Action].Name, strings.TrimSuffix("#"+rec.Path.String(), "#"), rec.Status)
			if rec.Status != definition.Succeeded {
				end += "/" + rec.Code
			} else if rec.Flags.Has(engine.Undelivered) {
				end += "/undelivered"
			}
			ends = append(ends, end)
		}
	}
	return ends
}

// bodies lists what has been sent, in order, and a call that was sent again as often as it came.
func (w *world) bodies() (bodies []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, req := range w.sent {
		bodies = append(bodies, slices.Repeat([]string{req.body}, req.times)...)
	}
	return bodies
}

func (w *world) want(got any, want string) {
	w.t.Helper()
	if fmt.Sprint(got) != want {
		w.t.Errorf("got  %v\nwant %s", got, want)
	}
}

func (w *world) wantError(err, want error) {
	w.t.Helper()
	if !errors.Is(err, want) {
		w.t.Errorf("got %v, want %v", err, want)
	}
}

// wantAll checks the number of a workflow's runs, and that all have one status.
func (w *world) wantAll(workflow string, n int, status definition.Status) {
	w.t.Helper()
	counts := map[definition.Status]int{}
	for _, run := range w.runs(workflow) {
		counts[run.Status]++
	}
	w.want(counts, fmt.Sprintf("map[%s:%d]", status, n))
}

// wantIdle checks that nothing has leaked: no run or slot is in hand, and every workflow could take a run at a limit of one.
func (w *world) wantIdle() {
	w.t.Helper()
	s, strict := w.now(), *w.config
	w.want(s.Load(), "{0 0 0}")
	w.want(testkit.Must(w.store.RunsWithMail(context.Background(), 1, 1<<63-1, 10)), "[]")
	strict.Limits.ActiveRuns = 1
	s.SetConfig(&strict)
	for _, wf := range s.Workflows() {
		w.wantError(s.MayFire(context.Background(), wf), nil)
	}
	s.SetConfig(w.config)
}

// hook is a webhook action that subscribes with its callback URL, and ends by a time-out if nobody calls that.
func hook(timeout string) string {
	return `"type":"HttpWebhook","limit":{"timeout":"` + timeout + `"},"inputs":{
		"subscribe":{"method":"POST","uri":"https://shop.test/10ms","body":"subscribe @{triggerBody()}","headers":{"back":"@listCallbackUrl()"}},
		"unsubscribe":{"method":"POST","uri":"https://shop.test/10ms","body":"unsubscribe @{triggerBody()}"}}`
}

var callbackForm = regexp.MustCompile(`/runs/(\w+)/actions/([\d-]+)/run`)

// callbackOf returns where a subscription asks to be called back.
func callbackOf(c *plugin.Call) (run store.ID, to engine.Address, ok bool) {
	m := callbackForm.FindStringSubmatch(value.Text(value.Field(c.Inputs, "headers", "back")))
	if m == nil {
		return 0, to, false
	}
	run, _ = store.ParseName(m[1])
	to, ok = runner.ParseCallback(m[2])
	return run, to, ok
}

func numbers(n int) string {
	list := make([]value.Value, n)
	for i := range list {
		list[i] = int64(i)
	}
	return value.Text(list)
}
