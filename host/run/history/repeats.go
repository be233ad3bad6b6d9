package history

import (
	"context"
	"slices"
	"strings"

	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/store"
)

// Standing is how far the work of one run has been taken by others. The run before it is its own Earlier.
type Standing struct {
	// Later holds the runs that have done the same work since, oldest first: its repeats at any remove and,
	// for a child, those that its parent's repeats have called.
	Later []store.Run
	// Latest is the last of Later, or else the run itself.
	Latest store.Run
	// UnderWay is an unfinished repeat of the run, of a parent or of a child, or 0.
	UnderWay store.ID
	// DoneBy is a run that has succeeded in this one's place, or 0.
	DoneBy store.ID
	// MendedChild is a repeat below the run that has succeeded, whose work a resubmit would do again, or 0.
	MendedChild store.ID
	// Returned is the run, this one or one above it, whose message has gone back to its queue, or 0.
	Returned store.ID
	// LostLocks is true if messages that the run's own actions took have gone back. A resubmit takes them anew, but a retry does not.
	LostLocks bool
	// Looping is a parent whose Until may still call for the same work, or 0.
	Looping store.ID
	// Failure is nil unless the run failed.
	Failure *store.Failure
}

// Standing returns what has become of a run's work.
func (h *History) Standing(ctx context.Context, run store.Run) (Standing, error) {
	s := Standing{Latest: run}
	relatives, err := h.store.Relatives(ctx, &run)
	if err != nil {
		return s, err
	}
	for _, other := range relatives {
		sameLine := other.Line == run.Line
		// A parent's repeat that has called this very run is not doing its work a second time.
		rival := sameLine || other.Earlier != 0 && (other.ID > run.ID || len(other.Line) > len(run.Line))
		if other.ID != run.ID && other.Again != "" && rival && !other.Finished() {
			s.UnderWay = other.ID
		}
		if len(other.Line) > len(run.Line) && other.Finished() {
			s.MendedChild = other.ID
		}
		if sameLine && other.ID > run.ID {
			s.Later, s.Latest = append(s.Later, h.Shown(other)), other
			if other.Status == definition.Succeeded {
				s.DoneBy = other.ID
			}
		}
	}
	if err := h.findReturns(ctx, &s, relatives); err != nil {
		return s, err
	}
	s.Looping, err = h.loopingParent(ctx, run, relatives)
	if err != nil {
		return s, err
	}
	s.Failure, err = h.Failure(ctx, run)
	if s.Failure != nil && s.Failure.State == store.Mended && s.DoneBy == 0 {
		s.DoneBy = s.Failure.Closer
	}
	return s, err
}

// Failure returns what has become of a failed run, and nil for any other.
func (h *History) Failure(ctx context.Context, run store.Run) (*store.Failure, error) {
	if run.Status != definition.Failed {
		return nil, nil
	}
	failures, err := h.store.Failures(ctx, []store.ID{run.ID})
	return h.shownFailure(run.Workflow, failures[run.ID]), err
}

func (h *History) shownFailure(workflow string, f *store.Failure) *store.Failure {
	if f == nil {
		return nil
	}
	f.Note = h.shownText(workflow, f.Note)
	if h.sightOf(workflow) < Values || h.hidesCause(f.Cause) {
		f.Cause = ""
	}
	return f
}

// FailureGroups returns the largest groups of open failures that have one cause, in one workflow or, for "", in all.
func (h *History) FailureGroups(ctx context.Context, workflow string, limit int) ([]store.FailureGroup, error) {
	workflows, err := h.scopes(ctx, workflow, Values)
	if err != nil {
		return nil, err
	}
	var groups []store.FailureGroup
	for _, name := range workflows {
		some, err := h.store.FailureGroups(ctx, name, limit)
		if err != nil {
			return nil, err
		}
		for _, g := range some {
			if h.hidesCause(g.Cause) {
				g.Cause, g.Hidden = "", true
			}
			// A parent and its child share a cause.
			i := slices.IndexFunc(groups, func(other store.FailureGroup) bool { return other.Cause == g.Cause && !other.Hidden && !g.Hidden })
			if i < 0 {
				groups = append(groups, g)
				continue
			}
			all := &groups[i]
			all.Runs, all.Superseded, all.First, all.Last = all.Runs+g.Runs, all.Superseded+g.Superseded, min(all.First, g.First), max(all.Last, g.Last)
		}
	}
	slices.SortStableFunc(groups, func(a, b store.FailureGroup) int { return b.Runs - a.Runs })
	return groups[:min(len(groups), limit)], nil
}

// OpenFailures counts the open failures by the name of their workflow, in lower case.
func (h *History) OpenFailures(ctx context.Context) (map[string]int, error) {
	spelt, err := h.store.CountOpenFailures(ctx)
	counts := make(map[string]int, len(spelt))
	for name, n := range spelt {
		if h.sightOf(name) > Nothing {
			counts[strings.ToLower(name)] += n
		}
	}
	return counts, err
}

// RetryPlan returns what a retry of the run would do, or engine.ErrNothingToRetry. It reads the whole journal.
func (r *Run) RetryPlan() (engine.RetryPlan, error) {
	records, err := r.Records()
	if err != nil {
		return engine.RetryPlan{}, err
	}
	return engine.PlanRetry(r.Plan, records)
}
