package main

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/braidhost/braid/plugins/internal/web"
	"github.com/braidhost/braid/sdk"
)

// arrivals gives the items that a trigger has not seen, in a list whose times do not say when an item appeared. The first poll only notes
// what is there. key tells one item from another. Up to keep items that have left the list are remembered, in case they come back.
func (x *call) arrivals(items []sdk.Value, key func(sdk.Value) uint64, keep int) (fresh []sdk.Value) {
	// The state is a word that keeps it from being empty, and then the keys in base 36, those that were last in the list first.
	earlier := strings.Fields(x.step.State)
	seen, listed := map[string]bool{}, map[string]bool{}
	for _, word := range earlier {
		seen[word] = true
	}
	words := []string{"."}
	for _, item := range items {
		word := strconv.FormatUint(key(item), 36)
		isNew := len(earlier) > 0 && !seen[word]
		switch {
		case listed[word]:
			continue
		case isNew && len(fresh) == batch:
			x.result.After = time.Second // The next poll takes the rest.
			continue
		case isNew:
			fresh = append(fresh, item)
		}
		listed[word], words = true, append(words, word)
	}
	gone := slices.DeleteFunc(earlier, func(word string) bool { return listed[word] || word == "." })
	x.result.State = strings.Join(append(words, gone[:min(keep, len(gone))]...), " ")
	return fresh
}

// fire adds an event to a poll's result.
func (x *call) fire(body sdk.Value) {
	x.result.Events = append(x.result.Events, object("headers", object(), "body", body))
}

// allPages gives the items of the page that has just been read, and of all that follow it.
func (x *call) allPages(page sdk.Value) (items []sdk.Value) {
	for links := map[string]bool{}; !x.failed(); {
		items = slices.AppendSeq(items, page.Get("value").Items())
		link := web.NextLink(x.last)
		if link == "" || links[link] {
			break
		}
		links[link], page = true, x.follow(link)
	}
	return items
}
