package splice

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// piecesOf reads a query in which data stands between « and ». Its author may have escaped the data in any way.
func piecesOf(query string) (pieces []Piece) {
	for i, text := range strings.Split(strings.ReplaceAll(query, "»", "«"), "«") {
		pieces = append(pieces, Piece{Text: text, Data: i%2 == 1, Escapes: AnyEscapes})
	}
	return pieces
}

const (
	same    = "same"
	refused = "refused"
)

func TestJoin(t *testing.T) {
	for language, rows := range map[Language][][2]string{
		SQL: {
			{`a = '«O'Hara»'`, `a = 'O''Hara'`},
			{`a = N'«O''Hara»'`, same},
			{`a LIKE '%«' OR ''='»%'`, `a LIKE '%'' OR ''''=''%'`},
			{`a = 'it''s «'»' AND b = «1»`, `a = 'it''s ''' AND b = 1`},
			{`a = '«'»«'; --»'`, `a = '''; --'`},
			{`a = '«x\»' AND b = '«'»'`, `a = 'x\' AND b = ''''`},
			{`a = E'«x\»' AND b = E'\'«'»'`, `a = E'x\\' AND b = E'\'\''`},
			{"SELECT \"«a\"b»\", `«a`b»`, [«a]b»] FROM [dbo].[it's] WHERE a = '«'»'", "SELECT \"a\"\"b\", `a``b`, [a]]b] FROM [dbo].[it's] WHERE a = ''''"},
			{`SELECT a [«(SELECT 1)»]`, refused},
			{`SELECT ARRAY['«O'H]»', «2»], a[«1»]`, `SELECT ARRAY['O''H]', 2], a[1]`},
			{`SELECT[«'a]; DROP t --'»]`, refused},
			{"-- it's «a\n;b»\nSELECT /* ' /* «*/» */ ' */ '«'»'", "-- it's a__b\nSELECT /* ' /* __ */ ' */ ''''"},
			{"/* a /* b */ SELECT '«'»'", "/* a /* b */ SELECT ''''"},
			{"#it's\nSELECT '«'»' # «\n»", "#it's\nSELECT '''' # _"},
			{`INSERT INTO #t VALUES ('«a'»', 5--1, b #> '«'»')`, `INSERT INTO #t VALUES ('a''', 5--1, b #> '''')`},
			{`SELECT $$«O'Hara»$$, $a$it's$a$, '«'»'`, `SELECT $$O'Hara$$, $a$it's$a$, ''''`},
			{`SELECT $$«a$$; DROP t»$$`, refused},
			{`SELECT $$«a$»$$`, refused},
			{`DO $b$ BEGIN PERFORM '«O'H»'; END $b$; SELECT «1»`, `DO $b$ BEGIN PERFORM 'O''H'; END $b$; SELECT 1`},
			{`DO $b$ BEGIN PERFORM '«$b$»'; END $b$`, refused},
			{`EXEC('SELECT 1 WHERE a = ''«O'H»'' AND b = ''«O''H»'' AND c = ''«O''''H»'''); SELECT 'it''s «'»'`,
				`EXEC('SELECT 1 WHERE a = ''O''''H'' AND b = ''O''''H'' AND c = ''O''''H'''); SELECT 'it''s '''`},
			{`INSERT INTO log VALUES ('SELECT ''«O'H»''')`, `INSERT INTO log VALUES ('SELECT ''O''H''')`},

			{`UPDATE t SET n = n + «-1.5», s = «N'O''H'», b=«True» WHERE id = «7» AND x BETWEEN «1» AND «2»`, same},
			{`a = 1-«-1»`, `a = 1- -1`},
			{`id = «1 OR 1=1»`, refused},
			{`id = «id»`, refused},
			{`id = «»`, refused},
			{`id = «'a' OR 'b'»`, refused},
			{`id = «E'\'»`, refused},
			{`id = «'a'»« OR 1»`, refused},
			{`id = («1 OR 1»)`, refused},
			{`id = «1».«5 OR 1»`, refused},
			{`id = lower(«name»)`, refused},
			{`x BETWEEN 1 AND «2 OR 1»`, refused},
			{`x BETWEEN 1 AND 2 AND «y = 1»`, same},
			{`WHERE «1 OR 1» = id`, refused},
			{`id IN («1, 'a,b' ,NULL») OR id IN «(1,2)» OR id NOT IN (0, «1,2»)`, same},
			{`id IN («1) OR (1=1»)`, refused},
			{`id IN («SELECT id FROM t»)`, refused},
			{`INSERT INTO t («a, b») VALUES («1», «'x'»), («2», «NULL»)`, same},
			{`INSERT INTO t VALUES (1, «2), (3, 4»)`, refused},
			{`INSERT INTO t VALUES (1, 2), («3, 4»)`, refused},
			{`INSERT INTO t VALUES «(1, 'a;'), (2, 'b')»`, same},
			{`EXEC «dbo.p» «1», @b = «2», «'c'»`, same},
			{`EXEC p «1 DROP TABLE t»`, refused},
			{`SELECT TOP «5» * FROM t LIMIT «1», «2»`, same},
			{`SELECT TOP («5 + 1») * FROM t`, refused},

			{`SELECT «a, t.b AS c», SUM(«d») FROM «[dbo].[Order Lines]» JOIN Orders_«2030» ON «a» = b ORDER BY «a desc, b»`, same},
			{`SELECT * FROM «t UNION SELECT * FROM u»`, refused},
			{`SELECT * FROM t_«1 WHERE 1»`, refused},
			{`SELECT * FROM t ORDER BY «1; DROP TABLE t»`, refused},
			{`SELECT * «FROM t» WHERE «a = 'x' AND (b = 1)» «ORDER BY a»`, same},
			{`SELECT * FROM t WHERE «1 --» AND tenant = 1`, refused},
			{`SELECT * FROM t WHERE («1) OR (1») AND tenant = 1`, refused},
			{`«DELETE FROM t; SELECT * FROM t» WHERE a = '«'»'`, `DELETE FROM t; SELECT * FROM t WHERE a = ''''`},
		},
		BackslashSQL: {
			{`c.a = '«O'H\»' AND c.b = "«a\"b»" AND c["x"] = «1»`, `c.a = 'O\'H\\' AND c.b = "a\"b" AND c["x"] = 1`},
			{`c.a = '«''»'`, `c.a = '\'\''`},
			{`c.a = «'\'»`, refused},
		},
		OData: {
			{`Name eq '«O'Hara»' and startswith(«Title», '«O''H»') and At ge datetime'«2030-01-31»'`, `Name eq 'O''Hara' and startswith(Title, 'O''H') and At ge datetime'2030-01-31'`},
			{`At gt «2030-01-31T08:00:00.5+01:00» and Id eq «f0c6a521-8f1e-4c57-9d7b-0a4f1c2e5b6d» and N in («1,2») and S eq «'a'»`, same},
			{`Id eq «1 or Id ne 1»`, refused},
			{`At gt «2030-01-31»T«08:00:00»Z`, same},
			{`Id eq «Id»`, refused},
			{`contains(Name, «'a') or (true»)`, refused},
			{`A eq 1 and («B eq 2 or C eq '--'»)`, same},
			{`A eq 1 and («true) or (true»)`, refused},
		},
		ODataURL: {
			{`https://h/«it's»?$filter=Name eq '«O'H&M»'&x=«'»`, `https://h/it's?$filter=Name eq 'O%27%27H%26M'&x='`},
			{`https://h/?%24filter=Name%20eq%20%27«O%27H»%27`, `https://h/?%24filter=Name%20eq%20%27O%27%27H%27`},
			{`https://h/?$filter=Name eq '«a%20b»' and N gt «1»`, same},
			{`https://h/?$filter=«N eq 1&$top=5»`, same},
			{`https://h/?$filter=N+eq+«1%20or%20true»`, refused},
		},
	} {
		for _, row := range rows {
			want := row[1]
			if want == same {
				want = strings.NewReplacer("«", "", "»", "").Replace(row[0])
			}
			got, err := language.Join(piecesOf(row[0]))
			if err != nil {
				got = refused
			}
			if got != want {
				t.Errorf("%s\n got %s (%v)\nwant %s", row[0], got, err, want)
			}
		}
	}
}

func TestSurvey(t *testing.T) {
	spots := SQL.Survey(piecesOf(`«» SELECT 1 + «» FROM t WHERE a = '«»' AND «» ORDER BY «»`))
	if got := []Spot{spots[1], spots[3], spots[5], spots[7], spots[9]}; !slices.Equal(got, []Spot{Open, Bare, Quoted, Open, Open}) {
		t.Errorf("got %v", got)
	}
}

func TestNoDataEndsItsQuotes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"'", "''", `\`, `"`, "]", "`", "--", "/*", "$$", "\n", "a", " "}
	for range 2000 {
		var data string
		for range random.IntN(6) {
			data += parts[random.IntN(len(parts))]
		}
		for _, quote := range []string{"'", `"`, "`"} {
			got, err := SQL.Join(piecesOf("a = " + quote + "«" + data + "»" + quote))
			inside := strings.TrimSuffix(strings.TrimPrefix(got, "a = "+quote), quote)
			if err != nil || strings.Contains(strings.ReplaceAll(inside, quote+quote, ""), quote) {
				t.Fatalf("%q gives %q, %v", data, got, err)
			}
		}
	}
}
