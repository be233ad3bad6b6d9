package main

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/braidhost/braid/plugins/internal/connector"
	"github.com/braidhost/braid/sdk"
)

func tableOperations() []sdk.Operation {
	// The account in a later version's path is ignored: the connection alone says which is meant.
	both := func(id, description, path, body string, do work, inputs ...connector.Field) sdk.Operation {
		method, path, _ := strings.Cut(path, " ")
		o := managed(tables, id+"_V2", description, []string{method + " /Tables" + path, method + " /v2/storageAccounts/*/tables" + path}, body, do, inputs...)
		o.Aliases = []string{id}
		return o
	}
	const keys = "(PartitionKey='{partitionKey}',RowKey='{rowKey}')"
	const entities, keyed, tagged = "/{tableName}/entities", "/{tableName}/entities" + keys, "/{tableName}/entities/etag" + keys
	table, entity := connector.Text("tableName*", ""), connector.Any("entity*", "The properties, as an object")
	partition, row := connector.Text("partitionKey", ""), connector.Text("rowKey", "")
	match, ifMatch := connector.Text("If-Match", "The entity's ETag, or *"), connector.Text("ifMatch", "The entity's ETag, or *")
	mode := connector.Choice("updateMode", "", "Merge", "Replace")
	filter, top, token := connector.Text("filter", "An OData filter"), connector.Integer("top", ""), connector.Text("continuationToken", "")
	filtered := func(o sdk.Operation) sdk.Operation {
		o.Queries = []sdk.Query{{Input: "filter", Language: sdk.OData}}
		return o
	}
	return []sdk.Operation{
		both("GetTables", "List tables", "GET ", "", (*service).managedTables),
		both("CreateTable", "Create a table", "POST ", "tableName", (*service).createTable, table),
		both("GetTable", "Get a table", "GET /{tableName}", "", (*service).getTable, table),
		both("DeleteTable", "Delete a table", "DELETE /{tableName}", "", (*service).deleteTable, table),
		both("GetEntities", "Get entities", "GET "+entities, "", (*service).managedEntities, table, connector.Text("$filter", ""), connector.Text("$select", "")),
		both("CreateEntity", "Insert an entity", "POST "+entities, "entity", (*service).insertEntity, table, entity),
		both("GetEntity", "Get an entity", "GET "+keyed, "", (*service).getEntity, table, partition, row, connector.Text("$select", "")),
		both("InsertMergeEntity", "Insert or merge an entity", "PATCH "+keyed, "entity", writing("PATCH", ""), table, partition, row, entity),
		both("InsertReplaceEntity", "Insert or replace an entity", "PUT "+keyed, "entity", writing("PUT", ""), table, partition, row, entity),
		both("MergeEntity", "Merge an entity", "PATCH "+tagged, "entity", writing("PATCH", "*"), table, partition, row, entity, match),
		both("ReplaceEntity", "Replace an entity", "PUT "+tagged, "entity", writing("PUT", "*"), table, partition, row, entity, match),
		both("DeleteEntity", "Delete an entity", "DELETE "+tagged, "", (*service).deleteEntity, table, partition, row, match),
		managed(tables, "DeleteEntityByKey", "Delete an entity", []string{"DELETE /Tables" + keyed, "DELETE /v2/storageAccounts/*/tables" + keyed}, "",
			(*service).deleteEntity, table, partition, row, match),

		builtIn(tables, "createTable", "Create a table", (*service).ensureTable, table, connector.Flag("failIfTableExists", "")),
		filtered(builtIn(tables, "listTables", "List tables", (*service).builtInTables, filter, top, token)),
		builtIn(tables, "deleteTable", "Delete a table", (*service).deleteTable, table),
		builtIn(tables, "upsertEntity", "Insert or update an entity", (*service).upsertEntity, table, entity, connector.Flag("failIfEntityExists", ""), mode),
		builtIn(tables, "updateEntity", "Update an entity", writing("", "*"), table, entity, mode, ifMatch),
		builtIn(tables, "deleteEntity", "Delete an entity", (*service).deleteEntity, table, partition, row, ifMatch),
		builtIn(tables, "getEntity", "Get an entity", (*service).getEntity, table, partition, row, connector.Any("select", "The properties to return")),
		filtered(builtIn(tables, "queryEntities", "Query entities", (*service).builtInEntities, table, filter, top, token, connector.Any("select", "The properties to return"))),
	}
}

