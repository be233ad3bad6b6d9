package exchange

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/run/history"
	"github.com/braidhost/braid/host/store"
)

// The names of a trigger's contents.
const (
	TriggerInputs  = "TriggerInputs"
	TriggerOutputs = "TriggerOutputs"
)

// IDParam returns the ID that a part of the path names, or one that nothing has.
func IDParam(c echo.Context, name string) store.ID {
	id, _ := store.ParseName(Param(c, name))
	return id
}

// RunNotFound answers a request for a run that history does not have.
func RunNotFound(name string) error {
	return Errorf(http.StatusNotFound, "WorkflowRunNotFound", "The run '%s' could not be found.", name)
}

// TriggerContent returns the inputs or outputs of a run's trigger, as the request's path says.
func TriggerContent(c echo.Context, r *history.Run) (value.Value, error) {
	switch began, err := r.Beginning(); {
	case err != nil:
		return nil, err
	case Param(c, "content") == TriggerInputs:
		return UnlessHidden(began.Inputs, began.Trigger.Secrecy.Inputs)
	case Param(c, "content") == TriggerOutputs:
		return UnlessHidden(began.Outputs, began.Hidden)
	}
	return nil, echo.ErrNotFound
}

// UnlessHidden refuses a content that is secure data.
func UnlessHidden(v value.Value, hidden bool) (value.Value, error) {
	if hidden {
		return nil, Errorf(http.StatusForbidden, "SecureData", "This content is secure data, which history does not show.")
	}
	return v, nil
}

// SetWorkflowHeaders adds Azure's x-ms- headers. name is the run's, or the firing's when it has no single run.
func SetWorkflowHeaders(h http.Header, w *definition.Workflow, name string, isRun bool, trackingID string) {
	request := engine.TrackingID(name, -1, engine.Path{0})
	values := []string{name, trackingID, request, w.Name, w.Version, "/workflows/" + w.Name, "local"}
	at := func(i int) []string { return values[i : i+1 : i+1] }
	if isRun {
		h["X-Ms-Workflow-Run-Id"] = at(0)
	}
	h["X-Ms-Trigger-History-Name"], h["X-Ms-Client-Tracking-Id"] = at(0), at(1)
	h["X-Ms-Correlation-Id"], h["X-Ms-Tracking-Id"], h["X-Ms-Request-Id"] = at(2), at(2), at(2)
	h["X-Ms-Workflow-Name"], h["X-Ms-Workflow-Id"], h["X-Ms-Workflow-Version"] = at(3), at(3), at(4)
	h["X-Ms-Workflow-System-Id"], h["X-Ms-Execution-Location"] = at(5), at(6)
}
