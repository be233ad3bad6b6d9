package queue

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"mime"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/plugin/capability"
	"github.com/braidhost/braid/sdk/wire"
)

// The bounds of one request for messages.
const (
	maxReceived = 1000
	maxWait     = time.Minute
)

// Opener is what the capability needs of the store.
type Opener interface {
	OpenQueues(connection string, dial Dialer) (Queues, error)
}

type server struct{ env *capability.Env }

// NewCapability returns the capability.
func NewCapability(env *capability.Env) capability.Capability { return server{env} }

func (server) Schemes() []string {
	return []string{"local", "amqp", "amqps", "servicebus", "storage"}
}

// Close has nothing to do, as the Opener keeps the connections.
func (server) Close() {}

func (c server) open(connection string) (Queues, error) {
	opener, ok := c.env.Store.(Opener)
	if !ok {
		return nil, errors.New("this command keeps no queues")
	}
	return opener.OpenQueues(connection, c.env.Dial)
}

func (c server) Ping(ctx context.Context, connection config.Connection) error {
	if config.Scheme(connection.URL) == "local" {
		return nil
	}
	broker, err := NewBroker(connection.URL, c.env.Dial)
	if err != nil {
		return err
	}
	defer broker.Close()
	return broker.Ping(ctx)
}

// exchange is one request of a plugin's.
type exchange struct {
	capability.Session
	queues Queues
	source Source
	caller Caller
	r      *wire.Reader
	w      *wire.Writer
}

func (c server) Operations() map[wire.Op]capability.Operation {
	operations := map[wire.Op]capability.Operation{}
	for op, serve := range map[wire.Op]func(*exchange, context.Context) error{
		wire.OpQueueSend: (*exchange).send, wire.OpQueueReceive: (*exchange).receive, wire.OpQueueSettle: (*exchange).settle,
		wire.OpQueueClose: (*exchange).closeSession, wire.OpQueueCreate: (*exchange).create, wire.OpQueueDelete: (*exchange).delete,
		wire.OpQueueList: (*exchange).list, wire.OpQueueCount: (*exchange).count,
	} {
		operations[op] = capability.Operation{Waits: true, Serve: func(ctx context.Context, s capability.Session, r *wire.Reader, w *wire.Writer) error {
			x := &exchange{Session: s, r: r, w: w, caller: Caller{s.Call().Run, s.Call().TrackingID}}
			connection, err := s.Connection(r.Text())
			if err != nil {
				return err
			}
			x.source, err = ParseSource(r.Text())
			if err != nil && op != wire.OpQueueSettle && op != wire.OpQueueList {
				return err
			}
			x.queues, err = c.open(connection.URL)
			if err != nil {
				return err
			}
			return serve(x, ctx)
		}}
	}
	return operations
}

// step is the same for this request in every attempt at the call, and differs for all others.
// An action that asks to be called again does so with other state, and each request that came before has added an effect.
func (x *exchange) step() string {
	if len(x.Call().State) == 0 && x.Effects() == 0 {
		return x.caller.TrackingID
	}
	return fmt.Sprintf("%s %d %x", x.caller.TrackingID, x.Effects(), sha256.Sum256(x.Call().State))
}

func (x *exchange) send(ctx context.Context) error {
	var messages []*Message
	for items := x.r.Next().Fields(); items.More(); {
		var sent wire.QueueMessage
		sent.Read(&items)
		m, err := x.decode(&sent)
		if err == nil {
			err = x.Hold(len(m.Body))
		}
		if err != nil {
			return err
		}
		m.carry(x.Call().Traceparent)
		m.Secret = x.Call().Step.Secrecy.Inputs || len(x.Call().Step.Secrecy.Mask) > 0
		messages = append(messages, m)
	}
	if err := Prepare(x.source, x.step(), messages); err != nil || len(messages) == 0 {
		return err
	}
	effect, err := x.queues.Send(ctx, x.caller, x.source.Entity, messages)
	if err != nil {
		return err
	}
	x.AddEffect(effect)
	mark := x.w.Begin(wire.Array)
	for _, m := range messages {
		x.encode(m, nil, false)
	}
	x.w.End(mark)
	return nil
}

