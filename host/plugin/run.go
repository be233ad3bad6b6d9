package plugin

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/catalogue"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/plugin/capability"
	"github.com/braidhost/braid/host/plugin/sandbox"
	"github.com/braidhost/braid/sdk/wire"
)

const (
	// maxMessage bounds an error's text, which has room for a stack trace.
	maxMessage = 32 << 10
	// maxState bounds what a plugin has kept between calls, which is stored every time.
	maxState = 1 << 20
)

// Call makes one attempt and blocks until it ends. Whatever goes wrong fails that attempt alone.
func (h *Host) Call(ctx context.Context, c *Call) (outcome engine.Outcome) {
	s := &session{host: h, state: h.state.Load(), call: c}
	s.handles, s.ctx = s.room[:0], ctx
	defer s.discardDrafts()
	defer func() {
		if cause := recover(); cause != nil {
			outcome = s.failed(panicked(cause))
		}
		outcome.Logs = s.logs
		if outcome.Failed {
			s.effects.Done(false)
		} else {
			outcome.Effects = s.effects
		}
	}()
	err := s.run(ctx)
	if err == nil {
		outcome, err = s.outcome()
	}
	if err != nil {
		return s.failed(err)
	}
	return s.checkBody(ctx, outcome)
}

func (s *session) run(ctx context.Context) error {
	routing := s.call.Step.Routing(s.call.Poll, s.call.Inputs)
	connection, err := s.route(ctx, &routing)
	if err != nil {
		return err
	}
	return s.enter(ctx, &routing, connection)
}

// route finds the plugin and the operation that serve the step, and the URL of its connection.
func (s *session) route(ctx context.Context, routing *catalogue.Step) (connection string, _ error) {
	step := s.call.Step
	plugin, route, err := s.host.route(ctx, s.call.Workflow, step, routing, s.state)
	if err != nil {
		return "", err
	}
	if route.Operation != nil && route.Operation.Secrecy == catalogue.Secret && step.Traits.Secrecy != catalogue.Secret && !step.Secrecy.Outputs {
		return "", &wire.Error{Code: "InsecureOutputs", Message: "the step's computed path asks for a secret, which history would show; turn on its secure outputs"}
	}
	s.plugin, s.operation, s.connection = plugin, route.Operation, cmp.Or(route.Connection.Name, step.Connection)
	if s.operation != nil && s.operation.Recipe != nil {
		s.plugin, s.described = s.host.follower(), plugin.manifest.Name
	}
	return route.Connection.URL, nil
}

func (s *session) limits() sandbox.Limits {
	return sandbox.Limits{CPU: s.config.Limits.PluginCPU, Memory: s.config.Limits.PluginMemory}
}

// enter calls the plugin.
func (s *session) enter(ctx context.Context, routing *catalogue.Step, connection string) error {
	room := requestRooms.Get().(*requestRoom)
	defer requestRooms.Put(room)
	if s.operation.IsPrepared() {
		return s.runPrepared(ctx, func() []byte { return s.request(room, routing, connection) })
	}
	module, err := s.host.acquire(ctx, s.plugin)
	if err != nil {
		return err
	}
	defer s.host.release(s.plugin)
	return module.Run(ctx, s.request(room, routing, connection), guest{s}, s.limits())
}

// requestRoom holds the usual request. It can be used again once the call has ended, as the guest has only had a copy.
type requestRoom [2048]byte

var requestRooms = sync.Pool{New: func() any { return new(requestRoom) }}

func (s *session) request(room *requestRoom, routing *catalogue.Step, connection string) []byte {
	c, step := s.call, s.call.Step
	info := wire.Info{
		Type: routing.Type, Kind: step.Kind, Name: step.Name,
		Connection: s.connection, Connector: step.Connector, Scheme: config.Scheme(connection),
		Workflow: c.Workflow.Name, Version: c.Workflow.Version, Run: c.Run,
		TrackingID: c.TrackingID, ClientTrackingID: c.ClientTrackingID, Traceparent: c.Traceparent,
		Options: value.Text(value.Field(step.Raw, "operationOptions")), Attempt: c.Attempt, Memory: s.config.Limits.PluginMemory,
	}
	if step.Type == definition.Webhook {
		// Subscribing is a plain request, and the callback is the answer to wait for.
		info.Options += ",DisableAsyncPattern"
	}
	if routing.Form != catalogue.ByPath {
		info.Operation = step.Operation
	}
	inputs := c.Inputs
	info.Entry = s.operation.Entry()
	if info.Entry > 0 {
		info.Operation = s.operation.ID
	}
	if s.operation.Named() {
		inputs = s.operation.Parameters(routing, inputs)
	}
	if s.described != "" {
		info.Type, info.Entry, inputs = catalogue.RecipeType, 0, s.recipeInputs(inputs, connection)
	}
	if routing.Form == catalogue.ByCode && connection != "" && s.operation != nil {
		// An action that stands in for code is called as itself. A function's parameters are its inputs.
		info.Type = s.operation.Type
		if !step.SeesRun {
			inputs = value.Field(inputs, "parameters")
		}
	}
	purpose := wire.Act
	if c.Poll {
		purpose = wire.Poll
		info.Trigger, info.Room, info.Wait, info.Tokens, info.Succeeded = true, c.Room, c.Wait, c.Tokens, c.Succeeded
		info.Split = value.Text(value.Field(step.Raw, "splitOn")) != ""
	}
	purpose = cmp.Or(c.Hook, purpose)
	// These are the fields of a wire.Request, written in place to spare a copy of the inputs.
	w := wire.Writer{Buf: room[:0]}
	w.Int(int64(purpose))
	s.encodeInputs(&w, inputs)
	w.Bytes(c.State)
	s.Encode(&w, value.Field(step.Raw, "runtimeConfiguration"))
	info.Write(&w)
	return w.Buf
}

