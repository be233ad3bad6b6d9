package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/store"
	"github.com/braidhost/braid/host/store/journal"
)

// These bound how much of a run's work goes into one commit, so that a long loop neither
// fills the memory nor holds up its own caller, a cancel or other runs.
const (
	stepTasks = 4096
	stepBytes = 4 << 20
	stepTime  = 250 * time.Millisecond
)

// txn is a change in the making, and all that must wait until it has been committed.
type txn struct {
	change *store.Change
	// born holds the runs that the change creates.
	born  []*run
	after []func()
	// effects are those that calls have written into the change.
	effects engine.Effects
}

func (tx *txn) then(f func()) { tx.after = append(tx.after, f) }

func (tx *txn) succeed() {
	tx.effects.Done(true)
	for _, f := range tx.after {
		f()
	}
	for _, x := range tx.born {
		if x.proceed() {
			x.runner.spawn(x.drive)
		}
	}
}

func (tx *txn) fail() {
	tx.effects.Done(false)
	for _, x := range tx.born {
		x.runner.takeCaller(x.id)
		x.leave()
	}
}

// step applies events, advances the run and adds the result to tx.
func (x *run) step(tx *txn, events []event) {
	now := time.Now()
	x.pace = pace{began: now}
	x.engine.SetTime(now)
	for _, e := range events {
		x.take(tx, e)
	}
	var calls []*engine.Call
	if !x.held() {
		x.advance(now)
		calls = x.dispatch(tx)
	}
	aborted := x.engine.Aborted()
	var cancels []context.CancelFunc
	for _, call := range aborted {
		if cancel := x.calls[call]; cancel != nil {
			cancels = append(cancels, cancel)
			delete(x.calls, call)
		}
	}
	rows, finished := x.save(tx, len(calls) > 0)
	answer := x.engine.Answer()
	if x.answered {
		answer = nil
	}
	if answer != nil {
		x.answered = true
		if x.engine.Origin().Caller == engine.ParentRun {
			x.replyToParent(tx)
		}
	}
	if finished && x.row.Status == definition.Failed {
		x.reportFailure(tx, rows)
	}
	tx.then(func() { x.act(answer, calls, cancels, finished) })
}

func (x *run) take(tx *txn, e event) {
	defer x.contain()
	switch {
	case e.call != nil:
		delete(x.calls, e.call)
		x.takeEffects(tx, e.outcome.Effects, x.engine.Complete(e.call, *e.outcome))
	case e.message != nil:
		tx.change.Consume(e.message.ID)
		x.receive(e.message)
	case e.slot:
		x.slots++
		x.inLine = false
	case e.timeOut:
		x.engine.TimeOutCaller()
	}
}

// advance does a commit's worth of the run's work.
func (x *run) advance(began time.Time) {
	defer x.contain()
	if x.engine.Busy() {
		x.engine.FireDeadlines()
	}
	for done := 1; x.chargeRecords() && x.engine.Step(); done++ {
		if x.pace.yielded || done == stepTasks || x.journal.Pending() >= stepBytes || done%16 == 0 && time.Since(began) > stepTime {
			break
		}
	}
	// A journal that grew without end would fill the disk.
	if limit := x.runner.Config().Limits.RunBytes; int64(x.size+x.journal.Pending()) > limit {
		x.engine.Abort(&engine.Fault{Code: "RunTooLarge", Message: fmt.Sprintf(
			"The run was stopped: its history passed %d MB. Look for a loop that does too much, or raise limits.runBytes in braid.yaml.", limit>>20)})
	}
}

// dispatch records an attempt for each queued action that can start, and returns the calls to make after the commit.
func (x *run) dispatch(tx *txn) (calls []*engine.Call) {
	defer x.contain()
	r := x.runner
	for a := x.engine.Queued(); a != nil && r.draining.Err() == nil && !x.pace.starved; a = x.engine.Queued() {
		switch {
		case a.Type == definition.Child:
			x.startChild(tx, x.engine.Dispatch())
		case a.Type == definition.SendToBatch:
			x.sendToBatch(tx, x.engine.Dispatch())
		case x.slots > len(calls):
			calls = append(calls, x.engine.Dispatch())
		case !x.inLine && r.slots.acquire(x):
			x.slots++
		default:
			x.inLine = true
			return calls
		}
	}
	return calls
}

// save adds the run's summary and new rows to tx. It returns the rows, and whether they hold the run's end.
func (x *run) save(tx *txn, calling bool) (rows []journal.Row, finished bool) {
	row, e := &x.row, x.engine
	finished = !row.Finished() && !e.Ended().IsZero()
	if finished {
		row.Status, row.Ended = e.Status(), e.Ended()
		if fault := e.Error(); fault != nil {
			row.Code, row.Message = fault.Code, fault.Message
		}
	}
	row.Owner, row.Wake = x.claim(calling)
	x.grow(x.journal.Pending())
	rows = x.journal.Take()
	if *row != x.saved {
		tx.change.SaveRunIfUnchanged(row, rows)
	} else if len(rows) > 0 || !tx.change.Empty() {
		tx.change.AppendIfUnchanged(row, rows)
	}
	if finished {
		tx.change.NoteEnd(row)
	}
	x.saved = *row
	return rows, finished
}

// act does what a committed step asked for.
func (x *run) act(answer *engine.Response, calls []*engine.Call, cancels []context.CancelFunc, finished bool) {
	r := x.runner
	if answer != nil {
		if caller := r.takeCaller(x.id); caller != nil {
			caller <- answer
		}
	}
	for _, cancel := range cancels {
		cancel()
	}
	x.launchAll(calls)
	x.releaseSlots()
	x.tellObservers(finished)
	if !finished {
		return
	}
	if limit(x.flow.latest.Load()) > 0 {
		r.openGate(x.flow)
	}
	x.onEnd.RunEnded()
	if r.options.OnFinish != nil {
		r.options.OnFinish(x.row)
	}
}
