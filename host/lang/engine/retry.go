package engine

import (
	"errors"
	"slices"

	"github.com/braidhost/braid/host/lang/definition"
)

// ErrNothingToRetry is returned for a run in which no action failed or was cut short.
var ErrNothingToRetry = errors.New("no action of this run failed, so there is nothing to retry; resubmit it instead")

// redo says how much of an action or iteration a retry does again. Without a mark it is kept.
type redo uint8

const (
	// reopen keeps a container's start and its finished contents, and drops its end.
	reopen redo = iota + 1
	// discard drops an action with all that it contains.
	discard
)

type redoPlan struct {
	nodes  map[*node]redo
	frames map[*frame]bool
	// failed holds the actions that failed or were cut short, without the containers that failed with them.
	failed []*node
	found  bool
}

// BeginRetry starts the run from where an earlier run of the same workflow version failed. It
// copies the finished work from that run's records, and leaves the failed actions, the failed
// iterations and all that runs after them to be done. Where no failure went unhandled, it takes
// up those that were handled.
func (r *Run) BeginRetry(records []Record, origin Origin) error {
	old, plan, err := planRetry(r.workflow, records)
	if err != nil {
		return err
	}
	r.emit(nil, Record{Kind: Began, Action: records[0].Action, Outputs: old.triggerOutputs, Origin: &origin, Due: origin.Scheduled})
	for _, rec := range records {
		if !rec.Kind.OfAction() || rec.Flags.Has(Unsubscribe) || !plan.keeps(old, &rec) {
			continue
		}
		rec.Flags |= Reused
		if !rec.Deadline.IsZero() {
			rec.Deadline = r.now.Add(rec.Deadline.Sub(old.subject(&rec).start))
		}
		r.host.Record(&rec)
		if err := r.Apply(&rec); err != nil {
			return err
		}
	}
	r.Resume()
	return nil
}

func planRetry(w *definition.Workflow, records []Record) (*Run, *redoPlan, error) {
	old := NewView(w, "", nil)
	for i := range records {
		if err := old.Apply(&records[i]); err != nil {
			return nil, nil, err
		}
	}
	plan := &redoPlan{nodes: map[*node]redo{}, frames: map[*frame]bool{}}
	plan.block(&old.root, w.Root)
	if !plan.found {
		plan.caught(&old.root, w.Root)
	}
	if !old.finished() || !plan.found {
		return nil, nil, ErrNothingToRetry
	}
	return old, plan, nil
}

// RetryPlan tells what a retry would do.
type RetryPlan struct {
	// Failed holds the actions that failed or were cut short.
	Failed []Address
	// Repeated counts, for each position in Workflow.Actions, the calls that succeeded and are made again because they follow a failure.
	Repeated []int
	// Unmade is true if the retry would also make calls that the failure has kept the run from.
	Unmade bool
}

// PlanRetry returns what BeginRetry would do with a run's records, or its error.
func PlanRetry(w *definition.Workflow, records []Record) (RetryPlan, error) {
	old, plan, err := planRetry(w, records)
	if err != nil {
		return RetryPlan{}, err
	}
	told := RetryPlan{Repeated: make([]int, len(w.Actions)), Unmade: plan.leftCallsUnmade()}
	for _, n := range plan.failed {
		told.Failed = append(told.Failed, Address{Action: n.action.Index, Path: n.frame.path})
	}
	callsOut := make([]bool, len(w.Actions))
	for i := range records {
		switch rec := &records[i]; {
		case rec.Kind == Attempted:
			callsOut[rec.Action] = true
		case rec.Kind == Ended && rec.Status == definition.Succeeded && callsOut[rec.Action] && !rec.Flags.Has(Unsubscribe) && !plan.keeps(old, rec):
			told.Repeated[rec.Action]++
		}
	}
	return told, nil
}

