package queues

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/braidhost/braid/host/data/schedule"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/plugin/capability/queue"
	"github.com/braidhost/braid/host/store"
	"github.com/braidhost/braid/sdk/wire"
)

// remote is the queues of a broker. Each message that it hands out has a row among the store's deliveries.
type remote struct {
	*Options
	queue.Manager
	service *Service
	broker  queue.Broker
	locks
}

func newRemote(s *Service, broker queue.Broker) *remote {
	r := &remote{Options: &s.options, Manager: broker, service: s, broker: broker}
	r.held, r.load, r.sessions = map[string][]*heldLock{}, map[queue.Source]int{}, map[openSession]bool{}
	r.unsettled, r.workers = map[openSession]int{}, make(chan struct{}, lockWorkers)
	return r
}

// Send implements queue.Queues. It cannot wait for the step's commit, so a crash may make it send twice.
func (r *remote) Send(ctx context.Context, _ queue.Caller, entity string, messages []*queue.Message) (engine.Effect, error) {
	return engine.Effect{}, r.broker.Send(ctx, entity, messages)
}

// nameBytes is the part of a lock token that names a delivery. The rest counts its holders.
const nameBytes = 12

// where names a source among those of all brokers.
func (r *remote) where(source queue.Source) string { return r.broker.Name() + " " + source.Path() }

func (r *remote) name(source queue.Source, identity string) string {
	sum := sha256.Sum256([]byte(r.where(source) + "\n" + identity))
	return hex.EncodeToString(sum[:nameBytes])
}

func tokenOf(d *store.Delivery) string {
	name, _ := hex.DecodeString(d.Name) // It was made by remote.name.
	return uuid.UUID(binary.BigEndian.AppendUint32(name, uint32(d.Count))).String()
}

// arrival is a delivery that is to be handed out: its row as it was, and as it will be.
type arrival struct {
	*queue.Delivery
	was, row store.Delivery
	// again is true for a message that an earlier attempt at the same action has locked already.
	again bool
}

// Receive implements queue.Queues.
func (r *remote) Receive(ctx context.Context, q *queue.Request) (*queue.Batch, error) {
	for {
		if wait, err := r.mustWait(ctx, q); wait || err != nil {
			schedule.Sleep(ctx, min(q.Wait, lookEveryShared))
			return &queue.Batch{}, err
		}
		deliveries, err := r.broker.Receive(ctx, q)
		if err != nil || len(deliveries) == 0 {
			return &queue.Batch{}, err
		}
		batch, err := r.sort(ctx, q, deliveries)
		if err == nil && q.Caller.Run != "" {
			err = r.service.lockNow(batch, runOf(q.Caller))
		}
		if err == nil && len(batch.Groups) > 0 || err != nil && !errors.Is(err, store.ErrConflict) {
			return batch, storeFailure(err)
		}
	}
}

// mustWait reports whether a trigger must leave its messages with the broker for now.
func (r *remote) mustWait(ctx context.Context, q *queue.Request) (bool, error) {
	if q.Session != "" && r.hasSession(openSession{q.Source, q.Session}) {
		holder, own, err := r.Store.SessionHolder(ctx, r.where(q.Source), q.Session, runOf(q.Caller))
		if holder != 0 && !own && q.Caller.Run != "" {
			return true, sessionBusy()
		}
		return !own, storeFailure(err)
	}
	return q.Caller.Run == "" && r.full(q.Source), nil
}

// sort makes a batch of the deliveries that are new, and sees to the others.
func (r *remote) sort(ctx context.Context, q *queue.Request, deliveries []*queue.Delivery) (*queue.Batch, error) {
	names := make([]string, len(deliveries))
	for i, d := range deliveries {
		names[i] = r.name(q.Source, d.Identity)
	}
	rows, err := r.Store.Deliveries(ctx, names)
	// A broker that has sessions gives the messages of one at a time.
	var session store.Session
	var ownSession bool
	if err == nil && q.Sessions == wire.SessionsOn && !q.DeadLetters {
		session = store.Session{Queue: r.where(q.Source), Name: deliveries[0].SessionID}
		session.Holder, ownSession, err = r.Store.SessionHolder(ctx, session.Queue, session.Name, runOf(q.Caller))
	}
	fresh, inBatch := groups[*arrival]{request: q}, map[string]*arrival{}
	for i, d := range deliveries {
		if err != nil {
			r.release(d.Lock)
			continue
		}
		a := r.recognise(q, d, names[i], rows[names[i]], inBatch)
		if a != nil && (session.Holder != 0 && !ownSession || !fresh.add(a, session.Name)) {
			r.release(d.Lock)
		}
	}
	if len(fresh.all) == 0 {
		r.keepSession(q.Source, session.Name)
		return &queue.Batch{}, err
	}
	return r.batch(q, fresh.all, session), nil
}

