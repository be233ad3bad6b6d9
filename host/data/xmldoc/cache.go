package xmldoc

import (
	"slices"
	"unsafe"
	"weak"

	"github.com/braidhost/braid/host/data/value"
)

const (
	// cacheFrom is the size below which parsing again is about as cheap as caching.
	cacheFrom = 2048
	// A document is forgotten once others of creditTimes its size have been parsed since its last use. So parsing
	// it again adds little to that work, and what is kept is a small multiple of the largest document.
	creditTimes = 8
)

// Cache spares one run from parsing a document twice. The zero Cache is ready, and a nil one keeps nothing.
// It is not safe for concurrent use.
//
// An index is larger than its text and is often needed only once, so between evaluations the collector may
// have it. Only a document that was missed after that is held, and only until Release.
type Cache struct {
	// Spend, unless it is nil, is called every few milliseconds of parsing and querying, which end at its first error.
	Spend value.Spend

	entries []entry
	// inUse holds the last document until Rest.
	inUse *document
}

type entry struct {
	// A document is found by its source, and by the envelope that xml() made of it.
	source, normal identity
	loose          weak.Pointer[document]
	held           *document
	credit         int
}

// identity tells values apart by address, which costs nothing however large they are. A document keeps its source
// alive, so while the document exists the address means nothing else.
type identity struct {
	address uintptr
	size    int
}

func identify(v value.Value) identity {
	switch v := v.(type) {
	case string:
		return identity{uintptr(unsafe.Pointer(unsafe.StringData(v))), len(v)}
	case *value.Content:
		return identity{uintptr(unsafe.Pointer(v)), int(v.Size())}
	case *value.Object:
		size, _ := value.Measure(v)
		return identity{uintptr(unsafe.Pointer(v)), int(size)}
	}
	return identity{}
}

// find returns the position of a value's entry, or -1, and its document if that still exists.
func (c *Cache) find(id identity) (int, *document) {
	if c == nil {
		return -1, nil
	}
	i := slices.IndexFunc(c.entries, func(e entry) bool { return e.source == id || e.normal == id })
	if i < 0 {
		return -1, nil
	}
	return i, c.entries[i].loose.Value()
}

func (c *Cache) load(v value.Value) (*document, error) {
	id := identify(v)
	if c == nil || id.size < cacheFrom {
		return read(v, c.parse)
	}
	i, d := c.find(id)
	if d != nil {
		c.entries[i].credit, c.inUse = creditTimes*id.size, d
		return d, nil
	}
	d, err := read(v, c.parse)
	if err != nil {
		return nil, err
	}
	d.source, c.inUse = v, d
	fresh := entry{source: id, normal: identify(d.content), loose: weak.Make(d), credit: creditTimes * id.size}
	if i >= 0 {
		fresh.held, c.entries[i].credit = d, 0
	}
	for i := range c.entries {
		c.entries[i].credit -= id.size
	}
	c.entries = append(slices.DeleteFunc(c.entries, func(e entry) bool { return e.credit <= 0 }), fresh)
	return d, nil
}

func (c *Cache) spend() value.Spend {
	if c == nil {
		return nil
	}
	return c.Spend
}

func (c *Cache) parse(src string) (*document, error) { return parseSpending(src, c.spend()) }

// Adopt takes on the documents of another cache, which may be nil.
func (c *Cache) Adopt(other *Cache) {
	if other != nil {
		c.entries = append(c.entries, other.entries...)
	}
}

// Rest follows an evaluation.
func (c *Cache) Rest() { c.inUse = nil }

// Release leaves every document to the collector.
func (c *Cache) Release() {
	for i := range c.entries {
		c.entries[i].held = nil
	}
}

// ParseBytes returns about how many bytes it takes to parse v. It counts tags, since an index can be ten times its text.
// It returns 0 if the document is at hand, or if v is anything but a long text or envelope.
func (c *Cache) ParseBytes(v value.Value) int64 {
	id := identify(v)
	if _, d := c.find(id); id.size < cacheFrom || d != nil {
		return 0
	}
	text, _ := v.(string)
	copies := int64(2) // The normal form, in a buffer that may grow.
	if content, ok := v.(*value.Content); ok {
		if content.Source() != nil {
			return copies * content.Size() // To count its tags would load it.
		}
		text = asString(content.Bytes())
		if content.NormalXML {
			copies = 0
		}
	}
	return copies*int64(len(text)) + int64(likelyNodes(text))*nodeBytes
}
