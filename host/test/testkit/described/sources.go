package described

// source is an OpenAPI file. Before a request is looked up there, what matches the pattern from in its
// URL is replaced by to. That adds the part which is in the connection, or allows for a known gap in the file.
type source struct{ file, from, to string }

const (
	azure     = "azure-rest-api-specs/specification/"
	resources = azure + "resources/resource-manager/Microsoft.Resources/stable/"
	compute   = azure + "compute/resource-manager/Microsoft.Compute/ComputeRP/stable/2022-03-01/"
	cognitive = azure + "cognitiveservices/data-plane/"
	vault     = azure + "keyvault/data-plane/Microsoft.KeyVault/stable/7.3/"
	tables    = azure + "cosmos-db/data-plane/Microsoft.Tables/preview/2019-02-02/table.json"
	devOps    = "vsts-rest-api-specs/specification/"
	security  = azure + "security/resource-manager/Microsoft.Security/"
	workspace = "/subscriptions/s/resourceGroups/g/providers/Microsoft.OperationalInsights/workspaces/w"
	sendGrid  = "sendgrid-oai/spec/json/"
)

// Covers reports whether a connector's requests are checked against OpenAPI files.
func Covers(connector string) bool { return sources[connector] != nil }

var cloudAutomation = source{security + "preview/2019-01-01-preview/automations.json", "^/providers", "/subscriptions/00000000-0000-0000-0000-000000000000/providers"}

// sources holds each connector's files, under the first of its names. A connector that calls Graph needs no entry.
// Where a file is of another version than the one that Braid asks for, its pattern says so.
var sources = map[string][]source{
	"arm": {
		{file: resources + "2016-06-01/subscriptions.json"},
		{resources + "2016-09-01/resources.json", `api-version=[^&]+`, "api-version=2016-09-01"}, // The step chooses the version.
		{file: compute + "virtualMachine.json"},
	},
	"azureappservice": {{file: azure + "web/resource-manager/Microsoft.Web/stable/2022-03-01/WebApps.json"}},
	"aci":             {{file: azure + "containerinstance/resource-manager/Microsoft.ContainerInstance/stable/2021-10-01/containerInstance.json"}},
	"azurevm":         {{file: compute + "virtualMachine.json"}, {file: compute + "virtualMachineScaleSet.json"}},

	"azurecommunicationservicessms":  {{file: azure + "communication/data-plane/Sms/stable/2021-03-07/communicationservicessms.json"}},
	"cognitiveservicestextanalytics": {{cognitive + "TextAnalytics/stable/v3.0/TextAnalytics.json", "^/text/analytics/v3.0", ""}},
	"formrecognizer":                 {{cognitive + "FormRecognizer/preview/2022-06-30-preview/FormRecognizer.json", "^/documentintelligence(.*)=2024-11-30", "$1=2022-06-30-preview"}},
	"azureautomation":                {{azure + "automation/resource-manager/Microsoft.Automation/stable/2019-06-01/job.json", "=2023-11-01", "=2019-06-01"}},
	"azuredatafactory":               {{file: azure + "datafactory/resource-manager/Microsoft.DataFactory/stable/2018-06-01/datafactory.json"}},
	"azureeventgrid":                 {{file: azure + "eventgrid/resource-manager/Microsoft.EventGrid/stable/2022-06-15/EventGrid.json"}},
	"azureeventgridpublish": {
		{azure + "eventgrid/data-plane/Microsoft.EventGrid/stable/2018-01-01/EventGrid.json", `^/api/events\?`, "/?overload=EventGridEvent&"},
	},
	"azureloganalyticsdatacollector": {{
		azure + "monitor/data-plane/ingestion/preview/2021-11-01-preview/DataCollectionRules.json",
		"^(.*)=2023-01-01", "/dataCollectionRules/rule$1=2021-11-01-preview",
	}},
	// A query by a resource's id came after this file, and takes the same body as one by a workspace's id.
	"azuremonitorlogs": {{
		azure + "operationalinsights/data-plane/Microsoft.OperationalInsights/stable/v1/OperationalInsights.json", "^/v1/subscriptions/.*/query", "/workspaces/id/query",
	}},
	"azureopenai": {{"AI-Gateway/modules/apim/v3/specs/AIFoundryOpenAI.json", "^/openai(.*)=2024-10-21", "$1=2025-03-01-preview"}},
	// The reference has a GET of one table, which the file lacks.
	"ascalert": {cloudAutomation, {file: security + "stable/2022-01-01/alerts.json"}},
	// OpenAPI cannot say that a scope or a resource's id is several segments.
	"ascassessment": {cloudAutomation, {security + "stable/2021-06-01/assessments.json", "^/subscriptions/.*(/providers/Microsoft.Security/assessments)", "/scope$1"}},
	"azuresentinel": {
		{azure + "securityinsights/resource-manager/Microsoft.SecurityInsights/stable/2022-08-01/Incidents.json", `^.*(/providers/Microsoft.SecurityInsights/.*)=2024-03-01`, workspace + "$1=2022-08-01"},
		{azure + "operationalinsights/data-plane/Microsoft.OperationalInsights/stable/v1/OperationalInsights.json", "^/api/query.*", "/workspaces/id/query"},
	},
	"azuretables": {{file: tables}, {tables, `^/Tables\(.*`, "/Tables"}},
	// A key's version may be left out, which OpenAPI cannot say.
	"keyvault": {
		{vault + "secrets.json", `=7\.4`, "=7.3"}, {vault + "keys.json", `=7\.4`, "=7.3"},
		{vault + "keys.json", `^(/keys/[^/]+)(/(?:en|de)crypt)?\?(.*)=7\.4`, "$1/latest$2?$3=7.3"},
	},
	"sendgrid": {{file: sendGrid + "tsg_mail_v3.json"}, {file: sendGrid + "tsg_suppressions_v3.json"}, {file: sendGrid + "tsg_lmc_contactdb_v3.json"}},
	"slack":    {{file: "slack-api-specs/web-api/slack_web_openapi_v2.json"}},
	"twilio":   {{"twilio-oai/spec/json/twilio_api_v2010.json", "^", "/2010-04-01/Accounts/AC1"}},
	"visualstudioteamservices": {
		// The project may be left out of a work item's path, which OpenAPI cannot say.
		{devOps + "wit/7.1/workItemTracking.json", "^(/[^/]+)/_apis", "$1/project/_apis"},
		{devOps + "wit/7.1/workItemTracking.json", "/_apis/wit/wiql", "/team/_apis/wit/wiql"}, // So may the team, of a query's.
		{file: devOps + "core/7.1/core.json"}, {file: devOps + "build/7.1/build.json"},
	},
}