// recognise returns the arrival of a delivery that is to be handed out. It sees to any other itself, and returns nil.
func (r *remote) recognise(q *queue.Request, d *queue.Delivery, name string, was store.Delivery, inBatch map[string]*arrival) *arrival {
	a := &arrival{Delivery: d, was: was, row: store.Delivery{Name: name, MessageID: d.ID, Count: 1, Taker: q.Caller.TrackingID}}
	// same is whether this is surely the message that the row is about. To take another for it would lose that other.
	same := d.Certainty == queue.Unique || d.Certainty == queue.Named && d.Redelivered
	// A message that a run holds has never been settled, so the broker must bring it again once its lock is gone.
	orphan := d.Redelivered && !r.Shared && !r.holds(name)
	switch state, twin := wire.QueueAction(was.State), inBatch[name]; {
	case twin != nil && same:
		r.release(d.Lock) // It is recognised when it comes again, by which time its twin has a row.
		return nil
	case twin != nil || was.State == store.Locked && !same && !orphan:
		a.was, a.row.Name = store.Delivery{}, r.name(q.Source, rand.Text())
	case was.State == store.Locked && was.Taker != "" && was.Taker == q.Caller.TrackingID:
		a.row, a.again = was, true
	case was.State == store.Locked:
		r.keep(q.Source, d, was)
		return nil
	case state == wire.QueueAbandon && d.Redelivered, state == wire.QueueDefer && q.Deferred != 0:
		a.row.Count = was.Count + 1
		if same && was.Taker == "" {
			d.EarlierRun = int64(was.Holder)
		}
	case same && (state == wire.QueueComplete || state == wire.QueueDefer || state == wire.QueueDeadLetter && d.Redelivered):
		// A dead letter that arrives for the first time has been sent again on purpose.
		r.settle(d.Lock, verdictOf(&was))
		return nil
	}
	err := d.Unreadable
	if err == nil && len(d.Body) > queue.MaxBody {
		err = fmt.Errorf("the body has %d bytes, and the limit is %d", len(d.Body), queue.MaxBody)
	}
	if err == nil || q.DeadLetters {
		err = q.Read(&d.Message)
	}
	if err != nil && !q.DeadLetters {
		r.settle(d.Lock, unreadable(err))
		return nil
	}
	settings := r.Config().Queue(q.Entity, q.Subscription)
	if !d.Limited && !q.DeadLetters {
		a.row.Most = settings.MaxDeliveryCount
	}
	d.Deliveries, d.LockToken, d.LockedUntil = max(d.Deliveries, a.row.Count), tokenOf(&a.row), time.Now().Add(settings.LockDuration)
	inBatch[a.row.Name] = a
	return a
}

func verdictOf(d *store.Delivery) queue.Verdict {
	return queue.Verdict{Action: wire.QueueAction(d.State), Reason: d.Reason, Description: d.Description}
}

func setVerdict(d *store.Delivery, v queue.Verdict) {
	v = limited(v, d.Count, d.Most)
	d.State, d.Reason, d.Description = string(v.Action), v.Reason, v.Description
}

