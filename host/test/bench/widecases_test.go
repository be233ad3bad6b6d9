package bench_test

import (
	"fmt"
	"strings"
)

const (
	appendItem  = `{"type": "AppendToArrayVariable", "inputs": {"name": "list", "value": "@item()"}}`
	composeItem = `{"type": "Compose", "inputs": "@item()"}`
	composeLast = `"type": "Compose", "inputs": {"n": #, "last": "@length(string(outputs('A^')?['n']))"}`
	getPost     = `"type": "Http", "inputs": {"method": "GET", "uri": "@{appsetting('backend')}/posts/1"}`
	askRetail   = `"type": "Http", "inputs": {"method": "GET", "uri": "@{appsetting('backend')}/retail/"}`
	inTurn      = `"operationOptions": "Sequential", `
)

func forEach(step string) string {
	return `"Work": {"type": "Foreach", "foreach": "@triggerBody()", "actions": {"Step": ` + step + `}}`
}

func forEachInTurn(step string) string {
	return strings.Replace(forEach(step), `"foreach"`, inTurn+`"foreach"`, 1)
}

func then(action string) string {
	return `, "Then": {"runAfter": {"Work": ["Succeeded"]}, ` + action + `}`
}

func compose(expression string) string { return `"type": "Compose", "inputs": "@` + expression + `"` }

func work(action string) func(int) string { return fixed(`"Work": {` + action + `}`) }

func chain(action string) func(int) string {
	return func(n int) string {
		return `"A0": {"type": "Compose", "inputs": {}}, ` + series(n, `"A#": {`+action+`, "runAfter": {"A^": ["Succeeded"]}}`, ",")
	}
}

func joined(action string) func(int) string {
	return func(n int) string {
		return series(n, `"A#": {`+action+`}`, ",") + `, "Work": {"type": "Compose", "inputs": [` + series(n, `"@outputs('A#')"`, ",") +
			`], "runAfter": {` + series(n, `"A#": ["Succeeded"]`, ",") + `}}`
	}
}

func connector(name, path, body string) string {
	return `"type": "ApiConnection", "inputs": {"host": {"connection": {"referenceName": "` + name + `"}}, "method": "post", "path": "` + path + `", "body": ` + body + `}`
}

func sqlQuery(text string) string {
	return connector("sql", "/v2/datasets/default,default/query/sql", `{"query": "`+text+`"}`)
}

func script(code string) string {
	return `"type": "JavaScriptCode", "inputs": {"code": "` + code + `"}`
}

func wideObject(n int) string { return "{" + series(n, `"key#": #`, ",") + "}" }
func longText(n int) string   { return `"` + series(n, `Grüße #,`, " ") + `"` }
func deepItems(n int) string {
	return "[" + series(n, strings.Repeat(`{"a":`, 100)+"#"+strings.Repeat("}", 100), ",") + "]"
}

