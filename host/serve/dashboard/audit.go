package dashboard

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/braidhost/braid/host/store"
)

type auditView struct {
	frame
	Query   url.Values
	Entries []store.Audit
	Older   string
}

func (d *dashboard) audit(c echo.Context) error {
	before, _ := store.ParseName(c.QueryParam("before"))
	entries, next, err := d.Audits(c, before, listPage)
	if err != nil {
		return err
	}
	v := &auditView{frame: frame{Title: "Audit", Section: "/ui/audit"}, Query: c.QueryParams(), Entries: entries}
	if next != 0 {
		v.Older = link("/ui/audit", c.QueryParams(), "before", next.Name())
	}
	return show(c, http.StatusOK, "audit", v)
}

// deed is something that a person did to a run.
type deed struct {
	store.Audit
	Verb string
}

var deedVerbs = map[string]string{"run": "Started", "retry": "Retried", "resubmit": "Resubmitted", "dismiss": "Dismissed", "cancel": "Cancelled"}

// deedsOn returns who started, repeated, dismissed or cancelled a run, oldest first.
func (d *dashboard) deedsOn(c echo.Context, run store.ID) (deeds []deed, err error) {
	const latest = 500
	entries, err := d.Store.Audits(c.Request().Context(), store.AuditFilter{Run: run}, latest)
	for _, entry := range slices.Backward(entries) {
		if entry.Started == run {
			deeds = append(deeds, deed{entry, "Started"})
		} else if verb := deedVerbs[entry.Action]; verb != "" {
			deeds = append(deeds, deed{entry, verb})
		}
	}
	return deeds, err
}
