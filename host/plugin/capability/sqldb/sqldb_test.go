package sqldb

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/test/testkit/mariatest"
	"github.com/braidhost/braid/host/test/testkit/pgtest"
	"github.com/braidhost/braid/sdk/wire"
)

func open(t *testing.T, pools *Pools, address, dir string) *DB {
	t.Helper()
	t.Cleanup(pools.Close)
	db, err := pools.DB(address, dir)
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func batch(texts ...string) (b Batch) {
	for _, text := range texts {
		b.Statements = append(b.Statements, Statement{Text: text})
	}
	return b
}

func try(t *testing.T, db *DB, texts ...string) error {
	_, err := db.Run(t.Context(), batch(texts...))
	return err
}

// run returns the last result set as JSON.
func run(t *testing.T, db *DB, texts ...string) string {
	t.Helper()
	result, err := db.Run(t.Context(), batch(texts...))
	if err != nil {
		t.Fatal(err)
	}
	if len(result.Sets) == 0 {
		return ""
	}
	return value.Text(result.Sets[len(result.Sets)-1])
}

func wantRows(t *testing.T, db *DB, query, want string) {
	t.Helper()
	if got := run(t, db, query); got != want {
		t.Errorf("%s\ngot  %s\nwant %s", query, got, want)
	}
}

func wantError(t *testing.T, err error, text string, retryable bool) {
	t.Helper()
	e, ok := errors.AsType[*wire.Error](err)
	if !ok || !strings.Contains(e.Message, text) || e.Retryable != retryable || strings.Contains(e.Message, "planted") {
		t.Errorf("got %#v, want %q, retryable %v, and no password", err, text, retryable)
	}
}

func TestSQLiteReachesOnlyItsOwnFile(t *testing.T) {
	dir, data := t.TempDir(), t.TempDir()
	own := filepath.Join(data, "braid.db")
	run(t, open(t, new(Pools), "sqlite:"+own, ""), "CREATE TABLE runs (id)")
	pools := &Pools{DataDir: data}
	db := open(t, pools, "sqlite:my orders.db", dir)
	run(t, db, "CREATE TABLE t (n)")
	for _, statement := range []string{
		"ATTACH '" + own + "' AS b", "SELECT 1; ATTACH '" + own + "' AS b", "VACUUM INTO '" + filepath.Join(dir, "copy.db") + "'",
		"SELECT load_extension('absent')", "PRAGMA temp_store_directory = '" + dir + "'", "PRAGMA hard_heap_limit = 0",
		"PRAGMA synchronous = OFF", "PRAGMA journal_mode = OFF",
	} {
		if err := try(t, db, statement); err == nil || !strings.Contains(err.Error(), "not a") {
			t.Errorf("%s: %v", statement, err)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "copy.db")); err == nil {
		t.Error("VACUUM INTO made its file")
	}
	wantRows(t, db, "PRAGMA synchronous", `[{"synchronous":2}]`)

	if err := errors.Join(os.Symlink(data, filepath.Join(dir, "folder")), os.Link(own, filepath.Join(dir, "hard.db")),
		os.Symlink(filepath.Join(data, "new.db"), filepath.Join(dir, "dangling.db"))); err != nil {
		t.Fatal(err)
	}
	relative, _ := filepath.Rel(dir, own)
	for _, path := range []string{own, "//" + own, relative, "folder/braid.db", "folder/new.db", "hard.db"} {
		wantError(t, open(t, pools, "sqlite:"+path, dir).Ping(t.Context()), "own data folder", false)
	}
	wantError(t, open(t, pools, "sqlite:dangling.db", dir).Ping(t.Context()), "link to a file that does not exist", false)
}

func TestSQLiteFiles(t *testing.T) {
	dir, pools := t.TempDir(), new(Pools)
	run(t, open(t, pools, "sqlite:a.db", dir), "CREATE TABLE t (d DATETIME, n INT)",
		"INSERT INTO t VALUES ('2024-01-02 03:04:05', 1), ('2024-01-02T03:04:05.1200000+01:00', 2)")
	readOnly := open(t, pools, "sqlite:a.db?mode=ro", dir)
	wantRows(t, readOnly, "SELECT d FROM t ORDER BY n DESC -- newest", `[{"d":"2024-01-02T03:04:05.1200000+01:00"},{"d":"2024-01-02 03:04:05"}]`)
	wantError(t, try(t, readOnly, "DELETE FROM t"), "readonly", false)
	wantError(t, open(t, pools, "sqlite:absent/a.db", dir).Ping(t.Context()), "does not exist", false)
	if err := os.WriteFile(filepath.Join(dir, "notes.txt"), []byte(strings.Repeat("not a database ", 50)), 0o600); err != nil {
		t.Fatal(err)
	}
	wantError(t, open(t, pools, "sqlite:notes.txt", dir).Ping(t.Context()), "not a database", false)
}

func TestQueuedWritesShareACommitAndKeepTheirOwnFates(t *testing.T) {
	db := open(t, new(Pools), "sqlite:a.db", t.TempDir())
	run(t, db, "CREATE TABLE t (n PRIMARY KEY)", "CREATE TABLE child (n REFERENCES t DEFERRABLE INITIALLY DEFERRED)", "INSERT INTO t VALUES (0)")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for bad, ctx := range map[string]context.Context{
		"INSERT OR ROLLBACK INTO t VALUES (0)": t.Context(),
		"INSERT INTO child VALUES (9)":         t.Context(), // It fails only at the commit.
		"INSERT INTO t VALUES (9)":             cancelled,
	} {
		jobs := []*job{
			{ctx: t.Context(), Batch: batch("INSERT INTO t VALUES (1)")}, {ctx: ctx, Batch: batch(bad)},
			{ctx: t.Context(), Batch: batch("INSERT INTO t VALUES (2)")},
		}
		for _, j := range jobs[:2] {
			j.effect = writes
			db.writers.queue = append(db.writers.queue, &queued{j, make(chan struct{})})
		}
		jobs[2].effect = writes
		db.writers.run(jobs[2])
		if jobs[0].err != nil || jobs[1].err == nil || jobs[2].err != nil {
			t.Errorf("%s: the errors are %v, %v, %v", bad, jobs[0].err, jobs[1].err, jobs[2].err)
		}
		wantRows(t, db, "DELETE FROM t WHERE n > 0 RETURNING n", `[{"n":1},{"n":2}]`)
	}
}

func TestEndlessQueriesAreStopped(t *testing.T) {
	db := open(t, new(Pools), "sqlite:a.db", t.TempDir())
	db.limit = 1 << 20
	const endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) "
	wantError(t, try(t, db, endless+"SELECT n FROM c"), "larger than 1 MB", false)
	wantError(t, try(t, db, "SELECT zeroblob(500000000)"), "too big", false)
	// The second gives a row at once, and only then runs on for ever.
	for _, query := range []string{"SELECT max(n) FROM c", "SELECT n FROM c WHERE n < 2"} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		if _, err := db.Run(ctx, batch(endless+query)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: %v", query, err)
		}
		cancel()
	}
	wantRows(t, db, "SELECT 1 AS n", `[{"n":1}]`)
}

