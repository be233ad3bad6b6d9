// Package queue is the capability of queues and topics: what a plugin may ask, and an adapter for each kind of broker.
// The local queues, and the record of what became of brokers' messages, need the store, and are in host/run/queues.
package queue

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/sdk/wire"
)

// MaxBody is the largest body that a message may have.
const MaxBody = 16 << 20

// The reasons for dead letters that Braid gives itself. The first two are Service Bus's words.
const (
	ReasonDeliveries = "MaxDeliveryCountExceeded"
	ReasonExpired    = "TTLExpiredException"
	ReasonUnreadable = "MessageUnreadable"
)

// Message is a message as it is sent or received.
type Message struct {
	Body []byte
	// ID is the sender's name for the message. It need not be unique.
	ID, ContentType, CorrelationID, SessionID, Label, To, ReplyTo, ReplyToSession string
	// Properties holds strings, numbers and booleans. It may be nil.
	Properties *value.Object
	// Scheduled is from when it may be received, and TimeToLive for how long. Both may be zero.
	Scheduled  time.Time
	TimeToLive time.Duration
	// Key is the same each time that one step sends this message, and differs for all others.
	Key string
	// Secret says that the step which sent it had a secret among its inputs. Local queues and AMQP brokers carry that.
	Secret bool

	// The rest is filled in by the queue.
	Sequence                                int64
	Enqueued, LockedUntil                   time.Time
	Deliveries                              int
	LockToken                               string
	DeadLetterReason, DeadLetterDescription string
	// EarlierRun is the ID of the run that the message last started, or 0 if an action has received it since.
	EarlierRun int64
}

// Source is a queue, or a topic's subscription, or the dead letters of either.
type Source struct {
	Entity, Subscription string
	DeadLetters          bool
}

const (
	subscriptions = "/subscriptions/"
	// DeadLetterSuffix makes the path of a dead-letter queue.
	DeadLetterSuffix = "/$deadletterqueue"
)

// ParseSource reads a path as Service Bus writes it: orders, events/subscriptions/eu, or either with /$deadletterqueue.
func ParseSource(path string) (s Source, err error) {
	// Only ASCII is lowered, so that positions stay as they are.
	folded := []byte(path)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	lower := string(folded)
	if strings.HasSuffix(lower, DeadLetterSuffix) {
		s.DeadLetters, path = true, path[:len(path)-len(DeadLetterSuffix)]
	}
	s.Entity = path
	at := strings.LastIndex(lower[:len(path)], subscriptions)
	if at >= 0 {
		s.Entity, s.Subscription = path[:at], path[at+len(subscriptions):]
	}
	switch {
	case s.Entity == "" || at >= 0 && s.Subscription == "":
		return s, Invalid("the name of the queue, topic or subscription is empty")
	case len(path) > 400 || strings.ContainsFunc(path, func(r rune) bool { return r < ' ' || r == '$' || r == '\uFFFD' }):
		return s, Invalid("the name of a queue, topic or subscription must be text of at most 400 bytes, without $ or control characters")
	}
	return s, nil
}

// Path reverses ParseSource, in lower case, as names ignore case.
func (s Source) Path() string {
	path := s.Entity
	if s.Subscription != "" {
		path += subscriptions + s.Subscription
	}
	if s.DeadLetters {
		path += DeadLetterSuffix
	}
	return strings.ToLower(path)
}

// Caller is the step that a request is made for. It is zero for a trigger, and for a caller that is no workflow.
type Caller struct {
	// Run is the run's name. TrackingID is the same for every attempt at one action.
	Run, TrackingID string
}

// Request asks for messages.
type Request struct {
	Source
	// Groups is the most groups to give, and GroupSize the most messages in each. A trigger makes an event of each group.
	Groups, GroupSize int
	// Wait is how long to wait for the first message.
	Wait time.Duration
	// Lock leaves each message to be settled. Without it a message is completed once its run has committed.
	Lock bool
	// Sessions says what to do about sessions, and Session names one.
	Sessions wire.QueueSessions
	Session  string
	// Deferred is the sequence number of a deferred message to get, or 0.
	Deferred int64
	// Read is given each message that is about to be handed over. If it fails, the message is dead-lettered instead.
	Read func(*Message) error
	// Caller is zero for a trigger, whose messages are taken in the commit of their runs. An action's are locked at once.
	Caller Caller
}

// Batch is the answer to a Request. An event takes its group by having the group's position, in digits, as its token.
type Batch struct {
	Groups [][]*Message
	Effect engine.Effect
}

// Verdict says what is to become of a locked message.
type Verdict struct {
	Action wire.QueueAction
	// Reason and Description are for a dead letter.
	Reason, Description string
}

// Settlement is a verdict on the message that has LockToken or, without one, on the caller's message that has MessageID.
type Settlement struct {
	Verdict
	LockToken, MessageID string
	Caller               Caller
}

// Queues is what one connection reaches. An effect belongs in the commit of the calling step. Errors are *wire.Error.
type Queues interface {
	// Send sends all the messages to a queue or topic, and fills in their ID and Enqueued.
	Send(ctx context.Context, caller Caller, entity string, messages []*Message) (engine.Effect, error)
	Receive(ctx context.Context, request *Request) (*Batch, error)
	Settle(ctx context.Context, settlement Settlement) (engine.Effect, error)
	// CloseSession lets go of a session that the caller has.
	CloseSession(ctx context.Context, caller Caller, source Source, session string) (engine.Effect, error)
	Manager
}

// Manager looks after queues and subscriptions themselves.
type Manager interface {
	// Create makes a queue or subscription, unless it is there. A subscription's filter, if given, replaces its own.
	Create(ctx context.Context, source Source, filter *string) error
	// Delete removes a subscription with its messages.
	Delete(ctx context.Context, source Source) error
	// List names the queues, and Count says about how many messages one has.
	List(ctx context.Context) ([]string, error)
	Count(ctx context.Context, source Source) (int64, error)
}

// Invalid returns the error of a request that no second try would mend.
func Invalid(format string, args ...any) *wire.Error {
	return &wire.Error{Code: "BadRequest", Message: fmt.Sprintf(format, args...)}
}

// Unavailable returns the error of a broker, or store, that may be there at the next try.
func Unavailable(what string, err error) *wire.Error {
	return &wire.Error{Code: "ServiceUnavailable", Message: what + ": " + err.Error(), Retryable: true}
}

// LockLost returns the error of a settlement that comes too late.
func LockLost() *wire.Error {
	return &wire.Error{Code: "MessageLockLost", Message: "the message is not locked with this token: it has been settled already, or the run that received it has ended"}
}
