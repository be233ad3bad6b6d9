package instrument

import "slices"

// noLocals starts the body of a function that declares none.
const noLocals = 0

// rewriter holds the indexes of what is added to a module.
type rewriter struct {
	*source
	tick, grow, copyMemory, fillMemory, probe uint32 // functions
	fuel, stack, pages                        uint32 // globals

	typeSection vector
	blockTypes  []int64 // by function type: the block type with the same results
	allLocals   uint64
}

// The types of the functions that stand in for memory.grow, and for memory.copy and memory.fill.
var (
	growType = signature{params: []byte{typeI32}, results: []byte{typeI32}}
	bulkType = signature{params: []byte{typeI32, typeI32, typeI32}}
)

// emit returns the rewritten module, and its outline.
func (s *source) emit() (whole, outline []byte, err error) {
	next := uint32(len(s.functions)) + addedImports
	rw := &rewriter{
		source: s,
		tick:   s.imports.count, grow: s.imports.count + 1, copyMemory: next, fillMemory: next + 1, probe: next + 2,
		fuel: s.globals.count + FuelGlobal, stack: s.globals.count + StackGlobal, pages: s.globals.count + PagesGlobal,
	}
	rw.copyTypes()
	imports, functions, code := rw.importSection(), rw.functionSection(), rw.codeSection()
	if s.err != nil {
		return nil, nil, s.err
	}

	var out writer
	out.put([]byte(header)...)
	out.section(sectionType, rw.typeSection)
	out.section(sectionImport, imports)
	out.section(sectionFunction, functions)
	out.section(sectionTable, s.tables)
	out.section(sectionMemory, rw.memorySection())
	out.section(sectionGlobal, rw.globalSection())
	out.section(sectionExport, rw.exportSection())
	out.section(sectionElement, s.elements)
	var traps vector
	for range code.count {
		traps.add().sized([]byte{noLocals, opUnreachable, opEnd})
	}
	short := slices.Clone(out)
	short.section(sectionCode, traps)
	out.section(sectionCode, code)
	return out, short, nil
}

func (rw *rewriter) addType(t signature) uint32 {
	w := rw.typeSection.add()
	w.put(typeFunction)
	w.sized(t.params)
	w.sized(t.results)
	return rw.typeSection.count - 1
}

func (rw *rewriter) copyTypes() {
	for _, t := range rw.types {
		rw.addType(t)
	}
	// A block type is a signed number: a one-byte type code if negative, else a type index.
	for _, t := range rw.types {
		switch len(t.results) {
		case 0:
			rw.blockTypes = append(rw.blockTypes, typeEmpty-0x80)
		case 1:
			rw.blockTypes = append(rw.blockTypes, int64(t.results[0])-0x80)
		default:
			rw.blockTypes = append(rw.blockTypes, int64(rw.addType(signature{results: t.results})))
		}
	}
}

func (rw *rewriter) importSection() vector {
	section := rw.imports
	add := func(name string, t signature) {
		w := section.add()
		w.sized([]byte(HostModule))
		w.sized([]byte(name))
		w.op(kindFunction, rw.addType(t))
	}
	add(TickImport, signature{})
	add(GrowImport, growType)
	return section
}

func (rw *rewriter) functionSection() (section vector) {
	for _, t := range rw.functions[rw.imports.count:] {
		section.add().u32(t)
	}
	bulk := rw.addType(bulkType)
	section.add().u32(bulk)                    // copyMemory
	section.add().u32(bulk)                    // fillMemory
	section.add().u32(rw.addType(signature{})) // probe
	return section
}

func (rw *rewriter) memorySection() (section vector) {
	w := section.add()
	w.put(1) // has a maximum
	w.u32(rw.minPages + MapSize/PageSize)
	w.u32(rw.maxPages + MapSize/PageSize)
	return section
}

func (rw *rewriter) globalSection() vector {
	section := rw.globals
	for _, initial := range [addedGlobals]int32{PagesGlobal: int32(rw.minPages)} {
		w := section.add()
		w.put(typeI32, 1) // mutable
		w.constant(initial)
		w.put(opEnd)
	}
	return section
}

func (rw *rewriter) exportSection() (section vector) {
	export := func(name string, kind byte, index uint32) {
		w := section.add()
		w.sized([]byte(name))
		w.op(kind, index)
	}
	export("memory", kindMemory, 0)
	export(ProbeExport, kindFunction, rw.probe)
	for _, name := range []string{StartExport, InitializeExport, RunExport} {
		if index, ok := rw.entries[name]; ok {
			export(name, kindFunction, index)
		}
	}
	added := []uint32{FuelGlobal: rw.fuel, StackGlobal: rw.stack, PagesGlobal: rw.pages}
	for n, index := range append(added, rw.mutable...) {
		export(GlobalExport(n), kindGlobal, index)
	}
	return section
}

func (rw *rewriter) codeSection() (section vector) {
	size := 0
	for _, body := range rw.bodies {
		size += len(body.wasm) - body.pos
	}
	section.items = make(writer, 0, 2*size)
	f := function{rewriter: rw}
	for i, body := range rw.bodies {
		section.add().sized(f.rewrite(body, rw.functions[int(rw.imports.count)+i]))
	}
	section.add().sized(rw.bulkFunction(miscMemoryCopy))
	section.add().sized(rw.bulkFunction(miscMemoryFill))
	section.add().sized([]byte{noLocals, opEnd}) // probe
	return section
}
