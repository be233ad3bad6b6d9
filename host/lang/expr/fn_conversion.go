package expr

import (
	"encoding/base64"
	"strings"
	"unicode"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/data/xmldoc"
)

func conversionFunctions() []function {
	return []function{
		{signature: "base64(value any)", aliases: []string{"encodeBase64"}, call: toBase64, example: "'né'", doc: "The base64 of content's bytes, or of any other value's text."},
		{signature: "base64ToBinary(base64 string)", call: decoding(decodeBase64, asBinary), example: "'AAEC'", doc: "Binary content."},
		{signature: "base64ToJson(base64 string)", call: decoding(decodeBase64, parseBytes), example: "'WzEsMl0='", doc: "The JSON value that the bytes spell."},
		{signature: "base64ToString(base64 string)", aliases: []string{"decodeBase64"}, call: decoding(decodeBase64, asText), example: "'bsOp'", doc: "The bytes as UTF-8 text."},
		{signature: "binary(value any)", call: toBinary, example: "'hi'", doc: "Binary content that holds content's bytes, or any other value's text."},
		{signature: "bool(value string|number|boolean)", call: toBoolean, example: "'False'", doc: "A boolean, from `true` or `false` in any case, or from a number: zero is false."},
		{signature: "json(value string|content|null)", aliases: []string{"parse"}, call: toJSON, example: `xml('<a id="1">x</a>')`,
			doc: "The value that JSON text spells, or the JSON form of XML content. Null gives `{}`."},
		{signature: "string(value any)", example: "createArray(1, true)", doc: "The value as text.",
			call: func(a args) (value.Value, error) { return a.work.toText(a.at[0]) }},
	}
}

func xmlFunctions() []function {
	return []function{
		{signature: "decodeXmlName(name string)", call: onText(xmldoc.DecodeName), example: "'unit_x0020_price'", doc: "The reverse of `encodeXmlName`."},
		{signature: "decodeXmlValue(text string)", call: onText(xmldoc.DecodeValue), example: "'a &lt; b'", doc: "The reverse of `encodeXmlValue`."},
		{signature: "encodeXmlName(name string)", call: onText(xmldoc.EncodeName), example: "'unit price'", doc: "A valid element name."},
		{signature: "encodeXmlValue(text string)", call: onText(xmldoc.EncodeValue), example: "'a < b'", doc: "The text with markup characters escaped."},
		{signature: "xml(value any)", call: toXML, example: "'<a/>'", doc: "XML content, from XML text, from content, or from an object with one property."},
		{signature: "xpath(xml content, path string)", call: xpath, example: "xml('<r><i>1</i><i>2</i></r>'), '/r/i/text()'",
			doc: "The result of XPath 1.0. A node set is always an array: elements as XML content, text and attributes as strings."},
	}
}

// decoding makes a function that decodes its argument to bytes, and presents them.
func decoding(decode func(string) ([]byte, error), present func([]byte) (value.Value, error)) func(args) (value.Value, error) {
	return func(a args) (value.Value, error) {
		data, err := decode(a.text(0))
		if err != nil {
			return nil, err
		}
		return present(data)
	}
}

func asBinary(data []byte) (value.Value, error) {
	return value.NewContent(value.TypeBinary, data), nil
}

// asText keeps a byte order mark, and marks bytes that are not UTF-8, as .NET does.
func asText(data []byte) (value.Value, error) {
	return strings.ToValidUTF8(string(data), string(unicode.ReplacementChar)), nil
}

func parseBytes(data []byte) (value.Value, error) {
	return parseContent(value.NewContent("", data), nil)
}

func parseContent(content *value.Content, spend value.Spend) (value.Value, error) {
	text, err := value.DecodeText(content.Bytes(), content.Type)
	if err != nil {
		return nil, err
	}
	return value.ParseJSONSpending(text, spend)
}

var dropBlanks = strings.NewReplacer(" ", "", "\t", "")

// decodeBase64 skips white space, as .NET does. Go skips only line breaks.
func decodeBase64(text string) ([]byte, error) {
	if strings.Contains(text, " ") || strings.Contains(text, "\t") {
		text = dropBlanks.Replace(text)
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, faultf("%s is not valid base64", private(text))
	}
	return data, nil
}

// bytesOf gives content's own bytes, or the UTF-8 text of any other value.
func (w *Work) bytesOf(v value.Value) ([]byte, error) {
	if v == nil {
		return nil, faultf("null has no bytes; coalesce(value, '') gives an empty string for it")
	}
	if content, ok := value.AsContent(v); ok {
		return content.Bytes(), nil
	}
	text, err := w.toText(v)
	return []byte(text), err
}

func toBase64(a args) (value.Value, error) {
	data, err := a.work.bytesOf(a.at[0])
	return base64.StdEncoding.EncodeToString(data), err
}

func toBinary(a args) (value.Value, error) {
	data, err := a.work.bytesOf(a.at[0])
	if err != nil {
		return nil, err
	}
	return asBinary(data)
}

func toBoolean(a args) (value.Value, error) {
	switch v := a.at[0].(type) {
	case bool:
		return v, nil
	case string:
		word := strings.TrimSpace(v)
		if isTrue := strings.EqualFold(word, "true"); isTrue || strings.EqualFold(word, "false") {
			return isTrue, nil
		}
		return nil, notConvertible(v, "a boolean")
	}
	return toFloat(a.at[0]) != 0, nil
}

func toJSON(a args) (value.Value, error) {
	switch v := a.at[0].(type) {
	case string:
		return value.ParseJSONSpending(v, a.work.Spend)
	case *value.Content:
		if xmldoc.IsXML(v) {
			return a.work.documents().ToJSON(v)
		}
		return parseContent(v, a.work.Spend)
	}
	return value.NewObject(0), nil
}

func toXML(a args) (value.Value, error) {
	if value.Exceeds(a.at[0], maxBytes) {
		return nil, errTooLarge
	}
	return a.work.documents().Normalize(a.at[0])
}

func xpath(a args) (value.Value, error) {
	return a.work.documents().XPath(a.at[0].(*value.Content), a.text(1))
}
