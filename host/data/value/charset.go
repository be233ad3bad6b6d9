package value

import (
	"bytes"
	"fmt"
	"mime"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// DecodeText turns bytes into text. A byte order mark decides the encoding, then the content
// type's charset, then for XML types the declaration; the default is UTF-8. Bytes that are not
// UTF-8 when they should be are an error.
func DecodeText(data []byte, contentType string) (string, error) {
	text, err := sharedText(data, contentType)
	return strings.Clone(text), err
}

// sharedText is DecodeText for bytes that never change. Clean UTF-8 is not copied.
func sharedText(data []byte, contentType string) (string, error) {
	decode := toUTF8
	if IsXMLType(contentType) && parameter(contentType, "charset") == "" {
		decode = xmlToUTF8
	}
	data, err := decode(data, parameter(contentType, "charset"))
	return unsafe.String(unsafe.SliceData(data), len(data)), err
}

// InCharset converts what BodyOf made of v to the charset that a content type announces.
// An envelope's bytes are left as they are.
func InCharset(v Value, body *Content, contentType string) (*Content, error) {
	charset := parameter(contentType, "charset")
	if _, isEnvelope := AsContent(v); isEnvelope || body == nil || charset == "" || strings.EqualFold(charset, "utf-8") {
		return body, nil
	}
	var data []byte
	encoding, err := htmlindex.Get(charset)
	if err == nil {
		data, err = encoding.NewEncoder().Bytes(body.inMemory())
	}
	if err != nil {
		return nil, fmt.Errorf("the body cannot be written in the charset %q; use utf-8", charset)
	}
	return NewContent(body.Type, data), nil
}

// DecodeXML is DecodeText for bytes known to be XML, whatever their type. It also corrects the
// declaration, which would otherwise mislead the next reader. Clean UTF-8 is not copied.
func DecodeXML(data []byte, contentType string) ([]byte, error) {
	return xmlToUTF8(data, parameter(contentType, "charset"))
}

func toUTF8(data []byte, charset string) ([]byte, error) {
	var decoder transform.Transformer = transform.Nop
	if !isUTF8(charset) {
		encoding, err := htmlindex.Get(charset)
		if err != nil {
			return nil, fmt.Errorf("the charset %q is not known; use one such as utf-8, utf-16 or iso-8859-1", charset)
		}
		decoder = encoding.NewDecoder()
	} else if utf8.Valid(data) {
		return bytes.TrimPrefix(data, []byte(byteOrderMark)), nil
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(decoder), data)
	if err == nil && !utf8.Valid(data) {
		return nil, notUTF8(string(data))
	}
	return data, err
}

func isUTF8(charset string) bool {
	return charset == "" || strings.EqualFold(charset, "utf-8") || strings.EqualFold(charset, "utf8")
}

func notUTF8(text string) error {
	offset := 0
	for {
		r, n := utf8.DecodeRuneInString(text[offset:])
		if r == utf8.RuneError && n == 1 {
			return NewSyntaxError(text, offset,
				"byte 0x%02X is not UTF-8; save the text as UTF-8, or name its charset in the content type", text[offset])
		}
		offset += n
	}
}

var xmlDeclaration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"']+)`)
})

// declaredEncoding returns the encoding that a document's declaration names, and its offset.
func declaredEncoding(data []byte) (name string, offset int) {
	const longestDeclaration = 256
	head := data[:min(len(data), longestDeclaration)]
	if !bytes.Contains(head, []byte("<?xml")) {
		return "", 0
	}
	at := xmlDeclaration().FindSubmatchIndex(head)
	if at == nil {
		return "", 0
	}
	return string(head[at[2]:at[3]]), at[2]
}

// IsUTF16 reports whether charset is one of the names of UTF-16.
func IsUTF16(charset string) bool {
	charset = strings.ToLower(charset)
	return strings.HasPrefix(charset, "utf-16") || strings.HasPrefix(charset, "ucs-2") || charset == "unicode"
}

// xmlToUTF8 finds a missing charset as appendix F of XML 1.0 describes.
func xmlToUTF8(data []byte, charset string) ([]byte, error) {
	switch declared, _ := declaredEncoding(data); {
	case bytes.HasPrefix(data, []byte("<\x00")):
		charset = "utf-16le"
	case bytes.HasPrefix(data, []byte("\x00<")):
		charset = "utf-16be"
	case charset == "" && !IsUTF16(declared): // a declaration that reads as ASCII is not in UTF-16
		charset = declared
	}
	data, err := toUTF8(data, charset)
	if declared, at := declaredEncoding(data); !isUTF8(declared) {
		data = slices.Concat(data[:at], []byte("utf-8"), data[at+len(declared):])
	}
	return data, err
}

// mediaType returns a content type without parameters, in lower case.
func mediaType(contentType string) string {
	media, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(media))
}

func parameter(contentType, name string) string {
	_, rest, found := strings.Cut(contentType, ";")
	if !found {
		return ""
	}
	if name == "charset" && strings.EqualFold(strings.TrimSpace(rest), "charset=utf-8") {
		return "utf-8" // by far the commonest, and worth sparing a map
	}
	_, parameters, _ := mime.ParseMediaType(contentType)
	return parameters[name]
}

// IsXMLType reports whether a content type is application/xml, text/xml or ends in +xml.
func IsXMLType(contentType string) bool {
	media := mediaType(contentType)
	return strings.HasSuffix(media, "/xml") || strings.HasSuffix(media, "+xml")
}
