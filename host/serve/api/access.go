package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/braidhost/braid/host/data/access"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/run/runner"
	"github.com/braidhost/braid/host/serve/auth"
	"github.com/braidhost/braid/host/serve/exchange"
)

func (a *Router) checkAddress(c echo.Context, gate *access.Gate) error {
	return exchange.CheckAddress(c.Request(), gate, a.Runner.Config().Proxies)
}

// guardManagement applies the workflowManagement section of accessControl to every route that changes something.
// A change that names no one workflow, such as a bulk job over all, must be allowed by each.
func (a *Router) guardManagement(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		method := c.Request().Method
		if rule, _ := a.RuleOf(method, c.Path()); method == http.MethodGet || rule.Role < auth.Operator {
			return next(c)
		}
		target := sync.OnceValue(func() string { return a.targetOf(c) })
		for _, w := range a.Runner.Workflows() {
			if err := a.checkAddress(c, a.Runner.Access(w.Name).Management); err != nil && (target() == "" || strings.EqualFold(target(), w.Name)) {
				return err
			}
		}
		return next(c)
	}
}

// targetOf returns the workflow that a request's path is about, or "".
func (a *Router) targetOf(c echo.Context) string {
	if c.Param("workflow") == "" && c.Param("run") != "" {
		if r, err := a.History.Open(c.Request().Context(), exchange.IDParam(c, "run")); err == nil {
			return r.Workflow
		}
	}
	return exchange.Param(c, "workflow")
}

// keyRequest is the body of listCallbackUrl or regenerateAccessKey. Its fields are zero unless they are given.
type keyRequest struct {
	key      runner.AccessKey
	notAfter time.Time
}

func readKeyRequest(c echo.Context) (keyRequest, error) {
	var q keyRequest
	data, err := exchange.ReadBody(c)
	if err != nil {
		return q, err
	}
	body, err := exchange.DecodeBody(value.TypeJSON, data)
	if err != nil {
		return q, err
	}
	// A slip must not void the key that is in use, or give a URL that never expires.
	given, _ := body.(*value.Object)
	for name := range given.All() {
		if !strings.EqualFold(name, "keyType") && !strings.EqualFold(name, "notAfter") {
			return q, exchange.InvalidContent(fmt.Errorf("it takes keyType and notAfter, not %q", value.Cut(name, 80)))
		}
	}
	switch strings.ToLower(value.Text(value.Field(body, "keyType"))) {
	case "", "notspecified":
	case "primary":
		q.key = runner.Primary
	case "secondary":
		q.key = runner.Secondary
	default:
		return q, exchange.InvalidContent(errors.New("keyType must be Primary or Secondary"))
	}
	if text := value.Text(value.Field(body, "notAfter")); text != "" {
		q.notAfter, err = time.Parse(time.RFC3339, text)
		if err != nil {
			return q, exchange.InvalidContent(errors.New("notAfter must be a time such as 2027-01-31T09:00:00Z"))
		}
	}
	return q, nil
}

func (a *Router) regenerateKey(c echo.Context, w *definition.Workflow) error {
	q, err := readKeyRequest(c)
	if err != nil {
		return err
	}
	return done(c, a.Runner.RegenerateKey(c.Request().Context(), w.Name, q.key))
}

// listWorkflowURL is listCallbackURL for the workflow's first trigger that has a URL.
func (a *Router) listWorkflowURL(c echo.Context, w *definition.Workflow) error {
	i := slices.IndexFunc(w.Triggers, (*definition.Trigger).TakesRequests)
	if i < 0 {
		return exchange.Errorf(http.StatusBadRequest, "WorkflowTriggerHasNoCallbackUrl", "The workflow '%s' has no trigger that has a URL.", w.Name)
	}
	return a.listCallbackURL(c, w, w.Triggers[i])
}

func (a *Router) listCallbackURL(c echo.Context, w *definition.Workflow, t *definition.Trigger) error {
	if !t.TakesRequests() {
		return exchange.Errorf(http.StatusBadRequest, "WorkflowTriggerHasNoCallbackUrl", "The trigger '%s' is of type '%s', which has no URL.", t.Name, t.TypeName)
	}
	q, err := readKeyRequest(c)
	if err != nil {
		return err
	}
	u := a.Runner.TriggerURLWith(w, t, q.key, q.notAfter)
	answer := properties("value", u.String(), "method", cmp.Or(t.Method, http.MethodPost), "basePath", u.Base, "relativePath", u.Relative)
	if u.Relative != "" {
		answer.Set("relativePathParameters", pathParameters(u.Relative))
	}
	queries := properties("api-version", runner.APIVersion)
	if u.Signature != "" {
		extend(queries, "se", u.Expiry, "sp", u.Permission, "sv", "1.0", "sig", u.Signature)
	}
	answer.Set("queries", queries)
	return reply(c, http.StatusOK, answer)
}
