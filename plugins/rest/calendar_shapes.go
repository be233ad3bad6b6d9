package main

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/braidhost/braid/sdk"
)

// withOffset writes one of Graph's times with its offset. It is empty for a time that is not in UTC, which Graph gives unless it is asked.
func withOffset(at sdk.Value) string {
	parsed, err := time.Parse(localTime, at.Get("dateTime").Text())
	if err != nil || at.Get("timeZone").Text() != "UTC" {
		return ""
	}
	return parsed.Format(localTime) + "+00:00"
}

// event gives one of Graph's events the shape of the connector's latest version.
func event(e sdk.Value) sdk.Value {
	repeats, span := e.Get("recurrence").Get("pattern").Get("type").Text(), e.Get("recurrence").Get("range")
	shaped := with(pick(e, "id subject createdDateTime lastModifiedDateTime seriesMasterId iCalUId categories webLink importance isAllDay "+
		"reminderMinutesBeforeStart isReminderOn showAs responseRequested sensitivity"),
		"start", e.Get("start").Get("dateTime"), "end", e.Get("end").Get("dateTime"), "timeZone", e.Get("start").Get("timeZone"),
		"startWithTimeZone", withOffset(e.Get("start")), "endWithTimeZone", withOffset(e.Get("end")),
		"body", sdk.String(e.Get("body").Get("content").Text()), "isHtml", e.Get("body").Get("contentType").Text() == "html",
		"responseType", e.Get("responseStatus").Get("response"), "responseTime", e.Get("responseStatus").Get("time"),
		"organizer", e.Get("organizer").Get("emailAddress").Get("address"), "location", sdk.String(e.Get("location").Get("displayName").Text()),
		"recurrence", cmp.Or(strings.ToLower(strings.TrimPrefix(strings.TrimPrefix(repeats, "absolute"), "relative")), "none"))
	switch span.Get("type").Text() {
	case "endDate":
		shaped = with(shaped, "recurrenceEnd", span.Get("endDate"))
	case "numbered":
		shaped = with(shaped, "numberOfOccurences", span.Get("numberOfOccurrences"))
	}
	for _, kind := range attendeeTypes {
		var addresses strings.Builder
		for person := range e.Get("attendees").Items() {
			if person.Get("type").Text() == kind {
				addresses.WriteString(person.Get("emailAddress").Get("address").Text() + ";")
			}
		}
		shaped = with(shaped, kind+"Attendees", sdk.String(addresses.String()))
	}
	return shaped
}

// classicNames holds the fields that the older versions call by another name, and not only with a capital. An empty one they lack.
var classicNames = map[string]string{
	"createdDateTime": "DateTimeCreated", "lastModifiedDateTime": "DateTimeLastModified", "reminderMinutesBeforeStart": "Reminder",
	"numberOfOccurences": "NumberOfOccurrences", "startWithTimeZone": "Start", "endWithTimeZone": "End",
	"start": "", "end": "", "isReminderOn": "", "sensitivity": "",
}

func capital(text string) string {
	return strings.ToUpper(text[:min(1, len(text))]) + text[min(1, len(text)):]
}

// classicEvent gives an event the shape of the versions before the latest.
func classicEvent(e sdk.Value) sdk.Value {
	var members []sdk.Member
	for name, v := range event(e).Members() {
		if numberedChoices[capital(name)] != "" {
			v = sdk.String(capital(v.Text()))
		}
		if other, renamed := classicNames[name]; renamed {
			name = other
		}
		if name != "" {
			members = append(members, sdk.M(capital(name), v))
		}
	}
	return sdk.Object(members...)
}

// numberedChoices lists the values of each choice in the order of their numbers. One that is not there is -1.
var numberedChoices = map[string]string{
	"Importance": "Low Normal High", "ShowAs": "Free Tentative Busy Oof WorkingElsewhere", "Recurrence": "None Daily Weekly Monthly Yearly",
	"ResponseType": "None Organizer TentativelyAccepted Accepted Declined NotResponded",
}

// numberedEvent is classicEvent with a number for each choice.
func numberedEvent(e sdk.Value) sdk.Value {
	var members []sdk.Member
	for name, v := range classicEvent(e).Members() {
		if choices := numberedChoices[name]; choices != "" {
			v = sdk.Int(int64(slices.Index(strings.Fields(choices), v.Text())))
		}
		members = append(members, sdk.M(name, v))
	}
	return sdk.Object(members...)
}

