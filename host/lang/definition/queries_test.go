package definition

import (
	"testing"

	"github.com/braidhost/braid/host/test/testkit"
)

func TestASourceFromBeforeTraitsHasItsQueriesGuarded(t *testing.T) {
	stored := testkit.Must(UnmarshalSource([]byte(`{"format": 1, "name": "w", "definition": ` + flow(`Q: {type: "ApiConnection", inputs: {
		host: {connection: {referenceName: "sql"}}, method: "post", path: "/v2/datasets/d/query/sql", body: {query: "SELECT '@{concat('O''', 'Hara')}'"}}}`) + `}`)))
	w := testkit.Must(CompileWith(stored, plugins))
	expectIn(t, shape(t, w, w.Actions[0].Inputs), `SELECT 'O''Hara'`)
}
