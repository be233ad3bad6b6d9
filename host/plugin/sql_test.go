package plugin

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/test/testkit/mariatest"
	"github.com/braidhost/braid/host/test/testkit/pgtest"
)

// sqlClient calls the sql plugin on one database, as a workflow's steps would.
type sqlClient struct {
	*testing.T
	host   *Host
	scheme string
}

func connectTo(t *testing.T, address string) sqlClient {
	scheme, _, _ := strings.Cut(address, ":")
	return sqlClient{t, configured(config.Config{Dir: t.TempDir(), Connections: map[string]string{"sql": address}}), scheme}
}

// per picks the text for SQLite, PostgreSQL or MariaDB.
func (c sqlClient) per(sqlite, postgres, mysql string) string {
	return map[string]string{"sqlite": sqlite, "postgres": postgres, "mysql": mysql}[c.scheme]
}

// managed calls a path below the dataset, in which {x} is encoded as the designer does. inputs is JSON members.
func (c sqlClient) managed(method, path, inputs string) engine.Outcome {
	path = regexp.MustCompile(`\{.*?\}`).ReplaceAllStringFunc(path, func(name string) string {
		return url.PathEscape(url.PathEscape(name[1 : len(name)-1]))
	})
	return c.host.Call(c.Context(), managedCall(c, "sql", method, "/v2/datasets/default,default"+path, inputs))
}

func (c sqlClient) builtIn(operation, parameters string) engine.Outcome {
	return c.host.Call(c.Context(), builtInCall(c, "sql", operation, parameters))
}

func (c sqlClient) query(text, parameters string) engine.Outcome {
	return c.builtIn("executeQuery", `"query": `+string(value.JSON(text))+`, "queryParameters": {`+parameters+`}`)
}

var decoration = regexp.MustCompile(`"@odata.context":"[^"]*",|"@odata.etag":"","ItemInternalId":"[-0-9a-f]{36}",`)

func (c sqlClient) want(o engine.Outcome, body string) {
	c.Helper()
	if got := decoration.ReplaceAllString(summary(o), ""); got != "OK "+body {
		c.Errorf("got  %s\nwant OK %s", got, body)
	}
}

func (c sqlClient) run(text string) {
	c.Helper()
	if o := c.query(text, ""); o.Failed {
		c.Fatal(summary(o))
	}
}

func (c sqlClient) createOrders() {
	c.run(`CREATE TABLE ` + c.per(`Orders`, `"Orders"`, `Orders`) + ` (` +
		c.per(`Id INTEGER PRIMARY KEY, Name TEXT UNIQUE, Qty INT DEFAULT 1, "Unit Price" DECIMAL(9,2))`,
			`"Id" serial PRIMARY KEY, "Name" text UNIQUE, "Qty" int DEFAULT 1, "Unit Price" numeric(9,2))`,
			"Id INT AUTO_INCREMENT PRIMARY KEY, Name VARCHAR(80) UNIQUE, Qty INT DEFAULT 1, `Unit Price` DECIMAL(9,2))"))
}

func (c sqlClient) fillOrders() {
	c.createOrders()
	c.run(`INSERT INTO [dbo].[orders] ([name], [qty], [unit price])
		VALUES (N'bolt', 5, 0.25), ('O''Neil; 50%', 2, 19.90), (NULL, 7, NULL), ('a\b', 5, 3)`)
}

func TestSQLOnRealDatabases(t *testing.T) {
	for name, start := range map[string]func(*testing.T) func(testing.TB) string{
		"SQLite":     func(*testing.T) func(testing.TB) string { return func(testing.TB) string { return "sqlite:orders.db" } },
		"PostgreSQL": func(t *testing.T) func(testing.TB) string { return pgtest.New(t).Database },
		"MariaDB":    func(t *testing.T) func(testing.TB) string { return mariatest.New(t).Database },
	} {
		t.Run(name, func(t *testing.T) {
			database := start(t)
			for name, test := range map[string]func(sqlClient){
				"managed rows": managedRows, "built-in rows": builtInRows, "OData": odata, "exact values": exactValues,
				"queries": queries, "transactions": transactions, "procedures": procedures, "parallel inserts": parallelInserts,
				"T-SQL": transactSQL, "odd columns": oddColumns, "odd procedures": oddProcedures, "wide table": wideTable,
			} {
				t.Run(name, func(t *testing.T) { test(connectTo(t, database(t))) })
			}
		})
	}
}

