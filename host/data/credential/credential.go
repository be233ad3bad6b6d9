// Package credential recognises a credential by its name or by the text around it. It is the one rule for
// every place: headers, queries, URLs, forms and bodies, in definitions and in runs, coming in and going out.
package credential

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"unicode"
)

// shortestCode tells an Azure Function's key, or an OAuth code, from the code of a country or a product.
const shortestCode = 30

const (
	shortestKey   = 20
	shortestLogin = 8
)

// Named reports whether whatever goes by a name is a credential. Case and punctuation are ignored.
func Named(name string) bool {
	var room [64]byte
	letters := room[:0]
	for i := range len(name) {
		if c := name[i] | 0x20; 'a' <= c && c <= 'z' {
			letters = append(letters, c)
		}
	}
	has := func(word string) bool { return bytes.Contains(letters, []byte(word)) }
	ends := func(word string) bool { return bytes.HasSuffix(letters, []byte(word)) }
	var secret bool
	switch {
	case has("token"):
		secret = ends("token") && !slices.ContainsFunc(plainTokens, has) || slices.ContainsFunc(secretTokens, has)
	case has("key"):
		secret = slices.ContainsFunc(secretKeys, has)
	}
	secret = secret || has("secret") && !has("secretar") || has("passw") || has("authorization") || ends("cookie") ||
		ends("connectionstring") || ends("clientassertion") || ends("xamzsignature") || ends("jwt") || has("passphrase") ||
		(ends("credential") || ends("credentials")) && !has("allow") || slices.Contains(wholeNames, string(letters))
	return secret && !slices.ContainsFunc(descriptions, ends)
}

var (
	secretKeys   = strings.Fields("apikey accesskey subscriptionkey functionskey saskey accountkey privatekey authkey masterkey appkey applicationkey consumerkey")
	wholeNames   = strings.Fields("sig pwd xauth")
	secretTokens = strings.Fields("authtoken accesstoken apitoken privatetoken securitytoken sessiontoken bearertoken refreshtoken")
	queryNames   = strings.Fields("pass signature x-goog-signature")
	// plainTokens mark a place in a list or name a piece of work. They open nothing.
	plainTokens = strings.Fields("continuation page paging pagination cursor skip next delta sync change lock idempotency")
	// descriptions end the name of something that is said about a credential, as in secretName.
	descriptions = strings.Fields("name type url uri endpoint")
)

// Is reports whether a text that goes by a name is a credential.
func Is(name, text string) bool {
	if strings.EqualFold(name, "code") {
		return len(text) >= shortestCode && !strings.ContainsFunc(text, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("+/=%-_.", r)
		})
	}
	return Named(name) || mayBeLogin(name) && len(text) >= shortestLogin || isBearer(text)
}

// mayBeLogin reports whether a name is one whose text is a credential, unless it is as short as "Basic" or "none".
func mayBeLogin(name string) bool {
	return strings.EqualFold(name, "auth") || strings.EqualFold(name, "authentication")
}

func isBearer(text string) bool {
	token, found := strings.CutPrefix(text, "Bearer ")
	return found && len(token) >= shortestKey && !strings.Contains(token, " ")
}

// isKey reports whether a parameter of a query is an API key that goes by the bare name, as Google's do. The key of
// a record or a file is shorter, has a dot or a slash, or lacks letters or digits.
// A query's pass or signature is one too, though a member or a header of that name is seldom a credential.
func isKey(name, text string) bool {
	if isQueryName(name) {
		return text != ""
	}
	return strings.EqualFold(name, "key") && len(text) >= shortestKey &&
		strings.ContainsFunc(text, unicode.IsLetter) && strings.ContainsFunc(text, unicode.IsDigit) &&
		!strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII || !isAlphanumeric(byte(r)) && r != '-' && r != '_' })
}

func isQueryName(name string) bool {
	return slices.ContainsFunc(queryNames, func(known string) bool { return strings.EqualFold(name, known) })
}

// InText reports whether a text holds a credential: as a URL's password, as NAME=VALUE in a URL, a form
// or a connection string, as a member of JSON text, or as the text of an XML element.
func InText(text string) bool {
	for range spans(text) {
		return true
	}
	return false
}

