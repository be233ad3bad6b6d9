package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
)

const standUp = `{"subject": "S", "start": "2026-01-05T09:00:00", "end": "2026-01-05T09:15:00", "timeZone": "UTC", "requiredAttendees": "a@x", "importance": "Low"}`

func init() {
	samples["office365"] = `{"item": ` + standUp + `, "table": "1", "calendarId": "1", "startDateTimeUtc": "2026-01-01", "endDateTimeUtc": "2026-02-01",
		"response": "accept", "Uri": "https://graph.microsoft.com/v1.0/me/messages", "body": {"comment": "Yes"}}`
	samples["office365 ContactPostItem_V2"], samples["office365 ContactPatchItem_V2"] = `{"item": {"givenName": "A"}}`, `{"item": {"givenName": "A"}}`
	samples["office365 SetAutomaticRepliesSetting_V2"] = `{"body": {"automaticRepliesSetting": {"status": "disabled"}}}`
	samples["onedriveforbusiness"] = `{"path": "/a.txt", "type": "View"}`
	samples["office365groups"] = `{"userUpn": "a@x", "Uri": "groups"}`
	samples["office365users HttpRequest"], samples["teams HttpRequest"] = `{"Uri": "users"}`, `{"Uri": "me/joinedTeams"}`
	samples["webcontents"] = `{"request": {"method": "GET", "url": "/v1.0/users"}}`
	samples["teams AddMemberToTeam"] = `{"body": {"userId": "a@x", "owner": false}}`
	samples["teams CreateChat"] = `{"item": {"topic": "T", "members": "a@x;b@x"}}`
	samples["teams PostMessageToChannel"] = `{"body": {"rootMessage": {"body": {"content": "Hi", "contentType": 1}}}}`
	samples["teams CreateTeamsMeeting"] = `{"item": {"subject": "S", "body": {"content": "B"}, "timeZone": "UTC", "requiredAttendees": "a@x",
		"start": {"dateTime": "2026-01-05T09:00:00"}, "end": {"dateTime": "2026-01-05T10:00:00"}}}`
	samples["sharepointonline DeleteAttachment"] = `{"attachmentId": "a.txt"}`
	samples["sharepointonline CreateNewFolder"] = `{"parameters": {"path": "a/b"}}`
	samples["excelonlinebusiness CreateWorksheet"] = `{"body": {"name": "N"}}`
	// These need the host's approval page, and host/test/e2e runs a card.
	for _, r := range teamsQuestions {
		scripted = append(scripted, "teams "+r.ids)
	}
	scripted = append(scripted, "excelonlinebusiness GetItem", "excelonlinebusiness PatchItem", "commondataservice SubscribeWebhookTrigger")
}

// scenario is a call, the exchanges that it must make, and a pattern for the body that it must give.
type scenario struct {
	operation, inputs, want string
	exchanges               []exchange
}

func play(t *testing.T, scenarios ...scenario) {
	for _, c := range scenarios {
		t.Run(c.operation, func(t *testing.T) {
			o := run(t, script(t, c.exchanges...), step(c.operation, c.inputs))
			if problem, refused := strings.CutPrefix(c.want, "fails: "); refused {
				if got := fmt.Sprint(o.Code, " ", o.Error); !o.Failed || !matches(problem, got) {
					t.Errorf("got %s, want %s", got, c.want)
				}
				return
			}
			var body json.RawMessage
			o.Body(t, &body)
			if !matches(c.want, string(body)) {
				t.Errorf("got  %s\nwant %s", body, c.want)
			}
		})
	}
}

// poll is the exchanges of one poll, and a pattern for its events, joined by line breaks.
type poll struct {
	want      string
	exchanges []exchange
}

func playPolls(t *testing.T, operation, inputs string, polls ...poll) {
	t.Helper()
	c := step(operation, inputs)
	c.Poll, c.Workflow = true, "O'Neil"
	for i, p := range polls {
		o := script(t, p.exchanges...).Call(t, c)
		if got := strings.Join(o.Events, "\n"); o.Failed || !matches(p.want, got) || len(o.Events) > strings.Count(p.want, "\n")+1 {
			t.Errorf("poll %d gave %s (%v), want %s", i, got, o.Error, p.want)
		}
		c.State = o.State
	}
}

