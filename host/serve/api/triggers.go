package api

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/run/history"
	"github.com/braidhost/braid/host/run/runner"
	"github.com/braidhost/braid/host/serve/exchange"
	"github.com/braidhost/braid/host/store"
)

func (a *Router) withTrigger(handle func(echo.Context, *definition.Workflow, *definition.Trigger) error) echo.HandlerFunc {
	return a.withWorkflow(func(c echo.Context, w *definition.Workflow) error {
		t := w.Trigger(exchange.Param(c, "trigger"))
		if t == nil {
			return exchange.Errorf(http.StatusNotFound, "WorkflowTriggerNotFound", "The workflow '%s' has no trigger '%s'.", w.Name, exchange.Param(c, "trigger"))
		}
		return handle(c, w, t)
	})
}

func (a *Router) triggerResource(c echo.Context, w *definition.Workflow, t *definition.Trigger) (value.Value, error) {
	ctx := c.Request().Context()
	status, err := a.Triggers.Status(ctx, w, t)
	if err != nil {
		return nil, err
	}
	latest, _, err := a.HistoryFor(c).Firings(ctx, history.FiringFilter{Workflow: w.Name, Trigger: t.Name, WithRuns: true}, 1)
	if err != nil {
		return nil, err
	}
	outcome := definition.Status("NotSpecified")
	if len(latest) > 0 {
		outcome = latest[0].Status
		if latest[0].ID.Time().After(status.Last) {
			status.Last = latest[0].ID.Time()
		}
	}
	changed := cmp.Or(status.Changed, a.changed(w))
	return addressOf(w.Name, "triggers", t.Name).resource(properties(
		"provisioningState", "Succeeded", "createdTime", changed, "changedTime", changed, "state", a.state(w), "status", string(outcome),
		"error", a.HistoryFor(c).ShownFault(w.Name, status.Problem), "lastExecutionTime", status.Last, "nextExecutionTime", status.Next, "triggerType", t.TypeName,
		"recurrence", value.Field(w.Public(), "triggers", t.Name, "recurrence"), "workflow", addressOf(w.Name, "versions", w.Version).reference(),
	)), nil
}

func (a *Router) listTriggers(c echo.Context, w *definition.Workflow) (err error) {
	items := make([]value.Value, len(w.Triggers))
	for i, t := range w.Triggers {
		items[i], err = a.triggerResource(c, w, t)
		if err != nil {
			return err
		}
	}
	return replyList(c, "State", items)
}

func (a *Router) getTrigger(c echo.Context, w *definition.Workflow, t *definition.Trigger) error {
	resource, err := a.triggerResource(c, w, t)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, resource)
}

// getSchema answers with a trigger's JSON schema, as text.
func getSchema(c echo.Context, _ *definition.Workflow, t *definition.Trigger) error {
	return reply(c, http.StatusOK, value.Obj("title", t.Name, "content", value.Text(schemaOf(t))))
}

func schemaOf(t *definition.Trigger) value.Value {
	if inputs, ok := t.Inputs.Constant(); ok && value.Field(inputs, "schema") != nil {
		return value.Field(inputs, "schema")
	}
	return value.Obj()
}

// runTrigger fires a trigger now. One that takes requests is given this request's body.
func (a *Router) runTrigger(c echo.Context, w *definition.Workflow, t *definition.Trigger) error {
	receipts, err := a.fire(c, w, t)
	if err != nil {
		return err
	}
	if len(receipts) > 0 {
		first := receipts[0]
		if first.ID != 0 {
			exchange.SetWorkflowHeaders(c.Response().Header(), w, first.ID.Name(), first.Single, first.ClientTrackingID)
		}
		if first.Fault != nil {
			return &exchange.Error{Status: http.StatusBadRequest, Fault: *first.Fault}
		}
	}
	return c.NoContent(http.StatusAccepted)
}

func (a *Router) fire(c echo.Context, w *definition.Workflow, t *definition.Trigger) ([]*runner.Receipt, error) {
	req := c.Request()
	if !t.TakesRequests() || req.ContentLength == 0 && a.Triggers.IsPolled(w, t) {
		return a.Triggers.RunNow(req.Context(), w, t)
	}
	outputs, _, err := exchange.ReadRequest(c, 0, nil, nil)
	if err != nil {
		return nil, err
	}
	receipt, err := a.Runner.Fire(req.Context(), runner.Firing{Workflow: w, Trigger: t, Outputs: outputs, Origin: exchange.OriginOf(req, engine.Operator)})
	return []*runner.Receipt{receipt}, err
}

