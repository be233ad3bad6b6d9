package store

import (
	"context"
	"strconv"
)

// A message that is locked for a run, and that the run does not complete, goes back to its queue or to the dead letters.
// The queue then owns the work again, and repeating the run would do it twice. A receipt notes this for as long as the run is kept.

func returnedKey(holder ID, byAction bool) string {
	return "returned/" + strconv.FormatInt(int64(holder), 10) + "/" + strconv.FormatBool(byAction)
}

// NoteReturned belongs in the commit in which a message leaves its holder without being completed or deferred.
// byAction says that an action took the message, and not the trigger.
func (c *Change) NoteReturned(holder ID, byAction bool) {
	c.add(`INSERT INTO receipts (name, digest, id) VALUES (?, '', ?) ON CONFLICT DO NOTHING`, returnedKey(holder, byAction), int64(holder))
}

// Returned reports whether a message that a finished run had, from its trigger or else from an action, has gone back or is about to.
func (s *Store) Returned(ctx context.Context, run *Run, byAction bool) (bool, error) {
	held := `taker = '' AND holder = ?`
	if byAction {
		held = `taker <> '' AND holder = ?`
	}
	n, err := one(ctx, s, scanValue[int64], `SELECT (SELECT count(*) FROM receipts WHERE name IN (?, ?))
		+ (SELECT count(*) FROM messages WHERE token <> '' AND `+held+`) + (SELECT count(*) FROM deliveries WHERE state = 'locked' AND `+held+`)`,
		returnedKey(run.ID, byAction), returnedKey(run.Firing, byAction), int64(run.ID), int64(run.ID))
	return n > 0, err
}
