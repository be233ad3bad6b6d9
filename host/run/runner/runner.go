// Package runner drives runs: it admits firings, feeds events to the engine, commits what the
// engine records and only then acts on it.
//
// A run in memory has at most one goroutine driving it and at most one commit under way. Events
// that arrive meanwhile go into the next commit. A run with nothing in hand is parked: its row says
// when to look at it next, and it stays in memory only as a cache. Every commit names the revision
// of the row that it replaces, so a stale copy of a run can record nothing, and so do nothing.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/braidhost/braid/host/data/budget"
	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/schedule"
	"github.com/braidhost/braid/host/data/secret"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/catalogue"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/plugin"
	"github.com/braidhost/braid/host/store"
	"github.com/braidhost/braid/host/store/journal"
)

// Plugins makes the calls that leave the process.
type Plugins interface {
	Call(ctx context.Context, call *plugin.Call) engine.Outcome
	// Bytes returns a user's plugin, so that it can be stored with the versions that pin it.
	Bytes(digest string) []byte
	// Loading reports whether calls are waiting for a plugin to be compiled.
	Loading() bool
}

// Options wires a runner.
type Options struct {
	Store   *store.Store
	Key     *secret.Key
	Plugins Plugins
	Config  *config.Config
	// Catalogue describes the plugins at hand. It may be nil.
	Catalogue func() catalogue.Catalogue
	// BaseURL is where the trigger listener is reached, unless the configuration has a publicUrl.
	BaseURL string
	Log     *slog.Logger
	// Node is this process's number in a cluster. It is 1 when left out.
	Node int
	// MaxRecursion replaces the constant of that name, unless it is 0.
	MaxRecursion int
	// Gauge measures what limits.memory bounds. It is this process when left out.
	Gauge budget.Gauge
	// Unguarded turns accessControl off, for a runner whose only caller is the operator's own command.
	Unguarded bool
	// Peers is nil on one machine.
	Peers Peers
	// OnFinish is told of each run whose end this process has committed. It must not block.
	OnFinish func(store.Run)
	// OnActions is told of the actions whose ends a commit has stored, and OnTriggerFailure of each failed
	// firing. They must not block. They and Tracer may be nil.
	OnActions        func(workflow string, ended []ActionEnd)
	OnTriggerFailure func(workflow, trigger string)
	Tracer           Tracer
	// Cause finds in a failed run's journal what the onFailure workflow is told of why. It may be nil.
	Cause func(*definition.Workflow, store.Run, []journal.Row) value.Value
	// OnBatchMessage is told of each topic that has been sent a message. It must not block.
	OnBatchMessage func(topic string)
}

// Runner is safe for concurrent use.
type Runner struct {
	options  Options
	store    *store.Store
	key      *secret.Key
	log      *slog.Logger
	ids      *store.IDs
	memory   *budget.Budget
	config   atomic.Pointer[config.Config]
	versions *lru.Cache[string, *definition.Workflow]
	variants *lru.Cache[variantKey, variant]
	// recursions counts, by the run at their top, the calls that lead back into a workflow.
	recursions *lru.Cache[store.ID, *atomic.Int64]
	chains     *lru.Cache[store.ID, *chain]
	// suspects holds a token while a run that has been in a crash is at work.
	suspects  chan struct{}
	flows     flows
	slots     slots
	alarm     alarm
	changes   chan struct{}
	chunkTurn chan struct{}
	// shortened is when this process last saw the retention period shortened, in microseconds.
	shortened atomic.Int64

	// draining ends when Close is called, and life when Close gives up on the calls in flight.
	draining, life context.Context
	drain, kill    context.CancelFunc

	mu      sync.Mutex
	live    map[store.ID]*run
	parked  [2]shelf
	callers map[store.ID]chan *engine.Response
	workers workers
}

