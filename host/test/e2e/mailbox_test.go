package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/braidhost/braid/host/test/testkit"
	"github.com/braidhost/braid/host/test/testkit/dovecot"
	"github.com/braidhost/braid/host/test/testkit/smtptest"
)

// orderMail has a Latin-1 subject and body, and a Latin-1 attachment whose bytes must not change.
const orderMail = `From: =?iso-8859-1?q?J=F6?= <jo@example.com>
To: flows@example.com, ops@example.com
Subject: =?iso-8859-1?q?Order_Gr=FC=DFe?=
Message-ID: <order@example.com>
Importance: high
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/html; charset=iso-8859-1
Content-Transfer-Encoding: quoted-printable

<p>Sch=F6n</p>
--b
Content-Type: text/csv; charset=iso-8859-1
Content-Disposition: attachment; filename=order.csv
Content-Transfer-Encoding: base64

YTv2
--b--
`

func plainMail(subject string) string {
	return "From: jo@example.com\nSubject: " + subject + "\nMessage-ID: <" + url.QueryEscape(subject) + "@example.com>\n\nHello\n"
}

func newMailTrigger(path, queries string) string {
	return "{" + managedCall("office365", "get", path, `, "queries": {`+queries+`}`) +
		`, "recurrence": {"frequency": "Second", "interval": 1}, "splitOn": "@triggerBody()?['value']"}`
}

func TestEachMailOnIMAPFiresOnce(t *testing.T) {
	t.Parallel()
	box, p := dovecot.New(t), newPartner(t)
	box.Deliver(plainMail("Order from before"))
	notification := `{"type": "ApiConnectionNotification", "splitOn": "@triggerBody()?['value']", "recurrence": {"frequency": "Second", "interval": 1}, "inputs": {
		"host": {"connection": {"referenceName": "office365"}},
		"fetch": {"method": "get", "pathTemplate": {"template": "/v3/Mail/OnNewEmail"}, "queries": {"folderPath": "Inbox", "subjectFilter": "order"}}}}`
	s := Serve(t, Files{
		"braid.yaml":  "connections:\n  office365: " + box.URL,
		"orders.json": p.reporting(notification, "/orders", "@triggerBody().subject"),
		"files.json": p.reporting(newMailTrigger("/Mail/OnNewEmail", `"fetchOnlyWithAttachment": true, "includeAttachments": true`), "/files",
			"@{triggerBody().Importance} @{triggerBody().Attachments[0].Name} @{triggerBody().Attachments[0].ContentBytes}"),
	})
	awaitFirstPoll(t, s, "orders")
	awaitFirstPoll(t, s, "files")
	box.Deliver(orderMail, plainMail("News"), "\x01 this is no mail")
	p.want("/files", "2 order.csv YTv2")
	finishedRuns(t, s, "orders", 1)
	s.Kill()
	want := []string{"Order Grüße"}
	for i := range 12 {
		want = append(want, fmt.Sprint("Order ", i))
		box.Deliver(plainMail(want[i+1]))
	}
	s.Start()
	p.wantInAnyOrder("/orders", want...)
}

func TestMailboxActionsOnIMAP(t *testing.T) {
	t.Parallel()
	box, out := dovecot.New(t), smtptest.New(t, smtptest.Options{})
	box.Deliver(plainMail("News"), orderMail)
	s := New(t, Files{"braid.yaml": "connections:\n  office365: " + box.URL + "?smtp=" + testkit.Must(url.Parse(out.URL)).Host +
		"\n  outlook: " + strings.Replace(box.URL, dovecot.Password, "wrong", 1)})
	call := func(method, path, more string) string { return managedCall("office365", method, path, more) }
	const id, moved = "@{encodeURIComponent(body('A0').value[0].id)}", "@{encodeURIComponent(body('A7').id)}"
	runTrials(t, s,
		try(call("get", "/v3/Mail", `, "queries": {"importance": "High"}`), `"from":"jo@example.com"`, `"toRecipients":"flows@example.com;ops@example.com"`,
			`"bodyPreview":"Schön"`, `"isRead":false`, `"contentBytes":null`),
		try(call("get", "/codeless/v1.0/me/messages/"+id+"/attachments/1", ""), `"contentBytes":"YTv2"`),
		try(call("post", "/v3/Mail/ReplyTo/"+id, `, "body": {"Body": "<p>Thanks</p>", "ReplyAll": true}`), "Succeeded"),
		try(call("post", "/codeless/v1.0/me/messages/"+id+"/forward", `, "body": {"ToRecipients": "boss@example.com"}`), "Succeeded"),
		try(call("patch", "/codeless/v3/v1.0/me/messages/"+id+"/markAsRead", `, "body": {"isRead": true}`), "Succeeded"),
		try(call("get", "/Mail", ""), `[{"Id"`, `"Subject":"News"`),
		try(call("post", "/Mail/Flag/"+id, ""), "Succeeded"),
		try(call("post", "/v2/Mail/Move/"+id, `, "queries": {"folderPath": "Inbox/Done"}`), `"isRead":true`),
		try(call("get", "/v2/Mail/"+id, ""), "Failed NotFound"),
		try(call("delete", "/codeless/v1.0/me/messages/"+moved, ""), "Succeeded"),
		try(call("get", "/v2/Mail", `, "queries": {"folderPath": "Deleted Items", "fetchOnlyUnread": false, "fetchOnlyFlagged": true}`), `"Subject":"Order Grüße"`),
		try(call("get", "/v3/Mail", `, "queries": {"folderPath": "None"}`), "Failed NotFound"),
		try(call("get", "/v3/Mail", `, "queries": {"mailboxAddress": "other@example.com"}`), "Failed", "cannot open the mailbox"),
		try(managedCall("outlook", "get", "/Mail", ""), "Failed BadRequest", "refused the login"))
	sent := out.Wait(t, 2)
	reply, forward := sent[0].Parse(t), sent[1].Parse(t)
	if !slices.Equal(sent[0].To, []string{"jo@example.com", "ops@example.com"}) || reply.Subject != "RE: Order Grüße" ||
		reply.Header.Get("In-Reply-To") != "<order@example.com>" || !strings.Contains(reply.Body.Content, "<p>Schön</p>") {
		t.Errorf("the reply to %v is %+v", sent[0].To, reply)
	}
	if len(forward.Attachments) != 1 || forward.Attachments[0].Content != "a;\xf6" {
		t.Errorf("the forward is %+v", forward)
	}
}

