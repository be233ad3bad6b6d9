// Package web makes HTTP requests for plugins. It holds what a plugin must not: the connection pools,
// the network policy, connection credentials and OAuth tokens.
package web

import (
	"cmp"
	"context"
	"crypto/x509"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/plugin/capability/netpolicy"
	"github.com/braidhost/braid/host/plugin/capability/signin"
)

// The default limits of one exchange.
const (
	defaultTimeout = 120 * time.Second
	defaultMaxBody = value.MaxContent
)

// Options configure a Client. Config and Policy must be set.
type Options struct {
	Config *config.Config
	Policy *netpolicy.Policy
	// SignIns has the tokens of the connections that have OAuth.
	SignIns *signin.Keeper
	// Timeout bounds one exchange (default 120 s), and MaxBody each body after decompression (default 1 GB).
	Timeout time.Duration
	MaxBody int64
	// Proxy picks the proxy for a request. It defaults to the environment's.
	Proxy func(*http.Request) (*url.URL, error)
	// Roots defaults to the system's certificate authorities.
	Roots *x509.CertPool
	// TriggerURL is where this server's trigger listener is, or is empty.
	TriggerURL string
}

// Client serves one configuration. A new configuration gets a new Client, so that
// no pooled connection outlives the policy that let it be made.
type Client struct {
	options Options
	rules   []rule
	// written holds the hosts and ports in braid.yaml's connections and rewrites.
	written Origins

	mu           sync.RWMutex
	transports   map[poolKey]*http.Transport
	certificates map[digest]*certificate
	tokens       map[digest]*token
}

// New returns a Client with no connections yet.
func New(o Options) *Client {
	o.Timeout, o.MaxBody = cmp.Or(o.Timeout, defaultTimeout), cmp.Or(o.MaxBody, defaultMaxBody)
	if o.Proxy == nil {
		o.Proxy = http.ProxyFromEnvironment
	}
	urls := slices.AppendSeq(slices.Collect(maps.Values(o.Config.Connections)), maps.Values(o.Config.Rewrite))
	for _, connection := range o.Config.Connections {
		urls = append(urls, accountURL(connection))
	}
	for _, origins := range o.Config.TrustedLinks {
		urls = append(urls, origins...)
	}
	return &Client{
		options: o, rules: rules(o.Config.Rewrite), written: NewOrigins(urls...),
		transports: map[poolKey]*http.Transport{}, certificates: map[digest]*certificate{}, tokens: map[digest]*token{},
	}
}

// Close closes idle connections. Calls in flight finish.
func (c *Client) Close() {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, t := range c.transports {
		t.CloseIdleConnections()
	}
}

// Request is one request to make.
type Request struct {
	Scope
	Method, URL string
	// Connection is the URL of a connection, with its credentials. URL is then a path and query below it.
	Connection string
	// Follow is a link from an earlier answer, to be called in place of URL.
	Follow string
	// Header is filled with AddHeader, and used up by Do.
	Header http.Header
	Body   value.Value
	// Authentication is an Http action's, for the types that need a certificate or a token.
	Authentication value.Value
	// Untracked is set when Header does not name the calling run.
	Untracked Caller
	// forCosmos says that a token goes in Cosmos DB's own form, and not as a bearer's.
	forCosmos bool
}

// Response is an answer, with its body read and decompressed.
type Response struct {
	Status int
	Header http.Header
	// Body has the answer's content type.
	Body *value.Content
}

// target is where a request really goes.
type target struct {
	url *url.URL
	// written says that the operator wrote out the host and port.
	written bool
	// foreign says that a link has led away from the origin that the credentials are for.
	foreign bool
}

