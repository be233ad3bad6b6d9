package runner

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/store"
)

// MaxRecursion bounds the calls back into a workflow from all the runs below one run of it. The
// limit on depth alone would let a workflow that calls itself twice start 2^100 runs. The count is
// kept in memory, so each node and each start allows this many.
const MaxRecursion = 10_000

// ErrTooDeep refuses a request from a run that is too far down a chain of calls.
var ErrTooDeep = fmt.Errorf("runs may call runs %d deep, and a workflow may call itself %d times below one run", engine.MaxDepth, MaxRecursion)

// chain is the calls that led to a run, that run included.
type chain struct {
	// depth counts the runs above it.
	depth int
	// tops holds the topmost run of each workflow, and last is the run's own workflow.
	tops []ancestor
	last *flow
}

type ancestor struct {
	flow *flow
	id   store.ID
}

func (f *flow) owns(a ancestor) bool { return a.flow == f }

// chainOf returns the chain that ends in a run. Runs that retention has deleted are left out.
func (r *Runner) chainOf(ctx context.Context, row *store.Run) (*chain, error) {
	if known, ok := r.chains.Get(row.ID); ok {
		return known, nil
	}
	c := &chain{last: r.flows.get(row.Workflow)}
	if row.Parent != 0 {
		above, err := r.storedChain(ctx, row.Parent)
		if err != nil {
			return nil, err
		} else if above != nil {
			c.depth, c.tops = above.depth+1, above.tops
		}
	}
	if !slices.ContainsFunc(c.tops, c.last.owns) {
		c.tops = append(slices.Clip(c.tops), ancestor{c.last, row.ID})
	}
	r.chains.Add(row.ID, c)
	return c, nil
}

// storedChain is chainOf for a run's ID. It returns nil when there is no such run.
func (r *Runner) storedChain(ctx context.Context, id store.ID) (*chain, error) {
	if known, ok := r.chains.Get(id); ok {
		return known, nil
	}
	row, err := r.store.Run(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, unavailable(err)
	}
	return r.chainOf(ctx, &row)
}

// mayRecur counts a call to target from the end of a chain, and reports whether it is within MaxRecursion.
func (r *Runner) mayRecur(c *chain, target *flow) bool {
	i := slices.IndexFunc(c.tops, target.owns)
	if i < 0 {
		return true
	}
	r.recursions.ContainsOrAdd(c.tops[i].id, new(atomic.Int64))
	calls, ok := r.recursions.Get(c.tops[i].id)
	return !ok || calls.Add(1) <= int64(r.options.MaxRecursion)
}

// CalledBy makes a firing a child of the run whose Http action sent its request, as that action's headers
// name it, so that the limits on child workflows hold. It does nothing when that is no run of this server.
func (r *Runner) CalledBy(ctx context.Context, f *Firing, workflow, run string) error {
	id, ok := store.ParseName(run)
	if !ok {
		return nil
	}
	// A name that is not ASCII travels percent-encoded.
	if plain, err := url.PathUnescape(workflow); err == nil && r.Workflow(workflow) == nil {
		workflow = plain
	}
	if r.Workflow(workflow) == nil {
		return nil
	}
	c, err := r.storedChain(ctx, id)
	if c == nil || !strings.EqualFold(c.last.name, workflow) {
		return err
	}
	// A request that is only turned away for now must not use up the count.
	if err := r.MayFire(ctx, f.Workflow); err != nil && f.Key == "" {
		return err
	}
	if c.depth >= engine.MaxDepth || !r.mayRecur(c, r.flows.get(f.Workflow.Name)) {
		return ErrTooDeep
	}
	f.Origin.Parent, f.Origin.Depth = run, c.depth+1
	return nil
}
