package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/test/e2e"
	"github.com/braidhost/braid/host/test/testkit"
	"github.com/braidhost/braid/host/test/testkit/described"
)

// cloud stands in for a service. It notes each request as its method, URL, key and body, and checks those to Graph against its description.
type cloud struct {
	*httptest.Server
	mu       sync.Mutex
	requests []string
}

func newCloud(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, body string) string) *cloud {
	c := new(cloud)
	c.Server = httptest.NewServer(new(described.Checker).Around(t, "", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := string(testkit.Must(io.ReadAll(r.Body)))
		c.mu.Lock()
		defer c.mu.Unlock()
		c.requests = append(c.requests, fmt.Sprintf("%s %s key=%s %.300s", r.Method, r.RequestURI, r.Header.Get("X-Key"), body))
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, answer(w, r, body))
	})))
	t.Cleanup(c.Close)
	return c
}

// await returns the first request that starts with a text, once it has come.
func (c *cloud) await(t *testing.T, start string) (request string) {
	t.Helper()
	e2e.Eventually(t, "the service gets "+start, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		i := slices.IndexFunc(c.requests, func(r string) bool { return strings.HasPrefix(r, start) })
		if i >= 0 {
			request = c.requests[i]
		}
		return i >= 0
	})
	return request
}

func serviceStep(kind, connection, method, path, more string) string {
	return fmt.Sprintf(`{"type": %q, "inputs": {"host": {"connection": {"referenceName": %q}}, "method": %q, "path": %q %s}`, kind, connection, method, path, more)
}

func answering(step string) string {
	return `{"triggers": {"manual": {"type": "Request"}}, "actions": {"Step": ` + step + `},
		"Answer": {"type": "Response", "inputs": {"statusCode": "@outputs('Step').statusCode", "body": "@outputs('Step')?.body"}, "runAfter": {"Step": ["Succeeded", "Failed"]}}}}`
}

func TestPublicDataverseWorkflowNeedsOnlyItsConnection(t *testing.T) {
	service := newCloud(t, func(http.ResponseWriter, *http.Request, string) string { return `{"value": [{"name": "Contoso"}]}` })
	s := e2e.Serve(t, e2e.Files{
		"braid.yaml": "connections:\n  dataverse-connection: {url: 'https://org.crm.dynamics.com', auth: {header: {x-key: k}}}\nrewrite:\n  https://org.crm.dynamics.com: " + service.URL + "\n" +
			"parameters:\n  rows: {environmentUrl: 'https://org.crm.dynamics.com'}\n",
		"rows.json": string(testkit.Must(os.ReadFile(testkit.Shared(t, "corpus/rajyraman__azd-logicapps-dataverse/src__Stateful1__workflow.json")))),
	})
	if got := e2e.Send(t, "POST", s.URL("rows"), `{"entity": "accounts", "columns": "name", "count": 2}`,
		"Content-Type", "application/json", "X-MS-CLIENT-PRINCIPAL-IDP", "aad").Want(200).Text(); !strings.Contains(got, "Contoso") {
		t.Errorf("the answer is %s", got)
	}
	service.await(t, "GET /api/data/v9.2/accounts?$select=name&$top=2 key=k")
}

func TestAnOperationThatIsNotServedStaysUnsupportedOnTheServiceItself(t *testing.T) {
	s := e2e.New(t, e2e.Files{
		"braid.yaml": "connections:\n  teams: {url: 'https://graph.microsoft.com', auth: {header: {x-key: k}}}\n",
		"shift.json": answering(serviceStep("ApiConnection", "teams", "get", "/beta/teams/1/schedule", "")),
	})
	if out, _ := s.Braid("check", "definitions"); !strings.Contains(out, "no plugin serves GET /beta/teams/1/schedule of the connector \"teams\" on a https: connection") {
		t.Errorf("check says %s", out)
	}
}

