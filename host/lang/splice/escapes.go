package splice

import "strings"

// Escapes is a set of ways to escape a text. Data cannot show whether it has been escaped: two apostrophes may be
// one that is doubled, or inches. So data is taken for escaped only in the ways that its author is seen to use.
type Escapes uint8

// The ways.
const (
	DoubledApostrophes Escapes = 1 << iota
	// DoubledNameQuotes is for the signs that end a quoted name.
	DoubledNameQuotes
	Backslashes
	// References are those of XML, such as &amp;.
	References
	// Lists is for a text whose author has put quote, comma, quote between its items.
	Lists

	AnyEscapes = DoubledApostrophes | DoubledNameQuotes | Backslashes | References
)

// EscapesIn returns the ways of escaping of which an author's text holds an example, percent-encoded or not.
func EscapesIn(text string) (found Escapes) {
	text = decode(text)
	if strings.Contains(text, "''") {
		found |= DoubledApostrophes
	}
	if strings.Contains(text, `""`) || strings.Contains(text, "]]") || strings.Contains(text, "``") {
		found |= DoubledNameQuotes
	}
	if strings.Contains(text, `\`) {
		found |= Backslashes
	}
	if listSeparator().MatchString(text) {
		found |= Lists
	}
	if xmlReference().MatchString(text) {
		found |= References
	}
	return found
}

// NeedsEscaping reports whether a text holds a sign that some language escapes.
func NeedsEscaping(text string) bool { return strings.ContainsAny(text, "'\"`]\\&<>\r\n\t") }

// doubled returns data with each quote doubled, unless the author has doubled them all.
func doubled(data, quote string, escapes Escapes) string {
	way := DoubledNameQuotes
	if quote == "'" {
		way = DoubledApostrophes
	}
	if escapes&way != 0 && !strings.Contains(strings.ReplaceAll(data, quote+quote, ""), quote) {
		return data
	}
	return strings.ReplaceAll(data, quote, quote+quote)
}

// backslashed returns data with a backslash before each backslash and quote, unless the author has escaped them all.
func backslashed(data, quote string, escapes Escapes) string {
	var escaped []string
	if escapes&Backslashes != 0 {
		escaped = append(escaped, `\\`, "", `\`+quote, "")
	}
	if escapes&DoubledApostrophes != 0 {
		escaped = append(escaped, quote+quote, "")
	}
	if !strings.ContainsAny(strings.NewReplacer(escaped...).Replace(data), `\`+quote) {
		return data
	}
	return strings.NewReplacer(`\`, `\\`, quote, `\`+quote).Replace(data)
}

var listSeparator = pattern(`'\s*,\s*N?'`)

// doubledItems is doubled for each item of a list that stands in one pair of quotes.
func doubledItems(data string, escapes Escapes) string {
	var out strings.Builder
	from := 0
	for _, separator := range listSeparator().FindAllStringIndex(data, -1) {
		out.WriteString(doubled(data[from:separator[0]], "'", escapes))
		out.WriteString(data[separator[0]:separator[1]])
		from = separator[1]
	}
	return out.String() + doubled(data[from:], "'", escapes)
}
