package main

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/braidhost/braid/sdk"
)

// table starts the paths of the table protocol, which SharePoint and Dataverse have in common with SQL.
const table = "/datasets/{{dataset}}/tables/{{table}}"

// sharePoint serves lists, and libraries as lists, by SharePoint's REST API. Its filters are the connector's own.
// The files plugin serves the files.
var sharePoint = service{
	names: "sharepointonline", title: "SharePoint", hosts: "*.sharepoint.com *.sharepoint.us",
	example: withSignIn("https://TENANT.sharepoint.com"),
	headers: object("Accept", "application/json;odata=nometadata"),
	rows: append([]row{
		{ids: "GetItems", title: "Get items", forms: "GET " + table + "/items", takes: listQuery, do: getItems},
		{ids: "GetFileItems", title: "Get files' properties", forms: "GET " + table + "/getfileitems", takes: listQuery, do: getItems},
		{ids: "GetItem GetFileItem", title: "Get an item", forms: "GET " + table + "/items/{{id}}|GET " + table + "/items/{{id}}/getfileitem", do: getItem},
		{ids: "PostItem", title: "Create an item", forms: "POST " + table + "/items", body: "item", do: createItem},
		{ids: "PatchItem PatchFileItem", title: "Update an item", forms: "PATCH " + table + "/items/{{id}}|PATCH " + table + "/items/{{id}}/patchfileitem", body: "item", do: updateItem},
		{ids: "DeleteItem", title: "Delete an item", forms: "DELETE " + table + "/items/{{id}}", do: deleteItem},
		{ids: "GetTables GetAllTables", title: "Get lists", forms: "GET /datasets/{{dataset}}/tables|GET /datasets/{{dataset}}/alltables", do: getLists},
		{ids: "GetItemAttachments", title: "Get attachments", forms: "GET " + table + "/items/{{itemId}}/attachments", do: getAttachments},
		{ids: "CreateAttachment", title: "Add an attachment", forms: "POST " + table + "/items/{{itemId}}/attachments", takes: "displayName", do: addAttachment},
		{ids: "GetAttachmentContent", title: "Get an attachment's content", forms: "GET " + table + "/items/{{itemId}}/attachments/{attachmentId}/$value", do: readAttachment},
		{
			ids: "HttpRequest", title: "Send an HTTP request", forms: "POST /datasets/{{dataset}}/httprequest", body: "parameters", do: sharePointRequest,
			queries: []sdk.Query{{Input: "parameters/uri", Language: sdk.ODataURL}},
		},
		{
			ids: "GetOnNewItems GetOnNewFileItems", title: "When an item or file is created", forms: "GET " + table + "/onnewitems|GET " + table + "/onnewfileitems",
			takes: "folderPath", mode: sdk.Polls, do: watchList("Created", "ID"),
		},
		{
			ids: "GetOnUpdatedItems GetOnUpdatedFileItems GetOnChangedItems", title: "When an item or file is created or modified",
			forms: "GET " + table + "/onupdateditems|GET " + table + "/onupdatedfileitems|GET " + table + "/onchangeditems",
			takes: "folderPath", mode: sdk.Polls, do: watchList("Modified", "ID", "Modified", "owshiddenversion"),
		},
	}, sharePointLibrary...),
}

const listQuery = "$filter $orderby $top folderPath viewScopeOption"

// site is the step's site, on the connection's host. The host that the step names is never called.
type site struct {
	*call
	// origin is the step's own, for links. path has no slash at its end.
	origin, path string
}

func siteOf(x *call) site {
	u, err := url.Parse(strings.TrimSpace(x.text("dataset")))
	if err != nil || u.Host == "" {
		x.refuse("the site address must be a URL, such as https://contoso.sharepoint.com/sites/sales")
		return site{call: x}
	}
	return site{x, u.Scheme + "://" + u.Host, strings.TrimRight(u.Path, "/")}
}

// at makes a request below the site. The connection's URL may name another site, so it is given as a link from the root.
func (s site) at(line string, body sdk.Value, headers ...any) sdk.Request {
	q := s.prepare(line, body, headers...)
	q.URL, q.Follow = "", q.URL
	if s.path != "" {
		q.Follow = "/" + s.segments("dataset", s.path) + q.Follow
	}
	return q
}

func (s site) ask(line string, body sdk.Value, headers ...any) sdk.Value {
	return s.exchange(s.at(line, body, headers...))
}

// listPath names the step's list by its id or its title.
func (s site) listPath() string {
	name := s.text("table")
	if isGUID(name) {
		return "/_api/web/lists(guid'" + name + "')"
	}
	s.segment("table", name)
	return "/_api/web/lists/getbytitle(" + escape(quoted(name)) + ")"
}

func (s site) itemPath(id sdk.Value) string {
	if _, whole := id.Int(); !whole {
		s.refuse("an item's id must be a whole number, and not %.40q", id.Text())
	}
	return s.listPath() + "/items(" + id.Text() + ")"
}

