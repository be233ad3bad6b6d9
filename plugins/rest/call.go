package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/braidhost/braid/plugins/internal/connector"
	"github.com/braidhost/braid/plugins/internal/web"
	"github.com/braidhost/braid/sdk"
)

// call is one attempt at an operation. Once a request has failed, the later ones are not sent and give null,
// and that failure is the result. So an operation is written as if all went well.
type call struct {
	ctx     context.Context
	step    *sdk.Call
	service *service
	// in holds the parameters, and body the one that is the step's body. to is the row's request.
	in, body sdk.Value
	to       string
	// reads says that the requests from here on may be repeated, whatever their method.
	reads bool

	request sdk.Request
	last    sdk.Response
	err     error
	// written is true once the service may have done something that a retry would do again.
	written bool
	// result holds what a wait or a poll adds to the outcome.
	result sdk.Result
}

func (x *call) failed() bool { return x.err != nil || x.last.Status >= 300 }

// refuse fails the call for its inputs.
func (x *call) refuse(format string, args ...any) sdk.Value {
	if !x.failed() {
		x.err = connector.Invalid(fmt.Sprintf(format, args...))
	}
	return sdk.Value{}
}

func (x *call) text(name string) string { return x.in.Get(name).Text() }

// plain sends the row's request, and follows its pages if the step asks for that.
func (x *call) plain() sdk.Value {
	x.send(x.expand(x.to), x.body)
	return x.pages()
}

// pages joins the last answer to those that follow it, as far as the step's paginationPolicy says.
func (x *call) pages() sdk.Value {
	if !x.failed() && x.request.Method == "GET" {
		x.last, x.err = web.Paginate(x.step, x.request, x.last, func(q sdk.Request) (sdk.Response, error) { return sdk.Send(x.ctx, q) })
	}
	return x.last.Body
}

// send makes a request, given as "METHOD /path?query" below the connection. headers holds names and values in turn.
func (x *call) send(line string, body sdk.Value, headers ...any) sdk.Value {
	return x.exchange(x.prepare(line, body, headers...))
}

func (x *call) get(path string, headers ...any) sdk.Value {
	return x.send("GET "+path, sdk.Value{}, headers...)
}

func (x *call) prepare(line string, body sdk.Value, headers ...any) sdk.Request {
	method, path, _ := strings.Cut(line, " ")
	if method == "GET" {
		body = sdk.Value{}
	}
	return sdk.Request{Method: method, URL: path, Connection: x.step.Connection, Headers: with(x.service.headers, headers...), Body: body}
}

// follow gets a link that the last answer gave.
func (x *call) follow(link string) sdk.Value {
	return x.exchange(web.Follow(x.request, web.Resolve(x.request.Follow, link)))
}

// followState gets the link that an earlier call kept as its state.
func (x *call) followState() sdk.Value {
	x.request = x.prepare("GET /", sdk.Value{})
	return x.follow(x.step.State)
}

func (x *call) exchange(q sdk.Request) sdk.Value {
	if x.failed() {
		return sdk.Value{}
	}
	x.request = q
	x.last, x.err = sdk.Send(x.ctx, q)
	repeatable := x.reads || q.Method == "GET" || q.Method == "HEAD" || q.Method == "PUT" || q.Method == "DELETE"
	if !repeatable && !turnedAway(x.last, x.err) {
		x.written = true
	}
	if !x.failed() && x.last.Undecodable != "" && web.ClaimsJSON(x.last.Body) {
		_, x.err = web.Outcome(x.last)
	}
	if !x.failed() && x.service.check != nil {
		x.err = x.service.check(x.last.Body)
	}
	if x.failed() {
		return sdk.Value{}
	}
	return x.last.Body
}

// turnedAway reports whether it is certain that the service has not acted on a request.
func turnedAway(answer sdk.Response, err error) bool {
	if e, ok := errors.AsType[*sdk.Error](err); ok {
		// A connection that was never made has the same code as one that broke, and only its message tells them apart.
		return e.Code != "RequestTimeout" && (e.Code != "ConnectionFailed" || strings.Contains(e.Message, "failed: dial "))
	}
	return answer.Status == 429 || answer.Status == 503 && !answer.Headers.Get("Retry-After").IsNull()
}

// wait asks for another call with a state, after the time that the service names.
func (x *call) wait(state string) {
	x.result.Again, x.result.State, x.result.After = true, state, web.RetryAfter(x.last, 15*time.Second)
}

// finish gives the result: the body under the last answer's status and headers, or else the failure.
func (x *call) finish(body sdk.Value) (sdk.Result, error) {
	if !x.failed() {
		x.last.Status, x.last.Body, x.last.Undecodable = cmp.Or(x.last.Status, 200), body, ""
		result, err := web.Outcome(x.last)
		if x.step.Poll {
			result.Outputs, result.Events = sdk.Value{}, x.result.Events
		}
		result.Again, result.State, result.After = x.result.Again, x.result.State, x.result.After
		return result, err
	}
	result, _ := web.Outcome(x.last)
	result.State = x.step.State
	failure, ok := errors.AsType[*sdk.Error](x.err)
	if ok {
		// The last answer is then not the one that failed.
		result = sdk.Result{Code: "BadRequest", Retryable: failure.Retryable}
	}
	if !x.written || !result.Retryable {
		return result, x.err
	}
	result.Retryable = false
	cause := "the service answered " + result.Code
	if ok {
		cause = failure.Message
	}
	return result, &sdk.Error{Code: "OutcomeUnknown", Message: cause + ". It may have made the change, so the request is not sent again; look there before you retry"}
}

// expand fills a request's template with the parameters, escaped so that each stays in its place.
//
// In the path, {name} is one segment or a part of one, and {name...} may be several. In the query,
// a bare name passes on the parameter of that name and key={name} renames it; both are left out when it is empty.
// key={name}text falls back on the text.
func (x *call) expand(template string) string {
	rest, query, _ := strings.Cut(template, "?")
	var line strings.Builder
	for {
		before, after, found := strings.Cut(rest, "{")
		line.WriteString(before)
		if !found {
			break
		}
		var name string
		name, rest, _ = strings.Cut(after, "}")
		name, several := strings.CutSuffix(name, "...")
		if several {
			line.WriteString(x.segments(name, x.text(name)))
		} else {
			line.WriteString(x.segment(name, x.text(name)))
		}
	}
	separator := "?"
	for pair := range strings.SplitSeq(query, "&") {
		key, name, text := queryPart(pair)
		if name != "" {
			text = cmp.Or(x.text(name), text)
		}
		if text != "" {
			line.WriteString(separator + key + "=" + escape(text))
			separator = "&"
		}
	}
	return line.String()
}

func queryPart(pair string) (key, parameter, text string) {
	key, text, found := strings.Cut(pair, "=")
	if !found {
		return key, key, ""
	}
	if rest, named := strings.CutPrefix(text, "{"); named {
		parameter, text, _ = strings.Cut(rest, "}")
	}
	return key, parameter, text
}

// segment escapes a part of a path. One that is empty or only dots would name another resource, such as the whole collection.
func (x *call) segment(name, text string) string {
	if strings.Trim(text, ". ") == "" {
		x.refuse("the input %q is missing, empty or only dots", name)
	}
	return escape(text)
}

func (x *call) segments(name, path string) string {
	parts := strings.Split(strings.Trim(path, "/"), "/")
	for i, part := range parts {
		parts[i] = x.segment(name, part)
	}
	return strings.Join(parts, "/")
}

// escape writes a space as %20, since not every server reads + as one.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// quoted is a string in an OData expression.
func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
