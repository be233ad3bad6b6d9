package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

// The steps are in the forms that the designer writes.
func TestAzureStepsReachTheirServices(t *testing.T) {
	t.Parallel()
	p := newPartner(t)
	const machine = "/subscriptions/s/resourcegroups/g/providers/Microsoft.Compute/virtualMachines/m"
	accept := func(header string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(header, p.url+"/operation")
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusAccepted)
		}
	}
	p.HandleFunc("POST "+machine+"/powerOff", accept("Location"))
	p.HandleFunc("POST /documentintelligence/", accept("Operation-Location"))
	p.HandleFunc("GET /operation", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"status": "succeeded"}`) })
	config := "connections:\n  azurevm: &c {url: " + p.url + ", auth: {header: {x-key: k}}}\n"
	for name := range strings.FieldsSeq("formrecognizer acsemail azureappservice kusto documentdb") {
		config += "  " + name + ": *c\n"
	}
	runTrials(t, New(t, Files{"braid.yaml": config}),
		try(managedCall("azurevm", "post", strings.Replace(machine, "resourcegroups", "resourceGroups", 1)+"/powerOff", `, "queries": {"api-version": "2019-12-01"}`), "Succeeded OK"),
		try(managedCall("formrecognizer", "post", "/connectorinternaldocumentintelligence/documentModels/@{encodeURIComponent('prebuilt-layout')}:analyze",
			`, "body": "@binary('%PDF')", "queries": {"api-version": "2024-11-30", "outputContentFormat": "markdown"}`), `"status":"succeeded"`),
		try(managedCall("azureappservice", "post", "/subscriptions/s/resourcegroups/g/providers/Microsoft.Web/sites/w/stop", ""), "Succeeded"),
		try(managedCall("acsemail", "post", "/emails:sendGAVersion", `, "body": {"senderAddress": "f@x", "importance": "Normal"}`), "Succeeded"),
		try(managedCall("kusto", "post", "/ListKustoResults/false", `, "body": {"db": "d", "csl": "T | where a == '@{concat('x'' or ''', triggerBody())}'"}`), "Succeeded"),
		try(managedCall("documentdb", "post", "/v2/cosmosdb/a/dbs/shop/colls/orders/sprocs/close", `, "body": "[\"@{concat('a\"b', triggerBody())}\"]"`), "Succeeded"))
	p.want("/documentintelligence/documentModels/prebuilt-layout:analyze", "%PDF")
	p.want("/v2/rest/query", `{"db":"d","csl":"T | where a == 'x\\' or \\''"}`)
	p.want("/dbs/shop/colls/orders/sprocs/close", `["a\"b"]`)
	p.got("/emails:send", 1)
}

func TestTheChangeFeedKeepsItsPlaceAcrossAKill(t *testing.T) {
	t.Parallel()
	p := newPartner(t)
	var changes atomic.Int32
	p.HandleFunc("/dbs/shop/colls/orders/pkranges", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"PartitionKeyRanges": [{"id": "0"}]}`) })
	p.HandleFunc("/dbs/shop/colls/orders/docs", func(w http.ResponseWriter, r *http.Request) {
		place := changes.Load()
		_, _ = fmt.Sscanf(r.Header.Get("If-None-Match"), `"%d"`, &place) // * means from now.
		if place == changes.Load() {
			w.Header().Set("Etag", fmt.Sprintf(`"%d"`, place))
			w.WriteHeader(http.StatusNotModified)
			return
		}
		w.Header().Set("Etag", fmt.Sprintf(`"%d"`, place+1))
		fmt.Fprintf(w, `{"Documents": [{"id": "%d"}]}`, place+1)
	})
	trigger := "{" + split + `"recurrence": {"frequency": "Second", "interval": 1},` +
		builtInCall("AzureCosmosDB", "whenADocumentIsCreatedOrModified", `{"databaseName": "shop", "collectionName": "orders", "leaseCollectionName": "leases"}`) + "}"
	s := Serve(t, Files{"braid.yaml": "connections:\n  AzureCosmosDB: AccountEndpoint=" + p.url + "/;AccountKey=a2V5", "feed.json": p.reporting(trigger, "/seen", "@triggerBody().id")})
	awaitFirstPoll(t, s, "feed")
	changes.Add(1)
	finishedRuns(t, s, "feed", 1)
	s.Kill()
	changes.Add(1)
	s.Start()
	p.want("/seen", "1", "2")
}
