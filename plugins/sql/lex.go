package main

import (
	"slices"
	"strings"

	"github.com/braidhost/braid/plugins/internal/connector"
)

type tokenKind byte

const (
	// symbolToken is one character of an operator or punctuation.
	symbolToken tokenKind = iota
	// wordToken is a keyword, a name or a number.
	wordToken
	// bracketToken is a name in T-SQL's brackets, and quotedToken one in the database's own quotes.
	bracketToken
	quotedToken
	stringToken
	parameterToken
)

// token is a piece of a query, with the space and comments that stand before it.
type token struct {
	kind        tokenKind
	space, text string
}

func (t token) is(texts ...string) bool {
	for _, text := range texts {
		if len(text) == len(t.text) && strings.EqualFold(text, t.text) {
			return true
		}
	}
	return false
}

// tokens is a query, or one statement of it.
type tokens []token

// at returns the token at i, or an empty one beyond either end.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{}
	}
	return ts[i]
}

func (ts tokens) has(texts ...string) bool {
	return slices.ContainsFunc(ts, func(t token) bool { return t.is(texts...) })
}

// lex cuts a query up as the database will, so that nothing inside a string, name or comment is taken for more.
func (d *dialect) lex(query string) (tokens, error) {
	ts := make(tokens, 0, min(len(query)/4, 256))
	for rest := query; ; {
		space := d.spaceLength(rest)
		if space == len(rest) {
			return ts, nil
		}
		t := token{space: rest[:space]}
		rest = rest[space:]
		var n int
		t.kind, n = d.scan(rest, ts.at(len(ts)-1), space > 0)
		if n == 0 {
			return nil, connector.Invalid("the query has a quote that is not closed, at " + quote(rest[:min(len(rest), 40)]))
		}
		t.text, rest = rest[:n], rest[n:]
		ts = append(ts, t)
	}
}

// spaceLength measures the white space and comments that start text.
func (d *dialect) spaceLength(text string) int {
	rest := text
	for {
		rest = strings.TrimLeft(rest, " \t\r\n\f")
		switch {
		case strings.HasPrefix(rest, "--") && (d != mysql || len(rest) == 2 || rest[2] <= ' '), d == mysql && strings.HasPrefix(rest, "#"):
			_, rest, _ = strings.Cut(rest, "\n")
		case strings.HasPrefix(rest, "/*"):
			rest = rest[2:]
			for depth := 1; depth > 0 && rest != ""; {
				switch {
				case strings.HasPrefix(rest, "*/"):
					depth, rest = depth-1, rest[2:]
				case (d == postgres || d == sqlserver) && strings.HasPrefix(rest, "/*"):
					depth, rest = depth+1, rest[2:]
				default:
					rest = rest[1:]
				}
			}
		default:
			return len(text) - len(rest)
		}
	}
}

// scan finds the kind and length of the token that starts text. The length is 0 if a quote is not closed.
func (d *dialect) scan(text string, previous token, spaced bool) (tokenKind, int) {
	switch c := text[0]; {
	case c == '\'' && d == postgres && !spaced && previous.is("E"):
		return stringToken, escapedLength(text)
	case c == '\'':
		return stringToken, quotedLength(text, c)
	case c == '"' || c == '`':
		return quotedToken, quotedLength(text, c)
	case c == '[' && (d != postgres || !subscript(text, previous, spaced)):
		return bracketToken, quotedLength(text, ']')
	case c == '$' && d == postgres:
		if n := 1 + nameLength(text[1:], ""); n < len(text) && text[n] == '$' {
			end := strings.Index(text[n+1:], text[:n+1])
			if end < 0 {
				return stringToken, 0
			}
			return stringToken, end + 2*(n+1)
		}
	case strings.HasPrefix(text, "@@"):
		return wordToken, 2 + nameLength(text[2:], "")
	case c == '@' && nameLength(text[1:], "") > 0 && (spaced || previous.kind != stringToken):
		return parameterToken, 1 + nameLength(text[1:], "$")
	case nameLength(text[:1], "") > 0:
		return wordToken, nameLength(text, "$")
	}
	return symbolToken, 1
}

// subscript tells PostgreSQL's a[1], int[] and ARRAY[x] from a name in brackets.
func subscript(text string, previous token, spaced bool) bool {
	joined := !spaced && (previous.kind != symbolToken || previous.is(")", "]"))
	return joined || previous.is("ARRAY", "[") || nameLength(text[1:min(len(text), 2)], "") == 0 || allDigits(text[1:1+nameLength(text[1:], "")])
}

// nameLength measures the letters, digits and characters of extra that start text.
func nameLength(text, extra string) int {
	for i := range len(text) {
		c := text[i]
		if letter := c|0x20 >= 'a' && c|0x20 <= 'z'; !letter && c != '_' && (c < '0' || c > '9') && c < 0x80 && strings.IndexByte(extra, c) < 0 {
			return i
		}
	}
	return len(text)
}

// quotedLength measures from the opening character to the closing one, which stands for itself when doubled.
// It gives 0 if there is none.
func quotedLength(text string, closing byte) int {
	for i := 1; i < len(text); i += 2 {
		n := strings.IndexByte(text[i:], closing)
		if n < 0 {
			break
		}
		i += n
		if i+1 == len(text) || text[i+1] != closing {
			return i + 1
		}
	}
	return 0
}

// escapedLength is quotedLength for PostgreSQL's E'…', in which a backslash escapes.
func escapedLength(text string) int {
	for i := 1; i < len(text); i++ {
		if text[i] == '\\' || strings.HasPrefix(text[i:], "''") {
			i++
		} else if text[i] == '\'' {
			return i + 1
		}
	}
	return 0
}

func unbracket(text string) string { return strings.ReplaceAll(text[1:len(text)-1], "]]", "]") }

// statements splits at semicolons, except those in the body of a trigger or procedure.
func (ts tokens) statements() (list []tokens) {
	start, depth, routine := 0, 0, false
	for i, t := range ts {
		switch {
		case t.is(";") && depth <= 0:
			if i > start {
				list = append(list, ts[start:i])
			}
			start, depth, routine = i+1, 0, false
		case !routine:
			routine = ts[start].is("CREATE") && t.is("TRIGGER", "PROCEDURE", "FUNCTION", "EVENT")
		case t.is("BEGIN") || t.is("CASE") && !ts.at(i-1).is("END"):
			depth++
		case t.is("END") && !ts.at(i+1).is("IF", "LOOP", "WHILE", "REPEAT"):
			depth--
		}
	}
	if start < len(ts) {
		list = append(list, ts[start:])
	}
	return list
}
