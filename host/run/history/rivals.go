package history

import (
	"context"
	"errors"
	"slices"

	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/store"
)

// Besides an operator, two things do a run's work again: the queue that has its message back, and a parent's Until.

// findReturns fills in Returned and LostLocks from the latest run of each line. relatives are oldest first.
func (h *History) findReturns(ctx context.Context, s *Standing, relatives []store.Run) error {
	seen := map[store.Line]bool{}
	for _, latest := range slices.Backward(relatives) {
		if seen[latest.Line] || len(latest.Line) > len(s.Latest.Line) {
			continue
		}
		seen[latest.Line] = true
		if !latest.Finished() {
			continue
		}
		byTrigger, err := h.store.Returned(ctx, &latest, false)
		if err != nil {
			return err
		}
		byAction, err := h.store.Returned(ctx, &latest, true)
		if err != nil {
			return err
		}
		if byTrigger || byAction && latest.ID != s.Latest.ID {
			s.Returned = latest.ID
		} else if byAction {
			s.LostLocks = true
		}
	}
	return nil
}

// loopingParent returns a run above a finished one that is still in the Until from which it made the call, or 0.
func (h *History) loopingParent(ctx context.Context, run store.Run, relatives []store.Run) (store.ID, error) {
	for _, parent := range relatives {
		if parent.Finished() || !run.Finished() || !parent.Line.Awaits(run.Line) {
			continue
		}
		looping, err := h.stillLoops(ctx, parent, parent.Line.Toward(run.Line))
		if looping {
			return parent.ID, nil
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) && !Unreadable(err) {
			return 0, err
		}
	}
	return 0, nil
}

// stillLoops reports whether a parent has called a line from within an Until that may go round again.
func (h *History) stillLoops(ctx context.Context, parent store.Run, line store.Line) (bool, error) {
	called, err := h.store.LatestCalled(ctx, parent.FamilyID(), line)
	if err != nil || called.Parent != parent.ID {
		return false, err
	}
	child, err := h.View(ctx, called)
	if err != nil {
		return false, err
	}
	began, err := child.Beginning()
	if err != nil {
		return false, err
	}
	caller, err := h.View(ctx, parent)
	if err != nil {
		return false, err
	}
	outermost, inUntil := caller.Plan.Actions[began.Origin.Reply.Action], false
	for outermost.Loop != nil {
		outermost = outermost.Loop
		inUntil = inUntil || outermost.Type == definition.Until
	}
	if !inUntil {
		return false, nil
	}
	top, err := caller.Top()
	return err == nil && top.Action(outermost).End.IsZero(), err
}
