package main

import (
	"cmp"
	"context"
	"html"
	"net/mail"
	"slices"
	"strconv"
	"strings"

	"github.com/braidhost/braid/plugins/internal/connector"
	"github.com/braidhost/braid/sdk"
	"github.com/braidhost/braid/sdk/wire"
)

// asking describes an operation that mails a question, and whose step then waits for the first answer.
func asking(id, description, path, parameter, subject, options string) sdk.Operation {
	fields := append(messageFields("Attachments", "Name", "ContentBytes"),
		connector.Text("Options", "The choices, separated by commas"), connector.Text("HeaderText", ""), connector.Text("SelectionText", ""))
	return sdk.Operation{
		ID: id, Description: description, Mode: sdk.Subscribes, Paths: []string{"POST /" + path + "/$subscriptions"},
		Connectors: []string{"office365", "outlook"}, Body: parameter, Secrecy: sdk.Fetched,
		Schema:  connector.Schema(connector.Object(parameter+"*", "", connector.Object("Message*", "", fields...))),
		Outputs: connector.Schema(connector.Text("SelectedOption", ""), connector.Text("UserEmailAddress", "Whose link was used")),
		Handle: connector.Handler(func(ctx context.Context, c *sdk.Call) (sdk.Value, error) {
			message := c.Inputs.Get(parameter).Get("Message")
			var choices []string
			for option := range strings.SplitSeq(cmp.Or(message.Get("Options").Text(), options), ",") {
				if strings.TrimSpace(option) != "" {
					choices = append(choices, strings.TrimSpace(option))
				}
			}
			return sdk.Value{}, ask(ctx, c, message, subject, choices, nil)
		}),
	}
}

// ask sends each person a mail of their own, so that a link says who answered.
// form, if it is set, says what else the page asks for, and what the answer looks like.
func ask(ctx context.Context, c *sdk.Call, fields sdk.Value, defaultSubject string, options []string, form func(people []string) sdk.Value) error {
	m, err := read(ctx, fields)
	if err != nil {
		return err
	}
	m.subject, m.html = cmp.Or(m.subject, defaultSubject), true
	if len(options) == 0 {
		return connector.Invalid("Options needs at least one choice")
	}
	people := m.recipients()
	var w wire.Writer
	w.Text(m.subject)
	w.Texts(options)
	w.Texts(people)
	if form != nil {
		w.Text(string(form(people).JSON()))
	}
	reply, err := c.Invoke(wire.OpAsk, &w)
	if err != nil {
		return err
	}
	m.cc, m.bcc = nil, nil
	for i, link := range slices.Collect(c.Value(reply.Next()).Items()) {
		person, err := address("To", people[i])
		if err != nil {
			return err
		}
		m.to, m.id = []*mail.Address{person}, c.TrackingID+"."+strconv.Itoa(i)
		m.body = sdk.String(question(fields, m.subject, options, link.Text()))
		if _, err := m.deliver(ctx); err != nil {
			return err
		}
	}
	return nil
}

// question writes the mail. Only Body is taken for HTML, as in any mail of this connector.
func question(fields sdk.Value, subject string, options []string, link string) string {
	var page strings.Builder
	page.WriteString("<h2>" + html.EscapeString(cmp.Or(fields.Get("HeaderText").Text(), subject)) + "</h2>\n<div>" + fields.Get("Body").Text() + "</div>\n")
	page.WriteString("<p>" + html.EscapeString(cmp.Or(fields.Get("SelectionText").Text(), "Select one of the options below to respond.")) + "</p>\n<p>\n")
	for i, option := range options {
		page.WriteString(`<a href="` + html.EscapeString(link+"&option="+strconv.Itoa(i)) + "\"\n" +
			`style="display:inline-block;margin:0 8px 8px 0;padding:10px 20px;border-radius:6px;background:#1f5fd1;color:#fff;text-decoration:none">` +
			html.EscapeString(option) + "</a>\n")
	}
	return page.String() + "</p>\n"
}
