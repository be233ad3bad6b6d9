package expr

import "github.com/braidhost/braid/host/data/value"

// A loop often joins two lists with a Query, whose condition is such as equals(item().id, items('Each').customer).
// To test every item on every turn would make the loop quadratic, so the items are indexed by their side of it.

// match is an equality that must hold for a condition to be true, and that the condition tests before anything else.
type match struct {
	// key reads nothing but the item, and wanted is the same for all items.
	key, wanted Template
}

// matchOf returns the match of a call, or nil.
func matchOf(function string, args []code) *match {
	if function == "and" && len(args) > 0 {
		return args[0].match
	}
	if function != "equals" {
		return nil
	}
	for i, key := range args {
		if wanted := args[1-i]; key.ofItem && !wanted.volatile {
			return &match{Template{code: key}, Template{code: wanted}}
		}
	}
	return nil
}

// ofItem reports whether some of the parts read the current item, and none reads anything else.
func ofItem(parts []code) (some bool) {
	for _, part := range parts {
		if !part.ofItem && !part.pure {
			return false
		}
		some = some || part.ofItem
	}
	return some
}

// keyIndex gives the positions of an array's first items by the hash of their keys.
type keyIndex struct {
	start             *value.Value
	searches, covered int
	positions         map[uint64][]int32
	// failed says that an item has no key. Only the condition itself can then say where it fails.
	failed bool
}

// Candidates returns, in order, all the items for which a condition may be true or fail. That is all of
// them, unless a loop has asked about the same items before. with gives what the condition sees for an item.
func (t *Template) Candidates(items []value.Value, w *Work, with func(value.Value) Env) []value.Value {
	const worthIndexing, scansFirst = 32, 2
	m := t.code.match
	if m == nil || len(items) < worthIndexing || !w.isRepeating() {
		return items
	}
	x := w.keys[m]
	if x == nil || x.start != &items[0] {
		if w.keys == nil {
			w.keys = map[*match]*keyIndex{}
		}
		x = &keyIndex{start: &items[0], positions: map[uint64][]int32{}}
		w.keys[m] = x
	}
	x.searches++
	if x.searches <= scansFirst {
		return items
	}
	for ; x.covered < len(items) && !x.failed; x.covered++ {
		key, err := m.key.Eval(with(items[x.covered]))
		x.failed = err != nil || w.Spend(indexedBytes) != nil
		hash := keyHash(key)
		x.positions[hash] = append(x.positions[hash], int32(x.covered))
	}
	wanted, err := m.wanted.Eval(with(nil))
	if x.failed || err != nil {
		return items
	}
	var candidates []value.Value
	for _, at := range x.positions[keyHash(wanted)] {
		if int(at) < len(items) {
			candidates = append(candidates, items[at])
		}
	}
	return candidates
}

// keyHash does not tell objects and arrays apart, since hashing one could load stored content.
func keyHash(key value.Value) uint64 {
	switch key.(type) {
	case []value.Value, *value.Object, *value.Content:
		return 0
	}
	return value.Hash(key)
}
