package main

import (
	"cmp"
	"encoding/base64"
	"html"
	"strings"
	"time"

	"github.com/braidhost/braid/sdk"
)

// logCollector writes through the Logs Ingestion API, which has replaced the one that the connector is named after.
var logCollector = service{
	names: "azureloganalyticsdatacollector", title: "Log Analytics Data Collector", hosts: "*.ingest.monitor.azure.com",
	example: withIdentity("https://ENDPOINT.REGION.ingest.monitor.azure.com/dataCollectionRules/RULE", "https://monitor.azure.com"),
	rows: []row{{
		ids: "SendData", title: "Send data", forms: "POST /api/logs", to: "POST /streams/Custom-{Log-Type}_CL?api-version=2023-01-01",
		takes: "time-generated-field", do: sendLogs, queries: []sdk.Query{{Input: "body", Language: "json"}},
	}},
}

// maxIngested is the most bytes of records in one request. The API takes 1 MB, where the connector took 30.
const maxIngested = 990_000

func sendLogs(x *call) sdk.Value {
	entries := x.parsed("the body", x.body)
	if entries.Kind() != sdk.ArrayKind {
		entries = sdk.Array(entries)
	}
	// People write a time here as often as the name of a field.
	field, fallback := x.text("time-generated-field"), time.Now().UTC().Format(time.RFC3339Nano)
	if _, err := time.Parse(time.RFC3339, field); err == nil {
		fallback = field
	}
	entries = each(entries, func(record sdk.Value) sdk.Value {
		if record.Kind() != sdk.ObjectKind {
			return x.refuse("the body must be an object, or an array of objects")
		}
		return with(record, "TimeGenerated", cmp.Or(record.Get(field).Text(), record.Get("TimeGenerated").Text(), fallback))
	})
	x.in = with(x.in, "Log-Type", strings.TrimSuffix(x.text("Log-Type"), "_CL"))
	var part []sdk.Value
	size := 0
	for entry := range entries.Items() {
		length := len(entry.JSON()) + 1
		if size+length > maxIngested && part != nil {
			x.send(x.expand(x.to), sdk.Array(part...))
			part, size = nil, 0
		}
		part, size = append(part, entry), size+length
	}
	return x.send(x.expand(x.to), sdk.Array(part...))
}

var monitorLogs = service{
	names: "azuremonitorlogs", title: "Azure Monitor Logs", hosts: "api.loganalytics.io api.loganalytics.azure.com",
	example: withIdentity("https://api.loganalytics.io", "https://api.loganalytics.io"),
	check: func(body sdk.Value) error {
		if partial := body.Get("error"); !partial.IsNull() {
			return partialResult(partial)
		}
		return nil
	},
	rows: []row{
		{
			ids: "QueryData QueryDataV2", title: "Run a query and list its results", forms: "POST /queryData|POST /queryDataV2", takes: logScope, queries: logText,
			reads: true, do: func(x *call) sdk.Value { return object("value", records(queryLogs(x), "name")) },
		},
		{
			ids: "VisualizeQuery VisualizeQueryV2", title: "Run a query and make an HTML table", forms: "POST /visualizeQuery|POST /visualizeQueryV2",
			takes: logScope + " visType", queries: logText, reads: true, do: tabulateLogs,
			refusals: []sdk.Refusal{never("visType", noCharts, htmlTable)},
		},
	},
}

const logScope = "subscriptions resourcegroups resourcetype resourcename timerange"

var logText = []sdk.Query{{Input: "body", Language: "kusto"}, {Input: "body/query", Language: "kusto"}}

// queryLogs returns the first table of the result.
func queryLogs(x *call) sdk.Value {
	query, span := x.body.Text(), x.text("timerange")
	if x.body.Kind() == sdk.ObjectKind {
		within := x.body.Get("timerange")
		query, span = x.body.Get("query").Text(), within.Get("relativeTimeRange").Text()
		if from := within.Get("exactTimeRangeFrom").Text(); from != "" {
			span = from + "/" + within.Get("exactTimeRangeTo").Text()
		} else if span == "" && within.Len() > 0 && !strings.EqualFold(x.body.Get("timerangetype").Text(), "SetInQuery") {
			return x.refuse("the time range has neither relativeTimeRange nor exactTimeRangeFrom")
		}
	}
	kind := "Microsoft.OperationalInsights/workspaces"
	if given := strings.ToLower(x.text("resourcetype")); strings.Contains(given, "insights") && !strings.Contains(given, "workspace") {
		kind = "Microsoft.Insights/components"
	}
	line := x.expand("POST /v1/subscriptions/{subscriptions}/resourceGroups/{resourcegroups}/providers/" + kind + "/{resourcename}/query")
	return first(x.send(line, object("query", query, "timespan", timespan(span))).Get("tables"))
}

// records gives a table's rows as objects. nameKey is the member of a column that has its name.
func records(table sdk.Value, nameKey string) sdk.Value {
	var names []string
	for c := range table.Get("columns").Items() {
		names = append(names, c.Get(nameKey).Text())
	}
	return each(table.Get("rows"), func(cells sdk.Value) sdk.Value {
		var members []sdk.Member
		for cell := range cells.Items() {
			if len(members) < len(names) {
				members = append(members, sdk.M(names[len(members)], cell))
			}
		}
		return sdk.Object(members...)
	})
}

func partialResult(cause sdk.Value) error {
	return &sdk.Error{Code: "PartialResult", Message: "the query gave only a part of its result: " + cause.Text()}
}

const (
	htmlTable = "Html Table"
	noCharts  = "Braid draws no charts; choose Html Table, or list the results"
)

// tabulateLogs gives the result as an HTML table, in base64 as the connector does.
func tabulateLogs(x *call) sdk.Value {
	if !strings.EqualFold(x.text("visType"), htmlTable) {
		return x.refuse(noCharts)
	}
	table := queryLogs(x)
	var page strings.Builder
	line := func(tag string, cells sdk.Value) {
		page.WriteString("<tr>")
		for cell := range cells.Items() {
			page.WriteString("<" + tag + ">" + html.EscapeString(cell.Text()) + "</" + tag + ">")
		}
		page.WriteString("</tr>")
	}
	page.WriteString(`<meta charset="utf-8"><table border="1">`)
	line("th", each(table.Get("columns"), func(c sdk.Value) sdk.Value { return c.Get("name") }))
	for cells := range table.Get("rows").Items() {
		line("td", cells)
	}
	content := base64.StdEncoding.EncodeToString([]byte(page.String() + "</table>"))
	return object("body", content, "attachmentContent", content, "attachmentName", "results.html")
}

// timespan turns the designer's "Last 24 hours" into ISO 8601. What it does not know is left for the service to judge.
func timespan(text string) string {
	words := strings.Fields(strings.ToLower(text))
	if strings.EqualFold(text, "Set in query") {
		return ""
	}
	if len(words) < 2 || words[0] != "last" {
		return text
	}
	count := "1"
	if len(words) == 3 {
		count = words[1]
	}
	switch strings.TrimSuffix(words[len(words)-1], "s") {
	case "minute":
		return "PT" + count + "M"
	case "hour":
		return "PT" + count + "H"
	case "day":
		return "P" + count + "D"
	}
	return text
}
