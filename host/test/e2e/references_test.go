package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/test/testkit"
)

// The first two tests take the cases of a package's own table through the binary.

func TestEveryLiquidCase(t *testing.T) {
	t.Parallel()
	const dir = "../../plugin/scripts/testdata/"
	files, wants := Files{}, map[string]string{}
	for _, kind := range []string{"jsontotext", "jsontojson", "xmltotext", "xmltojson"} {
		testkit.EachCase(t, dir+kind+".txt", func(source, want string) {
			name := fmt.Sprint(kind, len(wants))
			files["Artifacts/Maps/"+name+".liquid"], wants[name] = source, want
			files[name+".json"] = onRequest("", `"L": {"type": "Liquid", "kind": "`+kind+`", "inputs": {"content": "@triggerBody()", "map": {"name": "`+name+`"}}},
				"R": {"type": "Response", "runAfter": {"L": ["Succeeded", "Failed"]}, "inputs": {"statusCode": 200,
					"body": "@{actions('L')?.error?.code}: @{actions('L')?.error?.message}@{actions('L')?.outputs?.body}"}}`)
		})
	}
	s, checkedPlace := Serve(t, files), regexp.MustCompile(`(Maps/\S+):(\d+):\d+: error:`)
	for name, want := range wants {
		format := "json"
		if strings.HasPrefix(name, "xml") {
			format = "xml"
		}
		part, fails := strings.CutPrefix(want, "error: ")
		var got string
		if s.API("GET", "/workflows/"+name, "").Status == 200 {
			got = Send(t, "POST", s.URL(name), testkit.Text(dir+"order."+format), "Content-Type", "application/"+format).Body
		} else {
			// A map that does not compile is found before a run, and its place is written as a compiler's.
			got, _ = s.Braid("check", "definitions/"+name+".json")
			got = checkedPlace.ReplaceAllString(got, "InvalidLiquidTemplate: $1, line $2:")
		}
		got = strings.ReplaceAll(got, name+".liquid", "order.liquid")
		if fails && !strings.Contains(got, part) || !fails && got != ": "+want {
			t.Errorf("%s\n got %.600q\nwant %q", files["Artifacts/Maps/"+name+".liquid"], got, want)
		}
	}
}

func TestEveryTemplateFunctionCase(t *testing.T) {
	t.Parallel()
	const dir = "../../lang/arm/testdata/"
	var actions, wants []string
	testkit.EachCase(t, dir+"functions.txt", func(source, want string) {
		if !strings.HasPrefix(want, "@parameters") { // That is a value which the template lacks.
			actions = append(actions, fmt.Sprintf(`A%d: {type: "Compose", description: "[unread()]", inputs: %s}`, len(wants), value.JSON("["+source+"]")))
			wants = append(wants, want)
		}
	})
	template := testkit.Must(value.ParseJSONString(`{` + testkit.Text(dir+"head.txt") + `resources: [{type: "Microsoft.Web/connections", name: "[broken(]"},
		{type: "Microsoft.Logic/workflows", name: "w", tags: {a: "[unread()]"}, properties: {parameters: {unread: {value: "[unread()]"}},
			definition: {triggers: {T: {type: "Request"}}, actions: {` + strings.Join(actions, ",") + `}}}}]}`))
	s := New(t, Files{"t.json": string(value.JSON(template)), "braid.yaml": "parameters: {w: {n: 7}}"})
	records := value.Field(onlyRun(t, s, "t.json"), "actions")
	for i, want := range wants {
		wantTexts(t, actions[i], []string{value.Text(value.Field(records, fmt.Sprint("A", i), "outputs"))}, want)
	}
}

func TestTheReportedCasesGiveTheirResults(t *testing.T) {
	t.Parallel()
	for _, name := range strings.Fields("arm-split-several flow-find-text until-limit-timed-out liquid-decimal-zeros liquid-null-is-empty-text liquid-single-object liquid-tags") {
		dir := testkit.Shared(t, "faults/cases/"+name)
		run := value.Field(printedJSON(t, New(t, nil), fmt.Sprintf("run --json %s/flow.json --input %[1]s/flow.input.json", dir)), "runs").([]value.Value)[0]
		want := testkit.Must(value.ParseJSONString(testkit.Text(filepath.Join(dir, "expected.json"))))
		wantTexts(t, name, []string{string(value.JSON(value.Field(run, "actions", "Result", "outputs")))}, string(value.JSON(want)))
	}
}

func TestOnlyACellThatWouldRunIsChanged(t *testing.T) {
	t.Parallel()
	const table = `"type": "Table", "inputs": {"format": "CSV", "from": [{"a": "=1+1", "b": "+SUM(A1)", "c": "-cmd|x!A0", "d": "@@SUM(1)", "e": "-1.5", "f": "+41 (44) 123", "g": "@@ann"}]}`
	runTrials(t, New(t, nil),
		try(`"type": "Table", "inputs": {"format": "CSV", "from": [{"a": "+webservice (A1)", "b": "@@ann (sales)"}]}`, `'+webservice (A1),@ann (sales)`),
		try(table, `'=1+1,'+SUM(A1),'-cmd|x!A0,'@SUM(1),-1.5,+41 (44) 123,@ann`),
		try(table+`, "operationOptions": "RawCells"`, `\n=1+1,+SUM(A1),-cmd|x!A0,@SUM(1),-1.5,+41 (44) 123,@ann`))
}

func TestParseJSONsErrorsHaveAzuresShape(t *testing.T) {
	t.Parallel()
	runTrials(t, New(t, nil),
		try(`"type": "ParseJson", "inputs": {"content": {"order": {"sku": 1}}, "schema": {"properties": {"order": {"properties": {"sku": {"type": "string"}}}}}}`,
			"ValidationFailed", `"message":"Invalid type. Expected String but got Integer."`, `"lineNumber":0,"linePosition":0,"path":"order.sku","value":1`,
			`"schemaId":"#/properties/order/properties/sku"`, `"errorType":"type"`, `"childErrors":[]`),
		try(`"type": "ParseJson", "inputs": {"content": ["aa", "ab"], "schema": {"items": {"pattern": "^(.)\\1$"}}}`, "ValidationFailed", `"path":"[1]"`))
}
