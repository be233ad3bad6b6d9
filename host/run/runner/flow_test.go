package runner_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/plugin"
	"github.com/braidhost/braid/host/run/runner"
	"github.com/braidhost/braid/host/test/testkit"
)

func sorted(list []string) []string { return slices.Sorted(slices.Values(list)) }

func TestDeadBackendLeavesSlotsForOthers(t *testing.T) {
	simulate(t, files{"dead": steps(call("1h", "dead")), "well": steps(call("10ms", "well"), respond("ok"))}, func(w *world) {
		for range 30 {
			w.fire("dead", "0")
		}
		w.want(w.now().Load().Calls, "16")
		began := time.Now()
		testkit.Must(w.ask("well", "0"))
		w.want(time.Since(began), "10ms")

		roomy := *w.config
		roomy.Limits.Calls = 100
		w.now().SetConfig(&roomy)
		w.pass(0)
		w.want(w.now().Load().Calls, "30")
		for _, run := range w.runs("dead") {
			testkit.Check(w.now().Cancel(w.t.Context(), run.ID, nil))
		}
		w.pass(0)
		w.wantIdle()
	}, func(w *world) { w.config.Limits.Calls = 18 })
}

func TestWorkflowsTakeTurnsAtTheSlots(t *testing.T) {
	simulate(t, files{"a": steps(call("1s", "a@{triggerBody()}")), "b": steps(call("1s", "b@{triggerBody()}"))}, func(w *world) {
		for _, name := range []string{"a", "b"} {
			for i := range 4 {
				w.fire(name, fmt.Sprint(i))
			}
		}
		testkit.Check(w.now().Cancel(w.t.Context(), w.runs("b")[1].ID, nil)) // Its turn passes on.
		w.pass(8 * time.Second)
		w.want(w.bodies(), "[a0 a1 b0 a2 a3 b2 b3]")
		w.wantIdle()
	}, func(w *world) { w.config.Limits.Calls = 1 })
}

func TestConcurrencyLimitHoldsRunsInOrderAcrossARestart(t *testing.T) {
	action := chain("a", call("0s", "@{triggerBody()}", once), wait(2))
	simulate(t, files{"w": flow(limited(manual, 1, 11), action)}, func(w *world) {
		for i := range 12 {
			w.fire("w", fmt.Sprint(i))
		}
		_, err := w.try("w", "0", "", engine.NoCaller)
		w.wantError(err, runner.ErrThrottled)
		testkit.Check(w.now().Cancel(w.t.Context(), w.runs("w")[1].ID, nil))
		w.pass(time.Second)
		w.crash()
		w.pass(4 * time.Second)
		w.want(w.bodies(), "[0 2 3]")

		w.now().kill()
		w.workflows = w.load(files{"w": flow(manual, action)})
		w.start()
		w.pass(time.Second)
		w.want(len(w.bodies()), "11")
		w.pass(2 * time.Second)
		w.wantIdle()
	})
}

func TestWaitingRunsOutliveTheirWorkflow(t *testing.T) {
	simulate(t, files{"Orders": flow(limited(manual, 1, 11), chain("a", call("0s", "@{triggerBody()}"), wait(2)))}, func(w *world) {
		for i := range 4 {
			w.fire("orders", fmt.Sprint(i))
		}
		w.serve(nil)
		w.pass(3 * time.Second)
		w.want(w.bodies(), "[0 1]")
		w.crash()
		w.pass(2 * time.Second)
		w.want(w.bodies(), "[0 1 2]")
		w.pass(4 * time.Second)
		w.wantAll("Orders", 4, definition.Succeeded)
	})
}

func TestBatchGivesEachItemOneRunInOrderUnderALimit(t *testing.T) {
	simulate(t, files{"w": flow(limited(splitOn, 1, 100), chain("a", call("1ms", "@{triggerBody()}")))}, func(w *world) {
		w.fire("w", numbers(100))
		w.pass(2 * time.Second)
		w.want("["+strings.Join(w.bodies(), ",")+"]", numbers(100))
	})
}

func TestABatchStaysInItsQueueWhileAPluginIsCompiled(t *testing.T) {
	simulate(t, files{"w": flow(splitOn, chain("a", call("1ms", "@{triggerBody()}")))}, func(w *world) {
		w.loading.Store(true)
		w.fire("w", numbers(100))
		w.pass(5 * time.Second)
		w.want(strings.Join(w.bodies(), ","), "")
		w.loading.Store(false)
		w.pass(time.Second)
		w.wantAll("w", 100, definition.Succeeded)
	})
}