func (x *exchange) decode(sent *wire.QueueMessage) (*Message, error) {
	body, err := x.Decode(sent.Body)
	if err != nil {
		return nil, err
	}
	properties, err := x.Decode(sent.Properties)
	if err != nil {
		return nil, err
	}
	m := &Message{
		ID: sent.ID, ContentType: sent.ContentType, CorrelationID: sent.CorrelationID, SessionID: sent.SessionID, Label: sent.Label,
		To: sent.To, ReplyTo: sent.ReplyTo, ReplyToSession: sent.ReplyToSession, Scheduled: sent.Scheduled, TimeToLive: sent.TimeToLive,
	}
	m.Properties, _ = value.AsObject(properties)
	if properties != nil && m.Properties == nil {
		return nil, Invalid("a message's properties must be an object, not %s", value.TypeName(properties))
	}
	if value.Exceeds(body, 2*MaxBody) || value.Exceeds(properties, MaxBody) {
		return nil, tooLarge("the message is larger than the limit of %d bytes", MaxBody)
	}
	if text, ok := body.(string); ok && sent.Base64 {
		m.Body, err = base64.StdEncoding.DecodeString(text)
		if err != nil {
			return nil, Invalid("the message's content is not base64; write it as @{base64(...)}")
		}
		return m, nil
	}
	content, err := value.BodyOf(body)
	if content == nil || err != nil {
		return m, err
	}
	m.Body, err = content.Load()
	return m, err
}

// encode writes a wire.QueueMessage whose values may stay in the host.
func (x *exchange) encode(m *Message, body value.Value, isBase64 bool) {
	mark := x.w.Begin(wire.Array)
	x.Refer(x.w, body)
	x.w.Bool(isBase64)
	if m.Properties.Len() == 0 {
		x.w.Null()
	} else {
		x.Encode(x.w, m.Properties)
	}
	(&wire.QueueFields{
		ID: m.ID, ContentType: m.ContentType, CorrelationID: m.CorrelationID, SessionID: m.SessionID, Label: m.Label, To: m.To, ReplyTo: m.ReplyTo,
		ReplyToSession: m.ReplyToSession, Scheduled: m.Scheduled, TimeToLive: m.TimeToLive, Sequence: m.Sequence, Enqueued: m.Enqueued,
		LockedUntil: m.LockedUntil, Deliveries: m.Deliveries, Size: len(m.Body), LockToken: m.LockToken,
		DeadLetterReason: m.DeadLetterReason, DeadLetterDescription: m.DeadLetterDescription,
	}).Write(x.w)
	x.w.End(mark)
}

func (x *exchange) receive(ctx context.Context) error {
	var asked wire.QueueRequest
	asked.Read(x.r)
	q := &Request{
		Source: x.source, GroupSize: min(max(asked.GroupSize, 1), maxReceived), Lock: asked.Lock,
		Sessions: asked.Sessions, Session: asked.Session, Deferred: asked.Deferred,
	}
	if x.caller.Run == "" {
		q.Groups = min(max(asked.Groups, 1), maxReceived/q.GroupSize)
		q.Wait = time.Duration(min(max(asked.WaitMilliseconds, 0), maxWait.Milliseconds())) * time.Millisecond
	} else {
		q.Groups, q.Lock, q.Caller = 1, true, Caller{x.caller.Run, x.step()}
	}
	if q.Session != "" {
		q.Sessions = wire.SessionsOn
	}
	bodies := map[*Message]value.Value{}
	q.Read = func(m *Message) (err error) {
		bodies[m], err = bodyOf(m, asked.Body)
		if err != nil && q.DeadLetters {
			bodies[m] = plainBody(m) // It may be here for that very reason.
			return nil
		}
		return err
	}
	batch, err := x.queues.Receive(ctx, q)
	if err != nil {
		return err
	}
	batch.Effect.Traceparents, batch.Effect.Secrets = batch.traceparents(), batch.secrets()
	// A batch may come back in other groups, and the success of one part must not mend the failure of another.
	if q.GroupSize == 1 {
		batch.Effect.EarlierRuns = batch.earlierRuns()
	}
	x.AddEffect(batch.Effect)
	all := x.w.Begin(wire.Array)
	for _, group := range batch.Groups {
		mark := x.w.Begin(wire.Array)
		for _, m := range group {
			x.encode(m, bodies[m], asked.Body == wire.BodyBase64)
		}
		x.w.End(mark)
	}
	x.w.End(all)
	return nil
}

