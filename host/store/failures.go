package store

import (
	"context"
	"slices"
	"time"

	"github.com/braidhost/braid/host/lang/definition"
)

// FailureState says whether a failed run still needs somebody. The words are stored.
type FailureState string

// A failure is Open until its work has been done by another run, or somebody has dismissed it.
const (
	Open      FailureState = "Open"
	Mended    FailureState = "Mended"
	Dismissed FailureState = "Dismissed"
)

// Failure is what has become of a failed run. It is written in the commits that fail, mend and dismiss runs.
type Failure struct {
	ID    ID
	State FailureState
	// Cause is the same for failures that have the same root cause. It is that of the line's latest failure,
	// and is empty for the moment between the run's end and Describe.
	Cause string
	// Superseded is true when a later run of the line has failed too.
	Superseded bool
	// Closer is the run that mended this one, or the one that was dismissed. Note is why that was.
	Closer ID
	Closed time.Time
	Note   string
}

// Failures returns what has become of those of the runs that failed.
func (s *Store) Failures(ctx context.Context, ids []ID) (map[ID]*Failure, error) {
	found := map[ID]*Failure{}
	if len(ids) == 0 {
		return found, nil
	}
	list, args := among(ids)
	return found, s.backend.Read(ctx, `SELECT id, state, cause, superseded, closer, closed, note FROM failures WHERE id IN `+list, args, func(row Scanner) error {
		f := &Failure{}
		var superseded, closed int64
		err := row.Scan((*int64)(&f.ID), (*string)(&f.State), &f.Cause, &superseded, (*int64)(&f.Closer), &closed, &f.Note)
		f.Superseded, f.Closed, found[f.ID] = superseded != 0, fromMicros(closed), f
		return err
	})
}

// NoteEnd opens a failure for a run that has failed, or closes those that a run has mended. It belongs in the commit
// that ends the run. It writes nothing for a first try that succeeds.
func (c *Change) NoteEnd(r *Run) {
	switch {
	case r.Status == definition.Failed:
		c.openFailure(r)
	case r.Status == definition.Succeeded && r.Again != "":
		c.mend(r)
	}
}

func (c *Change) openFailure(r *Run) {
	id, family, line := int64(r.ID), int64(r.FamilyID()), string(r.Line)
	c.add(`INSERT INTO failures (id, workflow, family, line, state) VALUES (?, ?, ?, ?, 'Open') ON CONFLICT DO NOTHING`, id, r.Workflow, family, line)
	// A run may be resubmitted while it is under way, and the repeat may finish first.
	const overtaker = `FROM runs WHERE family <> 0 AND family = ? AND line = ? AND id > ? AND status || '' = 'Succeeded'`
	c.add(`UPDATE failures SET state = 'Mended', closed = ?, closer = (SELECT min(id) `+overtaker+`) WHERE id = ? AND EXISTS (SELECT 1 `+overtaker+`)`,
		micros(r.Ended), family, line, id, id, family, line, id)
}

// closing is a change of state for some of a family's open failures.
type closing struct {
	change *Change
	run    *Run
	state  FailureState
	note   string
	at     time.Time
}

func (k closing) where(condition string, args ...any) {
	k.change.add(`UPDATE failures SET state = ?, closer = ?, closed = ?, note = ? WHERE state || '' = 'Open' AND family = ? AND `+condition,
		append([]any{string(k.state), int64(k.run.ID), micros(k.at), label(k.note), int64(k.run.FamilyID())}, args...)...)
}

// Blame says how much of a run's failure is that of its children. The numbers are stored.
type Blame int64

// The kinds of blame.
const (
	// OwnFailure is any in which more has failed than calls to children that failed.
	OwnFailure Blame = 0
	// ChildrenFailed is mended with those children. ChildrenFailedEarly has calls still to make after them.
	ChildrenFailed      Blame = 1
	ChildrenFailedEarly Blame = 2
)

// blame gives the Blame of the latest failure of a family's line, and inherited holds unless that is OwnFailure.
const (
	blame     = `(SELECT inherited FROM failures AS own WHERE own.family = ? AND own.line = ? ORDER BY own.id DESC LIMIT 1)`
	inherited = blame + ` <> 0`
)

// parents closes each line above the run that failed only through children which it waited for, once none of those is open.
// One with calls still to make stays open for a retry, unless that would do the work of a child that has been dismissed.
func (k closing) parents() {
	family := int64(k.run.FamilyID())
	for _, line := range k.run.Line.Above() {
		if !line.Awaits(k.run.Line) {
			return
		}
		const childIs = `EXISTS (SELECT 1 FROM failures AS child
			WHERE child.family = ? AND child.line > ? AND child.line < ? AND length(child.line) = ? AND child.state || '' = `
		children := []any{family, string(line) + awaitedMark, string(line) + pastLine, int64(len(line) + stepLength)}
		k.where(`line = ? AND `+blame+` BETWEEN 1 AND (CASE WHEN `+childIs+`'Dismissed') THEN 2 ELSE 1 END) AND NOT `+childIs+`'Open')`,
			slices.Concat([]any{string(line), family, string(line)}, children, children)...)
	}
}