func TestEventGridSubscribesValidatesAndUnsubscribes(t *testing.T) {
	callbacks := make(chan string, 8)
	service := newCloud(t, func(_ http.ResponseWriter, r *http.Request, body string) string {
		if r.Method == http.MethodPut {
			callbacks <- value.Text(value.Field(testkit.Must(value.ParseJSONString(body)), "properties", "destination", "properties", "endpointUrl"))
		}
		return "{}"
	})
	s := e2e.Serve(t, e2e.Files{
		"braid.yaml": "connections:\n  azureeventgrid: {url: '" + service.URL + "', auth: {header: {x-key: k}}}\n",
		"grid.json": `{"triggers": {"Event": ` + serviceStep("ApiConnectionWebhook", "azureeventgrid", "post", "/subscriptions/s/providers/Microsoft.Storage.StorageAccounts/resource/eventSubscriptions",
			`, "queries": {"subscriptionName": "n"}, "body": {"properties": {"topic": "/subscriptions/s/t", "destination": {"endpointType": "webhook", "properties": {"endpointUrl": "@{listCallbackUrl()}"}}}}`) + `}}, "actions": {}}`,
	})
	const place = " /subscriptions/s/t/providers/Microsoft.EventGrid/eventSubscriptions/n?api-version=2022-06-15 key=k"
	service.await(t, "PUT"+place)
	callback := <-callbacks
	reply := e2e.Send(t, "POST", callback, `[{"data": {"validationCode": "c1"}}]`, "Content-Type", "application/json", "aeg-event-type", "SubscriptionValidation")
	if reply.Want(200).Text("validationResponse") != "c1" || reply.RunName() != "" {
		t.Errorf("the handshake gave %s", reply.Body)
	}
	s.Run("grid", e2e.Post(t, callback, `[{"id": "1"}]`).RunName())
	s.Write(e2e.Files{"grid.json": `{"triggers": {"manual": {"type": "Request"}}, "actions": {}}`})
	service.await(t, "DELETE"+place)
}

func TestSharePointFilesAreAtTheStepsSite(t *testing.T) {
	const drive = "/sites/sales/_api/v2.0/drives"
	stored := map[string]string{}
	service := newCloud(t, func(w http.ResponseWriter, r *http.Request, body string) string {
		name, suffix, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, drive+"/d1/root:/"), ":")
		_, known := stored[name]
		switch {
		case r.URL.Path == drive:
			return `{"value": [{"id": "d1", "webUrl": "https://contoso.sharepoint.com/sites/sales/Shared%20Documents"}]}`
		case r.URL.Path == "/download" && r.Header.Get("X-Key") == "":
			return stored[r.URL.Query().Get("name")]
		case r.URL.Path == "/upload" && r.Header.Get("X-Key") == "":
			stored["big.txt"] += body
		case suffix == "/createUploadSession":
			return `{"uploadUrl": "https://contoso.sharepoint.com/upload"}`
		case r.Method == http.MethodPut:
			stored[name] = body
		case !known:
			w.WriteHeader(http.StatusNotFound)
		case suffix == "/content":
			http.Redirect(w, r, "https://contoso.sharepoint.com/download?name="+name, http.StatusFound)
		}
		return fmt.Sprintf(`{"file": {"mimeType": "text/plain"}, "cTag": "1", "size": %d}`, len(stored[name]))
	})
	const site = "/datasets/@{encodeURIComponent(encodeURIComponent('https://contoso.sharepoint.com/sites/sales'))}"
	s := e2e.Serve(t, e2e.Files{
		"braid.yaml": "connections:\n  sharepointonline: {url: 'https://contoso.sharepoint.com', auth: {header: {x-key: k}}}\nrewrite:\n  https://contoso.sharepoint.com: " + service.URL + "\n",
		"put.json":   answering(serviceStep("ApiConnection", "sharepointonline", "post", site+"/files", `, "queries": {"folderPath": "/Shared Documents", "name": "@triggerBody().name"}, "body": "@triggerBody().text"`)),
		"get.json":   answering(serviceStep("ApiConnection", "sharepointonline", "get", site+"/files/@{encodeURIComponent(triggerBody().Id)}/content", "")),
	})
	for name, text := range map[string]string{"small.txt": "Grüße", "big.txt": strings.Repeat("0123456789", 600_000)} {
		created := e2e.Post(t, s.URL("put"), fmt.Sprintf(`{"name": %q, "text": %q}`, name, text)).Want(200)
		if got := e2e.Post(t, s.URL("get"), created.Text()).Want(200); got.Body != text {
			t.Errorf("%s came back as %.80s", name, got.Body)
		}
	}
}

