package engine

import (
	"fmt"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/expr"
)

const (
	// MaxItems bounds a Foreach, an Until's count, a splitOn batch and an array variable.
	MaxItems = 1_000_000
	// maxText bounds a variable, any one input and the result of a Select or Table, in bytes. Azure's limit is 104,857,600 characters.
	maxText = 300 << 20
	// maxBatch bounds the array of a Foreach, in bytes. It has room for the orders of the largest XML document.
	maxBatch = 768 << 20
	// inputLevels is how deep a value lies in an action's inputs, at most: InitializeVariable's variables[0].value.
	inputLevels = 3
)

// evaluate gives a value that is to be recorded. It refuses one that is cheap to hold, because
// its parts are shared, but ruinous to write out, compare or show.
func (r *Run) evaluate(t *expr.Template, e *env) (value.Value, error) {
	return r.evaluateUpTo(maxText, t, e)
}

func (r *Run) evaluateUpTo(limit int64, t *expr.Template, e *env) (value.Value, error) {
	v, err := t.Eval(e)
	if err != nil {
		return nil, err
	}
	if size, depth := r.gauge.Measure(v); size > limit || depth > value.MaxDepth+inputLevels {
		return nil, fmt.Errorf("the value is larger than %d MB or nested more than %d deep", limit>>20, value.MaxDepth)
	}
	return v, nil
}
