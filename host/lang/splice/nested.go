package splice

import (
	"bytes"
	"strings"
)

// SQL may run SQL that it holds in a literal, as EXEC('...') does. Data in a literal of that inner statement is read twice.

var (
	textRunner     = pattern(`(?i)\bEXEC(?:UTE)?\s*(?:[(']|IMMEDIATE\b)|\bsp_executesql\b|\bOPENQUERY\b|\bPREPARE\b`)
	statementStart = pattern(`(?i)^\s*(?:SELECT|INSERT|UPDATE|DELETE|MERGE|WITH|EXEC|EXECUTE|CALL)\s`)
)

// mayRunText reports whether an author's text runs SQL from a literal. Every query is asked, so the pattern comes last.
func mayRunText(text string) bool {
	upper := strings.ToUpper(text)
	return (strings.Contains(upper, "EXEC") || strings.Contains(upper, "OPENQUERY") || strings.Contains(upper, "PREPARE")) && textRunner().MatchString(text)
}

// inInnerLiteral reports whether the end of what has been read is in a literal of a statement that is itself in a literal.
func (s *scanner) inInnerLiteral() bool {
	return s.runsText && s.closer == "'" && bytes.Count(s.literal, []byte("''"))%2 == 1 && statementStart().Match(s.literal)
}

// doubledTwice returns data with four apostrophes for each, whether the author has doubled them once, twice or not at all.
func doubledTwice(data string, escapes Escapes) string {
	if escapes&DoubledApostrophes != 0 && !strings.Contains(strings.ReplaceAll(data, "''''", ""), "'") {
		return data
	}
	return strings.ReplaceAll(doubled(data, "'", escapes), "'", "''")
}