func TestMemoForgetsWhenTheSchemaChanges(t *testing.T) {
	db, s := open(t, new(Pools), "sqlite:a.db", t.TempDir()), Statement{Text: "SELECT name FROM sqlite_schema"}
	for statement, kept := range map[string]bool{"SELECT 1": true, "/* new */ create table t (n)": false, "nonsense": false} {
		if _, err := db.Remember(t.Context(), "tables", s, func([]value.Value) []byte { return nil }); err != nil {
			t.Fatal(err)
		}
		_ = try(t, db, statement)
		if _, ok := db.Recall("tables"); ok != kept {
			t.Errorf("after %s the rows are kept: %v", statement, ok)
		}
	}
}

// cutter is a connection that can lose the answer to a statement that the server ran.
type cutter struct {
	net.Conn
	armed *atomic.Bool
	cut   atomic.Bool
}

func (c *cutter) Write(p []byte) (int, error) {
	if strings.Contains(string(p), "INSERT") && c.armed.Swap(false) {
		c.cut.Store(true)
	}
	return c.Conn.Write(p)
}

func (c *cutter) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.cut.Load() {
		c.Close()
		return c.Conn.Read(p)
	}
	return n, err
}

// testServer checks what PostgreSQL and MariaDB have in common. address names an empty database.
func testServer(t *testing.T, address, placeholder, readFile string) *DB {
	var armed atomic.Bool
	db := open(t, &Pools{Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return &cutter{Conn: conn, armed: &armed}, err
	}}, address, "")
	run(t, db, "CREATE TABLE t (id INT PRIMARY KEY, n INT)", "CREATE TABLE log (n INT)", "INSERT INTO t VALUES (1, 0), (2, 0)")

	armed.Store(true)
	wantError(t, try(t, db, "INSERT INTO log VALUES (1)"), "connection to the database broke", true)
	wantRows(t, db, "SELECT n FROM log", `[{"n":1}]`)
	armed.Store(true)
	wantError(t, try(t, db, "DELETE FROM log", "INSERT INTO log VALUES (1)"), "at statement 2", false)

	// A kept statement outlives a change to its table, by whichever connection, and a reset of its session.
	other := open(t, new(Pools), address, "")
	kept := Batch{Statements: []Statement{{Text: "SELECT * FROM t WHERE id = " + placeholder, Args: []value.Value{int64(1)}, Prepare: true}}}
	for _, step := range []struct {
		by           *DB
		change, want string
	}{
		{db, "SELECT 1", `[{"id":1,"n":0}]`},
		{db, "ALTER TABLE t ADD m INT", `[{"id":1,"n":0,"m":null}]`},
		{db, "SELECT 1", `[{"id":1,"n":0,"m":null}]`},
		{other, "ALTER TABLE t DROP m", `[{"id":1,"n":0}]`},
	} {
		run(t, step.by, step.change)
		if result, err := db.Run(t.Context(), kept); err != nil || value.Text(result.Sets[0]) != step.want {
			t.Errorf("after %s: %v, %v", step.change, result.Sets, err)
		}
	}

	wantError(t, try(t, db, readFile), "files", false)
	wantError(t, open(t, new(Pools), strings.Replace(address, "secret", "typo", 1), "").Ping(t.Context()), "refused the login", false)
	db.limit = 1 << 20
	wantError(t, try(t, db, "SELECT REPEAT('x', 600000) FROM t"), "larger than 1 MB", false)
	if result, err := db.Run(t.Context(), Batch{Statements: []Statement{{Text: "UPDATE t SET n = 0", Count: true}}}); err != nil || result.Changed != 2 {
		t.Errorf("changed %d, %v", result.Changed, err)
	}

	pause := map[*engine]string{&postgresEngine: "SELECT pg_sleep(0.1)", &mysqlEngine: "SELECT SLEEP(0.1)"}[db.engine]
	for range 3 {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		if _, err := db.Run(ctx, batch(strings.Replace(pause, "0.1", "3600", 1))); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a statement that outlasts its context gave %v", err)
		}
		cancel()
		wantRows(t, db, "SELECT n FROM t WHERE id = 1", `[{"n":0}]`)
	}

	// Two transactions take two rows in opposite orders, until one is picked as the deadlock's victim.
	var errs [2]error
	for range 20 {
		var group sync.WaitGroup
		for i, ids := range []string{"12", "21"} {
			group.Go(func() {
				b := batch("UPDATE t SET n = 1 WHERE id = "+ids[:1], pause, "UPDATE t SET n = 1 WHERE id = "+ids[1:])
				b.Atomic = true
				_, errs[i] = db.Run(t.Context(), b)
			})
		}
		group.Wait()
		if errors.Join(errs[:]...) != nil {
			break
		}
	}
	wantError(t, errors.Join(errs[:]...), "eadlock", true)

	// A procedure that fails so may have committed what came before.
	run(t, db, map[*engine]string{
		&postgresEngine: "CREATE PROCEDURE halfway() LANGUAGE plpgsql AS $$ BEGIN UPDATE t SET n = n + 1; COMMIT; RAISE deadlock_detected; END $$",
		&mysqlEngine:    "CREATE PROCEDURE halfway() BEGIN UPDATE t SET n = n + 1; SIGNAL SQLSTATE '40001' SET MYSQL_ERRNO = 1213; END",
	}[db.engine])
	wantError(t, try(t, db, "CALL halfway()"), "not tried again", false)
	return db
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	server := pgtest.New(t)
	db := testServer(t, server.Database(t), "$1", "/* a */ copy log FROM STDIN")
	wantRows(t, db, `SELECT 'NaN'::numeric a, '-Infinity'::float8 b, '2024-01-02 03:04:05.5+02'::timestamptz c, 'infinity'::date d,
		'{"k": 1}'::json e, ARRAY[1] f, '01:02:03'::time g, 7::oid h`,
		`[{"a":"NaN","b":"-Inf","c":"2024-01-02T01:04:05.5Z","d":"infinity","e":"{\"k\": 1}","f":"{1}","g":"01:02:03","h":7}]`)
	run(t, db, "SET TIME ZONE 'Asia/Tokyo'")
	wantRows(t, db, "SELECT current_setting('TimeZone') z", `[{"z":"UTC"}]`)

	server.Stop()
	for range maxConnections {
		wantError(t, db.Ping(t.Context()), "", true)
	}
	server.Start(t)
	wantRows(t, db, "SELECT count(*) FROM t", `[{"count":2}]`)
}

