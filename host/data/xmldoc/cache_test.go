package xmldoc

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"weak"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/test/testkit"
)

const splitPath = `//*[local-name()="PurchaseOrder" and namespace-uri()="http://www.adventure-works.com"]`

var uncached *Cache

func ask(doc value.Value, path string) (value.Value, error) { return uncached.XPath(doc, path) }

// batch makes orders of about 500 bytes each.
func batch(orders int) string {
	var b strings.Builder
	b.WriteString(`<?xml version="1.0"?>` + "\n" + `<PurchaseOrders xmlns="http://www.adventure-works.com">`)
	for i := range orders {
		fmt.Fprintf(&b, `
  <PurchaseOrder Number="%d" Date="2030-01-20">
    <Address Type="Shipping">
      <Name>Customer %[1]d</Name>
      <Street>12 Quay Road</Street>
      <City>Leith</City>
    </Address>
    <Notes>Ring twice &amp; wait.</Notes>
    <Items>
      <Item Part="872-AA"><Product>Rope</Product><Quantity>1</Quantity><Price>148.95</Price></Item>
      <Item Part="926-AA"><Product>Lamp</Product><Quantity>2</Quantity><Price>39.98</Price></Item>
    </Items>
  </PurchaseOrder>`, i+1)
	}
	return b.String() + "\n</PurchaseOrders>"
}

func TestEachKindOfSourceIsParsedOnce(t *testing.T) {
	text := batch(50)
	body := value.NewContent("application/xml", []byte(text))
	spelledOut, _ := value.AsObject(body)
	for _, source := range []value.Value{text, body, spelledOut, testkit.Must(uncached.ToJSON(body))} {
		var c Cache
		split := func() (*value.Content, []value.Value) {
			doc := testkit.Must(c.Normalize(source))
			return doc, testkit.Must(c.XPath(doc, splitPath)).([]value.Value)
		}
		first, _ := split()
		if again, hits := split(); again != first || len(hits) != 50 {
			t.Errorf("%T was parsed again, or gave %d orders", source, len(hits))
		}
		if n := testing.AllocsPerRun(5, func() { split() }); n > 4 {
			t.Errorf("%T: a repeated query makes %v allocations", source, n)
		}
	}
}

func TestQueriesThatDifferInALoopShareTheirWork(t *testing.T) {
	const orders = 1000
	d := testkit.Must(parse(batch(orders)))
	for _, pattern := range []string{
		"/*/*[%d]/@Number", "(" + splitPath + ")[%d]/@Number", splitPath + "[%d]/@Number",
		"//*[@Number='%d']/@Number", splitPath + "[@Number=%d]/@Number", "/*/*[*/*='Customer %d']/@Number",
	} {
		q := query{document: d, allowance: 30 * len(d.nodes)}
		for i := 1; i <= orders; i++ {
			path := fmt.Sprintf(pattern, i)
			if got, err := q.run(testkit.Must(compile(path)), path); err != nil || show(got) != fmt.Sprintf("[%d]", i) {
				t.Fatalf("%s: got %s, %v", path, show(got), err)
			}
		}
	}
}

func TestSiblingQueriesAreLinear(t *testing.T) {
	d := testkit.Must(parse(batch(2000)))
	for path, want := range map[string]float64{
		"count(/*/*/following-sibling::*)":                                  1999,
		"count(/*/*/preceding-sibling::*[local-name()='PurchaseOrder'][1])": 1999,
		"count(/*/*/following::*[@Number] | /*/*/preceding::*[@Number])":    2000,
		"count(/*/*[position() > last() - 3])":                              3,
		"count(/*/*[@Number = /*/*[7]/@Number])":                            1,
	} {
		q := query{document: d, allowance: 10 * len(d.nodes)}
		if got, err := q.run(testkit.Must(compile(path)), path); got != want {
			t.Errorf("%s: got %v, %v", path, got, err)
		}
	}
}

func TestALargeDocumentOutlastsManySmallOnes(t *testing.T) {
	var c Cache
	table := batch(500)
	first := testkit.Must(c.load(table))
	for range 3 {
		for range 100 {
			testkit.Must(c.load(batch(10)))
		}
		if testkit.Must(c.load(table)) != first {
			t.Fatal("the document in use was dropped")
		}
	}
	if len(c.entries) > 2*creditTimes {
		t.Errorf("%d entries are kept", len(c.entries))
	}
}

