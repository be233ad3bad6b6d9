package main

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/braidhost/braid/host/test/testkit"
	"github.com/braidhost/braid/host/test/testkit/described"
	"github.com/braidhost/braid/sdk"
	"github.com/braidhost/braid/sdk/sdktest"
)

// checkedHost returns a host that checks each exchange with the mock against the description of the service that is being called.
func checkedHost(t *testing.T, mock http.Handler) *sdktest.Host {
	var checker described.Checker
	watched := *plugin
	h := &sdktest.Host{Plugin: &watched, HTTP: mock}
	watched.Operations = slices.Clone(plugin.Operations)
	for i, o := range plugin.Operations {
		watched.Operations[i].Handle = func(ctx context.Context, c *sdk.Call) (sdk.Result, error) {
			h.HTTP = checker.Around(t, o.Connectors[0], mock)
			return o.Handle(ctx, c)
		}
	}
	return h
}

// samples holds the inputs that TestEveryOperation gives to "connector id", to all of a "connector", or under "" to any operation
// that takes them. The connector goes by its first name. A parameter of a path that none of these has is "1".
// Another file may add its own in init.
var samples = map[string]string{
	"":                     `{"deploymentId": "d", "Log-Type": "Orders", "dataset": "https://contoso.sharepoint.com/sites/a", "item": {}}`,
	"arm":                  `{"resourceProviderNamespace": "Microsoft.Compute", "shortResourceId": "disks/a"}`,
	"arm Resources_Invoke": `{"shortResourceId": "virtualMachines/a", "actionName": "start", "x-ms-api-version": "2022-03-01"}`,

	"arm ResourceGroups_CreateOrUpdate": `{"parameters": {"location": "westus"}}`,
	"arm ResourceGroups_Patch":          `{"parameters": {"location": "westus", "tags": {"a": "b"}}}`,
	"arm Resources_CreateOrUpdateById":  `{"parameters": {"location": "westus", "properties": {}}}`,
	"arm Deployments_CreateOrUpdate":    `{"parameters": {"properties": {"mode": "Incremental", "template": {}}}}`,
	"arm Deployments_Validate":          `{"parameters": {"properties": {"mode": "Incremental", "template": {}}}}`,
	"azureautomation CreateJob":         `{"runbookName": "r", "body": {"properties": {"runOn": "w", "parameters": {"a": 1}}}}`,
	"arm ResourceGroups_ExportTemplate": `{"parameters": {"resources": ["*"]}}`,
	"arm ProviderResources_Invoke":      `{"shortResourceId": "register"}`,
	"aci":                               `{"tail": 5, "containerGroup": {"location": "westus", "properties": {"osType": "Linux", "containers": []}}}`,
	"acsemail":                          `{"emailMessage": {"senderAddress": "f@x", "recipients": {"to": [{"address": "a@x"}]}, "content": {"subject": "S"}}}`,
	"azurecommunicationservicessms":     `{"body": {"from": "+1", "smsRecipients": [{"to": "+2"}], "message": "Hi", "smsSendOptions": {"enableDeliveryReport": true}}}`,
	"cognitiveservicestextanalytics":    `{"input": {"documents": [{"id": "1", "text": "Hi"}]}}`,
	"formrecognizer":                    `{"inputFileUrl": "https://a/b.pdf", "pages": "1-2"}`,
	"kusto":                             `{"body": {"cluster": "https://a", "db": "d", "csl": ".show tables"}}`,
	"azuredatafactory":                  `{"parameters": {"a": 1}}`,
	"azureeventgrid": `{"body": {"properties": {"topic": "/subscriptions/s", "filter": {"includedEventTypes": ["a"], "subjectBeginsWith": "b"},
		"destination": {"endpointType": "webhook", "properties": {"endpointUrl": "https://braid/hook"}}}}}`,
	"azureeventgridpublish":          `{"events": [{"subject": "s", "eventType": "t", "data": {"a": 1}}]}`,
	"eventhubs":                      `{"eventHubName": "h", "eventData": {"ContentData": "aGk="}, "eventDatas": [{"contentData": 1}], "events": [{"ContentData": "aGk="}]}`,
	"azureloganalyticsdatacollector": `{"body": "{\"a\": 1}"}`,
	"azuremonitorlogs":               `{"subscriptions": "s", "resourcegroups": "g", "resourcename": "w", "timerange": "Last hour", "visType": "Html Table", "body": "T"}`,
	"azureopenai": `{"messages": [{"role": "User", "content": "Hi", "user": "a"}, {"role": "user", "message": "What is it?", "image": "aGk="}],
		"temperature": 0.5, "max_tokens": 9, "input": "a", "body": {"input": "a"}}`,

	"azureopenai ChatCompletions_Create": `{"body": {"messages": [{"role": "user", "content": "Hi"}], "top_p": 1}}`,
	"visualstudioteamservices": `{"account": "o", "buildDefId": "1", "buildDetails": {"sourceBranch": "main", "parameters": "{}"},
		"workItem": {"title": "T", "priority": 1, "linkUrl": "u", "linkType": "Related"}, "parameters": {"Method": "GET", "Uri": "_apis/projects?api-version=7.1"}}`,
	"slack": `{"channel": "C1", "text": "Hi", "name": "n", "is_private": true, "as_user": true, "link_names": 1,
		"message": {"channel": "C1", "text": "Hi", "as_user": false, "link_names": 0, "parse": "full", "mrkdwn": true, "icon_emoji": ":a:"}}`,
	"twilio": `{"To": "+2", "DateSent": "2026-01-02", "PageSize": 5,
		"sendMessageRequest": {"from": "+1", "to": "+2", "body": "Hi", "media_url": ["https://a"], "StatusCallback": "https://b", "validity_period": 9}}`,
	"sendgrid": `{"recipientEmail": {"recipient_emails": ["a@x"]}, "request": {"from": "f@x", "fromname": "F", "to": "a@x", "cc": "b@x", "bcc": "c@x", "subject": "S",
		"text": "T", "attachments": [{"content": "aGk=", "filename": "a.txt", "contenttype": "text/plain"}]}}`,

	"sharepointonline CreateAttachment": `{"displayName": "a.txt", "body": "text"}`,
	"sharepointonline HttpRequest":      `{"parameters": {"method": "GET", "uri": "_api/web"}}`,
	"teams": `{"location": "Channel", "groupId": "g", "body": {"recipient": {"groupId": "g", "channelId": "c"}, "messageBody": "{}"},
		"PostNotificationRequest": {"recipient": {"to": "a@x"}, "messageBody": "Hi"}, "PostAdaptiveCardRequest": {"recipient": {"channelId": "c"}, "messageBody": "{}"}}`,
	"teams PostUserAdaptiveCard":     `{"PostAdaptiveCardRequest": {"recipient": {"to": "a@x"}, "messageBody": "{}"}}`,
	"teams PostMessageToChannelV3":   `{"body": {"subject": "S", "body": {"content": "Hi", "contentType": "html"}}}`,
	"teams PostReplyToMessageV2":     `{"body": {"body": {"content": "Hi", "contentType": "html"}}}`,
	"teams CreateChannel":            `{"body": {"displayName": "N", "description": "D"}}`,
	"office365users":                 `{"searchTerm": "a"}`,
	"azuread UpdateUser":             `{"body": {"jobTitle": "J"}}`,
	"azuread AssignManager":          `{"body": {"@odata.id": "u"}}`,
	"azuread AddUserToGroup":         `{"body": {"@odata.id": "u"}}`,
	"planner":                        `{"body": {"planId": "p", "title": "T", "name": "N", "assignments": "a@x", "description": "D", "dueDateTime": "2026-01-02T03:04:05Z"}}`,
	"commondataservice PatchItem_V2": `{"item": {"name": "N"}}`,
}

