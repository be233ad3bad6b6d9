package main

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/braidhost/braid/sdk"
)

// oneDrive makes sharing links. The files plugin serves the files, on the same connection, whose URL names the drive.
var oneDrive = service{
	names: "onedriveforbusiness", title: "OneDrive for Business", hosts: graphHosts,
	example: withIdentity("https://graph.microsoft.com/v1.0/users/ADDRESS/drive", "https://graph.microsoft.com"),
	rows: []row{
		{ids: "CreateShareLinkV2", title: "Create a share link", forms: "POST /datasets/default/files/{{id}}/shareV2", takes: "type scope", reads: true, do: shareLink},
		{ids: "CreateShareLinkByPathV2", title: "Create a share link by path", forms: "POST /datasets/default/CreateShareLinkByPathV2", takes: "path type scope", reads: true, do: shareLink},
	},
}

func shareLink(x *call) sdk.Value {
	file := cmp.Or(x.text("path"), x.text("id"))
	// The files plugin gives a path in base64 as an id. Azure's own ids are "DRIVE.ITEM".
	if decoded, err := base64.StdEncoding.DecodeString(x.text("id")); err == nil && strings.HasPrefix(string(decoded), "/") {
		file = string(decoded)
	}
	item := "/items/" + x.segment("id", file[strings.LastIndex(file, ".")+1:])
	if x.text("path") != "" || strings.HasPrefix(file, "/") {
		item = "/root:/" + x.segments("path", file) + ":"
	}
	// The service would choose the tenant's default, which may be a link for anyone.
	scope := strings.ToLower(cmp.Or(x.text("scope"), "organization"))
	return object("WebUrl", x.send("POST "+item+"/createLink", object("type", strings.ToLower(x.text("type")), "scope", scope)).Get("link").Get("webUrl"))
}
