package splice

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// scanner follows a query as it is written, to tell what kind of place its end is.
type scanner struct {
	language Language
	// nests is true when comments nest, as on SQL Server and PostgreSQL. It is judged by whether they close that way.
	nests bool

	// closer ends the literal, quoted name or comment that is open. It is empty outside of one.
	closer string
	// backslashes is true in PostgreSQL's E'...', and depth counts the comments within a comment.
	backslashes bool
	depth       int
	// literal is what the open one holds so far. It is kept only if runsText says that the query runs SQL from a literal.
	literal  []byte
	runsText bool
	// body is the tag of the dollar quotes around a block of code, which is read as the rest of the query is.
	body string
	// subscripts counts the open brackets that some databases read as a subscript, and others as quoting a name.
	subscripts int

	// previous is the latest token in upper case, and earlier the one before. A literal or quoted name counts as "'".
	previous, earlier string
	// last is the latest byte.
	last byte
	// groups holds the statement, and then each open bracket.
	groups []group
}

// group is a statement, or the inside of a pair of brackets.
type group struct {
	// clause is the latest keyword that starts one.
	clause string
	// item is the place of what follows the opening bracket or a comma.
	item place
	// between is true from a BETWEEN to its AND.
	between bool
}

func newScanner(l Language, pieces []Piece) *scanner {
	unclosed, runs := 0, false
	for _, piece := range pieces {
		if !piece.Data {
			unclosed += strings.Count(piece.Text, "/*") - strings.Count(piece.Text, "*/")
			runs = runs || l == SQL && mayRunText(piece.Text)
		}
	}
	return &scanner{language: l, nests: unclosed == 0, runsText: runs, groups: []group{{item: clausePlace}}}
}

func (s *scanner) group() *group { return &s.groups[len(s.groups)-1] }

func (s *scanner) after(tokens ...string) bool { return slices.Contains(tokens, s.previous) }

func isWordByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '$' || c >= 0x80
}

func (s *scanner) read(text string) {
	for text != "" {
		var n int
		if s.closer != "" {
			n = s.readEnclosed(text)
			if s.runsText {
				s.literal = append(s.literal, text[:n]...)
			}
		} else {
			n, s.literal = s.readToken(text), s.literal[:0]
		}
		s.last, text = text[n-1], text[n:]
	}
}

// readEnclosed reads a little of a literal or comment, and returns how much.
func (s *scanner) readEnclosed(text string) int {
	isComment := s.closer == "\n" || s.closer == "*/"
	switch {
	case s.body != "" && strings.HasPrefix(text, s.body):
		n := len(s.body)
		s.body, s.closer = "", ""
		return n
	case text[0] == '\\' && !isComment && (s.backslashes || s.language == BackslashSQL):
		return min(2, len(text))
	case s.closer == "*/" && s.nests && strings.HasPrefix(text, "/*"):
		s.depth++
		return 2
	case !strings.HasPrefix(text, s.closer):
		return 1
	case s.depth > 0:
		s.depth--
		return 2
	case !isComment && len(s.closer) == 1 && s.language != BackslashSQL && strings.HasPrefix(text[1:], s.closer):
		return 2
	}
	n := len(s.closer)
	s.closer, s.backslashes = "", false
	return n
}

var dollarTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\$(?:[\pL_][\pL\d_]*)?\$`) })

// readToken reads one token, a blank, or the opening of a literal or comment, and returns its length.
func (s *scanner) readToken(text string) int {
	if n := s.openComment(text); n > 0 {
		return n
	}
	if n := s.openQuotes(text); n > 0 {
		s.earlier, s.previous = s.previous, "'"
		return n
	}
	n := 1
	switch c := text[0]; {
	case c <= ' ':
		return 1
	case isWordByte(c):
		for n < len(text) && isWordByte(text[n]) && (s.body == "" || !strings.HasPrefix(text[n:], s.body)) {
			n++
		}
	}
	token := strings.ToUpper(text[:n])
	s.follow(token)
	s.earlier, s.previous = s.previous, token
	return n
}

func (s *scanner) openComment(text string) int {
	switch {
	case s.language == OData:
	case strings.HasPrefix(text, "/*"):
		s.closer = "*/"
		return 2
	case strings.HasPrefix(text, "--"):
		// To MySQL, 5--1 is a subtraction.
		if len(text) == 2 || text[2] < '0' || text[2] > '9' || !isWordByte(s.last) {
			s.closer = "\n"
			return 2
		}
	case text[0] == '#' && s.language == SQL && s.startsMySQLComment(text[1:]):
		s.closer = "\n"
		return 1
	}
	return 0
}

// startsMySQLComment tells a # that starts a comment from SQL Server's #table and PostgreSQL's #> and #-.
func (s *scanner) startsMySQLComment(rest string) bool {
	if isWordByte(s.last) || s.last == '#' || strings.HasPrefix(rest, ">") || strings.HasPrefix(rest, "- ") {
		return false
	}
	name := strings.TrimLeft(rest, "#")
	if name != "" && !isWordByte(name[0]) {
		return true
	}
	afterName := strings.TrimLeftFunc(name, func(r rune) bool { return r >= 0x80 || isWordByte(byte(r)) })
	isTable := s.after("FROM", "JOIN", "INTO", "TABLE", "UPDATE", "INSERT", "DELETE", "MERGE", "USING", "EXISTS", "ON", "EXEC", ".") ||
		s.previous == "," && s.group().clause == "FROM" || strings.HasPrefix(afterName, ".")
	return !isTable
}

func (s *scanner) openQuotes(text string) int {
	switch c := text[0]; {
	case c == '\'' || c == '"' && s.language != OData || c == '`' && s.language == SQL:
		s.closer = text[:1]
		s.backslashes = c == '\'' && s.language == SQL && s.previous == "E" && isWordByte(s.last)
		return 1
	case s.language != SQL:
	case c == '[' && !s.opensSubscript():
		s.closer = "]"
		return 1
	case c == '$':
		tag := dollarTag().FindString(text)
		switch {
		case tag == "":
		case tag == s.body:
			s.body = ""
		case s.body == "" && s.after("DO", "AS", "PLPGSQL"):
			s.body = tag
		default:
			s.closer = tag
		}
		return len(tag)
	}
	return 0
}

func (s *scanner) opensSubscript() bool {
	return s.after("ARRAY", "[") || s.group().clause == "[" && s.previous == "," || isWordByte(s.last) || s.last == ')' || s.last == ']'
}

// follow keeps track of brackets and clauses. The token is not yet s.previous.
func (s *scanner) follow(token string) {
	g := s.group()
	switch token {
	case "(":
		s.groups = append(s.groups, group{item: s.placeInBrackets()})
	case "[":
		if s.language == SQL && s.previous != "ARRAY" && g.clause != "[" || s.subscripts > 0 {
			s.subscripts++
		}
		s.groups = append(s.groups, group{clause: "[", item: listPlace})
	case ")", "]":
		s.groups = s.groups[:max(len(s.groups)-1, 1)]
		if token == "]" {
			s.subscripts = max(s.subscripts-1, 0)
		}
	case ";":
		*g = group{item: clausePlace}
	case "BETWEEN":
		g.between = true
	default:
		if s.previous == "AND" {
			g.between = token == "BETWEEN"
		}
		if item, startsClause := clauses[token]; startsClause && s.language != OData {
			g.clause, g.item = token, item
		}
	}
}
