package e2e_test

import (
	"html"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/test/e2e"
	"github.com/braidhost/braid/host/test/testkit"
	"github.com/braidhost/braid/host/test/testkit/smtptest"
)

func TestACardIsAnsweredOnThePageBehindItsLinks(t *testing.T) {
	const card = `{"type": "AdaptiveCard", "body": [{"type": "TextBlock", "text": "Order @{triggerBody().order}"},
		{"type": "Container", "items": [{"type": "Input.ChoiceSet", "id": "to", "isMultiSelect": true, "value": "b", "choices": [{"title": "A", "value": "a"}, {"title": "B", "value": "b"}]}]},
		{"type": "Input.Toggle", "id": "rush", "title": "Rush"}, {"type": "Container", "isVisible": false, "items": [{"type": "Input.Text", "id": "ref", "value": "r1"}]}],
		"actions": [{"type": "Action.Submit", "title": "Approve"}, {"type": "Action.ShowCard", "title": "More", "card": {"type": "AdaptiveCard",
			"body": [{"type": "Input.Text", "id": "why", "label": "<Why>", "isRequired": true, "isMultiline": true}],
			"actions": [{"type": "Action.Submit", "title": "Reject", "data": {"action": "no"}}]}}]}`
	cards := make(chan string, 1)
	graph := newCloud(t, func(w http.ResponseWriter, r *http.Request, body string) string {
		if strings.HasSuffix(r.URL.Path, "/messages") {
			cards <- value.Text(value.Field(value.Field(testkit.Must(value.ParseJSONString(body)), "attachments").([]value.Value)[0], "content"))
			w.Header().Set("Location", "/v1.0/chats/1/messages/1")
		}
		if strings.Contains(r.URL.Path, "/users/") {
			return `{"id": "1", "userPrincipalName": "ann@example.com"}`
		}
		return `{"id": "1"}`
	})
	s := e2e.Serve(t, e2e.Files{
		"braid.yaml": "connections:\n  teams: {url: '" + graph.URL + "', auth: {header: {x-key: k}}}\n",
		"ask.json": `{"triggers": {"manual": {"type": "Request"}}, "actions": {"Ask": ` + serviceStep("ApiConnectionWebhook", "teams", "post",
			"/v1.0/teams/conversation/gatherinput/poster/Flow bot/location/@{encodeURIComponent('Chat with Flow bot')}/$subscriptions",
			`, "body": {"notificationUrl": "@{listCallbackUrl()}", "body": {"recipient": {"to": "ann@example.com;"}, "messageBody": `+strconv.Quote(card)+`}}`) + `},
			"Tell": {"type": "Http", "inputs": {"method": "POST", "uri": "` + graph.URL + `/told", "body": "@removeProperty(body('Ask'), 'responseTime')"}, "runAfter": {"Ask": ["Succeeded"]}}}}`,
	})
	e2e.Post(t, s.URL("ask"), `{"order": "\"7"}`)
	graph.await(t, "POST /v1.0/chats/1/messages")
	posted := <-cards
	if strings.Contains(posted, "Input.") || strings.Contains(posted, "Action.Submit") || !strings.Contains(posted, `Order \"7`) {
		t.Errorf("the card is %s", posted)
	}
	approve := value.Text(value.Field(value.Field(testkit.Must(value.ParseJSONString(posted)), "actions").([]value.Value)[0], "url"))
	reject := strings.Replace(approve, "option=0", "option=1", 1)
	for link, want := range map[string]string{approve: `value="b" checked`, reject: "&lt;Why&gt;", strings.TrimSuffix(approve, "&option=0"): `option=1">Reject</a>`} {
		if page := e2e.Send(t, "GET", link, "").Want(http.StatusOK).Body; !strings.Contains(page, want) || link != reject && strings.Contains(page, "Why") {
			t.Errorf("the page lacks %s, or asks too much: %s", want, page)
		}
	}
	answer := func(form string, status int) string {
		t.Helper()
		return e2e.Send(t, "POST", reject, "option=1&"+form, "Content-Type", "application/x-www-form-urlencoded").Want(status).Body
	}
	if page := answer("field0=a", http.StatusBadRequest); !strings.Contains(page, "must be filled in") || !strings.Contains(page, `value="a" checked`) || strings.Contains(page, "field2") {
		t.Errorf("the form does not come back as it was filled in, or has its hidden input: %s", page)
	}
	answer("field0=c&field3=x", http.StatusBadRequest)
	answer("field3="+strings.Repeat("x", 1<<17), http.StatusRequestEntityTooLarge)
	s.Stop()
	s.Start()
	answer("field0=a&field0=b&field2=r2&field3=too%0D%0Adear", http.StatusOK)
	const want = `{"submitActionId":"Reject","data":{"action":"no","to":"a,b","rush":"false","ref":"r1","why":"too\ndear"},"responder":{"userPrincipalName":"ann@example.com","objectId":"1"}}`
	if told := graph.await(t, "POST /told"); !strings.HasSuffix(told, want) {
		t.Errorf("got  %s\nwant %s", told, want)
	}
	graph.mu.Lock()
	defer graph.mu.Unlock()
	if all := strings.Join(graph.requests, "\n"); strings.Contains(all, "DELETE") {
		t.Errorf("the message was deleted:\n%s", all)
	}
}

func TestAFlowsApprovalIsAskedByMail(t *testing.T) {
	mail := smtptest.New(t, smtptest.Options{})
	next := newCloud(t, func(http.ResponseWriter, *http.Request, string) string { return "{}" })
	flow := func(kind string) string {
		return `{"triggers": {"manual": {"type": "Request"}}, "actions": {"Ask": {"type": "OpenApiConnectionWebhook", "inputs": {
			"host": {"connectionName": "shared_approvals", "apiId": "/providers/Microsoft.PowerApps/apis/shared_approvals", "operationId": "StartAndWaitForAnApproval"},
			"parameters": {"approvalType": "` + kind + `", "WebhookApprovalCreationInput/title": "Leave", "WebhookApprovalCreationInput/assignedTo": "ann@example.com;bo@example.com;",
				"WebhookApprovalCreationInput/details": "<b>", "WebhookApprovalCreationInput/responseOptions": ["Yes, gladly", "No"]}}},
			"Tell": {"type": "Http", "runAfter": {"Ask": ["Succeeded"]}, "inputs": {"method": "POST", "uri": "` + next.URL + `/told",
				"body": "@{outputs('Ask')?['body/outcome']}|@{body('Ask').responses[0]['responder/email']}|@{body('Ask').responses[0].comments}|@{empty(body('Ask').completionDate)}"}}}}`
	}
	s := e2e.Serve(t, e2e.Files{"braid.yaml": "connections:\n  shared_approvals: " + mail.URL + "\n", "leave.json": flow("CustomResponse"), "all.json": flow("BasicAwaitAll")})
	if out, _ := s.Braid("check", "definitions"); strings.Count(out, "only the first answer") != 1 {
		t.Errorf("check says %s", out)
	}
	e2e.Post(t, s.URL("leave"), "{}")
	asked := mail.Wait(t, 2)[1].Parse(t).Body.Content
	if !strings.Contains(asked, "&lt;b&gt;") {
		t.Errorf("the mail says %s", asked)
	}
	link := html.UnescapeString(regexp.MustCompile(`href="([^"]+)"`).FindStringSubmatch(asked)[1])
	e2e.Send(t, "POST", link, "option=0&field0=Enjoy", "Content-Type", "application/x-www-form-urlencoded").Want(http.StatusOK)
	next.await(t, "POST /told key= Yes, gladly|bo@example.com|Enjoy|False")
}