func TestCalendar(t *testing.T) {
	const stored = `{"id": "e", "subject": "S", "showAs": "workingElsewhere", "start": {"dateTime": "2026-01-05T08:00:00.0000000", "timeZone": "UTC"},
		"attendees": [{"type": "required", "emailAddress": {"address": "a@x"}}, {"type": "optional", "emailAddress": {"address": "b@x"}}],
		"recurrence": {"pattern": {"type": "absoluteMonthly"}, "range": {"type": "numbered", "numberOfOccurrences": 3}}}`
	const berlin = "(UTC+01:00) Amsterdam, Berlin"
	zones := exchange{"GET /outlook/supportedTimeZones", `{"value": [{"alias": "W. Europe Standard Time", "displayName": "` + berlin + `"}]}`}
	play(t,
		scenario{"office365 V4CalendarPostItem", `{"table": "c=", "item": {"subject": "S", "start": "2026-01-05T09:00:00", "end": "2026-01-05T11:00:00+02:00",
			"timeZone": "` + berlin + `", "optionalAttendees": "a@x; b@x", "recurrence": "weekly", "numberOfOccurences": 3}}`,
			`*"start":"2026-01-05T08:00:00.0000000","timeZone":"UTC","startWithTimeZone":"2026-01-05T08:00:00+00:00"*"recurrence":"monthly","numberOfOccurences":3,"requiredAttendees":"a@x;","optionalAttendees":"b@x;"*`,
			[]exchange{zones, {`POST /calendars/c%3D/events {"subject":"S","start":{"dateTime":"2026-01-05T09:00:00","timeZone":"W. Europe Standard Time"},` +
				`"end":{"dateTime":"2026-01-05T09:00:00","timeZone":"UTC"},"attendees":[{"type":"optional","emailAddress":{"address":"a@x"}},*"b@x"}}],` +
				`"recurrence":{"pattern":{"type":"weekly",*"daysOfWeek":["monday"]},"range":{"startDate":"2026-01-05","type":"numbered","numberOfOccurrences":3}},"transactionId":"*"}`, stored}}},
		scenario{"office365 V4CalendarPostItem", `{"table": "c", "item": {"timeZone": "(UTC) Nowhere"}}`, "fails: *no time zone*", []exchange{zones}},
		scenario{"office365 V3CalendarGetItems", `{"table": "Calendar"}`, `{"value":[{"Id":"e","Subject":"S","ShowAs":4,*"Start":"2026-01-05T08:00:00+00:00"*"NumberOfOccurrences":3*`,
			[]exchange{{"GET /calendar/events?$top=256", `{"value": [` + stored + `]}`}}},
		scenario{"office365 GetEventsCalendarViewV3", `{"calendarId": "c", "search": "x"}`, "fails: *cannot search*", nil},
		scenario{"office365 HttpRequest", `{"Uri": "https://graph.microsoft.com/v1.0/me/messages?$top=1", "Method": "GET"}`, `{"value":[]}`, []exchange{{"GET /messages?$top=1", `{"value":[]}`}}},
		scenario{"office365users HttpRequest", `{"Uri": "https://elsewhere//v1.0/users"}`, `{"value":[]}`, []exchange{{"GET /v1.0/users", `{"value":[]}`}}},
		scenario{"webcontents InvokeHttp", `{"request": {"method": "put", "url": "https://elsewhere/a?b=1", "body": "x"}}`, `{}`, []exchange{{"PUT /a?b=1 x", `{}`}}},
	)
}

func TestAnUpcomingEventFiresOnceForEachStart(t *testing.T) {
	view := func(minutes ...time.Duration) []exchange {
		var events []string
		for _, m := range minutes {
			at := time.Now().Truncate(time.Hour).Add(time.Hour + m*time.Minute).UTC().Format(localTime)
			events = append(events, `{"id": "e", "start": {"dateTime": "`+at+`.0000000", "timeZone": "UTC"}}`)
		}
		return []exchange{{"GET /calendars/c/calendarView?$top=100&startDateTime=*&endDateTime=*", `{"value": [` + strings.Join(events, ",") + `]}`}}
	}
	const fired = `*"value":[{"id":"e"*`
	playPolls(t, "office365 OnUpcomingEventsV3", `{"table": "c", "lookAheadTimeInMinutes": 120}`, poll{"", view()}, poll{fired, view(10)}, poll{"", view(10)}, poll{fired, view(20)})
}

