package xmldoc

import (
	"slices"

	"github.com/braidhost/braid/host/data/value"
)

const schemaInstanceURI = "http://www.w3.org/2001/XMLSchema-instance"

// standalone returns an element with the namespaces that it inherited, as a range of the document's text.
// As in .NET, each is declared on the first elements that use it, after their attributes.
func (q *query) standalone(hit nodeID) *value.Content {
	if len(q.uris) == 1 {
		return envelope(q.markup(hit))
	}
	type inScope struct {
		prefix string
		until  nodeID
	}
	needed := make(value.Insertions, 0, 4)
	scopes := append(make([]inScope, 0, 8), inScope{"xml", q.nodes[hit].after})
	for n := hit; n < q.nodes[hit].after; n++ {
		if q.nodes[n].kind != elementNode {
			continue
		}
		for scopes[len(scopes)-1].until <= n {
			scopes = scopes[:len(scopes)-1]
		}
		first, after := q.firstChild(n), q.nodes[n].after
		for a := n + 1; a < first; a++ {
			if q.nodes[a].kind == namespaceNode {
				scopes = append(scopes, inScope{q.localName(a), after})
			}
		}
		need := func(name, uri string) {
			prefix, _ := splitName(name)
			q.spend(len(scopes))
			if uri == "" || slices.ContainsFunc(scopes, func(s inScope) bool { return s.prefix == prefix }) {
				return
			}
			scopes = append(scopes, inScope{prefix, after})
			needed = append(needed, value.Insertion{At: int(q.endOfAttributes(n) - q.nodes[hit].start), Text: q.xmlns(prefix, uri)})
		}
		for user := n; user < first; user++ {
			uri := q.uris[q.nodes[user].namespace]
			need(q.name(user), uri)
			// .NET forgets that the value of xsi:type is a name too, and leaves it meaningless.
			if uri == schemaInstanceURI && user != n && q.localName(user) == "type" {
				need(q.rawValue(user), q.lookUp(n, q.rawValue(user)))
			}
		}
	}
	if len(needed) == 0 {
		return envelope(q.markup(hit))
	}
	if q.inserted == nil || !slices.Equal(*q.inserted, needed) {
		q.inserted = new(slices.Clone(needed))
	}
	c := value.Spliced(ContentType, asBytes(q.markup(hit)), q.inserted)
	c.NormalXML = true
	return c
}

func (d *document) endOfAttributes(n nodeID) uint32 {
	if last := d.firstChild(n) - 1; last != n {
		return d.nodes[last].end
	}
	return d.nodes[n].start + uint32(len("<")+len(d.name(n)))
}

// lookUp returns the URI that the prefix of name has at an element, or "".
func (q *query) lookUp(element nodeID, name string) string {
	prefix, _ := splitName(name)
	for _, declaration := range q.namespaces(element) {
		if q.localName(declaration) == prefix {
			return q.rawValue(declaration)
		}
	}
	return ""
}

// xmlns returns the attribute that declares a prefix. It makes each only once.
func (q *query) xmlns(prefix, uri string) string {
	key := [2]string{prefix, uri}
	if q.declared[key] == "" {
		name := "xmlns"
		if prefix != "" {
			name += ":" + prefix
		}
		if q.declared == nil {
			q.declared = map[[2]string]string{}
		}
		q.declared[key] = " " + name + `="` + uri + `"`
	}
	return q.declared[key]
}
