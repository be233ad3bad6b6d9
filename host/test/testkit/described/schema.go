package described

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// node is an object in a description.
type node = map[string]any

// at follows names down from a value, and gives nil where one is missing.
func at(v any, names ...string) any {
	for _, name := range names {
		v = object(v)[name]
	}
	return v
}

// object follows a $ref.
func object(v any) node {
	n, _ := v.(node)
	if follow, ok := n["$ref"].(func() any); ok {
		return object(follow())
	}
	return n
}

func list(v any) []any {
	items, _ := v.([]any)
	return items
}

func text(v any) string {
	s, _ := v.(string)
	return s
}

var files sync.Map

// load reads a JSON file once. Each $ref in it becomes a function that gives its target.
func load(path string) (any, error) {
	read, _ := files.LoadOrStore(path, sync.OnceValues(func() (document any, err error) {
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &document)
		}
		linkReferences(path, document)
		return document, err
	}))
	return read.(func() (any, error))()
}

func linkReferences(path string, v any) {
	for _, item := range list(v) {
		linkReferences(path, item)
	}
	n, _ := v.(node)
	for _, member := range n {
		linkReferences(path, member)
	}
	reference, ok := n["$ref"].(string)
	if !ok {
		return
	}
	file, pointer, _ := strings.Cut(reference, "#")
	if file != "" {
		path = filepath.Join(filepath.Dir(path), file)
	}
	n["$ref"] = func() any {
		document, _ := load(path) // A part that is missing allows anything.
		return at(document, strings.FieldsFunc(pointer, func(r rune) bool { return r == '/' })...)
	}
}

// flatten merges a schema with those of its allOf.
func flatten(schema any) node {
	own := object(schema)
	if own["allOf"] == nil {
		return own
	}
	merged, properties, required := maps.Clone(own), node{}, list(own["required"])
	for _, part := range list(own["allOf"]) {
		part := flatten(part)
		maps.Copy(merged, part)
		maps.Copy(properties, object(part["properties"]))
		required = slices.Concat(required, list(part["required"]))
	}
	maps.Copy(properties, object(own["properties"]))
	delete(merged, "allOf")
	merged["properties"], merged["required"] = properties, required
	return merged
}

// rules are stricter than JSON Schema's in one way: a property that the schema does not name is a problem, since
// a service ignores or refuses it. They are looser in two that these descriptions need: null fits
// everywhere, and an object with no properties stands for any value.
type rules struct {
	// partial lets required properties be missing, and open lets there be others than those named.
	partial, open bool
}

// check returns what is wrong with a value, which place names.
func (r rules) check(place string, schema, v any) (problems []string) {
	s := flatten(schema)
	if s == nil || v == nil || s["format"] == "binary" {
		return nil
	}
	if choices := slices.Concat(list(s["oneOf"]), list(s["anyOf"])); len(choices) > 0 && s["properties"] == nil {
		for _, choice := range choices {
			problems = r.check(place, choice, v)
			if problems == nil {
				break
			}
		}
		return problems
	}
	if !hasType(s, v) {
		return []string{fmt.Sprintf("%s is %.40v, and not of the type %v", place, v, s["type"])}
	}
	choices := list(s["enum"])
	if choices != nil && !slices.ContainsFunc(choices, func(c any) bool { return strings.EqualFold(fmt.Sprint(c), fmt.Sprint(v)) }) {
		return []string{fmt.Sprintf("%s is %.40v, and none of %v", place, v, choices)}
	}
	for i, item := range list(v) {
		problems = append(problems, r.check(fmt.Sprintf("%s[%d]", place, i), s["items"], item)...)
	}
	if members, ok := v.(node); ok {
		problems = r.checkMembers(place, s, members)
	}
	return problems
}

func hasType(s node, v any) bool {
	number, isNumber := v.(float64)
	_, isText := v.(string)
	_, isFlag := v.(bool)
	_, isList := v.([]any)
	_, isObject := v.(node)
	fits, known := map[string]bool{
		"string": isText, "boolean": isFlag, "number": isNumber, "integer": isNumber && number == math.Trunc(number),
		"array": isList, "object": isObject || len(object(s["properties"])) == 0,
	}[text(s["type"])]
	return fits || !known
}

func (r rules) checkMembers(place string, s, members node) (problems []string) {
	if derived := graphTypeOf(members); derived != nil && s[odata] != nil {
		s = flatten(derived)
	}
	for _, name := range list(s["required"]) {
		if members[text(name)] == nil && !r.partial && at(s, "properties", text(name), "readOnly") != true {
			problems = append(problems, fmt.Sprintf("%s lacks %s", place, name))
		}
	}
	// The properties of a discriminator's subtypes are not looked for.
	others := s["additionalProperties"]
	open := r.open || others != nil && others != false || s["discriminator"] != nil || len(object(s["properties"])) == 0
	for _, name := range slices.Sorted(maps.Keys(members)) {
		schema := property(s, name)
		if schema == nil && !open {
			problems = append(problems, fmt.Sprintf("%s has %s, which is not described", place, name))
		}
		if schema == nil && !r.open {
			schema = others
		}
		problems = append(problems, r.check(place+"."+name, schema, members[name])...)
	}
	return problems
}

// property gives a member's schema. Graph takes names in any letter case, and annotations such as user@odata.bind.
func property(s node, name string) any {
	if s[odata] == nil {
		return at(s, "properties", name)
	}
	name, _, annotated := strings.Cut(name, "@")
	for known, schema := range object(s["properties"]) {
		if strings.EqualFold(known, name) && !annotated {
			return schema
		}
		if strings.EqualFold(known, name) {
			return node{}
		}
	}
	if name == "" {
		return node{}
	}
	return nil
}

// sample makes a value that has every property of a schema, down to a depth.
func sample(schema any, depth int) any {
	s := flatten(schema)
	switch {
	case s == nil || depth < 0 || s[navigation] != nil:
		return nil
	case len(list(s["enum"])) > 0:
		return list(s["enum"])[0]
	case s["type"] == "array":
		return slices.DeleteFunc([]any{sample(s["items"], depth)}, func(item any) bool { return item == nil })
	case s["format"] == "date-time":
		return "2026-01-02T03:04:05Z"
	case s["type"] != nil && s["type"] != "object":
		return node{"string": "1", "integer": 1, "number": 1, "boolean": true}[text(s["type"])]
	}
	members := node{}
	for name, member := range object(s["properties"]) {
		if v := sample(member, depth-1); v != nil && !strings.HasSuffix(name, "Link") {
			members[name] = v
		}
	}
	return members
}
