package main

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/braidhost/braid/plugins/internal/connector"
	"github.com/braidhost/braid/sdk"
)

const (
	rawPartitionKey = "x-ms-documentdb-raw-partitionkey"
	upsertHeader    = "x-ms-documentdb-is-upsert"
)

func documentOperations() []sdk.Operation {
	const container = "/dbs/{databaseId}/colls/{collectionId}"
	database := connector.Text("databaseId*", "")
	// The account in a later version's path is ignored: the connection alone says which is meant.
	both := func(id, description, path, body string, do work, inputs ...connector.Field) sdk.Operation {
		method, path, _ := strings.Cut(path, " ")
		inputs = append(inputs, database, connector.Text("collectionId*", ""), connector.Any(rawPartitionKey, "The partition key, as JSON"))
		o := managed(documents, id+"_V2", description, []string{method + " " + container + path, method + " /v2/cosmosdb/*" + container + path}, body, do, inputs...)
		o.Aliases = []string{id, id + "_V3"}
		return o
	}
	provided := func(id, description string, do work, inputs ...connector.Field) sdk.Operation {
		return builtIn(documents, id, description, do, append(inputs, database, connector.Text("containerId*", ""), connector.Any("partitionKey", ""))...)
	}
	querying := func(input string, language sdk.Language, o sdk.Operation) sdk.Operation {
		o.Queries = []sdk.Query{{Input: input, Language: language}}
		return o
	}
	id, itemID, upsert := connector.Text("documentId*", ""), connector.Text("itemId*", ""), connector.Flag("isUpsert", "")
	body, text := connector.Any("body*", "The document"), connector.Text("queryText", "")
	procedure, source := connector.Text("sprocId*", ""), connector.Object("body*", "", connector.Text("id", ""), connector.Text("body", "The JavaScript"))
	return []sdk.Operation{
		both("CreateDocument", "Create or update a document", "POST /docs", "body", (*service).createDocument, body, connector.Flag(upsertHeader, "")),
		both("GetDocument", "Get a document", "GET /docs/{documentId}", "", onDocument("GET"), id),
		both("ReplaceDocument", "Replace a document", "PUT /docs/{documentId}", "body", onDocument("PUT"), id, body),
		both("DeleteDocument", "Delete a document", "DELETE /docs/{documentId}", "", onDocument("DELETE"), id),
		both("GetDocuments", "Get all documents", "GET /docs", "", (*service).managedDocuments),
		querying("body/query", sdk.BackslashSQL, both("QueryDocuments", "Query documents", "POST /query", "body", (*service).managedDocuments,
			connector.Object("body*", "", connector.Text("query*", "")))),
		querying("queryText", sdk.BackslashSQL, managed(documents, "QueryDocuments_V5", "Query documents", []string{"GET /v5/cosmosdb/*/dbs/{databaseId}/colls/{containerId}/query"}, "",
			queryAs("value", "ContinuationToken", "Count", "RequestCharge", "SessionToken", "ActivityId"), database, connector.Text("containerId*", ""), text)),
		both("GetStoredProcedures", "List stored procedures", "GET /sprocs", "", procedures("GET")),
		both("CreateStoredProcedure", "Create a stored procedure", "POST /sprocs", "body", procedures("POST"), source),
		both("ReplaceStoredProcedure", "Replace a stored procedure", "PUT /sprocs/{sprocId}", "body", onProcedure("PUT"), procedure, source),
		both("DeleteStoredProcedure", "Delete a stored procedure", "DELETE /sprocs/{sprocId}", "", onProcedure("DELETE"), procedure),
		querying("parameters", "json", both("ExecuteStoredProcedure", "Execute a stored procedure", "POST /sprocs/{sprocId}", "parameters", (*service).execute,
			procedure, connector.Any("parameters", "The arguments, as a JSON array"))),

		changeFeed,
		provided("PatchItem", "Patch an item", withFacts((*service).patch), itemID, connector.List("patchOperations*", "", connector.Object("", "",
			connector.Choice("type*", "", "Add", "Set", "Replace", "Remove", "Increment"), connector.Text("path*", ""), connector.Any("value", "")))),
		provided("CreateOrUpdateDocument", "Create or update an item", withFacts((*service).createDocument), connector.Any("item*", ""), upsert),
		provided("BulkCreateOrUpdateDocument", "Create or update many items", (*service).createDocuments, connector.Any("items*", ""), upsert),
		provided("ReadDocument", "Read an item", withFacts(onDocument("GET")), itemID),
		provided("DeleteDocument", "Delete an item", withFacts(onDocument("DELETE")), itemID),
		querying("queryText", sdk.BackslashSQL, provided("QueryDocuments", "Query items", queryAs("items", "continuationToken", "count", "requestCharge", "sessionToken", "activityId"), text)),
	}
}

