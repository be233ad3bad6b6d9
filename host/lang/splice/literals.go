package splice

import (
	"encoding/json"
	"errors"
	"strings"
)

// follower reads a text of a language in which only literals are guarded.
type follower interface {
	read(text string)
	// quoted reports whether the text so far ends within a literal.
	quoted() bool
	// fit returns data as it may stand at the end of the text so far.
	fit(data string, escapes Escapes) (string, error)
}

// follower returns nil for the languages that a scanner reads.
func (l Language) follower() follower {
	switch l {
	case JSON, Kusto:
		return &literals{language: l}
	case FetchXML:
		return &markup{}
	case EncodedQuery:
		return &conditions{}
	}
	return nil
}

// literals follows a text in JSON or Kusto far enough to tell whether its end is within a string.
type literals struct {
	language Language
	// closer ends the string or comment that is open, or is 0. verbatim is true in Kusto's @'...', where a quote is doubled.
	closer            byte
	verbatim, escaped bool
	// ticks counts the backticks in a row. Three of them open and close a string of Kusto's that has no escapes.
	ticks int
	// last is the latest byte that is no blank, and previous the latest of all.
	last, previous byte
}

func (l *literals) read(text string) {
	for i := range len(text) {
		c := text[i]
		l.ticks++
		if c != '`' {
			l.ticks = 0
		}
		switch {
		case l.escaped:
			l.escaped = false
		case l.ticks == 3 && l.closer == '`':
			l.closer, l.ticks = 0, 0
		case l.ticks == 3 && l.closer == 0 && l.language == Kusto:
			l.closer, l.ticks = '`', 0
		case l.closer == '`':
		case l.closer == c:
			l.closer = 0
		case l.closer != 0:
			l.escaped = c == '\\' && !l.verbatim && l.closer != '\n'
		case c == '"' || c == '\'' && l.language == Kusto:
			l.closer, l.verbatim = c, l.previous == '@' || l.verbatim && l.previous == c
		case c == '/' && l.previous == '/' && l.language == Kusto:
			l.closer = '\n'
		}
		l.previous = text[i]
		if text[i] > ' ' {
			l.last = text[i]
		}
	}
}

func (l *literals) quoted() bool { return l.closer != 0 }

// isGuarded reports whether the author has written a text of the language at all: an input that takes JSON may take other text too.
func (l Language) isGuarded(pieces []Piece) bool {
	if l != JSON || len(pieces) == 0 {
		return true
	}
	start := strings.TrimSpace(pieces[0].Text)
	return !pieces[0].Data && (strings.HasPrefix(start, "{") || strings.HasPrefix(start, "["))
}

func (l Language) joinLiterals(pieces []Piece) (string, error) {
	var out strings.Builder
	s, guarded := l.follower(), l.isGuarded(pieces)
	for _, piece := range pieces {
		text := piece.Text
		if piece.Data && guarded {
			var err error
			text, err = piece.fitted(s.quoted(), func(part Piece) (string, error) { return s.fit(part.Text, part.Escapes) })
			if err != nil {
				return "", &Error{piece, err.Error()}
			}
		}
		out.WriteString(text)
		s.read(text)
	}
	return out.String(), nil
}

func (l Language) surveyLiterals(pieces []Piece) []Spot {
	s, spots := l.follower(), make([]Spot, len(pieces))
	for i, piece := range pieces {
		if !piece.Data {
			s.read(piece.Text)
		} else if s.quoted() {
			spots[i] = Quoted
		}
	}
	return spots
}

func (l *literals) fit(data string, escapes Escapes) (string, error) {
	quote := string(l.closer)
	switch {
	case l.escaped:
		return "", errors.New("it follows a backslash, which would undo its escaping")
	case l.closer == '\n':
		return strings.NewReplacer("\n", " ", "\r", " ").Replace(data), nil
	case l.closer == '`':
		// A backtick at either end could join those beside it.
		if strings.Contains(data, "```") || strings.Trim(data, "`") != data {
			return "", errors.New("its backticks could end the string. Write the string in ordinary quotes, where data is escaped")
		}
		return data, nil
	case l.closer != 0 && l.verbatim:
		return doubled(data, quote, escapes), nil
	case l.closer != 0 && l.language == Kusto:
		return strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(backslashed(data, quote, escapes&Backslashes)), nil
	case l.closer != 0:
		if json.Valid([]byte(`"`+data+`"`)) && (escapes&Backslashes != 0 || !strings.Contains(data, `\`)) {
			return data, nil
		}
		encoded, err := json.Marshal(data)
		return string(encoded[1 : len(encoded)-1]), err
	case l.language == Kusto, json.Valid([]byte(data)):
		return data, nil
	}
	// Elsewhere than after a colon, the author may be putting in several items or properties, or none.
	if several := strings.Trim(data, ", \t\r\n"); l.last != ':' && (json.Valid([]byte("["+several+"]")) || json.Valid([]byte("{"+several+"}"))) {
		return data, nil
	}
	return "", errors.New("JSON belongs there. If it is text, write quotes around the @{...}")
}
