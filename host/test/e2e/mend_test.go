package e2e

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/braidhost/braid/host/data/value"
)

// orderDesk is a backend that counts the orders it has accepted, and refuses those that it is told to.
type orderDesk struct {
	*partner
	mu      sync.Mutex
	refuses func(order string) bool
	placed  map[string]int
	// gate, when set, holds each call until it is closed.
	gate chan struct{}
}

func newOrderDesk(t *testing.T, refuses func(order string) bool) *orderDesk {
	s := &orderDesk{partner: newPartner(t), refuses: refuses, placed: map[string]int{}}
	s.HandleFunc("/place", func(w http.ResponseWriter, r *http.Request) {
		order, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		gate := s.gate
		s.mu.Unlock()
		if gate != nil {
			<-gate
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.refuses(string(order)) {
			w.WriteHeader(http.StatusBadRequest)
		} else {
			s.placed[string(order)]++
		}
	})
	return s
}

func refuseAll(string) bool  { return true }
func refuseNone(string) bool { return false }

func (s *orderDesk) refuse(refuses func(string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refuses = refuses
}

// hold keeps calls waiting until release is called.
func (s *orderDesk) hold() (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	gate := make(chan struct{})
	s.gate, release = gate, sync.OnceFunc(func() { close(gate) })
	s.t.Cleanup(release)
	return release
}

func (s *orderDesk) wantEachOnce(orders int) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	twice := maps.Clone(s.placed)
	maps.DeleteFunc(twice, func(_ string, n int) bool { return n == 1 })
	if len(twice) > 0 || len(s.placed) != orders {
		s.t.Errorf("%d orders were placed, want %d; more than once: %v", len(s.placed), orders, twice)
	}
}

// place is an action that places an order.
func (s *orderDesk) place(order string) string {
	return `"Place": {"type": "Http", "inputs": ` + s.request("/place", "@string("+order+")") + `}`
}

// child is a workflow that places its body and answers.
func (s *orderDesk) child() string {
	return onRequest("", s.place("triggerBody()")+`, "Answer": {"type": "Response", "inputs": {"statusCode": 200, "body": "placed"}, "runAfter": {"Place": ["Succeeded"]}}`)
}

func callWorkflow(name, body string) string {
	return `"Call": {"type": "Workflow", "inputs": {"host": {"workflow": {"id": "` + name + `"}}, "body": "@` + body + `", "retryPolicy": {"type": "none"}}}`
}

func atRest(t *testing.T, s *Server) {
	t.Helper()
	Eventually(t, "all runs and jobs end", func() bool {
		for _, job := range s.API("GET", "/api/jobs", "").Items() {
			if value.Field(job, "endTime") == nil {
				return false
			}
		}
		return len(s.API("GET", "/api/runs?status=Waiting", "").Items())+len(s.API("GET", "/api/runs?status=Running", "").Items()) == 0
	})
}

// openFailures waits until nothing is under way, and returns the open failures that a filter picks, newest first.
func openFailures(t *testing.T, s *Server, filter string) []string {
	t.Helper()
	atRest(t, s)
	return allPages(s, "/api/runs?open=true&"+filter, "name")
}

func wantOpen(t *testing.T, s *Server, n int) {
	t.Helper()
	if open := openFailures(t, s, ""); len(open) != n {
		t.Fatalf("%d failures are open, want %d", len(open), n)
	}
}

func TestAFailureIsOpenUntilItIsMendedOrDismissed(t *testing.T) {
	backend := newOrderDesk(t, refuseAll)
	s := Serve(t, Files{"w.json": onRequest("", backend.place("triggerBody()"))})
	var runs []string
	for i := range 3 {
		runs = append(runs, "/workflows/w/runs/"+Post(t, s.URL("w"), strconv.Itoa(i)).RunName())
	}
	wantOpen(t, s, 3)
	again := "/workflows/w/runs/" + s.API("POST", runs[0]+"/retry", "").Want(http.StatusAccepted).RunName()
	wantOpen(t, s, 4)
	Eventually(t, "the failures are one group", func() bool {
		return strings.Contains(s.API("GET", "/api/failures", "").Body, `[{"cause":"w/Place/BadRequest","runs":4,"earlierTries":1,`)
	})

	backend.refuse(refuseNone)
	release := backend.hold()
	s.API("POST", again+"/retry", "").Want(http.StatusAccepted)
	wantErrorCode(t, s.API("POST", runs[0]+"/retry", ""), http.StatusConflict, "RepeatUnderWay")
	wantErrorCode(t, s.API("POST", runs[0]+"/dismiss", `{"note": "no"}`), http.StatusConflict, "RepeatUnderWay")
	release()
	wantOpen(t, s, 2)
	for _, run := range []string{runs[0], again} {
		wantErrorCode(t, s.API("POST", run+"/retry", ""), http.StatusConflict, "AlreadyMended")
	}

	wantErrorCode(t, s.API("POST", runs[1]+"/dismiss", `{"note": " "}`), http.StatusBadRequest, "InvalidNote")
	if out, status := s.Braid("runs", "dismiss", strings.TrimPrefix(runs[1], "/workflows/w/runs/"), "--note", "Placed by phone"); status != 0 {
		t.Fatal(out)
	}
	wantErrorCode(t, s.API("POST", runs[1]+"/dismiss", `{"note": "again"}`), http.StatusConflict, "NotAnOpenFailure")
	wantTexts(t, "the note", []string{s.API("GET", runs[1], "").Text("properties", "failure", "note")}, "Placed by phone")
	for i, standing := range []string{`Repeated as: \w+ Failed\n(.*\n)?Mended by: 0858`, `Dismissed: Placed by phone`, `This failure is open`} {
		wantCommand(t, s, 0, "runs show "+strings.TrimPrefix(runs[i], "/workflows/w/runs/"), standing)
	}
	wantCommand(t, s, 0, "runs list --open", `^RUN.*\n`+strings.TrimPrefix(runs[2], "/workflows/w/runs/")+`.*\n$`)
	if metrics := s.API("GET", "/metrics", "").Body; !strings.Contains(metrics, `braid_open_failures{workflow="w"} 1`) {
		t.Error(metrics)
	}
	wantCommand(t, s, 0, "runs resubmit --workflow w", `Runs that match: 1\.`, `4 Failed, 1 still open`, `1 Succeeded`)
	wantCommand(t, s, 0, "runs resubmit --cause w/Place/BadRequest --yes", `1 of 1 done`)
	wantOpen(t, s, 0)
	backend.wantEachOnce(2)
	wantCommand(t, s, 0, "runs resubmit "+strings.TrimPrefix(runs[0], "/workflows/w/runs/"), `Warning: .*the work has been done by the run`)
}

func TestJobsThatOverlapOrAreRestartedRepeatEachRunOnce(t *testing.T) {
	const orders = 30
	backend := newOrderDesk(t, refuseAll)
	s := Serve(t, Files{"w.json": onRequest(`, "correlation": {"clientTrackingId": "same"}, "runtimeConfiguration": {"concurrency": {"runs": 1, "maximumWaitingRuns": 5}}`, backend.place("triggerBody()"))})
	var names []string
	for i := range orders {
		names = append(names, Post(t, s.URL("w"), strconv.Itoa(i)).RunName())
		s.Run("w", names[i])
	}
	job := finishJob(t, s, "resubmit?workflow=w").Text("name")
	wantOpen(t, s, 2*orders)
	wantTexts(t, "failed again", []string{s.API("GET", "/api/jobs/"+job, "").Text("repeats", "failed"), fmt.Sprint(len(allPages(s, "/api/runs?status=Failed&job="+job, "name")))}, "30", "30")
	for _, name := range names {
		if later, _ := s.Run("w", name).Field("properties", "laterRuns").([]value.Value); len(later) != 1 {
			t.Errorf("%s has %d repeats", name, len(later))
		}
	}

	backend.refuse(refuseNone)
	release := backend.hold()
	job = s.API("POST", "/api/bulk/resubmit?workflow=w", "").Want(http.StatusAccepted).Text("name")
	Eventually(t, "the workflow is full", func() bool { return s.API("GET", "/api/jobs/"+job, "").Text("done") == "6" })
	s.API("POST", "/api/bulk/retry?workflow=w", "").Want(http.StatusAccepted)
	release()
	s.Stop()
	s.Start()
	wantOpen(t, s, 0)
	backend.wantEachOnce(orders)
	wantTexts(t, "the job", []string{s.API("GET", "/api/jobs/"+job, "").Text("state")}, "Finished")
}

func TestABulkCommandFailsIfItsRunsFailAgain(t *testing.T) {
	s := Serve(t, Files{"w.json": onRequest("", shareOut)})
	s.Run("w", Post(t, s.URL("w"), `{"quantity": 0}`).RunName())
	wantCommand(t, s, 1, "runs retry --open --yes", "1 failed again")
	wantCommand(t, s, 1, "runs resubmit --open --yes --json")
}

func TestRetentionKeepsOpenFailuresAndTheirRelatives(t *testing.T) {
	files := func(backend *orderDesk) Files {
		return Files{"braid.yaml": "retention: PT0.5S", "order.json": backend.child(),
			"batch.json": onRequest("", `"Each": {"type": "Foreach", "foreach": "@triggerBody()", "actions": {`+callWorkflow("order", "item()")+`}}`)}
	}
	for name, start := range map[string]func(*testing.T, Files) *Server{
		"SQLite":     func(t *testing.T, f Files) *Server { return Serve(t, f) },
		"PostgreSQL": func(t *testing.T, f Files) *Server { return onPostgres(t, 1, f)[0] },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			backend := newOrderDesk(t, func(order string) bool { return order == "2" })
			s := start(t, files(backend))
			batch := s.Run("batch", Post(t, s.URL("batch"), "[1, 2]").RunName()).Text("id")
			later := Post(t, s.URL("order"), "3").Want(http.StatusOK).RunName()
			Eventually(t, "a later run is deleted", func() bool { return s.API("GET", "/api/runs/"+later, "").Status == http.StatusNotFound })
			wantTexts(t, "what is kept", slices.Sorted(slices.Values(allPages(s, "/api/runs", "properties", "status"))), "Failed", "Failed", "Succeeded")
			backend.refuse(refuseNone)
			s.API("POST", batch+"/retry", "").Want(http.StatusAccepted)
			Eventually(t, "all is deleted", func() bool { return len(allPages(s, "/api/runs", "name")) == 0 })
			backend.wantEachOnce(3)
		})
	}
}

