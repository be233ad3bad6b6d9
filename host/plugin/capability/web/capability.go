package web

import (
	"context"
	"net/http"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/plugin/capability"
	"github.com/braidhost/braid/sdk/wire"
)

// caller is the HTTP capability.
type caller struct {
	env *capability.Env
	// origins caches Origins by weak pointer to workflow.
	origins sync.Map
	// replacing is held while current is replaced.
	replacing sync.Mutex
	current   atomic.Pointer[Client]
}

// NewCapability returns the capability that makes HTTP requests.
func NewCapability(env *capability.Env) capability.Capability {
	k := &caller{env: env}
	env.Web = func() capability.Web { return k.client() }
	return k
}

func (*caller) Schemes() []string { return []string{"http", "https"} }

func (k *caller) Operations() map[wire.Op]capability.Operation {
	return map[wire.Op]capability.Operation{wire.OpHTTP: {Serve: k.send, Waits: true}}
}

func (k *caller) Ping(ctx context.Context, c config.Connection) error {
	return k.client().Probe(ctx, c)
}

func (k *caller) Close() {
	if c := k.current.Load(); c != nil {
		c.Close()
	}
}

// client returns the Client of the configuration in force.
func (k *caller) client() *Client {
	cfg, _ := k.env.Current()
	if c := k.current.Load(); c != nil && c.options.Config == cfg {
		return c
	}
	k.replacing.Lock()
	defer k.replacing.Unlock()
	cfg, policy := k.env.Current()
	if c := k.current.Load(); c == nil || c.options.Config != cfg {
		k.Close()
		k.current.Store(New(Options{Config: cfg, Policy: policy, SignIns: k.env.SignIns, TriggerURL: k.env.TriggerURL}))
	}
	return k.current.Load()
}

// literals gives the hosts that a workflow spells out, worked out once for as long as the workflow lives.
func (k *caller) literals(w *definition.Workflow) Origins {
	key := weak.Make(w)
	origins, known := k.origins.Load(key)
	if !known {
		origins, known = k.origins.LoadOrStore(key, NewOrigins(w.Literals...))
		if !known {
			runtime.AddCleanup(w, k.origins.Delete, any(key))
		}
	}
	return origins.(Origins)
}

func (k *caller) send(ctx context.Context, s capability.Session, r *wire.Reader, w *wire.Writer) error {
	var message wire.HTTPRequest
	message.Read(r)
	var request Request
	if err := k.request(s, &request, &message); err != nil {
		return err
	}
	client := k.client()
	response, err := client.DoOn(ctx, client.options.Config.Bound(message.Connection), &request)
	if err != nil {
		return err
	}
	if err := s.Hold(capability.InMemory(response.Body)); err != nil {
		return err
	}
	var body value.Value
	if !message.Raw {
		body, err = response.Body.Decode(ctx)
	}
	if failure := capability.ContentFailure(err); failure != nil {
		return failure
	}
	if response.Body.Size() > 0 && (message.Raw || err != nil) {
		body = response.Body
	}
	w.Int(int64(response.Status))
	s.Refer(w, headersOf(response.Header))
	s.Refer(w, body)
	if err != nil {
		w.Text(err.Error())
	}
	return nil
}

func (k *caller) request(s capability.Session, q *Request, message *wire.HTTPRequest) (err error) {
	q.Method, q.URL, q.Follow = message.Method, message.URL, message.Follow
	q.Literals = k.literals(s.Call().Workflow)
	if name, grant := s.Plugin(); grant != nil {
		q.Plugin, q.Granted = name, grant.HTTP
	}
	if message.Connection != "" {
		connection, err := s.Connection(message.Connection)
		if err != nil {
			return err
		}
		q.Connection = connection.URL
	}
	q.Authentication, err = s.Decode(message.Authentication)
	if err != nil {
		return err
	}
	// An identity is the operator's credential, as a connection is.
	if audience := Audience(q.Authentication); audience != "" {
		if err := capability.Granted(s, audience, SameAudience); err != nil {
			return err
		}
	}
	q.Body, err = s.Decode(message.Body)
	if err != nil {
		return err
	}
	if !message.Tracked {
		q.Untracked = Caller{s.Call().Workflow.Name, s.Call().Run}
	}
	return addHeaders(s, q, message.Headers, message.Tracked)
}

func addHeaders(s capability.Session, q *Request, headers wire.Value, tracked bool) error {
	if headers.Kind() == wire.Ref {
		object, err := s.Decode(headers)
		if err != nil {
			return err
		}
		var w wire.Writer
		s.Copy(&w, object)
		headers = wire.Value(w.Buf)
	}
	fields := headers.Fields()
	given := fields.Count() / 2
	slots := make([]string, given+len(trackingHeaders))
	q.Header = make(http.Header, len(slots)+3)
	if tracked {
		track(s, q.Header, slots[given:], fields)
	}
	for i := range given {
		name, field := fields.Text(), fields.Next()
		slots[i] = field.Text()
		if field.Kind() != wire.String {
			v, err := s.Decode(field)
			if err != nil {
				return err
			}
			slots[i] = value.Text(v)
		}
		if err := q.AddHeader(name, slots[i:i+1:i+1]); err != nil {
			return err
		}
	}
	return nil
}

var trackingHeaders = [...]string{
	"x-ms-workflow-id", "x-ms-workflow-name", "x-ms-workflow-version", "x-ms-workflow-run-id", "x-ms-workflow-operation-name",
	"x-ms-client-tracking-id", "x-ms-action-tracking-id", "x-ms-correlation-id", "x-ms-client-request-id", "traceparent", "tracestate",
}

// track adds the headers that name the run and action, other than those among the plugin's own.
func track(s capability.Session, header http.Header, slots []string, own wire.Reader) {
	c := s.Call()
	copy(slots, []string{
		c.Workflow.Name, c.Workflow.Name, c.Workflow.Version, c.Run, c.Step.Name,
		c.ClientTrackingID, c.TrackingID, c.TrackingID, c.TrackingID, c.Traceparent, c.Tracestate,
	})
	for ; own.More(); own.Next() {
		name := own.Text()
		if i := slices.IndexFunc(trackingHeaders[:], func(h string) bool { return len(h) == len(name) && strings.EqualFold(h, name) }); i >= 0 {
			slots[i] = ""
		}
	}
	// The state belongs to the run's traceparent, and not to one that the action gives.
	if state := len(trackingHeaders) - 1; slots[state-1] == "" {
		slots[state] = ""
	}
	for i, text := range slots {
		// Many servers refuse anything but ASCII in a header, and an action's name must not fail its call.
		if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
			slots[i] = url.PathEscape(text)
		}
		if text != "" {
			header[trackingHeaders[i]] = slots[i : i+1 : i+1]
		}
	}
}

// headersOf gives an answer's headers as a workflow sees them: in order of name, repeats joined by commas.
func headersOf(header http.Header) *value.Object {
	members := make([]value.Member, 0, len(header))
	for name, values := range header {
		members = append(members, value.Member{Key: name, Value: strings.ToValidUTF8(strings.Join(values, ","), "\uFFFD")})
	}
	slices.SortFunc(members, func(a, b value.Member) int { return strings.Compare(a.Key, b.Key) })
	return value.FromMembers(members)
}
