package main

import (
	"strings"

	"github.com/braidhost/braid/sdk"
)

var dataExplorer = service{
	names: "kusto", title: "Azure Data Explorer", hosts: "*.kusto.windows.net *.kusto.fabric.microsoft.com",
	example: withIdentity("https://CLUSTER.REGION.kusto.windows.net", "https://api.kusto.windows.net"),
	headers: object("Accept", "application/json"),
	rows: []row{
		{ids: "listKustoResultsPost", title: "Run a query", forms: "POST /ListKustoResults/false", reads: true, do: queryKusto, queries: kustoText},
		{ids: "listKustoShowCommandResultsPost", title: "Run a .show command", forms: "POST /ListKustoShowCommandResults", reads: true, do: showKusto, queries: kustoText},
	},
}

var kustoText = []sdk.Query{{Input: "body/csl", Language: "kusto"}}

// queryKusto reads the frames of the second protocol. A query that fails part of the way has a status of 200, and says so in its last frame.
func queryKusto(x *call) sdk.Value {
	var result sdk.Value
	for frame := range x.send("POST /v2/rest/query", pick(x.body, "db csl")).Items() {
		if frame.Get("TableKind").Text() == "PrimaryResult" && result.IsNull() {
			result = frame
		}
		if frame.Get("HasErrors").Bool() || frame.Get("Cancelled").Bool() {
			x.err = partialResult(frame.Get("OneApiErrors"))
		}
	}
	return object("value", records(result, "ColumnName"))
}

func showKusto(x *call) sdk.Value {
	if !strings.HasPrefix(strings.TrimSpace(x.body.Get("csl").Text()), ".show") {
		return x.refuse("the command must start with .show")
	}
	return object("value", records(first(x.send("POST /v1/rest/mgmt", pick(x.body, "db csl")).Get("Tables")), "ColumnName"))
}
