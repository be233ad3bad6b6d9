package queues

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/sqlfilter"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/plugin/capability/queue"
	"github.com/braidhost/braid/host/store"
	"github.com/braidhost/braid/sdk/wire"
)

// Local is the queues in Braid's own store. All local: connections reach the same ones.
type Local struct {
	*Options
	service *Service
	// known holds the names that are known to be among the entities.
	known sync.Map

	mu sync.Mutex
	// watched holds, for each queue that a receiver waits on, a channel that is closed when it should look again.
	watched map[string]chan struct{}
}

func (l *Local) watch(path string) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.watched[path] == nil {
		l.watched[path] = make(chan struct{})
	}
	return l.watched[path]
}

func (l *Local) signal(path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ch := l.watched[path]; ch != nil {
		close(ch)
		delete(l.watched, path)
	}
}

func (l *Local) settings(path string) config.Queue {
	source, _ := queue.ParseSource(path) // It was checked before it was stored.
	return l.Config().Queue(source.Entity, source.Subscription)
}

// envelope is what a payload holds ahead of the body. It is stored as a line of JSON.
type envelope struct {
	ID             string          `json:"id"`
	ContentType    string          `json:"type,omitempty"`
	CorrelationID  string          `json:"correlation,omitempty"`
	SessionID      string          `json:"session,omitempty"`
	Label          string          `json:"label,omitempty"`
	To             string          `json:"to,omitempty"`
	ReplyTo        string          `json:"replyTo,omitempty"`
	ReplyToSession string          `json:"replyToSession,omitempty"`
	Properties     json.RawMessage `json:"properties,omitempty"`
	Scheduled      time.Time       `json:"scheduled,omitzero"`
	TimeToLive     time.Duration   `json:"ttl,omitempty"`
	Secret         bool            `json:"secret,omitempty"`
}

// seal makes a payload. It is encrypted whole, as any of it may be secret.
func (l *Local) seal(m *queue.Message) ([]byte, error) {
	e := envelope{m.ID, m.ContentType, m.CorrelationID, m.SessionID, m.Label, m.To, m.ReplyTo, m.ReplyToSession, nil, m.Scheduled, m.TimeToLive, m.Secret}
	if m.Properties.Len() > 0 {
		e.Properties = value.JSON(m.Properties)
	}
	line, err := json.Marshal(&e)
	if err != nil {
		return nil, queue.Invalid("the message cannot be stored: %v", err)
	}
	return l.Key.Seal(slices.Concat(line, []byte("\n"), m.Body)), nil
}

// unseal gives the message of a row that has its payload.
func (l *Local) unseal(row *store.Queued) (*queue.Message, error) {
	data, err := l.Key.Open(row.Payload)
	if err != nil {
		return nil, err
	}
	end := max(slices.Index(data, '\n'), 0)
	var e envelope
	if err := json.Unmarshal(data[:end], &e); err != nil {
		return nil, err
	}
	m := &queue.Message{
		Body: data[end+1:], ID: e.ID, ContentType: e.ContentType, CorrelationID: e.CorrelationID, SessionID: e.SessionID, Label: e.Label,
		To: e.To, ReplyTo: e.ReplyTo, ReplyToSession: e.ReplyToSession, Scheduled: e.Scheduled, TimeToLive: e.TimeToLive, Secret: e.Secret,
		Sequence: int64(row.ID), Enqueued: row.ID.Time(), Deliveries: row.Deliveries, DeadLetterReason: row.Reason, DeadLetterDescription: row.Description,
	}
	if e.Properties != nil {
		properties, _ := value.ParseJSON(e.Properties) // It has just been read as JSON.
		m.Properties, _ = value.AsObject(properties)
	}
	return m, nil
}

