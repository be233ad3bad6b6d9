package catalogue

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/test/testkit"
)

const manifests = `[
{"name": "intruder", "actions": [{"type": "Xslt"}], "schemes": ["https"]},
{"name": "http", "actions": [{"type": "Http"}, {"type": "Xslt"}], "triggers": [{"type": "Http"}], "schemes": ["http", "https"]},
{"name": "email", "schemes": ["smtp", "preview"], "connectors": [{"name": "office365", "example": "preview:"}],
 "operations": [{"id": "SendEmailV2", "paths": ["POST /v2/Mail"], "body": "emailMessage",
  "schema": {"properties": {"emailMessage": {"properties": {"To": {"type": "string"}, "Importance": {"type": "string", "enum": ["High"]}}}}}}]},
{"name": "sql", "schemes": ["sqlite"], "connectors": [{"name": "sql", "example": "sqlite:app.db"}], "operations": [
 {"id": "GetItems", "paths": ["GET /datasets/{server},{database}/tables/{{table}}/items"], "schema": {"properties": {"$top": {"type": "integer"}}}},
 {"id": "GetItem", "paths": ["GET /datasets/*/tables/{{table}}/items/{id}"]},
 {"id": "Newest", "paths": ["GET /datasets/*/tables/{{table}}/items/newest"]},
 {"id": "OnNew", "mode": "poll", "paths": ["GET /datasets/*/tables/{{table}}/onnewitems"]},
 {"id": "executeQuery", "provider": true}]},
{"name": "vault", "schemes": ["https"], "connectors": [{"name": "vault", "example": "https://x.vault.example", "hosts": ["*.vault.example"]}],
 "operations": [{"id": "Get", "paths": ["GET /secrets/{name...}"]}]},
{"name": "geo", "connectors": [{"name": "maps"}, {"name": "pager", "operations": ["POST /pages/*"]}], "actions": [{"type": "Geocode"}]}]`

func testCatalogue(t *testing.T) (c Catalogue) {
	if err := json.Unmarshal([]byte(manifests), &c); err != nil {
		t.Fatal(err)
	}
	c[0].Digest, c[5].Digest = "x", "y"
	return c
}

func byPath(connector, call string) Step {
	return Step{Form: ByPath, Mode: Acts, Connection: "my " + connector, Connector: connector, Call: call, Sketch: true}
}

func (s Step) as(form Form, mode Mode) Step {
	s.Form, s.Mode = form, mode
	return s
}

func TestRoute(t *testing.T) {
	c := testCatalogue(t)
	for _, tc := range []struct {
		step      Step
		url, want string
	}{
		{Step{Type: "Http"}, "", "http."},
		{Step{Type: "Http", Mode: Polls}, "", "http."},
		{Step{Type: "Xslt"}, "", "intruder."},
		{Step{Type: "GEOCODE"}, "", "geo."},
		{Step{Type: "Geocode", Mode: Polls}, "", `no plugin serves the trigger type "Geocode"`},
		{byPath("office365", "POST /v2/mail"), "preview:", "email.SendEmailV2"},
		{byPath("office365", "sendemailv2").as(ByOpenAPI, Acts), "preview:", "email.SendEmailV2"},
		{byPath("office365", "SendEmailV2").as(ByProvider, Acts), "preview:", "no plugin serves SendEmailV2"},
		{byPath("guessed", "POST /v2/Mail"), "smtp://h", "email.SendEmailV2"},
		{byPath("office365", "POST /v2/Mail"), "https://h", "http."},
		{byPath("office365", "GET /v2/Mail"), "preview:", "no plugin serves GET /v2/Mail"},
		{byPath("office365", "POST /v2/Mail"), "sqlite:x", `POST /v2/Mail of the connector "office365" does not work on a sqlite: connection; bind "my office365" to one of smtp:, preview:`},
		{byPath("office365", "POST /v2/Mail"), "imap://u:hunter2@h", `no plugin takes the scheme "imap" of connection`},
		{byPath("office365", "POST /v2/Mail"), "", `connection "my office365" is not bound; add this line under connections in braid.yaml: "my office365": "preview:"`},
		{byPath("orderssql", "executeQuery").as(ByProvider, Acts), "", `connection "my orderssql" is not bound`},
		{byPath("sql", "GET /datasets/a,b/tables/*/items"), "sqlite:x", "sql.GetItems"},
		{byPath("sql", "GET /datasets/a,b/tables/t/items/*"), "sqlite:x", "sql.GetItem"},
		{byPath("sql", "GET /datasets/a,b/tables/t/items/Newest"), "sqlite:x", "sql.Newest"},
		{byPath("sql", "GET /datasets/a,b/tables/t/items/1/x"), "sqlite:x", "no plugin serves"},
		{byPath("sql", "GET /datasets/a,b/tables/t/onnewitems"), "sqlite:x", "no plugin serves"},
		{byPath("sql", "GET /datasets/a,b/tables/t/onnewitems").as(ByPath, Polls), "sqlite:x", "sql.OnNew"},
		{byPath("vault", "GET /secrets/a/b"), "https://mine.VAULT.example", "vault.Get"},
		{byPath("vault", "GET /secrets/a"), "https://bridge.example.com", "http."},
		{byPath("maps", "GET /x"), "", "geo."},
		{byPath("maps", "GET /x").as(ByPath, Polls), "https://h", "geo."},
		{byPath("pager", "POST /pages/7"), "", "geo."},
		{byPath("pager", "GET /pages/7"), "https://h", "http."},
	} {
		route, err := c.Route(&tc.step, &config.Config{Connections: map[string]string{tc.step.Connection: tc.url}})
		if err != nil {
			if !strings.HasPrefix(err.Error(), tc.want) {
				t.Errorf("%v on %q: %v, want %s", &tc.step, tc.url, err, tc.want)
			}
			continue
		}
		got := route.Plugin.Name + "."
		if route.Operation != nil {
			got += route.Operation.ID
		}
		if got != tc.want {
			t.Errorf("%v on %q: %s, want %s", &tc.step, tc.url, got, tc.want)
		}
	}
	step := byPath("sql", "GET /datasets/a,b/tables/t/items/1")
	cfg := &config.Config{Connections: map[string]string{step.Connection: "sqlite:x"}}
	if n := testing.AllocsPerRun(10, func() { _, _ = c.Route(&step, cfg) }); n != 0 {
		t.Errorf("routing a call allocates %v times", n)
	}
}

