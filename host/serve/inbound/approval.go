package inbound

import (
	"bytes"
	_ "embed"
	"errors"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/plugin/capability"
	"github.com/braidhost/braid/host/run/runner"
	"github.com/braidhost/braid/host/serve/exchange"
	"github.com/braidhost/braid/host/store"
)

//go:embed approval.html
var approvalHTML string

var approvalPage = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(approvalHTML)) })

type approvalView struct {
	*runner.Approval
	// Open is true while an answer would count. Wanted is the option whose link was followed, or -1.
	Open   bool
	Wanted int
	// Link is the page's own, from its query on.
	Link string
	// Fields are those of the wanted option. Problem says why the values that were posted for them are not accepted.
	Fields  []capability.Field
	Problem string
}

// approval shows the question that a mail's link leads to. Only a POST of its form answers, since scanners follow links.
func (t *triggers) approval(c echo.Context) error {
	workflow, name, action := exchange.Param(c, "workflow"), exchange.Param(c, "run"), exchange.Param(c, "action")
	if err := checkSignature(c, t.runner.ApprovalSignature(workflow, name, action, c.QueryParam("to"))); err != nil {
		return err
	}
	if err := t.checkAddress(c, t.runner.Access(workflow).Actions); err != nil {
		return err
	}
	id, _ := store.ParseName(name)
	v, err := t.readApproval(c, id, action)
	if err == nil && v.Open && c.Request().Method == http.MethodPost {
		if err := t.answerApproval(c, &v); err != nil {
			return err
		}
		if v.Problem == "" {
			v, err = t.readApproval(c, id, action)
		}
	}
	status := http.StatusOK
	if v.Problem != "" {
		status = http.StatusBadRequest
	}
	if errors.Is(err, store.ErrNotFound) {
		status, v = http.StatusNotFound, approvalView{}
	} else if err != nil {
		return err
	}
	var page bytes.Buffer
	if err := approvalPage().Execute(&page, v); err != nil {
		return err
	}
	header := c.Response().Header()
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	return c.HTMLBlob(status, page.Bytes())
}

func (t *triggers) readApproval(c echo.Context, run store.ID, action string) (v approvalView, err error) {
	ctx := c.Request().Context()
	v.Approval, err = t.runner.Approval(ctx, run, action)
	if err != nil || !v.Answered.IsZero() {
		return v, err
	}
	v.Wanted = optionIn(c.QueryParams(), v.Approval)
	if v.Form != nil && v.Wanted >= 0 {
		v.Fields = v.Form.Answers[v.Wanted].Fields
	}
	v.Link = "?" + url.Values{"to": {c.QueryParam("to")}, "sig": {c.QueryParam("sig")}}.Encode()
	r, err := t.history.Open(ctx, run)
	if err != nil {
		return v, err
	}
	waiting, err := r.Unended(v.Address())
	v.Open = waiting != nil
	return v, err
}

// answerApproval records the posted answer, or else puts it back in the view to be corrected.
func (t *triggers) answerApproval(c echo.Context, v *approvalView) error {
	a := v.Approval
	const maxAnswer = 64 << 10
	body, err := io.ReadAll(io.LimitReader(c.Request().Body, maxAnswer+1))
	if err != nil {
		return err
	}
	if len(body) > maxAnswer {
		return exchange.Errorf(http.StatusRequestEntityTooLarge, "RequestEntityTooLarge", "An answer may have %d KB at most.", maxAnswer>>10)
	}
	form, _ := url.ParseQuery(string(body)) // What cannot be read names no option.
	choice := optionIn(form, a)
	if choice < 0 {
		return exchange.Errorf(http.StatusBadRequest, "InvalidOption", "The form names none of the options.")
	}
	var filled *value.Object
	if a.Form != nil {
		v.Wanted, v.Fields = choice, posted(form, a.Form.Answers[choice].Fields)
		filled, v.Problem = filledIn(v.Fields)
		if v.Problem != "" {
			return nil
		}
	}
	person, _ := strconv.Atoi(c.QueryParam("to")) // It is signed.
	return t.runner.AnswerApproval(c.Request().Context(), *a, choice, person, filled)
}

func optionIn(form url.Values, a *runner.Approval) int {
	i, err := strconv.Atoi(form.Get("option"))
	if err != nil || i < 0 || i >= len(a.Options) {
		return -1
	}
	return i
}