func TestAFailureStaysOpenWhenItsRepeatIsCancelled(t *testing.T) {
	backend := newOrderDesk(t, refuseAll)
	s := Serve(t, Files{"w.json": onRequest("", backend.place("triggerBody()"))})
	run := s.Run("w", Post(t, s.URL("w"), "1").RunName()).Text("id")
	backend.hold()
	s.API("POST", s.API("POST", run+"/retry", "").Text("id")+"/cancel", "").Want(http.StatusOK)
	wantOpen(t, s, 1)
	wantCommand(t, s, 0, "runs retry --open", `Runs that match: 1\.`)
	wantCommand(t, s, 2, "runs dismiss --open --yes", `needs a note`)
	wantCommand(t, s, 0, "runs dismiss --until 0s --note old --yes", `1 of 1 done`)
	wantOpen(t, s, 0)
}

func TestAChildThatSucceedsAtALaterAttemptMendsItsEarlierOnes(t *testing.T) {
	calls := 0
	backend := newOrderDesk(t, func(string) bool { calls++; return calls == 1 })
	call := strings.Replace(callWorkflow("order", "triggerBody()"), `{"type": "none"}`, `{"type": "fixed", "count": 1, "interval": "PT1S"}`, 1)
	s := Serve(t, Files{"parent.json": onRequest("", call), "order.json": backend.child()})
	s.Run("parent", Post(t, s.URL("parent"), "1").RunName())
	wantTexts(t, "the first child", allPages(s, "/api/runs?status=Failed", "properties", "failure", "state"), "Mended")
	backend.wantEachOnce(1)
}