func containerPath(in sdk.Value) (string, error) {
	database, err := segment(in, "databaseId")
	if err != nil {
		return "", err
	}
	container, err := segment(in, "containerId", "collectionId")
	return "/dbs/" + database + "/colls/" + container, err
}

// toContainer sends a request for a path below the container. more holds headers, as names and values in turn.
func (s *service) toContainer(in sdk.Value, method, path string, body sdk.Value, repeatable bool, more ...string) (sdk.Value, error) {
	container, err := containerPath(in)
	if err != nil {
		return sdk.Value{}, err
	}
	more = append(more, "x-ms-version", "2018-12-31", "x-ms-date", now(), "Accept", "application/json",
		"x-ms-session-token", either(in, "sessionToken", "x-ms-session-token").Text(),
		"x-ms-consistency-level", either(in, "consistencyLevel", "x-ms-consistency-level").Text())
	return s.send(sdk.Request{Method: method, URL: container + path, Body: body, Headers: headers(more...)}, repeatable)
}

// givenKey gives the header for the partition key among the parameters, or "". The managed connector's is written as JSON.
func (s *service) givenKey(in sdk.Value) string {
	key := in.Get("partitionKey")
	if raw := in.Get(rawPartitionKey); raw.Text() != "" {
		key = s.parsed(raw)
	}
	if key.Text() == "" {
		return ""
	}
	if key.Kind() != sdk.ArrayKind {
		key = sdk.Array(key)
	}
	return asciiJSON(key)
}

// asciiJSON is fit for a header.
func asciiJSON(v sdk.Value) string {
	var text strings.Builder
	for _, unit := range utf16.Encode([]rune(string(v.JSON()))) {
		if unit < 0x7f {
			text.WriteByte(byte(unit))
		} else {
			text.WriteString(`\u` + strconv.FormatUint(1<<16|uint64(unit), 16)[1:])
		}
	}
	return text.String()
}

// keyOf gives the partition key that the step names, or else finds it in the document, as the service's own clients do.
func (s *service) keyOf(in, document sdk.Value) (string, error) {
	if key := s.givenKey(in); key != "" || document.IsNull() {
		return key, nil
	}
	if s.container.IsNull() {
		container, err := s.toContainer(in, "GET", "", sdk.Value{}, true)
		if err != nil {
			return "", err
		}
		s.container = container
	}
	var key []sdk.Value
	for path := range s.container.Get("partitionKey").Get("paths").Items() {
		part := document
		for name := range strings.SplitSeq(strings.TrimPrefix(path.Text(), "/"), "/") {
			part = member(part, strings.Trim(name, `"`))
		}
		key = append(key, part)
	}
	if key == nil {
		return "", nil
	}
	return asciiJSON(sdk.Array(key...)), nil
}

// member minds letter case, as the service does. One that is missing gives {}, which is how a partition key says so.
func member(object sdk.Value, name string) sdk.Value {
	for key, v := range object.Members() {
		if key == name {
			return v
		}
	}
	return sdk.Object()
}

func (s *service) createDocument(in sdk.Value) (sdk.Value, error) {
	return s.create(in, either(in, "item", "body"))
}

func (s *service) create(in, given sdk.Value) (sdk.Value, error) {
	document, err := s.object("the document", given)
	if err != nil {
		return sdk.Value{}, err
	}
	key, err := s.keyOf(in, document)
	if err != nil {
		return sdk.Value{}, err
	}
	// The built-in connector upserts unless it is told not to, and the managed one only if it is told to.
	upsert := in.Get("body").IsNull()
	if asked := either(in, "isUpsert", upsertHeader); !asked.IsNull() {
		upsert = asked.Bool()
	}
	etag := either(in, "etag", "If-Match").Text()
	return s.toContainer(in, "POST", "/docs", document, upsert && etag == "",
		"x-ms-documentdb-partitionkey", key, upsertHeader, strconv.FormatBool(upsert), "If-Match", etag)
}

