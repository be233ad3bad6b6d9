package e2e

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/braidhost/braid/host/test/testkit/tdstest"
)

// These tests meet a scripted stand-in for SQL Server, and never a real one.

var loginFailed = tdstest.Error{Number: 18456, Message: "Login failed for user 'ann'."}

// statementsOf returns what a database was sent, without the check for an open transaction that follows a query.
func statementsOf(server *tdstest.Server, database string) []string {
	return slices.DeleteFunc(server.Requests(database), func(text string) bool { return strings.Contains(text, "@@TRANCOUNT") })
}

func queryOn(connection, text string) string {
	return managedCall(connection, "post", "/v2/datasets/default,default/query/sql",
		`, "body": {"query": "`+text+`"}, "retryPolicy": {"type": "fixed", "count": 1, "interval": "PT0.01S"}`)
}

func TestSQLServerIsTriedAgainOnlyWhereThatIsSafe(t *testing.T) {
	t.Parallel()
	const read, change, call = "SELECT 1", "INSERT INTO a VALUES (1); UPDATE b SET n = 1", "INSERT INTO a VALUES (1); EXEC p"
	numbered := func(numbers ...uint32) (all []tdstest.Error) {
		for _, n := range numbers {
			all = append(all, tdstest.Error{Number: n, Message: fmt.Sprint("Said ", n, ".")})
		}
		return all
	}
	// Each database refuses its first login or its first statement.
	cases := map[string]struct {
		query, outcome   string
		login, statement []tdstest.Error
		sent             []string
	}{
		"opening":   {read, "Succeeded", append(numbered(4060), loginFailed), nil, []string{read}},
		"stopping":  {read, "Succeeded", numbered(6005), nil, []string{read}},
		"password":  {read, "refused the login", []tdstest.Error{loginFailed}, nil, nil},
		"unknown":   {read, "Succeeded", nil, numbered(615), []string{read, read}},
		"suspect":   {read, "Succeeded", nil, numbered(926), []string{read, read}},
		"shutdown":  {read, "Succeeded", nil, numbered(6005, 596), []string{read, read}},
		"first":     {read, "Succeeded", nil, numbered(1222, 3621), []string{read, read}},
		"several":   {read, "Said 2627. (error 2627) Said 3621. (error 3621)", nil, numbered(2627, 3621), []string{read}},
		"deadlock":  {change, "Succeeded", nil, numbered(1205), []string{"BEGIN", change, "BEGIN", change, "COMMIT"}},
		"procedure": {"EXEC Restock 7", "not tried again", nil, numbered(1205), []string{"EXEC Restock 7"}},
		"halfway":   {call, "not tried again", nil, numbered(1205), []string{call}},
	}
	refused := map[string]bool{}
	once := func(database string, refusal []tdstest.Error) []tdstest.Error {
		if refused[database] || refusal == nil {
			return nil
		}
		refused[database] = true
		return refusal
	}
	server := tdstest.New(t, tdstest.Script{
		Login: func(l tdstest.Login) []tdstest.Error { return once(l.Database, cases[l.Database].login) },
		Request: func(database, text string) tdstest.Answer {
			if text != cases[database].query {
				return tdstest.Answer{}
			}
			return tdstest.Answer{Errors: once(database, cases[database].statement)}
		},
	})
	config := "connections:\n"
	var trials []trial
	for name, c := range cases {
		config += fmt.Sprintf("  %s: sqlserver://ann:pw@127.0.0.1:%d?database=%[1]s\n", name, server.Port)
		trials = append(trials, try(queryOn(name, c.query), c.outcome))
	}
	runTrials(t, New(t, Files{"braid.yaml": config}), trials...)
	for name, c := range cases {
		wantTexts(t, name, statementsOf(server, name), c.sent...)
	}
}