// filter adds the step's folder to a condition.
func (s site) filter(condition string) string {
	folder := strings.Trim(s.text("folderPath"), "/")
	if folder == "" {
		return condition
	}
	folder = s.path + "/" + folder
	inside := "FileDirRef eq " + quoted(folder)
	if !strings.EqualFold(s.text("viewScopeOption"), "Default") {
		inside += " or startswith(FileDirRef," + quoted(folder+"/") + ")"
	}
	if condition == "" {
		return inside
	}
	return "(" + condition + ") and (" + inside + ")"
}

func getItems(x *call) sdk.Value {
	l := openList(x)
	x.in = with(x.in, "$filter", l.filter(x.text("$filter")))
	l.ask("GET "+l.listPath()+"/items"+x.expand("?$top={$top}100&$filter&$orderby")+"&"+l.selection(), sdk.Value{})
	page := x.pages()
	return object("value", each(page.Get("value"), l.item), "@odata.nextLink", page.Get("odata.nextLink"))
}

func getItem(x *call) sdk.Value { return openList(x).read(x.in.Get("id")) }

func (l list) read(id sdk.Value) sdk.Value {
	return l.item(l.ask("GET "+l.itemPath(id)+"?"+l.selection(), sdk.Value{}))
}

func createItem(x *call) sdk.Value {
	l := openList(x)
	created := l.ask("POST "+l.listPath()+"/items", l.fields(x.body))
	item := l.read(created.Get("Id"))
	if !x.failed() {
		x.last.Status = 201
	}
	return item
}

func updateItem(x *call) sdk.Value {
	l := openList(x)
	x.reads = true // Setting the same values twice does no harm.
	l.ask("PATCH "+l.itemPath(x.in.Get("id")), l.fields(x.body), "If-Match", "*")
	return l.read(x.in.Get("id"))
}

func deleteItem(x *call) sdk.Value {
	s := siteOf(x)
	return s.ask("DELETE "+s.itemPath(x.in.Get("id")), sdk.Value{}, "If-Match", "*")
}

func getLists(x *call) sdk.Value {
	lists := siteOf(x).ask("GET /_api/web/lists?$select=Id,Title&$filter=Hidden%20eq%20false", sdk.Value{})
	return object("value", each(lists.Get("value"), func(l sdk.Value) sdk.Value { return object("Name", l.Get("Id"), "DisplayName", l.Get("Title")) }))
}

func (s site) attachment(file sdk.Value) sdk.Value {
	path := file.Get("ServerRelativeUrl").Text()
	return object("Id", s.identifier(path), "AbsoluteUri", s.origin+path, "DisplayName", file.Get("FileName"))
}

func getAttachments(x *call) sdk.Value {
	s := siteOf(x)
	return each(s.ask("GET "+s.itemPath(x.in.Get("itemId"))+"/AttachmentFiles", sdk.Value{}).Get("value"), s.attachment)
}

func addAttachment(x *call) sdk.Value {
	s := siteOf(x)
	x.segment("displayName", x.text("displayName"))
	return s.attachment(s.ask("POST "+s.itemPath(x.in.Get("itemId"))+"/AttachmentFiles/add(FileName="+escape(quoted(x.text("displayName")))+")", x.body))
}

func (s site) attachmentPath() string {
	// The id is the file's path, encoded twice. One that is not stays empty, and is refused.
	path, _ := url.QueryUnescape(s.text("attachmentId"))
	path, _ = url.QueryUnescape(path)
	name := path[strings.LastIndex(path, "/")+1:]
	s.segment("attachmentId", name)
	return s.itemPath(s.in.Get("itemId")) + "/AttachmentFiles(" + escape(quoted(name)) + ")"
}

func readAttachment(x *call) sdk.Value {
	s := siteOf(x)
	q := s.at("GET "+s.attachmentPath()+"/$value", sdk.Value{})
	q.Raw = true
	return x.exchange(q)
}

func sharePointRequest(x *call) sdk.Value {
	s, uri := siteOf(x), strings.TrimSpace(x.body.Get("uri").Text())
	if whole := s.origin + s.path + "/"; strings.HasPrefix(strings.ToLower(uri), strings.ToLower(whole)) {
		uri = uri[len(whole):]
	}
	q := s.at(strings.ToUpper(cmp.Or(x.body.Get("method").Text(), "GET"))+" /"+strings.TrimLeft(uri, "/"), x.body.Get("body"))
	q.Headers = withHeaders(object("Accept", "application/json;odata=verbose", "Content-Type", "application/json"), x.body.Get("headers"))
	return x.exchange(q)
}

// withHeaders adds the headers that a step gives as an object.
func withHeaders(headers, given sdk.Value) sdk.Value {
	for name, v := range given.Members() {
		headers = with(headers, name, v.Text())
	}
	return headers
}

func watchList(stamp string, key ...string) func(*call) sdk.Value {
	return func(x *call) sdk.Value {
		l := openList(x)
		return x.watch(feed{
			since: func(from string) sdk.Value {
				filter := escape(l.filter(stamp + " ge datetime'" + from + "'"))
				return l.ask("GET "+l.listPath()+"/items?$top=100&$orderby="+stamp+",ID&$filter="+filter+"&"+l.selection(), sdk.Value{})
			},
			ordered: true, stamp: stamp, key: key,
			body: func(items sdk.Value) sdk.Value { return object("value", each(items, l.item)) },
		})
	}
}
