package journal

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"unsafe"

	"github.com/braidhost/braid/host/data/value"
)

// Contents finds stored content by its reference.
type Contents interface {
	Source(reference []byte) (value.Source, error)
}

// Referred is the stored content that some encoded values refer to.
type Referred []value.Referable

// Source implements Contents.
func (list Referred) Source(reference []byte) (value.Source, error) {
	for _, source := range list {
		if bytes.Equal(source.Reference(), reference) {
			return source, nil
		}
	}
	return &absent{reference}, nil
}

// absent stands for stored content in a reader that has no store. It can be passed on, but not read.
type absent struct{ reference []byte }

var errAbsent = errors.New("stored content cannot be read here")

func (a *absent) Reference() []byte                { return a.reference }
func (*absent) Size() int64                        { return value.MaxInline + 1 }
func (*absent) Load() ([]byte, error)              { return nil, errAbsent }
func (*absent) ReadAt([]byte, int64) (int, error)  { return 0, errAbsent }
func (a *absent) Open(context.Context) io.ReaderAt { return a }

// spliced writes content whose bytes have no address of their own, and so is known by its envelope.
func (e *encoder) spliced(c *value.Content) {
	id, at := identity{unsafe.Pointer(c), tagContent}, e.here()
	if e.sameAsEarlier(id) {
		return
	}
	e.tagged(tagContent, c.Type)
	e.byte(tagString)
	e.uint(int(c.Size()))
	e.buf = c.AppendBytes(e.buf)
	e.byte(tagNull)
	e.remember(id, at, 0)
}

func (e *encoder) content(c *value.Content) {
	if c.IsSpliced() && c.Extra == nil {
		e.spliced(c)
		return
	}
	source, isStored := c.Source().(value.Referable)
	if isStored && c.Size() <= e.table.copyUpTo {
		// Content that cannot be loaded now is still better referred to than lost.
		data, err := c.Load()
		if err == nil {
			isStored, c = false, value.NewContent(c.Type, data).WithExtra(c.Extra)
		}
	}
	if isStored {
		e.tagged(tagStored, c.Type)
		e.text(asString(source.Reference()))
		if !slices.Contains(e.table.referred, source) {
			e.table.referred = append(e.table.referred, source)
		}
	} else {
		e.tagged(tagContent, c.Type)
		e.string(asString(c.Bytes()))
	}
	if c.Extra == nil {
		e.byte(tagNull)
	} else {
		e.object(c.Extra)
	}
}

func (d *decoder) content() value.Value {
	contentType := d.text()
	data, _ := d.value().(string)
	c := value.NewContent(contentType, unsafe.Slice(unsafe.StringData(data), len(data)))
	c.Extra, _ = d.value().(*value.Object)
	return c
}

func (d *decoder) storedContent() value.Value {
	contentType, reference := d.text(), d.bytes(d.uint())
	source, err := d.reader.source(reference)
	if err != nil {
		d.fail(err)
		return nil
	}
	c := value.StoredContent(contentType, source)
	c.Extra, _ = d.value().(*value.Object)
	return c
}

// source gives one Source for all references to a content, so that they share what is loaded of it.
func (r *Reader) source(reference []byte) (value.Source, error) {
	if source := r.sources[string(reference)]; source != nil {
		return source, nil
	}
	contents := r.Contents
	if contents == nil {
		contents = Referred(nil)
	}
	source, err := contents.Source(reference)
	if err != nil {
		return nil, err
	}
	if r.sources == nil {
		r.sources = map[string]value.Source{}
	}
	r.sources[string(reference)] = source
	return source, nil
}
