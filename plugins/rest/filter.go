package main

import "strings"

// filterWords cuts an OData filter into its words, brackets, commas and strings. A string keeps its quotes.
func filterWords(filter string) (words []string) {
	start, inString := 0, false
	for i := range len(filter) + 1 {
		if i < len(filter) && filter[i] == '\'' {
			inString = !inString
		}
		if i < len(filter) && (inString || !strings.ContainsRune("(), \t\r\n", rune(filter[i]))) {
			continue
		}
		for _, word := range []string{filter[start:i], strings.TrimSpace(filter[i:min(i+1, len(filter))])} {
			if word != "" {
				words = append(words, word)
			}
		}
		start = i + 1
	}
	return words
}

func isQuoted(word string) bool {
	return len(word) > 1 && word[0] == '\'' && word[len(word)-1] == '\''
}

// unquoted gives the text of a string in a filter, and any other word as it is.
func unquoted(word string) string {
	if !isQuoted(word) {
		return word
	}
	return strings.ReplaceAll(word[1:len(word)-1], "''", "'")
}
