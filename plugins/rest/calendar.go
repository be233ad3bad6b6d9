package main

import (
	"strconv"
	"strings"
	"time"

	"github.com/braidhost/braid/sdk"
)

// calendar serves the calendars and contacts of Office 365 Outlook. The email plugin serves its mail, on the same connection.
// That connection's URL names the mailbox, so the paths here are below it.
var calendar = service{
	names: "office365", title: "Office 365 Outlook", hosts: graphHosts,
	example: withIdentity("https://graph.microsoft.com/v1.0/users/ADDRESS", "https://graph.microsoft.com"),
	rows: append(append(
		eventRows("V4CalendarGetItems V3CalendarGetItem V4CalendarPostItem V4CalendarPatchItem GetEventsCalendarViewV3 CalendarGetOnNewItemsV3 CalendarGetOnUpdatedItemsV3 OnUpcomingEventsV3", 4, event, event),
		eventRows("V3CalendarGetItems V2CalendarGetItem V3CalendarPostItem V3CalendarPatchItem GetEventsCalendarViewV2 CalendarGetOnNewItemsV2 CalendarGetOnUpdatedItemsV2 OnUpcomingEventsV2", 3, classicEvent, numberedEvent)...),
		row{
			ids: "V2CalendarPostItem", title: "Create an event (V2)", forms: "POST /datasets/calendars/v2/tables/{{table}}/items", body: "item",
			do: func(x *call) sdk.Value { return classicEvent(createEvent(x, x.body.Get("IsHtml").Bool())) },
		},
		row{
			ids: "CalendarDeleteItem_V2", title: "Delete an event", forms: "DELETE " + codeless + "/calendars/{{calendar}}/events/{{event}}", to: "DELETE /events/{event}",
		},
		row{ids: "CalendarDeleteItem", title: "Delete an event (V1)", forms: "DELETE /datasets/calendars/tables/{{table}}/items/{{id}}", to: "DELETE /events/{id}"},
		row{ids: "CalendarGetTables_V2", title: "Get calendars", forms: "GET " + codeless + "/calendars", to: "GET /calendars?$skip={skip}&$top={top}256&$orderby={orderBy}"},
		row{ids: "RespondToEvent_V2", title: "Respond to an invitation", forms: "POST " + codeless + "/events/{event_id}/{response}", to: "POST /events/{event_id}/{response}"},
		row{ids: "ContactGetItems_V2", title: "Get contacts", forms: "GET " + codeless + contacts, to: "GET " + contactsBelow + "?$filter&$orderby&$top&$skip"},
		row{ids: "ContactGetItem_V2", title: "Get a contact", forms: "GET " + codeless + contacts + "/{{id}}", to: "GET " + contactsBelow + "/{id}"},
		row{ids: "ContactPostItem_V2", title: "Create a contact", forms: "POST " + codeless + contacts, to: "POST " + contactsBelow, body: "item"},
		row{ids: "ContactPatchItem_V2", title: "Update a contact", forms: "PATCH " + codeless + contacts + "/{{id}}", to: "PATCH " + contactsBelow + "/{id}", body: "item"},
		row{ids: "ContactDeleteItem_V2", title: "Delete a contact", forms: "DELETE " + codeless + contacts + "/{{id}}", to: "DELETE " + contactsBelow + "/{id}"},
		row{ids: "SetAutomaticRepliesSetting_V2", title: "Set automatic replies", forms: "PATCH " + codeless + "/mailboxSettings", to: "PATCH /mailboxSettings", reads: true},
		row{ids: "ExportEmail_V2", title: "Export an email", forms: "GET /codeless/beta/me/messages/{messageId}/$value", takes: "mailboxAddress", do: exportMail},
		graphRequestRow("HttpRequest", "POST /codeless/httprequest", true),
	),
}

const (
	codeless      = "/codeless/v1.0/me"
	contacts      = "/contactFolders/{{folder}}/contacts"
	contactsBelow = "/contactFolders/{folder}/contacts"
	eventQuery    = "$filter&$orderby&$top={$top}256&$skip"
	// inUTC keeps Graph from answering a write in the event's own zone.
	inUTC = `outlook.timezone="UTC"`
)

