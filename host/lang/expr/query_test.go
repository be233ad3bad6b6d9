package expr

import (
	"strings"
	"testing"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/splice"
)

// queryEnv has one variable for each name, and parameters of the same values.
type queryEnv struct {
	Detached
	values *value.Object
}

func (e queryEnv) Variable(name string) (value.Value, error)  { return value.Field(e.values, name), nil }
func (e queryEnv) Parameter(name string) (value.Value, error) { return e.Variable(name) }

type noMakers struct{}

func (noMakers) Escapes([]Use) splice.Escapes { return 0 }
func (noMakers) Recipes(Use) []Recipe         { return nil }

func TestDataInQueries(t *testing.T) {
	env := queryEnv{values: value.Obj("name", "O'Hara", "more", "1 OR 1=1", "names", []value.Value{"a", "O'H"}, "csv", "a;O'H", "n", int64(7))}
	short := strings.NewReplacer("NAMES", "variables('names')", "NAME", "variables('name')", "MORE", "variables('more')", "QUOTE", "''''")
	for _, row := range []struct {
		source, want string
		unguarded    bool
	}{
		{source: `a = '@{NAME}' AND b = @{variables('n')}`, want: `a = 'O''Hara' AND b = 7`},
		{source: `a = '@{replace(NAME, QUOTE, '''''')}'`, want: `a = 'O''Hara'`},
		{source: `a = '@{concat('d''', NAME)}@{parameters('name')}'`, want: `a = 'd''O''HaraO''Hara'`},
		{source: `a = @{if(empty(NAME), 'NULL', concat('N''', NAME, QUOTE))}`, want: `a = N'O''Hara'`},
		{source: `a = @{if(empty(variables('none')), 'GETDATE()', MORE)}`, want: `a = GETDATE()`},
		{source: `a = @{if(false, 'NULL', MORE)}`, want: `error: '1 OR 1=1' cannot go into the query: one value belongs there`},
		{source: `a IN ('@{join(NAMES, ''',''')}')`, want: `a IN ('a','O''H')`},
		{source: `a IN ('@{replace(variables('csv'), ';', ''', ''')}')`, want: `a IN ('a', 'O''H')`},
		{source: `a = '@{join(NAMES, ''' OR a = ''')}'`, want: `a = 'a' OR a = 'O''H'`},
		{source: `a = '@{replace(NAME, QUOTE, '''''')}@{NAME}'`, want: `a = 'O''HaraO''Hara'`},
		{source: `a = @{concat('lower(', concat(QUOTE, NAME, QUOTE), ')')}`, want: `a = lower('O''Hara')`},
		{source: `a IN (@{join(range(1, 2), ',')})`, want: `a IN (1,2)`},
		{source: `a IN ('@{join(NAME, ''',''')}')`, want: `error: expects an array`},
		{source: `a = @{parameters('more')}`, want: `a = 1 OR 1=1`},
		{source: `WHERE @{MORE}`, want: `WHERE 1 OR 1=1`, unguarded: true},
		{source: `@concat('a = ', MORE)`, want: `a = 1 OR 1=1`, unguarded: true},
		{source: `@{NAME}`, want: `O'Hara`, unguarded: true},
		{source: `a = '@@{b}'`, want: `a = '@{b}'`},
	} {
		source := short.Replace(row.source)
		template, err := CompileQueries(value.Obj("query", source, "note", "'@{variables('name')}'"), func(at value.Path) splice.Language {
			if at[0] == "query" {
				return splice.SQL
			}
			return ""
		}, noMakers{})
		if err != nil {
			t.Fatal(err)
		}
		v, err := template.Eval(env)
		if part, fails := strings.CutPrefix(row.want, "error: "); fails {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%s gives %v, want %s", source, err, row.want)
			}
		} else if value.Field(v, "query") != row.want || value.Field(v, "note") != "'O'Hara'" || (template.Unguarded() != nil) != row.unguarded {
			t.Errorf("%s gives %s, %v, unguarded at %v; want %s", source, value.JSON(v), err, template.Unguarded(), row.want)
		}
	}
}
