package catalogue

import (
	"net/url"
	"strings"
)

// Unknown stands, in the Sketch of a step's path, for a part that only a run can tell.
const Unknown = "*"

// pattern is a "METHOD /path" cut at its slashes, with the method as its first segment.
//
// In a segment, {name} stands for a parameter that the definition has percent-encoded once,
// {{name}} for one that it has encoded twice, and * for text that nobody needs.
// A last segment {name...} takes the rest of the path as it is.
type pattern []segment

// segment is literal text and parameters in turn. It has one literal more than it has parameters.
type segment struct {
	literals   []string
	parameters []parameter
}

type parameter struct {
	name      string
	encodings int
	rest      bool
}

func parsePattern(text string) pattern {
	var p pattern
	for part := range strings.SplitSeq(strings.TrimRight(text, "/"), "/") {
		var s segment
		rest := strings.ReplaceAll(strings.TrimSpace(part), "*", "{}")
		for {
			literal, after, found := strings.Cut(rest, "{")
			s.literals = append(s.literals, literal)
			if !found {
				break
			}
			after, twice := strings.CutPrefix(after, "{")
			hole := parameter{encodings: 1}
			hole.name, rest, _ = strings.Cut(after, "}")
			if twice {
				hole.encodings, rest = 2, strings.TrimPrefix(rest, "}")
			}
			hole.name, hole.rest = strings.CutSuffix(hole.name, "...")
			s.parameters = append(s.parameters, hole)
		}
		p = append(p, s)
	}
	return p
}

// match compares a step's call with the pattern. The more literal text they share, the higher the score;
// a mismatch gives -1. found, if not nil, hears of each named parameter.
func (p pattern) match(step *Step, found func(name, text string)) (score int) {
	call, more := step.Call, true
	for _, s := range p {
		if len(s.parameters) == 1 && s.parameters[0].rest {
			if found != nil {
				found(s.parameters[0].name, call)
			}
			return score
		}
		if !more {
			return -1
		}
		var got string
		got, call, more = strings.Cut(call, "/")
		points := s.match(strings.TrimSpace(got), step.Sketch, found)
		if points < 0 {
			return -1
		}
		score += points
	}
	if more && call != "" {
		return -1
	}
	return score
}

func (s *segment) match(text string, sketch bool, found func(name, text string)) (score int) {
	if sketch && strings.Contains(text, Unknown) {
		// A computed part could spell anything, but it is far more likely to fill a parameter.
		written, _, _ := strings.Cut(text, Unknown)
		if len(s.parameters) == 0 && !strings.HasPrefix(strings.ToLower(s.literals[0]), strings.ToLower(written)) {
			return -1
		}
		for _, hole := range s.parameters {
			if found != nil && hole.name != "" {
				found(hole.name, Unknown)
			}
		}
		return min(len(s.parameters), 1) + s.shared(text)
	}
	first, last := s.literals[0], s.literals[len(s.literals)-1]
	if len(s.parameters) == 0 {
		if !strings.EqualFold(text, first) {
			return -1
		}
		return 2 + len(first)
	}
	if len(text) < len(first)+len(last) || !strings.EqualFold(text[:len(first)], first) || !strings.EqualFold(text[len(text)-len(last):], last) {
		return -1
	}
	text = text[len(first) : len(text)-len(last)]
	for i, hole := range s.parameters {
		piece := text
		if i+1 < len(s.parameters) {
			var separated bool
			piece, text, separated = strings.Cut(text, s.literals[i+1])
			if !separated {
				return -1
			}
		}
		if found != nil && hole.name != "" {
			found(hole.name, hole.decode(piece))
		}
	}
	return len(s.parameters) + len(first) + len(last)
}

// shared scores the literal text around a segment's parameters, for a sketch such as accounts(*).
// It is 0 for a segment that has none. One whose text is not in the sketch loses its point to such a segment.
func (s *segment) shared(sketch string) (score int) {
	if len(s.parameters) == 0 {
		return 0
	}
	for _, literal := range s.literals {
		if !strings.Contains(strings.ToLower(sketch), strings.ToLower(literal)) {
			return -1
		}
		score += len(literal)
	}
	return score
}

// decode leaves text alone from the point where it is not valid percent-encoding, as hand-written paths often are not.
func (p parameter) decode(text string) string {
	for range p.encodings {
		plain, err := url.PathUnescape(text)
		if err != nil {
			break
		}
		text = plain
	}
	return text
}
