package trigger

import (
	"context"
	"errors"
	"strconv"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/run/runner"
	"github.com/braidhost/braid/host/store"
	"github.com/braidhost/braid/sdk/wire"
)

// intake is what one call of a trigger's plugin has given, on its way to being committed.
//
// The order is: receive, commit, acknowledge. An event's key is stored in the commit that creates its runs.
// So an event that comes again, because its acknowledgement was lost, is known, and is only acknowledged.
type intake struct {
	*worker
	target  *target
	effects engine.Effects
	// firings are the events that are new, each with its mark. A mark's key is as it is stored.
	firings []runner.Firing
	marks   []engine.Mark
	// repeats are the events that have runs already, and spent the keys whose runs have failed.
	repeats []engine.Start
	spent   []store.Receipt
	// tokens are those of all the events.
	tokens []string
}

// scope is what the keys of a trigger's events are unique within. It changes with the source, and with a reset.
func (s *state) scope() string { return s.Source + " " + strconv.FormatInt(s.Resets, 10) }

// sift sorts a call's events into new ones and repeats. Whatever it returns, the caller must call finish.
func (w *worker) sift(ctx context.Context, t *target, scope string, events []value.Value, o engine.Outcome) (*intake, error) {
	in, seen := &intake{worker: w, target: t, effects: o.Effects}, map[string]bool{}
	for i, event := range events {
		var mark engine.Mark
		if i < len(o.Marks) {
			mark = o.Marks[i]
		}
		if mark.Token != "" {
			in.tokens = append(in.tokens, mark.Token)
		}
		if mark.Key != "" {
			mark.Key = w.Key.Sign("event", w.name, scope, mark.Key)
			repeat, err := in.isRepeat(ctx, mark)
			if err != nil {
				return in, err
			}
			if repeat || seen[mark.Key] {
				continue
			}
			seen[mark.Key] = true
		}
		firing := t.firing(event)
		firing.Origin.Traceparent = o.Effects.Traceparent(mark.Token)
		firing.Held = mark.Token != ""
		if o.Effects.IsSecret(mark.Token) {
			firing.Secrets = []value.Path{{"body"}}
		}
		if earlier := o.Effects.EarlierRun(mark.Token); earlier != 0 {
			run, err := w.Store.Run(ctx, store.ID(earlier))
			if err == nil {
				firing.Follow(&run)
			} else if !errors.Is(err, store.ErrNotFound) {
				return in, err
			}
		}
		in.firings, in.marks = append(in.firings, firing), append(in.marks, mark)
	}
	return in, nil
}

func (in *intake) isRepeat(ctx context.Context, mark engine.Mark) (bool, error) {
	receipt, err := in.Store.Receipt(ctx, mark.Key)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if in.target.has(wire.Ended) {
		// A plugin that hears of a failure gives the event back, and means it to have another run.
		open, succeeded, err := in.Store.HolderSucceeded(ctx, receipt.ID)
		if err != nil || !open && !succeeded {
			in.spent = append(in.spent, receipt)
			return false, err
		}
	}
	in.repeats = append(in.repeats, engine.Start{Token: mark.Token, Holder: int64(receipt.ID)})
	return true, nil
}

// events returns what the runner is to commit with change.
func (in *intake) events(change *store.Change) runner.Events {
	if in == nil {
		return runner.Events{}
	}
	onEnd := func() {
		in.effects.RunEnded()
		in.runEnded()
	}
	return runner.Events{Firings: in.firings, OnEnd: onEnd, Write: func(receipts []*runner.Receipt) {
		for _, receipt := range in.spent {
			change.ForgetReceipt(receipt)
		}
		starts := make([]engine.Start, len(receipts))
		for i, receipt := range receipts {
			starts[i] = engine.Start{Token: in.marks[i].Token, Holder: int64(receipt.ID), Fault: receipt.Fault}
			if key := in.marks[i].Key; key != "" {
				change.AddReceiptIfNew(store.Receipt{Key: key, ID: receipt.ID})
			}
		}
		// A repeat's token replaces the one that its runs had: they take over its new lock.
		starts = append(starts, in.repeats...)
		for _, start := range starts {
			if start.Token != "" && in.target.has(wire.Ended) {
				change.SetEnding(store.Ending{Holder: store.ID(start.Holder), Name: in.name, Payload: in.Key.Seal([]byte(start.Token))})
			}
		}
		in.effects.Write(change, starts)
	}}
}

// finish tells the call's capabilities whether the commit worked and, if it did, acknowledges the events.
func (in *intake) finish(ctx context.Context, committed bool) {
	in.effects.Done(committed)
	if len(in.repeats) > 0 {
		defer in.runEnded() // Their runs may have ended long ago.
	}
	if !committed || len(in.tokens) == 0 || !in.target.has(wire.Acknowledge) {
		return
	}
	call := in.newCall(in.target, wire.Acknowledge)
	call.Tokens = in.tokens
	if o := in.callNow(ctx, call, hookTime); o.Failed {
		in.Log.Warn("a trigger's events were not acknowledged", "workflow", call.Workflow.Name, "trigger", call.Step.Name, "code", o.Code, "error", o.Error)
	}
}
