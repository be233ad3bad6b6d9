// Package mend is the one place where an operator changes a run: retry, resubmit, dismiss and cancel. The API, the
// dashboard and bulk jobs all come through it. It sees to it that work which is done, or being done, is not done again unasked.
package mend

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/run/history"
	"github.com/braidhost/braid/host/run/runner"
	"github.com/braidhost/braid/host/store"
)

// The reasons for which a change is refused, besides the runner's. Nothing of it is stored.
var (
	ErrUnderWay   = errors.New("a repeat is under way")
	ErrDone       = errors.New("the work has been done")
	ErrReturned   = errors.New("its message has gone back to the queue")
	ErrLooping    = errors.New("a parent's Until may still call it again")
	ErrPartlyDone = errors.New("a child has been mended")
	ErrSuperseded = errors.New("the run has been repeated since")
	ErrNotOpen    = errors.New("the run is not an open failure")
	ErrNote       = fmt.Errorf("a dismissal needs a note of 1 to %d characters that says why", LongestNote)
)

// LongestNote is in characters. At four bytes each, a note still fits the store's column.
const LongestNote = 250

// Service is safe for concurrent use.
type Service struct {
	store  *store.Store
	runner *runner.Runner
	// history blanks signatures, as causes are shown to every reader.
	history *history.History
	log     *slog.Logger
	failed  chan struct{}
}

// New returns a service. Call Link before the runner starts, and keep Run running.
func New(s *store.Store, r *runner.Runner, log *slog.Logger) *Service {
	return &Service{store: s, runner: r, history: history.New(s, r).Unsigned(), log: log, failed: make(chan struct{}, 1)}
}

// Request names the run to change, and how much care to take.
type Request struct {
	Run store.ID
	// Anyway lets a resubmit go ahead although the work is done or under way, and a retry finish a run whose child was mended.
	Anyway bool
	// Untouched refuses a run that anybody has repeated or closed. A bulk job asks for this, as it picked its runs a while ago.
	Untouched bool
	// With adds to the change's commit. It may be nil.
	With runner.With
}

// audited is With, and also puts who asked into the change's commit.
func (req Request) audited(ctx context.Context) runner.With {
	return func(c *store.Change, started store.ID) {
		c.Audit(ctx, started)
		if req.With != nil {
			req.With(c, started)
		}
	}
}

// Objection says why repeating a run would do its work twice, and names the run that this is about. It is nil if it would not.
func Objection(s history.Standing) error {
	switch {
	case s.UnderWay != 0:
		return fmt.Errorf("%w as the run %s", ErrUnderWay, s.UnderWay.Name())
	case s.DoneBy != 0:
		return fmt.Errorf("%w by the run %s", ErrDone, s.DoneBy.Name())
	case s.Returned != 0:
		return fmt.Errorf("%w, and the run %s no longer has its lock. Let the queue deliver it again or, if it is a dead letter, redrive it", ErrReturned, s.Returned.Name())
	case s.Looping != 0:
		return fmt.Errorf("%w. Wait for the loop in the run %s to end, or cancel that run", ErrLooping, s.Looping.Name())
	case s.LostLocks:
		return fmt.Errorf("%w, and a retry would not have its lock. Resubmit the run, which receives messages anew", ErrReturned)
	}
	return nil
}

// ResubmitObjection is Objection for a repeat that takes over nothing, not even the answers of mended children.
func ResubmitObjection(s history.Standing) error {
	s.LostLocks = false
	if err := Objection(s); err != nil || s.MendedChild == 0 {
		return err
	}
	return fmt.Errorf("%w by the run %s. A retry would take its answer, and run the rest", ErrPartlyDone, s.MendedChild.Name())
}

// IsObjection reports whether an error is one that Objection or ResubmitObjection gives.
func IsObjection(err error) bool {
	return slices.ContainsFunc([]error{ErrUnderWay, ErrDone, ErrReturned, ErrLooping, ErrPartlyDone}, func(known error) bool { return errors.Is(err, known) })
}