const shopAPI = `{"swagger": "2.0", "info": {"title": "Shop"}, "host": "shop.example.com", "basePath": "/v1",
	"securityDefinitions": {"key": {"type": "apiKey", "in": "header", "name": "x-key"}},
	"definitions": {"Order": {"type": "object", "required": ["sku"], "properties": {"sku": {"type": "string"}, "count": {"type": "integer"}, "parent": {"$ref": "#/definitions/Order"}}}},
	"paths": {
		"/customers/{id}/orders": {"post": {"operationId": "AddOrder", "parameters": [{"name": "id", "in": "path", "required": true, "type": "string"},
			{"name": "v", "in": "query", "type": "integer", "default": 2, "x-ms-visibility": "internal"}, {"name": "order", "in": "body", "schema": {"$ref": "#/definitions/Order"}}]}},
		"/trigger/orders": {"get": {"operationId": "OnOrder", "x-ms-trigger": "batch"}},
		"/hooks": {"x-ms-notification-content": {}, "post": {"operationId": "OnRefund", "x-ms-trigger": "single"}}}}`

func TestACustomConnectorActsPollsAndSubscribes(t *testing.T) {
	service := newCloud(t, func(w http.ResponseWriter, r *http.Request, _ string) string {
		switch since := r.URL.Query().Get("since"); {
		case r.URL.Path == "/v1/hooks":
			w.Header().Set("Location", "/v1/hooks/9")
			w.WriteHeader(http.StatusCreated)
		case r.Method == http.MethodGet && since == "":
			return `{"data": [{"id": 1}]}`
		case since == "1":
			return `{"data": [{"id": 2}]}`
		case since == "2":
			return `{"data": []}`
		}
		return `{"ok": true}`
	})
	policy := func(template, operation, parameters string) string {
		return fmt.Sprintf(`{"templateId": %q, "parameters": {"x-ms-apimTemplate-operationName": [%q], %s}}`, template, operation, strings.ReplaceAll(parameters, "~", "x-ms-apimTemplateParameter."))
	}
	s := e2e.Serve(t, e2e.Files{
		"braid.yaml": "connections:\n  shop: {url: '" + service.URL + "', auth: {header: {x-key: k}}}\nplugins:\n  connector-shop: {settings: {region: eu}}\n",
		"connectors/shop/apiDefinition.swagger.json": shopAPI,
		"connectors/shop/apiProperties.json": `{"properties": {"policyTemplateInstances": [` +
			policy("setqueryparameter", "AddOrder", `"~name": "region", "~value": "@connectionParameters('region')"`) + "," +
			policy("routerequesttoendpoint", "OnOrder", `"~newPath": "/orders"`) + "," +
			policy("pollingtrigger", "OnOrder", `"~triggerConfig": {"since": "@{triggerBody().data[0].id}"}, "~triggerDataPath": "@triggerBody().data"`) + `]}}`,
		"flow.json": answering(`{"type": "OpenApiConnection", "inputs": {"host": {"connectionName": "shop", "apiId": "/apis/shared_shop", "operationId": "AddOrder"},
			"parameters": {"id": "@triggerBody().id", "order/sku": "A", "order/count": "3"}}`),
		"poll.json": `{"triggers": {"New": ` + serviceStep("ApiConnection", "shop", "get", "/trigger/orders", "") + `, "recurrence": {"frequency": "Second", "interval": 1}, "splitOn": "@triggerBody().data"}},
			"actions": {"Add": ` + serviceStep("ApiConnection", "shop", "post", "/customers/@{triggerBody().id}/orders", `, "body": {"sku": "B"}`) + `}}}`,
		"hook.json": `{"triggers": {"Refund": ` + serviceStep("ApiConnectionWebhook", "shop", "post", "/hooks", `, "body": {"url": "@listCallbackUrl()"}`) + `}}, "actions": {}}`,
	})
	e2e.Post(t, s.URL("flow"), `{"id": "a/b?c"}`).Want(200)
	service.await(t, `POST /v1/customers/a%2Fb%3Fc/orders?v=2&region=eu key=k {"sku":"A","count":3}`)
	service.await(t, `POST /v1/customers/2/orders?v=2&region=eu key=k {"sku":"B"}`)
	service.await(t, "GET /v1/orders?since=2 key=k")
	service.await(t, `POST /v1/hooks key=k {"url":"http`)
	s.Write(e2e.Files{"hook.json": answering(serviceStep("ApiConnection", "shop", "post", "/customers/1/orders", `, "body": {"sku": "C"}`))})
	service.await(t, "DELETE /v1/hooks/9 key=k")

	s.Write(e2e.Files{"wrong.json": answering(serviceStep("ApiConnection", "shop", "post", "/customers/1/orders", `, "body": {"count": 1}`))})
	if out, status := s.Braid("check", "definitions"); status != 1 || !strings.Contains(out, "sku") {
		t.Errorf("check exits with %d and says %s", status, out)
	}
}

