package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/braidhost/braid/host/data/value"
)

func aSecretMessageStaysHidden(t *testing.T, connection string) {
	p := newPartner(t)
	sending := func(content string) string {
		return `{"parameters": {"pin": {"type": "SecureString", "defaultValue": "` + mark + `"}}, ` +
			onRequest("", `"Send": `+bus("sendMessage", `{"entityName": "pins", "message": {"contentData": "`+content+`"}}`, ""))[1:]
	}
	s := New(t, Files{"braid.yaml": `connections: {serviceBus: "` + connection + `"}`, "secret.json": sending("@parameters('pin')"), "plain.json": sending(visible),
		"take.json": p.reporting(bus("receiveQueueMessages", `{"queueName": "pins"}`, split), "/taken", "@triggerBody().contentData")})
	s.Args = []string{"--paused"}
	s.Start()
	for _, workflow := range []string{"secret", "plain"} {
		s.Run(workflow, Post(t, s.URL(workflow), "").RunName())
	}
	shown := s.API("GET", "/api/queues/pins/messages", "").Body
	s.API("POST", "/workflows/take/resume", "").Want(http.StatusOK)
	for _, run := range finishedRuns(t, s, "take", 2) {
		shown += wholeHistory(s, "take", value.Text(value.Field(run, "name")))
	}
	wantNoSecret(t, "the queue and the receiver's history", shown)
	if taken := strings.Join(p.got("/taken", 2), " "); !strings.Contains(taken, mark) || !strings.Contains(shown, visible) {
		t.Errorf("the partner got %s, and history shows %s", taken, shown)
	}
}
