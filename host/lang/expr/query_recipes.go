package expr

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/splice"
)

// A part of a query is often made by an earlier step, whose result is only text. To tell the author's share of that text
// from the data, the query evaluates that step's expression again, as pieces. It uses them only if they spell the
// same text, so a variable that has changed since, or a guid(), can do no more than leave the part as one piece of data.

// Makers tells how the author has made what a query reads.
type Makers interface {
	// Escapes returns the ways in which what some calls read may have been escaped.
	Escapes([]Use) splice.Escapes
	// Recipes returns the expressions that may have made what one call reads.
	Recipes(Use) []Recipe
}

// Recipe is the expression from which a Compose, a variable, a Join or a Select gets its value.
type Recipe struct {
	// Source is the string as written. For a Join or a Select, it gives the array.
	Source string
	// Separator is a Join's, and Each is what a Select makes of an item.
	Separator, Each string
	// Makers answers for what the recipe reads.
	Makers Makers
}

const mostRecipes = 32

// verified compiles a term that is one piece, unless one of the other ways to cut it gives the same text.
func (c cutter) verified(t *term, quoted bool, ways func([]Use) []piecer) piecer {
	before := len(c.uses)
	run := c.term(c.at, t).settled().run
	blank, others := c.blankPiece(t, c.uses[before:], quoted), ways(c.uses[before:])
	return func(env Env, pieces []splice.Piece) ([]splice.Piece, error) {
		v, err := run(env)
		if err != nil {
			return nil, err
		}
		whole, err := c.fill(env, blank, v)
		if err != nil {
			return nil, err
		}
		if _, isText := v.(string); isText && (!quoted || splice.NeedsEscaping(whole.Text)) {
			for _, cut := range others {
				parts, err := cut(env, nil)
				if err == nil && spells(parts, whole.Text) {
					return appendAt(pieces, parts, t.offset), nil
				}
			}
		}
		return append(pieces, whole), nil
	}
}

func spells(pieces []splice.Piece, text string) bool {
	for _, piece := range pieces {
		if !strings.HasPrefix(text, piece.Text) {
			return false
		}
		text = text[len(piece.Text):]
	}
	return text == ""
}

// appendAt appends pieces whose own offsets are in another step's expression.
func appendAt(pieces, more []splice.Piece, offset int) []splice.Piece {
	for _, piece := range more {
		piece.Offset = offset
		pieces = append(pieces, piece)
	}
	return pieces
}

// aside returns a cutter whose uses and warnings are not the query's own.
func (c cutter) aside(makers Makers) cutter {
	c.compiler = &compiler{makers: makers}
	return c
}

// recipes returns those of a term that only reads an action or a variable, each with its parsed source.
func (c cutter) recipes(t *term, uses []Use) func(yield func(Recipe, *term) bool) {
	return func(yield func(Recipe, *term) bool) {
		if len(uses) != 1 || !isPlainRead(t.function) || len(uses[0].Select) != len(t.steps) {
			return
		}
		for _, r := range c.makers.Recipes(uses[0]) {
			source, err := parse(r.Source)
			if err != nil || isPlain(r.Source) || *c.recipesLeft == 0 {
				continue
			}
			*c.recipesLeft--
			if !yield(r, source) {
				return
			}
		}
	}
}

// remade returns the ways in which a term's text may have been made.
func (c cutter) remade(t *term, uses []Use, quoted bool) (ways []piecer) {
	if t.calls("join", 2) {
		separator, written := t.args[1].text()
		for r, from := range c.recipes(t.args[0], uses) {
			each, err := parse(r.Each)
			if written && !quoted && err == nil && each.spellsQuery() {
				ways = append(ways, c.aside(r.Makers).mapped(from, each, separator))
			}
		}
	}
	for r, source := range c.recipes(t, uses) {
		if r.Separator != "" {
			source = &term{function: "join", args: []*term{source, {literal: r.Separator}}}
		}
		// Data that is only put side by side must still be one value where one belongs.
		sideBySide := source.calls("concat", 0) && len(source.args) > 1 && !source.spellsQuery()
		if r.Each == "" && (quoted || !sideBySide) {
			ways = append(ways, c.aside(r.Makers).pieces(source, quoted))
		}
	}
	return ways
}

var querySign = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)['"=<>(]|\b(?:eq|ne|gt|ge|lt|le|like)\b`) })

// spellsQuery reports whether the strings of a concat or an if hold a quote, a bracket or a comparison.
func (t *term) spellsQuery() bool {
	if text, ok := t.text(); ok {
		return querySign().MatchString(text)
	}
	return t.calls("concat", 0) && slices.ContainsFunc(t.args, (*term).spellsQuery) ||
		t.calls("if", 3) && slices.ContainsFunc(t.args[1:], (*term).spellsQuery)
}

// mapped compiles a Select whose results are joined.
func (c cutter) mapped(from, each *term, separator string) piecer {
	array, row := c.term(c.at, from).run, c.pieces(each, false)
	return func(env Env, pieces []splice.Piece) ([]splice.Piece, error) {
		v, err := array(env)
		items, _ := v.([]value.Value)
		for i := 0; i < len(items) && err == nil; i++ {
			if i > 0 {
				pieces = append(pieces, splice.Piece{Text: separator})
			}
			pieces, err = row(withItem{env, items[i]}, pieces)
		}
		return pieces, err
	}
}

// withItem is an Env within a Select.
type withItem struct {
	Env
	item value.Value
}

func (e withItem) Item() (value.Value, error) { return e.item, nil }
