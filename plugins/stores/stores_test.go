package main

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/braidhost/braid/host/test/testkit"
	"github.com/braidhost/braid/host/test/testkit/described"
	"github.com/braidhost/braid/sdk/sdktest"
	"github.com/braidhost/braid/sdk/wire"
)

func host(t *testing.T, connector string, mock http.HandlerFunc) *sdktest.Host {
	return &sdktest.Host{Plugin: plugin, HTTP: new(described.Checker).Around(t, connector, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		mock(w, r)
	}))}
}

func step(id, inputs string) sdktest.Call {
	return sdktest.Call{Info: wire.Info{Connection: "service", Scheme: "https", Operation: id}, Inputs: json.RawMessage(inputs)}
}

// TestRequestsAreAsDescribed calls each operation of Key Vault and Table Storage against the examples of its service's description.
// Cosmos DB publishes none.
func TestRequestsAreAsDescribed(t *testing.T) {
	const inputs = `{"secretName": "listsecretversionstest", "keyName": "listkeyversionstest", "version": "1", "algorithm": "RSA-OAEP", "rawData": "a", "encryptedData": "aGk=",
		"tableName": "t", "partitionKey": "p", "rowKey": "r", "entity": {"PartitionKey": "p", "RowKey": "r"}}`
	for _, o := range plugin.Operations {
		connector := o.Connectors[0]
		if connector == documents[0] {
			continue
		}
		t.Run(connector+" "+o.ID, func(t *testing.T) {
			sent := 0
			outcome := host(t, connector, func(w http.ResponseWriter, r *http.Request) {
				sent++
				// An example's next link would lead to the same example again.
				if sent == 1 {
					described.Examples(t, connector, nil).ServeHTTP(w, r)
				}
			}).Call(t, step(o.ID, inputs))
			// What the example of decrypting gives is not text.
			if sent == 0 || outcome.Failed && !strings.Contains(outcome.Error.Message, "UTF-8") {
				t.Errorf("after %d requests it gave %s, %v", sent, outcome.Code, outcome.Error)
			}
		})
	}
}

func TestWhatIsEncryptedCanBeDecrypted(t *testing.T) {
	key := testkit.Must(rsa.GenerateKey(rand.Reader, 2048))
	h := host(t, "keyvault", func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Value string }
		testkit.Check(json.NewDecoder(r.Body).Decode(&request))
		data := testkit.Must(base64.RawURLEncoding.DecodeString(request.Value))
		if strings.HasSuffix(r.URL.Path, "/encrypt") {
			data = testkit.Must(rsa.EncryptOAEP(sha256.New(), rand.Reader, &key.PublicKey, data, nil))
		} else {
			data = testkit.Must(rsa.DecryptOAEP(sha256.New(), nil, key, data, nil))
		}
		fmt.Fprintf(w, `{"value": %q}`, base64.RawURLEncoding.EncodeToString(data))
	})
	var body struct{ EncryptedData, RawData string }
	h.Call(t, step("EncryptData", `{"keyName": "k", "operationInput": {"algorithm": "RSA-OAEP-256", "rawData": "Süd?>"}}`)).Body(t, &body)
	h.Call(t, step("decryptDataWithKey", `{"keyName": "k", "algorithm": "RSA-OAEP-256", "encryptedData": "`+body.EncryptedData+`"}`)).Body(t, &body)
	if body.RawData != "Süd?>" {
		t.Errorf("got %+v", body)
	}
}

const container = `"databaseId": "shop", "containerId": "orders", `

