package runner_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/braidhost/braid/host/data/secret"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/run/runner"
	"github.com/braidhost/braid/host/store"
	"github.com/braidhost/braid/host/test/testkit"
)

func fanOut(takes func(branch int) string) string {
	var branches, ends []string
	for i := range 5 {
		name := fmt.Sprint("b", i, "_")
		branches = append(branches, chain(name, call(takes(i), "first"), call("100ms", "second")))
		ends = append(ends, `"`+name+`1":["Succeeded"]`)
	}
	return flow(manual, append(branches, `"join":{`+respond("done")+`,"runAfter":{`+strings.Join(ends, ",")+`}}`)...)
}

func TestCommitsThatACallerWaitsFor(t *testing.T) {
	for name, c := range map[string]struct {
		flow           string
		calls, commits time.Duration
	}{
		"echo":    {steps(`"type":"Compose","inputs":"@triggerBody()"`, respond("@outputs('a0')")), 0, 1},
		"fan-out": {fanOut(func(i int) string { return fmt.Sprint(10*(i+1), "ms") }), 150 * time.Millisecond, 3},
		// Outcomes that come a moment apart share a commit.
		"fan-out in step": {fanOut(func(i int) string { return fmt.Sprint(99_600+100*i, "us") }), 200 * time.Millisecond, 3},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, files{"w": c.flow}, func(w *world) {
				w.set(func() { w.commitTime = time.Millisecond })
				began := time.Now()
				w.want(testkit.Must(w.ask("w", `"done"`)).Body, "done")
				if commits := (time.Since(began) - c.calls) / time.Millisecond; commits != c.commits {
					t.Errorf("the caller waited for %d commits", commits)
				}
				w.wantAll("w", 1, definition.Succeeded)
			})
		})
	}
}

func TestNothingLeavesWhileTheDiskIsFullAndAllGoesOnAfterwards(t *testing.T) {
	served := files{"w": steps(call("1s", "first"), call("0s", "second"), respond("done")), "split": flow(splitOn, chain("a", call("1s", "item")))}
	simulate(t, served, func(w *world) {
		receipt := testkit.Must(w.try("w", "0", "", engine.Connected))
		w.pass(0)
		w.set(func() { w.full = true })
		for _, name := range []string{"w", "split"} {
			_, err := w.try(name, "[1,2]", "", engine.Connected)
			w.wantError(err, runner.ErrUnavailable)
		}
		w.wantError(w.now().Cancel(w.t.Context(), receipt.ID, nil), runner.ErrUnavailable)
		_, err := w.now().Await(w.t.Context(), receipt)
		w.wantError(err, runner.ErrTimeout)
		w.want(w.bodies(), "[first]")

		w.set(func() { w.full = false })
		w.pass(3 * time.Second)
		w.want(w.bodies(), "[first second]")
		w.want(len(w.runs("")), "1")

		w.fire("split", numbers(200))
		w.set(func() { w.full = true })
		w.pass(3 * time.Second)
		w.set(func() { w.full = false })
		w.pass(5 * time.Second)
		w.wantAll("split", 200, definition.Succeeded)
		w.want(len(w.bodies()), "202")
		w.wantIdle()
	}, func(w *world) { w.config.Limits.ResponseTimeout = 3 * time.Second })
}

func TestCrashResendsOnlyWhatWasInFlightAndMayBeRepeated(t *testing.T) {
	served := files{"w": flow(manual, chain("a", call("0s", "done"), call("5s", "resent")), chain("b", call("5s", "once", once)))}
	simulate(t, served, func(w *world) {
		id := w.fire("w", "0")
		w.pass(time.Second)
		w.crash()
		w.pass(5 * time.Second)
		w.want(sorted(w.bodies()), "[done once resent resent]")
		w.want(w.ends(id), "[a0=Succeeded b0=Failed/Interrupted a1=Succeeded]")
	})
}

func TestCloseFinishesCallsInFlightAndStartsNoMore(t *testing.T) {
	simulate(t, files{"w": steps(call("5s", "first", once), call("5s", "second", once))}, func(w *world) {
		w.fire("w", "0")
		testkit.Check(w.now().Runner.Close(w.t.Context()))
		w.want(w.bodies(), "[first]")
		_, err := w.try("w", "0", "", engine.NoCaller)
		w.wantError(err, runner.ErrUnavailable)
		w.crash()
		w.pass(6 * time.Second)
		w.want(w.bodies(), "[first second]")
		w.wantAll("w", 1, definition.Succeeded)
	})
}

