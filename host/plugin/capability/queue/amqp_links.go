package queue

import (
	"context"
	"sync"
	"sync/atomic"
)

// links holds a connection's links of one kind. Each attaches on its own, since a broker
// leaves the attach for a queue without a leader unanswered, and the other queues must go on.
type links[Key comparable, Link any] struct {
	mu     sync.Mutex
	places map[Key]*linkPlace[Link]
}

type linkPlace[Link any] struct {
	// turn is held while the link attaches.
	turn chan struct{}
	link atomic.Pointer[Link]
}

func (l *links[Key, Link]) place(key Key) *linkPlace[Link] {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.places == nil {
		l.places = map[Key]*linkPlace[Link]{}
	}
	if l.places[key] == nil {
		l.places[key] = &linkPlace[Link]{turn: make(chan struct{}, 1)}
	}
	return l.places[key]
}

// get returns the link with a key, which it attaches first if there is none.
func (l *links[Key, Link]) get(ctx context.Context, key Key, attach func() (*Link, error)) (*Link, error) {
	p := l.place(key)
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if link := p.link.Load(); link != nil {
		return link, nil
	}
	link, err := attach()
	p.link.Store(link)
	return link, err
}

// forget makes the next get attach anew, unless that has happened already.
func (l *links[Key, Link]) forget(key Key, link *Link) { l.place(key).link.CompareAndSwap(link, nil) }
