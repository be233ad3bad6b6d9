package expr

import (
	"slices"

	"github.com/braidhost/braid/host/lang/splice"
)

// EscapesIn returns the ways of escaping that a string of a definition is seen to use, and what it reads.
func EscapesIn(source string) (splice.Escapes, []Use) {
	t, err := parse(source)
	if err != nil {
		return 0, nil
	}
	var c compiler
	c.text(source)
	return t.escapes(), c.uses
}

// escapes returns the ways of escaping that a term spells out, and those that it may use without spelling them.
func (t *term) escapes() (found splice.Escapes) {
	if text, ok := t.text(); ok {
		return splice.EscapesIn(text)
	}
	switch {
	case t.calls("replace", 3) && t.args[2].function != "":
		// What takes the place of the sign is computed, as in concat(QUOTE, QUOTE).
		if old, written := t.args[1].text(); !written || splice.NeedsEscaping(old) {
			return splice.AnyEscapes
		}
	case t.calls("string", 1) && slices.ContainsFunc([]string{"createArray", "array", "addProperty", "setProperty"}, func(f string) bool { return t.args[0].calls(f, 0) }):
		found = splice.Backslashes // Authors cut a text out of its own JSON to escape it.
	}
	for _, arg := range t.args {
		found |= arg.escapes()
	}
	return found
}
