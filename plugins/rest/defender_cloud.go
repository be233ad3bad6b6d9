package main

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/braidhost/braid/plugins/internal/web"
	"github.com/braidhost/braid/sdk"
)

// Defender for Cloud runs a workflow through a "workflow automation", which holds the scopes and the conditions, and calls only Azure.
// Braid finds the automations that run a Logic App of the workflow's name, polls their scopes and applies their conditions.
var (
	cloudAlerts      = cloudTrigger("ascalert", "Alert", "an alert", watchCloudAlerts)
	cloudAssessments = cloudTrigger("ascassessment", "Assessment", "a recommendation", watchAssessments)
)

const (
	security = "/providers/Microsoft.Security/"
	// listPause is the time between polls, each of which has to read a whole subscription's list.
	listPause          = 5 * time.Minute
	assessmentsVersion = "?api-version=2021-06-01"
)

func cloudTrigger(name, kind, what string, watch func(automations)) service {
	return service{
		names: name, title: "Microsoft Defender for Cloud " + kind, hosts: armHosts,
		example: withIdentity("https://management.azure.com/subscriptions/ID", "https://management.azure.com"),
		rows: []row{{
			ids: "On" + kind, title: "When " + what + " is created", forms: "POST /Microsoft.Security/" + kind + "/subscribe", mode: sdk.Polls,
			do: func(x *call) sdk.Value {
				x.result.After = listPause
				watch(readAutomations(x, kind+"s"))
				return sdk.Value{}
			},
		}},
	}
}

// automations holds what the workflow's automations ask of one source of events.
type automations struct {
	*call
	ruleSets []ruleSet
}

// ruleSet lets an event through if that is in the scope and meets all the rules. The scope ends with a slash.
type ruleSet struct {
	scope string
	rules []sdk.Value
}

func (s ruleSet) covers(item sdk.Value) bool {
	return web.HasPrefixFold(item.Get("id").Text(), s.scope)
}

func readAutomations(x *call, source string) automations {
	a := automations{call: x}
	for _, entry := range a.allPages(x.get(security + "automations?api-version=2019-01-01-preview")) {
		p := entry.Get("properties")
		runsThis := slices.ContainsFunc(slices.Collect(p.Get("actions").Items()), func(action sdk.Value) bool {
			return strings.EqualFold(path.Base(action.Get("logicAppResourceId").Text()), x.step.Workflow)
		})
		for from := range p.Get("sources").Items() {
			if runsThis && p.Get("isEnabled").Bool() && strings.EqualFold(from.Get("eventSource").Text(), source) {
				a.add(p.Get("scopes"), from.Get("ruleSets"))
			}
		}
	}
	if a.ruleSets == nil {
		x.refuse("no enabled workflow automation in the connection's subscription sends %s to a Logic App named %q", source, x.step.Workflow)
	}
	return a
}

func (a *automations) add(scopes, sets sdk.Value) {
	if sets.Len() == 0 {
		sets = sdk.Array(object()) // No rule means every event.
	}
	for scope := range scopes.Items() {
		for set := range sets.Items() {
			a.ruleSets = append(a.ruleSets, ruleSet{"/" + strings.Trim(scope.Get("scopePath").Text(), "/") + "/", slices.Collect(set.Get("rules").Items())})
		}
	}
}

func (a automations) read(link string) sdk.Value {
	return a.exchange(web.Follow(a.prepare("GET ", sdk.Value{}), link))
}

// list reads all that there is of a kind in the scopes' subscriptions.
func (a automations) list(kind string) (items []sdk.Value) {
	var subscriptions []string
	for _, set := range a.ruleSets {
		id, _, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(set.scope), "/subscriptions/"), "/")
		subscriptions = append(subscriptions, id)
	}
	slices.Sort(subscriptions)
	for _, id := range slices.Compact(subscriptions) {
		items = append(items, a.allPages(a.read("/subscriptions/"+a.segment("scopePath", id)+security+kind))...)
	}
	return items
}

