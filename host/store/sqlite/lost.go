package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/braidhost/braid/host/store"
)

// files identifies the database and its log as the writer has them open. An open file can be
// written after it has lost its name, and all that went into it would vanish with the process.
type files struct {
	database, log fileID
	// lost is the error for writes while a name leads elsewhere.
	lost error
}

// checkFiles returns the size of the log, or an ErrLost.
func (b *Backend) checkFiles(ctx context.Context, conn driver.Conn) (logSize int64, err error) {
	f := &b.files
	_, hasDatabase := stillThere(b.path, &f.database)
	logSize, hasLog := stillThere(b.path+logSuffix, &f.log)
	switch {
	case hasDatabase && hasLog:
		f.lost = nil
	case f.lost == nil:
		f.lost = fmt.Errorf("%w: %s; %s", store.ErrLost, b.path, b.rescue(ctx, conn))
	}
	return logSize, f.lost
}

// stillThere compares a file with what it was when first seen.
func stillThere(path string, first *fileID) (size int64, same bool) {
	id, size, err := look(path)
	if err != nil {
		return 0, *first == fileID{} || !errors.Is(err, fs.ErrNotExist)
	}
	if *first == (fileID{}) {
		*first = id
	}
	return size, sameFile(*first, id)
}

// rescue copies all that the writer's open files hold to a new one, and says what the operator is to do.
func (b *Backend) rescue(ctx context.Context, conn driver.Conn) string {
	to := b.path + ".rescued-" + time.Now().UTC().Format("20060102T150405")
	err := os.WriteFile(to, nil, 0o600)
	if err == nil {
		_, err = b.exec(ctx, conn, `VACUUM INTO ?`, []any{to})
	}
	if err != nil {
		_ = os.Remove(to) // It may not be there.
		return fmt.Sprintf("it could not be rescued (%v), so restore a backup", err)
	}
	return "all that it held was copied to " + to + "; stop the server and restore that as you would a backup"
}
