package described

import (
	"encoding/json"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var placeholder = regexp.MustCompile(`\{[^}]*\}`)

// findInOpenAPI takes the path that matches with the most literal text, in any of the sources.
func findInOpenAPI(sources []source, r *http.Request, body []byte) (*operation, error) {
	check, best := func() *operation { return &operation{problems: []string{"no operation has this method and path"}} }, -1
	for _, s := range sources {
		document, err := load(filepath.Join(folder, s.file))
		if err != nil {
			return nil, err
		}
		path, rawQuery, _ := strings.Cut(regexp.MustCompile(s.from).ReplaceAllString(r.URL.RequestURI(), s.to), "?")
		paths := node{}
		maps.Copy(paths, object(at(document, "paths")))
		maps.Copy(paths, object(at(document, "x-ms-paths")))
		for _, template := range slices.Sorted(maps.Keys(paths)) {
			o := object(at(paths[template], strings.ToLower(r.Method)))
			parameters := slices.Concat(list(at(paths[template], "parameters")), list(o["parameters"]))
			template, marker, _ := strings.Cut(template, "?")
			score := len(placeholder.ReplaceAllString(template, ""))
			if o == nil || score <= best || !strings.Contains(rawQuery, marker) || !matchesPath(template, parameters, path) {
				continue
			}
			best, check = score, func() *operation {
				query, _ := url.ParseQuery(strings.Replace(rawQuery, marker, "", 1)) // What cannot be read is reported as missing.
				return describe(o, checkRequest(document, o, parameters, query, r.Header, body))
			}
		}
	}
	return check(), nil
}

// matchesPath ignores letter case, as Azure does. A parameter is one segment, unless it is marked as not encoded.
func matchesPath(template string, parameters []any, path string) bool {
	pattern := regexp.QuoteMeta(strings.TrimSuffix(template, "/"))
	for _, name := range placeholder.FindAllString(template, -1) {
		part := "[^/]*"
		if slices.ContainsFunc(parameters, func(p any) bool {
			return "{"+text(at(p, "name"))+"}" == name && at(p, "x-ms-skip-url-encoding") == true
		}) {
			part = ".*"
		}
		pattern = strings.Replace(pattern, regexp.QuoteMeta(name), part, 1)
	}
	return regexp.MustCompile("(?i)^" + pattern + "/?$").MatchString(strings.NewReplacer("%27", "'", "%28", "(", "%29", ")").Replace(path))
}

func checkRequest(document any, o node, parameters []any, query url.Values, headers http.Header, body []byte) (problems []string) {
	if version, want := query.Get("api-version"), text(at(document, "info", "version")); version != "" && version != want {
		problems = append(problems, fmt.Sprintf("the api-version is %s, and the description's %s", version, want))
	}
	media, _, _ := mime.ParseMediaType(headers.Get("Content-Type")) // None is no type.
	content := object(at(o, "requestBody", "content"))
	schema, required, fields := at(content, media, "schema"), at(o, "requestBody", "required") == true, node{}
	if content != nil && len(body) > 0 && content[media] == nil {
		problems = append(problems, fmt.Sprintf("the body's type is %q, and none of %v", media, slices.Sorted(maps.Keys(content))))
	}
	for _, p := range parameters {
		name := text(at(p, "name"))
		// A version 2 parameter is its own schema. The connection supplies Slack's token.
		given, own := query[name], either(at(p, "schema"), p)
		switch at(p, "in") {
		case "body":
			schema, required = own, at(p, "required") == true
			continue
		case "formData":
			fields[name] = p
			continue
		case "header":
			given = headers.Values(name)
		case "query":
			delete(query, name)
		default:
			continue
		}
		if given == nil && at(p, "required") == true && name != "token" {
			problems = append(problems, "the parameter "+name+" is missing")
		}
		for _, v := range given {
			problems = append(problems, rules{}.check("the parameter "+name, own, typed(own, v))...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		problems = append(problems, "the parameter "+name+" is not described")
	}
	if len(fields) > 0 {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(name string) bool { return at(fields[name], "required") != true || name == "token" })
		schema = node{"properties": fields, "required": anyOf(names)}
	}
	return append(problems, checkBody(schema, required, media, body)...)
}

func anyOf(texts []string) (items []any) {
	for _, s := range texts {
		items = append(items, s)
	}
	return items
}

func checkBody(schema any, required bool, media string, body []byte) []string {
	var v any
	switch {
	case len(body) == 0 && required:
		return []string{"the body is missing"}
	case len(body) == 0:
		return nil
	case schema == nil:
		return []string{"the operation takes no body"}
	case media == "application/x-www-form-urlencoded":
		fields, _ := url.ParseQuery(string(body)) // What cannot be read is reported as missing.
		members := node{}
		for name := range fields {
			members[name] = typed(at(flatten(schema), "properties", name), fields.Get(name))
		}
		v = members
	case strings.HasSuffix(media, "json"):
		if err := json.Unmarshal(body, &v); err != nil {
			return []string{"the body is not JSON: " + err.Error()}
		}
	case media != "application/octet-stream" && (len(object(flatten(schema)["properties"])) > 0 || flatten(schema)["type"] == "array"):
		return []string{fmt.Sprintf("the body's type is %q, and not JSON", media)}
	}
	return rules{}.check("the body", schema, v)
}

// typed reads the text of a query, a header or a form as its schema's type.
func typed(schema any, given string) (v any) {
	s := flatten(schema)
	if s["type"] == "array" {
		return []any{typed(s["items"], given)}
	}
	if s["type"] == "string" || s["type"] == nil || json.Unmarshal([]byte(given), &v) != nil {
		return given
	}
	return v
}

// describe collects an operation's answers, and the example for the lowest status that has a body.
func describe(o node, problems []string) *operation {
	found := &operation{problems: problems, answers: node{"default": at(o, "responses", "default", "schema")}}
	for _, status := range []string{"202", "201", "200"} {
		answer := object(at(o, "responses", status))
		content := object(at(answer, "content", "application/json"))
		found.answers[status] = either(answer["schema"], content["schema"])
		found.example = either(
			at(firstOf(o["x-ms-examples"]), "responses", status, "body"), at(answer, "examples", "application/json"),
			at(firstOf(content["examples"]), "value"), sample(found.answers[status], 3), found.example)
	}
	return found
}

func either(values ...any) any {
	for _, v := range values {
		if v != nil {
			return v
		}
	}
	return nil
}

func firstOf(v any) any {
	for _, name := range slices.Sorted(maps.Keys(object(v))) {
		return object(v)[name]
	}
	return nil
}
