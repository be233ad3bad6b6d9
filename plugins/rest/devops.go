package main

import (
	"cmp"
	"strings"

	"github.com/braidhost/braid/sdk"
)

const devOpsVersion = "?api-version=7.1"

var devOps = service{
	names: "visualstudioteamservices azuredevops", title: "Azure DevOps", hosts: "dev.azure.com",
	example: withIdentity("https://dev.azure.com", "499b84ac-1321-427f-aa17-267ca6975798"),
	// Without this, a refused token is answered with a sign-in page and a status of 203.
	headers: object("X-TFS-FedAuthRedirect", "Suppress"),
	rows: []row{
		{
			ids: "CreateWorkItem", title: "Create a work item", forms: "PATCH /{project}/_apis/wit/workitems/${type}",
			to: "POST /{account}/{project}/_apis/wit/workitems/${type}" + devOpsVersion, body: "workItem", do: writeWorkItem,
		},
		{
			ids: "UpdateWorkItem", title: "Update a work item", forms: "PATCH /_apis/wit/workitems/{id}",
			to: "PATCH /{account}/_apis/wit/workitems/{id}" + devOpsVersion, body: "workItem", do: writeWorkItem,
		},
		{
			ids: "GetWorkItemDetails", title: "Get a work item", forms: "GET /_apis/wit/workitems/{id}",
			to: "GET /{account}/_apis/wit/workitems/{id}" + devOpsVersion, do: func(x *call) sdk.Value { return shownWorkItem(x.plain()) },
		},
		{ids: "ListProjects", title: "List projects", forms: "GET /_apis/projects", to: "GET /{account}/_apis/projects" + devOpsVersion + "&$top=1000"},
		{
			ids: "QueueNewBuild", title: "Queue a build", forms: "POST /{project}/_apis/build/builds",
			to: "POST /{account}/{project}/_apis/build/builds" + devOpsVersion, body: "buildDetails", takes: "buildDefId", do: queueBuild,
		},
		{
			ids: "HttpRequest", title: "Send an HTTP request", forms: "POST /httprequest", body: "parameters", takes: "account", do: devOpsRequest,
			queries: []sdk.Query{{Input: "parameters/Uri", Language: sdk.ODataURL}},
		},
		workItemTrigger("OnWorkItemCreatedV2", "created", "System.CreatedDate", "id"),
		workItemTrigger("OnWorkItemUpdatedV2", "updated", "System.ChangedDate", "id", "rev"),
	},
}

var workItemFields = map[string]string{
	"title": "System.Title", "description": "System.Description", "area": "System.AreaPath", "iteration": "System.IterationPath",
	"priority": "Microsoft.VSTS.Common.Priority",
}

// writeWorkItem sends the connector's fields as a JSON Patch.
func writeWorkItem(x *call) sdk.Value {
	var patch []sdk.Value
	set := func(field string, v sdk.Value) {
		if !blank(v) {
			patch = append(patch, object("op", "add", "path", "/fields/"+strings.NewReplacer("~", "~0", "/", "~1").Replace(field), "value", v))
		}
	}
	for name, v := range x.body.Members() {
		switch name {
		case "userEnteredFields", "dynamicFields":
			for field, inner := range v.Members() {
				set(field, inner)
			}
		case "linkUrl":
			link := object("rel", "System.LinkTypes."+x.body.Get("linkType").Text(), "url", v, "attributes", object("comment", x.body.Get("linkComment")))
			if !blank(v) {
				patch = append(patch, object("op", "add", "path", "/relations/-", "value", link))
			}
		case "linkType", "linkComment":
		default:
			set(cmp.Or(workItemFields[name], name), v)
		}
	}
	return shownWorkItem(x.send(x.expand(x.to), sdk.Array(patch...), "Content-Type", "application/json-patch+json"))
}

// shownWorkItem gives each field under the connector's name, such as System_Title, beside the service's own.
// There a person is text, as in the older versions of the API.
func shownWorkItem(item sdk.Value) sdk.Value {
	var fields []sdk.Member
	for name, v := range item.Get("fields").Members() {
		shown := v
		if address := v.Get("uniqueName").Text(); address != "" {
			shown = sdk.String(v.Get("displayName").Text() + " <" + address + ">")
		}
		fields = append(fields, sdk.M(name, v), sdk.M(strings.ReplaceAll(name, ".", "_"), shown))
	}
	return with(item, "fields", with(sdk.Object(fields...), "System_Id", item.Get("id")))
}

func queueBuild(x *call) sdk.Value {
	id, whole := x.in.Get("buildDefId").Int()
	if !whole {
		return x.refuse("buildDefId must be a whole number")
	}
	return x.send(x.expand(x.to), object("definition", object("id", sdk.Int(id)), "sourceBranch", x.body.Get("sourceBranch").Text(), "parameters", x.body.Get("parameters").Text()))
}

func devOpsRequest(x *call) sdk.Value {
	path, whole := strings.CutPrefix(strings.TrimSpace(x.body.Get("Uri").Text()), "https://dev.azure.com")
	if strings.HasPrefix(path, "https:") {
		return x.refuse("the Uri must be relative to the organization, or at https://dev.azure.com")
	}
	if !whole {
		path = x.expand("/{account}/") + strings.TrimLeft(path, "/")
	}
	body := x.body.Get("Body")
	if x.body.Get("IsBase64").Bool() {
		body = sdk.Binary("application/octet-stream", x.decoded("the Body", body))
	}
	q := x.prepare(strings.ToUpper(cmp.Or(x.body.Get("Method").Text(), "GET"))+" "+path, body, "Content-Type", "application/json")
	q.Headers = withHeaders(q.Headers, x.body.Get("Headers"))
	return x.exchange(q)
}
