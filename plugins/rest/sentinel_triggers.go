package main

import (
	"strings"

	"github.com/braidhost/braid/sdk"
)

// Sentinel's automation rules can run a playbook only inside Azure, but they can tag an incident under the same conditions.
// So a trigger fires for what has the tag braid:WORKFLOW, and never for every incident: a playbook may lock accounts.

// taggedRows starts a query with the log's rows for the incidents that have the workflow's tag. Each change adds a row, so the first
// of them says when the tag came. An old incident is left out, as it would fire again once its first rows have expired.
func taggedRows(x *call) string {
	return "SecurityIncident | where CreatedTime > ago(30d) | extend Seen = ingestion_time() | mv-expand Label = Labels" +
		" | where tostring(Label.labelName) =~ " + verbatim("braid:"+x.step.Workflow)
}

// watchLog fires once for each row of a query, which says in the column Due when the row came to be.
func watchLog(x *call, query, key string, body func(row sdk.Value) sdk.Value) sdk.Value {
	return x.watchEach(feed{
		since: func(from string) sdk.Value {
			return object("value", queryWorkspace(x, query+" | where Due >= datetime("+from+")"))
		},
		stamp: "Due", key: []string{key},
	}, body)
}

func watchIncidents(x *call) sdk.Value {
	return watchLog(x, taggedRows(x)+" | summarize Due = min(Seen) by IncidentName, TenantId", "IncidentName", func(row sdk.Value) sdk.Value {
		found := incidentNamed(x, row.Get("IncidentName").Text())
		if x.last.Status == 404 {
			x.last = sdk.Response{} // It has been deleted since, and must not hold up those after it.
			return sdk.Value{}
		}
		// The path is /subscriptions/S/resourceGroups/G/providers/Microsoft.OperationalInsights/workspaces/W/...
		parts := append(strings.Split(found.path, "/"), make([]string, 9)...)
		return object("eventUniqueId", guid(found.path, x.step.Workflow), "objectSchemaType", "Incident", "objectEventType", "Create",
			"workspaceInfo", object("SubscriptionId", parts[2], "ResourceGroupName", parts[4], "WorkspaceName", parts[8]),
			"workspaceId", row.Get("TenantId"), "object", found.whole())
	})
}

// alertsOf continues taggedRows with the alerts of those incidents, under the connector's names for their fields.
const alertsOf = " | mv-expand SystemAlertId = AlertIds to typeof(string) | summarize Linked = min(Seen) by SystemAlertId" +
	" | join kind=inner (SecurityAlert | extend Logged = ingestion_time() | summarize arg_min(Logged, *) by SystemAlertId) on SystemAlertId" +
	" | project Due = max_of(Linked, Logged), SystemAlertId, AlertDisplayName = DisplayName, AlertType, Severity = AlertSeverity, Description," +
	" ProductName, ProductComponentName, ProviderName, VendorName, ProviderAlertId = VendorOriginalId, CompromisedEntity, Status," +
	" TimeGenerated, StartTimeUtc = StartTime, EndTimeUtc = EndTime, ProcessingEndTime, Intent = Tactics, AlertUri = AlertLink," +
	" WorkspaceId = TenantId, WorkspaceSubscriptionId, WorkspaceResourceGroup, Entities, ExtendedProperties, ExtendedLinks"

func watchAlerts(x *call) sdk.Value {
	return watchLog(x, taggedRows(x)+alertsOf, "SystemAlertId", func(alert sdk.Value) sdk.Value {
		for _, name := range []string{"Entities", "ExtendedProperties", "ExtendedLinks"} {
			// The log holds these as text, and cuts a long one short. That one stays text, so that the alert still fires.
			parsed, undecodable, err := sdk.Join(x.ctx, "application/json", sdk.Binary("application/json", []byte(alert.Get(name).Text())))
			if blank(alert.Get(name)) {
				alert = with(alert, name, "")
			} else if err == nil && undecodable == "" {
				alert = with(alert, name, parsed)
			}
		}
		return with(alert, "Due", "")
	})
}
