// Package xmldoc gives workflows their XML: xml(), xpath() and the mapping to and from JSON.
//
// One parser checks a document, rewrites it in the normal form that xml() returns, and indexes
// that text with 20 bytes a node. Queries read the index, and a matched element is a slice of the
// text. A run's Cache keeps larger documents, with what queries found in them, so that a loop
// over a batch does not repeat the work.
//
// XPath 1.0 is evaluated here because antchfx/xpath 1.3.9 answers everyday workflow queries
// wrongly, such as *[local-name()='line'][1] and order['x' = id], and takes quadratic time for
// position() and unions. The tests compare this package with libxml2 and antchfx/xmlquery.
package xmldoc

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/braidhost/braid/host/data/value"
)

// ContentType is the type of the envelopes that this package makes.
const ContentType = "application/xml;charset=utf-8"

// Normalize is xml(): it takes XML text, an envelope or a JSON object, and gives XML in normal
// form. A fault in the text is a *value.SyntaxError.
func (c *Cache) Normalize(v value.Value) (*value.Content, error) {
	if content, ok := v.(*value.Content); ok && content.NormalXML {
		return content, nil
	}
	d, err := c.load(v)
	if err != nil {
		return nil, err
	}
	return d.content, nil
}

// LargestKept bounds the documents that Check keeps. The index of a larger one should not be in memory while its text is being stored.
const LargestKept = 8 << 20

// Check returns the error that Normalize would, and keeps the document for later.
func (c *Cache) Check(v value.Value) (err error) {
	if size := identify(v).size; c == nil || size < cacheFrom || size > LargestKept {
		_, err = read(v, check)
		return err
	}
	_, err = c.load(v)
	c.Rest()
	return err
}

// IsXML reports whether an envelope's content type is an XML one.
func IsXML(c *value.Content) bool { return c.NormalXML || value.IsXMLType(c.Type) }

// read gives parse the text of any value that xml() takes.
func read(v value.Value, parse func(string) (*document, error)) (*document, error) {
	if text, ok := v.(string); ok {
		return parse(text)
	}
	c, ok := value.AsContent(v)
	switch {
	case ok && c.NormalXML:
		return parse(asString(c.Bytes()))
	case ok:
		data, err := value.DecodeXML(c.Bytes(), c.Type)
		if err != nil {
			return nil, err
		}
		return parse(asString(data))
	}
	o, ok := v.(*value.Object)
	if !ok {
		return nil, fmt.Errorf("XML is made from text, an envelope or an object, not from a value of type %s", value.TypeName(v))
	}
	return fromJSON(o)
}

// loadEnvelope is for the functions that take only what is XML already.
func (c *Cache) loadEnvelope(v value.Value) (*document, error) {
	if value.Field(v, "$content-type") == nil {
		return nil, fmt.Errorf("expected XML but got a value of type %s; convert it with xml()", value.TypeName(v))
	}
	return c.load(v)
}

func envelope(text string) *value.Content {
	c := value.NewContent(ContentType, asBytes(text))
	c.NormalXML = true
	return c
}

// asString and asBytes share memory, which is sound because values never change.
func asString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
func asBytes(text string) []byte  { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// Pretty indents XML for people to read. Elements that hold text are left on one line,
// so that no value changes.
func Pretty(data []byte) (string, error) {
	d, err := read(value.NewContent("", data), parse)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for n := range d.children(root) {
		d.indent(&out, n, 0)
	}
	return strings.TrimSuffix(out.String(), "\n"), nil
}

func (d *document) indent(out *strings.Builder, n nodeID, depth int) {
	const deepestIndent = 32
	margin := strings.Repeat("  ", min(depth, deepestIndent))
	first := d.firstChild(n)
	inline := first == d.nodes[n].after
	for child := range d.children(n) {
		inline = inline || d.nodes[child].kind == textNode
	}
	markup := d.markup(n)
	if inline {
		out.WriteString(margin + markup + "\n")
		return
	}
	out.WriteString(margin + d.text[d.nodes[n].start:d.nodes[first].start] + "\n")
	for child := range d.children(n) {
		d.indent(out, child, depth+1)
	}
	out.WriteString(margin + "</" + d.name(n) + ">\n")
}
