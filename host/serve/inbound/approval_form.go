package inbound

import (
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/plugin/capability"
)

// posted gives the fields with the values that were sent for them. The page names them by their positions.
func posted(form url.Values, fields []capability.Field) []capability.Field {
	fields = slices.Clone(fields)
	for i, f := range fields {
		given := form["field"+strconv.Itoa(i)]
		if f.Kind == "fixed" {
			given = f.Values
		}
		fields[i].Values = slices.DeleteFunc(slices.Clone(given), func(text string) bool { return text == "" })
	}
	return fields
}

// filledIn gives the values of posted fields, or else tells the person what is wrong. One that is left empty is left out.
// A browser checks most of this, but whoever has the link can post anything.
func filledIn(fields []capability.Field) (filled *value.Object, problem string) {
	filled = value.NewObject(len(fields))
	for _, f := range fields {
		given := f.Values
		if len(given) == 0 && f.Required {
			return nil, "The field '" + f.Label + "' must be filled in."
		}
		if len(given) == 0 && f.Kind == "toggle" && len(f.Choices) > 0 {
			given = []string{f.Choices[0].Value}
		}
		if len(given) > 1 && f.Kind != "several" || slices.ContainsFunc(given, func(text string) bool { return !fits(f, text) }) {
			return nil, "The field '" + f.Label + "' cannot have that value."
		}
		if len(given) > 0 {
			filled.Set(f.Name, strings.ToValidUTF8(strings.ReplaceAll(strings.Join(given, ","), "\r\n", "\n"), "\uFFFD"))
		}
	}
	return filled, ""
}

func fits(f capability.Field, text string) bool {
	switch f.Kind {
	case "one", "several", "toggle":
		return f.Offers(text)
	case "number", "date", "time":
		at, ok := position(f.Kind, text)
		low, hasLow := position(f.Kind, f.Min)
		high, hasHigh := position(f.Kind, f.Max)
		return ok && (!hasLow || at >= low) && (!hasHigh || at <= high)
	}
	return true
}

// position reads a number, a date or a time, so that it can be compared with others of its kind.
func position(kind, text string) (float64, bool) {
	if kind == "number" {
		n, err := strconv.ParseFloat(text, 64)
		return n, err == nil && !math.IsNaN(n) && !math.IsInf(n, 0)
	}
	at, err := time.Parse(map[string]string{"date": time.DateOnly, "time": "15:04"}[kind], text)
	return float64(at.Unix()), err == nil
}
