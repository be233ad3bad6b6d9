// Package secrecy follows secrets from where they enter a workflow to every place where history
// would show them. It knows steps only by how values pass through them, and not by their types.
package secrecy

import (
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/expr"
)

// Marks says what history must not show of a step. It is worked out over the whole workflow.
type Marks struct {
	// Inputs and Outputs hide the whole value. For a loop, Inputs hides the items.
	Inputs, Outputs bool
	// Mask lists the places in the evaluated inputs that are secret when the rest is not:
	// authentication secrets, and leaves made from a secret. For a Webhook it covers both requests.
	Mask []value.Path
	// OutputMask lists the places in a trigger's outputs that are secret when the rest is not.
	OutputMask []value.Path
	// Copies is true when the step's values may hold credentials at any depth, which only a run can find, by their names.
	Copies bool
}

// Any reports whether the step handles a secret.
func (s *Marks) Any() bool { return s.Inputs || s.Outputs || len(s.Mask)+len(s.OutputMask) > 0 }

// Workflow is what Trace needs to know of a workflow.
type Workflow struct {
	// Steps holds the triggers and the actions at every depth.
	Steps     []*Step
	Sites     []*Site
	Variables []*Variable
	// Received lists the places in the trigger's outputs that a calling workflow fills from a secret.
	Received []value.Path
	// Action and Variable find one by its name. They give nil when there is none.
	Action   func(name string) *Step
	Variable func(name string) *Variable
	// IsSecure reports whether a call of parameters() or appsetting() can give a secret.
	IsSecure func(expr.Use) bool
}

// Step is a trigger or an action.
type Step struct {
	// Marks starts as the step's secureData has it, and Trace adds to it.
	Marks *Marks
	// Secured is true when the step has secureData.
	Secured                  bool
	Trigger, Container, Loop bool
	// CallsOut is true when the inputs are a request, and the outputs an answer with headers.
	CallsOut bool
	// Derives is true when the outputs are worked out from the inputs, and not only fetched.
	Derives bool
	// Parent is the container that holds the step, and Foreach the nearest Foreach around it. Both may be nil.
	Parent, Foreach *Step
	// Variables lists those that the step changes or, if Declares is true, declares.
	Variables []*Variable
	Declares  bool
	// SecretOutputs is true when the outputs hold a secret whatever the inputs.
	SecretOutputs bool
	// Credentials lists the places in the inputs that are secret whatever their value.
	Credentials []value.Path
	// HoldsCredential is true for a step that calls nobody, and has a credential written in its inputs.
	HoldsCredential bool
	// Sees is set for a step that can read other steps without an expression, as a script can.
	Sees func(other *Step) bool

	facts stepFacts
}

// Variable is a workflow's variable.
type Variable struct {
	// Secret starts true for one that is a credential, and Trace sets it for the others.
	Secret bool
	// fact is that it can hold a secret, and copy that it can hold a copy of a credential.
	fact, copy fact
}

// Role says where the result of an expression goes.
type Role int

// The roles.
const (
	// Inputs become the step's inputs.
	Inputs Role = iota
	// Item is evaluated once per item of a Query, Select or Table.
	Item
	// Condition decides whether something runs.
	Condition
	// Control gives the items of a loop or of splitOn, a Switch's value, a limit or a schema.
	Control
	// Aside is in no step's inputs or outputs: a tracked property, say.
	Aside
)

// Site is a value with expressions in it.
type Site struct {
	// Step is nil for a workflow's output.
	Step *Step
	Role Role
	Uses []expr.Use
	// Hidden lists the places in the value whose written text is a secret.
	Hidden []value.Path
	// Secrets lists the places in the value that can hold a secret. Trace sets it where Role is Aside.
	Secrets []value.Path
}
