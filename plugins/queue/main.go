// Command queue is the built-in plugin for the Service Bus, Azure Queues and Event Hubs connectors, managed and built-in.
// It knows their operations and shapes. The host keeps the messages, the locks and the brokers' links.
package main

import (
	"context"
	"slices"

	"github.com/braidhost/braid/plugins/internal/connector"
	"github.com/braidhost/braid/sdk"
	"github.com/braidhost/braid/sdk/wire"
)

const (
	serviceBus    = "servicebus"
	storageQueues = "azurequeues"
	// storageQueue is how Microsoft's templates name the same connector.
	storageQueue = "azurequeue"
	// eventHubs is the managed connector, and eventHub the built-in one.
	eventHubs = "eventhubs"
	eventHub  = "eventhub"
)

var storageSchemes = []string{"local", "amqp", "amqps", "servicebus", "storage"}

var plugin = &sdk.Plugin{
	Name:        "queue",
	Description: "Sends and receives messages on local queues, AMQP brokers, Service Bus and Storage queues",
	Icon:        "queue",
	Connectors: []sdk.Connector{
		{Name: serviceBus, Title: "Service Bus", Example: "local:", Schemes: []string{"local", "amqp", "amqps", "servicebus"}},
		{Name: storageQueues, Title: "Azure Queues", Example: "local:", Schemes: storageSchemes},
		{Name: storageQueue, Title: "Azure Queues", Example: "local:", Schemes: storageSchemes},
		{Name: eventHubs, Title: "Event Hubs", Example: "local:", Schemes: hubSchemes},
		{Name: eventHub, Title: "Event Hubs", Example: "local:", Schemes: hubSchemes},
	},
	Operations: slices.Concat(
		of(managedOperations(), serviceBus), of(builtInOperations(), serviceBus), of(storageOperations(), storageQueues, storageQueue),
		of(hubOperations(), eventHubs, eventHub),
	),
}

func init() { sdk.Register(plugin) }

func main() {}

func of(operations []sdk.Operation, connectors ...string) []sdk.Operation {
	for i := range operations {
		operations[i].Connectors = connectors
	}
	return operations
}

// What some brokers cannot do.
var (
	amqp       = []string{"amqp", "amqps"}
	noSessions = sdk.Refusal{Schemes: amqp, Reason: "an AMQP broker has no sessions; use local: or Service Bus"}
	noDeferral = sdk.Refusal{Schemes: amqp, Reason: "an AMQP broker cannot defer a message; use local: or Service Bus"}
	noSchedule = sdk.Refusal{Schemes: amqp, Reason: "an AMQP broker cannot hold a message back until a time; use local: or Service Bus"}
	onlyLocal  = sdk.Refusal{Schemes: []string{"amqp", "amqps", "servicebus"}, Reason: "a workflow cannot manage a broker's queues and subscriptions; do that with the broker's own tools"}
)

// when narrows a refusal to the steps that give an input, other than one of the harmless values.
func when(r sdk.Refusal, input string, harmless ...string) sdk.Refusal {
	r.Input, r.Except = input, harmless
	return r
}

// action makes an operation of a function that returns the body of the outputs.
func action(id, description string, do func(context.Context, *sdk.Call) (sdk.Value, error), inputs ...connector.Field) sdk.Operation {
	return sdk.Operation{ID: id, Description: description, Schema: connector.Schema(inputs...), Handle: connector.Handler(do)}
}

// source is how an operation takes messages.
type source struct {
	// request reads the inputs. Its GroupSize is the most messages that one run, or the action, is to get.
	request func(in sdk.Value) (sdk.Queue, wire.QueueRequest)
	// body shapes the messages of one run, or the action's.
	body func(ctx context.Context, messages []sdk.Message) sdk.Value
	lock bool
}

func (s source) trigger(id, description string, inputs ...connector.Field) sdk.Operation {
	return sdk.Operation{ID: id, Description: description, Mode: sdk.Receives, Schema: connector.Schema(inputs...), Secrecy: sdk.Fetched, Handle: s.receive}
}

func (s source) action(id, description string, inputs ...connector.Field) sdk.Operation {
	o := action(id, description, s.get, inputs...)
	o.Secrecy = sdk.Fetched
	return o
}

func (s source) receive(ctx context.Context, c *sdk.Call) (sdk.Result, error) {
	queue, request := s.request(c.Inputs)
	if c.Split {
		// Each message is to have a run. As an event of its own, it is also locked for that very run.
		request.GroupSize = 1
	}
	request.Groups, request.WaitMilliseconds, request.Lock = max(c.Room/request.GroupSize, 1), c.Wait.Milliseconds(), s.lock
	groups, err := queue.Receive(ctx, request)
	var result sdk.Result
	status, headers := sdk.M("statusCode", sdk.Int(200)), sdk.M("headers", sdk.Object())
	for i, group := range groups {
		result.Events = append(result.Events, sdk.Object(status, headers, sdk.M("body", s.body(ctx, group))))
		result.Marks = append(result.Marks, sdk.QueueMark(i))
	}
	return result, err
}

func (s source) get(ctx context.Context, c *sdk.Call) (sdk.Value, error) {
	queue, request := s.request(c.Inputs)
	groups, err := queue.Receive(ctx, request)
	if err != nil {
		return sdk.Value{}, err
	}
	return s.body(ctx, slices.Concat(groups...)), nil
}

// subscribe makes an operation's subscription as soon as a definition names it, so that it misses no message.
func (s source) subscribe(o sdk.Operation) sdk.Operation {
	o.Hooks.Prepare = func(ctx context.Context, c *sdk.Call) error {
		queue, _ := s.request(c.Inputs)
		return queue.Create(ctx, sdk.Value{})
	}
	return o
}

// one and many make a source's body from the shape of a message.
func one(shape func(*sdk.Message) sdk.Value) func(context.Context, []sdk.Message) sdk.Value {
	return func(_ context.Context, messages []sdk.Message) sdk.Value {
		if len(messages) == 0 {
			return sdk.Value{}
		}
		return shape(&messages[0])
	}
}

func many(shape func(*sdk.Message) sdk.Value) func(context.Context, []sdk.Message) sdk.Value {
	return func(_ context.Context, messages []sdk.Message) sdk.Value {
		items := make([]sdk.Value, len(messages))
		for i := range messages {
			items[i] = shape(&messages[i])
		}
		return sdk.Array(items...)
	}
}

// count returns a number of messages from an input, or else the default.
func count(v sdk.Value, otherwise int) int {
	if n, ok := v.Int(); ok && n > 0 {
		return int(min(n, 1<<20))
	}
	return otherwise
}

// optional is null for empty text.
func optional(text string) sdk.Value {
	if text == "" {
		return sdk.Value{}
	}
	return sdk.String(text)
}
