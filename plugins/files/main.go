// Command files is the built-in plugin for the file connectors, managed and built-in. It gives
// their inputs and outputs Azure's shapes, and the host does the work on whatever the connection names.
package main

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/braidhost/braid/plugins/internal/connector"
	"github.com/braidhost/braid/sdk"
	"github.com/braidhost/braid/sdk/wire"
)

// files is the step's own connection.
const files = sdk.Files("")

var graphHosts = []string{"graph.microsoft.com", "graph.microsoft.us"}

var plugin = &sdk.Plugin{
	Name:        "files",
	Description: "Reads, writes and watches files in a folder, on SFTP and FTP, in S3 and in Blob Storage",
	Icon:        "file",
	Connectors: []sdk.Connector{
		{Name: "azureblob", Title: "Azure Blob Storage", Example: "file:blobs\n${STORAGE_CONNECTION_STRING}", Hosts: []string{"*.blob.core.*"}},
		{Name: "azurefile", Title: "Azure File Storage", Example: "file:shares"},
		{Name: "filesystem", Title: "File System", Example: "file:files"},
		{Name: "sftp", Title: "SFTP", Example: "file:sftp"},
		{Name: "sftpwithssh", Title: "SFTP-SSH", Example: "file:sftp"},
		{Name: "ftp", Title: "FTP", Example: "file:ftp"},
		{Name: "amazons3", Title: "Amazon S3", Example: "file:buckets"},
		{Name: "onedrive", Title: "OneDrive", Example: "file:onedrive", Hosts: graphHosts},
		{Name: "onedriveforbusiness", Title: "OneDrive for Business", Example: "file:onedrive", Hosts: graphHosts},
		{Name: "sharepointonline", Title: "SharePoint", Example: "file:sharepoint", Hosts: []string{"*.sharepoint.com", "*.sharepoint.us"}},
		{Name: "dropbox", Title: "Dropbox", Example: "file:dropbox"},
		{Name: "box", Title: "Box", Example: "file:box"},
		{Name: "googledrive", Title: "Google Drive", Example: "file:drive"},
	},
	Operations: withRefusals(slices.Concat(atSite(managedOperations), atSite(managedTriggers), blobOperations, builtInOperations, s3Operations)),
	Schemes:    []string{"file", "sftp", "ftp", "ftps", "s3", "storage", "http", "https"},
	Opaque:     []string{"body", "content", "fileContent"},
}

func init() { sdk.Register(plugin) }

func main() {}

// atSite has the operations work at the site that a SharePoint step names.
func atSite(operations []sdk.Operation) []sdk.Operation {
	for i, o := range operations {
		operations[i].Handle = func(ctx context.Context, c *sdk.Call) (sdk.Result, error) {
			return o.Handle(sdk.AtSite(ctx, text(c.Inputs, "dataset"), text(c.Inputs.Get("parameters"), "destinationDataset")), c)
		}
	}
	return operations
}

// withRefusals marks the operations that only some kinds of connection can do.
func withRefusals(operations []sdk.Operation) []sdk.Operation {
	trees := []string{"file", "sftp", "ftp", "ftps"}
	for i, o := range operations {
		switch {
		case strings.Contains(o.ID, "Tier"):
			operations[i].Refusals = []sdk.Refusal{{Schemes: append(trees, "s3"), Reason: "access tiers need Blob Storage"}}
		case strings.Contains(o.ID, "SASUri") || strings.Contains(o.ID, "ShareLink"):
			operations[i].Refusals = []sdk.Refusal{{Schemes: trees, Reason: "a signed link needs Blob Storage or S3"}}
		}
	}
	return operations
}

// work is an operation's own part. It is given the named parameters, and returns the body of the outputs.
type work func(ctx context.Context, in sdk.Value) (sdk.Value, error)

func serve(do work) sdk.Handler {
	handle := connector.Handler(func(ctx context.Context, c *sdk.Call) (sdk.Value, error) { return do(ctx, c.Inputs) })
	return func(ctx context.Context, c *sdk.Call) (sdk.Result, error) {
		var path string
		result, err := handle(context.WithValue(ctx, pathRead{}, &path), c)
		if out := result.Outputs; path != "" && err == nil {
			result.Outputs = sdk.Object(sdk.M("statusCode", out.Get("statusCode")), sdk.M("headers", sdk.Object(disposition(path))), sdk.M("body", out.Get("body")))
		}
		return result, err
	}
}

// pathRead is the key under which serve learns of the file that an operation has read.
type pathRead struct{}

// read gets a file's content, and has the step's outputs name the file.
func read(ctx context.Context, path string, infer bool) (sdk.FileInfo, sdk.Value, error) {
	info, body, err := files.Read(ctx, path, infer)
	if noted, ok := ctx.Value(pathRead{}).(*string); ok {
		*noted = info.Path
	}
	return info, body, err
}

// disposition is the header that names the file in a body, in the form of RFC 8187.
func disposition(path string) sdk.Member {
	return sdk.M("Content-Disposition", sdk.String("attachment; filename*=UTF-8''"+strings.ReplaceAll(url.QueryEscape(baseName(path)), "+", "%20")))
}

// text returns the first of the inputs that is not empty.
func text(in sdk.Value, names ...string) string {
	for _, name := range names {
		if given := in.Get(name).Text(); given != "" {
			return given
		}
	}
	return ""
}

