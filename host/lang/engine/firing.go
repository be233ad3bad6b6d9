package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/braidhost/braid/host/data/budget"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/data/xmldoc"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/expr"
)

// Seed is what one run starts from.
type Seed struct {
	Outputs value.Value
	// ClientTrackingID is empty unless the trigger's correlation gives one.
	ClientTrackingID string
}

// TriggerEnv returns what a trigger's own expressions see, where trigger() has the given outputs.
func TriggerEnv(workflow *definition.Workflow, trigger *definition.Trigger, outputs value.Value, now time.Time, host Host) expr.Env {
	return triggerEnv(workflow, trigger, outputs, now, host)
}

func triggerEnv(workflow *definition.Workflow, trigger *definition.Trigger, outputs value.Value, now time.Time, host Host) *env {
	r := New(workflow, "", host)
	r.SetTime(now)
	r.trigger, r.triggerOutputs, r.began = trigger, outputs, r.now
	return r.envIn(&r.root, nil)
}

// CallerOf returns who waits for the Response of a firing's runs, given who made the firing.
// Under splitOn nobody does, but an asynchronous Response can still be fetched later.
func CallerOf(workflow *definition.Workflow, trigger *definition.Trigger, caller Caller) Caller {
	switch {
	case workflow.Asynchronous && (caller == Connected || trigger.SplitOn != nil):
		return Polling
	case !workflow.Responds || trigger.SplitOn != nil:
		return NoCaller
	}
	return caller
}

// Seeds decides which runs a firing starts: it validates the schema, splits, applies the conditions
// and works out correlation. No seeds and no fault means that the firing is skipped. parsed may be nil.
func Seeds(workflow *definition.Workflow, trigger *definition.Trigger, outputs value.Value, parsed *xmldoc.Cache, now time.Time, host Host) ([]Seed, *Fault) {
	if fault := validate(trigger, outputs, "", host); fault != nil {
		return nil, fault
	}
	if trigger.SplitOn == nil && trigger.Correlation == nil && len(trigger.Conditions) == 0 {
		return []Seed{{Outputs: outputs}}, nil
	}
	e := triggerEnv(workflow, trigger, outputs, now, host)
	e.run.AdoptXML(parsed)
	seeds, err := sow(e, trigger, outputs)
	if err != nil {
		return nil, TriggerFault(trigger, err)
	}
	return seeds, nil
}

// TriggerFault words an error in evaluating one of a trigger's expressions.
func TriggerFault(trigger *definition.Trigger, err error) *Fault {
	return &Fault{"InvalidTemplate", fmt.Sprintf("Unable to process template language expressions in trigger '%s': %s",
		trigger.Name, explain(&trigger.Step, err))}
}

// validate checks the part of a body whose path starts with within.
func validate(trigger *definition.Trigger, outputs value.Value, within string, host Host) *Fault {
	if trigger.Schema == nil || !trigger.Options.Has(definition.EnableSchemaValidation) {
		return nil
	}
	var spend value.Spend
	if meter, ok := host.(Meter); ok {
		spend = func(bytes int64) error { return meter.Spend(bytes, false) }
	}
	problems, err := trigger.Schema.Validate(value.Field(outputs, "body"), spend)
	if err != nil {
		return TriggerFault(trigger, err)
	}
	problems = slices.DeleteFunc(problems, func(problem value.Value) bool {
		return !strings.HasPrefix(value.Text(value.Field(problem, "path")), within)
	})
	if len(problems) == 0 {
		return nil
	}
	var details []string
	for _, problem := range problems[:min(len(problems), 10)] {
		detail := value.Text(value.Field(problem, "message"))
		if trigger.Secrecy.Any() {
			detail = value.Text(value.Field(problem, "errorType"))
		}
		if path := value.Text(value.Field(problem, "path")); path != "" {
			detail = path + ": " + detail
		}
		details = append(details, detail)
	}
	return &Fault{"TriggerInputSchemaMismatch", fmt.Sprintf("The input body for trigger '%s' of type '%s' did not match its schema definition. Error details: '%s'.",
		trigger.Name, trigger.TypeName, strings.Join(details, " "))}
}

