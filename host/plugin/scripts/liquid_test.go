package scripts

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/test/testkit"
)

var orderJSON, orderXML = testkit.Text("testdata/order.json"), testkit.Text("testdata/order.xml")

func transform(t testing.TB, kind, source string, content value.Value) engine.Outcome {
	inputs := value.Obj("content", content, "map", value.Obj("source", "LogicApp", "name", "order.liquid"))
	return call(t, definition.Step{TypeName: "Liquid", Kind: kind}, inputs, map[string]string{"Maps/order.liquid": source})
}

func checkMap(t *testing.T, kind, source string, content value.Value, want string) {
	t.Helper()
	o := transform(t, kind, source, content)
	check(t, source, o, value.Text(value.Field(o.Outputs, "body")), want)
}

func TestLiquid(t *testing.T) {
	for kind, content := range map[string]value.Value{
		"jsontotext": parse(t, orderJSON), "jsontojson": parse(t, orderJSON), "xmltotext": orderXML, "xmltojson": orderXML,
	} {
		testkit.EachCase(t, "testdata/"+kind+".txt", func(source, want string) { checkMap(t, kind, source, content, want) })
	}
}

func TestContentInAnyUsualForm(t *testing.T) {
	utf16 := func(text string) []byte {
		data, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	const document, declaration = "<a><b>é</b></a>", `<?xml version="1.0" encoding="utf-16"?>`
	for _, row := range []struct {
		kind    string
		content value.Value
		want    string
	}{
		{"xmltotext", value.NewContent("application/xml", []byte("\ufeff"+document)), "é"},
		{"xmltotext", value.NewContent("text/xml", utf16(declaration+document)), "é"},
		{"xmltotext", value.NewContent("text/xml; charset=iso-8859-1", []byte("<a><b>\xe9</b></a>")), "é"},
		{"xmltotext", value.NewContent("", []byte("<?xml version='1.0' encoding='ISO-8859-1'?><a><b>\xe9</b></a>")), "é"},
		{"xmltotext", declaration + document, "é"},
		{"xmltotext", value.Obj("$content-type", "text/xml", "$content", "PGE+PGI+w6k8L2I+PC9hPg=="), "é"},
		{"xmltotext", "<a><b></a>", "error: the content is not valid XML: XML syntax error on line 1"},
		{"xmltotext", `<!DOCTYPE a [<!ENTITY e SYSTEM "x">]><a>&e;</a>`, "error: invalid character entity &e;"},
		{"xmltotext", strings.Repeat("<a>", 600), "error: deeper than 512"},
		{"xmltotext", value.Obj("a", "b"), "error: it must be text"},
		{"jsontotext", `{"b": "é"}`, "é"},
		{"jsontotext", value.NewContent("application/octet-stream", utf16(`{"b": "é"}`)), "é"},
		{"jsontotext", document, "error: the content is not valid JSON"},
		{"jsontoxml", nil, "error: kind must be"},
	} {
		checkMap(t, row.kind, "{{ content.b }}", row.content, row.want)
	}
}

func TestMapIsFoundByName(t *testing.T) {
	for inputs, want := range map[string]string{
		`{"integrationAccount": {"map": {"name": "Order"}}}`: "found",
		`{"map": {"name": "other.liquid"}}`:                  `error: there is no map "other.liquid"; put it in Artifacts/Maps`,
	} {
		o := call(t, definition.Step{TypeName: "Liquid", Kind: "jsontotext"}, parse(t, inputs), map[string]string{"Maps/order.liquid": "found"})
		check(t, inputs, o, value.Text(value.Field(o.Outputs, "body")), want)
	}
}

func TestUnknownFilterIsReported(t *testing.T) {
	o := transform(t, "jsontotext", "{{ 'a' | upcase }}{{ 'b' | upcase }}", nil)
	if len(o.Logs) != 1 || !strings.Contains(o.Logs[0].Message, "no filter upcase") {
		t.Errorf("got %v", o.Logs)
	}
}

func BenchmarkLiquid(b *testing.B) {
	const source = `{"name": "{{ content.name | Upcase }}", "lines": [{% for line in content.lines %}
		{"sku": "{{ line.sku }}", "total": {{ line.qty | Times: content.price }}}{% unless forloop.Last %},{% endunless %}{% endfor %}]}`
	content := parse(b, orderJSON)
	transform(b, "jsontojson", source, content)
	for b.Loop() {
		if o := transform(b, "jsontojson", source, content); o.Failed {
			b.Fatal(o.Error)
		}
	}
}
