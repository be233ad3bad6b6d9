package main

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
)

func init() {
	samples["twitter"] = `{"tweetText": "Hi"}`
	scripted = append(scripted, "rss", "ascalert", "ascassessment", "twitter User")
}

func TestFeeds(t *testing.T) {
	const url = `"feedUrl": "https://service/feed"`
	feed := func(text string) []exchange { return []exchange{{"GET /feed", "Content-Type=application/xml|" + text}} }
	channel := func(ids ...string) []exchange {
		var items string
		for _, id := range ids {
			items += "<item><m:title>no</m:title><title>A &amp; B</title><link>https://a/" + id + "</link><pubDate>Mon, 5 Jan 2026 0" + id + ":00:00 EST</pubDate><category>c</category></item>"
		}
		return feed(`<rss xmlns:m="urn:m"><channel><title>T</title>` + items + "</channel></rss>")
	}
	play(t,
		scenario{"rss ListFeedItems", `{` + url + `, "since": "2026-01-05 06:30:00Z"}`, `[{"id":"https://a/2","title":"A & B","primaryLink":"https://a/2","links":["https://a/2"],` +
			`"updatedOn":"0001-01-01 00:00:00Z","publishDate":"2026-01-05 07:00:00Z","summary":"","copyright":"","categories":["c"]}]`, channel("2", "1")},
		scenario{"rss ListFeedItems", `{` + url + `}`, `[{"id":"u","title":"","primaryLink":"b","links":["a","b"],"updatedOn":"2026-01-05 08:00:00Z",*"summary":"<p>x</p>"*`,
			feed(`<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>u</id><link rel="edit" href="a"/><link href="b"/><updated>2026-01-05T09:00:00+01:00</updated>` +
				`<summary type="xhtml"><p>x</p></summary></entry></feed>`)},
		scenario{"rss ListFeedItems", `{` + url + `}`, "fails: *neither RSS nor Atom*", feed("<html></html>")},
		scenario{"rss ListFeedItems", `{` + url + `, "since": "Monday"}`, "fails: *must be a time*", nil},
	)
	playPolls(t, "rss OnNewFeed", `{`+url+`}`, poll{"", channel("2")}, poll{`*"value":[{"id":"https://a/1"*{"id":"https://a/3"*`, channel("3", "2", "1", "1")},
		poll{"", channel()}, poll{"", channel("3", "2")})
}

func TestTweets(t *testing.T) {
	id := strconv.FormatInt(tweetIDAt(time.Now()), 10)
	const author = `{"id": "7", "username": "ann", "public_metrics": {"followers_count": 3}}`
	const search = "GET /2/tweets/search/recent?query=#a&*since_id="
	playPolls(t, "twitter OnNewTweet", `{"searchQuery": "#a"}`, poll{"", []exchange{{search + "*", `{"meta": {}}`}}},
		poll{`*"value":[{"TweetText":"older"*{"TweetText":"newer"*"CreatedAt":"Mon Jan 05 09:00:00 +0000 2026"*"TweetedBy":"ann"*"FollowersCount":3*`, []exchange{
			{search + "*", `{"data": [{"id": "` + id + `", "text": "newer", "author_id": "7", "created_at": "2026-01-05T09:00:00.000Z"}], "includes": {"users": [` + author + `]}, "meta": {"next_token": "n"}}`},
			{search + "*&next_token=n&*", `{"data": [{"id": "1", "text": "older"}]}`},
		}},
		poll{"", []exchange{{search + id + "&*", `{"meta": {}}`}}})
	play(t,
		scenario{"twitter User", `{"userName": "ann"}`, `*"Id":7,"UserName":"ann"*`, []exchange{{"GET /2/users/by/username/ann?*", `{"data": ` + author + `}`}}},
		scenario{"twitter User", `{"userName": "ann"}`, "fails: NotFound*", []exchange{{"GET *", `{"errors": []}`}}},
	)
}

func TestDefenderForCloudAppliesItsAutomation(t *testing.T) {
	automation := func(source, rules string) exchange {
		entry := func(workflow string, enabled bool, rules string) string {
			return fmt.Sprintf(`{"properties": {"isEnabled": %t, "scopes": [{"scopePath": "/subscriptions/s/resourceGroups/G"}], "sources": [{"eventSource": %q, "ruleSets": [%s]}],
				"actions": [{"actionType": "LogicApp", "logicAppResourceId": "/workflows/%s"}]}}`, enabled, source, rules, workflow)
		}
		return exchange{"GET " + security + "automations?*", `{"value": [` + entry("other", true, "") + "," + entry("O'Neil", false, "") + "," + entry("o'neil", true, rules) + `]}`}
	}
	rule := func(path, operator, expected string) string {
		return fmt.Sprintf(`{"propertyJPath": %q, "propertyType": "String", "operator": %q, "expectedValue": %q}`, path, operator, expected)
	}
	listing := func(first exchange, kind string, items ...string) []exchange {
		return []exchange{first, {"GET /subscriptions/s" + security + kind + "?*", `{"value": [` + strings.Join(items, ",") + `]}`}}
	}

	severe := automation("Alerts", `{"rules": [`+rule("Severity", "Equals", "medium")+`]}, {"rules": [`+rule("Severity", "Equals", "high")+`]}`)
	alert := func(name, group, severity, status string) string {
		return fmt.Sprintf(`{"id": "/subscriptions/s/resourceGroups/%s/providers/a", "name": %q, "properties": {"systemAlertId": %[2]q, "severity": %q, "status": %q}}`, group, name, severity, status)
	}
	old := alert("old", "g", "High", "Active")
	all := listing(severe, "alerts", old, alert("low", "g", "Low", "Active"), alert("elsewhere", "g2", "High", "Active"), alert("muted", "g", "High", "Dismissed"), alert("new", "g", "High", "Active"))
	playPolls(t, "ascalert OnAlert", `{}`, poll{"", listing(severe, "alerts", old)}, poll{`*"body":{"SystemAlertId":"new","Severity":"High"*`, all}, poll{"", all})
	play(t, scenario{"ascassessment OnAssessment", `{}`, "fails: *no enabled workflow automation*", []exchange{severe}})

	const id = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Security/assessments/r"
	unhealthy := automation("Assessments", `{"rules": [`+rule("properties.status.code", "Equals", "unhealthy")+`, `+rule("properties.metadata.severity", "Equals", "high")+`]}`)
	metadata := exchange{"GET " + id + "?*$expand=metadata", `{"properties": {"metadata": {"severity": "High"}}}`}
	links := exchange{"GET " + id + "?*$expand=links", `{"properties": {"links": {"azurePortalUri": "https://portal/r"}}}`}
	state := func(code string, more ...exchange) []exchange {
		return append(listing(unhealthy, "assessments", `{"id": "`+id+`", "properties": {"status": {"code": "`+code+`"}}}`), more...)
	}
	playPolls(t, "ascassessment OnAssessment", `{}`, poll{"", state("Unhealthy")}, poll{"", state("Healthy", metadata)},
		poll{`*"code":"Unhealthy"*"severity":"High"*"azurePortal":"portal/r"*`, state("Unhealthy", metadata, links)}, poll{"", state("Unhealthy")})
}
