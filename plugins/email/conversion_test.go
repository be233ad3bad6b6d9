package main

import (
	"strings"
	"testing"
)

func TestHTMLBecomesText(t *testing.T) {
	for markup, want := range map[string]string{
		"<html><head><title>T</title><style>p {}</style></head><body><!-- c --><p>Or<b>der</b>\n 7 &amp; 8</p><p>é<br>x</p>": "Order 7 & 8\n\né\nx",
		`<h1>Hello</h1>See <a href="https://a/?b=1&amp;c">this</a>.`:                                                         "HELLO\n\nSee this[https://a/?b=1&c].",
		"<ul><li>a<li>b</ul><table><tr><td>1<td>2<tr><td>3</table>":                                                          "* a\n* b\n\n1 2\n3",
		"<pre>a\n  b</pre>1 < 2":        "a\n  b\n\n1 < 2",
		strings.Repeat("123456789 ", 9): strings.Repeat("123456789 ", 7) + "123456789\n123456789",
		"":                              "",
	} {
		if got := plainText(markup); got != want {
			t.Errorf("%s\ngot  %q\nwant %q", markup, got, want)
		}
	}
}
