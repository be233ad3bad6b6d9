package main

import (
	"strings"

	"github.com/braidhost/braid/plugins/internal/connector"
	"github.com/braidhost/braid/sdk"
)

// procedures lists or creates a container's stored procedures.
func procedures(method string) work {
	return func(s *service, in sdk.Value) (sdk.Value, error) {
		return s.toContainer(in, method, "/sprocs", in.Get("body"), method == "GET")
	}
}

// onProcedure replaces or deletes a stored procedure.
func onProcedure(method string) work {
	return func(s *service, in sdk.Value) (sdk.Value, error) {
		id, err := segment(in, "sprocId")
		if err != nil {
			return sdk.Value{}, err
		}
		return s.toContainer(in, method, "/sprocs/"+id, in.Get("body"), true)
	}
}

func (s *service) execute(in sdk.Value) (sdk.Value, error) {
	id, err := segment(in, "sprocId")
	if err != nil {
		return sdk.Value{}, err
	}
	arguments := s.parsed(in.Get("parameters"))
	if arguments.Text() == "" {
		arguments = sdk.Array()
	}
	if arguments.Kind() != sdk.ArrayKind {
		return sdk.Value{}, connector.Invalid(`the parameters must be a JSON array, such as ["a", 1]`)
	}
	return s.toContainer(in, "POST", "/sprocs/"+id, arguments, false, "x-ms-documentdb-partitionkey", s.givenKey(in))
}

// patch is never repeated, since an increment or an addition to an array would happen twice.
func (s *service) patch(in sdk.Value) (sdk.Value, error) {
	id, err := segment(in, "itemId")
	if err != nil {
		return sdk.Value{}, err
	}
	var operations []sdk.Value
	for o := range s.parsed(in.Get("patchOperations")).Items() {
		kind, v := strings.ToLower(o.Get("type").Text()), o.Get("value")
		if kind == "increment" {
			kind, v = "incr", s.parsed(v) // The designer writes the number as text.
		}
		members := []sdk.Member{sdk.M("op", sdk.String(kind)), sdk.M("path", o.Get("path")), sdk.M("value", v)}
		if kind == "remove" {
			members = members[:2]
		}
		operations = append(operations, sdk.Object(members...))
	}
	const patchType = "application/json_patch+json"
	return s.toContainer(in, "PATCH", "/docs/"+id, sdk.Binary(patchType, sdk.Object(sdk.M("operations", sdk.Array(operations...))).JSON()), false,
		"Content-Type", patchType, "x-ms-documentdb-partitionkey", s.givenKey(in))
}