// passes reports whether any rule set lets an item through, which as an event has the given shape.
func (a automations) passes(item, event sdk.Value) bool {
	return slices.ContainsFunc(a.ruleSets, func(set ruleSet) bool {
		return set.covers(item) && !slices.ContainsFunc(set.rules, func(rule sdk.Value) bool { return !a.meets(event, rule) })
	})
}

func (a automations) meets(event, rule sdk.Value) bool {
	field := rule.Get("propertyJPath").Text()
	if strings.ContainsAny(field, "[*") || strings.Contains(field, "..") {
		a.refuse("the automation has a rule on %q, and only plain paths can be applied here", field)
	}
	for name := range strings.SplitSeq(strings.TrimPrefix(field, "$."), ".") {
		event = event.Get(name)
	}
	got, want := strings.ToLower(event.Text()), strings.ToLower(rule.Get("expectedValue").Text())
	order := strings.Compare(got, want)
	if kind := rule.Get("propertyType").Text(); kind == "Integer" || kind == "Number" {
		m, _ := strconv.ParseFloat(got, 64) // What is no number counts as 0.
		n, _ := strconv.ParseFloat(want, 64)
		order = cmp.Compare(m, n)
	}
	met, known := map[string]bool{
		"equals": order == 0, "notequals": order != 0, "greaterthan": order > 0, "greaterthanorequalto": order >= 0, "lesserthan": order < 0, "lesserthanorequalto": order <= 0,
		"contains": strings.Contains(got, want), "startswith": strings.HasPrefix(got, want), "endswith": strings.HasSuffix(got, want),
	}[strings.ToLower(rule.Get("operator").Text())]
	if !known {
		a.refuse("the automation has a rule with the unknown operator %q", rule.Get("operator").Text())
	}
	return met && !event.IsNull()
}

func watchCloudAlerts(a automations) {
	for _, alert := range a.arrivals(a.list("alerts?api-version=2022-01-01"), func(alert sdk.Value) uint64 { return keyOf(alert, []string{"name"}) }, remembered) {
		p := alert.Get("properties")
		var members []sdk.Member
		for name, v := range p.Members() {
			members = append(members, sdk.M(capital(name), v))
		}
		event := with(sdk.Object(members...), "TimeGenerated", p.Get("timeGeneratedUtc"), "ProcessingEndTime", p.Get("processingEndTimeUtc"))
		for place := range p.Get("resourceIdentifiers").Items() {
			for name, v := range pick(place, "AzureResourceId WorkspaceId WorkspaceSubscriptionId WorkspaceResourceGroup AgentId").Members() {
				event = with(event, name, v)
			}
		}
		// A suppression rule dismisses an alert as it comes, and Azure runs no workflow for it.
		if p.Get("status").Text() != "Dismissed" && a.passes(alert, event) {
			a.fire(event)
		}
	}
}

// watchAssessments fires for a recommendation that is new or has another state.
func watchAssessments(a automations) {
	state := func(item sdk.Value) uint64 {
		return keyOf(object("id", strings.ToLower(item.Get("id").Text()), "code", item.Get("properties").Get("status").Get("code")), []string{"id", "code"})
	}
	for _, item := range a.arrivals(a.list("assessments"+assessmentsVersion), state, 0) {
		if !slices.ContainsFunc(a.ruleSets, func(set ruleSet) bool { return set.covers(item) }) {
			continue
		}
		properties := item.Get("properties")
		// The list leaves these out, and a request gives one of them.
		expand := func(part string) {
			whole := a.read("/" + a.segments("id", item.Get("id").Text()) + assessmentsVersion + "&$expand=" + part)
			if a.last.Status == 404 {
				a.last = sdk.Response{} // Its resource has been deleted since, and must not hold up the others.
			}
			properties = with(properties, part, whole.Get("properties").Get(part))
		}
		expand("metadata")
		if a.passes(item, with(item, "properties", properties)) {
			expand("links")
			link := properties.Get("links").Get("azurePortalUri").Text()
			a.fire(with(item, "properties", with(properties, "links", with(properties.Get("links"), "azurePortal", strings.TrimPrefix(link, "https://")))))
		}
	}
}
