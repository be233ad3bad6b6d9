package xmldoc

import (
	"math"
	"slices"
	"strings"
)

func (p *parser) topLevel() {
	seenRoot := false
	for {
		start := p.pos
		p.skipSpace()
		p.rewrite(start, "")
		switch {
		case p.pos == len(p.src) && seenRoot:
			return
		case !p.at("<") && seenRoot:
			p.failAt(p.pos, "there is text after the root element")
		case !p.at("<"):
			p.expected("an XML element")
		case p.at("<?xml") && len(p.nodes) == 1 && nameLength(p.src[p.pos+len("<?"):]) == len("xml"):
			p.readDeclaration()
		case p.at("<!DOCTYPE") && p.doctype == nil && !seenRoot:
			p.readDoctype()
		case p.commentOrInstruction(root):
		case seenRoot:
			p.failAt(p.pos, "XML has one root element, and this is a second; wrap them in one")
		default:
			p.element(scope{})
			seenRoot = true
		}
	}
}

func (p *parser) commentOrInstruction(parent nodeID) bool {
	start := p.pos
	switch {
	case p.at("<!--"):
		n := p.open(commentNode, parent)
		p.pos += len("<!--")
		p.until("--", "comment")
		if !p.accept(">") {
			p.failAt(p.pos-len("--"), "a comment cannot contain --")
		}
		p.rewrite(start, unixLines(p.src[start:p.pos]))
		p.close(n)
	case p.at("<?"):
		n := p.open(instructionNode, parent)
		p.pos += len("<?")
		target := p.qualifiedName()
		if strings.EqualFold(target, "xml") {
			p.failAt(start, "the declaration <?xml ...?> must come first, in lower case")
		}
		if !p.skipSpace() && !p.at("?>") {
			p.expected("'?>'")
		}
		if data := p.until("?>", "processing instruction"); data != "" {
			target += " " + unixLines(data)
		}
		p.rewrite(start, "<?"+target+"?>")
		p.close(n)
	default:
		return false
	}
	return true
}

func (p *parser) element(s scope) {
	start, outerBindings := p.pos, len(p.shadowed)
	s.depth++
	if s.depth > maxDepth {
		p.failAt(start, "the XML is nested more than %d levels deep", maxDepth)
	}
	s.parent = p.open(elementNode, s.parent)
	p.pos += len("<")
	name := p.qualifiedName()
	empty := false
	if !p.accept(">") {
		empty = p.attributes(&s)
	}
	p.nodes[s.parent].namespace = p.resolve(name, s.namespace, start)
	if !empty {
		p.elementContent(s)
		p.endTag(name, start)
	}
	p.close(s.parent)
	for len(p.shadowed) > outerBindings {
		last := len(p.shadowed) - 1
		p.prefixes[p.shadowed[last].prefix], p.shadowed = p.shadowed[last].namespace, p.shadowed[:last]
	}
}

func (p *parser) elementContent(s scope) {
	for kept := len(p.nodes); ; {
		if p.unindexed {
			p.nodes = p.nodes[:kept]
		}
		p.pause()
		p.textRun(s)
		next := p.second()
		if p.pos == len(p.src) || next == '/' {
			return
		}
		if isLetter[next] || !p.commentOrInstruction(s.parent) {
			p.element(s)
		}
	}
}

// pause lets long parsing be stopped. Its memory was announced beforehand, by ParseBytes.
func (p *parser) pause() {
	const every = 1 << 20
	if p.spend == nil || p.pos-p.spentAt < every {
		return
	}
	p.spentAt = p.pos
	if err := p.spend(0); err != nil {
		panic(fault{err})
	}
}

