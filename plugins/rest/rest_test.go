package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/braidhost/braid/sdk/sdktest"
	"github.com/braidhost/braid/sdk/wire"
)

// exchange is a request that a test expects, as its decoded method and URL and then its body, and the answer to it.
// An answer may start with a status and "Name=value" headers, each followed by |.
type exchange struct{ request, answer string }

// script returns a host that takes exactly the exchanges, in order. A * in a request stands for any text.
// Each is also checked against the service's description.
func script(t *testing.T, exchanges ...exchange) *sdktest.Host {
	t.Cleanup(func() {
		if len(exchanges) > 0 {
			t.Errorf("never sent: %s", exchanges[0].request)
		}
	})
	return checkedHost(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		query, _ := url.QueryUnescape(r.URL.RawQuery)
		got := strings.TrimSpace(r.Method + " " + strings.TrimSuffix(r.URL.EscapedPath()+"?"+query, "?") + " " + string(body))
		if etag := r.Header.Get("If-Match"); etag != "" {
			got += " if " + etag
		}
		if len(exchanges) == 0 || !matches(exchanges[0].request, got) || r.Host != "service" {
			t.Fatalf("unexpected at %s: %s\nstill to come: %.1v", r.Host, got, exchanges)
		}
		parts, status := strings.Split(exchanges[0].answer, "|"), 200
		exchanges = exchanges[1:]
		w.Header().Set("Content-Type", "application/json")
		for _, part := range parts[:len(parts)-1] {
			if name, text, ok := strings.Cut(part, "="); ok {
				w.Header().Set(name, text)
			} else if _, err := fmt.Sscan(part, &status); err != nil {
				t.Fatal(err)
			}
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, parts[len(parts)-1])
	}))
}

func matches(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(text, parts[0])
	for _, part := range parts[1:] {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		ok = ok && found
	}
	return ok && (rest == "" || strings.HasSuffix(pattern, "*"))
}

// step names an operation as "connector id".
func step(operation, inputs string) sdktest.Call {
	connector, id, _ := strings.Cut(operation, " ")
	return sdktest.Call{Info: wire.Info{Connection: "service", Connector: connector, Operation: id, TrackingID: "step-1"}, Inputs: json.RawMessage(inputs)}
}

// run calls an operation until it has finished waiting.
func run(t *testing.T, h *sdktest.Host, c sdktest.Call) sdktest.Outcome {
	for {
		o := h.Call(t, c)
		if !o.Again {
			return o
		}
		c.State = o.State
	}
}

const (
	orders     = `"dataset": "https://old.sharepoint.com/sites/a b", "table": "O'Neil"`
	ordersPath = "/sites/a%20b/_api/web/lists/getbytitle(%27O%27%27Neil%27)"
	inGroup    = `"subscriptionId": "s", "resourceGroupName": "g"`
	groupPath  = "/subscriptions/s/resourcegroups/g/providers/"
)

var columns = exchange{"GET " + ordersPath + "/fields?*", `{"value": [
	{"EntityPropertyName": "Title", "TypeAsString": "Text"}, {"EntityPropertyName": "Status", "TypeAsString": "Choice"},
	{"EntityPropertyName": "Tags", "TypeAsString": "MultiChoice"}, {"EntityPropertyName": "Owner", "TypeAsString": "User"},
	{"EntityPropertyName": "Region", "TypeAsString": "Lookup", "LookupField": "Code"},
	{"EntityPropertyName": "AppAuthor", "TypeAsString": "Lookup", "ReadOnlyField": true}]}`}

