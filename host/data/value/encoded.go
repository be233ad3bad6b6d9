package value

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
)

// JSONContent returns v as JSON. The stored content in it is encoded only as it is read.
func JSONContent(v Value) *Content {
	size, _ := Measure(v)
	j := jsonPieces{text: make([]byte, 0, min(size+size/8, 1<<26))}
	j.add(v, size)
	if j.pieces == nil {
		return NewContent(TypeJSON, j.text)
	}
	return Join(TypeJSON, append(j.pieces, NewContent("", j.text))...)
}

// StoredSize returns how many bytes of the stored content in v Measure leaves out.
func StoredSize(v Value) (total int64) {
	if size, _ := Measure(v); size <= MaxInline {
		return 0
	}
	switch v := v.(type) {
	case []Value:
		for _, item := range v {
			total += StoredSize(item)
		}
	case *Object:
		for _, m := range v.Members() {
			total += StoredSize(m.Value)
		}
	case *Content:
		if v.source != nil {
			return v.Size() - (MaxInline + 1)
		}
	}
	return total
}

// jsonPieces is JSON text that is cut at each stored content. text is what follows the last of the pieces.
type jsonPieces struct {
	pieces []*Content
	text   []byte
}

// add writes a value of the size that Measure gives, which is never MaxInline or less for one with stored content in it.
func (j *jsonPieces) add(v Value, size int64) {
	if size <= MaxInline {
		j.text = AppendJSON(j.text, v)
		return
	}
	switch v := v.(type) {
	case []Value:
		j.text = append(j.text, '[')
		for i, item := range v {
			if i > 0 {
				j.text = append(j.text, ',')
			}
			size, _ := Measure(item)
			j.add(item, size)
		}
		j.text = append(j.text, ']')
	case *Object:
		j.text = append(j.text, '{')
		j.addMembers(v, false)
	case *Content:
		j.text = append(AppendString(append(j.text, `{"`+typeKey+`":`...), v.Type), `,"`+dataKey+`":"`...)
		if v.source == nil {
			j.text = base64.StdEncoding.AppendEncode(j.text, v.inMemory())
		} else {
			j.pieces = append(j.pieces, NewContent("", j.text), StoredContent("", &base64Source{v}))
			j.text = j.text[len(j.text):]
		}
		j.text = append(j.text, '"')
		j.addMembers(v.Extra, true)
	default:
		j.text = AppendJSON(j.text, v)
	}
}

func (j *jsonPieces) addMembers(o *Object, comma bool) {
	for _, m := range o.Members() {
		if comma {
			j.text = append(j.text, ',')
		}
		j.text = append(AppendString(j.text, m.Key), ':')
		size, _ := Measure(m.Value)
		j.add(m.Value, size)
		comma = true
	}
	j.text = append(j.text, '}')
}

// base64Source is the base64 of some content.
type base64Source struct{ plain *Content }

func (s *base64Source) Size() int64 { return (s.plain.Size() + 2) / 3 * 4 }

func (s *base64Source) Load() ([]byte, error) {
	data, err := s.plain.Load()
	return base64.StdEncoding.AppendEncode(nil, data), err
}

func (s *base64Source) Open(ctx context.Context) io.ReaderAt { return base64Reader{s.plain.Open(ctx)} }

type base64Reader struct{ plain io.ReaderAt }

// ReadAt encodes the groups of three bytes that the range touches.
func (r base64Reader) ReadAt(p []byte, offset int64) (int, error) {
	skip := int(offset % 4)
	plain := make([]byte, (skip+len(p)+3)/4*3)
	n, err := r.plain.ReadAt(plain, offset/4*3)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	text := base64.StdEncoding.AppendEncode(nil, plain[:n])
	n = copy(p, text[min(skip, len(text)):])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
