package engine_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/engine"
)

func (x *world) wantCalls(uris string) *world {
	x.t.Helper()
	if got := x.uris(); got != uris {
		x.t.Errorf("called %q, want %q", got, uris)
	}
	return x
}

func (x *world) flagged(flag engine.Flags) int {
	return len(slices.DeleteFunc(x.records(), func(rec engine.Record) bool { return !rec.Flags.Has(flag) }))
}

func TestCallInFlightIsSentAgainUnchanged(t *testing.T) {
	x := begin(t, `"A":{GET "http://h/200"}},"B":{GET "http://h/200/9/@{utcNow('ss')}"},"after":"A"}`)
	x.after(5).crash().finish().wantStory("run=Succeeded").wantCalls("200 200/9/00 200/9/00")
	if first, again := x.calls[1], x.calls[2]; first.TrackingID != again.TrackingID || first.Attempt != again.Attempt || x.flagged(engine.Resent) != 1 {
		t.Errorf("sent %+v and then %+v, with %d marked as sent again", first, again, x.flagged(engine.Resent))
	}
}

func TestCallWithoutRetriesIsInterrupted(t *testing.T) {
	begin(t, `"A":{GET "http://h/200/9","retryPolicy":{"type":"none"}}},"B":{OK,"after":"A:Failed"}`).
		after(5).crash().finish().wantStory("A=Failed/Interrupted B=Succeeded").wantCalls("200/9")
}

func TestCancelStopsWhatRuns(t *testing.T) {
	x := begin(t, `"L":{"type":"Foreach","foreach":[1,9],"actions":{"A":{GET "http://h/200/@{item()}"}},"B":{OK,"after":"A"}}},"C":{OK,"after":"L"}`).after(5)
	x.run.Cancel()
	if aborted := x.run.Aborted(); len(aborted) != 1 || aborted[0] != x.calls[1] {
		t.Errorf("aborted %v, want the second call", aborted)
	}
	x.finish().wantStory("B0=Succeeded A1=Cancelled B1=Skipped L=Cancelled C=Skipped run=Cancelled").wantElapsed(5 * time.Second)
}

func TestResponseAndItsCaller(t *testing.T) {
	const actions = `"A":{GET "http://h/200/9"}},"R":{"type":"Response","after":"A","inputs":{"statusCode":201,"headers":{"Set-Cookie":"a","X-N":1},"body":"b"}},"B":{OK,"after":"R"}`
	answer := begin(t, actions).finish().crash().run.Answer()
	if got := fmt.Sprint(answer.StatusCode, " ", value.Text(answer.Headers), answer.Body); got != `201 {"X-N":"1"}b` {
		t.Errorf("answered %s", got)
	}

	late := begin(t, actions).after(5)
	late.run.TimeOutCaller()
	late.after(6).crash().finish().wantStory("R=Failed/ActionResponseTimedOut B=Skipped")
	if status := late.run.Answer().StatusCode; status != 502 {
		t.Errorf("a run without a response answered %d", status)
	}

	lost := begin(t, actions)
	lost.gone = true
	if lost.finish().wantStory("R=Succeeded B=Succeeded").flagged(engine.Undelivered) != 1 {
		t.Error("the response is not marked undelivered")
	}

	none := newWorld(t, compile(t, actions))
	none.run.Begin(none.workflow.Triggers[0], nil, engine.Origin{})
	none.finish().wantStory("R=Skipped/ActionResponseSkipped run=Succeeded")
}

func TestWebhookUnsubscribes(t *testing.T) {
	const hook = `"H":{"type":"HttpWebhook","limit":{"timeout":"PT1M"},"inputs":{"subscribe":{"method":"POST","uri":"http://h/200/2"},
		"unsubscribe":{"method":"POST","uri":"http://h/500,200/1/@{action().status}"}}}`
	for _, at := range []int{1, 30} {
		x := begin(t, hook).after(at)
		callback := engine.Outcome{Outputs: value.Obj("body", "yes")}
		if !x.run.Deliver(engine.Address{}, callback) || x.run.Deliver(engine.Address{}, callback) {
			t.Error("a callback must be taken once")
		}
		x.after(at+3).crash().finish().want("@body('H')", `"yes"`).wantCalls("200/2 500,200/1/Succeeded 500,200/1/Succeeded")
	}
	begin(t, hook).finish().wantStory("H=TimedOut run=Failed").wantCalls("200/2 500,200/1/TimedOut 500,200/1/TimedOut")
}

