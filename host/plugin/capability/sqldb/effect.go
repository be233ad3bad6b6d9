package sqldb

import (
	"slices"
	"strings"
	"unicode"

	"github.com/braidhost/braid/sdk/wire"
)

// effect is the most that a statement is expected to do, judged by its first words.
type effect int

const (
	reads effect = iota
	// writes changes rows and leaves the session as it was.
	writes
	// anything may leave a transaction, setting or temporary table behind.
	anything
	// alters may also change what the catalogue says.
	alters
)

func (e *engine) classify(b Batch) (effect, error) {
	most := reads
	for _, s := range b.Statements {
		word, rest := firstWord(s.Text)
		if word != "" && word == e.files {
			return most, &wire.Error{Code: codeRefused, Message: word + " statements read and write files, which a workflow may not do"}
		}
		this := effectOf(word, rest)
		// A semicolon may start a second statement, and on SQL Server not even that is needed.
		if strings.Contains(rest, ";") || e == &sqlserverEngine && strings.Contains(strings.ToUpper(rest), "TRAN") {
			this = max(this, anything)
		}
		most = max(most, this)
	}
	return most, nil
}

func effectOf(word, rest string) effect {
	switch word {
	case "SELECT", "VALUES":
		return reads
	case "WITH":
		upper := strings.ToUpper(rest)
		if !slices.ContainsFunc([]string{"INTO", "UPDATE", "DELETE", "INSERT", "MERGE"}, func(verb string) bool { return strings.Contains(upper, verb) }) {
			return reads
		}
		return writes
	case "INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE":
		return writes
	case "CREATE":
		// Workflows run this before every insert. It changes no table that the catalogue has.
		const harmless = " TABLE IF NOT EXISTS "
		if len(rest) > len(harmless) && strings.EqualFold(rest[:len(harmless)], harmless) {
			if name, _ := firstWord(rest[len(harmless):]); name != "TEMP" && name != "PG_TEMP" {
				return writes
			}
		}
		return alters
	case "ALTER", "DROP", "RENAME":
		return alters
	}
	return anything
}

// firstWord returns a statement's first word in upper case, and what follows it.
func firstWord(text string) (word, rest string) {
	for {
		text = strings.TrimLeft(text, " \t\r\n\f;")
		switch {
		case strings.HasPrefix(text, "--"):
			_, text, _ = strings.Cut(text, "\n")
		case strings.HasPrefix(text, "/*"):
			_, text, _ = strings.Cut(text[2:], "*/")
		default:
			rest = strings.TrimLeftFunc(text, func(r rune) bool { return r == '_' || unicode.IsLetter(r) })
			return strings.ToUpper(text[:len(text)-len(rest)]), rest
		}
	}
}

// callsProcedure reports whether a statement runs a procedure or a block, whose own statements may each commit.
func callsProcedure(text string, e *engine) bool {
	if e == &sqlserverEngine {
		return !sqlserverIsOneTransaction(text) && sqlserverCall().MatchString(text)
	}
	word, _ := firstWord(text)
	return word == "CALL" || word == "DO"
}
