package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/braidhost/braid/sdk"
)

const (
	sentinelVersion = "?api-version=2024-03-01"
	incidents       = "/providers/Microsoft.SecurityInsights/incidents/"
	// byCase is how the older operations name an incident: by its number, or by one of its alerts.
	byCase = "/*/{workspaceId}/*/{identifier}/{id}"
)

// sentinel has a workspace as its connection.
var sentinel = service{
	names: "azuresentinel microsoftsentinel", title: "Microsoft Sentinel", hosts: armHosts,
	example: withIdentity("https://management.azure.com/subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.OperationalInsights/workspaces/NAME", "https://management.azure.com"),
	rows: []row{
		{ids: "OnIncident", title: "When an incident gets the tag braid:WORKFLOW", forms: "POST /incident-creation", mode: sdk.Polls, do: watchIncidents},
		{ids: "OnAlert", title: "When an alert's incident has the tag braid:WORKFLOW", forms: "POST /subscribe", mode: sdk.Polls, do: watchAlerts},
		{ids: "GetIncident", title: "Get an incident", forms: "POST /Incidents", reads: true, do: func(x *call) sdk.Value { return incidentIn(x).whole() }},
		{ids: "UpdateIncident", title: "Update an incident", forms: "PUT /Incidents", do: func(x *call) sdk.Value { return incidentIn(x).update(x.body) }},
		{
			ids: "AddComment", title: "Add a comment to an incident", forms: "POST /Incidents/Comment",
			do: func(x *call) sdk.Value { return incidentIn(x).comment(x.body.Get("message")) },
		},
		{
			ids: "GetAlertIncident", title: "Get an alert's incident", forms: "GET /Incidents/subscriptions/*/resourceGroups/*/workspaces/{workspaceId}/alerts/{id}",
			do: func(x *call) sdk.Value { return findIncident(x).whole() },
		},
		{ids: "GetCase", title: "Get an alert's incident (V1)", forms: "GET /Cases/{id}/*/{workspaceId}/*", do: getCase},
		{
			ids: "AddCaseComment", title: "Add a comment to an incident (V2)", forms: "PUT /Comment" + byCase,
			do: func(x *call) sdk.Value { return findIncident(x).comment(x.body.Get("Value")) },
		},
		{
			ids: "ChangeCase", title: "Change an incident's status or severity (V1)",
			forms: "PUT /Case" + byCase + "/Status/{status}|PUT /Case" + byCase + "/Severity/{severity}", do: changeCase,
		},
		entityRow("account", "Accounts", "Name", "accountName"), entityRow("host", "Hosts"), entityRow("ip", "IPs"), entityRow("url", "URLs"),
		entityRow("filehash", "Filehashes", "Value", "hashValue"),
	},
}

// incident is one incident, at its path from the root of Resource Manager.
type incident struct {
	*call
	path string
}

func incidentIn(x *call) incident {
	id := x.body.Get("incidentArmId").Text()
	id = id[max(0, strings.Index(strings.ToLower(id), "/subscriptions/")):]
	if !strings.HasSuffix(strings.ToLower(id[:strings.LastIndex(id, "/")+1]), strings.ToLower(incidents)) {
		x.refuse("incidentArmId must be the resource id of an incident, and not %.80q", id)
	}
	return incident{x, "/" + x.segments("incidentArmId", id)}
}

// incidentNamed reads an incident in the connection's workspace, to learn its path.
func incidentNamed(x *call, name string) incident {
	return incident{x, x.get(incidents + x.segment("incident", name) + sentinelVersion).Get("id").Text()}
}

// findIncident asks the workspace's log, as the API cannot look an incident up by an alert.
// The workspace's id is compared, since a number would name some other incident in another workspace.
func findIncident(x *call) incident {
	condition := "set_has_element(AlertIds, " + verbatim(x.text("id")) + ")"
	if strings.EqualFold(x.text("identifier"), "Incident") {
		condition = "tostring(IncidentNumber) == " + verbatim(x.text("id"))
	}
	found := first(queryWorkspace(x, "SecurityIncident | where TenantId =~ "+verbatim(x.text("workspaceId"))+" and "+condition+" | top 1 by TimeGenerated | project IncidentName"))
	if found.IsNull() && !x.failed() {
		// The log is a little behind the API, so a retry may find it.
		x.err = &sdk.Error{Code: "NotFound", Message: "the connection's workspace has no incident for " + x.text("id"), Retryable: true}
	}
	return incidentNamed(x, found.Get("IncidentName").Text())
}

// verbatim is a string in a Kusto query.
func verbatim(text string) string { return "@" + quoted(text) }

// queryWorkspace gives a query's rows as objects.
func queryWorkspace(x *call, query string) sdk.Value {
	reads := x.reads
	x.reads = true
	answer := x.send("POST /api/query?api-version=2020-08-01", object("query", query), "Prefer", "response-v1=true")
	x.reads = reads
	if partial := answer.Get("error"); !partial.IsNull() {
		x.err = partialResult(partial)
	}
	result := first(answer.Get("tables"))
	// Resource Manager gives the API's older shape unless it heeds the header.
	if first(result.Get("columns")).Get("name").IsNull() {
		return records(result, "ColumnName")
	}
	return records(result, "name")
}

func (i incident) ask(method, below string, body sdk.Value) sdk.Value {
	q := i.prepare(method+" ", body)
	q.Follow = i.path + below + sentinelVersion
	return i.exchange(q)
}

