package splice

import (
	"net/url"
	"strings"
)

var (
	filterStart = pattern(`(?i)[?&](?:\$|%24)filter=`)
	encodedByte = pattern(`%[0-9A-Fa-f]{2}`)
)

// joinURL guards the data in a URL's $filter, which the server will read after undoing percent-encoding.
// The rest of the URL is joined as it is.
func joinURL(pieces []Piece) (string, error) {
	var out strings.Builder
	var filter *scanner // nil outside of the filter
	for i, piece := range pieces {
		text := piece.Text
		switch {
		case !piece.Data:
			filter = readURL(filter, text)
		case filter != nil && filter.place(decode(following(pieces, i))) == statementPlace:
			// The data is the filter, or begins it, and may go on to other options.
			filter = readURL(filter, text)
		case filter != nil:
			plain := decode(text)
			fitted, err := piece.fitted(filter.inPlainQuotes(), func(part Piece) (string, error) {
				return filter.fit(decode(part.Text), part.Escapes, decode(following(pieces, i)))
			})
			if err != nil {
				return "", &Error{piece, err.Error()}
			}
			if fitted != plain || strings.ContainsAny(text, "&#") {
				text = strings.ReplaceAll(url.QueryEscape(fitted), "+", "%20")
			}
			filter.read(fitted)
		}
		out.WriteString(text)
	}
	return out.String(), nil
}

// readURL reads the author's text, and returns the scanner of the filter in which it ends, or nil.
func readURL(filter *scanner, text string) *scanner {
	if starts := filterStart().FindAllStringIndex(text, -1); starts != nil {
		filter, text = newScanner(OData, nil), text[starts[len(starts)-1][1]:]
	}
	if filter == nil || strings.ContainsAny(text, "&#") {
		return nil
	}
	filter.read(decode(strings.ReplaceAll(text, "+", " ")))
	return filter
}

// decode undoes percent-encoding, and leaves a % that starts none.
func decode(text string) string {
	return encodedByte().ReplaceAllStringFunc(text, func(code string) string {
		plain, _ := url.PathUnescape(code)
		return plain
	})
}