func TestAnIndexIsHeldOnlyOnceItHasBeenMissed(t *testing.T) {
	var c Cache
	text := batch(100)
	survives := func(then func()) bool {
		index := weak.Make(testkit.Must(c.load(text)))
		c.Rest()
		then()
		runtime.GC()
		return index.Value() != nil
	}
	if first, second, released := survives(func() {}), survives(func() {}), survives(c.Release); first || !second || released {
		t.Errorf("kept after the first use: %v; the second: %v; a release: %v", first, second, released)
	}
}

func TestADocumentThatIsReadInTwoPassesGivesTheSame(t *testing.T) {
	padding := strings.Repeat("x", value.MaxParsed)
	doc := testkit.Must(uncached.Normalize("<?xml version='1.0'?>\r\n<r xmlns='u'>\r\n <p>" + padding + "</p>\r\n <o n='1'/>\r\n</r>"))
	if got := value.Text(testkit.Must(ask(doc, "/*/*[@n]")).([]value.Value)[0]); got != `<o n="1" xmlns="u" />` || doc.Size() != int64(len(padding)+len(`<?xml version="1.0"?><r xmlns="u"><p></p><o n="1" /></r>`)) {
		t.Errorf("the order is %s, in a document of %d bytes and the padding", got, doc.Size()-int64(len(padding)))
	}
}

func TestACheckedDocumentIsNotParsedAgain(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var door, run Cache
	text := batch(50)
	testkit.Check(door.Check(text))
	run.Adopt(&door)
	if bytes := run.ParseBytes(text); bytes != 0 {
		t.Errorf("the run would take %d bytes to parse it", bytes)
	}
}

func TestLongParsingCanBeStopped(t *testing.T) {
	stop := errors.New("stop")
	c := Cache{Spend: func(int64) error { return stop }}
	if _, err := c.Normalize(batch(5000)); !errors.Is(err, stop) {
		t.Errorf("got %v", err)
	}
}

func TestTheOrdersOfABatchAreNotCopied(t *testing.T) {
	const orders = 2000
	q := query{document: testkit.Must(parse(batch(orders))), allowance: maxWork}
	set := testkit.Must(compile(splitPath)).nodes(focus{&q, root, 1, 1})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	hits, _ := q.results(set)
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / orders; each > 110 {
		t.Errorf("an order takes %d bytes beside the batch", each)
	}
	last := hits.([]value.Value)[orders-1].(*value.Content)
	whole := string(last.Bytes())
	if !strings.HasPrefix(whole, `<PurchaseOrder Number="2000" Date="2030-01-20" xmlns="http://www.adventure-works.com"><Address`) || last.Size() != int64(len(whole)) {
		t.Errorf("the last order is %s, of size %d", whole, last.Size())
	}
	for from := range 100 {
		if got := string(last.Slice(int64(from), int64(from+30)).Bytes()); got != whole[from:from+30] {
			t.Fatalf("from byte %d it reads %q", from, got)
		}
	}
}

func BenchmarkSplit(b *testing.B) {
	for _, orders := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(orders), func(b *testing.B) {
			text := batch(orders)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				q := query{document: testkit.Must(parse(text)), allowance: maxWork}
				testkit.Must(q.run(testkit.Must(compiled(splitPath)), splitPath))
			}
		})
	}
}

func BenchmarkOrder(b *testing.B) {
	order := testkit.Must(ask(testkit.Must(uncached.Normalize(batch(1))), splitPath)).([]value.Value)[0]
	b.Run("xpath", func(b *testing.B) {
		for b.Loop() {
			testkit.Must(ask(testkit.Must(uncached.Normalize(order)), `string(/*/*[local-name()="Address"]/*[local-name()="Name"])`))
		}
	})
	b.Run("json", func(b *testing.B) {
		for b.Loop() {
			testkit.Must(uncached.ToJSON(order))
		}
	})
}

func TestParseBytesCoversTheIndexOnce(t *testing.T) {
	for _, item := range []string{"<i/>x", "<a>x</a>", `<a b="1"/>`} {
		text := "<r>" + strings.Repeat(item, 10_000) + "</r>"
		var c Cache
		announced := c.ParseBytes(text)
		d, err := c.load(text)
		if err != nil {
			t.Fatal(err)
		}
		if taken := int64(cap(d.nodes)*nodeBytes + len(d.text)); taken > announced {
			t.Errorf("%s took %d bytes, and %d were announced", item, taken, announced)
		}
		if again := c.ParseBytes(text); again != 0 {
			t.Errorf("%s is parsed, yet %d more bytes are announced", item, again)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	text := testkit.Must(parse(batch(10_000))).text
	for name, read := range map[string]func(string) (*document, error){"check": check, "parse": parse} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				testkit.Must(read(text))
			}
		})
	}
}
