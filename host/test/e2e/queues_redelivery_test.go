package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/braidhost/braid/host/data/value"
)

// deliveriesAreOnePieceOfWork shows that the work list cannot be made to repeat an order once for each delivery of its message.
func deliveriesAreOnePieceOfWork(t *testing.T, connection string) {
	// A message's text is the number of deliveries that fail.
	const work = `{"type": "Compose", "inputs": "@div(1, if(greater(triggerBody().deliveryCount, int(triggerBody().contentData)), 1, 0))"}`
	complete := bus("completeQueueMessageV2", `{"queueName": "tries", "lockToken": "@triggerBody().lockToken"}`, `"runAfter": {"Work": ["Succeeded"]},`)
	s := Serve(t, Files{
		"braid.yaml": `{connections: {serviceBus: "` + connection + `"}, queues: {tries: {maxDeliveryCount: 3}}}`,
		"send.json":  doing(bus("sendMessage", `{"entityName": "tries", "message": {"contentData": "@triggerBody()"}}`, "")),
		"take.json": `{"triggers": {"T": ` + bus("peekLockQueueMessagesV2", `{"queueName": "tries"}`, split) + `},
			"actions": {"Work": ` + work + `, "Complete": ` + complete + `}}`,
	})
	send := func(fails string) {
		Send(t, "POST", s.URL("send"), fails, "Content-Type", "text/plain").Want(http.StatusOK)
	}
	wantOpen := func(runs, want int) {
		t.Helper()
		finishedRuns(t, s, "take", runs)
		if got := len(s.API("GET", "/api/runs?open=true", "").Items()); got != want {
			t.Fatalf("after %d runs %d failures are open, want %d", runs, got, want)
		}
	}

	send("2")
	wantOpen(3, 0)

	send("9")
	send("9")
	wantOpen(9, 6)
	// The two messages are dead letters now, and a redrive would do their work once more.
	for _, kind := range []string{"resubmit", "retry"} {
		wantCommand(t, s, 1, "runs "+kind+" --workflow take --yes", "0 of 2 done, 0 skipped, 2 failed", "redrive it")
	}
	for _, run := range allPages(s, "/api/runs?open=true", "id") {
		wantErrorCode(t, s.API("POST", run+"/retry", ""), http.StatusConflict, "MessageReturned")
	}
}

func TestOnlyARunThatKeptItsMessageIsRetried(t *testing.T) {
	backend := newOrderDesk(t, refuseAll)
	taking := func(queue, actions string) string {
		return `{"triggers": {"T": ` + bus("peekLockQueueMessagesV2", `{"queueName": "`+queue+`"}`, split) + `}, "actions": {` + actions + `}}`
	}
	settle := func(verb, queue, after string) string {
		return `"` + verb + `": ` + bus(verb+"QueueMessageV2", `{"queueName": "`+queue+`", "lockToken": "@triggerBody().lockToken"}`, `"runAfter": {`+after+`},`)
	}
	call := callWorkflow("order", "triggerBody().contentData")
	s := Serve(t, Files{
		"braid.yaml": `connections: {serviceBus: "local:"}`, "order.json": backend.child(),
		"late.json":  taking("late", call+", "+settle("complete", "late", `"Call": ["Succeeded"]`)+", "+settle("deadLetter", "late", `"Call": ["Failed"]`)),
		"early.json": taking("early", settle("complete", "early", "")+`, "Then": {"type": "Scope", "runAfter": {"complete": ["Succeeded"]}, "actions": {`+backend.place("2")+`}}`),
	})
	s.API("POST", "/api/queues/late/messages", "1").Want(http.StatusCreated)
	s.API("POST", "/api/queues/early/messages", "2").Want(http.StatusCreated)
	first := func(workflow string) string {
		return value.Text(value.Field(finishedRuns(t, s, workflow, 1)[0], "name"))
	}
	late, early, child := first("late"), first("early"), first("order")
	backend.refuse(refuseNone)
	wantCommand(t, s, 1, "runs retry "+late, "redrive it")
	wantCommand(t, s, 1, "runs retry "+child, "redrive it")
	if page := s.API("GET", "/ui/runs/"+late, "").Want(http.StatusOK).Body; !strings.Contains(page, "has gone back to its queue") || strings.Contains(page, "Retry what failed") {
		t.Error("the run's page offers a retry")
	}
	wantCommand(t, s, 0, "runs retry "+early)
	wantCommand(t, s, 0, "queue redrive late")
	finishedRuns(t, s, "late", 2)
	wantOpen(t, s, 0)
	backend.wantEachOnce(2)
}

func TestARunWhoseActionLostItsLocksIsResubmittedAndNotRetried(t *testing.T) {
	backend := newOrderDesk(t, refuseAll)
	get := bus("getMessagesFromQueueV2", `{"queueName": "work"}`, "")
	complete := bus("completeQueueMessageV2", `{"queueName": "work", "lockToken": "@item().lockToken"}`, `"runAfter": {"Place": ["Succeeded"]},`)
	s := Serve(t, Files{"braid.yaml": `connections: {serviceBus: "local:"}`, "w.json": onRequest("", `"Get": `+get+`,
		"Each": {"type": "Foreach", "foreach": "@body('Get')", "runAfter": {"Get": ["Succeeded"]}, "actions": {`+backend.place("item().contentData")+`, "Complete": `+complete+`}}`)})
	s.API("POST", "/api/queues/work/messages", "1").Want(http.StatusCreated)
	run := s.Run("w", Post(t, s.URL("w"), "").RunName()).Text("name")
	backend.refuse(refuseNone)
	wantCommand(t, s, 1, "runs retry "+run, "Resubmit the run")
	Eventually(t, "the message is back", func() bool { return strings.Contains(s.API("GET", "/api/queues", "").Body, `"ready":1`) })
	wantCommand(t, s, 1, "runs retry "+run, "Resubmit the run")
	wantCommand(t, s, 0, "runs resubmit --open --yes")
	wantOpen(t, s, 0)
	backend.wantEachOnce(1)
}
