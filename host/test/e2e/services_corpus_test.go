package e2e

import (
	"fmt"
	"html"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/braidhost/braid/host/test/testkit"
	"github.com/braidhost/braid/host/test/testkit/dovecot"
	"github.com/braidhost/braid/host/test/testkit/smtptest"
)

// galleryTemplate returns a template of the gallery with its blanks filled in, as the designer would ask. blanks holds patterns and texts in turn.
func galleryTemplate(t *testing.T, name string, blanks ...string) string {
	text := publicDefinition(t, "Azure__logicapps/templates__"+name+".json")
	blanks = append(blanks, `/datasets//`, "/datasets/@{encodeURIComponent(encodeURIComponent('https://contoso.sharepoint.com/sites/a'))}/")
	for i := 0; i < len(blanks); i += 2 {
		text = regexp.MustCompile(blanks[i]).ReplaceAllLiteralString(text, blanks[i+1])
	}
	return text
}

func TestThePublicAttachmentsWorkflowFilesMailFromIMAP(t *testing.T) {
	t.Parallel()
	box, library := dovecot.New(t), t.TempDir()
	s := Serve(t, Files{
		"braid.yaml": fmt.Sprintf("connections: {office365: %q, sharepointonline: %q}", box.URL, "file:"+library),
		"file.json":  galleryTemplate(t, "sharepoint-attachments", `"folderPath": ""`, `"folderPath": "/in"`),
	})
	triggerHistory := "/workflows/file/triggers/On_new_email"
	Eventually(t, "the first poll is over", func() bool { return len(s.API("GET", triggerHistory+"/histories", "").Items()) > 0 })
	box.Deliver(strings.Replace(orderMail, "Importance: high\n", "", 1))
	s.API("POST", triggerHistory+"/run", "")
	wantFile(t, filepath.Join(library, "in", "order.csv"), "a;\xf6")
}

func TestThePublicApprovalWorkflowMovesAnApprovedFile(t *testing.T) {
	t.Parallel()
	mail, library := smtptest.New(t, smtptest.Options{}), t.TempDir()
	testkit.Check(os.Mkdir(filepath.Join(library, "new"), 0o755))
	s := Serve(t, Files{
		"braid.yaml": fmt.Sprintf("connections: {office365: %q, sharepointonline: %q}", mail.URL, "file:"+library),
		"move.json": galleryTemplate(t, "sharepoint-move", `"folderId": ""`, `"folderId": "/new"`, `"folderPath": ""`, `"folderPath": "/approved"`,
			`"body": ""`, `"body": "@triggerBody()"`, `"name": ""`, `"name": "@triggerOutputs().headers['x-ms-file-name']"`, `"To": null`, `"To": "ann@example.com"`,
			`/files/"`, `/files/@{encodeURIComponent(triggerOutputs().headers['x-ms-file-id'])}"`),
	})
	trigger := "/workflows/move/triggers/When_a_file_is_created"
	Eventually(t, "the first poll is over", func() bool { return len(s.API("GET", trigger+"/histories", "").Items()) > 0 })
	writeAged(t, filepath.Join(library, "new", "a.txt"), "order 7")
	s.API("POST", trigger+"/run", "")
	approve := regexp.MustCompile(`href="([^"]+)"`).FindStringSubmatch(mail.Wait(t, 1)[0].Parse(t).Body.Content)[1]
	Send(t, "POST", html.UnescapeString(approve), "option=0", "Content-Type", "application/x-www-form-urlencoded").Want(http.StatusOK)
	finishedRuns(t, s, "move", 1)
	wantFile(t, filepath.Join(library, "approved", "a.txt"), "order 7")
	if left := testkit.Must(os.ReadDir(filepath.Join(library, "new"))); len(left) > 0 {
		t.Errorf("the folder still has %v", left)
	}
}

