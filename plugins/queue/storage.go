package main

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/braidhost/braid/plugins/internal/connector"
	"github.com/braidhost/braid/sdk"
	"github.com/braidhost/braid/sdk/wire"
)

// storageBatch is the most messages that the Queue service gives at once.
const storageBatch = 32

// storageOperations are those of the Azure Queues connector, managed and built-in. Its messages are text.
func storageOperations() []sdk.Operation {
	name, hidden := connector.Text("queueName*", ""), connector.Text("visibilityTimeout", "Ignored: a message is hidden for as long as its run is open")
	receipt := []connector.Field{name, connector.Text("messageId*", ""), connector.Text("popReceipt*", "")}
	threshold := connector.Integer("threshold*", "")

	// The connection alone says which account is meant, so the one in a path is ignored.
	managed := func(method, path string, o sdk.Operation) sdk.Operation {
		o.ID, o.Aliases, o.Body = o.ID+"_V2", []string{o.ID}, "message"
		o.Paths = []string{method + " /v2/storageAccounts/*/queues" + path, method + " " + path}
		return o
	}
	wrapped := func(ctx context.Context, messages []sdk.Message) sdk.Value {
		return sdk.Object(sdk.M("QueueMessagesList", sdk.Object(sdk.M("QueueMessage", many(managedStorageMessage)(ctx, messages)))))
	}
	operations := []sdk.Operation{
		managed("GET", "/{queueName}/message_trigger", storageSource("", storageBatch, true, wrapped).trigger("OnMessages", "When there are messages in a queue", name, hidden)),
		managed("GET", "/{queueName}/count_trigger", counting("OnMessageThresholdReached", name, threshold)),
		managed("GET", "/{queueName}/messages", storageSource("numofmessages", 1, true, wrapped).action("GetMessages", "Get messages", name, connector.Integer("numofmessages", ""), hidden)),
		managed("POST", "/{queueName}/messages", action("PutMessage", "Put a message on a queue", func(ctx context.Context, c *sdk.Call) (sdk.Value, error) {
			_, err := putMessage(ctx, c)
			return sdk.Value{}, err
		}, name, connector.Any("message", ""))),
		managed("DELETE", "/{queueName}/messages/{messageId}", action("DeleteMessage", "Delete a message", deleteMessage, receipt...)),
		managed("PUT", "/putQueue", action("PutQueue", "Create a queue", putQueue, name)),
		managed("GET", "/list", listing("ListQueues", func(names []sdk.Value) sdk.Value { return sdk.Array(names...) }, "Name")),
	}

	put := action("putMessage", "Add a message to a queue", putMessage, name, connector.Any("message*", ""),
		connector.Text("timeToLive", "A time span"), connector.Text("visibilityTimeout", "How long the message is hidden at first, as a time span"))
	put.Refusals = []sdk.Refusal{when(noSchedule, "visibilityTimeout", "0", "00:00:00")}
	single := func(ctx context.Context, messages []sdk.Message) sdk.Value {
		if sdk.CallOf(ctx).Split {
			return sdk.Array(builtInStorageMessage("messageText")(&messages[0]))
		}
		return builtInStorageMessage("messageText")(&messages[0])
	}
	builtIn := []sdk.Operation{
		storageSource("", 1, false, single).trigger("receiveQueueMessages", "When messages are available in a queue", name),
		counting("specifiedNumberOfMessagesAvailable", name, threshold),
		storageSource("messageCount", 1, true, many(builtInStorageMessage("content"))).action("getMessages", "Get messages", name, connector.Integer("messageCount", ""), hidden),
		put,
		action("deleteMessage", "Delete a message", deleteMessage, receipt...),
		action("putQueue", "Create a queue", putQueue, name),
		listing("listQueues", func(names []sdk.Value) sdk.Value { return sdk.Object(sdk.M("queueList", sdk.Array(names...))) }, "name",
			connector.Text("prefix", ""), connector.Integer("maxCount", "Ignored: all are listed")),
	}
	for i := range builtIn {
		builtIn[i].Provider = true
	}
	return slices.Concat(operations, builtIn)
}

func namedQueue(in sdk.Value) sdk.Queue { return sdk.Queue{Path: in.Get("queueName").Text()} }

// storageSource takes as many messages as the input most says, or else size.
func storageSource(most string, size int, lock bool, body func(context.Context, []sdk.Message) sdk.Value) source {
	return source{body: body, lock: lock, request: func(in sdk.Value) (sdk.Queue, wire.QueueRequest) {
		return namedQueue(in), wire.QueueRequest{GroupSize: count(in.Get(most), size), Body: wire.BodyText}
	}}
}

