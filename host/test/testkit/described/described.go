// Package described checks the requests that connectors send, and the answers of their mocks, against the
// descriptions that the services publish: OpenAPI files, and Microsoft Graph's CSDL.
//
// The descriptions are not part of this repository. docs/services.md says where they come from. They are read from
// the folder that BRAID_DESCRIPTIONS names, or else from ../shared/descriptions.
package described

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/braidhost/braid/host/test/testkit"
)

var folder = cmp.Or(os.Getenv("BRAID_DESCRIPTIONS"), filepath.Join(testkit.Root(), "..", "shared", "descriptions"))

// operation is what a description says of one method at one path.
type operation struct {
	// problems holds the ways in which the request departs from it.
	problems []string
	// answers holds the schema of the body for each status, and example a body that the service could give.
	answers map[string]any
	example any
}

// find returns nil if the service has no description, and fs.ErrNotExist if that is not in the folder.
func find(connector string, r *http.Request, body []byte) (*operation, error) {
	if sources[connector] != nil {
		return findInOpenAPI(sources[connector], r, body)
	}
	// These connectors' connections name a mailbox or a drive.
	base := map[string]string{"office365": "/v1.0/me", "onedriveforbusiness": "/v1.0/drives/d"}[connector]
	if base != "" && !strings.HasPrefix(r.URL.Path, "/v1.0/") {
		r = r.Clone(r.Context())
		r.URL.Path, r.URL.RawPath = base+r.URL.Path, ""
	}
	if strings.HasPrefix(r.URL.Path, "/v1.0/") {
		return findInGraph(r, body)
	}
	return nil, nil
}

// Checker checks the exchanges of one test. Its zero value is ready to use.
type Checker struct {
	mu sync.Mutex
	// links holds the URLs that answers have pointed to, which no description lists.
	links map[string]bool
}

// Around returns a handler that fails the test when a connector's request or the mock's answer departs from the
// description. Without the description, the exchange goes ahead unchecked.
func (c *Checker) Around(t testing.TB, connector string, mock http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o, err := find(connector, r, readBody(r))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			t.Error(err)
		}
		answer := httptest.NewRecorder()
		maps.Copy(answer.Header(), w.Header())
		mock.ServeHTTP(answer, r)
		followed := c.noteLinks(r.URL, answer)
		if o != nil && !followed {
			for _, problem := range append(o.problems, o.checkAnswer(answer)...) {
				t.Errorf("%s %s %s: %s", connector, r.Method, r.URL.RequestURI(), problem)
			}
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // The client may have gone.
	})
}

var link = regexp.MustCompile(`(?i)(?:link|url|location)":\s*"([^"]*)`)

// linkKey leaves out a link's host, and the order and spelling of its query.
func linkKey(u *url.URL) string { return u.Path + "?" + u.Query().Encode() }

// noteLinks remembers an answer's links, and reports whether the request was among those of earlier ones.
func (c *Checker) noteLinks(request *url.URL, answer *httptest.ResponseRecorder) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.links == nil {
		c.links = map[string]bool{}
	}
	followed := c.links[linkKey(request)]
	text := answer.Body.String()
	for name := range answer.Header() {
		text += fmt.Sprintf("%q: %q", strings.Replace(name, "Asyncoperation", "Link", 1), answer.Header().Get(name))
	}
	for _, match := range link.FindAllStringSubmatch(text, -1) {
		if u, err := url.Parse(strings.ReplaceAll(match[1], `\u0026`, "&")); err == nil {
			c.links[linkKey(u)] = true
		}
	}
	return followed
}

// checkAnswer lets a mock leave properties out, but not invent any.
func (o *operation) checkAnswer(answer *httptest.ResponseRecorder) []string {
	var body any
	if answer.Code >= 300 || answer.Header().Get(exampleHeader) != "" || json.Unmarshal(answer.Body.Bytes(), &body) != nil {
		return nil
	}
	schema := o.answers[strconv.Itoa(answer.Code)]
	if schema == nil {
		schema = o.answers["200"]
	}
	// Azure DevOps describes a list without the object that it comes in.
	if items := at(body, "value"); items != nil && flatten(schema)["type"] == "array" {
		body = items
	}
	// Slack gives its errors a status of 200.
	if failure := o.answers["default"]; failure != nil && (rules{}).check("", failure, body) == nil {
		return nil
	}
	return rules{partial: true}.check("the mock's answer", schema, body)
}

// exampleHeader marks an answer that is the description's own. Those do not always match their schemas.
const exampleHeader = "Described-Example"

// Examples returns a mock that answers as the description shows. Where that has no example, the answer has a
// value for each property of the schema. A service with no description gets fallback.
// It skips the test if the description is not in the folder.
func Examples(t testing.TB, connector string, fallback http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o, err := find(connector, r, readBody(r))
		if errors.Is(err, fs.ErrNotExist) {
			t.Skipf("a description is missing: %v", err)
		}
		if o == nil {
			fallback.ServeHTTP(w, r)
			return
		}
		w.Header().Set(exampleHeader, "1")
		if o.example != nil {
			w.Header().Set("Content-Type", "application/json")
			testkit.Check(json.NewEncoder(w).Encode(o.example))
		}
	})
}

// readBody leaves the body to be read again.
func readBody(r *http.Request) []byte {
	if r.Body == nil {
		return nil
	}
	body, _ := io.ReadAll(r.Body) // What was cut short fails the checks.
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}
