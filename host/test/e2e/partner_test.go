package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/test/testkit/described"
)

// partner is a loopback service that remembers the bodies sent to each path.
type partner struct {
	*http.ServeMux
	t   *testing.T
	url string
	// front takes each request before the ServeMux.
	front http.Handler

	mu     sync.Mutex
	bodies map[string][]string
}

// newPartner answers 200 on any path that is given no handler.
func newPartner(t *testing.T) *partner {
	p := &partner{ServeMux: http.NewServeMux(), t: t, bodies: map[string][]string{}}
	p.HandleFunc("/", func(http.ResponseWriter, *http.Request) {})
	p.front = p.ServeMux
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		p.mu.Lock()
		p.bodies[r.URL.Path] = append(p.bodies[r.URL.Path], string(body))
		p.mu.Unlock()
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		w.Header().Set("Content-Type", "application/json")
		p.front.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

// newDescribedPartner stands in for a connector's service, and checks each exchange against that service's description.
func newDescribedPartner(t *testing.T, connector string) *partner {
	p := newPartner(t)
	p.front = new(described.Checker).Around(t, connector, p.ServeMux)
	return p
}

// got waits until a path has been sent at least n requests, and returns the bodies of all.
func (p *partner) got(path string, n int) (bodies []string) {
	p.t.Helper()
	Eventually(p.t, path+" has been called", func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		bodies = slices.Clone(p.bodies[path])
		return len(bodies) >= n
	})
	return bodies
}

// want waits for as many requests to a path as there are bodies, and compares them in order.
func (p *partner) want(path string, bodies ...string) {
	p.t.Helper()
	if got := p.got(path, len(bodies)); !slices.Equal(got, bodies) {
		p.t.Errorf("%s got %q, want %q", path, got, bodies)
	}
}

// request returns the inputs of a POST to a path.
func (p *partner) request(path, body string) string {
	return `{"method": "POST", "uri": "` + p.url + path + `", "body": "` + body + `"}`
}

// reporting returns a workflow whose runs each post a body to a path.
func (p *partner) reporting(trigger, path, body string) string {
	return `{"triggers": {"T": ` + trigger + `}, "actions": {"Report": {"type": "Http", "inputs": ` + p.request(path, body) + `}}}`
}

// finishedRuns waits until a workflow has n runs or more and all have finished, and returns them, newest first.
func finishedRuns(t *testing.T, s *Server, workflow string, n int) (runs []value.Value) {
	t.Helper()
	Eventually(t, "the runs of "+workflow+" have finished", func() bool {
		runs = s.API("GET", "/workflows/"+workflow+"/runs?$top=250", "").Items()
		return len(runs) >= n && !slices.ContainsFunc(runs, func(run value.Value) bool { return value.Field(run, "properties", "endTime") == nil })
	})
	return runs
}

// awaitOutput waits until the server has printed a text n times.
func awaitOutput(t *testing.T, s *Server, text string, n int) {
	t.Helper()
	Eventually(t, "the server says "+text, func() bool { return strings.Count(s.Output(), text) >= n })
}
