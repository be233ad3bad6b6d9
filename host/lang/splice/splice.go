// Package splice puts run data into the text of a query so that the data cannot change what the query does.
//
// A query is a row of pieces: the author's text, and the data that @{...} puts between. The author's text is read
// from the left, and says what place each piece of data is in. In a quoted literal the data is escaped. Where a
// value or a name belongs, it must be one. Elsewhere the author is building the query out of data on purpose, and
// the data must only keep within its clause.
//
// Which database will get a query is not known here, so the reading is one that all of them share.
package splice

import (
	"errors"
	"slices"
	"strings"
)

// Language is the kind of text that an input holds, as an operation's manifest names it.
type Language string

// The languages.
const (
	// SQL is that of SQL Server, PostgreSQL, MySQL and SQLite, in which a quote is escaped by doubling it.
	SQL Language = "sql"
	// BackslashSQL escapes with a backslash, as Cosmos DB does.
	BackslashSQL Language = "sql-backslash"
	// OData is a $filter, and ODataURL a URL that may have one.
	OData    Language = "odata"
	ODataURL Language = "odata-url"
	// JSON is a document written as text, such as an adaptive card. In Kusto, only strings are guarded.
	JSON  Language = "json"
	Kusto Language = "kusto"
	// FetchXML is Dataverse's query, in which attributes and value elements are guarded.
	FetchXML Language = "fetchxml"
	// EncodedQuery is ServiceNow's, whose conditions are joined by carets and whose values have no quotes.
	EncodedQuery Language = "encoded-query"
)

// Known reports whether l is one of the languages.
func (l Language) Known() bool {
	return slices.Contains([]Language{SQL, BackslashSQL, OData, ODataURL, JSON, Kusto, FetchXML, EncodedQuery}, l)
}

// Occurs reports whether an input that is written this way holds a query. Most URLs do not.
func (l Language) Occurs(source string) bool {
	return l != "" && (l != ODataURL || strings.Contains(strings.ToLower(source), "filter="))
}

// Piece is a part of a query.
type Piece struct {
	Text string
	// Data is false for what the workflow's author wrote.
	Data bool
	// Escapes holds the ways in which the author may have escaped the data already.
	Escapes Escapes
	// Offset is the caller's own note of where the piece came from.
	Offset int
	// parts holds the pieces of data that were merged into this one, if they were escaped in different ways.
	parts []Piece
}

// Error says why a piece of data does not fit its place. It does not quote the data.
type Error struct {
	Piece  Piece
	Reason string
}

func (e *Error) Error() string { return e.Reason }

// Join writes the pieces as one text. Its error is an *Error.
func (l Language) Join(pieces []Piece) (string, error) {
	pieces = merged(pieces)
	if l == ODataURL {
		return joinURL(pieces)
	}
	if l.follower() != nil {
		return l.joinLiterals(pieces)
	}
	s := newScanner(l, pieces)
	var out strings.Builder
	for i, piece := range pieces {
		text := piece.Text
		if piece.Data {
			var err error
			text, err = piece.fitted(s.inPlainQuotes(), func(part Piece) (string, error) { return s.fit(part.Text, part.Escapes, following(pieces, i)) })
			if err != nil {
				return "", &Error{piece, err.Error()}
			}
		}
		out.WriteString(text)
		s.read(text)
	}
	return out.String(), nil
}

// Spot is the kind of place that a piece of data is in.
type Spot int

// The spots.
const (
	// Bare is a place for values.
	Bare Spot = iota
	// Quoted is within a literal, a quoted name or a comment.
	Quoted
	// Open is where data is taken as a part of the query, such as a whole condition or the name of a table.
	Open
)

// Survey gives the spot of each piece of data, whose text it does not look at.
func (l Language) Survey(pieces []Piece) []Spot {
	if l.follower() != nil {
		return l.surveyLiterals(pieces)
	}
	spots := make([]Spot, len(pieces))
	s := newScanner(l, pieces)
	if l == ODataURL {
		s = nil
	}
	for i, piece := range pieces {
		switch {
		case !piece.Data && l == ODataURL:
			s = readURL(s, piece.Text)
		case !piece.Data:
			s.read(piece.Text)
		case s == nil:
		case i > 0 && pieces[i-1].Data:
			spots[i] = spots[i-1]
		case s.closer != "":
			spots[i] = Quoted
			s.read("0")
		default:
			if s.place(following(pieces, i)) >= namesPlace {
				spots[i] = Open
			}
			s.read("0")
		}
	}
	return spots
}

