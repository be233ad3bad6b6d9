package xmldoc

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/braidhost/braid/host/data/budget"
	"github.com/braidhost/braid/host/data/value"
)

const (
	maxDepth = 500
	maxNodes = 60_000_000
	maxBytes = 512 << 20 // escaping can grow text sixfold, and offsets have 32 bits

	xmlURI = "http://www.w3.org/XML/1998/namespace"
)

// parser checks XML and indexes its normal form. That form is described as edits to the source,
// so text that is normal already is never copied.
type parser struct {
	*document
	src string
	pos int
	// unindexed makes it keep only the nodes of open elements, and unwritten makes it skip the normal form.
	unindexed, unwritten bool
	// spend, unless it is nil, was last called at spentAt.
	spend   value.Spend
	spentAt int

	out    []byte // the normal form of src[:copied]
	copied int

	prefixes map[string]uint16 // the prefixes in scope
	shadowed []binding         // what to put back in prefixes as elements close
	uriIDs   map[string]uint16
	pending  []attribute // those of the tag being read

	entities  map[string]string
	expansion int
}

type binding struct {
	prefix    string
	namespace uint16
}

type attribute struct {
	name string
	id   nodeID
	pos  int
}

// scope is what an element inherits.
type scope struct {
	parent    nodeID
	depth     int
	namespace uint16
	keepSpace bool
}

// fault carries an error up through the recursion of a parser or a query, to catch.
type fault struct{ error }

func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case fault:
		*err = r.error
	default:
		panic(r)
	}
}

func (p *parser) failAt(pos int, format string, args ...any) {
	panic(fault{value.NewSyntaxError(p.src, pos, format, args...)})
}

// scan reads a whole document.
func (p *parser) scan(src string) (err error) {
	defer catch(&err)
	if len(src) > maxBytes {
		return fmt.Errorf("the XML is larger than %d MB", maxBytes>>20)
	}
	p.src = strings.TrimPrefix(src, "\ufeff")
	room := 64
	if !p.unindexed {
		room = likelyNodes(p.src)
		budget.Reclaim(room * nodeBytes)
	}
	p.document = &document{nodes: make([]node, 1, room), uris: append(make([]string, 0, 4), "")}
	if i := illegalChar(p.src); i >= 0 {
		r, _ := utf8.DecodeRuneInString(p.src[i:])
		p.failAt(i, "XML cannot hold the character %U; check the text's encoding", r)
	}
	p.topLevel()
	p.close(root)
	return nil
}

func check(src string) (*document, error) {
	p := parser{unindexed: true, unwritten: true}
	return nil, p.scan(src)
}

func parse(src string) (*document, error) { return parseSpending(src, nil) }

func parseSpending(src string, spend value.Spend) (*document, error) {
	// A document this large was loaded for the occasion. Writing its normal form first lets go of it before there is an index.
	if len(src) > value.MaxParsed {
		first := parser{unindexed: true, spend: spend}
		if err := first.scan(src); err != nil {
			return nil, err
		}
		src = first.normalForm()
	}
	p := parser{spend: spend}
	if err := p.scan(src); err != nil {
		return nil, err
	}
	d := p.document
	d.text = p.normalForm()
	d.content = envelope(d.text)
	if len(d.text) >= cacheFrom {
		d.memo = newMemo(len(d.text))
	}
	return d, nil
}

func (p *parser) normalForm() string {
	if p.out == nil {
		return p.src
	}
	return asString(append(p.out, p.src[p.copied:]...))
}

// likelyNodes sizes the index so that it need not grow. A leaf's two tags are two nodes, with its text,
// and so is an empty tag, with the text after it.
func likelyNodes(src string) int {
	return min(strings.Count(src, "<")+strings.Count(src, "/>")+strings.Count(src, "=")+2, maxNodes)
}

// rewrite puts normal in place of the source from start to the current position.
func (p *parser) rewrite(start int, normal string) {
	if p.unwritten || p.src[start:p.pos] == normal {
		return
	}
	if p.out == nil {
		p.out = make([]byte, 0, len(p.src)+len(p.src)/32+16)
	}
	p.out = append(append(p.out, p.src[p.copied:start]...), normal...)
	p.copied = p.pos
}

// offset is the current position in the normal form.
func (p *parser) offset() uint32 { return uint32(len(p.out) + p.pos - p.copied) }

func (p *parser) open(k kind, parent nodeID) nodeID {
	if len(p.nodes) >= maxNodes {
		p.failAt(p.pos, "the XML has more than %d nodes", maxNodes)
	}
	p.nodes = append(p.nodes, node{})
	n := &p.nodes[len(p.nodes)-1] // Filling it in place is several times as quick as copying it there.
	n.start, n.parent, n.kind = p.offset(), parent, k
	return nodeID(len(p.nodes) - 1)
}

func (p *parser) close(n nodeID) { p.nodes[n].end, p.nodes[n].after = p.offset(), nodeID(len(p.nodes)) }

func (p *parser) at(s string) bool {
	return len(p.src)-p.pos >= len(s) && p.src[p.pos:p.pos+len(s)] == s
}

// second returns the byte after the next, which tells what kind of markup a < opens, or 0.
func (p *parser) second() byte {
	if p.pos+1 < len(p.src) {
		return p.src[p.pos+1]
	}
	return 0
}

func (p *parser) accept(s string) bool {
	found := p.at(s)
	if found {
		p.pos += len(s)
	}
	return found
}

func (p *parser) expect(s string) {
	if !p.accept(s) {
		p.expected("'" + s + "'")
	}
}

func (p *parser) expected(what string) { panic(fault{value.Expected(p.src, p.pos, what)}) }

func (p *parser) skipSpace() bool {
	start := p.pos
	for p.pos < len(p.src) && isSpace(p.src[p.pos]) {
		p.pos++
	}
	return p.pos > start
}

// until returns the text before closer, and moves past both.
func (p *parser) until(closer, what string) string {
	text, _, found := strings.Cut(p.src[p.pos:], closer)
	if !found {
		p.failAt(p.pos, "this %s is never closed with %s", what, closer)
	}
	p.pos += len(text) + len(closer)
	return text
}

func (p *parser) quoted() string {
	if !p.accept(`"`) && !p.accept("'") {
		p.expected("a value in quotes")
	}
	return p.until(p.src[p.pos-1:p.pos], "value")
}

func (p *parser) equals() {
	p.skipSpace()
	p.expect("=")
	p.skipSpace()
}

// qualifiedName reads a name with an optional prefix.
func (p *parser) qualifiedName() string {
	start := p.pos
	for range 2 {
		n := nameLength(p.src[p.pos:])
		if n == 0 {
			p.expected("a name (write < in text as &lt;)")
		}
		first := p.pos == start
		p.pos += n
		if !first || !p.accept(":") {
			break
		}
	}
	return p.src[start:p.pos]
}
