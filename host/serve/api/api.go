package api

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/lang/expr"
	"github.com/braidhost/braid/host/serve/auth"
	"github.com/braidhost/braid/host/serve/exchange"
)

// mountAPI adds the management API. What is under /workflows has Azure's shapes; /api holds what spans workflows.
func (a *Router) mountAPI() {
	const workflow, trigger, run, action = workflowPath, triggerPath, runPath, actionPath
	a.GET("/workflows", a.listWorkflows)
	a.GET(workflow, a.withWorkflow(a.getWorkflow))
	a.Match([]string{http.MethodPut, http.MethodPatch, http.MethodDelete}, workflow, refuseEdit)
	a.POST(workflow+"/enable", a.withWorkflow(a.setEnabled(true)))
	a.POST(workflow+"/disable", a.withWorkflow(a.setEnabled(false)))
	a.POST(workflow+"/pause", a.withWorkflow(a.setPaused(true)))
	a.POST(workflow+"/resume", a.withWorkflow(a.setPaused(false)))
	a.POST(workflow+"/regenerateAccessKey", a.withWorkflow(a.regenerateKey))
	a.POST(workflow+"/listCallbackUrl", a.withWorkflow(a.listWorkflowURL))
	a.POST(workflow+"/versions/:version/triggers/:trigger/listCallbackUrl", a.withTrigger(a.listCallbackURL))
	a.GET(workflow+"/versions", a.withWorkflow(a.listVersions))
	a.GET(workflow+"/versions/:version", a.getVersion)

	a.GET(workflow+"/triggers", a.withWorkflow(a.listTriggers))
	a.GET(trigger, a.withTrigger(a.getTrigger))
	a.POST(trigger+"/listCallbackUrl", a.withTrigger(a.listCallbackURL))
	a.GET(trigger+"/schemas/json", a.withTrigger(getSchema))
	a.POST(workflow+"/listSwagger", a.withWorkflow(a.listSwagger))
	a.POST(trigger+"/run", a.withTrigger(a.runTrigger))
	a.POST(trigger+"/reset", a.withTrigger(a.resetTrigger))
	a.POST(trigger+"/takeEarlierFiles", a.withTrigger(a.takeEarlierFiles))
	a.GET(trigger+"/histories", a.withTrigger(a.listHistories))
	a.GET(trigger+"/histories/:run", a.getHistory)
	a.POST(trigger+"/histories/:run/resubmit", a.WithRun(a.resubmitRun))

	a.GET(workflow+"/runs", a.listRuns)
	a.GET(run, a.WithRun(a.getRun))
	a.GET(run+"/contents/:content", a.WithRun(a.getTriggerContent))
	a.GET(run+"/operations/:operation", a.WithRun(a.getRun))
	a.GET(run+"/report", a.WithRun(a.getReport))
	a.POST(run+"/evaluate", a.WithRun(a.evaluate))
	a.POST(run+"/cancel", a.WithRun(a.cancelRun))
	a.POST(run+"/resubmit", a.WithRun(a.resubmitRun))
	a.POST(run+"/retry", a.WithRun(a.retryRun))
	a.GET(run+"/retry", a.WithRun(a.planRetry))
	a.POST(run+"/dismiss", a.WithRun(a.dismissRun))

	a.GET(run+"/actions", a.WithRun(a.listActions))
	a.GET(action, a.withStep(a.getAction))
	a.GET(action+"/repetitions", a.withStep(a.listRepetitions))
	a.GET(action+"/repetitions/:repetition", a.withAction(a.getRepetition))
	a.GET(action+"/scopeRepetitions", a.withStep(a.listScopeRepetitions))
	a.GET(action+"/scopeRepetitions/:repetition", a.withStep(a.getScopeRepetition))
	for _, one := range []string{action, action + "/repetitions/:repetition"} {
		a.GET(one+"/contents/:content", a.withAction(a.getActionContent))
		a.GET(one+"/requestHistories", a.withAction(listRequests))
		a.GET(one+"/requestHistories/:request", a.withAction(getRequest))
	}

	a.GET("/api/runs", a.listRuns)
	a.GET("/api/runs/:run", a.WithRun(a.getRun))
	a.GET("/api/failures", a.listFailures)
	a.GET("/api/batches/:batch", a.getBatch)
	a.GET("/api/jobs", a.listJobs)
	a.GET("/api/jobs/:job", a.getJob)
	a.POST("/api/jobs/:job/stop", a.stopJob)
	a.POST("/api/bulk/:kind/count", a.countJob)
	a.POST("/api/bulk/:kind", a.startJob)
	a.GET("/metrics", a.serveMetrics)
	a.GET("/api/audit", a.listAudit)
	a.GET("/api/tokens", a.listTokens)
	a.POST("/api/tokens", a.createToken)
	a.DELETE("/api/tokens/:token", a.revokeToken)
	a.GET("/api/key", a.getKey)
	a.POST("/api/key/rotate", a.rotateKey)
	a.GET("/api/deployment", a.getDeployment)
}

