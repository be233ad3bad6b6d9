package e2e

import (
	"fmt"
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
