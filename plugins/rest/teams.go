package main

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/braidhost/braid/sdk"
)

const (
	graphHosts = "graph.microsoft.com graph.microsoft.us"
	channel    = "/teams/{groupId}/channels/{channelId}/messages"
	flowBot    = "POST /flowbot/actions/"
	// conversation ends the paths of the operations that post anywhere.
	conversation = "/poster/{poster}/location/{location}"
	// selfChat is the id of everyone's chat with themselves, which Graph refuses to create. The connector's "Post a message to myself" uses it.
	selfChat = "48:notes"
)

var graphExample = withIdentity("https://graph.microsoft.com", "https://graph.microsoft.com")

// teams posts as the person who has signed in, also where a step asks for the Flow bot, which only Microsoft can be.
var teams = service{
	names: "teams", title: "Microsoft Teams", hosts: graphHosts,
	example: withSignIn("https://graph.microsoft.com"),
	rows: slices.Concat([]row{
		{
			ids: "PostMessageToConversation ReplyWithMessageToConversation", title: "Post or reply with a message", takes: "location", do: postTo(htmlMessage),
			forms: "POST /beta/teams/conversation/message" + conversation + "|POST /v1.0/teams/conversation/replyWithMessage" + conversation,
		},
		{
			ids: "PostCardToConversation ReplyWithCardToConversation", title: "Post or reply with a card", takes: "location", do: postTo(cardMessage), queries: cardIn("body"),
			forms: "POST /v1.0/teams/conversation/adaptivecard" + conversation + "|POST /v1.0/teams/conversation/replyWithAdaptivecard" + conversation,
		},
		{ids: "PostUserNotification", title: "Post a message to a user", forms: flowBot + "notification/recipienttypes/user", body: "PostNotificationRequest", do: postAsBot(htmlMessage)},
		{ids: "PostChannelNotification", title: "Post a message to a channel", forms: flowBot + "notification/recipienttypes/channel", body: "PostNotificationRequest", takes: "groupId", do: postAsBot(htmlMessage)},
		{
			ids: "PostUserAdaptiveCard", title: "Post a card to a user", forms: flowBot + "adaptivecard/recipienttypes/user",
			body: "PostAdaptiveCardRequest", do: postAsBot(cardMessage), queries: cardIn("PostAdaptiveCardRequest"),
		},
		{
			ids: "PostChannelAdaptiveCard", title: "Post a card to a channel", forms: flowBot + "adaptivecard/recipienttypes/channel",
			body: "PostAdaptiveCardRequest", takes: "groupId", do: postAsBot(cardMessage), queries: cardIn("PostAdaptiveCardRequest"),
		},
		{
			ids: "PostMessageToChannelV3 PostMessageToChannelV2", title: "Post a message to a channel",
			forms: "POST /v3/beta" + channel + "|POST /beta" + channel, to: "POST /v1.0" + channel,
		},
		{
			ids: "PostMessageToChannel", title: "Post a message to a channel (V1)", forms: "POST /beta/groups/{groupId}/channels/{channelId}/chatThreads",
			do: func(x *call) sdk.Value {
				content := x.body.Get("rootMessage").Get("body").Get("content")
				return x.send(x.expand("POST /v1.0"+channel), object("body", object("contentType", "html", "content", content)))
			},
		},
		{
			ids: "PostReplyToMessageV2 PostReplyToMessage", title: "Reply to a message",
			forms: "POST /v2/beta" + channel + "/{messageId}/replies|POST /beta" + channel + "/{messageId}/replies", to: "POST /v1.0" + channel + "/{messageId}/replies",
		},
		{ids: "GetMessagesFromChannel", title: "Get a channel's messages", forms: "GET /beta" + channel, to: "GET /v1.0" + channel, do: func(x *call) sdk.Value {
			page := x.plain()
			return with(page, "value", each(page.Get("value"), channelMessage))
		}},
		{ids: "GetAllTeams", title: "List teams", forms: "GET /beta/me/joinedTeams", to: "GET /v1.0/me/joinedTeams"},
		{ids: "GetTeam", title: "Get a team", forms: "GET /beta/teams/{teamId}", to: "GET /v1.0/teams/{teamId}"},
		{ids: "GetChannelsForGroup", title: "List channels", forms: "GET /beta/groups/{groupId}/channels", to: "GET /v1.0/teams/{groupId}/channels"},
		{ids: "CreateChannel", title: "Create a channel", forms: "POST /beta/groups/{groupId}/channels", to: "POST /v1.0/teams/{groupId}/channels"},
		{ids: "OnNewChannelMessage", title: "When a channel has a new message", forms: "GET /trigger/beta" + channel, mode: sdk.Polls, do: watchChannel},
	}, teamsPeople, teamsQuestions),
}

