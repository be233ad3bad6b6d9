// Package inbound is the trigger listener: the URLs that start runs, that are polled for answers and that webhooks call back.
package inbound

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/braidhost/braid/host/data/budget"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/data/xmldoc"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/run/history"
	"github.com/braidhost/braid/host/run/queues"
	"github.com/braidhost/braid/host/run/runner"
	"github.com/braidhost/braid/host/serve/exchange"
	"github.com/braidhost/braid/host/store"
)

type triggers struct {
	runner   *runner.Runner
	history  *history.History
	queues   *queues.Service
	issuers  *issuers
	refusals refusals
}

// Handler returns the handler of the trigger listener. Each of its URLs carries its own signature.
func Handler(r *runner.Runner, h *history.History, q *queues.Service, log *slog.Logger) http.Handler {
	e, t := exchange.NewRouter(log), &triggers{runner: r, history: h, queues: q, issuers: &issuers{log: log}}
	e.Use(exchange.Budgeted(r.Memory()))
	for _, path := range []string{"/workflows/:workflow/triggers/:trigger/paths/invoke", "/api/:workflow/triggers/:trigger/invoke"} {
		e.Any(path, t.invoke)
		e.Any(path+"/*", t.invoke)
	}
	e.Match([]string{http.MethodGet, http.MethodHead}, "/workflows/:workflow/runs/:run/operations/:operation", t.poll)
	e.GET("/workflows/:workflow/runs/:run/contents/:content", t.content)
	e.Any("/workflows/:workflow/runs/:run/actions/:action/run", t.callback)
	e.Match([]string{http.MethodGet, http.MethodHead, http.MethodPost}, "/workflows/:workflow/runs/:run/actions/:action/approval", t.approval)
	e.Any("/queues/*", t.queue)
	e.GET("/healthz", exchange.Probe(r.Trouble))
	e.GET("/readyz", exchange.Probe(r.Ready))
	// Echo matches on the raw path only when there is one. Giving it one always means that each part is decoded exactly once.
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		req.URL.RawPath, req.URL.RawQuery = req.URL.EscapedPath(), mendQuery(req.URL.RawQuery)
		e.ServeHTTP(w, req)
	})
}

func (t *triggers) find(c echo.Context) (*definition.Workflow, *definition.Trigger, error) {
	w := t.runner.Workflow(exchange.Param(c, "workflow"))
	if w == nil {
		return nil, nil, exchange.Errorf(http.StatusNotFound, "WorkflowNotFound", "The workflow '%s' could not be found.", exchange.Param(c, "workflow"))
	}
	trigger := w.Trigger(exchange.Param(c, "trigger"))
	if trigger == nil || !trigger.TakesRequests() {
		return nil, nil, exchange.Errorf(http.StatusNotFound, "WorkflowTriggerNotFound", "The workflow '%s' has no trigger '%s' that takes requests.", w.Name, exchange.Param(c, "trigger"))
	}
	return w, trigger, t.authorize(c, t.runner.Access(w.Name).Triggers, func() error { return t.checkTriggerSignature(c, w.Name, trigger.Name) })
}

func (t *triggers) invoke(c echo.Context) error {
	w, trigger, err := t.find(c)
	if err != nil {
		return err
	}
	req := c.Request()
	if onlyLooks(req) && trigger.Method != req.Method {
		return c.NoContent(http.StatusOK)
	}
	if trigger.Method != "" && trigger.Method != req.Method {
		return t.noteRefusal(w, trigger, exchange.Errorf(http.StatusBadRequest, "TriggerRequestMethodNotValid",
			"The HTTP method for this request is not valid: expected '%s' and actual '%s'.", trigger.Method, req.Method))
	}
	parameters, ok := matchPath(trigger.RelativePath, c.Param("*"))
	if !ok {
		return t.noteRefusal(w, trigger, exchange.Errorf(http.StatusNotFound, "TriggerRelativePathNotValid", "The path after 'invoke' does not match the trigger's relativePath '%s'.", trigger.RelativePath))
	}
	var parsed xmldoc.Cache
	outputs, body, err := exchange.ReadRequest(c, trigger.Options, parameters, &parsed)
	if err == nil {
		err = exchange.CheckLabel(trigger, req.Header.Get("Content-Type"), body)
	}
	if err != nil {
		return t.noteRefusal(w, trigger, err)
	}
	if code := validationCode(req, outputs); code != "" && !w.Responds {
		return c.JSON(http.StatusOK, map[string]string{"validationResponse": code})
	}
	firing := runner.Firing{Workflow: w, Trigger: trigger, Outputs: outputs, Parsed: &parsed, Key: req.Header.Get("Idempotency-Key"), Origin: exchange.OriginOf(req, engine.NoCaller)}
	if trigger.Type == definition.Request {
		firing.Origin.Caller = engine.Connected
	}
	if firing.Key != "" {
		sum := sha256.New()
		if err := body.CopyTo(req.Context(), sum); err != nil {
			return err
		}
		firing.Digest = fmt.Sprintf("%q %q %q %x", trigger.Name, c.Param("*"), exchange.OwnQuery(c).Encode(), sum.Sum(nil))
	}
	if err := t.runner.CalledBy(req.Context(), &firing, req.Header.Get("X-Ms-Workflow-Name"), req.Header.Get("X-Ms-Workflow-Run-Id")); err != nil {
		return err
	}
	if err := takeForStoring(req.Context(), body, trigger); err != nil {
		return err
	}
	receipt, err := t.runner.Fire(req.Context(), firing)
	if err != nil {
		return t.noteRefusal(w, trigger, err)
	}
	// The body is now the run's, and a caller that waits must not keep it in memory.
	firing.Outputs = nil
	budget.From(req.Context()).Close()
	return t.answer(c, &firing, receipt)
}