// normalizePath drops the part of an Azure resource path that precedes /workflows. It also makes Echo
// match on the raw path always, so that each part is decoded exactly once.
func normalizePath(next echo.HandlerFunc) echo.HandlerFunc {
	const provider = "/providers/microsoft.logic/"
	return func(c echo.Context) error {
		u := c.Request().URL
		u.RawPath = u.EscapedPath()
		if lower := strings.ToLower(u.RawPath); strings.HasPrefix(lower, "/subscriptions/") {
			if at := strings.Index(lower, provider); at >= 0 {
				u.RawPath = u.RawPath[at+len(provider)-1:]
			}
		}
		return next(c)
	}
}

// reply answers with v. What comes from definitions may hold signed URLs too, so a reader's answer is blanked as a whole.
func reply(c echo.Context, status int, v value.Value) error {
	return exchange.Send(c, status, value.JSONContent(v), auth.RoleOf(c) < auth.Operator)
}

func badRequest(code string, err error) error {
	return exchange.Errorf(http.StatusBadRequest, code, "%v", err)
}

// baseURL is where the caller has reached this listener.
func baseURL(c echo.Context) string { return c.Scheme() + "://" + c.Request().Host }

// address is the path of a resource, as kinds and names in turn.
type address []string

func addressOf(workflow string, below ...string) address {
	return append(address{"workflows", workflow}, below...)
}

func (at address) below(parts ...string) address { return append(at[:len(at):len(at)], parts...) }

func (at address) path() string { return "/" + strings.Join(at, "/") }

func (at address) escaped() (path string) {
	for _, part := range at {
		path += "/" + url.PathEscape(part)
	}
	return path
}

// reference returns the id, name and type of the resource.
func (at address) reference() *value.Object {
	kind := "Microsoft.Logic"
	for i := 0; i < len(at); i += 2 {
		kind += "/" + at[i]
	}
	return value.Obj("id", at.path(), "name", at[len(at)-1], "type", kind)
}

func (at address) resource(p *value.Object) *value.Object {
	o := at.reference()
	o.Set("properties", p)
	return o
}

// properties builds an object from alternating keys and Go values. As Azure does, it leaves out those that are empty.
func properties(pairs ...any) *value.Object { return extend(value.NewObject(len(pairs)/2), pairs...) }

func extend(o *value.Object, pairs ...any) *value.Object {
	for i := 0; i < len(pairs); i += 2 {
		v := pairs[i+1]
		switch given := v.(type) {
		case time.Time:
			v = nil
			if !given.IsZero() {
				v = expr.FormatTime(given)
			}
		case *engine.Fault:
			v = nil
			if given != nil {
				v = given.Value()
			}
		case int:
			v = int64(given)
		}
		if text, isText := v.(string); v != nil && (!isText || text != "") {
			o.Set(pairs[i].(string), v)
		}
	}
	return o
}
