package queue

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/braidhost/braid/sdk/wire"
)

// amqpTime bounds each exchange with a broker that has gone silent.
const amqpTime = 30 * time.Second

// amqpBroker speaks AMQP 1.0.
type amqpBroker struct {
	unmanaged
	url  *url.URL
	dial Dialer

	// turn is a lock that a caller can give up waiting for. It guards current, and is held while connecting.
	turn    chan struct{}
	current *amqpConn
}

// amqpConn is one connection and its links. Each link has a session of its own, as a link's error may end its session.
type amqpConn struct {
	*amqp.Conn
	// rabbit is true for RabbitMQ, whose addresses and management are known.
	rabbit bool

	senders   links[string, amqpSender]
	receivers links[receiverKey, amqpReceiver]
}

type amqpSender struct {
	*amqp.Sender
	session *amqp.Session
	topic   bool
}

func newAMQP(connection string, dial Dialer) (Broker, error) {
	u, err := url.Parse(connection)
	if err != nil || u.Hostname() == "" || u.RawQuery != "" {
		return nil, invalidConnection("write it like amqps://user:password@host:5671/vhost")
	}
	return &amqpBroker{unmanaged: "an AMQP broker", url: u, dial: dial, turn: make(chan struct{}, 1)}, nil
}

func (b *amqpBroker) Name() string { return "amqp://" + strings.ToLower(b.url.Host) + b.url.Path }

func (b *amqpBroker) connect(ctx context.Context) (*amqpConn, error) {
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if b.current != nil {
		select {
		case <-b.current.Done():
		default:
			return b.current, nil
		}
	}
	ctx, cancel := context.WithTimeout(ctx, amqpTime)
	defer cancel()
	conn, err := b.open(ctx)
	if err != nil {
		return nil, Unavailable("cannot connect to the broker at "+b.url.Host, err)
	}
	b.current = &amqpConn{Conn: conn, rabbit: conn.Properties()["product"] == "RabbitMQ"}
	return b.current, nil
}

func (b *amqpBroker) open(ctx context.Context) (*amqp.Conn, error) {
	secure, port := b.url.Scheme == "amqps", "5672"
	if secure {
		port = "5671"
	}
	socket, err := b.dial(ctx, "tcp", net.JoinHostPort(b.url.Hostname(), cmp.Or(b.url.Port(), port)))
	if err != nil {
		return nil, err
	}
	if secure {
		socket = tls.Client(socket, &tls.Config{ServerName: b.url.Hostname()})
	}
	options := &amqp.ConnOptions{HostName: b.url.Hostname(), SASLType: amqp.SASLTypeAnonymous(), IdleTimeout: amqpTime}
	if password, ok := b.url.User.Password(); ok {
		options.SASLType = amqp.SASLTypePlain(b.url.User.Username(), password)
	}
	if vhost := strings.TrimPrefix(b.url.Path, "/"); vhost != "" {
		options.HostName = "vhost:" + vhost
	}
	conn, err := amqp.NewConn(ctx, socket, options)
	if err != nil {
		_ = socket.Close() // The library may have closed it.
	}
	return conn, err
}

// attach makes a link on a new session.
func attach[Link any](ctx context.Context, c *amqpConn, open func(*amqp.Session) (Link, error)) (link Link, session *amqp.Session, err error) {
	session, err = c.NewSession(ctx, nil)
	if err != nil {
		return link, nil, err
	}
	link, err = open(session)
	if err != nil {
		endSession(session)
	}
	return link, session, err
}

func endSession(session *amqp.Session) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = session.Close(ctx) // It is being given up, and may have ended already.
}

