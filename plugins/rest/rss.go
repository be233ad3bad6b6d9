package main

import (
	"cmp"
	"encoding/xml"
	"io"
	"net/mail"
	"slices"
	"strings"
	"time"

	"github.com/braidhost/braid/sdk"
)

// rss needs no connection. A step names its feed, which is fetched under the network policy as an Http action's URL is.
var rss = service{
	names: "rss", title: "RSS",
	rows: []row{
		{ids: "ListFeedItems", title: "List a feed's items", forms: "GET /ListFeedItems", takes: "feedUrl since sinceProperty", do: listFeed},
		{ids: "OnNewFeed", title: "When a feed item is published", forms: "GET /OnNewFeed", takes: "feedUrl sinceProperty", mode: sdk.Polls, do: watchFeed},
	},
}

// feedDocument fits RSS 2.0, whose items are in a channel, RSS 1.0 and Atom.
type feedDocument struct {
	XMLName xml.Name
	Channel []feedEntry `xml:"channel>item"`
	Items   []feedEntry `xml:"item"`
	Entries []feedEntry `xml:"entry"`
}

type feedEntry struct {
	Parts []struct {
		XMLName xml.Name
		Text    string `xml:",chardata"`
		Markup  string `xml:",innerxml"`
		Type    string `xml:"type,attr"`
		Href    string `xml:"href,attr"`
		URL     string `xml:"url,attr"`
		Rel     string `xml:"rel,attr"`
		Term    string `xml:"term,attr"`
	} `xml:",any"`
}

// feedSpaces are the namespaces of the formats themselves. Other ones, such as media:, have a title too.
var feedSpaces = []string{"", "http://www.w3.org/2005/Atom", "http://purl.org/rss/1.0/", "http://purl.org/dc/elements/1.1/", "http://backend.userland.com/rss2"}

// item gives an entry the connector's shape.
func (e feedEntry) item() sdk.Value {
	text := map[string]string{}
	var links, categories []sdk.Value
	for _, part := range e.Parts {
		if !slices.Contains(feedSpaces, part.XMLName.Space) {
			continue
		}
		name, own := part.XMLName.Local, strings.TrimSpace(part.Text)
		switch {
		case name == "link" || name == "enclosure":
			own = cmp.Or(part.Href, part.URL, own)
			links = append(links, sdk.String(own))
			if part.Rel != "" && part.Rel != "alternate" {
				continue
			}
		case name == "category":
			categories = append(categories, sdk.String(cmp.Or(part.Term, own)))
		case part.Type == "xhtml":
			own = strings.TrimSpace(part.Markup)
		}
		text[name] = cmp.Or(text[name], own)
	}
	published := cmp.Or(text["pubDate"], text["published"], text["date"], text["updated"])
	return object("id", sdk.String(cmp.Or(text["guid"], text["id"], text["link"])), "title", sdk.String(text["title"]), "primaryLink", sdk.String(text["link"]),
		"links", sdk.Array(links...), "updatedOn", feedTime(text["updated"]), "publishDate", feedTime(published),
		"summary", sdk.String(cmp.Or(text["description"], text["summary"], text["content"])), "copyright", sdk.String(text["rights"]), "categories", sdk.Array(categories...))
}

// feedStamp is how the connector writes a time. It sorts as text.
const feedStamp = "2006-01-02 15:04:05Z"

// americanZones are the names that RSS allows beside GMT, which Go reads as UTC.
var americanZones = strings.NewReplacer(" EST", " -0500", " EDT", " -0400", " CST", " -0600", " CDT", " -0500", " MST", " -0700", " MDT", " -0600", " PST", " -0800", " PDT", " -0700", " Z", " +0000")

// feedTime gives the year 1 for a time that is missing or cannot be read, as the connector does.
func feedTime(text string) string {
	at, _ := mail.ParseDate(americanZones.Replace(text))
	for _, layout := range []string{time.RFC3339, feedStamp, localTime, time.DateOnly} {
		if parsed, err := time.Parse(layout, text); err == nil {
			at = parsed
		}
	}
	return at.UTC().Format(feedStamp)
}

// fetchFeed follows redirects, since feeds often move. The host checks each address, and gives another origin no password.
func fetchFeed(x *call) sdk.Value {
	const maxRedirects = 5
	body := x.exchange(sdk.Request{Method: "GET", URL: x.text("feedUrl"), Raw: true})
	for range maxRedirects {
		location := x.last.Headers.Get("Location").Text()
		if x.err != nil || x.last.Status/100 != 3 || location == "" {
			break
		}
		x.last = sdk.Response{}
		body = x.follow(location)
	}
	return body
}

func readFeed(x *call) (items []sdk.Value) {
	body := fetchFeed(x)
	if x.failed() {
		return nil
	}
	// Feeds are served under many types, and the host decodes only those that say text.
	_, charset, _ := strings.Cut(x.last.Headers.Get("Content-Type").Text(), ";")
	body, _, x.err = sdk.Join(x.ctx, strings.TrimSuffix("text/xml;"+charset, ";"), body)
	if x.failed() {
		return nil
	}
	decoder := xml.NewDecoder(strings.NewReader(body.Text()))
	// The host has decoded the text, whatever its declaration says.
	decoder.Entity, decoder.CharsetReader = xml.HTMLEntity, func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	var feed feedDocument
	if err := decoder.Decode(&feed); err != nil {
		x.err = &sdk.Error{Code: "InvalidResponse", Message: "the feed is not valid XML: " + err.Error()}
	} else if !slices.Contains([]string{"rss", "feed", "RDF"}, feed.XMLName.Local) {
		x.err = &sdk.Error{Code: "InvalidResponse", Message: "the URL gives <" + feed.XMLName.Local + ">, which is neither RSS nor Atom"}
	}
	for _, entry := range slices.Concat(feed.Channel, feed.Items, feed.Entries) {
		items = append(items, entry.item())
	}
	x.last.Headers = object("Content-Type", "application/json")
	return items
}

func listFeed(x *call) sdk.Value {
	since, stamp := feedTime(x.text("since")), cmp.Or(x.text("sinceProperty"), "publishDate")
	if x.text("since") != "" && since == feedTime("") {
		return x.refuse("since must be a time such as 2026-01-31 09:00:00Z, and not %.40q", x.text("since"))
	}
	return sdk.Array(slices.DeleteFunc(readFeed(x), func(item sdk.Value) bool { return item.Get(stamp).Text() < since })...)
}

// watchFeed goes by each item's id, since an item often appears long after the date that is written on it.
func watchFeed(x *call) sdk.Value {
	const kept = 2000
	fresh := x.arrivals(readFeed(x), func(item sdk.Value) uint64 {
		key := []string{"id"}
		if blank(item.Get("id")) {
			key = []string{"title", "summary"}
		}
		if strings.EqualFold(x.text("sinceProperty"), "UpdatedOn") {
			key = append(key, "updatedOn")
		}
		return keyOf(item, key)
	}, kept)
	if len(fresh) > 0 {
		slices.SortStableFunc(fresh, func(a, b sdk.Value) int {
			return strings.Compare(a.Get("publishDate").Text(), b.Get("publishDate").Text())
		})
		x.fire(object("value", sdk.Array(fresh...)))
	}
	return sdk.Value{}
}