func TestThePublicEventGridWorkflowPublishesAsDescribed(t *testing.T) {
	t.Parallel()
	p, functions := newDescribedPartner(t, "azureeventgridpublish"), newPartner(t)
	functions.HandleFunc("/convert", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"worker": 7}`) })
	s := Serve(t, Files{
		"braid.yaml": fmt.Sprintf("connections:\n  azureeventgridpublish: {url: %q, auth: {header: {aeg-sas-key: k}}}\n"+
			"  PGPDecrypt: %s/decrypt\n  ConvertXMLToJSON: %[2]s/convert", p.url, functions.url),
		"publish.json": publicDefinition(t, "jeffhollan__LogicAppTemplateCreator/TestFiles__Samples__EventGridActionConnector__providers-Microsoft.Logic-workflows-INT0005.Publish.json"),
	})
	Post(t, s.URL("publish"), `{}`).Want(http.StatusOK)
	if event := p.got("/api/events", 1)[0]; !strings.Contains(event, `"data":[{"data":{"worker":7}}]`) {
		t.Errorf("the event is %s", event)
	}
}

// hubScenario runs a public workflow and the built-in trigger as two consumer groups of one hub. Each gets every event once, across a kill.
func hubScenario(t *testing.T, connection string) {
	p := newPartner(t)
	provided := func(operation, parameters string) string { return builtInCall("eventHub", operation, parameters) }
	s := Serve(t, Files{
		"braid.yaml": fmt.Sprintf("connections: {eventhubs_avs: &c %q, eventHub: *c}\nparameters:\n  avs: {Event-Hub-Name_avs: logs, Log-Destination-URI_avs: %q}",
			connection, p.url+"/logs"),
		"avs.json": strings.ReplaceAll(publicDefinition(t, "Azure__LogicAppsTemplates/send-avs-logs-to-log-server__default__workflow.json"), "#workflowname#", "avs"),
		"audit.json": p.reporting("{"+split+provided("receiveEvents", `{"eventHubName": "logs", "consumerGroup": "audit"}`)+"}", "/audit",
			"@{triggerBody().contentData.records[0]} @{triggerBody().properties?.from}"),
		"managed.json": doing(managed("eventhubs_avs", "post", "/logs/events", `"queries": {"partitionKey": "k"}, "body": {"ContentData": "@{base64(string(triggerBody()))}"},`, "")),
		"builtin.json": doing("{" + provided("sendEvents", `{"eventHubName": "logs", "eventDatas": [{"contentData": "@triggerBody()", "properties": {"from": "b"}}]}`) + "}"),
	})
	Post(t, s.URL("managed"), `{"records": [1]}`).Want(http.StatusOK)
	finishedRuns(t, s, "avs", 1)
	finishedRuns(t, s, "audit", 1)
	s.Kill()
	s.Start()
	Post(t, s.URL("builtin"), `{"records": [2]}`).Want(http.StatusOK)
	p.want("/logs", `{"events":[{"text":"1"}]}`, `{"events":[{"text":"2"}]}`)
	p.want("/audit", "1 ", "2 b")
}

func TestEventHubsOnLocalQueues(t *testing.T) {
	t.Parallel()
	hubScenario(t, "local:")
}

func TestThePublicDefenderWorkflowMailsAnAlert(t *testing.T) {
	t.Parallel()
	var raised atomic.Bool
	azure, mail := newPartner(t), smtptest.New(t, smtptest.Options{})
	azure.HandleFunc("GET /subscriptions/s/providers/Microsoft.Security/automations", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"value": [{"properties": {"isEnabled": true, "scopes": [{"scopePath": "/subscriptions/s"}], "sources": [{"eventSource": "Alerts"}],
			"actions": [{"actionType": "LogicApp", "logicAppResourceId": "/workflows/notify"}]}}]}`)
	})
	azure.HandleFunc("GET /subscriptions/s/providers/Microsoft.Security/alerts", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"value": [{"id": "/subscriptions/s/a", "name": "%t", "properties": {"alertDisplayName": "Raised %[1]t", "resourceIdentifiers": []}}]}`, raised.Load())
	})
	s := Serve(t, Files{
		"braid.yaml":  fmt.Sprintf("connections: {office365: %q, ascalert: {url: %q, auth: {header: {x-key: k}}}}", mail.URL, azure.url+"/subscriptions/s"),
		"notify.json": galleryTemplate(t, "asc-alert-send-notification-email", `"To": null`, `"To": "ann@example.com"`),
	})
	trigger := "/workflows/notify/triggers/When_an_Azure_Security_Center_Alert_is_created_or_triggered"
	Eventually(t, "the first poll is over", func() bool { return len(s.API("GET", trigger+"/histories", "").Items()) > 0 })
	raised.Store(true)
	s.API("POST", trigger+"/run", "")
	if got := mail.Wait(t, 1)[0].Parse(t).Body.Content; !strings.Contains(got, "Alert name: Raised true") {
		t.Errorf("the mail says %s", got)
	}
}