func putMessage(ctx context.Context, c *sdk.Call) (_ sdk.Value, err error) {
	m := sdk.Message{Body: c.Inputs.Get("message")}
	m.TimeToLive, err = durationOf("timeToLive", c.Inputs.Get("timeToLive").Text(), time.Second)
	if err != nil {
		return sdk.Value{}, err
	}
	hidden, err := durationOf("visibilityTimeout", c.Inputs.Get("visibilityTimeout").Text(), time.Second)
	if err != nil {
		return sdk.Value{}, err
	}
	if hidden > 0 {
		m.Scheduled = time.Now().Add(hidden)
	}
	sent, err := namedQueue(c.Inputs).Send(ctx, m)
	if err != nil {
		return sdk.Value{}, err
	}
	sent[0].Body, sent[0].LockedUntil = m.Body, sent[0].Enqueued.Add(hidden)
	return builtInStorageMessage("content")(&sent[0]), nil
}

func deleteMessage(ctx context.Context, c *sdk.Call) (sdk.Value, error) {
	return sdk.Value{}, sdk.Queue{}.Settle(ctx, sdk.Settlement{Action: wire.QueueComplete, LockToken: c.Inputs.Get("popReceipt").Text()})
}

func putQueue(ctx context.Context, c *sdk.Call) (sdk.Value, error) {
	return sdk.Value{}, namedQueue(c.Inputs).Create(ctx, sdk.Value{})
}

// listing makes an operation that lists queues, each as an object with its name under key.
func listing(id string, body func([]sdk.Value) sdk.Value, key string, inputs ...connector.Field) sdk.Operation {
	o := action(id, "List queues", func(ctx context.Context, c *sdk.Call) (sdk.Value, error) {
		names, err := sdk.Queue{}.List(ctx)
		var items []sdk.Value
		for _, name := range names {
			if strings.HasPrefix(name, c.Inputs.Get("prefix").Text()) {
				items = append(items, sdk.Object(sdk.M(key, sdk.String(name))))
			}
		}
		return body(items), err
	}, inputs...)
	o.Refusals = []sdk.Refusal{onlyLocal}
	return o
}

// counting makes a trigger that polls, and fires with the number of messages whenever there are enough.
func counting(id string, inputs ...connector.Field) sdk.Operation {
	return sdk.Operation{
		ID: id, Description: "When a number of messages are in a queue", Mode: sdk.Polls, Schema: connector.Schema(inputs...),
		Refusals: []sdk.Refusal{{Schemes: onlyLocal.Schemes, Reason: "the messages of this broker cannot be counted; use local: or a Storage account"}},
		Handle: func(ctx context.Context, c *sdk.Call) (result sdk.Result, err error) {
			n, err := namedQueue(c.Inputs).Count(ctx)
			if n >= int64(count(c.Inputs.Get("threshold"), 1)) {
				result.Events = append(result.Events, sdk.Object(sdk.M("body", sdk.Int(n))))
			}
			return result, err
		},
	}
}

func managedStorageMessage(m *sdk.Message) sdk.Value {
	date := func(t time.Time) sdk.Value { return sdk.String(t.UTC().Format("Mon, 02 Jan 2006 15:04:05 GMT")) }
	return sdk.Object(
		sdk.M("MessageId", sdk.String(m.ID)), sdk.M("InsertionTime", date(m.Enqueued)), sdk.M("ExpirationTime", date(expiry(m))),
		sdk.M("PopReceipt", sdk.String(m.LockToken)), sdk.M("TimeNextVisible", date(m.LockedUntil)),
		sdk.M("DequeueCount", sdk.String(strconv.Itoa(m.Deliveries))), sdk.M("MessageText", m.Body))
}

// builtInStorageMessage is the shape of a message whose text is under key.
func builtInStorageMessage(key string) func(*sdk.Message) sdk.Value {
	return func(m *sdk.Message) sdk.Value {
		return sdk.Object(sdk.M(key, m.Body), sdk.M("messageId", sdk.String(m.ID)), sdk.M("insertedOn", utc(m.Enqueued)),
			sdk.M("expiresOn", utc(expiry(m))), sdk.M("popReceipt", sdk.String(m.LockToken)), sdk.M("nextVisibleOn", utc(m.LockedUntil)))
	}
}
