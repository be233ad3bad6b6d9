package main

import "github.com/braidhost/braid/sdk"

const (
	machine      = "/api/machines/{Machine ID}"
	defenderList = "?$filter&$select&$orderby&$top&$skip&$count"
)

// defender has the paths of the service's own API.
var defender = service{
	names: "wdatp", title: "Microsoft Defender for Endpoint", hosts: "api.securitycenter.microsoft.com api.security.microsoft.com",
	example: withIdentity("https://api.securitycenter.microsoft.com", "https://api.securitycenter.microsoft.com"),
	rows: []row{
		{ids: "AdvancedHunting", title: "Run a hunting query", forms: "POST /api/advancedqueries/run", reads: true, queries: []sdk.Query{{Input: "body/Query", Language: "kusto"}}},
		{ids: "GetAlerts", title: "List alerts", forms: "GET /api/alerts", to: defenderList + "&$expand"},
		{ids: "GetSingleAlert", title: "Get an alert", forms: "GET /api/alerts/{Alert ID}"},
		{ids: "PatchAlert", title: "Update an alert", forms: "PATCH /api/alerts/{Alert ID}"},
		{ids: "GetMachines", title: "List machines", forms: "GET /api/machines", to: defenderList},
		{ids: "GetSingleMachine", title: "Get a machine", forms: "GET " + machine},
		{ids: "MachineTag", title: "Tag a machine", forms: "POST " + machine + "/tags", reads: true},
		{ids: "IsolateMachine", title: "Isolate a machine", forms: "POST " + machine + "/isolate"},
		{ids: "UnisolateMachine", title: "Release a machine", forms: "POST " + machine + "/unisolate"},
		{ids: "RestrictAppExecution", title: "Restrict applications", forms: "POST " + machine + "/restrictCodeExecution"},
		{ids: "UnrestrictAppExecution", title: "Lift the restriction on applications", forms: "POST " + machine + "/unrestrictCodeExecution"},
		{ids: "RunAntivirusScan", title: "Run an antivirus scan", forms: "POST " + machine + "/runAntiVirusScan"},
		{ids: "CollectInvestigationPackage", title: "Collect an investigation package", forms: "POST " + machine + "/collectInvestigationPackage"},
		{ids: "StartInvestigation", title: "Start an investigation", forms: "POST " + machine + "/startInvestigation"},
		{ids: "GetMachineActions", title: "List machine actions", forms: "GET /api/machineactions", to: defenderList},
		{ids: "GetSingleMachineAction", title: "Get a machine action", forms: "GET /api/machineactions/{Machine Action ID}"},
		{ids: "GetFileStats", title: "Get a file's statistics", forms: "GET /api/files/{File ID}/stats", to: "?lookBackHours"},
		{ids: "GetDomainStats", title: "Get a domain's statistics", forms: "GET /api/domains/{Domain Name}/stats", to: "?lookBackHours"},
		{ids: "GetIpStats", title: "Get an address's statistics", forms: "GET /api/ips/{Ip Address}/stats", to: "?lookBackHours"},
	},
}