// Do makes the request once, or twice if a token that it had kept is refused. It follows no redirect.
// Its errors are *wire.Error and hold no credentials.
func (c *Client) Do(ctx context.Context, q *Request) (Response, error) {
	to, err := c.locate(q)
	if err != nil {
		return Response{}, err
	}
	// Any header may be a key, so another origin gets only those that say which bytes are meant.
	if to.foreign {
		maps.DeleteFunc(q.Header, func(name string, _ []string) bool {
			return !strings.EqualFold(name, "Range") && !strings.EqualFold(name, "Content-Range")
		})
	}
	if q.Header == nil {
		q.Header = http.Header{}
	}
	c.nameCaller(q, to.url)
	var proof credentials
	began := time.Now()
	if !to.foreign {
		proof, err = c.authenticate(ctx, q, to.url)
		if err != nil {
			return Response{}, err
		}
	}
	body, err := encodeBody(q.Header, q.Body, c.options.MaxBody)
	if err != nil {
		return Response{}, err
	}
	response, err := c.exchange(ctx, cmp.Or(q.Method, http.MethodGet), to, q.Header, body, proof.certificate)
	if response.Status != http.StatusUnauthorized || proof.token == nil {
		return response, err
	}
	// A 401 says that nothing was done, so it is safe to send the request again.
	fresh := c.renew(ctx, proof.token, began)
	if fresh == nil {
		return response, err
	}
	header := q.Header.Clone()
	header.Set("Authorization", "Bearer "+fresh.text)
	response, err = c.exchange(ctx, cmp.Or(q.Method, http.MethodGet), to, header, body, proof.certificate)
	if response.Status == http.StatusUnauthorized {
		c.forget(fresh)
	}
	return response, err
}

func (c *Client) locate(q *Request) (target, error) {
	var asked *url.URL
	var granted bool
	var err error
	if q.Connection != "" {
		asked, err = below(q.Connection, q.URL)
	} else {
		asked, err = parse(nil, q.URL)
		if err == nil {
			granted, err = q.grant(asked)
		}
	}
	if err != nil {
		return target{}, err
	}
	first := c.aim(&q.Scope, asked, granted)
	if q.Follow == "" {
		return first, nil
	}
	return c.follow(q, asked, first)
}

func (c *Client) aim(scope *Scope, u *url.URL, written bool) target {
	u = rewrite(c.rules, u)
	at := endpointOf(u)
	return target{url: u, written: written || scope.Literals.has(at) || c.written.has(at)}
}

// follow locates a link. A server behind a rewrite may know itself by either name, so both count as home.
func (c *Client) follow(q *Request, asked *url.URL, first target) (target, error) {
	link, err := parse(first.url, q.Follow)
	if err != nil {
		return target{}, invalid("the server gave a link to follow that is not a valid http: or https: URL")
	}
	to := target{url: link, written: first.written}
	if !sameOrigin(link, first.url) || sameOrigin(link, asked) {
		to = c.aim(&q.Scope, link, false)
	}
	if !sameOrigin(to.url, first.url) {
		granted, err := q.grant(link)
		to.written, to.foreign, to.url.User = to.written || granted, true, nil
		if err != nil || !c.trusts(asked, link) && !c.trusts(first.url, to.url) {
			return to, err
		}
		to.foreign = false
	} else {
		to.written = first.written
	}
	to.url.User = first.url.User
	if base, err := parse(nil, q.Connection); err == nil {
		to.url.RawQuery = joinQuery(to.url.RawQuery, missing(base.RawQuery, to.url.Query()))
	}
	return to, nil
}

// trusts reports whether network.trustedLinks lets a link from one origin take the credentials to another.
func (c *Client) trusts(from, to *url.URL) bool {
	is := func(u *url.URL, origin string) bool {
		listed, err := parse(nil, origin)
		return err == nil && sameOrigin(u, listed)
	}
	for origin, trusted := range c.options.Config.TrustedLinks {
		if is(from, origin) && slices.ContainsFunc(trusted, func(other string) bool { return is(to, other) }) {
			return true
		}
	}
	return false
}

// missing returns the parameters of query that have does not name.
func missing(query string, have url.Values) string {
	wanted, _ := url.ParseQuery(query)
	maps.DeleteFunc(wanted, func(name string, _ []string) bool { return have.Has(name) })
	return wanted.Encode()
}
