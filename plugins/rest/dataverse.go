package main

import (
	"strings"

	"github.com/braidhost/braid/sdk"
)

// dataverse serves both the present connector, whose paths are the Web API's, and the older ones, which use the table protocol.
// The connection alone says which environment is meant.
var dataverse = service{
	names: "commondataservice commondataserviceforapps dynamicscrmonline dataverse", title: "Dataverse", hosts: "*.dynamics.com",
	example: withIdentity("https://ORG.crm.dynamics.com", "https://ORG.crm.dynamics.com"),
	headers: object("Accept", "application/json", "OData-Version", "4.0", "OData-MaxVersion", "4.0", "Prefer", `return=representation,odata.include-annotations="*"`),
	rows: append([]row{
		{
			ids: "ListRecords ListRecordsWithOrganization", title: "List rows", forms: webAPI("GET", "/{{entityName}}"),
			to:      "GET " + entities + "?$select&$filter&$orderby&$expand&fetchXml&$top&$skiptoken&partitionId",
			queries: []sdk.Query{{Input: "fetchXml", Language: "fetchxml"}},
		},
		{ids: "GetItem GetItemWithOrganization", title: "Get a row", forms: webAPI("GET", oneRow), to: "GET " + entity + "?$select&$expand&partitionId"},
		{ids: "CreateRecord CreateRecordWithOrganization", title: "Add a row", forms: webAPI("POST", "/{{entityName}}"), to: "POST " + entities, body: "item"},
		{ids: "UpdateRecord UpdateRecordWithOrganization", title: "Update or add a row", forms: webAPI("PATCH", oneRow), to: "PATCH " + entity, body: "item"},
		{ids: "UpdateOnlyRecord UpdateOnlyRecordWithOrganization", title: "Update a row", forms: "PATCH /api/data/v9.2" + oneRow, to: "PATCH " + entity, body: "item", do: updateRow},
		{ids: "DeleteRecord DeleteRecordWithOrganization", title: "Delete a row", forms: webAPI("DELETE", oneRow), to: "DELETE " + entity + "?partitionId"},
		{
			ids: "AssociateEntities AssociateEntitiesWithOrganization", title: "Relate rows", forms: webAPI("POST", oneRow+"/{{associationEntityRelationship}}/$ref"),
			to: "POST " + entity + "/{associationEntityRelationship}/$ref", body: "item",
		},
		{
			ids: "DisassociateEntities DisassociateEntitiesWithOrganization", title: "Unrelate rows", forms: webAPI("DELETE", oneRow+"/{{associationEntityRelationship}}/$ref"),
			to: "DELETE " + entity + "/{associationEntityRelationship}/$ref?$id",
		},
		{
			ids: "PerformBoundAction PerformBoundActionWithOrganization", title: "Perform a bound action", forms: webAPI("POST", oneRow+"/{{actionName}}"),
			to: "POST " + entity + "/{actionName}", body: "item",
		},
		{
			ids: "PerformUnboundAction PerformUnboundActionWithOrganization", title: "Perform an unbound action",
			forms: "POST /flow/api/data/v9.1/{{actionName}}|POST /flow/api/data/v9.1.0/{{actionName}}", to: "POST /api/data/v9.2/{actionName}", body: "item",
		},

		{ids: "GetItems_V2", title: "List rows (legacy)", forms: tabular("GET", "/items"), to: "GET " + legacyRows + "?$apply&$filter&$orderby&$top&$expand&$select", do: listLegacy},
		{ids: "GetItem_V2", title: "Get a row (legacy)", forms: tabular("GET", "/items/{{id}}"), to: "GET " + legacyRows + "({id})", do: oneLegacy},
		{ids: "PostItem_V2", title: "Add a row (legacy)", forms: tabular("POST", "/items"), to: "POST " + legacyRows, body: "item", do: oneLegacy},
		{ids: "PatchItem_V2", title: "Update a row (legacy)", forms: tabular("PATCH", "/items/{{id}}"), to: "PATCH " + legacyRows + "({id})", body: "item", do: oneLegacy},
		{ids: "DeleteItem", title: "Delete a row (legacy)", forms: tabular("DELETE", "/items/{{id}}"), to: "DELETE " + legacyRows + "({id})"},
		{ids: "GetOnNewItems_V2", title: "When a row is added", forms: tabular("GET", "/onnewitems"), mode: sdk.Polls, do: watchRows("createdon")},
		{ids: "GetOnUpdatedItems_V2", title: "When a row is modified", forms: tabular("GET", "/onupdateditems"), mode: sdk.Polls, do: watchRows("modifiedon", "@odata.etag")},
	}, dataverseWebhooks...),
}

