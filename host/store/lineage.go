package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strings"
)

// Lineage ties together the runs that do the same piece of work, so that it is not done twice.
//
// A family is the run that a trigger started, with all its repeats and all that any of those call. Within a family,
// a line is one piece of work: the first run with its repeats, or the children that one action calls in one iteration.
// The later iterations of an Until add to a line for as long as they repeat its failed request.
type Lineage struct {
	// Family is the first run of the family, and 0 in that run itself.
	Family ID
	Line   Line
	// Earlier is the run that an operator, or a message that came again, has repeated as this one, or 0.
	Earlier ID
	// Again says why the run does work that its line has tried before. A child takes it over from its parent.
	Again Again
}

// Again is a reason for doing work again. It is empty for the first try.
type Again string

// The reasons. They are stored.
const (
	Retried     Again = "retry"
	Resubmitted Again = "resubmit"
	// Reattempted is the doing of a Workflow action's retry policy, or of an Until.
	Reattempted Again = "attempt"
)

// FamilyID returns the first run of the run's family.
func (r *Run) FamilyID() ID { return cmp.Or(r.Family, r.ID) }

// Line is the path of calls from the top of a family, which has the empty line. Each call adds a mark and a
// digest, so a line starts with the lines above it. Lines are stored.
type Line string

const (
	awaitedMark  = "/"
	detachedMark = "+"
	// stepLength is that of a mark and a digest of 9 bytes in base64.
	stepLength = 13
	// pastLine sorts after both marks, so all the lines below a line lie between it and itself with this added.
	pastLine = "0"
)

// Below returns the line of the child that is called at a place, such as an action in an iteration.
// awaited says that the caller waits for the child's answer.
func (l Line) Below(place string, awaited bool) Line {
	sum, mark := sha256.Sum256([]byte(place)), detachedMark
	if awaited {
		mark = awaitedMark
	}
	return l + Line(mark+base64.RawURLEncoding.EncodeToString(sum[:9]))
}

// Above returns the lines above l, nearest first.
func (l Line) Above() (lines []Line) {
	for end := len(l) - stepLength; end >= 0; end -= stepLength {
		lines = append(lines, l[:end])
	}
	return lines
}

// Toward returns the line of l's own child on the way to a line below it.
func (l Line) Toward(below Line) Line { return below[:len(l)+stepLength] }

// Awaits reports whether a run of l waits for the call that leads to a line below it.
func (l Line) Awaits(below Line) bool { return strings.HasPrefix(string(below), string(l)+awaitedMark) }

// Relatives returns, oldest first, the runs of run's line and of the lines above it, and the operators' repeats below it that are under way or have succeeded.
func (s *Store) Relatives(ctx context.Context, run *Run) ([]Run, error) {
	family, lines := int64(run.FamilyID()), append(run.Line.Above(), run.Line)
	args := []any{family, family}
	for _, line := range lines {
		args = append(args, string(line))
	}
	return all(ctx, s, scanRun, `SELECT `+runColumns+` FROM runs WHERE id = ?
		UNION ALL SELECT `+runColumns+` FROM runs WHERE family <> 0 AND family = ? AND line IN `+placeholders(len(lines))+`
		UNION ALL SELECT `+runColumns+` FROM runs WHERE family <> 0 AND family = ? AND line > ? AND line < ? AND earlier <> 0 AND (ended = 0 OR status || '' = 'Succeeded')
		ORDER BY id`, append(args, family, string(run.Line), string(run.Line)+pastLine)...)
}

// LatestOfLine returns the newest run of a line, or ErrNotFound.
func (s *Store) LatestOfLine(ctx context.Context, family ID, line Line) (Run, error) {
	latest, err := one(ctx, s, scanRun, `SELECT `+runColumns+` FROM runs WHERE family <> 0 AND family = ? AND line = ? ORDER BY id DESC LIMIT 1`, int64(family), string(line))
	if errors.Is(err, ErrNotFound) && line == "" {
		return s.Run(ctx, family)
	}
	return latest, err
}

// LatestCalled returns the newest run of a line that a parent has started, or ErrNotFound.
func (s *Store) LatestCalled(ctx context.Context, family ID, line Line) (Run, error) {
	return one(ctx, s, scanRun, `SELECT `+runColumns+` FROM runs WHERE family <> 0 AND family = ? AND line = ? AND earlier + 0 = 0 ORDER BY id DESC LIMIT 1`, int64(family), string(line))
}

// UnsuccessfulLines returns the lines of a family that have a run which failed or is under way.
func (s *Store) UnsuccessfulLines(ctx context.Context, family ID) ([]Line, error) {
	return all(ctx, s, func(row Scanner) (Line, error) {
		line, err := scanValue[string](row)
		return Line(line), err
	}, `SELECT DISTINCT line FROM runs WHERE family <> 0 AND family = ? AND status || '' IN ('Failed', 'Running', 'Waiting')`, int64(family))
}

// FamilyRevision returns what DecideIfUnchanged needs. Read it before the runs that a decision rests on.
func (s *Store) FamilyRevision(ctx context.Context, family ID) (int64, error) {
	return one(ctx, s, scanValue[int64], `SELECT coalesce(max(revision), 0) FROM families WHERE id = ?`, int64(family))
}

// DecideIfUnchanged conflicts when a run of the family has been repeated, mended or dismissed since its revision was read.
func (c *Change) DecideIfUnchanged(family ID, revision int64) {
	c.guard(`INSERT INTO families (id, revision) VALUES (?, 1)
		ON CONFLICT (id) DO UPDATE SET revision = families.revision + 1 WHERE families.revision = ?`, int64(family), revision)
}

// unlinkedRuns names the state that holds, in decimal, the last run of format 1 whose lineage has been worked out.
const unlinkedRuns = "unlinked-runs"

// Unlinked returns the progress of working out the lineage of format 1's runs. Its Revision is 0 when there is nothing left to do.
func (s *Store) Unlinked(ctx context.Context) (State, error) { return s.State(ctx, unlinkedRuns) }

// AllLinked ends that work.
func (c *Change) AllLinked() { c.add(`DELETE FROM state WHERE name = ?`, unlinkedRuns) }

// MayHaveRelatives returns the oldest runs after the given one that format 1 may have stored as a child or a repeat.
// A repeat has the tracking id of an earlier run, which is that run's name unless it was given another.
func (s *Store) MayHaveRelatives(ctx context.Context, after ID, limit int) ([]Run, error) {
	return all(ctx, s, scanRun, `SELECT `+runColumns+` FROM runs WHERE id > ? AND family + 0 = 0 AND firing + 0 = 0 AND (parent + 0 <> 0 OR tracking LIKE '0858%CU00'
		OR tracking || '' <> '' AND EXISTS (SELECT 1 FROM runs AS other WHERE other.tracking <> '' AND other.tracking = runs.tracking AND other.id < runs.id))
		ORDER BY id LIMIT ?`, int64(after), int64(limit))
}

// Link stores the lineage of a run that format 1 stored without one.
func (c *Change) Link(r *Run) {
	c.add(`UPDATE runs SET family = ?, line = ?, earlier = ?, again = ? WHERE id = ?`, int64(r.Family), string(r.Line), int64(r.Earlier), string(r.Again), int64(r.ID))
	c.add(`UPDATE failures SET family = ?, line = ? WHERE id = ?`, int64(r.FamilyID()), string(r.Line), int64(r.ID))
}