// The stand-in for Graph answers in the forms of its reference. It throttles the first mail, and forgets one delta link.
func TestMailThroughGraph(t *testing.T) {
	t.Parallel()
	p := newDescribedPartner(t, "office365")
	const user = "/v1.0/users/flows@example.com"
	var throttled, forgotten atomic.Bool
	p.HandleFunc("POST "+user+"/sendMail", func(w http.ResponseWriter, r *http.Request) {
		if !throttled.Swap(true) || r.Header.Get("Authorization") != "Bearer graph-token" || r.Header.Get("Content-Type") != "text/plain" {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	p.HandleFunc("GET "+user+"/mailFolders/inbox/messages/delta", func(w http.ResponseWriter, r *http.Request) {
		page, link := `[{"id": "AA/k="}, {"id": "x", "@removed": {"reason": "deleted"}}]`, `"@odata.nextLink": "`+p.url+r.URL.Path+`?$skiptoken=1"`
		if !strings.HasPrefix(r.URL.Query().Get("$filter"), "receivedDateTime ge 2") {
			page, link = "[]", `"@odata.deltaLink": "`+p.url+r.URL.Path+`?$deltatoken=2"`
		}
		if r.URL.Query().Has("$deltatoken") && !forgotten.Swap(true) {
			w.WriteHeader(http.StatusGone)
		}
		fmt.Fprintf(w, `{"value": %s, %s}`, page, link)
	})
	p.HandleFunc(user+"/messages/{id}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"id": "AA/k=", "conversationId": "c1", "receivedDateTime": "2030-01-02T03:04:05Z", "isRead": false}`)
	})
	p.HandleFunc("GET "+user+"/messages/{id}/$value", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		fmt.Fprint(w, orderMail)
	})
	const id = "@{encodeURIComponent(triggerBody().id)}"
	s := Serve(t, Files{
		"braid.yaml": `connections: {office365: {url: "` + p.url + user + `", auth: {identity: "https://graph.microsoft.com"}}}` +
			"\n" + `identities: {"https://graph.microsoft.com": {token: graph-token}}`,
		"in.json": `{"triggers": {"T": ` + newMailTrigger("/v3/Mail/OnNewEmail", "") + `}, "actions": {
			"Mark": {` + managedCall("office365", "patch", "/codeless/v3/v1.0/me/messages/"+id+"/markAsRead", `, "body": {"isRead": true}`) + `},
			"Send": {` + managedCall("office365", "post", "/v2/Mail", `, "body": {"To": "a@example.com", "Bcc": "b@example.com", "Subject": "@triggerBody().conversationId"}`) + `}}}`,
	})
	sent := string(testkit.Must(base64.StdEncoding.DecodeString(p.got(user+"/sendMail", 2)[1])))
	for _, line := range []string{"From: flows@example.com\r\n", "Bcc: b@example.com\r\n", "Subject: c1\r\n"} {
		if !strings.Contains(sent, line) {
			t.Errorf("the mail lacks %q: %s", line, sent)
		}
	}
	p.got(user+"/mailFolders/inbox/messages/delta", 6)
	if runs := finishedRuns(t, s, "in", 1); len(runs) != 1 || !slices.Contains(p.got(user+"/messages/AA/k=", 1), `{"isRead":true}`) {
		t.Errorf("the mail started %d runs, or was not marked", len(runs))
	}
}
