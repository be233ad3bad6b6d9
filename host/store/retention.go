package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/braidhost/braid/host/data/schedule"
)

const (
	// deleteRows is how many journal rows, firings or mails one commit deletes. Triggers share that commit, so it is small.
	deleteRows = 128
	// scanRows is how many summaries one query looks through. A long query would keep SQLite from reusing its log.
	scanRows = 20_000
)

// Shrinker is a Backend that must be told to give free space back.
type Shrinker interface {
	// Shrink gives back a little, and reports whether there is more. It may overlap with Write.
	Shrink(ctx context.Context) (more bool, err error)
}

// gently repeats step while it has more to do, and rests after each as long as it took.
func gently(ctx context.Context, step func() (more bool, err error)) error {
	for {
		began := time.Now()
		if more, err := step(); err != nil || !more {
			return err
		}
		if !schedule.Sleep(ctx, time.Since(began)) {
			return ctx.Err()
		}
	}
}

// expired is a run to delete, and the number of rows in its journal.
type expired struct {
	id   ID
	rows int64
}

// isExpired takes the cutoff as an ID and then twice as a time. A failure keeps its whole family, since mending it needs
// them, until it has been closed for as long as other runs are kept.
const isExpired = `id < ? AND ended <> 0 AND ended < ? AND wake = 0 AND NOT EXISTS (SELECT 1 FROM failures
	WHERE failures.family = CASE runs.family WHEN 0 THEN runs.id ELSE runs.family END AND (state || '' = 'Open' OR closed >= ?))`

// DeleteRuns deletes the runs that ended before cutoff and have no clean-up or failure left, with their journals and receipts.
func (s *Store) DeleteRuns(ctx context.Context, cutoff time.Time) error {
	var after ID
	return gently(ctx, func() (bool, error) {
		page, err := all(ctx, s, func(row Scanner) (e expired, err error) {
			err = row.Scan((*int64)(&e.id), &e.rows)
			return e, err
		}, `SELECT id, coalesce((SELECT max(seq) + 1 FROM journal WHERE run = runs.id), 1) FROM runs
			WHERE id > ? AND `+isExpired+` ORDER BY id LIMIT ?`,
			int64(after), int64(IDAt(cutoff)), micros(cutoff), micros(cutoff), int64(deleteRows))
		if err != nil {
			return false, err
		}
		var change Change
		room := int64(deleteRows)
		for _, e := range page {
			// A long journal goes from its end, over several commits. Its summary goes with the last, so a crash leaves no orphans.
			change.add(`DELETE FROM journal WHERE run = ? AND seq >= ?`, int64(e.id), e.rows-room)
			room -= e.rows
			if room < 0 {
				break
			}
			change.add(`DELETE FROM runs WHERE id = ?`, int64(e.id))
			change.forgetKeys(e.id)
			change.forgetApprovals(e.id)
			change.forgetFailure(e.id)
			after = e.id
		}
		return len(page) > 0, s.Commit(&change)
	})
}

// CountExpired returns the number of runs that DeleteRuns would delete.
func (s *Store) CountExpired(ctx context.Context, cutoff time.Time) (int64, error) {
	return one(ctx, s, scanValue[int64], `SELECT count(*) FROM runs WHERE `+isExpired, int64(IDAt(cutoff)), micros(cutoff), micros(cutoff))
}

func (c *Change) forgetKeys(id ID) { c.add(`DELETE FROM receipts WHERE id = ?`, int64(id)) }

// DeleteFirings deletes the firings from before cutoff that have no run left, with their receipts.
func (s *Store) DeleteFirings(ctx context.Context, cutoff time.Time) error {
	return s.deleteEach(ctx, cutoff, `SELECT id FROM firings WHERE id > ? AND id < ?
		AND NOT EXISTS (SELECT 1 FROM runs WHERE firing <> 0 AND firing = firings.id) ORDER BY id LIMIT ?`, func(c *Change, id ID) {
		c.add(`DELETE FROM firings WHERE id = ?`, int64(id))
		c.forgetKeys(id)
	})
}

// DeleteMail deletes the preview mail from before cutoff whose run is gone.
func (s *Store) DeleteMail(ctx context.Context, cutoff time.Time) error {
	return s.deleteEach(ctx, cutoff, `SELECT id FROM mail WHERE id > ? AND id < ?
		AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = mail.run) ORDER BY id LIMIT ?`, func(c *Change, id ID) {
		c.add(`DELETE FROM mail WHERE id = ?`, int64(id))
	})
}

// deleteEach pages through a query that takes the IDs to lie between and a limit.
func (s *Store) deleteEach(ctx context.Context, cutoff time.Time, query string, remove func(*Change, ID)) error {
	var after ID
	return gently(ctx, func() (bool, error) {
		ids, err := all(ctx, s, scanID, query, int64(after), int64(IDAt(cutoff)), int64(deleteRows))
		if err != nil {
			return false, err
		}
		var change Change
		for _, after = range ids {
			remove(&change, after)
		}
		return len(ids) == deleteRows, s.Commit(&change)
	})
}

// PinnedVersions returns the versions of all stored runs, sorted.
func (s *Store) PinnedVersions(ctx context.Context) ([]string, error) {
	var after int64
	versions := map[string]bool{}
	err := gently(ctx, func() (bool, error) {
		var scanned int64
		err := s.backend.Read(ctx, `SELECT version, max(id), count(*) FROM (SELECT id, version FROM runs WHERE id > ? ORDER BY id LIMIT ?) AS page GROUP BY version`,
			[]any{after, int64(scanRows)}, func(row Scanner) error {
				var version string
				var last, runs int64
				err := row.Scan(&version, &last, &runs)
				versions[version], after, scanned = true, max(after, last), scanned+runs
				return err
			})
		return scanned == scanRows, err
	})
	return slices.Sorted(maps.Keys(versions)), err
}

// UseBlob is AddBlob for a value that SweepBlobs may delete once it has gone unused.
func (c *Change) UseBlob(name string, data []byte, now time.Time) {
	c.add(`INSERT INTO blobs (name, used, data) VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE SET used = excluded.used`, name, micros(now), data)
	c.essential()
}

// SweepBlobs notes that the named blobs are in use now, and deletes those last used before cutoff.
func (s *Store) SweepBlobs(inUse []string, now, cutoff time.Time) error {
	var change Change
	for _, name := range slices.Compact(slices.Sorted(slices.Values(inUse))) {
		change.add(`UPDATE blobs SET used = ? WHERE name = ?`, micros(now), name)
	}
	change.add(`DELETE FROM blobs WHERE used <> 0 AND used < ?`, micros(cutoff))
	return s.Commit(&change)
}

// Shrink gives the space of what has been deleted back to the file system, where the backend does not do so itself.
func (s *Store) Shrink(ctx context.Context) error {
	backend, ok := s.backend.(Shrinker)
	if !ok {
		return nil
	}
	return gently(ctx, func() (bool, error) { return backend.Shrink(ctx) })
}
