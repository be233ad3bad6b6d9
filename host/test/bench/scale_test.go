package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/braidhost/braid/host/test/e2e"
	"github.com/braidhost/braid/host/test/testkit"
)

// report replaces a benchmark's time per operation with figures of its own, given as values and units in turn.
func report(b *testing.B, figures ...any) {
	b.ReportMetric(0, "ns/op")
	for i := 0; i < len(figures); i += 2 {
		b.ReportMetric(figures[i].(float64), figures[i+1].(string))
	}
}

// BenchmarkLargeBatch sends 5 MB and 50 MB of orders, each to a server of its own that has had a small batch first.
func BenchmarkLargeBatch(b *testing.B) {
	backend := newStub(b)
	for _, workflow := range []string{"split", "spliton"} {
		b.Run(workflow, func(b *testing.B) {
			measure := func(orders int) (took time.Duration, peak, input float64) {
				c, batch := startBraid(newBraid(b, backend)), orderBatch(orders)
				defer c.server.Kill()
				sendBatch(b, backend, c, workflow, orderBatch(1000), 1000)
				return sendBatch(b, backend, c, workflow, batch, orders).median, megabytes(c.pid, "VmHWM"), float64(len(batch)) / (1 << 20)
			}
			small, _, _ := measure(10_000)
			large, peak, input := measure(100_000)
			report(b, small.Seconds(), "s-small", large.Seconds(), "s-large", float64(large)/float64(small), "times-longer", peak, "MB-peak", peak/input, "times-input")
		})
	}
}

// BenchmarkHugeBatch splits a million orders, which are about 500 MB, as they are and with the line breaks of a saved file.
func BenchmarkHugeBatch(b *testing.B) {
	const orders = 1_000_000
	backend, plain := newStub(b), orderBatch(orders)
	for _, c := range []struct{ name, workflow, batch string }{
		{"split", "split", plain}, {"spliton", "spliton", plain},
		{"lines", "split", strings.ReplaceAll(plain, "<PurchaseOrder ", "\r\n  <PurchaseOrder ")},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := startBraid(newBraid(b, backend))
			defer s.server.Kill()
			backend.orders.Store(0)
			start := time.Now()
			// The answer would come after the time for which a caller may wait.
			go postOnce(s.urls[c.workflow], "application/xml", c.batch) //nolint:errcheck // the backend's count is the check
			for step := int64(orders / 50); step <= orders; step += orders / 50 {
				e2e.Eventually(b, "the backend has more orders", func() bool { return backend.orders.Load() >= step })
			}
			peak := megabytes(s.pid, "VmHWM")
			report(b, time.Since(start).Seconds(), "s", peak, "MB-peak", peak*(1<<20)/float64(len(c.batch)), "times-input")
		})
	}
}

// BenchmarkLoops runs work without I/O over 10,000 and 100,000 items.
func BenchmarkLoops(b *testing.B) {
	const items = `"@triggerBody()"`
	loop := func(over, body string) string {
		return `{"type": "Foreach", "foreach": ` + over + `, "actions": {"Step": ` + body + `}, "runAfter": {"Start": ["Succeeded"]}}`
	}
	for _, c := range []struct{ name, work string }{
		{"AppendToArray", loop(items, `{"type": "AppendToArrayVariable", "inputs": {"name": "list", "value": "@item()"}}`)},
		{"AppendToString", loop(items, `{"type": "AppendToStringVariable", "inputs": {"name": "text", "value": "@item().sku"}}`)},
		{"Select", `{"type": "Select", "inputs": {"from": ` + items + `, "select": {"code": "@toLower(item().sku)", "total": "@mul(item().n, 2)"}}}`},
		{"Query", `{"type": "Query", "inputs": {"from": ` + items + `, "where": "@equals(mod(item().n, 3), 0)"}}`},
		{"union", `{"type": "Compose", "inputs": "@union(triggerBody(), reverse(triggerBody()))"}`},
		{"Table", `{"type": "Table", "inputs": {"from": ` + items + `, "format": "CSV"}}`},
		{"xpath", loop(`"@range(1, int(xpath(xml(triggerBody()), 'count(/*/*)')))"`,
			`{"type": "Compose", "inputs": "@xpath(xml(triggerBody()), concat('string(/*/*[', item(), ']/@PurchaseOrderNumber)'))"}`)},
	} {
		b.Run(c.name, func(b *testing.B) {
			measure := func(n int) (time.Duration, float64) {
				s := e2e.Serve(b, e2e.Files{"loop.json": `{"triggers": {"manual": {"type": "Request"}}, "actions": {
					"Start": {"type": "InitializeVariable", "inputs": {"variables": [{"name": "list", "type": "array"}, {"name": "text", "type": "string"}]}},
					"Work": ` + c.work + `, "Done": {"type": "Response", "inputs": {"statusCode": 200}, "runAfter": {"Work": ["Succeeded"]}}}}`})
				defer s.Kill()
				contentType, body, url := "application/json", jsonItems(n), s.URL("loop")
				if c.name == "xpath" {
					contentType, body = "application/xml", orderBatch(n)
				}
				start := time.Now()
				if _, err := postOnce(url, contentType, body); err != nil {
					b.Fatal(err)
				}
				return time.Since(start), megabytes(s.Process.Process.Pid, "VmHWM")
			}
			small, smallPeak := measure(10_000)
			large, largePeak := measure(100_000)
			report(b, small.Seconds()*1000, "ms-10k", large.Seconds()*1000, "ms-100k", smallPeak, "MB-10k", largePeak, "MB-100k")
		})
	}
}

