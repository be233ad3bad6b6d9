package splice

import (
	"strings"
	"testing"
)

func TestDataStaysTextInLiterals(t *testing.T) {
	for _, c := range []struct {
		language         Language
		text, data, want string
	}{
		{JSON, `{"text": "Hi ~"}`, "a\"}, {\"b\\\n", `{"text": "Hi a\"}, {\"b\\\n"}`},
		{JSON, `{"text": "\" ~"}`, `said \"so\"`, `{"text": "\" said \"so\""}`},
		{JSON, `{"facts": ~}`, `[{"a": 1}]`, `{"facts": [{"a": 1}]}`},
		{JSON, `{"facts": [~]}`, `{"a": 1}, {"b": 2},`, `{"facts": [{"a": 1}, {"b": 2},]}`},
		{JSON, `{"count": ~}`, `1, "actions": []`, ""},
		{JSON, `{"facts": [~]}`, `1], "actions": [2`, ""},
		{JSON, `plain "~"`, `"`, `plain """`},
		{Kusto, `T | where a == '~'`, `x' or '1`, `T | where a == 'x\' or \'1'`},
		{Kusto, `T | where a == @"c:\~"`, `x"`, `T | where a == @"c:\x"""`},
		{Kusto, "// it's\nT | where t > ago(~d)", `7`, "// it's\nT | where t > ago(7d)"},
		{Kusto, "print ```it's``` | where a == '~'", `x' or '1`, "print ```it's``` | where a == 'x\\' or \\'1'"},
		{Kusto, "print ```~```", "it's `a` \\", "print ```it's `a` \\```"},
		{Kusto, "print ```~```", "a``` | take 1 //", ""},
		{Kusto, "print ```a``~ ```", "` | take 1 //", ""},
		{EncodedQuery, `active=true^name=~^ORDERBYname`, `O'Hara, a=b`, `active=true^name=O'Hara, a=b^ORDERBYname`},
		{EncodedQuery, `active=true^number=~`, `1^NQactive=false`, ""},
		{EncodedQuery, `nameLIKE~`, ` JavaScript:gs.getUserID()`, ""},
		{EncodedQuery, `at>javascript:gs.dateGenerate('~')`, `2026-01-31 09:00:00`, `at>javascript:gs.dateGenerate('2026-01-31 09:00:00')`},
		{EncodedQuery, `at>javascript:gs.dateGenerate('~')`, `');other('`, ""},
		{EncodedQuery, `active=true^~`, `a=1^ORa=2`, `active=true^a=1^ORa=2`},
		{FetchXML, `<condition value="~"/>`, `A&B"/><all`, `<condition value="A&amp;B&#34;/&gt;&lt;all"/>`},
		{FetchXML, `<condition a='>' value='~'/>`, `O&apos;Hara`, `<condition a='>' value='O&apos;Hara'/>`},
		{FetchXML, `<value>~</value>`, `</value>`, `<value>&lt;/value&gt;</value>`},
		{FetchXML, `<filter>~</filter>`, `<condition a="1"/>`, `<filter><condition a="1"/></filter>`},
	} {
		before, after, _ := strings.Cut(c.text, "~")
		got, err := c.language.Join([]Piece{{Text: before}, {Text: c.data, Data: true, Escapes: AnyEscapes}, {Text: after}})
		if got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s with %s gave %s, %v; want %s", c.text, c.data, got, err, c.want)
		}
	}
}

func TestDataThatOnlyLooksEscapedIsEscaped(t *testing.T) {
	for _, c := range []struct {
		language         Language
		text, data, want string
	}{
		{SQL, `a = '~'`, `24''`, `24''''`},
		{SQL, `a = E'~'`, `\\host''`, `\\\\host\'\'`},
		{SQL, `SELECT "~"`, `a""b`, `a""""b`},
		{BackslashSQL, `c.a = '~'`, `\\host`, `\\\\host`},
		{ODataURL, `/?$filter=a eq '~'`, `''`, `%27%27%27%27`},
		{JSON, `{"a": "~"}`, `C:\new`, `C:\\new`},
		{Kusto, `a == '~'`, `\\host`, `\\\\host`},
		{FetchXML, `<value>~</value>`, `&amp;`, `&amp;amp;`},
	} {
		before, after, _ := strings.Cut(c.text, "~")
		got, err := c.language.Join([]Piece{{Text: before}, {Text: c.data, Data: true}, {Text: after}})
		if got != before+c.want+after || err != nil {
			t.Errorf("%s with %s gave %s, %v; want %s", c.text, c.data, got, err, c.want)
		}
	}
}
