package splice

import (
	"html"
	"regexp"
	"strings"
	"sync"
)

// markup follows FetchXML far enough to tell whether its end is where a value stands.
type markup struct {
	// tag is the latest tag, from its <. inTag is true until its >.
	tag   []byte
	inTag bool
	// quote ends the attribute that is open, or is 0.
	quote byte
}

func (m *markup) read(text string) {
	for _, c := range []byte(text) {
		switch {
		case m.quote != 0:
			if c == m.quote {
				m.quote = 0
			}
		case c == '<':
			m.tag, m.inTag = append(m.tag[:0], c), true
		case m.inTag && (c == '"' || c == '\''):
			m.quote = c
		case m.inTag:
			m.tag, m.inTag = append(m.tag, c), c != '>'
		}
	}
}

// quoted is true in an attribute and in a <value> element. Elsewhere the author puts in markup on purpose.
func (m *markup) quoted() bool {
	tag := string(m.tag)
	return m.quote != 0 || !m.inTag && (tag == "<value>" || strings.HasPrefix(tag, "<value ") && !strings.HasSuffix(tag, "/>"))
}

var xmlReference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`&(amp|lt|gt|quot|apos|#[0-9]+|#x[0-9a-fA-F]+);`)
})

func (m *markup) fit(data string, escapes Escapes) (string, error) {
	if !m.quoted() || escapes&References != 0 && !strings.ContainsAny(xmlReference().ReplaceAllString(data, ""), `&<>"'`) {
		return data, nil
	}
	return html.EscapeString(data), nil
}
