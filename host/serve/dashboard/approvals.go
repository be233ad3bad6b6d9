package dashboard

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/braidhost/braid/host/run/history"
	"github.com/braidhost/braid/host/run/runner"
	"github.com/braidhost/braid/host/serve/auth"
	"github.com/braidhost/braid/host/store"
)

const (
	approvalsPath = "/ui/approvals"
	approvalsPage = 50
)

type pendingApproval struct {
	*runner.Approval
	Workflow string
	Waiting  *history.Action
	// Link leads to the page that takes an operator's answer. It is empty for anyone else.
	Link string
}

type approvalsView struct {
	frame
	Pending []pendingApproval
	Later   string
}

func (d *dashboard) approvals(c echo.Context) error {
	ctx, v := c.Request().Context(), &approvalsView{frame: frame{Title: "Approvals", Section: approvalsPath, Live: liveNormal}}
	after, _ := store.ParseName(c.QueryParam("run"))
	rows, err := d.Store.UnansweredApprovals(ctx, after, c.QueryParam("action"), approvalsPage+1)
	if err != nil {
		return err
	}
	if len(rows) > approvalsPage {
		rows = rows[:approvalsPage]
		v.Later = link(approvalsPath, nil, "run", rows[approvalsPage-1].Run.Name(), "action", rows[approvalsPage-1].Action)
	}
	for _, row := range rows {
		r, err := d.History.Open(ctx, row.Run)
		if history.Unreadable(err) {
			continue
		} else if err != nil {
			return err
		}
		role := auth.PersonOf(c).RoleOn(r.Plan.Name)
		if role < auth.Reader {
			continue
		}
		p := pendingApproval{Workflow: r.Plan.Name}
		p.Approval, err = d.Runner.OpenApproval(row)
		if err == nil {
			p.Waiting, err = r.Unended(p.Address())
		}
		if err != nil {
			return err
		}
		if role >= auth.Operator && !p.Secure {
			p.Link = d.Runner.ApprovalURL(p.Workflow, row.Run.Name(), row.Action, len(p.People))
		}
		if p.Waiting != nil {
			v.Pending = append(v.Pending, p)
		}
	}
	return show(c, http.StatusOK, "approvals", v)
}
