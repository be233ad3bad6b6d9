package value

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"mime/multipart"
	"net/textproto"
	"slices"
	"strings"
)

func decodeMultipart(ctx context.Context, c *Content, depth int) (*Object, error) {
	boundary := parameter(c.Type, "boundary")
	if boundary == "" {
		return nil, errors.New("the multipart content type names no boundary")
	}
	reader := multipart.NewReader(c.Open(ctx), boundary)
	parts, inMemory := []Value{}, 0
	for len(parts) <= maxFields {
		part, err := reader.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF means that the body was cut short
			return Obj(partsKey, parts), nil
		}
		var body *Content
		if err == nil {
			body, err = ReadContent(ctx, part.Header.Get("Content-Type"), part, -1)
		}
		if err != nil {
			return nil, fmt.Errorf("part %d of the multipart body is damaged, or the boundary is not %q: %w", len(parts)+1, boundary, err)
		}
		inMemory += body.sizeInMemory()
		if c.source != nil && inMemory > MaxParsed {
			return nil, fmt.Errorf("the multipart body's text, JSON and small files add up to more than %d MB", MaxParsed>>20)
		}
		parts = append(parts, decodePart(ctx, part.Header, body, depth))
	}
	return nil, fmt.Errorf("the multipart body has more than %d parts", maxFields)
}

func decodePart(ctx context.Context, header textproto.MIMEHeader, content *Content, depth int) *Object {
	headers := NewObject(len(header))
	for _, name := range slices.Sorted(maps.Keys(header)) {
		headers.Set(name, strings.Join(header[name], ","))
	}
	body, err := content.decode(ctx, depth+1)
	if err != nil || content.Size() == 0 {
		// A browser guesses an upload's type from its name, so a wrong one must not lose the file.
		body = content
	}
	return Obj("headers", headers, "body", body)
}

// encodeMultipart derives a missing boundary from the parts, so that a request sent again is the same.
func encodeMultipart(contentType string, parts []Value) (*Content, error) {
	bodies := make([]*Content, len(parts))
	for i, part := range parts {
		body, err := BodyOf(Field(part, "body"))
		if err != nil {
			return nil, fmt.Errorf("%s[%d]: %w", partsKey, i, err)
		}
		bodies[i] = cmp.Or(body, &Content{})
	}
	boundary := parameter(contentType, "boundary")
	chosen := boundary != ""
	if !chosen {
		sum := sha256.New()
		for _, body := range bodies {
			digest(sum, body)
		}
		boundary = fmt.Sprintf("%.16x", sum.Sum(nil))
		contentType += "; boundary=" + boundary
	}
	var framing bytes.Buffer
	writer := multipart.NewWriter(&framing)
	if err := writer.SetBoundary(boundary); err != nil {
		return nil, fmt.Errorf("boundary %q: %w", boundary, err)
	}
	var pieces []*Content
	for i, body := range bodies {
		err := startPart(writer, parts[i], body.Type)
		if err == nil && chosen {
			err = refuseBoundary(body, boundary)
		}
		if err != nil {
			return nil, fmt.Errorf("%s[%d]: %w", partsKey, i, err)
		}
		pieces = append(pieces, NewContent("", bytes.Clone(framing.Bytes())), body)
		framing.Reset()
	}
	err := writer.Close()
	return Join(contentType, append(pieces, NewContent("", framing.Bytes()))...), err
}

// digest writes what stands for a body's bytes. A stored one has a random reference, which its sender cannot have known.
func digest(sum hash.Hash, body *Content) {
	switch source := body.source.(type) {
	case nil:
		sum.Write(body.inMemory())
	case *joined:
		for _, piece := range source.pieces {
			digest(sum, piece)
		}
	case *base64Source:
		digest(sum, source.plain)
	case *section:
		digest(sum, StoredContent("", source.whole))
	case Referable:
		sum.Write(source.Reference())
	}
}

func startPart(writer *multipart.Writer, part Value, contentType string) error {
	header := textproto.MIMEHeader{}
	if contentType != "" {
		header.Set("Content-Type", contentType)
	}
	headers, _ := Field(part, "headers").(*Object)
	for name, v := range headers.All() {
		header.Set(name, Text(v))
	}
	for name, values := range header {
		if strings.ContainsAny(name+values[0], "\r\n") {
			return fmt.Errorf("the header %q contains a line break", name)
		}
	}
	_, err := writer.CreatePart(header)
	return err
}

// refuseBoundary reads a body in windows that overlap by the length of the boundary.
func refuseBoundary(body *Content, boundary string) error {
	wanted, reader := []byte("--"+boundary), body.Open(context.Background())
	window := make([]byte, min(body.Size(), MaxInline)+int64(len(wanted)))
	for offset := int64(0); offset < body.Size(); offset += MaxInline {
		n, err := reader.ReadAt(window, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if bytes.Contains(window[:n], wanted) {
			return errors.New("the body contains the boundary; leave the boundary out of the content type")
		}
	}
	return nil
}