func TestExcel(t *testing.T) {
	const (
		book  = `"drive": "d", "file": "/A b/c.xlsx", "table": "{T}"`
		table = "/v1.0/drives/d/root:/A%20b/c.xlsx:/workbook/tables/%7BT%7D"
	)
	names := exchange{"GET " + table + "/columns?$select=name", `{"value": [{"name": "No."}, {"name": "Who"}, {"name": "Due"}]}`}
	cells := exchange{"GET " + table + "/dataBodyRange?$select=values*", `{"values": [[10, "O'Neil", 46023.5], [9, "Ann", ""], [11, "o'neil jr", 1]]}`}
	dated := exchange{cells.request + ",numberFormat", `{"values": [[10, "A", 46023.5]], "numberFormat": [["0 \"days\";[Red]0", "General", "m/d/yyyy"]]}`}
	play(t,
		scenario{"excelonlinebusiness GetItems", `{` + book + `, "$filter": "startswith(Who, 'O''Neil')", "$orderby": "No. desc", "$select": "Who"}`,
			`{"value":[{"Who":"o'neil jr"},{"Who":"O'Neil"}]}`, []exchange{names, cells}},
		scenario{"excelonlinebusiness GetItems", `{` + book + `, "$orderby": "No_x002e_", "$top": 1}`, `{"value":[{"No_x002e_":"9","Who":"Ann","Due":""}]}`, []exchange{names, cells}},
		scenario{"excelonlinebusiness GetItems", `{` + book + `, "dateTimeFormat": "ISO 8601"}`, `{"value":[{"No_x002e_":"10","Who":"A","Due":"2026-01-01T12:00:00.000Z"}]}`, []exchange{names, dated}},
		scenario{"excelonlinebusiness GetItems", `{` + book + `, "$filter": "Who eq 'a' or Who eq 'b'"}`, "fails: *one comparison*", []exchange{names}},
		scenario{"excelonlinebusiness GetItem", `{` + book + `, "idColumn": "No.", "id": "9"}`, `*"Who":"Ann"*`, []exchange{names, cells}},
		scenario{"excelonlinebusiness PatchItem", `{` + book + `, "idColumn": "No.", "id": "8", "item": {}}`, "fails: NotFound*", []exchange{names, cells}},
		scenario{"excelonlinebusiness PatchItem", `{` + book + `, "idColumn": "No.", "id": "9", "item": {"who": "=1+1"}}`, `*"Who":"=1+1"*`,
			[]exchange{names, cells, {"PATCH " + table + `/rows/itemAt(index=1) {"values":[[null,"'=1+1",null]]}`, `{"values": [[9, "=1+1", ""]]}`}}},
		scenario{"excelonlinebusiness AddRowV2", `{` + book + `, "item": {"Due": "-3", "No_x002e_": 12}}`, `{"No_x002e_":"12","Who":"","Due":"-3"}`,
			[]exchange{names, {"POST " + table + `/rows {"values":[[12,null,"-3"]]}`, `{"values": [[12, "", -3]]}`}}},
		scenario{"excelonlinebusiness AddRowV2", `{` + book + `, "item": {"Whom": "A"}}`, `fails: *no column "Whom"*`, []exchange{names}},
	)
}

func TestAMentionNamesItsUser(t *testing.T) {
	play(t, scenario{"teams PostMessageToConversation", `{"location": "Group chat", "body": {"recipient": "c", "messageBody": "Hi <at>a@x</at>!"}}`, `{"id":"m"*`, []exchange{
		{"GET /v1.0/users/a%40x?$select=id,displayName", `{"id": "u", "displayName": "A & B"}`},
		{`POST /v1.0/chats/c/messages {"body":{"contentType":"html","content":"Hi <at id=\"0\">A &amp; B</at>!"},"mentions":[{"id":0,"mentionText":"A & B","mentioned":{"user":{"id":"u",*`, `{"id": "m"}`},
	}})
}

