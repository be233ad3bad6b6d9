package queues

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/plugin/capability/queue"
	"github.com/braidhost/braid/host/store"
	"github.com/braidhost/braid/sdk/wire"
)

// Summary is how a local queue or subscription stands.
type Summary struct {
	Name                                            string
	Ready, Locked, Scheduled, Deferred, DeadLetters int
	// Oldest is since when the first ready message has waited, or zero.
	Oldest time.Time
}

// Age is how long the first ready message has waited.
func (s *Summary) Age() time.Duration {
	if s.Oldest.IsZero() {
		return 0
	}
	return max(time.Since(s.Oldest), 0)
}

// Exists reports whether a queue or subscription has been used or made.
func (l *Local) Exists(ctx context.Context, source queue.Source) (bool, error) {
	source.DeadLetters = false
	entities, err := l.Store.Entities(ctx)
	_, configured := l.Config().Queue(source.Entity, "").Subscriptions[strings.ToLower(source.Subscription)]
	return configured || slices.ContainsFunc(entities, func(e store.Entity) bool { return e.Name == source.Path() }), err
}

// Summaries returns those of all local queues and subscriptions, by name. It does not count as using the service.
func (s *Service) Summaries(ctx context.Context) ([]*Summary, error) {
	l := s.local
	entities, err := l.Store.Entities(ctx)
	if err != nil {
		return nil, err
	}
	depths, err := l.Store.Depths(ctx, l.NewID().Time())
	all := map[string]*Summary{}
	named := func(name string) *Summary {
		if all[name] == nil {
			all[name] = &Summary{Name: name}
		}
		return all[name]
	}
	for _, e := range entities {
		named(e.Name)
	}
	for topic, settings := range l.Config().Queues {
		for name := range settings.Subscriptions {
			named(queue.Source{Entity: topic, Subscription: name}.Path())
		}
	}
	for _, d := range depths {
		name, dead := strings.CutSuffix(d.Queue, queue.DeadLetterSuffix)
		switch s := named(name); {
		case dead:
			s.DeadLetters += d.Count
		case d.State == store.Locked:
			s.Locked += d.Count
		case d.State == store.Deferred:
			s.Deferred += d.Count
		case !d.Due:
			s.Scheduled += d.Count
		default:
			s.Ready, s.Oldest = d.Count, d.Oldest
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b *Summary) int { return cmp.Compare(a.Name, b.Name) }), err
}

// Peeked is a message as an operator sees it.
type Peeked struct {
	queue.Message
	// State is ready, scheduled, locked or deferred.
	State string
	// Size is that of the whole body, of which Message has only the start.
	Size int
	// Sender is the run that sent it, or 0, and Runs those that it has been handed to.
	Sender store.ID
	Runs   []store.ID
}

// endOfTime is later than any message is due.
var endOfTime = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)