func sow(e *env, trigger *definition.Trigger, outputs value.Value) ([]Seed, error) {
	all, correlation := []value.Value{outputs}, trigger.Correlation
	if trigger.SplitOn != nil {
		var err error
		all, err = split(e, trigger, outputs)
		if err != nil {
			return nil, err
		}
	}
	seeds := make([]Seed, 0, len(all))
	for _, own := range all {
		e.run.triggerOutputs = own
		holds, err := allHold(e, trigger.Conditions)
		if err != nil {
			return nil, err
		}
		if holds {
			seeds = append(seeds, Seed{Outputs: own})
		}
	}
	if len(seeds) == 0 {
		return nil, nil
	}
	return seeds, correlate(e, seeds, outputs, correlation, trigger.SplitCorrelation)
}

// correlate gives every seed the firing's tracking id or, where the trigger has one per item, its own.
func correlate(e *env, seeds []Seed, outputs value.Value, whole, each *expr.Template) error {
	id := func(t *expr.Template, outputs value.Value) (string, error) {
		if t == nil {
			return "", nil
		}
		e.run.triggerOutputs = outputs
		v, err := t.Eval(e)
		return value.Text(v), err
	}
	shared, err := id(whole, outputs)
	for i := 0; i < len(seeds) && err == nil; i++ {
		seeds[i].ClientTrackingID, err = id(each, seeds[i].Outputs)
		if seeds[i].ClientTrackingID == "" {
			seeds[i].ClientTrackingID = shared
		}
	}
	return err
}

// split returns the trigger outputs of each item: the firing's own, with the item for a body.
func split(e *env, trigger *definition.Trigger, outputs value.Value) ([]value.Value, error) {
	v, err := trigger.SplitOn.Eval(e)
	if err != nil {
		return nil, err
	}
	items, ok := v.([]value.Value)
	if !ok && v != nil {
		return nil, fmt.Errorf("the result of 'splitOn' is of type '%s'; it must be an array", value.TypeName(v))
	}
	if len(items) > MaxItems {
		return nil, fmt.Errorf("'splitOn' gave %d items; the limit is %d", len(items), MaxItems)
	}
	size, _ := value.Measure(items)
	budget.Reclaim(int(size)) // The index of a document that was split is garbage now.
	shared, _ := outputs.(*value.Object)
	all := make([]value.Value, len(items))
	for i, item := range items {
		own := shared.Clone()
		own.Set("body", item)
		all[i] = own
	}
	return all, nil
}

func allHold(e *env, conditions []*expr.Template) (bool, error) {
	for _, c := range conditions {
		if holds, err := condition(c, e); !holds {
			return false, err
		}
	}
	return true, nil
}

// CheckBody returns the fault with which a trigger would refuse a body that is to take the place of a run's own, or nil.
// Under splitOn that is one item. It is checked against the schema of the items, if splitOn is a plain path to them.
func CheckBody(trigger *definition.Trigger, body value.Value) *Fault {
	if trigger.SplitOn == nil {
		return validate(trigger, value.Obj("body", body), "", nil)
	}
	steps, plain := strings.CutPrefix(value.Text(value.Field(trigger.Raw, "splitOn")), "@triggerBody()")
	if !plain || strings.ContainsAny(steps, "()") {
		return nil
	}
	names := strings.FieldsFunc(steps, func(r rune) bool { return strings.ContainsRune("?[]'.", r) })
	var whole value.Value = []value.Value{body}
	item := value.Path{0}
	for _, name := range slices.Backward(names) {
		whole, item = value.Obj(name, whole), slices.Insert(item, 0, any(name))
	}
	return validate(trigger, value.Obj("body", whole), item.String(), nil)
}