func (p *parser) endTag(name string, opened int) {
	start := p.pos
	if !p.accept("</") {
		p.failAt(opened, "<%s> is never closed; the text may be cut short", name)
	}
	if p.accept(name) && p.accept(">") {
		return
	}
	p.pos = start + len("</")
	if found := p.qualifiedName(); found != name {
		p.failAt(start, "expected </%s> to close the element on line %d, but found </%s>",
			name, 1+strings.Count(p.src[:opened], "\n"), found)
	}
	start = p.pos
	p.skipSpace()
	p.expect(">")
	p.rewrite(start, ">")
}

// attributes reads the rest of a start tag, and reports whether it ends with "/>".
func (p *parser) attributes(s *scope) (empty bool) {
	p.pending = p.pending[:0]
	for {
		start := p.pos
		spaced := p.skipSpace()
		if p.accept(">") {
			p.rewrite(start, ">")
			break
		}
		empty = p.accept("/>")
		if empty {
			p.rewrite(start, " />")
			break
		}
		if !spaced || p.pos == len(p.src) {
			p.expected("'>' or a space")
		}
		p.rewrite(start, " ")
		p.attribute(s)
	}
	slices.SortStableFunc(p.pending, func(a, b attribute) int { return strings.Compare(a.name, b.name) })
	for i, a := range p.pending {
		if i > 0 && a.name == p.pending[i-1].name {
			p.failAt(a.pos, "the attribute %s appears twice", a.name)
		}
		if p.nodes[a.id].kind == attributeNode {
			p.nodes[a.id].namespace = p.resolve(a.name, 0, a.pos)
		}
	}
	return empty
}

func (p *parser) attribute(s *scope) {
	a := attribute{pos: p.pos, id: p.open(attributeNode, s.parent)}
	a.name = p.qualifiedName()
	start := p.pos
	p.equals()
	raw := p.quoted()
	normal := p.normalAttribute(raw, p.pos-1-len(raw))
	if normal != raw || p.pos-start != len(raw)+len(`=""`) || p.src[p.pos-1] != '"' {
		p.rewrite(start, `="`+normal+`"`)
	}
	p.close(a.id)
	p.pending = append(p.pending, a)

	switch prefix, local := splitName(a.name); {
	case a.name == "xml:space":
		s.keepSpace = normal == "preserve"
	case a.name == "xmlns":
		p.nodes[a.id].kind, s.namespace = namespaceNode, p.intern(normal)
	case prefix == "xmlns":
		if normal == "" || local == "xmlns" || (local == "xml") != (normal == xmlURI) {
			p.failAt(a.pos, "the prefix %s cannot stand for %q", local, normal)
		}
		if p.prefixes == nil {
			p.prefixes = map[string]uint16{}
		}
		p.shadowed = append(p.shadowed, binding{local, p.prefixes[local]})
		p.nodes[a.id].kind, p.prefixes[local] = namespaceNode, p.intern(normal)
	}
}

// resolve returns the namespace of a name, which is unprefixed if it has no prefix.
func (p *parser) resolve(name string, unprefixed uint16, pos int) uint16 {
	prefix, _ := splitName(name)
	switch prefix {
	case "":
		return unprefixed
	case "xml":
		return p.intern(xmlURI)
	}
	namespace := p.prefixes[prefix]
	if namespace == 0 {
		p.failAt(pos, `the prefix of %s is not declared; add xmlns:%s="..."`, name, prefix)
	}
	return namespace
}

// intern numbers a namespace URI. The first few are found by scanning, which spares most documents a map.
func (p *parser) intern(uri string) uint16 {
	const scanned = 8
	if i := slices.Index(p.uris[:min(len(p.uris), scanned)], uri); i >= 0 {
		return uint16(i)
	}
	if id, ok := p.uriIDs[uri]; ok {
		return id
	}
	if len(p.uris) > math.MaxUint16 {
		p.failAt(p.pos, "the XML has more than %d different namespaces", math.MaxUint16)
	}
	id := uint16(len(p.uris))
	p.uris = append(p.uris, uri)
	if id == scanned {
		p.uriIDs = map[string]uint16{}
	}
	if id >= scanned {
		p.uriIDs[uri] = id
	}
	return id
}