func TestOperations(t *testing.T) {
	for _, c := range []struct {
		operation, inputs, want string
		exchanges               []exchange
	}{
		{"sharepointonline PostItem", `{` + orders + `, "item": {"Title": "A", "Status": {"Value": "New"}, "Tags": [{"Value": "x"}], "Owner": {"Claims": "ann@example.com"}, "Region": {"Id": 3}}}`,
			`*"Status":{"Value":"New"},"Tags":[{"Value":"x"}],"Owner":{"Claims":"i:0#.f","Email":"ann@example.com"},"Region":{"Id":3,"Value":"EU"}*`, []exchange{
				columns, {`POST /sites/a%20b/_api/web/ensureuser {"logonName":"ann@example.com"}`, `{"Id": 9}`},
				{"POST " + ordersPath + `/items {"Title":"A","Status":"New","Tags":["x"],"OwnerId":9,"RegionId":3}`, `201|{"Id": 7}`},
				{"GET " + ordersPath + "/items(7)?*Region/Code&$expand=Owner,Region", `{"ID": 7, "Status": "New", "Tags": ["x"], "Owner": {"Name": "i:0#.f", "EMail": "ann@example.com"},
					"Region": {"Id": 3, "Code": "EU"}, "FileRef": "/sites/a b/Lists/Orders/7_.000"}`},
			}},
		{"sharepointonline GetFileItems", `{` + orders + `, "$filter": "Size gt 1", "folderPath": "/Shared Documents", "viewScopeOption": "Default"}`,
			`*"{Identifier}":"Shared%2bDocuments%252fa.pdf","{IsFolder}":false,"{Path}":"Shared Documents/"*"{Name}":"a"*`, []exchange{
				columns, {"GET " + ordersPath + "/items?$top=100&$filter=(Size gt 1) and (FileDirRef eq '/sites/a b/Shared Documents')&*",
					`{"value": [{"ID": 1, "FSObjType": 0, "FileRef": "/sites/a b/Shared Documents/a.pdf"}]}`},
			}},
		{"sharepointonline HttpRequest", `{` + orders + `, "parameters": {"method": "get", "uri": "_api/web/title"}}`, `{"d":1}`, []exchange{{"GET /sites/a%20b/_api/web/title", `{"d":1}`}}},
		{"dataverse ListRecords", `{"entityName": "accounts", "$filter": "a eq 'x&y'", "$top": 2}`, `{"value":[]}`, []exchange{{"GET /api/data/v9.2/accounts?$filter=a eq 'x&y'&$top=2", `{"value":[]}`}}},
		{"dynamicscrmonline PatchItem_V2", `{"table": "leads", "id": "1", "item": {"a": 1}}`, `{"ItemInternalId":"1",*"_s_label":"Open"}`, []exchange{
			{"GET /api/data/v9.2/EntityDefinitions?*EntitySetName eq 'leads'", `{"value": [{"PrimaryIdAttribute": "leadid"}]}`},
			{`PATCH /api/data/v9.2/leads(1) {"a":1} if *`, `{"leadid": "1", "s": 0, "s@OData.Community.Display.V1.FormattedValue": "Open"}`},
		}},
		{"teams PostCardToConversation", `{"location": "Channel", "body": {"recipient": {"groupId": "g", "channelId": "19:a@b"}, "messageBody": "{\"type\": \"AdaptiveCard\"}"}}`,
			`{"id":"1","messageLink":"u","conversationId":"19:a@b"}`, []exchange{{`POST /v1.0/teams/g/channels/19%3Aa%40b/messages *"content":"{\"type\":\"AdaptiveCard\"}"}]}`, `201|{"id": "1", "webUrl": "u"}`}}},
		{"teams PostMessageToConversation", `{"location": "Chat with Flow bot", "body": {"recipient": "o'n@example.com;", "messageBody": "Hi"}}`, `{"id":"2","conversationId":"c"}`, []exchange{
			{"GET /v1.0/me?$select=id,*", `{"id": "me"}`}, {`POST /v1.0/chats *users('me')*users('o''n@example.com')"}]}`, `{"id": "c"}`},
			{`POST /v1.0/chats/c/messages {"body":{"contentType":"html","content":"Hi"}}`, `{"id": "2"}`},
		}},
		{"office365users Manager", `{"userId": "a/b?c#d"}`, `*"DisplayName":"Ann"*`, []exchange{{"GET /v1.0/users/a%2Fb%3Fc%23d/manager?$select=id,*", `{"displayName": "Ann"}`}}},
		{"azuread AddUserToGroup", `{"id": "g", "body": {"@odata.id": "u"}}`, ``, []exchange{{`POST /v1.0/groups/g/members/$ref {"@odata.id":"https://graph.microsoft.com/v1.0/users/u"}`, "204|"}}},
		{"planner UnassignUsers", `{"id": "t", "body": {"assignments": "ann@example.com"}}`, `*"_assignments":[{"userId":"b","value":{}}]}`, []exchange{
			{"GET /v1.0/users/ann%40example.com?$select=id", `{"id": "a"}`}, {"GET /v1.0/planner/tasks/t", `{"@odata.etag": "W/1"}`},
			{`PATCH /v1.0/planner/tasks/t {"assignments":{"a":null}} if W/1`, `{"assignments": {"b": {}}}`},
		}},
		{"arm Resources_Invoke", `{` + inGroup + `, "resourceProviderNamespace": "Microsoft.Compute", "shortResourceId": "virtualMachines/a", "actionName": "start", "x-ms-api-version": "2022-03-01"}`, `{"done":1}`, []exchange{
			{"POST " + groupPath + "Microsoft.Compute/virtualMachines/a/start?api-version=2022-03-01", "202|Location=https://service/op?x=1|"}, {"GET /op?x=1", "202|"}, {"GET /op?x=1", `{"done":1}`},
		}},
		{"azureautomation CreateJob", `{` + inGroup + `, "automationAccount": "a", "runbookName": "r", "wait": true, "body": {"properties": {"parameters": {"n": 1}}}}`, `*"status":"Completed"*`, []exchange{
			{"PUT " + groupPath + `Microsoft.Automation/automationAccounts/a/jobs/` + guid("step-1") + `?* {"properties":{"runbook":{"name":"r"},"parameters":{"n":"1"}}}`, `201|{"properties": {"status": "New"}}`},
			{"GET */jobs/" + guid("step-1") + "?*", `{"properties": {"status": "Completed"}}`},
		}},
		{"azuredatafactory CreatePipelineRun", `{` + inGroup + `, "dataFactoryName": "f", "pipelineName": "p"}`, `{"runId":"1"}`,
			[]exchange{{"POST " + groupPath + "Microsoft.DataFactory/factories/f/pipelines/p/createRun?api-version=2018-06-01 {}", `{"runId":"1"}`}}},
		{"azuredevops CreateWorkItem", `{"account": "o", "project": "p", "type": "User Story", "workItem": {"title": "T", "userEnteredFields": {"A/b": 1}}}`, `*"System_Title":"T","System_Id":1}}`, []exchange{
			{`POST /o/p/_apis/wit/workitems/$User%20Story?api-version=7.1 [{"op":"add","path":"/fields/System.Title","value":"T"},{"op":"add","path":"/fields/A~1b","value":1}]`, `{"id": 1, "fields": {"System.Title": "T"}}`},
		}},
		{"azureeventgridpublish PublishEvent", `{"events": [{"id": "1", "subject": "s", "eventType": "t", "data": {}}]}`, ``, []exchange{{`POST /api/events?api-version=2018-01-01 [{"subject":"s","eventType":"t","data":{},"id":"1","eventTime":"*","dataVersion":""}]`, ""}}},
		{"eventhubs SendEvent", `{"eventHubName": "h", "partitionKey": "k", "eventData": {"ContentData": "aGk=", "Properties": {"n": 1}}}`, ``,
			[]exchange{{`POST /h/messages?api-version=2014-01 [{"Body":"hi","UserProperties":{"n":1},"BrokerProperties":{"PartitionKey":"k"}}]`, "201|"}}},
		{"azureloganalyticsdatacollector SendData", `{"Log-Type": "Orders", "time-generated-field": "at", "body": "{\"at\": \"2026-01-02T03:04:05Z\"}"}`, ``,
			[]exchange{{`POST /streams/Custom-Orders_CL?api-version=2023-01-01 [{"at":"2026-01-02T03:04:05Z","TimeGenerated":"2026-01-02T03:04:05Z"}]`, "204|"}}},
		{"azuremonitorlogs QueryData", `{"subscriptions": "s", "resourcegroups": "g", "resourcename": "w", "timerange": "Last 24 hours", "body": "T"}`, `{"value":[{"a":"x","b":null}]}`,
			[]exchange{{`POST /v1/*/workspaces/w/query {"query":"T","timespan":"PT24H"}`, `{"tables": [{"columns": [{"name": "a"}, {"name": "b"}], "rows": [["x", null]]}]}`}}},
		{"openai getChatCompletions", `{"deploymentId": "d", "temperature": 0, "messages": [{"role": "User", "content": "Hi"}]}`, `{"role":"assistant","content":"Hello"*`, []exchange{
			{`POST /openai/deployments/d/chat/completions?api-version=2024-10-21 {"temperature":0,"messages":[{"content":"Hi","role":"user"}]}`, `{"choices": [{"message": {"role": "assistant", "content": "Hello"}}]}`},
		}},
		{"azureopenai MultipleEmbeddings", `{"deploymentId": "d", "body": {"input": ["a", "b"]}}`, `{"embeddings":[[1],[2]]*`,
			[]exchange{{`POST /openai/deployments/d/embeddings?* {"input":["a","b"]}`, `{"data": [{"index": 1, "embedding": [2]}, {"index": 0, "embedding": [1]}]}`}}},
		{"slack ListChannels_V3", `{}`, `{"value":[1,2]}`, []exchange{
			{"GET /conversations.list?limit=200&cursor=", `{"ok": true, "channels": [1], "response_metadata": {"next_cursor": "n"}}`}, {"GET *cursor=n", `{"ok": true, "channels": [2]}`},
		}},
		{"twilio SendMessage", `{"sendMessageRequest": {"from": "+1", "to": "+2", "body": "a&To=b"}}`, `{"sid":"1"}`, []exchange{{"POST /Messages.json From=%2B1&To=%2B2&Body=a%26To%3Db", `201|{"sid":"1"}`}}},
		{"sendgrid SendEmailV4", `{"request": {"from": "f@x", "to": "a@x; b@x", "toname": "A", "subject": "S", "text": "T", "ishtml": true}}`, ``, []exchange{
			{`POST /v3/mail/send {"personalizations":[{"to":[{"email":"a@x","name":"A"},{"email":"b@x"}]}],"from":{"email":"f@x"},"subject":"S","content":[{"type":"text/html","value":"T"}]}`, "202|"},
		}},
	} {
		t.Run(c.operation, func(t *testing.T) {
			var body json.RawMessage
			run(t, script(t, c.exchanges...), step(c.operation, c.inputs)).Body(t, &body)
			if !matches(c.want, string(body)) {
				t.Errorf("got  %s\nwant %s", body, c.want)
			}
		})
	}
}

