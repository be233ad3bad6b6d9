package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/braidhost/braid/host/data/value"
)

var sqlserverEngine = engine{
	connector: sqlserverConnector, argument: exactArgument, diagnose: sqlserverDiagnose,
	cell: func(column *sql.ColumnType) converter { return sqlserverCell(column.DatabaseTypeName()) },
	// The driver has the server reset a session before its next use.
	settle: "IF @@TRANCOUNT > 0 RAISERROR('open transaction', 16, 1)", resets: true, files: "BULK",
}

func sqlserverConnector(s source) (driver.Connector, error) {
	config, err := msdsn.Parse(s.url.String())
	if err != nil || s.url.Host == "" {
		// The driver's own message can quote the URL.
		return nil, errors.New("the connection is not a URL like sqlserver://user:password@host?database=name&encrypt=true")
	}
	config.DisableRetry = true
	login, err := entraLogin(config)
	if err != nil {
		return nil, err
	}
	if login != nil {
		// A token opens more than this server, so it goes only over a link whose certificate has been checked.
		if config.Encryption == msdsn.EncryptionOff && config.TLSConfig != nil {
			config.Encryption = msdsn.EncryptionRequired
			config.TLSConfig.InsecureSkipVerify = config.TLSConfig.InsecureSkipVerify && config.Parameters[msdsn.TrustServerCertificate] != ""
		}
		config.User, config.Password = "", ""
		return &tokenConnector{config, s, login}, nil
	}
	connector := mssql.NewConnectorConfig(config)
	connector.Dialer = dialer(s.dial)
	return connector, nil
}

type dialer DialFunc

func (d dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return d(ctx, network, address)
}

func sqlserverCell(typeName string) converter {
	switch typeName {
	case "DECIMAL", "MONEY", "SMALLMONEY":
		return numberCell
	case "REAL":
		return singleCell
	case "DATE":
		return timeCell(dateLayout)
	case "TIME":
		return timeCell(clockLayout)
	case "DATETIME":
		// It counts three-hundredths of a second, which SQL Server shows as milliseconds.
		return timeCell(dateLayout + "T15:04:05.999")
	case "DATETIME2", "SMALLDATETIME":
		return timeCell(naiveLayout)
	case "UNIQUEIDENTIFIER":
		return func(cell any) value.Value {
			var id mssql.UniqueIdentifier
			if id.Scan(cell) != nil {
				return plainCell(cell)
			}
			return strings.ToLower(id.String())
		}
	}
	return nil
}

// sqlserverConflicts lists the errors of locks, memory, and conflicts between transactions.
var sqlserverConflicts = []int32{1204, 1205, 1222, 8645, 8651, 41301, 41302, 41305, 41325, 41839}

// sqlserverTransient lists the other errors that Microsoft says to retry, and those of a server that is stopping or starting.
var sqlserverTransient = []int32{
	596, 6005, 6006, 17142, 17809, 18401, // A shutdown, a pause or an upgrade.
	615, 921, 922, 926, 976, 983, 4060, 4221, // A database that is not open yet.
	10928, 10929, 10936, 40143, 40197, 40501, 40540, 40613, 42108, 42109, 49918, 49919, 49920, // Azure SQL's failovers and throttling.
}

// sqlserverDiagnose reads all of a batch's errors. The last is often only a summary, such as "Login failed" after 4060.
func sqlserverDiagnose(err error) (d diagnosis, answered bool) {
	const mostShown = 5
	last, ok := errors.AsType[mssql.Error](err)
	if !ok {
		return d, false
	}
	all := last.All
	if len(all) == 0 {
		all = []mssql.Error{last}
	}
	var messages []string
	for _, e := range all {
		d.conflict = d.conflict || slices.Contains(sqlserverConflicts, e.Number)
		d.transient = d.transient || d.conflict || slices.Contains(sqlserverTransient, e.Number)
		if e.Number == 18456 { // Its text names the user.
			d.login = true
		} else if len(messages) < mostShown {
			messages = append(messages, fmt.Sprintf("%s (error %d)", e.Message, e.Number))
		}
	}
	d.message, d.login = strings.Join(messages, " "), d.login && !d.transient
	return d, true
}

var (
	// sqlserverSteps finds the words that start a change, a call, or the reading of a table.
	sqlserverSteps = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(?:(INSERT|UPDATE|DELETE(?:\s+FROM)?|MERGE|EXEC|EXECUTE|TRUNCATE|CREATE|ALTER|DROP)|FROM)\b`)
	})
	sqlserverCall = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\bEXEC(?:UTE)?\b`) })
	// sqlserverTransaction matches a batch that begins a transaction at once, and commits only at its end.
	sqlserverTransaction = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?is)^(?:\s*SET\s+\w+\s+ON\s*;?)*\s*BEGIN\s+TRAN(.*)\bCOMMIT(?:\s+TRAN\w*)?[\s;]*$`)
	})
)

func sqlserverIsOneTransaction(text string) bool {
	inside := sqlserverTransaction().FindStringSubmatch(text)
	return inside != nil && !strings.Contains(strings.ToUpper(inside[1]), "COMMIT")
}

// sqlserverMayStopHalfway reports whether a batch may commit one change and then fail at something else.
// SQL Server does not say how far it got. Words within strings count too, which errs towards not repeating.
func sqlserverMayStopHalfway(text string) bool {
	if sqlserverIsOneTransaction(text) {
		return false
	}
	steps := sqlserverSteps().FindAllStringSubmatch(text, -1)
	firstChange := slices.IndexFunc(steps, func(step []string) bool { return step[1] != "" })
	return firstChange >= 0 && firstChange < len(steps)-1
}

func sqlserverLinkFailed(err error) bool {
	_, broken := errors.AsType[mssql.StreamError](err)
	return broken
}
