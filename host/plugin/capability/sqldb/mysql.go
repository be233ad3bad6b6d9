package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"maps"
	"net"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-sql-driver/mysql"

	"github.com/braidhost/braid/host/data/value"
)

var mysqlEngine = engine{
	connector: mysqlConnector, argument: exactArgument, cell: mysqlCell, diagnose: mysqlDiagnose,
	settle: "SET TRANSACTION READ WRITE", files: "LOAD", guard: mysqlGuard, deaf: true,
}

func mysqlConnector(s source) (driver.Connector, error) {
	if s.url.Hostname() == "" {
		return nil, errors.New("the connection is not a URL like mysql://user:password@host/database")
	}
	options := s.url.Query()
	// The driver's other options would open local files, splice values into text, or change what comes back.
	if slices.ContainsFunc(slices.Collect(maps.Keys(options)), func(key string) bool { return key != "tls" }) {
		return nil, errors.New("the only option of a mysql: connection is tls (true, skip-verify, preferred or false)")
	}
	config := mysql.NewConfig()
	config.User = s.url.User.Username()
	config.Passwd, _ = s.url.User.Password()
	config.Net, config.Addr = "tcp", net.JoinHostPort(s.url.Hostname(), cmp.Or(s.url.Port(), "3306"))
	config.DBName = strings.TrimPrefix(s.url.Path, "/")
	config.TLSConfig = cmp.Or(options.Get("tls"), "preferred")
	config.Timeout, config.Logger = connectTime, new(mysql.NopLogger)
	config.DialFunc = func(ctx context.Context, network, address string) (link net.Conn, err error) {
		link, err = s.dial(ctx, network, address)
		ctx.Value(dialling{}).(*keepingConn).link = link
		return link, err
	}
	config.ClientFoundRows = true
	config.Params = map[string]string{
		"time_zone": "'+00:00'",
		// As on SQL Server, a value that does not fit is an error and a backslash in a string is a backslash.
		"sql_mode": "CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES,NO_BACKSLASH_ESCAPES')",
	}
	// The driver's own conversion would turn a 2 in a TINYINT(1) into true.
	if err := config.Apply(mysql.TinyInt1IsBool(false)); err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	return keepingConnector{connector}, err
}

// keepingConnector makes connections that keep their prepared statements. database/sql would
// prepare and close one for every use, and its own way of keeping them picks the connection.
type keepingConnector struct{ driver.Connector }

func (c keepingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	keeping := &keepingConn{kept: map[string]keptStatement{}}
	conn, err := c.Connector.Connect(context.WithValue(ctx, dialling{}, keeping))
	if err != nil {
		return nil, err
	}
	keeping.mysqlConn = conn.(mysqlConn)
	return keeping, nil
}

// dialling is the context key of the connection that a dial is for.
type dialling struct{}

// mysqlGuard cuts the link when ctx ends. So would the driver, but it and database/sql
// would each wake a goroutine twice for every statement to watch the context.
func mysqlGuard(ctx context.Context, conn *sql.Conn, _ int) (release func()) {
	var c *keepingConn
	if conn.Raw(func(raw any) error { c = raw.(*keepingConn); return nil }) != nil {
		return func() {} // conn is closed, which the query reports.
	}
	return untilReleased(ctx, func() {
		c.cut.Store(true)
		c.link.Close()
	})
}

// mysqlConn and mysqlStatement list what database/sql looks for in the driver's types.
type mysqlConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
}

type mysqlStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

type keepingConn struct {
	mysqlConn
	kept map[string]keptStatement
	link net.Conn
	cut  atomic.Bool
}

func (c *keepingConn) IsValid() bool { return !c.cut.Load() && c.mysqlConn.IsValid() }

type keptStatement struct{ mysqlStatement }

func (keptStatement) Close() error { return nil }

func (c *keepingConn) PrepareContext(ctx context.Context, text string) (driver.Stmt, error) {
	if statement, ok := c.kept[text]; ok {
		return statement, nil
	}
	if len(c.kept) == maxPrepared {
		for _, statement := range c.kept {
			statement.mysqlStatement.Close()
		}
		clear(c.kept)
	}
	statement, err := c.mysqlConn.PrepareContext(ctx, text)
	if err != nil {
		return nil, err
	}
	c.kept[text] = keptStatement{statement.(mysqlStatement)}
	return c.kept[text], nil
}

func mysqlCell(column *sql.ColumnType) converter {
	switch name := strings.TrimPrefix(column.DatabaseTypeName(), "UNSIGNED "); name {
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "GEOMETRY", "VECTOR":
		return nil
	case "DECIMAL", "BIGINT":
		return func(cell any) value.Value {
			// ZEROFILL pads with zeros, which no JSON number starts with.
			digits, isText := cell.([]byte)
			for isText && len(digits) > 1 && digits[0] == '0' && digits[1] != '.' {
				digits = digits[1:]
				cell = digits
			}
			return numberCell(cell)
		}
	case "BIT":
		return func(cell any) value.Value {
			var n uint64
			bits, _ := cell.([]byte)
			for _, b := range bits {
				n = n<<8 | uint64(b)
			}
			if len(bits) == 1 {
				return flagCell(int64(n))
			}
			return plainCell(n)
		}
	case "DATETIME", "TIMESTAMP":
		return func(cell any) value.Value {
			text := strings.Replace(value.Text(textCell(cell)), " ", "T", 1)
			if strings.Contains(text, ".") {
				text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
			}
			if name == "TIMESTAMP" {
				text += "Z"
			}
			return text
		}
	}
	return textCell
}

// mysqlTransient lists error numbers: too many connections (twice), shutdown, lock wait timeout,
// deadlock, and connection killed.
var mysqlTransient = []uint16{1040, 1203, 1053, 1205, 1213, 1927}

func mysqlDiagnose(err error) (diagnosis, bool) {
	e, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return diagnosis{}, false
	}
	return diagnosis{
		message: e.Error(), transient: slices.Contains(mysqlTransient, e.Number), login: string(e.SQLState[:]) == "28000",
		conflict: e.Number == 1205 || e.Number == 1213,
	}, true
}
