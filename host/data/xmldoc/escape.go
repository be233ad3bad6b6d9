package xmldoc

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

const xmlSpace = " \t\r\n"

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func isBlank(s string) bool {
	for i := range len(s) {
		if !isSpace(s[i]) {
			return false
		}
	}
	return true
}

func isChar(r rune) bool {
	return r >= ' ' && utf8.ValidRune(r) && r != 0xFFFE && r != 0xFFFF || r == '\t' || r == '\n' || r == '\r'
}

// illegalChar returns the offset of the first character that XML cannot hold, or -1.
func illegalChar(s string) int {
	const blanks, highBits = 0x2020202020202020, 0x8080808080808080
	data := asBytes(s)
	for i := 0; i < len(s); i++ {
		// Eight bytes of printable ASCII have no high bit, and get none when a blank is taken from each.
		for ; i+8 < len(s); i += 8 {
			if eight := binary.LittleEndian.Uint64(data[i:]); (eight|(eight-blanks))&highBits != 0 {
				break
			}
		}
		for i+1 < len(s) && s[i]-' ' < utf8.RuneSelf-' ' {
			i++
		}
		r, n := utf8.DecodeRuneInString(s[i:])
		if !isChar(r) || r == utf8.RuneError && n == 1 {
			return i
		}
		i += n - 1
	}
	return -1
}

// isNameChar keeps to letters, digits and marks, as .NET does. A colon is not among them.
func isNameChar(r rune, first bool) bool {
	if r < utf8.RuneSelf {
		return uint8(r|0x20)-'a' < 26 || r == '_' || !first && (uint8(r)-'0' < 10 || r == '-' || r == '.')
	}
	return isWideNameChar(r, first)
}

func isWideNameChar(r rune, first bool) bool {
	return r >= 'À' && r <= 0xFFFF && unicode.IsLetter(r) || !first && (r == '·' || r <= 0xFFFF && unicode.In(r, unicode.Digit, unicode.Mark))
}

// nameLength measures the name, without a colon, that s starts with.
func nameLength(s string) int {
	n := 0
	for n < len(s) && isLetter[s[n]] {
		n++
	}
	if n < len(s) && (s[n] == '>' || s[n] == ' ') {
		return n
	}
	for i, r := range s[n:] {
		if !isNameChar(r, n+i == 0) {
			return n + i
		}
	}
	return len(s)
}

// isLetter marks the bytes that can stand anywhere in a name. Most names have no others.
var isLetter = func() (marks [256]bool) {
	for c := range rune(utf8.RuneSelf) {
		marks[c] = isNameChar(c, true)
	}
	return marks
}()

// The escapes of normal form. Text needs only the first four.
var escapes = []string{"&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#xD;", `"`, "&quot;", "\n", "&#xA;", "\t", "&#x9;"}

var (
	textEscaper      = strings.NewReplacer(escapes[:8]...)
	attributeEscaper = strings.NewReplacer(escapes...)
	valueEscaper     = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&apos;")
)

// reference reads the character reference or predefined entity that s starts with.
// The length is 0 if there is none.
func reference(s string) (r rune, length int) {
	const longest = 16
	name, _, closed := strings.Cut(s[1:min(len(s), longest)], ";")
	switch {
	case !closed:
	case strings.HasPrefix(name, "#"):
		digits, base := name[1:], 10
		if strings.HasPrefix(digits, "x") {
			digits, base = digits[1:], 16
		}
		if n, err := strconv.ParseUint(digits, base, 31); err == nil {
			r = rune(n)
		}
	default:
		r = predefined[name]
	}
	if !isChar(r) {
		return 0, 0
	}
	return r, len(name) + len("&;")
}

var predefined = map[string]rune{"amp": '&', "lt": '<', "gt": '>', "quot": '"', "apos": '\''}

// unescape resolves references, and leaves any other & as it is.
func unescape(s string) string {
	i := strings.IndexByte(s, '&')
	if i < 0 {
		return s
	}
	out := make([]byte, 0, len(s))
	for ; i >= 0; i = strings.IndexByte(s, '&') {
		r, n := reference(s[i:])
		if n == 0 {
			r, n = '&', 1
		}
		out, s = utf8.AppendRune(append(out, s[:i]...), r), s[i+n:]
	}
	return asString(append(out, s...))
}

// EncodeValue escapes text so that it can stand in an element or an attribute.
func EncodeValue(s string) string { return valueEscaper.Replace(s) }

// DecodeValue resolves character references and XML's five entities.
func DecodeValue(s string) string { return unescape(s) }

var nameEscape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`_[xX](?:[[:xdigit:]]{4}){1,2}_`)
})

// EncodeName makes text a legal XML name: a space becomes _x0020_, and so on. Colons stay.
func EncodeName(s string) string { return encodeName(s, true) }

func encodeName(s string, keepColons bool) string {
	if nameLength(s) == len(s) && !strings.Contains(s, "_x") && !strings.Contains(s, "_X") {
		return s
	}
	var out strings.Builder
	for i, r := range s {
		switch {
		case r > 0xFFFF:
			fmt.Fprintf(&out, "_x%08X_", r)
		case r == ':' && keepColons, isNameChar(r, i == 0) && !startsWithEscape(s[i:]):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, "_x%04X_", r)
		}
	}
	return out.String()
}

func startsWithEscape(s string) bool {
	if s[0] != '_' {
		return false
	}
	at := nameEscape().FindStringIndex(s[:min(len(s), len("_x00000000_"))])
	return at != nil && at[0] == 0
}

// DecodeName undoes EncodeName.
func DecodeName(s string) string {
	if !strings.Contains(s, "_") {
		return s
	}
	return nameEscape().ReplaceAllStringFunc(s, func(escape string) string {
		n, err := strconv.ParseUint(escape[2:len(escape)-1], 16, 31)
		if err != nil || !utf8.ValidRune(rune(n)) {
			return escape
		}
		return string(rune(n))
	})
}
