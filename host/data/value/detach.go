package value

import (
	"slices"
	"strings"
)

// Bulk guesses in constant time how many bytes a pass over v would touch.
func Bulk(v Value) int64 {
	switch v := v.(type) {
	case string:
		return int64(len(v))
	case []Value:
		return int64(len(v)) * itemBytes
	case *Content:
		return min(v.Size(), MaxLoaded)
	case *Object:
		if v == nil {
			return 0
		}
		return max(int64(v.extent.Load()&maxSize), int64(len(v.members))*memberBytes)
	}
	return 0
}

// Detach returns a copy of v that shares no storage with it, so that a short piece of a long text
// does not keep all of that in memory. It returns v itself when that is larger than about limit bytes.
func Detach(v Value, limit int64) Value {
	if !within(v, &limit) {
		return v
	}
	return deepCopy(v)
}

// within takes v's size from room, and stops as soon as there is none left.
func within(v Value, room *int64) bool {
	*room -= Bulk(v)
	if *room < 0 {
		return false
	}
	switch v := v.(type) {
	case []Value:
		return !slices.ContainsFunc(v, func(item Value) bool { return !within(item, room) })
	case *Object:
		return v.Packed() != "" || !slices.ContainsFunc(v.Members(), func(m Member) bool { return !within(m.Value, room) })
	}
	return true
}

func deepCopy(v Value) Value {
	switch v := v.(type) {
	case string:
		return strings.Clone(v)
	case Number:
		return Number(strings.Clone(string(v)))
	case []Value:
		return mapItems(v, deepCopy)
	case *Content:
		copied := *v
		copied.data, copied.insertions = v.AppendBytes(nil), nil
		return &copied
	case *Object:
		if packed, ok := Pack(strings.Clone(v.Packed())); ok {
			return packed
		}
		members := make([]Member, v.Len())
		for i, m := range v.Members() {
			members[i] = Member{strings.Clone(m.Key), deepCopy(m.Value)}
		}
		return FromMembers(members)
	}
	return v
}