// caught marks every failed action in a block, however it was handled, and reports whether there is one.
func (p *redoPlan) caught(f *frame, block *definition.Block) (found bool) {
	for _, a := range block.Actions {
		n := f.node(a)
		switch {
		case len(a.Blocks) > 0 && n.began != 0:
			if p.caughtInside(n) {
				p.nodes[n], found = max(p.nodes[n], reopen), true
				p.discardFollowers(n)
			}
		case n.status == definition.Failed || n.status == definition.TimedOut:
			p.failure(n)
			found = true
		}
	}
	return found
}

func (p *redoPlan) caughtInside(n *node) (found bool) {
	a := n.action
	if n.loop == nil {
		return p.caught(n.frame, a.Blocks[n.branch])
	}
	for i, f := range n.loop.kept {
		if (a.Type == definition.Foreach || i == len(n.loop.kept)-1) && p.caught(f, a.Blocks[0]) {
			p.frames[f], found = true, true
		}
	}
	return found
}

// block marks what to do again in a block that did not succeed.
func (p *redoPlan) block(f *frame, block *definition.Block) {
	for _, n := range culprits(f, block) {
		p.failure(n)
	}
	for _, a := range block.Actions {
		n := f.node(a)
		cutShort := n.status == definition.Cancelled || n.status == definition.Skipped && n.code != "ActionSkipped"
		switch {
		case a.Type == definition.Terminate && n.status == definition.Succeeded:
			p.discard(n)
			p.handled(n, map[*node]bool{})
		case cutShort && n.status == definition.Skipped:
			p.discard(n)
			p.found = p.found || n.code == cancelled.Code || n.code == aborted.Code
		case cutShort:
			p.failure(n)
			p.handled(n, map[*node]bool{})
		}
	}
}

// handled looks back from an action that ended the run for the failure that it was there to handle.
func (p *redoPlan) handled(n *node, seen map[*node]bool) {
	for _, edge := range n.action.After {
		before := n.frame.node(edge.From)
		switch {
		case seen[before]:
		case before.status == definition.Succeeded || before.status == definition.Skipped:
			seen[before] = true
			p.handled(before, seen)
		case !slices.Contains(edge.On, definition.Succeeded):
			p.failure(before)
		}
	}
}

func (p *redoPlan) failure(n *node) {
	if p.nodes[n] != 0 {
		return
	}
	a := n.action
	if len(a.Blocks) == 0 || n.began == 0 {
		p.found, p.failed = true, append(p.failed, n)
		p.discard(n)
		return
	}
	p.nodes[n] = reopen
	p.discardFollowers(n)
	if n.loop == nil {
		p.block(n.frame, a.Blocks[n.branch])
		return
	}
	for i, f := range n.loop.kept {
		// An Until goes on past a failed iteration, so only its last can be taken up again.
		if f.status != definition.Succeeded && (a.Type == definition.Foreach || i == len(n.loop.kept)-1) {
			p.frames[f] = true
			p.block(f, a.Blocks[0])
		}
	}
}

func (p *redoPlan) discard(n *node) {
	if p.nodes[n] != discard {
		p.nodes[n] = discard
		p.discardFollowers(n)
	}
}

func (p *redoPlan) discardFollowers(n *node) {
	for _, next := range n.action.Next {
		p.discard(n.frame.node(next))
	}
}

func (p *redoPlan) keeps(old *Run, rec *Record) bool {
	a, path := old.workflow.Actions[rec.Action], rec.Path
	if rec.Kind == IterationStarted || rec.Kind == IterationEnded {
		if rec.Kind == IterationEnded && p.frames[old.frameOf(a, path)] {
			return false
		}
		path = path[:len(path)-1]
	}
	n := old.find(a, path)
	if rec.Kind == Ended && p.nodes[n] == reopen {
		return false
	}
	for ; n != nil; n = n.container() {
		if p.nodes[n] == discard {
			return false
		}
	}
	return true
}

// container returns the node of the action that holds n, or nil at the top.
func (n *node) container() *node {
	if owner := n.action.Block.Owner; owner != n.action.Loop {
		return n.frame.node(owner)
	}
	return n.frame.owner
}