// Blank returns text with stars in place of its credentials and signatures. Its length stays the same.
// Call it before cutting a text short: what is cut from its name is no longer recognised.
func Blank(text string) string {
	blanked := Unsign([]byte(text))
	for from, to := range spans(text) {
		copy(blanked[from:to], strings.Repeat("*", to-from))
	}
	return string(blanked)
}

// spans gives the start and end of each credential in a text.
func spans(text string) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		for at := 0; at < len(text); at++ {
			var from, to int
			switch {
			case text[at] == '=':
				from, to = pairAt(text, at)
			case strings.HasPrefix(text[at:], "://"):
				from, to = passwordAt(text, at+len("://"))
			case text[at] == ':':
				from, to = memberAt(text, at)
			case strings.HasPrefix(text[at:], "</"):
				from, to = elementAt(text, at)
			}
			if from < to && !yield(from, to) {
				return
			}
			at = max(at, to-1)
		}
	}
}

// nameBefore returns the name that ends at an offset, and the character before it, or 0.
func nameBefore(text string, end int) (name string, opener byte) {
	start := end
	for start > 0 && (isAlphanumeric(text[start-1]) || strings.IndexByte("_-.$%[]", text[start-1]) >= 0) {
		start--
	}
	if start > 0 {
		opener = text[start-1]
	}
	return text[start:end], opener
}

// until returns the offset of the first of some characters from an offset on, or the text's length.
func until(text string, from int, stops string) int {
	if length := strings.IndexAny(text[from:], stops); length >= 0 {
		return from + length
	}
	return len(text)
}

// valueOf returns the span of a value that starts at an offset, if its name makes it a credential.
func valueOf(text, name string, from int, stops string) (start, end int) {
	if !Named(name) && !mayBeLogin(name) && !strings.EqualFold(name, "code") {
		return 0, 0
	}
	if to := until(text, from, stops); Is(name, text[from:to]) {
		return from, to
	}
	return 0, 0
}

func pairAt(text string, equals int) (from, to int) {
	name, opener := nameBefore(text, equals)
	if opener == ' ' && strings.HasPrefix(text[equals+1:], `"`) {
		return valueOf(text, name, equals+len(`="`), `"`) // An attribute of XML.
	}
	afterSemicolon := strings.HasSuffix(text[:equals-len(name)], "; ")
	if strings.IndexByte("\x00?&;#", opener) < 0 && !afterSemicolon {
		return 0, 0
	}
	const stops = "&;?'\" \r\n"
	if strings.EqualFold(name, "key") || isQueryName(name) {
		if to := until(text, equals+1, stops); isKey(name, text[equals+1:to]) {
			return equals + 1, to
		}
	}
	return valueOf(text, name, equals+1, stops)
}

// memberAt reads JSON as people write it too, with single quotes or a blank before the colon.
func memberAt(text string, colon int) (from, to int) {
	before, rest := strings.TrimRight(text[:colon], " "), strings.TrimLeft(text[colon+1:], " ")
	if before == "" || rest == "" || rest[0] != '"' && rest[0] != '\'' || before[len(before)-1] != rest[0] {
		return 0, 0
	}
	name, opener := nameBefore(text, len(before)-1)
	if opener != rest[0] {
		return 0, 0
	}
	return valueOf(text, name, len(text)-len(rest)+1, rest[:1])
}

// elementAt looks back from an end tag, which names the element without its attributes.
func elementAt(text string, endTag int) (from, to int) {
	end := until(text, endTag+len("</"), "<>")
	name, _ := nameBefore(text, end)
	if !strings.HasPrefix(text[end:], ">") {
		return 0, 0
	}
	from, to = strings.LastIndexByte(text[:endTag], '>')+1, endTag
	if strings.HasSuffix(text[:endTag], "]]>") {
		from = strings.LastIndexByte(text[:endTag], '<') + 1
	}
	content := strings.TrimSpace(text[from:to])
	if from == 0 || content == "" || !Is(name, content) {
		return 0, 0
	}
	return from, to
}

func passwordAt(text string, authority int) (from, to int) {
	at := until(text, authority, "/@ ")
	colon := strings.IndexByte(text[authority:at], ':')
	// In a definition, "http://host:80@{...}" is a port and an expression.
	if colon < 0 || !strings.HasPrefix(text[at:], "@") || strings.HasPrefix(text[at:], "@{") {
		return 0, 0
	}
	return authority + colon + 1, at
}
