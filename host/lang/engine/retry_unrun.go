package engine

import (
	"slices"

	"github.com/braidhost/braid/host/lang/definition"
)

// leftCallsUnmade reports whether a failure kept the run from calls that it would make after a success.
func (p *redoPlan) leftCallsUnmade() bool {
	for n, mark := range p.nodes {
		a := n.action
		if mark == reopen && a.Options.Has(definition.FailWhenIterationFailed) && a.Type == definition.Foreach {
			return true // It has not started its later items.
		}
		if mark == discard && n.status == definition.Skipped && !handlesFailure(a) && holdsCall(a) {
			return true
		}
	}
	return false
}

func handlesFailure(a *definition.Action) bool {
	for _, edge := range a.After {
		if !slices.Contains(edge.On, definition.Succeeded) {
			return true
		}
	}
	return false
}

// holdsCall reports whether an action, or any inside it, reaches outside the run.
func holdsCall(a *definition.Action) bool {
	return a.CallsOut() || slices.ContainsFunc(a.Blocks, func(b *definition.Block) bool { return slices.ContainsFunc(b.Actions, holdsCall) })
}
