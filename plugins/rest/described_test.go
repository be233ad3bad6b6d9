package main

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/braidhost/braid/host/test/testkit"
)

// TestOperationsAreThoseThatMicrosoftDescribes compares each id, path and body name with the connector's own OpenAPI file.
func TestOperationsAreThoseThatMicrosoftDescribes(t *testing.T) {
	plain := strings.NewReplacer("{{", "{", "}}", "}", "/{connectionId}", "")
	for _, name := range []string{"sharepointonline", "teams", "office365", "office365users", "commondataserviceforapps"} {
		text := testkit.Must(os.ReadFile(testkit.Shared(t, "connectors/"+name+".swagger.json")))
		var file struct {
			Paths map[string]map[string]json.RawMessage
		}
		testkit.Check(json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &file))
		compared := 0
		for path, methods := range file.Paths {
			for method, entry := range methods {
				var described struct {
					OperationID string
					Parameters  []struct{ Name, In string }
				}
				_ = json.Unmarshal(entry, &described) // An entry that is no operation has no id.
				for _, o := range plugin.Operations {
					if !slices.Contains(o.Connectors, name) || o.ID != described.OperationID && !slices.Contains(o.Aliases, described.OperationID) {
						continue
					}
					compared++
					want := strings.ToUpper(method) + " " + plain.Replace(path)
					if !slices.ContainsFunc(o.Paths, func(form string) bool { return plain.Replace(form) == want }) {
						t.Errorf("%s %s lacks the form %s", name, described.OperationID, want)
					}
					for _, p := range described.Parameters {
						if p.In == "body" && p.Name != o.Body && (p.Name != "body" || o.Body != "") {
							t.Errorf("%s %s calls its body %s", name, described.OperationID, p.Name)
						}
					}
				}
			}
		}
		if compared < 10 {
			t.Errorf("only %d operations of %s were compared", compared, name)
		}
	}
}
