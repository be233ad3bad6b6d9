package value

import "slices"

// MaxDepth is how deeply arrays and objects may nest in a body or a computed value.
const MaxDepth = 512

const (
	// sizeBits of an extent hold a size, which saturates at a terabyte. The rest hold a depth.
	sizeBits = 40
	maxSize  = 1<<sizeBits - 1
	// rememberFrom is the size from which measuring an array again costs more than remembering it.
	rememberFrom = 4096
)

// Exceeds reports whether v is larger than limit bytes, or nested deeper than MaxDepth.
func Exceeds(v Value, limit int64) bool {
	size, depth := Measure(v)
	return size > limit || depth > MaxDepth
}

// Measure estimates the size of v as JSON, counting an envelope's bytes without base64, and gives
// its depth. Shared parts count each time they appear but are visited once, so a value that
// doubles itself in a loop is found out at once. Objects remember their measure between calls;
// an array costs a step per item. Stored content counts as just over MaxInline whatever its size:
// too large to show in passing, and small enough to hand from one action to the next.
func Measure(v Value) (size int64, depth int) {
	var m measurer
	e := m.measure(v)
	return e.size, e.depth
}

// Gauge measures one value after another. It remembers the last few long arrays, so that
// measuring one that keeps growing in place costs only its new items. The zero Gauge is ready.
type Gauge struct{ recent []measuredArray }

type measuredArray struct {
	arrayID
	extent
}

const (
	longArray    = 128
	recentArrays = 16
)

// Measure is the package's Measure.
func (g *Gauge) Measure(v Value) (size int64, depth int) {
	m := measurer{gauge: g}
	e := m.measure(v)
	return e.size, e.depth
}

// recall takes out what is known of the start of an array, and says how many items that covers.
func (g *Gauge) recall(id arrayID, e *extent) int {
	i := slices.IndexFunc(g.recent, func(a measuredArray) bool { return a.first == id.first && a.count <= id.count })
	if i < 0 {
		return 0
	}
	known := g.recent[i]
	*e, g.recent = known.extent, slices.Delete(g.recent, i, i+1)
	return known.count
}

func (g *Gauge) remember(id arrayID, e extent) {
	if len(g.recent) == recentArrays {
		g.recent = slices.Delete(g.recent, 0, 1)
	}
	g.recent = append(g.recent, measuredArray{id, e})
}

type extent struct {
	size  int64
	depth int
}

func (e *extent) add(child extent, overhead int) {
	e.size = min(e.size+child.size+int64(overhead), maxSize)
	e.depth = max(e.depth, child.depth+1)
}

type arrayID struct {
	first *Value
	count int
}

type measurer struct {
	arrays map[arrayID]extent
	gauge  *Gauge
}

func (m *measurer) measure(v Value) extent {
	switch v := v.(type) {
	case string:
		return extent{size: int64(len(v)) + 2}
	case Number:
		return extent{size: int64(len(v))}
	case []Value:
		return m.array(v)
	case *Object:
		return m.object(v)
	case *Content:
		e := m.object(v.Extra)
		e.size = max(e.size, int64(v.sizeInMemory())) // Extra is another view of the same bytes
		if v.source != nil {
			e.size = max(e.size, MaxInline+1)
		}
		return e
	}
	return extent{size: 4}
}

func (m *measurer) array(items []Value) extent {
	e := extent{size: 2, depth: 1}
	if len(items) == 0 {
		return e
	}
	id := arrayID{&items[0], len(items)}
	if known, ok := m.arrays[id]; ok {
		return known
	}
	long := m.gauge != nil && len(items) >= longArray
	if long {
		items = items[m.gauge.recall(id, &e):]
	}
	for _, item := range items {
		e.add(m.measure(item), len(","))
	}
	if long {
		m.gauge.remember(id, e)
	}
	if e.size >= rememberFrom {
		if m.arrays == nil {
			m.arrays = map[arrayID]extent{}
		}
		m.arrays[id] = e
	}
	return e
}

func (m *measurer) object(o *Object) extent {
	e := extent{size: 2, depth: 1}
	if o == nil {
		return e
	}
	if known := o.extent.Load(); known != 0 {
		return extent{size: int64(known & maxSize), depth: int(known >> sizeBits)}
	}
	if len(o.members) == 0 {
		return e
	}
	for _, member := range o.members {
		e.add(m.measure(member.Value), overhead(member))
	}
	o.remember(e)
	return e
}

func overhead(m Member) int { return len(m.Key) + len(`"":,`) }

func (o *Object) remember(e extent) { o.extent.Store(uint64(e.depth)<<sizeBits | uint64(e.size)) }
