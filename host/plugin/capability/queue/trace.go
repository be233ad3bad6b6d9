package queue

import (
	"slices"
	"strconv"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/engine"
)

// traceparent returns the trace context in a message's properties, under the W3C's name or that of Azure's libraries.
func (m *Message) traceparent() string {
	for _, name := range []string{"traceparent", "Diagnostic-Id"} {
		if text, _ := value.Field(m.Properties, name).(string); engine.IsTraceparent(text) {
			return text
		}
	}
	return ""
}

// carry has a message take its sender's trace along, unless it has one.
func (m *Message) carry(traceparent string) {
	if traceparent != "" && m.traceparent() == "" {
		m.Properties = m.Properties.With(value.Member{Key: "traceparent", Value: traceparent})
	}
}

// traceparents gives each group, by its token, the trace of its first message.
func (b *Batch) traceparents() (found map[string]string) {
	for i, group := range b.Groups {
		if len(group) == 0 || group[0].traceparent() == "" {
			continue
		}
		if found == nil {
			found = map[string]string{}
		}
		found[strconv.Itoa(i)] = group[0].traceparent()
	}
	return found
}

// earlierRuns gives each group, by its token, the run that last had its first message.
func (b *Batch) earlierRuns() map[string]int64 {
	found := map[string]int64{}
	for i, group := range b.Groups {
		if len(group) > 0 && group[0].EarlierRun != 0 {
			found[strconv.Itoa(i)] = group[0].EarlierRun
		}
	}
	return found
}

// secrets lists the tokens of the groups that have a secret message.
func (b *Batch) secrets() (tokens []string) {
	for i, group := range b.Groups {
		if slices.ContainsFunc(group, func(m *Message) bool { return m.Secret }) {
			tokens = append(tokens, strconv.Itoa(i))
		}
	}
	return tokens
}
