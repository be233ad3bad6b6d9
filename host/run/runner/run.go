package runner

import (
	"container/list"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/braidhost/braid/host/data/budget"
	"github.com/braidhost/braid/host/data/schedule"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/store"
	"github.com/braidhost/braid/host/store/journal"
)

// event is something that happened to a run. The zero event only makes it look at the time.
type event struct {
	call    *engine.Call
	outcome *engine.Outcome
	message *store.Message
	// slot hands the run a dispatch slot, and timeOut says that its caller has waited long enough.
	slot, timeOut bool
	// revision is one that the run's row is known to have reached. A copy that is behind it is stale.
	revision int64
	// done is called once the event's effects are committed, or the run has turned out not to want it.
	done func()
}

// run is a run in memory.
type run struct {
	runner *Runner
	id     store.ID

	// These belong to Runner.mu.
	events        []event
	driving, gone bool
	shelf         *shelf
	place         *list.Element
	parkedAt      time.Time

	// The rest belongs to the goroutine that drives the run. engine is nil until the run is loaded.
	flow     *flow
	workflow *definition.Workflow
	name     string
	engine   *engine.Run
	journal  *journal.Writer
	// row is the summary as it will next be saved, and saved as it last was.
	row, saved store.Run
	// size is the length of the journal, and weight as much of it as counts against the workflow.
	size   int
	weight int64
	calls  map[*engine.Call]context.CancelFunc
	// slots counts the slots in hand that no call is using. inLine is true while it waits for one.
	slots    int
	inLine   bool
	answered bool
	timer    *time.Timer
	// memory is the run's claim while it is not parked. charged is the length of journal that it has taken for.
	memory    *budget.Claim
	charged   int
	pace      pace
	suspicion *suspicion
	// onRest is called when the run first parks or leaves memory.
	onRest func()
	// onEnd is told when the run's end has been committed.
	onEnd engine.Effects
	// ended holds the actions that have ended since the last commit.
	ended []ActionEnd
	trace Trace
}

// Record implements engine.Host.
func (x *run) Record(rec *engine.Record) {
	if rec.Kind == engine.Ended && isAnswer(x.workflow, rec) {
		x.row.Answer = x.journal.Seq() + 1
	}
	if rec.Kind == engine.Ended {
		x.observe(rec)
	}
	x.journal.Append(rec)
}

func isAnswer(w *definition.Workflow, rec *engine.Record) bool {
	a := w.Actions[rec.Action]
	return a.Type == definition.Response && a.Static == nil && rec.Status == definition.Succeeded
}

// Random implements engine.Host.
func (x *run) Random() uint64 { return rand.Uint64() }

// CallbackURL implements engine.Host.
func (x *run) CallbackURL(at *engine.Address) string {
	if at != nil {
		return x.runner.callbackURL(x.workflow.Name, x.name, *at)
	}
	trigger, _ := x.engine.Trigger()
	return x.runner.TriggerURL(x.workflow, trigger).String()
}

// CallerWaiting implements engine.Host.
func (x *run) CallerWaiting() bool {
	r := x.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.callers[x.id] != nil
}

// post hands an event to a run, which is loaded first if it is not in memory.
func (r *Runner) post(id store.ID, e event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.postLocked(id, e)
}

func (r *Runner) postLocked(id store.ID, e event) {
	x := r.live[id]
	if x == nil {
		x = &run{runner: r, id: id, memory: r.memory.Claim()}
		r.live[id] = x
	}
	x.postLocked(e)
}

// post hands an event to this very copy of the run, and reports whether it was still there.
func (x *run) post(e event) bool {
	x.runner.mu.Lock()
	defer x.runner.mu.Unlock()
	if !x.gone {
		x.postLocked(e)
	}
	return !x.gone
}

func (x *run) postLocked(e event) {
	x.events = append(x.events, e)
	x.wakeLocked()
}

func (x *run) wakeLocked() {
	if !x.driving {
		x.driving = true
		x.unpark()
		x.runner.spawnLocked(x.drive)
	}
}