func TestLibraries(t *testing.T) {
	const link = `{"link": {"webUrl": "u"}}`
	play(t,
		scenario{"onedriveforbusiness CreateShareLinkV2", `{"id": "L2EgYi9jLnR4dA==", "type": "Edit"}`, `{"WebUrl":"u"}`,
			[]exchange{{`POST /root:/a%20b/c.txt:/createLink {"type":"edit","scope":"organization"}`, link}}},
		scenario{"onedriveforbusiness CreateShareLinkV2", `{"id": "b!d.01A", "type": "View", "scope": "Anonymous"}`, `{"WebUrl":"u"}`,
			[]exchange{{`POST /items/01A/createLink {"type":"view","scope":"anonymous"}`, link}}},
		scenario{"sharepointonline CheckInFile", `{` + orders + `, "id": 3, "parameter": {"comment": "it's done", "checkinType": 1}}`, ``,
			[]exchange{{"POST " + ordersPath + "/items(3)/File/CheckIn(comment=@c,checkintype=@t)?@c='it''s done'&@t=1", "{}"}}},
		scenario{"sharepointonline CreateNewFolder", `{` + orders + `, "parameters": {"path": "a/b#"}}`, `*"{IsFolder}":true*`, []exchange{
			columns, {"GET " + ordersPath + "/RootFolder?*", `{"ServerRelativeUrl": "/sites/a b/Docs"}`},
			{"POST */folders/AddUsingPath(*)?@p='/sites/a b/Docs/a'", "{}"}, {"POST */folders/AddUsingPath(*)?@p='/sites/a b/Docs/a/b#'", "{}"},
			{"GET */ListItemAllFields?$select=Id&@p='/sites/a b/Docs/a/b#'", `{"Id": 4}`}, {"GET " + ordersPath + "/items(4)?*", `{"ID": 4, "FSObjType": 1}`},
		}},
	)
}

func TestDataverseWebhooksArePolled(t *testing.T) {
	now, earlier := time.Now().UTC().Format(time.RFC3339), time.Now().Add(-time.Hour).UTC().Format(time.RFC3339)
	added := fmt.Sprintf(`{"accountid": "1", "@odata.etag": "a", "createdon": %q, "modifiedon": %[1]q}`, now)
	changed := fmt.Sprintf(`{"accountid": "2", "@odata.etag": "b", "createdon": %q, "modifiedon": %q}`, earlier, now)
	page := func(rows string) []exchange {
		return []exchange{
			{"GET /api/data/v9.2/EntityDefinitions(LogicalName=%27account%27)?*", `{"EntitySetName": "accounts", "PrimaryIdAttribute": "accountid"}`},
			{"GET /api/data/v9.2/WhoAmI", `{"UserId": "u"}`},
			{"GET /api/data/v9.2/accounts?$filter=modifiedon ge * and (a eq 1 or b eq 2) and _ownerid_value eq u&*", `{"value": [` + rows + `]}`},
		}
	}
	inputs := func(more string) string {
		return `{"subscriptionRequest": {"entityname": "account", "scope": 1, "filterexpression": "a eq 1 or b eq 2", ` + more + `}}`
	}
	const trigger, update = "commondataservice SubscribeWebhookTrigger", `*"ItemInternalId":"2"*"SdkMessage":"Update"}}`
	both := page(added + "," + changed)
	playPolls(t, trigger, inputs(`"message": 4`), poll{"", page("")}, poll{`*"ItemInternalId":"1"*"SdkMessage":"Create"}}` + "\n" + update, both}, poll{"", both})
	playPolls(t, trigger, inputs(`"message": 3`), poll{"", page("")}, poll{update, both})
	play(t, scenario{trigger, inputs(`"message": 2`), "fails: *deleted row*", nil}, scenario{trigger, inputs(`"message": 3, "filteringattributes": "name"`), "fails: *which columns*", nil})
}