func (c *Change) mend(r *Run) {
	family, line := int64(r.FamilyID()), string(r.Line)
	// On PostgreSQL this lock makes the second of two children that end together see the first, and close their parent.
	c.add(`UPDATE families SET revision = revision + 1 WHERE id = ?`, family)
	k := closing{change: c, run: r, state: Mended, at: r.Ended}
	k.where(`line = ?`, line)
	// A resubmit starts afresh, so it answers for all that was called before it, whether or not it makes the same calls.
	k.where(`line > ? AND line < ? AND id < (SELECT max(id) FROM runs WHERE family <> 0 AND family = ? AND line = ? AND again = 'resubmit' AND id <= ?)`,
		line, line+pastLine, family, line, int64(r.ID))
	if r.Earlier != 0 {
		k.parents()
	}
}

// DismissIfOpen closes a failure with a note. Its line goes with it, and so do the children and parents that share
// the failure: repeating one of those would do the dismissed work. It conflicts when the failure is not open.
func (c *Change) DismissIfOpen(r *Run, note string, now time.Time) {
	c.guard(`UPDATE failures SET note = '' WHERE id = ? AND state = 'Open'`, int64(r.ID))
	k, line := closing{change: c, run: r, state: Dismissed, note: note, at: now}, string(r.Line)
	k.where(`line = ?`, line)
	k.where(`line > ? AND line < ? AND `+inherited, line+awaitedMark, line+pastLine, int64(r.FamilyID()), line)
	k.parents()
}

// Undescribed returns the oldest runs with an open failure that has no cause yet, in one family or, for 0, in all.
func (s *Store) Undescribed(ctx context.Context, family ID, limit int) ([]Run, error) {
	where, args := `state = 'Open' AND cause = ''`, []any{int64(limit)}
	if family != 0 {
		where, args = where+` AND family + 0 = ?`, []any{int64(family), int64(limit)}
	}
	return all(ctx, s, scanRun, `SELECT `+runColumns+` FROM runs WHERE id IN (SELECT id FROM failures WHERE `+where+` ORDER BY id LIMIT ?) ORDER BY id`, args...)
}

// Describe gives a failure its cause, and moves the line's earlier tries to that cause, so that one piece of work is in one group.
func (c *Change) Describe(r *Run, cause string, whose Blame) {
	c.add(`UPDATE failures SET cause = ?, inherited = ? WHERE id = ? AND superseded = 0`, label(cause), int64(whose), int64(r.ID))
	if r.Family != 0 {
		c.add(`UPDATE failures SET cause = ?, superseded = 1 WHERE family = ? AND line = ? AND id < ? AND state || '' = 'Open'`,
			label(cause), int64(r.Family), string(r.Line), int64(r.ID))
	}
}

// FailureGroup is the open failures that have one cause.
type FailureGroup struct {
	Cause string
	// Superseded counts those of the Runs that are earlier tries of another.
	Runs, Superseded int
	First, Last      ID
	// Hidden is set by a reader that has left the Cause out, as it lies in a child run that may not be seen.
	Hidden bool
}

// FailureGroups returns the largest groups of open failures, in one workflow or, for "", in all.
func (s *Store) FailureGroups(ctx context.Context, workflow string, limit int) ([]FailureGroup, error) {
	where, args := `state = 'Open'`, []any(nil)
	if workflow != "" {
		var list string
		list, args = s.spelt(workflow)
		where += ` AND workflow IN ` + list
	}
	return all(ctx, s, func(row Scanner) (g FailureGroup, err error) {
		err = row.Scan(&g.Cause, &g.Runs, &g.Superseded, (*int64)(&g.First), (*int64)(&g.Last))
		return g, err
	}, `SELECT cause, count(*), CAST(sum(superseded) AS BIGINT), min(id), max(id) FROM failures WHERE `+where+`
		GROUP BY cause ORDER BY count(*) DESC, max(id) DESC LIMIT ?`, append(args, int64(limit))...)
}

// CountOpenFailures counts the open failures by their workflow's name, in each spelling that it has had.
func (s *Store) CountOpenFailures(ctx context.Context) (map[string]int, error) {
	counts := map[string]int{}
	return counts, s.backend.Read(ctx, `SELECT workflow, count(*) FROM failures WHERE state = 'Open' GROUP BY workflow`, nil, func(row Scanner) error {
		var workflow string
		var n int
		err := row.Scan(&workflow, &n)
		counts[workflow] = n
		return err
	})
}

// forgetFailure goes with the deletion of a run.
func (c *Change) forgetFailure(id ID) { c.add(`DELETE FROM failures WHERE id = ?`, int64(id)) }

// DeleteFamilies deletes what is left of the families from before cutoff that have no run any more.
func (s *Store) DeleteFamilies(ctx context.Context, cutoff time.Time) error {
	return s.deleteEach(ctx, cutoff, `SELECT id FROM families WHERE id > ? AND id < ? AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = families.id)
		AND NOT EXISTS (SELECT 1 FROM runs WHERE family <> 0 AND family = families.id) ORDER BY id LIMIT ?`, func(c *Change, id ID) {
		c.add(`DELETE FROM families WHERE id = ?`, int64(id))
	})
}