func TestUnsubscribeReadsTheAnswerToSubscribe(t *testing.T) {
	x := begin(t, `"H":{"type":"HttpWebhook","inputs":{"subscribe":{"method":"POST","uri":"http://h/201/2"},
		"unsubscribe":{"method":"POST","uri":"http://h/200/1/@{action().outputs.statusCode}-@{action().outputs.subscribe.statusCode}"}}}`).after(30).crash()
	x.run.Deliver(engine.Address{}, engine.Outcome{Outputs: value.Obj("body", "yes")})
	x.finish().want("@outputs('H')", `{"body":"yes"}`).wantCalls("201/2 200/1/201-201")
}

func TestPollingKeepsItsState(t *testing.T) {
	x := begin(t, `"A":{GET "http://h/202"}}`)
	x.backend = func(call *engine.Call) (engine.Outcome, time.Duration) {
		if len(call.State) == 3 {
			return engine.Outcome{Outputs: string(call.State)}, 0
		}
		return engine.Outcome{Again: true, After: time.Minute, State: append(slices.Clone(call.State), 'x')}, 0
	}
	x.after(90).crash().finish().want("@outputs('A')", `"xxx"`).wantElapsed(3 * time.Minute)
}

func TestStaticResultAndOutputs(t *testing.T) {
	x := begin(t, `"A":{GET "http://h/500"},"runtimeConfiguration":{"staticResult":{"name":"s","staticResultOptions":"Enabled"}}}`,
		`"staticResults":{"s":{"status":"Succeeded","outputs":{"statusCode":"Created"}}}`,
		`"outputs":{"o":{"type":"Int","value":"@outputs('A').statusCode"}}`).finish().wantCalls("")
	records := x.records()
	if got := value.Text(value.Field(records[len(records)-1].Outputs, "o", "value")); got != "201" {
		t.Errorf("the output is %s", got)
	}
}

func TestSecretsStayOutOfHistory(t *testing.T) {
	x := begin(t, declare("v", "string", `"@parameters('p')"`)+`"C":{"type":"Compose","after":"V","inputs":"x@{variables('v')}"},
		"E":{"type":"Compose","after":"C","inputs":"@int(outputs('C'))"},
		"L":{"type":"Foreach","after":"C","foreach":["@outputs('C')"],"actions":{"A":{GET "http://h/400/5/visible","headers":{"k":"@item()"}}}}},
		"T":{"type":"Terminate","after":"L:Failed","inputs":{"runStatus":"Failed","runError":{"message":"@outputs('C')"}}}`,
		`"parameters":{"p":{"type":"SecureString","defaultValue":"hunter2"}}`)
	x.backend = func(call *engine.Call) (engine.Outcome, time.Duration) {
		quoted := "bad key " + value.Text(value.Field(call.Inputs, "headers", "k"))
		return engine.Outcome{Failed: true, Error: &engine.Fault{Code: "No", Message: quoted}, Logs: []engine.Log{{Message: quoted}}}, 5 * time.Second
	}
	x.after(1).crash().finish().wantStory("E=Failed A0=Failed T=Succeeded")
	if got := value.Field(x.calls[1].Inputs, "headers", "k"); got != "xhunter2" {
		t.Errorf("recovery sent %v", got)
	}
	var stored []byte
	for _, row := range x.rows {
		stored = slices.Concat(stored, row.Data, row.Sealed)
	}
	if bytes.Contains(stored, []byte("hunter2")) || !bytes.Contains(stored, []byte("visible")) || !bytes.Contains(stored, []byte("bad key")) {
		t.Errorf("the rows hold %q", stored)
	}
}

// retry starts a retry of a finished run against a backend that has been mended.
func (x *world) retry() (*world, error) {
	next := newWorld(x.t, x.workflow)
	next.backend = func(*engine.Call) (engine.Outcome, time.Duration) { return engine.Outcome{}, time.Second }
	return next, next.run.BeginRetry(x.records(), engine.Origin{Caller: engine.Operator})
}

