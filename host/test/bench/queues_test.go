package bench_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/test/e2e"
	"github.com/braidhost/braid/host/test/testkit"
	"github.com/braidhost/braid/host/test/testkit/rabbittest"
)

var backlogMessages = flag.Int("backlog", 1_000_000, "how many messages BenchmarkQueueBacklog works off")

// takeOrders is splitOn's workflow, with a queue's trigger.
const takeOrders = `{"triggers": {"T": {"type": "ServiceProvider", "splitOn": "@triggerOutputs()?['body']", "inputs": {"parameters": {"queueName": "orders"},
	"serviceProviderConfiguration": {"connectionName": "serviceBus", "operationId": "receiveQueueMessages", "serviceProviderId": "/serviceProviders/serviceBus"}}}},
	"actions": {"Send": {"type": "Http", "inputs": {"method": "POST", "uri": "@{appsetting('backend')}/orders", "body": "@triggerBody()['contentData']"}}}}`

// oneOrder is what a run of splitOn is given.
var oneOrder = func() string {
	batch := orderBatch(1)
	return strings.TrimSuffix(batch[strings.Index(batch, "<PurchaseOrder "):], "</PurchaseOrders>")
}()

// startTaker starts Braid with the queue's workflow, which is disabled so that a backlog can be laid down.
func startTaker(b *testing.B, backend *stub, connection string) *contender {
	s := newBraid(b, backend)
	s.Write(e2e.Files{"take.json": takeOrders, "braid.yaml": fmt.Sprintf("settings: {backend: %q}\nconnections: {serviceBus: %q}", backend.url, connection)})
	c := startBraid(s)
	s.API("POST", "/workflows/take/disable", "")
	return c
}

func fillLocal(b *testing.B, c *contender, n int) {
	url := c.server.API("POST", "/api/queues/orders/listKeys", "").Text("send", "url")
	message := string(value.JSON(value.Obj("Body", oneOrder)))
	for ; n > 0; n -= 1000 {
		batch := "[" + strings.Repeat(message+",", min(n, 1000)-1) + message + "]"
		if _, err := postOnce(url, "application/vnd.microsoft.servicebus.json", batch); err != nil {
			b.Fatal(err)
		}
	}
}

// takeBacklog measures Braid from when its workflow is enabled until it has committed the end of a run for each of n messages.
func takeBacklog(b *testing.B, backend *stub, c *contender, n int) sample {
	backend.orders.Store(0)
	start, cpu := time.Now(), cpuTime(c.pid)
	c.server.API("POST", "/workflows/take/enable", "")
	for step := min(n, batchOrders); backend.orders.Load() < int64(n); {
		next := min(backend.orders.Load()+int64(step), int64(n))
		e2e.Eventually(b, "the backend has more orders", func() bool { return backend.orders.Load() >= next })
	}
	awaitRuns(b, c.server, "take")
	s := sample{count: n, perSecond: float64(n) / time.Since(start).Seconds(), cpu: (cpuTime(c.pid) - cpu) / time.Duration(n)}
	c.server.API("POST", "/workflows/take/disable", "")
	if got := backend.orders.Load(); got != int64(n) {
		b.Fatalf("%d messages gave %d orders", n, got)
	}
	return s
}

// against measures Braid's queue and its yardstick in turn, and reports the ratio of their medians.
func against(b *testing.B, name string, own, yardstick func() sample) {
	var ours, theirs []sample
	for round := range *rounds + 1 {
		if a, z := own(), yardstick(); round > 0 {
			ours, theirs = append(ours, a), append(theirs, z)
		}
	}
	rate, cpu := func(s sample) float64 { return s.perSecond }, func(s sample) time.Duration { return s.cpu }
	fmt.Printf("\nthe queue: %.0f a second, %v of Braid's CPU each; %s: %.0f a second, %v each\n",
		median(ours, rate), median(ours, cpu), name, median(theirs, rate), median(theirs, cpu))
	report(b, median(ours, rate)/median(theirs, rate), "of-"+name)
}