// unlessOff reads a flag that is true unless it is given as false.
func unlessOff(in sdk.Value, name string) bool { return in.Get(name).IsNull() || in.Get(name).Bool() }

// count reads a number that is at least 1.
func count(v sdk.Value, otherwise int) int {
	if n, ok := v.Int(); ok && n > 0 {
		return int(min(n, 1<<30))
	}
	return otherwise
}

// existing reads an input that is true or false, or one of Overwrite, Skip and Fail.
func existing(v sdk.Value) sdk.Existing {
	switch strings.ToLower(v.Text()) {
	case "true", "overwrite":
		return wire.Replace
	case "skip":
		return wire.Keep
	}
	return wire.Refuse
}

func isMissing(err error) bool {
	e, ok := errors.AsType[*sdk.Error](err)
	return ok && e.Code == connector.CodeNotFound
}

// join does not clean the path, so that the host sees and refuses any ".." in it.
func join(folder, name string) string { return folder + "/" + name }

func baseName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

// named refuses an empty file name, which would make a file of its folder's name.
func named(folder, name string) (string, error) {
	if strings.Trim(name, `/\ .`) == "" {
		return "", connector.Invalid("the file's name is empty")
	}
	return join(folder, name), nil
}

// update replaces a file that must be there.
func update(ctx context.Context, path string, content sdk.Value, contentType string) (sdk.FileInfo, error) {
	if _, err := files.Stat(ctx, path); err != nil {
		return sdk.FileInfo{}, err
	}
	return files.Write(ctx, path, content, contentType, wire.Replace)
}

// rename gives a file another name in its folder, or a whole new path if the name is one.
func rename(ctx context.Context, path, name string) (sdk.FileInfo, error) {
	to, err := named(strings.TrimSuffix(path, baseName(path)), name)
	if err != nil {
		return sdk.FileInfo{}, err
	}
	if strings.HasPrefix(name, "/") {
		to = name
	}
	return files.Move(ctx, path, to, wire.Refuse)
}

// remove deletes a file, and reports whether there was one.
func remove(ctx context.Context, path string, mayBeMissing bool) (bool, error) {
	err := files.Delete(ctx, path)
	if mayBeMissing && isMissing(err) {
		return false, nil
	}
	return err == nil, err
}

// listAll lists a folder for an operation that has no pages.
func listAll(ctx context.Context, l sdk.Listing) ([]sdk.FileInfo, error) {
	found, more, err := files.List(ctx, l)
	if more {
		return nil, connector.Invalid("the folder holds more than 100,000 entries; use an operation that lists it a page at a time")
	}
	return found, err
}

func each[T any](list []T, show func(T) sdk.Value) sdk.Value {
	items := make([]sdk.Value, len(list))
	for i, item := range list {
		items[i] = show(item)
	}
	return sdk.Array(items...)
}

// moment writes a time as the connectors do, or null if it is not known.
func moment(t time.Time) sdk.Value {
	if t.IsZero() {
		return sdk.Value{}
	}
	return sdk.String(t.UTC().Format("2006-01-02T15:04:05.9999999Z"))
}

// parseTime reads a time that is in UTC unless it says otherwise. An empty one is the zero time.
func parseTime(in sdk.Value, names ...string) (time.Time, error) {
	given := strings.TrimSpace(text(in, names...))
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if t, err := time.Parse(layout, given); err == nil {
			return t, nil
		}
	}
	if given == "" {
		return time.Time{}, nil
	}
	return time.Time{}, connector.Invalid(names[0] + " is not a time such as 2026-01-31T08:00:00Z")
}

// orNull gives null for empty text.
func orNull(s string) sdk.Value {
	if s == "" {
		return sdk.Value{}
	}
	return sdk.String(s)
}

// link signs a URL. The two connectors name its terms alike but for letter case and the last two.
func link(ctx context.Context, path string, in sdk.Value) (string, error) {
	terms := wire.LinkTerms{
		Policy: text(in, "groupPolicyIdentifier"), Addresses: text(in, "ipAddressOrRange", "ipAddressRange"),
		HTTPSOnly: strings.EqualFold(strings.TrimSuffix(text(in, "accessProtocol", "sharedAccessProtocol"), "Only"), "https"),
	}
	var err, expiryErr error
	terms.Start, err = parseTime(in, "startTime")
	terms.Expiry, expiryErr = parseTime(in, "expiryTime")
	if err != nil || expiryErr != nil {
		return "", errors.Join(err, expiryErr)
	}
	letters := map[string]string{"read": "r", "add": "a", "create": "c", "write": "w", "delete": "d", "list": "l", "all": "racwdl"}
	for word := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(text(in, "permissions")), ",", " ")) {
		if letters[word] == "" {
			return "", connector.Invalid("permissions takes Read, Add, Create, Write, Delete and List, with commas between them")
		}
		terms.Permissions += letters[word]
	}
	// A stored policy has terms of its own. Azure's defaults are reading, for a day.
	if terms.Policy == "" && terms.Permissions == "" {
		terms.Permissions = "r"
	}
	if terms.Policy == "" && terms.Expiry.IsZero() {
		terms.Expiry = time.Now().Add(24 * time.Hour)
	}
	return files.Link(ctx, path, terms)
}
