package engine

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
)

// An Until's limits when it gives none.
const (
	defaultUntilCount   = 60
	defaultUntilTimeout = time.Hour
)

// loop is the progress of a Foreach or Until.
type loop struct {
	items []value.Value
	// limit is the number of items, or an Until's count. next is the first index not yet started.
	limit, next int
	open        map[int]*frame
	// backlog holds the open iterations of a retried run that wait for their turn.
	backlog []*frame
	// kept holds every iteration when something outside reads them. last is the latest to end.
	keep, keepValues bool
	kept             []*frame
	last             *frame
	failed           bool
	pumping          bool
	touched          int
	// gathered caches what expressions outside have read of the ended loop.
	gathered map[gathering]value.Value
}

func isLoop(a *definition.Action) bool {
	return a.Type == definition.Foreach || a.Type == definition.Until
}

func newLoop(a *definition.Action, items []value.Value, count int, keepAll bool) *loop {
	l := &loop{items: items, limit: count, open: map[int]*frame{}, keep: keepAll, keepValues: true}
	if a.Type == definition.Foreach {
		l.limit, l.keep, l.keepValues = len(items), keepAll || readOutside(a), keepAll
	}
	return l
}

// readOutside reports whether anything within a is read from outside its loop.
func readOutside(a *definition.Action) bool {
	return slices.ContainsFunc(a.Blocks, func(b *definition.Block) bool {
		return slices.ContainsFunc(b.Actions, func(child *definition.Action) bool { return child.ReadOutside || readOutside(child) })
	})
}

func (l *loop) frame(index int) *frame {
	if index >= 0 && index < len(l.kept) {
		return l.kept[index]
	}
	return l.open[index]
}

// openFrames returns the iterations under way, in order.
func (l *loop) openFrames() []*frame {
	return slices.SortedFunc(maps.Values(l.open), func(a, b *frame) int { return a.index() - b.index() })
}

func (l *loop) applyStart(n *node, path Path, clock int) {
	a := n.action
	f := &frame{owner: n, path: path, nodes: make([]node, a.Slots), open: len(a.Blocks[0].Actions), began: clock, status: definition.Running}
	l.open[f.index()] = f
	l.next, l.touched = f.index()+1, clock
	if l.keep {
		l.kept = append(l.kept, f)
	}
}

func (l *loop) applyEnd(index int, status definition.Status, clock int) {
	f := l.open[index]
	delete(l.open, index)
	f.status, l.last, l.touched = status, f, clock
	l.failed = l.failed || status != definition.Succeeded
	if l.keepValues {
		return
	}
	for i := range f.nodes {
		if n := &f.nodes[i]; n.action != nil && !n.action.ReadOutside {
			n.inputs, n.outputs = nil, nil
		}
	}
}

func (r *Run) startLoop(n *node, started Record) error {
	var err error
	if n.action.Type == definition.Foreach {
		started.Inputs, err = r.foreachItems(n)
	} else {
		started.N, err = r.untilCount(n)
		if started.Deadline.IsZero() {
			started.Deadline = r.now.Add(defaultUntilTimeout)
		}
	}
	if err != nil {
		return err
	}
	r.emit(n, started)
	r.watch(n)
	r.schedulePump(n)
	return nil
}

func (r *Run) foreachItems(n *node) (value.Value, error) {
	v, err := r.evaluateUpTo(maxBatch, n.action.Expression, r.envAt(n))
	if err != nil {
		return nil, err
	}
	items, ok := v.([]value.Value)
	if !ok {
		return nil, fmt.Errorf("the result of the 'foreach' expression is of type '%s'; it must be an array", value.TypeName(v))
	}
	if len(items) > MaxItems {
		return nil, fmt.Errorf("the 'foreach' array has %d items; the limit is %d", len(items), MaxItems)
	}
	return v, nil
}

func (r *Run) untilCount(n *node) (int, error) {
	if n.action.Count == nil {
		return defaultUntilCount, nil
	}
	v, err := n.action.Count.Eval(r.envAt(n))
	if err != nil {
		return 0, err
	}
	count, err := strconv.Atoi(value.Text(v))
	if err != nil || count < 1 || count > MaxItems {
		return 0, fmt.Errorf("limit.count must be a whole number from 1 to %d", MaxItems)
	}
	return count, nil
}

// schedulePump keeps at most one pump on the stack, however many iterations end without waiting.
func (r *Run) schedulePump(n *node) {
	if !n.loop.pumping {
		n.loop.pumping = true
		r.push(task{do: pumpLoop, node: n})
	}
}

// pump starts a loop's next iteration, or ends the loop.
func (r *Run) pump(n *node) {
	n.loop.pumping = false
	switch {
	case !n.running():
	case n.action.Type == definition.Foreach:
		r.pumpForeach(n)
	case len(n.loop.open) == 0:
		r.pumpUntil(n)
	}
}

func (r *Run) pumpForeach(n *node) {
	l := n.loop
	if len(l.open)-len(l.backlog) >= n.action.Concurrency {
		return
	}
	stopped := l.failed && n.action.Options.Has(definition.FailWhenIterationFailed)
	switch {
	case len(l.backlog) > 0:
		f := l.backlog[0]
		l.backlog = l.backlog[1:]
		r.schedulePump(n)
		r.resumeFrame(f, n.action.Blocks[0])
	case l.next < l.limit && !stopped:
		r.schedulePump(n)
		r.iterate(n)
	case len(l.open) > 0:
	case l.failed:
		r.finish(n, containerResult(definition.Failed))
	default:
		r.finish(n, success(nil))
	}
}

func (r *Run) pumpUntil(n *node) {
	a, l := n.action, n.loop
	if l.last == nil {
		r.iterate(n)
		return
	}
	result := containerResult(l.last.status)
	if result.Status == definition.Failed && a.Options.Has(definition.FailWhenIterationFailed) {
		r.finish(n, result)
		return
	}
	holds, err := condition(a.Expression, r.envIn(l.last, n))
	switch {
	case err != nil:
		r.failEvaluation(n, err)
	case holds:
		r.finish(n, result)
	case l.next < l.limit && r.now.Before(n.deadline):
		r.iterate(n)
	case a.Options.Has(definition.FailWhenLimitsReached) && !r.now.Before(n.deadline):
		r.finish(n, Record{Status: definition.TimedOut, Code: "ActionTimedOut", Error: &Fault{"ActionTimedOut",
			fmt.Sprintf("The loop '%s' reached its time limit after %d iterations, and its condition is still false.", a.Name, l.next)}})
	case a.Options.Has(definition.FailWhenLimitsReached):
		r.finish(n, failure("ActionFailed", "UntilLimitReached",
			"The loop '%s' reached its limit after %d iterations, and its condition is still false.", a.Name, l.next))
	default:
		r.finish(n, result)
	}
}

func (r *Run) iterate(n *node) {
	index := n.loop.next
	r.emit(n, Record{Kind: IterationStarted, Path: append(slices.Clip(n.frame.path), index)})
	r.enter(n.loop.open[index], n.action.Blocks[0])
}
