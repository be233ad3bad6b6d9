package main

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/braidhost/braid/plugins/internal/web"
	"github.com/braidhost/braid/sdk"
)

var officeGroups = service{
	names: "office365groups", title: "Office 365 Groups", hosts: graphHosts, example: graphExample,
	rows: []row{
		{ids: "ListGroups", title: "List groups", forms: "GET /v1.0/groups", to: "?$filter&$top&$skiptoken"},
		{ids: "ListGroupMembers", title: "List a group's members", forms: "GET /v1.0/groups/{groupId}/members", to: "?$top"},
		{ids: "AddMemberToGroup", title: "Add a member", forms: "POST /v1.0/groups/{groupId}/members/$ref", takes: "userUpn", do: func(x *call) sdk.Value {
			x.body = object("@odata.id", x.get(x.expand("/v1.0/users/{userUpn}?$select=id")).Get("id"))
			return referTo(x)
		}},
		{ids: "RemoveMemberFromGroup", title: "Remove a member", forms: "DELETE /v1.0/groups/{groupId}/members/memberId/$ref", takes: "userUpn", do: func(x *call) sdk.Value {
			x.in = with(x.in, "member", x.get(x.expand("/v1.0/users/{userUpn}?$select=id")).Get("id"))
			return x.send(x.expand("DELETE /v1.0/groups/{groupId}/members/{member}/$ref"), sdk.Value{})
		}},
		graphRequestRow("HttpRequestV2 HttpRequest", "POST /v2/httprequest|POST /httprequest", false),
	},
}

// graphRequestRow is "Send an HTTP request" in the connectors that call Graph. inMailbox says that the connection's URL is what "me" means.
func graphRequestRow(ids, forms string, inMailbox bool) row {
	const custom = "CustomHeader1 CustomHeader2 CustomHeader3 CustomHeader4 CustomHeader5"
	return row{
		ids: ids, title: "Send an HTTP request", forms: forms, body: "Body", takes: "Uri Method ContentType " + custom,
		queries: []sdk.Query{{Input: "Uri", Language: sdk.ODataURL}},
		do: func(x *call) sdk.Value {
			path := pathIn(x.text("Uri"))
			if !web.HasPrefixFold(path, "/v1.0/") && !web.HasPrefixFold(path, "/beta/") {
				path = "/v1.0" + path
			}
			q := x.prepare(strings.ToUpper(cmp.Or(x.text("Method"), "GET"))+" ", x.body, "Content-Type", cmp.Or(x.text("ContentType"), "application/json"))
			for parameter := range strings.FieldsSeq(custom) {
				if name, text, given := strings.Cut(x.text(parameter), ":"); given {
					q.Headers = with(q.Headers, strings.TrimSpace(name), strings.TrimSpace(text))
				}
			}
			q.Follow = path
			if below, mine := strings.CutPrefix(path, "/v1.0/me/"); mine && inMailbox {
				q.URL, q.Follow = "/"+below, ""
			}
			x.exchange(q)
			return x.pages()
		},
	}
}

// pathIn drops a URL's host, if it has one, so that a request can only go to the connection's.
func pathIn(uri string) string {
	uri = strings.TrimSpace(uri)
	if web.HasPrefixFold(uri, "https://") || web.HasPrefixFold(uri, "http://") {
		_, uri, _ = strings.Cut(uri, "://")
		_, uri, _ = strings.Cut(uri, "/")
	}
	return "/" + strings.TrimLeft(uri, `/\`)
}

// entraHTTP calls any API that takes an Entra token. The connection is that API.
var entraHTTP = service{
	names: "webcontents", title: "HTTP with Microsoft Entra ID", example: withIdentity("https://HOST", "https://HOST"),
	rows: []row{{
		ids: "InvokeHttp", title: "Invoke an HTTP request", forms: "POST /codeless/InvokeHttp", body: "request",
		queries: []sdk.Query{{Input: "request/url", Language: sdk.ODataURL}},
		do: func(x *call) sdk.Value {
			target := x.body.Get("url").Text()
			q := x.prepare(strings.ToUpper(cmp.Or(x.body.Get("method").Text(), "GET"))+" "+pathIn(target), x.body.Get("body"))
			q.Headers = withHeaders(q.Headers, x.body.Get("headers"))
			if u, err := url.Parse(target); err != nil || u.IsAbs() {
				q.URL, q.Follow = "", q.URL
			}
			return x.exchange(q)
		},
	}},
}
