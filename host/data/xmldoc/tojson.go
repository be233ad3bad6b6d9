package xmldoc

import (
	"fmt"
	"strings"

	"github.com/braidhost/braid/host/data/value"
)

// jsonURI is the namespace of json:Array="true", which asks for an array even of one element.
const jsonURI = "http://james.newtonking.com/projects/json"

// The keys that stand for what is not an element or attribute.
const (
	textKey        = "#text"
	cdataKey       = "#cdata-section"
	commentKey     = "#comment"
	declarationKey = "?xml"
	doctypeKey     = "!DOCTYPE"
)

// ToJSON is json() of an XML envelope, by Json.NET's conventions.
func (c *Cache) ToJSON(doc value.Value) (value.Value, error) {
	d, err := c.loadEnvelope(doc)
	if err != nil {
		return nil, err
	}
	if encoding := value.Text(value.Field(d.declaration, "@encoding")); value.IsUTF16(encoding) {
		return nil, fmt.Errorf(`the XML is UTF-8 but declares encoding=%q; replace that with "utf-8" before xml()`, encoding)
	}
	return remember(d.memo, memoKey{what: asJSON}, func() (value.Value, int) {
		return d.object(root), 4 * len(d.text)
	}), nil
}

func (d *document) elementJSON(n nodeID) value.Value {
	first, after := d.firstChild(n), d.nodes[n].after
	if after == n+1 {
		if strings.HasSuffix(d.markup(n), "/>") {
			return nil
		}
		return ""
	}
	simple := first+1 == after && d.nodes[first].kind == textNode && !strings.Contains(d.markup(first), cdataOpen)
	for a := n + 1; a < first && simple; a++ {
		simple = d.isHint(a)
	}
	if simple {
		return unescape(d.markup(first))
	}
	return d.object(n)
}

// isHint reports whether an attribute is there only to steer the conversion.
func (d *document) isHint(a nodeID) bool {
	return d.uris[d.nodes[a].namespace] == jsonURI || d.nodes[a].kind == namespaceNode && d.rawValue(a) == jsonURI
}

func (d *document) wantsArray(n nodeID) bool {
	for a := n + 1; a < d.nodes[n].after && d.isAttribute(a); a++ {
		if d.isHint(a) && d.localName(a) == "Array" {
			return d.rawValue(a) == "true" || d.rawValue(a) == "1"
		}
	}
	return false
}

func (d *document) object(n nodeID) *value.Object {
	count, comments := int(d.firstChild(n)-n-1), 0
	for child := range d.children(n) {
		count++
		if d.nodes[child].kind == commentNode {
			comments++
		}
	}
	const likelyKeys = 16
	g := grouper{Object: value.NewObject(min(count, likelyKeys))}
	for child := n + 1; child < d.nodes[n].after; child = d.nodes[child].after {
		switch d.nodes[child].kind {
		case attributeNode, namespaceNode:
			if !d.isHint(child) {
				g.add("@"+DecodeName(d.name(child)), d.stringValue(child), false)
			}
		case elementNode:
			g.add(DecodeName(d.name(child)), d.elementJSON(child), d.wantsArray(child))
		case textNode:
			g.addText(d.markup(child))
		case instructionNode:
			g.add("?"+d.name(child), d.stringValue(child), false)
		case commentNode:
			// Json.NET writes comments as JSON comments, so only the array around several is left.
			if comments > 1 {
				g.Set(commentKey, []value.Value{})
			}
		default:
			if strings.HasPrefix(d.markup(child), "<?") {
				g.Set(declarationKey, d.declaration)
			} else {
				g.Set(doctypeKey, d.doctype)
			}
		}
	}
	return g.Object
}

// grouper builds an object in which the values of a repeated key form an array.
type grouper struct{ *value.Object }

func (g grouper) add(key string, v value.Value, asArray bool) {
	held, repeated := g.Exact(key)
	if items, ok := held.([]value.Value); ok {
		v = append(items, v)
	} else if repeated {
		v = []value.Value{held, v}
	} else if asArray {
		v = []value.Value{v}
	}
	g.Set(key, v)
}

func (g grouper) addText(markup string) {
	for piece, isCDATA := range textPieces(markup) {
		if isCDATA {
			g.add(cdataKey, piece, false)
		} else {
			g.add(textKey, piece, false)
		}
	}
}
