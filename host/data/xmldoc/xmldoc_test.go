package xmldoc

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/test/testkit"
)

func wantError(t *testing.T, input string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.80s: got error %v, want one with %q", input, err, want)
	}
}

var normalForms = [][2]string{
	{"\ufeff <a>\r\n <b/>\t<c></c> <d> </d></a >\n", "<a><b /><c></c><d></d></a>"},
	{"<a  x = 'say \"hi\"'\n y=\"1\t2\r\n3&#10;\" />", `<a x="say &quot;hi&quot;" y="1 2 3&#xA;" />`},
	{"<a>1 > 0 &#233;&#x41;&apos;&amp;\r\nz&#13;</a>", "<a>1 &gt; 0 éA'&amp;\nz&#xD;</a>"},
	{"<a> <![CDATA[<&\r\n]]> x<!-- c --> <?pi  d?><?e ?></a>", "<a><![CDATA[<&\n]]> x<!-- c --><?pi d?><?e?></a>"},
	{`<a xml:space="preserve"> <b> </b><c xml:space="default"> </c></a>`, `<a xml:space="preserve"> <b> </b><c xml:space="default"></c></a>`},
	{"<a>&#32;</a>", "<a>&#x20;</a>"},
	{"<?xml version='1.0'  encoding='UTF-16' ?>\n<größe/>", `<?xml version="1.0" encoding="UTF-16"?><größe />`},
	{`<?xml-stylesheet href="s"?><a/>`, `<?xml-stylesheet href="s"?><a />`},
	{`<!DOCTYPE a [<!ENTITY co "R&amp;D &y;"><!ENTITY y "]>">]><a t="&co;">&co;</a>`,
		`<!DOCTYPE a [<!ENTITY co "R&amp;D &y;"><!ENTITY y "]>">]><a t="R&amp;D ]&gt;">R&amp;D ]&gt;</a>`},
}

func TestNormalize(t *testing.T) {
	for _, c := range normalForms {
		for _, source := range c {
			if got := string(testkit.Must(uncached.Normalize(source)).Bytes()); got != c[1] {
				t.Errorf("%q\n got %q\nwant %q", source, got, c[1])
			}
		}
	}
}

