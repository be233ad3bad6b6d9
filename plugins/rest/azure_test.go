package main

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestAzureOperations(t *testing.T) {
	const machine = groupPath + "Microsoft.Compute/virtualMachines/m"
	const analyses = "/documentintelligence/documentModels/prebuilt-read"
	table := base64.StdEncoding.EncodeToString([]byte(`<meta charset="utf-8"><table border="1"><tr><th>a</th></tr><tr><td>&lt;b&gt;</td></tr></table>`))
	half := `{"a":"` + strings.Repeat("x", maxIngested/2) + `"}`
	for _, c := range []struct {
		operation, inputs, want string
		exchanges               []exchange
	}{
		{"azurevm VirtualMachine_Deallocate", `{` + inGroup + `, "virtualMachineName": "m"}`, ``, []exchange{
			{"POST " + machine + "/deallocate?api-version=2022-03-01", "202|Location=https://service/op|"}, {"GET /op", "202|"}, {"GET /op", ""},
		}},
		{"acsemail SendEmailGAVersion", `{"emailMessage": {"senderAddress": "f@x", "importance": "High", "recipients": {"to": [{"address": "a@x"}], "bCC": [{"address": "b@x"}]},
			"content": {"subject": "S", "html": "H"}, "headers": [{"name": "n", "value": "v"}]}}`, `{"id":"1","status":"Running"}`, []exchange{
			{`POST /emails:send?api-version=2023-03-31 {"senderAddress":"f@x","recipients":{"to":[{"address":"a@x"}],"bcc":[{"address":"b@x"}]},` +
				`"content":{"subject":"S","html":"H"},"headers":{"x-priority":"1","n":"v"}}`, `202|{"id":"1","status":"Running"}`},
		}},
		{"formrecognizer AnalyzeDocumentV4", `{"modelId": "prebuilt-read", "inputFileContent": "%PDF"}`, `*"content":"Hi"}}`, []exchange{
			{"POST " + analyses + ":analyze?api-version=2024-11-30 %PDF", "202|Operation-Location=https://service" + analyses + "/analyzeResults/1|"},
			{"GET " + analyses + "/analyzeResults/1", `{"status":"running"}`}, {"GET */analyzeResults/1", `{"status":"succeeded","analyzeResult":{"content":"Hi"}}`},
		}},
		{"kusto listKustoResultsPost", `{"body": {"cluster": "https://a", "db": "d", "csl": "T"}}`, `{"value":[{"a":1}]}`, []exchange{
			{`POST /v2/rest/query {"db":"d","csl":"T"}`, `[{"FrameType": "DataSetHeader"}, {"TableKind": "QueryProperties", "Rows": [[2]]},
				{"TableKind": "PrimaryResult", "Columns": [{"ColumnName": "a"}], "Rows": [[1]]}, {"FrameType": "DataSetCompletion", "HasErrors": false}]`},
		}},
		{"azuremonitorlogs VisualizeQuery", `{"subscriptions": "s", "resourcegroups": "g", "resourcename": "w", "visType": "Html Table", "body": "T"}`, `{"body":"` + table + `"*`,
			[]exchange{{`POST */query {"query":"T"}`, `{"tables": [{"columns": [{"name": "a"}], "rows": [["<b>"]]}]}`}}},
		{"azureloganalyticsdatacollector SendData", `{"Log-Type": "L", "body": [` + half + `, ` + half + `, {"a": "last"}]}`, ``,
			[]exchange{{`POST /streams/*xx","TimeGenerated":"*"}]`, "204|"}, {`POST /streams/*xx",*{"a":"last",*`, "204|"}}},
		{"openai getChatCompletions", `{"deploymentId": "d", "messages": [{"role": "user", "message": "What?", "user": "a"}, {"role": "user", "image": "https://a/b.png"}]}`, `*`, []exchange{
			{`POST * {"messages":[{"content":"What?","role":"user"},{"content":[{"type":"image_url","image_url":{"url":"https://a/b.png"}}],"role":"user"}]}`, `{}`},
		}},
		{"eventhub sendEvents", `{"eventHubName": "h", "eventDatas": [{"contentData": {"a": 1}}, {"contentData": "hi"}]}`, ``,
			[]exchange{{`POST /h/messages?* [{"Body":"{\"a\":1}",*{"Body":"hi",*`, "201|"}}},
		{"slack PostMessageV2", `{"message": {"channel": "C1", "text": "a&channel=b", "link_names": 1}}`, `{"ok":true}`,
			[]exchange{{"POST /chat.postMessage channel=C1&text=a%26channel%3Db&link_names=true", `{"ok":true}`}}},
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

func TestAFailureInASuccessfulAnswerFailsTheStep(t *testing.T) {
	for _, c := range []struct {
		operation, inputs, code string
		exchanges               []exchange
	}{
		{"kusto listKustoResultsPost", `{"body": {"csl": "T"}}`, "PartialResult", []exchange{{"POST *", `[{"TableKind": "PrimaryResult", "Rows": [[1]]}, {"HasErrors": true}]`}}},
		{"formrecognizer AnalyzeDocumentV4", `{"modelId": "m", "inputFileUrl": "https://a"}`, "AnalysisFailed",
			[]exchange{{"POST *", "202|Operation-Location=/op|"}, {"GET /op", `{"status": "failed"}`}}},
	} {
		if o := run(t, script(t, c.exchanges...), step(c.operation, c.inputs)); o.Error == nil || o.Error.Code != c.code || o.Retryable {
			t.Errorf("%s gave %+v, error %v", c.operation, o, o.Error)
		}
	}
}

func TestAWorkItemFiresOnceForEachRevision(t *testing.T) {
	c := step("visualstudioteamservices OnWorkItemUpdatedV2", `{"account": "o", "project": "p", "wiql__System_WorkItemType": "Bug, User's",
		"wiql__System_AreaPath": "p", "areaPathComparison": "Under"}`)
	c.Poll = true
	for i, poll := range []struct{ revision, want string }{{"1", ""}, {"2", `*"rev":2,*"System_AssignedTo":"Ann <a@x>"*"System_Id":7}}]}}`}, {"2", ""}} {
		o := script(t,
			exchange{`POST /o/p/_apis/wit/wiql?*[System.ChangedDate] >= '2*' AND [System.WorkItemType] IN ('Bug', 'User''s') AND [System.AreaPath] UNDER 'p'"}`,
				`{"workItems": [{"id": 6}, {"id": 7}]}`},
			exchange{"GET /o/p/_apis/wit/workitems?*ids=6,7", `{"value": [null, {"id": 7, "rev": ` + poll.revision + `, "fields": {
				"System.AssignedTo": {"displayName": "Ann", "uniqueName": "a@x"}, "System.ChangedDate": "` + time.Now().UTC().Format(time.RFC3339Nano) + `"}}]}`},
		).Call(t, c)
		if got := strings.Join(o.Events, ""); o.Failed || !matches(poll.want, got) {
			t.Errorf("poll %d gave %s (%v)", i, got, o.Error)
		}
		c.State = o.State
	}
}
