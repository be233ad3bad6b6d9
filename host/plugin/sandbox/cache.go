package sandbox

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/tetratelabs/wazero"

	"io/fs"

	"github.com/braidhost/braid/host/plugin/sandbox/internal/instrument"
)

const (
	// cacheLife is how long compiled code is kept after it was last loaded.
	cacheLife = 14 * 24 * time.Hour
	savedFile = "rewritten"
)

// errNoCode says that wazero did not find a module's machine code, and compiled its outline instead.
var errNoCode = errors.New("the cached machine code is not for this machine")

// cache is a folder with a subfolder for each module. One that is unsafe, damaged or full only costs time.
//
// wazero reads and validates a whole module before it looks for its machine code, which is most of the time
// that a start takes. So the code is filed under the module's outline, and later starts give wazero only that.
type cache struct {
	dir string
	log *slog.Logger
}

func (c cache) entry(digest [sha256.Size]byte) string {
	return filepath.Join(c.dir, hex.EncodeToString(digest[:]))
}

func (c cache) open() error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	return makePrivate(c.dir)
}

// restore returns what compile stored, or nil. Whether the engine has the right code shows only when the probe is called.
func (c cache) restore(ctx context.Context, source Source) (*instrument.Module, *engine) {
	if c.dir == "" || c.open() != nil {
		return nil, nil
	}
	entry := c.entry(source.Digest)
	saved, _ := os.ReadFile(filepath.Join(entry, savedFile)) // Restore refuses a file that is missing or damaged.
	rewritten := instrument.Restore(saved)
	if rewritten == nil {
		return nil, nil
	}
	_ = os.Chtimes(entry, time.Time{}, time.Now()) // Without it, the entry is pruned and made again.
	e, _, _ := compileIn(ctx, rewritten.Outline, entry)
	return rewritten, e
}

// compile rewrites and compiles a module, and stores the result.
func (c cache) compile(ctx context.Context, source Source) (*instrument.Module, *engine, error) {
	rewritten, err := source.rewrite()
	if err != nil {
		return nil, nil, err
	}
	var e *engine
	var cacheErr error
	if c.dir != "" {
		e, cacheErr = c.store(ctx, rewritten, c.entry(source.Digest))
	}
	if e == nil {
		e, err = compile(ctx, rewritten.Wasm, wazero.NewCompilationCache())
	}
	if err == nil && cacheErr != nil {
		c.log.Warn("compiled a plugin without the cache", "folder", c.dir, "reason", cacheErr)
	}
	return rewritten, e, err
}

// store compiles a module into a new entry, which takes the place of the old one only when it is whole.
// It may return an engine with its error.
func (c cache) store(ctx context.Context, rewritten *instrument.Module, entry string) (*engine, error) {
	if err := c.open(); err != nil {
		return nil, err
	}
	c.prune() // The entry is new, so an older build of the same plugin may now be unused.
	var random [sha256.Size]byte
	_, _ = rand.Read(random[:]) // It never fails.
	draft := c.entry(random)
	defer os.RemoveAll(draft)
	e, code, err := compileIn(ctx, rewritten.Wasm, filepath.Join(draft, "whole"))
	if err != nil || code == "" {
		return e, err
	}
	outline, place, err := compileIn(ctx, rewritten.Outline, draft)
	if err != nil {
		return e, err
	}
	outline.close()
	err = errors.Join(os.Rename(code, place), os.RemoveAll(filepath.Join(draft, "whole")), os.WriteFile(filepath.Join(draft, savedFile), rewritten.Save(), 0o600))
	if err == nil {
		// These fail if another process is storing the same module.
		_ = os.RemoveAll(entry)
		_ = os.Rename(draft, entry)
	}
	return e, err
}

// compileIn uses a folder as wazero's cache, and returns the file of machine code there. An interpreter makes none.
func compileIn(ctx context.Context, wasm []byte, dir string) (e *engine, code string, err error) {
	files, err := wazero.NewCompilationCacheWithDir(dir)
	if err == nil {
		e, err = compile(ctx, wasm, files)
	}
	if found, _ := fs.Glob(os.DirFS(dir), "wazero-*/*"); len(found) == 1 {
		code = filepath.Join(dir, found[0])
	}
	return e, code, err
}

// prune removes entries that have not been loaded for a long time. What it misses is removed later.
func (c cache) prune() {
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		sum, err := hex.DecodeString(entry.Name())
		if err != nil || len(sum) != sha256.Size {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > cacheLife {
			_ = os.RemoveAll(filepath.Join(c.dir, entry.Name()))
		}
	}
}