// Send implements queue.Queues. A name that has subscriptions is a topic, and any other a queue.
func (l *Local) Send(ctx context.Context, caller queue.Caller, entity string, messages []*queue.Message) (engine.Effect, error) {
	entity = strings.ToLower(entity)
	targets, err := l.subscriptions(ctx, entity)
	if err != nil {
		return engine.Effect{}, storeFailure(err)
	}
	_, known := l.known.Load(entity)
	isNew := len(targets) == 0 && !known
	if len(targets) == 0 {
		targets = map[string]sqlfilter.Filter{entity: nil}
	}
	var rows []store.Queued
	for _, m := range messages {
		payload, err := l.seal(m)
		if err != nil {
			return engine.Effect{}, err
		}
		for path, filter := range targets {
			if filter.Matches(propertiesOf(m)) {
				rows = append(rows, store.Queued{Queue: path, Due: m.Scheduled, Session: m.SessionID, MessageID: m.ID, Sender: runOf(caller), Payload: payload})
			}
		}
	}
	write := func(change *store.Change) {
		if isNew {
			change.AddEntity(store.Entity{Name: entity})
		}
		for _, row := range rows {
			row.ID = l.NewID()
			if row.Due.Before(row.ID.Time()) {
				row.Due = row.ID.Time()
			}
			change.AddQueued(&row)
		}
	}
	return effect(write, func() {
		if isNew {
			l.known.Store(entity, true)
		}
		for path := range targets {
			l.signal(path)
		}
	}), nil
}

// subscriptions returns the filters of a topic's subscriptions, by path. What braid.yaml says goes before what is stored.
func (l *Local) subscriptions(ctx context.Context, topic string) (map[string]sqlfilter.Filter, error) {
	stored, err := l.Store.Subscriptions(ctx, topic)
	configured := l.Config().Queue(topic, "").Subscriptions
	if err != nil || len(stored)+len(configured) == 0 {
		return nil, err
	}
	filters := map[string]sqlfilter.Filter{}
	for _, e := range stored {
		filters[e.Name], _ = sqlfilter.Parse(e.Filter) // It was checked before it was stored.
	}
	for name, settings := range configured {
		filters[queue.Source{Entity: topic, Subscription: name}.Path()] = settings.Filter
	}
	return filters, nil
}

// propertiesOf lets a filter read a message.
func propertiesOf(m *queue.Message) sqlfilter.Properties {
	return func(system bool, name string) (any, bool) {
		if system {
			text := map[string]string{"messageid": m.ID, "correlationid": m.CorrelationID, "sessionid": m.SessionID, "label": m.Label, "subject": m.Label,
				"to": m.To, "replyto": m.ReplyTo, "replytosessionid": m.ReplyToSession, "contenttype": m.ContentType}[name]
			if text == "" {
				return nil, false
			}
			return text, true
		}
		for key, v := range m.Properties.All() {
			if !strings.EqualFold(key, name) {
				continue
			}
			switch v.(type) {
			case nil, string, bool:
				return v, true
			}
			if number, err := decimal.NewFromString(value.Text(v)); err == nil {
				return number, true
			}
			return value.Text(v), true
		}
		return nil, false
	}
}

// newToken returns a lock token: the message's ID, and then random bytes.
func newToken(id store.ID) string {
	token := uuid.New()
	binary.BigEndian.PutUint64(token[:], uint64(id))
	return token.String()
}

// locked finds the message of a settlement.
func (l *Local) locked(ctx context.Context, s queue.Settlement) (*store.Queued, error) {
	if s.LockToken == "" {
		held, err := l.Store.HeldMessages(ctx, runOf(s.Caller))
		if i := slices.IndexFunc(held, func(m store.Queued) bool { return m.MessageID == s.MessageID && m.Holder != 0 }); i >= 0 {
			return &held[i], nil
		}
		return nil, errors.Join(storeFailure(err), queue.LockLost())
	}
	token, err := uuid.Parse(s.LockToken)
	if err != nil {
		return nil, queue.LockLost()
	}
	row, err := l.Store.Queued(ctx, store.ID(binary.BigEndian.Uint64(token[:])))
	if errors.Is(err, store.ErrNotFound) || err == nil && row.Token != token.String() {
		return nil, queue.LockLost()
	}
	return &row, storeFailure(err)
}

// Settle implements queue.Queues.
func (l *Local) Settle(ctx context.Context, s queue.Settlement) (engine.Effect, error) {
	row, err := l.locked(ctx, s)
	switch {
	case err != nil:
		return engine.Effect{}, err
	case s.Action == wire.QueueRenew && row.Holder != 0:
		return engine.Effect{}, nil
	case s.Action == wire.QueueDeadLetter && isDeadLetters(row.Queue):
		return engine.Effect{}, noDeadLetters()
	}
	var changed string
	return effect(func(change *store.Change) { changed = l.carryOut(change, row, s.Verdict) }, func() { l.signal(changed) }), nil
}

func isDeadLetters(path string) bool { return strings.HasSuffix(path, queue.DeadLetterSuffix) }

