package xmldoc

import (
	"strings"
	"unicode/utf8"
)

const (
	// maxExpansion bounds the bytes that a document's own entities may stand for, all uses together.
	maxExpansion   = 10_000_000
	maxEntityDepth = 16
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func unixLines(s string) string {
	if strings.IndexByte(s, '\r') < 0 {
		return s
	}
	return lineEnds.Replace(s)
}

// textRun reads text and CDATA sections up to the next other markup, as one node.
func (p *parser) textRun(s scope) {
	begin := p.offset()
	for p.pos < len(p.src) {
		start := p.pos
		if p.src[start] != '<' {
			p.pos += indexOrEnd(p.src[start:], '<')
			p.rewrite(start, p.normalText(p.src[start:p.pos], start, s.keepSpace))
		} else if p.second() == '!' && p.accept(cdataOpen) {
			p.until(cdataClose, "CDATA section")
			p.rewrite(start, unixLines(p.src[start:p.pos]))
		} else {
			break
		}
	}
	if p.offset() > begin && !p.unindexed {
		n := p.open(textNode, s.parent)
		p.nodes[n].start = begin
		p.close(n)
	}
}

// isPlain reports whether s is normal for certain, as text and as an attribute's value.
func isPlain(s string) bool {
	const special uint64 = 1<<'&' | 1<<'<' | 1<<'>' | 1<<'"' | 1<<'\r' | 1<<'\n' | 1<<'\t'
	for i := range len(s) {
		if special>>s[i]&1 != 0 {
			return false
		}
	}
	return true
}

func (p *parser) normalText(raw string, pos int, keepSpace bool) string {
	switch {
	case !keepSpace && isBlank(raw):
		return ""
	case isPlain(raw):
		return raw
	}
	if i := strings.Index(raw, cdataClose); i >= 0 {
		p.failAt(pos+i, "text cannot contain ]]>; write ]]&gt;")
	}
	text := asString(p.decode(nil, raw, decoding{pos: pos, lineEnd: '\n', tab: '\t'}))
	if !keepSpace && isBlank(text) {
		// Space that was written as a reference is meant, and must outlast the next parse.
		return strings.ReplaceAll(attributeEscaper.Replace(text), " ", "&#x20;")
	}
	return textEscaper.Replace(text)
}

func (p *parser) normalAttribute(raw string, pos int) string {
	if isPlain(raw) {
		return raw
	}
	return attributeEscaper.Replace(asString(p.decode(nil, raw, decoding{pos: pos, lineEnd: ' ', tab: ' '})))
}

// decoding says where some raw text came from, and what its literal white space stands for.
type decoding struct {
	pos, entityDepth int
	lineEnd, tab     byte
}

// decode appends the characters that raw stands for.
func (p *parser) decode(dst []byte, raw string, how decoding) []byte {
	if dst == nil {
		dst = make([]byte, 0, len(raw))
	}
	for i := 0; i < len(raw); i++ {
		here := how
		if how.entityDepth == 0 {
			here.pos += i
		}
		switch c := raw[i]; c {
		case '<':
			p.failAt(here.pos, "an attribute or entity cannot contain <; write &lt;")
		case '\r', '\n':
			if !strings.HasPrefix(raw[i:], "\r\n") {
				dst = append(dst, how.lineEnd)
			}
		case '\t':
			dst = append(dst, how.tab)
		case '&':
			r, n := reference(raw[i:])
			if n > 0 {
				dst = utf8.AppendRune(dst, r)
			} else {
				dst, n = p.expand(dst, raw[i:], here)
			}
			i += n - 1
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

// expand appends the text of the entity that raw starts with, and measures the reference.
func (p *parser) expand(dst []byte, raw string, how decoding) ([]byte, int) {
	name := raw[1 : 1+nameLength(raw[1:])]
	if strings.HasPrefix(raw, "&#") {
		p.failAt(how.pos, "this reference is not to a character that XML can hold")
	}
	if name == "" || !strings.HasPrefix(raw[1+len(name):], ";") {
		p.failAt(how.pos, "this & starts no reference; write &amp;")
	}
	text, declared := p.entities[name]
	if !declared {
		p.failAt(how.pos, "the entity &%s; is not defined in this document, and nothing is fetched; write the character itself", name)
	}
	p.expansion += len(text) + 1
	how.entityDepth++
	if how.entityDepth > maxEntityDepth || p.expansion > maxExpansion {
		p.failAt(how.pos, "entities expand to more than %d bytes or %d levels", maxExpansion, maxEntityDepth)
	}
	return p.decode(dst, text, how), len(name) + len("&;")
}
