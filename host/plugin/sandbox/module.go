package sandbox

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tetratelabs/wazero"

	"errors"

	"github.com/braidhost/braid/host/plugin/sandbox/internal/instrument"
)

// bootTimeout bounds initialisation and warm-up, which could otherwise sleep for ever.
const bootTimeout = time.Minute

// Module is a loaded guest. It is safe for concurrent use.
type Module struct {
	owner    *Runtime
	engine   *engine
	globals  int
	maxPages uint32
	snapshot snapshot
	// stackField is for nativeStack.
	stackField []int

	seats []seat
	turn  atomic.Uint32

	mu      sync.RWMutex // orders a call's admission before or after Close
	closing bool
	running sync.WaitGroup
	closed  chan struct{}
}

// seat is the right to run on one instance. There is one for each core.
type seat struct {
	sync.Mutex
	queued   atomic.Int32
	instance *instance // nil until needed
}

func (s *seat) take() {
	s.queued.Add(1)
	s.Lock()
	s.queued.Add(-1)
}

func load(ctx context.Context, owner *Runtime, source Source, warmUp [][]byte) (*Module, error) {
	if rewritten, engine := owner.cache.restore(ctx, source); engine != nil {
		if m, err := start(ctx, owner, rewritten, engine, warmUp); !errors.Is(err, errNoCode) {
			return m, err
		}
	}
	rewritten, engine, err := owner.cache.compile(ctx, source)
	if err != nil {
		return nil, err
	}
	return start(ctx, owner, rewritten, engine, warmUp)
}

func start(ctx context.Context, owner *Runtime, rewritten *instrument.Module, engine *engine, warmUp [][]byte) (*Module, error) {
	m := &Module{
		owner: owner, engine: engine, globals: rewritten.Globals, maxPages: rewritten.MaxPages,
		seats: make([]seat, runtime.GOMAXPROCS(0)), closed: make(chan struct{}),
	}
	if err := m.boot(ctx, rewritten.Data, warmUp); err != nil {
		engine.close()
		return nil, err
	}
	return m, nil
}

// boot initialises the first instance and takes the snapshot.
func (m *Module) boot(ctx context.Context, data []instrument.Segment, warmUp [][]byte) error {
	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	if err := link(ctx, m.engine); err != nil {
		return err
	}
	in, err := m.instantiate()
	if err != nil {
		return fmt.Errorf("the module does not fit the plugin ABI: %w", err)
	}
	if _, err := in.module.ExportedFunction(instrument.ProbeExport).Call(ctx); err != nil {
		return errNoCode
	}
	for _, segment := range data {
		copy(in.guest[segment.Address:], segment.Bytes)
	}
	enter := func(export string, request []byte) error {
		function := in.module.ExportedFunction(export)
		if function == nil {
			return nil
		}
		c := call{module: m, instance: in}
		c.begin(ctx, request, silentHost{}, Limits{})
		return c.enter(function)
	}
	for _, export := range []string{instrument.StartExport, instrument.InitializeExport} {
		if err := enter(export, nil); err != nil {
			return fmt.Errorf("initialising: %w", err)
		}
	}
	for _, request := range warmUp {
		if err := enter(instrument.RunExport, request); err != nil {
			return fmt.Errorf("warming up: %w", err)
		}
	}
	m.snapshot.capture(in)
	m.stackField = stackField(in.function())
	m.seats[0].instance = in
	return nil
}

type silentHost struct{}

func (silentHost) Call(uint32, []byte) ([]byte, func(context.Context) []byte) { return nil, nil }

func (m *Module) instantiate() (*instance, error) {
	ctx := withAllocator(context.Background())
	module, err := m.engine.runtime.InstantiateModule(ctx, m.engine.code, wazero.NewModuleConfig().WithName("").WithStartFunctions())
	if err != nil {
		return nil, err
	}
	return newInstance(module, m.globals, &m.snapshot), nil
}

// Run calls the guest with a request, and returns when the guest does. The error is an [*Error] if the
// sandbox ended the call, ctx.Err() if ctx did, or ErrClosed.
func (m *Module) Run(ctx context.Context, request []byte, host Host, limits Limits) error {
	return m.run(ctx, request, host, limits, nil, nil)
}

// run starts from the snapshot with the changes in from, and saves those at the end in keep. Either may be nil.
func (m *Module) run(ctx context.Context, request []byte, host Host, limits Limits, from, keep *changes) error {
	if !m.admit() {
		return ErrClosed
	}
	defer m.running.Done()

	s := m.takeSeat()
	defer s.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	if s.instance == nil {
		in, err := m.instantiate()
		if err != nil {
			return err
		}
		if err := in.loadSnapshot(); err != nil {
			return err
		}
		s.instance = in
	}
	s.instance.calls++
	defer s.finish()
	if from != nil {
		if err := s.instance.startFrom(from); err != nil {
			return err
		}
	}

	c := calls.Get().(*call)
	defer c.recycle()
	c.module, c.seat, c.instance = m, s, s.instance
	c.begin(ctx, request, host, limits)
	function := c.instance.function()
	err := c.enter(function)
	if err == nil && c.stackBytes() <= reusableStack {
		c.instance.functions.Put(function)
	}
	if err == nil && keep != nil {
		c.instance.save(c.instance.changed(), keep)
	}
	return err
}

// finish undoes a call. Memory cannot shrink, so an instance that has grown much is dropped once it is unused.
func (s *seat) finish() {
	const tolerated = 32 << 20
	in := s.instance
	in.calls--
	if in.calls == 0 && len(in.guest) > len(in.snapshot.memory)+tolerated {
		in.close()
		s.instance = nil
		return
	}
	in.reset(in.changed())
}

func (m *Module) admit() bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if !m.closing {
		m.running.Add(1)
	}
	return !m.closing
}

// takeSeat prefers a free instance, then a new one, then the shortest queue.
// It takes instances in turn, because suspended calls must come back to theirs.
func (m *Module) takeSeat() *seat {
	first := int(m.turn.Add(1) % uint32(len(m.seats)))
	best := &m.seats[first]
	vacant := false
	for i := range m.seats {
		s := &m.seats[(first+i)%len(m.seats)]
		if s.TryLock() {
			if s.instance != nil {
				return s
			}
			s.Unlock()
			best, vacant = s, true
		} else if !vacant && s.queued.Load() < best.queued.Load() {
			best = s
		}
	}
	best.take()
	return best
}

// Close refuses new calls, waits for those under way, and frees the module.
// If ctx ends first it returns ctx.Err(), and the module is freed when its last call ends.
func (m *Module) Close(ctx context.Context) error {
	m.mu.Lock()
	if !m.closing {
		m.closing = true
		go func() {
			m.running.Wait()
			m.engine.close()
			m.seats, m.snapshot, m.engine = nil, snapshot{}, nil
			m.owner.forget(m)
			close(m.closed)
		}()
	}
	m.mu.Unlock()
	select {
	case <-m.closed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
