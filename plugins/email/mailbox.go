package main

import (
	"context"
	"slices"
	"strings"

	"github.com/braidhost/braid/plugins/internal/connector"
	"github.com/braidhost/braid/sdk"
)

// shape is one of the ways in which the connectors' versions spell a mail.
type shape int

const (
	// graphShape is the latest, and the host's own.
	graphShape shape = iota
	// classicShape has capitals and a number for the importance, where firstShape has a word.
	classicShape
	firstShape
	gmailShape
)

var classicNames = map[string]string{
	"toRecipients": "To", "ccRecipients": "Cc", "bccRecipients": "Bcc", "hasAttachments": "HasAttachment", "receivedDateTime": "DateTimeReceived",
}

var gmailNames = map[string]string{"hasAttachments": "HasAttachments", "bodyPreview": "Snippet", "conversationId": "ThreadId"}

func capital(name string) string { return strings.ToUpper(name[:1]) + name[1:] }

// mail respells a mail of the host's, or one of its attachments.
func (as shape) mail(m sdk.Value) sdk.Value {
	var fields []sdk.Member
	for name, v := range m.Members() {
		switch {
		case name == "key" || name == "references":
			continue
		case as == graphShape:
		case name == "importance" && as == classicShape:
			v = sdk.Int(int64(slices.Index([]string{"low", "normal", "high"}, v.Text())))
		case name == "importance":
			v = sdk.String(capital(v.Text()))
		case name == "attachments":
			var list []sdk.Value
			for a := range v.Items() {
				list = append(list, as.mail(a))
			}
			v = sdk.Array(list...)
		}
		fields = append(fields, sdk.M(as.name(name), v))
	}
	return sdk.Object(fields...)
}

func (as shape) name(name string) string {
	switch {
	case as == graphShape:
		return name
	case as == gmailShape && gmailNames[name] != "":
		return gmailNames[name]
	case classicNames[name] != "":
		return classicNames[name]
	}
	return capital(name)
}

// sendingOnly is what every operation that reads says of a connection that cannot.
var sendingOnly = sdk.Refusal{
	Schemes: []string{"smtp", "smtps", "preview"},
	Reason:  "this connection only sends mail; to read it too, bind it to imaps://USER:${PASSWORD}@HOST or to Microsoft Graph",
}