func TestFailures(t *testing.T) {
	const text = `{"sendMessageRequest": {"to": "+2"}}`
	for _, c := range []struct {
		name, operation, inputs, code string
		retryable                     bool
		after                         time.Duration
		exchanges                     []exchange
	}{
		{"a throttled write waits", "twilio SendMessage", text, "429", true, 7 * time.Second, []exchange{{"POST *", "429|Retry-After=7|{}"}}},
		{"an unclear write is final", "twilio SendMessage", text, "BadGateway", false, 0, []exchange{{"POST *", "502|{}"}}},
		{"a read is tried again", "azuread GetUser", `{"id": "u"}`, "BadGateway", true, 0, []exchange{{"GET *", "502|{}"}}},
		{"a read after a write is not", "sharepointonline PostItem", `{` + orders + `, "item": {}}`, "429", false, 0, []exchange{columns, {"POST *", `{"Id": 1}`}, {"GET *", "429|{}"}}},
		{"an error with a status of 200", "slack PostMessage", `{"channel": "c"}`, "BadRequest", false, 0, []exchange{{"POST *", `{"ok": false, "error": "channel_not_found"}`}}},
		{"an empty id is not the collection", "dataverse DeleteRecord", `{"entityName": "accounts", "recordId": ""}`, "BadRequest", false, 0, nil},
		{"dots lead nowhere", "arm Resources_DeleteById", `{` + inGroup + `, "resourceProviderNamespace": "N", "shortResourceId": "a/../.."}`, "BadRequest", false, 0, nil},
		{"an id is a number", "sharepointonline DeleteItem", `{` + orders + `, "id": "1)/x("}`, "BadRequest", false, 0, nil},
		{"a card is JSON", "teams PostCardToConversation", `{"location": "Group chat", "body": {"recipient": "c", "messageBody": "{"}}`, "BadRequest", false, 0, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := run(t, script(t, c.exchanges...), step(c.operation, c.inputs))
			if !o.Failed || o.Code != c.code || o.Retryable != c.retryable || o.After != c.after {
				t.Errorf("got %+v, error %v", o, o.Error)
			}
		})
	}
}

