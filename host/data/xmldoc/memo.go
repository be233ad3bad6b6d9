package xmldoc

// memo remembers what has been worked out about one document. It starts afresh when full.
type memo struct {
	bytes, budget int
	found         map[memoKey]any
}

type memoKey struct {
	what memoKind
	path string
	by   string
}

type memoKind uint8

const (
	asJSON   memoKind = iota
	asResult          // what xpath() returned for path
	asNodes           // the nodes that path selects from the root
	asIndex           // those nodes, by the values that the path in by has for each
	asGroups          // those nodes, by parent
)

func newMemo(documentBytes int) *memo { return &memo{budget: 4*documentBytes + 64<<10} }

func (m *memo) put(key memoKey, v any, bytes int) {
	const overhead = 128
	bytes += len(key.path) + overhead
	// The largest results are the dearest to repeat, so there is always room for one.
	m.budget = max(m.budget, 2*bytes)
	if m.found == nil || m.bytes+bytes > m.budget {
		m.found = map[memoKey]any{}
		m.bytes = 0
	}
	m.found[key] = v
	m.bytes += bytes
}

// remember returns what is known under key, or else builds it; build also gives the size.
// A nil memo remembers nothing.
func remember[T any](m *memo, key memoKey, build func() (T, int)) T {
	if m != nil {
		if v, ok := m.found[key]; ok {
			return v.(T)
		}
	}
	v, bytes := build()
	if m != nil {
		m.put(key, v, bytes)
	}
	return v
}