// bodyOf gives a message's body in the form that was asked for.
func bodyOf(m *Message, form wire.QueueBody) (value.Value, error) {
	if form == wire.BodyBase64 {
		return base64.StdEncoding.EncodeToString(m.Body), nil
	}
	media, _, _ := mime.ParseMediaType(m.ContentType) // Senders write anything here.
	switch {
	case form == wire.BodyValue && (media == "application/json" || strings.HasSuffix(media, "+json")):
		v, err := value.DecodeBody(m.ContentType, m.Body)
		if err != nil {
			return nil, fmt.Errorf("its content type is %s, but its body is not JSON: %w", media, err)
		}
		return v, nil
	case value.IsXMLType(media):
		data, err := value.DecodeXML(m.Body, m.ContentType)
		return string(data), err
	case strings.HasPrefix(media, "text/"):
		return value.DecodeText(m.Body, m.ContentType)
	}
	return plainBody(m), nil
}

func plainBody(m *Message) value.Value {
	if utf8.Valid(m.Body) && !slices.Contains(m.Body, 0) {
		return strings.TrimPrefix(string(m.Body), "\uFEFF")
	}
	return value.NewContent(value.TypeBinary, m.Body)
}

func (x *exchange) settle(ctx context.Context) error {
	s := Settlement{Caller: x.caller}
	s.Action, s.LockToken, s.MessageID, s.Reason, s.Description = wire.QueueAction(x.r.Text()), x.r.Text(), x.r.Text(), x.r.Text(), x.r.Text()
	if !slices.Contains([]wire.QueueAction{wire.QueueComplete, wire.QueueAbandon, wire.QueueDeadLetter, wire.QueueDefer, wire.QueueRenew}, s.Action) {
		return capability.Malformed("the unknown settlement %q", s.Action)
	}
	if s.LockToken == "" && s.MessageID == "" {
		return Invalid("the lock token is empty")
	}
	effect, err := x.queues.Settle(ctx, s)
	if err == nil {
		x.AddEffect(effect)
	}
	return err
}

func (x *exchange) closeSession(ctx context.Context) error {
	effect, err := x.queues.CloseSession(ctx, x.caller, x.source, x.r.Text())
	if err == nil {
		x.AddEffect(effect)
	}
	return err
}

func (x *exchange) create(ctx context.Context) error {
	var filter *string
	if given := x.r.Next(); given.Kind() == wire.String {
		filter = new(given.Text())
	}
	return x.queues.Create(ctx, x.source, filter)
}

func (x *exchange) delete(ctx context.Context) error {
	if x.source.Subscription == "" {
		return Invalid("only a subscription can be deleted")
	}
	return x.queues.Delete(ctx, x.source)
}

func (x *exchange) list(ctx context.Context) error {
	names, err := x.queues.List(ctx)
	mark := x.w.Begin(wire.Array)
	for _, name := range names {
		x.w.Text(name)
	}
	x.w.End(mark)
	return err
}

func (x *exchange) count(ctx context.Context) error {
	n, err := x.queues.Count(ctx, x.source)
	x.w.Int(n)
	return err
}