func TestASketchFitsThePatternWhoseTextItHas(t *testing.T) {
	c := Catalogue{{Connectors: []Connector{{Name: "crm"}}, Operations: []*Operation{
		{ID: "Get", Paths: []string{"GET /{table}({id})"}}, {ID: "List", Paths: []string{"GET /{table}"}}, {ID: "Count", Paths: []string{"GET /{table}.count"}},
	}}}
	for call, want := range map[string]string{"GET /*": "List", "GET /accounts(*)": "Get", "GET /*(*)": "Get", "GET /*.count": "Count"} {
		step := byPath("crm", call)
		if got := c.Describe(&step).Operation.ID; got != want {
			t.Errorf("%s is taken for %s, want %s", call, got, want)
		}
	}
}

func TestEveryFormGivesTheSameParameters(t *testing.T) {
	c := testCatalogue(t)
	for _, tc := range []struct {
		step         Step
		inputs, want string
	}{
		{byPath("office365", "POST /v2/Mail"), `{"body": {"to": 5, "importance": "high"}}`, `{"emailMessage":{"To":"5","Importance":"High"}}`},
		{byPath("office365", "SendEmailV2").as(ByOpenAPI, Acts), `{"parameters": {"emailMessage/to": 5, "emailMessage/Importance": "High"}}`,
			`{"emailMessage":{"To":"5","Importance":"High"}}`},
		{byPath("sql", "GET /datasets/s,d/tables/%255Ba%252Fb%255D/items"), `{"queries": {"$TOP": "7", "table": "no"}}`,
			`{"$top":7,"table":"[a/b]","server":"s","database":"d"}`},
		{byPath("sql", "GET /datasets/s/tables/100%/items/*%2541"), `{"path": "/x?a=1"}`, `{"a":"1","table":"100%","id":"*%41"}`},
		{byPath("vault", "GET /secrets/a/b%20"), `{}`, `{"name":"a/b%20"}`},
	} {
		tc.step.Sketch = false
		inputs := testkit.Must(value.ParseJSONString(tc.inputs))
		if got := string(value.JSON(c.Describe(&tc.step).Operation.Parameters(&tc.step, inputs))); got != tc.want {
			t.Errorf("%s: %s, want %s", tc.step.Call, got, tc.want)
		}
	}
}

func TestAnOperationIsOnlyGuessedWhenARunMustSpellIt(t *testing.T) {
	c := testCatalogue(t)
	for call, want := range map[string]bool{
		"GET /datasets/*,*/tables/*/items": false, "* /datasets/a,b/tables/t/items": true, "GET /datasets/a,b/tables/t/it*": true, "": true,
	} {
		step := byPath("sql", call)
		if got := c.Describe(&step).Operation.Guessed(&step); got != want {
			t.Errorf("%q is guessed: %v, want %v", call, got, want)
		}
	}
}
