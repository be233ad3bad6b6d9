package main

import (
	"slices"
	"strings"

	"github.com/braidhost/braid/sdk"
)

// never refuses the steps that give an input, such as "item/label", as anything but one of except.
func never(input, reason string, except ...string) sdk.Refusal {
	return sdk.Refusal{Schemes: []string{"", "http", "https"}, Input: input, Except: except, Reason: reason}
}

// enforce fails a call that asks for what its operation cannot do. The host only reports that, in "braid check".
func (x *call) enforce(refusals []sdk.Refusal) {
	for _, r := range refusals {
		given := x.in
		for name := range strings.SplitSeq(r.Input, "/") {
			given = given.Get(name)
		}
		allowed := slices.ContainsFunc(r.Except, func(text string) bool { return strings.EqualFold(text, given.Text()) })
		if !allowed && given.Text() != "" && given.Text() != "[]" {
			x.refuse("%s", r.Reason)
		}
	}
}
