package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestDataIsEscapedOnceWhateverItHolds(t *testing.T) {
	t.Parallel()
	expand := strings.NewReplacer("ESCAPED", "replace(triggerBody().text, '''', '''''')", "TEXT", "triggerBody().text",
		`{"triggers"`, `{"parameters": {"owner": {"type": "String", "defaultValue": "D''Arcy"}}, "triggers"`).Replace
	pieces := []string{
		"TEXT", "outputs('Both').raw", "variables('raw')", "replace(TEXT, '{name}', TEXT)", "body('Read').ResultSets.Table1[0].t",
		"ESCAPED", "outputs('Both').escaped", "variables('escaped')", "outputs('Copy')", "first(body('Mapped'))", "item()", "body('Script')",
		"replace(TEXT, '''', concat('''', ''''))", "replace(TEXT, decodeUriComponent('%27'), decodeUriComponent('%27%27'))", "join(split(TEXT, ''''), '''''')",
	}
	var columns, want []string
	for i, piece := range pieces {
		columns = append(columns, fmt.Sprintf("'@{%s}' AS c%d", piece, i))
		want = append(want, fmt.Sprintf(`"c%d":"~"`, i))
	}
	s := Serve(t, Files{"braid.yaml": "connections: {sql: 'sqlite:shop.db'}", "w.json": expand(onRequest("", `
		"Each": {"type": "Foreach", "foreach": "@body('Mapped')", "runAfter": {"Copy": ["Succeeded"], "Mapped": ["Succeeded"], "Read": ["Succeeded"], "Script": ["Succeeded"]},
			"actions": {"Ask": {`+sqlQuery("SELECT "+strings.Join(columns, ", ")+", '@{parameters('owner')}' AS owner")+`}}},
		"Answer": {"type": "Response", "runAfter": {"Each": ["Succeeded"]}, "inputs": {"statusCode": 200, "body": "@first(body('Ask')).ResultSets.Table1[0]"}},
		"Start": {"type": "InitializeVariable", "inputs": {"variables": [{"name": "raw", "type": "string", "value": "@TEXT"}, {"name": "escaped", "type": "string"}]}},
		"Both": {"type": "Compose", "inputs": {"raw": "@TEXT", "escaped": "@ESCAPED"}, "runAfter": {"Start": ["Succeeded"]}},
		"Set": {"type": "SetVariable", "inputs": {"name": "escaped", "value": "@outputs('Both').escaped"}, "runAfter": {"Both": ["Succeeded"]}},
		"Copy": {"type": "Compose", "inputs": "@trim(variables('escaped'))", "runAfter": {"Set": ["Succeeded"]}},
		"Mapped": {"type": "Select", "inputs": {"from": [1], "select": "@ESCAPED"}},
		"Script": {"type": "JavaScriptCode", "inputs": {"code": "return workflowContext.trigger.outputs.body.text.replace(/'/g, \"''\")"}},
		"Read": {`+sqlQuery("SELECT '@{ESCAPED}' AS t")+`}`))})
	for _, text := range []string{"O'Hara", "24'' wide", "''''"} {
		wantTexts(t, text, []string{Post(t, s.URL("w"), `{"text": "`+text+`"}`).Body}, "{"+strings.ReplaceAll(strings.Join(want, ","), "~", text)+`,"owner":"D'Arcy"}`)
	}
}

func TestAPartOfAQueryMayBeMadeByAnEarlierStep(t *testing.T) {
	t.Parallel()
	const from = "SELECT count(*) AS n FROM (SELECT 'a' AS v UNION SELECT 'b' UNION SELECT 'O''Hara') WHERE "
	conditions := []string{
		"v IN ('@{body('Joined')}')", "v IN ('@{outputs('Composed').list}')", "v IN (@{join(body('Quoted'), ',')})",
		"v IN ('@{variables('grown')}')", "v = '@{first(triggerBody())}' OR @{outputs('Composed').clause}",
		"v = '@{join(triggerBody(), ''' OR v = ''')}'",
		"v = '@{first(triggerBody())}' OR v = '@{if(false, replace(last(triggerBody()), '''', ''''''), last(triggerBody()))}'",
	}
	for i, condition := range conditions {
		conditions[i] = fmt.Sprintf("(%s%s) AS c%d", from, condition, i)
	}
	s := Serve(t, Files{"braid.yaml": "connections: {sql: 'sqlite:shop.db'}", "w.json": onRequest("", `
		"Start": {"type": "InitializeVariable", "inputs": {"variables": [{"name": "grown", "type": "string", "value": "@first(triggerBody())"}]}},
		"Grow": {"type": "AppendToStringVariable", "inputs": {"name": "grown", "value": "','@{last(triggerBody())}"}, "runAfter": {"Start": ["Succeeded"]}},
		"Joined": {"type": "Join", "inputs": {"from": "@triggerBody()", "joinWith": "','"}},
		"Quoted": {"type": "Select", "inputs": {"from": "@triggerBody()", "select": "'@{item()}'"}},
		"Composed": {"type": "Compose", "inputs": {"list": "@join(triggerBody(), ''',''')", "clause": "v = '@{last(triggerBody())}'"}},
		"Ask": {`+sqlQuery("SELECT "+strings.Join(conditions, ", "))+`,
			"runAfter": {"Grow": ["Succeeded"], "Joined": ["Succeeded"], "Quoted": ["Succeeded"], "Composed": ["Succeeded"]}},
		"Answer": {"type": "Response", "runAfter": {"Ask": ["Succeeded"]}, "inputs": {"statusCode": 200, "body": "@body('Ask').ResultSets.Table1[0]"}}`)})
	for name, want := range map[string]string{
		"O'Hara":       `{"c0":2,"c1":2,"c2":2,"c3":2,"c4":2,"c5":2,"c6":2}`,
		"O''Hara":      `{"c0":1,"c1":1,"c2":1,"c3":1,"c4":1,"c5":1,"c6":1}`,
		"z' OR '1'='1": `{"c0":1,"c1":1,"c2":1,"c3":1,"c4":1,"c5":1,"c6":1}`,
		// A variable that is grown bit by bit cannot be made again, so there the data can add an item to the author's list.
		"z','b": `{"c0":1,"c1":1,"c2":1,"c3":2,"c4":1,"c5":1,"c6":1}`,
	} {
		wantTexts(t, name, []string{Post(t, s.URL("w"), `["a", "`+name+`"]`).Body}, want)
	}
}

func TestAFilterMayBeMadeByAnEarlierStep(t *testing.T) {
	t.Parallel()
	p := newPartner(t)
	p.HandleFunc("/{$}", func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "%q", r.URL.Query().Get("$filter")) })
	for _, filter := range []string{"@{outputs('Made')}", "@{encodeUriComponent(outputs('Made'))}", "@{encodeUriComponent(concat('Name eq ''', triggerBody().name, ''''))}"} {
		s := Serve(t, Files{"w.json": onRequest("", `
			"Made": {"type": "Compose", "inputs": "Name eq '@{triggerBody().name}'"},
			"Ask": {"type": "Http", "inputs": {"method": "GET", "uri": "`+p.url+`/?$filter=`+filter+`"}, "runAfter": {"Made": ["Succeeded"]}},
			"Answer": {"type": "Response", "runAfter": {"Ask": ["Succeeded"]}, "inputs": {"statusCode": 200, "body": "@body('Ask')"}}`)})
		wantTexts(t, filter, []string{Post(t, s.URL("w"), `{"name": "O'Hara & Co"}`).Body}, "Name eq 'O''Hara & Co'")
	}
}
