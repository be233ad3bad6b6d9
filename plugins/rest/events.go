package main

import (
	"cmp"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/braidhost/braid/sdk"
)

var eventGrid = service{
	names: "azureeventgrid eventgrid", title: "Azure Event Grid", hosts: armHosts, example: armExample,
	rows: []row{{
		ids: "SubscribeToResource", title: "When a resource event occurs", forms: "POST /subscriptions/*/providers/*/resource/eventSubscriptions",
		takes: "subscriptionName", mode: sdk.Subscribes, do: subscribeToEvents,
	}},
}

// subscribeToEvents gives the subscription's place as the Location, which Braid deletes when the trigger goes.
func subscribeToEvents(x *call) sdk.Value {
	properties := x.body.Get("properties")
	name := cmp.Or(x.text("subscriptionName"), "braid-"+guid(properties.Get("destination").Text()))
	path := "/" + x.segments("topic", properties.Get("topic").Text()) + "/providers/Microsoft.EventGrid/eventSubscriptions/" +
		x.segment("subscriptionName", name) + "?api-version=2022-06-15"
	destination := with(properties.Get("destination"), "endpointType", "WebHook")
	body := x.send("PUT "+path, object("properties", with(properties, "topic", "", "destination", destination)))
	x.last.Headers = with(x.last.Headers, "Location", path)
	return body
}

var eventGridPublish = service{
	names: "azureeventgridpublish eventgridpublisher", title: "Azure Event Grid Publish", hosts: "*.eventgrid.azure.net",
	example: withHeader("https://TOPIC.REGION.eventgrid.azure.net", "aeg-sas-key", "${EVENT_GRID_KEY}"),
	rows: []row{
		{ids: "PublishEvent", title: "Publish events", forms: "POST /eventGrid/api/events", body: "events", do: publishEvents},
		{ids: "publishEvents", title: "Publish events", body: "events", do: publishEvents},
	},
}

func publishEvents(x *call) sdk.Value {
	if x.body.Kind() != sdk.ArrayKind {
		return x.refuse("the events must be an array")
	}
	count := 0
	events := each(x.body, func(event sdk.Value) sdk.Value {
		count++
		return with(event, "id", cmp.Or(event.Get("id").Text(), guid(x.step.TrackingID, strconv.Itoa(count))),
			"eventTime", cmp.Or(event.Get("eventTime").Text(), time.Now().UTC().Format(time.RFC3339Nano)), "dataVersion", sdk.String(event.Get("dataVersion").Text()))
	})
	// The portal shows a topic's endpoint with this path, so the connection may have it or not.
	q := x.prepare("POST ", events)
	q.Follow = "/api/events?api-version=2018-01-01"
	return x.exchange(q)
}

// eventHubs only sends: the service has no HTTP API for receiving. The queue plugin serves hubs that are not Azure's.
var eventHubs = service{
	names: "eventhubs eventhub", title: "Event Hubs", hosts: "*.servicebus.windows.net",
	example: withIdentity("https://NAMESPACE.servicebus.windows.net", "https://eventhubs.azure.net"),
	rows: []row{
		{ids: "SendEvent", title: "Send an event", forms: "POST /{eventHubName}/events", to: hubMessages, body: "eventData", takes: "partitionKey", do: sendEvents},
		{ids: "SendEvents", title: "Send events", forms: "POST /{eventHubName}/events/batch", to: hubMessages, body: "events", takes: "partitionKey", do: sendEvents},
		{ids: "sendEvent", title: "Send an event", to: hubMessages, body: "eventData", takes: "partitionKey", do: sendPlainEvents},
		{ids: "sendEvents", title: "Send events", to: hubMessages, body: "eventDatas", takes: "partitionKey", do: sendPlainEvents},
	},
}

const hubMessages = "POST /{eventHubName}/messages?api-version=2014-01"

// sendPlainEvents is for the built-in connector, whose content is not in base64.
func sendPlainEvents(x *call) sdk.Value {
	asBytes := func(event sdk.Value) sdk.Value {
		return with(event, "ContentData", sdk.Binary("application/octet-stream", []byte(event.Get("ContentData").Text())))
	}
	if x.body.Kind() == sdk.ArrayKind {
		x.body = each(x.body, asBytes)
	} else {
		x.body = asBytes(x.body)
	}
	return sendEvents(x)
}

// sendEvents uses the batch format, which alone keeps the types of properties. Its bodies are text, so other bytes can only go singly.
func sendEvents(x *call) sdk.Value {
	broker := object("PartitionKey", x.text("partitionKey"))
	if x.body.Kind() != sdk.ArrayKind {
		data := x.decoded("ContentData", x.body.Get("ContentData"))
		if !utf8.Valid(data) && x.body.Get("Properties").Len() == 0 {
			return x.send(x.expand(x.to), sdk.Binary("application/atom+xml;type=entry;charset=utf-8", data), "BrokerProperties", broker.Text())
		}
		x.body = sdk.Array(x.body)
	}
	events := each(x.body, func(event sdk.Value) sdk.Value {
		data := x.decoded("ContentData", event.Get("ContentData"))
		if !utf8.Valid(data) {
			x.refuse("an event that is not UTF-8 text can only be sent alone, and without properties")
		}
		return object("Body", sdk.String(string(data)), "UserProperties", event.Get("Properties"), "BrokerProperties", broker)
	})
	return x.send(x.expand(x.to), events, "Content-Type", "application/vnd.microsoft.servicebus.json")
}
