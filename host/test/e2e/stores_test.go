package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/braidhost/braid/host/test/testkit"
	"github.com/braidhost/braid/host/test/testkit/azurite"
	"github.com/braidhost/braid/host/test/testkit/daemon"
)

// vaultService answers as Key Vault's REST reference shows, to the right token alone.
func vaultService(t *testing.T) *partner {
	p := newDescribedPartner(t, "keyvault")
	p.HandleFunc("/secrets", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("$skiptoken") == "" {
			fmt.Fprintf(w, `{"value": [{"id": "%[1]s/secrets/a", "attributes": {"enabled": true}}], "nextLink": "%[1]s/secrets?api-version=7.4&$skiptoken=x"}`, p.url)
			return
		}
		fmt.Fprintf(w, `{"value": [{"id": "%s/secrets/b"}], "nextLink": null}`, p.url)
	})
	p.HandleFunc("/secrets/", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer vault-token" || !strings.HasPrefix(r.URL.Path, "/secrets/partner/") {
			w.WriteHeader(http.StatusNotFound)
			fmt.Fprint(w, `{"error": {"code": "SecretNotFound", "message": "No such secret"}}`)
			return
		}
		fmt.Fprintf(w, `{"value": "planted-in-vault", "id": "%s/secrets/partner/4387e9", "attributes": {"enabled": true, "created": 1493938410}}`, p.url)
	})
	p.HandleFunc("POST /keys/orders/encrypt", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"value": "-_8"}`) })
	p.HandleFunc("POST /keys/orders/decrypt", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"value": "YQ"}`) })
	return p
}

func TestSecretsReachTheirCallAndNotHistory(t *testing.T) {
	t.Parallel()
	vault, p := vaultService(t), newPartner(t)
	s := New(t, Files{
		"braid.yaml": `
connections:
  keyvault: file:.secrets
  fromEnv: env:SHOP_
  shopKeyVault: {url: "` + vault.url + `", auth: {identity: "https://vault.azure.net"}}
identities: {"https://vault.azure.net": {token: vault-token}}
settings:
  Filed: "@Microsoft.KeyVault(VaultName=other;SecretName=db-login)"
  Fetched: "@Microsoft.KeyVault(SecretUri=https://shopkeyvault.vault.azure.net/secrets/partner/)"
`,
		".secrets/DB-Login": "\ufeffplanted-in-file\r\n",
		"use.json": `{"triggers": {"T": {"type": "Request"}}, "actions": {
			"File": {` + managedCall("keyvault", "get", "/secrets/@{encodeURIComponent('db-login')}/value", "") + `},
			"Env": {` + managedCall("fromEnv", "get", "/secrets/api-word/value", "") + `},
			"Real": {` + managedCall("shopKeyVault", "get", "/secrets/partner/value", "") + `},
			"BuiltIn": {` + builtInCall("keyVault", "getSecret", `{"secretName": "DB-Login"}`) + `},
			"Settings": {"type": "Http", "inputs": ` + p.request("/settings", "@{appsetting('Filed')} @{appsetting('Fetched')}") + `},
			"Use": {"type": "Http", "runAfter": {"File": ["Succeeded"], "Env": ["Succeeded"], "Real": ["Succeeded"], "BuiltIn": ["Succeeded"]},
				"inputs": ` + p.request("/use", "@{body('File').value} @{body('Env').value} @{body('Real').value} @{body('BuiltIn').value}") + `}}}`,
	})
	s.Env = []string{"SHOP_API_WORD=planted-in-env"}
	if out, status := s.Braid("run", "definitions/use.json", "--json"); status != 0 || strings.Contains(out, "planted") {
		t.Fatalf("status %d: %s", status, out)
	}
	p.want("/use", "planted-in-file planted-in-env planted-in-vault planted-in-file")
	p.want("/settings", "planted-in-file planted-in-vault")

	get := func(connection, path string) string { return managedCall(connection, "get", path, "") }
	runTrials(t, s,
		try(get("shopKeyVault", "/secrets"), `"name":"a"`, `"name":"b"`),
		try(get("shopKeyVault", "/secrets/partner/metadata"), `"version":"4387e9"`, `"createdTime":"2017-05-04T22:53:30Z"`),
		try(get("shopKeyVault", "/secrets/none/metadata"), "Failed NotFound", "No such secret"),
		try(managedCall("shopKeyVault", "post", "/keys/orders/encrypt", `, "body": {"algorithm": "RSA-OAEP", "rawData": "a"}`), `{"encryptedData":"+/8="}`),
		try(managedCall("shopKeyVault", "post", "/keys/orders/decrypt", `, "body": {"algorithm": "RSA-OAEP", "encryptedData": "+/8="}`), "Succeeded", "*sanitized*"),
		try(get("keyvault", "/secrets"), `[{"name":"DB-Login","isEnabled":true}]`),
		try(get("keyvault", "/secrets/..%2Fbraid.yaml/metadata"), "Failed"),
		try(get("fromEnv", "@concat('/secrets/api-word/value', triggerBody())"), "Failed", "secure outputs"),
		try(get("keyvault", "/secrets/none/metadata"), "Failed NotFound"))
}

