//go:build !linux

package sqlite

import (
	"io/fs"
	"os"
)

// fileID tells a file from every other that exists with it.
type fileID struct{ info fs.FileInfo }

func sameFile(a, b fileID) bool { return os.SameFile(a.info, b.info) }

func look(path string) (id fileID, size int64, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return fileID{}, 0, err
	}
	return fileID{info}, info.Size(), nil
}
