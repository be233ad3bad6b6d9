package described

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// These keywords mark the schemas that are made from CSDL. odata holds a type's name.
const (
	odata      = "x-odata-type"
	navigation = "x-odata-navigation"
)

// element is any element of a CSDL file.
type element struct {
	XMLName    xml.Name
	Name       string    `xml:",attr"`
	Namespace  string    `xml:",attr"`
	Alias      string    `xml:",attr"`
	Type       string    `xml:",attr"`
	BaseType   string    `xml:",attr"`
	EntityType string    `xml:",attr"`
	IsFlags    bool      `xml:",attr"`
	Children   []element `xml:",any"`
}

// model is Graph's CSDL as schemas.
type model struct {
	types   map[string]node
	aliases map[string]string
	// root has a property for each entity set and singleton. bound holds the actions and functions by name, in lower case.
	root  node
	bound map[string][]element
}

var graph = sync.OnceValues(func() (*model, error) {
	data, err := os.ReadFile(filepath.Join(folder, "msgraph-metadata/clean_v10_metadata/cleanMetadata.xml"))
	var file element
	if err == nil {
		err = xml.Unmarshal(data, &file)
	}
	if err != nil {
		return nil, err
	}
	m := &model{types: map[string]node{}, aliases: map[string]string{}, bound: map[string][]element{}}
	for _, schema := range file.Children[0].Children {
		m.aliases[schema.Alias] = schema.Namespace
		for _, e := range schema.Children {
			m.add(schema.Namespace+"."+e.Name, e)
		}
	}
	return m, nil
})

func (m *model) add(name string, e element) {
	switch e.XMLName.Local {
	case "Action", "Function":
		m.bound[strings.ToLower(e.Name)] = append(m.bound[strings.ToLower(e.Name)], e)
	case "EntityContainer":
		m.root = m.structure(name, e.Children)
	case "EntityType", "ComplexType":
		m.types[name] = m.structure(name, e.Children)
		if e.BaseType != "" {
			m.types[name]["x-odata-base"] = m.schemaOf(e.BaseType)
			m.types[name]["allOf"] = []any{m.schemaOf(e.BaseType)}
		}
	case "EnumType":
		var members []any
		for _, member := range e.Children {
			members = append(members, member.Name)
		}
		m.types[name] = node{"type": "string"}
		if !e.IsFlags {
			m.types[name]["enum"] = members
		}
	}
}

func (m *model) structure(name string, members []element) node {
	properties := node{}
	for _, p := range members {
		switch p.XMLName.Local {
		case "Property", "Parameter", "Singleton":
			properties[p.Name] = m.schemaOf(p.Type)
		case "NavigationProperty":
			properties[p.Name] = node{navigation: true, "allOf": []any{m.schemaOf(p.Type)}}
		case "EntitySet":
			properties[p.Name] = m.schemaOf("Collection(" + p.EntityType + ")")
		}
	}
	return node{odata: name, "type": "object", "properties": properties}
}

func (m *model) schemaOf(name string) node {
	if inner, ok := strings.CutPrefix(name, "Collection("); ok {
		return node{"type": "array", "items": m.schemaOf(strings.TrimSuffix(inner, ")"))}
	}
	switch primitive, ok := strings.CutPrefix(name, "Edm."); {
	case !ok:
		return node{"$ref": func() any {
			alias, rest, _ := strings.Cut(name, ".")
			return m.types[cmp.Or(m.aliases[alias], alias)+"."+rest]
		}}
	case primitive == "Boolean":
		return node{"type": "boolean"}
	case strings.HasPrefix(primitive, "Int"):
		return node{"type": "integer"}
	case primitive == "Double" || primitive == "Single" || primitive == "Decimal":
		return node{"type": "number"}
	case primitive == "DateTimeOffset":
		return node{"type": "string", "format": "date-time"}
	case primitive == "Stream" || primitive == "Untyped":
		return node{}
	}
	return node{"type": "string"}
}

// graphTypeOf gives the type that an object says it has, or nil.
func graphTypeOf(members node) node {
	name := text(members["@odata.type"])
	if name == "" {
		return nil
	}
	m, err := graph()
	if err != nil {
		return nil
	}
	return m.types[strings.TrimPrefix(name, "#")]
}

// unwrap gives the type of a navigation property, and any other schema as it is.
func unwrap(schema any) node {
	if object(schema)[navigation] != nil {
		return object(list(at(schema, "allOf"))[0])
	}
	return object(schema)
}

// extends reports whether a type is the other or derives from it. Both may be collections.
func extends(s, base node) bool {
	if s["items"] != nil {
		return extends(object(s["items"]), object(base["items"]))
	}
	return s != nil && base != nil && (s[odata] == base[odata] || extends(object(s["x-odata-base"]), base))
}

// widen adds the properties of the types that derive from one. A directoryObject may be a user, for example.
func (m *model) widen(s node) node {
	if s["items"] != nil {
		return node{"type": "array", "items": m.widen(object(s["items"]))}
	}
	if s[odata] == nil {
		return s
	}
	properties := node{}
	for _, derived := range m.types {
		if extends(derived, s) && (s[odata] != "microsoft.graph.directoryObject" || derived[odata] == "microsoft.graph.user" || derived[odata] == "microsoft.graph.group") {
			maps.Copy(properties, object(derived["properties"]))
		}
	}
	maps.Copy(properties, object(flatten(s)["properties"]))
	return node{odata: s[odata], "type": "object", "properties": properties}
}

