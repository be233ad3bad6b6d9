package main

import (
	"slices"
	"strconv"

	"github.com/braidhost/braid/sdk"
)

const slackMessage = "channel text username as_user parse mrkdwn link_names unfurl_links unfurl_media icon_url icon_emoji thread_ts"

var slack = service{
	names: "slack", title: "Slack", hosts: "slack.com", example: withHeader("https://slack.com/api", "Authorization", "Bearer ${SLACK_TOKEN}"),
	// Slack gives its errors a status of 200.
	check: func(body sdk.Value) error {
		if !body.Get("ok").Bool() {
			return &sdk.Error{Code: "SlackError", Message: "Slack answered: " + body.Get("error").Text()}
		}
		return nil
	},
	rows: []row{
		{
			ids: "PostMessageV2", title: "Post a message", forms: "POST /v2/chat.postMessage", body: "message",
			do: func(x *call) sdk.Value { return callSlack(x, "chat.postMessage", pick(x.body, slackMessage)) },
		},
		{
			ids: "PostMessage", title: "Post a message (V1)", forms: "POST /chat.postMessage", takes: slackMessage,
			do: func(x *call) sdk.Value { return callSlack(x, "chat.postMessage", pick(x.in, slackMessage)) },
		},
		{
			ids: "CreateChannel", title: "Create a channel", forms: "POST /conversations.create", takes: "name is_private",
			do: func(x *call) sdk.Value { return callSlack(x, "conversations.create", pick(x.in, "name is_private")) },
		},
		{
			ids: "JoinChannel_V2 JoinChannel", title: "Join a channel", forms: "POST /conversations.join", takes: "channel", reads: true,
			do: func(x *call) sdk.Value { return callSlack(x, "conversations.join", pick(x.in, "channel")) },
		},
		{ids: "ListChannels_V3", title: "List channels", forms: "GET /v3/conversations.list", do: listChannels},
	},
}

// callSlack sends a method's arguments as a form, which every method takes.
func callSlack(x *call, method string, arguments sdk.Value) sdk.Value {
	var fields []string
	for name, v := range arguments.Members() {
		text := v.Text()
		// The connector's link_names is a number.
		if name == "link_names" {
			text = strconv.FormatBool(v.Bool() || text == "1")
		}
		fields = append(fields, name, text)
	}
	return x.send("POST /"+method, form(fields...))
}

func listChannels(x *call) sdk.Value {
	var channels []sdk.Value
	for next, seen := "", map[string]bool{}; !seen[next]; {
		seen[next] = true
		page := x.get("/conversations.list?limit=200&cursor=" + escape(next))
		channels, next = slices.AppendSeq(channels, page.Get("channels").Items()), page.Get("response_metadata").Get("next_cursor").Text()
	}
	return object("value", sdk.Array(channels...))
}
