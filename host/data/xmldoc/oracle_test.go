package xmldoc

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/antchfx/xmlquery"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/test/testkit"
)

// generator makes documents whose elements are numbered by the attribute n, and queries on them.
type generator struct {
	*rand.Rand
	elements int
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) document(width int) string {
	return `<r xmlns:p="urn:p">` + g.content(width, 3) + "</r>"
}

func (g *generator) content(width, depth int) (out string) {
	for range width {
		g.elements++
		name := g.pick("a", "a", "b", "c", "p:a")
		out += fmt.Sprintf(`<%s n="%d"%s>`, name, g.elements,
			g.pick("", "", ` k="1"`, ` k='2'`, ` k="x" p:k="1"`, ` k="1.0"`, ` xmlns="urn:d"`, ` xmlns:p="urn:q"`))
		out += g.pick("", "1", "2", " 3 ", "x", "é&amp;&#65;", "<!--c-->")
		out += g.content(g.IntN(depth+1), depth-1) + "</" + name + ">"
	}
	return out
}

func (g *generator) step(depth int) string {
	axis := g.pick("", "", "", "", "", "", "descendant::", "descendant-or-self::", "parent::", "ancestor::",
		"ancestor-or-self::", "following-sibling::", "preceding-sibling::", "following::", "preceding::", "self::")
	if depth < 2 && (axis == "following::" || axis == "preceding::") {
		axis = ""
	}
	out := axis + g.pick("a", "a", "b", "*", "*", "*", "node()", "text()")
	for depth > 0 && g.IntN(5) < 2 {
		out += "[" + g.predicate(depth-1) + "]"
	}
	return out
}

func (g *generator) relative(depth int) string {
	out := g.step(depth)
	for g.IntN(3) == 0 {
		out += g.pick("/", "/", "//", "/../") + g.step(depth)
	}
	return out
}

func (g *generator) operand(depth int) string {
	path := g.relative(depth)
	return g.pick("@k", "@k", "@*", ".", "1", "2", "'1'", "'x'", "true()", "position()", "last()", "@n mod 3", "/r/a/@k",
		path, path+"/@k", "count("+path+")", "name("+path+")", "string-length()", "normalize-space()")
}

func (g *generator) predicate(depth int) string {
	compared := g.operand(depth) + g.pick("=", "=", "!=", "<", ">=") + g.operand(depth)
	return g.pick("1", "2", "last()", "local-name()='a'", "namespace-uri()='urn:p'", "@k='1'", "@k=1", "a='x'",
		g.operand(depth), compared, compared, compared, "not("+compared+") or @k", "contains(., "+g.operand(depth)+")")
}

func (g *generator) path() string {
	path := g.pick("//", "//", "/r/", "r/") + g.relative(2)
	return g.pick(path, path, path, path+g.pick("/@k", "//@*", "/@*[2]"), path+" | //"+g.relative(2), "("+path+")["+g.predicate(1)+"]")
}

// The wide documents are large enough for the memo and its indexes to answer.
func TestXPathAgreesWithLibxml2(t *testing.T) {
	xmllint := testkit.Need(t, "xmllint")
	for seed := range uint64(40) {
		g := generator{Rand: rand.New(rand.NewPCG(seed, 1))}
		source := g.document([]int{3, 5, 8, 40}[seed%4])
		var probes []string
		for range 80 {
			probes = append(probes, strings.ReplaceAll("concat(count(#), ' ', sum((#)/@n), ' ', name((#)[last()]), ' ', #)", "#", g.path()))
		}
		cmd := exec.Command(xmllint, "--xpath", "concat("+strings.Join(probes, ",'~',")+",'~')", "-")
		cmd.Stdin = strings.NewReader(source)
		answers := strings.Split(string(testkit.Must(cmd.Output())), "~")
		doc := testkit.Must(uncached.Normalize(source))
		for i, probe := range probes {
			if got := testkit.Must(ask(doc, probe)); got != answers[i] {
				t.Errorf("seed %d: %s\n got %.80q\nwant %.80q", seed, probe[:strings.Index(probe, ", ' '")], got, answers[i])
			}
		}
	}
}

// Each hit, read on its own by xmlquery, must hold what xmlquery finds in the whole document.
func TestHitsAgreeWithXmlquery(t *testing.T) {
	describe := func(top *xmlquery.Node) (out string) {
		for _, n := range xmlquery.Find(top, "descendant-or-self::*") {
			out += fmt.Sprintf("{%s}%s=%q", n.NamespaceURI, n.Data, n.InnerText())
			for _, a := range n.Attr {
				if a.Name.Space != "xmlns" && a.Name.Local != "xmlns" {
					out += fmt.Sprintf(" {%s}%s=%q", a.NamespaceURI, a.Name.Local, a.Value)
				}
			}
		}
		return out
	}
	for seed := range uint64(50) {
		g := generator{Rand: rand.New(rand.NewPCG(seed, 2))}
		source := g.document(4)
		want := xmlquery.Find(testkit.Must(xmlquery.Parse(strings.NewReader(source))), "//*")
		hits := testkit.Must(ask(testkit.Must(uncached.Normalize(source)), "//*")).([]value.Value)
		if len(hits) != len(want) {
			t.Fatalf("seed %d: %d hits, want %d", seed, len(hits), len(want))
		}
		for i, hit := range hits {
			if got := describe(testkit.Must(xmlquery.Parse(strings.NewReader(value.Text(hit))))); got != describe(want[i]) {
				t.Fatalf("seed %d: %s\n got %s\nwant %s", seed, value.Text(hit), got, describe(want[i]))
			}
		}
	}
}
