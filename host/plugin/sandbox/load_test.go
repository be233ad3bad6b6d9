package sandbox

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/braidhost/braid/host/test/testkit"
)

type refusal struct {
	wasm []byte
	want string
}

func refusals() []refusal {
	importing := func(module, field string, typeIndex byte) []byte {
		return assemble(nil, map[byte][]byte{importSection: vec(slices.Concat(name(module), name(field), code(0, typeIndex)))})
	}
	with := func(id byte, items ...[]byte) []byte { return assemble(nil, map[byte][]byte{id: vec(items...)}) }
	running := func(body ...byte) []byte { return assemble(body, nil) }
	return []refusal{
		{nil, "not a WebAssembly module"},
		{[]byte("#!/bin/sh\necho hello"), "not a WebAssembly module"},
		{[]byte("\x00asm\x0d\x00\x01\x00"), "component"},
		{running()[:80], "damaged at byte"},
		{importing("braid_v2", "call", 0), `version "2" of the plugin ABI`},
		{importing("env", "system", 0), `imports "system" from "env"`},
		{importing("sandbox", "tick", 3), `imports "tick" from "sandbox"`},
		{importing("braid_v1", "open", 0), `imports "open" from braid_v1`},
		{importing("braid_v1", "call", 1), "signature mismatch"},
		{with(exportSection), "does not export braid_run"},
		{with(exportSection, append(name("_start"), 0, 3)), "not a reactor"},
		{with(exportSection, append(name("braid_run"), 0, 2)), "braid_run must be"},
		{with(memorySection, code(3, 1, 1)), "shared or 64-bit memory"},
		{with(memorySection, append(code(0), uleb(9000)...)), "more than 512 MB"},
		{with(dataSection, code(1, 0)), "passive data segment"},
		{with(dataSection, slices.Concat(code(0), constant(-1), code(0x0b), name("x"))), "data lies outside memory"},
		{with(codeSection, sized(code(1), uleb(1<<30), code(0x7f, 0x0b)), sized(), sized()), "locals"},
		{with(codeSection, sized(code(1), uleb(50_001), code(0x7f, 0x0b)), sized(), sized()), "50000 locals"},
		{assemble(nil, map[byte][]byte{
			3:           vec(slices.Repeat([][]byte{code(1)}, 201)...),
			codeSection: vec(slices.Repeat([][]byte{sized(code(1), uleb(49_999), code(0x7f, 0x0b))}, 201)...),
		}), "10000000 in all"},
		{with(6, slices.Repeat([][]byte{code(0x7f, 1, 0x41, 0, 0x0b)}, 1001)...), "more than 1000 globals"},
		{with(6, code(0x7f, 1, 0x23, 0, 0x0b)), "computed initial value"},
		{with(6, code(0x70, 1, 0xd0, 0x70, 0x0b)), "reference values"},
		{with(4, append(code(0x70, 0), uleb(1<<20+1)...)), "a table of more than"},
		{with(4, code(0x70, 0, 1), code(0x70, 0, 1)), "a table other than"},
		{with(memorySection, code(0, 1), code(0, 1)), "several memories"},
		{with(9, code(1, 0, 1, 2)), "passive, declared or computed element"},
		{with(importSection, slices.Concat(name("braid_v1"), name("call"), code(3, 0x7f, 1))), "only functions"},
		{with(exportSection, append(name("braid_run"), 0, 1), append(name("_initialize"), 0, 1)), "_initialize must be"},
		{assemble(nil, map[byte][]byte{
			importSection: vec(slices.Concat(name("wasi_snapshot_preview1"), name("proc_exit"), code(0, 1))), exportSection: vec(append(name("braid_run"), 0, 0)),
		}), "the module's own function"},
		{append(running(), 10, 1, 0), "out of order"},
		{running(0x41, 0, 0x25, 0), "table.get"},
		{running(0x26, 0), "table.set"},
		{running(0xfc, 15, 0), "table.grow"},
		{running(0xfc, 9, 0), "data.drop"},
		{running(0xd2, 2), "reference instructions"},
		{running(0xfd, 0), "SIMD"},
		{running(0xfe, 0), "atomic"},
		{running(0x12, 1), "tail calls"},
		{running(0xc5), "unknown opcode 0xc5"},
		{running(0x6a), "not valid WebAssembly"},

		// Each of these is invalid as it stands, but would be valid beside what the instrumenter adds.
		{running(0x41, 0, 0x24, 1), "no such global"},
		{running(0x23, 1, 0x1a), "no such global"},
		{with(9, code(0, 0x41, 0, 0x0b, 1, 4)), "no such function"},
		{assemble(nil, map[byte][]byte{startSection: {4}}), "no such function"},
		{with(3, code(1), code(2), code(5)), "no such type"},
		{running(0x41, 0, 0x21, 4), "no such local"},
		{running(0x41, 0, 0x41, 0, 0x41, 0, 0x10, 4), "no such function"},
		{running(0x0c, 1), "no such label"},
		{running(0x41, 0, 0x0e, 1, 1, 0), "no such label"},
		{running(0x02, 6, 0x0b), "no such block type"},
		{running(0x41, 0, 0x11, 6, 0), "no such type"},
		{running(0x0b, 0x02, 0x40), "does not end where it should"},
	}
}

