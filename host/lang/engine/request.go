package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/braidhost/braid/host/data/budget"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/data/xmldoc"
)

// MaxRequestBody bounds a request's body that is held in memory, after decompression.
const MaxRequestBody = value.MaxParsed

// DecodeRequestBody turns a request's body into a value, or returns a *Fault. Malformed JSON or XML is refused
// here, where the caller can be told what is wrong.
func DecodeRequestBody(contentType string, data []byte) (value.Value, error) {
	return DecodeRequestContent(context.Background(), value.NewContent(cmp.Or(contentType, value.TypeBinary), data), nil)
}

// DecodeRequestContent is DecodeRequestBody for content that may be stored. XML that is stored is too large to check.
// Other XML is left in parsed, unless that is nil.
func DecodeRequestContent(ctx context.Context, content *value.Content, parsed *xmldoc.Cache) (value.Value, error) {
	body, err := content.Decode(ctx)
	if errors.Is(err, value.ErrNotKept) || errors.Is(err, budget.ErrBusy) || errors.Is(err, budget.ErrTooLarge) {
		return nil, err
	}
	if err == nil && body != nil && content.Source() == nil && value.IsXMLType(content.Type) {
		// A document has its text again, and an index.
		if err := budget.From(ctx).Take(ctx, 2*min(content.Size(), xmldoc.LargestKept)); err != nil {
			return nil, err
		}
		err = parsed.Check(body)
	}
	if err != nil {
		return nil, InvalidContent(err)
	}
	return body, nil
}

// AdoptXML hands the run what DecodeRequestContent has parsed.
func (r *Run) AdoptXML(parsed *xmldoc.Cache) { r.work.AdoptXML(parsed) }

// InvalidContent is the fault of a request whose body cannot be read.
func InvalidContent(err error) *Fault {
	return &Fault{Code: "InvalidRequestContent", Message: "The request content is not valid and could not be deserialized: " + err.Error()}
}