func TestRetryRepeatsOnlyWhatFailed(t *testing.T) {
	for _, c := range []struct{ name, actions, calls, story string }{
		{"a chain", `"A":{GET "http://h/200"}},"B":{GET "http://h/400"},"after":"A"},"C":{GET "http://h/201"},"after":"B"},"D":{GET "http://h/202"}}`, "400 201", "run=Succeeded"},
		{"failed iterations", `"L":{"type":"Foreach","operationOptions":"Sequential","foreach":[200,400,201,404],"actions":{
			"A":{GET "http://h/202"}},"B":{GET "http://h/@{item()}"},"after":"A"},"C":{GET "http://h/203/0/@{item()}"},"after":"B"}}}`, "400 203/0/400 404 203/0/404", "L=Succeeded"},
		{"a stopped batch goes on", `"L":{"type":"Foreach","operationOptions":"Sequential,FailWhenIterationFailed","foreach":[200,400,201],"actions":{"B":{GET "http://h/@{item()}"}}}}`, "400 201", "L=Succeeded"},
		{"catch and terminate", `"S":{"type":"Scope","actions":{"A":{GET "http://h/200"}},"B":{GET "http://h/400"},"after":"A"}}},
			"M":{GET "http://h/201"},"after":"S:Failed"},"T":{"type":"Terminate","after":"M","inputs":{"runStatus":"Failed"}},"Z":{GET "http://h/202"},"after":"S"}`, "400 202", "M=Skipped run=Succeeded"},
		{"an earlier handled failure stays", `"A":{GET "http://h/404"}},"B":{GET "http://h/200"},"after":"A:Failed,Succeeded"},"C":{GET "http://h/400"},"after":"B"}`, "400", "A=Failed run=Succeeded"},
	} {
		t.Run(c.name, func(t *testing.T) {
			next, err := begin(t, c.actions).finish().wantStory("run=Failed").retry()
			if err != nil {
				t.Fatal(err)
			}
			next.finish().wantCalls(c.calls).wantStory(c.story)
		})
	}
	if _, err := begin(t, `"A":{OK}`).finish().retry(); !errors.Is(err, engine.ErrNothingToRetry) {
		t.Errorf("retrying a good run gave %v", err)
	}
}

func TestJournalGrowsLinearly(t *testing.T) {
	size := func(items int) (total int) {
		x := newWorld(t, compile(t, declare("v", "array", "[]")+declare("s", "string", `""`)+`"L":{"type":"Foreach","after":"V S","foreach":"@triggerBody()","actions":{
			"A":{"type":"AppendToArrayVariable","inputs":{"name":"v","value":"@item()"}},"B":{"type":"AppendToStringVariable","inputs":{"name":"s","value":"@item()"}},
			"C":{"type":"Compose","after":"A B","inputs":["@variables('v')","@variables('s')","@triggerBody()"]}}}`))
		x.begin(slices.Repeat([]value.Value{"0123456789"}, items)).finish().crash()
		x.want("@createArray(length(variables('v')), length(variables('s')), length(outputs('C')[99][0]))", fmt.Sprintf("[%d,%d,100]", items, 10*items))
		for _, row := range x.rows {
			total += len(row.Data)
		}
		return total
	}
	if small, large := size(1000), size(10000); large > 11*small {
		t.Errorf("ten times the items took %d bytes against %d", large, small)
	}
}

func TestSeeds(t *testing.T) {
	for _, c := range []struct{ trigger, body, want string }{
		{`"splitOn":"@triggerBody()","conditions":[{"expression":"@greater(triggerBody(),1)"}],"splitOnConfiguration":{"correlation":{"clientTrackingId":"@{triggerBody()}!"}}`, "[1,2,3]", "2:2! 3:3!"},
		{`"splitOn":"@triggerBody()"`, "null", ""},
		{`"splitOn":"@triggerBody()"`, "7", "InvalidTemplate"},
		{`"correlation":{"clientTrackingId":"@triggerBody()"}`, `"id"`, "id:id"},
		{`"inputs":{"schema":{"type":"object"}}`, "7", "7:"},
		{`"inputs":{"schema":{"type":"object"}},"operationOptions":"EnableSchemaValidation"`, "7", "TriggerInputSchemaMismatch"},
	} {
		w := compile(t, "", `"triggers":{"manual":{"type":"Request",`+c.trigger+`}}`)
		seeds, fault := engine.Seeds(w, w.Triggers[0], value.Obj("body", parse(t, c.body)), nil, start, nil)
		var got []string
		for _, seed := range seeds {
			got = append(got, value.Text(value.Field(seed.Outputs, "body"))+":"+seed.ClientTrackingID)
		}
		if fault != nil {
			got = append(got, fault.Code)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s on %s gave %q, want %q", c.trigger, c.body, got, c.want)
		}
	}
}

func TestScheduledTimeIsTheSlot(t *testing.T) {
	x := newWorld(t, compile(t, "", `"triggers":{"tick":{"type":"Recurrence","recurrence":{"frequency":"Hour","interval":1}}}`))
	x.run.Begin(x.workflow.Triggers[0], nil, engine.Origin{Scheduled: start.Add(-time.Minute)})
	x.finish().want("@trigger().scheduledTime", `"2029-12-31T23:59:00.0000000Z"`)
}
