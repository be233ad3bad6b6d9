package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/braidhost/braid/host/data/value"
)

var postgresEngine = engine{
	connector: postgresConnector, cell: postgresCell, diagnose: postgresDiagnose,
	// As text, a value suits whatever type the server finds for its placeholder.
	argument: func(v value.Value) any { return argumentText(v) },
	settle:   "DISCARD ALL", resets: true, files: "COPY",
}

func postgresConnector(s source) (driver.Connector, error) {
	config, err := pgx.ParseConfig(s.url.String())
	if err != nil {
		// The driver's own message quotes the URL.
		return nil, errors.Join(errors.New("the connection is not a URL like postgres://user:password@host/database?sslmode=verify-full"),
			errors.Unwrap(err))
	}
	config.DialFunc = pgconn.DialFunc(s.dial)
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTime)
	// Values are still bound, but a statement is kept only when asked: a kept one fixes its parameters' types.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.StatementCacheCapacity = maxPrepared
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["standard_conforming_strings"] = "on" // Otherwise a backslash in data could end the literal around it.
	config.RuntimeParams["datestyle"] = "ISO"
	config.RuntimeParams["timezone"] = cmp.Or(config.RuntimeParams["timezone"], "UTC")
	config.AfterConnect = refuseOwnDatabase
	return stdlib.GetConnector(*config), nil
}

// refuseOwnDatabase keeps workflows out of a database in which Braid stores runs. It asks
// the database itself, so that another host name, proxy or user makes no difference.
func refuseOwnDatabase(ctx context.Context, conn *pgconn.PgConn) error {
	results, err := conn.Exec(ctx, `SELECT 1 FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		WHERE n.nspname = 'braid' AND c.relname = 'format'`).ReadAll()
	if err == nil && len(results[0].Rows) > 0 {
		err = errors.New("the database is Braid's own, which workflows may not use; keep your tables in another database, on the same server if you like")
	}
	return err
}

// queryPrepared runs a statement that the connection keeps. If the server has forgotten it, or a change of table
// has outdated it, the server says so before running anything, and it is run the ordinary way.
func queryPrepared(ctx context.Context, on executor, text string, args []any) (*sql.Rows, error) {
	rows, err := on.QueryContext(ctx, text, append([]any{pgx.QueryExecModeCacheStatement}, args...)...)
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Where == "" &&
		(e.Code == "26000" || e.Code == "42P05" || e.Code == "0A000" && e.Routine == "RevalidateCachedQuery") {
		return on.QueryContext(ctx, text, args...)
	}
	return rows, err
}

func postgresCell(column *sql.ColumnType) converter {
	switch column.DatabaseTypeName() {
	case "BYTEA":
		return nil
	case "NUMERIC":
		return numberCell
	case "FLOAT4":
		return singleCell
	case "DATE":
		return timeCell(dateLayout)
	case "TIMESTAMP":
		return timeCell(naiveLayout)
	case "TIMESTAMPTZ":
		return func(cell any) value.Value {
			if t, ok := cell.(time.Time); ok {
				cell = t.UTC()
			}
			return plainCell(cell)
		}
	}
	return textCell
}

// postgresTransient lists SQLSTATEs: serialization failure, deadlock, lock not available, too many
// connections, out of memory, and the server shutting down, crashed or starting.
var postgresTransient = []string{"40001", "40P01", "55P03", "53300", "53200", "57P01", "57P02", "57P03", "57P05"}

func postgresDiagnose(err error) (diagnosis, bool) {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return diagnosis{}, false
	}
	return diagnosis{
		message:   e.Message + " (SQLSTATE " + e.Code + ")",
		transient: slices.Contains(postgresTransient, e.Code) || strings.HasPrefix(e.Code, "08") && e.Code != "08P01",
		conflict:  strings.HasPrefix(e.Code, "40") || e.Code == "55P03",
		login:     strings.HasPrefix(e.Code, "28"),
	}, true
}