func TestParentsAndChildrenMendEachOther(t *testing.T) {
	backend := newOrderDesk(t, refuseAll)
	s := Serve(t, Files{
		"top.json": onRequest("", callWorkflow("batch", "triggerBody()")),
		"batch.json": onRequest("", `"Each": {"type": "Foreach", "foreach": "@triggerBody()", "actions": {`+callWorkflow("order", "item()")+`}},
			"Report": {"type": "Http", "inputs": `+backend.request("/report", "@{length(triggerBody())}")+`, "runAfter": {"Each": ["Succeeded"]}},
			"Answer": {"type": "Response", "inputs": {"statusCode": 200}, "runAfter": {"Report": ["Succeeded"]}}`),
		"order.json": backend.child(),
	})
	fail := func(orders string) (top string) {
		t.Helper()
		backend.refuse(refuseAll)
		top = "/workflows/top/runs/" + Post(t, s.URL("top"), orders).RunName()
		wantOpen(t, s, 4)
		backend.refuse(refuseNone)
		return top
	}
	firstOrder := func() string { return "/workflows/order/runs/" + openFailures(t, s, "workflow=order")[0] }
	nothingToDo := func() {
		t.Helper()
		wantOpen(t, s, 0)
		wantTexts(t, "jobs", []string{finishJob(t, s, "retry?all=true").Text("total"), finishJob(t, s, "resubmit?status=Failed").Text("total")}, "0", "0")
	}

	for i, kind := range []string{"/retry", "/resubmit"} {
		top := fail(fmt.Sprintf("[%d1, %[1]d2]", i+1))
		order := firstOrder()
		s.API("POST", top+kind, "").Want(http.StatusAccepted)
		nothingToDo()
		wantErrorCode(t, s.API("POST", order+"/retry", ""), http.StatusConflict, "AlreadyMended")
	}

	// With one child mended the parents stay open, and their retry calls only the other.
	top := fail("[31, 32]")
	s.API("POST", firstOrder()+"/retry", "").Want(http.StatusAccepted)
	wantOpen(t, s, 3)
	s.API("POST", top+"/retry", "").Want(http.StatusAccepted)
	nothingToDo()

	top = fail("[41, 42]")
	wantTexts(t, "children", []string{finishJob(t, s, "resubmit?workflow=order").Text("done")}, "2")
	// The report has not been sent, so the parents stay open. Only a retry sends it without placing the orders again.
	wantOpen(t, s, 2)
	wantCommand(t, s, 1, "runs resubmit --open --yes", "A retry would take its answer")
	wantCommand(t, s, 0, "runs retry --open --yes")
	nothingToDo()
	wantErrorCode(t, s.API("POST", top+"/retry?finish=true", ""), http.StatusConflict, "AlreadyMended")
	backend.want("/report", "2", "2", "2", "2")

	s.API("POST", fail("[51, 52]")+"/dismiss", `{"note": "a test"}`).Want(http.StatusOK)
	nothingToDo()

	// A retry of the parents would place the dismissed order.
	fail("[61, 62]")
	s.API("POST", firstOrder()+"/dismiss", `{"note": "a test"}`).Want(http.StatusOK)
	s.API("POST", firstOrder()+"/retry", "").Want(http.StatusAccepted)
	nothingToDo()
	backend.wantEachOnce(9)
}