// BenchmarkLocalQueue takes orders from a local queue to one HTTP call each, beside splitOn doing the same with a batch.
func BenchmarkLocalQueue(b *testing.B) {
	backend, batch := newStub(b), orderBatch(batchOrders)
	c := startTaker(b, backend, "local:")
	against(b, "splitOn", func() sample {
		fillLocal(b, c, batchOrders)
		return takeBacklog(b, backend, c, batchOrders)
	}, func() sample {
		cpu := cpuTime(c.pid)
		s := sendBatch(b, backend, c, "spliton", batch, batchOrders)
		s.cpu = (cpuTime(c.pid) - cpu) / batchOrders
		return s
	})
}

// BenchmarkQueueBacklog reports the most memory that Braid has needed to take in a backlog and work it off.
func BenchmarkQueueBacklog(b *testing.B) {
	backend := newStub(b)
	c := startTaker(b, backend, "local:")
	fillLocal(b, c, *backlogMessages)
	s := takeBacklog(b, backend, c, *backlogMessages)
	fmt.Printf("\n%d messages: %.0f a second, %v of CPU each\n", s.count, s.perSecond, s.cpu)
	report(b, megabytes(c.pid, "VmHWM"), "peak-MB")
}

// BenchmarkRabbitMQ takes the orders from RabbitMQ, beside a consumer that makes the call, acknowledges, and keeps no history.
func BenchmarkRabbitMQ(b *testing.B) {
	backend, broker := newStub(b), rabbittest.New(b)
	c, ctx := startTaker(b, backend, broker.URL()), b.Context()
	// A trigger makes its queue. The bare consumer has its own, as a trigger that has stopped keeps what it had fetched for a while.
	c.server.Write(e2e.Files{"bare.json": strings.Replace(takeOrders, `"orders"`, `"bare"`, 1)})
	for _, workflow := range []string{"take", "bare"} {
		e2e.Eventually(b, workflow+" is loaded", func() bool { return c.server.API("POST", "/workflows/"+workflow+"/enable", "").Status == http.StatusOK })
		c.server.API("POST", "/workflows/"+workflow+"/triggers/T/run", "")
		c.server.API("POST", "/workflows/"+workflow+"/disable", "")
	}
	conn := testkit.Must(amqp.Dial(ctx, broker.URL(), nil))
	defer conn.Close()
	session := testkit.Must(conn.NewSession(ctx, nil))
	sent := 0
	fill := func(queue string) {
		sender := testkit.Must(session.NewSender(ctx, "/queues/"+queue, nil))
		defer sender.Close(ctx)
		receipts := make([]amqp.SendReceipt, batchOrders)
		for i := range receipts {
			sent++
			m := &amqp.Message{Header: &amqp.MessageHeader{Durable: true}, Properties: &amqp.MessageProperties{MessageID: fmt.Sprint(sent)}, Data: [][]byte{[]byte(oneOrder)}}
			receipts[i] = testkit.Must(sender.SendWithReceipt(ctx, m, nil))
		}
		for _, receipt := range receipts {
			testkit.Must(receipt.Wait(ctx))
		}
	}
	take := func() sample {
		fill("orders")
		return takeBacklog(b, backend, c, batchOrders)
	}
	against(b, "a-bare-consumer", take, func() sample {
		fill("bare")
		return consumeBare(ctx, backend, session)
	})
	saveProfile(b, c.server, "rabbitmq", func() { take() })
}

func consumeBare(ctx context.Context, backend *stub, session *amqp.Session) sample {
	start := time.Now()
	receiver := testkit.Must(session.NewReceiver(ctx, "/queues/bare", &amqp.ReceiverOptions{Credit: 4 * connections}))
	defer receiver.Close(ctx)
	messages := make(chan *amqp.Message)
	var workers sync.WaitGroup
	for range connections {
		workers.Go(func() {
			for m := range messages {
				resp, err := loadClient.Post(backend.url+"/orders", "text/plain", bytes.NewReader(m.GetData()))
				testkit.Check(err)
				testkit.Must(io.Copy(io.Discard, resp.Body))
				testkit.Check(resp.Body.Close())
				testkit.Check(receiver.AcceptMessage(ctx, m))
			}
		})
	}
	for range batchOrders {
		messages <- testkit.Must(receiver.Receive(ctx, nil))
	}
	close(messages)
	workers.Wait()
	return sample{count: batchOrders, perSecond: batchOrders / time.Since(start).Seconds()}
}
