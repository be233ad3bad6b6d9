package capability

import (
	"encoding/json"
	"slices"
)

// Form makes a Question ask for more than a choice, and says what its answer looks like. A plugin gives it as JSON.
type Form struct {
	// Answers has an entry for each of the question's options.
	Answers []Answer
	// Responders has an entry for each of the question's people.
	Responders []json.RawMessage
	// These are places in the body, such as "responses/0/date". FieldsAt is the object that takes the fields' values, and may be empty.
	FieldsAt, ResponderAt string
	TimeAt                []string
}

// Answer is the body that an option gives, and the fields that are filled in for it.
type Answer struct {
	Body   json.RawMessage
	Fields []Field
}

// Field is one input of a Form.
type Field struct {
	Name, Label string
	// Kind is fixed, text, password, lines, number, date, time, one, several or toggle. The last three have Choices; a toggle's are off and on.
	// A fixed one is not shown, and keeps its value.
	Kind string
	// Min and Max bound a number, a date or a time, unless they are empty.
	Min, Max string
	// Values are those that it starts with.
	Values   []string
	Choices  []struct{ Title, Value string }
	Required bool
}

// Has reports whether a field starts with a value.
func (f Field) Has(value string) bool { return slices.Contains(f.Values, value) }

// Offers reports whether a value is among a field's choices.
func (f Field) Offers(value string) bool {
	return slices.ContainsFunc(f.Choices, func(c struct{ Title, Value string }) bool { return c.Value == value })
}
