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
// A loop may copy a growing list in every pass, so only the ends of a long one are searched, and a find there stands for all of it.
func Anywhere(v value.Value) []value.Path { return appendAnywhere(nil, v, nil) }

func appendAnywhere(places []value.Path, v value.Value, at value.Path) []value.Path {
	before, count := len(places), 0
	switch v := v.(type) {
	case string:
		if InText(v[:min(len(v), longestText)]) {
			return append(places, slices.Clone(at))
		}
	case []value.Value:
		count = len(v)
		for i := 0; i < count; i = nextSearched(i, count) {
			places = appendAnywhere(places, v[i], append(at, i))
		}
	case *value.Object:
		members := v.Members()
		count = len(members)
		for i := 0; i < count; i = nextSearched(i, count) {
			if m := members[i]; IsMember(m.Key, m.Value) {
				places = append(places, append(slices.Clone(at), m.Key))
			} else {
				places = appendAnywhere(places, m.Value, append(at, m.Key))
			}
		}
	}
	if count > mostMembers && len(places) > before {
		return append(places[:before], slices.Clone(at))
	}
	return places
}

// nextSearched passes over the middle of a long list.
func nextSearched(i, count int) int {
	if i+1 == mostMembers/2 {
		return max(i+1, count-mostMembers/2)
	}
	return i + 1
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
