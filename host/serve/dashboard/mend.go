package dashboard

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/run/history"
	"github.com/braidhost/braid/host/run/mend"
	"github.com/braidhost/braid/host/serve/exchange"
	"github.com/braidhost/braid/host/store"
)

// standing is what has become of a run's work, as the pages word it.
type standing struct {
	history.Standing
	// ByChild says that DoneBy is a child, so the run's own later steps have not run.
	ByChild bool
}

// Taken reports whether a repeat would do the work a second time.
func (s standing) Taken() bool { return mend.Objection(s.Standing) != nil }

// PartlyTaken reports whether a resubmit would do any of the work a second time.
func (s standing) PartlyTaken() bool { return mend.ResubmitObjection(s.Standing) != nil }

// Open reports whether the run is an open failure.
func (s standing) Open() bool { return s.Failure != nil && s.Failure.State == store.Open }

func (d *dashboard) standingOf(c echo.Context, run *history.Run) (s standing, err error) {
	ctx := c.Request().Context()
	s.Standing, err = d.HistoryFor(c).Standing(ctx, run.Run)
	if err != nil {
		return s, err
	}
	s.ByChild, err = d.Mend.MendedByChild(ctx, run.Run, s.Standing)
	return s, err
}

// openToChange returns the run that the path names and its standing, for an operator.
func (d *dashboard) openToChange(c echo.Context) (*history.Run, standing, error) {
	run, err := d.open(c)
	if err != nil {
		return nil, standing{}, err
	}
	s, err := d.standingOf(c, run)
	return run, s, err
}

// requestFor reads a form that changes a run. Only a page that has shown the warning sends "anyway".
func requestFor(c echo.Context, run *history.Run) mend.Request {
	return mend.Request{Run: run.ID, Anyway: c.FormValue("anyway") != ""}
}

// stepCount is a step, and how many times something holds for it.
type stepCount struct {
	Step  *definition.Action
	Times int
}

// retryPlan is what a retry of Run would do.
type retryPlan struct {
	Run              store.ID
	Failed, Repeated []stepCount
}

func (d *dashboard) planRetry(c echo.Context, id store.ID) (*retryPlan, error) {
	run, err := d.HistoryFor(c).Open(c.Request().Context(), id)
	if err != nil {
		return nil, err
	}
	plan, err := run.RetryPlan()
	if err != nil {
		return nil, err
	}
	failed, told := make([]int, len(run.Plan.Actions)), &retryPlan{Run: id}
	for _, at := range plan.Failed {
		failed[at.Action]++
	}
	for i, step := range run.Plan.Actions {
		if failed[i] > 0 {
			told.Failed = append(told.Failed, stepCount{step, failed[i]})
		}
		if plan.Repeated[i] > 0 {
			told.Repeated = append(told.Repeated, stepCount{step, plan.Repeated[i]})
		}
	}
	return told, nil
}

// confirmView asks before a run is changed, and says what will happen.
type confirmView struct {
	frame
	Run      *history.Run
	Standing standing
	// Plan is nil unless a retry can go ahead.
	Plan *retryPlan
	// Note and Problem are a dismissal's, after it has been refused.
	Note, Problem string
}

// confirm shows the page of one kind of change.
func (d *dashboard) confirm(c echo.Context, status int, kind, problem string) error {
	run, s, err := d.openToChange(c)
	if err != nil {
		return err
	}
	v := &confirmView{frame: frame{Title: capitalized(kind) + " a run of " + run.Workflow, Section: "/ui/runs"}, Run: run, Standing: s, Note: c.FormValue("note"), Problem: problem}
	if kind == "retry" && (!s.Taken() || s.ByChild && s.UnderWay == 0) {
		v.Plan, err = d.planRetry(c, s.Latest.ID)
		if err != nil {
			return err
		}
	}
	return show(c, status, "confirm-"+kind, v)
}

