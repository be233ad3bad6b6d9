package value

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
)

const (
	// MaxContent bounds content that is streamed. It is Azure's limit on a message that is sent in chunks.
	MaxContent = 1 << 30
	// MaxLoaded bounds stored content that is brought into memory whole.
	MaxLoaded = 512 << 20
	// MaxParsed bounds the JSON, text, XML and forms that are read as such. Larger ones stay envelopes.
	MaxParsed = 100 << 20
	// MaxInline is the size up to which any content is kept in memory.
	MaxInline = 1 << 20
)

// ErrDamaged is returned for stored content that is not as it was written.
var ErrDamaged = errors.New("the stored content is damaged, or has been deleted")

// Source holds the bytes of content that is not in memory. It is safe for concurrent use.
type Source interface {
	Size() int64
	// Open returns a reader whose reads end with ctx.
	Open(ctx context.Context) io.ReaderAt
	// Load returns all of the bytes, which the caller must not change.
	Load() ([]byte, error)
}

// Referable is a Source that a journal can name instead of copying it.
type Referable interface {
	Source
	// Reference returns what finds and decrypts the content. It is as secret as the content.
	Reference() []byte
}

// LoadError says why stored content cannot be brought into memory. The functions that have no
// error result, such as Bytes, Text, JSON and Equal, panic with it, and Loading recovers it.
type LoadError struct{ Cause error }

func (e *LoadError) Error() string { return e.Cause.Error() }
func (e *LoadError) Unwrap() error { return e.Cause }

// Loading is deferred by a function that may look inside stored content. It turns a panic with a *LoadError into *err.
func Loading(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *LoadError:
		*err = cause
	default:
		panic(cause)
	}
}

// NewContent returns an envelope of bytes, which must not change afterwards.
func NewContent(contentType string, data []byte) *Content {
	return &Content{Type: contentType, data: data}
}

// StoredContent returns an envelope whose bytes are in source.
func StoredContent(contentType string, source Source) *Content {
	return &Content{Type: contentType, source: source}
}

// WithType returns an envelope of the same bytes under another content type.
func (c *Content) WithType(contentType string) *Content {
	return &Content{Type: contentType, data: c.data, insertions: c.insertions, source: c.source}
}

// WithExtra returns an envelope of the same bytes with that Extra.
func (c *Content) WithExtra(extra *Object) *Content {
	return &Content{Type: c.Type, data: c.data, insertions: c.insertions, source: c.source, Extra: extra}
}

// Source returns where the bytes are, or nil when they are in memory.
func (c *Content) Source() Source { return c.source }

// Size returns the number of bytes. A nil envelope has none.
func (c *Content) Size() int64 {
	switch {
	case c == nil:
		return 0
	case c.source != nil:
		return c.source.Size()
	}
	return int64(c.sizeInMemory())
}

// Open returns the bytes as a stream, which holds one chunk in memory and needs no closing.
func (c *Content) Open(ctx context.Context) *io.SectionReader {
	if c.source != nil {
		return io.NewSectionReader(c.source.Open(ctx), 0, c.Size())
	}
	return io.NewSectionReader(bytes.NewReader(c.inMemory()), 0, c.Size())
}

// CopyTo writes the bytes to w.
func (c *Content) CopyTo(ctx context.Context, w io.Writer) (err error) {
	switch {
	case c == nil:
	case c.source == nil:
		_, err = w.Write(c.inMemory())
	default:
		_, err = io.CopyBuffer(struct{ io.Writer }{w}, c.Open(ctx), make([]byte, 256<<10))
	}
	return err
}

// Load returns all of the bytes, which the caller must not change. Its error is a *LoadError.
func (c *Content) Load() ([]byte, error) {
	switch {
	case c == nil:
		return nil, nil
	case c.source == nil:
		return c.inMemory(), nil
	case c.Size() > MaxLoaded:
		return nil, tooLargeToLoad(c.Size(), MaxLoaded)
	}
	data, err := c.source.Load()
	if err != nil {
		return nil, &LoadError{err}
	}
	return data, nil
}

func tooLargeToLoad(size, limit int64) error {
	return &LoadError{fmt.Errorf("content of %d MB can be passed on as it is, but the limit for looking inside it is %d MB", size>>20, limit>>20)}
}

// Bytes is Load for expressions, and for other code that runs under Loading.
func (c *Content) Bytes() []byte {
	data, err := c.Load()
	if err != nil {
		panic(err)
	}
	return data
}