func TestMariaDB(t *testing.T) {
	t.Parallel()
	db := testServer(t, mariatest.New(t).Database(t), "?", "LOAD DATA LOCAL INFILE 'absent.csv' INTO TABLE log")
	wantError(t, try(t, db, "/*! LOAD DATA LOCAL INFILE 'absent.csv' INTO TABLE log */"), "is not registered", false)
	run(t, db, "CREATE TABLE k (a BIGINT UNSIGNED, b TIMESTAMP(3), c TINYINT(1), d BIT(16), e TIME, f JSON)",
		"INSERT INTO k VALUES (18446744073709551615, '2024-01-02 03:04:00', 2, 258, '-25:00:01', '[1]')")
	wantRows(t, db, "SELECT * FROM k", `[{"a":18446744073709551615,"b":"2024-01-02T03:04:00Z","c":2,"d":258,"e":"-25:00:01","f":"[1]"}]`)
	wantError(t, try(t, db, "INSERT INTO k (c) VALUES (1000)"), "Out of range", false)
}

func TestSQLServerValuesAndErrors(t *testing.T) {
	moment := time.Date(2024, 1, 2, 3, 4, 5, 123456700, time.FixedZone("", 3600))
	for _, c := range []struct {
		typeName string
		cell     any
		want     string
	}{
		{"DECIMAL", []byte("-0.10"), "-0.10"},
		{"REAL", float64(float32(0.1)), "0.1"},
		{"DATE", moment, `"2024-01-02"`},
		{"DATETIME2", moment, `"2024-01-02T03:04:05.1234567"`},
		{"UNIQUEIDENTIFIER", []byte{4, 3, 2, 1, 6, 5, 8, 7, 9, 10, 11, 12, 13, 14, 15, 16}, `"01020304-0506-0708-090a-0b0c0d0e0f10"`},
	} {
		if got := string(value.JSON(sqlserverCell(c.typeName)(c.cell))); got != c.want {
			t.Errorf("%s gives %s, want %s", c.typeName, got, c.want)
		}
	}
	db := &DB{engine: &sqlserverEngine}
	for _, c := range []struct {
		query, want string
		numbers     []int32
		retryable   bool
	}{
		{"DELETE FROM t", "why (error 1205)", []int32{1205}, true},
		{"INSERT t VALUES (1)", "why (error 2627) why (error 3621)", []int32{2627, 3621}, false},
		{"SELECT 1", "why (error 4060)", []int32{4060, 18456}, true},
		{"SELECT 1", "refused the login", []int32{18456}, false},
		{"SELECT a FROM t; SELECT b FROM u", "error 6005", []int32{6005, 596}, true},
		{"DECLARE @c int; EXEC @c = p; SELECT @c", "error 926", []int32{926}, true},
		{"INSERT t VALUES (1) EXEC p", "not tried again", []int32{1205}, false},
		{"BEGIN TRAN; INSERT t VALUES (1); UPDATE u SET a = 1; COMMIT TRAN;", "error 1205", []int32{1205}, true},
		{"BEGIN TRAN; INSERT t VALUES (1); COMMIT; BEGIN TRAN; UPDATE u SET a = 1; COMMIT", "not tried again", []int32{1205}, false},
	} {
		var all []mssql.Error
		for _, number := range c.numbers {
			all = append(all, mssql.Error{Number: number, Message: "why"})
		}
		last := all[len(all)-1]
		last.All = all
		wantError(t, db.explain(&job{Batch: Batch{Statements: []Statement{{Text: c.query}}}, ctx: t.Context(), started: 1, err: last}), c.want, c.retryable)
	}
}

