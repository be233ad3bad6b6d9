// Package instrument rewrites a Wasm module so that a host can interrupt it and undo its writes.
//
// The rewritten module differs from the original in four ways:
//
//   - Its memory begins with a dirty map, and every guest address is shifted up past it. An address
//     cannot be negative, so the guest cannot reach the map. Each write marks the map,
//     and writes that lie close together share a mark.
//   - Function entries, branches back to a loop and bulk operations burn fuel, and call the host when it runs out.
//   - Function entries also take an estimate of their frame from a stack allowance, and give it back on return.
//   - Its other state, the mutable globals and the size of memory, is exported for the host to save and set.
//
// Whatever would change an instance in some further way is refused.
//
// The result must still be validated. This package checks only what validating the result cannot:
// that the original names none of the functions, types, globals, locals or labels that are added here.
package instrument

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// The layout of memory.
const (
	PageSize  = 1 << 16
	MaxMemory = 512 << 20 // the most guest memory that the map covers

	// BlockSize is the number of guest bytes that one byte of the map stands for.
	BlockSize = 1 << blockBits
	blockBits = 9

	// Overhang is how far past its end a marked block may have been written. Allowing for it lets
	// a store mark one block only, even when it straddles two, and ignore a small offset.
	Overhang = 64

	// MapSize is the size of the dirty map, and so the real address of the guest's address 0.
	// It has room for a mark on the block after the last.
	MapSize = MaxMemory/BlockSize + PageSize
)

// The modules that a guest may import from.
const (
	ABIModule  = "braid_v1"
	WASIModule = "wasi_snapshot_preview1"
)

// What the rewritten module imports in addition.
const (
	HostModule = "sandbox"
	TickImport = "tick" // func(): fuel or stack allowance is below zero
	GrowImport = "grow" // func(pages i32) i32: stands in for memory.grow
)

// What the rewritten module exports, besides its memory and [GlobalExport].
const (
	RunExport        = "braid_run"
	InitializeExport = "_initialize" // optional
	StartExport      = "start"       // optional: the start function, which no longer runs by itself
	ProbeExport      = "probe"       // does nothing, except that it traps in an outline
)

// The added globals, by their number for [GlobalExport]. The guest's own follow.
const (
	FuelGlobal  = iota
	StackGlobal // bytes of stack allowance left
	PagesGlobal // what memory.size answers
	addedGlobals
)

// GlobalExport returns the name under which the nth mutable global is exported.
func GlobalExport(n int) string { return "global" + strconv.Itoa(n) }

// Limits on a module, far above what compilers emit. They keep a small file from claiming much memory.
const (
	maxLocals    = 50_000
	maxAllLocals = 10_000_000
	maxGlobals   = 1_000
	maxTableSize = 1 << 20
)

// Module is a rewritten module.
type Module struct {
	Wasm []byte
	// Outline is Wasm with a trap for the body of every function. It is all that is needed beside the machine code.
	Outline  []byte
	Data     []Segment // to be written to memory by the host; Wasm has no data section
	Globals  int       // how many globals are exported
	MaxPages uint32    // the most that the guest's memory may grow to
}

// Segment is a part of memory's first contents. It lies within the initial size.
type Segment struct {
	Address uint32
	Bytes   []byte
}

// ErrNotWasm is returned for a file that does not begin as a Wasm module does.
var ErrNotWasm = errors.New("not a WebAssembly module; build one with `braid plugin build`")

const header = "\x00asm\x01\x00\x00\x00"

// Rewrite instruments a module. The segments of the result may share memory with wasm.
func Rewrite(wasm []byte) (*Module, error) {
	if len(wasm) < len(header) || string(wasm[:4]) != header[:4] {
		return nil, ErrNotWasm
	}
	if string(wasm[:len(header)]) != header {
		return nil, errors.New("a WebAssembly component or an unknown version of the format; build a core module for wasip1")
	}
	src, err := parse(wasm)
	if err != nil {
		return nil, err
	}
	out, outline, err := src.emit()
	if err != nil {
		return nil, err
	}
	return &Module{Wasm: out, Outline: outline, Data: joined(src.data), Globals: addedGlobals + len(src.mutable), MaxPages: src.maxPages}, nil
}

// joined makes one segment of those that follow closely on each other. Go leaves out every run of zeros, and so has tens of thousands.
func joined(segments []Segment) []Segment {
	const gap = 64
	var all []Segment
	var end uint32
	for _, s := range slices.SortedFunc(slices.Values(segments), func(a, b Segment) int { return cmp.Compare(a.Address, b.Address) }) {
		switch last := len(all) - 1; {
		case s.Address < end:
			return segments // They overlap, so their order matters.
		case last >= 0 && s.Address-end <= gap:
			all[last].Bytes = append(append(all[last].Bytes, make([]byte, s.Address-end)...), s.Bytes...)
		default:
			all = append(all, Segment{s.Address, slices.Clip(s.Bytes)})
		}
		end = s.Address + uint32(len(s.Bytes))
	}
	return all
}

func unsupported(what string) error {
	return fmt.Errorf("the module uses %s, which the sandbox does not support", what)
}
