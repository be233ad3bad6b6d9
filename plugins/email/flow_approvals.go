package main

import (
	"context"
	"html"
	"strings"
	"time"

	"github.com/braidhost/braid/plugins/internal/connector"
	"github.com/braidhost/braid/sdk"
)

const (
	approvalInput = "WebhookApprovalCreationInput"
	onlyFirst     = "only the first answer to an approval counts here; use a type that waits for one response"
)

// flowApproval is Power Automate's approval, asked by mail as the Outlook connector's is.
var flowApproval = sdk.Operation{
	ID: "StartAndWaitForAnApproval", Description: "Start and wait for an approval", Mode: sdk.Subscribes, Connectors: []string{"approvals"},
	Paths: []string{"POST /types/{approvalType}/$subscriptions"}, Body: approvalInput, Secrecy: sdk.Fetched,
	Schema: connector.Schema(connector.Text("approvalType*", "Basic or CustomResponse"), connector.Object(approvalInput+"*", "",
		connector.Text("title", ""), connector.Text("assignedTo", "Addresses, separated by semicolons"), connector.Text("details", ""), connector.Text("itemLink", ""))),
	Refusals: []sdk.Refusal{{Schemes: append([]string{""}, withGraph...), Input: "approvalType", Except: []string{"Basic", "CustomResponse"}, Reason: onlyFirst}},
	Handle: connector.Handler(func(ctx context.Context, c *sdk.Call) (sdk.Value, error) {
		in, options := c.Inputs.Get(approvalInput), []string{"Approve", "Reject"}
		switch strings.ToLower(c.Inputs.Get("approvalType").Text()) {
		case "basic":
		case "customresponse":
			options = nil
			for option := range in.Get("responseOptions").Items() {
				options = append(options, option.Text())
			}
		default:
			return sdk.Value{}, connector.Invalid(onlyFirst)
		}
		var attachments []sdk.Value
		for a := range in.Get("attachments").Items() {
			attachments = append(attachments, sdk.Object(sdk.M("Name", a.Get("name")), sdk.M("ContentBytes", a.Get("content"))))
		}
		fields := sdk.Object(sdk.M("To", in.Get("assignedTo")), sdk.M("Subject", in.Get("title")), sdk.M("Body", sdk.String(details(in))), sdk.M("Attachments", sdk.Array(attachments...)))
		return sdk.Value{}, ask(ctx, c, fields, "Approval Request", options, func(people []string) sdk.Value { return approvalForm(in, options, people) })
	}),
}

// details gives an approval's text as HTML. Its Markdown stays as it is written.
func details(in sdk.Value) string {
	text := strings.ReplaceAll(html.EscapeString(in.Get("details").Text()), "\n", "<br>\n")
	link := in.Get("itemLink").Text()
	if !strings.HasPrefix(link, "https://") && !strings.HasPrefix(link, "http://") {
		return text
	}
	label := in.Get("itemLinkDescription").Text()
	if label == "" {
		label = link
	}
	return text + `<p><a href="` + html.EscapeString(link) + `">` + html.EscapeString(label) + "</a></p>"
}

// approvalForm asks for a comment beside the choice, and has the host give the connector's outputs.
func approvalForm(in sdk.Value, options, people []string) sdk.Value {
	text := func(name, s string) sdk.Member { return sdk.M(name, sdk.String(s)) }
	requested := text("requestDate", time.Now().UTC().Format(time.RFC3339))
	comments := sdk.Array(sdk.Object(text("name", "comments"), text("label", "Comments"), text("kind", "lines")))
	var answers, responders []sdk.Value
	for _, option := range options {
		body := sdk.Object(text("outcome", option), sdk.M("title", in.Get("title")), sdk.M("details", in.Get("details")), sdk.M("itemLink", in.Get("itemLink")), requested,
			sdk.M("responses", sdk.Array(sdk.Object(text("approverResponse", option), requested))))
		answers = append(answers, sdk.Object(sdk.M("body", body), sdk.M("fields", comments)))
	}
	for _, address := range people {
		responders = append(responders, sdk.Object(text("email", address)))
	}
	return sdk.Object(sdk.M("answers", sdk.Array(answers...)), sdk.M("responders", sdk.Array(responders...)), text("fieldsAt", "responses/0"), text("responderAt", "responses/0/responder"),
		sdk.M("timeAt", sdk.Array(sdk.String("responses/0/responseDate"), sdk.String("completionDate"))))
}