func jsonItems(n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(`{"n":%d,"sku":"SKU-%07[1]d","name":"Lawnmower part"}`, i)
	}
	return "[" + strings.Join(items, ",") + "]"
}

// BenchmarkJSONBody filters a body of about 100 MB, and reports the server's growth as a multiple of that.
func BenchmarkJSONBody(b *testing.B) {
	for _, c := range []struct{ name, where, body string }{
		{"objects", "@equals(item().n, 7)", jsonItems(1_700_000)},
		{"numbers", "@equals(item(), 7)", "[" + strings.Repeat("1234.5,", 14_000_000) + "7]"},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := e2e.Serve(b, e2e.Files{"filter.json": `{"triggers": {"manual": {"type": "Request"}}, "actions": {
				"Work": {"type": "Query", "inputs": {"from": "@triggerBody()", "where": "` + c.where + `"}},
				"Done": {"type": "Response", "inputs": {"body": "@body('Work')"}, "runAfter": {"Work": ["Succeeded"]}}}}`})
			defer s.Kill()
			idle := megabytes(s.Process.Process.Pid, "VmHWM")
			if _, err := postOnce(s.URL("filter"), "application/json", c.body); err != nil {
				b.Fatal(err)
			}
			peak := megabytes(s.Process.Process.Pid, "VmHWM")
			report(b, peak, "MB-peak", (peak-idle)*(1<<20)/float64(len(c.body)), "times-input")
		})
	}
}

// BenchmarkStart times a start with compiled plugins in the cache, up to the first answer that needs one.
func BenchmarkStart(b *testing.B) {
	s := newBraid(b, newStub(b))
	url := startBraid(s).urls["fanout"] + "&delay=0"
	var ready, answered []sample
	for range 6 {
		s.Stop()
		start := time.Now()
		s.Start()
		ready = append(ready, sample{median: time.Since(start)})
		if _, err := postOnce(url, "application/json", "{}"); err != nil {
			b.Fatal(err)
		}
		answered = append(answered, sample{median: time.Since(start)})
	}
	ms := func(s sample) float64 { return s.median.Seconds() * 1000 }
	report(b, median(ready, ms), "ms-ready", median(answered, ms), "ms-first-call", megabytes(s.Process.Process.Pid, "VmRSS"), "MB-idle")
}

// BenchmarkFullStore fills a store with 1,000,000 runs of echo, and measures it beside an empty one.
func BenchmarkFullStore(b *testing.B) {
	backend := newStub(b)
	full := startBraid(newBraid(b, backend))
	for stored := 0; stored < 1_000_000; {
		stored += hammer(b, full.urls["echo"], kilobyte, kilobyte, 256, 2*time.Second).count
	}
	empty := startBraid(newBraid(b, backend))
	empty.name = "empty"
	compare(b, requestWorkloads()[:1], full, empty)
}

// BenchmarkBurst runs Microsoft's burst benchmark unchanged: 100,000 messages, each a run that calls a child workflow.
func BenchmarkBurst(b *testing.B) {
	const messages = 100_000
	backend, dir := newStub(b), testkit.Shared(b, "corpus/Azure__logicapps")
	files := e2e.Files{"braid.yaml": `settings: {Enricher.RetailApiUrl: "` + backend.url + `/retail/", Enricher.MaxMappingValidUntil: "7", Enricher.Cosmos.DefaultTtl: "60"}`}
	for _, name := range []string{"dispatcher.json", "enricher.json"} {
		text, err := os.ReadFile(filepath.Join(dir, "templates__benchmarks__burst__"+name))
		if err != nil {
			b.Fatal(err)
		}
		files[name] = string(text)
	}
	s := e2e.Serve(b, files)
	start := time.Now()
	e2e.Post(b, s.URL("dispatcher"), `{"orders": [{}`+strings.Repeat(`, {}`, messages-1)+`]}`).Want(202)
	for step := int64(messages / 20); step <= messages; step += messages / 20 {
		e2e.Eventually(b, "the backend has been asked", func() bool { return backend.orders.Load() >= step })
	}
	awaitRuns(b, s, "dispatcher")
	awaitRuns(b, s, "enricher")
	report(b, messages/time.Since(start).Seconds(), "messages/s", megabytes(s.Process.Process.Pid, "VmHWM"), "MB-peak")
}
