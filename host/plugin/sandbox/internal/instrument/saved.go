package instrument

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/binary"
	"encoding/gob"
	"hash/crc32"
	"slices"
	"sync"
)

//go:embed *.go
var sources embed.FS

// version digests this package's sources, so that what another build of it has saved is never run.
var version = sync.OnceValue(func() []byte {
	sum := sha256.New()
	files, _ := sources.ReadDir(".") // Embedded files can always be read.
	for _, file := range files {
		text, _ := sources.ReadFile(file.Name())
		sum.Write(text)
	}
	return sum.Sum(nil)
})

// Save returns all of the module but its Wasm, as bytes for Restore.
func (m *Module) Save() []byte {
	rest := *m
	rest.Wasm = nil
	saved := bytes.NewBuffer(slices.Clone(version()))
	_ = gob.NewEncoder(saved).Encode(rest) // A Module can be encoded, and a buffer takes everything.
	return binary.BigEndian.AppendUint32(saved.Bytes(), crc32.ChecksumIEEE(saved.Bytes()))
}

// Restore reverses Save. It returns nil for bytes that are damaged, or were saved by another version of this package.
func Restore(saved []byte) *Module {
	end := len(saved) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(saved[:end]) != binary.BigEndian.Uint32(saved[end:]) {
		return nil
	}
	body, current := bytes.CutPrefix(saved[:end], version())
	m := new(Module)
	if !current || gob.NewDecoder(bytes.NewReader(body)).Decode(m) != nil {
		return nil
	}
	return m
}
