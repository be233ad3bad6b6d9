package sandbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"runtime"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/braidhost/braid/host/plugin/sandbox/internal/instrument"
)

// engine is one module's compiled code. Each has a wazero runtime to itself, so closing it frees everything.
type engine struct {
	runtime wazero.Runtime
	code    wazero.CompiledModule
	cache   wazero.CompilationCache
}

func compile(ctx context.Context, wasm []byte, cache wazero.CompilationCache) (*engine, error) {
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 &^ api.CoreFeatureSIMD).
		WithDebugInfoEnabled(false).
		WithCompilationCache(cache)
	e := &engine{runtime: wazero.NewRuntimeWithConfig(ctx, config), cache: cache}
	var err error
	e.code, err = e.runtime.CompileModule(experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0)), wasm)
	if err != nil {
		e.close()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fmt.Errorf("the module is not valid WebAssembly: %w", err)
	}
	return e, nil
}

// close frees code and instances. It touches no file, so its errors say nothing that a caller could act on.
func (e *engine) close() {
	_ = e.runtime.Close(context.Background())
	_ = e.cache.Close(context.Background())
}

// Source is a module that is read only if the cache does not have it.
type Source struct {
	// Digest tells the module from every other.
	Digest [sha256.Size]byte
	Read   func() ([]byte, error)
}

func (s Source) rewrite() (*instrument.Module, error) {
	wasm, err := s.Read()
	if err != nil {
		return nil, err
	}
	if len(wasm) > MaxModuleSize {
		return nil, fmt.Errorf("the module is larger than %d MB", MaxModuleSize>>20)
	}
	return instrument.Rewrite(wasm)
}