// scripted names the operations, or whole connectors, whose later requests depend on answers that no example gives. Each has a script in another test.
var scripted []string

// sampleInputs gives an operation those of the samples that its schema names.
func sampleInputs(o sdk.Operation) string {
	var schema struct{ Properties map[string]any }
	testkit.Check(json.Unmarshal([]byte(o.Schema), &schema))
	inputs := map[string]any{}
	for _, key := range []string{"", o.Connectors[0], o.Connectors[0] + " " + o.ID} {
		if samples[key] != "" {
			testkit.Check(json.Unmarshal([]byte(samples[key]), &inputs))
		}
	}
	for _, part := range strings.Split(strings.Join(o.Paths, ""), "{")[1:] {
		name, _, _ := strings.Cut(strings.ReplaceAll(part, "...", ""), "}")
		if name != "" && inputs[name] == nil {
			inputs[name] = "1"
		}
		schema.Properties[name] = true
	}
	maps.DeleteFunc(inputs, func(name string, _ any) bool { return schema.Properties[name] == nil })
	return string(testkit.Must(json.Marshal(inputs)))
}

// undescribed answers for the services that publish no description: SharePoint, Dataverse and Event Hubs.
func undescribed(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if strings.Contains(r.URL.Path, "EntityDefinitions") {
		_, _ = io.WriteString(w, `{"value": [{"PrimaryIdAttribute": "id"}]}`)
		return
	}
	_, _ = io.WriteString(w, `{"Id": 1, "value": []}`)
}

// TestEveryOperation calls each operation against the examples in its service's description. It must send something,
// all that it sends must be as described, and it must succeed with outputs of the types that the connector declares.
func TestEveryOperation(t *testing.T) {
	for _, o := range plugin.Operations {
		name := o.Connectors[0] + " " + o.ID
		t.Run(name, func(t *testing.T) {
			if slices.Contains(scripted, name) || slices.Contains(scripted, o.Connectors[0]) {
				t.Skip("it has a script of its own")
			}
			sent, examples := 0, described.Examples(t, o.Connectors[0], http.HandlerFunc(undescribed))
			h := checkedHost(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				sent++
				if sent > 20 {
					t.Fatalf("it keeps asking, now for %s", r.URL)
				}
				examples.ServeHTTP(w, r)
			}))
			c := step(name, sampleInputs(o))
			c.Poll = o.Mode == sdk.Polls
			outcome := h.Call(t, c)
			if sent == 0 && !o.Local || outcome.Failed {
				t.Fatalf("after %d requests it gave %s, %v; does samples have what it needs? The inputs were %s", sent, outcome.Code, outcome.Error, c.Inputs)
			}
			var outputs struct{ Body json.RawMessage }
			_ = json.Unmarshal([]byte(outcome.Outputs), &outputs) // A poll has none.
			for _, connector := range o.Connectors {
				wrong, lacking := described.Outputs(connector, o.ID, outputs.Body)
				for _, problem := range wrong {
					// The Teams connector passes Graph's message on, and its file has this one type wrong.
					if !strings.Contains(problem, "from.device") {
						t.Errorf("in the outputs, %s", problem)
					}
				}
				if lacking != nil {
					t.Logf("the outputs lack %s", lacking)
				}
			}
		})
	}
}
