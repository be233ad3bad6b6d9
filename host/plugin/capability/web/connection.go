package web

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/value"
)

// DoOn is Do for a request whose URL is a path and query below a connection. The connection's
// auth takes the place of any header of the same name, and of a token that the step asks for.
func (c *Client) DoOn(ctx context.Context, connection config.Connection, q *Request) (Response, error) {
	q.Connection = connection.URL
	if err := q.signForAccount(); err != nil {
		return Response{}, err
	}
	auth := connection.Auth
	if auth == nil {
		return c.Do(ctx, q)
	}
	if q.Header == nil {
		q.Header = http.Header{}
	}
	for name, text := range auth.Header {
		if err := q.replaceHeader(name, text); err != nil {
			return Response{}, err
		}
	}
	switch {
	case auth.Identity != "":
		q.Authentication = value.Obj("type", "ManagedServiceIdentity", "audience", auth.Identity)
		q.forCosmos = isCosmosAudience(auth.Identity)
	case auth.OAuth != nil:
		return c.doSignedIn(ctx, connection, q)
	}
	return c.Do(ctx, q)
}

// doSignedIn sends the request once more with a new token if it is refused. A server that answers 401 has done nothing.
func (c *Client) doSignedIn(ctx context.Context, connection config.Connection, q *Request) (Response, error) {
	refused := ""
	for {
		token, err := c.options.SignIns.Token(ctx, c.Transport(), connection, refused)
		if err != nil {
			return Response{}, err
		}
		try := *q
		try.Header = q.Header.Clone()
		if err := try.replaceHeader("Authorization", "Bearer "+token); err != nil {
			return Response{}, err
		}
		response, err := c.Do(ctx, &try)
		if response.Status != http.StatusUnauthorized || refused != "" {
			return response, err
		}
		refused = token
	}
}

func (q *Request) replaceHeader(name, text string) error {
	maps.DeleteFunc(q.Header, func(other string, _ []string) bool { return strings.EqualFold(other, name) })
	if strings.EqualFold(name, "Authorization") && !strings.EqualFold(field(q.Authentication, "type"), "ClientCertificate") {
		q.Authentication = nil
	}
	return q.AddHeader(name, []string{text})
}

// Probe reports whether a connection's server answers at all. Any status counts, except a refusal of its credentials and
// a fault of the server's own. 501 only says that the server does not know HEAD.
func (c *Client) Probe(ctx context.Context, connection config.Connection) error {
	response, err := c.DoOn(ctx, connection, &Request{Method: http.MethodHead})
	if response.Status == http.StatusUnauthorized {
		return failure("Unauthorized", false, "the server answered 401: check the connection's credentials")
	} else if response.Status >= http.StatusInternalServerError && response.Status != http.StatusNotImplemented {
		return fmt.Errorf("the server answered %d %s", response.Status, http.StatusText(response.Status))
	}
	return err
}

// Transport lets a library make small requests to URLs that the operator wrote, under the client's rewrites, proxy and policy.
func (c *Client) Transport() http.RoundTripper { return libraryTransport{c} }

type libraryTransport struct{ client *Client }

func (t libraryTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	q := &Request{Scope: Scope{Literals: NewOrigins(r.URL.String())}, Method: r.Method, URL: r.URL.String(), Header: r.Header.Clone()}
	if r.Body != nil {
		defer r.Body.Close()
		data, err := io.ReadAll(r.Body)
		if err != nil {
			return nil, err
		}
		q.Body = value.NewContent(r.Header.Get("Content-Type"), data)
	}
	response, err := t.client.Do(r.Context(), q)
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: response.Status, Header: response.Header, Body: io.NopCloser(response.Body.Open(r.Context())), Request: r}, nil
}
