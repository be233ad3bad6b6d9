// Package drive gives one face to the places where files are kept: a folder, SFTP, FTP, S3, Blob Storage, OneDrive and SharePoint.
//
// A path here is relative to the connection's root, has forward slashes and has passed Clean. The root itself is "".
package drive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"path"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/braidhost/braid/sdk/wire"
)

// Drive is safe for concurrent use. It connects when it is first used.
//
// A missing file gives an error that matches fs.ErrNotExist, and a refusal one that matches fs.ErrPermission.
// A *wire.Error is final. Any other error is taken for a fault of the link, and is worth another try.
type Drive interface {
	Stat(ctx context.Context, name string) (Info, error)
	// List calls each for what is directly in a folder, in any order. each must not use the drive.
	List(ctx context.Context, folder string, each func(Info) error) error
	// Read calls use with a file's bytes. use may write to the drive, if it passes on the context that it is given.
	Read(ctx context.Context, name string, use func(context.Context, io.Reader) error) error
	// Write makes or replaces a file, and the folders above it. No reader sees it before it is whole.
	Write(ctx context.Context, name string, data Data) error
	// Remove deletes a file or an empty folder.
	Remove(ctx context.Context, target Info) error
	MakeFolder(ctx context.Context, name string) error
	Close()
}

// Tree is a drive with real folders. Other programs write to it in place, so a file there may still be growing.
type Tree interface {
	Renamer
	Append(ctx context.Context, name string, data io.Reader) error
}

// Renamer is a drive that can move a file in one step.
type Renamer interface {
	// Rename replaces what is at to, and makes the folders above it. With errors.ErrUnsupported it asks for a copy instead.
	Rename(ctx context.Context, from, to string) error
}

// Walker is a drive that can list all the files below a folder at once, in the order of their paths.
type Walker interface {
	Walk(ctx context.Context, folder, prefix string, each func(Info) error) error
}

// Linker is a drive that can sign a URL for a file.
type Linker interface {
	Link(ctx context.Context, name string, terms wire.LinkTerms) (string, error)
}

// Tierer is a drive that has access tiers.
type Tierer interface {
	SetTier(ctx context.Context, name, tier string) error
}

// Info describes a file or a folder. Its Version changes whenever the file does.
type Info = wire.FileInfo

// Data is a file to write.
type Data struct {
	io.Reader
	Size int64
	Type string
	// Token is the same each time that one write is sent, so that a repeat replaces what a crash has left half done.
	Token string
}

// ownPrefix starts the names of Braid's own files in a drive, which are never listed and cannot be named.
const ownPrefix = ".braid-"

// partial is where a file is written before it gets its name. It is in the same folder, so that renaming is atomic.
func (d Data) partial(name string) string {
	return path.Join(path.Dir(name), ownPrefix+d.Token+".part")
}

// renameOver replaces a file on a server that will not rename onto one. The old file is moved aside and not deleted,
// so that a refusal or a crash between the steps loses nothing.
func renameOver(from, to string, rename func(from, to string) error, remove func(string) error) error {
	aside := Data{Token: "old-" + path.Base(to)}.partial(to)
	err := rename(to, aside)
	// A crash may have left an older file aside. The caller knows that its replacement exists.
	if err != nil && remove(aside) == nil {
		err = rename(to, aside)
	}
	if err != nil {
		return err
	}
	if err := rename(from, to); err != nil {
		return errors.Join(err, rename(aside, to))
	}
	return remove(aside)
}

// Hidden reports whether a path is one of Braid's own files.
func Hidden(name string) bool { return strings.HasPrefix(strings.ToLower(path.Base(name)), ownPrefix) }

// maxPath is the longest key that S3 and Blob Storage take.
const maxPath = 1024

// Clean turns a name from a run into a path below the root. A leading slash or drive letter means the root,
// and a backslash is a slash. It refuses "..", even where that would stay inside.
func Clean(name string) (string, error) {
	switch {
	case len(name) > maxPath:
		return "", Invalid("the path %.80q is longer than %d bytes", name, maxPath)
	case !utf8.ValidString(name):
		return "", Invalid("the path %q is not UTF-8", name)
	case strings.ContainsFunc(name, unicode.IsControl):
		return "", Invalid("the path %q holds a control character", name)
	}
	slashed := strings.ReplaceAll(name, `\`, "/")
	if len(slashed) >= 3 && slashed[1:3] == ":/" {
		slashed = slashed[2:]
	}
	for part := range strings.SplitSeq(slashed, "/") {
		// Windows drops the dots and spaces at the end of a name.
		if strings.HasPrefix(part, "..") && strings.Trim(part, ". ") == "" {
			return "", Invalid(`the path %q holds "..", which could lead out of the connection's root`, name)
		}
		if Hidden(part) {
			return "", Invalid("names that start with %s are Braid's own", ownPrefix)
		}
	}
	return strings.TrimPrefix(path.Clean("/"+slashed), "/"), nil
}

// Invalid is the error for a request that cannot work as it is.
func Invalid(format string, args ...any) error {
	return &wire.Error{Code: "InvalidInputs", Message: fmt.Sprintf(format, args...)}
}

func misconfigured(format string, args ...any) error {
	return &wire.Error{Code: "InvalidConnection", Message: fmt.Sprintf(format, args...)}
}

// errOutside is the error for a link that leads out of the root.
var errOutside = fmt.Errorf("%w: it is a link that leads out of the connection's root", fs.ErrPermission)

// stamp is the Version of a file that has no ETag.
func stamp(size int64, times ...time.Time) string {
	text := fmt.Sprintf("%x", size)
	for _, t := range times {
		if !t.IsZero() {
			text += fmt.Sprintf("-%x", t.UnixNano())
		}
	}
	return text
}

func fromFileInfo(name string, f fs.FileInfo, created time.Time) Info {
	if f.IsDir() {
		return Info{Path: name, Folder: true, Modified: f.ModTime(), Created: created}
	}
	return Info{Path: name, Size: f.Size(), Modified: f.ModTime(), Created: created, Version: stamp(f.Size(), f.ModTime(), created)}
}

// within reports whether a slashed path is root or lies below it.
func within(root, name string) bool {
	return strings.HasPrefix(name+"/", strings.TrimSuffix(root, "/")+"/")
}

func isLoopback(host string) bool {
	ip := net.ParseIP(host)
	return strings.EqualFold(host, "localhost") || ip != nil && ip.IsLoopback()
}

// Stop ends a listing early. The function that was given it returns it.
var Stop = errors.New("enough files") //nolint:revive,staticcheck // Like fs.SkipAll, it is a signal and not a failure.

// Interruptible returns a reader that fails once ctx has ended.
func Interruptible(ctx context.Context, r io.Reader) io.Reader { return interruptible{ctx, r} }

type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.r.Read(p)
}
