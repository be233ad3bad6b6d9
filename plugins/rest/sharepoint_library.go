package main

import (
	"cmp"
	"strings"

	"github.com/braidhost/braid/sdk"
)

// sharePointLibrary holds the operations on a library's files and folders that go by an item's id.
var sharePointLibrary = []row{
	{ids: "CheckOutFile", title: "Check out a file", forms: "POST " + table + "/items/{{id}}/checkoutfile", do: func(x *call) sdk.Value { return onFile(x, "CheckOut()") }},
	{ids: "DiscardFileCheckOut", title: "Discard a check-out", forms: "POST " + table + "/items/{{id}}/discardfilecheckout", do: func(x *call) sdk.Value {
		return onFile(x, "UndoCheckOut()")
	}},
	{ids: "CheckInFile", title: "Check in a file", forms: "POST " + table + "/items/{{id}}/checkinfile", body: "parameter", do: func(x *call) sdk.Value {
		return onFile(x, "CheckIn(comment=@c,checkintype=@t)?@c="+escape(quoted(x.body.Get("comment").Text()))+"&@t="+escape(cmp.Or(x.body.Get("checkinType").Text(), "0")))
	}},
	{ids: "CreateNewFolder", title: "Create a folder", forms: "POST " + table + "/createnewfolder", body: "parameters", do: createFolder},
	{
		ids: "CreateSharingLink", title: "Create a sharing link", body: "permission", reads: true,
		forms: "POST /datasets/{{dataset}}/codeless/_api/v2.0/sites/root/lists/{{table}}/items/{{id}}/driveItem/createLink",
		do: func(x *call) sdk.Value {
			return siteOf(x).ask(x.expand("POST /_api/v2.0/sites/root/lists/{table}/items/{id}/driveItem/createLink"), x.body, "Accept", "application/json")
		},
	},
	{ids: "DeleteAttachment", title: "Delete an attachment", forms: "DELETE " + table + "/items/{{itemId}}/attachments/{attachmentId}", do: func(x *call) sdk.Value {
		s := siteOf(x)
		return s.ask("DELETE "+s.attachmentPath(), sdk.Value{})
	}},
}

// onFile calls a method of an item's file, which gives nothing back.
func onFile(x *call, method string) sdk.Value {
	s := siteOf(x)
	s.ask("POST "+s.itemPath(x.in.Get("id"))+"/File/"+method, sdk.Value{})
	return sdk.Value{}
}

// createFolder makes each level of the path in turn. SharePoint gives a folder that is already there.
func createFolder(x *call) sdk.Value {
	l := openList(x)
	x.segments("path", x.body.Get("path").Text())
	folder := l.ask("GET "+l.listPath()+"/RootFolder?$select=ServerRelativeUrl", sdk.Value{}).Get("ServerRelativeUrl").Text()
	x.reads = true
	for name := range strings.SplitSeq(strings.Trim(x.body.Get("path").Text(), "/"), "/") {
		folder += "/" + name
		l.ask("POST /_api/web/folders/AddUsingPath(DecodedUrl=@p,Overwrite=true)?@p="+escape(quoted(folder)), sdk.Value{})
	}
	return l.read(l.ask("GET /_api/web/GetFolderByServerRelativePath(DecodedUrl=@p)/ListItemAllFields?$select=Id&@p="+escape(quoted(folder)), sdk.Value{}).Get("Id"))
}
