package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/test/testkit/azurite"
	"github.com/braidhost/braid/host/test/testkit/rabbittest"
)

// bus writes a step of Service Bus's built-in connector. more holds its other members, each followed by a comma.
func bus(operation, parameters, more string) string {
	return `{` + more + `"type": "ServiceProvider", "inputs": {"parameters": ` + parameters + `, "serviceProviderConfiguration":
		{"connectionName": "serviceBus", "operationId": "` + operation + `", "serviceProviderId": "/serviceProviders/serviceBus"}}}`
}

// managed writes a step of a managed connector. inputs holds its other inputs, each followed by a comma.
func managed(connector, method, path, inputs, more string) string {
	return `{` + more + `"type": "ApiConnection", "inputs": {` + inputs + `"method": "` + method + `", "path": "` + path + `",
		"host": {"connection": {"referenceName": "` + connector + `"}}}}`
}

const (
	split        = `"splitOn": "@triggerOutputs()?['body']",`
	everyThree   = `"recurrence": {"frequency": "Minute", "interval": 3},`
	afterReport  = `"runAfter": {"Report": ["Succeeded"]},`
	requestSteps = `{"triggers": {"manual": {"type": "Request", "kind": "Http"}}, "actions": {"Do": %s,
		"Reply": {"type": "Response", "runAfter": {"Do": ["Succeeded", "Failed"]}, "inputs": {"body": "@coalesce(outputs('Do')?['body'], 'done')"}}}}`
)

// doing returns a workflow that does one action, and answers with its body.
func doing(action string) string { return fmt.Sprintf(requestSteps, action) }

// reportingThen is partner.reporting with a second action.
func (p *partner) reportingThen(trigger, path, body, then string) string {
	return strings.TrimSuffix(p.reporting(trigger, path, body), "}}") + `, "Then": ` + then + `}}`
}

// busScenario runs both forms of the Service Bus connector, on whatever connection is given.
func busScenario(t *testing.T, connection string) {
	p := newPartner(t)
	s := Serve(t, Files{
		"braid.yaml": fmt.Sprintf("connections: {serviceBus: %q}\nqueues: {failing: {maxDeliveryCount: 2}}", connection),
		"send.json":  doing(bus("sendMessages", `{"entityName": "@triggerBody()['to']", "messages": "@triggerBody()['messages']"}`, "")),
		"managed-send.json": doing(managed("servicebus", "post", "/@{encodeURIComponent(encodeURIComponent('sales/eu'))}/messages",
			`"body": {"ContentData": "@{base64('<é/>')}", "Label": "rush", "Properties": {"total": 7}},`, "")),
		"managed.json": p.reportingThen(managed("servicebus", "get", "/@{encodeURIComponent(encodeURIComponent('sales/eu'))}/messages/head/peek", `"queries": {"queueType": "Main"},`, everyThree),
			"/managed", "@{base64ToString(triggerBody()['ContentData'])} @{triggerBody()['Label']} @{triggerBody()['Properties']['total']} @{triggerBody()['Properties']['DeliveryCount']}",
			managed("servicebus", "delete", "/sales%252Feu/messages/complete", `"queries": {"lockToken": "@triggerBody()['LockToken']"},`, afterReport)),
		"json.json":    p.reporting(bus("receiveQueueMessages", `{"queueName": "json"}`, split), "/json", "@{triggerBody()['contentData']['n']}"),
		"failing.json": p.reporting(bus("peekLockQueueMessagesV2", `{"queueName": "failing"}`, split), "/failing", "@{triggerBody()['deliveryCount']}"),
		"dead.json": p.reporting(managed("servicebus", "get", "/failing/messages/head", `"queries": {"queueType": "DeadLetter"},`, everyThree),
			"/dead", "@{triggerBody()['Properties']['DeadLetterReason']}"),
		"unreadable.json": p.reporting(bus("receiveQueueMessages", `{"queueName": "json/$DeadLetterQueue"}`, split), "/unreadable", "@{triggerBody()['contentData']} @{triggerBody()['deadLetterReason']}"),
		"one.json":        p.reporting(bus("receiveTopicMessages", `{"topicName": "news", "subscriptionName": "one"}`, split), "/one", "@{triggerBody()['contentData']}"),
		"get.json":        doing(bus("getMessagesFromTopicV2", `{"topicName": "news", "subscriptionName": "two", "maxMessages": 5}`, "")),
		"hourly.json": p.reporting(managed("servicebus", "get", "/hourly/messages/batch/head", "", `"recurrence": {"frequency": "Hour", "interval": 1, "startTime": "2100-01-01T00:00:00Z"},`),
			"/hourly", "@{length(triggerBody())}"),
	})
	send := func(to, messages string) {
		t.Helper()
		if reply := Post(t, s.URL("send"), `{"to": "`+to+`", "messages": `+messages+`}`); reply.Body != "done" {
			t.Fatal(reply.Body)
		}
	}
	send("hourly", `[{"contentData": "a"}, {"contentData": "b"}]`)

	Post(t, s.URL("managed-send"), "{}").Want(http.StatusOK)
	p.want("/managed", "<é/> rush 7 1")
	if run := finishedRuns(t, s, "managed", 1)[0]; value.Field(run, "properties", "status") != "Succeeded" {
		t.Errorf("the message was not completed: %s", value.JSON(run))
	}

	send("json", `[{"contentData": "{oops", "contentType": "application/json"}, {"contentData": {"n": 1}, "contentType": "application/json"}]`)
	p.want("/json", "1")
	p.want("/unreadable", "{oops MessageUnreadable")

	send("failing", `[{"contentData": "a"}]`)
	p.want("/dead", "MaxDeliveryCountExceeded")
	p.want("/failing", "1", "2")

	send("news", `[{"contentData": "extra"}]`)
	p.want("/one", "extra")
	if got := Post(t, s.URL("get"), "{}"); !strings.Contains(got.Body, `"contentData":"extra"`) {
		t.Errorf("the second subscription gave %s", got.Body)
	}

	if early := p.got("/hourly", 0); len(early) > 0 {
		t.Errorf("a trigger did not keep to its recurrence: %q", early)
	}
	s.API("POST", "/workflows/hourly/triggers/T/run", "")
	p.want("/hourly", "2")
}