// whole reads the incident together with what belongs to it.
func (i incident) whole() sdk.Value {
	i.reads = true
	own := i.ask("GET", "", sdk.Value{})
	return with(own, "properties", with(own.Get("properties"),
		"alerts", i.ask("POST", "/alerts", sdk.Value{}).Get("value"),
		"bookmarks", i.ask("POST", "/bookmarks", sdk.Value{}).Get("value"),
		"relatedEntities", i.ask("POST", "/entities", sdk.Value{}).Get("entities"),
		"comments", i.ask("GET", "/comments", sdk.Value{}).Get("value")))
}

// comment names the comment after the step, so that a retry adds no second one.
func (i incident) comment(message sdk.Value) sdk.Value {
	return i.ask("PUT", "/comments/"+guid(i.step.TrackingID), object("properties", object("message", message.Text())))
}

// update has to write the whole incident. Its etag keeps that from undoing what someone else has just changed.
func (i incident) update(changes sdk.Value) sdk.Value {
	const attempts = 4
	for attempt := 1; ; attempt++ {
		stored := i.ask("GET", "", sdk.Value{})
		updated := i.ask("PUT", "", object("etag", stored.Get("etag"), "properties", changedIncident(stored.Get("properties"), changes)))
		if attempt == attempts || i.last.Status != 409 && i.last.Status != 412 {
			return updated
		}
		i.last = sdk.Response{}
	}
}

func changedIncident(stored, changes sdk.Value) sdk.Value {
	p := pick(stored, "title description severity status owner classification classificationReason classificationComment firstActivityTimeUtc lastActivityTimeUtc")
	for name, v := range pick(changes, "title description severity status").Members() {
		p = with(p, name, v)
	}
	if given := changes.Get("classification"); !blank(given.Get("ClassificationAndReason")) {
		class, reason, _ := strings.Cut(given.Get("ClassificationAndReason").Text(), "-")
		p = with(p, "classification", strings.TrimSpace(class), "classificationReason", strings.TrimSpace(reason), "classificationComment", given.Get("ClassificationReasonText"))
	}
	if !strings.EqualFold(p.Get("status").Text(), "Closed") {
		p = with(p, "classification", "", "classificationReason", "", "classificationComment", "")
	}
	switch owner := changes.Get("owner").Text(); {
	case strings.EqualFold(changes.Get("ownerAction").Text(), "Unassign"):
		p = with(p, "owner", object())
	case isGUID(owner):
		p = with(p, "owner", object("objectId", owner))
	case owner != "":
		p = with(p, "owner", object("userPrincipalName", owner))
	}
	labels := slices.Collect(stored.Get("labels").Items())
	named := func(tag sdk.Value) func(sdk.Value) bool {
		return func(label sdk.Value) bool {
			return strings.EqualFold(label.Get("labelName").Text(), tag.Get("Tag").Text())
		}
	}
	for tag := range changes.Get("tagsToRemove").Get("TagsToRemove").Items() {
		labels = slices.DeleteFunc(labels, named(tag))
	}
	for tag := range changes.Get("tagsToAdd").Get("TagsToAdd").Items() {
		if !blank(tag.Get("Tag")) && !slices.ContainsFunc(labels, named(tag)) {
			labels = append(labels, object("labelName", tag.Get("Tag").Text()))
		}
	}
	return with(p, "labels", sdk.Array(labels...))
}

func getCase(x *call) sdk.Value { return asCase(findIncident(x).ask("GET", "", sdk.Value{})) }

// asCase adds the names that the older operations have for an incident's fields.
func asCase(stored sdk.Value) sdk.Value {
	p := stored.Get("properties")
	return with(stored, "properties", with(p, "CaseNumber", p.Get("incidentNumber"), "CloseReason", p.Get("classification"), "CloseReasonText", p.Get("classificationComment"),
		"StartTimeUtc", p.Get("firstActivityTimeUtc"), "EndTimeUtc", p.Get("lastActivityTimeUtc"), "LastUpdatedTimeUtc", p.Get("lastModifiedTimeUtc"),
		"Labels", each(p.Get("labels"), func(label sdk.Value) sdk.Value { return label.Get("labelName") })))
}

// closeReasons gives each of the older reasons for closing the classification that has replaced it.
var closeReasons = map[string]string{
	"truepositive": "TruePositive - SuspiciousActivity", "falsepositive": "FalsePositive - IncorrectAlertLogic", "benignpositive": "BenignPositive - SuspiciousButExpected",
}

func changeCase(x *call) sdk.Value {
	changes := object("status", strings.Replace(x.text("status"), "InProgress", "Active", 1), "severity", x.text("severity"))
	if strings.EqualFold(x.text("status"), "Closed") {
		reason := cmp.Or(closeReasons[strings.ToLower(x.body.Get("CloseReason").Text())], "Undetermined")
		changes = with(changes, "classification", object("ClassificationAndReason", reason, "ClassificationReasonText", x.body.Get("CloseReasonText")))
	}
	return asCase(findIncident(x).update(changes))
}

// entityRow picks the entities of one kind. An alert lists them flat, and an incident as resources, in which
// one field may have another name: renamed holds the alert's name for it, and then the incident's.
func entityRow(kind, plural string, renamed ...string) row {
	return row{ids: "Get" + plural, title: "Get the " + kind + " entities", forms: "POST /entities/" + kind, local: true, do: func(x *call) sdk.Value {
		var found []sdk.Value
		for entity := range x.parsed("the list of entities", x.body).Items() {
			if strings.EqualFold(entity.Get("kind").Text(), kind) {
				entity = with(entity.Get("properties"), "Type", kind)
				if renamed != nil {
					entity = with(entity, renamed[0], entity.Get(renamed[1]))
				}
			}
			if strings.EqualFold(entity.Get("Type").Text(), kind) {
				found = append(found, entity)
			}
		}
		return object(plural, sdk.Array(found...))
	}}
}