const (
	oneRow     = "/{{entityName}}({{recordId}})"
	entities   = "/api/data/v9.2/{entityName}"
	entity     = entities + "({recordId})"
	legacyRows = "/api/data/v9.2/{table}"
)

func webAPI(method, path string) string {
	return method + " /api/data/v9.1" + path + "|" + method + " /api/data/v9.1.0" + path
}

func tabular(method, path string) string {
	return method + " " + table + path + "|" + method + " /v2" + table + path
}

// updateRow has If-Match, without which the service would make a row that is not there.
func updateRow(x *call) sdk.Value { return x.send(x.expand(x.to), x.body, "If-Match", "*") }

// primaryKey asks for the name of the table's id column.
func primaryKey(x *call) string {
	filter := escape("EntitySetName eq " + quoted(x.text("table")))
	name := first(x.get("/api/data/v9.2/EntityDefinitions?$select=PrimaryIdAttribute&$filter=" + filter).Get("value")).Get("PrimaryIdAttribute").Text()
	if name == "" {
		x.refuse("the environment has no table %q; use its plural name, such as accounts", x.text("table"))
	}
	return name
}

// legacyRow adds what the older connectors give beside a row's columns: its id, the labels of its choices and the tables of its lookups.
func legacyRow(key string) func(sdk.Value) sdk.Value {
	return func(raw sdk.Value) sdk.Value {
		members := []sdk.Member{sdk.M("ItemInternalId", raw.Get(key))}
		for name, v := range raw.Members() {
			members = append(members, sdk.M(name, v))
			if column, ok := strings.CutSuffix(name, "@OData.Community.Display.V1.FormattedValue"); ok && raw.Get(column).Kind() == sdk.NumberKind {
				members = append(members, sdk.M("_"+column+"_label", v))
			}
		}
		return sdk.Object(members...)
	}
}

func listLegacy(x *call) sdk.Value {
	key := primaryKey(x)
	page := x.plain()
	return with(page, "value", each(page.Get("value"), legacyRow(key)))
}

func oneLegacy(x *call) sdk.Value {
	for name := range x.body.Members() {
		if strings.HasPrefix(name, "_") {
			return x.refuse(`the column %s cannot be set in this form; write a lookup as "NAME@odata.bind": "/accounts(ID)", and a choice by its number`, name)
		}
	}
	shape := legacyRow(primaryKey(x))
	if strings.HasPrefix(x.to, "PATCH") {
		return shape(updateRow(x))
	}
	return shape(x.plain())
}

func watchRows(stamp string, version ...string) func(*call) sdk.Value {
	return func(x *call) sdk.Value {
		key := primaryKey(x)
		return x.watch(feed{
			since:   func(from string) sdk.Value { return rowsSince(x, stamp+" ge "+from, stamp+","+key) },
			ordered: true, stamp: stamp, key: append([]string{key}, version...),
			body: func(items sdk.Value) sdk.Value { return object("value", each(items, legacyRow(key))) },
		})
	}
}

func rowsSince(x *call, filter, order string) sdk.Value {
	query := "?$filter=" + escape(filter) + "&$orderby=" + escape(order)
	return x.get(x.expand(legacyRows)+query, "Prefer", `odata.maxpagesize=200,odata.include-annotations="*"`)
}
