package wftest

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/secret"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/arm"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/plugin"
	"github.com/braidhost/braid/host/plugin/capability/kv"
	"github.com/braidhost/braid/host/run/folder"
)

// library holds a folder's workflows, compiled once for each set of values that cases give them.
type library struct {
	home   string
	config *config.Config
	// reports says which workflows there are, and in which files.
	reports  []*definition.Report
	compiled map[string]*definition.Report
	plugins  *plugin.Host
	entries  *entries
	// local runs the steps that use queues, and scratch those that use files. Each is nil until it is needed.
	local    *testHost
	scratch  *folders
	closers  []func()
	cacheDir string
	// files holds the contents of the files that tests have asked for, by path.
	files map[string][]byte
	// unsaved, when set, stands in for one definition's file.
	unsaved *unsaved
}

// overrides holds the values that a test gives: parameters by the lower-case name of their workflow, and settings.
type overrides struct {
	parameters map[string]*value.Object
	settings   *value.Object
}

func openLibrary(ctx context.Context, home, cacheDir string) (*library, error) {
	cfg, err := config.LoadWithoutEnvironment(folder.Root(home))
	if err != nil {
		return nil, err
	}
	key, err := secret.Parse(secret.NewText())
	if err != nil {
		return nil, err
	}
	kept := &entries{}
	plugins := plugin.New(plugin.Options{Config: cfg, CacheDir: cacheDir, Offline: true, Except: kv.NewCapability, Store: kept, Key: key})
	_ = plugins.Scan(ctx, folder.Root(home)) // The steps of a plugin that does not load need mocks, and "braid check" says what is wrong with it.
	return &library{
		home: home, cacheDir: cacheDir, plugins: plugins, config: cfg, reports: folder.Load(home, cfg, plugins.Catalogue()),
		compiled: map[string]*definition.Report{}, files: map[string][]byte{}, entries: kept,
	}, nil
}

func (l *library) close() {
	l.plugins.Close()
	for _, release := range l.closers {
		release()
	}
}

func (l *library) read(path string) (data []byte, err error) {
	data = l.files[path]
	if data == nil {
		data, err = readBounded(path, maxBody)
		l.files[path] = data
	}
	return data, err
}

func (l *library) find(name string) *definition.Report {
	for _, report := range l.reports {
		if strings.EqualFold(report.Name, name) {
			return report
		}
	}
	return nil
}

// inFile returns the workflows that a file holds.
func (l *library) inFile(path string) (found []*definition.Report) {
	wanted, _ := filepath.Abs(path)
	for _, report := range l.reports {
		if file, _ := filepath.Abs(report.File); strings.EqualFold(file, wanted) {
			found = append(found, report)
		}
	}
	return found
}

func (l *library) names() []string {
	names := make([]string, len(l.reports))
	for i, report := range l.reports {
		names[i] = report.Name
	}
	return names
}

// workflow compiles a workflow with a test's values. It gives nil and no error when there is none of that name.
func (l *library) workflow(name string, o overrides) (*definition.Workflow, error) {
	if report := l.report(name, o); report != nil {
		return report.Workflow, report.Err()
	}
	return nil, nil
}

func (l *library) report(name string, o overrides) *definition.Report {
	base := l.find(name)
	if base == nil {
		return nil
	}
	given := o.parameters[strings.ToLower(name)]
	key := fmt.Sprintf("%q %s %s", base.Name, value.JSON(given), value.JSON(o.settings))
	report := l.compiled[key]
	if report == nil {
		report = l.compile(base, given, o.settings)
		l.compiled[key] = report
	}
	return report
}

// compile first leaves out the parameters that come from the environment. That shows their declared
// types, and so what can stand in for them.
func (l *library) compile(base *definition.Report, given, settings *value.Object) *definition.Report {
	configured, _ := config.Lookup(l.config.Parameters, base.Name)
	known, deferred := given.Clone(), value.NewObject(0)
	for name, v := range configured.All() {
		switch text, _ := v.(string); {
		case known.Index(name) >= 0:
		case strings.Contains(text, "${"):
			deferred.Set(name, v)
		default:
			known.Set(name, v)
		}
	}
	first := l.load(base, known, settings)
	if first.Workflow == nil {
		return first
	}
	declared := value.Field(first.Workflow.Source.Definition, "parameters")
	for _, f := range first.Findings {
		kind := value.Text(value.Field(declared, f.Name, "type"))
		fromTemplate := strings.Contains(string(value.JSON(first.Workflow.Source.Parameters)), arm.MissingPrefix+f.Name)
		if f.Kind == definition.MissingParameter && deferred.Index(f.Name) < 0 && (isSecure(kind) || fromTemplate) {
			deferred.Set(f.Name, "${"+f.Name+"}")
		}
	}
	if deferred.Len() == 0 {
		return first
	}
	all := known.Clone()
	for name, placeholder := range deferred.All() {
		all.Set(name, standIn(value.Field(declared, name), placeholder))
	}
	if second := l.load(base, all, settings); second.Workflow != nil {
		return second
	}
	return first
}

func isSecure(kind string) bool { return strings.HasPrefix(strings.ToLower(kind), "secure") }

// standIn gives a parameter a value of its declared type: the placeholder, if that fits.
func standIn(declaration, placeholder value.Value) value.Value {
	candidates := []value.Value{placeholder, value.Field(declaration, "defaultValue"), int64(0), false, value.Obj(), []value.Value{}}
	if allowed, _ := value.Field(declaration, "allowedValues").([]value.Value); len(allowed) > 0 {
		candidates = []value.Value{value.Field(declaration, "defaultValue"), allowed[0]}
	}
	for _, candidate := range candidates {
		if _, fits := arm.Coerce(candidate, value.Text(value.Field(declaration, "type"))); fits && candidate != nil {
			return candidate
		}
	}
	return placeholder
}

// load reads one workflow's file again with other values.
func (l *library) load(base *definition.Report, parameters, settings *value.Object) *definition.Report {
	cfg := *l.config
	cfg.Parameters, cfg.Settings = maps.Clone(cfg.Parameters), maps.Clone(cfg.Settings)
	replace(cfg.Parameters, base.Name, parameters)
	for name, v := range settings.All() {
		replace(cfg.Settings, name, value.Text(v))
	}
	// A template's parameters may change the names of its workflows, but not their order.
	siblings := slices.DeleteFunc(slices.Clone(l.reports), func(r *definition.Report) bool { return r.File != base.File })
	reports := l.loadFile(base.File, &cfg)
	if len(reports) != len(siblings) {
		return base
	}
	report := reports[slices.Index(siblings, base)]
	if report.Workflow != nil {
		// Tests refer to the workflow by the name that it has in the folder.
		report.Workflow.Name = base.Name
	}
	return report
}

// replace sets a key in a map whose keys ignore case.
func replace[V any](m map[string]V, key string, v V) {
	maps.DeleteFunc(m, func(k string, _ V) bool { return strings.EqualFold(k, key) })
	m[key] = v
}

// family returns a workflow and all that it may call, at any depth.
func (l *library) family(w *definition.Workflow, o overrides) []*definition.Workflow {
	all := []*definition.Workflow{w}
	for i := 0; i < len(all); i++ {
		for _, a := range all[i].Actions {
			if a.Type != definition.Child {
				continue
			}
			if child, _ := l.workflow(a.Target, o); child != nil && !slices.Contains(all, child) {
				all = append(all, child)
			}
		}
	}
	return all
}
