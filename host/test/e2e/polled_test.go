package e2e_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/braidhost/braid/host/test/e2e"
)

const playbook = `{"triggers": {"Incident": {"type": "ApiConnectionWebhook", "inputs": {
		"host": {"connection": {"referenceName": "azuresentinel"}}, "path": "/incident-creation", "body": {"callback_url": "@{listCallbackUrl()}"}}}},
	"actions": {
		"IPs": {"type": "ApiConnection", "inputs": {"host": {"connection": {"referenceName": "azuresentinel"}}, "method": "post", "path": "/entities/ip",
			"body": "@triggerBody()?['object']?['properties']?['relatedEntities']"}},
		"Text": {"type": "ApiConnection", "inputs": {"host": {"connection": {"referenceName": "conversionservice"}}, "method": "post", "path": "/html2text",
			"body": "<b>Blocked</b> @{body('IPs')?['IPs'][0]['Address']}"}, "runAfter": {"IPs": ["Succeeded"]}},
		"Comment": {"type": "ApiConnection", "inputs": {"host": {"connection": {"referenceName": "azuresentinel"}}, "method": "post", "path": "/Incidents/Comment",
			"body": {"incidentArmId": "@triggerBody()?['object']?['id']", "message": "@body('Text')"}}, "runAfter": {"Text": ["Succeeded"]}}}}`

func TestAWebhookThatOnlyAzureCallsIsPolled(t *testing.T) {
	const (
		workspace = "/subscriptions/s/resourceGroups/g/providers/Microsoft.OperationalInsights/workspaces/w"
		incident  = workspace + "/providers/Microsoft.SecurityInsights/incidents/i"
	)
	var tagged atomic.Bool
	service := newCloud(t, func(_ http.ResponseWriter, r *http.Request, body string) string {
		switch {
		case strings.Contains(body, "braid:block") && tagged.Load():
			return `{"Tables": [{"Columns": [{"ColumnName": "Due"}, {"ColumnName": "IncidentName"}], "Rows": [["` + time.Now().UTC().Format(time.RFC3339) + `", "i"]]}]}`
		case r.URL.Path == incident+"/entities":
			return `{"entities": [{"kind": "Ip", "properties": {"address": "192.0.2.1"}}]}`
		}
		return `{"id": "` + incident + `"}`
	})
	s := e2e.Serve(t, e2e.Files{
		"braid.yaml": "connections:\n  azuresentinel: {url: '" + service.URL + workspace + "', auth: {header: {x-key: k}}}\n",
		"block.json": playbook,
	})
	service.await(t, "POST "+workspace+"/api/query?api-version=2020-08-01 key=k")
	tagged.Store(true)
	pollNow := func() { s.API("POST", "/workflows/block/triggers/Incident/run", "") }
	pollNow()
	if comment := service.await(t, "PUT "+incident+"/comments/"); !strings.HasSuffix(comment, `key=k {"properties":{"message":"Blocked 192.0.2.1"}}`) {
		t.Errorf("the comment is %s", comment)
	}
	pollNow()
	service.mu.Lock()
	defer service.mu.Unlock()
	if all := strings.Join(service.requests, "\n"); strings.Count(all, "/entities") != 1 || strings.Count(all, "/api/query") < 3 {
		t.Errorf("the incident did not fire exactly once:\n%s", all)
	}
}

func TestAPolledWebhookStillSubscribesAtABridge(t *testing.T) {
	bridge := newCloud(t, func(http.ResponseWriter, *http.Request, string) string { return "{}" })
	e2e.Serve(t, e2e.Files{"braid.yaml": "connections:\n  azuresentinel: " + bridge.URL + "\n", "block.json": playbook})
	bridge.await(t, `POST /incident-creation key= {"callback_url":"http`)
}

func TestCheckSuggestsAConnectionThatServesEveryStep(t *testing.T) {
	for connector, want := range map[string]string{"office365": `{url: "https://graph.microsoft.com/v1.0/users/`, "gmail": `"imaps://`} {
		s := e2e.New(t, e2e.Files{
			"a.json": answering(serviceStep("ApiConnection", connector, "post", "/v2/Mail", `, "body": {"To": "a@x"}`)),
			"b.json": `{"triggers": {"Mail": ` + serviceStep("ApiConnection", connector, "get", "/Mail/OnNewEmail", "") + `, "recurrence": {"frequency": "Minute", "interval": 1}}}, "actions": {}}`,
		})
		if out, _ := s.Braid("check", "definitions"); !strings.Contains(out, "connections:\n  "+connector+": "+want) {
			t.Errorf("check says %s", out)
		}
	}
}

func TestAFeedNeedsNoConnectionAndMayHaveAnyEncoding(t *testing.T) {
	site := newCloud(t, func(w http.ResponseWriter, r *http.Request, _ string) string {
		w.Header().Set("Content-Type", r.URL.Query().Get("type"))
		if r.URL.Path == "/marked" {
			return "\ufeff<?xml version='1.0' encoding='utf-8'?><rss><channel><item><title>Caf\u00e9</title></item></channel></rss>"
		}
		return "<?xml version='1.0' encoding='ISO-8859-1'?><rss><channel><item><title>Caf\xe9</title></item></channel></rss>"
	})
	s := e2e.Serve(t, e2e.Files{
		"braid.yaml": "rewrite:\n  https://feeds.example.com: " + site.URL + "\n",
		"news.json":  answering(serviceStep("ApiConnection", "rss", "get", "/ListFeedItems", `, "queries": {"feedUrl": "https://feeds.example.com/@{triggerBody().path}"}`)),
	})
	for _, path := range []string{"latin?type=application/rss%2Bxml", "latin?type=text/xml", "marked?type=application/xml"} {
		if got := e2e.Post(t, s.URL("news"), `{"path": "`+path+`"}`).Body; !strings.Contains(got, `"title":"Café"`) {
			t.Errorf("%s gave %s", path, got)
		}
	}
}
