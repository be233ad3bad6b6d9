package api

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
)

// listSwagger describes how to call a workflow. A viewer may ask, so it holds no signature.
func (a *Router) listSwagger(c echo.Context, w *definition.Workflow) error {
	base, err := url.Parse(a.Runner.BaseURL())
	if err != nil {
		return err
	}
	paths := value.Obj()
	for _, t := range w.Triggers {
		if !t.TakesRequests() {
			continue
		}
		u := a.Runner.TriggerURL(w, t)
		path := strings.TrimPrefix(u.Base, base.String())
		if u.Relative != "" {
			path += "/" + strings.ReplaceAll(strings.TrimPrefix(u.Relative, "/"), "{*", "{")
		}
		method := cmp.Or(t.Method, http.MethodPost)
		paths.Set(path, value.Obj(strings.ToLower(method), swaggerOperation(t, method, u.Relative)))
	}
	return reply(c, http.StatusOK, value.Obj("swagger", "2.0", "info", value.Obj("title", w.Name, "version", w.Version),
		"schemes", []value.Value{base.Scheme}, "host", base.Host, "basePath", cmp.Or(base.Path, "/"), "paths", paths))
}

func swaggerOperation(t *definition.Trigger, method, relative string) value.Value {
	var parameters []value.Value
	for _, name := range pathParameters(relative) {
		parameters = append(parameters, value.Obj("name", name, "in", "path", "required", true, "type", "string"))
	}
	for _, name := range []string{"api-version", "sp", "sv", "sig"} {
		parameters = append(parameters, value.Obj("name", name, "in", "query", "type", "string"))
	}
	if method != http.MethodGet {
		parameters = append(parameters, value.Obj("name", "body", "in", "body", "schema", schemaOf(t)))
	}
	return value.Obj("operationId", t.Name, "parameters", parameters, "responses", value.Obj("default", value.Obj("description", "The workflow's answer")))
}

// pathParameters lists the names that a relative path has in braces.
func pathParameters(relative string) []value.Value {
	names := []value.Value{}
	for _, part := range strings.Split(relative, "{")[1:] {
		name, _, _ := strings.Cut(part, "}")
		names = append(names, strings.TrimPrefix(name, "*"))
	}
	return names
}
