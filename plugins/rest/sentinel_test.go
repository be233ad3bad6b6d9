package main

import (
	"testing"
	"time"
)

const incidentID = "/subscriptions/s/resourceGroups/g/providers/Microsoft.OperationalInsights/workspaces/w/providers/Microsoft.SecurityInsights/incidents/i"

func init() {
	samples["azuresentinel"] = `{"body": {"incidentArmId": "` + incidentID + `", "message": "M", "status": "Active"}}`
	for _, id := range []string{"OnIncident", "OnAlert", "GetAlertIncident", "GetCase", "AddCaseComment", "ChangeCase"} {
		scripted = append(scripted, "azuresentinel "+id)
	}
}

// logAnswer is the answer to a query whose columns are given as JSON.
func logAnswer(columns, rows string) string {
	return `{"tables": [{"columns": [` + columns + `], "rows": [` + rows + `]}]}`
}

var (
	readIncident = exchange{"GET */incidents/i?api-version=2024-03-01", `{"id": "` + incidentID + `", "etag": "1", "properties": {"title": "T", "severity": "Low", "status": "New",
		"incidentNumber": 7, "labels": [{"labelName": "old"}, {"labelName": "kept"}]}}`}
	wholeIncident = []exchange{
		readIncident, {"POST " + incidentID + "/alerts?*", `{"value": []}`}, {"POST " + incidentID + "/bookmarks?*", `{"value": []}`},
		{"POST " + incidentID + "/entities?*", `{"entities": [{"kind": "Ip"}]}`}, {"GET " + incidentID + "/comments?*", `{"value": []}`},
	}
)

func TestSentinel(t *testing.T) {
	lookUp := func(condition string) exchange {
		return exchange{"POST /api/query?* where TenantId =~ @'w' and " + condition + " |*", logAnswer(`{"name": "IncidentName"}`, `["i"]`)}
	}
	byAlert := lookUp("set_has_element(AlertIds, @'a''b')")
	const kept = `{"etag":"1","properties":{"title":"T","severity":"Low","status":"Closed",`
	play(t,
		scenario{"azuresentinel UpdateIncident", `{"body": {"incidentArmId": "https://management.azure.com` + incidentID + `", "status": "Closed", "ownerAction": "Assign", "owner": "a@x",
			"classification": {"ClassificationAndReason": "TruePositive - SuspiciousActivity"},
			"tagsToAdd": {"TagsToAdd": [{"Tag": "new"}, {"Tag": "Kept"}]}, "tagsToRemove": {"TagsToRemove": [{"Tag": "old"}]}}}`, `{"etag":"3"}`, []exchange{
			readIncident, {"PUT *", "409|{}"}, readIncident,
			{"PUT " + incidentID + "?* " + kept + `"classification":"TruePositive","classificationReason":"SuspiciousActivity","owner":{"userPrincipalName":"a@x"},` +
				`"labels":[{"labelName":"kept"},{"labelName":"new"}]}}`, `{"etag":"3"}`},
		}},
		scenario{"azuresentinel UpdateIncident", `{"body": {"incidentArmId": "/subscriptions/s/resourceGroups/g"}}`, "fails: *resource id of an incident*", nil},
		scenario{"azuresentinel GetAlertIncident", `{"workspaceId": "w", "id": "a'b"}`, `*"relatedEntities":[{"kind":"Ip"}]*`, append([]exchange{byAlert, readIncident}, wholeIncident...)},
		scenario{"azuresentinel GetCase", `{"workspaceId": "w", "id": "a'b"}`, `*"CaseNumber":7,"Labels":["old","kept"]*`, []exchange{byAlert, readIncident, readIncident}},
		scenario{"azuresentinel GetCase", `{"workspaceId": "w", "id": "a"}`, "fails: *no incident for a*", []exchange{{"POST /api/query?*", logAnswer("", "")}}},
		scenario{"azuresentinel AddCaseComment", `{"workspaceId": "w", "identifier": "Incident", "id": "7", "body": {"Value": "M"}}`, `{}`, []exchange{
			lookUp("tostring(IncidentNumber) == @'7'"), readIncident, {"PUT " + incidentID + "/comments/" + guid("step-1") + `?* {"properties":{"message":"M"}}`, "{}"},
		}},
		scenario{"azuresentinel ChangeCase", `{"workspaceId": "w", "identifier": "Alert", "id": "a'b", "status": "Closed", "body": {"CloseReason": "FalsePositive"}}`, `*`, []exchange{
			byAlert, readIncident, readIncident, {"PUT * " + kept + `"classification":"FalsePositive","classificationReason":"IncorrectAlertLogic"*`, "{}"},
		}},
		scenario{"azuresentinel GetAccounts", `{"body": [{"kind": "Ip"}, {"kind": "Account", "properties": {"accountName": "a"}}, {"Type": "account", "Name": "b"}]}`,
			`{"Accounts":[{"accountName":"a","Type":"account","Name":"a"},{"Type":"account","Name":"b"}]}`, nil},
	)
}

func TestSentinelFiresOnlyForItsTag(t *testing.T) {
	const tagged = `POST /api/query?* where tostring(Label.labelName) =~ @'braid:O''Neil' |* where Due >= datetime(*`
	due := `"` + time.Now().UTC().Format(time.RFC3339Nano) + `"`
	none := poll{"", []exchange{{tagged, logAnswer("", "")}}}
	both := exchange{tagged, logAnswer(`{"name": "Due"}, {"name": "IncidentName"}, {"name": "TenantId"}`, `[`+due+`, "gone", "w"], [`+due+`, "i", "w"]`)}
	playPolls(t, "azuresentinel OnIncident", `{}`, none,
		poll{`*"workspaceInfo":{"SubscriptionId":"s","ResourceGroupName":"g","WorkspaceName":"w"},"workspaceId":"w","object":{"id":*"relatedEntities":[{"kind":"Ip"}]*`,
			append([]exchange{both, {"GET */incidents/gone?*", "404|{}"}, readIncident}, wholeIncident...)},
		poll{"", []exchange{both}})

	alerts := []exchange{{tagged, logAnswer(`{"name": "Due"}, {"name": "SystemAlertId"}, {"name": "Entities"}, {"name": "ExtendedProperties"}`, `[`+due+`, "a", "[{\"Type\": \"ip\"}]", "{\"cut"]`)}}
	playPolls(t, "azuresentinel OnAlert", `{}`, none, poll{`*"body":{"SystemAlertId":"a","ExtendedProperties":"{\"cut","Entities":[{"Type":"ip"}]}}`, alerts}, poll{"", alerts})
}
