package described

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"

	"github.com/braidhost/braid/host/test/testkit"
)

// Outputs compares the body of an operation's outputs with the connector's own OpenAPI file in ../shared/connectors.
// It returns the values of a wrong type, and the described properties that the body, or the first item of its list, lacks.
// Without the file or the operation, it returns neither.
func Outputs(connector, id string, body json.RawMessage) (wrong, lacking []string) {
	document, _ := load(filepath.Join(testkit.Root(), "..", "shared", "connectors", connector+".swagger.json")) // Most connectors have none.
	var v any
	if json.Unmarshal(body, &v) != nil {
		return nil, nil
	}
	for _, methods := range object(at(document, "paths")) {
		for _, o := range object(methods) {
			if at(o, "operationId") == id {
				schema := either(at(o, "responses", "200", "schema"), at(o, "responses", "201", "schema"))
				return rules{partial: true, open: true}.check("body", schema, v), missing(schema, v)
			}
		}
	}
	return nil, nil
}

func missing(schema, v any) (names []string) {
	s := flatten(schema)
	if items := list(v); len(items) > 0 {
		return missing(s["items"], items[0])
	}
	members, ok := v.(node)
	if !ok {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(object(s["properties"]))) {
		if _, has := members[name]; !has && name != "@odata.nextLink" && name != "@odata.context" {
			names = append(names, name)
		}
	}
	return append(names, missing(at(s, "properties", "value"), members["value"])...)
}
