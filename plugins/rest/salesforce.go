package main

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/braidhost/braid/sdk"
)

const (
	forceLogin   = "https://DOMAIN.my.salesforce.com/services/oauth2"
	forceAPI     = "/services/data/v60.0"
	forceObject  = forceAPI + "/sobjects/{table}"
	forceTable   = "/datasets/default/tables/{{table}}"
	byExternalID = forceTable + "/externalIdFields/{{externalIdField}}/{{externalId}}"
)

var salesforce = service{
	names: "salesforce", title: "Salesforce", hosts: "*.salesforce.com",
	example: `{url: "https://DOMAIN.my.salesforce.com", auth: {oauth: {authorizationUrl: "` + forceLogin + `/authorize", tokenUrl: "` + forceLogin + `/token", ` +
		`clientId: "CLIENT", clientSecret: "${SALESFORCE_SECRET}", scopes: [api, refresh_token]}}}`,
	rows: []row{
		{ids: "GetItems", title: "Get records", forms: "GET " + forceTable + "/items", takes: "$filter $orderby $top $skip $select", do: getRecords},
		{ids: "GetItem_V2 GetItem", title: "Get a record", forms: versions("GET", forceTable+"/items/{{id}}", "/v2"), to: "GET " + forceObject + "/{id}?fields={$select}", do: oneRecord},
		{ids: "GetItemByExternalId", title: "Get a record by an external id", forms: "GET " + byExternalID, to: "GET " + forceObject + "/{externalIdField}/{externalId}", do: oneRecord},
		{ids: "PostItem_V2 PostItem", title: "Create a record", forms: versions("POST", forceTable+"/items", "/v2"), to: "POST " + forceObject, body: "item", do: writeRecord},
		{
			ids: "PatchItem_V3 PatchItem_V2 PatchItem", title: "Update a record", forms: versions("PATCH", forceTable+"/items/{{id}}", "/v2", "/v3"),
			to: "PATCH " + forceObject + "/{id}", body: "item", takes: "$select", reads: true, do: writeRecord,
		},
		{
			ids: "PatchItemByExternalIdV2 PatchItemByExternalId", title: "Insert or update a record by an external id", forms: versions("PATCH", byExternalID, "/v2"),
			to: "PATCH " + forceObject + "/{externalIdField}/{externalId}", body: "item", reads: true, do: writeRecord,
		},
		{ids: "DeleteItem", title: "Delete a record", forms: "DELETE " + forceTable + "/items/{{id}}", to: "DELETE " + forceObject + "/{id}"},
		{
			ids: "ExecuteSoqlQuery", title: "Execute a SOQL query", forms: "POST /soql/executesoqlquery", body: "queryParameters",
			queries:  []sdk.Query{{Input: "queryParameters/query", Language: sdk.BackslashSQL}},
			refusals: []sdk.Refusal{never("queryParameters/parameters", "a SOQL query takes no parameters here; put the data in the query, where it is escaped", "{}")},
			do: func(x *call) sdk.Value {
				return x.get(forceAPI + "/query?q=" + escape(x.body.Get("query").Text()))
			},
		},
		{ids: "GetOnNewItems", title: "When a record is created", forms: "GET " + forceTable + "/onnewitems", takes: "$filter $select", mode: sdk.Polls, do: watchRecords("CreatedDate")},
		{ids: "GetOnUpdatedItems", title: "When a record is modified", forms: "GET " + forceTable + "/onupdateditems", takes: "$filter $select", mode: sdk.Polls, do: watchRecords("LastModifiedDate")},
	},
}

// versions lists a form as it is, and after each of the prefixes.
func versions(method, path string, prefixes ...string) string {
	forms := method + " " + path
	for _, prefix := range prefixes {
		forms += "|" + method + " " + prefix + path
	}
	return forms
}

// record gives one of the API's records the connector's shape, in which times are ISO 8601's.
func record(raw sdk.Value) sdk.Value {
	members := []sdk.Member{sdk.M("ItemInternalId", raw.Get("Id"))}
	for name, v := range raw.Members() {
		if v.Kind() == sdk.StringKind {
			if at, err := time.Parse("2006-01-02T15:04:05.000-0700", v.Text()); err == nil {
				v = sdk.String(at.UTC().Format(time.RFC3339Nano))
			}
		}
		if name != "attributes" {
			members = append(members, sdk.M(name, v))
		}
	}
	return sdk.Object(members...)
}

func oneRecord(x *call) sdk.Value { return record(x.plain()) }

// writeRecord reads the record afterwards, since the API answers a write with its id at most.
func writeRecord(x *call) sdk.Value {
	x.body = with(x.body, "Id", "", "ItemInternalId", "", x.text("externalIdField"), "")
	x.in = with(x.in, "id", cmp.Or(x.plain().Get("id").Text(), x.text("id")))
	return record(x.get(x.expand(forceObject + "/{id}?fields={$select}")))
}

