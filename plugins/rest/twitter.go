package main

import (
	"slices"
	"strconv"
	"time"

	"github.com/braidhost/braid/sdk"
)

const (
	userFields  = "user.fields=description,location,profile_image_url,public_metrics"
	tweetSearch = "/2/tweets/search/recent?query={searchQuery}&expansions=author_id,attachments.media_keys&media.fields=url&" + userFields +
		"&tweet.fields=created_at,entities,in_reply_to_user_id,lang,public_metrics&since_id={sinceId}&next_token&max_results={pageSize}"
)

var twitter = service{
	names: "twitter", title: "X (Twitter)", hosts: "api.x.com api.twitter.com",
	example: `{url: "https://api.x.com", auth: {oauth: {authorizationUrl: "https://x.com/i/oauth2/authorize", tokenUrl: "https://api.x.com/2/oauth2/token", ` +
		`clientId: "CLIENT", scopes: [tweet.read, tweet.write, users.read, offline.access]}}}`,
	rows: []row{
		{
			ids: "Tweet", title: "Post a tweet", forms: "POST /posttweet", takes: "tweetText", refusals: []sdk.Refusal{never("body", "a tweet cannot have media here")},
			do: func(x *call) sdk.Value {
				return object("TweetId", x.send("POST /2/tweets", object("text", x.text("tweetText"))).Get("data").Get("id"))
			},
		},
		{ids: "User", title: "Get a user", forms: "GET /user", to: "GET /2/users/by/username/{userName}?" + userFields, do: getAuthor},
		{ids: "SearchTweet", title: "Search tweets", forms: "GET /searchtweets", takes: "searchQuery maxResults sinceId", do: func(x *call) sdk.Value {
			most, given := x.in.Get("maxResults").Int()
			if !given || most < 1 {
				most = 20
			}
			return sdk.Array(searchTweets(x, int(most))...)
		}},
		{ids: "OnNewTweet", title: "When a new tweet is posted", forms: "GET /onnewtweet", takes: "searchQuery", mode: sdk.Polls, do: watchTweets},
	},
}

func getAuthor(x *call) sdk.Value {
	answer := x.plain()
	if answer.Get("data").IsNull() && !x.failed() {
		x.last.Status = 404 // The API says so with a status of 200.
	}
	return author(answer.Get("data"))
}

func author(user sdk.Value) sdk.Value {
	counts := user.Get("public_metrics")
	id, _ := strconv.ParseInt(user.Get("id").Text(), 10, 64) // The API writes the number as text.
	return object("FullName", user.Get("name"), "Location", sdk.String(user.Get("location").Text()), "Id", sdk.Int(id), "UserName", user.Get("username"),
		"FollowersCount", counts.Get("followers_count"), "Description", user.Get("description"), "StatusesCount", counts.Get("tweet_count"),
		"FriendsCount", counts.Get("following_count"), "FavouritesCount", counts.Get("like_count"), "ProfileImageUrl", user.Get("profile_image_url"))
}

// searchTweets gives the newest tweets first.
func searchTweets(x *call, most int) (found []sdk.Value) {
	x.in = with(x.in, "pageSize", strconv.Itoa(min(max(most, 10), 100)))
	for {
		page := x.get(x.expand(tweetSearch))
		for tweet := range page.Get("data").Items() {
			found = append(found, tweetIn(page.Get("includes"), tweet))
		}
		next := page.Get("meta").Get("next_token")
		if blank(next) || len(found) >= most {
			return found[:min(most, len(found))]
		}
		x.in = with(x.in, "next_token", next)
	}
}

func tweetIn(includes, tweet sdk.Value) sdk.Value {
	included := func(list, key string, id sdk.Value) sdk.Value {
		for item := range includes.Get(list).Items() {
			if item.Get(key).Text() == id.Text() {
				return item
			}
		}
		return sdk.Value{}
	}
	user := included("users", "id", tweet.Get("author_id"))
	media := slices.Collect(each(tweet.Get("attachments").Get("media_keys"), func(key sdk.Value) sdk.Value { return included("media", "media_key", key).Get("url") }).Items())
	at, _ := time.Parse(time.RFC3339, tweet.Get("created_at").Text()) // The search asks for it.
	return object("TweetText", tweet.Get("text"), "TweetId", tweet.Get("id"), "CreatedAt", at.Format(time.RubyDate), "CreatedAtIso", tweet.Get("created_at"),
		"RetweetCount", tweet.Get("public_metrics").Get("retweet_count"), "TweetedBy", user.Get("username"), "MediaUrls", sdk.Array(slices.DeleteFunc(media, blank)...),
		"TweetLanguageCode", tweet.Get("lang"), "TweetInReplyToUserId", sdk.String(tweet.Get("in_reply_to_user_id").Text()), "UserDetails", author(user),
		"UserMentions", each(tweet.Get("entities").Get("mentions"), func(m sdk.Value) sdk.Value { return object("UserName", m.Get("username")) }))
}

// tweetIDAt gives the first id of a moment. An id starts with the milliseconds since X's own epoch.
func tweetIDAt(at time.Time) int64 { return (at.UnixMilli() - 1288834974657) << 22 }

// watchTweets keeps the newest id. X charges for each tweet that is read, so a poll does not read any again.
func watchTweets(x *call) sdk.Value {
	const searchable, mostInAPoll = 7*24*time.Hour - time.Minute, 10_000
	newest, err := strconv.ParseInt(x.step.State, 10, 64)
	if err != nil {
		newest = tweetIDAt(time.Now().Add(-time.Minute)) // The search refuses to start in its last seconds.
	}
	x.result.State = strconv.FormatInt(max(newest, tweetIDAt(time.Now().Add(-searchable))), 10)
	x.in = with(x.in, "sinceId", x.result.State)
	tweets := searchTweets(x, mostInAPoll)
	if len(tweets) > 0 {
		x.result.State = tweets[0].Get("TweetId").Text()
	}
	if len(tweets) > 0 && x.step.State != "" {
		slices.Reverse(tweets)
		x.fire(object("value", sdk.Array(tweets...)))
	}
	return sdk.Value{}
}