func TestSQLServerGetsTheDigitsThatItsTypesTake(t *testing.T) {
	t.Parallel()
	server := tdstest.New(t, tdstest.Script{
		Login: func(tdstest.Login) []tdstest.Error { return nil },
		Request: func(_, text string) tdstest.Answer {
			header := strings.Fields("a b c d e f g")
			switch {
			case strings.Contains(text, "sys.columns"):
				return tdstest.Answer{Sets: [][][]string{{header, strings.Fields("dbo t Old datetime 0 0 1"), strings.Fields("dbo t New datetime2 0 0 1")}}}
			case strings.Contains(text, "sys.all_parameters"):
				return tdstest.Answer{Sets: [][][]string{{header, strings.Fields("dbo p 0 0 Old smalldatetime IN")}}}
			case strings.Contains(text, "@@TRANCOUNT"):
				return tdstest.Answer{}
			}
			return tdstest.Answer{Sets: [][][]string{{{"None"}}, {{"Unit Price"}, {"5"}}}}
		},
	})
	const local = `"@convertFromUtc('2030-01-31T08:00:00.1234567Z', 'W. Europe Standard Time')"`
	runTrials(t, New(t, Files{"braid.yaml": fmt.Sprintf("connections: {sql: 'sqlserver://ann:pw@127.0.0.1:%d?database=shop'}", server.Port)}),
		try(sqlCall("post", "/tables/t/items", `, "body": {"Old": `+local+`, "New": `+local+`}`), "Succeeded"),
		try(sqlCall("post", "/procedures/p", `, "body": {"Old": `+local+`}`), "Succeeded"),
		try(sqlCall("post", "/query/sql", `, "body": {"query": "SELECT @at", "formalParameters": {"at": "DATETIME"}, "actualParameters": {"at": `+local+`}}`),
			`"ResultSets":{"Table2":[{"Unit_x0020_Price":"5"}]}`))
	var moments []string
	for _, text := range statementsOf(server, "shop") {
		if _, parameters, ok := strings.Cut(text, " | 2030-01-31T"); ok {
			moments = append(moments, parameters)
		}
	}
	wantTexts(t, "the parameters", moments, "09:00:00.123 | 2030-01-31T09:00:00.1234567", "09:00:00.123", "09:00:00.123")
}

func TestSQLServerTakesAzuresConnectionStringsAndLogins(t *testing.T) {
	t.Parallel()
	var issued atomic.Int32
	directory := loopback(t, func(w http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("client_secret") != "s3cret" {
			http.Error(w, `{"error": "invalid_client"}`, http.StatusUnauthorized)
			return
		}
		fmt.Fprintf(w, `{"access_token": "%d %s %s %s%s"}`, issued.Add(1), r.URL.Path, r.PostFormValue("client_id"), r.PostFormValue("scope"), r.PostFormValue("resource"))
	})
	own := issue("server", nil)
	script := tdstest.Script{
		Certificate: &tls.Certificate{Certificate: [][]byte{own.Raw}, PrivateKey: own.key},
		Request:     func(string, string) tdstest.Answer { return tdstest.Answer{} },
		Login: func(l tdstest.Login) []tdstest.Error {
			if strings.HasPrefix(l.Token, "1 ") {
				return []tdstest.Error{loginFailed} // The first token has been revoked.
			}
			return nil
		},
	}
	server := tdstest.New(t, script)
	script.Certificate = nil
	plain := tdstest.New(t, script)
	s := New(t, Files{"braid.yaml": fmt.Sprintf(`
connections:
  password: Server=tcp:127.0.0.1,%d;Initial Catalog=password;Persist Security Info=False;User ID=ann;Password="a;b@c";MultipleActiveResultSets=False;Encrypt=True;TrustServerCertificate=False;Connection Timeout=30;
  identity: Server=tcp:127.0.0.1,%[1]d;Initial Catalog=identity;Encrypt=True;Authentication="Active Directory Default";
  principal: Server=tcp:127.0.0.1,%[1]d;Database=principal;Authentication=Active Directory Service Principal;User Id=app@shop;Password=s3cret
  url: sqlserver://app%%40shop:s3cret@127.0.0.1:%[1]d?database=url&fedauth=ActiveDirectoryServicePrincipal
  wrong: sqlserver://app%%40shop:wrong@127.0.0.1:%[1]d?database=wrong&fedauth=ActiveDirectoryServicePrincipal
  plain: sqlserver://127.0.0.1:%d?database=plain&fedauth=ActiveDirectoryDefault
rewrite: {"https://login.microsoftonline.com": %q}
identities:
  https://database.windows.net/: {tokenUrl: "%[3]s/v2.0/token", clientId: c, clientSecret: s3cret}`, server.Port, plain.Port, directory)})
	trust(s, own)
	ping := func(connection string, want ...string) trial { return try(queryOn(connection, "SELECT 1"), want...) }
	runTrials(t, s, ping("password", "Succeeded"), ping("identity", "Succeeded"), ping("principal", "Succeeded"), ping("url", "Succeeded"),
		ping("wrong", "TokenRequestFailed", "invalid_client"), ping("plain", "Failed", "does not support encryption"))
	const identity, principal = " /v2.0/token c https://database.windows.net//.default", "3 /shop/oauth2/token app https://database.windows.net/"
	for database, want := range map[string][]string{
		"password": {"anna;b@c"}, "identity": {"1" + identity, "2" + identity}, "principal": {principal}, "url": {principal}, "wrong": nil, "plain": nil,
	} {
		var got []string
		for _, login := range append(server.Logins(database), plain.Logins(database)...) {
			got = append(got, login.User+login.Password+login.Token)
			if !login.Encrypted {
				t.Errorf("the login to %s was not encrypted", database)
			}
		}
		wantTexts(t, database, got, want...)
	}
}
