package e2e

import (
	"net/http"
	"strings"
	"testing"
)

func recurring(recurrence string) string {
	return `{"triggers": {"tick": {"type": "Recurrence", "recurrence": ` + recurrence + `}}, "actions": {"Note": {"type": "Compose", "inputs": 1}}}`
}

func TestAPausedServerFiresOnlyWhatIsResumed(t *testing.T) {
	everySecond := recurring(`{"frequency": "Second", "interval": 1}`)
	s := New(t, Files{
		"invoices.json": recurring(`{"frequency": "Month", "interval": 1}`), "fast.json": everySecond, "held.json": everySecond,
		"braid.yaml": "connections: {bus: 'local:'}",
		"taker.json": `{"actions": {}, "triggers": {"take": {"type": "ServiceProvider", "inputs": {"parameters": {"queueName": "work"},
			"serviceProviderConfiguration": {"connectionName": "bus", "serviceProviderId": "/serviceProviders/serviceBus", "operationId": "receiveQueueMessages"}}}}}`,
		"asked.json": `{"triggers": {"manual": {"type": "Request"}}, "actions": {}}`,
	})
	s.Args = []string{"--paused"}
	s.Start()
	runs := func(workflow string) int { return len(s.API("GET", "/workflows/"+workflow+"/runs", "").Items()) }
	twoMore := func(workflow string) {
		before := runs(workflow)
		Eventually(t, workflow+" fires", func() bool { return runs(workflow) >= before+2 })
	}
	Post(t, s.URL("asked"), "{}").Want(http.StatusAccepted)
	s.API("POST", "/api/queues/work/messages", "{}").Want(http.StatusCreated)
	if page := s.API("GET", "/", "").Body; !strings.Contains(page, "4 workflows paused") || !strings.Contains(s.Output(), "braid resume") {
		t.Errorf("no banner in the dashboard or the terminal: %s", page)
	}
	if out, status := s.Braid("resume", "fast", "invoices"); status != 0 {
		t.Fatal(out)
	}
	twoMore("fast")
	s.Kill()
	s.Start()
	twoMore("fast")
	if held, invoices := runs("held")+runs("taker"), runs("invoices"); held != 0 || invoices != 0 {
		t.Fatalf("%d runs of a paused workflow, and %d of a monthly one that was only resumed", held, invoices)
	}
	s.API("POST", "/workflows/held/triggers/tick/run", "")
	if runs("held") != 1 || s.API("GET", "/workflows/held", "").Field("properties", "paused") != true {
		t.Error("a paused workflow must run by hand, and stay paused")
	}
	s.API("POST", "/workflows/taker/resume", "").Want(http.StatusOK)
	Eventually(t, "the message is taken", func() bool { return runs("taker") == 1 })
	s.Stop()
	s.Args = nil
	s.Start()
	twoMore("held")
}

func TestAPausedPollOrWebhookCallsNobodyUntilItIsResumed(t *testing.T) {
	t.Parallel()
	p := newPartner(t)
	polling := func(path string) string {
		return `{"actions": {}, "triggers": {"T": {"type": "Http", "inputs": ` + p.request(path, "") + `, ` + eachSecond + `}}}`
	}
	s := New(t, Files{"poll.json": polling("/poll"), "clock.json": polling("/clock"),
		"hook.json": p.reporting(`{"type": "HttpWebhook", "inputs": {"subscribe": `+p.request("/subscribe", "@listCallbackUrl()")+
			`, "unsubscribe": `+p.request("/unsubscribe", "")+`}}`, "/events", "@triggerBody()")})
	s.Args = []string{"--paused"}
	s.Start()
	twoTicks := func() { p.got("/clock", len(p.got("/clock", 0))+2) }
	wantCommand(t, s, 0, "resume clock")
	twoTicks()
	p.want("/poll")
	p.want("/subscribe")

	wantCommand(t, s, 0, "resume poll hook")
	callback := p.got("/subscribe", 1)[0]
	p.got("/poll", 1)
	wantCommand(t, s, 0, "pause poll hook")
	twoTicks()
	polls := p.got("/poll", 0)
	twoTicks()
	p.want("/poll", polls...)
	p.want("/unsubscribe")
	Post(t, callback, `"still subscribed"`).Want(http.StatusAccepted)
	p.want("/events", "still subscribed")
}
