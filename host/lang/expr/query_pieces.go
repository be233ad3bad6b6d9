package expr

import (
	"regexp"
	"strings"
	"sync"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/splice"
)

// cutter compiles the terms of a query to pieces, which keep the author's text apart from the run's data.
type cutter struct {
	*compiler
	at       place
	language splice.Language
	// recipesLeft bounds how many expressions of other steps one query follows, as those may read one another in a circle.
	recipesLeft *int
}

func (t *term) calls(function string, args int) bool {
	return strings.EqualFold(t.function, function) && len(t.steps) == 0 && (args == 0 || len(t.args) == args)
}

// joiner matches a text that ends one quoted value and begins the next, as ',' and ' or Name eq ' do.
var joiner = sync.OnceValue(func() *regexp.Regexp {
	const between = `\s*(?:[,)+|]|(?:or|and|union)\b)`
	return regexp.MustCompile(`(?i)^%?(?:'` + between + `[^']*'|"` + between + `[^"]*")%?$`)
})

// pieces compiles a term that stands in quotes or outside of them. Outside, the strings that it spells out are the
// author's own SQL, as in if(empty(x), 'NULL', concat(QUOTE, x, QUOTE)), where only x is data. In quotes they are data too.
func (c cutter) pieces(t *term, quoted bool) piecer {
	switch {
	case t.calls("concat", 0) && len(t.args) > 0:
		return c.concatenated(t.args, quoted)
	case t.calls("if", 3):
		return either(c.holds(t, c.term(c.at, t.args[0])), c.argument(t.args[1], quoted), c.argument(t.args[2], quoted))
	case t.calls("coalesce", 2) && quoted:
		missing := c.call(c.at.at(t.offset), "equals", []code{c.aside(c.makers).term(c.at, t.args[0]), constant(nil)})
		return either(missing.run, c.pieces(t.args[1], quoted), c.pieces(t.args[0], quoted))
	case t.calls("join", 2) || t.calls("replace", 3):
		if list := c.listed(t, quoted); list != nil {
			return list
		}
	case (t.calls("encodeUriComponent", 1) || t.calls("uriComponent", 1)) && c.language == splice.ODataURL && !quoted:
		if arg := t.args[0]; arg.calls("concat", 0) || arg.calls("if", 3) || isPlainRead(arg.function) {
			return c.verified(t, quoted, func([]Use) []piecer { return []piecer{percentEncoded(c.aside(c.makers).pieces(arg, quoted))} })
		}
	}
	return c.verified(t, quoted, func(uses []Use) []piecer { return c.remade(t, uses, quoted) })
}

func (c cutter) argument(arg *term, quoted bool) piecer {
	if text, ok := arg.text(); ok && (!quoted || joiner().MatchString(text)) {
		return authored(text)
	}
	return c.pieces(arg, quoted)
}

func (c cutter) concatenated(args []*term, quoted bool) piecer {
	parts := make([]piecer, len(args))
	quotes := 0
	for i, arg := range args {
		text, isText := arg.text()
		switch {
		case isText:
			parts[i] = c.argument(arg, quoted)
			quotes += strings.Count(text, "'") + strings.Count(text, `"`)
		default:
			parts[i] = c.pieces(arg, quoted || quotes%2 == 1)
		}
	}
	return inSequence(parts)
}

// holds evaluates the condition of an if, with that function's own check of its type.
func (c cutter) holds(t *term, condition code) evaluator {
	return c.call(c.at.at(t.offset), "if", []code{condition, constant(true), constant(false)}).run
}

func either(holds evaluator, then, otherwise piecer) piecer {
	return func(env Env, pieces []splice.Piece) ([]splice.Piece, error) {
		chosen, err := holds(env)
		switch {
		case err != nil:
			return nil, err
		case chosen == true:
			return then(env, pieces)
		}
		return otherwise(env, pieces)
	}
}

// listed compiles a join or replace that makes a list on purpose, so that each item is a piece. It gives nil for any other.
func (c cutter) listed(t *term, quoted bool) piecer {
	separator, _ := t.args[len(t.args)-1].text()
	if !joiner().MatchString(separator) {
		return nil
	}
	before := len(c.uses)
	list := c.term(c.at, t.args[0])
	if t.calls("replace", 3) {
		list = c.call(c.at.at(t.offset), "split", []code{list, c.term(c.at, t.args[1])})
	}
	run, piece := list.settled().run, c.blankPiece(t.args[0], c.uses[before:], quoted)
	return func(env Env, pieces []splice.Piece) ([]splice.Piece, error) {
		v, err := run(env)
		if err != nil {
			return nil, err
		}
		items, isArray := v.([]value.Value)
		if !isArray {
			return nil, c.at.at(t.offset).fail("join", faultf("the function 'join' expects an array, but the value is of type '%s'", value.TypeName(v)))
		}
		for i, item := range items {
			filled, err := c.fill(env, piece, item)
			if err != nil {
				return nil, err
			}
			if i > 0 {
				pieces = append(pieces, splice.Piece{Text: separator})
			}
			pieces = append(pieces, filled)
		}
		return pieces, nil
	}
}

// blankPiece gives all of a term's piece but its text. Outside of quotes, the operator's parameters count as the author's text.
func (c cutter) blankPiece(t *term, uses []Use, quoted bool) splice.Piece {
	return splice.Piece{Data: quoted || len(uses) == 0 || readsData(uses), Escapes: t.escapes() | c.makers.Escapes(uses), Offset: t.offset}
}

func (c cutter) fill(env Env, piece splice.Piece, v value.Value) (splice.Piece, error) {
	var err error
	piece.Text, err = env.Work().toText(v)
	if err == nil {
		err = env.Work().Spend(4 * int64(len(piece.Text))) // It is escaped, and then copied into a growing query.
	}
	if err != nil {
		return piece, c.at.at(piece.Offset).fail("concat", err)
	}
	return piece, nil
}

func percentEncoded(inner piecer) piecer {
	return func(env Env, pieces []splice.Piece) ([]splice.Piece, error) {
		from := len(pieces)
		pieces, err := inner(env, pieces)
		for i := from; i < len(pieces) && err == nil; i++ {
			var encoded value.Value
			encoded, err = Call(env, "encodeUriComponent", pieces[i].Text)
			pieces[i].Text = value.Text(encoded)
		}
		return pieces, err
	}
}
