package definition

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/braidhost/braid/host/data/config"

	"github.com/braidhost/braid/host/data/value"
)

// Verdict says how far a workflow is from running here.
type Verdict string

// The verdicts, from best to worst.
const (
	Ready Verdict = "ready"
	// NeedsSetup means that only values, connections or child workflows are missing.
	NeedsSetup  Verdict = "needs-setup"
	Unsupported Verdict = "unsupported"
	Invalid     Verdict = "invalid"
)

// Kind sorts findings.
type Kind string

// The kinds of finding. Those that start with Missing give the verdict NeedsSetup.
const (
	Refused           Kind = "error"
	NotSupported      Kind = "unsupported"
	MissingConnection Kind = "connection"
	MissingParameter  Kind = "parameter"
	MissingSetting    Kind = "setting"
	MissingIdentity   Kind = "identity"
	MissingWorkflow   Kind = "workflow"
	MissingMap        Kind = "map"
	MissingGrant      Kind = "grant"
	MissingAccess     Kind = "access"
	Warning           Kind = "warning"
)

// Finding is one thing to tell the author, with its place. Lines and columns count from 1.
type Finding struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	// File is the workflow's own, or a file that it depends on.
	File string `json:"file"`
	// Excerpt is two lines, an expression and a caret under its fault, or empty.
	Excerpt string `json:"-"`
	// Name is the connection, parameter, setting or audience that braid.yaml could supply, and
	// Example is YAML for its value. Both are empty for other findings.
	Name    string `json:"-"`
	Example string `json:"-"`
}

// Error gives the finding in the form that editors link to.
func (f Finding) Error() string {
	return fmt.Sprintf("%s:%d:%d: %s", f.File, f.Line, f.Column, f.Message)
}

// Report is the outcome of loading one workflow.
type Report struct {
	File, Name string
	// Workflow is nil when the verdict is Invalid.
	Workflow *Workflow
	Verdict  Verdict
	// Findings is in file order.
	Findings []Finding
	// Place is where the definition stands in its file. Partial is the plan as far as it could be
	// compiled, or nil. Both are for an editor: a plan that is not Workflow must never run.
	Place   value.Path
	Partial *Workflow

	// stem is the name that the file's place implies. A template's workflows may have others.
	stem string
}

// Add notes a finding that was made after loading, unless the report has it.
func (r *Report) Add(f Finding) {
	if !slices.Contains(r.Findings, f) {
		r.Findings = append(r.Findings, f)
	}
	r.Verdict = verdictOf(r.Findings)
	if r.Verdict == Invalid {
		r.Workflow = nil
	}
}

// Err joins the findings that make the workflow invalid. It is nil for any other verdict.
func (r *Report) Err() error {
	var faults []error
	for _, f := range r.Findings {
		if f.Kind == Refused {
			faults = append(faults, f)
		}
	}
	return errors.Join(faults...)
}

// Excuse drops the findings that ask for a value which braid.yaml names and could not read.
func (r *Report) Excuse(unread *config.Unread) {
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool {
		names := map[Kind][]string{
			MissingSetting: unread.Settings, MissingParameter: unread.Parameters, MissingConnection: unread.Connections, NotSupported: unread.Connections,
		}
		return oneOf(f.Name, names[f.Kind]...)
	})
	r.Verdict = verdictOf(r.Findings)
}

// Scheduled lists the triggers that would start to fire or poll as soon as the workflow is served.
func (r *Report) Scheduled() []*Trigger {
	if r.Workflow == nil || r.Workflow.Disabled {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Workflow.Triggers), func(t *Trigger) bool {
		// A SlidingWindow past its endTime still has its windows to run.
		return t.Schedule == nil || t.Type != SlidingWindow && t.Schedule.First(time.Now()).IsZero()
	})
}

// Unmatched warns of each workflow that braid.yaml names but a whole folder's reports do not have.
// A misspelling there would otherwise leave a workflow on its defaults unseen.
func Unmatched(cfg *config.Config, reports []*Report) []string {
	var names, warnings []string
	for _, r := range reports {
		names = append(names, r.Name, r.stem)
	}
	check := func(key, name string) {
		if name != "" && name != config.AllWorkflows && !oneOf(name, names...) {
			warnings = append(warnings, fmt.Sprintf("%s in braid.yaml names %q, which is not a workflow here; %s", key, name, closest(name, names, "remove it")))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Parameters)) {
		check("parameters", name)
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Access)) {
		check("accessControl", name)
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.States)) {
		check("workflows", name)
	}
	check("onFailure", cfg.OnFailure)
	return warnings
}

func verdictOf(findings []Finding) Verdict {
	verdict := Ready
	for _, f := range findings {
		switch {
		case f.Kind == Refused:
			return Invalid
		case f.Kind == NotSupported:
			verdict = Unsupported
		case f.Kind != Warning && verdict == Ready:
			verdict = NeedsSetup
		}
	}
	return verdict
}

// BestExample gives the value to suggest for what a finding misses. Steps that share a connection may ask for
// different ones: sending mail needs only a stand-in, and reading it a real account, which sends too. The longest is that account.
func BestExample(f Finding, reports []*Report) string {
	best := f.Example
	if f.Kind != MissingConnection {
		return best
	}
	for _, r := range reports {
		for _, other := range r.Findings {
			if other.Kind == f.Kind && len(other.Example) > len(best) && strings.EqualFold(other.Name, f.Name) {
				best = other.Example
			}
		}
	}
	return best
}
