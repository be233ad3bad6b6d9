package runner

import (
	"context"
	"time"

	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/plugin"
)

// siblingWait is how long an outcome waits for those of the calls that began with it. Such calls often end together,
// and then share a commit. A call that began alone never waits, so a slow branch delays a fast one only once.
const siblingWait = 2 * time.Millisecond

// launchAll makes the calls of one commit.
func (x *run) launchAll(calls []*engine.Call) {
	var siblings *countdown
	if len(calls) > 1 {
		siblings = newCountdown(len(calls))
	}
	for _, call := range calls {
		x.slots--
		x.launch(call, siblings)
	}
}

// launch makes a call, which holds a slot until it returns.
func (x *run) launch(call *engine.Call, siblings *countdown) {
	r := x.runner
	ctx, cancel := context.WithCancel(r.life)
	if x.calls == nil {
		x.calls = map[*engine.Call]context.CancelFunc{}
	}
	x.calls[call] = cancel
	request := &plugin.Call{
		Workflow: x.workflow, Step: &call.Step.Step, Address: call.Address, Inputs: call.Inputs, State: call.State, Attempt: call.Attempt, Repeat: call.Repeat,
		Run: x.name, TrackingID: call.TrackingID, ClientTrackingID: x.engine.ClientTrackingID(),
		Traceparent: x.traceparent(&call.Address), Tracestate: x.engine.Origin().Tracestate,
	}
	r.spawn(func() {
		defer cancel()
		outcome := r.call(ctx, request)
		r.releaseSlot(x.flow)
		// A call that was cut short says nothing about the other side, so it stays in flight in the journal.
		if ctx.Err() != nil || !x.report(event{call: call, outcome: &outcome}, siblings) {
			outcome.Effects.Done(false)
		}
	})
}

// report is post for a call's outcome. It gives the call's siblings a moment to end before it wakes the run.
func (x *run) report(e event, siblings *countdown) bool {
	r := x.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	if x.gone {
		return false
	}
	x.events = append(x.events, e)
	// A parked run could be evicted meanwhile, and the outcome with it.
	if siblings != nil && !siblings.last() && x.shelf == nil {
		// Whoever brought an earlier event will wake the run, and the run takes all of them.
		if len(x.events) > 1 {
			return true
		}
		r.mu.Unlock()
		siblings.wait(siblingWait)
		r.mu.Lock()
	}
	if len(x.events) > 0 {
		x.wakeLocked()
	}
	return true
}
