package api

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/run/history"
	"github.com/braidhost/braid/host/run/mend"
	"github.com/braidhost/braid/host/run/runner"
	"github.com/braidhost/braid/host/serve/exchange"
	"github.com/braidhost/braid/host/store"
)

// Refusal words the errors with which an operator's change is turned down, and passes any other on.
func Refusal(err error) error {
	for _, known := range []struct {
		error
		code string
	}{
		{runner.ErrFinished, "WorkflowRunCanNotBeCancelled"}, {runner.ErrNotServed, "WorkflowNotServed"}, {engine.ErrNothingToRetry, "NothingToRetry"},
		{mend.ErrUnderWay, "RepeatUnderWay"}, {mend.ErrDone, "AlreadyMended"}, {mend.ErrNotOpen, "NotAnOpenFailure"},
		{mend.ErrReturned, "MessageReturned"}, {mend.ErrLooping, "ParentStillLooping"},
	} {
		if errors.Is(err, known.error) {
			return exchange.Errorf(http.StatusConflict, known.code, "The request was not accepted: %v.", err)
		}
	}
	if errors.Is(err, mend.ErrNote) {
		return exchange.Errorf(http.StatusBadRequest, "InvalidNote", "The request was not accepted: %v.", err)
	}
	return err
}

func (a *Router) cancelRun(c echo.Context, r *history.Run) error {
	return done(c, a.Mend.Cancel(c.Request().Context(), mend.Request{Run: r.ID}))
}

// resubmitRun gives the new run the request's body, if it has one. As in Azure, any run can be resubmitted.
func (a *Router) resubmitRun(c echo.Context, r *history.Run) error {
	data, err := exchange.ReadBody(c)
	if err != nil {
		return err
	}
	var edit runner.Edit
	// Clients of Azure's route may send an empty object, which must not take the payload's place.
	if len(data) > 0 && exchange.Param(c, "trigger") == "" {
		edit = exchange.ReplaceBody(c.Request().Header.Get("Content-Type"), data)
	}
	id, warning, err := a.Mend.Resubmit(c.Request().Context(), mend.Request{Run: r.ID, Anyway: true}, edit)
	if err != nil {
		return Refusal(err)
	}
	answer := started(c, r, id)
	if warning != nil {
		answer.Set("warning", "The run was resubmitted, although "+warning.Error()+".")
	}
	return reply(c, http.StatusAccepted, answer)
}

func (a *Router) retryRun(c echo.Context, r *history.Run) error {
	id, err := a.Mend.Retry(c.Request().Context(), mend.Request{Run: r.ID, Anyway: c.QueryParam("finish") == "true"})
	if err != nil {
		return Refusal(err)
	}
	return reply(c, http.StatusAccepted, started(c, r, id))
}

// started returns the answer to a request that has made a new run of an earlier one.
func started(c echo.Context, earlier *history.Run, id store.ID) *value.Object {
	c.Response().Header().Set("X-Ms-Workflow-Run-Id", id.Name())
	return addressOf(earlier.Workflow, "runs", id.Name()).reference()
}

// planRetry tells what retryRun would do.
func (a *Router) planRetry(c echo.Context, r *history.Run) error {
	ctx, h := c.Request().Context(), a.HistoryFor(c)
	standing, err := h.Standing(ctx, r.Run)
	if err != nil {
		return err
	}
	latest, err := h.View(ctx, standing.Latest)
	if err != nil {
		return err
	}
	plan, err := latest.RetryPlan()
	if err != nil {
		return Refusal(err)
	}
	failed, repeated := []value.Value{}, []value.Value{}
	for _, at := range plan.Failed {
		failed = append(failed, properties("action", latest.Plan.Actions[at.Action].Name, "iteration", at.Path.String()))
	}
	for i, calls := range plan.Repeated {
		if calls > 0 {
			repeated = append(repeated, properties("action", latest.Plan.Actions[i].Name, "calls", calls))
		}
	}
	return reply(c, http.StatusOK, properties("from", latest.Name, "failed", failed, "repeated", repeated))
}

// readNote reads a body of the form {"note": TEXT}.
func readNote(c echo.Context) (string, error) {
	data, err := exchange.ReadBody(c)
	if err != nil {
		return "", err
	}
	body, err := exchange.DecodeBody(value.TypeJSON, data)
	note, _ := value.Field(body, "note").(string)
	return note, err
}

func (a *Router) dismissRun(c echo.Context, r *history.Run) error {
	note, err := readNote(c)
	if err != nil {
		return err
	}
	return done(c, a.Mend.Dismiss(c.Request().Context(), mend.Request{Run: r.ID}, note))
}

// failureProperties tells what has become of a failed run. It is nil for any other.
func failureProperties(f *store.Failure) value.Value {
	if f == nil {
		return nil
	}
	return properties("state", string(f.State), "cause", f.Cause, "closedBy", nameOf(f.Closer), "closedTime", f.Closed, "note", f.Note)
}

// listFailures groups the open failures by their cause.
func (a *Router) listFailures(c echo.Context) error {
	const most = 1000
	groups, err := a.HistoryFor(c).FailureGroups(c.Request().Context(), c.QueryParam("workflow"), most)
	if err != nil {
		return err
	}
	items := make([]value.Value, len(groups))
	for i, g := range groups {
		items[i] = properties("cause", g.Cause, "runs", g.Runs, "earlierTries", g.Superseded, "firstRun", g.First.Name(), "lastRun", g.Last.Name())
	}
	return replyPage(c, items, "")
}
