package queue

import (
	"context"
	"errors"
	"maps"
	"sync/atomic"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/braidhost/braid/sdk/wire"
)

const (
	// prefetchTime is how long messages that were fetched ahead may wait for a trigger to ask again, before they go back.
	prefetchTime = 5 * time.Second
	// prefetchBytes is about how much is fetched at once. Credit counts messages, so the sizes of the latest set it.
	prefetchBytes = 8 << 20
	// lookTime is how long an action waits for a first message. The library drops credit that it has
	// not yet sent when a drain begins, so the two cannot simply follow each other.
	lookTime = 250 * time.Millisecond
)

// receiverKey keeps the links of triggers, which fetch ahead, apart from those of actions, which take only what is there.
type receiverKey struct {
	Source
	waits bool
}

// amqpReceiver is a link that receives. A message can be settled only on the link that received it.
type amqpReceiver struct {
	*amqp.Receiver
	conn    *amqpConn
	session *amqp.Session
	key     receiverKey
	broken  atomic.Bool

	// turn is held while receiving, and guards what follows.
	turn chan struct{}
	// credit counts the messages that have been asked for and not yet taken from the link.
	credit int
	// window is the most credit to give.
	window int
	idle   *time.Timer
}

func (c *amqpConn) receiver(ctx context.Context, key receiverKey) (*amqpReceiver, error) {
	ctx, cancel := context.WithTimeout(ctx, amqpTime)
	defer cancel()
	return c.receivers.get(ctx, key, func() (*amqpReceiver, error) { return c.attachReceiver(ctx, key) })
}

