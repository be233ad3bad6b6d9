package runner

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/braidhost/braid/host/data/schedule"
	"github.com/braidhost/braid/host/store"
)

const (
	// sweepEvery bounds the wait for work whose nudge went missing, or that another node left.
	sweepEvery = time.Second
	wakePage   = 128
)

// alarm is when the scheduler next looks for due runs.
type alarm struct {
	at   atomic.Int64
	ring chan struct{}
}

// need makes the scheduler look again if it would otherwise sleep past t.
func (a *alarm) need(t time.Time) {
	if t.UnixMicro() < a.at.Load() {
		select {
		case a.ring <- struct{}{}:
		default:
		}
	}
}

// schedule wakes parked runs as they fall due. The store knows what is due; nudges only say when to ask it.
func (r *Runner) schedule() {
	var sweepAt time.Time
	for r.draining.Err() == nil {
		if now := time.Now(); !now.Before(sweepAt) {
			r.sweep(sweepAt.IsZero())
			sweepAt = now.Add(sweepEvery)
		}
		r.alarm.at.Store(math.MaxInt64)
		next := r.wakeDue(sweepAt)
		r.alarm.at.Store(next.UnixMicro())
		select {
		case <-time.After(time.Until(next)):
		case <-r.alarm.ring:
			// A stream of runs that park would otherwise cost a query each.
			schedule.Sleep(r.draining, time.Millisecond)
		case <-r.draining.Done():
		}
	}
}

// wakeDue wakes the runs that are due, a page at a time, and returns when the next one is, or latest.
func (r *Runner) wakeDue(latest time.Time) time.Time {
	// The first page is short, since mostly nothing is due.
	for after, size := (store.Run{}), 4; r.draining.Err() == nil; size = wakePage {
		page, err := r.store.NextRuns(r.draining, after, size)
		r.report("looking for due runs", err)
		var due []store.Run
		for _, after = range page {
			if after.Wake.After(time.Now()) {
				r.wakeAll(due)
				return minTime(after.Wake, latest)
			}
			if r.keeper(after.ID) == r.options.Node && r.mayWake(&after) {
				due = append(due, after)
			}
		}
		r.wakeAll(due)
		if len(page) < size {
			break
		}
	}
	return latest
}

// mayWake reports whether a run that is due can be taken up now. One that is parked in memory needs no more of it.
func (r *Runner) mayWake(row *store.Run) bool {
	r.mu.Lock()
	x := r.live[row.ID]
	waitsForRoom := x != nil && x.shelf == nil && len(x.events) > 0
	r.mu.Unlock()
	f := r.flows.get(row.Workflow)
	return !waitsForRoom && !r.overloaded(f, 0) && (x != nil || f.loading.Load() < wakePage)
}

func minTime(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// wakeAll wakes runs and gives them a moment to commit, which keeps a backlog from being loaded all at once.
func (r *Runner) wakeAll(runs []store.Run) {
	done := newCountdown(len(runs))
	for i := range runs {
		r.post(runs[i].ID, event{revision: runs[i].Revision, done: done.tick})
	}
	done.wait(100 * time.Millisecond)
}

// sweep looks for stored work that nothing has pointed this node to. The first finds all that a restart left.
func (r *Runner) sweep(first bool) {
	ctx := r.draining
	r.report("reading workflows' state", r.readSwitches(ctx))

	before := store.IDAt(time.Now().Add(-sweepEvery))
	if first {
		before = math.MaxInt64
		r.report("looking for waiting runs", r.findRetired(ctx))
	}
	ids, err := r.store.RunsWithMail(ctx, r.options.Node, before, 16*wakePage)
	r.report("reading inboxes", err)
	for _, id := range ids {
		r.report("reading an inbox", r.Attend(ctx, id))
	}

	r.sweepParked()
	r.sweepBatches(ctx)
	if r.options.Peers != nil {
		// Another node may have stored runs under another letter case of a workflow's name.
		_, err = r.store.WorkflowNames(ctx)
		r.report("reading workflows' names", err)
	}
	for f := range r.flows.all {
		if f.recheck.Swap(false) || limit(f.latest.Load()) > 0 {
			r.openGate(f)
		}
	}
}

// countdown lets one goroutine wait, for a limited time, until something has happened n times.
type countdown struct {
	left atomic.Int64
	zero chan struct{}
}

func newCountdown(n int) *countdown {
	c := &countdown{zero: make(chan struct{})}
	c.left.Store(int64(n) + 1)
	c.tick()
	return c
}

func (c *countdown) tick() { c.last() }

// last is tick, and reports whether this was the time that the wait is for.
func (c *countdown) last() bool {
	last := c.left.Add(-1) == 0
	if last {
		close(c.zero)
	}
	return last
}

func (c *countdown) wait(limit time.Duration) {
	select {
	case <-c.zero:
	case <-time.After(limit):
	}
}