func TestManagedRowsAreRefusedBeforeThePluginRunsOutOfMemory(t *testing.T) {
	c := connectTo(t, "sqlite:large.db")
	c.run("CREATE TABLE t AS WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT 32000) " +
		"SELECT s a, s b, s c, s d FROM c, (SELECT hex(zeroblob(120)) s)")
	wantFailure(t, c.managed("get", "/tables/t/items", ""), "BadRequest", "page with $top and $skip")
	o := c.managed("get", "/tables/t/items", `"queries": {"$top": 30000}`)
	if rows, _ := value.Field(o.Outputs, "body", "value").([]value.Value); len(rows) != 30000 {
		t.Errorf("%d rows, %.200v", len(rows), o.Error)
	}
}

func managedRows(c sqlClient) {
	const items = "/tables/{[dbo].[Orders]}/items"
	wantFailure(c, c.managed("post", items, `"body": {}`), "BadRequest", `no table or view "[dbo].[Orders]"`)
	c.createOrders()
	inserted := c.managed("post", items, `"body": {"name": "x'); DROP TABLE Orders; --", "Unit_x0020_Price": "19.9"}`)
	const row = `{"Id":1,"Name":"x'); DROP TABLE Orders; --","Qty":1,"Unit_x0020_Price":19.90}`
	c.want(inserted, row)
	if n := len(decoration.FindAllString(summary(inserted), -1)); n != 2 {
		c.Errorf("the OData properties are missing from %s", summary(inserted))
	}
	c.want(c.managed("get", items+"/{1}", ""), row)
	c.want(c.managed("get", items, ""), `{"value":[`+row+`]}`)
	c.want(c.managed("patch", items+"/{1}", `"body": {"Name": 7, "Qty": 3.0, "Unit Price": null, "@odata.etag": ""}`),
		`{"Id":1,"Name":"7","Qty":3,"Unit_x0020_Price":null}`)
	c.want(c.managed("post", items, `"body": {}`), `{"Id":2,"Name":null,"Qty":1,"Unit_x0020_Price":null}`)
	c.want(c.managed("delete", items+"/{1}", ""), `{"statusCode":200,"headers":{}}`)
	for _, method := range []string{"get", "patch", "delete"} {
		wantFailure(c, c.managed(method, items+"/{1}", `"body": {"Qty": 1}`), "NotFound", `no row with the key "1"`)
	}
	wantFailure(c, c.managed("delete", items+"/{2 or 1=1}", ""), "BadRequest", "is not a number")
	wantFailure(c, c.managed("post", items, `"body": {"Qty": 1.5}`), "BadRequest", "is not a whole number")
	wantFailure(c, c.managed("post", items, `"body": {"Size": 1}`), "BadRequest", `no column "Size"; it has Id, Name, Qty, Unit Price`)
	wantFailure(c, c.managed("post", items, `"body": {"Id": 2}`), "BadRequest", c.per("UNIQUE", "23505", "1062"))
	c.want(c.managed("get", "/tables", ""), `{"value":[{"Name":"[dbo].[Orders]","DisplayName":"Orders"}]}`)

	c.run("CREATE TABLE parts (line INT, code VARCHAR(20), note TEXT, PRIMARY KEY (code, line))")
	c.run("INSERT INTO parts VALUES (2, 'a/b%', 'found')")
	c.want(c.managed("get", "/tables/{[dbo].[PARTS]}/items/{a/b%,2}", ""), `{"line":2,"code":"a/b%","note":"found"}`)
}

