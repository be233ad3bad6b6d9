package xmldoc

import (
	"iter"
	"strings"

	"github.com/braidhost/braid/host/data/value"
)

// nodeID is a position in document.nodes, so IDs sort in document order.
type nodeID = uint32

const root nodeID = 0

type kind uint8

const (
	rootNode kind = iota
	elementNode
	attributeNode
	namespaceNode // an xmlns attribute
	textNode      // a run of text and CDATA sections
	commentNode
	instructionNode
	prologNode // the declaration or DOCTYPE, which XPath does not see
)

// node is followed in document.nodes by its attributes and then its descendants.
type node struct {
	start, end uint32 // its markup in document.text
	parent     nodeID
	after      nodeID // the first node that is not inside it
	namespace  uint16 // a position in document.uris
	kind       kind
}

const nodeBytes = 20

// document is XML text in normal form with an index. Only its memo changes after parsing.
type document struct {
	text    string
	nodes   []node
	uris    []string // as written, so still escaped; the first is ""
	content *value.Content
	// source is the value that it was read from, which a Cache knows by its address.
	source value.Value
	// The prolog's parts, under the names that they have in JSON.
	declaration, doctype *value.Object
	memo                 *memo // nil for a small document
}

func (d *document) markup(n nodeID) string { return d.text[d.nodes[n].start:d.nodes[n].end] }

// name returns a node's name with its prefix, or "" if it has none.
func (d *document) name(n nodeID) string {
	s := d.markup(n)
	switch d.nodes[n].kind {
	case elementNode:
		s = s[len("<"):]
	case instructionNode:
		s = s[len("<?"):]
	case attributeNode, namespaceNode:
	default:
		return ""
	}
	i := 0
	for s[i] > '?' || s[i] > ' ' && s[i] < '=' {
		i++
	}
	return s[:i]
}

func splitName(name string) (prefix, local string) {
	if i := strings.IndexByte(name, ':'); i >= 0 {
		return name[:i], name[i+1:]
	}
	return "", name
}

// localName is the name without its prefix. For a namespace node it is the prefix declared.
func (d *document) localName(n nodeID) string {
	prefix, local := splitName(d.name(n))
	if prefix == "" && d.nodes[n].kind == namespaceNode {
		return ""
	}
	return local
}

func (d *document) uri(n nodeID) string { return unescape(d.uris[d.nodes[n].namespace]) }

func (d *document) isAttribute(n nodeID) bool {
	return d.nodes[n].kind == attributeNode || d.nodes[n].kind == namespaceNode
}

// firstChild skips the attributes. Without children it gives the node's after.
func (d *document) firstChild(n nodeID) nodeID {
	child := n + 1
	for child < d.nodes[n].after && d.isAttribute(child) {
		child++
	}
	return child
}

func (d *document) children(n nodeID) iter.Seq[nodeID] {
	return func(yield func(nodeID) bool) {
		for child := d.firstChild(n); child < d.nodes[n].after && yield(child); {
			child = d.nodes[child].after
		}
	}
}

// rawValue returns an attribute's value, still escaped.
func (d *document) rawValue(attribute nodeID) string {
	s := d.markup(attribute)
	return s[strings.IndexByte(s, '"')+1 : len(s)-1]
}

// stringValue is the node's value as XPath defines it.
func (d *document) stringValue(n nodeID) string {
	s := d.markup(n)
	switch d.nodes[n].kind {
	case attributeNode, namespaceNode:
		return unescape(d.rawValue(n))
	case commentNode:
		return s[len("<!--") : len(s)-len("-->")]
	case instructionNode:
		_, data, _ := strings.Cut(s[:len(s)-len("?>")], " ")
		return data
	}
	var first string
	var joined []byte
	for i := n; i < d.nodes[n].after; i++ {
		if d.nodes[i].kind != textNode {
			continue
		}
		for piece := range textPieces(d.markup(i)) {
			switch {
			case first == "":
				first = piece
			case joined == nil:
				joined = append([]byte(first), piece...)
			default:
				joined = append(joined, piece...)
			}
		}
	}
	if joined == nil {
		return first
	}
	return asString(joined)
}

const cdataOpen, cdataClose = "<![CDATA[", "]]>"

// textPieces yields the decoded parts of a text node, and whether each is a CDATA section.
func textPieces(markup string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for markup != "" {
			var piece string
			isCDATA := markup[0] == '<'
			if isCDATA {
				piece, markup, _ = strings.Cut(markup[len(cdataOpen):], cdataClose)
			} else {
				end := indexOrEnd(markup, '<')
				piece, markup = unescape(markup[:end]), markup[end:]
			}
			if !yield(piece, isCDATA) {
				return
			}
		}
	}
}

func indexOrEnd(s string, c byte) int {
	if i := strings.IndexByte(s, c); i >= 0 {
		return i
	}
	return len(s)
}
