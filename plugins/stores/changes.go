package main

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/braidhost/braid/plugins/internal/connector"
	"github.com/braidhost/braid/sdk"
)

// changeFeed is the built-in connector's trigger. Its place is kept by Braid, so the lease container is not used.
var changeFeed = sdk.Operation{
	ID: "whenADocumentIsCreatedOrModified", Description: "When an item is created or modified", Connectors: documents, Provider: true, Mode: sdk.Polls,
	Schema: connector.Schema(connector.Text("databaseName*", ""), connector.Text("collectionName*", ""), connector.Any("leaseCollectionName", "Not used"),
		connector.Any("createLeaseCollectionIfNotExists", "Not used"), connector.Any("leasesCollectionThroughput", "Not used")),
	Handle: watchDocuments,
}

// watchDocuments reads one page of changes from each range of partition keys. The state holds each range's ETag, which says how far
// it has been read, and is committed together with the runs. A poll that fails anywhere fires for nothing and keeps the state.
func watchDocuments(ctx context.Context, c *sdk.Call) (sdk.Result, error) {
	s := &service{ctx: ctx, call: c}
	in := sdk.Object(sdk.M("databaseId", c.Inputs.Get("databaseName")), sdk.M("containerId", c.Inputs.Get("collectionName")))
	before, _ := url.ParseQuery(c.State) // This function wrote it.
	ranges, err := s.keyRanges(in)
	if err != nil {
		return sdk.Result{After: s.retryAfter()}, err
	}
	var result sdk.Result
	after := url.Values{}
	for _, id := range slices.Sorted(maps.Keys(ranges)) {
		from := placeOf(before, append(ranges[id], id))
		page, err := s.toContainer(in, "GET", "/docs", sdk.Value{}, true,
			"A-IM", "Incremental feed", "x-ms-documentdb-partitionkeyrangeid", id, "If-None-Match", from, "x-ms-max-item-count", "100")
		if err != nil && s.last.Status != 304 {
			return sdk.Result{After: s.retryAfter()}, err
		}
		after.Set(id, s.header("etag").Text())
		if after.Get(id) == "" {
			after.Set(id, from)
		}
		if changed := page.Get("Documents"); changed.Len() > 0 {
			result.Events = append(result.Events, sdk.Object(sdk.M("headers", sdk.Object()), sdk.M("body", withContent(changed))))
			result.After = time.Second // There may be more.
		}
	}
	result.State = after.Encode()
	return result, nil
}

// placeOf says from where to read a range, given its ancestors and then itself. A range that was split off goes on from
// the place of its nearest ancestor. The first poll starts from now, and a range of unknown descent from its beginning.
func placeOf(places url.Values, lineage []string) string {
	if len(places) == 0 {
		return "*"
	}
	for _, id := range slices.Backward(lineage) {
		if places.Has(id) {
			return places.Get(id)
		}
	}
	return ""
}

// keyRanges gives the ancestors of each current range. The list may still have a range that has been split.
func (s *service) keyRanges(in sdk.Value) (map[string][]string, error) {
	ranges := map[string][]string{}
	var split []string
	for token, more := "", true; more; more = token != "" {
		page, err := s.toContainer(in, "GET", "/pkranges", sdk.Value{}, true, "x-ms-continuation", token)
		if err != nil {
			return nil, err
		}
		for r := range page.Get("PartitionKeyRanges").Items() {
			var parents []string
			for parent := range r.Get("parents").Items() {
				parents = append(parents, parent.Text())
			}
			ranges[r.Get("id").Text()], split = parents, append(split, parents...)
		}
		token = s.header("x-ms-continuation").Text()
	}
	maps.DeleteFunc(ranges, func(id string, _ []string) bool { return slices.Contains(split, id) })
	return ranges, nil
}

// withContent adds the connector's content, which is the item as text, to each item that has no property of that name.
func withContent(changed sdk.Value) sdk.Value {
	var items []sdk.Value
	for document := range changed.Items() {
		var members []sdk.Member
		for name, v := range document.Members() {
			members = append(members, sdk.M(name, v))
		}
		if !slices.ContainsFunc(members, func(m sdk.Member) bool { return m.Key == "content" }) {
			members = append(members, sdk.M("content", sdk.String(document.Text())))
		}
		items = append(items, sdk.Object(members...))
	}
	return sdk.Array(items...)
}