func builtInRows(c sqlClient) {
	c.fillOrders()
	const table, fives = `"tableName": "Orders", `, `"columnValuesForWhereCondition": {"Qty": 5}`
	c.want(c.builtIn("insertRow", table+`"setColumns": {"Name": "nut"}`), `{"Id":5,"Name":"nut","Qty":1,"Unit Price":null}`)
	c.want(c.builtIn("getRows", table+fives+`, "queries": {"$select": "Id", "$filter": "Id eq 4 or Id eq 5"}`), `[{"Id":4}]`)
	c.want(c.builtIn("getRowsV2", table+`"queries": {"$select": "Id", "$top": 1}`), `{"value":[{"Id":1}]}`)
	c.want(c.builtIn("updateRows", table+fives+`, "setColumns": {"Qty": 7}`),
		`[{"Id":1,"Name":"bolt","Qty":7,"Unit Price":0.25},{"Id":4,"Name":"a\\b","Qty":7,"Unit Price":3.00}]`)
	c.want(c.builtIn("deleteRows", table+`"columnValuesForWhereCondition": {"Name": null}`), `[{"Id":3,"Name":null,"Qty":7,"Unit Price":null}]`)
	c.want(c.builtIn("deleteRows", table+`"primaryKey": "99"`), `[]`)
	wantFailure(c, c.builtIn("deleteRows", table+`"columnValuesForWhereCondition": null`), "BadRequest", "leave it out")
	c.want(c.query("SELECT COUNT(*) AS n FROM Orders", ""), `[[{"n":4}]]`)
	c.want(c.builtIn("getTables", ""), `[{"fullName":"[dbo].[Orders]","displayName":"Orders"}]`)
}

func odata(c sqlClient) {
	c.fillOrders()
	get := func(options string) engine.Outcome {
		return c.managed("get", "/tables/{[dbo].[Orders]}/items", `"queries": {"$select": "id", `+options+`}`)
	}
	for options, ids := range map[string]string{
		`"$filter": "Qty eq 5"`:                                           "1 4",
		`"$filter": "Name eq 'O''Neil; 50%'"`:                             "2",
		`"$filter": "Name eq 0"`:                                          "",
		`"$filter": "Name ne 'bolt'"`:                                     "2 3 4",
		`"$filter": "Name eq null or null ne Name and Qty lt 2.5"`:        "2 3",
		`"$filter": "not (Qty ge 5) OR Unit_x0020_Price le 0.25m"`:        "1 2",
		`"$filter": "contains(Name, '%') or endswith(Name, '\\b')"`:       "2 4",
		`"$filter": "startswith(Name, '_') or substringof('ol', Name)"`:   "1",
		`"$filter": "contains(Name, 'b') eq false"`:                       "2 3",
		`"$filter": "toupper(trim(concat(Name, ' '))) eq 'BOLT'"`:         "1",
		`"$filter": "length(Name) eq 3 and Qty mul 2 sub 1 gt 8.5"`:       "4",
		`"$filter": "Id in (2, '3') and Qty mod 2 eq 1"`:                  "3",
		`"$filter": "Id lt 9999999999"`:                                   "1 2 3 4",
		`"$filter": "` + strings.Repeat("Id eq 9 or ", 1500) + `Id eq 2"`: "2",
		`"$orderby": "Qty desc, Id DESC", "$top": 3`:                      "3 4 1",
		`"$orderby": "Unit_x0020_Price", "$skip": "1"`:                    "1 4 2",
		`"$top": 2, "$skip": 1, "$filter": ""`:                            "2 3",
		`"$top": 0`:                                                       "",
	} {
		rows := regexp.MustCompile(`\d`).ReplaceAllString(strings.ReplaceAll(ids, " ", ","), `{"Id":$0}`)
		if got := decoration.ReplaceAllString(summary(get(options)), ""); got != `OK {"value":[`+rows+`]}` {
			c.Errorf("%.100s gives %s, want %s", options, got, ids)
		}
	}
	wantFailure(c, get(`"$filter": "Qty = 5"`), "BadRequest", `at character 5, "="`)
	wantFailure(c, get(`"$orderby": "Id; DROP TABLE Orders"`), "BadRequest", "has no column")
	wantFailure(c, get(`"$top": "1; --"`), "BadRequest", "must be a whole number")
	wantFailure(c, get(`"$expand": "Lines"`), "BadRequest", "not supported")
	wantFailure(c, get(`"$apply": "aggregate(Qty with median as M)"`), "BadRequest", "the methods are sum")
}

