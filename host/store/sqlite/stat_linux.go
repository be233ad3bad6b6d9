package sqlite

import "golang.org/x/sys/unix"

// fileID tells a file from every other that exists with it.
type fileID struct {
	major, minor uint32
	inode        uint64
}

func sameFile(a, b fileID) bool { return a == b }

// look does not ask for a file's times. Once they have been read, Linux gives the next write a new
// one, and the commit then has to sync the inode as well: a quarter of its time.
func look(path string) (id fileID, size int64, err error) {
	var info unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_SIZE, &info) == nil {
		return fileID{info.Dev_major, info.Dev_minor, info.Ino}, int64(info.Size), nil
	}
	// Some containers forbid statx.
	var old unix.Stat_t
	err = unix.Stat(path, &old)
	return fileID{unix.Major(old.Dev), unix.Minor(old.Dev), old.Ino}, old.Size, err
}
