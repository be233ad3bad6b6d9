package main

import (
	"strings"

	"github.com/braidhost/braid/sdk"
)

// These triggers are webhooks on Azure, and are polled here. A poll sees rows as they now are, which sets their limits.
var dataverseWebhooks = []row{
	{
		ids: "SubscribeWebhookTrigger", title: "When a row is added or modified", forms: "POST /api/data/v9.1/callbackregistrations",
		body: "subscriptionRequest", mode: sdk.Polls, do: watchSubscription,
		queries: []sdk.Query{{Input: "subscriptionRequest/filterexpression", Language: sdk.OData}},
		refusals: []sdk.Refusal{
			never("subscriptionRequest/message", "Dataverse is polled, so it cannot fire for a deleted row or an action", "1", "3", "4"),
			never("subscriptionRequest/filteringattributes", "Dataverse is polled, so it cannot tell which columns have changed"),
			never("subscriptionRequest/postponeuntil", "the trigger cannot be delayed; begin the workflow with a Wait"),
			never("subscriptionRequest/scope", childUnits, "1", "2", "4"),
		},
	},
	legacyWebhook("SubscribeOnNewItems", "added", "/onnewitemswebhook", "1"),
	legacyWebhook("SubscribeOnUpdatedItems", "modified", "/onupdateditemswebhook", "3"),
}

const childUnits = "the scope cannot be a business unit with its children; use Organization"

func legacyWebhook(id, event, path, message string) row {
	return row{
		ids: id, title: "When a row is " + event + " (legacy)", forms: tabular("POST", path), takes: "scope", mode: sdk.Polls,
		refusals: []sdk.Refusal{
			never("scope", childUnits, "Organization", "Business unit", "User"),
			never("body/AttributeFilters", "Dataverse is polled, so it cannot tell which columns have changed"),
		},
		do: func(x *call) sdk.Value { return watchChanges(x, primaryKey(x), message, x.text("scope"), "") },
	}
}

func watchSubscription(x *call) sdk.Value {
	name := x.body.Get("entityname").Text()
	x.segment("entityname", name)
	definition := x.get("/api/data/v9.2/EntityDefinitions(LogicalName=" + escape(quoted(name)) + ")?$select=EntitySetName,PrimaryIdAttribute")
	x.in = with(x.in, "table", definition.Get("EntitySetName"))
	return watchChanges(x, definition.Get("PrimaryIdAttribute").Text(), x.body.Get("message").Text(), x.body.Get("scope").Text(), x.body.Get("filterexpression").Text())
}

// watchChanges fires for added rows if message is 1, for modified ones if it is 3, and for both if it is 4.
func watchChanges(x *call, key, message, scope, filter string) sdk.Value {
	stamp, change := "modifiedon", []string{key, "@odata.etag"}
	if message == "1" {
		stamp, change = "createdon", change[:1]
	}
	var narrowed string
	if filter != "" {
		narrowed = " and (" + filter + ")"
	}
	switch strings.ToLower(scope) {
	case "1", "user":
		narrowed += " and _ownerid_value eq " + x.get("/api/data/v9.2/WhoAmI").Get("UserId").Text()
	case "2", "business unit":
		narrowed += " and _owningbusinessunit_value eq " + x.get("/api/data/v9.2/WhoAmI").Get("BusinessUnitId").Text()
	}
	return x.watchEach(feed{
		since: func(from string) sdk.Value { return rowsSince(x, stamp+" ge "+from+narrowed, stamp+","+key) }, ordered: true, stamp: stamp, key: change,
	}, func(raw sdk.Value) sdk.Value {
		if message == "1" || raw.Get("createdon").Text() == raw.Get("modifiedon").Text() {
			if message == "3" {
				return sdk.Value{}
			}
			return with(legacyRow(key)(raw), "SdkMessage", "Create")
		}
		return with(legacyRow(key)(raw), "SdkMessage", "Update")
	})
}