func (s *session) outcome() (o engine.Outcome, err error) {
	if s.result == "" {
		return o, capability.Malformed("no result")
	}
	var result wire.Result
	r := wire.NewReader(s.result)
	result.Read(&r)
	if err := capability.Intact(&r); err != nil {
		return o, err
	}
	if len(result.State) > maxState {
		return o, capability.Malformed("%d bytes of state to keep, and the limit is %d", len(result.State), maxState)
	}
	o = engine.Outcome{Code: clip(result.Code, 128), Failed: result.Failed, Retryable: result.Retryable, After: result.After}
	if result.State != "" {
		o.State = []byte(result.State)
	}
	if e := result.Error; e != nil {
		o.Error, o.Failed, o.Retryable = s.fault(e), true, o.Retryable || e.Retryable
		o.Code = cmp.Or(o.Code, o.Error.Code)
	}
	o.Again = result.Again && !o.Failed
	if o.Code == "" {
		o.Code = "OK"
		if o.Failed {
			o.Code = "PluginFailed"
		}
	}
	o.Outputs, err = s.Decode(result.Outputs)
	if err != nil {
		return o, err
	}
	if o.Error != nil {
		restate(o.Outputs, result.Error.Message, o.Error.Message)
	}
	for marks := result.Marks.Fields(); marks.More(); {
		mark := engine.Mark{Key: marks.Text(), Token: marks.Text()}
		if len(mark.Token) > maxState {
			return o, capability.Malformed("a token of %d bytes, and the limit is %d", len(mark.Token), maxState)
		}
		o.Marks = append(o.Marks, mark)
	}
	events, err := s.Decode(result.Events)
	o.Events, _ = events.([]value.Value)
	return o, err
}

func (s *session) fault(e *wire.Error) *engine.Fault {
	return &engine.Fault{Code: cmp.Or(clip(e.Code, 128), "PluginFailed"), Message: clip(s.scrub(e.Message), maxMessage)}
}

// failed is the outcome of a call that gave no result of its own. It keeps the state, so that nothing loses its place.
func (s *session) failed(err error) engine.Outcome {
	failure := asFailure(err)
	if ended, ok := errors.AsType[*sandbox.Error](err); ok && s.plugin != nil {
		failure = stopped(s.plugin.manifest.Name, ended)
	} else if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, sandbox.ErrClosed) {
		failure = &wire.Error{Code: "Interrupted", Message: "the call was stopped before it ended", Retryable: true}
	}
	fault := s.fault(failure)
	return engine.Outcome{Code: fault.Code, Failed: true, Retryable: failure.Retryable, Error: fault, State: s.call.State}
}

// stopped words a call that the sandbox ended.
func stopped(plugin string, e *sandbox.Error) *wire.Error {
	failure := &wire.Error{Code: "PluginCrashed", Message: plugin + ": " + e.Kind.Error()}
	if e.Detail != "" {
		failure.Message += " (" + e.Detail + ")"
	}
	switch {
	case errors.Is(e, sandbox.ErrTime):
		failure.Code = "PluginTimedOut"
		failure.Message += ". To allow more, raise limits.pluginCpu in braid.yaml"
	case errors.Is(e, sandbox.ErrMemory):
		failure.Code = "PluginMemoryExceeded"
		failure.Message += ". To allow more, raise limits.pluginMemory in braid.yaml"
	case errors.Is(e, sandbox.ErrBusy):
		failure.Code, failure.Retryable = "PluginsBusy", true
	}
	if e.Stderr != "" {
		// After a fatal error Go goes on to list the runtime's own goroutines, which tell an author nothing.
		own, _, _ := strings.Cut(e.Stderr, "\n\ngoroutine 2 gp=")
		failure.Message += "\n\n" + own
	}
	return failure
}
