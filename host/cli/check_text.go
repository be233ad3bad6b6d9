package cli

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/yamldoc"
	"github.com/braidhost/braid/host/lang/definition"
)

// writeText prints the migration report.
func (c *checker) writeText(out io.Writer) error {
	w := bufio.NewWriter(out)
	// Names come from the files, and must not be able to steer a terminal.
	line := func(format string, args ...any) {
		fmt.Fprintln(w, strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return unicode.ReplacementChar
			}
			return r
		}, strings.TrimRight(fmt.Sprintf(format, args...), " ")))
	}
	counts := map[definition.Verdict]int{}
	for _, r := range c.reports {
		counts[r.Verdict]++
		line("%-11s  %s  (%s)", r.Verdict, r.Name, r.File)
		for _, f := range r.Findings {
			line("  %s:%d:%d: %s: %s", f.File, f.Line, f.Column, f.Kind, f.Message)
			for excerpt := range strings.Lines(f.Excerpt) {
				line("      %s", strings.TrimSuffix(excerpt, "\n"))
			}
		}
		for _, schedule := range schedulesOf(r) {
			line("  %s", schedule)
		}
		if r.Workflow != nil && r.Workflow.Disabled {
			line("  it is disabled, so nothing starts it")
		}
	}
	var totals []string
	for _, verdict := range []definition.Verdict{definition.Ready, definition.NeedsSetup, definition.Unsupported, definition.Invalid} {
		if counts[verdict] > 0 {
			totals = append(totals, fmt.Sprintf("%d %s", counts[verdict], verdict))
		}
	}
	if totals != nil {
		line("")
		line("%s", strings.Join(totals, ", "))
	}
	for _, home := range c.homes {
		if lines := setupFragment(home.reports, home.cfg); lines != nil {
			line("")
			line("# Fill this in, and merge it into %s", filepath.Join(home.dir, config.FileName))
			for _, text := range lines {
				line("%s", text)
			}
		}
	}
	return w.Flush()
}

// setupFragment gives the lines of braid.yaml that the reports ask for.
func setupFragment(reports []*definition.Report, cfg *config.Config) []string {
	var lines []string
	entries := func(indent string, kind definition.Kind, seen map[string]bool, reports ...*definition.Report) (found []string) {
		for _, r := range reports {
			for _, f := range r.Findings {
				if key := strings.ToLower(f.Name); f.Kind == kind && key != "" && !seen[key] {
					seen[key] = true
					found = append(found, indent+yamldoc.Key(f.Name)+": "+definition.BestExample(f, reports))
				}
			}
		}
		return found
	}
	section := func(heading string, body []string) {
		if body != nil {
			lines = append(append(lines, heading), body...)
		}
	}
	named := map[string]bool{}
	connections := entries("  ", definition.MissingConnection, named, reports...)
	if forwarded := entries("  # ", definition.NotSupported, named, reports...); forwarded != nil {
		connections = append(append(connections, "  # No plugin serves these. Each can be forwarded to a service of your own:"), forwarded...)
	}
	section("connections:", connections)
	section("settings:", entries("  ", definition.MissingSetting, map[string]bool{}, reports...))
	// A parameter that several workflows ask for is asked for once, under "*".
	asked, askers := make([][]string, len(reports)), map[string]int{}
	for i, r := range reports {
		asked[i] = entries("    ", definition.MissingParameter, map[string]bool{}, r)
		for _, line := range asked[i] {
			askers[line]++
		}
	}
	var shared, parameters []string
	for i, r := range reports {
		var own []string
		for _, line := range asked[i] {
			if askers[line] == 1 {
				own = append(own, line)
			} else if !slices.Contains(shared, line) {
				shared = append(shared, line)
			}
		}
		if own != nil {
			parameters = append(append(parameters, "  "+yamldoc.Key(r.Name)+":"), own...)
		}
	}
	if shared != nil {
		parameters = slices.Concat([]string{"  " + yamldoc.Key(config.AllWorkflows) + ":"}, shared, parameters)
	}
	section("parameters:", parameters)
	section("identities:", identityLines(reports, cfg))
	section("plugins:", entries("  ", definition.MissingGrant, map[string]bool{}, reports...))
	return lines
}

// identityLines asks for each identity that a step or a suggested connection needs. A connection that names an unknown one is an error.
func identityLines(reports []*definition.Report, cfg *config.Config) (lines []string) {
	seen := map[string]bool{}
	for _, r := range reports {
		for _, f := range r.Findings {
			audience := f.Name
			if f.Kind != definition.MissingIdentity {
				_, rest, _ := strings.Cut(definition.BestExample(f, reports), `auth: {identity: "`)
				audience, _, _ = strings.Cut(rest, `"`)
			}
			_, known := cfg.Identity(audience)
			key := strings.ToLower(strings.TrimRight(audience, "/"))
			if key != "" && !known && !seen[key] && f.Kind != definition.NotSupported {
				seen[key] = true
				lines = append(lines, "  "+yamldoc.Key(audience)+": "+definition.IdentityExample)
			}
		}
	}
	return lines
}
