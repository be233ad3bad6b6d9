package store

import (
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// nodeBits is the part of an ID that keeps the nodes of a cluster apart.
const nodeBits = 10

// MaxNode is the highest node number.
const MaxNode = 1<<nodeBits - 1

// ID identifies a run or any other stored thing: the microsecond at which it was made, then
// the node that made it. IDs sort by time, so every table grows at its end.
type ID int64

// IDAt returns the lowest ID that can be made at t.
func IDAt(t time.Time) ID { return ID(t.UnixMicro() << nodeBits) }

// Time returns when the ID was made.
func (id ID) Time() time.Time { return time.UnixMicro(int64(id >> nodeBits)).UTC() }

// Node returns the node that made the ID.
func (id ID) Node() int { return int(id & MaxNode) }

// Name returns the ID in the form of Azure's run names, which sort newest first.
func (id ID) Name() string {
	digits := strconv.FormatInt(int64(math.MaxInt64-id), 10)
	return "0858" + padding[len(digits):] + digits + "CU00"
}

// padding has a zero for each digit of a name.
const padding = "0000000000000000000000000"

// ParseName reverses ID.Name. For any other text it gives 0, which nothing has.
func ParseName(name string) (ID, bool) {
	digits := strings.TrimSuffix(strings.TrimPrefix(name, "0858"), "CU00")
	if len(digits) != len(padding) || len(name) != len("0858"+padding+"CU00") {
		return 0, false
	}
	n, err := strconv.ParseUint(digits, 10, 63)
	if err != nil {
		return 0, false
	}
	return ID(math.MaxInt64 - n), true
}

// IDs makes one node's IDs. They rise even when the clock does not.
type IDs struct {
	node int
	last atomic.Int64
}

// NewIDs returns a maker of IDs above after.
func NewIDs(node int, after ID) *IDs {
	ids := &IDs{node: node}
	ids.last.Store(int64(after >> nodeBits))
	return ids
}

// Next returns a new ID.
func (ids *IDs) Next(now time.Time) ID {
	for {
		last := ids.last.Load()
		if next := max(last+1, now.UnixMicro()); ids.last.CompareAndSwap(last, next) {
			return ID(next<<nodeBits | int64(ids.node))
		}
	}
}