// createDocuments stops at the first item that fails.
func (s *service) createDocuments(in sdk.Value) (sdk.Value, error) {
	items := s.parsed(in.Get("items"))
	if items.Kind() != sdk.ArrayKind {
		return sdk.Value{}, connector.Invalid("items must be an array")
	}
	var results []sdk.Value
	for item := range items.Items() {
		document, err := s.create(in, item)
		if err != nil {
			return sdk.Value{}, err
		}
		results = append(results, s.describe(document, document.Get("id")))
	}
	s.last.Status = 200
	return sdk.Array(results...), nil
}

func onDocument(method string) work {
	return func(s *service, in sdk.Value) (document sdk.Value, _ error) {
		id, err := segment(in, "documentId", "itemId")
		if err == nil && method == "PUT" {
			document, err = s.object("the document", in.Get("body"))
		}
		if err != nil {
			return sdk.Value{}, err
		}
		key, err := s.keyOf(in, document)
		if err != nil {
			return sdk.Value{}, err
		}
		etag := in.Get("If-Match").Text()
		return s.toContainer(in, method, "/docs/"+id, document, etag == "", "x-ms-documentdb-partitionkey", key, "If-Match", etag)
	}
}

// withFacts gives an operation the outputs of the built-in connector, which wraps a document in facts about it.
func withFacts(do work) work {
	return func(s *service, in sdk.Value) (sdk.Value, error) {
		document, err := do(s, in)
		id := in.Get("itemId")
		if id.IsNull() {
			id = document.Get("id")
		}
		return s.describe(document, id), err
	}
}

func (s *service) describe(document, id sdk.Value) sdk.Value {
	facts := []sdk.Member{
		sdk.M("id", id), sdk.M("statusCode", sdk.Int(int64(s.last.Status))), sdk.M("activityId", s.header("x-ms-activity-id")),
		sdk.M("requestCharge", s.header("x-ms-request-charge")), sdk.M("sessionToken", s.header("x-ms-session-token")),
	}
	if seconds, stored := document.Get("_ts").Int(); stored {
		facts = append(facts, sdk.M("eTag", document.Get("_etag")), sdk.M("content", sdk.String(document.Text())),
			sdk.M("timestamp", sdk.String(time.Unix(seconds, 0).UTC().Format(time.RFC3339))))
	}
	return sdk.Object(facts...)
}

// find runs a query, or with none reads the container. It reads past empty pages, which a query over several partitions may give.
func (s *service) find(in, query sdk.Value) (found []sdk.Value, _ error) {
	token := either(in, "continuationToken", "x-ms-continuation").Text()
	for {
		method, more := "GET", []string{
			"x-ms-continuation", token, "x-ms-documentdb-partitionkey", s.givenKey(in), "x-ms-max-item-count", either(in, "maxItemCount", "x-ms-max-item-count").Text(),
		}
		var body sdk.Value
		if !query.IsNull() {
			const queryType = "application/query+json"
			method, body = "POST", sdk.Binary(queryType, query.JSON())
			more = append(more, "Content-Type", queryType, "x-ms-documentdb-isquery", "true", "x-ms-documentdb-query-enablecrosspartition", "true")
		}
		page, err := s.toContainer(in, method, "/docs", body, true, more...)
		found, token = slices.AppendSeq(found, page.Get("Documents").Items()), s.header("x-ms-continuation").Text()
		if err != nil || token == "" || len(found) >= max(s.pageGoal(), 1) {
			return found, err
		}
	}
}

func (s *service) managedDocuments(in sdk.Value) (sdk.Value, error) {
	found, err := s.find(in, in.Get("body"))
	return sdk.Object(sdk.M("_rid", s.last.Body.Get("_rid")), sdk.M("Documents", sdk.Array(found...)), sdk.M("_count", sdk.Int(int64(len(found))))), err
}

// queryAs takes the connector's names for the parts of a query's outputs.
func queryAs(items, token, count, charge, session, activity string) work {
	return func(s *service, in sdk.Value) (sdk.Value, error) {
		text := cmp.Or(in.Get("queryText").Text(), "SELECT * FROM c")
		found, err := s.find(in, sdk.Object(sdk.M("query", sdk.String(text)), sdk.M("parameters", sdk.Array())))
		return sdk.Object(sdk.M(items, sdk.Array(found...)), sdk.M(token, s.header("x-ms-continuation")), sdk.M(count, sdk.Int(int64(len(found)))),
			sdk.M(charge, s.header("x-ms-request-charge")), sdk.M(session, s.header("x-ms-session-token")), sdk.M(activity, s.header("x-ms-activity-id"))), err
	}
}
