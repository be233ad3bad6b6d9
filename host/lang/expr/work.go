package expr

import (
	"strings"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/data/xmldoc"
)

// Work is what one run keeps from one evaluation to the next: what it has spent, and what spares a
// loop from doing the same work again. Nothing in it is shared between runs. The zero Work is ready,
// and a nil one keeps and counts nothing.
type Work struct {
	// Meter, unless it is nil, is told of the work every few milliseconds and before each large allocation.
	Meter Meter

	// total only grows. metered is what it was when Meter was last told.
	total, metered cost
	growth
	xml xmldoc.Cache

	// The rest is kept only while evaluations repeat.
	repeating bool
	results   map[*invariant]*keptResult
	// marks holds, for a string, the units before each multiple of markEvery bytes.
	marks   recent[byte, []int]
	indexes recent[value.Value, itemIndex]
	keys    map[*match]*keyIndex
}

// Meter is the place at which long work can be held up or stopped.
type Meter interface {
	// Spend is given the bytes that have been, or are about to be, allocated since the last call. Its error ends the evaluation.
	Spend(bytes int64) error
}

// cost is an amount of work.
type cost struct {
	// bytes is memory allocated, and effort bytes passed over, which stands for time.
	bytes, effort int64
}

const (
	// callEffort is the effort of any call, apart from its arguments.
	callEffort = 256
	// The Meter is told when this much has been spent.
	meterBytes  = 256 << 10
	meterEffort = 1 << 20
)

// The bytes that an item, a member, and an item with its entry in a hash index take.
const (
	itemBytes    = 32
	memberBytes  = 48
	indexedBytes = 96
)

// SetRepeating says whether the next evaluations are those of a loop, Select, Query or Table.
// Once they are not, what was kept for them is dropped.
func (w *Work) SetRepeating(repeating bool) {
	if w.repeating && !repeating {
		w.results, w.marks, w.indexes, w.keys = nil, nil, nil, nil
	}
	w.repeating = repeating
}

// AdoptXML spares the run from parsing what has been parsed for it. parsed may be nil.
func (w *Work) AdoptXML(parsed *xmldoc.Cache) { w.xml.Adopt(parsed) }

func (w *Work) documents() *xmldoc.Cache {
	if w == nil {
		return nil
	}
	if w.xml.Spend == nil {
		w.xml.Spend = w.Check
	}
	return &w.xml
}

// evaluated follows the evaluation of a template.
func (w *Work) evaluated() {
	if w == nil {
		return
	}
	w.xml.Rest()
	if !w.repeating {
		w.xml.Release()
	}
}

func (w *Work) isRepeating() bool { return w != nil && w.repeating }

func (w *Work) spent() cost {
	if w == nil {
		return cost{}
	}
	return w.total
}

// Allocated returns how many bytes have been counted so far.
func (w *Work) Allocated() int64 { return w.total.bytes }

// Spend counts a small step of work that allocates so many bytes.
func (w *Work) Spend(bytes int64) error { return w.spend(bytes, bytes) }

// Check is Spend after a long step: it always tells the Meter.
func (w *Work) Check(bytes int64) error { return w.spend(bytes, meterEffort) }

// made counts a small allocation, of which the Meter hears later.
func (w *Work) made(bytes int64) {
	if w != nil {
		w.total.bytes += bytes
	}
}

func (w *Work) spend(bytes, effort int64) error {
	if w == nil {
		return nil
	}
	w.total.bytes += bytes
	w.total.effort += callEffort + effort
	untold := w.total.bytes - w.metered.bytes
	if w.Meter == nil || untold < meterBytes && w.total.effort-w.metered.effort < meterEffort {
		return nil
	}
	w.metered = w.total
	return w.Meter.Spend(untold)
}

// charge is called before a function, with the bulk of its arguments.
func (w *Work) charge(f *function, a args, bulk int64) error {
	if w == nil || f.allocates == nil {
		return w.spend(0, bulk)
	}
	bytes := f.allocates(a, bulk)
	return w.spend(bytes, max(bytes, bulk))
}

// selecting is called before a selection. That of an envelope's bytes makes their base64.
func (w *Work) selecting(from, key value.Value) error {
	content, ok := from.(*value.Content)
	if !ok {
		return nil
	}
	if name, _ := key.(string); !strings.EqualFold(name, "$content") {
		return nil
	}
	return w.Spend(3 * value.Bulk(content))
}

// estimate returns about how many bytes a call allocates, given the bulk of its arguments.
type estimate func(a args, bulk int64) int64

// allocates lists the functions whose results grow with their arguments. Those that learn the size
// only as they go, such as concat and union, spend for themselves.
func allocates() map[string]estimate {
	estimates := map[string]estimate{"replace": replaceBytes, "split": splitBytes, "chunk": chunkBytes, "range": rangeBytes, "json": jsonBytes, "xml": xmlBytes, "xpath": xpathBytes}
	for times, names := range map[int64]string{
		1: "toLower toUpper reverse removeProperty base64ToBinary dataUriToBinary decodeDataUri uriComponentToBinary decodeXmlName decodeXmlValue",
		2: "base64ToString dataUriToString uriComponentToString sort",
		3: "base64 dataUri uriComponent encodeXmlName encodeXmlValue",
		6: "base64ToJson",
	} {
		for name := range strings.FieldsSeq(names) {
			estimates[name] = func(_ args, bulk int64) int64 { return times * bulk }
		}
	}
	return estimates
}

// A result that would pass a limit counts as nothing here, since the function refuses it in better words.

func replaceBytes(a args, _ int64) int64 {
	text, old, replacement := a.text(0), a.text(1), a.text(2)
	if old == "" || len(replacement) <= len(old) {
		return int64(len(text))
	}
	size := int64(len(text)) + int64(strings.Count(text, old))*int64(len(replacement)-len(old))
	if size > maxBytes {
		return 0
	}
	return size
}

func splitBytes(a args, _ int64) int64 {
	if a.text(1) == "" {
		return 0
	}
	return itemsBytes(int64(strings.Count(a.text(0), a.text(1))) + 1)
}

func chunkBytes(a args, bulk int64) int64 {
	if _, isText := a.at[0].(string); !isText {
		bulk /= itemBytes
	}
	return itemsBytes(bulk / max(a.integer(1), 1))
}

func rangeBytes(a args, _ int64) int64 { return itemsBytes(a.integer(1)) }

func itemsBytes(count int64) int64 {
	if count < 0 || count > maxItems {
		return 0
	}
	return count * itemBytes
}

// jsonBytes leaves JSON to its parser, which spends as it goes.
func jsonBytes(a args, bulk int64) int64 {
	const timesXML = 8
	switch content, ok := a.at[0].(*value.Content); {
	case !ok:
		return 0
	case content.NormalXML || value.IsXMLType(content.Type):
		return timesXML * bulk
	}
	return bulk
}

// xmlBytes counts a document's text and its index.
func xmlBytes(a args, bulk int64) int64 {
	switch v := a.at[0].(type) {
	case *value.Object:
		return 2 * bulk
	case *value.Content:
		if v.NormalXML {
			return 0
		}
	}
	return a.work.documents().ParseBytes(a.at[0])
}

// xpathBytes counts the document, which is parsed again if the cache has let it go. The query spends for itself.
func xpathBytes(a args, _ int64) int64 { return a.work.documents().ParseBytes(a.at[0]) }