// batch returns the batch whose effect records the arrivals, and then tells the broker.
func (r *remote) batch(q *queue.Request, arrivals [][]*arrival, session store.Session) *queue.Batch {
	batch := &queue.Batch{Groups: make([][]*queue.Message, len(arrivals))}
	for i, group := range arrivals {
		for _, a := range group {
			batch.Groups[i] = append(batch.Groups[i], &a.Message)
		}
	}
	batch.Effect.Write = func(change any, starts []engine.Start) {
		eachStart(starts, len(arrivals), func(i int, start engine.Start) {
			if session.Name != "" && session.Holder == 0 {
				change.(*store.Change).HoldSessionIfFree(store.Session{Queue: session.Queue, Name: session.Name, Holder: store.ID(start.Holder)}, &store.Queued{})
			}
			for _, a := range arrivals[i] {
				a.record(change.(*store.Change), q, start)
			}
		})
	}
	batch.Effect.Done = func(committed bool) {
		for _, a := range slices.Concat(arrivals...) {
			switch {
			case !committed || a.row.State == "":
				// If the commit was stored after all, the message is recognised when it comes again.
				r.release(a.Lock)
			case a.row.State == store.Locked:
				r.keep(q.Source, a.Delivery, a.row)
			default:
				r.settle(a.Lock, verdictOf(&a.row))
			}
		}
		r.keepSession(q.Source, session.Name)
	}
	if q.Lock || session.Name != "" {
		batch.Effect.RunEnded = r.service.sweepSoon
	}
	return batch
}

func (a *arrival) record(change *store.Change, q *queue.Request, start engine.Start) {
	if a.again {
		return
	}
	a.row.State, a.row.Holder, a.row.Received = store.Locked, store.ID(start.Holder), time.Now()
	switch {
	case start.Fault != nil && !q.DeadLetters:
		setVerdict(&a.row, unreadable(start.Fault))
	case start.Fault == nil && !q.Lock:
		setVerdict(&a.row, queue.Verdict{Action: wire.QueueComplete})
	}
	change.SetDeliveryIfUnchanged(&a.was, &a.row)
}

// locked finds the row of a settlement.
func (r *remote) locked(ctx context.Context, s queue.Settlement) (*store.Delivery, error) {
	if s.LockToken == "" {
		held, err := r.Store.HeldDeliveries(ctx, runOf(s.Caller))
		if i := slices.IndexFunc(held, func(d store.Delivery) bool { return d.MessageID == s.MessageID }); i >= 0 {
			return &held[i], nil
		}
		return nil, errors.Join(storeFailure(err), queue.LockLost())
	}
	token, _ := uuid.Parse(s.LockToken) // Other text matches no row.
	name := hex.EncodeToString(token[:nameBytes])
	rows, err := r.Store.Deliveries(ctx, []string{name})
	if row := rows[name]; row.State == store.Locked && tokenOf(&row) == token.String() {
		return &row, nil
	}
	return nil, errors.Join(storeFailure(err), queue.LockLost())
}

// Settle implements queue.Queues. The broker need not be there: the verdict is stored, and carried out when it is.
func (r *remote) Settle(ctx context.Context, s queue.Settlement) (engine.Effect, error) {
	if err := r.broker.Supports(s.Action); err != nil {
		return engine.Effect{}, err
	}
	was, err := r.locked(ctx, s)
	if err != nil || s.Action == wire.QueueRenew {
		return engine.Effect{}, err
	}
	row := *was
	setVerdict(&row, s.Verdict)
	return effect(func(change *store.Change) {
		change.SetDeliveryIfUnchanged(was, &row)
		noteIfReturned(change, was.Holder, was.Taker, s.Verdict)
	}, func() { r.follow(&row) }), nil
}

// CloseSession implements queue.Queues.
func (r *remote) CloseSession(ctx context.Context, caller queue.Caller, source queue.Source, session string) (engine.Effect, error) {
	holder, own, err := r.Store.SessionHolder(ctx, r.where(source), session, runOf(caller))
	if err != nil || !own {
		return engine.Effect{}, storeFailure(err)
	}
	free := func(change *store.Change) {
		change.FreeSession(store.Session{Queue: r.where(source), Name: session, Holder: holder})
	}
	return effect(free, r.service.sweepSoon), nil
}

// abandonLapsed stores, for each message whose holder has ended without settling it, that it goes back.
func (s *Service) abandonLapsed(ctx context.Context) error {
	rows, err := s.options.Store.LapsedDeliveries(ctx, sweepPage)
	if err != nil {
		return err
	}
	var change store.Change
	for _, was := range rows {
		row := was
		setVerdict(&row, abandon)
		change.SetDeliveryIfUnchanged(&was, &row)
		noteIfReturned(&change, was.Holder, was.Taker, abandon)
	}
	return s.commitPage(&change, len(rows))
}