func TestTablesAndDocumentsTakeAnIdentity(t *testing.T) {
	t.Parallel()
	p := newPartner(t)
	echo := func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"proof": %q, "dated": %t}`, strings.TrimSuffix(r.Header.Get("Authorization"), "token"), r.Header.Get("x-ms-date") != "")
	}
	p.HandleFunc("/dbs/", echo)
	p.HandleFunc("/Tables", echo)
	s := New(t, Files{"braid.yaml": fmt.Sprintf(`
connections:
  azuretables: {url: %q, auth: {identity: "https://storage.azure.com"}}
  documentdb: {url: %[1]q, auth: {identity: "https://cosmos.azure.com"}}
identities: {"https://storage.azure.com": {token: token}, "https://cosmos.azure.com": {token: token}}`, p.url)})
	runTrials(t, s,
		try(managedCall("azuretables", "post", "/Tables", `, "body": "orders"`), `{"proof":"Bearer ","dated":true}`),
		try(managedCall("documentdb", "get", "/dbs/shop/colls/orders/docs/1", ""), `{"proof":"type%3Daad%26ver%3D1.0%26sig%3D","dated":true}`))
}

func TestTablesOnAzurite(t *testing.T) {
	t.Parallel()
	s := New(t, Files{"braid.yaml": "connections:\n  azuretables: " + azurite.New(t).ConnectionString()})
	call := func(method, path, more string) string { return managedCall("azuretables", method, path, more) }
	provided := func(operation, more string) string {
		return builtInCall("azureTables", operation, `{"tableName": "orders"`+more+`}`)
	}
	const keys = `(PartitionKey='@{encodeURIComponent('O''Bü & co')}',RowKey='1')`
	const v2 = "/v2/storageAccounts/AccountNameFromSettings/tables/orders"
	runTrials(t, s,
		try(call("post", "/Tables", `, "body": "orders"`), "Succeeded Created"),
		try(provided("createTable", ""), "Succeeded OK"),
		try(provided("createTable", `, "failIfTableExists": true`), "Failed Conflict"),
		try(call("get", "/Tables", ""), `"TableName":"orders"`),
		try(call("post", "/Tables/orders/entities", `, "body": {"PartitionKey": "O'Bü & co", "RowKey": "1", "Total": 5}`), "Succeeded Created"),
		try(call("patch", "/Tables/orders/entities/etag"+keys, `, "headers": {"If-Match": "*"}, "body": {"Note": "late"}`), "Succeeded NoContent"),
		try(call("get", v2+"/entities"+keys, ""), `"Total":5`, `"Note":"late"`),
		try(call("patch", "/Tables/orders/entities/etag(PartitionKey='a',RowKey='9')", `, "body": {}`), "Failed NotFound"),
		try(call("put", v2+"/entities(PartitionKey='a',RowKey='2')", `, "body": {"Total": 7}`), "Succeeded"),
		try(provided("upsertEntity", `, "entity": "{\"PartitionKey\": \"a\", \"RowKey\": \"3\", \"Total\": 9}"`), "Succeeded"),
		try(provided("upsertEntity", `, "failIfEntityExists": true, "entity": {"PartitionKey": "a", "RowKey": "3"}`), "Failed Conflict"),
		try(provided("updateEntity", `, "entity": {"PartitionKey": "a", "RowKey": "3", "Paid": true}`), "Succeeded"),
		try(provided("queryEntities", `, "filter": "PartitionKey eq 'a'", "top": 1`), `"Total":7`, `"continuationToken":"Next`),
		try(provided("queryEntities", `, "filter": "PartitionKey eq 'a'", "continuationToken": "@body('A12').continuationToken"`), `"Total":9`, `"Paid":true`, `"continuationToken":null`),
		try(call("get", "/Tables/orders/entities", `, "queries": {"$filter": "RowKey eq '@{concat('x'' or RowKey ne ''', 'x', triggerBody())}'"}`), `"value":[]`),
		try(provided("deleteEntity", `, "partitionKey": "a", "rowKey": "3"`), "Succeeded"),
		try(provided("getEntity", `, "partitionKey": "a", "rowKey": "3"`), "Failed NotFound"),
		try(provided("deleteTable", ""), "Succeeded"))
}

