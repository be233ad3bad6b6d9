package engine

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// callOrLink matches what gives a formula its power: a function's name and bracket, a reference to another
// sheet, file or program (Sheet!A1, cmd|' /c'!A0), or a URL. The bracket of "+1 (555) 010" follows no name.
// After a blank, a bracket counts if the name is in capitals, or if it opens with a text or a cell.
var callOrLink = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\pL[\pL\d._]*\(|\b[A-Z][A-Z.]{2,}\s+\(|\pL\s+\(\s*(?:"|\$?\pL{1,3}\$?\d+\s*[:,;&)])|[\pL\d'\]]!['$\pL]|\|.*!|://`)
})

// defuseFormula puts an apostrophe before a cell that a spreadsheet would run, which makes it text there.
// Numbers, phone numbers and handles also start with a sign, and are left alone.
func defuseFormula(cell string) string {
	// Spreadsheets skip blanks before the sign, and take its full-width forms.
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }))
	switch first {
	case '=', '＝':
		return "'" + cell
	case '+', '-', '@', '＋', '－', '＠':
		if callOrLink().MatchString(cell) {
			return "'" + cell
		}
	}
	return cell
}
