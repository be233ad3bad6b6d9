package xmldoc

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/braidhost/braid/host/data/value"
)

const (
	// maxWork bounds the node visits of one query: a few seconds, or 50 passes over a 100 MB batch.
	maxWork        = 300_000_000
	maxResultBytes = value.MaxContent
	maxCompiled    = 4096
)

// XPath is xpath(): it evaluates an XPath 1.0 expression on an XML envelope. A node set is always
// an array, in document order, of envelopes for elements and strings for other nodes. The other
// results are string, bool and float64.
func (c *Cache) XPath(doc value.Value, path string) (value.Value, error) {
	d, err := c.loadEnvelope(doc)
	if err != nil {
		return nil, err
	}
	e, err := compiled(path)
	if err != nil {
		return nil, fmt.Errorf("the XPath is not valid: %w", err)
	}
	q := query{document: d, allowance: maxWork, meter: c.spend(), meterAt: maxWork - meterEvery}
	return q.run(e, path)
}

var (
	expressions     sync.Map
	expressionCount atomic.Int32
)

func compiled(path string) (*expr, error) {
	if e, ok := expressions.Load(path); ok {
		return e.(*expr), nil
	}
	path = strings.Clone(path) // it may be a slice of a large body
	e, err := compile(path)
	if err != nil {
		return nil, err
	}
	if expressionCount.Add(1+int32(len(path)>>8)) > maxCompiled {
		expressions.Clear()
		expressionCount.Store(0)
	}
	expressions.Store(path, e)
	return e, nil
}

// query is one evaluation.
type query struct {
	*document
	allowance int
	// meter, unless it is nil, is next called when allowance falls below meterAt.
	meter   value.Spend
	meterAt int
	// inserted is what the last hit needed. The orders of a batch mostly need the same, and then share it.
	inserted *value.Insertions
	declared map[[2]string]string
}

// meterEvery is the work between two calls of a query's meter. Each unit may have added a node to a set.
const meterEvery = 1 << 18

func (q *query) spend(work int) {
	q.allowance -= work
	if q.allowance < q.meterAt {
		q.pause()
	}
}

func (q *query) pause() {
	if q.allowance < 0 {
		q.giveUp()
	}
	q.meterAt = max(0, q.allowance-meterEvery)
	q.allocating(meterEvery)
}

func (q *query) allocating(bytes int) {
	if q.meter == nil {
		return
	}
	if err := q.meter(int64(bytes)); err != nil {
		panic(fault{err})
	}
}

func (q *query) giveUp() {
	panic(fault{fmt.Errorf("the XPath needs more than %d steps on this document; "+
		"avoid predicates that search the whole document for each node", maxWork)})
}

func (q *query) valueOf(n nodeID) string {
	s := q.stringValue(n)
	q.spend(int(q.nodes[n].after-n) + len(s)/16)
	return s
}

func (q *query) run(e *expr, path string) (_ value.Value, err error) {
	defer catch(&err)
	return remember(q.memo, memoKey{what: asResult, path: path}, func() (value.Value, int) {
		f := focus{q, root, 1, 1}
		switch e.typ {
		case nodeSetType:
			return q.results(e.nodes(f))
		case stringType:
			s := strings.Clone(e.text(f)) // so that a short result does not keep the document alive
			return s, len(s)
		case numberType:
			return e.number(f), 0
		default:
			return e.truth(f), 0
		}
	}), nil
}

func (q *query) results(set nodeSet) (value.Value, int) {
	const overhead = 96
	if len(set)*overhead >= meterEvery {
		q.allocating(len(set) * overhead)
	}
	items, copied, selected := make([]value.Value, len(set)), 0, int64(0)
	for i, n := range set {
		switch q.nodes[n].kind {
		case rootNode:
			items[i] = q.content
		case elementNode:
			hit := q.standalone(n)
			items[i], selected = hit, selected+hit.Size()
		default:
			text := strings.Clone(q.stringValue(n))
			if (copied+len(text))/meterEvery > copied/meterEvery {
				q.allocating(max(len(text), meterEvery))
			}
			items[i], copied, selected = text, copied+len(text), selected+int64(len(text))
		}
		if selected+int64(i)*overhead > maxResultBytes {
			panic(fault{fmt.Errorf("the XPath selects more than %d MB", maxResultBytes>>20)})
		}
	}
	return items, copied + len(set)*overhead
}