func TestATemplateBringsItsCustomConnector(t *testing.T) {
	service := newCloud(t, func(http.ResponseWriter, *http.Request, string) string { return `{"ok": true}` })
	workflow := answering(serviceStep("ApiConnection", "shop", "post", "/customers/1/orders", `, "body": {"sku": "A"}`))
	s := e2e.Serve(t, e2e.Files{
		"braid.yaml": "connections:\n  shop: " + service.URL + "\n",
		"deploy.json": `{"parameters": {"api": {"type": "string", "defaultValue": "Shop"}}, "resources": [
			{"type": "Microsoft.Web/customApis", "name": "[parameters('api')]", "properties": {"swagger": ` + shopAPI + `}},
			{"type": "Microsoft.Logic/workflows", "name": "order", "properties": {"definition": ` + workflow + `}}]}`,
	})
	e2e.Post(t, s.URL("order"), `{}`).Want(200)
	service.await(t, `POST /v1/customers/1/orders?v=2 key= {"sku":"A"}`)
}

func TestRunDataStaysTextInACard(t *testing.T) {
	cards := make(chan string, 1)
	service := newCloud(t, func(_ http.ResponseWriter, _ *http.Request, body string) string {
		attachments := value.Field(testkit.Must(value.ParseJSONString(body)), "attachments").([]value.Value)
		cards <- value.Text(value.Field(attachments[0], "content"))
		return `{"id": "1"}`
	})
	s := e2e.Serve(t, e2e.Files{
		"braid.yaml": "connections:\n  teams: {url: '" + service.URL + "', auth: {header: {x-key: k}}}\n",
		"card.json": answering(serviceStep("ApiConnection", "teams", "post", "/v1.0/teams/conversation/adaptivecard/poster/Flow bot/location/@{encodeURIComponent('Group chat')}",
			`, "body": {"recipient": "c", "messageBody": "{\"text\": \"For @{triggerBody().name}\"}"}`)),
	})
	e2e.Post(t, s.URL("card"), `{"name": "A\", \"url\": \"b"}`).Want(200)
	if got := <-cards; got != `{"text":"For A\", \"url\": \"b"}` {
		t.Errorf("the card is %s", got)
	}
}

