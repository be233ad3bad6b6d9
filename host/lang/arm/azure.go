package arm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/braidhost/braid/host/data/value"
)

// NoID stands in for the id of a subscription or tenant, where the user gave none.
const NoID = "00000000-0000-0000-0000-000000000000"

// noLocation stands in for a region.
const noLocation = "local"

// external is a value that describes Azure, with the selections made on it so far.
// The user can supply it under its name, such as resourceGroup().name.
type external struct {
	name string
	// standIn is used otherwise. Without one there is a gap.
	standIn value.Value
	secret  bool
}

func (e external) selected(key value.Value) external {
	if i, isIndex := key.(int64); isIndex {
		e.name += fmt.Sprintf("[%d]", i)
	} else {
		e.name += "." + value.Text(key)
	}
	e.standIn, _ = selectFrom(e.standIn, key)
	return e
}

func (c context) fetch(e external) value.Value {
	c.secret = c.secret || e.secret
	name := strings.NewReplacer(gapMark, "", "/", "_").Replace(e.name)
	if v, ok := c.values.Get(name); ok {
		return v
	}
	if e.standIn == noLocation {
		c.location = name
	}
	if e.standIn != nil {
		return e.standIn
	}
	return gap(name)
}

func (c context) subscriptionID() string {
	return value.Text(c.fetch(external{name: "subscription().subscriptionId", standIn: NoID}))
}

func (c context) groupName() string {
	return value.Text(c.fetch(external{name: "resourceGroup().name", standIn: "braid"}))
}

// azure answers the functions that describe a deployment or read a live resource.
func (c context) azure(function string, args []value.Value) (_ external, ok bool) {
	e := external{name: function + "()"}
	switch name := strings.ToLower(function); {
	case name == "subscription":
		id := c.subscriptionID()
		e.standIn = value.Obj("id", "/subscriptions/"+id, "subscriptionId", id, "tenantId", NoID, "displayName", "braid")
	case name == "resourcegroup":
		e.standIn = value.Obj("id", "/subscriptions/"+c.subscriptionID()+"/resourceGroups/"+c.groupName(),
			"name", c.groupName(), "location", noLocation, "type", "Microsoft.Resources/resourceGroups", "tags", value.NewObject(0))
	case name == "tenant":
		e.standIn = value.Obj("id", "/tenants/"+NoID, "tenantId", NoID, "displayName", "braid")
	case name == "deployment":
		e.standIn = value.Obj("name", "braid", "location", noLocation)
	case name == "environment":
		e.standIn = value.Obj("name", "AzureCloud", "resourceManager", "https://management.azure.com/",
			"portal", "https://portal.azure.com", "graph", "https://graph.windows.net/",
			"authentication", value.Obj("loginEndpoint", "https://login.microsoftonline.com/", "tenant", "common"),
			"suffixes", value.Obj("storage", "core.windows.net", "keyvaultDns", ".vault.azure.net", "sqlServerHostname", ".database.windows.net"))
	case name == "providers" && len(args) > 0:
		e.name = function + "(" + strings.Join(arguments(args).texts(), "/") + ")"
		e.standIn = value.Obj("namespace", args[0])
		if len(args) > 1 {
			e.standIn = value.Obj("resourceType", args[1], "locations", []value.Value{noLocation})
		}
	case name == "pickzones":
		// The location here has no zones.
		e.standIn = []value.Value{}
	case name == "utcnow" || name == "deployer" || name == "managementgroup":
		// The time of loading would make a new version at every start.
	case len(args) > 0 && (strings.HasPrefix(name, "list") || strings.HasPrefix(name, "reference")):
		id := value.Text(args[0])
		id, _, _ = strings.Cut(id, "/triggers/")
		e.name, e.secret = function+"("+id[strings.LastIndexByte(id, '/')+1:]+")", strings.HasPrefix(name, "list")
	default:
		return e, false
	}
	return e, true
}

func idFunctions() map[string]function {
	below := func(base func(context) []string) function {
		return function{2, many, func(c context, a arguments) (value.Value, error) { return resourceID(base(c), a.texts()) }}
	}
	return map[string]function{
		"resourceid": below(func(c context) []string {
			return []string{"subscriptions", c.subscriptionID(), "resourceGroups", c.groupName()}
		}),
		"subscriptionresourceid": below(func(c context) []string { return []string{"subscriptions", c.subscriptionID()} }),
		"tenantresourceid":       below(func(context) []string { return nil }),
		"managementgroupresourceid": below(func(c context) []string {
			return []string{"providers/Microsoft.Management/managementGroups", value.Text(c.fetch(external{name: "managementGroup().name"}))}
		}),
		"extensionresourceid": {3, many, func(_ context, a arguments) (value.Value, error) {
			texts := a.texts()
			return resourceID([]string{strings.TrimPrefix(texts[0], "/")}, texts[1:])
		}},
	}
}

// resourceID builds an id below base. The arguments before the type replace the entries of base, from its end.
func resourceID(base []string, args []string) (value.Value, error) {
	at := slices.IndexFunc(args, func(arg string) bool { return strings.Contains(arg, "/") })
	if at < 0 || 2*at > len(base) {
		return nil, errors.New("it needs a resource type, such as Microsoft.Logic/workflows, and then a name")
	}
	for i, arg := range args[:at] {
		base[len(base)-2*(at-i)+1] = arg
	}
	types, names := strings.Split(strings.Trim(args[at], "/"), "/"), args[at+1:]
	id := append(base, "providers", types[0])
	for i := range max(len(types)-1, len(names)) {
		if i+1 < len(types) {
			id = append(id, types[i+1])
		}
		if i < len(names) {
			id = append(id, names[i])
		}
	}
	return "/" + strings.Join(id, "/"), nil
}
