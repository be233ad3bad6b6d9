// Package queues keeps the local queues, and the record of what became of brokers' messages.
//
// The store decides everything. A message is taken in the commit that creates its run, and a verdict on it is
// part of the commit of the step that gave it. For a local queue that is all there is to do. A broker is told
// afterwards, and told again if it delivers the message again, so a crash in between changes nothing.
//
// A run's lock has no time limit: it lasts until the run settles the message or ends. One sweep finds the
// locks whose runs have ended, on any node and after any restart. A run's end only makes it come sooner.
package queues

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/schedule"
	"github.com/braidhost/braid/host/data/secret"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/plugin/capability/queue"
	"github.com/braidhost/braid/host/store"
	"github.com/braidhost/braid/sdk/wire"
)

const (
	sweepEvery = time.Second
	sweepPage  = 256
	// memoryTime is how long a broker's settled message is recognised. It must outlast any outage of Braid or the broker.
	memoryTime = 30 * 24 * time.Hour
)

// Options wires a service.
type Options struct {
	Store  *store.Store
	Key    *secret.Key
	Config func() *config.Config
	NewID  func() store.ID
	Log    *slog.Logger
	// Shared is true when other nodes may use the same store.
	Shared bool
}

// Service is safe for concurrent use. It does nothing until it is first used.
type Service struct {
	options Options
	local   *Local
	nudge   chan struct{}
	life    context.Context
	stop    context.CancelFunc
	begin   sync.Once
	sweeper sync.WaitGroup

	mu      sync.Mutex
	remotes map[string]*remote
}

// New returns a service.
func New(options Options) *Service {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	s := &Service{options: options, nudge: make(chan struct{}, 1), remotes: map[string]*remote{}}
	s.life, s.stop = context.WithCancel(context.Background())
	s.local = &Local{Options: &s.options, service: s, watched: map[string]chan struct{}{}}
	return s
}

// Local returns the queues in the store.
func (s *Service) Local() *Local {
	s.begin.Do(func() { s.sweeper.Go(s.keepSweeping) })
	return s.local
}

// OpenQueues returns the queues behind a connection. Brokers are pooled by connection, so they outlive a change of configuration.
func (s *Service) OpenQueues(connection string, dial queue.Dialer) (queue.Queues, error) {
	local := s.Local()
	if strings.EqualFold(connection, "local:") {
		return local, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.remotes[connection] == nil {
		broker, err := queue.NewBroker(connection, dial)
		if err != nil {
			return nil, err
		}
		s.remotes[connection] = newRemote(s, broker)
	}
	return s.remotes[connection], nil
}

// Close gives back what runs that have ended still hold, tells the brokers what they have yet to hear, and leaves them.
func (s *Service) Close() error {
	s.stop()
	s.sweeper.Wait()
	for _, r := range s.allRemotes() {
		r.close()
	}
	return nil
}

func (s *Service) allRemotes() (all []*remote) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.remotes {
		all = append(all, r)
	}
	return all
}

// sweepSoon does not block.
func (s *Service) sweepSoon() {
	select {
	case s.nudge <- struct{}{}:
	default:
	}
}

func (s *Service) keepSweeping() {
	forgetAt, reported := time.Now().Add(time.Hour), false
	for s.life.Err() == nil {
		began := time.Now()
		err := s.sweep(s.life)
		if err != nil && !reported && s.life.Err() == nil {
			s.options.Log.Error("the store failed; trying again", "while", "giving messages back", "error", err)
		}
		reported = err != nil
		// A sweep looks at every lock. However many there are, and however often runs end, it gets a small share of the time.
		schedule.Sleep(s.life, min(10*time.Since(began), 5*sweepEvery))
		if time.Now().After(forgetAt) {
			forgetAt = time.Now().Add(time.Hour)
			s.sweeper.Go(func() { _ = s.options.Store.DeleteDeliveries(s.life, time.Now().Add(-memoryTime)) }) // There is a next time.
		}
		select {
		case <-s.nudge:
		case <-time.After(sweepEvery):
		case <-s.life.Done():
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), sweepEvery)
	defer cancel()
	_ = s.sweep(ctx) // The next start does what this leaves.
}

