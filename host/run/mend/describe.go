package mend

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/braidhost/braid/host/data/schedule"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/run/history"
	"github.com/braidhost/braid/host/run/runner"
	"github.com/braidhost/braid/host/store"
)

// A failure is opened in the commit that fails its run. Its cause is added just after, as finding
// that reads journals, which a run's own commit should not wait for.
const (
	describeStep = 128
	// describeRest lets the failures of a burst share a commit.
	describeRest = 50 * time.Millisecond
	// describeSweep is how often failures are looked for that this process was not told of, such as a dead node's.
	describeSweep = time.Minute
)

// Failed tells Run that a run has failed. It does not block.
func (s *Service) Failed() {
	select {
	case s.failed <- struct{}{}:
	default:
	}
}

// Run gives failures their causes until ctx ends.
func (s *Service) Run(ctx context.Context) {
	for {
		if err := s.describe(ctx, 0); err != nil && ctx.Err() == nil {
			s.log.Error("the store failed", "while", "grouping failures by cause", "error", err)
		}
		select {
		case <-s.failed:
		case <-time.After(describeSweep):
		case <-ctx.Done():
		}
		if !schedule.Sleep(ctx, describeRest) {
			return
		}
	}
}

// describe gives a cause to each open failure of a family that has none or, for 0, to all such failures.
func (s *Service) describe(ctx context.Context, family store.ID) error {
	for {
		runs, err := s.store.Undescribed(ctx, family, describeStep)
		if err != nil || len(runs) == 0 {
			return err
		}
		var change store.Change
		for i := range runs {
			cause, blame, err := s.causeOf(ctx, runs[i])
			if ctx.Err() != nil || errors.Is(err, store.ErrOffline) {
				return cmp.Or(ctx.Err(), err)
			} else if err != nil {
				// A run that cannot be read is still a failure to show.
				cause = runs[i].Workflow + "//" + runs[i].Code
			}
			change.Describe(&runs[i], cause, blame)
		}
		if err := s.store.Commit(&change); err != nil || len(runs) < describeStep {
			return err
		}
	}
}

// causeOf names a failure's root cause as WORKFLOW/ACTION/CODE. The message is no part of that, as it tends to quote the order.
func (s *Service) causeOf(ctx context.Context, summary store.Run) (cause string, blame store.Blame, err error) {
	defer value.Loading(&err)
	run, err := s.history.View(ctx, summary)
	if err != nil {
		return "", store.OwnFailure, err
	}
	chain, err := s.history.Causes(ctx, run)
	if err != nil || len(chain) == 0 {
		return run.Workflow + "//" + run.Code, store.OwnFailure, err
	}
	root := chain[len(chain)-1]
	cause = root.Run.Workflow + "/" + root.Action.Step.Name + "/"
	if fault := root.Action.Fault(); fault != nil {
		cause += fault.Code
	}
	if chain[0].Action.Step.Type == definition.Child {
		blame, err = s.blameOf(ctx, run)
	}
	return cause, blame, err
}

func (s *Service) blameOf(ctx context.Context, run *history.Run) (store.Blame, error) {
	plan, err := run.RetryPlan()
	if errors.Is(err, engine.ErrNothingToRetry) {
		return store.OwnFailure, nil
	} else if err != nil {
		return store.OwnFailure, err
	}
	onlyChildren, err := s.failedThroughChildren(ctx, run, plan)
	switch {
	case !onlyChildren:
		return store.OwnFailure, err
	case plan.Unmade:
		return store.ChildrenFailedEarly, nil
	}
	return store.ChildrenFailed, nil
}

// failedThroughChildren reports whether all that a retry would take up are calls to children that did not succeed.
func (s *Service) failedThroughChildren(ctx context.Context, run *history.Run, plan engine.RetryPlan) (bool, error) {
	lines, err := s.store.UnsuccessfulLines(ctx, run.FamilyID())
	if err != nil {
		return false, err
	}
	unsuccessful := make(map[store.Line]bool, len(lines))
	for _, line := range lines {
		unsuccessful[line] = true
	}
	for _, at := range plan.Failed {
		step := run.Plan.Actions[at.Action]
		if unsuccessful[runner.ChildLineage(&run.Run, step.Name, at, true).Line] {
			continue
		}
		if joined, err := s.joinedFailure(ctx, run, step, at); err != nil || !joined {
			return false, err
		}
	}
	return len(plan.Failed) > 0, nil
}

// joinedFailure reports whether a call in an Until started a child that failed in the line of an earlier iteration.
func (s *Service) joinedFailure(ctx context.Context, run *history.Run, step *definition.Action, at engine.Address) (bool, error) {
	for earlier := range runner.EarlierLineages(&run.Run, step, at) {
		last, err := s.store.LatestCalled(ctx, earlier.Family, earlier.Line)
		if errors.Is(err, store.ErrNotFound) {
			continue
		} else if err != nil || last.Status != definition.Failed {
			return false, err
		}
		child, err := s.history.View(ctx, last)
		if err != nil {
			return false, err
		}
		began, err := child.Beginning()
		return err == nil && slices.Equal(began.Origin.Reply.Path, at.Path), err
	}
	return false, nil
}
