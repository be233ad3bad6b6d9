package expr

import (
	"errors"
	"slices"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/splice"
)

// CompileQueries is Compile for inputs of which some are queries. languageAt gives the language of the string
// at a path, or "". What @{...} puts into such a string is fitted to its place, by the rules of package splice.
// A string that is one expression is left as it is. makers says how the author has made what it reads.
func CompileQueries(v value.Value, languageAt func(value.Path) splice.Language, makers Makers) (*Template, error) {
	c := compiler{languageAt: languageAt, makers: makers}
	return c.finish(c.value(v))
}

// Unguarded lists the queries in which data of the run is taken as query text: the whole of it, or a whole clause.
func (t *Template) Unguarded() []value.Path { return t.unguarded }

// piecer adds the pieces that a term gives to a query.
type piecer func(Env, []splice.Piece) ([]splice.Piece, error)

// query compiles a string that holds a query.
func (c *compiler) query(at place, t *term, language splice.Language) code {
	// An interpolation is a call of concat that starts at offset 0, where the author's text has offset 0 too.
	if t.function == "" || t.offset > 0 || len(t.args) == 1 {
		before := len(c.uses)
		whole := c.term(at, t)
		if readsData(c.uses[before:]) {
			c.unguarded = append(c.unguarded, at.path)
		}
		return whole
	}
	sketch := make([]splice.Piece, len(t.args))
	for i, part := range t.args {
		sketch[i].Text, _ = part.text()
		sketch[i].Data = part.offset > 0
	}
	var parts []piecer
	open, cut := false, cutter{c, at, language, new(mostRecipes)}
	for i, spot := range language.Survey(sketch) {
		before := len(c.uses)
		switch part := t.args[i]; {
		case !sketch[i].Data:
			parts = append(parts, authored(sketch[i].Text))
		case spot == splice.Quoted:
			parts = append(parts, cut.pieces(part, true))
		default:
			parts = append(parts, cut.pieces(part, false))
			open = open || spot == splice.Open && readsData(c.uses[before:])
		}
	}
	if open {
		c.unguarded = append(c.unguarded, at.path)
	}
	all := inSequence(parts)
	return code{run: func(env Env) (value.Value, error) {
		pieces, err := all(env, make([]splice.Piece, 0, len(parts)))
		if err != nil {
			return nil, err
		}
		text, err := language.Join(pieces)
		if misfit, ok := errors.AsType[*splice.Error](err); ok {
			return nil, at.at(misfit.Piece.Offset).fail("", faultf("%s cannot go into the query: %s", private(misfit.Piece.Text), misfit.Reason))
		}
		return text, err
	}}
}

// readsData reports whether any use reads what a run was given, and not only what its operator set.
func readsData(uses []Use) bool {
	return slices.ContainsFunc(uses, func(u Use) bool { return u.Function != "parameters" && u.Function != "appsetting" })
}

func authored(text string) piecer {
	return func(_ Env, pieces []splice.Piece) ([]splice.Piece, error) {
		return append(pieces, splice.Piece{Text: text}), nil
	}
}

func inSequence(parts []piecer) piecer {
	return func(env Env, pieces []splice.Piece) (_ []splice.Piece, err error) {
		size := 0
		for _, part := range parts {
			before := len(pieces)
			pieces, err = part(env, pieces)
			if err != nil {
				return nil, err
			}
			for _, piece := range pieces[before:] {
				size += len(piece.Text)
			}
			if size > maxBytes {
				return nil, place{}.fail("concat", errTooLong)
			}
		}
		return pieces, nil
	}
}