func TestWaitingRunsAreRowsAndComeBackAfterEviction(t *testing.T) {
	const runs = 200
	// Each holds 200 KB, so that together they overflow the memory for parked runs.
	padding := `"type":"Compose","inputs":"` + strings.Repeat("x", 200<<10) + `@{triggerBody()}"`
	simulate(t, files{"w": flow(splitOn, chain("a", padding, wait(10), call("0s", "@{substring(outputs('a0'), 204800)}")))}, func(w *world) {
		before := runtime.NumGoroutine()
		w.fire("w", numbers(runs))
		w.pass(2 * time.Second)
		if load, more := w.now().Load(), runtime.NumGoroutine()-before; load.Active != 0 || load.Parked == 0 || load.Parked >= runs || more > runs/4 {
			t.Errorf("the waiting runs make a load of %+v and %d goroutines", load, more)
		}
		w.pass(10 * time.Second)
		w.wantAll("w", runs, definition.Succeeded)
		w.want(len(slices.Compact(sorted(w.bodies()))), fmt.Sprint(runs))
		w.wantIdle()
	})
}

func TestWorkflowThatCallsItselfStopsAtTheDepthLimit(t *testing.T) {
	self := child("w", "")
	for name, text := range map[string]string{"once": steps(self, respond("")), "twice in turn": steps(self, self, respond(""))} {
		t.Run(name, func(t *testing.T) {
			simulate(t, files{"w": text}, func(w *world) {
				began := time.Now()
				w.want(testkit.Must(w.ask("w", "0")).StatusCode, "502")
				w.want(time.Since(began), "0s") // No level has waited to retry.
				w.wantAll("w", engine.MaxDepth+1, definition.Failed)
			})
		})
	}
}

func TestWorkflowThatBranchesIntoItselfStopsAtTheRecursionLimit(t *testing.T) {
	// The way back to ping leads through a batch, whose runs must find their ancestors in the store.
	served := files{"w": flow(manual, chain("a", child("w", "")), chain("b", child("w", ""))), "ping": steps(child("pong", "@range(0,2)")), "pong": flow(splitOn, chain("a", child("ping", "")))}
	simulate(t, served, func(w *world) {
		for range 2 {
			w.fire("w", "0")
		}
		w.fire("ping", "0")
		w.pass(10 * time.Second)
		w.want(len(w.runs("w")), "102")
		w.want(len(w.runs("ping")), "51")
		w.wantIdle()
	}, func(w *world) { w.maxRecursion = 50 })
}

func TestFailureStartsOneHandlerAndNoLoop(t *testing.T) {
	served := files{"w": steps(call("0s", "bad")), "handler": steps(call("0s", "@{triggerBody().workflow} @{triggerBody().error.code}"), child("w", ""), call("0s", "bad"))}
	simulate(t, served, func(w *world) {
		id := w.fire("w", "0")
		w.pass(time.Second)
		w.want(w.bodies(), "[bad w ActionFailed bad bad]")
		w.wantAll("handler", 1, definition.Failed)
		w.want(w.runs("handler")[0].TrackingID(), id.Name())
	}, func(w *world) { w.config.OnFailure = "handler" })
}

func TestRetryRedoesTheFailureAndResubmitRedoesAll(t *testing.T) {
	version := func(last string) files {
		return files{"w": steps(call("0s", "reserve @{triggerBody()}"), call("0s", "bad card"), call("0s", last))}
	}
	simulate(t, version("ship"), func(w *world) {
		id := w.fire("w", "1")
		w.pass(0)
		w.serve(version("post"))
		w.crash()
		w.onCall = func(*plugin.Call) *engine.Outcome { return &engine.Outcome{} }

		retried := testkit.Must(w.now().Retry(w.t.Context(), id, nil))
		w.pass(0)
		testkit.Must(w.now().Resubmit(w.t.Context(), id, func(*definition.Trigger, value.Value) (value.Value, error) { return value.Obj("body", "2"), nil }, nil))
		w.pass(0)
		w.want(strings.Join(w.bodies(), ", "), "reserve 1, bad card, bad card, ship, reserve 2, bad card, post")
		w.want([]any{w.run(id).Status, w.run(retried).Status, w.run(retried).ClientTrackingID == id.Name()}, "[Failed Succeeded true]")

		_, err := w.now().Retry(w.t.Context(), retried, nil)
		w.wantError(err, engine.ErrNothingToRetry)
		w.wantIdle()
	})
}
