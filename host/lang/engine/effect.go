package engine

import "slices"

// Effect is what a capability ties to the commit of a call's outcome, so that both are stored or neither is.
// The engine does not look at it; its driver does. Any of the functions may be nil.
//
// The effects of a call that failed, or whose action has ended in the meantime, are not written.
type Effect struct {
	// Write adds to the commit. change is a *store.Change, which only code above the store can name.
	// For a trigger, starts says what came of each event. Write may be called again for another try at the commit.
	Write func(change any, starts []Start)
	// Done is told, once, whether the writes are known to be stored. It must not block for long.
	Done func(committed bool)
	// RunEnded is a hint that the action's run, or a run that the trigger started, has ended.
	// It does not survive a restart, and must not block.
	RunEnded func()
	// Traceparents holds, by their tokens, the trace context with which a trigger's events came.
	Traceparents map[string]string
	// EarlierRuns holds, by their tokens, the ID of the run that last had each event which has been given back.
	EarlierRuns map[string]int64
	// Secrets lists the tokens of the events that another run has made from a secret.
	Secrets []string
}

// Start is what came of one event of a trigger.
type Start struct {
	// Token is the event's.
	Token string
	// Holder is the ID of the event's run or, if it gave none or several, of its firing.
	Holder int64
	// Fault is why the trigger's own expressions could make no run of the event.
	Fault *Fault
}

// Effects are the effects of one call.
type Effects []Effect

// Write adds each effect's writes to a commit.
func (effects Effects) Write(change any, starts []Start) {
	for _, e := range effects {
		if e.Write != nil {
			e.Write(change, starts)
		}
	}
}

// Done tells each effect whether it was committed.
func (effects Effects) Done(committed bool) {
	for _, e := range effects {
		if e.Done != nil {
			e.Done(committed)
		}
	}
}

// RunEnded tells each effect that its run has ended.
func (effects Effects) RunEnded() {
	for _, e := range effects {
		if e.RunEnded != nil {
			e.RunEnded()
		}
	}
}

// Traceparent returns the trace context of the event that has a token, or "".
func (effects Effects) Traceparent(token string) string {
	for _, e := range effects {
		if parent := e.Traceparents[token]; parent != "" {
			return parent
		}
	}
	return ""
}

// EarlierRun returns the ID of the run that last had a trigger's event, or 0.
func (effects Effects) EarlierRun(token string) int64 {
	for _, e := range effects {
		if run := e.EarlierRuns[token]; run != 0 {
			return run
		}
	}
	return 0
}

// IsSecret reports whether the body of the event that has a token must be kept out of history.
func (effects Effects) IsSecret(token string) bool {
	return slices.ContainsFunc(effects, func(e Effect) bool { return slices.Contains(e.Secrets, token) })
}