func (d *dashboard) confirmation(kind string) echo.HandlerFunc {
	return func(c echo.Context) error { return d.confirm(c, http.StatusOK, kind, "") }
}

// change does something to the run that the path names, and goes to the run that comes of it. A form
// from before somebody else took up the work is answered with the page as it stands now.
func (d *dashboard) change(c echo.Context, kind string, do func(mend.Request) (store.ID, error)) error {
	run, err := d.open(c)
	if err != nil {
		return err
	}
	id, err := do(requestFor(c, run))
	switch {
	case mend.IsObjection(err):
		return d.confirm(c, http.StatusConflict, kind, "")
	case errors.Is(err, mend.ErrNote):
		return d.confirm(c, http.StatusBadRequest, kind, capitalized(err.Error())+".")
	case err != nil:
		return err
	}
	return c.Redirect(http.StatusSeeOther, runURL(id))
}

func (d *dashboard) cancel(c echo.Context) error {
	return d.change(c, "cancel", func(req mend.Request) (store.ID, error) { return req.Run, d.Mend.Cancel(c.Request().Context(), req) })
}

func (d *dashboard) retry(c echo.Context) error {
	return d.change(c, "retry", func(req mend.Request) (store.ID, error) { return d.Mend.Retry(c.Request().Context(), req) })
}

func (d *dashboard) resubmit(c echo.Context) error {
	return d.change(c, "resubmit", func(req mend.Request) (store.ID, error) {
		id, _, err := d.Mend.Resubmit(c.Request().Context(), req, nil)
		return id, err
	})
}

func (d *dashboard) dismiss(c echo.Context) error {
	return d.change(c, "dismiss", func(req mend.Request) (store.ID, error) {
		return req.Run, d.Mend.Dismiss(c.Request().Context(), req, c.FormValue("note"))
	})
}

func resubmitter(run *history.Run, s standing) *editorView {
	return &editorView{
		frame: frame{Title: "Edit and resubmit", Section: "/ui/runs"}, Button: "Resubmit", BackURL: runURL(run.ID), Standing: s,
		Lead: "Starts a new run of " + run.Workflow + " with this body and the earlier run's other headers. The earlier run stays as it is.",
	}
}

func (d *dashboard) editForm(c echo.Context) error {
	run, s, err := d.openToChange(c)
	if err != nil {
		return err
	}
	began, err := run.Beginning()
	if err != nil {
		return err
	}
	if began.Hidden {
		return badRequest("The trigger's outputs are secure data, so they cannot be edited. The run can be resubmitted as it is.")
	}
	body, contentType := value.Field(began.Outputs, "body"), exchange.BodyType(began.Trigger, began.Outputs)
	if content, ok := value.AsContent(body); ok && content.Size() > editableBytes {
		return tooLargeToEdit(int(content.Size()))
	}
	encoded, data, err := value.EncodeBody(body)
	if err != nil {
		return err
	}
	if _, isText := body.(string); isText {
		// The text has been decoded already, whatever character set it came in.
		contentType = asUTF8(contentType)
	} else if _, isContent := value.AsContent(body); !isContent && encoded == value.TypeJSON {
		data = value.Indent(body)
	}
	v := resubmitter(run, s)
	v.Payload, err = newPayload(contentType, data)
	if err != nil {
		return err
	}
	return show(c, http.StatusOK, "editor", v)
}

func (d *dashboard) resubmitEdited(c echo.Context) error {
	p, err := postedPayload(c)
	if err != nil {
		return err
	}
	run, err := d.open(c)
	if err != nil {
		return err
	}
	id, _, refusal := d.Mend.Resubmit(c.Request().Context(), requestFor(c, run), exchange.ReplaceBody(p.ContentType, []byte(p.Text)))
	if refusal == nil {
		return c.Redirect(http.StatusSeeOther, runURL(id))
	}
	s, err := d.standingOf(c, run)
	if err != nil {
		return err
	}
	v := resubmitter(run, s)
	v.Payload = p
	return d.refuse(c, v, refusal)
}
