// Package value holds the data that flows through a run: ordered JSON with three
// number kinds, and content envelopes that keep their bytes.
//
// Values are immutable once built, and are shared freely between actions and goroutines.
package value

import (
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

// Value is one of nil, bool, string, int64, float64, Decimal, Number, []Value, *Object and *Content.
type Value = any

// Decimal is a .NET decimal. It keeps its scale.
type Decimal = decimal.Decimal

// Number is a JSON number literal that int64 and float64 would not print back digit for digit,
// such as 1.10, 1e3 or 12345678901234567890123. It is written out as it came in.
type Number string

// Content is an envelope. Expressions and JSON see it as an object with "$content-type" and
// "$content"; base64 is made only then. Its bytes are in memory or, when they are many, in a Source.
type Content struct {
	Type string
	// data is read through inMemory, which applies insertions.
	data       []byte
	insertions *Insertions
	source     Source
	// Extra holds "$formdata" or "$multipart", and is nil for other content.
	Extra *Object
	// NormalXML says that the bytes are XML as xml() writes it, so xml() need not read it again.
	NormalXML bool
}

// TypeName names the type of v as Azure's messages do.
func TypeName(v Value) string {
	switch v := v.(type) {
	case nil:
		return "Null"
	case bool:
		return "Boolean"
	case string:
		return "String"
	case int64:
		return "Integer"
	case float64, Decimal:
		return "Float"
	case Number:
		if v.isInteger() {
			return "Integer"
		}
		return "Float"
	case []Value:
		return "Array"
	}
	return "Object"
}

// Text is the language's rule for turning a value into text, as in string() and @{...}.
func Text(v Value) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case bool:
		if v {
			return "True"
		}
		return "False"
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		return string(appendFloat(make([]byte, 0, 32), v))
	case Decimal:
		return decimalText(v)
	case Number:
		if f, ok := v.float(); ok {
			return Text(f)
		}
		return string(v)
	}
	if c, ok := AsContent(v); ok {
		return c.text()
	}
	// Growing the buffer step by step would leave five times as much garbage.
	size, _ := Measure(v)
	return string(AppendJSON(make([]byte, 0, min(size+size/8, MaxLoaded)), v))
}

// Cut shortens text to at most n bytes and an ellipsis, without splitting a character.
func Cut(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return strings.ToValidUTF8(text[:n], "") + "…"
}
