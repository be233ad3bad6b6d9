package bench_test

import (
	"bytes"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/braidhost/braid/host/store"
	"github.com/braidhost/braid/host/store/journal"
	"github.com/braidhost/braid/host/store/sqlite"
	"github.com/braidhost/braid/host/test/e2e"
)

// historyServer returns a server with one run of a 100,000-item loop, and n runs of a 1 KB order, of which every tenth failed.
func historyServer(b *testing.B, n int) (s *e2e.Server, loopRun string) {
	const trigger = `{"triggers": {"manual": {"type": "Request", "kind": "Http"}}, "actions": `
	s = e2e.Serve(b, e2e.Files{
		"order.json": trigger + `{"Share": {"type": "Compose", "inputs": "@div(100, triggerBody().quantity)"}}}`,
		"loop.json":  trigger + `{"Each": {"type": "Foreach", "foreach": "@triggerBody()", "actions": {"Keep": {"type": "Compose", "inputs": "@item().sku"}}}}}`,
	})
	run := func(workflow, body string) string {
		return s.Run(workflow, e2e.Post(b, s.URL(workflow), body).RunName()).Text("name")
	}
	order := `{"order": "PO-0000000", "quantity": %d, "details": ` + kilobyte + `}`
	models := []string{run("order", fmt.Sprintf(order, 0)), run("order", fmt.Sprintf(order, 1))}
	loopRun = run("loop", jsonItems(100_000))
	s.Stop()
	if err := copyRuns(b, filepath.Join(s.Dir, ".braid", "braid.db"), models, n); err != nil {
		b.Fatal(err)
	}
	s.Start()
	return s, loopRun
}

// copyRuns stores n copies of a failed and a good run over the last twelve hours, each with an order number of its own.
func copyRuns(b *testing.B, database string, models []string, n int) error {
	backend, err := sqlite.Open(b.Context(), database)
	if err != nil {
		return err
	}
	s := store.New(backend)
	defer s.Close()
	var summaries [2]store.Run
	var rows [2]journal.Row
	for i, name := range models {
		id, _ := store.ParseName(name)
		summaries[i], err = s.Run(b.Context(), id)
		if err != nil {
			return err
		}
		rows[i], err = s.Row(b.Context(), id, 0)
		if err != nil {
			return err
		}
	}
	first, step, change := time.Now().Add(-13*time.Hour), 12*time.Hour/time.Duration(n), &store.Change{}
	for i := 1; i <= n && err == nil; i++ {
		summary, row, start := summaries[min(i%10, 1)], rows[min(i%10, 1)], first.Add(time.Duration(i)*step)
		summary.ID, summary.Ended, summary.Revision = store.IDAt(start), start.Add(time.Millisecond), 0
		row.Data = bytes.ReplaceAll(row.Data, []byte("PO-0000000"), fmt.Appendf(nil, "PO-%07d", i))
		change.SaveRunIfUnchanged(&summary, []journal.Row{row})
		change.NoteEnd(&summary)
		if summary.Code != "" {
			change.Describe(&summary, "order/Share/InvalidTemplate", store.OwnFailure)
		}
		if i%10_000 == 0 || i == n {
			err, change = s.Commit(change), &store.Change{}
		}
	}
	return err
}

// BenchmarkHistory asks the same of a store of 1,000 runs and one of 1,000,000, and then searches the large one for its oldest order.
func BenchmarkHistory(b *testing.B) {
	const many = 1_000_000
	small, smallLoop := historyServer(b, 1000)
	large, largeLoop := historyServer(b, many)
	for _, question := range [][2]string{
		{"failed", "/workflows/order/runs?$filter=Status+eq+'Failed'"},
		{"failed-anywhere", "/api/runs?status=Failed"},
		{"open", "/api/runs?open=true"},
		{"work-list", "/ui/failures"},
		{"home", "/"},
		{"by-time", "/workflows/order/runs?until=6h"},
		{"iteration", "/workflows/loop/runs/RUN/actions/Keep/repetitions/073412"},
	} {
		b.Run(question[0], func(b *testing.B) {
			var few, lots []sample
			ask := func(s *e2e.Server, loopRun string) sample {
				start := time.Now()
				s.API("GET", strings.Replace(question[1], "RUN", loopRun, 1), "").Want(http.StatusOK)
				return sample{median: time.Since(start)}
			}
			for range 51 {
				few, lots = append(few, ask(small, smallLoop)), append(lots, ask(large, largeLoop))
			}
			ms := func(s sample) float64 { return s.median.Seconds() * 1000 }
			report(b, median(few, ms), "ms-small", median(lots, ms), "ms-large", median(lots, ms)/median(few, ms), "ratio")
		})
	}
	b.Run("search", func(b *testing.B) {
		start, cpu, found := time.Now(), cpuTime(large.Process.Process.Pid), 0
		for path := "/api/runs?text=po-0000001"; path != ""; {
			page := large.API("GET", path, "")
			found, path = found+len(page.Items()), strings.TrimPrefix(page.Text("nextLink"), large.Admin)
		}
		if found != 1 {
			b.Fatalf("found %d runs", found)
		}
		report(b, many/time.Since(start).Seconds(), "runs/s", many/(cpuTime(large.Process.Process.Pid)-cpu).Seconds(), "runs/cpu-s")
	})
}