func TestRefusals(t *testing.T) {
	r := New(Options{})
	for _, row := range refusals() {
		if _, err := r.Load(t.Context(), row.wasm); err == nil || !strings.Contains(err.Error(), row.want) {
			t.Errorf("got %v, want %q", err, row.want)
		}
	}
}

// loadCached loads and runs a small module, and returns what was logged and the cache's files.
func loadCached(t *testing.T, dir string) (logged string, files []string) {
	t.Helper()
	var log bytes.Buffer
	m := mustLoad(t, Options{CacheDir: dir, Log: slog.New(slog.NewTextHandler(&log, nil))}, assemble(answerWithMemory, nil))
	if !strings.Contains(ask(t, m, ""), "initial data") {
		t.Error("the module did not run")
	}
	files, err := filepath.Glob(filepath.Join(dir, "*", "*", "*"))
	if err != nil {
		t.Fatal(err)
	}
	return log.String(), files
}

func TestDamagedCacheHeals(t *testing.T) {
	for name, damage := range map[string]func(string) error{
		"cut short": func(file string) error { return os.Truncate(file, 100) },
		// To wazero this is the same as code for another processor, or from another version of it.
		"missing": os.Remove,
	} {
		dir := filepath.Join(t.TempDir(), "cache")
		_, files := loadCached(t, dir)
		if len(files) != 1 {
			t.Fatalf("the cache holds %v", files)
		}
		code := testkit.Must(os.ReadFile(files[0]))
		testkit.Check(damage(files[0]))
		logged, files := loadCached(t, dir)
		if logged != "" || len(files) != 1 || !bytes.Equal(testkit.Must(os.ReadFile(files[0])), code) {
			t.Errorf("code that was %s: logged %q, and the cache holds %v", name, logged, files)
		}
	}
}

func TestACachedModuleIsReadAgainOnlyIfItsRewrittenFormIsDamaged(t *testing.T) {
	dir, reads := t.TempDir(), 0
	source := Source{Read: func() ([]byte, error) {
		reads++
		return assemble(answerWithMemory, nil), nil
	}}
	load := func(want int) {
		t.Helper()
		r := New(Options{CacheDir: filepath.Join(dir, "cache")})
		defer r.Close(t.Context())
		m, err := r.LoadFrom(t.Context(), source)
		if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(ask(t, m, ""), "initial data") || reads != want {
			t.Errorf("the module did not run, or was read %d times and not %d", reads, want)
		}
	}
	load(1)
	load(1)
	file := filepath.Join(dir, "cache", strings.Repeat("00", 32), "rewritten")
	saved, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, bytes.Replace(saved, []byte("initial"), []byte("changed"), 1), 0o600); err != nil {
		t.Fatal(err)
	}
	load(2)
	load(2)
}

func TestCacheIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no mode bits")
	}
	for mode, used := range map[os.FileMode]bool{0o755: true, 0o777: false} {
		dir := t.TempDir()
		if err := os.Chmod(dir, mode); err != nil {
			t.Fatal(err)
		}
		logged, files := loadCached(t, dir)
		info, err := os.Stat(dir)
		if err != nil {
			t.Fatal(err)
		}
		if used != (len(files) == 1) || used != (info.Mode().Perm() == 0o700) || used == strings.Contains(logged, "other users") {
			t.Errorf("a folder with mode %o now has %v and holds %v; logged %q", mode, info.Mode(), files, logged)
		}
	}
}

func TestCacheDropsOnlyItsOwnOldEntries(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	stale, foreign := filepath.Join(dir, strings.Repeat("ab", 32)), filepath.Join(dir, "notes")
	for _, path := range []string{stale, foreign} {
		if err := os.MkdirAll(path, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-2*cacheLife)); err != nil {
			t.Fatal(err)
		}
	}
	loadCached(t, dir)
	if _, err := os.Stat(stale); err == nil {
		t.Error("the stale entry is still there")
	}
	if _, err := os.Stat(foreign); err != nil {
		t.Error(err)
	}
}