func TestTheCorpusTableWorkflowRunsUnedited(t *testing.T) {
	t.Parallel()
	file := testkit.Shared(t, "corpus/jeffhollan__LogicAppTemplateCreator/LogicAppTemplate.Test__TestFiles__Samples__TableConnector__providers-Microsoft.Logic-workflows-addDataToTable.json")
	s := New(t, Files{"braid.yaml": "connections:\n  azuretables: " + azurite.New(t).ConnectionString(), "addDataToTable.json": string(testkit.Must(os.ReadFile(file)))})
	runTrials(t, s, try(managedCall("azuretables", "post", "/Tables", `, "body": "testdata"`), "Succeeded"))
	s.Start()
	if got := Post(t, s.URL("addDataToTable"), `{"PartitionKey": "a", "RowKey": "1", "Total": 5}`).Want(http.StatusOK); !strings.Contains(got.Body, `"Total":5`) {
		t.Errorf("the answer is %s", got.Body)
	}
}

func TestDocumentsOnCosmosServer(t *testing.T) {
	t.Parallel()
	program := testkit.Need(t, "cosmosdb-server")
	d := daemon.New(t, syscall.SIGKILL)
	d.Start(t, daemon.Listening(d.Port), program, "--no-ssl", "--host", "127.0.0.1", "--port", d.Port)
	address := "http://127.0.0.1:" + d.Port
	Post(t, address+"/dbs", `{"id": "shop"}`).Want(http.StatusCreated)
	Post(t, address+"/dbs/shop/colls", `{"id": "orders", "partitionKey": {"paths": ["/region"], "kind": "Hash"}}`).Want(http.StatusCreated)
	s := New(t, Files{"braid.yaml": "connections:\n  documentdb: &c AccountEndpoint=" + address + "/;AccountKey=" +
		base64.StdEncoding.EncodeToString([]byte("key")) + ";\n  AzureCosmosDB: *c"})
	call := func(method, path, more string) string {
		return managedCall("documentdb", method, "/v2/cosmosdb/AccountNameFromSettings/dbs/shop/colls/orders"+path, more)
	}
	provided := func(operation, more string) string {
		return builtInCall("AzureCosmosDB", operation, `{"databaseId": "shop", "containerId": "orders", `+more+`}`)
	}
	const key = `, "headers": {"x-ms-documentdb-raw-partitionkey": "\"Süd\""}`
	runTrials(t, s,
		try(call("post", "/docs", `, "body": {"id": "1", "region": "Süd", "total": 5}`), "Succeeded Created", `"_etag"`),
		try(call("post", "/docs", `, "body": {"id": "1", "region": "Süd"}`), "Failed Conflict"),
		try(call("put", "/docs/1", `, "body": {"id": "1", "region": "Süd", "total": 6}`), "Succeeded"),
		try(call("get", "/docs/1", key), `"total":6`),
		try(provided("CreateOrUpdateDocument", `"item": {"id": "1", "region": "Süd", "total": 7}`), "Succeeded", `"eTag"`),
		try(provided("BulkCreateOrUpdateDocument", `"items": [{"id": "2", "region": "N", "total": 1}, {"id": "3", "region": "N", "total": 9}]`), `"id":"3"`),
		try(provided("ReadDocument", `"itemId": "1", "partitionKey": "Süd"`), `\"total\":7`),
		try(provided("QueryDocuments", `"queryText": "SELECT c.id FROM c WHERE c.total > 8"`), `"items":[{"id":"3"}]`),
		try(call("post", "/query", `, "body": {"query": "SELECT c.id FROM c WHERE c.total < 2"}`), `"Documents":[{"id":"2"}]`),
		try(managedCall("documentdb", "get", "/v5/cosmosdb/a/dbs/shop/colls/orders/query", `, "queries": {"queryText": "SELECT c.id FROM c WHERE c.total = 7", "partitionKey": "Süd"}`), `"value":[{"id":"1"}]`),
		try(provided("PatchItem", `"itemId": "1", "partitionKey": "Süd", "patchOperations": [{"type": "Increment", "path": "/total", "value": "2"},
			{"type": "Set", "path": "/paid", "value": true}]`), `\"total\":9`, `\"paid\":true`),
		try(call("delete", "/docs/1", key), "Succeeded"),
		try(call("get", "/docs", ""), `"_count":2`))
}
