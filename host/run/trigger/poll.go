package trigger

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/lang/expr"
	"github.com/braidhost/braid/host/run/runner"
	"github.com/braidhost/braid/host/store"
)

func (w *worker) pollIfDue(ctx context.Context, t *target, now time.Time) (time.Time, error) {
	next := w.state
	if next.Next.IsZero() || now.Before(next.Next) {
		return next.Next, nil
	}
	_, err := w.poll(ctx, t)
	if errors.Is(err, runner.ErrThrottled) {
		next.Next = t.trigger.Schedule.Next(next.Saved, now)
		err = w.save(ctx, next, w.throttled(t))
	}
	return now, err
}

// poll asks the source once, and commits the runs that its answer starts together with the new cursor.
func (w *worker) poll(ctx context.Context, t *target) ([]*runner.Receipt, error) {
	if err := w.Runner.MayFire(ctx, t.workflow); err != nil {
		return nil, err
	}
	previous, err := w.unseal(w.state.Previous)
	if err != nil {
		return nil, err
	}
	o, err := w.call(ctx, t, t.trigger.Inputs, w.Runner.TriggerEnv(t.workflow, t.trigger, previous))
	if err != nil {
		return nil, err
	}
	next, now := w.state, clock()
	next.Last, next.Cursor, next.Next = now, o.State, t.trigger.Schedule.Next(next.Saved, now)
	if o.After > 0 && !next.Next.IsZero() {
		next.Next = now.Add(o.After)
	}
	events := eventsOf(t.trigger, o)
	if o.Failed && events == nil {
		// A fault in the set-up would be the same at every poll. One at the other end is news each time.
		_, answered := statusOf(o)
		history := w.failed(t, &next, "poll", o, answered || o.Retryable)
		if policy := t.trigger.Retry; o.Retryable && o.After == 0 && next.Failures <= policy.Count {
			next.Next = earliest(next.Next, now.Add(engine.RetryDelay(policy, next.Failures, rand.Uint64())))
		}
		return w.conclude(ctx, next, history, nil)
	}
	next.Fault, next.Failures = nil, 0
	if slices.ContainsFunc(t.trigger.Inputs.Uses(), readsTrigger) {
		next.Previous = w.Runner.Seal(o.Outputs)
		if n := len(o.Events); n > 0 && o.Outputs == nil {
			next.Previous = w.Runner.Seal(o.Events[n-1])
		}
	}
	in, err := w.sift(ctx, t, next.scope(), events, o)
	var receipts []*runner.Receipt
	if err == nil {
		var history []store.Firing
		if len(in.firings) == 0 {
			history = append(history, w.entry(t, definition.Skipped, o.Code, "The poll found nothing new."))
		}
		receipts, err = w.conclude(ctx, next, history, in)
	}
	in.finish(ctx, err == nil)
	return receipts, err
}

// eventsOf returns the outputs of each firing that a poll gives. An HTTP answer is one itself if
// its status is 200, or if the trigger's conditions are there to judge the status.
func eventsOf(t *definition.Trigger, o engine.Outcome) []value.Value {
	status, answered := statusOf(o)
	switch {
	case o.Error != nil:
		return nil
	case len(o.Events) > 0 && !o.Failed:
		return o.Events
	case answered && (status == http.StatusOK || t.ConditionOnStatus):
		return []value.Value{o.Outputs}
	case !answered && !o.Failed && !isNothing(value.Field(o.Outputs, "body")):
		// A handler that was written for actions has taken something from its source, which must not be dropped.
		return []value.Value{o.Outputs}
	}
	return nil
}

func isNothing(body value.Value) bool {
	list, isList := body.([]value.Value)
	return body == nil || isList && len(list) == 0
}

func readsTrigger(u expr.Use) bool { return strings.HasPrefix(u.Function, "trigger") }

func (w *worker) unseal(sealed []byte) (value.Value, error) {
	if sealed == nil {
		return nil, nil
	}
	return w.Runner.Unseal(sealed)
}

// earliest returns the earlier of two times, of which zero means never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// source names what a trigger polls. Its cursor is kept through any edit that leaves this as it is,
// such as a new interval or password, since to lose it would bring old events again.
func (w *worker) source(t *target) string {
	inputs, err := t.trigger.Inputs.Eval(frozen{w.Runner.TriggerEnv(t.workflow, t.trigger, nil)})
	if err != nil {
		return t.key
	}
	parts := []string{t.trigger.TypeName, t.trigger.Connection}
	members, ok := inputs.(*value.Object)
	if !ok {
		members = value.Obj("", inputs)
	}
	for name, v := range members.All() {
		if !strings.EqualFold(name, "authentication") && !strings.EqualFold(name, "headers") {
			// A Go map forgets the order of keys, and FromAny sorts them.
			parts = append(parts, name+string(value.JSON(value.FromAny(value.ToAny(v)))))
		}
	}
	slices.Sort(parts[2:])
	return w.Key.Sign(parts...)
}

// frozen gives the same values whenever it is asked.
type frozen struct{ expr.Env }

func (frozen) Now() time.Time { return time.Unix(0, 0).UTC() }
func (frozen) Random() uint64 { return 1<<63 + 1 }

// CallbackURL is in the inputs of a webhook that is polled. A new key or public URL must not lose its cursor.
func (frozen) CallbackURL() (value.Value, error) { return "", nil }
