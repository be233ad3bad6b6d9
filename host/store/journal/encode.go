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

// sameAsEarlier writes a reference to the value with this identity, or reports false.
func (e *encoder) sameAsEarlier(id identity) bool {
	k, ok := e.earlier(id)
	if ok {
		e.byte(tagSame)
		e.place(k.place)
	}
	return ok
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
	if e.sameAsEarlier(id) {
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