// decide makes a change on the strength of a run's standing. The commit fails if that has changed meanwhile, on any node, and decide then looks again.
func (s *Service) decide(ctx context.Context, req Request, change func(store.Run, history.Standing, runner.With) error) error {
	run, err := s.store.Run(ctx, req.Run)
	if err != nil {
		return err
	}
	family := run.FamilyID()
	// Closing a failure needs to know which of its parents and children share it.
	if err := s.describe(ctx, family); err != nil {
		return err
	}
	for tried := int64(-1); ; {
		revision, err := s.store.FamilyRevision(ctx, family)
		if err != nil {
			return err
		}
		if revision == tried {
			return store.ErrConflict // The precondition that failed was the caller's.
		}
		standing, err := s.history.Standing(ctx, run)
		if err == nil && req.Untouched {
			err = touched(standing)
		}
		if err != nil {
			return err
		}
		err = change(run, standing, func(c *store.Change, started store.ID) {
			c.DecideIfUnchanged(family, revision)
			req.audited(ctx)(c, started)
		})
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
		tried = revision
	}
}

func touched(s history.Standing) error {
	switch {
	case len(s.Later) > 0:
		return ErrSuperseded
	case s.Failure != nil && s.Failure.State != store.Open:
		return ErrNotOpen
	}
	return nil
}

// Retry starts a run that does only what is left of a run's work. It goes on from the latest try, which has come furthest.
func (s *Service) Retry(ctx context.Context, req Request) (started store.ID, err error) {
	err = s.decide(ctx, req, func(run store.Run, standing history.Standing, with runner.With) (err error) {
		if req.Anyway {
			finishable, err := s.MendedByChild(ctx, run, standing)
			if err != nil {
				return err
			} else if finishable {
				standing.DoneBy = 0
			}
		}
		if objection := Objection(standing); objection != nil {
			return objection
		}
		started, err = s.runner.Retry(ctx, standing.Latest.ID, with)
		return err
	})
	return started, err
}

// MendedByChild reports whether a run was closed through its children. Its steps after their calls have then not run.
// A retry runs those, with the mended children's answers.
func (s *Service) MendedByChild(ctx context.Context, run store.Run, standing history.Standing) (bool, error) {
	if standing.DoneBy == 0 {
		return false, nil
	}
	closer, err := s.store.Run(ctx, standing.DoneBy)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return len(closer.Line) > len(run.Line), err
}

// Resubmit starts a run that does all of a run's work again. edit may be nil. With Anyway, warning is the objection that was overruled, or nil.
func (s *Service) Resubmit(ctx context.Context, req Request, edit runner.Edit) (started store.ID, warning, err error) {
	err = s.decide(ctx, req, func(run store.Run, standing history.Standing, with runner.With) (err error) {
		warning = ResubmitObjection(standing)
		if warning != nil && !req.Anyway {
			return warning
		}
		started, err = s.runner.Resubmit(ctx, run.ID, edit, with)
		return err
	})
	return started, warning, err
}

// CheckNote returns ErrNote unless a note will do for a dismissal.
func CheckNote(note string) error {
	if strings.TrimSpace(note) == "" || utf8.RuneCountInString(note) > LongestNote {
		return ErrNote
	}
	return nil
}

// Dismiss closes an open failure without doing its work.
func (s *Service) Dismiss(ctx context.Context, req Request, note string) error {
	if err := CheckNote(note); err != nil {
		return err
	}
	return s.decide(ctx, req, func(run store.Run, standing history.Standing, with runner.With) error {
		if run.Status != definition.Failed || standing.Failure == nil || standing.Failure.State != store.Open {
			return ErrNotOpen
		}
		if standing.UnderWay != 0 {
			return Objection(standing)
		}
		if entry := store.AuditOf(ctx); entry != nil {
			entry.Detail = strings.TrimSpace(note)
		}
		var change store.Change
		with(&change, 0)
		change.DismissIfOpen(&run, strings.TrimSpace(note), time.Now())
		return s.store.Commit(&change)
	})
}

// Cancel ends a run that is under way.
func (s *Service) Cancel(ctx context.Context, req Request) error {
	return s.runner.Cancel(ctx, req.Run, req.audited(ctx))
}