func TestMalformedXMLIsPlaced(t *testing.T) {
	bomb := `<!DOCTYPE a [<!ENTITY e0 "">`
	for i := range 12 {
		bomb += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	for source, want := range map[string]string{
		"":                           "line 1, column 1: expected an XML element, but the text ends",
		`{"a":1}`:                    "expected an XML element, but found '{'",
		"<a>\n <b>é</c></a>":         "line 2, column 6: expected </b> to close the element on line 2, but found </c>",
		"<a><b>":                     "column 4: <b> is never closed",
		"<a></ab>":                   "found </ab>",
		"<a/><b/>":                   "one root element",
		"<a/>x":                      "text after the root",
		"<a>R&D</a>":                 "column 5: this & starts no reference; write &amp;",
		"<a>1 < 2</a>":               "write < in text as &lt;",
		"<a>&nbsp;</a>":              "&nbsp; is not defined",
		"<a>&#0;</a>":                "not to a character",
		"<a>\x01</a>":                "U+0001",
		"<a>\xe9</a>":                "check the text's encoding",
		"<a>]]></a>":                 "write ]]&gt;",
		"<p:a/>":                     "add xmlns:p=",
		`<a><b xmlns:p="u"/><p:c/>`:  "prefix of p:c",
		`<a xmlns:p=""/>`:            "cannot stand for",
		`<a x="1" y="" x="2"/>`:      "column 15: the attribute x appears twice",
		`<a x=1/>`:                   "a value in quotes",
		`<a x="1"y="2"/>`:            "'>' or a space",
		`<a x="<"/>`:                 "write &lt;",
		"<a><!-- -- --></a>":         "cannot contain --",
		"<a><![CDATA[</a>":           "never closed",
		`<?xml version="1.1"?><a/>`:  "version 1.0",
		`<?xml encoding="x"?><a/>`:   "must begin",
		`<a/><?xml version="1.0"?>`:  "must come first",
		strings.Repeat("<a>", 10000): "more than 500 levels",
		bomb + "]><a>&e12;</a>":      "entities expand to more than",

		`<!DOCTYPE a [<!ENTITY e "&e;">]><a>&e;</a>`:              "16 levels",
		`<!DOCTYPE a [<!ENTITY e SYSTEM "other.txt">]><a>&e;</a>`: "nothing is fetched",
	} {
		_, err := uncached.Normalize(source)
		wantError(t, source, err, want)
		wantError(t, source, uncached.Check(source), want)
	}
}

func TestEncodingsGiveTheSameXML(t *testing.T) {
	declaring := func(encoding string) string {
		return `<?xml version="1.0" encoding="` + encoding + `"?>` + "\r\n<n>Jürgen</n>\r\n"
	}
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		return testkit.Must(unicode.UTF16(order, bom).NewEncoder().String(declaring("UTF-16")))
	}
	const want = `<?xml version="1.0" encoding="utf-8"?><n>Jürgen</n>`
	for name, body := range map[string]string{
		"BOM":                        "\ufeff" + declaring("utf-8"),
		"UTF-16LE":                   utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":                   utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16 without BOM":         utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-8 that declares UTF-16": declaring("utf-16"),
		"Latin-1":                    testkit.Must(charmap.ISO8859_1.NewEncoder().String(declaring("ISO-8859-1"))),
	} {
		for _, contentType := range []string{"application/xml", "Text/XML", "application/soap+xml", ""} {
			doc, err := uncached.Normalize(testkit.Must(value.DecodeBody(contentType, []byte(body))))
			if err != nil || string(doc.Bytes()) != want {
				t.Fatalf("%s as %q: got %q, %v", name, contentType, value.Text(doc), err)
			}
			if got := value.Field(testkit.Must(uncached.ToJSON(doc)), "n"); got != "Jürgen" {
				t.Errorf("%s as %q: JSON has %q", name, contentType, got)
			}
		}
	}
}

func TestJSONMapping(t *testing.T) {
	const both, toJSON, toXML = 0, 1, 2
	for _, c := range []struct {
		direction int
		xml, json string
	}{
		{both, `<o id="&quot;"><l>1</l><l /><e></e><t u="kg">2 &lt; 3</t></o>`, `{"o":{"@id":"\"","l":["1",null],"e":"","t":{"@u":"kg","#text":"2 < 3"}}}`},
		{both, `<?xml version="1.0"?><!DOCTYPE p:o SYSTEM "d"><p:o xmlns:p="u" p:k="" />`,
			`{"?xml":{"@version":"1.0"},"!DOCTYPE":{"@name":"p:o","@system":"d"},"p:o":{"@xmlns:p":"u","@p:k":""}}`},
		{both, `<o>a<![CDATA[<]]><?go now?></o>`, `{"o":{"#text":"a","#cdata-section":"<","?go":"now"}}`},
		{both, `<a_x0020_b><_x0031_>x</_x0031_></a_x0020_b>`, `{"a b":{"1":"x"}}`},
		{toJSON, `<o><a>1</a><b/><a>2</a><!--c--></o>`, `{"o":{"a":["1","2"],"b":null}}`},
		{toJSON, `<o><!--c-->x<!--d-->y</o>`, `{"o":{"#comment":[],"#text":["x","y"]}}`},
		{toJSON, `<o xmlns:j="` + jsonURI + `"><l j:Array="true">1</l></o>`, `{"o":{"l":["1"]}}`},
		{toXML, `<o late="true"><n>1.5</n><s> </s><e /></o>`, `{"o":{"n":1.5,"none":[],"s":" ","e":{},"@late":true}}`},
		{toXML, `<o><m><m>1</m><m>2</m></m></o>`, `{"o":{"m":[[1,2]]}}`},
		{toXML, `<o><title>x</title></o>`, `{"o":{"dc:title":"x"}}`},
	} {
		if c.direction != toXML {
			if got := string(value.JSON(testkit.Must(uncached.ToJSON(testkit.Must(uncached.Normalize(c.xml)))))); got != c.json {
				t.Errorf("%s\n got %s\nwant %s", c.xml, got, c.json)
			}
		}
		if c.direction != toJSON {
			if got := string(testkit.Must(uncached.Normalize(testkit.Must(value.ParseJSONString(c.json)))).Bytes()); got != c.xml {
				t.Errorf("%s\n got %s\nwant %s", c.json, got, c.xml)
			}
		}
	}
}

