package wftest

import (
	"context"
	"sync"
)

// entries stands in for the store in which plugins keep values. It fits kv.Store, and is emptied before each case.
type entries struct {
	mu   sync.Mutex
	kept map[[2]string]entry
}

type entry struct {
	data     []byte
	revision int64
}

func (e *entries) reset() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.kept = map[[2]string]entry{}
}

func (e *entries) PluginEntry(_ context.Context, plugin, key string) ([]byte, int64, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	found := e.kept[[2]string{plugin, key}]
	return found.data, found.revision, nil
}

func (e *entries) SetPluginEntry(plugin, key string, data []byte, revision int64) (bool, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch name := [2]string{plugin, key}; {
	case e.kept[name].revision != revision:
		return false, nil
	case data == nil:
		delete(e.kept, name)
	default:
		e.kept[name] = entry{data, revision + 1}
	}
	return true, nil
}
