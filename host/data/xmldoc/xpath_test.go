package xmldoc

import (
	"strings"
	"testing"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/test/testkit"
)

const (
	shop = `<r xml:lang="en-GB"><o><i k="a">1</i><i k="b"> 2 </i><n>x</n></o><!--note--><?pi data?>` +
		`<o><h/><i k="a">3</i><n>y<![CDATA[&]]>z</n><div>6</div></o></r>`
	namespaced = `<r xmlns="urn:d" xmlns:p="urn:p&amp;" xmlns:t="urn:t" xmlns:xsi="` + schemaInstanceURI + `">` +
		`<o id="1"><p:l>1</p:l><p:l/></o><p:o p:id="2"><l xmlns="">2</l></p:o><p:v xsi:type="t:Money"/></r>`
)

// show writes a result as JSON, with envelopes as their text.
func show(v value.Value) string {
	items, ok := v.([]value.Value)
	if !ok {
		return string(value.JSON(v))
	}
	var parts []string
	for _, item := range items {
		parts = append(parts, value.Text(item))
	}
	return "[" + strings.Join(parts, "|") + "]"
}

var shopQueries = [][2]string{
	{"/r/o/*[local-name()='i'][last()]/text()", "[ 2 |3]"},
	{"//*[local-name()='i'][1]/text()", "[1|3]"},
	{"(//i)[position()=3]", `[<i k="a">3</i>]`},
	{"/r/o['x'=n]/i/@k", "[a|b]"},
	{"//n/text() | //i/@k | //n/text()", "[a|b|x|a|y&z]"},
	{"//div/preceding::i[2]/@k", "[b]"},
	{"//div/ancestor-or-self::*[last()]/@xml:lang", "[en-GB]"},
	{"//@k[.='b']/following::text()[1]", "[ 2 ]"},
	{"//i[1.5] | //i[0] | //missing", "[]"},
	{"//comment() | //processing-instruction('pi')", "[note|data]"},
	{"count(//i/..)", "2.0"},
	{"count(/ | /.)", "1.0"},
	{"sum(//i)", "6.0"},
	{"sum(//n)", `"NaN"`},
	{"//div div 4 * - -2 mod 2", "1.0"},
	{"concat(r/o/i[@k='b'], r/o/n, 1 div 0, -0, 0.5, true())", `" 2 xInfinity00.5true"`},
	{"string(//n | //i)", `"1"`},
	{"count(//i[number() > 1][string-length() = 1])", "1.0"},
	{"not('') and not(0 div 0) and //h = true() and //missing = false()", "true"},
	{"//i > //div or //i != //missing or '1.0' = '1' or number('1e3') = 1000", "false"},
	{"concat(substring('12345', 1.5, 2.6), substring('äöü', 0, 3), substring('abc', 0 div 0), substring('abc', 3))", `"234äöc"`},
	{"concat(substring-before('a-b', '-'), substring-after('a-b', ''), translate('a-b', 'ab-', 'AB'))", `"aa-bAB"`},
	{"normalize-space('  a \t b\u00a0')", "\"a b\u00a0\""},
	{"concat(round(2.5), round(-2.5), floor(-1.5), ceiling(1.1))", `"3-2-22"`},
	{"count(//n[lang('EN')]) + count(//n[lang('e')]) + count(id('x'))", "2.0"},
}

func checkQueries(t *testing.T, source string, cases [][2]string) {
	t.Helper()
	doc := testkit.Must(uncached.Normalize(source))
	for _, c := range cases {
		if got, err := ask(doc, c[0]); err != nil || show(got) != c[1] {
			t.Errorf("%s\n got %s %v\nwant %s", c[0], show(got), err, c[1])
		}
	}
}

func TestXPath(t *testing.T) { checkQueries(t, shop, shopQueries) }

func TestXPathNamespaces(t *testing.T) {
	checkQueries(t, namespaced, [][2]string{
		{"/r | //o", "[]"},
		{"//l/text()", "[2]"},
		{"count(/*/@*)", "0.0"},
		{"/*/*[2]/*/namespace::*", "[urn:p&|urn:t|" + schemaInstanceURI + "]"},
		{"concat(name(/*/*[2]), ' ', namespace-uri(/*/*[2]/@*), ' ', namespace-uri(//@id))", `"p:o urn:p& "`},
		{"/*/*[1]", `[<o id="1" xmlns="urn:d"><p:l xmlns:p="urn:p&amp;">1</p:l><p:l xmlns:p="urn:p&amp;" /></o>]`},
		{"/*/*[2]", `[<p:o p:id="2" xmlns:p="urn:p&amp;"><l xmlns="">2</l></p:o>]`},
		{"/*/*[3]", `[<p:v xsi:type="t:Money" xmlns:p="urn:p&amp;" xmlns:xsi="` + schemaInstanceURI + `" xmlns:t="urn:t" />]`},
	})
}

func TestXPathErrors(t *testing.T) {
	doc := testkit.Must(uncached.Normalize(shop))
	for path, want := range map[string]string{
		"":                        "but the text ends",
		"/r/":                     "column 4: expected a name",
		"/r[1":                    "expected ']'",
		"/r r":                    "an operator or the end",
		"//aw:Order":              "write *[local-name()=",
		"lower-case('A')":         "no function lower-case()",
		"count(1)":                "count() works only on nodes",
		"'a'/b":                   "/ works only on nodes",
		"contains('a')":           "cannot take 1 arguments",
		"sibling::a":              "no axis",
		"$x":                      "no variables",
		"'open":                   "never closed",
		strings.Repeat("(", 5000): "nested more than",
	} {
		_, err := ask(doc, path)
		wantError(t, path, err, want)
	}
	_, err := ask(shop, "/r")
	wantError(t, "a string", err, "convert it with xml()")
}

func TestRunawayQueryIsStopped(t *testing.T) {
	q := query{document: testkit.Must(parse(batch(100))), allowance: 100_000}
	const path = "//*[preceding::*[following::*]]"
	_, err := q.run(testkit.Must(compile(path)), path)
	wantError(t, path, err, "needs more than")
}

func FuzzXPath(f *testing.F) {
	for _, c := range shopQueries {
		f.Add(c[0])
	}
	docs := []*document{testkit.Must(parse(shop)), testkit.Must(parse(namespaced))}
	f.Fuzz(func(t *testing.T, path string) {
		e, err := compile(path)
		if err != nil {
			return
		}
		for _, d := range docs {
			remembering := *d
			remembering.memo = newMemo(0)
			want, wantErr := (&query{document: d, allowance: 1e6}).run(e, path)
			got, err := (&query{document: &remembering, allowance: 1e6}).run(e, path)
			if err == nil && wantErr == nil && show(got) != show(want) {
				t.Fatalf("with a memo %s, without %s", show(got), show(want))
			}
		}
	})
}