// drive steps the run until it has nothing more to do now.
func (x *run) drive() {
	r := x.runner
	for more := true; more; {
		r.mu.Lock()
		events := x.events
		if x.engine != nil && slices.ContainsFunc(events, func(e event) bool { return e.revision > x.row.Revision }) {
			r.mu.Unlock()
			x.leave()
			return
		}
		x.events = nil
		r.mu.Unlock()
		var written int
		more, written = x.turn(events)
		budget.Reclaim(written)
		for _, e := range events {
			if e.done != nil {
				e.done()
			}
		}
	}
}

// turn makes one commit and acts on it. It reports whether the run needs another turn, and the bytes of journal that it wrote.
func (x *run) turn(events []event) (more bool, written int) {
	r := x.runner
	if x.engine == nil {
		inbox, ok := x.load()
		if !ok {
			x.leave()
			return false, 0
		}
		events = append(inbox, events...)
	} else {
		// A run that is short of memory stays only until its calls have ended.
		if x.pace.starved {
			schedule.Sleep(r.draining, starvedRest/4)
		}
		x.suspect(0)
	}
	tx := txn{change: &store.Change{}}
	before := x.size
	x.step(&tx, events)
	written = x.size - before
	x.acquit(tx.change)
	err := r.persist("committing a run", func() error { return r.store.Commit(tx.change) })
	if err == nil {
		tx.succeed()
		return x.proceed(), written
	}
	tx.fail()
	x.leave()
	if errors.Is(err, store.ErrConflict) {
		// This copy was stale, or a commit that seemed to fail had worked. The store knows which.
		r.post(x.id, event{})
	}
	return false, written
}

// held reports whether the trigger's concurrency limit keeps the run from starting.
func (x *run) held() bool { return x.row.Status == definition.Waiting }

// proceed follows a commit. It reports whether there is more to do at once; if not, it stops driving.
func (x *run) proceed() bool {
	r := x.runner
	if x.held() || x.row.Finished() && x.row.Owner == 0 && x.row.Wake.IsZero() {
		x.leave()
		return false
	}
	x.memory.Hold(int64(x.size + runOverhead))
	if x.pace.starved && x.row.Owner == 0 {
		r.alarm.need(x.row.Wake)
		x.leave()
		return false
	}
	x.arm()
	idle := x.row.Owner == 0
	if idle {
		x.rested()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(x.events) > 0 || x.engine.Busy() && r.draining.Err() == nil {
		return true
	}
	x.driving = false
	if idle {
		x.park()
	}
	return false
}

// arm sets a timer for a run that has work in hand. The scheduler wakes those that are parked.
func (x *run) arm() {
	if x.timer != nil {
		x.timer.Stop()
	}
	switch wake := x.engine.Wake(); {
	case wake.IsZero():
	case x.row.Owner == 0:
		x.runner.alarm.need(wake)
	default:
		x.timer = time.AfterFunc(time.Until(wake), func() { x.post(event{}) })
	}
}

func (x *run) rested() {
	if x.onRest != nil {
		x.onRest()
		x.onRest = nil
	}
}

// leave takes the run out of memory. Events that are meant for the run, and not for this copy, go to a fresh one.
func (x *run) leave() {
	r := x.runner
	r.mu.Lock()
	x.gone = true
	delete(r.live, x.id)
	for _, e := range x.events {
		if e.slot {
			x.slots++
		} else if e.call == nil {
			r.postLocked(x.id, e)
		} else {
			defer e.outcome.Effects.Done(false)
		}
	}
	x.events = nil
	r.mu.Unlock()

	for _, cancel := range x.calls {
		cancel()
	}
	x.releaseSlots()
	x.memory.Close()
	if x.timer != nil {
		x.timer.Stop()
	}
	if x.flow != nil {
		x.count(-1)
	}
	x.dropValues()
	x.rested()
}

// dropValues frees a copy that has left memory. Stopped timers and the line for slots can refer to it for a while yet.
func (x *run) dropValues() { x.engine, x.journal = nil, nil }

func (x *run) releaseSlots() {
	for ; x.slots > 0; x.slots-- {
		x.runner.releaseSlot(x.flow)
	}
}
