package exchange

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/data/xmldoc"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
)

// ReadRequest returns a request as a trigger's or webhook's outputs, and its body as it came.
// XML is left in parsed, unless that is nil.
func ReadRequest(c echo.Context, options definition.Options, parameters *value.Object, parsed *xmldoc.Cache) (value.Value, *value.Content, error) {
	req := c.Request()
	content, err := readContent(c, value.MaxContent)
	if err != nil {
		return nil, nil, err
	}
	body, err := asAnswer(engine.DecodeRequestContent(req.Context(), content, parsed))
	if err != nil {
		return nil, nil, err
	}
	outputs := value.NewObject(4)
	outputs.Set("headers", requestHeaders(req, options))
	if query := OwnQuery(c); len(query) > 0 {
		queries := value.NewObject(len(query))
		for _, name := range slices.Sorted(maps.Keys(query)) {
			queries.Set(name, strings.Join(query[name], ","))
		}
		outputs.Set("queries", queries)
	}
	if parameters.Len() > 0 {
		outputs.Set("relativePathParameters", parameters)
	}
	if body != nil {
		outputs.Set("body", body)
	}
	return outputs, content, nil
}

// DecodeBody is engine.DecodeRequestBody, with its fault as an answer.
func DecodeBody(contentType string, data []byte) (value.Value, error) {
	return asAnswer(engine.DecodeRequestBody(contentType, data))
}

func asAnswer(body value.Value, err error) (value.Value, error) {
	if fault, ok := errors.AsType[*engine.Fault](err); ok {
		return nil, &Error{http.StatusBadRequest, *fault}
	}
	return body, err
}

// InvalidContent answers a request whose body cannot be read.
func InvalidContent(err error) error {
	return &Error{http.StatusBadRequest, *engine.InvalidContent(err)}
}

// OwnQuery returns the query without the parameters that sign the URL.
func OwnQuery(c echo.Context) url.Values {
	var own url.Values
	for name, values := range c.QueryParams() {
		if name != "api-version" && name != "sp" && name != "sv" && name != "sig" {
			if own == nil {
				own = url.Values{}
			}
			own[name] = values
		}
	}
	return own
}

func requestHeaders(req *http.Request, options definition.Options) *value.Object {
	members := append(make([]value.Member, 0, len(req.Header)+1), value.Member{Key: "Host", Value: req.Host})
	for name, values := range req.Header {
		text := strings.Join(values, ",")
		switch {
		case name == "Authorization" && !options.Has(definition.IncludeAuthorizationHeadersInOutputs):
			continue
		case name == "Cookie":
			text = withoutLogin(values)
			if text == "" {
				continue
			}
		case strings.HasPrefix(name, "X-Ms-"):
			name = strings.ToLower(name)
		}
		members = append(members, value.Member{Key: name, Value: strings.ToValidUTF8(text, "\uFFFD")})
	}
	slices.SortFunc(members, func(a, b value.Member) int { return strings.Compare(a.Key, b.Key) })
	return value.FromMembers(members)
}

// withoutLogin drops the dashboard's cookie. Browsers send it to this listener too, as cookies ignore ports.
func withoutLogin(headers []string) string {
	var kept []string
	for cookie := range strings.SplitSeq(strings.Join(headers, ";"), ";") {
		cookie = strings.TrimSpace(cookie)
		if cookie != "" && !strings.HasPrefix(cookie, LoginCookie) {
			kept = append(kept, cookie)
		}
	}
	return strings.Join(kept, "; ")
}

// CheckLabel refuses JSON that is sent without a type, or as a form as curl does by default, to a trigger
// that describes JSON. The body would be an envelope, and each property that the run reads would be null.
func CheckLabel(trigger *definition.Trigger, contentType string, body *value.Content) error {
	if contentType != "" && contentType != echo.MIMEApplicationForm {
		return nil
	}
	schema := value.Field(trigger.Raw, "inputs", "schema")
	properties, _ := value.Field(schema, "properties").(*value.Object)
	if properties.Len() == 0 && value.Field(schema, "items") == nil || properties.Index("$content") >= 0 {
		return nil
	}
	if body.Size() > value.MaxParsed {
		return nil
	}
	data, err := body.Load()
	if err != nil {
		return err
	}
	if v, _ := value.DecodeBody(value.TypeJSON, data); value.TypeName(v) != "Object" && value.TypeName(v) != "Array" {
		return nil
	}
	return Errorf(http.StatusUnsupportedMediaType, "UnsupportedMediaType",
		"The body is JSON, as the trigger's schema expects, but its Content-Type is '%s'. Send it with 'Content-Type: application/json'.", contentType)
}