func TestPagesAreJoined(t *testing.T) {
	c := step("azuread GetGroupMembers", `{"id": "g"}`)
	c.Settings = json.RawMessage(`{"paginationPolicy": {"minimumItemCount": 5}}`)
	var body json.RawMessage
	run(t, script(t, exchange{"GET /v1.0/groups/g/members", `{"value": [{"id": "1"}], "@odata.nextLink": "https://service/more"}`}, exchange{"GET /more", `{"value": [{"id": "2"}]}`}), c).Body(t, &body)
	if string(body) != `{"value":[{"id":"1"},{"id":"2"}]}` {
		t.Errorf("got %s", body)
	}
}

func TestATriggerFiresOnceForEachChange(t *testing.T) {
	page := func(items ...string) []exchange {
		return []exchange{columns, {"GET " + ordersPath + "/items?*Modified ge datetime'*", `{"value": [` + strings.Join(items, ",") + `]}`}}
	}
	now := time.Now().UTC()
	item := func(id, version int, age time.Duration) string {
		return fmt.Sprintf(`{"ID": %d, "owshiddenversion": %d, "Modified": %q}`, id, version, now.Add(-age).Format(time.RFC3339))
	}
	old, fresh, late := item(1, 1, time.Minute), item(2, 1, 0), item(3, 1, 2*time.Minute)
	c := step("sharepointonline GetOnUpdatedItems", `{`+orders+`}`)
	c.Poll = true
	for i, poll := range []struct {
		exchanges []exchange
		want      string
	}{
		{page(old), "[]"},
		{page(old, fresh), "[{2}]"},
		{[]exchange{columns, {"GET *", "503|{}"}}, "[]"},
		{page(late, old, fresh), "[{3}]"},
		{page(late, old, item(2, 2, 0)), "[{2}]"},
		{page(late, old, item(2, 2, 0)), "[]"},
	} {
		o := script(t, poll.exchanges...).Call(t, c)
		var event struct {
			Body struct{ Value []struct{ ID int } }
		}
		for _, text := range o.Events {
			if err := json.Unmarshal([]byte(text), &event); err != nil {
				t.Fatal(err)
			}
		}
		if got := fmt.Sprint(event.Body.Value); got != poll.want || !o.Failed && o.Outputs != "null" && o.Outputs != "" {
			t.Errorf("poll %d fired for %s with outputs %s, want %s (%v)", i, got, o.Outputs, poll.want, o.Error)
		}
		c.State = o.State
	}
}