// target is what a path leads to.
type target struct {
	schema  node
	methods string
	// body is the schema of what is sent, if that is not schema or one of its items.
	body node
}

// byPath matches the part of a URL that names a drive item or a site by its path, and arguments those of a key or a function.
var (
	byPath    = regexp.MustCompile(`:/[^:]*(:|$)`)
	arguments = regexp.MustCompile(`(\(|%28).*(\)|%29)$`)
)

// step follows one segment of a path, and gives false if the type has no such thing.
func (m *model) step(from node, segment string) (target, bool) {
	name := arguments.ReplaceAllString(segment, "")
	if name == "$ref" || name == "$value" || name == "$count" {
		return target{methods: "GET PUT POST DELETE", body: node{}}, true
	}
	for _, e := range m.bound[strings.ToLower(strings.TrimPrefix(name, "microsoft.graph."))] {
		if !extends(from, object(m.schemaOf(e.Children[0].Type))) {
			continue
		}
		called := target{methods: map[string]string{"Action": "POST", "Function": "GET"}[e.XMLName.Local], body: m.structure(name, e.Children[1:])}
		if i := slices.IndexFunc(e.Children, func(c element) bool { return c.XMLName.Local == "ReturnType" }); i >= 0 {
			called.schema = object(m.schemaOf(e.Children[i].Type))
		}
		if called.schema["type"] != "object" && called.schema["type"] != "array" && called.schema != nil {
			called.schema = node{odata: name, "properties": node{"value": called.schema}}
		}
		return called, true
	}
	var next node
	switch {
	case m.types[name] != nil && from["items"] != nil:
		next = node{"type": "array", "items": m.types[name]}
	case m.types[name] != nil:
		next = m.types[name]
	case from["items"] != nil:
		next = object(from["items"])
	case from[odata] != nil:
		next = unwrap(property(m.widen(from), name))
	}
	if name != segment && next["items"] != nil {
		next = object(next["items"])
	}
	if next["items"] != nil {
		return target{schema: next, methods: "GET POST"}, true
	}
	return target{schema: next, methods: "GET PUT PATCH DELETE"}, next != nil
}

func findInGraph(r *http.Request, body []byte) (*operation, error) {
	m, err := graph()
	if err != nil {
		return nil, err
	}
	to := target{schema: m.root}
	var found bool
	for segment := range strings.SplitSeq(byPath.ReplaceAllString(strings.TrimPrefix(r.URL.EscapedPath(), "/v1.0/"), ""), "/") {
		to, found = m.step(to.schema, segment)
		if !found {
			return &operation{problems: []string{"Graph has no " + segment + " at that place in the path"}}, nil
		}
	}
	one := m.widen(to.schema)
	answer := one
	if one["items"] != nil {
		one = object(one["items"])
		if r.Method == "GET" || to.body != nil {
			answer = node{odata: "page", "type": "object", "properties": node{"value": answer}}
		} else {
			answer = one
		}
	}
	if r.Method == "PATCH" && strings.Contains(r.URL.Path, "/rows/itemAt(") {
		// Excel changes a row through the function that finds it, which CSDL cannot say.
		to.methods, to.body = r.Method, nil
	}
	o := &operation{answers: node{"200": answer}, example: sample(answer, 4), problems: checkOptions(one, r)}
	if !slices.Contains(strings.Fields(to.methods), r.Method) {
		o.problems = append(o.problems, "the path takes only "+to.methods)
	}
	if to.body == nil {
		to.body = one
	}
	media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // None is no type.
	if media == "text/plain" && strings.HasSuffix(r.URL.Path, "/sendMail") {
		return o, nil // The reference also lets a mail be sent as MIME, which CSDL cannot say.
	}
	o.problems = append(o.problems, checkBody(to.body, r.Method == "PATCH", media, body)...)
	return o, nil
}

var (
	nested = regexp.MustCompile(`\([^()]*\)`)
	// compared matches the property on the left of a comparison, or the first in a function such as startswith.
	compared = regexp.MustCompile(`([A-Za-z]\w*)[\w/]* (?:eq|ne|gt|ge|lt|le) |(?:startswith|contains)\((\w+)`)
	// unchecked matches the parts of a filter whose names are not the type's own: strings and lambdas.
	unchecked = regexp.MustCompile(`'[^']*'|/any\([^)]*\)`)
)

// checkOptions looks for the properties that a query names.
func checkOptions(s node, r *http.Request) (problems []string) {
	for option, values := range r.URL.Query() {
		var names []string
		switch option {
		case "$select", "$expand", "$orderby":
			names = strings.Split(nested.ReplaceAllString(values[0], ""), ",")
		case "$filter":
			for _, match := range compared.FindAllStringSubmatch(unchecked.ReplaceAllString(values[0], ""), -1) {
				names = append(names, match[1]+match[2])
			}
		case "$top", "$skip", "$skiptoken", "$deltatoken", "$count", "$search", "$format":
		default:
			if strings.HasPrefix(option, "$") {
				problems = append(problems, "OData has no option "+option)
			}
		}
		for _, name := range names {
			name, _, _ = strings.Cut(strings.ReplaceAll(strings.TrimSpace(name), "/", " "), " ")
			if name != "*" && property(s, name) == nil {
				problems = append(problems, fmt.Sprintf("%s names %s, which %v does not have", option, name, s[odata]))
			}
		}
	}
	return problems
}