func cardIn(body string) []sdk.Query {
	return []sdk.Query{{Input: body + "/messageBody", Language: "json"}}
}

// postAsBot serves the older operations, which name their recipient in another way.
func postAsBot(compose func(*call) sdk.Value) func(*call) sdk.Value {
	return func(x *call) sdk.Value {
		location, recipient := "Chat with Flow bot", x.body.Get("recipient").Get("to")
		if recipient.IsNull() {
			location, recipient = "Channel", with(x.body.Get("recipient"), "groupId", x.text("groupId"))
		}
		x.in, x.body = with(x.in, "location", location), with(x.body, "recipient", recipient, "subject", x.body.Get("messageTitle"))
		return postTo(compose)(x)
	}
}

func htmlMessage(x *call) sdk.Value {
	text, mentions := withMentions(x, x.body.Get("messageBody").Text())
	return object("body", object("contentType", "html", "content", text), "mentions", mentions)
}

func cardMessage(x *call) sdk.Value {
	card := x.parsed("the card", x.body.Get("messageBody"))
	return object(
		"body", object("contentType", "html", "content", `<attachment id="card"></attachment>`),
		"attachments", sdk.Array(object("id", "card", "contentType", "application/vnd.microsoft.card.adaptive", "content", string(card.JSON()))),
	)
}

func postTo(compose func(*call) sdk.Value) func(*call) sdk.Value {
	return func(x *call) sdk.Value {
		message, recipient := with(compose(x), "subject", x.body.Get("subject").Text()), x.body.Get("recipient")
		var path, chat string
		switch location := strings.ToLower(x.text("location")); location {
		case "channel":
			path = "/teams/" + x.segment("groupId", recipient.Get("groupId").Text()) + "/channels/" + x.segment("channelId", recipient.Get("channelId").Text()) + "/messages"
			if parent := x.body.Get("parentMessageId").Text(); parent != "" {
				path += "/" + x.segment("parentMessageId", parent) + "/replies"
			}
		case "group chat":
			chat = recipient.Text()
		case "chat with flow bot":
			chat = chatWith(x, strings.Trim(recipient.Text(), "; "))
		default:
			return x.refuse("the location %q is none of Channel, Group chat and Chat with Flow bot", location)
		}
		if path == "" {
			path = "/chats/" + x.segment("recipient", chat) + "/messages"
		}
		posted := x.send("POST /v1.0"+path, message)
		return object("id", posted.Get("id"), "messageLink", posted.Get("webUrl"), "conversationId", cmp.Or(chat, recipient.Get("channelId").Text()))
	}
}

// chatWith returns the id of the chat between the signed-in person and another.
func chatWith(x *call, person string) string {
	x.segment("recipient", person)
	me := x.get("/v1.0/me?$select=id,mail,userPrincipalName")
	for _, name := range pick(me, "id mail userPrincipalName").Members() {
		if strings.EqualFold(name.Text(), person) {
			return selfChat
		}
	}
	x.reads = true // Two people have one such chat, which is returned if it is there.
	chat := x.send("POST /v1.0/chats", object("chatType", "oneOnOne", "members", sdk.Array(member(me.Get("id").Text(), true), member(person, true))))
	x.reads = false
	return chat.Get("id").Text()
}

// channelMessage adds the flag that the connector has in place of Graph's time.
func channelMessage(message sdk.Value) sdk.Value {
	return with(message, "deleted", !blank(message.Get("deletedDateTime")))
}

func watchChannel(x *call) sdk.Value {
	return x.watch(feed{
		// The list takes no filter. It is in the order of each thread's latest change, newest first.
		since: func(string) sdk.Value { return x.get(x.expand("/v1.0"+channel) + "?$top=50&$expand=replies") },
		touched: func(message sdk.Value) time.Time {
			latest := x.timeOf(message, "lastModifiedDateTime")
			for reply := range message.Get("replies").Items() {
				if at := x.timeOf(reply, "lastModifiedDateTime"); at.After(latest) {
					latest = at
				}
			}
			return latest
		},
		stamp: "createdDateTime", key: []string{"id"},
		body: func(items sdk.Value) sdk.Value {
			return each(items, func(message sdk.Value) sdk.Value { return with(channelMessage(message), "replies", "") })
		},
	})
}
