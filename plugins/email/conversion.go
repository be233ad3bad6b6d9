package main

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/braidhost/braid/plugins/internal/connector"
	"github.com/braidhost/braid/sdk"
)

// htmlToText is in this plugin because a mail's body is what people convert.
var htmlToText = sdk.Operation{
	ID: "HtmlToText", Description: "Convert HTML to text", Paths: []string{"POST /html2text"}, Connectors: []string{"conversionservice"},
	Body: "Content", Local: true, Schema: connector.Schema(connector.Any("Content", "The HTML")),
	Handle: connector.Handler(func(_ context.Context, c *sdk.Call) (sdk.Value, error) {
		return sdk.String(plainText(c.Inputs.Get("Content").Text())), nil
	}),
}

// lineLength is where the connector breaks a line.
const lineLength = 80

var (
	paragraphTags = strings.Fields("p h1 h2 h3 h4 h5 h6 ul ol table blockquote pre hr")
	lineTags      = strings.Fields("div tr li dt dd section article header footer")
	hiddenTags    = strings.Fields("script style title")
)

// textPage gathers words into lines.
type textPage struct {
	strings.Builder
	column int
	// breaks and space are what must come before the next word.
	breaks int
	space  bool
}

func (p *textPage) word(word string) {
	length := utf8.RuneCountInString(word)
	switch {
	case p.Len() == 0:
	case p.breaks > 0 || p.space && p.column+1+length > lineLength:
		p.WriteString(strings.Repeat("\n", max(1, p.breaks)))
		p.column = 0
	case p.space:
		p.WriteByte(' ')
		p.column++
	}
	p.WriteString(word)
	p.column, p.breaks, p.space = p.column+length, 0, false
}

func (p *textPage) text(text string) {
	isSpace := func(r rune) bool { return strings.ContainsRune(" \t\r\n\f", r) }
	p.space = p.space || strings.IndexFunc(text, isSpace) == 0
	for word := range strings.FieldsFuncSeq(text, isSpace) {
		p.word(word)
		p.space = true
	}
	if text != "" {
		p.space = isSpace(rune(text[len(text)-1]))
	}
}

// plainText follows the connector's stated rules: lines of 80 characters, headings in capitals, and links as text[address].
func plainText(markup string) string {
	var page textPage
	var hidden, heading, preformatted bool
	var link string
	for tokens := html.NewTokenizer(strings.NewReader(markup)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		opens := token.Type != html.EndTagToken
		switch tag := token.Data; {
		case token.Type == html.CommentToken || token.Type == html.DoctypeToken || token.Type == html.TextToken && hidden:
		case token.Type == html.TextToken && preformatted:
			page.word(token.Data)
		case token.Type == html.TextToken && heading:
			page.text(strings.ToUpper(token.Data))
		case token.Type == html.TextToken:
			page.text(token.Data)
		case slices.Contains(hiddenTags, tag):
			hidden = token.Type == html.StartTagToken
		case slices.Contains(paragraphTags, tag):
			page.breaks = max(page.breaks, 2)
			heading, preformatted = opens && tag[0] == 'h' && tag != "hr", opens && tag == "pre"
		case slices.Contains(lineTags, tag):
			page.breaks = max(page.breaks, 1)
			if tag == "li" && opens {
				page.text("* ")
			}
		case tag == "br":
			page.breaks++
		case tag == "td" || tag == "th":
			page.space = true
		case tag == "a" && opens:
			if at := slices.IndexFunc(token.Attr, func(a html.Attribute) bool { return a.Key == "href" }); at >= 0 {
				link = strings.TrimPrefix(token.Attr[at].Val, "mailto:")
			}
		case tag == "a":
			if link != "" && link[0] != '#' {
				page.word("[" + link + "]")
			}
			link = ""
		}
	}
	return page.String()
}