func exactValues(c sqlClient) {
	c.run("CREATE TABLE kinds (id BIGINT PRIMARY KEY, note TEXT, born DATE, " + c.per(
		"amount DECIMAL(12,4), ratio REAL, seen DATETIME, data BLOB, ok BOOLEAN)",
		"amount NUMERIC(30,4), ratio REAL, seen TIMESTAMP, data BYTEA, ok BOOLEAN)",
		"amount DECIMAL(30,4), ratio FLOAT, seen DATETIME(6), data BLOB, ok BIT)"))
	amount := c.per("1234.5000", "12345678901234567890123.4500", "12345678901234567890123.4500")
	row := `{"id":9223372036854775807,"note":"naïve 日本 😀","born":"2024-02-29","amount":` + amount +
		`,"ratio":0.1,"seen":"2024-02-29T23:59:58.123456","data":"AP8K","ok":true}`
	const empty = `{"id":1,"note":null,"born":null,"amount":null,"ratio":null,"seen":null,"data":null,"ok":null}`
	insert := func(row string) engine.Outcome {
		return c.builtIn("insertRow", `"tableName": "kinds", "setColumns": `+row)
	}
	c.want(insert(row), row)
	c.want(insert(empty), empty)
	c.want(c.query("SELECT * FROM kinds ORDER BY id DESC", ""), "[["+row+","+empty+"]]")
	c.want(c.builtIn("getRows", `"tableName": "kinds", "queries": {"$filter": "ok and amount eq `+amount+
		` and seen gt 2024-03-01T01:00:00+02:00 and born eq datetime'2024-02-29' and year(seen) eq 2024"}`), "["+row+"]")

	seen := value.Field(insert(`{"id": 2, "seen": "2024-01-02T03:04:05.1000000Z", "ok": "False", "data": ""}`).Outputs, "body", "seen")
	if want := c.per("2024-01-02T03:04:05.1000000Z", "2024-01-02T03:04:05.1", "2024-01-02T03:04:05.1"); seen != want {
		c.Errorf("utcNow() came back as %v, want %s", seen, want)
	}
	c.want(c.query("SELECT ok, data FROM kinds WHERE id = 2", ""), `[[{"ok":false,"data":""}]]`)
	wantFailure(c, insert(`{"id": 3, "data": "not base64"}`), "BadRequest", "base64()")
	if c.scheme == "sqlite" {
		wantFailure(c, insert(`{"id": 3, "amount": 12345678901234567.89}`), "BadRequest", "declare the column as TEXT")
	}
}

