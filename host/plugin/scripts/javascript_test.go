package scripts

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/test/testkit"
)

func scriptInputs(t testing.TB, code string) *value.Object {
	return value.Obj("code", code, "workflowContext", value.Obj(
		"trigger", parse(t, `{"outputs": {"body": {"z": 1, "a": [1.50, null, true, "é😀"], "__proto__": {"x": 1}}}}`),
		"actions", value.Obj(
			"Get.stock", parse(t, `{"outputs": {"body": {"skus": [{"sku": "A"}, {"sku": "B"}]}}}`),
			"File", value.Obj("outputs", value.NewContent("text/xml", []byte("<a/>")))),
		"workflow", value.Obj("name", "orders")))
}

func runScript(t testing.TB, inputs value.Value) engine.Outcome {
	return call(t, definition.Step{TypeName: "JavaScriptCode"}, inputs, nil)
}

func checkScript(t *testing.T, code, want string) {
	t.Helper()
	o := runScript(t, scriptInputs(t, code))
	check(t, code, o, string(value.JSON(o.Outputs)), want)
}

func TestJavaScript(t *testing.T) {
	testkit.EachCase(t, "testdata/javascript.txt", func(code, want string) { checkScript(t, code, want) })
}

// A large body is converted on first use, which a script must not be able to tell.
func TestLargeBodyIsAPlainObject(t *testing.T) {
	for code, want := range map[string]string{
		`const heir = Object.create(body); heir.a = 1; return [body.a, heir.a, Object.keys(body), body.x]`: `[[1],1,["z","a","__proto__","pad"],null]`,
		`body.a = 5; delete body.pad; return body`:                                                         `{"z":1,"a":5,"__proto__":{"x":1}}`,
		`Object.freeze(body); body.a = 5; body.a.push(2); return body.a`:                                   `[1,2]`,
		`return {...body, pad: body.pad.length}`:                                                           `{"z":1,"a":[1],"__proto__":{"x":1},"pad":9000}`,
	} {
		trigger := parse(t, `{"outputs": {"body": {"z": 1, "a": [1], "__proto__": {"x": 1}, "pad": "`+strings.Repeat("x", 9000)+`"}}}`)
		o := runScript(t, value.Obj("code", "const {body} = workflowContext.trigger.outputs;"+code, "workflowContext", value.Obj("trigger", trigger)))
		check(t, code, o, string(value.JSON(o.Outputs)), want)
	}
}

func TestConsumptionResultIsTheBody(t *testing.T) {
	inputs := scriptInputs(t, "return [1]")
	inputs.Set("consumption", true)
	o := runScript(t, inputs)
	check(t, "outputs", o, string(value.JSON(o.Outputs)), `{"body":[1]}`)
}

func TestMathRandomDoesNotRepeat(t *testing.T) {
	inputs := scriptInputs(t, "return Math.random()")
	if first, second := runScript(t, inputs), runScript(t, inputs); value.Equal(first.Outputs, second.Outputs) {
		t.Errorf("got %v twice", first.Outputs)
	}
}

func TestConsoleWritesToHistory(t *testing.T) {
	o := runScript(t, scriptInputs(t, `console.warn("%d left", 3)`))
	if len(o.Logs) != 1 || o.Logs[0].Level != "WARN" || o.Logs[0].Message != "3 left" {
		t.Errorf("got %v", o.Logs)
	}
}

// The input takes more than half of the memory, so the collector must not wait for the heap to double.
func TestLargeInputLeavesRoomForGarbage(t *testing.T) {
	var limited config.Config
	t.Cleanup(func() { host().SetConfig(nil) })
	limited.Limits.PluginMemory, limited.Limits.PluginCPU = 80<<20, time.Minute
	host().SetConfig(&limited)
	rows := slices.Repeat([]value.Value{value.Obj("n", int64(1), "sku", "SKU-0000001", "name", "Lawnmower part")}, 50_000)
	const code = `const rows = workflowContext.trigger; for (let i = 0; i < 200; i++) new ArrayBuffer(1 << 19); return rows.length`
	o := runScript(t, value.Obj("code", code, "workflowContext", value.Obj("trigger", rows)))
	check(t, code, o, string(value.JSON(o.Outputs)), "50000")
}

