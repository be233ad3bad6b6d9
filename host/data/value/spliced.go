package value

// Insertion is text that goes before the byte at an offset.
type Insertion struct {
	At   int
	Text string
}

// Insertions are in order of their offsets.
type Insertions []Insertion

// Spliced returns an envelope of data with insertions, which copies nothing until its bytes are asked for.
// So the orders that are cut from a batch take little memory beside it, although each gains a namespace.
func Spliced(contentType string, data []byte, insertions *Insertions) *Content {
	return &Content{Type: contentType, data: data, insertions: insertions}
}

// IsSpliced reports whether each call of Bytes makes a new copy.
func (c *Content) IsSpliced() bool { return c.insertions != nil }

// AppendBytes appends the bytes of content that is in memory.
func (c *Content) AppendBytes(dst []byte) []byte { return c.appendRange(dst, 0, c.sizeInMemory()) }

func (c *Content) appendRange(dst []byte, from, to int) []byte {
	add := func(piece []byte) {
		dst = append(dst, piece[min(max(from, 0), len(piece)):min(max(to, 0), len(piece))]...)
		from, to = from-len(piece), to-len(piece)
	}
	done := 0
	if c.insertions != nil {
		for _, in := range *c.insertions {
			add(c.data[done:in.At])
			add([]byte(in.Text))
			done = in.At
		}
	}
	add(c.data[done:])
	return dst
}

// inMemory returns the bytes of content that has no source.
func (c *Content) inMemory() []byte { return c.rangeInMemory(0, c.sizeInMemory()) }

func (c *Content) rangeInMemory(from, to int) []byte {
	if c.insertions == nil {
		return c.data[from:to:to]
	}
	return c.appendRange(make([]byte, 0, to-from), from, to)
}

func (c *Content) sizeInMemory() int {
	size := len(c.data)
	if c.insertions != nil {
		for _, in := range *c.insertions {
			size += len(in.Text)
		}
	}
	return size
}
