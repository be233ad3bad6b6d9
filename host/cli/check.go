package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/plugin"
	"github.com/braidhost/braid/host/run/folder"
	"github.com/braidhost/braid/sdk/wire"
)

func checkCommand() *cobra.Command {
	var asJSON, strict bool
	cmd := &cobra.Command{
		Use:   "check PATH...",
		Short: "Say what each definition needs before it can run here",
		Long: "Check reads the workflows in each file or folder, with the braid.yaml and plugins beside them. It runs nothing\n" +
			"and calls nobody. Each workflow is ready, needs-setup, unsupported or invalid.\n" +
			"The exit status is 1 if any is invalid.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			c := &checker{stderr: cmd.ErrOrStderr()}
			defer c.close()
			for _, path := range paths {
				c.check(cmd.Context(), path)
			}
			write := c.writeText
			if asJSON {
				write = c.writeJSON
			}
			if err := write(cmd.OutOrStdout()); err != nil {
				return err
			}
			if len(c.reports) == 0 && !c.failed {
				return fmt.Errorf("there is no workflow in %s; a workflow is NAME.json, NAME/workflow.json or part of an ARM template", paths[0])
			}
			if c.failed || slices.ContainsFunc(c.reports, func(r *definition.Report) bool {
				return r.Verdict == definition.Invalid || strict && r.Verdict != definition.Ready
			}) {
				return errReported
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each workflow")
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with 1 unless every workflow is ready")
	return cmd
}

// checker gathers the reports on several paths.
type checker struct {
	stderr  io.Writer
	homes   []*checkedHome
	reports []*definition.Report
	// failed is true after a fault in a braid.yaml or a plugin.
	failed bool
}

// checkedHome is a definitions folder. Its cfg is nil when braid.yaml is faulty.
type checkedHome struct {
	dir     string
	cfg     *config.Config
	unread  *config.Unread
	plugins *plugin.Host
	reports []*definition.Report
}

func (c *checker) check(ctx context.Context, path string) {
	home := c.home(ctx, folder.Root(path))
	if home.cfg == nil {
		return
	}
	reports := folder.Load(path, home.cfg, home.plugins.Catalogue())
	for _, report := range reports {
		home.plugins.CheckArtifacts(ctx, home.dir, report)
		report.Excuse(home.unread)
	}
	c.reports, home.reports = append(c.reports, reports...), append(home.reports, reports...)
	if path == home.dir {
		for _, warning := range definition.Unmatched(home.cfg, reports) {
			fmt.Fprintln(c.stderr, "warning:", warning)
			// Rules under a misspelt name leave the workflow open.
			c.failed = c.failed || strings.HasPrefix(warning, "accessControl")
		}
	}
}

// home reads a folder's braid.yaml and plugins once, however many of its files are named.
func (c *checker) home(ctx context.Context, dir string) *checkedHome {
	if i := slices.IndexFunc(c.homes, func(h *checkedHome) bool { return h.dir == dir }); i >= 0 {
		return c.homes[i]
	}
	home := &checkedHome{dir: dir}
	c.homes = append(c.homes, home)
	var err error
	home.cfg, home.unread, err = config.LoadToCheck(dir)
	if err != nil {
		c.complain(err)
		return home
	}
	if names := slices.Compact(slices.Sorted(slices.Values(home.unread.Variables))); len(names) > 0 {
		fmt.Fprintf(c.stderr, "note: braid.yaml reads %s, which the server will need. They are not set here, so their values are not checked.\n", strings.Join(names, ", "))
	}
	home.plugins = plugin.New(plugin.Options{Config: home.cfg, CacheDir: cacheDir()})
	for _, err := range home.plugins.Scan(ctx, dir) {
		c.complain(err)
	}
	c.checkConnections(home)
	return home
}

// checkConnections passes over a connection that holds a variable which is not set, as its real text is not known.
func (c *checker) checkConnections(home *checkedHome) {
	for _, name := range slices.Sorted(maps.Keys(home.cfg.Connections)) {
		if strings.Contains(home.cfg.Connections[name], "${") {
			continue
		}
		if fault, ok := errors.AsType[*wire.Error](home.plugins.CheckConnection(name)); ok {
			c.complain(fmt.Errorf("braid.yaml: connection %q: %s", name, fault.Message))
		}
	}
}

func (c *checker) close() {
	for _, home := range c.homes {
		if home.plugins != nil {
			home.plugins.Close()
		}
	}
}

func (c *checker) complain(err error) {
	c.failed = true
	fmt.Fprintln(c.stderr, err)
}

func (c *checker) writeJSON(out io.Writer) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for _, r := range c.reports {
		err := encoder.Encode(struct {
			File      string               `json:"file"`
			Workflow  string               `json:"workflow"`
			Verdict   definition.Verdict   `json:"verdict"`
			Findings  []definition.Finding `json:"findings"`
			Schedules []string             `json:"schedules,omitempty"`
		}{r.File, r.Name, r.Verdict, append([]definition.Finding{}, r.Findings...), schedulesOf(r)})
		if err != nil {
			return err
		}
	}
	return nil
}

// schedulesOf says what would start by itself once the workflow is served.
func schedulesOf(r *definition.Report) []string {
	var lines []string
	for _, t := range r.Scheduled() {
		verb, first := "fire", ", starting as soon as it is served"
		if t.Type == definition.Plugin {
			verb = "poll"
		}
		if _, named := t.Schedule.Start(); named {
			first = ""
		}
		when := t.Schedule.String()
		if t.Traits.Receives && !t.Schedule.Deliberate() {
			verb, when = "take", "messages as they arrive"
		}
		lines = append(lines, fmt.Sprintf("trigger %q would %s %s%s", t.Name, verb, when, first))
	}
	if r.Workflow == nil || r.Workflow.Disabled {
		return lines
	}
	for _, t := range r.Workflow.Triggers {
		if t.Traits.PolledFor != "" {
			lines = append(lines, fmt.Sprintf("trigger %q would poll, unless its connection is a bridge: %s", t.Name, t.Traits.PolledFor))
		}
	}
	return lines
}
