package inbound

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/plugin/capability"
	"github.com/braidhost/braid/host/serve/exchange"
)

// filledIn reads the values of an answer's fields, which the page names by their positions. One that is left empty is left out.
// The browser has checked them, but whoever has the link can post anything.
func filledIn(form url.Values, fields []capability.Field) (*value.Object, error) {
	filled := value.NewObject(len(fields))
	for i, f := range fields {
		given := slices.DeleteFunc(form["field"+strconv.Itoa(i)], func(text string) bool { return text == "" })
		if len(given) == 0 && f.Required {
			return nil, exchange.Errorf(http.StatusBadRequest, "InvalidField", "The field '%s' must be filled in.", f.Label)
		}
		if len(given) == 0 && f.Kind == "toggle" && len(f.Choices) > 0 {
			given = []string{f.Choices[0].Value}
		}
		if len(given) > 1 && f.Kind != "several" || slices.ContainsFunc(given, func(text string) bool { return !fits(f, text) }) {
			return nil, exchange.Errorf(http.StatusBadRequest, "InvalidField", "The field '%s' cannot have that value.", f.Label)
		}
		if len(given) > 0 {
			filled.Set(f.Name, strings.ToValidUTF8(strings.ReplaceAll(strings.Join(given, ","), "\r\n", "\n"), "\uFFFD"))
		}
	}
	return filled, nil
}

func fits(f capability.Field, text string) bool {
	var err error
	switch f.Kind {
	case "one", "several", "toggle":
		return f.Offers(text)
	case "number":
		_, err = strconv.ParseFloat(text, 64)
	case "date":
		_, err = time.Parse(time.DateOnly, text)
	case "time":
		_, err = time.Parse("15:04", text)
	}
	return err == nil
}
