package splice

import (
	"errors"
	"strings"
)

// conditions follows an encoded query far enough to tell whether its end is within a condition.
type conditions struct {
	// current is the text since the latest caret.
	current string
}

func (c *conditions) read(text string) {
	c.current += text
	c.current = c.current[strings.LastIndexByte(c.current, '^')+1:]
}

// quoted is false where a condition starts, since the author then puts in whole conditions on purpose.
func (c *conditions) quoted() bool {
	started := strings.TrimSpace(c.current)
	return started != "" && started != "OR" && started != "NQ"
}

// fit refuses what it cannot make text: the Table API documents no way to escape a value.
func (c *conditions) fit(data string, _ Escapes) (string, error) {
	const script = "javascript:"
	inScript := strings.Contains(strings.ToLower(c.current), script)
	switch {
	case !c.quoted():
	case strings.ContainsAny(data, "^\r\n"):
		return "", errors.New("it has a ^ or a line break, which would start another condition")
	case inScript && !scriptArgument().MatchString(data):
		return "", errors.New("it stands in a script, so it may hold only letters, digits, spaces and the signs of a date or an address")
	case !inScript && strings.Contains(strings.ToLower(c.current+data), script):
		return "", errors.New("the service would run it as a script")
	}
	return data, nil
}

var scriptArgument = pattern(`^[\pL\d_ .:@-]*$`)