func queries(c sqlClient) {
	c.fillOrders()
	c.want(c.managed("post", "/query/sql", `"body": {"query": "SET NOCOUNT ON; UPDATE [dbo].[Orders] SET [Qty] = [Qty] + @n WHERE [Id] = @id; `+
		`SELECT TOP 1 [Qty] FROM dbo.ORDERS WITH (NOLOCK) ORDER BY [Id]; SELECT ISNULL([Name], N'none') AS [Label] FROM [Orders] WHERE [Id] = 3;", `+
		`"formalParameters": {"n": "INT"}, "actualParameters": {"n": "10", "@ID": 1}}`),
		`{"ResultSets":{"Table1":[{"Qty":15}],"Table2":[{"Label":"none"}]},"OutputParameters":{}}`)
	c.want(c.managed("post", "/query/sql", `"body": {"query": "SELECT 1 FROM Orders WHERE 1 = 0"}`), `{"ResultSets":{},"OutputParameters":{}}`)
	c.want(c.query("SELECT 1 FROM Orders WHERE 1 = 0", ""), `[]`)
	c.want(c.query("SELECT '@a; [b]' AS s, @a AS a, @n AS n -- @c;\n/* @d */", `"a ": "' OR ''='", "n": 1.5`), `[[{"s":"@a; [b]","a":"' OR ''='","n":1.5}]]`)
	c.want(c.query("SELECT [Id] FROM Orders WHERE (@name IS NULL OR [Name] = @name) AND [Qty] * [Unit Price] > @least", `"name": "a\\b", "least": 1.10`),
		`[[{"Id":4}]]`)
	c.want(c.query("SELECT a.[Id], b.[Id] FROM Orders a, (SELECT TOP (@n) [Id] FROM Orders ORDER BY [Id] DESC) b WHERE a.[Id] = 1", `"n": 1`),
		`[[{"Id":1,"Id1":4}]]`)
	wantFailure(c, c.query("DELETE FROM Orders WHERE [Id] = @missing", ""), "BadRequest", "no parameter has that name")
	wantFailure(c, c.query("DELETE FROM Orders\x00 WHERE 1 = 0", ""), "BadRequest", "NUL")
	wantFailure(c, c.query("SELECT [Absent] FROM Orders", ""), "BadRequest", c.per("Absent", "absent", "Absent"))
	wantFailure(c, c.query("SELECT 'open", ""), "BadRequest", "not closed")

	c.run("ALTER TABLE Orders ADD extra INT")
	c.want(c.builtIn("getRows", `"tableName": "orders", "primaryKey": 1, "queries": {"$select": "extra"}`), `[{"extra":null}]`)
	for _, kind := range []string{"INT", "TEXT"} {
		c.run("DROP TABLE IF EXISTS codes; CREATE TABLE codes (code " + kind + ")")
		c.want(c.builtIn("insertRow", `"tableName": "codes", "setColumns": {"code": "007"}`), map[string]string{"INT": `{"code":7}`, "TEXT": `{"code":"007"}`}[kind])
	}
	if c.scheme == "postgres" {
		c.want(c.query(`SELECT (ARRAY[7, 8]) [1] AS [1st]`, ``), `[[{"1st":7}]]`)
		c.want(c.query(`SELECT (ARRAY[1, 2])[2] AS a, $x$;@y$x$ AS b, E'\'@z' AS c, '{"k":1}'::jsonb @> @j AS d`, `"j": {"k": 1}`),
			`[[{"a":2,"b":";@y","c":"'@z","d":true}]]`)
	} else {
		wantFailure(c, c.query("SELECT [Name] + '!' FROM Orders", ""), "BadRequest", "CONCAT")
		c.run("CREATE TABLE people (given VARCHAR(9), family VARCHAR(9), n INT); SELECT n + n FROM people")
		wantFailure(c, c.query("SELECT p.given + p.[family] FROM [dbo].[people] p", ""), "BadRequest", "CONCAT")
	}
}

func transactions(c sqlClient) {
	c.createOrders()
	const insert = "INSERT INTO Orders ([Name]) VALUES ('a');"
	wantFailure(c, c.query(insert+insert, ""), "BadRequest", c.per("UNIQUE", "23505", "1062"))
	wantFailure(c, c.query("BEGIN TRAN;"+insert, ""), "BadRequest", "add COMMIT")
	c.want(c.query("SELECT [Name] FROM Orders", ""), "[]")
	c.want(c.query("BEGIN TRANSACTION;"+insert+"COMMIT TRANSACTION; SELECT [Name] FROM Orders", ""), `[[{"Name":"a"}]]`)
	for range 2 {
		c.want(c.query("CREATE TEMPORARY TABLE scratch (n INT); INSERT INTO scratch VALUES (1); SELECT n FROM scratch", ""), `[[{"n":1}]]`)
	}
}

