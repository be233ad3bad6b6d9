package main

import (
	"slices"
	"strings"

	"github.com/braidhost/braid/sdk"
)

// workItemFilters are the fields that a trigger can ask about. Each is the input wiql__ and its name, with _ for each dot.
var workItemFilters = []struct {
	field string
	// comparison names the input that may say Under. A list is separated by commas.
	comparison string
	list       bool
}{
	{field: "System.AssignedTo"}, {field: "System.CreatedBy"}, {field: "System.WorkItemType", list: true}, {field: "Microsoft.VSTS.Common.Priority", list: true},
	{field: "System.AreaPath", comparison: "areaPathComparison"}, {field: "System.IterationPath", comparison: "iterationPathComparison"},
}

func filterInput(field string) string { return "wiql__" + strings.ReplaceAll(field, ".", "_") }

// workItemTrigger polls for the items whose stamp field is new. key names the members that tell one event from another.
func workItemTrigger(id, event, stamp string, key ...string) row {
	takes := "account team"
	for _, f := range workItemFilters {
		takes += " " + filterInput(f.field) + " " + f.comparison
	}
	return row{
		ids: id, title: "When a work item is " + event, forms: "GET /v2/workitem" + event + "_trigger/{project}/_apis/wit/wiql", takes: takes, mode: sdk.Polls, reads: true,
		refusals: []sdk.Refusal{never("team", "the trigger cannot choose by team; give the team's area path instead")},
		do: func(x *call) sdk.Value {
			return x.watch(feed{
				since: func(from string) sdk.Value { return workItemsSince(x, stamp, from) }, stamp: "stamp", key: key,
				body: func(items sdk.Value) sdk.Value {
					return object("value", each(items, func(item sdk.Value) sdk.Value { return shownWorkItem(with(item, "stamp", "")) }))
				},
			})
		},
	}
}

// workItemsSince finds ids with a query, which gives nothing else, and then gets the items, 200 at a time.
func workItemsSince(x *call, stamp, from string) sdk.Value {
	query := "SELECT [System.Id] FROM WorkItems WHERE [System.TeamProject] = @project AND [" + stamp + "] >= " + quoted(from)
	for _, f := range workItemFilters {
		switch wanted := x.text(filterInput(f.field)); {
		case wanted == "":
		case f.list:
			var choices []string
			for choice := range strings.SplitSeq(wanted, ",") {
				choices = append(choices, quoted(strings.TrimSpace(choice)))
			}
			query += " AND [" + f.field + "] IN (" + strings.Join(choices, ", ") + ")"
		case f.comparison != "" && strings.EqualFold(x.text(f.comparison), "Under"):
			query += " AND [" + f.field + "] UNDER " + quoted(wanted)
		case strings.EqualFold(wanted, "@me"):
			query += " AND [" + f.field + "] = @me"
		default:
			query += " AND [" + f.field + "] = " + quoted(wanted)
		}
	}
	var ids []string
	for found := range x.send(x.expand("POST /{account}/{project}/_apis/wit/wiql"+devOpsVersion+"&timePrecision=true"), object("query", query)).Get("workItems").Items() {
		ids = append(ids, found.Get("id").Text())
	}
	var items []sdk.Value
	for some := range slices.Chunk(ids, 200) {
		// An item that has been deleted since the query comes as null.
		for item := range x.get(x.expand("/{account}/{project}/_apis/wit/workitems" + devOpsVersion + "&errorPolicy=omit&ids=" + strings.Join(some, ","))).Get("value").Items() {
			if !item.IsNull() {
				items = append(items, with(item, "stamp", item.Get("fields").Get(stamp)))
			}
		}
	}
	return object("value", sdk.Array(items...))
}
