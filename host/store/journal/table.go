package journal

import (
	"slices"
	"unsafe"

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