func TestScriptDoesNotPayForWhatItIgnores(t *testing.T) {
	var limited config.Config
	t.Cleanup(func() { host().SetConfig(nil) })
	limited.Limits.PluginMemory = 32 << 20
	host().SetConfig(&limited)
	rows := slices.Repeat([]value.Value{value.Obj("sku", "SKU-0000001")}, 500_000) // They would not fit.
	record := value.Obj("outputs", value.Obj("headers", value.Obj("n", int64(1)), "body", value.Obj("id", int64(2), "rows", rows)))
	const code = `const {trigger, actions} = workflowContext; return trigger.outputs.headers.n + actions.Get.outputs.body.id`
	o := runScript(t, value.Obj("code", code, "workflowContext", value.Obj("trigger", record, "actions", value.Obj("Get", record))))
	check(t, code, o, string(value.JSON(o.Outputs)), "3")
}

func TestRunawayScriptFailsAlone(t *testing.T) {
	var limited config.Config
	t.Cleanup(func() { host().SetConfig(nil) })
	limited.Limits.PluginMemory = 32 << 20
	host().SetConfig(&limited)
	checkScript(t, `const all = []; for (;;) all.push(new ArrayBuffer(1 << 20))`, "error: PluginMemoryExceeded")
	checkScript(t, `return 1`, "1")

	limited.Limits.PluginCPU = 50 * time.Millisecond
	host().SetConfig(&limited)
	checkScript(t, `for (;;) try { for (;;); } catch {}`, "error: PluginTimedOut")
}

func BenchmarkJavaScript(b *testing.B) {
	inputs := scriptInputs(b, `return workflowContext.actions["Get.stock"].outputs.body.skus.map(el => el.sku)`)
	runScript(b, inputs)
	for b.Loop() {
		if o := runScript(b, inputs); o.Failed {
			b.Fatal(o.Error)
		}
	}
}

// A long array stays in the host until it is needed, which a script must not be able to tell either.
func TestLongArrayIsAPlainArray(t *testing.T) {
	rows := make([]value.Value, 300)
	for i := range rows {
		rows[i] = value.Obj("n", int64(i))
	}
	run := func(code string) string {
		context := value.Obj("trigger", value.Obj("outputs", value.Obj("body", rows)))
		o := runScript(t, value.Obj("code", "let {body} = workflowContext.trigger.outputs;"+code, "workflowContext", context))
		if o.Error != nil {
			t.Errorf("%s: %s", code, o.Error.Message)
		}
		return string(value.JSON(o.Outputs))
	}
	for _, code := range []string{
		`return body`, `return {body}`, `return [body.length, body[7], body[299], body[7] === body[7]]`, `return body[300]`, `return [body["07"], body[-1]]`,
		`body[3].n = "x"; return body.slice(0, 5)`, `const kept = body[5]; return body.indexOf(kept)`,
		`let sum = 0; for (let i = 0; i < body.length; i++) sum += body[i].n; return sum`,
		`return [Array.isArray(body), body instanceof Array, Object.prototype.toString.call(body), typeof body]`,
		`body.length = 2; return body`, `body[300] = 1; return body.length`, `body.push(1); body.shift(); return body`,
		`delete body[0]; return [0 in body, 1 in body]`, `return [299 in body, body.hasOwnProperty(300)]`, `body.note = 1; return Object.keys(body)`,
		`Object.freeze(body); body[0] = 1; return [body[0], Object.isFrozen(body)]`, `const keys = []; for (const key in body) keys.push(key); return keys`,
		`return [[...body], {...body}, [].concat(body), [body].flat(), Array.from(body), new Set(body).size]`,
		`return body.sort((a, b) => b.n - a.n)`, `return [body.reverse().splice(1, 2), body, body.at(-1)]`,
		`return body.filter(row => row.n % 2).map(row => row.n).join()`, `return [String(body).length, JSON.stringify(body, null, 1)]`,
		`body.fill(65); console.log(body); return [Buffer.from(body).toString(), new Uint8Array(body)[299], Math.max.apply(null, body)]`,
		`return body.sort() === body`, `return body.constructor === Array`, `return body.slice.call([1, 2], 1)`, `for (const row of body) if (row.n == 9) return row`,
		`try { body.forEach(row => { throw row }) } catch (thrown) { return thrown }`, `return body.map((row, i, all) => all[299 - i])`,
		`return structuredClone(body)`, `Array.prototype.push = Reflect.get = Proxy = null; return body`, `return Promise.resolve(body)`,
	} {
		if got, want := run(code), run("body = Array.from({length: 300}, (_, n) => ({n}));"+code); got != want {
			t.Errorf("%s gives %.200s, not %.200s", code, got, want)
		}
	}
}