func (s *service) toTables(method, path string, body sdk.Value, ifMatch string) (sdk.Value, error) {
	contentType := ""
	if !body.IsNull() {
		contentType = "application/json"
	}
	return s.send(sdk.Request{Method: method, URL: path, Body: body, Headers: headers(
		"x-ms-version", "2019-02-02", "x-ms-date", now(), "DataServiceVersion", "3.0", "Accept", "application/json;odata=minimalmetadata",
		"Content-Type", contentType, "If-Match", ifMatch)}, method != "POST" && (ifMatch == "" || ifMatch == "*"))
}

// literal quotes text for OData, and then for a URL.
func literal(v sdk.Value) string { return "'" + escape(strings.ReplaceAll(v.Text(), "'", "''")) + "'" }

func (s *service) createTable(in sdk.Value) (sdk.Value, error) {
	return s.toTables("POST", "/Tables", sdk.Object(sdk.M("TableName", in.Get("tableName"))), "")
}

func (s *service) ensureTable(in sdk.Value) (sdk.Value, error) {
	_, err := s.createTable(in)
	exists := s.last.Body.Get("odata.error").Get("code").Text() == "TableAlreadyExists"
	if exists && !in.Get("failIfTableExists").Bool() {
		err = nil
	}
	return sdk.Object(sdk.M("tableName", in.Get("tableName"))), err
}

func (s *service) getTable(in sdk.Value) (sdk.Value, error) {
	return s.toTables("GET", "/Tables("+literal(in.Get("tableName"))+")", sdk.Value{}, "")
}

func (s *service) deleteTable(in sdk.Value) (sdk.Value, error) {
	return s.toTables("DELETE", "/Tables("+literal(in.Get("tableName"))+")", sdk.Value{}, "")
}

func selection(in sdk.Value) string {
	names := []string{}
	for name := range in.Get("select").Items() {
		names = append(names, name.Text())
	}
	if in.Get("select").Kind() == sdk.ArrayKind {
		return strings.Join(names, ",")
	}
	return either(in, "select", "$select").Text()
}

// continuations are what the service says where a query has stopped with, in headers, and takes back in the query.
var continuations = []string{"NextPartitionKey", "NextRowKey", "NextTableName"}

// scan reads pages until it has goal items. The service may send an empty page with more to come, so it always reads past those.
func (s *service) scan(path string, in sdk.Value, goal int) (items []sdk.Value, token sdk.Value, _ error) {
	from, err := url.ParseQuery(in.Get("continuationToken").Text())
	if err != nil {
		return nil, token, connector.Invalid("continuationToken is not one that this operation gave")
	}
	top := ""
	if n, ok := either(in, "top", "$top").Int(); ok {
		top = strconv.FormatInt(min(n, 1000), 10)
	}
	for {
		options := []string{"$filter", either(in, "filter", "$filter").Text(), "$select", selection(in), "$top", top}
		for _, name := range continuations {
			options = append(options, name, cmp.Or(from.Get(name), in.Get(name).Text()))
		}
		page, err := s.toTables("GET", path+query(options...), sdk.Value{}, "")
		if err != nil {
			return nil, token, err
		}
		items, from = slices.AppendSeq(items, page.Get("value").Items()), url.Values{}
		for _, name := range continuations {
			if next := s.header("x-ms-continuation-" + name).Text(); next != "" {
				from.Set(name, next)
			}
		}
		if len(from) == 0 {
			return items, token, nil
		}
		if len(items) >= max(goal, 1) {
			return items, sdk.String(from.Encode()), nil
		}
	}
}