// carryOut adds a verdict on a message to a change, and returns the queue in which the message is then ready, if any.
func (l *Local) carryOut(change *store.Change, was *store.Queued, v queue.Verdict) (ready string) {
	m, settings := *was, l.settings(was.Queue)
	m.State, m.Holder, m.Token, m.LockedUntil = store.Ready, 0, "", time.Time{}
	if !isDeadLetters(m.Queue) {
		v = limited(v, m.Deliveries, settings.MaxDeliveryCount)
	}
	noteIfReturned(change, was.Holder, was.Taker, v)
	switch {
	case v.Action == wire.QueueComplete:
		change.DeleteQueuedIfUnchanged(was)
		return ""
	case v.Action == wire.QueueRenew:
		m = *was
		m.LockedUntil = time.Now().Add(settings.LockDuration)
	case v.Action == wire.QueueDefer:
		m.State = store.Deferred
	case isDeadLetters(m.Queue) && was.State == store.Locked && was.Holder == 0:
	case isDeadLetters(m.Queue):
		// Dead letters have no delivery limit, so one that its workflow keeps failing on would otherwise spin.
		m.Due = time.Now().Add(settings.LockDuration)
	case v.Action == wire.QueueDeadLetter:
		m.Queue, m.Reason, m.Description = m.Queue+queue.DeadLetterSuffix, v.Reason, v.Description
	}
	change.UpdateQueuedIfUnchanged(was, &m)
	return m.Queue
}

var abandon = queue.Verdict{Action: wire.QueueAbandon}

func (l *Local) giveBackLapsed(ctx context.Context) error {
	rows, err := l.Store.LapsedMessages(ctx, time.Now(), sweepPage)
	if err != nil {
		return err
	}
	var change store.Change
	for i := range rows {
		defer l.signal(l.carryOut(&change, &rows[i], abandon))
	}
	return l.service.commitPage(&change, len(rows))
}

// CloseSession implements queue.Queues. The session's messages that the caller has not settled go back.
func (l *Local) CloseSession(ctx context.Context, caller queue.Caller, source queue.Source, session string) (engine.Effect, error) {
	path := source.Path()
	holder, own, err := l.Store.SessionHolder(ctx, path, session, runOf(caller))
	if err != nil || !own {
		return engine.Effect{}, storeFailure(err)
	}
	held, err := l.Store.HeldMessages(ctx, runOf(caller))
	return effect(func(change *store.Change) {
		for i := range held {
			if held[i].Queue == path && held[i].Session == session {
				l.carryOut(change, &held[i], abandon)
			}
		}
		change.FreeSession(store.Session{Queue: path, Name: session, Holder: holder})
	}, func() { l.signal(path) }), storeFailure(err)
}

// Create implements queue.Manager.
func (l *Local) Create(_ context.Context, source queue.Source, filter *string) error {
	source.DeadLetters = false
	e := store.Entity{Name: source.Path()}
	if _, known := l.known.Load(e.Name); known && filter == nil {
		return nil
	}
	if source.Subscription != "" {
		e.Topic = strings.ToLower(source.Entity)
	}
	var change store.Change
	if filter == nil {
		change.AddEntity(e)
	} else {
		if _, err := sqlfilter.Parse(*filter); err != nil {
			return queue.Invalid("%v", err)
		}
		e.Filter = *filter
		change.SetEntity(e)
	}
	err := l.Store.Commit(&change)
	if err == nil {
		l.known.Store(e.Name, true)
	}
	return storeFailure(err)
}

// Delete implements queue.Manager.
func (l *Local) Delete(_ context.Context, source queue.Source) error {
	source.DeadLetters = false
	var change store.Change
	change.DeleteEntity(source.Path())
	change.DeleteEntity(source.Path() + queue.DeadLetterSuffix)
	defer l.known.Delete(source.Path())
	return storeFailure(l.Store.Commit(&change))
}

// List implements queue.Manager.
func (l *Local) List(ctx context.Context) (names []string, err error) {
	entities, err := l.Store.Entities(ctx)
	for _, e := range entities {
		if e.Topic == "" {
			names = append(names, e.Name)
		}
	}
	return names, storeFailure(err)
}

// Count implements queue.Manager.
func (l *Local) Count(ctx context.Context, source queue.Source) (int64, error) {
	n, err := l.Store.CountQueued(ctx, source.Path())
	return n, storeFailure(err)
}

func notDeferred(sequence int64) error {
	return &wire.Error{Code: "MessageNotFound", Message: fmt.Sprintf("the queue has no deferred message with the sequence number %d", sequence)}
}