func (c *amqpConn) attachReceiver(ctx context.Context, key receiverKey) (*amqpReceiver, error) {
	r := &amqpReceiver{conn: c, key: key, turn: make(chan struct{}, 1), window: 16}
	address := c.address(key.Source)
	if c.rabbit && key.DeadLetters {
		_, name := c.deadLetterRoute(ctx, key.Source)
		address = queueAddress(name)
	}
	open := func() (err error) {
		r.Receiver, r.session, err = attach(ctx, c, func(session *amqp.Session) (*amqp.Receiver, error) {
			return session.NewReceiver(ctx, address, &amqp.ReceiverOptions{Credit: -1, RequestedSenderSettleMode: amqp.SenderSettleModeUnsettled.Ptr()})
		})
		return err
	}
	err := open()
	if c.rabbit && notFound(err) {
		err = c.declare(ctx, key.Source)
		if err == nil {
			err = open()
		}
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (b *amqpBroker) Receive(ctx context.Context, q *Request) ([]*Delivery, error) {
	switch {
	case q.Sessions == wire.SessionsOn:
		return nil, b.cannot("receiving by session")
	case q.Deferred != 0:
		return nil, b.cannot("deferring a message")
	}
	c, err := b.connect(ctx)
	if err != nil {
		return nil, err
	}
	what := "cannot receive from " + q.Path()
	r, err := c.receiver(ctx, receiverKey{q.Source, q.Wait > 0})
	if err != nil {
		return nil, amqpFailure(what, err)
	}
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var messages []*amqp.Message
	if q.Wait > 0 {
		messages, err = r.await(ctx, q.Groups*q.GroupSize, q.Wait)
	} else {
		messages, err = r.look(ctx, q.Groups*q.GroupSize)
	}
	if err != nil {
		r.giveUp()
		return nil, amqpFailure(what, err)
	}
	deliveries := make([]*Delivery, len(messages))
	for i, m := range messages {
		deliveries[i] = fromAMQP(m)
		deliveries[i].Lock = &amqpLock{r, m}
	}
	return deliveries, nil
}

// giveUp ends a link that has failed, which makes the broker take back all that it had delivered on it.
func (r *amqpReceiver) giveUp() {
	r.conn.receivers.forget(r.key, r)
	r.broken.Store(true)
	endSession(r.session)
}

// ask tops the link's credit up to n.
func (r *amqpReceiver) ask(n int) error {
	more := n - r.credit
	if more <= 0 {
		return nil
	}
	r.credit = n
	return r.IssueCredit(uint32(more))
}

// await returns up to n messages as soon as there is one. It asks for the next n before it returns,
// so that they arrive while these are being committed.
func (r *amqpReceiver) await(ctx context.Context, n int, wait time.Duration) ([]*amqp.Message, error) {
	if r.idle != nil {
		r.idle.Stop()
	}
	defer func() { r.idle = time.AfterFunc(prefetchTime, r.stopFetching) }()
	messages, err := r.first(ctx, min(n, r.window), wait)
	if messages == nil {
		return nil, err
	}
	messages = r.arrived(messages, n)
	r.credit -= len(messages)
	largest := 1
	for _, m := range messages {
		largest = max(largest, len(m.GetData()))
	}
	r.window = max(prefetchBytes/largest, 1)
	return messages, r.ask(min(n, r.window))
}

// first asks for n messages, and returns the first if it comes within wait.
func (r *amqpReceiver) first(ctx context.Context, n int, wait time.Duration) ([]*amqp.Message, error) {
	if err := r.ask(n); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	m, err := r.Receive(ctx, nil)
	switch {
	case err == nil:
		return []*amqp.Message{m}, nil
	case errors.Is(err, ctx.Err()):
		return nil, nil
	}
	return nil, err
}

// look returns up to n of the messages that the broker has now.
func (r *amqpReceiver) look(ctx context.Context, n int) ([]*amqp.Message, error) {
	messages, err := r.first(ctx, n, lookTime)
	if err != nil {
		return nil, err
	}
	return r.drain(messages)
}

// arrived adds what has already arrived to messages, up to n in all.
func (r *amqpReceiver) arrived(messages []*amqp.Message, n int) []*amqp.Message {
	for len(messages) < n {
		m := r.Prefetched()
		if m == nil {
			break
		}
		messages = append(messages, m)
	}
	return messages
}

// drain leaves the link without credit, and adds what has arrived to messages.
// It takes no context, as a drain that was cut short would leave the credit unknown.
func (r *amqpReceiver) drain(messages []*amqp.Message) ([]*amqp.Message, error) {
	ctx, cancel := context.WithTimeout(context.Background(), amqpTime)
	defer cancel()
	if err := r.DrainCredit(ctx, nil); err != nil {
		return nil, err
	}
	messages = r.arrived(messages, r.credit)
	r.credit = 0
	return messages, nil
}

// stopFetching gives back what was fetched ahead for a trigger that has stopped asking.
func (r *amqpReceiver) stopFetching() {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	default:
		return
	}
	messages, err := r.drain(nil)
	for _, m := range messages {
		err = errors.Join(err, r.ReleaseMessage(context.Background(), m))
	}
	if err != nil {
		r.giveUp()
	}
}

// amqpLock lasts as long as its link.
type amqpLock struct {
	link    *amqpReceiver
	message *amqp.Message
}

func (l *amqpLock) Settle(ctx context.Context, v Verdict) error {
	switch v.Action {
	case wire.QueueComplete:
		return l.link.AcceptMessage(ctx, l.message)
	case wire.QueueDeadLetter:
		return l.deadLetter(ctx, v)
	}
	return l.link.ModifyMessage(ctx, l.message, &amqp.ModifyMessageOptions{DeliveryFailed: true})
}

func (l *amqpLock) deadLetter(ctx context.Context, v Verdict) error {
	c := l.link.conn
	if !c.rabbit {
		return l.link.RejectMessage(ctx, l.message, &amqp.Error{Condition: amqp.ErrCondInternalError, Description: v.Reason + ": " + v.Description})
	}
	why := amqp.Annotations{reasonAnnotation: v.Reason, descriptionAnnotation: v.Description}
	routed, name := c.deadLetterRoute(ctx, l.link.key.Source)
	if routed {
		return l.link.ModifyMessage(ctx, l.message, &amqp.ModifyMessageOptions{DeliveryFailed: true, UndeliverableHere: true, Annotations: why})
	}
	// RabbitMQ would drop the message, as its queue names nowhere for dead letters to go.
	m := l.message
	letter := &amqp.Message{
		Header: &amqp.MessageHeader{Durable: true}, Annotations: amqp.Annotations{}, Properties: m.Properties,
		ApplicationProperties: m.ApplicationProperties, Data: m.Data, Value: m.Value, Sequence: m.Sequence,
	}
	maps.Copy(letter.Annotations, m.Annotations)
	maps.Copy(letter.Annotations, why)
	if err := c.send(ctx, name, letter); err != nil {
		return errors.Join(err, l.Release(ctx))
	}
	return l.link.AcceptMessage(ctx, m)
}

func (l *amqpLock) Release(ctx context.Context) error { return l.link.ReleaseMessage(ctx, l.message) }

// Due is true only once the link is gone, and so Renew always fails.
func (l *amqpLock) Due() bool {
	select {
	case <-l.link.conn.Done():
		return true
	default:
		return l.link.broken.Load()
	}
}

func (l *amqpLock) Renew(context.Context) error { return LockLost() }
