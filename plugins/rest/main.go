// Command rest is the built-in plugin for the connectors of services that have a public HTTP API,
// and for custom connectors. Each service is one file, which is mostly a table of rows.
package main

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/braidhost/braid/plugins/internal/connector"
	"github.com/braidhost/braid/sdk"
	"github.com/braidhost/braid/sdk/wire"
)

var plugin = assemble(
	sharePoint, dataverse, teams, officeUsers, entra, planner, resourceManager, automation, dataFactory, devOps,
	eventGrid, eventGridPublish, eventHubs, logCollector, monitorLogs, openAI, slack, twilio, sendGrid,
	virtualMachines, containerInstances, appService, communicationEmail, communicationSMS, documentIntelligence, textAnalytics, dataExplorer,
	calendar, officeGroups, excel, entraHTTP, powerBI, sentinel, defender, salesforce, jira, serviceNow,
	cloudAlerts, cloudAssessments, rss, twitter, oneDrive,
)

func init() { sdk.Register(plugin) }

func main() {}

// service is a connector, under each of the names that it has had.
type service struct {
	names, title string
	// example is the connection for braid.yaml, and hosts are the service's own.
	example, hosts string
	// headers go with every request.
	headers sdk.Value
	// check, if it is set, looks for a failure in an answer whose status says that all is well.
	check func(body sdk.Value) error
	rows  []row
}

// row is one operation.
type row struct {
	// ids holds the operation's id and its aliases, separated by spaces.
	ids, title string
	// forms holds its ApiConnection forms, separated by |. An operation that has none is a ServiceProvider one.
	forms string
	// to is the service's own request, as call.expand reads it. If it has no path, it is the first form with this query.
	to string
	// body names the parameter that is sent, if that is not "body". takes names the parameters that do reads.
	body, takes string
	// do replaces the plain request. It returns the body of the outputs.
	do func(x *call) sdk.Value
	// reads says that a POST changes nothing, so it may be repeated.
	reads bool
	mode  sdk.Mode
	// local is true for an operation that sends nothing.
	local   bool
	queries []sdk.Query
	// refusals name the inputs that the operation cannot honour.
	refusals []sdk.Refusal
}

func assemble(services ...service) *sdk.Plugin {
	p := &sdk.Plugin{
		Name:        "rest",
		Description: "Calls Microsoft's services, others such as Salesforce and Slack, and custom connectors",
		Icon:        "plug",
		Schemes:     []string{"http", "https"},
		Needs:       sdk.Needs{HTTP: []string{"*"}}, // A step of RSS names any feed.
		StandIns:    []sdk.Action{{Type: "CustomConnector", Handle: serveCustom}},
		Opaque:      []string{"body", "item"},
		WarmUp:      []sdk.Call{{Info: wire.Info{Operation: "MyProfile_V2"}}},
	}
	for _, s := range services {
		names := strings.Fields(s.names)
		for _, name := range names {
			p.Connectors = append(p.Connectors, sdk.Connector{Name: name, Title: s.title, Example: s.example, Hosts: strings.Fields(s.hosts)})
		}
		for _, r := range s.rows {
			p.Operations = append(p.Operations, r.operation(&s, names))
		}
	}
	return p
}

func (r row) operation(s *service, connectors []string) sdk.Operation {
	ids := strings.Fields(r.ids)
	o := sdk.Operation{
		ID: ids[0], Aliases: ids[1:], Description: r.title, Connectors: connectors, Provider: r.forms == "",
		Body: r.body, Mode: r.mode, Queries: r.queries, Local: r.local, Refusals: r.refusals,
	}
	if r.forms != "" {
		o.Paths = strings.Split(r.forms, "|")
	}
	if r.forms != "" && (r.to == "" || r.to[0] == '?') {
		r.to = strings.NewReplacer("{{", "{", "}}", "}").Replace(o.Paths[0]) + r.to
	}
	o.Schema = r.schema()
	o.Handle = func(ctx context.Context, c *sdk.Call) (sdk.Result, error) {
		x := &call{ctx: ctx, step: c, in: c.Inputs, service: s, to: r.to, body: c.Inputs.Get(cmp.Or(r.body, "body")), reads: r.reads}
		x.enforce(r.refusals)
		if r.do == nil {
			return x.finish(x.plain())
		}
		return x.finish(r.do(x))
	}
	return o
}

// schema names the parameters, and leaves their values for the service to judge.
func (r row) schema() string {
	names := strings.Fields(r.takes + " " + r.body)
	path, query, _ := strings.Cut(r.to, "?")
	for _, part := range strings.Split(path, "{")[1:] {
		name, _, _ := strings.Cut(part, "}")
		names = append(names, strings.TrimSuffix(name, "..."))
	}
	for pair := range strings.SplitSeq(query, "&") {
		if _, name, _ := queryPart(pair); name != "" {
			names = append(names, name)
		}
	}
	if r.forms != "" && r.body == "" && !strings.HasPrefix(r.forms, "GET") && !strings.HasPrefix(r.forms, "DELETE") {
		names = append(names, "body")
	}
	slices.Sort(names)
	var fields []connector.Field
	for _, name := range slices.Compact(names) {
		fields = append(fields, connector.Any(name, ""))
	}
	return connector.Schema(fields...)
}

// withIdentity is an example connection that uses the token of an entry under identities.
func withIdentity(url, audience string) string {
	return `{url: "` + url + `", auth: {identity: "` + audience + `"}}`
}

// withSignIn is an example connection to a service that takes only a person's token.
func withSignIn(url string) string {
	const login = "https://login.microsoftonline.com/TENANT/oauth2/v2.0"
	return `{url: "` + url + `", auth: {oauth: {authorizationUrl: "` + login + `/authorize", tokenUrl: "` + login + `/token", ` +
		`clientId: "CLIENT", scopes: ["` + url + `/.default", offline_access]}}}`
}

// withHeader is an example connection that sends a key.
func withHeader(url, name, text string) string {
	return `{url: "` + url + `", auth: {header: {` + name + `: "` + text + `"}}}`
}
