package web

import (
	"net/url"
	"strings"
)

// Caller is the run that makes a request.
type Caller struct{ Workflow, Run string }

// nameCaller tells this server's own triggers which run calls them, even if the action sends no such headers
// elsewhere. Without that, a workflow could call itself for ever.
func (c *Client) nameCaller(q *Request, to *url.URL) {
	if q.Untracked.Run == "" || !c.isOwnTrigger(to) {
		return
	}
	for name := range q.Header {
		if strings.EqualFold(name, "x-ms-workflow-run-id") {
			return
		}
	}
	q.Header["x-ms-workflow-name"], q.Header["x-ms-workflow-run-id"] = []string{url.PathEscape(q.Untracked.Workflow)}, []string{q.Untracked.Run}
}

// isOwnTrigger goes by the listener's port, since a machine has many names, or else by the public URL.
func (c *Client) isOwnTrigger(to *url.URL) bool {
	if !strings.Contains(strings.ToLower(to.Path), "/paths/invoke") {
		return false
	}
	if public, err := url.Parse(c.options.Config.PublicURL); err == nil && public.Host != "" && sameOrigin(public, to) {
		return true
	}
	own, err := url.Parse(c.options.TriggerURL)
	return err == nil && own.Port() != "" && own.Port() == to.Port()
}
