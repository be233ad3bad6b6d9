package wftest

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
)

const (
	// maxRecords stops a workflow that would never end. An action takes one to three.
	maxRecords = 500_000
	// stepBudget is how much the engine does between two looks at that limit.
	stepBudget = 4096
)

// world is one case being played: its clock, its runs and what they sent.
type world struct {
	*testCase
	ctx    context.Context
	clock  time.Time
	random *rand.PCG
	events agenda
	// scheduled counts events, so that those due together happen in the order in which they were made.
	scheduled, records int

	// runs holds all runs in the order of their making, and top those that the case's own firing started.
	runs, top []*run
	// gates holds the runs under way or waiting, for each trigger that limits them.
	gates map[*definition.Trigger]*gate
	calls []*call
	used  map[*answer]int
	// given holds the case's messages as they fare, and sent those that its runs send.
	given, sent []letter
	// response is what the caller got, or finally got by polling. refusal says why the firing failed.
	response *engine.Response
	refusal  *engine.Fault
	// failures holds what kept the case from being played as it was meant.
	failures []Failure
	unmocked map[*definition.Action]bool
}

type gate struct {
	active  int
	waiting []*run
}

type event struct {
	at    time.Time
	order int
	do    func()
}

type agenda []event

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(e any)   { *a = append(*a, e.(event)) }
func (a agenda) Less(i, j int) bool {
	return cmp.Or(a[i].at.Compare(a[j].at), a[i].order-a[j].order) < 0
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

func (w *world) at(when time.Time, do func()) {
	w.scheduled++
	heap.Push(&w.events, event{when, w.scheduled, do})
}

func (w *world) fail(line int, format string, args ...any) {
	failure := Failure{line, fmt.Sprintf(format, args...)}
	if n := len(w.failures); n == 0 || w.failures[n-1] != failure {
		w.failures = append(w.failures, failure)
	}
}

// play fires the case's trigger and goes from event to event until none is left.
func play(ctx context.Context, c *testCase) *world {
	w := &world{
		testCase: c, ctx: ctx, clock: c.now, random: rand.NewPCG(c.seed, 0),
		gates: map[*definition.Trigger]*gate{}, used: map[*answer]int{}, unmocked: map[*definition.Action]bool{},
	}
	w.given = slices.Clone(c.letters)
	w.library.entries.reset()
	w.begin()
	for len(w.events) > 0 && !w.stopped() {
		e := heap.Pop(&w.events).(event)
		w.clock = e.at
		e.do()
	}
	if w.records > maxRecords {
		w.fail(c.line, "the workflow was stopped after %d steps, as it does not seem to end; %s", maxRecords, w.busiest())
		return w
	}
	stuck := slices.DeleteFunc(slices.Clone(w.runs), func(r *run) bool { return r.finished })
	for _, r := range stuck {
		r.missingCallbacks()
	}
	if len(stuck) > 0 && len(w.failures) == 0 {
		w.fail(c.line, "a run of %q never ends: it waits for a run that a trigger's concurrency limit holds back", stuck[0].workflow.Name)
	}
	return w
}

func (w *world) stopped() bool { return w.records > maxRecords || w.ctx.Err() != nil }

// begin does what the trigger listener, or a poll, does with the case's input.
func (w *world) begin() {
	if w.files != nil {
		fired, err := w.layFiles()
		if err != nil {
			w.fail(w.line, "the case's files cannot be written: %v", err)
		}
		if fired || err != nil {
			return
		}
	}
	if w.trigger.messages != nil {
		w.receive()
		return
	}
	trigger := w.trigger.Trigger
	outputs, err := w.trigger.asOutputs(nil)
	if refused, ok := errors.AsType[*engine.Fault](err); ok {
		w.refusal = refused
	} else if status, polled := value.Field(outputs, "statusCode").(int64); !polled || status == http.StatusOK || trigger.ConditionOnStatus {
		origin := engine.Origin{ClientTrackingID: value.Text(value.Field(outputs, "headers", "x-ms-client-tracking-id"))}
		if trigger.Type == definition.Request {
			origin.Caller = engine.Connected
		}
		w.top, w.refusal = w.fire(w.workflow, trigger, outputs, origin, nil)
	}
	switch {
	case !trigger.TakesRequests():
	case w.refusal != nil:
		w.response = &engine.Response{StatusCode: http.StatusBadRequest, Body: value.Obj("error", w.refusal.Value())}
	case len(w.top) != 1 || trigger.SplitOn != nil || w.top[0].origin.Caller == engine.NoCaller:
		w.response = &engine.Response{StatusCode: http.StatusAccepted}
	default:
		w.await(w.top[0])
	}
}

// await gives the case a run's answer, or 504 if a connected caller would have given up before it.
func (w *world) await(r *run) {
	r.onAnswer = func() { w.response = cmp.Or(w.response, r.engine.Answer()) }
	if r.origin.Caller != engine.Connected {
		return
	}
	w.at(w.clock.Add(w.library.config.Limits.ResponseTimeout), func() {
		if w.response == nil {
			w.response = engine.ResponseTimeout(r.engine.ClientTrackingID())
			r.step(r.engine.TimeOutCaller)
		}
	})
}

// fire makes the runs of a firing. They take their first steps as events, after their maker's own step.
func (w *world) fire(workflow *definition.Workflow, trigger *definition.Trigger, outputs value.Value, origin engine.Origin, parent *run) ([]*run, *engine.Fault) {
	sower := *trigger
	if parent == nil && w.trigger.whole {
		sower.SplitOn = nil
	}
	seeds, fault := engine.Seeds(workflow, &sower, outputs, nil, w.clock, &run{world: w, trace: trace{workflow: workflow}, trigger: trigger})
	origin.Caller = engine.CallerOf(workflow, trigger, origin.Caller)
	var runs []*run
	for _, seed := range seeds {
		w.records++
		if w.stopped() {
			break
		}
		r := w.newRun(workflow, trigger, parent)
		r.outputs, r.origin = seed.Outputs, origin
		r.origin.ClientTrackingID = cmp.Or(seed.ClientTrackingID, origin.ClientTrackingID)
		runs = append(runs, r)
		w.admit(r)
	}
	return runs, fault
}

// admit starts a run, or holds it back while its trigger's concurrency limit is reached.
func (w *world) admit(r *run) {
	if r.trigger.Runs > 0 {
		g := cmp.Or(w.gates[r.trigger], &gate{})
		w.gates[r.trigger] = g
		if g.active == r.trigger.Runs {
			g.waiting = append(g.waiting, r)
			return
		}
		g.active++
	}
	w.at(w.clock, func() { r.step(func() { r.engine.Begin(r.trigger, r.outputs, r.origin) }) })
}

// release lets the next waiting run take the place of one that has finished.
func (w *world) release(r *run) {
	g := w.gates[r.trigger]
	if g == nil {
		return
	}
	g.active--
	if len(g.waiting) > 0 {
		next := g.waiting[0]
		g.waiting = g.waiting[1:]
		w.admit(next)
	}
}

// busiest names the action that most of an endless case went to.
func (w *world) busiest() string {
	counts := map[*definition.Action]int{}
	var most *definition.Action
	for _, r := range w.runs {
		for i, passes := range r.passes {
			a := r.workflow.Actions[i]
			for _, p := range passes {
				counts[a] += 1 + len(p.pauses)
				if counts[a] > counts[most] {
					most = a
				}
			}
		}
	}
	if most == nil {
		return fmt.Sprintf("it had started %d runs", len(w.runs))
	}
	return fmt.Sprintf("%q ran %d times. A mock repeats its last answer, so make that one end the loop or the polling", most.Name, counts[most])
}
