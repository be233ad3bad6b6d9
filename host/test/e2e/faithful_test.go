package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/braidhost/braid/host/test/testkit/mariatest"
	"github.com/braidhost/braid/host/test/testkit/pgtest"
	"github.com/braidhost/braid/host/test/testkit/smtptest"
)

func loopback(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestSplicedDataStaysDataOnEachDatabase(t *testing.T) {
	t.Parallel()
	for name, connection := range map[string]func(*testing.T) string{
		"SQLite":     func(*testing.T) string { return "sqlite:shop.db" },
		"PostgreSQL": func(t *testing.T) string { return pgtest.New(t).Database(t) },
		"MariaDB":    func(t *testing.T) string { return mariatest.New(t).Database(t) },
	} {
		t.Run(name, func(t *testing.T) {
			// The connection's name does not tell its connector.
			call := func(method, path, more string) string {
				return managedCall("shop", method, "/v2/datasets/default,default"+path, more)
			}
			query := func(text string) string { return call("post", "/query/sql", `, "body": {"query": "`+text+`"}`) }
			rows := func(options string) string { return call("get", "/tables/people/items", `, "queries": {`+options+`}`) }
			data := strings.NewReplacer("NAME", "outputs('A0').name", "ODD", "outputs('A0').odd", "MORE", "outputs('A0').more")
			trials := []trial{
				try(`"type": "Compose", "inputs": {"name": "O'Hara", "odd": "x\\' OR 1=1 -- ", "more": "1 OR 1=1"}`),
				try(query("CREATE TABLE people (id INT PRIMARY KEY, name VARCHAR(40), [unit price] INT)"), "Succeeded"),
				try(query("INSERT INTO people VALUES (1, N'@{NAME}', 5), (2, '@{ODD}', 7), (@{add(1, 2)}, ' padded ', 7)"), "Succeeded"),
				try(query("SELECT id FROM people /* it's @{ODD} */ WHERE name = '@{replace(NAME, '''', '''''')}'"), `{"Table1":[{"id":1}]}`),
				try(builtInCall("shop", "executeQuery", `{"query": "SELECT id, name FROM people WHERE name = '@{ODD}'"}`), `[[{"id":2,"name":"x\\' OR 1=1 -- "}]]`),
				try(query("DELETE FROM people WHERE id = @{MORE}"), "Failed", "InvalidTemplate", "one value belongs there"),
				try(query("SELECT COUNT(*) AS n FROM people WHERE id IN (@{join(range(1, 3), ',')})"), `[{"n":3}]`),
				try(rows(`"$filter": "name eq '@{NAME}'", "$select": "id"`), `"id":1}]}`),
				try(rows(`"$filter": "id eq @{concat('1 or id gt ', length(NAME))}@{MORE}"`), "Failed"),
				try(query("SELECT id FROM people WHERE id = 0; SELECT [unit price] FROM people WHERE id = 1"), `"ResultSets":{"Table2":[{"unit_x0020_price":5}]}`),
				try(call("get", "/tables/people/items/3", ""), `"name":"padded"`),
				try(rows(`"$filter": "id eq 3"`), `"name":" padded "`),
				try(rows(`"$apply": "filter(id gt 0)/groupby((unit_x0020_price), aggregate(id with sum as Total, $count as N))", "$filter": "N gt 1"`),
					`"unit_x0020_price":7,"Total":5,"N":2}]}`),
			}
			if name == "MariaDB" {
				trials = append(trials, try(query("EXECUTE IMMEDIATE 'SELECT id FROM people WHERE name = ''@{NAME}'''"), `[{"id":1}]`))
			}
			for i := range trials {
				trials[i].action = data.Replace(trials[i].action)
			}
			runTrials(t, New(t, Files{"braid.yaml": "connections:\n  shop: " + connection(t)}), trials...)
		})
	}
}

func TestAFilterInAnHTTPCallKeepsItsQuotes(t *testing.T) {
	t.Parallel()
	api := loopback(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Query().Get("$filter")) })
	runTrials(t, New(t, nil), try(`"type": "Compose", "inputs": "O'H & Co"`),
		try(`"type": "Http", "inputs": {"method": "GET", "uri": "`+api+`/?$filter=name eq '@{outputs('A0')}'&$top=1"}`, `"name eq 'O''H & Co'"`),
		try(`"type": "Http", "inputs": {"method": "GET", "uri": "`+api+`", "queries": {"$filter": "name eq '@{outputs('A0')}'"}}`, `"name eq 'O''H & Co'"`))
}

