package main

import (
	"testing"
	"time"
)

func TestSalesforce(t *testing.T) {
	const accounts = forceAPI + "/sobjects/Account"
	read := exchange{"GET " + accounts + "/001", `{"attributes": {}, "Id": "001", "CreatedDate": "2026-01-02T03:04:05.000+0000"}`}
	const shown = `{"ItemInternalId":"001","Id":"001","CreatedDate":"2026-01-02T03:04:05Z"}`
	play(t,
		scenario{"salesforce GetItems", `{"table": "Account", "$filter": "Name eq 'O''Neil \\ eq' and (not contains(Site,'5%') or N ge 2)", "$orderby": "Name desc", "$top": 3}`,
			`{"value":[{"ItemInternalId":"1","Id":"1"},{"ItemInternalId":"2","Id":"2"}]}`, []exchange{
				{"GET " + accounts + "/describe", `{"fields": [{"name": "Id"}, {"name": "Body", "type": "base64"}, {"name": "Name"}]}`},
				{"GET " + forceAPI + `/query?q=SELECT Id,Name FROM Account WHERE Name = 'O\'Neil \\ eq' and ( not Site LIKE '%5\%%' or N >= 2 ) ORDER BY Name desc LIMIT 3`,
					`{"records": [{"Id": "1"}], "nextRecordsUrl": "/more"}`},
				{"GET /more", `{"records": [{"Id": "2"}]}`},
			}},
		scenario{"salesforce GetItems", `{"table": "Account WHERE a='b'", "$select": "Id"}`, "fails: *only names*", nil},
		scenario{"salesforce PostItem_V2", `{"table": "Account", "item": {"Name": "N"}}`, shown, []exchange{{"POST " + accounts + ` {"Name":"N"}`, `201|{"id": "001"}`}, read}},
		scenario{"salesforce PatchItem_V3", `{"table": "Account", "id": "001", "item": {"Id": "001", "Name": null}}`, shown, []exchange{{"PATCH " + accounts + `/001 {"Name":null}`, "204|"}, read}},
		scenario{"salesforce PatchItemByExternalIdV2", `{"table": "Account", "externalIdField": "K__c", "externalId": "a/b", "item": {"K__c": "a/b", "Name": "N"}}`, shown,
			[]exchange{{"PATCH " + accounts + `/K__c/a%2Fb {"Name":"N"}`, `{"id": "001"}`}, read}},
	)
	added := func(id string) string {
		return `{"Id": "` + id + `", "CreatedDate": "` + time.Now().UTC().Format("2006-01-02T15:04:05.000-0700") + `"}`
	}
	const query = "GET " + forceAPI + "/query?q=SELECT Name,Id,CreatedDate FROM Account WHERE CreatedDate >= * AND (N > 1) ORDER BY CreatedDate,Id"
	pages := []exchange{{query, `{"records": [` + added("1") + `], "nextRecordsUrl": "/more"}`}, {"GET /more", `{"records": [` + added("2") + `]}`}}
	playPolls(t, "salesforce GetOnNewItems", `{"table": "Account", "$select": "Name", "$filter": "N gt 1"}`,
		poll{"", []exchange{{query, `{"records": []}`}}}, poll{`*"Id":"1"*"Id":"2"*`, pages}, poll{"", pages})
}

func TestTicketsAndReports(t *testing.T) {
	play(t,
		scenario{"jira CreateIssue_V3", `{"projectKey": "OPS", "issueTypeIds": "10", "item": {"fields": {"summary": "S"}}}`, `{"key":"OPS-1"}`,
			[]exchange{{`POST /rest/api/2/issue {"fields":{"summary":"S","project":{"key":"OPS"},"issuetype":{"id":"10"}}}`, `201|{"key":"OPS-1"}`}}},
		scenario{"jira ListProjects_V3", `{}`, `{"value":[1,2]}`,
			[]exchange{{"GET /rest/api/2/project/search", `{"values": [1], "nextPage": "https://service/more"}`}, {"GET /more", `{"values": [2]}`}}},
		scenario{"service-now UpdateRecord", `{"tableType": "incident", "sysid": "1", "body": {"work_notes": "N"}}`, "fails: *OutcomeUnknown*",
			[]exchange{{`PATCH /api/now/v2/table/incident/1?sysparm_exclude_reference_link=true {"work_notes":"N"}`, "502|{}"}}},
		scenario{"powerbi AddRows", `{"groupid": "myworkspace", "datasetid": "d", "tablename": "T", "payload": {"a": 1}}`, ``, []exchange{{`POST /datasets/d/tables/T/rows {"rows":[{"a":1}]}`, ""}}},
		scenario{"powerbi ExecuteDatasetQuery", `{"groupid": "g", "datasetid": "d", "specification": {"query": "EVALUATE T"}}`, `*"firstTableRows":[{"T[a]":1}]}`,
			[]exchange{{`POST /groups/g/datasets/d/executeQueries {"queries":[{"query":"EVALUATE T"}]}`, `{"results": [{"tables": [{"rows": [{"T[a]": 1}]}]}]}`}}},
		scenario{"powerbi ExecuteDatasetQuery", `{"groupid": "g", "datasetid": "d"}`, "fails: *only a part*", []exchange{{"POST *", `{"results": [{"error": {"code": "TooMany"}}]}`}}},
		scenario{"wdatp IsolateMachine", `{"Machine ID": "m", "body": {"IsolationType": "Full"}}`, `{}`, []exchange{{`POST /api/machines/m/isolate {"IsolationType":"Full"}`, "201|{}"}}},
	)
}
