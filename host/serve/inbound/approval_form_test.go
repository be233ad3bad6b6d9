package inbound

import (
	"net/url"
	"strings"
	"testing"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/plugin/capability"
	"github.com/braidhost/braid/host/test/testkit"
)

func TestAFormTakesOnlyWhatItsFieldsAllow(t *testing.T) {
	fields := []capability.Field{
		{Name: "n", Label: "Quantity", Kind: "number", Min: "1", Max: "5"},
		{Name: "d", Label: "Due", Kind: "date", Min: "2026-01-01"},
		{Name: "id", Kind: "fixed", Values: []string{"17"}},
	}
	for form, want := range map[string]string{
		"field0=5&field1=2026-01-01&field2=18": `{"n":"5","d":"2026-01-01","id":"17"}`,
		"field0=":                              `{"id":"17"}`,
		"field0=6":                             "'Quantity' cannot",
		"field0=NaN":                           "'Quantity' cannot",
		"field1=2025-12-31":                    "'Due' cannot",
	} {
		filled, got := filledIn(posted(testkit.Must(url.ParseQuery(form)), fields))
		if got == "" {
			got = value.Text(filled)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", form, got, want)
		}
	}
}