// New returns a runner. Give it workflows with Serve, then call Start.
func New(ctx context.Context, options Options) (*Runner, error) {
	options.Node, options.MaxRecursion = cmp.Or(options.Node, 1), cmp.Or(options.MaxRecursion, MaxRecursion)
	r := &Runner{
		options: options, store: options.Store, key: options.Key, log: cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		live: map[store.ID]*run{}, callers: map[store.ID]chan *engine.Response{},
	}
	r.workers.quiet.L = &r.mu
	r.changes, r.chunkTurn = make(chan struct{}, 1), make(chan struct{}, 1)
	r.alarm.ring = make(chan struct{}, 1)
	r.versions, _ = lru.New[string, *definition.Workflow](256)
	r.variants, _ = lru.New[variantKey, variant](64)
	r.recursions, _ = lru.New[store.ID, *atomic.Int64](1 << 16)
	if options.Gauge == nil {
		options.Gauge = new(budget.Process)
	}
	r.memory = budget.New(0, options.Gauge)
	r.memory.AddCache(r.dropParked)
	r.chains, _ = lru.New[store.ID, *chain](1 << 14)
	r.suspects = make(chan struct{}, 1)
	r.SetConfig(options.Config)
	if err := r.checkKey(ctx); err != nil {
		return nil, err
	}
	last, err := r.store.LastID(ctx)
	if err != nil {
		return nil, err
	}
	r.ids = store.NewIDs(options.Node, last)
	r.store.SetMemory(r.Memory())
	r.life, r.kill = context.WithCancel(value.WithKeeper(context.WithoutCancel(ctx), r.store))
	r.draining, r.drain = context.WithCancel(r.life)
	return r, nil
}

// ErrWrongKey is returned by New for a store that was first used with another key.
var ErrWrongKey = errors.New("it was written with another secret key; set BRAID_SECRET_KEY to that key, or put its file back in the data folder")

// checkKey refuses a key other than the one that the store was first used with.
func (r *Runner) checkKey(ctx context.Context) error {
	const name = "key-check"
	var change store.Change
	change.AddBlob(name, []byte(r.key.Sign(name)))
	if err := r.store.Commit(&change); err != nil {
		return err
	}
	stored, err := r.store.Blob(ctx, name)
	if err == nil && !r.key.Verify(string(stored), name) {
		return ErrWrongKey
	}
	return err
}

// SetConfig replaces the configuration.
func (r *Runner) SetConfig(cfg *config.Config) {
	r.config.Store(cfg)
	r.memory.SetLimit(cmp.Or(cfg.Limits.Memory, budget.DefaultLimit()))
	r.slots.setLimit(cfg.Limits.Calls)
	r.handOutSlots()
}

// Config returns the current configuration.
func (r *Runner) Config() *config.Config { return r.config.Load() }

// Memory returns the budget that all work in the process shares.
func (r *Runner) Memory() *budget.Budget { return r.memory }

// NewID returns an ID for something to be stored.
func (r *Runner) NewID() store.ID { return r.ids.Next(time.Now()) }

// Start takes up the work that the store holds, and keeps doing so as more falls due.
func (r *Runner) Start() error {
	if err := r.releaseRuns(); err != nil {
		return fmt.Errorf("recovering runs: %w", err)
	}
	r.spawn(r.schedule)
	r.spawn(r.retain)
	r.spawn(r.sweepContents)
	return nil
}

func (r *Runner) releaseRuns() error {
	var change store.Change
	change.ReleaseRuns(r.options.Node, time.Now())
	return r.store.Commit(&change)
}

// Close starts no more calls, and waits until those in flight have ended and been committed.
// When ctx ends first they are abandoned, and the next start finds them as after a crash.
func (r *Runner) Close(ctx context.Context) error {
	r.drain()
	defer r.kill()
	defer context.AfterFunc(ctx, r.kill)()
	r.dismissWorkers()
	return r.releaseRuns()
}

// persist repeats try until it works, fails for good, or the runner is stopped. It rides out a full disk or a database restart.
func (r *Runner) persist(what string, try func() error) error {
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, 2*time.Second) {
		err := try()
		if err == nil || errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrClosed) {
			return err
		}
		if delay == 50*time.Millisecond && r.life.Err() == nil {
			r.log.Error("the store failed; trying again", "while", what, "error", err)
		}
		if !schedule.Sleep(r.life, delay) {
			return err
		}
	}
}

// Load is how much work a runner has in hand.
type Load struct {
	// Active counts the runs at work, Parked the waiting runs kept in memory, and Calls the calls in flight.
	Active, Parked, Calls int
}

// Load returns the current load.
func (r *Runner) Load() Load {
	calls := r.slots.inUse()
	r.mu.Lock()
	defer r.mu.Unlock()
	parked := r.parked[0].runs.Len() + r.parked[1].runs.Len()
	return Load{Active: len(r.live) - parked, Parked: parked, Calls: calls}
}
