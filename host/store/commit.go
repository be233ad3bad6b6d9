package store

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
)

// Change is a set of writes that are stored together or not at all. The zero value is empty.
type Change struct {
	statements []Statement
}

// Empty reports whether the change writes nothing.
func (c *Change) Empty() bool { return len(c.statements) == 0 }

// Include adds a statement on tables that the store does not keep, such as a cluster's jobs.
func (c *Change) Include(s Statement) { c.statements = append(c.statements, s) }

func (c *Change) add(sql string, args ...any) {
	c.statements = append(c.statements, Statement{SQL: sql, Args: args})
}

func (c *Change) guard(sql string, args ...any) {
	c.statements = append(c.statements, Statement{SQL: sql, Args: args, Guard: true})
}

// essential marks the last statement as one that a full disk's reserve is for.
func (c *Change) essential() { c.statements[len(c.statements)-1].Essential = true }

// maxLabel bounds users' text in a column that lists show or an index holds. The journal keeps the whole.
const maxLabel = 1024

// label makes users' text fit a text column in any backend.
func label(s string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(s[:min(len(s), maxLabel)], "\x00", ""), "")
}

type commit struct {
	change *Change
	done   chan error
}

// Commit stores a change durably, in one transaction with all the others that are waiting.
// It takes no context: a caller that gave up could not know whether its change was stored.
func (s *Store) Commit(change *Change) error {
	if change.Empty() {
		return nil
	}
	c := &commit{change, make(chan error, 1)}
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return ErrClosed
	}
	s.waiting = append(s.waiting, c)
	select {
	case s.wake <- struct{}{}:
	default:
	}
	s.mu.Unlock()
	return <-c.done
}

func (s *Store) write() {
	defer close(s.stopped)
	for range s.wake {
		_ = s.writeGroup(s.gather()) // Each commit has been told.
	}
}

// gather takes the commits that wait. The goroutines that are ready to run are mostly about to commit, so it lets them
// go first for as long as that brings more. This costs nothing on an idle server, and makes for fewer syncs on a busy one.
func (s *Store) gather() []*commit {
	const mostYields = 4
	s.mu.Lock()
	defer s.mu.Unlock()
	for yields, before := 0, 0; yields < mostYields && len(s.waiting) > before; yields++ {
		before = len(s.waiting)
		s.mu.Unlock()
		runtime.Gosched()
		s.mu.Lock()
	}
	group := s.waiting
	s.waiting = nil
	return group
}

// writeGroup answers every commit of a group. One that conflicts or cannot be stored fails alone.
// It returns an error if some commit could not be stored.
func (s *Store) writeGroup(group []*commit) (err error) {
	// A commit may have lost to an earlier one of its own group. It is told only once that is stored and can be read.
	var losers []*commit
	for len(group) > 0 {
		s.statements = s.statements[:0]
		for _, c := range group {
			s.statements = append(s.statements, c.change.statements...)
		}
		failure := s.backend.Write(context.Background(), s.statements)
		clear(s.statements)
		if isTrouble(failure) {
			s.health.troubled.Store(true)
		}
		if position, ok := errors.AsType[GuardError](failure); ok {
			i := holder(group, int(position))
			losers = append(losers, group[i])
			group = slices.Delete(group, i, i+1)
			if len(losers) == 1 || len(group) < 2 {
				continue
			}
			// A node that has lost its runs meets a conflict for each. Sending the whole group again every time would be quadratic.
		}
		if failure != nil && len(group) > 1 && !errors.Is(failure, ErrOffline) {
			err = cmp.Or(s.writeGroup(group[:len(group)/2]), err)
			group = group[len(group)/2:]
			continue
		}
		for _, c := range group {
			c.done <- failure
		}
		err = cmp.Or(failure, err)
		break
	}
	if err != nil && !errors.Is(err, ErrOffline) {
		// What they lost to may be what failed.
		return cmp.Or(s.writeGroup(losers), err)
	}
	for _, c := range losers {
		c.done <- cmp.Or(err, ErrConflict)
	}
	return err
}

// holder returns which commit of a group a statement came from.
func holder(group []*commit, position int) int {
	return slices.IndexFunc(group, func(c *commit) bool {
		position -= len(c.change.statements)
		return position < 0
	})
}
