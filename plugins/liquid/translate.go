package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// wordPattern splits the inside of a tag into strings, ranges, paths, operators and punctuation.
	wordPattern = regexp.MustCompile(`"[^"]*"|'[^']*'|\([^)]*\.\.[^)]*\)|(?:[^\s,|:=<>!'"\[]|\[(?:"[^"]*"|'[^']*'|[^\]])*\])+|[=!<>]+|\S`)
	// stepPattern finds the .name steps of a path, and the quoted keys that only look like them.
	stepPattern     = regexp.MustCompile(`"[^"]*"|'[^']*'|\.[^.\[\]]+`)
	fractionPattern = regexp.MustCompile(`^-?\d+\.\d+$`)
	endPatterns     = map[string]*regexp.Regexp{
		"raw":     regexp.MustCompile(`\{%-?\s*endraw\s*-?%\}`),
		"literal": regexp.MustCompile(`\{%-?\s*endliteral\s*-?%\}`),
		"comment": regexp.MustCompile(`\{%-?\s*endcomment\s*-?%\}`),
	}
)

// translator rewrites a DotLiquid map for osteele/liquid, keeping every tag on its line.
type translator struct {
	out      strings.Builder
	warnings []string // about what is passed over
	blocks   []block
}

func translate(source string) (translated string, warnings []string, err error) {
	var t translator
	for rest := source; rest != ""; {
		start := nextTag(rest)
		if start < 0 {
			t.out.WriteString(rest)
			break
		}
		text, tag := rest[:start], rest[start:]
		if strings.HasPrefix(tag[2:], "-") {
			text = strings.TrimRight(text, " \t")
		}
		if strings.HasPrefix(strings.TrimLeft(tag[2:], "- \t\r\n"), "endJSONArrayFor") {
			text = withComma(text)
		}
		t.out.WriteString(text)
		rest, err = t.tag(tag)
		if err != nil {
			return "", nil, fmt.Errorf("line %d: %w", 1+strings.Count(source[:len(source)-len(tag)], "\n"), err)
		}
	}
	if t.inCase() {
		return "", nil, errors.New("a case has no endcase")
	}
	return t.out.String(), t.warnings, nil
}

// withComma adds JSONArrayFor's comma to the text that ends its body: before the last line break, or else at the end.
func withComma(text string) string {
	at := len(text)
	if lineBreak := strings.LastIndexByte(text, '\n'); lineBreak >= 0 {
		at = len(strings.TrimSuffix(text[:lineBreak], "\r"))
	}
	return text[:at] + "{% unless forloop.last %},{% endunless %}" + text[at:]
}

func (t *translator) warn(warning string) {
	if !slices.Contains(t.warnings, warning) {
		t.warnings = append(t.warnings, warning)
	}
}

func nextTag(text string) int {
	for i := range len(text) - 1 {
		if text[i] == '{' && (text[i+1] == '{' || text[i+1] == '%') {
			return i
		}
	}
	return -1
}

// tag translates the tag that source begins with, and returns what follows it.
func (t *translator) tag(source string) (rest string, err error) {
	opener, closer := source[:2], "%}"
	if opener == "{{" {
		closer = "}}"
	}
	inside, rest, closed := strings.Cut(source[2:], closer)
	if !closed {
		return "", fmt.Errorf("%s has no %s", opener, closer)
	}
	inside, trim := strings.CutSuffix(strings.TrimPrefix(inside, "-"), "-")
	if trim {
		rest = trimAfterTag(rest)
	}
	words := wordPattern.FindAllString(inside, -1)
	if opener == "{{" {
		inside = t.pipeline(words)
	} else if len(words) > 0 && words[0] == "cycle" {
		opener, closer = "{{", "}}"
		inside, err = cycleOutput(words[1:])
	} else {
		inside, err = t.statement(words)
	}
	if err != nil {
		return "", err
	}
	lineBreaks := strings.Repeat("\n", strings.Count(source[:len(source)-len(rest)], "\n"))
	end := endPatterns[inside]
	if end == nil || opener != "{%" {
		t.out.WriteString(opener + " " + inside + " " + lineBreaks + closer)
		return rest, nil
	}
	found := end.FindStringIndex(rest)
	if found == nil {
		return "", fmt.Errorf("%s has no end%s", inside, inside)
	}
	t.out.WriteString("{% " + strings.Replace(inside, "literal", "raw", 1) + " " + lineBreaks + "%}" + rest[:found[0]])
	return rest[found[0]:], nil
}