// sello runs a public project, unchanged, from its order's request to the call of its function.
func sello(t *testing.T, connection string) {
	p := newPartner(t)
	files := Files{"braid.yaml": fmt.Sprintf("connections: {serviceBus: %q, SelloShipmentFunction: %q}", connection, p.url+"/ship")}
	for _, name := range []string{"ShipmentQueue", "ProcessShipmentQueue"} {
		files[name+"/workflow.json"] = publicDefinition(t, "Codit__logic-apps-anywhere/src__Sello.ShipmentService__"+name+"__workflow.json")
	}
	s := Serve(t, files)
	const order = `{"customerName":"Zoë","shipmentItems":[{"itemId":7,"Qty":2}]}`
	Post(t, s.URL("ShipmentQueue"), order).Want(http.StatusAccepted)
	p.want("/ship", order)
	if runs := finishedRuns(t, s, "ProcessShipmentQueue", 1); len(runs) != 1 || value.Field(runs[0], "properties", "status") != "Succeeded" {
		t.Errorf("the runs are %s", value.JSON(runs))
	}
}

func TestServiceBusOnLocalQueues(t *testing.T) {
	t.Run("operations", func(t *testing.T) { busScenario(t, "local:") })
	t.Run("redelivery", func(t *testing.T) { deliveriesAreOnePieceOfWork(t, "local:") })
	t.Run("secrets", func(t *testing.T) { aSecretMessageStaysHidden(t, "local:") })
	t.Run("Sello", func(t *testing.T) { sello(t, "local:") })
}

func TestServiceBusOnRabbitMQ(t *testing.T) {
	broker := rabbittest.New(t)
	t.Run("operations", func(t *testing.T) { busScenario(t, broker.URL()) })
	t.Run("redelivery", func(t *testing.T) { deliveriesAreOnePieceOfWork(t, broker.URL()) })
	t.Run("secrets", func(t *testing.T) { aSecretMessageStaysHidden(t, broker.URL()) })
	t.Run("Sello", func(t *testing.T) { sello(t, broker.URL()) })
	t.Run("Event Hubs", func(t *testing.T) { hubScenario(t, broker.URL()) })
	t.Run("kills", func(t *testing.T) {
		o := newQueuedOrders(t, broker.URL(), 1, nil)
		o.underLoad(func() {
			o.killNodes()
			// RabbitMQ itself loses a queue that was declared within half a second of its crash. These orders take longer.
			o.partner.got("/auto", len(o.partner.got("/auto", 0))+600)
			broker.Kill()
			problem := func() bool {
				return o.nodes[0].API("GET", "/workflows/auto/triggers/T", "").Field("properties", "error") != nil
			}
			Eventually(t, "the trigger shows that the broker is away", problem)
			broker.Start(t)
			Eventually(t, "the broker is rejoined", func() bool { return !problem() })
		})
		if strings.Contains(o.nodes[0].Output(), rabbittest.Password) {
			t.Error("the server printed the broker's password")
		}
	})
}