// merged joins neighbours of one kind, so that two pieces of data cannot do together what neither may do alone.
func merged(pieces []Piece) (out []Piece) {
	pieces = slices.DeleteFunc(slices.Clone(pieces), func(p Piece) bool { return !p.Data && p.Text == "" })
	for len(pieces) > 0 {
		first := pieces[0]
		count := slices.IndexFunc(pieces, func(p Piece) bool { return p.Data != first.Data })
		if count < 0 {
			count = len(pieces)
		}
		var text strings.Builder
		for _, piece := range pieces[:count] {
			text.WriteString(piece.Text)
			first.Escapes |= piece.Escapes
			if piece.Escapes != pieces[0].Escapes {
				first.parts = pieces[:count]
			}
		}
		first.Text = text.String()
		out, pieces = append(out, first), pieces[count:]
	}
	return out
}

// fitted gives what fit makes of a piece. Escaping works sign by sign, so in quotes each part of a merged piece is escaped by itself.
func (p Piece) fitted(inQuotes bool, fit func(Piece) (string, error)) (string, error) {
	if !inQuotes || p.parts == nil {
		return fit(p)
	}
	var out strings.Builder
	for _, part := range p.parts {
		text, err := fit(part)
		if err != nil {
			return "", err
		}
		out.WriteString(text)
	}
	return out.String(), nil
}

// inPlainQuotes reports whether the text so far ends in quotes that only a single sign can end.
func (s *scanner) inPlainQuotes() bool { return s.body == "" && (s.closer == "'" || s.closer == `"`) }

func following(pieces []Piece, i int) string {
	if i+1 == len(pieces) {
		return ""
	}
	return pieces[i+1].Text
}

// fit returns data as it may stand at the scanner's place. next is the author's text after it.
func (s *scanner) fit(data string, escapes Escapes, next string) (string, error) {
	if s.body != "" && endsDollars(s.body, s.last, data, next) {
		return "", errors.New("it would end the " + s.body + " quotes around it; give them a rarer tag")
	}
	if s.subscripts > 0 && strings.Contains(data, "]") {
		return "", errors.New("it would end the brackets around it")
	}
	if s.closer != "" {
		return s.fitEnclosed(data, escapes, next)
	}
	if err := s.check(s.place(next), data); err != nil {
		return "", err
	}
	if s.last == '-' && strings.HasPrefix(data, "-") || s.last == '/' && strings.HasPrefix(data, "*") {
		return " " + data, nil // The two signs would start a comment.
	}
	return data, nil
}

// fitEnclosed is fit within quotes or a comment.
func (s *scanner) fitEnclosed(data string, escapes Escapes, next string) (string, error) {
	switch {
	case s.closer == "\n" || s.closer == "*/":
		// One word is harmless in any database's idea of a comment.
		return strings.Map(func(r rune) rune {
			if r < 0x80 && !isWordByte(byte(r)) || r == '$' {
				return '_'
			}
			return r
		}, data), nil
	case s.closer[0] == '$':
		if endsDollars(s.closer, s.last, data, next) {
			return "", errors.New("it would end the " + s.closer + " quotes around it; use single quotes")
		}
		return data, nil
	case s.closer == "]" && s.last == '[' && !bracketedName().MatchString(data):
		// PostgreSQL would read the brackets as a subscript.
		return "", errors.New("a name in brackets that holds signs must start with a letter")
	case s.language == BackslashSQL:
		return backslashed(data, s.closer, escapes&Backslashes), nil
	case s.backslashes:
		return backslashed(data, s.closer, escapes), nil
	case s.inInnerLiteral():
		return doubledTwice(data, escapes), nil
	case escapes&Lists != 0 && s.closer == "'" && s.group().item == listPlace && s.after("'") && (s.earlier == "(" || s.earlier == "N"):
		return doubledItems(data, escapes), nil
	}
	return doubled(data, s.closer, escapes), nil
}

// endsDollars reports whether data holds a closing tag, or makes one with its neighbours.
func endsDollars(tag string, before byte, data, after string) bool {
	if before == '$' && strings.HasPrefix(data, tag[1:]) && tag != "$$" {
		return true
	}
	return strings.Contains(data+after[:min(len(after), len(tag)-1)], tag)
}