func TestMailLogsInWithAToken(t *testing.T) {
	t.Parallel()
	var issued atomic.Int32
	login := loopback(t, func(w http.ResponseWriter, _ *http.Request) {
		token := smtptest.Password
		if issued.Add(1) == 1 {
			token = "revoked"
		}
		fmt.Fprintf(w, `{"access_token": %q}`, token)
	})
	modern, old := smtptest.New(t, smtptest.Options{StartTLS: true, Auth: "XOAUTH2"}), smtptest.New(t, smtptest.Options{Auth: "PLAIN"})
	s := New(t, Files{"braid.yaml": fmt.Sprintf(`
connections:
  office365: {url: %q, auth: {identity: mail}}
  gmail: %s
identities:
  mail: {tokenUrl: %q, clientId: c, clientSecret: s3cret}`,
		strings.Replace(modern.URL, ":"+smtptest.Password, "", 1), strings.Replace(old.URL, smtptest.Password, "wrong", 1), login)})
	const letter = `, "body": {"To": "a@example.com"}`
	runTrials(t, s, try(managedCall("office365", "post", "/v2/Mail", letter), "Succeeded"),
		try(managedCall("gmail", "post", "/v2/Mail", letter), "Failed", "535 5.7.139 (this mailbox takes no password"))
	modern.Wait(t, 1)
}

func TestMailLogsInAsThePersonWhoSignedIn(t *testing.T) {
	t.Parallel()
	login := loopback(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.PostFormValue("refresh_token") == "granted" {
			fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer", "expires_in": 3600}`, smtptest.Password)
		}
	})
	mail := smtptest.New(t, smtptest.Options{StartTLS: true, Auth: "XOAUTH2"})
	s := Serve(t, Files{
		"w.json": onRequest("", `"Send": {`+managedCall("office365", "post", "/v2/Mail", `, "body": {"To": "a@example.com"}`)+`}`),
		"braid.yaml": fmt.Sprintf("connections:\n  office365: {url: %q, auth: {oauth: {tokenUrl: %q, clientId: c, clientSecret: s3cret, refreshToken: granted}}}",
			strings.Replace(mail.URL, ":"+smtptest.Password, "", 1), login),
	})
	wantTexts(t, "status", []string{s.Run("w", Post(t, s.URL("w"), "").RunName()).Text("properties", "status")}, "Succeeded")
	mail.Wait(t, 1)
}

func TestBlobStorageGetsANewTokenForARevokedOne(t *testing.T) {
	t.Parallel()
	var issued atomic.Int32
	login := loopback(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"access_token": "t%d"}`, issued.Add(1)) })
	storage := loopback(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		w.Header().Set("Last-Modified", "Thu, 31 Jan 2030 08:00:00 GMT")
		if r.Header.Get("Authorization") != "Bearer t2" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, "an order")
	})
	runTrials(t, New(t, Files{"braid.yaml": fmt.Sprintf("connections: {azureblob: {url: %q, auth: {identity: files}}}\nidentities: {files: {tokenUrl: %q, clientId: c, clientSecret: s3cret}}", storage+"/account", login)}),
		try(blobByPath("/in/a.txt"), "Succeeded", "an order"))
}

func TestAPollKeepsItsTokenAtATrustedOriginAndRenewsIt(t *testing.T) {
	t.Parallel()
	var issued atomic.Int32
	login := loopback(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"access_token": "t%d"}`, issued.Add(1)) })
	status := loopback(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer t2" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, "done")
	})
	api := loopback(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", status)
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusAccepted)
	})
	s := New(t, Files{"braid.yaml": fmt.Sprintf("network:\n  trustedLinks: {%q: [%q]}\nidentities:\n  api: {tokenUrl: %q, clientId: c, clientSecret: s3cret}", api, status, login)})
	runTrials(t, s, try(`"type": "Http", "inputs": {"method": "POST", "uri": "`+api+`", "authentication": {"type": "ManagedServiceIdentity", "audience": "api"}}`, "Succeeded"))
}

func TestAMapsResultIsCheckedAgainstItsSchema(t *testing.T) {
	t.Parallel()
	liquid := func(schema string) string {
		return `"type": "Liquid", "kind": "JsonToJson", "inputs": {"content": {"price": 19.99, "note": null}, "map": {"name": "m"}, "transformedContentSchema": ` + schema + `}`
	}
	runTrials(t, New(t, Files{"Artifacts/Maps/m.liquid": `{"cents": {{ content.price | Times: 100 }}, "none": {% if content.note == '' %}true{% endif %}}`}),
		try(liquid(`{"properties": {"cents": {"type": "integer"}}}`), "Succeeded", `{"cents":1999,"none":true}`),
		try(liquid(`{"required": ["id"]}`), "Failed", "ValidationFailed", "missing from object: id"))
}

func TestARedirectAndTheCauseOfAMismatch(t *testing.T) {
	t.Parallel()
	s := Serve(t, Files{"w.json": `{"triggers": {"T": {"type": "Request"}}, "actions": {
		"Answer": {"type": "Response", "inputs": {"statusCode": 303, "headers": {"Location": "/thanks"}}},
		"Parse": {"type": "ParseJson", "runAfter": {"Answer": ["Succeeded"]},
			"inputs": {"content": {"sku": "test-1"}, "schema": {"properties": {"sku": {"pattern": "^(?!test)"}}}}}}}`})
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL("w"), nil)
	answer, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	answer.Body.Close()
	if answer.StatusCode != http.StatusSeeOther || answer.Header.Get("Location") != "/thanks" {
		t.Errorf("got %s to %q", answer.Status, answer.Header.Get("Location"))
	}
	wantCommand(t, s, 1, "run definitions/w.json", `sku: String 'test-1' does not match`)
}