// Peek returns the first messages of a source, in any state, and changes nothing. Each has at most bodyBytes of its body.
func (l *Local) Peek(ctx context.Context, source queue.Source, limit, bodyBytes int) ([]Peeked, error) {
	var rows []store.Queued
	for _, state := range []string{store.Locked, store.Ready, store.Deferred} {
		page, err := l.Store.QueueHead(ctx, source.Path(), state, endOfTime, limit)
		if err != nil {
			return nil, err
		}
		rows = append(rows, page...)
	}
	slices.SortFunc(rows, func(a, b store.Queued) int { return cmp.Or(a.Due.Compare(b.Due), cmp.Compare(a.ID, b.ID)) })
	var peeked []Peeked
	for _, row := range rows[:min(len(rows), limit)] {
		if err := l.fetch(ctx, &row); errors.Is(err, store.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		m, err := l.unseal(&row)
		if err != nil {
			m = &queue.Message{ID: row.MessageID, Sequence: int64(row.ID), Enqueued: row.ID.Time(), DeadLetterReason: queue.ReasonUnreadable, DeadLetterDescription: err.Error()}
		}
		p := Peeked{Message: *m, State: row.State, Size: len(m.Body), Sender: row.Sender, Runs: row.Runs}
		p.Body = slices.Clone(m.Body[:min(len(m.Body), bodyBytes)])
		if m.Secret {
			p.Message = queue.Message{Body: []byte(value.Sanitized), ContentType: "text/plain", Sequence: m.Sequence, Enqueued: m.Enqueued,
				Scheduled: m.Scheduled, Deliveries: m.Deliveries, DeadLetterReason: m.DeadLetterReason}
		}
		if row.State == store.Ready && !source.DeadLetters && row.Due.After(time.Now()) {
			p.State = "scheduled"
		}
		peeked = append(peeked, p)
	}
	return peeked, nil
}

// Redrive moves dead letters to the end of their queue, with their deliveries uncounted, and returns how many.
// With a sequence number it moves that one alone, and otherwise all that are dead letters now.
func (l *Local) Redrive(ctx context.Context, source queue.Source, sequence int64) (moved int, err error) {
	source.DeadLetters = false
	path, began := source.Path(), l.NewID().Time()
	for {
		rows, err := l.deadLetters(ctx, path+queue.DeadLetterSuffix, sequence, began)
		if err != nil || len(rows) == 0 {
			return moved, err
		}
		var change store.Change
		for _, was := range rows {
			m := was
			m.Queue, m.Due, m.Deliveries, m.Reason, m.Description = path, l.NewID().Time(), 0, "", ""
			change.UpdateQueuedIfUnchanged(&was, &m)
		}
		err = l.Store.CommitAudited(ctx, &change)
		if errors.Is(err, store.ErrConflict) {
			continue
		} else if err != nil {
			return moved, err
		}
		moved += len(rows)
		l.signal(path)
		if sequence != 0 {
			return moved, nil
		}
	}
}

// deadLetters returns the next to redrive. One that has been redriven is due after began, so it is not taken twice.
func (l *Local) deadLetters(ctx context.Context, path string, sequence int64, began time.Time) ([]store.Queued, error) {
	if sequence == 0 {
		return l.Store.QueueHead(ctx, path, store.Ready, began, sweepPage)
	}
	row, err := l.Store.Queued(ctx, store.ID(sequence))
	if errors.Is(err, store.ErrNotFound) || err == nil && (row.Queue != path || row.State != store.Ready) {
		return nil, nil
	}
	return []store.Queued{row}, err
}

// SendNow sends messages for a caller that is no workflow, and returns once they are stored.
func (l *Local) SendNow(ctx context.Context, source queue.Source, messages []*queue.Message) error {
	if err := queue.Prepare(source, "", messages); err != nil {
		return err
	}
	e, err := l.Send(ctx, queue.Caller{}, source.Entity, messages)
	if err != nil {
		return err
	}
	var change store.Change
	effects := engine.Effects{e}
	effects.Write(&change, nil)
	err = l.Store.CommitAudited(ctx, &change)
	effects.Done(err == nil)
	return storeFailure(err)
}

// ReceiveNow takes one message for a caller that is no workflow, or returns nil after wait.
// With lock it is locked for the queue's lock time, and otherwise deleted.
func (l *Local) ReceiveNow(ctx context.Context, source queue.Source, lock bool, wait time.Duration) (*queue.Message, error) {
	if err := l.Create(ctx, source, nil); err != nil {
		return nil, err
	}
	batch, err := l.take(ctx, &queue.Request{Source: source, Groups: 1, GroupSize: 1, Lock: lock, Wait: wait, Read: func(*queue.Message) error { return nil }})
	if err != nil || len(batch.Groups) == 0 {
		return nil, storeFailure(err)
	}
	return batch.Groups[0][0], nil
}

// SettleNow settles a message of source that ReceiveNow has locked.
func (l *Local) SettleNow(ctx context.Context, source queue.Source, lockToken string, action wire.QueueAction) error {
	row, err := l.locked(ctx, queue.Settlement{LockToken: cmp.Or(lockToken, "none")})
	if err != nil {
		return err
	}
	if row.Queue != source.Path() || row.Holder != 0 {
		return queue.LockLost()
	}
	var change store.Change
	defer l.signal(l.carryOut(&change, row, queue.Verdict{Action: action}))
	if err := l.Store.Commit(&change); !errors.Is(err, store.ErrConflict) {
		return storeFailure(err)
	}
	return queue.LockLost()
}
