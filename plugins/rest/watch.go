package main

import (
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/braidhost/braid/plugins/internal/web"
	"github.com/braidhost/braid/sdk"
)

const (
	// overlap is how late a change may become visible, after the time that is written on it, and still be found.
	overlap = 5 * time.Minute
	// batch is how many changes one poll reads from an ordered feed. The next poll then comes at once.
	batch = 200
	// remembered bounds the cursor. A burst that is larger shortens the overlap.
	remembered = 20_000
)

// feed is a list that a trigger polls for what is new.
type feed struct {
	// since gets the first page of the items from a time on. ordered says that the oldest come first.
	since   func(from string) sdk.Value
	ordered bool
	// next, if it is set, gets a later page in place of a plain request for its link.
	next func(link string) sdk.Value
	// touched is set for a list that has all items, newest first. It gives the time by which an item is placed.
	touched func(item sdk.Value) time.Time
	// stamp names an item's time, and key the members that tell one change from every other.
	stamp string
	key   []string
	// body makes the trigger's body from the new items.
	body func(items sdk.Value) sdk.Value
}

// cursor is what a trigger keeps between polls. It is committed together with the runs.
type cursor struct {
	// Everything before floor is done with. seen holds the changes from then on that have fired, with their times.
	floor int64
	seen  map[uint64]int64
}

// watch fires once for each change. The first poll only notes what is already there.
func (x *call) watch(f feed) sdk.Value {
	c, starting := readCursor(x.step.State), x.step.State == ""
	if starting {
		c.floor = time.Now().Add(-overlap).Unix()
	}
	page := f.since(time.Unix(c.floor, 0).UTC().Format(time.RFC3339))
	// The service's own clock stamps its items. Whatever it stamps from now on is left for a later poll.
	reached, err := time.Parse(time.RFC1123, x.last.Headers.Get("Date").Text())
	if err != nil {
		reached = time.Now()
	}
	if f.next == nil {
		f.next = x.follow
	}
	var fresh []sdk.Value
	for links := map[string]bool{}; !x.failed(); {
		passed := false
		for item := range page.Get("value").Items() {
			passed = f.touched != nil && f.touched(item).Unix() < c.floor
			at, key := x.timeOf(item, f.stamp).Unix(), keyOf(item, f.key)
			if _, known := c.seen[key]; !known && at >= c.floor {
				c.seen[key], fresh = at, append(fresh, item)
			}
		}
		link := web.NextLink(x.last)
		if link == "" || links[link] || passed {
			break
		}
		if f.ordered && !starting && len(fresh) >= batch {
			reached, x.result.After = x.timeOf(fresh[len(fresh)-1], f.stamp), time.Second
			break
		}
		links[link], page = true, f.next(link)
	}
	c.advance(reached.Add(-overlap).Unix())
	x.result.State = c.String()
	if len(fresh) > 0 && !starting {
		slices.SortStableFunc(fresh, func(a, b sdk.Value) int { return x.timeOf(a, f.stamp).Compare(x.timeOf(b, f.stamp)) })
		x.fire(f.body(sdk.Array(fresh...)))
	}
	return sdk.Value{}
}

// watchEach is watch for a trigger that is a webhook on Azure, where each item is an event of its own. body gives null to skip one.
func (x *call) watchEach(f feed, body func(item sdk.Value) sdk.Value) sdk.Value {
	var fresh sdk.Value
	f.body = func(items sdk.Value) sdk.Value {
		fresh = items
		return items
	}
	x.watch(f)
	x.result.Events = nil
	for item := range fresh.Items() {
		if event := body(item); !event.IsNull() {
			x.fire(event)
		}
	}
	return sdk.Value{}
}

func (x *call) timeOf(item sdk.Value, name string) time.Time {
	at, err := time.Parse(time.RFC3339, item.Get(name).Text())
	if err != nil && !x.failed() {
		x.err = &sdk.Error{Code: "InvalidResponse", Message: "the service gave an item with no time in " + name}
	}
	return at
}

func keyOf(item sdk.Value, names []string) uint64 {
	sum := fnv.New64a()
	for _, name := range names {
		_, _ = sum.Write([]byte(item.Get(name).Text() + "\x00")) // A hash takes everything.
	}
	return sum.Sum64()
}

func (c *cursor) advance(floor int64) {
	if times := slices.Sorted(maps.Values(c.seen)); len(times) > remembered {
		floor = max(floor, times[len(times)-remembered])
	}
	c.floor = max(c.floor, floor)
	maps.DeleteFunc(c.seen, func(_ uint64, at int64) bool { return at < c.floor })
}

// String writes the floor, and then each key and its time, as words in base 36.
func (c *cursor) String() string {
	words := []string{strconv.FormatInt(c.floor, 36)}
	for _, key := range slices.Sorted(maps.Keys(c.seen)) {
		words = append(words, strconv.FormatUint(key, 36), strconv.FormatInt(c.seen[key], 36))
	}
	return strings.Join(words, " ")
}

func readCursor(state string) cursor {
	var numbers []uint64
	for word := range strings.FieldsSeq(state) {
		n, _ := strconv.ParseUint(word, 36, 64) // String wrote it.
		numbers = append(numbers, n)
	}
	c := cursor{seen: map[uint64]int64{}}
	if len(numbers) > 0 {
		c.floor = int64(numbers[0])
	}
	for i := 1; i+1 < len(numbers); i += 2 {
		c.seen[numbers[i]] = int64(numbers[i+1])
	}
	return c
}
