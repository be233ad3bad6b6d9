package dashboard

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/braidhost/braid/host/data/yamldoc"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/plugin"
)

const connectionTestTime = 15 * time.Second

type pluginsView struct {
	frame
	Plugins []plugin.Info
}

func (d *dashboard) plugins(c echo.Context) error {
	return show(c, http.StatusOK, "plugins", &pluginsView{
		frame{Title: "Plugins", Section: "/ui/plugins", Live: liveSlow}, d.host.Plugins(),
	})
}

type connection struct {
	// Target is empty when braid.yaml lacks the connection, and Example then has a line for it.
	Name, Target, Example string
	// Unserved says why no plugin can take some of its steps.
	Unserved string
	UsedBy   []string
	// Browse is the page of its files, if it has any.
	Browse string
}

type connectionsView struct {
	frame
	Connections []*connection
	// Load names the reading of braid.yaml that the page shows. A test's answer is kept only while that stays the same.
	Load uint64
}

func (d *dashboard) connections(c echo.Context) error {
	known, cfg := map[string]*connection{}, d.Runner.Config()
	for name, address := range cfg.Connections {
		known[strings.ToLower(name)] = &connection{Name: name, Target: target(address)}
		if d.host.Browser(name) != nil {
			known[strings.ToLower(name)].Browse = link("/ui/connections/files", nil, "name", name)
		}
	}
	reports := d.Workspace.State().Reports
	for _, report := range reports {
		for _, f := range report.Findings {
			key := strings.ToLower(f.Name)
			switch {
			case f.Kind == definition.MissingConnection && known[key] == nil:
				known[key] = &connection{Name: f.Name, Example: yamldoc.Key(f.Name) + ": " + definition.BestExample(f, reports)}
			case f.Kind == definition.NotSupported && key != "":
				known[key] = cmp.Or(known[key], &connection{Name: f.Name})
				known[key].Unserved = f.Message
			}
		}
	}
	for _, w := range d.Runner.Workflows() {
		use := func(step *definition.Step) {
			if used := known[strings.ToLower(step.Connection)]; used != nil {
				used.UsedBy = slices.Compact(append(used.UsedBy, w.Name))
			}
		}
		for _, t := range w.Triggers {
			use(&t.Step)
		}
		for _, a := range w.Actions {
			use(&a.Step)
		}
	}
	v := &connectionsView{frame: frame{Title: "Connections", Section: "/ui/connections", Live: liveNormal}, Load: maphash.Comparable(d.seed, cfg)}
	for _, key := range slices.Sorted(maps.Keys(known)) {
		v.Connections = append(v.Connections, known[key])
	}
	return show(c, http.StatusOK, "connections", v)
}

// target gives a connection's scheme and host alone. A credential can be in any other part, even the path.
func target(address string) string {
	u, err := url.Parse(address)
	switch {
	case err != nil:
		return "(not a URL)"
	case u.Scheme == "sqlite":
		return "sqlite:" + u.Opaque + u.Host + u.Path
	case u.Host == "":
		return u.Scheme + ":"
	}
	return u.Scheme + "://" + u.Host
}

func (d *dashboard) testConnection(c echo.Context) error {
	ctx, cancel := context.WithTimeout(c.Request().Context(), connectionTestTime)
	defer cancel()
	started := time.Now()
	v := &answerView{frame: frame{Title: "Connection test"}}
	if err := d.host.TestConnection(ctx, c.FormValue("name")); err != nil {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		v.Problem = err.Error()
	} else {
		v.Success = "Works (" + duration(time.Since(started)) + ")"
	}
	return show(c, http.StatusOK, "answer", v)
}
