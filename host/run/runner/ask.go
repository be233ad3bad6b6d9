package runner

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/braidhost/braid/host/data/secret"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/plugin"
	"github.com/braidhost/braid/host/plugin/capability"
	"github.com/braidhost/braid/host/store"
	"github.com/braidhost/braid/sdk/wire"
)

// Approval is a question that a webhook action has put to people, and its answer if there is one.
type Approval struct {
	store.Approval
	Asked
}

// Asked is what is kept of a question.
type Asked struct {
	capability.Question
	// Secure is true if it was made from secure data, and so is only for the people who were asked.
	Secure bool
}

// Ask stores a question, and returns each person's link to the page that takes the answer. It fits plugin.Options.Ask.
func (r *Runner) Ask(_ context.Context, call *plugin.Call, q capability.Question) ([]string, error) {
	run, isRun := store.ParseName(call.Run)
	if !isRun || call.Step.Type != definition.Webhook {
		return nil, &wire.Error{Code: "UnsupportedAction", Message: "only a webhook action can wait for an answer"}
	}
	text, err := json.Marshal(Asked{q, r.mailsSecrets(call)})
	if err != nil {
		return nil, err
	}
	var change store.Change
	action := callbackAction(call.Address)
	change.AddApproval(run, action, r.key.Seal(text))
	if err := r.store.Commit(&change); err != nil {
		return nil, &wire.Error{Code: "StateUnavailable", Message: err.Error(), Retryable: true}
	}
	links := make([]string, len(q.People))
	for i := range links {
		links[i] = r.ApprovalURL(call.Workflow.Name, call.Run, action, i)
	}
	return links, nil
}

// ApprovalURL is a person's link. The position after the last person's is for an operator.
func (r *Runner) ApprovalURL(workflow, run, action string, person int) string {
	to := strconv.Itoa(person)
	return r.workflowURL(workflow) + "/runs/" + run + "/actions/" + action + "/approval?to=" + to + "&sig=" + r.ApprovalSignature(workflow, run, action, to).Current()
}

// ApprovalSignature returns the sig of a person's link.
func (r *Runner) ApprovalSignature(workflow, run, action, person string) secret.Credentials {
	return r.key.Credentials("approval", strings.ToLower(workflow), run, action, person)
}

// OpenApproval decrypts a stored one.
func (r *Runner) OpenApproval(row store.Approval) (*Approval, error) {
	text, err := r.key.Open(row.Question)
	if err != nil {
		return nil, err
	}
	a := &Approval{Approval: row}
	return a, json.Unmarshal(text, &a.Asked)
}

// Approval returns the question of an action, or store.ErrNotFound.
func (r *Runner) Approval(ctx context.Context, run store.ID, action string) (*Approval, error) {
	row, err := r.store.Approval(ctx, run, action)
	if err != nil {
		return nil, err
	}
	return r.OpenApproval(row)
}

// Address says which action asked.
func (a *Approval) Address() engine.Address {
	at, _ := ParseCallback(a.Action) // callbackAction wrote it.
	return at
}

// Who gives the address of the person who answered, or "" for an operator.
func (a *Approval) Who() string {
	if a.Person < len(a.People) {
		return a.People[a.Person]
	}
	return ""
}

// body is that of the action's outputs, once the question has its answer.
func (a *Approval) body(filled *value.Object) value.Value {
	if a.Form == nil {
		return value.Obj("SelectedOption", a.Options[a.Choice], "UserEmailAddress", a.Who())
	}
	body, _ := value.ParseJSON(a.Form.Answers[a.Choice].Body) // It was read as a part of the form.
	steps := func(place string) []string { return strings.FieldsFunc(place, func(r rune) bool { return r == '/' }) }
	for name, v := range filled.All() {
		body = setAt(body, append(steps(a.Form.FieldsAt), name), v)
	}
	if a.Person < len(a.People) {
		responder, _ := value.ParseJSON(a.Form.Responders[a.Person])
		body = setAt(body, steps(a.Form.ResponderAt), responder)
	}
	for _, place := range a.Form.TimeAt {
		body = setAt(body, steps(place), a.Answered.UTC().Format(time.RFC3339Nano))
	}
	return body
}

// setAt puts v at a place within a value, which it may change, and returns that value. What is in the way becomes an object.
func setAt(within value.Value, place []string, v value.Value) value.Value {
	if len(place) == 0 {
		return v
	}
	items, _ := within.([]value.Value)
	if i, err := strconv.Atoi(place[0]); err == nil && i >= 0 && i < len(items) {
		items[i] = setAt(items[i], place[1:], v)
		return items
	}
	members := value.NewObject(1)
	if existing, isObject := within.(*value.Object); isObject {
		members = existing.Clone()
	}
	members.Set(place[0], setAt(value.Field(members, place[0]), place[1:], v))
	return members
}

// AnswerApproval records an answer and calls the action back, in one commit. It does nothing if
// another answer came first or the run has ended, so the caller reads what stands. filled holds the values of a form's fields.
func (r *Runner) AnswerApproval(ctx context.Context, a Approval, choice, person int, filled *value.Object) error {
	a.Answered, a.Choice, a.Person = time.Now(), choice, person
	outputs := value.Obj("headers", value.Obj(), "body", a.body(filled))
	err := r.tell(ctx, a.Run, delivery(a.Address(), engine.Outcome{Outputs: outputs}), func(change *store.Change, _ store.ID) { change.AnswerApprovalIfOpen(&a.Approval) })
	if errors.Is(err, store.ErrConflict) || errors.Is(err, ErrFinished) {
		return nil
	}
	return err
}