// soqlNames checks a list of fields, or an ordering, which goes into a query as it is.
func soqlNames(x *call, parameter string) string {
	text := x.text(parameter)
	if strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789_., ") != "" {
		x.refuse("%s must hold only names, and not %.80q", parameter, text)
	}
	return text
}

// selectFrom starts a query for the step's fields and those that are needed, or else for all.
func selectFrom(x *call, needed ...string) string {
	fields := listed(soqlNames(x, "$select"))
	if len(fields) == 0 {
		for field := range x.get(x.expand(forceObject + "/describe")).Get("fields").Items() {
			// A query for a file's content gives one record at a time.
			if field.Get("type").Text() != "base64" {
				fields = append(fields, field.Get("name").Text())
			}
		}
	}
	for _, name := range needed {
		if !slices.ContainsFunc(fields, func(field string) bool { return strings.EqualFold(field, name) }) {
			fields = append(fields, name)
		}
	}
	return "SELECT " + strings.Join(fields, ",") + " FROM " + soqlNames(x, "table")
}

var (
	soqlOperators = map[string]string{"eq": "=", "ne": "!=", "gt": ">", "ge": ">=", "lt": "<", "le": "<="}
	soqlPatterns  = map[string]string{"contains": "%?%", "startswith": "?%", "endswith": "%?"}
	soqlEscape    = strings.NewReplacer(`\`, `\\`, "'", `\'`, "\n", `\n`, "\r", `\r`).Replace
)

// soqlCondition translates an OData filter. The two languages agree on names, numbers, times, and, or, not and brackets.
func soqlCondition(filter string) string {
	var out []string
	for words := filterWords(filter); len(words) > 0; words = words[1:] {
		word, lower := words[0], strings.ToLower(words[0])
		switch {
		case isQuoted(word):
			word = "'" + soqlEscape(unquoted(word)) + "'"
		case soqlOperators[lower] != "":
			word = soqlOperators[lower]
		case soqlPatterns[lower] != "" && len(words) >= 6 && words[1] == "(":
			text := strings.NewReplacer("%", `\%`, "_", `\_`).Replace(soqlEscape(unquoted(words[4])))
			word, words = words[2]+" LIKE '"+strings.Replace(soqlPatterns[lower], "?", text, 1)+"'", words[5:]
		}
		out = append(out, word)
	}
	return strings.Join(out, " ")
}

// queryRecords follows a query's pages until it has as many records as are wanted. more is the link to the rest.
func queryRecords(x *call, query string, wanted int) (records []sdk.Value, more string) {
	page := x.get(forceAPI + "/query?q=" + escape(query))
	for {
		records = slices.AppendSeq(records, each(page.Get("records"), record).Items())
		more = page.Get("nextRecordsUrl").Text()
		if more == "" || len(records) >= wanted {
			return records, more
		}
		page = x.follow(more)
	}
}

func getRecords(x *call) sdk.Value {
	query := selectFrom(x, "Id")
	for _, clause := range [][2]string{
		{" WHERE ", soqlCondition(x.text("$filter"))}, {" ORDER BY ", soqlNames(x, "$orderby")}, {" LIMIT ", soqlNames(x, "$top")}, {" OFFSET ", soqlNames(x, "$skip")},
	} {
		if clause[1] != "" {
			query += clause[0] + clause[1]
		}
	}
	// The API's pages shrink as records widen, so a step gets at least what the largest of them holds.
	const largestPage = 2000
	paged, _ := x.step.Settings.Get("paginationPolicy").Get("minimumItemCount").Int()
	records, more := queryRecords(x, query, max(largestPage, int(paged)))
	return object("value", sdk.Array(records...), "@odata.nextLink", more)
}

func watchRecords(stamp string) func(*call) sdk.Value {
	return func(x *call) sdk.Value {
		return x.watch(feed{
			since: func(from string) sdk.Value {
				condition := stamp + " >= " + from
				if filter := x.text("$filter"); filter != "" {
					condition += " AND (" + soqlCondition(filter) + ")"
				}
				x.get(forceAPI + "/query?q=" + escape(selectFrom(x, "Id", stamp)+" WHERE "+condition+" ORDER BY "+stamp+",Id"))
				return recordsPage(x)
			},
			next: func(link string) sdk.Value {
				x.follow(link)
				return recordsPage(x)
			},
			ordered: true, stamp: stamp, key: []string{"Id", stamp},
			body: func(items sdk.Value) sdk.Value { return object("value", items) },
		})
	}
}

// recordsPage gives the last answer the shape of an OData page, which is what watch reads.
func recordsPage(x *call) sdk.Value {
	if !x.failed() {
		x.last.Body = object("value", each(x.last.Body.Get("records"), record), "@odata.nextLink", x.last.Body.Get("nextRecordsUrl"))
	}
	return x.last.Body
}