func (a *Router) resetTrigger(c echo.Context, w *definition.Workflow, t *definition.Trigger) error {
	return done(c, a.Triggers.Reset(c.Request().Context(), w, t))
}

func (a *Router) takeEarlierFiles(c echo.Context, w *definition.Workflow, t *definition.Trigger) error {
	files, err := a.Triggers.TakeEarlierFiles(c.Request().Context(), w, t)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, value.Obj("files", files))
}

func (a *Router) historyResource(c echo.Context, f *history.Firing) *value.Object {
	name, at := f.ID.Name(), f.ID.Time()
	p := properties("startTime", at, "endTime", at, "scheduledTime", at, "status", string(f.Status), "code", cmp.Or(f.Code, "OK"), "fired", f.Items > 0)
	if f.Message != "" {
		extend(p, "error", &engine.Fault{Code: f.Code, Message: f.Message})
	}
	if r := f.Run; r != nil {
		run := addressOf(f.Workflow, "runs", name)
		extend(p, "run", run.reference(), "correlation", value.Obj("clientTrackingId", r.TrackingID()), "trackingId", engine.TrackingID(name, len(r.Plan.Actions), nil),
			"inputsLink", a.link(c, run, exchange.TriggerInputs), "outputsLink", a.link(c, run, exchange.TriggerOutputs))
	} else {
		extend(p, "correlation", value.Obj("clientTrackingId", name), "runCount", f.Items)
	}
	return addressOf(f.Workflow, "triggers", f.Trigger, "histories", name).resource(p)
}

func (a *Router) listHistories(c echo.Context, w *definition.Workflow, t *definition.Trigger) error {
	l, err := readListing(c, defaultTop, "Status", "StartTime", "ClientTrackingId")
	if err != nil {
		return err
	}
	filter := history.FiringFilter{Workflow: w.Name, Trigger: t.Name, Status: l.status, WithRuns: true, Since: l.since, Until: l.until, TrackingID: l.trackingID}
	filter.Before, err = l.before()
	if err != nil {
		return err
	}
	firings, next, err := a.HistoryFor(c).Firings(c.Request().Context(), filter, l.top)
	if err != nil {
		return err
	}
	items := make([]value.Value, len(firings))
	for i := range firings {
		items[i] = a.historyResource(c, &firings[i])
	}
	return replyPage(c, items, nameOf(next))
}

func (a *Router) getHistory(c echo.Context) error {
	f, err := a.HistoryFor(c).Firing(c.Request().Context(), exchange.IDParam(c, "run"))
	if errors.Is(err, store.ErrNotFound) || err == nil && (!strings.EqualFold(f.Workflow, exchange.Param(c, "workflow")) || !strings.EqualFold(f.Trigger, exchange.Param(c, "trigger"))) {
		return exchange.Errorf(http.StatusNotFound, "WorkflowTriggerHistoryNotFound", "The trigger history '%s' could not be found.", exchange.Param(c, "run"))
	} else if err != nil {
		return err
	}
	return reply(c, http.StatusOK, a.historyResource(c, &f))
}

func (a *Router) getBatch(c echo.Context) error {
	b, err := a.HistoryFor(c).Batch(c.Request().Context(), exchange.IDParam(c, "batch"))
	if errors.Is(err, store.ErrNotFound) {
		return exchange.Errorf(http.StatusNotFound, "BatchNotFound", "The batch '%s' could not be found.", exchange.Param(c, "batch"))
	} else if err != nil {
		return err
	}
	return reply(c, http.StatusOK, properties("name", b.ID.Name(), "workflow", b.Workflow, "startTime", b.ID.Time(), "done", b.Done(),
		"items", b.Items, "queued", b.Queued, "running", b.Open, "succeeded", b.Succeeded, "failed", b.Failed, "openFailures", b.OpenFailures, "cancelled", b.Cancelled))
}