func TestHandledFailuresAreRetriedAndThePlanNamesWhatRunsAgain(t *testing.T) {
	const catch = `"Catch": {"type": "Compose", "inputs": "caught", "runAfter": {"Try": ["Failed"]}}`
	loop := func(name, actions, more string) string {
		return `"` + name + `": {"type": "Foreach", "foreach": "@triggerBody()", "actions": {` + actions + `}` + more + `}`
	}
	try := func(actions string) string { return `"Try": {"type": "Scope", "actions": {` + actions + `}}, ` + catch }
	for name, shape := range map[string]func(place string) (actions, last string){
		"a loop in a scope": func(place string) (string, string) { return try(loop("Each", place, "")), "Catch" },
		"a scope in a loop": func(place string) (string, string) { return loop("Each", try(place), ""), "Each" },
	} {
		t.Run(name, func(t *testing.T) {
			backend := newOrderDesk(t, func(order string) bool { return order == "2" || order == "4" })
			actions, last := shape(backend.place("item()"))
			invoices := loop("Invoices", `"Invoice": {"type": "Http", "inputs": `+backend.request("/invoice", "x")+`}`, `, "runAfter": {"`+last+`": ["Succeeded", "Skipped"]}`)
			s := Serve(t, Files{"w.json": onRequest("", actions+", "+invoices)})
			run := s.Run("w", Post(t, s.URL("w"), "[1, 2, 3, 4, 5]").RunName())
			retry := run.Text("id") + "/retry"
			plan := s.API("GET", retry, "").Want(http.StatusOK)
			wantTexts(t, "the plan", []string{run.Text("properties", "status"), plan.Text("failed"), plan.Text("repeated")},
				"Succeeded", `[{"action":"Place","iteration":"1"},{"action":"Place","iteration":"3"}]`, `[{"action":"Invoice","calls":5}]`)
			backend.refuse(refuseNone)
			wantCommand(t, s, 0, "runs retry "+run.Text("name"), `Warning: Invoice had succeeded, and runs again.*calls: 5`)
			atRest(t, s)
			wantErrorCode(t, s.API("POST", retry, ""), http.StatusConflict, "AlreadyMended")
			backend.wantEachOnce(5)
			wantTexts(t, "invoices", []string{fmt.Sprint(len(backend.got("/invoice", 10)))}, "10")
		})
	}
}

