package definition

import (
	"fmt"
	"slices"
	"strings"

	"github.com/braidhost/braid/host/data/schedule"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/expr"
)

func (c *compiler) triggers() {
	for name, n := range c.collection(nil, c.root.get("triggers"), `{"manual": {"type": "Request", "kind": "Http"}}`).members() {
		if len(c.w.Triggers) == maxTriggers {
			c.fail(nil, n.path, "the workflow has more than %d triggers; split it up", maxTriggers)
			return
		}
		t := &Trigger{}
		p := &part{Step: &t.Step, node: n, trigger: t}
		c.step(p, name, nativeTriggers)
		if c.w.Trigger(name) != nil {
			c.fail(p, n.path, "another trigger has this name; rename one, as names ignore case")
		}
		c.w.Triggers = append(c.w.Triggers, t)
		c.trigger(p)
		t.Fingerprint = c.fingerprint(p)
	}
}

func (c *compiler) trigger(p *part) {
	t, inputs := p.trigger, p.get("inputs")
	switch t.Type {
	case Request:
		c.requestTrigger(p, inputs)
	case Batch:
		c.batches(p, inputs)
	case SlidingWindow:
		t.Delay = c.duration(p, inputs.get("delay").or(p.get("recurrence", "delay")), 0)
	case Plugin, Webhook:
		c.request(p)
	}
	if t.Type != Plugin && t.Type != Webhook && inputs.object() != nil {
		t.Inputs = expr.Literal(c.settings(inputs))
	}
	if recurrence := p.get("recurrence"); t.Type == Recurrence || t.Type == SlidingWindow || t.Type == Plugin {
		if t.Type == Plugin && recurrence.v == nil && !oneOf(t.TypeName, "Http", "ApiConnection") {
			recurrence.v = usualRecurrence()
		}
		t.Schedule = c.recurrence(p, recurrence)
		if t.Blocked != "" {
			t.Type, t.Schedule = Plugin, nil
		}
	}
	if splitOn := p.get("splitOn"); splitOn.v != nil && splitOn.v != "" {
		if !isExpression(splitOn.v) {
			c.refuse(p, splitOn.path, `splitOn must be an expression that gives an array, such as "@triggerBody()?['items']"`)
		}
		t.SplitOn = c.site(p, roleControl, splitOn).template
	}
	c.conditions(p)
	t.Correlation = c.optional(p, roleCorrelation, p.get("correlation", "clientTrackingId"))
	t.SplitCorrelation = c.optional(p, roleCorrelation, p.get("splitOnConfiguration", "correlation", "clientTrackingId"))
	c.concurrency(p)
}

// usualRecurrence is for the triggers that Azure tells of new data. Here they ask.
func usualRecurrence() value.Value { return value.Obj("frequency", "Second", "interval", int64(30)) }

// Polled returns a copy of a webhook trigger that polls instead, for a service which calls nobody outside Azure.
// Which form is used depends on the connection, so the plan holds only the webhook.
func (t *Trigger) Polled() *Trigger {
	polled := *t
	polled.Type = Plugin
	polled.Schedule, _ = schedule.Parse(usualRecurrence()) // It is valid.
	return &polled
}

// settings returns the inputs of a trigger that calls nobody, as trigger() and history give them.
func (c *compiler) settings(inputs node) *value.Object {
	shown := value.NewObject(inputs.object().Len())
	for name, n := range inputs.members() {
		shown.Set(name, c.setting(name, n))
	}
	return shown
}

// setting returns an input that is fixed at load, masked if it is made from a secret.
// A schema stays as written, since its names may start with @.
func (c *compiler) setting(name string, n node) value.Value {
	v, known := n.v, true
	if !strings.EqualFold(name, "schema") || isExpression(v) || readsValues(v) {
		v, known = c.evaluate(v, false)
	}
	if !known || slices.ContainsFunc(c.src.Hidden, func(at value.Path) bool { return hasPrefix(at, n.path) || hasPrefix(n.path, at) }) {
		return value.Sanitized
	}
	return v
}

func (c *compiler) recurrence(p *part, n node) *schedule.Schedule {
	n, known := c.fixed(p, n)
	if !known {
		return nil
	}
	s, err := schedule.Parse(n.v)
	if err != nil {
		c.refuse(p, n.path, "in %s, %v", n.path[len(p.path):], err)
	}
	return s
}