func TestResponseWithoutItsCallerSucceedsUndelivered(t *testing.T) {
	for name, lose := range map[string]func(*world, *runner.Receipt){
		"crash": func(w *world, _ *runner.Receipt) { w.crash() },
		"disconnect": func(w *world, receipt *runner.Receipt) {
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			_, err := w.now().Await(ctx, receipt)
			w.wantError(err, context.DeadlineExceeded)
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, files{"w": steps(wait(2), respond("late"), call("0s", "after"))}, func(w *world) {
				receipt := testkit.Must(w.try("w", "0", "key", engine.Connected))
				lose(w, receipt)
				w.want(testkit.Must(w.now().Await(w.t.Context(), testkit.Must(w.try("w", "0", "key", engine.Connected)))).Body, "late")
				w.pass(time.Second)
				w.want(w.ends(receipt.ID), "[a0=Succeeded a1=Succeeded/undelivered a2=Succeeded]")
			})
		})
	}
}

func TestDuplicatesInOneCommitGetOneRun(t *testing.T) {
	simulate(t, files{"w": steps(respond("@guid()"))}, func(w *world) {
		w.set(func() { w.commitTime = time.Millisecond })
		var callers sync.WaitGroup
		callers.Go(func() { w.fire("w", "0") }) // The others gather while this one is written.
		w.pass(0)
		answers := make([]string, 8)
		for i := range answers {
			callers.Go(func() {
				receipt, err := w.try("w", "0", "key", engine.Connected)
				w.wantError(err, nil)
				if err == nil {
					answers[i] = fmt.Sprint(testkit.Must(w.now().Await(w.t.Context(), receipt)).Body)
				}
			})
		}
		callers.Wait()
		for _, answer := range answers {
			w.want(answer, answers[0])
		}
		_, err := w.try("w", "1", "key", engine.Connected)
		w.wantError(err, runner.ErrKeyReused)
		w.wantAll("w", 2, definition.Succeeded)
		w.wantIdle()
	})
}

func TestRunKeepsItsVersion(t *testing.T) {
	version := func(text string) string { return steps(wait(5), call("0s", text)) }
	simulate(t, files{"edited": version("old"), "removed": version("removed")}, func(w *world) {
		w.fire("edited", "0")
		w.fire("removed", "0")
		w.serve(files{"edited": version("new")})
		w.fire("edited", "0")
		w.crash()
		w.pass(6 * time.Second)
		w.want(sorted(w.bodies()), "[new old removed]")
	})
}

func TestAnotherKeyIsRefused(t *testing.T) {
	simulate(t, nil, func(w *world) {
		_, err := runner.New(w.t.Context(), runner.Options{Store: w.store, Key: testkit.Must(secret.Parse(secret.NewText())), Config: w.config})
		w.wantError(err, runner.ErrWrongKey)
	})
}

func TestParentHearsOfAChildWhoseVersionIsLost(t *testing.T) {
	parent := steps(child("kid", ""))
	simulate(t, files{"parent": parent, "kid": steps(wait(2), respond("old"))}, func(w *world) {
		id := w.fire("parent", "0")
		w.pass(time.Second)
		var change store.Change
		change.Include(store.Statement{SQL: `DELETE FROM blobs WHERE name = ?`, Args: []any{"version/" + w.runs("kid")[0].Version}})
		testkit.Check(w.store.Commit(&change))
		w.serve(files{"parent": parent, "kid": steps(respond("new"))})
		w.crash()
		w.pass(2 * time.Second)
		w.want(w.ends(id), "[a0=Failed/BadGateway]")
		w.wantAll("kid", 1, definition.Failed)
	})
}

func TestUnreadableRunFailsAlone(t *testing.T) {
	simulate(t, files{"w": steps(wait(2))}, func(w *world) {
		damaged, whole := w.fire("w", "0"), w.fire("w", "0")
		var change store.Change
		change.Include(store.Statement{SQL: `UPDATE journal SET data = x'ffff' WHERE run = ?`, Args: []any{int64(damaged)}})
		testkit.Check(w.store.Commit(&change))
		w.crash()
		w.pass(3 * time.Second)
		w.want(w.run(damaged).Code, "RunUnreadable")
		w.want(w.run(whole).Status, "Succeeded")
		w.wantIdle()
	})
}
