package main

import (
	"html"
	"strconv"
	"strings"

	"github.com/braidhost/braid/sdk"
)

// teamsPeople holds the operations on members, chats and meetings.
var teamsPeople = []row{
	{ids: "AtMentionUser", title: "Get a token that mentions a user", forms: "GET /v1.0/users/{userId}", to: "?$select=id", do: func(x *call) sdk.Value {
		return object("atMention", "<at>"+x.plain().Get("id").Text()+"</at>")
	}},
	{ids: "AddMemberToTeam", title: "Add a member to a team", forms: "POST /beta/teams/{teamId}/members", do: func(x *call) sdk.Value {
		return x.send(x.expand("POST /v1.0/teams/{teamId}/members"), member(x.body.Get("userId").Text(), x.body.Get("owner").Bool()))
	}},
	{ids: "GetTags", title: "List a team's tags", forms: "GET /beta/teams/{groupId}/tags", to: "GET /v1.0/teams/{groupId}/tags"},
	{ids: "CreateChat", title: "Create a chat", forms: "POST /beta/chats", body: "item", do: createChat},
	{ids: "CreateTeamsMeeting", title: "Create a meeting", forms: "POST /v1.0/me/calendars/{calendarid}/events", body: "item", do: createMeeting},
	graphRequestRow("HttpRequest", "POST /httprequest", false),
}

func member(person string, owner bool) sdk.Value {
	var roles []sdk.Value
	if owner {
		roles = append(roles, sdk.String("owner"))
	}
	return object("@odata.type", "#microsoft.graph.aadUserConversationMember", "roles", sdk.Array(roles...),
		"user@odata.bind", "https://graph.microsoft.com/v1.0/users("+quoted(person)+")")
}

func createChat(x *call) sdk.Value {
	people := listed(x.body.Get("members").Text())
	if len(people) == 1 {
		return object("id", chatWith(x, people[0]))
	}
	me := x.get("/v1.0/me?$select=id,userPrincipalName")
	members := []sdk.Value{member(me.Get("id").Text(), true)}
	for _, person := range people {
		if person != me.Get("id").Text() && !strings.EqualFold(person, me.Get("userPrincipalName").Text()) {
			members = append(members, member(person, true))
		}
	}
	return pick(x.send("POST /v1.0/chats", with(pick(x.body, "topic"), "chatType", "group", "members", sdk.Array(members...))), "id")
}

func createMeeting(x *call) sdk.Value {
	given, zone := x.body, x.body.Get("timeZone").Text()
	meeting := with(pick(given, "subject location importance isAllDay reminderMinutesBeforeStart isReminderOn showAs responseRequested"),
		"body", object("contentType", "html", "content", given.Get("body").Get("content")), "attendees", attendees(given),
		"start", graphTime(given.Get("start").Get("dateTime").Text(), zone), "end", graphTime(given.Get("end").Get("dateTime").Text(), zone),
		"isOnlineMeeting", true, "onlineMeetingProvider", "teamsForBusiness", "transactionId", guid(x.step.TrackingID))
	if pattern, span := given.Get("recurrence").Get("pattern"), given.Get("recurrence").Get("range"); !blank(pattern.Get("type")) {
		ends := map[bool]string{true: "noEnd", false: "endDate"}[blank(span.Get("endDate"))]
		meeting = with(meeting, "recurrence", object("pattern", pattern, "range", with(span, "type", ends)))
	}
	x.reads = true // Graph makes one event for each transactionId.
	return with(x.send("POST /v1.0/me"+calendarOf(x, "calendarid")+"/events", meeting), "timeZone", zone)
}

// withMentions looks up each <at>USER</at> in a message. It returns the message as Graph takes it, and its mentions or null.
func withMentions(x *call, message string) (string, sdk.Value) {
	var text strings.Builder
	var mentions []sdk.Value
	for !x.failed() {
		before, rest, _ := strings.Cut(message, "<at>")
		person, after, found := strings.Cut(rest, "</at>")
		if !found {
			break
		}
		user := x.get("/v1.0/users/" + x.segment("the user to mention", person) + "?$select=id,displayName")
		name := user.Get("displayName").Text()
		text.WriteString(before + `<at id="` + strconv.Itoa(len(mentions)) + `">` + html.EscapeString(name) + "</at>")
		mentions = append(mentions, object("id", sdk.Int(int64(len(mentions))), "mentionText", name,
			"mentioned", object("user", pick(user, "id displayName"))))
		message = after
	}
	if mentions == nil {
		return message, sdk.Value{}
	}
	return text.String() + message, sdk.Array(mentions...)
}
