package main

import (
	"errors"
	"fmt"
	"strings"
)

// The library's case stops at the first when that fits, and DotLiquid's runs them all. So each when becomes an if.

// block is an open tag that an else can belong to. subject is empty unless it is a case.
type block struct{ subject string }

// andThen joins two statements that stand for one.
const andThen = " %}{% "

// follow notes the blocks that a tag opens and closes.
func (t *translator) follow(name string) {
	switch name {
	case "if", "unless", "for", "JSONArrayFor":
		t.blocks = append(t.blocks, block{})
	case "endif", "endunless", "endfor", "endJSONArrayFor":
		if len(t.blocks) > 0 && !t.inCase() {
			t.blocks = t.blocks[:len(t.blocks)-1]
		}
	}
}

func (t *translator) inCase() bool {
	return len(t.blocks) > 0 && t.blocks[len(t.blocks)-1].subject != ""
}

// caseStatement translates case, when, endcase and the else of a case.
func (t *translator) caseStatement(name string, args []string) (string, error) {
	if name == "case" {
		if len(args) == 0 {
			return "", errors.New("write case VALUE")
		}
		t.blocks = append(t.blocks, block{"(" + operand(args[0]) + " | _choice)"})
	} else if !t.inCase() {
		return "", fmt.Errorf("%s is not directly inside a case", name)
	}
	last := len(t.blocks) - 1
	unmatched := fmt.Sprint("_unmatched", last)
	switch name {
	case "case":
		return "assign " + unmatched + " = true" + andThen + "if false", nil
	case "else":
		return "endif" + andThen + "if " + unmatched, nil
	case "endcase":
		t.blocks = t.blocks[:last]
		return "endif", nil
	}
	var tests []string
	for _, word := range args {
		if word != "," && word != "or" {
			tests = append(tests, t.blocks[last].subject+" == ("+operand(word)+" | _choice)")
		}
	}
	if len(tests) == 0 {
		return "", errors.New("write when VALUE")
	}
	return "endif" + andThen + "if " + strings.Join(tests, " or ") + andThen + "assign " + unmatched + " = false", nil
}
