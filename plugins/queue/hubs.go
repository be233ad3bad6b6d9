package main

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/braidhost/braid/plugins/internal/connector"
	"github.com/braidhost/braid/sdk"
	"github.com/braidhost/braid/sdk/wire"
)

// An event hub is a topic here, and each of its consumer groups a subscription. Azure's own hubs are read by partition
// and offset, which is another protocol, so a connection to one is not served by this plugin.

var hubSchemes = []string{"local", "amqp", "amqps"}

// hubOperations are those of both forms of the Event Hubs connector.
func hubOperations() []sdk.Operation {
	hub, key := connector.Text("eventHubName*", ""), connector.Text("partitionKey", "")
	sending := func(id, description, input, path string) sdk.Operation {
		o := action(id, description, func(ctx context.Context, c *sdk.Call) (sdk.Value, error) {
			return sdk.Value{}, sendEvents(ctx, c.Inputs, c.Inputs.Get(input), path != "")
		}, hub, key, connector.Any(input+"*", ""))
		o.Provider = path == ""
		if path != "" {
			o.Body, o.Paths = input, []string{"POST /{eventHubName}" + path}
		}
		return o
	}

	s := source{request: hubRequest(true), body: managedEvents}
	managed := s.subscribe(s.trigger("OnNewEvents", "When events are available", hub, connector.Text("consumerGroupName", ""),
		connector.Text("contentType", "How to read the content; the default gives it in base64"), connector.Any("contentSchema", ""),
		connector.Integer("maximumEventsCount", "The most events for one run; the default is 50"),
		connector.Any("minimumPartitionKey", ""), connector.Any("maximumPartitionKey", "")))
	managed.Paths = []string{"GET /{eventHubName}/events/batch/head"}
	noPartitions := sdk.Refusal{Schemes: hubSchemes, Reason: "this hub has no partitions to choose from; leave the range out"}
	managed.Refusals = []sdk.Refusal{when(noPartitions, "minimumPartitionKey"), when(noPartitions, "maximumPartitionKey")}

	s = source{request: hubRequest(false), body: builtInEvents}
	builtIn := s.subscribe(s.trigger("receiveEvents", "When events are available", hub, connector.Text("consumerGroup", "")))
	builtIn.Provider = true

	return []sdk.Operation{
		sending("SendEvent", "Send an event", "eventData", "/events"), sending("SendEvents", "Send events", "events", "/events/batch"), managed,
		sending("sendEvent", "Send an event", "eventData", ""), sending("sendEvents", "Send events", "eventDatas", ""), builtIn,
	}
}

// sendEvents carries the partition key as the session, which every broker keeps.
func sendEvents(ctx context.Context, in, events sdk.Value, base64 bool) error {
	if events.Kind() != sdk.ArrayKind {
		events = sdk.Array(events)
	}
	var messages []sdk.Message
	for event := range events.Items() {
		m := sdk.Message{Body: event.Get("contentData"), Properties: event.Get("properties")}
		if base64 {
			m.Body, m.Base64 = connector.Bytes(m.Body)
		}
		m.SessionID = in.Get("partitionKey").Text()
		messages = append(messages, m)
	}
	_, err := sdk.Queue{Path: in.Get("eventHubName").Text()}.Send(ctx, messages...)
	return err
}

// hubRequest asks for text, except where the managed connector's contentType means bytes.
func hubRequest(managed bool) func(sdk.Value) (sdk.Queue, wire.QueueRequest) {
	return func(in sdk.Value) (sdk.Queue, wire.QueueRequest) {
		request := wire.QueueRequest{GroupSize: count(in.Get("maximumEventsCount"), 50), Sessions: wire.SessionsOff, Body: wire.BodyText}
		if kind := in.Get("contentType").Text(); managed && (kind == "" || kind == "application/octet-stream") {
			request.Body = wire.BodyBase64
		}
		// A subscription's name cannot have the $ of $Default.
		group := strings.TrimPrefix(cmp.Or(in.Get("consumerGroupName").Text(), in.Get("consumerGroup").Text(), "$Default"), "$")
		return sdk.Queue{Path: in.Get("eventHubName").Text() + "/subscriptions/" + group}, request
	}
}

// managedEvents reads content as the step's contentType says.
func managedEvents(ctx context.Context, messages []sdk.Message) sdk.Value {
	isJSON := strings.Contains(sdk.CallOf(ctx).Inputs.Get("contentType").Text(), "json")
	return many(func(m *sdk.Message) sdk.Value {
		if isJSON {
			m.Body = parsed(ctx, m.Body)
		}
		system := sdk.Object(sdk.M("EnqueuedTimeUtc", utc(m.Enqueued)), sdk.M("Offset", sdk.String(strconv.FormatInt(m.Sequence, 10))),
			sdk.M("PartitionKey", optional(m.SessionID)), sdk.M("SequenceNumber", sdk.Int(m.Sequence)))
		return sdk.Object(sdk.M("ContentData", m.Body), sdk.M("Properties", withMembers(m.Properties)), sdk.M("SystemProperties", system))
	})(ctx, messages)
}

func builtInEvents(ctx context.Context, messages []sdk.Message) sdk.Value {
	return many(func(m *sdk.Message) sdk.Value {
		return sdk.Object(sdk.M("contentData", parsed(ctx, m.Body)), sdk.M("properties", withMembers(m.Properties)))
	})(ctx, messages)
}

// parsed reads JSON. Anything else stays as it is, so that no event is lost for its content.
func parsed(ctx context.Context, body sdk.Value) sdk.Value {
	v, undecodable, err := sdk.Join(ctx, "application/json", sdk.Binary("application/json", []byte(body.Text())))
	if err != nil || undecodable != "" {
		return body
	}
	return v
}