func mailboxOperations() []sdk.Operation {
	outlook, gmail, microsoft := []string{"outlook"}, []string{"gmail"}, []string{"office365", "outlook"}
	id, folder := connector.Text("messageId*", ""), connector.Text("folderPath", "A path such as Inbox/Orders")
	include := connector.Flag("includeAttachments", "Whether attachments come with their content")
	const anyOf = "Addresses, separated by semicolons, of which one must be there"
	filters := []connector.Field{
		folder, connector.Text("from", anyOf), connector.Text("to", anyOf), connector.Text("cc", anyOf), connector.Text("toOrCc", anyOf),
		connector.Text("importance", "Any, Low, Normal or High"), connector.Text("subjectFilter", "Text that the subject must have"),
		connector.Flag("fetchOnlyWithAttachment", ""), include,
	}
	listing := append(slices.Clip(filters), connector.Flag("fetchOnlyUnread", "The default is true"), connector.Flag("fetchOnlyFlagged", ""),
		connector.Text("searchQuery", ""), connector.Integer("top", "The default is 10"))
	action := func(connectors []string, id, description, path string, do func(box) (sdk.Value, error), inputs ...connector.Field) sdk.Operation {
		return sdk.Operation{
			ID: id, Description: description, Paths: strings.Split(path, "|"), Connectors: connectors, Secrecy: sdk.Fetched, Refusals: []sdk.Refusal{sendingOnly},
			Schema: connector.Schema(append(slices.Clip(inputs), connector.Text("mailboxAddress", "A shared mailbox"))...),
			Handle: connector.Handler(func(ctx context.Context, c *sdk.Call) (sdk.Value, error) { return do(box{ctx, c, c.Inputs}) }),
		}
	}
	trigger := func(connectors []string, id, path string, as shape) sdk.Operation {
		o := action(connectors, id, "When a new email arrives", "GET "+path, nil, filters...)
		o.Mode, o.Handle = sdk.Polls, onNewMail(as)
		if as == gmailShape {
			for _, input := range []string{"importance", "starred"} {
				o.Refusals = append(o.Refusals, sdk.Refusal{
					Schemes: []string{"imap", "imaps"}, Input: input, Except: []string{"All"}, Reason: "IMAP cannot filter by Gmail's " + input + "; watch a label instead",
				})
			}
		}
		return o
	}
	replying := func(connectors []string, operation, path string, html bool) sdk.Operation {
		o := action(connectors, operation, "Reply to an email", "POST "+path+"/Mail/ReplyTo/{messageId}", func(b box) (sdk.Value, error) { return b.reply(html) },
			id, connector.Object("replyParameters", "", append(messageFields("Attachments", "Name", "ContentBytes"), connector.Flag("ReplyAll", ""))...))
		o.Body = "replyParameters"
		return o
	}
	const message, attachment = "/codeless/v1.0/me/messages/{messageId}", "/attachments/{attachmentId}"
	attachmentID, body := connector.Text("attachmentId*", ""), connector.Object("body", "")
	return []sdk.Operation{
		trigger(microsoft, "OnNewEmail", "/Mail/OnNewEmail", classicShape),
		trigger(outlook, "OnNewEmailV2", "/v2/Mail/OnNewEmail", classicShape),
		trigger(office, "OnNewEmailV2", "/v2/Mail/OnNewEmail", graphShape),
		trigger(office, "OnNewEmailV3", "/v3/Mail/OnNewEmail", graphShape),
		trigger(office, "SharedMailboxOnNewEmail", "/SharedMailbox/Mail/OnNewEmail", classicShape),
		trigger(office, "SharedMailboxOnNewEmailV2", "/v2/SharedMailbox/Mail/OnNewEmail", graphShape),
		trigger(gmail, "OnNewEmail", "/Mail/OnNewEmail", gmailShape),

		action(microsoft, "GetEmails", "Get emails (V1)", "GET /Mail", firstShape.list, append(slices.Clip(listing), connector.Integer("skip", ""))...),
		action(microsoft, "GetEmailsV2", "Get emails (V2)", "GET /v2/Mail", classicShape.list, listing...),
		action(office, "GetEmailsV3", "Get emails", "GET /v3/Mail", graphShape.list, listing...),
		action(microsoft, "GetEmail", "Get an email (V1)", "GET /Mail/{messageId}", classicShape.get, id, include),
		action(office, "GetEmailV2", "Get an email", "GET /v2/Mail/{messageId}", graphShape.get, id, include),
		action(microsoft, "GetAttachment", "Get an attachment (V1)", "GET /Mail/{messageId}"+attachment, box.attachmentContent, id, attachmentID),
		action(office, "GetAttachment_V2", "Get an attachment", "GET "+message+attachment, box.attachment, id, attachmentID),
		action(microsoft, "Move", "Move an email (V1)", "POST /Mail/Move/{messageId}", firstShape.move, id, folder),
		action(office, "MoveV2", "Move an email", "POST /v2/Mail/Move/{messageId}", graphShape.move, id, folder),
		action(microsoft, "DeleteEmail", "Delete an email (V1)", "DELETE /Mail/{messageId}", box.remove, id),
		action(office, "DeleteEmail_V2", "Delete an email", "DELETE "+message, box.remove, id),
		action(microsoft, "MarkAsRead", "Mark as read (V1)", "POST /Mail/MarkAsRead/{messageId}", box.markRead, id),
		action(office, "MarkAsRead_V2", "Mark as read (V2)", "PATCH "+message+"/markAsRead|PATCH "+message, box.markRead, id, body),
		action(office, "MarkAsRead_V3", "Mark as read or unread", "PATCH /codeless/v3/v1.0/me/messages/{messageId}/markAsRead", box.markRead, id, body),
		action(microsoft, "Flag", "Flag an email (V1)", "POST /Mail/Flag/{messageId}", box.flag, id),
		action(office, "Flag_V2", "Flag an email", "PATCH "+message+"/flag", box.flag, id, body),
		action(office, "ForwardEmail_V2", "Forward an email", "POST "+message+"/forward", box.forward, id, body),
		replying(mailboxes, "ReplyTo", "", false), replying(microsoft, "ReplyToV2", "/v2", false), replying(microsoft, "ReplyToV3", "/v3", true),
		replying(gmail, "ReplyToV2", "/v2", true),
	}
}