// sweep gives back the messages, and then the sessions, whose holders have ended.
func (s *Service) sweep(ctx context.Context) error {
	err := errors.Join(s.local.giveBackLapsed(ctx), s.abandonLapsed(ctx), s.freeSessions(ctx))
	for _, r := range s.allRemotes() {
		err = errors.Join(err, r.attend(ctx))
	}
	return err
}

// commitPage commits what a sweep has made of one page, and asks for another sweep if there may be more to do.
func (s *Service) commitPage(change *store.Change, rows int) error {
	err := s.options.Store.Commit(change)
	if rows == sweepPage || errors.Is(err, store.ErrConflict) {
		s.sweepSoon()
	}
	if errors.Is(err, store.ErrConflict) {
		return nil
	}
	return err
}

func (s *Service) freeSessions(ctx context.Context) error {
	sessions, err := s.options.Store.SessionsOfEnded(ctx, sweepPage)
	if err != nil {
		return err
	}
	var change store.Change
	for _, session := range sessions {
		change.FreeSession(session)
		defer s.local.signal(session.Queue)
	}
	return s.commitPage(&change, len(sessions))
}

// effect returns the effect of writes that need nothing from a trigger's events.
func effect(write func(*store.Change), committed func()) engine.Effect {
	return engine.Effect{
		Write: func(change any, _ []engine.Start) { write(change.(*store.Change)) },
		Done: func(ok bool) {
			if ok {
				committed()
			}
		},
	}
}

// Apply commits an effect on its own, for a caller that has no step.
func (s *Service) Apply(e engine.Effect, starts ...engine.Start) error {
	var change store.Change
	effects := engine.Effects{e}
	effects.Write(&change, starts)
	err := s.options.Store.Commit(&change)
	effects.Done(err == nil)
	return err
}

// lockNow commits the one group of a batch as the holder's. An action's messages are locked apart from its step,
// as to lose them to another receiver would otherwise cost the run its commit.
func (s *Service) lockNow(batch *queue.Batch, holder store.ID) error {
	if len(batch.Groups) == 0 {
		return nil
	}
	err := s.Apply(batch.Effect, engine.Start{Token: "0", Holder: int64(holder)})
	batch.Effect = engine.Effect{RunEnded: s.sweepSoon}
	return err
}

// eachStart calls visit for each start whose token names one of n groups, at most once for a group.
func eachStart(starts []engine.Start, n int, visit func(group int, start engine.Start)) {
	seen := make([]bool, n)
	for _, start := range starts {
		if i, err := strconv.Atoi(start.Token); err == nil && 0 <= i && i < n && !seen[i] {
			seen[i] = true
			visit(i, start)
		}
	}
}

func runOf(caller queue.Caller) store.ID {
	id, _ := store.ParseName(caller.Run)
	return id
}

func unreadable(err error) queue.Verdict {
	return queue.Verdict{Action: wire.QueueDeadLetter, Reason: queue.ReasonUnreadable, Description: err.Error()}
}

// limited turns giving a message back into dead-lettering it, once it has been delivered as often as it may be.
func limited(v queue.Verdict, deliveries, most int) queue.Verdict {
	if v.Action != wire.QueueAbandon || most == 0 || deliveries < most {
		return v
	}
	return queue.Verdict{Action: wire.QueueDeadLetter, Reason: queue.ReasonDeliveries,
		Description: "Message could not be consumed after " + strconv.Itoa(deliveries) + " delivery attempts."}
}

// noteIfReturned keeps an operator from repeating a run whose message the queue has back. taker is empty for a trigger.
func noteIfReturned(change *store.Change, holder store.ID, taker string, v queue.Verdict) {
	if holder > 0 && (v.Action == wire.QueueAbandon || v.Action == wire.QueueDeadLetter) {
		change.NoteReturned(holder, taker != "")
	}
}

func storeFailure(err error) error {
	if err == nil || errors.As(err, new(*wire.Error)) {
		return err
	}
	return queue.Unavailable("the store failed", err)
}

func sessionBusy() error {
	return &wire.Error{Code: "SessionCannotBeLocked", Message: "another run has the session", Retryable: true}
}

func noDeadLetters() error { return queue.Invalid("a dead letter cannot be dead-lettered again") }
