// Command email is the built-in plugin for the mail operations of the Office 365 Outlook,
// Outlook.com, Gmail and SMTP connectors. It composes messages, and the host delivers and fetches them.
package main

import (
	"context"
	"slices"

	"github.com/braidhost/braid/plugins/internal/connector"
	"github.com/braidhost/braid/sdk"
	"github.com/braidhost/braid/sdk/wire"
)

const (
	// example works at once. docs/email.md has the smtp: URL that replaces it.
	example = "preview:"
	// These add a connection that reads mail too.
	graphExamples = example + "\n" + `{url: "https://graph.microsoft.com/v1.0/users/ADDRESS", auth: {identity: "https://graph.microsoft.com"}}`
	imapExamples  = example + "\nimaps://USER:${MAIL_PASSWORD}@imap.gmail.com?smtp=smtp.gmail.com:587"
	liveExamples  = example + "\n" + `{url: "https://graph.microsoft.com/v1.0/me", auth: {oauth: {authorizationUrl: "` + liveLogin + `/authorize", ` +
		`tokenUrl: "` + liveLogin + `/token", clientId: "CLIENT", scopes: [Mail.ReadWrite, Mail.Send, offline_access]}}}`
	liveLogin = "https://login.microsoftonline.com/consumers/oauth2/v2.0"
)

var (
	mailboxes = []string{"office365", "outlook", "gmail"}
	office    = []string{"office365"}
	smtp      = []string{"smtp"}

	schemes    = []string{"smtp", "smtps", "imap", "imaps", "preview"}
	withGraph  = append(slices.Clip(schemes), "https", "http")
	graphHosts = []string{"graph.microsoft.com"}
)

var plugin = &sdk.Plugin{
	Name:        "email",
	Description: "Sends mail and asks for approvals over SMTP, reads mail on IMAP, and does both through Microsoft Graph",
	Icon:        "mail",
	Connectors: []sdk.Connector{
		{Name: "office365", Title: "Office 365 Outlook", Example: graphExamples, Schemes: withGraph, Hosts: graphHosts},
		{Name: "outlook", Title: "Outlook.com", Example: liveExamples, Schemes: withGraph, Hosts: graphHosts},
		{Name: "gmail", Title: "Gmail", Example: imapExamples},
		{Name: "smtp", Title: "SMTP", Example: example},
		{Name: "approvals", Title: "Approvals", Example: example, Schemes: withGraph, Hosts: graphHosts},
		{Name: "conversionservice", Title: "Content Conversion"},
	},
	// The later version of each operation takes its body for HTML, and the earlier asks IsHtml.
	Operations: append([]sdk.Operation{
		managed("SendEmailV2", "Send an email", "POST /v2/Mail", mailboxes, true),
		managed("SendEmail", "Send an email (V1)", "POST /Mail", mailboxes, false),
		managed("SharedMailboxSendEmailV2", "Send an email from a shared mailbox", "POST /v2/SharedMailbox/Mail", office, true),
		managed("SharedMailboxSendEmail", "Send an email from a shared mailbox (V1)", "POST /SharedMailbox/Mail", office, false),
		managed("SendEmailV3", "Send an email", "POST /SendEmailV3", smtp, true),
		managed("SendEmailV2", "Send an email (V2)", "POST /SendEmailV2", smtp, false),
		managed("SendEmail", "Send an email (V1)", "POST /SendEmail", smtp, false),
		{
			ID: "sendEmail", Description: "Send an email", Provider: true, Connectors: smtp, Secrecy: sdk.Fetched,
			Schema:  connector.Schema(messageFields("attachment", "fileName", "contentData")...),
			Outputs: connector.Schema(connector.Text("response", "The server's receipt")),
			Handle: connector.Handler(func(ctx context.Context, c *sdk.Call) (sdk.Value, error) {
				receipt, err := send(ctx, c, c.Inputs, false)
				return sdk.Object(sdk.M("response", sdk.String(receipt))), err
			}),
		},
		asking("SendApprovalMail", "Send an approval email", "approvalmail", "approvalEmailSubscription", "Approval Request", "Approve, Reject"),
		asking("SendMailWithOptions", "Send an email with options", "mailwithoptions", "optionsEmailSubscription", "Your input is required", "Choice1, Choice2, Choice3"),
		htmlToText, flowApproval,
	}, mailboxOperations()...),
	Schemes: schemes,
	WarmUp: []sdk.Call{{
		Info: wire.Info{Operation: "sendEmail"},
		Inputs: sdk.Object(
			sdk.M("from", sdk.String("A <a@example.com>")), sdk.M("to", sdk.String("b@example.com")), sdk.M("body", sdk.String("é")),
			sdk.M("attachment", sdk.Array(sdk.Object(sdk.M("fileName", sdk.String("a.pdf")), sdk.M("contentData", sdk.String("AAAA")))))),
	}},
}

func init() { sdk.Register(plugin) }

func main() {}

func managed(id, description, path string, connectors []string, html bool) sdk.Operation {
	fields := messageFields("Attachments", "Name", "ContentBytes")
	if slices.Equal(connectors, smtp) {
		fields = messageFields("Attachments", "FileName", "ContentData")
	}
	return sdk.Operation{
		ID: id, Description: description, Paths: []string{path}, Connectors: connectors, Body: "emailMessage", Secrecy: sdk.Fetched,
		Schema: connector.Schema(connector.Object("emailMessage*", "", fields...)),
		Handle: connector.Handler(func(ctx context.Context, c *sdk.Call) (sdk.Value, error) {
			_, err := send(ctx, c, c.Inputs.Get("emailMessage"), html)
			return sdk.Value{}, err
		}),
	}
}

// messageFields describes a mail. The connectors differ only in what they call an attachment's parts.
func messageFields(attachments, name, content string) []connector.Field {
	const addresses = "Addresses, separated by semicolons"
	return []connector.Field{
		connector.Any("To", addresses), connector.Text("Subject", ""), connector.Any("Body", ""),
		connector.Text("From", "The default is the connection's"), connector.Text("MailboxAddress", "The shared mailbox to send from"),
		connector.Any("Cc", addresses), connector.Any("Bcc", addresses), connector.Any("ReplyTo", addresses),
		connector.Choice("Importance", "", "Low", "Normal", "High"), connector.Flag("IsHtml", "Whether the body is HTML"),
		connector.List(attachments, "", connector.Object("", "", connector.Text(name, "The file's name"), connector.Any(content, "Its content, or that in base64"))),
	}
}

// send returns the server's receipt.
func send(ctx context.Context, c *sdk.Call, fields sdk.Value, html bool) (string, error) {
	if asked := fields.Get("IsHtml"); !asked.IsNull() {
		html = asked.Bool()
	}
	m, err := read(ctx, fields)
	if err != nil {
		return "", err
	}
	m.html, m.id = html, c.TrackingID
	return m.deliver(ctx)
}

func (m *message) deliver(ctx context.Context) (receipt string, _ error) {
	body := sdk.NewBodyWriter(ctx, "message/rfc822")
	if err := m.write(body); err != nil {
		return "", err
	}
	text, err := body.Value()
	if err != nil {
		return "", err
	}
	return sdk.Mailer("").Send(ctx, bare(m.from), m.recipients(), text)
}
