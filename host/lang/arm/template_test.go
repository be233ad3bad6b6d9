package arm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/test/testkit"
)

func parseJSON(t testing.TB, text string) *value.Object {
	t.Helper()
	v, err := value.ParseJSONString(text)
	if err != nil {
		t.Fatal(err)
	}
	return v.(*value.Object)
}

var head = testkit.Text("testdata/head.txt")

func withDefinition(definition string) string {
	return `{` + head + `resources: [{type: "Microsoft.Logic/workflows", name: "w", properties: {definition: ` + definition + `}}]}`
}

// evaluate describes each workflow of a template.
func evaluate(t testing.TB, template string) string {
	t.Helper()
	values := parseJSON(t, `{n: "7", "listKeys(given).keys[0].value": "k"}`)
	opened := Open(parseJSON(t, template), values)
	var out []string
	for _, w := range opened.Workflows {
		properties, secret, fault := opened.Properties(w, values)
		if fault != nil {
			out = append(out, fmt.Sprintf("%s: %v", fault.Path, fault))
		} else {
			out = append(out, fmt.Sprintf("%s=%s%v", w.Name, value.Text(value.Field(properties, "definition")), secret))
		}
	}
	return strings.Join(out, " ")
}

var expressions = map[string]string{
	`[variables('o')[deployment().location]]`: `w=@parameters('template:deployment().location')[]`,
	`[[kept]`:                                      `w=[kept][]`,
	`[not closed`:                                  `w=[not closed[]`,
	`[ PARAMETERS( 'Name' ) ]`:                     `w=la-dev[]`,
	`[add(variables('o').list[1], -1)]`:            `w=6[]`,
	`[concat('@body(''', 'A', ''')')]`:             `w=@body('A')[]`,
	`[concat(createArray(1), variables('pages'))]`: `w=[1,1,2][]`,
	`[format('{{{0}}} {1:D3}', trim(' a '), 5)]`:   `w={a} 005[]`,
	`[if(equals(1, 1), 'yes', variables('loop'))]`: `w=yes[]`,
	`[take(padLeft(7, 3, '0'), 2)]`:                `w=00[]`,
	`[length(uniqueString(resourceGroup().id))]`:   `w=13[]`,
	`[equals(guid('a'), guid('a'))]`:               `w=True[]`,
	`[uri('https://h/a/b', 'c')]`:                  `w=https://h/a/c[]`,
	`[union(json('{"a":{"b":1}}'), createObject('a', createObject('c', true())))]`:                     `w={"a":{"b":1,"c":true}}[]`,
	`[resourceId('rg', 'Microsoft.Web/sites/functions', 'app', 'f')]`:                                  `w=/subscriptions/` + NoID + `/resourceGroups/rg/providers/Microsoft.Web/sites/app/functions/f[]`,
	`[subscriptionResourceId('Microsoft.Web/locations/managedApis', resourceGroup().location, 'sql')]`: `w=/subscriptions/` + NoID + `/providers/Microsoft.Web/locations/local/managedApis/sql[]`,

	`[concat('https://', toLower(parameters('unset')), '/x')]`:     `w=@parameters('template:unset')[]`,
	`[if(empty(parameters('object').a), 1, 2)]`:                    `w=@parameters('template:object')[]`,
	`[reference(resourceId('a/b', 'site'), '2020').host]`:          `w=@parameters('template:reference(site).host')[]`,
	`[listKeys(resourceId('a/b', 'given'), '2020').keys[0].value]`: `w=k[definition]`,
	`[base64(parameters('key'))]`:                                  `w=aHVudGVyMg==[definition]`,

	`[variables('loop')]`:      `depends on itself`,
	`[parameters('other')]`:    `resources[0].properties.definition: a template expression cannot be evaluated: in parameters('other'), the template does not declare`,
	`[Order Id]`:               `to start plain text with [, write [[`,
	`[filter(1)]`:              `filter() does not take 1 arguments`,
	`[nope(1)]`:                `there is no such template function`,
	`[variables('part').bad]`:  `definition: a template expression cannot be evaluated`,
	`[variables('part')]`:      `cannot be evaluated`,
	`[fail('no way')]`:         `no way`,
	`[int(parameters('key'))]`: `the value '***' cannot be converted`,
}

