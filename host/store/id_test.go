package store

import (
	"testing"
	"time"
)

func TestIDsRiseAndNamesFall(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	ids := NewIDs(MaxNode, 0)
	first, second := ids.Next(now), ids.Next(now.Add(-time.Hour))
	if second <= first || second.Name() >= first.Name() || !first.Time().Equal(now) || NewIDs(1, second).Next(now) <= second {
		t.Errorf("made %d and %d", first, second)
	}
	if id, ok := ParseName(first.Name()); !ok || id != first {
		t.Errorf("%s was read as %d", first.Name(), id)
	}
	if name := ID(1).Name(); name != "08580000009223372036854775806CU00" {
		t.Errorf("the first name is %s", name)
	}
	for _, name := range []string{"", "1", first.Name()[1:], first.Name() + "0", "0858" + "9999999999999999999999999CU00"} {
		if id, ok := ParseName(name); ok || id != 0 {
			t.Errorf("%q was taken for a name", name)
		}
	}
}