func (c *compiler) requestTrigger(p *part, inputs node) {
	t := p.trigger
	if t.Kind == "agent" {
		c.report(NotSupported, p, p.get("kind").path, "agent chat sessions are not supported; use the kind Http")
	}
	method, known := c.fixed(p, inputs.get("method"))
	t.Method = strings.ToUpper(strings.TrimSpace(value.Text(method.v)))
	path := inputs.get("relativePath")
	t.RelativePath = strings.TrimLeft(c.fixedText(p, path), "/")
	switch {
	case t.Method == "" && t.RelativePath != "" && known:
		c.refuse(p, path.path, `a relativePath needs a method; add "method": "GET" or another beside it`)
	case t.Method != "":
		c.choice(p, node{t.Method, method.path}, "GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
	}
	if t.Method == "" {
		t.Method = "POST"
	}
	if strings.ContainsAny(pathParameter().ReplaceAllString(t.RelativePath, ""), "{}") {
		c.refuse(p, path.path, "the braces of relativePath do not pair up; write it like orders/{id}")
	}
	c.schema(p, inputs.get("schema"))
}

var pathParameter = pattern(`\{[^{}/]+\}`)

func (c *compiler) batches(p *part, inputs node) {
	if mode := inputs.get("mode"); mode.v != nil && !strings.EqualFold(mode.text(), "Inline") {
		c.report(NotSupported, p, mode.path, `batch settings from an integration account are not supported; use "mode": "Inline" with configurations`)
		return
	}
	for name, n := range inputs.get("configurations").members() {
		criteria := n.get("releaseCriteria")
		rule := BatchRule{Name: name, Count: c.count(p, criteria.get("messageCount")), Size: c.count(p, criteria.get("batchSize"))}
		if recurrence := criteria.get("recurrence"); recurrence.v != nil {
			rule.Schedule = c.recurrence(p, recurrence)
		} else if !criteria.has("messageCount") && !criteria.has("batchSize") {
			c.refuse(p, criteria.path, "batch %q needs releaseCriteria with a messageCount, a batchSize or a recurrence", name)
		}
		p.trigger.Batches = append(p.trigger.Batches, rule)
	}
	if len(p.trigger.Batches) == 0 {
		c.refuse(p, inputs.path, `a Batch trigger needs inputs.configurations, such as {"orders": {"releaseCriteria": {"messageCount": 10}}}`)
	}
}

func (c *compiler) conditions(p *part) {
	t, list := p.trigger, p.get("conditions")
	if _, ok := list.v.([]value.Value); list.v != nil && !ok {
		c.refuse(p, list.path, `conditions must be a list, such as [{"expression": "@equals(1, 1)"}]`)
	}
	for _, n := range list.items() {
		if n.object() != nil {
			n = n.get("expression")
		}
		if _, isBool := n.v.(bool); !isBool && !isExpression(n.v) && n.object() == nil {
			c.refuse(p, n.path, `a condition needs an expression that starts with @, such as {"expression": "@equals(1, 1)"}`)
		}
		if text, ok := n.v.(string); ok {
			n.v = numericCode().ReplaceAllString(text, "trigger().outputs?.statusCode$1")
		}
		condition := c.site(p, roleCondition, n).template
		t.Conditions = append(t.Conditions, condition)
		t.ConditionOnStatus = t.ConditionOnStatus || slices.ContainsFunc(condition.Uses(), readsStatus)
	}
}

// numericCode finds the trigger's code beside a number. It is a name such as OK, but Microsoft's reference compares it with both.
var numericCode = pattern(`(?i)\btriggers?\(\)\??\.code(\s*,\s*\d{3}\s*\))`)

func readsStatus(u expr.Use) bool {
	path := strings.Join(u.Select, ".")
	return u.Function == "trigger" && oneOf(path, "code", "outputs.statusCode") || u.Function == "triggerOutputs" && oneOf(path, "statusCode")
}

func (c *compiler) concurrency(p *part) {
	const extraWaiting = 10
	t, limits := p.trigger, p.get("runtimeConfiguration", "concurrency")
	t.Runs = c.count(p, limits.get("runs"))
	if t.Options.Has(singleInstance) && limits.has("runs") {
		c.refuse(p, limits.path, "the option SingleInstance and concurrency.runs cannot both be given; keep one")
	}
	if t.Runs == 0 && (t.Options.Has(singleInstance) || limits.get("runs").v != nil) {
		t.Runs = 1
	}
	t.MaxWaiting = c.count(p, limits.get("maximumWaitingRuns"))
	if t.MaxWaiting == 0 && t.Runs > 0 {
		t.MaxWaiting = t.Runs + extraWaiting
	}
}

// fingerprint leaves out layout, key order and notes, which change when a file is merely saved again.
func (c *compiler) fingerprint(p *part) string {
	read := map[string]any{"": value.ToAny(p.without("description", "metadata", "evaluatedRecurrence").v)}
	for _, s := range p.sites {
		for _, u := range s.template.Uses() {
			key := fmt.Sprint(u.Function, []string{u.Name}, u.Select)
			switch _, seen := read[key]; {
			case seen || u.ReadsRun():
			case u.Dynamic:
				read[key] = []any{value.ToAny(c.w.Parameters), value.ToAny(sortedObject(c.src.Settings))}
			case u.Function == "parameters":
				read[key] = value.ToAny(value.Field(c.w.Parameters, append([]string{u.Name}, u.Select...)...))
			default:
				read[key], _ = c.w.Setting(u.Name)
			}
		}
	}
	return digest(value.JSON(value.FromAny(read)))
}
