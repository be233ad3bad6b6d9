package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/braidhost/braid/host/plugin/kit"
	"github.com/braidhost/braid/host/test/testkit"
)

var deskPlugin = sync.OnceValues(func() ([]byte, error) { return kit.Build(context.Background(), "testdata/desk") })

func withDesk(files Files) Files {
	files["plugins/desk.wasm"] = string(testkit.Must(deskPlugin()))
	return files
}

func answeringWith(action string) string {
	return `{"triggers": {"T": {"type": "Request"}}, "actions": {"A": {` + action + `},
		"R": {"type": "Response", "inputs": {"body": "@coalesce(body('A'), actions('A').error.message)"}, "runAfter": {"A": ["Succeeded", "Failed"]}}}}`
}

func TestOneOperationServesEveryForm(t *testing.T) {
	t.Parallel()
	s := New(t, withDesk(Files{"braid.yaml": `connections: {shared_office365: "preview:"}`}))
	runTrials(t, s,
		try(managedCall("desk", "post", "/orders/@{add(3, 4)}/notes", `, "queries": {"URGENT": "true"}, "body": {"text": "call"}`), `"7 true call"`),
		try(`"type": "OpenApiConnection", "inputs": {"host": {"connectionName": "shared_desk", "apiId": "/apis/shared_desk", "operationId": "AddNote"},
			"parameters": {"order": 7, "urgent": true, "body/text": "call"}}`, `"7 true call"`),
		try(`"type": "OpenApiConnection", "inputs": {"host": {"connectionName": "shared_office365", "apiId": "/apis/shared_office365", "operationId": "SendEmailV2"},
			"parameters": {"emailMessage/To": "desk@example.com", "emailMessage/Subject": "In"}}`, "Succeeded OK"))

	s.Write(Files{"trials.json": answeringWith(managedCall("desk", "post", "/orders/seven/notes", `, "queries": {"urgnet": true}, "body": {}`))})
	out, status := s.Braid("check", "definitions")
	for _, want := range []string{"inputs.path does not fit", "inputs.body does not fit", `no input "urgnet"; the closest is "urgent"`} {
		if status == 0 || !strings.Contains(out, want) {
			t.Errorf("check gave %d without %q:\n%s", status, want, out)
		}
	}
}

func TestAPluginKeepsStateAndReadsItsSettings(t *testing.T) {
	t.Parallel()
	const key = "desk-planted-key"
	s := Serve(t, withDesk(Files{
		"braid.yaml":  "plugins: {desk: {settings: {apiKey: " + key + "}}}",
		"number.json": answeringWith(`"type": "NextNumber"`),
		"login.json":  answeringWith(`"type": "LogIn"`),
	}))
	const callers = 20
	var numbers sync.Map
	var all sync.WaitGroup
	url := s.URL("number")
	for range callers {
		all.Go(func() { numbers.Store(Post(t, url, "").Body, true) })
	}
	all.Wait()
	s.Kill()
	s.Start()
	numbers.Store(Post(t, url, "").Body, true)
	for n := 1; n <= callers+1; n++ {
		if _, given := numbers.Load(fmt.Sprint(n)); !given {
			t.Errorf("nobody got the number %d", n)
		}
	}
	if got := Post(t, s.URL("login"), "").Body; got != "the key *sanitized* was refused" {
		t.Errorf("the error is %q", got)
	}

	// Neither state nor a setting is a call to the outside, and each case starts with nothing stored.
	s.Write(Files{"number.test.yaml": `cases: [{name: first, expect: {response: {body: 1}}}, {name: second, expect: {response: {body: 1}}}]`})
	wantCommand(t, s, 0, "test", "2 passed")
}

func TestARunKeepsTheArtifactThatItBeganWith(t *testing.T) {
	t.Parallel()
	hold, arrived, release := heldBackend(t)
	s := Serve(t, withDesk(Files{
		"Artifacts/Rates/EUR.txt": "1.08",
		"rate.json": `{"triggers": {"T": {"type": "Request"}}, "actions": {"Hold": {` + hold + `},
			"Rate": {"type": "Rate", "inputs": {"currency": "eur"}, "runAfter": {"Hold": ["Succeeded"]}}}}`,
		"now.json": answeringWith(`"type": "Rate", "inputs": {"currency": "eur"}`),
	}))
	run := Post(t, s.URL("rate"), "").Want(http.StatusAccepted).RunName()
	<-arrived
	s.Write(Files{"Artifacts/Rates/EUR.txt": "1.10"})
	Eventually(t, "the new rate is served", func() bool { return Post(t, s.URL("now"), "").Body == "1.10" })
	close(release)
	s.Run("rate", run)
	if got := s.API("GET", "/workflows/rate/runs/"+run+"/actions/Rate/contents/ActionOutputs", "").Text("body"); got != "1.08" {
		t.Errorf("the run that was under way read %q", got)
	}

	// The operation says that it calls nobody, so a test needs no mock.
	s.Write(Files{"now.test.yaml": `cases: [{name: reads the rate, expect: {response: {body: "1.10"}}}]`})
	if out, status := s.Braid("test"); status != 0 {
		t.Errorf("braid test:\n%s", out)
	}
	if err := os.Remove(filepath.Join(s.Dir, "definitions", "Artifacts", "Rates", "EUR.txt")); err != nil {
		t.Fatal(err)
	}
	if out, _ := s.Braid("check", "definitions"); !strings.Contains(out, `there is no rate "eur"; put it in Artifacts/Rates`) {
		t.Errorf("check:\n%s", out)
	}
}

// TestAPluginOfTheReleasedSDKStillWorks builds it from the repository's history.
func TestAPluginOfTheReleasedSDKStillWorks(t *testing.T) {
	t.Parallel()
	const released = "d1d8d84"
	dir := t.TempDir()
	export := exec.Command("sh", "-c", `git archive "$0" go.mod go.sum sdk host/plugin/testdata/probe | tar -x -C "$1"`, released, dir)
	export.Dir = testkit.Root()
	if out, _ := export.CombinedOutput(); len(out) > 0 {
		t.Skipf("this copy of the repository lacks the released commit: %s", out)
	}
	p := newPartner(t)
	s := Serve(t, Files{
		"plugins/probe.wasm": string(testkit.Must(kit.Build(t.Context(), filepath.Join(dir, "host", "plugin", "testdata", "probe")))),
		"page.json":          answeringWith(managedCall("pager", "get", "/oncall", "")),
		"count.json":         p.reporting(`{`+everySecond+`"type": "Count"}`, "/count", "@{triggerBody()}"),
		"watch.json":         p.reporting(`{`+everySecond+managedCall("pager", "get", "/next", "")+`}`, "/watch", "@{triggerBody()}"),
	})
	if got := Post(t, s.URL("page"), "").Body; got != "paged /oncall" {
		t.Errorf("its connector answered %q", got)
	}
	if got := p.got("/count", 4); !slices.Contains(got, "1") || !slices.Contains(got, "3") {
		t.Errorf("its trigger gave %v", got)
	}
	// A typed handler on a trigger has taken its message, so that must start a run.
	if got := p.got("/watch", 1)[0]; got != "paged /next" {
		t.Errorf("its connector gave a trigger %q", got)
	}
}
