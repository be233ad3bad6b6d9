package e2e

import (
	"fmt"
	"net/http"
	"testing"
)

func TestMailboxActionsThroughGraphAreAsDescribed(t *testing.T) {
	t.Parallel()
	p := newDescribedPartner(t, "office365")
	for pattern, answer := range map[string]string{
		"GET /v1.0/me/mailFolders/inbox/messages":     `{"value": [{"id": "m1", "isRead": false, "flag": {"flagStatus": "notFlagged"}}]}`,
		"GET /v1.0/me/mailFolders/inbox/childFolders": `{"value": [{"id": "done"}]}`,
		"GET /v1.0/me/messages/{id}":                  `{"conversationId": "c1", "receivedDateTime": "2030-01-02T03:04:05Z", "isRead": false}`,
		"GET /v1.0/me/messages/{id}/$value":           orderMail,
		"POST /v1.0/me/messages/m1/move":              `{"id": "m2"}`,
	} {
		p.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			if answer == orderMail {
				w.Header().Set("Content-Type", "text/plain")
			}
			fmt.Fprint(w, answer)
		})
	}
	s := New(t, Files{"braid.yaml": `connections: {office365: {url: "` + p.url + `/v1.0/me", auth: {identity: "https://graph.microsoft.com"}}}` +
		"\n" + `identities: {"https://graph.microsoft.com": {token: graph-token}}`})
	call := func(method, path, more string) string { return managedCall("office365", method, path, more) }
	runTrials(t, s,
		try(call("get", "/v3/Mail", ""), `"id":"m1"`, `"from":"jo@example.com"`),
		try(call("get", "/v3/Mail", `, "queries": {"searchQuery": "order"}`), `"id":"m1"`),
		try(call("post", "/Mail/Flag/m1", ""), "Succeeded"),
		try(call("post", "/v2/Mail/Move/m1", `, "queries": {"folderPath": "Inbox/Done"}`), `"id":"m2"`),
		try(call("delete", "/codeless/v1.0/me/messages/m2", ""), "Succeeded"))
	p.want("/v1.0/me/messages/m1/move", `{"destinationId":"done"}`)
}
