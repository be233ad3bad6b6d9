package xmldoc

import (
	"fmt"
	"slices"
	"strings"
)

const (
	maxPathBytes = 128 << 10
	maxPathDepth = 200
)

// compiler reads an XPath by recursive descent. It borrows the XML parser's cursor and errors.
type compiler struct {
	parser
	depth int
	// positional notes that the predicate being read has called position() or last().
	positional bool
}

func compile(source string) (_ *expr, err error) {
	defer catch(&err)
	if len(source) > maxPathBytes {
		return nil, fmt.Errorf("it is longer than %d bytes", maxPathBytes)
	}
	c := compiler{parser: parser{src: source}}
	e := c.expression()
	c.skipSpace()
	if c.pos < len(source) {
		c.expected("an operator or the end")
	}
	return e, nil
}

// token skips space, and then s if it comes next. A word must come whole.
func (c *compiler) token(s string) bool {
	c.skipSpace()
	return (!isNameChar(rune(s[0]), true) || c.peekName() == s) && c.accept(s)
}

func (c *compiler) mustToken(s string) {
	c.skipSpace()
	c.expect(s)
}

func (c *compiler) peekName() string { return c.src[c.pos : c.pos+nameLength(c.src[c.pos:])] }

// nameBefore returns the name that comes next, if what follows it is s.
func (c *compiler) nameBefore(s string) string {
	c.skipSpace()
	if name := c.peekName(); strings.HasPrefix(strings.TrimLeft(c.src[c.pos+len(name):], xmlSpace), s) {
		return name
	}
	return ""
}

var precedence = [][]string{{"or"}, {"and"}, {"=", "!="}, {"<=", ">=", "<", ">"}, {"+", "-"}, {"*", "div", "mod"}}

func (c *compiler) expression() *expr {
	c.depth++
	if c.depth > maxPathDepth {
		c.failAt(c.pos, "it is nested more than %d levels deep", maxPathDepth)
	}
	e := c.operators(0)
	c.depth--
	return e
}

func (c *compiler) operators(level int) *expr {
	if level == len(precedence) {
		return c.unary()
	}
	left := c.operators(level + 1)
	for {
		i := slices.IndexFunc(precedence[level], c.token)
		if i < 0 {
			return left
		}
		left = binaryOperator(precedence[level][i], left, c.operators(level+1))
	}
}

func (c *compiler) unary() *expr {
	sign, signed := 1.0, false
	for c.token("-") {
		sign, signed = -sign, true
	}
	e := c.union()
	if !signed {
		return e
	}
	return numberExpr(func(f focus) float64 { return sign * e.number(f) })
}

