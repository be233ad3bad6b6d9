package main

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/braidhost/braid/sdk"
	"github.com/braidhost/braid/sdk/wire"
)

// Only a bot can hear a card's buttons. So a card that waits is posted with links in their place, and its
// inputs move to the page behind those links, which is the one that takes the answer to an approval mail.
var teamsQuestions = []row{
	question("PostCardAndWaitForResponse", "Post a card and wait for a response", "POST /v1.0/teams/conversation/gatherinput"+conversation, "body"),
	question("SubscribeUserFlowContinuation", "Post a card to a user and wait", flowBot+"flowcontinuation/recipienttypes/user", "UserFlowContinuationSubscriptionRequest"),
	question("SubscribeChannelFlowContinuation", "Post a card to a channel and wait", flowBot+"flowcontinuation/recipienttypes/channel", "ChannelFlowContinuationSubscriptionRequest"),
	{
		ids: "SubscribeUserMessageWithOptions", title: "Post a choice of options to a user", forms: flowBot + "messagewithoptions/recipienttypes/user/$subscriptions",
		body: "UserMessageWithOptionsSubscriptionRequest", mode: sdk.Subscribes, do: askWithOptions,
	},
}

func question(id, title, path, body string) row {
	return row{
		ids: id, title: title, forms: path + "/$subscriptions", body: body, takes: "location groupId", mode: sdk.Subscribes, queries: cardIn(body + "/body"),
		do: func(x *call) sdk.Value {
			x.body = x.body.Get("body")
			return askWithCard(x, x.parsed("the card", x.body.Get("messageBody")), "data", func(button sdk.Value) sdk.Value {
				data := button.Get("data")
				if data.IsNull() {
					data = object()
				}
				return object("submitActionId", cmp.Or(button.Get("id").Text(), button.Get("title").Text()), "data", data)
			})
		},
	}
}

func askWithOptions(x *call) sdk.Value {
	x.body = x.body.Get("body")
	var parts []sdk.Value
	for _, text := range pick(x.body, "messageTitle messageBody").Members() {
		parts = append(parts, object("type", "TextBlock", "wrap", true, "text", text.Text()))
	}
	parts = append(parts, object("type", "Input.Text", "id", "comments", "label", "Comments", "isMultiline", true))
	card := object("type", "AdaptiveCard", "version", "1.2", "body", sdk.Array(parts...),
		"actions", each(x.body.Get("options"), func(option sdk.Value) sdk.Value { return object("type", "Action.Submit", "title", option.Text()) }))
	return askWithCard(x, card, "", func(button sdk.Value) sdk.Value { return object("selectedOption", button.Get("title")) })
}

// askWithCard stores the question and posts the card. answer gives the body for a button, and the inputs' values go in its member under.
func askWithCard(x *call, card sdk.Value, under string, answer func(button sdk.Value) sdk.Value) sdk.Value {
	found := cardReader{toggles: strings.Contains(string(card.JSON()), `"Action.ToggleVisibility"`)}
	found.rewrite(card, nil)
	if len(found.buttons) == 0 {
		return x.refuse("the card has no Action.Submit, so nobody could answer it")
	}
	recipient, location := x.body.Get("recipient"), cmp.Or(x.text("location"), "Channel")
	who, responder := "a member of the "+strings.ToLower(location), sdk.Value{}
	if to := strings.Trim(recipient.Get("to").Text(), "; "); to != "" {
		user := x.get("/v1.0/users/" + x.segment("recipient", to) + "?$select=id,displayName,mail,userPrincipalName")
		responder = with(pick(user, "displayName userPrincipalName"), "objectId", user.Get("id"), "email", user.Get("mail"))
		who, location, recipient = cmp.Or(user.Get("userPrincipalName").Text(), to), "Chat with Flow bot", sdk.String(to)
	} else if !strings.EqualFold(location, "Channel") {
		recipient = sdk.String(cmp.Or(recipient.Get("id").Text(), recipient.Text()))
	} else if blank(recipient.Get("groupId")) {
		recipient = with(recipient, "groupId", x.text("groupId"))
	}
	if x.failed() {
		return sdk.Value{}
	}
	var options []string
	var answers []sdk.Value
	for _, b := range found.buttons {
		options = append(options, cmp.Or(b.action.Get("title").Text(), "Submit"))
		answers = append(answers, object("body", answer(b.action), "fields", sdk.Array(b.fields...)))
	}
	var w wire.Writer
	w.Text(cmp.Or(found.heading, "Your input is required"))
	w.Texts(options)
	w.Texts([]string{who})
	w.Text(string(object("answers", sdk.Array(answers...), "responders", sdk.Array(responder),
		"fieldsAt", under, "responderAt", "responder", "timeAt", sdk.Array(sdk.String("responseTime"))).JSON()))
	reply, err := x.step.Invoke(wire.OpAsk, &w)
	if err != nil {
		x.err = err
		return sdk.Value{}
	}
	linked := cardReader{link: first(x.step.Value(reply.Next())).Text()}
	x.in, x.body = with(x.in, "location", location), object("recipient", recipient, "messageBody", linked.rewrite(card, nil))
	posted := postTo(cardMessage)(x)
	// A webhook's Location is deleted once it has been answered, and here that would be the message.
	x.last.Headers = with(x.last.Headers, "Location", "")
	return posted
}