func TestWritesThatMayHaveHappenedAreNotRetried(t *testing.T) {
	for _, c := range []struct {
		id, inputs, request string
		statuses            []int
		retryable           bool
	}{
		{"ExecuteStoredProcedure_V2", `"sprocId": "p", "parameters": "[\"a\", 1]"`, `POST /dbs/shop/colls/orders/sprocs/p ["a",1]`, []int{500}, false},
		{"ExecuteStoredProcedure_V2", `"sprocId": "p"`, `POST /dbs/shop/colls/orders/sprocs/p []`, []int{429}, true},
		{"ReplaceStoredProcedure_V2", `"sprocId": "p", "body": {"id": "p", "body": "f"}`, `PUT /dbs/shop/colls/orders/sprocs/p {"id":"p","body":"f"}`, []int{500}, true},
		{"CreateStoredProcedure_V2", `"body": {"id": "p", "body": "f"}`, `POST /dbs/shop/colls/orders/sprocs {"id":"p","body":"f"}`, []int{500}, false},
		{"DeleteStoredProcedure_V2", `"sprocId": "p"`, `DELETE /dbs/shop/colls/orders/sprocs/p `, []int{500}, true},
		{"GetStoredProcedures_V2", `"x": 1`, `GET /dbs/shop/colls/orders/sprocs `, []int{500}, true},
		{"PatchItem", `"itemId": "1", "patchOperations": [{"type": "Increment", "path": "/n", "value": "2"}]`,
			`PATCH /dbs/shop/colls/orders/docs/1 {"operations":[{"op":"incr","path":"/n","value":2}]}`, []int{503}, false},
		{"BulkCreateOrUpdateDocument", `"partitionKey": "a", "isUpsert": false, "items": [{"id": "1"}, {"id": "2"}]`, `POST /dbs/shop/colls/orders/docs {"id":"2"}`, []int{201, 429}, false},
		{"BulkCreateOrUpdateDocument", `"partitionKey": "a", "items": [{"id": "1"}, {"id": "2"}]`, `POST /dbs/shop/colls/orders/docs {"id":"2"}`, []int{201, 429}, true},
	} {
		var last string
		o := host(t, "documentdb", func(w http.ResponseWriter, r *http.Request) {
			last = fmt.Sprintf("%s %s %s", r.Method, r.URL.Path, testkit.Must(io.ReadAll(r.Body)))
			w.WriteHeader(c.statuses[0])
			c.statuses = c.statuses[1:]
		}).Call(t, step(c.id, "{"+container+c.inputs+"}"))
		if last != c.request || !o.Failed || o.Retryable != c.retryable {
			t.Errorf("%s sent %s, and gave %+v", c.id, last, o)
		}
	}
}

// The mock keeps a log of changes, whose positions are the ETags, and splits its one range as the service does.
func TestTheChangeFeedFiresOnceAcrossFailuresAndASplit(t *testing.T) {
	type change struct{ id, child string }
	var log []change
	var split, failing bool
	h := host(t, "documentdb", func(w http.ResponseWriter, r *http.Request) {
		id := r.Header.Get("x-ms-documentdb-partitionkeyrangeid")
		switch {
		case id == "" && split:
			fmt.Fprint(w, `{"PartitionKeyRanges": [{"id": "0"}, {"id": "1", "parents": ["0"]}, {"id": "2", "parents": ["0"]}]}`)
			return
		case id == "":
			fmt.Fprint(w, `{"PartitionKeyRanges": [{"id": "0", "parents": []}]}`)
			return
		case id == "0" && split || id == "2" && failing:
			w.WriteHeader(http.StatusGone)
			return
		}
		from := len(log)
		_, _ = fmt.Sscanf(r.Header.Get("If-None-Match"), `"%d"`, &from) // * means from now.
		var changed []string
		for _, c := range log[from:] {
			if id == "0" || id == c.child {
				changed = append(changed, `{"id": "`+c.id+`"}`)
			}
		}
		w.Header().Set("Etag", fmt.Sprintf(`"%d"`, len(log)))
		if changed == nil {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		fmt.Fprintf(w, `{"Documents": [%s]}`, strings.Join(changed, ","))
	})
	c := step("whenADocumentIsCreatedOrModified", `{"databaseName": "shop", "collectionName": "orders"}`)
	c.Poll = true
	for i, poll := range []struct {
		added          []change
		split, failing bool
		want           string
	}{
		{added: []change{{"old", "1"}}},
		{added: []change{{"a", "1"}, {"b", "2"}}, want: "ab"},
		{},
		{added: []change{{"c", "1"}, {"d", "2"}}, split: true, failing: true},
		{split: true, want: "cd"},
		{split: true},
	} {
		log, split, failing = append(log, poll.added...), poll.split, poll.failing
		o, got := h.Call(t, c), ""
		for _, text := range o.Events {
			var event struct{ Body []struct{ ID string } }
			testkit.Check(json.Unmarshal([]byte(text), &event))
			for _, item := range event.Body {
				got += item.ID
			}
		}
		if got != poll.want || o.Failed != poll.failing {
			t.Errorf("poll %d fired for %q, want %q (%v)", i, got, poll.want, o.Error)
		}
		c.State = o.State
	}
}
