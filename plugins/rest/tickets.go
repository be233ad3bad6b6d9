package main

import (
	"cmp"

	"github.com/braidhost/braid/sdk"
)

const (
	jiraIssue = "/rest/api/2/issue/{issueKey}"
	// The operations that were added later speak the API's version 3, whose text is Atlassian's document format.
	jiraIssue3 = "/rest/api/3/issue/{issueIdOrKey}"
)

// jira goes to the connection's site, whichever a step names.
var jira = service{
	names: "jira", title: "Jira", hosts: "*.atlassian.net", example: "https://ADDRESS:${JIRA_TOKEN}@SITE.atlassian.net",
	headers: object("Accept", "application/json"),
	rows: []row{
		{ids: "CreateIssue_V3 CreateIssueV2 CreateIssue", title: "Create an issue", forms: versions("POST", "/issue", "/v2", "/v3"), body: "item", takes: "projectKey issueTypeIds", do: createIssue},
		{ids: "GetIssue_V2 GetIssue", title: "Get an issue", forms: versions("GET", "/issue/{issueKey}", "/v2"), to: "GET " + jiraIssue},
		{ids: "AddComment_V2 AddComment", title: "Add a comment", forms: versions("POST", "/issue/{issueKey}/comment", "/v2"), to: "POST " + jiraIssue + "/comment"},
		{
			ids: "EditIssue_V2 EditIssue", title: "Edit an issue", forms: versions("PUT", "/3/issue/{issueIdOrKey}", "/v2"),
			to: "PUT " + jiraIssue3 + "?notifyUsers&overrideScreenSecurity&overrideEditableFlag",
		},
		{ids: "ListTransitions", title: "List an issue's transitions", forms: "GET /3/issue/{issueIdOrKey}/transitions", to: "GET " + jiraIssue3 + "/transitions"},
		{ids: "UpdateTransition", title: "Perform a transition", forms: "POST /3/issue/{issueIdOrKey}/transitions", to: "POST " + jiraIssue3 + "/transitions"},
		{ids: "ListProjects_V3 ListProjects_V2", title: "List projects", forms: versions("GET", "/project/search", "/v2"), to: "GET /rest/api/2/project/search", do: listProjects},
		{ids: "GetUser_V2 GetUser", title: "Get a user", forms: "GET /v2/user|GET /3/user", to: "GET /rest/api/3/user?accountId&expand"},
		{ids: "GetCurrentUser", title: "Get the current user", forms: "GET /3/myself", to: "GET /rest/api/3/myself?expand"},
	},
}

func createIssue(x *call) sdk.Value {
	fields := x.body.Get("fields")
	fields = with(fields, "project", object("key", cmp.Or(x.text("projectKey"), fields.Get("project").Get("key").Text())))
	if kind := x.text("issueTypeIds"); kind != "" {
		fields = with(fields, "issuetype", object("id", kind))
	}
	// The API takes only a list, and a label cannot have a space.
	if labels := fields.Get("labels"); labels.Kind() == sdk.StringKind {
		var list []sdk.Value
		for _, label := range listed(labels.Text()) {
			list = append(list, sdk.String(label))
		}
		fields = with(fields, "labels", sdk.Array(list...))
	}
	return x.send("POST /rest/api/2/issue", with(x.body, "fields", fields))
}

func listProjects(x *call) sdk.Value {
	var projects []sdk.Value
	for page := x.plain(); ; page = x.follow(page.Get("nextPage").Text()) {
		for project := range page.Get("values").Items() {
			projects = append(projects, project)
		}
		if blank(page.Get("nextPage")) {
			return object("value", sdk.Array(projects...))
		}
	}
}

const (
	nowTable   = "/api/now/v2/table/{tableType}"
	nowDisplay = "?sysparm_display_value&sysparm_exclude_reference_link={sysparm_exclude_reference_link}true&sysparm_fields"
)

// serviceNow has the paths of the service's Table API.
var serviceNow = service{
	names: "service-now servicenow", title: "ServiceNow", hosts: "*.service-now.com", example: "https://USER:${SERVICENOW_PASSWORD}@INSTANCE.service-now.com",
	headers: object("Accept", "application/json"),
	rows: []row{
		{
			ids: "GetRecords", title: "List records", forms: "GET " + nowTable, to: nowDisplay + "&sysparm_query&sysparm_limit&sysparm_offset",
			queries: []sdk.Query{{Input: "sysparm_query", Language: "encoded-query"}},
		},
		{ids: "GetRecord", title: "Get a record", forms: "GET " + nowTable + "/{sysid}", to: nowDisplay},
		{ids: "CreateRecord", title: "Create a record", forms: "POST " + nowTable, to: nowDisplay},
		// A PUT here may add a work note, which must not be added twice.
		{ids: "UpdateRecord", title: "Update a record", forms: "PUT " + nowTable + "/{sysid}", to: "PATCH " + nowTable + "/{sysid}" + nowDisplay},
		{ids: "DeleteRecord", title: "Delete a record", forms: "DELETE " + nowTable + "/{sysid}"},
	},
}
