package testkit

import (
	"os"
	"strings"
	"testing"
)

// EachCase reads lines of the form "SOURCE ==> WANT". In both, ↵ stands for a line break. A line that starts with # is a comment.
func EachCase(t testing.TB, file string, run func(source, want string)) {
	t.Helper()
	for line := range strings.Lines(Text(file)) {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		source, want, ok := strings.Cut(strings.ReplaceAll(line, "↵", "\n"), " ==> ")
		if !ok {
			t.Fatalf("%s: no ==> in %q", file, line)
		}
		run(source, want)
	}
}

// Text returns what a file of test data holds.
func Text(file string) string { return string(Must(os.ReadFile(file))) }
