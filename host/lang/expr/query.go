package expr

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/splice"
)

// CompileQueries is Compile for inputs of which some are queries. languageAt gives the language of the string
// at a path, or "". What @{...} puts into such a string is fitted to its place, by the rules of package splice.
// A string that is one expression is left as it is. escapesRead says how the author may have escaped what some calls read.
func CompileQueries(v value.Value, languageAt func(value.Path) splice.Language, escapesRead func([]Use) splice.Escapes) (*Template, error) {
	c := compiler{languageAt: languageAt, escapesRead: escapesRead}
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
	open := false
	for i, spot := range language.Survey(sketch) {
		before := len(c.uses)
		switch part := t.args[i]; {
		case !sketch[i].Data:
			parts = append(parts, authored(sketch[i].Text))
		case spot == splice.Quoted:
			parts = append(parts, c.dataPieces(at, part, true))
		default:
			parts = append(parts, c.barePieces(at, part))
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

func (t *term) calls(function string, args int) bool {
	return strings.EqualFold(t.function, function) && len(t.steps) == 0 && (args == 0 || len(t.args) == args)
}

// barePieces compiles a term that stands outside of quotes. The strings that it spells out are the author's own SQL,
// as in if(empty(x), 'NULL', concat(QUOTE, x, QUOTE)), where only x is data.
func (c *compiler) barePieces(at place, t *term) piecer {
	inner := func(arg *term) piecer {
		if text, ok := arg.text(); ok {
			return authored(text)
		}
		if t.calls("concat", 0) && !arg.calls("if", 3) {
			return c.dataPieces(at, arg, true)
		}
		return c.barePieces(at, arg)
	}
	switch {
	case t.calls("concat", 0) && len(t.args) > 0:
		parts := make([]piecer, len(t.args))
		for i, arg := range t.args {
			parts[i] = inner(arg)
		}
		return inSequence(parts)
	case t.calls("if", 3):
		holds := c.call(at.at(t.offset), "if", []code{c.term(at, t.args[0]), constant(true), constant(false)}).run
		then, otherwise := inner(t.args[1]), inner(t.args[2])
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
	return c.dataPieces(at, t, false)
}

// listSeparator is what ends one quoted value and begins the next.
var listSeparator = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^'\s*,\s*N?'$`) })

// dataPieces compiles a term whose result is data. A join or replace that puts quote, comma, quote between items
// makes a list on purpose, so each item is a piece. Outside of quotes, the operator's parameters count as the author's text.
func (c *compiler) dataPieces(at place, t *term, mayBeQuoted bool) piecer {
	var separator string
	if t.calls("join", 2) || t.calls("replace", 3) {
		separator, _ = t.args[len(t.args)-1].text()
	}
	before, isList := len(c.uses), listSeparator().MatchString(separator)
	var result code
	switch {
	case !isList:
		result = c.term(at, t)
	case len(t.args) == 2:
		result = c.term(at, t.args[0])
	default:
		result = c.call(at.at(t.offset), "split", []code{c.term(at, t.args[0]), c.term(at, t.args[1])})
	}
	uses, source := c.uses[before:], t
	if isList {
		source = t.args[0]
	}
	escapes := source.escapes() | c.escapesRead(uses)
	isData, run := mayBeQuoted || len(uses) == 0 || readsData(uses), result.settled().run
	return func(env Env, pieces []splice.Piece) ([]splice.Piece, error) {
		v, err := run(env)
		if err != nil {
			return nil, err
		}
		items, isArray := v.([]value.Value)
		if !isList {
			items = []value.Value{v}
		} else if !isArray {
			return nil, at.at(t.offset).fail("join", faultf("the function 'join' expects an array, but the value is of type '%s'", value.TypeName(v)))
		}
		for i, item := range items {
			text, err := env.Work().toText(item)
			if err == nil {
				err = env.Work().Spend(4 * int64(len(text))) // It is escaped, and then copied into a growing query.
			}
			if err != nil {
				return nil, at.at(t.offset).fail("concat", err)
			}
			if i > 0 {
				pieces = append(pieces, splice.Piece{Text: separator})
			}
			pieces = append(pieces, splice.Piece{Text: text, Data: isData, Escapes: escapes, Offset: t.offset})
		}
		return pieces, nil
	}
}
