package store

import (
	"context"
	"errors"
	"time"
)

const endedLoginPrefix = "logout/"

// EndLogin records that a login is void, under each of its ids. The record is swept away some days after the login would have expired.
func (s *Store) EndLogin(ctx context.Context, expires time.Time, ids ...string) error {
	var change Change
	for _, id := range ids {
		change.UseBlob(endedLoginPrefix+id, []byte{}, expires)
	}
	return s.CommitAudited(ctx, &change)
}

// LoginEnded reports whether EndLogin was called for a login.
func (s *Store) LoginEnded(ctx context.Context, id string) (bool, error) {
	_, err := s.Blob(ctx, endedLoginPrefix+id)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
