package journal

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"unsafe"

	"github.com/braidhost/braid/host/data/budget"
	"github.com/braidhost/braid/host/data/value"
)

// identity tells values apart by their storage. Values are immutable and the table keeps that
// storage alive, so two strings or arrays that start at one address agree as far as both go.
type identity struct {
	address unsafe.Pointer
	tag     byte
}

// known is where a value was written, and how many bytes, items or edits it had.
type known struct {
	place
	length int
}

func identify(v value.Value) (identity, int) {
	switch v := v.(type) {
	case string:
		return identity{unsafe.Pointer(unsafe.StringData(v)), tagString}, len(v)
	case []value.Value:
		return identity{unsafe.Pointer(unsafe.SliceData(v)), tagArray}, len(v)
	case *value.Object:
		if lineage, edits := v.Lineage(); lineage != nil {
			return identity{unsafe.Pointer(lineage), tagEdited}, edits
		}
		return identity{unsafe.Pointer(v), tagObject}, 0
	}
	return identity{}, 0
}

// From these lengths on, a string or array is also known by where it ends, and may be written as a difference.
// So may an object with as many members as a long array has items.
const (
	longString = 4096
	longArray  = 32
)

// tailOf identifies the values that end where this one does. It is the zero identity for a short one.
func tailOf[E any](elements []E, long int) identity {
	if len(elements) < long {
		return identity{}
	}
	return identity{unsafe.Pointer(&elements[len(elements)-1]), tagTail}
}

// table remembers the large values written so far. It has two generations, so that values which
// the run has dropped and never uses again do not stay in memory for its sake.
type table struct {
	young, old       map[identity]known
	written, largest int
	// referred is the stored content that the current row names. Any of up to copyUpTo bytes is copied instead.
	referred Referred
	copyUpTo int64

	// versioning allows differences from the values in recent, of which the newest is last.
	versioning bool
	recent     []version
	// spared is the memory of the values that the current row has as differences.
	spared int
	// youngFrom is the row at which the young generation began.
	youngFrom int
}

func (t *table) get(id identity) (known, bool) {
	k, ok := t.young[id]
	if !ok {
		k, ok = t.old[id]
		if ok {
			t.put(id, k)
		}
	}
	return k, ok
}

func (t *table) put(id identity, k known) {
	if t.young == nil {
		t.young = map[identity]known{}
	}
	t.young[id] = k
}

// age starts a new generation once so much has been written that writing the largest value again would add little.
// A difference counts as its whole value, which the table keeps alive. next is the row that follows.
func (t *table) age(written, next int) {
	written, t.spared = written+t.spared, 0
	t.largest = max(t.largest, written)
	t.written += written
	if t.written > generation(t.largest) {
		t.young, t.old, t.written = nil, t.young, 0
		t.recent = slices.DeleteFunc(t.recent, func(v version) bool { return v.seq < t.youngFrom })
		t.youngFrom = next
	}
}

// generation is the bytes of rows in one generation, given the largest row.
func generation(largest int) int { return max(16<<20, 2*largest) }

// encoder writes one section of a row.
type encoder struct {
	buf        []byte
	seq        int
	sealed     bool
	table      *table
	remembered int
}

func (e *encoder) byte(b byte) { e.buf = append(e.buf, b) }
func (e *encoder) uint(n int)  { e.buf = binary.AppendUvarint(e.buf, uint64(n)) }
func (e *encoder) int(n int64) { e.buf = binary.AppendVarint(e.buf, n) }
func (e *encoder) here() place { return place{e.seq, len(e.buf), e.sealed} }

func (e *encoder) text(s string) {
	e.uint(len(s))
	e.buf = append(e.buf, s...)
}

func (e *encoder) ints(list []int) {
	e.uint(len(list))
	for _, n := range list {
		e.uint(n)
	}
}

func (e *encoder) place(p place) {
	e.uint(e.seq - p.seq)
	offset := p.offset << 1
	if p.sealed {
		offset |= 1
	}
	e.uint(offset)
}

func (e *encoder) tagged(tag byte, s string) {
	e.byte(tag)
	e.text(s)
}

func (e *encoder) value(v value.Value) {
	var digits [32]byte
	switch v := v.(type) {
	case nil:
		e.byte(tagNull)
	case bool:
		if v {
			e.byte(tagTrue)
		} else {
			e.byte(tagFalse)
		}
	case int64:
		e.tagged(tagInteger, asString(strconv.AppendInt(digits[:0], v, 10)))
	case float64:
		e.tagged(tagFloat, asString(strconv.AppendFloat(digits[:0], v, 'f', -1, 64)))
	case value.Number:
		e.tagged(tagNumber, string(v))
	case value.Decimal:
		e.tagged(tagDecimal, v.StringFixed(max(0, -v.Exponent())))
	case string:
		e.string(v)
	case []value.Value:
		e.array(v)
	case *value.Object:
		e.object(v)
	case *value.Content:
		e.content(v)
	default:
		panic(fmt.Sprintf("journal: %T is not a value", v))
	}
}

// earlier looks for a value with this storage that the section may refer to.
func (e *encoder) earlier(id identity) (known, bool) {
	k, ok := e.table.get(id)
	return k, ok && (e.sealed || !k.sealed)
}

// endsEarlier writes a string or array as the end of a longer one, or reports false.
func (e *encoder) endsEarlier(tail identity, length int) bool {
	if tail.address == nil {
		return false
	}
	k, ok := e.earlier(tail)
	if !ok || k.length <= length {
		return false
	}
	e.byte(tagTail)
	e.place(k.place)
	e.uint(k.length - length)
	return true
}