func TestAnEditedBodyIsCheckedAsTheTriggerWould(t *testing.T) {
	const order = `{"type": "object", "required": ["quantity"], "properties": {"quantity": {"type": "integer"}}}`
	flow := func(more, schema string) string {
		return `{"triggers": {"manual": {"type": "Request", "kind": "Http", "operationOptions": "EnableSchemaValidation", "inputs": {"schema": ` + schema + `}` + more + `}},
			"actions": {"Type": {"type": "Compose", "inputs": "@{triggerOutputs().headers['Content-Type']} @{triggerOutputs().headers['Content-Length']}"}}}`
	}
	s := Serve(t, Files{
		"one.json":   flow("", order),
		"split.json": flow(`, "splitOn": "@triggerBody()?['orders']"`, `{"required": ["batch"], "properties": {"orders": {"type": "array", "minItems": 2, "items": `+order+`}}}`),
		"any.json":   flow("", "{}"),
	})
	Post(t, s.URL("one"), `{"quantity": 1}`)
	Post(t, s.URL("split"), `{"batch": 1, "orders": [{"quantity": 1}, {"quantity": 2}]}`)
	for _, workflow := range []string{"one", "split"} {
		resubmit := value.Text(value.Field(finishedRuns(t, s, workflow, 1)[0], "id")) + "/resubmit"
		wantErrorCode(t, s.API("POST", resubmit, `{"quantity": "many"}`), http.StatusBadRequest, "TriggerInputSchemaMismatch")
		s.API("POST", resubmit, `{"quantity": 3}`).Want(http.StatusAccepted)
	}

	name := Send(t, "POST", s.URL("any"), "<a/>", "Content-Type", "text/xml").RunName()
	resubmit := "/workflows/any/runs/" + name + "/resubmit"
	Send(t, "POST", s.Admin+resubmit, "<a>", "Authorization", "Bearer "+Token).Want(http.StatusBadRequest)
	edited := s.Run("any", s.API("POST", resubmit, `{"a": 10}`).Want(http.StatusAccepted).RunName())
	wantTexts(t, "headers", []string{s.API("GET", edited.Text("id")+"/report", "").Text("actions", "Type", "outputs")}, "application/json 9")
}

func TestSearchPutsTheWholeNumberFirst(t *testing.T) {
	s := Serve(t, Files{"w.json": onRequest("", `"Each": {"type": "Foreach", "foreach": "@triggerBody()", "actions": {"Note": {"type": "Compose", "inputs": 1}}}`)})
	wanted := Post(t, s.URL("w"), `[{"order": 10810}, {"order": 1081}]`).RunName()
	longer := Post(t, s.URL("w"), `[{"order": 21081}]`).RunName()
	Post(t, s.URL("w"), `[`+strings.Repeat(" ", 10810)+`]`)
	atRest(t, s)
	wantTexts(t, "runs that hold the server's address", allPages(s, "/api/runs?text=127.0.0.1", "name"))
	search := "/api/runs?text=" + url.QueryEscape("1081")
	wantTexts(t, "runs", allPages(s, search, "name"), wanted, longer)
	wantTexts(t, "matches", allPages(s, search, "properties", "match"),
		`{"place":"Each [1]","field":"order","excerpt":"1081"}`, `{"place":"Each [0]","field":"order","excerpt":"21081"}`)
}

func TestTheWorkListNamesWhatACatchBlockCaught(t *testing.T) {
	backend := newOrderDesk(t, refuseAll)
	s := Serve(t, Files{"w.json": onRequest("", backend.place("triggerBody()")+`, "Reject": {"type": "Terminate", "runAfter": {"Place": ["Failed"]},
		"inputs": {"runStatus": "Failed", "runError": {"code": "Rejected", "message": "The order was rejected."}}}`)})
	Post(t, s.URL("w"), "1")
	Eventually(t, "the work list has the cause and the message", func() bool {
		page := s.API("GET", "/ui/failures", "").Body
		return strings.Contains(page, "Place: The answer had status 400.") && strings.Contains(page, " · The order was rejected.")
	})
}