// wideCases lists shapes of workflow, then loops, data operations, functions and plugins. The default body is n small objects.
func wideCases() []wideCase {
	const (
		itemSchema = `{"type": "object", "required": ["sku"], "properties": {"n": {"type": "integer"}, "sku": {"type": "string", "pattern": "^SKU"}}}`
		secure     = `"runtimeConfiguration": {"secureData": {"properties": ["inputs"]}}`
	)
	set := func(name, to string) func(int) string {
		return fixed(forEachInTurn(`{"type": "Compose", "inputs": "@` + to + `"}, "Set": {"type": "SetVariable", "runAfter": {"Step": ["Succeeded"]},
			"inputs": {"name": "` + name + `", "value": "@outputs('Step')"}}`))
	}
	perItem := func(expression string) func(int) string {
		return work(`"type": "Select", "inputs": {"from": "@triggerBody()", "select": "@` + expression + `"}`)
	}
	inLoop := func(action string) func(int) string { return fixed(forEach("{" + action + "}")) }
	once := func(expression string) func(int) string { return work(compose(expression)) }
	return []wideCase{
		{name: "chain", n: 500, actions: chain(composeLast)},
		{name: "chain-calls", n: 500, actions: chain(getPost)},
		{name: "join", n: 500, actions: joined(compose("triggerBody()"))},
		{name: "join-calls", n: 400, actions: joined(getPost)},
		{name: "splitOn-in-turn", n: 3000, runs: true, actions: work(askRetail), trigger: `, "splitOn": "@triggerBody()", "runtimeConfiguration": {"concurrency": {"runs": 1}}`},
		{name: "splitOn-Wait", n: 10_000, runs: true, trigger: `, "splitOn": "@triggerBody()"`,
			actions: fixed(`"Work": {"type": "Wait", "inputs": {"interval": {"count": 1, "unit": "Second"}}}` + then(askRetail))},
		{name: "Response", n: 200_000, actions: work(`"type": "Response", "inputs": {"statusCode": 202, "body": "@triggerBody()"}`)},
		{name: "trigger-schema", n: 100_000, actions: once("1"), trigger: `, "operationOptions": "EnableSchemaValidation", "inputs": {"schema": {"items": ` + itemSchema + `}}`},

		{name: "Until-calls", n: 5000, actions: fixed(`"Work": {"type": "Until", "expression": "@equals(variables('count'), length(triggerBody()))", "limit": {"count": 5000},
			"actions": {"Step": {` + getPost + `}, "Count": {"type": "IncrementVariable", "inputs": {"name": "count"}}}}`)},
		{name: "nested-loops", n: 1000, actions: fixed(forEach(`{"type": "Foreach", "foreach": "@range(0, 10)", "actions": {
			"Inner": {"type": "Foreach", "foreach": "@range(0, 10)", "actions": {"Leaf": {` + compose("items('Work').n") + `}}}}}`))},
		{name: "each-If-Switch", n: 50_000, actions: inLoop(`"type": "If", "expression": {"greater": ["@item().n", 5]}, "actions": {
			"Pick": {"type": "Switch", "expression": "@mod(item().n, 25)", "cases": {` + series(25, `"C#": {"case": ^, "actions": {"D#": `+composeItem+`}}`, ",") + `}}}`)},
		{name: "each-child", n: 10_000, actions: inLoop(`"type": "Workflow", "inputs": {"host": {"workflow": {"id": "child"}}, "body": "@item()"}`)},
		{name: "each-Wait", n: 10_000, actions: inLoop(`"type": "Wait", "inputs": {"until": {"timestamp": "@addSeconds(utcNow(), 0)"}}`)},
		{name: "each-ParseJson", n: 50_000, actions: inLoop(`"type": "ParseJson", "inputs": {"content": "@item()", "schema": ` + itemSchema + `}`)},
		{name: "each-secure", n: 50_000, actions: inLoop(compose("item()") + ", " + secure)},
		{name: "each-secure-append", n: 20_000, actions: fixed(forEach(`{` + compose("item()") + `, ` + secure + `}, "Add": {"type": "AppendToArrayVariable",
			"runAfter": {"Step": ["Succeeded"]}, "inputs": {"name": "list", "value": "@outputs('Step')"}}, "Read": {"runAfter": {"Add": ["Succeeded"]}, ` + compose("variables('list')") + `}`))},
		{name: "each-whole-body", n: 20_000, actions: inLoop(`"type": "Compose", "inputs": {"all": "@triggerBody()", "one": "@triggerBody()[item().n]"}`)},
		{name: "each-lookup", n: 20_000, actions: inLoop(`"type": "Query", "inputs": {"from": "@triggerBody()", "where": "@equals(item().n, items('Work').n)"}`)},
		{name: "each-failure", n: 20_000, actions: fixed(forEach(`{` + compose("item().absent") + `}, "Catch": {"runAfter": {"Step": ["Failed"]}, ` + compose("actions('Step')") + `}`))},
		{name: "result", n: 100_000, actions: fixed(forEach(composeItem) + then(compose("result('Work')")))},
		{name: "outputs", n: 100_000, actions: fixed(forEach(composeItem) + then(compose("outputs('Step')")))},
		{name: "outputs-in-loop", n: 20_000, actions: fixed(forEach(composeItem) +
			then(`"type": "Foreach", "foreach": "@triggerBody()", "actions": {"Again": {`+compose("outputs('Step')[item().n]")+`}}`))},
		{name: "Set-union", n: 5000, actions: set("list", "union(variables('list'), createArray(item()))")},
		{name: "Set-concat", n: 20_000, actions: set("text", "concat(variables('text'), item().sku)")},
		{name: "Set-union-calls", n: 3000, actions: fixed(forEachInTurn(`{` + getPost + `}, "Page": {"runAfter": {"Step": ["Succeeded"]}, ` +
			compose("union(variables('list'), createArray(item(), body('Step')))") + `}, "Set": {"type": "SetVariable",
			"runAfter": {"Page": ["Succeeded"]}, "inputs": {"name": "list", "value": "@outputs('Page')"}}`))},
		{name: "Set-property", n: 10_000, actions: set("list", "createArray(setProperty(coalesce(first(variables('list')), json('{}')), item().sku, item().n))")},
		{name: "Set-substring", n: 10_000, actions: set("text", "substring(if(empty(variables('text')), string(triggerBody()), variables('text')), 40)")},
		{name: "Set-skip", n: 10_000, actions: set("list", "skip(if(empty(variables('list')), triggerBody(), variables('list')), 1)")},
		{name: "append-unique", n: 5000, actions: inLoop(`"type": "If", "expression": "@not(contains(variables('list'), item()))", "actions": {"Add": ` + appendItem + `}`)},

		{name: "ParseJson", n: 200_000, actions: work(`"type": "ParseJson", "inputs": {"content": "@string(triggerBody())", "schema": {"items": ` + itemSchema + `}}`)},
		{name: "Join-Table", n: 100_000, actions: fixed(`"Work": {"type": "Table", "inputs": {"from": "@triggerBody()", "format": "HTML"}}` +
			then(`"type": "Join", "inputs": {"from": "@triggerBody()", "joinWith": ";"}`))},
		{name: "wide-Table", n: 50_000, body: wideObject, actions: work(`"type": "Table", "inputs": {"from": ["@triggerBody()", "@triggerBody()"], "format": "CSV"}`)},
		{name: "wide-object", n: 100_000, body: wideObject, actions: once("equals(union(triggerBody(), setProperty(triggerBody(), 'a', 1)), intersection(triggerBody(), removeProperty(triggerBody(), 'key1')))")},
		{name: "wide-lookup", n: 100_000, body: wideObject, actions: work(`"type": "Select", "inputs": {"from": "@range(1, length(split(string(triggerBody()), ',')))",
			"select": ["@triggerBody()?[concat('KEY', item())]", "@triggerBody()?['absent']", "@contains(triggerBody(), 'absent')"]}`)},
		{name: "wide-xml", n: 100_000, body: wideObject, actions: once("json(xml(addProperty(json('{}'), 'root', triggerBody())))")},
		{name: "deep", n: 5000, body: deepItems, actions: once("union(triggerBody(), json(string(triggerBody())))")},

		{name: "fn-collection", n: 100_000, actions: once("intersection(sort(reverse(triggerBody()), 'sku'), first(chunk(triggerBody(), 90000)))")},
		{name: "fn-text", n: 500_000, body: longText, actions: once("createArray(lastIndexOf(triggerBody(), 'ABSENT'), nthIndexOf(triggerBody(), 'ü', 400000), endsWith(triggerBody(), 'x'), length(split(replace(toUpper(trim(triggerBody())), ' ', '_'), ',')))")},
		{name: "fn-encode", n: 500_000, body: longText, actions: once("length(uriComponentToString(uriComponent(dataUriToString(dataUri(base64ToString(base64(triggerBody())))))))")},
		{name: "fn-substring", n: 20_000, body: longText, actions: work(`"type": "Select", "inputs": {"from": "@range(0, div(length(triggerBody()), 13))",
			"select": ["@substring(triggerBody(), mul(item(), 8), 8)", "@slice(triggerBody(), item(), add(item(), 1))", "@length(triggerBody())", "@startsWith(triggerBody(), 'x')"]}`)},
		{name: "fn-date", n: 50_000, actions: perItem("formatDateTime(convertFromUtc(addDays(startOfDay(utcNow()), mod(item().n, 999)), 'W. Europe Standard Time'), 'D', 'de-DE')")},
		{name: "fn-number", n: 50_000, actions: perItem("concat(formatNumber(div(float(item().n), 7), 'C2', 'fr-FR'), mul(decimal('1.5'), item().n), guid(), rand(0, 9), isInt(item().sku))")},
		{name: "fn-uri", n: 50_000, actions: perItem("concat(uriHost(concat('https://example.com/', item().sku)), uriQuery('https://example.com/?a=1'), workflow().run.name, trigger().name)")},
		{name: "fn-xml", n: 10_000, body: orderBatch, actions: work(`"type": "Select", "inputs": {"from": "@xpath(xml(triggerBody()), '/*/*')",
			"select": ["@json(item())", "@xpath(item(), 'sum(//*[local-name()=\"Quantity\"])')"]}`)},

		{name: "http-body", n: 200_000, actions: work(`"type": "Http", "inputs": {"method": "POST", "uri": "@{appsetting('backend')}/", "body": "@triggerBody()"}`)},
		{name: "http-form", n: 20_000, body: wideObject, actions: work(`"type": "Http", "inputs": {"method": "POST", "uri": "@{appsetting('backend')}/",
			"body": {"$content-type": "application/x-www-form-urlencoded", "$content": "@base64(string(triggerBody()))"}}`)},
		{name: "email-each", n: 1000, actions: inLoop(connector("office365", "/v2/Mail", `{"To": "a@example.com", "Subject": "@item().sku", "Body": "@item().name"}`))},
		{name: "email-large", n: 500_000, body: longText, actions: work(connector("office365", "/v2/Mail",
			`{"To": "a@example.com", "Subject": "s", "Body": "@triggerBody()", "Attachments": [{"Name": "a.txt", "ContentBytes": "@base64(triggerBody())"}]}`))},
		{name: "sql-each", n: 5000, actions: fixed(`"Work": {` + sqlQuery("CREATE TABLE IF NOT EXISTS t (id INTEGER PRIMARY KEY, n INT, sku TEXT, name TEXT)") + `}` +
			then(`"type": "Foreach", "foreach": "@triggerBody()", "actions": {"Step": {`+connector("sql", "/v2/datasets/default,default/tables/t/items", `"@item()"`)+`}}`))},
		{name: "sql-rows", n: 100_000, actions: work(sqlQuery("WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < @{length(triggerBody())}) SELECT n, 'part ' || n AS name FROM c"))},
		{name: "javascript-each", n: 2000, actions: inLoop(script("return workflowContext.workflow.name.toUpperCase()"))},
		{name: "javascript-loop", n: 500, actions: inLoop(script("return workflowContext.trigger.outputs.body.length"))},
		{name: "javascript-large", n: 180_000, actions: work(script("return workflowContext.trigger.outputs.body.filter(row => row.n % 2).map(row => row.sku)"))},
		{name: "liquid-each", n: 2000, actions: inLoop(liquid(`["@item()"]`))},
		{name: "liquid-large", n: 50_000, actions: work(liquid(`"@triggerBody()"`))},
	}
}

func liquid(rows string) string {
	return fmt.Sprintf(`"type": "Liquid", "kind": "JsonToJson", "inputs": {"content": {"rows": %s}, "map": {"name": "m"}}`, rows)
}