func TestExpressions(t *testing.T) {
	for expression, want := range expressions {
		got := evaluate(t, withDefinition(string(value.JSON(expression))))
		if strings.HasPrefix(want, "w=") && got != want || !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", expression, got, want)
		}
	}
}

func TestFunctions(t *testing.T) {
	testkit.EachCase(t, "testdata/functions.txt", func(source, want string) {
		got := evaluate(t, withDefinition(string(value.JSON("["+source+"]"))))
		if !strings.HasPrefix(got, "w="+want+"[") {
			t.Errorf("%s gives %s, want %s", source, got, want)
		}
	})
}

func TestOnlyAFaultThatIsReadStopsAWorkflow(t *testing.T) {
	const bad = `"[nope()]"`
	for properties, loads := range map[string]bool{
		`definition: {metadata: {a: ` + bad + `}, contentVersion: ` + bad + `, actions: {If: {else: {actions: {A: {description: ` + bad + `}}}}}}`: true,
		`definition: {actions: {A: {inputs: "@parameters('a')"}}}, parameters: {b: {value: ` + bad + `}}`:                                          true,
		`definition: {actions: {A: {inputs: "@parameters('B')"}}}, parameters: {b: {value: ` + bad + `}}`:                                          false,
		`definition: {actions: {A: {inputs: "@parameters(item())"}}}, parameters: {b: {value: ` + bad + `}}`:                                       false,
		`definition: {actions: {description: {inputs: ` + bad + `}}}`:                                                                              false,
		`definition: {actions: {A: {inputs: {description: ` + bad + `}}}}`:                                                                         false,
	} {
		got := evaluate(t, `{resources: [{type: "Microsoft.Logic/workflows", name: "w", properties: {`+properties+`}}]}`)
		if strings.HasPrefix(got, "w=") != loads {
			t.Errorf("%s gives %s", properties, got)
		}
	}
}

func TestLoopsConditionsAndNestedDeployments(t *testing.T) {
	const workflow = `type: "Microsoft.Logic/workflows"`
	got := evaluate(t, `{`+head+`resources: [
		{type: "Microsoft.Web/connections", name: "[broken(]"},
		{`+workflow+`, name: "[concat('w', copyIndex(1))]", copy: {name: "c", count: 3}, condition: "[not(equals(copyIndex(), 1))]", properties: {definition: "[copyIndex('c')]"}},
		{`+workflow+`, name: "twice", properties: {definition: "first"}},
		{type: "Microsoft.Resources/deployments", properties: {template: {resources: [{`+workflow+`, name: "twice", properties: {definition: "[parameters('env')]"}}]}}},
		{type: "Microsoft.Resources/deployments", properties: {expressionEvaluationOptions: {scope: "inner"}, parameters: {env: {value: "[parameters('key')]"}},
			template: {parameters: {env: {type: "string"}}, resources: {symbol: {`+workflow+`, name: "inner", properties: {definition: "[parameters('env')]"}}}}}}]}`)
	if want := "w1=0[] w3=2[] twice=dev[] inner=hunter2[definition]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestGrowthIsBounded(t *testing.T) {
	for _, double := range []string{"concat", "createArray"} {
		variables := `v0: "xxxxxxxx"`
		for i := range 60 {
			variables += fmt.Sprintf(`, v%d: "[%s(variables('v%d'), variables('v%[3]d'))]"`, i+1, double, i)
		}
		got := evaluate(t, `{variables: {`+variables+`}, resources: [{type: "Microsoft.Logic/workflows", name: "w", properties: {definition: "[variables('v60')]"}}]}`)
		if !strings.Contains(got, "more than 64 MB") {
			t.Errorf("%s: got %.200s", double, got)
		}
	}
}

// No expression panics, and no gap reaches a workflow as text.
func FuzzExpression(f *testing.F) {
	for expression := range expressions {
		f.Add(expression)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		if strings.Contains(expression, gapMark) {
			return
		}
		got := evaluate(t, withDefinition(string(value.JSON(strings.ToValidUTF8(expression, "")))))
		if strings.HasPrefix(got, "w=") && strings.Contains(got, gapMark) {
			t.Errorf("%s gives %q", expression, got)
		}
	})
}