func (e *encoder) remember(id identity, at place, length int) {
	size := len(e.buf) - at.offset
	if id.address == nil || size < e.table.smallest(id.tag) || size < longString && e.remembered >= maxRemembered {
		return
	}
	e.remembered++
	e.table.put(id, known{at, length})
}

// smallest returns the encoded size from which a value is remembered. In a lone value, such as a
// chunk of a batch whose items all have the same headers, a small object is worth that too.
func (t *table) smallest(tag byte) int {
	if tag == tagObject && !t.versioning {
		return shareFrom / 4
	}
	return shareFrom
}

// maxRemembered bounds the small values of one section that later ones can refer to. The table would otherwise
// take a third as much memory as a large batch. An item beyond that is written once more when it is used.
const maxRemembered = 1 << 15

func (e *encoder) string(s string) {
	if len(s) < shareFrom {
		e.tagged(tagString, s)
		return
	}
	id := identity{unsafe.Pointer(unsafe.StringData(s)), tagString}
	writeSequence(e, s, id, tailOf(asBytes(s), longString), tagGrownString, func(kept int) { e.text(s[kept:]) })
}

func (e *encoder) array(items []value.Value) {
	id := identity{unsafe.Pointer(unsafe.SliceData(items)), tagArray}
	writeSequence(e, items, id, tailOf(items, longArray), tagGrownArray, func(kept int) { e.items(items[kept:]) })
}

// writeSequence writes a string or array. rest writes its elements after the first kept.
func writeSequence[S string | []value.Value](e *encoder, elements S, id, tail identity, grown byte, rest func(kept int)) {
	at, length := e.here(), len(elements)
	if e.endsEarlier(tail, length) {
		return
	}
	k, ok := e.earlier(id)
	switch {
	case ok && length > 0 && k.length == length:
		e.byte(tagSame)
		e.place(k.place)
	case ok && length > 0:
		if k.length < length {
			e.table.put(id, known{at, length})
		}
		kept := min(k.length, length)
		e.byte(grown)
		e.place(k.place)
		e.uint(kept)
		rest(kept)
		e.remember(id, at, length)
	case tail.address == nil:
		e.byte(id.tag)
		rest(0)
		e.remember(id, at, length)
	default:
		e.versioned(elements, func() {
			e.byte(id.tag)
			rest(0)
		})
		e.table.put(id, known{at, length})
		e.table.put(tail, known{at, length})
	}
}

func (e *encoder) items(items []value.Value) {
	start, reserved := len(e.buf), false
	e.uint(len(items))
	for i, item := range items {
		written := len(e.buf) - start
		if !reserved && (i == sampleItems || written > sampleBytes) {
			rest := items[i:]
			size := int64(written / max(i, 1) * len(rest))
			if i < sampleItems {
				// A few large items say little about the others.
				measured, _ := value.Measure(rest)
				size = min(size, measured)
			}
			e.reserve(int(size))
			reserved = true
		}
		e.value(item)
	}
}

// The room for the rest of an array is estimated once this many of its items or bytes have been written.
const (
	sampleItems = 256
	sampleBytes = 1 << 20
)

// reserve makes room for about n bytes at once. Growing step by step would leave several times as much garbage.
func (e *encoder) reserve(n int) {
	n = min(n+n/16, value.MaxContent)
	if n > cap(e.buf)-len(e.buf) {
		budget.Reclaim(n)
		e.buf = slices.Grow(e.buf, n)
	}
}

func (e *encoder) object(o *value.Object) {
	id, at := identity{unsafe.Pointer(o), tagObject}, e.here()
	if k, ok := e.earlier(id); ok {
		e.byte(tagSame)
		e.place(k.place)
		return
	}
	if text := o.Packed(); text != "" {
		e.tagged(tagPacked, text)
		e.remember(id, at, 0)
		return
	}
	lineage, edits := o.Lineage()
	if lineage == nil {
		e.newObject(o.Members())
		if o.Len() >= longArray {
			e.table.put(id, known{at, 0})
		} else {
			e.remember(id, at, 0)
		}
		return
	}
	line := identity{unsafe.Pointer(lineage), tagEdited}
	k, ok := e.earlier(line)
	if ok && k.length <= edits {
		e.byte(tagEdited)
		e.place(k.place)
		e.members(lineage.Edits(k.length, edits))
	} else {
		e.newObject(o.Members())
	}
	e.table.put(id, known{at, 0})
	if !ok || k.length < edits {
		e.table.put(line, known{at, edits})
	}
}

func (e *encoder) newObject(members []value.Member) {
	whole := func() {
		e.byte(tagObject)
		e.members(members)
	}
	if len(members) < longArray {
		whole()
	} else {
		e.versioned(members, whole)
	}
}

func (e *encoder) members(members []value.Member) {
	e.uint(len(members))
	for _, m := range members {
		e.text(m.Key)
		e.value(m.Value)
	}
}

// asString views bytes that never change as a string.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Marshal encodes one value on its own. Unlike JSON it keeps number kinds and the bytes of envelopes.
// It copies stored content of up to value.MaxParsed. Larger content can be read only while something else holds it.
func Marshal(v value.Value) []byte { return marshal(v, &table{copyUpTo: value.MaxParsed}) }

// MarshalReferring is Marshal that copies no stored content, and returns that which must be kept.
func MarshalReferring(v value.Value) ([]byte, Referred) {
	t := &table{}
	data := marshal(v, t)
	return data, t.referred
}

func marshal(v value.Value, t *table) []byte {
	e := encoder{table: t}
	size, _ := value.Measure(v)
	e.reserve(int(min(size, 1<<20)))
	e.value(v)
	return e.buf
}