// attachSender makes the link to a queue or topic. On RabbitMQ that is a queue, or else an exchange, or else a new queue.
func (c *amqpConn) attachSender(ctx context.Context, entity string) (*amqpSender, error) {
	s := &amqpSender{}
	to := func(address string) (err error) {
		s.Sender, s.session, err = attach(ctx, c, func(session *amqp.Session) (*amqp.Sender, error) {
			return session.NewSender(ctx, address, &amqp.SenderOptions{SettlementMode: amqp.SenderSettleModeUnsettled.Ptr()})
		})
		return err
	}
	err := to(c.address(Source{Entity: entity}))
	if c.rabbit && notFound(err) {
		err = to(exchangeAddress(entity))
		s.topic = err == nil
	}
	if c.rabbit && notFound(err) {
		err = c.declare(ctx, Source{Entity: entity})
		if err == nil {
			err = to(queueAddress(entity))
		}
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// address returns where a source's messages are. Brokers other than RabbitMQ are given the names of Service Bus.
func (c *amqpConn) address(source Source) string {
	if c.rabbit {
		return queueAddress(rabbitQueue(source))
	}
	address := source.Entity
	if source.Subscription != "" {
		address += subscriptions + source.Subscription
	}
	if source.DeadLetters {
		address += DeadLetterSuffix
	}
	return address
}

func (b *amqpBroker) Send(ctx context.Context, entity string, messages []*Message) error {
	encoded := make([]*amqp.Message, len(messages))
	for i, m := range messages {
		if m.Scheduled.After(time.Now()) {
			return b.cannot("a scheduled time")
		}
		encoded[i] = toAMQP(m)
	}
	c, err := b.connect(ctx)
	if err != nil {
		return err
	}
	return amqpFailure("cannot send to "+entity, c.send(ctx, entity, encoded...))
}

func (c *amqpConn) send(ctx context.Context, entity string, messages ...*amqp.Message) error {
	ctx, cancel := context.WithTimeout(ctx, amqpTime)
	defer cancel()
	s, err := c.senders.get(ctx, entity, func() (*amqpSender, error) { return c.attachSender(ctx, entity) })
	if err != nil {
		return err
	}
	err = s.sendAll(ctx, messages)
	if errors.As(err, new(*amqp.LinkError)) || errors.As(err, new(*amqp.SessionError)) || errors.Is(err, context.DeadlineExceeded) {
		c.senders.forget(entity, s)
		endSession(s.session)
	}
	return err
}

func (s *amqpSender) sendAll(ctx context.Context, messages []*amqp.Message) (err error) {
	receipts := make([]amqp.SendReceipt, len(messages))
	for i, m := range messages {
		receipts[i], err = s.SendWithReceipt(ctx, m, nil)
		if err != nil {
			return err
		}
	}
	for _, receipt := range receipts {
		state, err := receipt.Wait(ctx)
		if err != nil {
			return err
		}
		_, accepted := state.(*amqp.StateAccepted)
		// An exchange releases a message that no subscription wants, which a topic simply drops.
		if _, released := state.(*amqp.StateReleased); !accepted && (!released || !s.topic) {
			return fmt.Errorf("the broker did not take the message: %v", state)
		}
	}
	return nil
}

func (b *amqpBroker) Supports(action wire.QueueAction) error {
	if action == wire.QueueDefer {
		return b.cannot("deferring a message")
	}
	return nil
}

func (b *amqpBroker) CloseSession(context.Context, Source, string) {}

func (b *amqpBroker) Create(ctx context.Context, source Source, filter *string) error {
	if filter != nil {
		return b.unmanaged.Create(ctx, source, filter)
	}
	c, err := b.connect(ctx)
	if err != nil {
		return err
	}
	_, err = c.receiver(ctx, receiverKey{Source: source})
	return amqpFailure("cannot reach "+source.Path(), err)
}

func (b *amqpBroker) Ping(ctx context.Context) error {
	_, err := b.connect(ctx)
	return err
}

func (b *amqpBroker) Close() {
	b.turn <- struct{}{}
	defer func() { <-b.turn }()
	if b.current != nil {
		_ = b.current.Close() // The broker takes back what is unsettled, however the connection ends.
	}
}

// condition returns the broker's name for an error, or "".
func condition(err error) amqp.ErrCond {
	if e, ok := errors.AsType[*amqp.Error](err); ok {
		return e.Condition
	}
	return ""
}

func notFound(err error) bool { return condition(err) == amqp.ErrCondNotFound }

func amqpFailure(what string, err error) error {
	if err == nil || errors.As(err, new(*wire.Error)) {
		return err
	}
	failure := Unavailable(what, err)
	switch condition(err) {
	case amqp.ErrCondUnauthorizedAccess:
		failure.Code, failure.Retryable = "Unauthorized", false
	case amqp.ErrCondNotFound:
		failure.Code, failure.Retryable = "NotFound", false
	case amqp.ErrCondMessageSizeExceeded:
		failure.Code, failure.Retryable = "RequestEntityTooLarge", false
	}
	return failure
}