// cardReader goes through a card, and notes its first text and its buttons.
type cardReader struct {
	link, heading string
	buttons       []button
	// toggles is true for a card that can show what it hides at first.
	toggles bool
}

type button struct {
	action sdk.Value
	fields []sdk.Value
}

// rewrite gives a part of a card with links for buttons, and null for an input. fields holds the inputs that a button here submits:
// those of its own card, and of the cards that this one is shown in.
func (r *cardReader) rewrite(part sdk.Value, fields []sdk.Value) sdk.Value {
	switch kind := part.Get("type").Text(); {
	case part.Kind() == sdk.ArrayKind:
		kept := slices.Collect(each(part, func(item sdk.Value) sdk.Value { return r.rewrite(item, fields) }).Items())
		return sdk.Array(slices.DeleteFunc(kept, sdk.Value.IsNull)...)
	case part.Kind() != sdk.ObjectKind:
		return part
	case strings.HasPrefix(kind, "Input."):
		return sdk.Value{}
	case kind == "Action.Submit" || kind == "Action.Execute":
		if strings.EqualFold(part.Get("associatedInputs").Text(), "none") {
			fields = nil
		}
		r.buttons = append(r.buttons, button{part, fields})
		return with(pick(part, "title style iconUrl"), "type", "Action.OpenUrl", "url", r.link+"&option="+strconv.Itoa(len(r.buttons)-1))
	case kind == "AdaptiveCard":
		fields = r.inputsIn(part.Get("body"), slices.Clip(fields), false)
	case kind == "TextBlock":
		r.heading = cmp.Or(r.heading, part.Get("text").Text())
	}
	var members []sdk.Member
	for name, v := range part.Members() {
		members = append(members, sdk.M(name, r.rewrite(v, fields)))
	}
	return sdk.Object(members...)
}

// inputsIn appends the inputs in a part of a card, but not those of the cards that it can show.
// One that stays hidden carries a value of the workflow's own, such as an id, which nobody may change.
func (r *cardReader) inputsIn(part sdk.Value, fields []sdk.Value, hidden bool) []sdk.Value {
	visible := part.Get("isVisible")
	hidden = hidden || !r.toggles && !visible.IsNull() && !visible.Bool()
	kind, isInput := strings.CutPrefix(part.Get("type").Text(), "Input.")
	if isInput && hidden {
		return append(fields, object("name", part.Get("id").Text(), "kind", "fixed", "values", sdk.Array(sdk.String(part.Get("value").Text()))))
	}
	if isInput {
		return append(fields, formField(part, strings.ToLower(kind)))
	}
	for item := range part.Items() {
		fields = r.inputsIn(item, fields, hidden)
	}
	for name, v := range part.Members() {
		if name != "card" && name != "data" {
			fields = r.inputsIn(v, fields, hidden)
		}
	}
	return fields
}

// formField describes an input to the host.
func formField(input sdk.Value, kind string) sdk.Value {
	choice := func(title, text string) sdk.Value { return object("title", title, "value", text) }
	values := []sdk.Value{sdk.String(input.Get("value").Text())}
	choices := each(input.Get("choices"), func(c sdk.Value) sdk.Value { return choice(c.Get("title").Text(), c.Get("value").Text()) })
	switch {
	case kind == "toggle":
		choices = sdk.Array(choice("", cmp.Or(input.Get("valueOff").Text(), "false")), choice("", cmp.Or(input.Get("valueOn").Text(), "true")))
	case kind == "choiceset" && input.Get("isMultiSelect").Bool():
		kind, values = "several", nil
		for text := range strings.SplitSeq(input.Get("value").Text(), ",") {
			values = append(values, sdk.String(text))
		}
	case kind == "choiceset":
		kind = "one"
	case input.Get("isMultiline").Bool():
		kind = "lines"
	case strings.EqualFold(input.Get("style").Text(), "password"):
		kind = "password"
	}
	label := cmp.Or(input.Get("label").Text(), input.Get("title").Text(), input.Get("placeholder").Text(), input.Get("id").Text())
	return object("name", input.Get("id").Text(), "label", label, "kind", kind, "values", sdk.Array(values...), "choices", choices,
		"required", input.Get("isRequired").Bool(), "min", input.Get("min").Text(), "max", input.Get("max").Text())
}
