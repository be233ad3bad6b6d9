package value

import "strings"

// A parsed object takes five to eight times the memory of its text, and a large body is nearly
// always a long list of small objects. So in a large document those stay packed: the Object holds
// only its piece of the text, and each use reads what it needs from that.
const (
	// packFrom is the size of document from which objects are packed.
	packFrom = 512 << 10
	// maxPacked bounds a packed object's text, and so the time that one look-up takes.
	maxPacked = 1024
)

// Pack returns the object that text spells, without parsing it. It reports false unless the text is
// short and plain: strict JSON with no backslash, so that each string stands in it as it is.
func Pack(text string) (*Object, bool) {
	o, length := pack(text, MaxDepth)
	return o, o != nil && length == len(text)
}

// pack is Pack for the object at the start of text. It also returns the object's length.
func pack(text string, maxDepth int) (*Object, int) {
	s := plainScanner{text: text[:min(len(text), maxPacked)]}
	if !strings.HasPrefix(text, "{") || !s.value() || s.deepest > maxDepth {
		return nil, 0
	}
	o := &Object{packed: text[:s.pos]}
	o.remember(extent{size: int64(s.pos), depth: s.deepest})
	return o, s.pos
}

// Packed returns the text of a packed object, or "".
func (o *Object) Packed() string {
	if o == nil {
		return ""
	}
	return o.packed
}

// Unpacked returns a value that is quicker to read many properties from, and that should not be kept.
func Unpacked(v Value) Value {
	if o, ok := v.(*Object); ok {
		return o.unpacked()
	}
	return v
}

// UnpackedBytes estimates what Unpacked allocates.
func UnpackedBytes(v Value) int64 {
	const timesText = 6
	o, _ := v.(*Object)
	return timesText * int64(len(o.Packed()))
}

func (o *Object) unpacked() *Object {
	if o.Packed() == "" {
		return o
	}
	return parsePlain(o.packed).(*Object)
}

func parsePlain(text string) Value {
	v, _ := parseJSON(text, maxPacked, nil) // A plainScanner has passed the text.
	return v
}

// packedMembers gives each key of a packed object, with the text of its value.
func (o *Object) packedMembers(yield func(key, text string) bool) {
	s := plainScanner{text: o.packed, pos: len("{")}
	for s.peek() == '"' {
		start := s.pos
		s.pos += len(`"`) + strings.IndexByte(s.text[start+1:], '"') + len(`"`)
		key := s.text[start+1 : s.pos-1]
		s.accept(':')
		s.peek()
		start = s.pos
		s.value()
		if !yield(key, s.text[start:s.pos]) {
			return
		}
		s.accept(',')
	}
}

// Keys gives the keys in order, without parsing a packed object's values. One that the text repeats comes again.
func (o *Object) Keys(yield func(string) bool) {
	if o.Packed() != "" {
		o.packedMembers(func(key, _ string) bool { return yield(key) })
		return
	}
	for _, m := range o.Members() {
		if !yield(m.Key) {
			return
		}
	}
}

// packedMember finds a property in a packed object. As in parsing, the last of a repeated key wins.
func (o *Object) packedMember(key string, anyCase bool) (Value, bool) {
	var exact, folded, foldedKey string
	for name, text := range o.packedMembers {
		switch {
		case name == key:
			exact = text
		case folded != "" && name == foldedKey, folded == "" && anyCase && strings.EqualFold(name, key):
			folded, foldedKey = text, name
		}
	}
	switch {
	case exact != "":
		return parsePlain(exact), true
	case folded != "":
		return parsePlain(folded), true
	}
	return nil, false
}

// plainScanner passes over plain JSON, and allocates nothing. Its methods report false for anything
// else, which is then left to the parser to read or refuse.
type plainScanner struct {
	text                string
	pos, depth, deepest int
}

// peek skips space and returns the next byte, or 0 at the end.
func (s *plainScanner) peek() byte {
	for ; s.pos < len(s.text); s.pos++ {
		if c := s.text[s.pos]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (s *plainScanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.pos++
	return true
}

func (s *plainScanner) value() bool {
	switch s.peek() {
	case '"':
		return s.quoted()
	case '{':
		return s.container('}')
	case '[':
		return s.container(']')
	case 't':
		return s.word("true")
	case 'f':
		return s.word("false")
	case 'n':
		return s.word("null")
	}
	return s.number()
}

func (s *plainScanner) container(closer byte) bool {
	s.pos++
	s.depth++
	s.deepest = max(s.deepest, s.depth)
	for first := true; !s.accept(closer); first = false {
		if !first && !s.accept(',') {
			return false
		}
		if closer == '}' && (s.peek() != '"' || !s.quoted() || !s.accept(':')) {
			return false
		}
		if !s.value() {
			return false
		}
	}
	s.depth--
	return true
}

func (s *plainScanner) quoted() bool {
	for i := s.pos + 1; i < len(s.text) && s.text[i] != '\\'; i++ {
		if s.text[i] == '"' {
			s.pos = i + 1
			return true
		}
	}
	return false
}

func (s *plainScanner) word(word string) bool {
	if !strings.HasPrefix(s.text[s.pos:], word) {
		return false
	}
	s.pos += len(word)
	return true
}

// number takes no exponent, which is rare.
func (s *plainScanner) number() bool {
	s.word("-")
	start := s.pos
	whole := s.digits()
	if whole == 0 || whole > 1 && s.text[start] == '0' {
		return false
	}
	return !s.word(".") || s.digits() > 0
}

func (s *plainScanner) digits() int {
	start := s.pos
	for s.pos < len(s.text) && isDigit(s.text[s.pos]) {
		s.pos++
	}
	return s.pos - start
}
