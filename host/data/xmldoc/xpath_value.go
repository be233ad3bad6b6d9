package xmldoc

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/braidhost/braid/host/data/value"
)

// nodeSet is sorted and has no duplicates. Sets are shared, so never changed.
type nodeSet = []nodeID

// focus is XPath's context: a node, and its position among those being filtered.
type focus struct {
	*query
	node           nodeID
	position, size int32
}

type valueType uint8

const (
	nodeSetType valueType = iota
	stringType
	numberType
	booleanType
)

// expr is a compiled expression. Its type is known when compiling, so it has a function for
// each conversion and no value is ever boxed.
type expr struct {
	typ    valueType
	nodes  func(focus) nodeSet // only for a node set
	text   func(focus) string
	number func(focus) float64
	truth  func(focus) bool

	literal bool   // it can be evaluated without a focus
	source  string // only for a node set
	// For "path = literal", the two sides, so that an index can answer it.
	key, wanted *expr
}

func nodeSetExpr(source string, nodes func(focus) nodeSet) *expr {
	e := stringExpr(func(f focus) string {
		if set := nodes(f); len(set) > 0 {
			return f.valueOf(set[0])
		}
		return ""
	})
	e.typ, e.nodes, e.source = nodeSetType, nodes, source
	e.truth = func(f focus) bool { return len(nodes(f)) > 0 }
	return e
}

func stringExpr(text func(focus) string) *expr {
	return &expr{
		typ: stringType, text: text,
		number: func(f focus) float64 { return toNumber(text(f)) },
		truth:  func(f focus) bool { return text(f) != "" },
	}
}

func numberExpr(number func(focus) float64) *expr {
	return &expr{
		typ: numberType, number: number,
		text:  func(f focus) string { return value.Text(number(f) + 0) }, // adding 0 turns -0 into 0
		truth: func(f focus) bool { return math.Abs(number(f)) > 0 },
	}
}

func booleanExpr(truth func(focus) bool) *expr {
	return &expr{
		typ: booleanType, truth: truth,
		text:   func(f focus) string { return strconv.FormatBool(truth(f)) },
		number: func(f focus) float64 { return oneIf(truth(f)) },
	}
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// toNumber takes digits with a sign and a point. Anything else, an exponent included, is NaN.
func toNumber(s string) float64 {
	s = strings.Trim(s, xmlSpace)
	if strings.Trim(s, "+-.0123456789") == "" {
		if f, err := strconv.ParseFloat(s, 64); err == nil {
			return f
		}
	}
	return math.NaN()
}

func binaryOperator(op string, left, right *expr) *expr {
	a, b := left.number, right.number
	switch op {
	case "or":
		return booleanExpr(func(f focus) bool { return left.truth(f) || right.truth(f) })
	case "and":
		return booleanExpr(func(f focus) bool { return left.truth(f) && right.truth(f) })
	case "+":
		return numberExpr(func(f focus) float64 { return a(f) + b(f) })
	case "-":
		return numberExpr(func(f focus) float64 { return a(f) - b(f) })
	case "*":
		return numberExpr(func(f focus) float64 { return a(f) * b(f) })
	case "div":
		return numberExpr(func(f focus) float64 { return a(f) / b(f) })
	case "mod":
		return numberExpr(func(f focus) float64 { return math.Mod(a(f), b(f)) })
	}
	return comparison(op, left, right)
}

var comparisons = map[string]func(a, b float64) bool{
	"=":  func(a, b float64) bool { return a == b },
	"!=": func(a, b float64) bool { return a != b },
	"<":  func(a, b float64) bool { return a < b },
	"<=": func(a, b float64) bool { return a <= b },
	">":  func(a, b float64) bool { return a > b },
	">=": func(a, b float64) bool { return a >= b },
}

var mirrored = strings.NewReplacer("<", ">", ">", "<")

// comparison follows section 3.4 of XPath 1.0.
func comparison(op string, left, right *expr) *expr {
	if right.typ == nodeSetType && left.typ != nodeSetType {
		return comparison(mirrored.Replace(op), right, left)
	}
	holds, equality := comparisons[op], op == "=" || op == "!="
	either := func(t valueType) bool { return left.typ == t || right.typ == t }
	switch {
	case either(booleanType) && (equality || left.typ == nodeSetType):
		return booleanExpr(func(f focus) bool { return holds(oneIf(left.truth(f)), oneIf(right.truth(f))) })
	case right.typ == nodeSetType:
		return booleanExpr(func(f focus) bool { return f.compareSets(op, left.nodes(f), right.nodes(f)) })
	case left.typ == nodeSetType:
		e := booleanExpr(anyNode(op, left, right))
		if op == "=" && right.literal {
			e.key, e.wanted = left, right
		}
		return e
	case equality && !either(numberType):
		equal := op == "="
		return booleanExpr(func(f focus) bool { return (left.text(f) == right.text(f)) == equal })
	}
	return booleanExpr(func(f focus) bool { return holds(left.number(f), right.number(f)) })
}

// anyNode compares each node of a set with a string or a number.
func anyNode(op string, set, other *expr) func(focus) bool {
	if equal := op == "="; other.typ == stringType && (equal || op == "!=") {
		return func(f focus) bool {
			text := other.text(f)
			return slices.ContainsFunc(set.nodes(f), func(n nodeID) bool { return (f.valueOf(n) == text) == equal })
		}
	}
	holds := comparisons[op]
	return func(f focus) bool {
		number := other.number(f)
		return slices.ContainsFunc(set.nodes(f), func(n nodeID) bool { return holds(toNumber(f.valueOf(n)), number) })
	}
}

// compareSets reports whether op holds for any pair of nodes, without trying every pair.
func (q *query) compareSets(op string, left, right nodeSet) bool {
	if len(left) == 0 || len(right) == 0 {
		return false
	}
	switch op {
	case "=":
		if len(left) > len(right) {
			left, right = right, left
		}
		values := map[string]bool{}
		for _, n := range left {
			values[q.valueOf(n)] = true
		}
		return slices.ContainsFunc(right, func(n nodeID) bool { return values[q.valueOf(n)] })
	case "!=":
		first := q.valueOf(left[0])
		differs := func(n nodeID) bool { return q.valueOf(n) != first }
		return slices.ContainsFunc(right, differs) || slices.ContainsFunc(left, differs)
	}
	leftLow, leftHigh := q.bounds(left)
	rightLow, rightHigh := q.bounds(right)
	return comparisons[op](leftLow, rightHigh) || comparisons[op](leftHigh, rightLow)
}

// bounds returns the least and greatest number in a set, or NaN if it has none.
func (q *query) bounds(set nodeSet) (low, high float64) {
	low, high = math.NaN(), math.NaN()
	for _, n := range set {
		number := toNumber(q.valueOf(n))
		if number < low || math.IsNaN(low) {
			low = number
		}
		if number > high || math.IsNaN(high) {
			high = number
		}
	}
	return low, high
}
