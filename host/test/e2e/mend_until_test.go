package e2e

import (
	"net/http"
	"testing"
)

func TestAnUntilThatTriesAChildAgainPlacesItsOrderOnce(t *testing.T) {
	calls := 0
	backend := newOrderDesk(t, func(string) bool { calls++; return calls < 3 })
	loop := func(body string) string {
		return onRequest("", `"Again": {"type": "Until", "expression": "@equals(actions('Call').status, 'Succeeded')", "limit": {"count": 3},
			"actions": {`+callWorkflow("order", body)+`}}`)
	}
	s := Serve(t, Files{"same.json": loop("triggerBody()"), "pages.json": loop("add(triggerBody(), iterationIndexes('Again'))"), "order.json": backend.child()})
	Post(t, s.URL("same"), "1")
	wantOpen(t, s, 0)
	backend.wantEachOnce(1)

	fail := func(workflow, order string) (parent string) {
		t.Helper()
		backend.refuse(refuseAll)
		parent = "/workflows/" + workflow + "/runs/" + Post(t, s.URL(workflow), order).RunName()
		wantOpen(t, s, 4)
		backend.refuse(refuseNone)
		return parent
	}
	s.API("POST", fail("same", "2")+"/retry", "").Want(http.StatusAccepted)
	wantOpen(t, s, 0)
	backend.wantEachOnce(2)

	parent := fail("same", "3")
	wantTexts(t, "children", []string{finishJob(t, s, "retry?workflow=order").Text("total")}, "1")
	wantOpen(t, s, 0)
	s.API("POST", parent+"/retry?finish=true", "").Want(http.StatusAccepted)
	wantOpen(t, s, 0)
	backend.wantEachOnce(3)

	// Requests that differ are different work, and none is closed by another's success.
	s.API("POST", fail("pages", "10")+"/retry", "").Want(http.StatusAccepted)
	wantOpen(t, s, 2)
	finishJob(t, s, "retry?all=true")
	wantOpen(t, s, 0)
	backend.wantEachOnce(6)
}

func TestAChildIsNotMendedWhileItsParentsUntilGoesOn(t *testing.T) {
	backend := newOrderDesk(t, refuseAll)
	gate := newOrderDesk(t, refuseNone)
	release := gate.hold()
	s := Serve(t, Files{"order.json": backend.child(), "parent.json": onRequest("", `
		"Again": {"type": "Until", "expression": "@false", "limit": {"count": 1}, "actions": {`+callWorkflow("order", "triggerBody()")+`,
			"Rest": {"type": "Http", "runAfter": {"Call": ["Failed"]}, "inputs": `+gate.request("/place", "x")+`}}},
		"After": {"type": "HttpWebhook", "runAfter": {"Again": ["Succeeded"]}, "inputs": {"subscribe": `+gate.request("/after", "x")+`}}`)})
	Post(t, s.URL("parent"), "1")
	gate.got("/place", 1)
	child := allPages(s, "/api/runs?workflow=order", "id")[0]
	backend.refuse(refuseNone)
	wantErrorCode(t, s.API("POST", child+"/retry", ""), http.StatusConflict, "ParentStillLooping")
	wantCommand(t, s, 1, "runs resubmit --open --yes", "Wait for the loop")

	// The parent still runs, but its loop has ended.
	release()
	gate.got("/after", 1)
	s.Run("order", s.API("POST", child+"/retry", "").Want(http.StatusAccepted).RunName())
	backend.wantEachOnce(1)
}
