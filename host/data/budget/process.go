package budget

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// outsideEvery is how often the operating system is asked about the process.
const outsideEvery = 50 * time.Millisecond

// Process is the Gauge of this process. The zero Process is ready.
type Process struct {
	mu      sync.Mutex
	samples []metrics.Sample
	// outside is the memory that Go does not manage, as of outsideAt: that of plugins and of SQLite.
	outside   int64
	outsideAt time.Time
}

// reading divides the memory of the process.
type reading struct {
	// heap includes garbage. rest is Go's stacks and its own tables.
	heap, liveHeap, rest, outside int64
}

func (p *Process) read() reading {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.samples == nil {
		for _, name := range []string{"total", "heap/released", "heap/free", "heap/unused", "heap/objects"} {
			p.samples = append(p.samples, metrics.Sample{Name: "/memory/classes/" + name + ":bytes"})
		}
		p.samples = append(p.samples, metrics.Sample{Name: "/gc/heap/live:bytes"})
	}
	metrics.Read(p.samples)
	at := func(i int) int64 { return int64(p.samples[i].Value.Uint64()) }
	resident, spare, heap := at(0)-at(1), at(2)+at(3), at(4)
	if time.Since(p.outsideAt) > outsideEvery {
		p.outside, p.outsideAt = max(0, privateBytes()-resident), time.Now()
	}
	return reading{heap: heap, liveHeap: at(5), rest: resident - spare - heap, outside: p.outside}
}

// InUse implements Gauge.
func (p *Process) InUse() int64 {
	r := p.read()
	return r.heap + r.rest + r.outside
}

// Live implements Gauge.
func (p *Process) Live() int64 {
	r := p.read()
	return r.liveHeap + r.rest + r.outside
}

// Collect implements Gauge.
func (*Process) Collect() { runtime.GC() }

// Outside returns the memory of the process that Go's collector does not know of.
func (p *Process) Outside() int64 { return p.read().outside }

// hugeFrom is the size from which an allocation may be worth a collection of its own.
const hugeFrom = 32 << 20

// Reclaim frees the garbage if n bytes, which are about to be allocated or have just been let go, are a large part of the heap.
// A batch goes through several forms of about its own size, and the collector would otherwise free one only after the next had been made.
func Reclaim(n int) {
	if n < hugeFrom {
		return
	}
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	if uint64(n) >= heap[0].Value.Uint64()/4 {
		debug.FreeOSMemory()
	}
}