// graphEvent gives the step's event Graph's shape, with only the fields that it has.
func graphEvent(x *call, html bool) sdk.Value {
	given, zone := x.body, zoneAlias(x, x.body.Get("timeZone").Text())
	e := with(pick(given, "subject isAllDay reminderMinutesBeforeStart isReminderOn responseRequested"),
		"start", graphTime(given.Get("start").Text(), zone), "end", graphTime(given.Get("end").Text(), zone), "attendees", attendees(given))
	for name, v := range pick(given, "importance showAs sensitivity").Members() {
		e = with(e, name, strings.ToLower(v.Text()[:1])+v.Text()[1:])
	}
	if !blank(given.Get("Reminder")) {
		e = with(e, "reminderMinutesBeforeStart", given.Get("Reminder"))
	}
	if !blank(given.Get("location")) {
		e = with(e, "location", object("displayName", given.Get("location").Text()))
	}
	if !blank(given.Get("body")) {
		e = with(e, "body", object("contentType", map[bool]string{true: "html", false: "text"}[html], "content", given.Get("body").Text()))
	}
	return with(e, "recurrence", recurrence(x, given))
}

// zoneAlias turns a name as the designer lists it, such as "(UTC+01:00) Amsterdam, Berlin", into the one that Graph takes.
func zoneAlias(x *call, name string) string {
	if !strings.HasPrefix(name, "(") {
		return cmp.Or(name, "UTC")
	}
	for zone := range x.get("/outlook/supportedTimeZones").Get("value").Items() {
		if strings.EqualFold(zone.Get("displayName").Text(), name) {
			return zone.Get("alias").Text()
		}
	}
	x.refuse("the mailbox knows no time zone %q; use a Windows name, such as W. Europe Standard Time", name)
	return ""
}

const localTime = "2006-01-02T15:04:05"

// graphTime reads a time in a zone, unless it has an offset of its own.
func graphTime(text, zone string) sdk.Value {
	if text == "" {
		return sdk.Value{}
	}
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		text, zone = at.UTC().Format(localTime), "UTC"
	}
	return object("dateTime", text, "timeZone", zone)
}

var attendeeTypes = []string{"required", "optional", "resource"}

// attendees is null if the event names none.
func attendees(given sdk.Value) sdk.Value {
	var all []sdk.Value
	for _, kind := range attendeeTypes {
		for _, address := range listed(given.Get(kind + "Attendees").Text()) {
			all = append(all, object("type", kind, "emailAddress", object("address", address)))
		}
	}
	if all == nil {
		return sdk.Value{}
	}
	return sdk.Array(all...)
}

func recurrence(x *call, given sdk.Value) sdk.Value {
	kind, start := strings.ToLower(given.Get("recurrence").Text()), given.Get("start").Text()
	if kind == "" || kind == "none" {
		return sdk.Value{}
	}
	date := func(text string) string { return text[:min(len(text), len(time.DateOnly))] }
	day, err := time.Parse(time.DateOnly, date(start))
	if err != nil {
		return x.refuse("a recurring event needs a start such as 2026-01-31T09:00:00, and not %.40q", start)
	}
	pattern := object("type", kind, "interval", sdk.Int(1))
	switch kind {
	case "weekly":
		days := given.Get("selectedDaysOfWeek")
		if days.Len() == 0 {
			days = sdk.Array(sdk.String(day.Weekday().String()))
		}
		pattern = with(pattern, "daysOfWeek", each(days, func(name sdk.Value) sdk.Value { return sdk.String(strings.ToLower(name.Text())) }))
	case "monthly":
		pattern = with(pattern, "type", "absoluteMonthly", "dayOfMonth", sdk.Int(int64(day.Day())))
	case "yearly":
		pattern = with(pattern, "type", "absoluteYearly", "dayOfMonth", sdk.Int(int64(day.Day())), "month", sdk.Int(int64(day.Month())))
	}
	span := object("type", "noEnd", "startDate", date(start))
	// The latest version misspells this field.
	for _, count := range pick(given, "numberOfOccurences NumberOfOccurrences").Members() {
		span = with(span, "type", "numbered", "numberOfOccurrences", count)
	}
	if end := given.Get("recurrenceEnd").Text(); end != "" {
		span = with(span, "type", "endDate", "endDate", date(end), "numberOfOccurrences", "")
	}
	return object("pattern", pattern, "range", span)
}