func TestJSONThatIsNotXML(t *testing.T) {
	for source, want := range map[string]string{
		`{}`:                             "has 0 properties",
		`{"a":1,"b":2}`:                  "has 2 properties",
		`{"a":[1]}`:                      "cannot be the root",
		`[1]`:                            "type Array",
		`{"a":{"":1}}`:                   "cannot be empty",
		`{"a":{"@b":{}}}`:                "type Object",
		`{"a":{"b":"\u0000"}}`:           "at /a/b: XML cannot hold the character U+0000",
		`{"a":{"#cdata-section":"]]>"}}`: "cannot contain ]]>",
	} {
		_, err := uncached.Normalize(testkit.Must(value.ParseJSONString(source)))
		wantError(t, source, err, want)
	}
}

func TestNameAndValueCoding(t *testing.T) {
	for text, name := range map[string]string{
		"größe": "größe", "1 €": "_x0031__x0020__x20AC_", "p:a": "p:a", "a_x0020_b": "a_x005F_x0020_b", "tax_xl": "tax_xl", "😀": "_x0001F600_", "": "",
	} {
		if got := EncodeName(text); got != name || DecodeName(got) != text {
			t.Errorf("%q encodes as %q and decodes as %q", text, got, DecodeName(got))
		}
	}
	if got := EncodeValue(`<"R&D's">`); got != "&lt;&quot;R&amp;D&apos;s&quot;&gt;" {
		t.Errorf("encoded as %s", got)
	}
	if got := DecodeValue("&amp;lt; &#x41;&#66; & &no;"); got != "&lt; AB & &no;" {
		t.Errorf("decoded as %s", got)
	}
}

func TestPretty(t *testing.T) {
	got := testkit.Must(Pretty([]byte(`<?xml version="1.0"?><a k="1"><b><c/></b><p>x<i>y</i></p></a>`)))
	want := "<?xml version=\"1.0\"?>\n<a k=\"1\">\n  <b>\n    <c />\n  </b>\n  <p>x<i>y</i></p>\n</a>"
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

// FuzzNormalize checks that normal form is a fixed point, and that every hit is XML of its own.
func FuzzNormalize(f *testing.F) {
	for _, c := range normalForms {
		f.Add(c[0])
	}
	f.Add(namespaced)
	f.Fuzz(func(t *testing.T, source string) {
		doc, err := uncached.Normalize(source)
		if err != nil {
			return
		}
		if again, err := uncached.Normalize(string(doc.Bytes())); err != nil || string(again.Bytes()) != string(doc.Bytes()) {
			t.Fatalf("%q changes when read again: %v", doc.Bytes(), err)
		}
		for _, hit := range testkit.Must(ask(doc, "//* | //@* | //text() | //comment() | //processing-instruction()")).([]value.Value) {
			if c, ok := hit.(*value.Content); ok {
				testkit.Must(Pretty(c.Bytes()))
				_, _ = uncached.Normalize(testkit.Must(uncached.ToJSON(c))) // it may refuse, but must not panic
			}
		}
	})
}