func TestSessionsKeepTheirOrder(t *testing.T) {
	p := newPartner(t)
	s := Serve(t, Files{
		"braid.yaml": `connections: {serviceBus: "local:"}`,
		"send.json":  doing(bus("sendMessages", `{"entityName": "steps", "messages": "@triggerBody()"}`, "")),
		"take.json":  p.reporting(bus("receiveQueueMessages", `{"queueName": "steps", "isSessionsEnabled": true}`, split), "/@{triggerBody()['sessionId']}", "@{triggerBody()['contentData']}"),
	})
	var messages, want []string
	for i := range 30 {
		want = append(want, fmt.Sprint(i))
		for _, session := range []string{"a", "b", "c"} {
			messages = append(messages, fmt.Sprintf(`{"sessionId": %q, "contentData": "%d"}`, session, i))
		}
	}
	Post(t, s.URL("send"), "["+strings.Join(messages, ",")+"]").Want(http.StatusOK)
	for _, session := range []string{"a", "b", "c"} {
		p.want("/"+session, want...)
	}
}

func TestStorageQueues(t *testing.T) {
	for name, connection := range map[string]func(*testing.T) string{
		"local":   func(*testing.T) string { return "local:" },
		"Azurite": func(t *testing.T) string { return azurite.New(t).ConnectionString() },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPartner(t)
			s := New(t, Files{
				"braid.yaml": "connections:\n  azurequeues: ${STORAGE}",
				"put.json":   doing(managed("azurequeues", "post", "/v2/storageAccounts/AccountNameFromSettings/queues/work/messages", `"body": "@triggerBody()",`, "")),
				"take.json": p.reportingThen(managed("azurequeues", "get", "/work/message_trigger", "", everyThree+`"splitOn": "@triggerBody()?['QueueMessagesList']?['QueueMessage']",`),
					"/work", "@{triggerBody()['MessageText']} @{triggerBody()['DequeueCount']}",
					managed("azurequeues", "delete", "/work/messages/@{encodeURIComponent(triggerBody()['MessageId'])}", `"queries": {"popreceipt": "@triggerBody()['PopReceipt']"},`, afterReport)),
			})
			s.Env = []string{"STORAGE=" + connection(t)}
			s.Start()
			Post(t, s.URL("put"), `{"n":1}`).Want(http.StatusOK)
			p.want("/work", `{"n":1} 1`)
			if runs := finishedRuns(t, s, "take", 1); len(runs) != 1 || value.Field(runs[0], "properties", "status") != "Succeeded" {
				t.Errorf("the message was not deleted: %s", value.JSON(runs))
			}
		})
	}
}

func TestCheckRefusesWhatABrokerCannotDo(t *testing.T) {
	s := New(t, Files{
		"braid.yaml":    `connections: {serviceBus: "amqp://127.0.0.1:1"}`,
		"later.json":    doing(bus("sendMessage", `{"entityName": "q", "message": {"contentData": "a", "scheduledEnqueueTimeUtc": "@utcNow()"}}`, "")),
		"defer.json":    doing(bus("deferQueueMessageV2", `{"queueName": "q", "lockToken": "a"}`, "")),
		"sessions.json": `{"triggers": {"T": ` + bus("receiveQueueMessages", `{"queueName": "q", "isSessionsEnabled": true}`, "") + `}}`,
		"fine.json":     `{"triggers": {"T": ` + bus("receiveQueueMessages", `{"queueName": "q", "isSessionsEnabled": false}`, "") + `}}`,
	})
	out, _ := s.Braid("check", "definitions")
	for _, want := range []string{"cannot hold a message back", "cannot defer", "has no sessions"} {
		if strings.Count(out, want) != 1 {
			t.Errorf("want %q once in:\n%s", want, out)
		}
	}
	if !strings.Contains(out, "would take messages as they arrive") {
		t.Errorf("the trigger is said to poll:\n%s", out)
	}
	if slices.ContainsFunc(strings.Split(out, "\n"), func(line string) bool { return strings.Contains(line, "fine.json:") }) {
		t.Errorf("fine.json has a finding:\n%s", out)
	}
}