func (s *service) managedList(path string, in sdk.Value, goal int) (sdk.Value, error) {
	items, _, err := s.scan(path, in, goal)
	return sdk.Object(sdk.M("odata.metadata", s.last.Body.Get("odata.metadata")), sdk.M("value", sdk.Array(items...))), err
}

func (s *service) managedTables(in sdk.Value) (sdk.Value, error) {
	return s.managedList("/Tables", in, 100_000)
}

func (s *service) builtInTables(in sdk.Value) (sdk.Value, error) {
	items, token, err := s.scan("/Tables", in, s.pageGoal())
	for i, item := range items {
		items[i] = sdk.Object(sdk.M("tableName", item.Get("TableName")))
	}
	return sdk.Object(sdk.M("tables", sdk.Array(items...)), sdk.M("continuationToken", token)), err
}

func (s *service) managedEntities(in sdk.Value) (sdk.Value, error) {
	table, err := segment(in, "tableName")
	if err != nil {
		return sdk.Value{}, err
	}
	return s.managedList("/"+table+"()", in, s.pageGoal())
}

func (s *service) builtInEntities(in sdk.Value) (sdk.Value, error) {
	table, err := segment(in, "tableName")
	if err != nil {
		return sdk.Value{}, err
	}
	items, token, err := s.scan("/"+table+"()", in, s.pageGoal())
	return sdk.Object(sdk.M("entities", sdk.Array(items...)), sdk.M("continuationToken", token)), err
}

// entityPath takes the keys from the parameters, or else from the entity.
func entityPath(in, entity sdk.Value) (string, error) {
	table, err := segment(in, "tableName")
	keys := in
	if in.Get("partitionKey").IsNull() {
		keys = entity
	}
	if err == nil && (keys.Get("PartitionKey").IsNull() || keys.Get("RowKey").IsNull()) {
		err = connector.Invalid("an entity needs a PartitionKey and a RowKey")
	}
	return "/" + table + "(PartitionKey=" + literal(keys.Get("PartitionKey")) + ",RowKey=" + literal(keys.Get("RowKey")) + ")", err
}

func (s *service) getEntity(in sdk.Value) (sdk.Value, error) {
	path, err := entityPath(in, sdk.Value{})
	if err != nil {
		return sdk.Value{}, err
	}
	return s.toTables("GET", path+query("$select", selection(in)), sdk.Value{}, "")
}

func (s *service) deleteEntity(in sdk.Value) (sdk.Value, error) {
	path, err := entityPath(in, sdk.Value{})
	if err != nil {
		return sdk.Value{}, err
	}
	return s.toTables("DELETE", path, sdk.Value{}, cmp.Or(either(in, "If-Match", "ifMatch").Text(), "*"))
}

func (s *service) insertEntity(in sdk.Value) (sdk.Value, error) {
	table, err := segment(in, "tableName")
	if err != nil {
		return sdk.Value{}, err
	}
	entity, err := s.object("the entity", in.Get("entity"))
	if err != nil {
		return sdk.Value{}, err
	}
	return s.toTables("POST", "/"+table, entity, "")
}

func (s *service) upsertEntity(in sdk.Value) (sdk.Value, error) {
	if in.Get("failIfEntityExists").Bool() {
		return s.insertEntity(in)
	}
	return writing("", "")(s, in)
}

// writing merges (PATCH) or replaces (PUT) an entity, or with no method does as updateMode says.
// With no ETag to match, the service inserts an entity that is not there.
func writing(method, defaultMatch string) work {
	return func(s *service, in sdk.Value) (sdk.Value, error) {
		entity, err := s.object("the entity", in.Get("entity"))
		if err != nil {
			return sdk.Value{}, err
		}
		path, err := entityPath(in, entity)
		if err != nil {
			return sdk.Value{}, err
		}
		asked := "PATCH"
		if in.Get("updateMode").Text() == "Replace" {
			asked = "PUT"
		}
		return s.toTables(cmp.Or(method, asked), path, entity, cmp.Or(either(in, "If-Match", "ifMatch").Text(), defaultMatch))
	}
}
