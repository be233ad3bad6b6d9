// Command stores is the built-in plugin for the Key Vault, Azure Table Storage and Cosmos DB connectors.
// It writes their REST requests, and the host signs them.
package main

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/braidhost/braid/plugins/internal/connector"
	"github.com/braidhost/braid/plugins/internal/web"
	"github.com/braidhost/braid/sdk"
)

var (
	vaults    = []string{"keyvault"}
	tables    = []string{"azuretables"}
	documents = []string{"documentdb", "cosmosdb", "azurecosmosdb"}
)

// cosmos gives the connector under one of its names. A connection is a connection string, or the account's URL with an identity.
func cosmos(name string) sdk.Connector {
	return sdk.Connector{
		Name: name, Title: "Azure Cosmos DB", Example: "${COSMOS_CONNECTION_STRING}", Schemes: []string{"cosmos", "https", "http"}, Hosts: []string{"*.documents.azure.com"},
	}
}

var plugin = &sdk.Plugin{
	Name:        "stores",
	Description: "Uses Key Vault's secrets and keys, and reads and writes Azure tables and Cosmos DB documents",
	Icon:        "database",
	Connectors: []sdk.Connector{
		{
			Name: "keyvault", Title: "Azure Key Vault", Example: "file:/run/secrets\nhttps://NAME.vault.azure.net", Schemes: []string{"file", "env", "https", "http"},
			Hosts: []string{"*.vault.azure.net"},
		},
		{
			Name: "azuretables", Title: "Azure Table Storage", Example: "${STORAGE_CONNECTION_STRING}", Schemes: []string{"storage", "https", "http"},
			Hosts: []string{"*.table.core.windows.net"},
		},
		cosmos("documentdb"), cosmos("cosmosdb"), cosmos("azurecosmosdb"),
	},
	Operations: slices.Concat(vaultOperations(), keyOperations(), tableOperations(), documentOperations()),
}

func init() { sdk.Register(plugin) }

func main() {}

// work is an operation's own part. It is given the named parameters, and returns the body of the outputs.
type work func(s *service, in sdk.Value) (sdk.Value, error)

// service is one call's view of what is behind its connection.
type service struct {
	ctx  context.Context
	call *sdk.Call
	// last is the latest answer, whose status and headers become the step's.
	last sdk.Response
	// container describes the Cosmos DB container, once that has been asked for.
	container sdk.Value
	// written is true once a request has succeeded that a retry of the step would send again, and should not.
	written bool
}

func serve(do work) sdk.Handler {
	return func(ctx context.Context, c *sdk.Call) (sdk.Result, error) {
		s := &service{ctx: ctx, call: c}
		result, err := connector.Handler(func(context.Context, *sdk.Call) (sdk.Value, error) { return do(s, c.Inputs) })(ctx, c)
		status := s.last.Status
		if status == 0 || (err != nil) != (status >= 300) {
			return result, err
		}
		result.Code, result.After = sdk.StatusName(status), s.retryAfter()
		result.Outputs = sdk.Object(sdk.M("statusCode", sdk.Int(int64(status))), sdk.M("headers", s.last.Headers), sdk.M("body", result.Outputs.Get("body")))
		return result, err
	}
}

func (s *service) retryAfter() time.Duration {
	if s.last.Status < 300 {
		return 0
	}
	if n, ok := s.last.Headers.Get("x-ms-retry-after-ms").Int(); ok {
		return time.Duration(n) * time.Millisecond
	}
	return web.RetryAfter(s.last, 0)
}

// send makes a request on the step's connection. One that is not repeatable is retried only after a refusal that did nothing.
func (s *service) send(q sdk.Request, repeatable bool) (sdk.Value, error) {
	q.Connection = s.call.Connection
	var err error
	s.last, err = sdk.Send(s.ctx, q)
	if e, ok := errors.AsType[*sdk.Error](err); ok && (!repeatable || s.written) {
		e.Retryable = false
	}
	status, body := s.last.Status, s.last.Body
	if err != nil || status < 300 {
		s.written = s.written || !repeatable
		return body, err
	}
	message := cmp.Or(body.Get("odata.error").Get("message").Get("value").Text(), body.Get("error").Get("message").Text(), body.Get("message").Text())
	return sdk.Value{}, &sdk.Error{
		Code: sdk.StatusName(status), Message: strings.TrimSpace("the service answered " + strconv.Itoa(status) + ". " + message),
		Retryable: !s.written && (status == 429 || status == 449 || repeatable && (status == 408 || status >= 500)),
	}
}

// now is the x-ms-date that both Storage and Cosmos DB require. The host sets its own where it signs the request.
func now() string { return time.Now().UTC().Format("Mon, 02 Jan 2006 15:04:05 GMT") }

// header gives one of the latest answer's.
func (s *service) header(name string) sdk.Value { return s.last.Headers.Get(name) }

// headers takes names and values in turn, and leaves out those with no value.
func headers(pairs ...string) sdk.Value {
	var members []sdk.Member
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			members = append(members, sdk.M(pair[0], sdk.String(pair[1])))
		}
	}
	return sdk.Object(members...)
}

// query is headers for a URL's query.
func query(pairs ...string) string {
	var parts []string
	for name, v := range headers(pairs...).Members() {
		parts = append(parts, name+"="+escape(v.Text()))
	}
	return "?" + strings.Join(parts, "&")
}

// escape makes text safe in any part of a URL.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// either gives the first of the parameters that is there. The managed and the built-in connectors name them differently.
func either(in sdk.Value, names ...string) sdk.Value {
	for _, name := range names {
		if v := in.Get(name); !v.IsNull() {
			return v
		}
	}
	return sdk.Value{}
}

// segment gives a parameter as one part of a path. An empty one would address the collection above it.
func segment(in sdk.Value, names ...string) (string, error) {
	text := either(in, names...).Text()
	if text == "" || text == "." || strings.Contains(text, "/") {
		return "", connector.Invalid(names[0] + " must be a name, not empty and without a slash")
	}
	return escape(text), nil
}

// object takes an object, or text that spells one.
func (s *service) object(what string, v sdk.Value) (sdk.Value, error) {
	v = s.parsed(v)
	if v.Kind() != sdk.ObjectKind {
		return v, connector.Invalid(what + " must be a JSON object")
	}
	return v, nil
}

// parsed has the host read text that holds JSON. Anything else comes back as it is.
func (s *service) parsed(v sdk.Value) sdk.Value {
	if v.Kind() != sdk.StringKind && v.Kind() != sdk.ContentKind {
		return v
	}
	const jsonType = "application/json"
	parsed, undecodable, err := sdk.Join(s.ctx, jsonType, sdk.Binary(jsonType, []byte(v.Text())))
	if err != nil || undecodable != "" {
		return v
	}
	return parsed
}

// pageGoal is how many items a step with pagination wants, or 0 for one page.
func (s *service) pageGoal() int {
	n, _ := s.call.Settings.Get("paginationPolicy").Get("minimumItemCount").Int()
	return int(n)
}

func managed(connectors []string, id, description string, paths []string, body string, do work, inputs ...connector.Field) sdk.Operation {
	return sdk.Operation{ID: id, Description: description, Connectors: connectors, Paths: paths, Body: body, Schema: connector.Schema(inputs...), Handle: serve(do)}
}

func builtIn(connectors []string, id, description string, do work, inputs ...connector.Field) sdk.Operation {
	return sdk.Operation{ID: id, Description: description, Connectors: connectors, Provider: true, Schema: connector.Schema(inputs...), Handle: serve(do)}
}
