package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/expr"
)

// compute runs an action that neither waits nor contains others.
func (r *Run) compute(n *node, inputs value.Value) (Record, error) {
	switch a := n.action; a.Type {
	case definition.Compose:
		return success(inputs), nil
	case definition.Response:
		return r.respond(n, inputs)
	case definition.InitializeVariable:
		return initialize(a, inputs), nil
	case definition.ParseJSON:
		schema, err := r.schema(n)
		if err != nil {
			return Record{}, err
		}
		return r.parseJSON(a, value.Field(inputs, "content"), schema)
	case definition.Expression:
		return r.expression(n, inputs)
	case definition.Query, definition.Select, definition.Join, definition.Table:
		given := value.Field(inputs, "from")
		from, ok := given.([]value.Value)
		if !ok {
			return failure("BadRequest", "BadRequest",
				"The 'from' property in the inputs of '%s' is of type '%s'. The value must be an array.", a.Name, value.TypeName(given)), nil
		}
		return withBody(r.transform(n, from, inputs))
	}
	return r.update(n, inputs)
}

func withBody(body value.Value, err error) (Record, error) {
	return success(value.Obj("body", body)), err
}

func (r *Run) transform(n *node, from []value.Value, inputs value.Value) (value.Value, error) {
	a, e := n.action, r.envAt(n)
	switch a.Type {
	case definition.Join:
		return expr.Call(e, "join", from, value.Text(value.Field(inputs, "joinWith")))
	case definition.Table:
		return table(a, e, from, value.Text(value.Field(inputs, "format")))
	case definition.Select:
		return mapItems(a.Each, e, from)
	}
	kept := []value.Value{}
	for _, item := range a.Each.Candidates(from, e.Work(), func(item value.Value) expr.Env { return e.with(item) }) {
		holds, err := condition(a.Each, e.with(item))
		if err != nil {
			return nil, err
		}
		if holds {
			kept = append(kept, item)
		}
	}
	return kept, nil
}

// spelledOut is as much of an item as is charged for its place in the journal. A larger one is either
// shared, and so written once, or was charged when it was made.
const spelledOut = 1024

func mapItems(t *expr.Template, e *env, items []value.Value) ([]value.Value, error) {
	if err := e.run.work.Spend(value.Bulk(items)); err != nil {
		return nil, err
	}
	mapped := make([]value.Value, len(items))
	var total int64
	for i, item := range items {
		var err error
		mapped[i], err = t.Eval(e.with(value.Unpacked(item)))
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
		size, _ := e.run.gauge.Measure(mapped[i])
		total += size
		if total > maxText {
			return nil, fmt.Errorf("at item %d the result passes the limit of %d MB", i, maxText>>20)
		}
		if err := e.run.work.Spend(min(size, spelledOut) + value.UnpackedBytes(item)); err != nil {
			return nil, err
		}
	}
	return mapped, nil
}

// schema returns a ParseJson action's schema, which may come from the run's data.
func (r *Run) schema(n *node) (*definition.Schema, error) {
	if n.action.SchemaFrom == nil {
		return n.action.Schema, nil
	}
	v, err := n.action.SchemaFrom.Eval(r.envAt(n))
	if err != nil {
		return nil, err
	}
	schema, err := definition.NewSchema(v)
	if err != nil && n.action.Secrecy.Any() {
		return nil, errors.New("the schema is not valid")
	}
	return schema, err
}

func (r *Run) parseJSON(a *definition.Action, content value.Value, schema *definition.Schema) (Record, error) {
	if content == nil || content == "" {
		return Record{}, fmt.Errorf("required property 'content' expects a value but got null")
	}
	text, isText := content.(string)
	if _, isEnvelope := value.AsContent(content); isEnvelope {
		text, isText = value.Text(content), true
	}
	if isText {
		var err error
		content, err = value.ParseJSONSpending(text, r.work.Spend)
		if err != nil && !errors.As(err, new(*value.SyntaxError)) {
			return Record{}, err
		} else if err != nil {
			if a.Secrecy.Any() {
				return failure("BadRequest", "InvalidJSON", "The 'content' of '%s' is not valid JSON.", a.Name), nil
			}
			return failure("BadRequest", "InvalidJSON", "The 'content' of '%s' is not valid JSON: %v", a.Name, err), nil
		}
	}
	if schema != nil {
		problems, err := schema.Validate(content, r.work.Check)
		if err != nil {
			return Record{}, err
		}
		if problems != nil {
			result := failure("ValidationFailed", "ValidationFailed", "The schema validation failed.")
			result.Outputs = value.Obj("errors", problems)
			return result, nil
		}
	}
	return withBody(content, nil)
}

// expressionKinds maps each kind of Expression action to a function and the inputs that are its arguments.
var expressionKinds = map[string]struct{ function, inputs string }{
	"currenttime":      {"utcNow", ""},
	"getpasttime":      {"getPastTime", "interval timeUnit"},
	"getfuturetime":    {"getFutureTime", "interval timeUnit"},
	"addtotime":        {"addToTime", "baseTime interval timeUnit"},
	"subtractfromtime": {"subtractFromTime", "baseTime interval timeUnit"},
	"converttimezone":  {"convertTimeZone", "baseTime sourceTimeZone destinationTimeZone formatString"},
	"indexof":          {"indexOf", "text searchText"},
	"substring":        {"substring", "text startingPosition length"},
	"formatnumber":     {"formatNumber", "number format locale"},
}

func (r *Run) expression(n *node, inputs value.Value) (Record, error) {
	kind, ok := expressionKinds[n.action.Kind]
	if !ok {
		return Record{}, fmt.Errorf("an Expression action of kind '%s' is not supported", n.action.Kind)
	}
	var args []value.Value
	for name := range strings.FieldsSeq(kind.inputs) {
		arg := value.Field(inputs, name)
		// The designer writes a number as text when it comes from an expression.
		if text, isText := arg.(string); isText && slices.Contains([]string{"interval", "startingPosition", "length", "number"}, name) {
			if number, err := value.ParseJSONString(text); err == nil {
				arg = number
			}
		}
		args = append(args, arg)
	}
	for len(args) > 0 && args[len(args)-1] == nil {
		args = args[:len(args)-1]
	}
	return withBody(expr.Call(r.envAt(n), kind.function, args...))
}