// trimAfterTag does what a closing hyphen does in DotLiquid: it takes one line break or the blanks, not both.
func trimAfterTag(text string) string {
	for _, lineBreak := range []string{"\n", "\r\n"} {
		if rest, ok := strings.CutPrefix(text, lineBreak); ok {
			return rest
		}
	}
	return strings.TrimLeft(text, " \t")
}

func (t *translator) statement(words []string) (string, error) {
	if len(words) == 0 {
		return "", errors.New("the tag is empty")
	}
	name, args := words[0], words[1:]
	if name == "case" || name == "when" || name == "endcase" || name == "else" && t.inCase() {
		return t.caseStatement(name, args)
	}
	t.follow(name)
	switch name {
	case "if", "unless", "elsif", "elseif":
		test, err := t.condition(args)
		return strings.Replace(name, "elseif", "elsif", 1) + " " + test, err
	case "assign":
		if len(args) < 3 || args[1] != "=" {
			return "", errors.New("write assign NAME = VALUE")
		}
		return "assign " + args[0] + " = " + t.pipeline(args[2:]), nil
	case "for", "tablerow":
		header, err := loop(args, false)
		return name + " " + header, err
	case "JSONArrayFor":
		header, err := loop(args, true)
		return "for " + header, err
	case "endJSONArrayFor":
		return "endfor", nil
	case "endliteral":
		return "endraw", nil
	case "else", "endif", "endunless", "endfor", "endtablerow", "break", "continue",
		"raw", "endraw", "literal", "comment", "endcomment", "endcapture", "ifchanged", "endifchanged":
		return name, nil
	case "capture":
		return strings.Join(words, " "), nil
	}
	return "", fmt.Errorf("there is no tag %q", name)
}

// cycleOutput translates `cycle [NAME:] VALUE, ...`. A cycle without a name is named by its values.
func cycleOutput(words []string) (string, error) {
	name := operand(`"` + strings.ReplaceAll(strings.Join(words, ""), `"`, "'") + `"`)
	if len(words) > 1 && words[1] == ":" {
		name, words = operand(words[0]), words[2:]
	}
	var choices []string
	for _, word := range words {
		if word != "," {
			choices = append(choices, operand(word))
		}
	}
	if len(choices) == 0 {
		return "", errors.New("write cycle VALUE, VALUE")
	}
	return name + " | _cycle: " + strings.Join(choices, ", "), nil
}

// pipeline translates a value and its filters. Like DotLiquid, it passes over words that it has no use for.
func (t *translator) pipeline(words []string) string {
	if len(words) == 0 {
		return "nil"
	}
	var b strings.Builder
	b.WriteString(operand(words[0]))
	separator := "" // before the next argument, or empty if it is to be dropped
	for i := 2; i < len(words); i++ {
		switch before, word := words[i-1], words[i]; {
		case before == "|" && filters[word] != nil:
			b.WriteString(" | " + word)
			separator = ": "
		case before == "|":
			separator = ""
			t.warn("there is no filter " + word + ", so it is ignored, as on Azure; filter names look like DividedBy")
		case (before == ":" || before == ",") && separator != "":
			b.WriteString(separator + operand(word))
			separator = ", "
		}
	}
	return b.String()
}

