package engine

import (
	"regexp"
	"slices"
	"sync"

	"github.com/braidhost/braid/host/data/credential"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
)

// Shown returns what history may show of a step's inputs: nil when all of them are secret.
func Shown(step *definition.Step, inputs value.Value) value.Value {
	if step.Secrecy.Inputs {
		return nil
	}
	return value.Mask(inputs, InputMask(step, inputs))
}

// InputMask lists the secret places in a step's inputs: those that the plan knows, and the credentials in a computed request.
func InputMask(step *definition.Step, inputs value.Value) []value.Path {
	places := step.Secrecy.Mask
	if step.Secrecy.Copies {
		places = append(credential.Anywhere(inputs), places...)
	}
	switch {
	case step.CallsOut():
		return append(credential.InRequest(inputs), places...)
	case step.Type == definition.Response:
		return append(credential.InMessage(inputs), places...)
	}
	return places
}

// OutputMask lists the secret places in a step's outputs. Those of a trigger or a call have headers and queries, which may be credentials.
func OutputMask(step *definition.Step, outputs value.Value) []value.Path {
	switch {
	case step.CallsOut() || step.Type == definition.Request || step.Type == definition.Response && !step.Secrecy.Copies:
		return append(credential.InMessage(outputs), step.Secrecy.OutputMask...)
	case step.Secrecy.Copies:
		return credential.Anywhere(outputs)
	}
	return step.Secrecy.OutputMask
}

// sanitized returns what stands for a step's inputs or outputs when all of them are secret. A request or an
// answer keeps its members and its status, so that an expression that picks one of them still works.
func sanitized(step *definition.Step, v value.Value) value.Value {
	message, ok := v.(*value.Object)
	if !ok || !step.CallsOut() || message.Index("statusCode") < 0 && message.Index("method") < 0 {
		return value.Sanitized
	}
	kept := value.NewObject(message.Len())
	for _, key := range [...]string{"method", "uri", "path", "queries", "headers", "body"} {
		if message.Index(key) >= 0 {
			kept.Set(key, value.Sanitized)
		}
	}
	if status, ok := value.Field(message, "statusCode").(int64); ok && status >= 100 && status < 600 {
		kept.Set("statusCode", status)
	}
	return kept
}

// quoted matches a value in an error's text. Errors put values in double quotes, and names in single ones.
var quoted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`) })

var words = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pN]{3,}`) })

// Scrub removes a step's secrets from the error and logs of an outcome. The other side may quote
// a secret in part, so every word that occurs in one is removed.
func Scrub(step *definition.Step, inputs value.Value, o Outcome) Outcome {
	if o.Error == nil && len(o.Logs) == 0 {
		return o
	}
	texts, secret := Secrets(step, inputs), map[string]bool{}
	if step.Secrecy.Outputs {
		texts = appendHidden(texts, o.Outputs, nil)
	}
	if len(texts) == 0 {
		return o
	}
	for _, text := range texts {
		for _, word := range words().FindAllString(text, -1) {
			secret[word] = true
		}
	}
	scrub := func(text string) string {
		return words().ReplaceAllStringFunc(text, func(word string) string {
			if secret[word] {
				return "***"
			}
			return word
		})
	}
	if o.Error != nil {
		o.Error = &Fault{o.Error.Code, scrub(o.Error.Message)}
	}
	o.Logs = slices.Clone(o.Logs)
	for i := range o.Logs {
		o.Logs[i].Message = scrub(o.Logs[i].Message)
	}
	return o
}

// Secrets returns the text of each leaf of a step's inputs that history may not show.
func Secrets(step *definition.Step, inputs value.Value) []string {
	if !step.Secrecy.Inputs && len(InputMask(step, inputs)) == 0 {
		return nil
	}
	return appendHidden(nil, inputs, Shown(step, inputs))
}

// appendHidden appends the text of each leaf of v that differs from its shown form.
func appendHidden(texts []string, v, shown value.Value) []string {
	switch v := v.(type) {
	case nil, bool:
	case *value.Object:
		for key, member := range v.All() {
			texts = appendHidden(texts, member, value.Field(shown, key))
		}
	case []value.Value:
		shownItems, _ := shown.([]value.Value)
		for i, item := range v {
			var shownItem value.Value
			if i < len(shownItems) {
				shownItem = shownItems[i]
			}
			texts = appendHidden(texts, item, shownItem)
		}
	case *value.Content:
		// A plugin can quote only what it has read, and none takes apart content that is too large to parse.
		if v.Size() <= value.MaxParsed && !value.Equal(v, shown) {
			texts = append(texts, value.Text(v))
		}
	default:
		if !value.Equal(v, shown) {
			texts = append(texts, value.Text(v))
		}
	}
	return texts
}