func procedures(c sqlClient) {
	c.fillOrders()
	call := func(body string) engine.Outcome {
		return c.managed("post", "/procedures/{[dbo].[Restock]}", `"body": `+body)
	}
	if c.scheme == "sqlite" {
		wantFailure(c, call("{}"), "BadRequest", "SQLite has no stored procedures")
		c.run("CREATE TRIGGER zero AFTER INSERT ON Orders BEGIN UPDATE Orders SET Qty = CASE WHEN Id = 1 THEN 0 END; SELECT 1; END; SELECT 1")
		return
	}
	wantFailure(c, call("{}"), "BadRequest", "has no procedure")
	c.run(c.per("",
		`CREATE PROCEDURE restock(item int, INOUT amount int, OUT price numeric) LANGUAGE plpgsql AS $$ BEGIN
			UPDATE "Orders" SET "Qty" = "Qty" + amount WHERE "Id" = item RETURNING "Qty", "Unit Price" INTO amount, price; END $$;
		CREATE FUNCTION named(prefix text, most int DEFAULT 1) RETURNS TABLE (name text) LANGUAGE sql
			AS $$ SELECT "Name" FROM "Orders" WHERE "Name" LIKE prefix || '%' LIMIT most $$`,
		`CREATE PROCEDURE restock(item INT, INOUT amount INT, OUT price DECIMAL(9,2)) BEGIN
			IF item > 0 THEN UPDATE Orders SET Qty = Qty + amount WHERE Id = item; END IF;
			SELECT Qty, [Unit Price] INTO amount, price FROM Orders WHERE Id = item; END;
		CREATE PROCEDURE named(prefix TEXT) BEGIN
			SELECT Name AS name FROM Orders WHERE Name LIKE CONCAT(prefix, '%'); SELECT 1 FROM Orders WHERE 0; SELECT 2 AS n; END`))
	c.want(call(`{"Amount": "10", "@item": 2}`), `{"ResultSets":{},"ReturnCode":0,"OutputParameters":{"amount":12,"price":19.90}}`)
	if c.scheme == "mysql" {
		c.want(c.query("SET @n = 1; CALL restock(@item, @n, @price); SELECT @n AS n, @price AS price", `"item": 2`), `[[{"n":13,"price":19.90}]]`)
		wantFailure(c, c.query("CALL named(@prefix)", ""), "BadRequest", "no parameter has that name")
	}
	wantFailure(c, call(`{"other": 1}`), "BadRequest", "it has item, amount, price")
	c.want(c.builtIn("executeStoredProcedure", `"storedProcedureName": "named", "storedProcedureParameters": {"prefix": "bo"}, "includeEmptyResultSets": true`),
		`{"resultSets":[[{"name":"bolt"}]`+c.per("", "", `,[],[{"n":2}]`)+`],"outputParameters":{},"returnCode":0}`)
}

func parallelInserts(c sqlClient) {
	if c.scheme != "sqlite" {
		c.run("CREATE TABLE items (n INT PRIMARY KEY)")
	}
	var group sync.WaitGroup
	for worker := range 20 {
		group.Go(func() {
			c.want(c.query("CREATE TABLE IF NOT EXISTS items (n INT PRIMARY KEY)", ""), "[]")
			for i := range 10 {
				row := fmt.Sprintf(`{"n":%d}`, worker*10+i)
				c.want(c.builtIn("insertRow", `"tableName": "items", "setColumns": `+row), row)
			}
			// A refusal is its own, whoever it shared a commit with.
			wantFailure(c, c.builtIn("insertRow", fmt.Sprintf(`"tableName": "items", "setColumns": {"n": %d}`, worker*10)), "BadRequest", "")
		})
	}
	group.Wait()
	if rows, _ := value.Field(c.managed("get", "/tables/items/items", "").Outputs, "body", "value").([]value.Value); len(rows) != 200 {
		c.Errorf("%d rows, want 200", len(rows))
	}
	if err := c.host.TestConnection(c.Context(), "sql"); err != nil {
		c.Error(err)
	}
}
