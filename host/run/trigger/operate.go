package trigger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/run/runner"
	"github.com/braidhost/braid/host/store"
)

// errBusy is returned while another node is polling, or holds another definition.
var errBusy = fmt.Errorf("%w: another node has the trigger", runner.ErrUnavailable)

// Status is how a trigger stands. A zero time means that there is none.
type Status struct {
	// Changed is when the trigger's present form was first served.
	Changed time.Time
	// Last and Next are firings or polls by the schedule.
	Last, Next time.Time
	// Ended is true for a schedule that has no time left.
	Ended bool
	// Paused is true for a trigger that waits for its workflow to be resumed.
	Paused bool
	// Subscribed is true for a webhook whose subscription has been accepted.
	Subscribed bool
	// Receiving is true for a trigger that is pushed its events, and so has no Next.
	Receiving bool
	// Problem is what has yet to be set up, or why the latest poll or subscription failed.
	Problem *engine.Fault
}

// Status returns how a trigger of any type stands.
func (s *Service) Status(ctx context.Context, w *definition.Workflow, t *definition.Trigger) (Status, error) {
	if t.Type == definition.Request {
		return Status{}, nil
	}
	st, _, err := s.read(ctx, stateName(w, t))
	status := Status{Changed: st.Saved, Last: st.Last, Subscribed: st.Subscription.live(), Problem: st.Fault}
	if to := s.target(w, t); to.blocked != nil {
		status.Problem = to.blocked
	} else if to.paused {
		status.Paused = true
	} else if to.pushed() {
		status.Receiving = true
	} else if to.on && st.On && to.trigger.Schedule != nil && !st.Next.IsZero() {
		status.Next = st.Next.Add(t.Delay)
	} else {
		status.Ended = to.on && st.On && t.Schedule != nil
	}
	return status, err
}

// IsPolled reports whether a webhook trigger polls on its present connection, and so subscribes to nothing.
func (s *Service) IsPolled(w *definition.Workflow, t *definition.Trigger) bool {
	return t.Type == definition.Webhook && s.target(w, t).trigger.Type != t.Type
}

// RunNow fires a trigger of any type on an operator's word. A polling trigger polls, and a Batch
// trigger releases what it holds, so these may start no run. Schedules are left as they are.
// A trigger that cannot poll until something is set up gives a receipt with that fault.
func (s *Service) RunNow(ctx context.Context, w *definition.Workflow, t *definition.Trigger) (receipts []*runner.Receipt, err error) {
	to, now := s.target(w, t), clock()
	var outputs value.Value = value.Obj()
	switch {
	case !to.on && to.blocked == nil:
		return nil, runner.ErrDisabled
	case to.trigger.TakesRequests():
		outputs = value.Obj("headers", value.Obj())
	case t.Type == definition.Recurrence:
	case to.blocked != nil:
		return []*runner.Receipt{{Fault: to.blocked}}, nil
	case t.Type == definition.SlidingWindow:
		end := now.Add(-t.Delay)
		outputs = window(t.Schedule.Previous(end, end), end)
	default:
		err := s.operate(ctx, w, t, func(worker *worker, to *target) (err error) {
			switch {
			case to.receives():
				var r received
				r, err = worker.receiveNow(ctx, to)
				receipts = r.receipts
			case to.trigger.Type == definition.Batch:
				receipts, _, err = worker.release(ctx, to, now, true)
			case to.trigger.Type == definition.Plugin:
				receipts, err = worker.poll(ctx, to)
			}
			return err
		})
		return receipts, err
	}
	firing := to.firing(outputs)
	firing.Origin.Caller = engine.Operator
	receipt, err := s.options.Runner.Fire(ctx, firing)
	if err != nil {
		return nil, err
	}
	return []*runner.Receipt{receipt}, nil
}

// Reset makes an enabled trigger start afresh, as if it were new: a poll forgets its place, a
// SlidingWindow its windows, and a webhook subscribes again.
func (s *Service) Reset(ctx context.Context, w *definition.Workflow, t *definition.Trigger) error {
	if t.Type == definition.Request {
		return nil
	}
	return s.operate(ctx, w, t, func(worker *worker, to *target) error {
		fresh := state{Last: worker.state.Last, Subscription: worker.state.Subscription, Resets: worker.state.Resets + 1}
		return worker.save(ctx, worker.adopt(fresh, to, clock()))
	})
}

// operate acts in place of a trigger's worker, between two of its steps.
func (s *Service) operate(ctx context.Context, workflow *definition.Workflow, t *definition.Trigger, act func(*worker, *target) error) error {
	s.retarget()
	s.mu.Lock()
	w := s.workers[stateName(workflow, t)]
	s.mu.Unlock()
	if w == nil {
		return runner.ErrDisabled
	}
	select {
	case w.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer w.wake()
	defer func() { <-w.turn }()
	for {
		to := w.target.Load()
		if !to.on {
			return runner.ErrDisabled
		}
		w.loaded = false
		ready, _, err := w.settle(ctx, to, clock())
		if ready {
			err = act(w, to)
		} else if err == nil {
			err = errBusy
		}
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}
