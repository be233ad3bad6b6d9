package runner

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/braidhost/braid/host/data/budget"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/plugin"
)

// A bug that one run meets must fail that run alone. Left to crash the process, it would do so again at every start.

// panicked logs a recovered panic and returns the fault to show for it. The panic's own text may quote a secret.
func (r *Runner) panicked(workflow string, p any) *engine.Fault {
	if err, ok := p.(*value.LoadError); ok {
		return &engine.Fault{Code: "ContentNotLoaded", Message: "The run was stopped: " + err.Error() + "."}
	}
	r.log.Error("a run panicked", "workflow", workflow, "type", fmt.Sprintf("%T", p), "stack", string(debug.Stack()))
	return &engine.Fault{Code: "InternalServerError", Message: "Braid met an internal error in this run. The server's log has the details."}
}

// contain is deferred around the engine's work on a run.
func (x *run) contain() {
	if p := recover(); p != nil {
		x.engine.Fail(x.runner.panicked(x.workflow.Name, p))
	}
}

func (r *Runner) seeds(f *Firing) (seeds []engine.Seed, fault *engine.Fault) {
	defer func() {
		if p := recover(); p != nil {
			seeds, fault = nil, r.panicked(f.Workflow.Name, p)
		}
	}()
	claim := r.memory.UnderWay()
	defer claim.Close()
	return engine.Seeds(f.Workflow, f.Trigger, f.Outputs, f.Parsed, time.Now(), triggerHost{r, f.Workflow, f.Trigger, claim})
}

func (r *Runner) call(ctx context.Context, request *plugin.Call) (outcome engine.Outcome) {
	defer func() {
		if p := recover(); p != nil {
			fault := r.panicked(request.Workflow.Name, p)
			outcome = engine.Outcome{Failed: true, Code: fault.Code, Error: fault}
		}
	}()
	claim := r.memory.UnderWay()
	defer claim.Close()
	if refused := takeForCall(ctx, claim, request.Inputs); refused != nil {
		return *refused
	}
	outcome = r.options.Plugins.Call(budget.With(ctx, claim), request)
	takeForOutcome(ctx, claim, outcome.Outputs)
	return outcome
}
