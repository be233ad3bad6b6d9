package value

import (
	"context"
	"errors"
	"io"
	"sync"
)

// Slice returns the bytes from one offset up to another, both within the content. It loads none of them.
func (c *Content) Slice(from, to int64) *Content {
	if c.source == nil {
		return NewContent(c.Type, c.rangeInMemory(int(from), int(to)))
	}
	return StoredContent(c.Type, &section{c.source, from, to - from})
}

// section is a part of stored content.
type section struct {
	whole      Source
	from, size int64
}

func (s *section) Size() int64 { return s.size }

func (s *section) Open(ctx context.Context) io.ReaderAt {
	return io.NewSectionReader(s.whole.Open(ctx), s.from, s.size)
}

func (s *section) Load() ([]byte, error) {
	data := make([]byte, s.size)
	_, err := io.ReadFull(io.NewSectionReader(s.Open(context.Background()), 0, s.size), data)
	return data, err
}

// joined is content made of several pieces, such as a multipart body with a stored part.
type joined struct {
	pieces []*Content
	size   int64
}

// Join returns the bytes of the pieces, one after another, as one envelope. It loads none of them.
func Join(contentType string, pieces ...*Content) *Content {
	j, inMemory := &joined{pieces: pieces}, true
	for _, piece := range pieces {
		j.size += piece.Size()
		inMemory = inMemory && piece.source == nil
	}
	if inMemory {
		data, _ := j.Load() // Nothing has to be read.
		return NewContent(contentType, data)
	}
	return StoredContent(contentType, j)
}

func (j *joined) Size() int64 { return j.size }

func (j *joined) Load() ([]byte, error) {
	data := make([]byte, 0, j.size)
	for _, piece := range j.pieces {
		part, err := piece.Load()
		if err != nil {
			return nil, err
		}
		data = append(data, part...)
	}
	return data, nil
}

func (j *joined) Open(ctx context.Context) io.ReaderAt {
	return &joinedReader{ctx: ctx, pieces: j.pieces}
}

// joinedReader keeps only the piece that it last read open, so that it holds one chunk however many pieces there are.
type joinedReader struct {
	ctx    context.Context
	pieces []*Content

	mu      sync.Mutex
	current *io.SectionReader
	// index is the position of current in pieces, and start its offset in the whole.
	index int
	start int64
}

func (r *joinedReader) ReadAt(p []byte, offset int64) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if offset < r.start {
		r.current, r.index, r.start = nil, 0, 0
	}
	for n < len(p) {
		if r.index == len(r.pieces) {
			return n, io.EOF
		}
		piece, at := r.pieces[r.index], offset+int64(n)-r.start
		if at >= piece.Size() {
			r.current, r.index, r.start = nil, r.index+1, r.start+piece.Size()
			continue
		}
		if r.current == nil {
			r.current = piece.Open(r.ctx)
		}
		read, err := r.current.ReadAt(p[n:], at)
		n += read
		if err != nil && (read == 0 || !errors.Is(err, io.EOF)) {
			return n, err
		}
	}
	return n, nil
}
