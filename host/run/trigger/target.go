package trigger

import (
	"errors"
	"time"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/catalogue"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/run/runner"
)

// target is a trigger as this node serves it. It is empty for one that is not served.
type target struct {
	workflow *definition.Workflow
	trigger  *definition.Trigger
	config   *config.Config
	// on is true when the trigger may fire. If it is enabled and yet may not, blocked says why.
	on      bool
	blocked *engine.Fault
	// paused keeps a trigger that is on from doing anything unless an operator asks.
	paused bool
	// key tells this form of the trigger from others. That of a webhook covers its url.
	key, url string
	// operation serves a trigger that polls or receives. It may be nil.
	operation *catalogue.Operation
}

func (s *Service) target(w *definition.Workflow, t *definition.Trigger) *target {
	r := s.options.Runner
	to := &target{workflow: w, trigger: t, config: r.Config()}
	var unrouted error
	if t.Type == definition.Plugin || t.Type == definition.Webhook {
		to.operation, unrouted = route(s.options.Plugins.Catalogue(), to.config, &t.Step, true)
	}
	if t.Type == definition.Webhook && to.operation != nil && to.operation.Mode == catalogue.Polls {
		to.trigger = t.Polled()
	} else if t.Type == definition.Webhook {
		to.url = r.TriggerURL(w, t).String()
	}
	to.key = t.Fingerprint + to.url
	if r.Enabled(w) {
		to.blocked = to.missing(unrouted)
		to.on = to.blocked == nil
		to.paused = to.on && pausable(t) && r.Paused(w.Name)
	}
	return to
}

// route finds the operation that serves a step.
func route(plugins catalogue.Catalogue, cfg *config.Config, step *definition.Step, trigger bool) (*catalogue.Operation, error) {
	routing := step.Routing(trigger, nil)
	found, err := step.Route(plugins, &routing, cfg)
	return found.Operation, err
}

// missing says what must be set up before the trigger can fire, or is nil. unrouted is why no plugin serves it.
func (t *target) missing(unrouted error) *engine.Fault {
	step := &t.trigger.Step
	if errors.As(unrouted, new(*catalogue.UnboundError)) {
		return &engine.Fault{Code: "ConnectionNotBound", Message: unrouted.Error()}
	} else if unrouted != nil {
		return &engine.Fault{Code: "UnsupportedTrigger", Message: unrouted.Error()}
	}
	recurs := step.Type == definition.Recurrence || step.Type == definition.SlidingWindow || step.Type == definition.Plugin
	if recurs && t.trigger.Schedule == nil {
		return &engine.Fault{Code: "RecurrenceNotSet", Message: "the recurrence reads a value that is missing; 'braid check' names it"}
	}
	return nil
}

func (t *target) firing(outputs value.Value) runner.Firing {
	// A run begins with the plan's own trigger, of which a polled webhook is only a copy.
	return runner.Firing{Workflow: t.workflow, Trigger: t.workflow.Trigger(t.trigger.Name), Outputs: outputs}
}

// adopt returns the state in which a trigger that is new, changed, enabled or disabled at a given time begins.
func (w *worker) adopt(next state, t *target, at time.Time) state {
	next.On, next.Disputed, next.Fault, next.Failures = t.on, time.Time{}, nil, 0
	next.retire()
	changed := t.on && next.Key != t.key
	if changed {
		next.Key, next.Saved = t.key, at
	}
	if !t.on {
		return next
	}
	schedule := t.trigger.Schedule
	if t.trigger.Type != definition.SlidingWindow {
		next.Edge = time.Time{}
	}
	switch t.trigger.Type {
	case definition.Recurrence:
		next.Next = schedule.Next(next.Saved, at)
		if changed && !t.paused {
			next.Next = schedule.First(at)
		}
	case definition.SlidingWindow:
		if changed {
			next.Next = firstWindow(schedule, at, next.Edge)
		}
	case definition.Plugin:
		if source := w.source(t); source != next.Source {
			next.Source, next.Cursor, next.Previous = source, nil, nil
		}
		next.Next = schedule.First(at)
	default:
		next.Next = time.Time{}
	}
	return next
}