// condition groups from the right, as DotLiquid does: `a and b or c` is `a and (b or c)`.
func (t *translator) condition(words []string) (string, error) {
	if i := slices.IndexFunc(words, func(word string) bool { return word == "and" || word == "or" }); i >= 0 {
		left, leftErr := t.condition(words[:i])
		right, rightErr := t.condition(words[i+1:])
		return left + " " + words[i] + " (" + right + ")", errors.Join(leftErr, rightErr)
	}
	for i := 1; i < len(words); i++ {
		if strings.HasPrefix(words[i], "&&") || words[i] == "|" && i+1 < len(words) && words[i+1] == "|" {
			t.warn("what follows && or || in a condition is ignored, as on Azure; write the words and, or")
			words = words[:i]
		}
	}
	if len(words) == 1 {
		return operand(words[0]), nil
	}
	if len(words) == 3 {
		if operator := strings.ToLower(words[1]); comparisons[operator] != nil {
			return "(" + operand(words[0]) + " | _compare: '" + operator + "', " + operand(words[2]) + ")", nil
		}
	}
	return "", fmt.Errorf("%q is not a value or one comparison; a condition has no filters or parentheses, so assign such a part first", strings.Join(words, " "))
}

// loop translates `item in source` with its options. isArray is true for JSONArrayFor.
func loop(words []string, isArray bool) (string, error) {
	if len(words) < 3 || words[1] != "in" {
		return "", errors.New("a loop begins ITEM in COLLECTION")
	}
	options := map[string]string{"where": "nil", "offset": "0", "limit": "nil", "cols": "0"}
	reversed := false
	for i := 3; i < len(words); i++ {
		switch word, rest := words[i], words[i+1:]; {
		case word == "reversed":
			reversed = true
		case word == "where" && len(rest) > 0:
			// Both `where Order` and `where item == "Order"` name an element.
			if len(rest) >= 3 && rest[1] == "==" {
				rest = rest[2:]
			}
			options[word] = "'" + strings.Trim(rest[0], `"'`) + "'"
		case word == "offset" && len(rest) >= 2 && rest[1] == "continue":
			options[word] = "'continue'"
		case len(rest) >= 2 && rest[0] == ":":
			options[word] = operand(rest[1])
		}
	}
	source := operand(words[2])
	if isArray || options["where"] != "nil" {
		source += " | _array: " + options["where"]
	}
	name := strings.NewReplacer("'", "", `"`, "").Replace(words[0] + "-" + words[2])
	return fmt.Sprintf("%s in (%s | _loop: '%s', %s, %s, %t) cols: %s",
		words[0], source, name, options["offset"], options["limit"], reversed, options["cols"]), nil
}

// operand translates a literal, a range or a path.
func operand(word string) string {
	switch {
	case word == "null":
		return "nil"
	case word[0] == '"':
		return strings.ReplaceAll(word, `\`, `\\`) // DotLiquid has no escapes
	case word[0] == '\'':
		return word
	case word[0] == '(':
		if from, to, _ := strings.Cut(strings.Trim(word, "()"), ".."); strings.TrimSpace(from) != "" && strings.TrimSpace(to) != "" {
			return "(" + operand(strings.TrimSpace(from)) + " | _range: " + operand(strings.TrimSpace(to)) + ")"
		}
	case strings.HasPrefix(word, "forloop."):
		return strings.ToLower(word)
	case word[0] <= '9' && fractionPattern.MatchString(word):
		return "('" + word + "' | _fraction)"
	}
	// The library would count a string's bytes, and knows no other members of one.
	if dot := strings.LastIndexByte(word, '.'); dot > 0 && slices.Contains([]string{"size", "first", "last"}, strings.ToLower(word[dot+1:])) {
		return "(" + operand(word[:dot]) + " | _member: '" + word[dot+1:] + "')"
	}
	// As keys, names may begin with a digit. DotLiquid drops a sign before one, so .@code reads code.
	return stepPattern.ReplaceAllStringFunc(word, func(step string) string {
		if step[0] != '.' {
			return operand(step)
		}
		return "['" + strings.TrimLeft(step[1:], "@$#") + "']"
	})
}