// eventRows describes one version of the operations on events. Some of them are numbered one lower than the others.
// inList is the shape that the triggers and Get events give.
func eventRows(ids string, version int, shape, inList func(sdk.Value) sdk.Value) []row {
	id, upper, lower := strings.Fields(ids), "/v"+strconv.Itoa(version), "/v"+strconv.Itoa(version-1)
	in := func(version string) string { return " /datasets/calendars" + version + "/tables/{{table}}" }
	label := " (V" + strconv.Itoa(version) + ")"
	list := func(x *call, shape func(sdk.Value) sdk.Value, path string) sdk.Value {
		x.get(path)
		page := x.pages()
		return object("value", each(page.Get("value"), shape), "@odata.nextLink", page.Get("@odata.nextLink"))
	}
	return []row{
		{ids: id[0], title: "Get events" + label, forms: "GET" + in(upper) + "/items", takes: "$filter $orderby $top $skip", do: func(x *call) sdk.Value {
			return list(x, inList, calendarOf(x, "table")+x.expand("/events?"+eventQuery))
		}},
		{ids: id[1], title: "Get an event" + label, forms: "GET" + in(lower) + "/items/{{id}}", to: "GET /events/{id}", do: func(x *call) sdk.Value { return shape(x.plain()) }},
		{ids: id[2], title: "Create an event" + label, forms: "POST" + in(upper) + "/items", body: "item", do: func(x *call) sdk.Value { return shape(createEvent(x, true)) }},
		{ids: id[3], title: "Update an event" + label, forms: "PATCH" + in(upper) + "/items/{{id}}", to: "PATCH /events/{id}", body: "item", do: func(x *call) sdk.Value {
			return shape(x.send(x.expand(x.to), graphEvent(x, true), "Prefer", inUTC))
		}},
		{
			ids: id[4], title: "Get a calendar view" + label, forms: "GET /datasets/calendars" + lower + "/tables/items/calendarview",
			takes: "calendarId startDateTimeUtc endDateTimeUtc startDateTimeOffset endDateTimeOffset $filter $orderby $top $skip", refusals: []sdk.Refusal{never("search", "Graph cannot search a calendar view; use $filter")},
			do: func(x *call) sdk.Value {
				return list(x, shape, calendarOf(x, "calendarId")+x.expand("/calendarView?startDateTime={startDateTimeUtc}&endDateTime={endDateTimeUtc}"+
					"&startDateTime={startDateTimeOffset}&endDateTime={endDateTimeOffset}&"+eventQuery))
			},
		},
		{ids: id[5], title: "When an event is created" + label, forms: "GET" + in(lower) + "/onnewitems", mode: sdk.Polls, do: watchEvents(inList, "createdDateTime")},
		{ids: id[6], title: "When an event is modified" + label, forms: "GET" + in(lower) + "/onupdateditems", mode: sdk.Polls, do: watchEvents(inList, "lastModifiedDateTime")},
		{ids: id[7], title: "When an event is about to start" + label, forms: "GET " + lower + "/Events/OnUpcomingEvents", takes: "table lookAheadTimeInMinutes", mode: sdk.Polls, do: watchUpcoming(inList)},
	}
}

// calendarOf gives the path of the calendar that a parameter names by its id. "Calendar" is the main one.
func calendarOf(x *call, parameter string) string {
	if strings.EqualFold(x.text(parameter), "Calendar") {
		return "/calendar"
	}
	return x.expand("/calendars/{" + parameter + "}")
}

func watchEvents(shape func(sdk.Value) sdk.Value, stamp string) func(*call) sdk.Value {
	return func(x *call) sdk.Value {
		return x.watch(feed{
			since: func(from string) sdk.Value {
				return x.get(calendarOf(x, "table") + "/events?$top=100&$orderby=" + stamp + "&$filter=" + escape(stamp+" ge "+from))
			},
			ordered: true, stamp: stamp, key: []string{"id", stamp},
			body: func(items sdk.Value) sdk.Value { return object("value", each(items, shape)) },
		})
	}
}

// watchUpcoming fires once for each start, so again for an event that has been moved.
func watchUpcoming(shape func(sdk.Value) sdk.Value) func(*call) sdk.Value {
	return func(x *call) sdk.Value {
		minutes, given := x.in.Get("lookAheadTimeInMinutes").Int()
		if !given {
			minutes = 15
		}
		until := time.Now().Add(time.Duration(minutes) * time.Minute).UTC().Format(time.RFC3339)
		return x.watch(feed{
			since: func(from string) sdk.Value {
				var events []sdk.Value
				for _, e := range x.allPages(x.get(calendarOf(x, "table") + "/calendarView?$top=100&startDateTime=" + from + "&endDateTime=" + until)) {
					if !e.Get("isCancelled").Bool() {
						events = append(events, with(e, "begins", withOffset(e.Get("start"))))
					}
				}
				return object("value", sdk.Array(events...))
			},
			stamp: "begins", key: []string{"id", "begins"},
			body: func(items sdk.Value) sdk.Value { return object("value", each(items, shape)) },
		})
	}
}

func exportMail(x *call) sdk.Value {
	q := x.prepare(x.expand("GET /messages/{messageId}/$value"), sdk.Value{})
	if x.text("mailboxAddress") != "" {
		q.URL, q.Follow = "", x.expand("/v1.0/users/{mailboxAddress}")+q.URL
	}
	q.Raw = true
	return x.exchange(q)
}

func createEvent(x *call, html bool) sdk.Value {
	path, given := calendarOf(x, "table")+"/events", graphEvent(x, html)
	x.reads = true // Graph makes one event for each transactionId.
	return x.send("POST "+path, with(given, "transactionId", guid(x.step.TrackingID)), "Prefer", inUTC)
}
