package lint

import (
	"strings"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/expr"
)

// stepKeys lists the keys of a step, and of the objects in it by their path.
var stepKeys = []struct{ at, keys string }{
	{"", "type kind inputs runAfter runtimeConfiguration operationOptions limit trackedProperties description metadata actions " +
		"else cases default expression foreach retryPolicy recurrence evaluatedRecurrence splitOn splitOnConfiguration conditions correlation"},
	{"limit", "count timeout"},
	{"runtimeConfiguration", "concurrency secureData staticResult paginationPolicy contentTransfer requestOptions retryPolicy"},
	{"runtimeConfiguration concurrency", "repetitions runs maximumWaitingRuns"},
	{"runtimeConfiguration staticResult", "name staticResultOptions"},
	{"runtimeConfiguration paginationPolicy", "minimumItemCount"},
	{"runtimeConfiguration contentTransfer", "transferMode"},
	{"else", "actions"},
	{"default", "actions"},
	{"inputs subscribe", requestKeys},
	{"inputs unsubscribe", requestKeys},
	{"recurrence", "frequency interval startTime endTime timeZone schedule count delay"},
	{"recurrence schedule", "hours minutes weekDays monthDays monthlyOccurrences"},
}

const requestKeys = "method uri url path headers queries body cookie authentication retryPolicy"

// inputKeys lists the inputs of the types that have optional ones. A missing required input is refused elsewhere.
var inputKeys = map[string]string{
	"Http":              requestKeys,
	"ApiConnection":     requestKeys + " host",
	"Function":          requestKeys + " function",
	"HttpWebhook":       "subscribe unsubscribe retryPolicy",
	"Workflow":          "host headers queries body retryPolicy",
	"Request":           "schema method relativePath",
	"Response":          "statusCode headers body schema",
	"Table":             "from format columns",
	"Terminate":         "runStatus runError",
	"IncrementVariable": "name value",
	"DecrementVariable": "name value",
}

// checkSpelling looks for slips that would otherwise change what a step does unseen.
func (c linter) checkSpelling(p *definition.WrittenStep) {
	for _, place := range stepKeys {
		c.strayKeys(p, p.Raw, strings.Fields(place.at), place.keys)
	}
	c.strayKeys(p, p.Raw, []string{"inputs"}, inputKeys[p.TypeName])
	c.checkStrayActions(p)
	c.checkLevels(p)
}

// These keys change what a step does, and are passed over when they stand on the wrong side of the braces of its inputs.
var (
	insideInputs = strings.Fields("body headers queries cookie authentication statusCode runError relativePath columns value")
	besideInputs = strings.Fields("runAfter runtimeConfiguration operationOptions splitOn conditions")
)

// checkLevels refuses a key that is one level too high or too low, unless it is also where it belongs.
func (c linter) checkLevels(p *definition.WrittenStep) {
	known := strings.Fields(inputKeys[p.TypeName])
	inputs, written := value.Field(p.Raw, "inputs").(*value.Object)
	if !written || len(known) == 0 {
		return
	}
	for key, v := range p.Raw.All() {
		if oneOf(key, insideInputs...) && oneOf(key, known...) && !isEmpty(v) && value.Field(inputs, key) == nil {
			c.refuse(p, below(p.Path, key), "the key %q would be ignored, with all that it holds; move it into inputs", key)
		}
	}
	for key, v := range inputs.All() {
		if oneOf(key, besideInputs...) && !isEmpty(v) && value.Field(p.Raw, key) == nil {
			c.refuse(p, below(below(p.Path, "inputs"), key), "the key %q would be ignored, with all that it holds; move it out of inputs", key)
		}
	}
}

// notes lists the keys whose loss changes nothing that a run does.
var notes = strings.Fields("$schema contentVersion description metadata evaluatedRecurrence kind")

// strayKeys refuses a key that is nearly one of a list, since what it holds would be passed over unseen.
func (c linter) strayKeys(p *definition.WrittenStep, root *value.Object, place []string, keys string) {
	object, _ := value.Field(root, place...).(*value.Object)
	if object.Len() == 0 || keys == "" {
		return
	}
	var at value.Path
	if p != nil {
		at = p.Path
	}
	for _, key := range place {
		at = below(at, key)
	}
	known := strings.Fields(keys)
	for key, v := range object.All() {
		if oneOf(key, known...) {
			continue
		}
		switch near := meant(key, known); {
		case near == "":
		case oneOf(near, notes...) || object.Index(near) >= 0 || isEmpty(v):
			c.warn(p, below(at, key), "the key %q is ignored; did you mean %q?", key, near)
		case near == "secureData" || near == "runtimeConfiguration" && value.Field(v, "secureData") != nil:
			c.refuse(p, below(at, key), "the key %q would be ignored, and history would show the data; did you mean %q?", key, near)
		default:
			c.refuse(p, below(at, key), "the key %q would be ignored, with all that it holds; did you mean %q?", key, near)
		}
	}
}

// meant returns the known key that another is a misspelling or the start of, as runtimeConfig is, or "".
func meant(key string, known []string) string {
	const shortest = 4
	if near := expr.Nearest(key, known); near != "" || len(key) < shortest {
		return near
	}
	for _, whole := range known {
		if len(whole) > len(key) && strings.EqualFold(whole[:len(key)], key) {
			return whole
		}
	}
	return ""
}

func isEmpty(v value.Value) bool {
	object, isObject := v.(*value.Object)
	return v == nil || isObject && object.Len() == 0
}