// takeForStoring takes the memory for the rows that a body is stored in. A batch is also cut into items, and encrypted.
func takeForStoring(ctx context.Context, body *value.Content, trigger *definition.Trigger) error {
	size := body.Size()
	if body.Source() != nil && !value.IsParsed(body.Type) || size > value.MaxParsed {
		return nil
	}
	if trigger.SplitOn != nil || trigger.Secrecy.Any() {
		size *= 2
	}
	return budget.From(ctx).Take(ctx, size+size/4)
}

// onlyLooks reports whether a request is of a kind that browsers, link scanners and monitors send by themselves.
func onlyLooks(req *http.Request) bool {
	return req.Method == http.MethodHead || req.Method == http.MethodOptions
}

func (t *triggers) answer(c echo.Context, f *runner.Firing, receipt *runner.Receipt) error {
	w, name := f.Workflow, receipt.ID.Name()
	if !f.Trigger.Options.Has(definition.SuppressWorkflowHeadersOnResponse) {
		exchange.SetWorkflowHeaders(c.Response().Header(), w, name, receipt.Single, receipt.ClientTrackingID)
	}
	switch {
	case receipt.Fault != nil:
		return &exchange.Error{Status: http.StatusBadRequest, Fault: *receipt.Fault}
	case !receipt.Single || !w.Responds || f.Origin.Caller == engine.NoCaller:
		return c.NoContent(http.StatusAccepted)
	case w.Asynchronous:
		return t.accepted(c, w, f.Trigger, &store.Run{ID: receipt.ID, Status: definition.Running}, receipt.ClientTrackingID)
	}
	answer, err := t.runner.Await(c.Request().Context(), receipt)
	if errors.Is(err, runner.ErrTimeout) {
		answer = engine.ResponseTimeout(receipt.ClientTrackingID)
	} else if err != nil {
		return err
	}
	return writeResponse(c, answer)
}

// poll answers the Location of an asynchronous response.
func (t *triggers) poll(c echo.Context) error {
	name, ctx := exchange.Param(c, "run"), c.Request().Context()
	if err := t.authorizeRun(c, t.runner.Access(exchange.Param(c, "workflow")).Triggers); err != nil {
		return err
	}
	id, _ := store.ParseName(name)
	answer, row, err := t.runner.Answer(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return exchange.RunNotFound(name)
	} else if err != nil {
		return err
	}
	r, err := t.history.View(ctx, row)
	if err != nil {
		return err
	}
	trigger, err := r.Trigger()
	if err != nil {
		return err
	}
	if !trigger.Options.Has(definition.SuppressWorkflowHeadersOnResponse) {
		exchange.SetWorkflowHeaders(c.Response().Header(), r.Plan, name, true, row.TrackingID())
	}
	if answer == nil {
		return t.accepted(c, r.Plan, trigger, &row, row.TrackingID())
	}
	return writeResponse(c, answer)
}

// content answers the links in the body of a 202, which carry the signature of its Location.
func (t *triggers) content(c echo.Context) error {
	name := exchange.Param(c, "run")
	rules := t.runner.Access(exchange.Param(c, "workflow"))
	if err := cmp.Or(t.checkAddress(c, rules.Contents), t.authorizeRun(c, rules.Triggers)); err != nil {
		return err
	}
	r, err := t.history.Open(c.Request().Context(), exchange.IDParam(c, "run"))
	if errors.Is(err, store.ErrNotFound) {
		return exchange.RunNotFound(name)
	} else if err != nil {
		return err
	}
	v, err := exchange.TriggerContent(c, r)
	if err != nil {
		return err
	}
	if outputs, ok := v.(*value.Object); ok && exchange.Param(c, "content") == exchange.TriggerOutputs {
		// A proxy may have added headers that the caller is not to know.
		v = outputs.With(value.Member{Key: "headers", Value: value.Obj()})
	}
	return exchange.WriteJSON(c, http.StatusOK, v)
}

// callback brings a request to the webhook action that waits for it.
func (t *triggers) callback(c echo.Context) error {
	name, action := exchange.Param(c, "run"), exchange.Param(c, "action")
	workflow := exchange.Param(c, "workflow")
	// A token says who calls, but only the signature says that this action gave them its URL. So that is always needed.
	if err := checkSignature(c, t.runner.CallbackSignature(workflow, name, action)); err != nil {
		return err
	}
	if err := t.authorize(c, t.runner.Access(workflow).Actions, func() error { return nil }); err != nil {
		return err
	}
	if onlyLooks(c.Request()) {
		return c.NoContent(http.StatusOK)
	}
	outputs, _, err := exchange.ReadRequest(c, 0, nil, nil)
	if err != nil {
		return err
	}
	id, _ := store.ParseName(name)
	address, _ := runner.ParseCallback(action)
	switch err := t.runner.Callback(c.Request().Context(), id, address, outputs); {
	case errors.Is(err, store.ErrNotFound):
		return exchange.RunNotFound(name)
	case errors.Is(err, runner.ErrFinished):
		return exchange.Errorf(http.StatusConflict, "WorkflowRunNotRunning", "The run '%s' has finished and takes no callback.", name)
	case err != nil:
		return err
	}
	return c.NoContent(http.StatusOK)
}