func (c *compiler) union() *expr {
	c.skipSpace()
	start := c.pos
	parts := []*expr{c.pathExpr()}
	for c.token("|") {
		parts = append(parts, c.pathExpr())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	for _, part := range parts {
		c.needNodes(part, start, "|")
	}
	return nodeSetExpr(c.src[start:c.pos], func(f focus) nodeSet {
		var all []nodeID
		for _, part := range parts {
			all = f.bounded(append(all, part.nodes(f)...))
		}
		f.spend(len(all))
		return tidy(all)
	})
}

func (c *compiler) needNodes(e *expr, pos int, user string) {
	if e.typ != nodeSetType {
		c.failAt(pos, "%s works only on nodes", user)
	}
}

// pathBuilder is a path being read, which began at offset from.
type pathBuilder struct {
	path
	*compiler
	from int
}

func (b *pathBuilder) add(end int, apply func(input) nodeSet) {
	b.stages = append(b.stages, stage{b.src[b.from:end], apply})
}

func (c *compiler) pathExpr() *expr {
	c.skipSpace()
	b := &pathBuilder{compiler: c, from: c.pos}
	b.start = c.primary()
	switch {
	case b.start != nil:
		c.skipSpace()
		if !c.at("[") && !c.at("/") {
			return b.start
		}
		c.needNodes(b.start, c.pos, c.src[c.pos:c.pos+1])
		// A stage of its own gives the set a name, under which to index it.
		b.add(c.pos, func(in input) nodeSet { return in.set })
		for _, p := range c.predicates() {
			b.add(p.end, p.overSet)
		}
	case c.at("/"):
		b.absolute = true
		if rest := strings.TrimLeft(c.src[c.pos+1:], xmlSpace); !c.at("//") && !startsStep(rest) {
			c.pos++
		}
	default:
		b.step(false)
	}
	for c.token("/") {
		b.step(c.accept("/"))
	}
	p := b.path
	return nodeSetExpr(c.src[b.from:c.pos], p.evaluate)
}

func startsStep(s string) bool { return nameLength(s) > 0 || s != "" && strings.Contains(".@*", s[:1]) }

// step reads a step, which follows "//" if anywhere is set.
func (b *pathBuilder) step(anywhere bool) {
	slashes := b.pos
	s := b.axisAndTest()
	testEnd := b.pos
	predicates := b.predicates()
	amongSiblings := s.axis == childAxis || s.axis == attributeAxis
	if anywhere && s.axis == childAxis {
		s.axis = descendantAxis
	} else if anywhere {
		b.add(slashes, step{descendantOrSelfAxis, nodeTest{kinds: anyKind}}.fromAll)
	}
	if !amongSiblings && slices.ContainsFunc(predicates, func(p predicate) bool { return p.positional }) {
		b.add(b.pos, s.fromEach(predicates))
		return
	}
	b.add(testEnd, s.fromAll)
	for _, p := range predicates {
		b.add(p.end, p.overSiblings)
	}
}

var kindTests = map[string]uint8{
	"node": anyKind, "text": 1 << textNode, "comment": 1 << commentNode, "processing-instruction": 1 << instructionNode,
}

func (c *compiler) axisAndTest() step {
	a := childAxis
	switch name := c.nameBefore("::"); {
	case c.accept(".."):
		return step{parentAxis, nodeTest{kinds: anyKind}}
	case c.accept("."):
		return step{selfAxis, nodeTest{kinds: anyKind}}
	case c.accept("@"):
		a = attributeAxis
	case name != "":
		i := slices.Index(axisNames, name)
		if i < 0 {
			c.failAt(c.pos, "there is no axis %s::", name)
		}
		a = axis(i)
		c.until("::", "axis")
	}
	return step{a, c.nodeTest(a)}
}

func (c *compiler) nodeTest(a axis) nodeTest {
	if name := c.nameBefore("("); kindTests[name] != 0 {
		test := nodeTest{kinds: kindTests[name]}
		c.until("(", "test")
		c.skipSpace()
		if name == "processing-instruction" && !c.at(")") {
			test.name = c.quoted()
		}
		c.mustToken(")")
		return test
	}
	test := nodeTest{kinds: 1 << a.principal()}
	if c.accept("*") {
		return test
	}
	name := c.peekName()
	if name == "" {
		c.expected("a name, *, text or a number")
	}
	if strings.HasPrefix(c.src[c.pos+len(name):], ":") && name != "xml" {
		c.failAt(c.pos, "the prefix %s cannot be bound here; write *[local-name()='...'] instead", name)
	}
	test.name = c.qualifiedName()
	return test
}

func (c *compiler) predicates() []predicate {
	var list []predicate
	outer := c.positional
	for c.token("[") {
		c.positional = false
		e := c.expression()
		c.mustToken("]")
		list = append(list, predicate{e, c.positional || e.typ == numberType, c.pos})
	}
	c.positional = outer
	return list
}

// primary returns nil if a location path comes next.
func (c *compiler) primary() *expr {
	var e *expr
	rest := c.src[c.pos:]
	digits := rest[:len(rest)-len(strings.TrimLeft(rest, ".0123456789"))]
	switch name := c.nameBefore("("); {
	case c.accept("("):
		e = c.expression()
		c.mustToken(")")
	case c.at("$"):
		c.failAt(c.pos, "there are no variables; build the XPath with concat()")
	case c.at("'") || c.at(`"`):
		text := c.quoted()
		e = stringExpr(func(focus) string { return text })
		e.literal = true
	case strings.Trim(digits, ".") != "":
		if strings.Count(digits, ".") > 1 {
			c.failAt(c.pos, "%s is not a number", digits)
		}
		c.pos += len(digits)
		number := toNumber(digits)
		e = numberExpr(func(focus) float64 { return number })
		e.literal = true
	case name != "" && kindTests[name] == 0:
		e = c.call(name)
	}
	return e
}

func (c *compiler) call(name string) *expr {
	start := c.pos
	fn, ok := functions()[name]
	if !ok {
		c.failAt(start, "XPath 1.0 has no function %s()", name)
	}
	c.until("(", "call")
	var args []*expr
	for !c.token(")") {
		if len(args) > 0 && !c.token(",") {
			c.expected("',' or ')'")
		}
		args = append(args, c.expression())
	}
	if len(args) < fn.least || len(args) > fn.most {
		c.failAt(start, "%s() cannot take %d arguments", name, len(args))
	}
	if fn.onNodes && len(args) > 0 {
		c.needNodes(args[0], start, name+"()")
	}
	c.positional = c.positional || name == "position" || name == "last"
	return fn.build(args)
}