func TestAChannelIsReadOnlyAsFarBackAsNeeded(t *testing.T) {
	message := func(id string, created, replied time.Duration) string {
		at := func(age time.Duration) string { return time.Now().Add(-age).UTC().Format(time.RFC3339Nano) }
		return fmt.Sprintf(`{"id": %q, "createdDateTime": %q, "lastModifiedDateTime": %[2]q, "replies": [{"lastModifiedDateTime": %q}]}`, id, at(created), at(replied))
	}
	c := step("teams OnNewChannelMessage", `{"groupId": "g", "channelId": "c"}`)
	c.Poll = true
	c.State = script(t, exchange{"GET /v1.0/teams/g/channels/c/messages?*", `{"value": []}`}).Call(t, c).State
	o := script(t,
		exchange{"GET *", `{"@odata.nextLink": "/2", "value": [` + message("answered", time.Hour, 0) + `]}`},
		exchange{"GET /2", `{"@odata.nextLink": "/3", "value": [` + message("new", time.Second, time.Second) + "," + message("old", time.Hour, time.Hour) + `]}`},
	).Call(t, c)
	if len(o.Events) != 1 || strings.Count(o.Events[0], `"id"`) != 1 || !strings.Contains(o.Events[0], `"body":[{"id":"new"`) {
		t.Errorf("the events are %s (%v)", o.Events, o.Error)
	}
}
