package main

import (
	"slices"
	"testing"
)

func TestAFeedThatHasMovedIsFollowed(t *testing.T) {
	const step, inputs = "rss ListFeedItems", `{"feedUrl": "https://service/old"}`
	play(t,
		scenario{step, inputs, `[{"id":"a"*`, []exchange{
			{"GET /old", "301|Location=/news/|"}, {"GET /news/", "302|Location=feed|"},
			{"GET /news/feed", "Content-Type=text/xml|<rss><channel><item><guid>a</guid></item></channel></rss>"},
		}},
		scenario{step, inputs, "fails: Moved*", slices.Repeat([]exchange{{"GET /old", "301|Location=/old|"}}, 6)},
	)
}

func TestAMessageToWhoeverSignedInGoesToTheirOwnChat(t *testing.T) {
	play(t, scenario{"teams PostMessageToConversation", `{"location": "Chat with Flow bot", "body": {"recipient": "Ann@example.com;", "messageBody": "Hi"}}`,
		`{"id":"2","conversationId":"48:notes"}`,
		[]exchange{{"GET /v1.0/me?*", `{"id": "me", "mail": "ann@example.com"}`}, {"POST /v1.0/chats/48%3Anotes/messages *", `{"id": "2"}`}}})
}

func TestChannelMessagesSayWhetherTheyAreDeleted(t *testing.T) {
	play(t, scenario{"teams GetMessagesFromChannel", `{"groupId": "g", "channelId": "c"}`, `*"deleted":false}*"deleted":true}]}`,
		[]exchange{{"GET /v1.0/teams/g/channels/c/messages", `{"value": [{"id": "1"}, {"id": "2", "deletedDateTime": "2026-01-01T00:00:00Z"}]}`}}})
}

func TestJiraLabelsMayBeText(t *testing.T) {
	play(t, scenario{"jira CreateIssue_V3", `{"projectKey": "OPS", "item": {"fields": {"labels": "a, b"}}}`, `{}`,
		[]exchange{{`POST /rest/api/2/issue *"labels":["a","b"]*`, `201|{}`}}})
}

func TestWhatExcelWouldRunIsMarkedAsText(t *testing.T) {
	for text, want := range map[string]bool{
		"=1": true, "+A1": true, "- call back": true, "-1+2": true, "@ann": true, "+41 79 123": true,
		"-3": false, "-1e3": false, "-$1,200.50": false, "+5%": false, "a=b": false, "": false,
	} {
		if readsAsFormula(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