func TestOneDriveListsInPagesAndMovesInOneStep(t *testing.T) {
	const root, file = "/v1.0/me/drive/root", `"file": {}, "size": 1, "cTag": "1"`
	throttled, made := false, false
	service := newCloud(t, func(w http.ResponseWriter, r *http.Request, _ string) string {
		switch request := r.Method + " " + strings.TrimPrefix(r.URL.Path, root); {
		case request == "GET :/in:/children":
			return `{"value": [{"name": "a.txt", ` + file + `}], "@odata.nextLink": "https://graph.microsoft.com/more"}`
		case request == "GET /more" && !throttled:
			throttled = true
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
		case request == "GET /more":
			return `{"value": [{"name": "b.txt", ` + file + `}]}`
		case request == "POST /children":
			made = true
		case strings.HasSuffix(request, ":/in/a.txt"):
			return "{" + file + "}"
		case request != "GET " && request != "GET :/in" && (request != "GET :/done" || !made):
			w.WriteHeader(http.StatusNotFound)
		}
		return `{"id": "folder", "folder": {}}`
	})
	s := e2e.Serve(t, e2e.Files{
		"braid.yaml": "connections:\n  onedrive: {url: 'https://graph.microsoft.com/v1.0/me/drive', auth: {header: {x-key: k}}}\nrewrite:\n  https://graph.microsoft.com: " + service.URL + "\n",
		"list.json":  answering(serviceStep("ApiConnection", "onedrive", "get", "/datasets/default/folders/%252Fin", "")),
		"move.json":  answering(serviceStep("ApiConnection", "onedrive", "post", "/datasets/default/MoveFileByPath", `, "queries": {"source": "/in/a.txt", "destination": "/done/a.txt"}`)),
	})
	if got := e2e.Post(t, s.URL("list"), "{}").Want(200).Text(); !strings.Contains(got, `"/in/a.txt"`) || !strings.Contains(got, `"/in/b.txt"`) {
		t.Errorf("the folder has %s", got)
	}
	e2e.Post(t, s.URL("move"), "{}").Want(200)
	service.await(t, "PATCH "+root+`:/in/a.txt?@microsoft.graph.conflictBehavior=replace key=k {"name":"a.txt","parentReference":{"id":"folder"}}`)
}

func TestACustomConnectorsWaitingRunKeepsItsVersionAcrossARestart(t *testing.T) {
	service := newCloud(t, func(w http.ResponseWriter, r *http.Request, _ string) string {
		if r.Method == http.MethodPost {
			w.Header().Set("Location", "/status")
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusAccepted)
		}
		return `{"ok": true}`
	})
	s := e2e.Serve(t, e2e.Files{
		"braid.yaml":               "connections:\n  shop: " + service.URL + "\n",
		"connectors/shop/api.json": shopAPI,
		"order.json": `{"triggers": {"manual": {"type": "Request"}}, "actions": {"First": ` + serviceStep("ApiConnection", "shop", "post", "/customers/1/orders", `, "body": {"sku": "A"}`) + `},
			"Second": ` + serviceStep("ApiConnection", "shop", "post", "/customers/2/orders", `, "body": {"sku": "B"}`) + `, "operationOptions": "DisableAsyncPattern", "runAfter": {"First": ["Succeeded"]}}}}`,
	})
	run := e2e.Post(t, s.URL("order"), "{}").RunName()
	service.await(t, "POST /v1/customers/1/orders")
	s.Stop()
	s.Write(e2e.Files{"connectors/shop/api.json": strings.Replace(shopAPI, `"/v1"`, `"/v2"`, 1)})
	s.Start()
	s.Run("order", run)
	service.await(t, "GET /status")
	if got := service.await(t, "POST /v1/customers/2/orders"); !strings.HasSuffix(got, `{"sku":"B"}`) {
		t.Errorf("the second request is %s", got)
	}
}
