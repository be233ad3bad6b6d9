package main

import (
	"strings"

	"github.com/braidhost/braid/sdk"
)

const dataset = "/v1.0/myorg/groups/{groupid}/datasets/{datasetid}"

var powerBI = service{
	names: "powerbi", title: "Power BI", hosts: "api.powerbi.com",
	example: withIdentity("https://api.powerbi.com/v1.0/myorg", "https://analysis.windows.net/powerbi/api"),
	rows: []row{
		{ids: "RefreshDataset", title: "Refresh a dataset", forms: "POST " + dataset + "/refreshes", do: func(x *call) sdk.Value {
			return x.send("POST "+datasetOf(x)+"/refreshes", object("notifyOption", "NoNotification"))
		}},
		{ids: "AddRows", title: "Add rows to a dataset", forms: "POST " + dataset + "/tables/{tablename}/rows", body: "payload", do: addDatasetRows},
		{
			ids: "ExecuteDatasetQuery", title: "Run a query against a dataset", forms: "POST " + dataset + "/executeQueries", body: "specification", reads: true, do: queryDataset,
		},
	},
}

func datasetOf(x *call) string {
	if strings.EqualFold(x.text("groupid"), "myworkspace") {
		return x.expand("/datasets/{datasetid}")
	}
	return x.expand("/groups/{groupid}/datasets/{datasetid}")
}

// addDatasetRows takes one row, as the designer writes it, or several.
func addDatasetRows(x *call) sdk.Value {
	rows := x.body
	if rows.Get("rows").Kind() == sdk.ArrayKind {
		rows = rows.Get("rows")
	} else if rows.Kind() != sdk.ArrayKind {
		rows = sdk.Array(rows)
	}
	return x.send("POST "+datasetOf(x)+x.expand("/tables/{tablename}/rows"), object("rows", rows))
}

func queryDataset(x *call) sdk.Value {
	answer := x.send("POST "+datasetOf(x)+"/executeQueries", with(pick(x.body, "serializerSettings impersonatedUserName"), "queries", sdk.Array(pick(x.body, "query"))))
	result := first(answer.Get("results"))
	rows := first(result.Get("tables"))
	// A result that is too large comes cut short, with a status of 200.
	for _, part := range []sdk.Value{answer, result, rows} {
		if problem := part.Get("error"); !problem.IsNull() {
			x.err = partialResult(problem)
		}
	}
	return with(answer, "firstTableRows", rows.Get("rows"))
}
