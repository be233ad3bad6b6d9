package sqldb

import (
	"context"
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/braidhost/braid/sdk/wire"
)

// The codes of this package's errors.
const (
	codeRefused     = "SqlFailed"
	codeUnavailable = "SqlUnavailable"
	codeConnection  = "InvalidConnection"
	codeTooLarge    = "SqlResultTooLarge"
)

const tooSlow = "the database took more than ten minutes" // batchTime

var errTooLarge = errors.New("result too large")

// diagnosis is an error that a database reported.
type diagnosis struct {
	message string
	// transient is true for a deadlock, a restart and the like, and login for refused credentials.
	transient, login bool
	// conflict is true for a transient error that stops a statement halfway and leaves the session open, as a deadlock does.
	conflict bool
}

func misconfigured(message string) error { return &wire.Error{Code: codeConnection, Message: message} }

func (db *DB) redact(text string) string {
	if db.password == "" {
		return text
	}
	return strings.ReplaceAll(text, db.password, "***")
}

// explain words a job's failure, and says whether another try could help and would be safe.
func (db *DB) explain(j *job) error {
	failure := &wire.Error{Code: codeRefused}
	d, answered := db.engine.diagnose(j.err)
	tokenFailure, noToken := errors.AsType[*wire.Error](j.err)
	switch err := j.err; {
	case j.ctx.Err() != nil:
		return j.ctx.Err()
	case noToken:
		return tokenFailure
	case errors.Is(err, errTooLarge):
		failure.Code = codeTooLarge
		failure.Message = fmt.Sprintf("the result is larger than %d MB; ask for fewer rows or columns, or page with $top and $skip", db.limit>>20)
		if j.effect != reads && !j.Atomic {
			failure.Message += ". Any change that the statement made may have been kept"
		}
	case d.login:
		return misconfigured("the database refused the login; check the connection's user name, password and database")
	case answered:
		failure.Message, failure.Retryable = d.message, d.transient
	case j.started == 0:
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		if wrapper, ok := errors.AsType[*pgconn.ConnectError](err); ok {
			err = wrapper.Unwrap() // The wrapper names the user.
		}
		failure.Code, failure.Retryable = codeConnection, linkFailed(err) && !untrusted
		failure.Message = "cannot connect to the database: " + db.redact(err.Error())
	case errors.Is(err, context.DeadlineExceeded):
		failure.Message = tooSlow
	case linkFailed(err):
		failure.Message = "the connection to the database broke, before or after the statement took effect: " + db.redact(err.Error())
		failure.Retryable = true
	default:
		failure.Message = db.redact(err.Error())
	}
	if j.started > 1 && !j.Atomic && j.effect != reads {
		failure.Message += fmt.Sprintf(" (at statement %d; what the earlier ones committed stands)", j.started)
		failure.Retryable = false
	}
	if failure.Retryable && db.engine == &sqlserverEngine && j.started == 1 && !j.Atomic && sqlserverMayStopHalfway(j.Statements[0].Text) {
		failure.Message += " (not tried again, as earlier statements of the batch may have been committed; put them in one transaction)"
		failure.Retryable = false
	}
	if failure.Retryable && d.conflict && j.started == 1 && !j.Atomic && callsProcedure(j.Statements[0].Text, db.engine) {
		failure.Message += " (not tried again, as the procedure may have committed a part of its work)"
		failure.Retryable = false
	}
	if failure.Retryable {
		failure.Code = codeUnavailable
	}
	return failure
}

func linkFailed(err error) bool {
	for _, broken := range [...]error{driver.ErrBadConn, mysql.ErrInvalidConn, pgconn.ErrConnClosed, io.EOF, io.ErrUnexpectedEOF} {
		if errors.Is(err, broken) {
			return true
		}
	}
	_, network := errors.AsType[net.Error](err)
	return network || sqlserverLinkFailed(err)
}
