package credential

import (
	"slices"

	"github.com/braidhost/braid/host/data/value"
)

// A run's requests are searched at every call, so only where a credential is likely: a body that is larger is data.
const (
	longestText = 16 << 10
	mostMembers = 100
)

// InMessage lists the credentials among the headers and queries of a request or an answer.
func InMessage(message value.Value) []value.Path {
	var places []value.Path
	for _, group := range [...]string{"headers", "queries"} {
		places = appendMembers(places, message, group)
	}
	return places
}

// InRequest is InMessage for a request that a run makes. It adds the URL, and a body that is a form or small.
func InRequest(request value.Value) []value.Path {
	places := InMessage(request)
	for _, key := range [...]string{"uri", "path", "body"} {
		switch v := value.Field(request, key).(type) {
		case string:
			if len(v) <= longestText && InText(v) {
				places = append(places, value.Path{key})
			}
		case *value.Object:
			if v.Len() <= mostMembers {
				places = appendMembers(places, request, key)
			}
		}
	}
	return places
}

// Anywhere lists the credentials at any depth of a value. It looks at the start of a long text, where an answer has its headers.
func Anywhere(v value.Value) []value.Path { return appendAnywhere(nil, v, nil) }

func appendAnywhere(places []value.Path, v value.Value, at value.Path) []value.Path {
	switch v := v.(type) {
	case string:
		if InText(v[:min(len(v), longestText)]) {
			places = append(places, slices.Clone(at))
		}
	case []value.Value:
		for i, item := range v {
			places = appendAnywhere(places, item, append(at, i))
		}
	case *value.Object:
		for name, member := range v.All() {
			if IsMember(name, member) {
				places = append(places, append(slices.Clone(at), name))
			} else {
				places = appendAnywhere(places, member, append(at, name))
			}
		}
	}
	return places
}

func appendMembers(places []value.Path, message value.Value, group string) []value.Path {
	members, _ := value.Field(message, group).(*value.Object)
	for name, v := range members.All() {
		if IsMember(name, v) || group == "queries" && IsQueryKey(name, v) {
			places = append(places, value.Path{group, name})
		}
	}
	return places
}

// IsQueryKey reports whether a member that is no credential elsewhere is one among the queries of a request.
func IsQueryKey(name string, v value.Value) bool {
	text, _ := v.(string)
	return isKey(name, text)
}

// IsMember reports whether a member of an object is a credential.
func IsMember(name string, v value.Value) bool {
	switch v := v.(type) {
	case nil, bool:
		return false
	case string:
		return Is(name, v)
	}
	return Named(name)
}
