package e2e

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"github.com/braidhost/braid/host/data/value"
)

// endless returns a workflow with one Select that would work for hours, except in a retry.
func endless(more string) string {
	return `{"triggers": {"T": {"type": "Request"}}, "actions": {"Work": {"type": "Select", ` + more + `"inputs": {
		"from": "@range(0, if(equals(trigger().originHistoryName, workflow().run.name), 100000, 1))", "select": "@length(toUpper(concat(triggerBody(), item())))"}}}}`
}

var heavyBody = `"` + strings.Repeat("é", 2<<20) + `"`

// crashesCounted reads how many crashes the store would hold against a run if the server ended now.
func crashesCounted(t *testing.T, s *Server, run string) int {
	db, err := sql.Open("sqlite", "file:"+filepath.Join(s.Dir, ".braid", "braid.db")+"?mode=ro")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var data []byte
	if db.QueryRowContext(t.Context(), `SELECT data FROM state WHERE name = ?`, "crashes/"+run).Scan(&data) != nil {
		return 0
	}
	return int(data[0])
}

func TestLongWorkYieldsToATimeLimitACancelAndAStop(t *testing.T) {
	t.Parallel()
	s := Serve(t, Files{"endless.json": endless(""), "limited.json": endless(`"limit": {"timeout": "PT1S"},`)})
	run := Post(t, s.URL("limited"), heavyBody).Want(202).RunName()
	s.Run("limited", run)
	if got := s.API("GET", "/workflows/limited/runs/"+run+"/actions/Work", "").Text("properties", "status"); got != "TimedOut" {
		t.Errorf("the action with a time limit is %s", got)
	}

	run = Post(t, s.URL("endless"), heavyBody).Want(202).RunName()
	Eventually(t, "the run is at heavy work", func() bool { return crashesCounted(t, s, run) == 1 })
	if status := s.Stop(); status != 0 || crashesCounted(t, s, run) != 0 {
		t.Errorf("the server exited with %d, or counted its stop as a crash", status)
	}
	s.Start()
	Eventually(t, "the run is at heavy work again", func() bool { return crashesCounted(t, s, run) == 1 })
	s.API("POST", "/workflows/endless/runs/"+run+"/cancel", "").Want(200)
	if got := s.Run("endless", run).Text("properties", "status"); got != "Cancelled" {
		t.Errorf("the cancelled run is %s", got)
	}
}

func TestARunAtWorkInThreeCrashesIsSetAsideAndCanBeRetried(t *testing.T) {
	t.Parallel()
	waiting := `{"triggers": {"T": {"type": "Request"}}, "actions": {"W": {"type": "Wait", "inputs": {"interval": {"count": 1, "unit": "Day"}}}}}`
	s := Serve(t, Files{"endless.json": endless(""), "waiting.json": waiting})
	bystander := Post(t, s.URL("waiting"), "{}").Want(202).RunName()
	run := Post(t, s.URL("endless"), heavyBody).Want(202).RunName()
	for crash := 1; crash <= 3; crash++ {
		Eventually(t, "the run is at heavy work", func() bool { return crashesCounted(t, s, run) == crash })
		s.Kill()
		s.Start()
	}
	if got := s.Run("endless", run).Text("properties", "error", "code"); got != "RunSetAside" {
		t.Fatalf("the run ended with %q", got)
	}
	if got := s.API("GET", "/workflows/waiting/runs/"+bystander, "").Text("properties", "status"); got != "Running" {
		t.Errorf("the other run is %s", got)
	}
	s.API("POST", "/workflows/endless/runs/"+run+"/retry", "").Want(202)
	if newest := finishedRuns(t, s, "endless", 2)[0]; value.Field(newest, "properties", "status") != "Succeeded" {
		t.Errorf("the retry is %s", value.JSON(newest))
	}
}

func TestAWorkflowThatCallsItsOwnURLStopsAtTheDepthOfChildren(t *testing.T) {
	t.Parallel()
	const onward = `"uri": "@triggerBody().url", "body": "@setProperty(triggerBody(), 'n', add(triggerBody().n, 1))"`
	again := func(inputs, more string) string {
		return onRequest(`, "conditions": [{"expression": "@less(triggerBody().n, 110)"}]`, `"Again": {"type": "Http", "inputs": {"method": "POST", `+onward+inputs+`}`+more+`}`)
	}
	s := Serve(t, Files{"braid.yaml": "network: {allow: [127.0.0.1]}", "again.json": again("", ""),
		"quietly again.json": again("", `, "operationOptions": "SuppressWorkflowHeaders"`), "endless.json": again(`, "headers": {"x-ms-workflow-run-id": "none"}`, "")})
	start := func(workflow string) {
		Post(t, s.URL(workflow), string(value.JSON(value.Obj("url", s.URL(workflow), "n", int64(0))))).Want(202)
	}
	for _, workflow := range []string{"again", "quietly%20again"} {
		start(workflow)
		runs := finishedRuns(t, s, workflow, 101)
		last := s.API("GET", "/workflows/"+workflow+"/runs/"+value.Text(value.Field(runs[0], "name"))+"/actions/Again/contents/ActionOutputs", "")
		if len(runs) != 101 || last.Text("body", "error", "code") != "WorkflowDepthExceeded" {
			t.Errorf("%s has %d runs, and the last got %s", workflow, len(runs), last.Body)
		}
	}
	start("endless")
	finishedRuns(t, s, "endless", 110)
}
