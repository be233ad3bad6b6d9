package api

import "github.com/braidhost/braid/host/serve/auth"

// one is the rule of a route that is about the workflow, run or job in its path, or the workflow in its query.
// action is what the audit calls it, and empty if it neither changes nor hands out anything.
func one(role auth.Role, action string) auth.Rule {
	return auth.Rule{Role: role, Scope: auth.One, Action: action}
}

// filtered is for a route that spans workflows, and itself leaves out those that the caller may not see.
func filtered(role auth.Role, action string) auth.Rule {
	return auth.Rule{Role: role, Scope: auth.Any, Action: action}
}

// shared is for a route that needs the role on all workflows.
func shared(role auth.Role, action string) auth.Rule {
	return auth.Rule{Role: role, Scope: auth.Everything, Action: action}
}

const (
	workflowPath = "/workflows/:workflow"
	triggerPath  = workflowPath + "/triggers/:trigger"
	runPath      = workflowPath + "/runs/:run"
	actionPath   = runPath + "/actions/:action"
)

// rules says who may use each route of the admin listener. A route that is not here is for admins alone.
var rules = map[string]auth.Rule{
	// Open to all.
	"GET /healthz":        {},
	"GET /readyz":         {},
	"GET /login":          {},
	"POST /login":         {},
	"GET /login/start":    {},
	"GET /login/callback": {},
	"POST /logout":        {},
	"GET /static/:file":   {},

	// The editor, which only 'braid dev' has.
	"GET /ui/editor":         shared(auth.Admin, ""),
	"POST /editor/catalogue": shared(auth.Admin, ""),
	"POST /editor/files":     shared(auth.Admin, ""),
	"POST /editor/read":      shared(auth.Admin, ""),
	"POST /editor/view":      shared(auth.Admin, ""),
	"POST /editor/try":       shared(auth.Admin, ""),
	"POST /editor/latest":    shared(auth.Admin, ""),
	"POST /editor/data":      shared(auth.Admin, ""),
	"POST /editor/evaluate":  shared(auth.Admin, ""),
	"POST /editor/save":      shared(auth.Admin, "save file"),
	"POST /editor/create":    shared(auth.Admin, "create workflow"),
	"POST /editor/test":      shared(auth.Admin, "save test"),

	// Workflows and their triggers.
	"GET /workflows":                                                                filtered(auth.Viewer, ""),
	"GET " + workflowPath:                                                           one(auth.Viewer, ""),
	"GET " + workflowPath + "/versions":                                             one(auth.Viewer, ""),
	"GET " + workflowPath + "/versions/:version":                                    one(auth.Viewer, ""),
	"GET " + workflowPath + "/triggers":                                             one(auth.Viewer, ""),
	"GET " + triggerPath:                                                            one(auth.Viewer, ""),
	"GET " + triggerPath + "/schemas/json":                                          one(auth.Viewer, ""),
	"GET " + triggerPath + "/histories":                                             one(auth.Viewer, ""),
	"GET " + triggerPath + "/histories/:run":                                        one(auth.Viewer, ""),
	"POST " + workflowPath + "/listSwagger":                                         one(auth.Viewer, ""),
	"PUT " + workflowPath:                                                           one(auth.Operator, "edit"),
	"PATCH " + workflowPath:                                                         one(auth.Operator, "edit"),
	"DELETE " + workflowPath:                                                        one(auth.Operator, "edit"),
	"POST " + workflowPath + "/enable":                                              one(auth.Operator, "enable"),
	"POST " + workflowPath + "/disable":                                             one(auth.Operator, "disable"),
	"POST " + workflowPath + "/pause":                                               one(auth.Operator, "pause"),
	"POST " + workflowPath + "/resume":                                              one(auth.Operator, "resume"),
	"POST " + workflowPath + "/regenerateAccessKey":                                 one(auth.Operator, "regenerate key"),
	"POST " + workflowPath + "/listCallbackUrl":                                     one(auth.Operator, "read url"),
	"POST " + triggerPath + "/listCallbackUrl":                                      one(auth.Operator, "read url"),
	"POST " + workflowPath + "/versions/:version/triggers/:trigger/listCallbackUrl": one(auth.Operator, "read url"),
	"POST " + triggerPath + "/run":                                                  one(auth.Operator, "run"),
	"POST " + triggerPath + "/takeEarlierFiles":                                     one(auth.Operator, "take earlier files"),
	"POST " + triggerPath + "/reset":                                                one(auth.Operator, "reset"),
	"POST " + triggerPath + "/histories/:run/resubmit":                              one(auth.Operator, "resubmit"),

	// Runs.
	"GET " + workflowPath + "/runs":                                            one(auth.Viewer, ""),
	"GET " + runPath:                                                           one(auth.Viewer, ""),
	"GET " + runPath + "/operations/:operation":                                one(auth.Viewer, ""),
	"GET " + runPath + "/report":                                               one(auth.Viewer, ""),
	"GET " + runPath + "/retry":                                                one(auth.Viewer, ""),
	"GET " + runPath + "/actions":                                              one(auth.Viewer, ""),
	"GET " + actionPath:                                                        one(auth.Viewer, ""),
	"GET " + actionPath + "/repetitions":                                       one(auth.Viewer, ""),
	"GET " + actionPath + "/repetitions/:repetition":                           one(auth.Viewer, ""),
	"GET " + actionPath + "/scopeRepetitions":                                  one(auth.Viewer, ""),
	"GET " + actionPath + "/scopeRepetitions/:repetition":                      one(auth.Viewer, ""),
	"GET " + actionPath + "/requestHistories":                                  one(auth.Viewer, ""),
	"GET " + actionPath + "/requestHistories/:request":                         one(auth.Viewer, ""),
	"GET " + actionPath + "/repetitions/:repetition/requestHistories":          one(auth.Viewer, ""),
	"GET " + actionPath + "/repetitions/:repetition/requestHistories/:request": one(auth.Viewer, ""),
	"GET /api/runs/:run":                                                       one(auth.Viewer, ""),
	"GET " + runPath + "/contents/:content":                                    one(auth.Reader, "download"),
	"GET " + actionPath + "/contents/:content":                                 one(auth.Reader, "download"),
	"GET " + actionPath + "/repetitions/:repetition/contents/:content":         one(auth.Reader, "download"),
	"GET " + runPath + "/testCase":                                             one(auth.Reader, "download"),
	"POST " + runPath + "/evaluate":                                            one(auth.Reader, ""),
	"POST " + runPath + "/cancel":                                              one(auth.Operator, "cancel"),
	"POST " + runPath + "/resubmit":                                            one(auth.Operator, "resubmit"),
	"POST " + runPath + "/retry":                                               one(auth.Operator, "retry"),
	"POST " + runPath + "/dismiss":                                             one(auth.Operator, "dismiss"),
	"GET /api/runs":                                                            filtered(auth.Viewer, ""),
	"GET /api/batches/:batch":                                                  filtered(auth.Viewer, ""),
	"GET /api/failures":                                                        filtered(auth.Reader, ""),
	"GET /api/jobs":                                                            filtered(auth.Reader, ""),
	"GET /api/jobs/:job":                                                       one(auth.Reader, ""),
	"POST /api/jobs/:job/stop":                                                 one(auth.Operator, "stop job"),
	"POST /api/bulk/:kind/count":                                               one(auth.Operator, ""),
	"POST /api/bulk/:kind":                                                     one(auth.Operator, "bulk"),

	// What workflows share.
	"GET /metrics":                                filtered(auth.Viewer, ""),
	"GET /api/queues":                             shared(auth.Viewer, ""),
	"GET /api/queues/:queue/messages":             shared(auth.Reader, "peek"),
	"POST /api/queues/:queue/messages":            shared(auth.Operator, "send"),
	"POST /api/queues/:queue/redrive":             shared(auth.Operator, "redrive"),
	"POST /api/queues/:queue/listKeys":            shared(auth.Operator, "read url"),
	"POST /api/queues/:queue/regenerateKeys":      shared(auth.Operator, "regenerate key"),
	"GET /api/deployment":                         shared(auth.Reader, ""),
	"GET /api/audit":                              shared(auth.Operator, ""),
	"POST /api/connections/:connection/authorize": shared(auth.Admin, ""),
	"POST /api/connections/:connection/signIn":    shared(auth.Admin, "connect"),
	"GET /api/tokens":                             shared(auth.Admin, ""),
	"POST /api/tokens":                            shared(auth.Admin, "create token"),
	"DELETE /api/tokens/:token":                   shared(auth.Admin, "revoke token"),
	"GET /api/key":                                shared(auth.Admin, ""),
	"POST /api/key/rotate":                        shared(auth.Admin, "rotate key"),
	"POST /debug/profile/:kind":                   shared(auth.Admin, "profile"),

	// The dashboard.
	"GET /":                                  filtered(auth.Viewer, ""),
	"GET /ui/*":                              filtered(auth.Viewer, ""),
	"GET /ui/runs":                           filtered(auth.Viewer, ""),
	"GET /ui/failures":                       filtered(auth.Reader, ""),
	"GET /ui/jobs":                           filtered(auth.Reader, ""),
	"GET /ui/approvals":                      filtered(auth.Reader, ""),
	"GET /ui/inbox":                          filtered(auth.Reader, ""),
	"GET /ui/inbox/:mail/body":               filtered(auth.Reader, ""),
	"GET /ui/inbox/:mail/attachments/:index": filtered(auth.Reader, "download"),
	"GET /ui/workflows/:workflow":            one(auth.Viewer, ""),
	"GET /ui/workflows/:workflow/definition": one(auth.Viewer, ""),
	"GET /ui/workflows/:workflow/firings":    one(auth.Viewer, ""),
	"GET /ui/runs/:run":                      one(auth.Viewer, ""),
	"GET /ui/runs/:run/value":                one(auth.Reader, "download"),
	"POST /ui/runs/:run/evaluate":            one(auth.Reader, ""),
	"GET /ui/workflows/:workflow/run":        one(auth.Operator, ""),
	"GET /ui/runs/:run/resubmit":             one(auth.Operator, ""),
	"GET /ui/runs/:run/retry":                one(auth.Operator, ""),
	"GET /ui/runs/:run/dismiss":              one(auth.Operator, ""),
	"GET /ui/runs/:run/edit":                 one(auth.Operator, ""),
	"GET /ui/bulk/:kind":                     one(auth.Operator, ""),
	"POST /ui/workflows/:workflow/state":     one(auth.Operator, "enable"),
	"POST /ui/workflows/:workflow/pause":     one(auth.Operator, "pause"),
	"POST /ui/workflows/:workflow/resume":    one(auth.Operator, "resume"),
	"POST /ui/workflows/:workflow/run":       one(auth.Operator, "run"),
	"POST /ui/runs/:run/cancel":              one(auth.Operator, "cancel"),
	"POST /ui/runs/:run/resubmit":            one(auth.Operator, "resubmit"),
	"POST /ui/runs/:run/retry":               one(auth.Operator, "retry"),
	"POST /ui/runs/:run/dismiss":             one(auth.Operator, "dismiss"),
	"POST /ui/runs/:run/edit":                one(auth.Operator, "resubmit"),
	"POST /ui/bulk/:kind":                    one(auth.Operator, "bulk"),
	"POST /ui/jobs/:job/stop":                one(auth.Operator, "stop job"),
	"GET /ui/connections":                    shared(auth.Viewer, ""),
	"GET /ui/connections/files":              shared(auth.Operator, ""),
	"POST /ui/workflows/:workflow/earlier":   one(auth.Operator, "take earlier files"),
	"GET /ui/plugins":                        shared(auth.Viewer, ""),
	"GET /ui/nodes":                          shared(auth.Viewer, ""),
	"GET /ui/queues":                         shared(auth.Viewer, ""),
	"GET /ui/queues/:queue":                  shared(auth.Reader, ""),
	"POST /ui/queues/:queue/redrive":         shared(auth.Operator, "redrive"),
	"POST /ui/connections/test":              shared(auth.Operator, ""),
	"GET /ui/audit":                          shared(auth.Operator, ""),
}