func TestBadConnectionsAreNamedWithoutTheirPasswords(t *testing.T) {
	refuse := func(context.Context, string, string) (net.Conn, error) {
		return nil, &net.OpError{Op: "dial", Err: errors.New("refused")}
	}
	for address, want := range map[string]string{
		"postgres://u:planted/x@127.0.0.1/db":               "percent-encode",
		"postgres://u:planted@127.0.0.1/db?sslmode=perhaps": "sslmode is invalid",
		"mysql://u:planted@127.0.0.1/db?allowAllFiles=true": "only option",
		"sqlserver://u:planted@127.0.0.1?encrypt=perhaps":   "not a URL like",
		"sqlite::memory:":                                    "needs a file",
		"sqlite:a.db?_pragma=synchronous(OFF)":               "only option",
		"smtp://u:planted@127.0.0.1":                         "is not a sqlite:",
		"postgres://u:planted@127.0.0.1/db":                  "cannot connect",
		"mysql://u:planted@127.0.0.1/db":                     "cannot connect",
		"sqlserver://u:planted@127.0.0.1:1433?database=shop": "cannot connect",
	} {
		pools := &Pools{Dial: refuse}
		db, err := pools.DB(address, t.TempDir())
		if err == nil {
			err = db.Ping(t.Context())
		}
		wantError(t, err, want, want == "cannot connect")
		pools.Close()
	}
}
