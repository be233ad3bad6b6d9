package drive

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/textproto"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/jlaffaye/ftp"

	"github.com/braidhost/braid/sdk/wire"
)

// ftpDrive is a folder on an FTP server.
type ftpDrive struct {
	*pool[*ftpLogin]
	// times holds, by folder, the exact times of the files in its last listing.
	times *sync.Map
}

// exactTime is a file's time to the second. A listing gives it only to the minute, and to the day once it is old.
type exactTime struct {
	listed   string
	modified time.Time
	// since is when the listing first said this. For a minute after that, it could hide another change.
	since time.Time
}

func (d ftpDrive) at(ctx context.Context, name string, use func(ctx context.Context, l *ftpLogin, full string) error) error {
	return d.with(ctx, func(ctx context.Context, l *ftpLogin) error {
		full, err := l.locate(name)
		if err == nil {
			err = use(ctx, l, full)
		}
		if reply, ok := errors.AsType[*textproto.Error](err); ok && reply.Code >= 500 {
			return &wire.Error{Code: "FileFailed", Message: "the server refused: " + reply.Error()}
		}
		return err
	})
}

// refused reports whether the server turned a command down for good, as it does for a path that is not there.
func refused(err error) bool {
	reply, ok := errors.AsType[*textproto.Error](err)
	return ok && reply.Code >= 500
}

// locate gives a name's path on the server, once the server has confirmed that no link leads it out of the root.
// FTP cannot tell where a link to a file leads, so any such link is refused.
func (l *ftpLogin) locate(name string) (string, error) {
	full := path.Join(l.root, name)
	if l.root == "/" {
		return full, nil
	}
	for folder := full; folder != l.root; folder = path.Dir(folder) {
		err := l.ChangeDir(folder)
		if refused(err) {
			continue
		}
		resolved := ""
		if err == nil {
			resolved, err = l.CurrentDir()
		}
		if err == nil && !within(l.root, resolved) {
			err = errOutside
		}
		if err != nil || folder == full {
			return full, err
		}
		break
	}
	if full == l.root {
		return full, nil
	}
	return full, l.refuseLink(full)
}

// refuseLink fails if there is a file at a path, and it is a link.
func (l *ftpLogin) refuseLink(full string) error {
	_, err := l.FileSize(full)
	if refused(err) {
		return nil
	}
	if err := cmp.Or(err, l.ChangeDir(path.Dir(full))); err != nil {
		return err
	}
	// Listing the one file is quick, but some servers cannot, and others take its name for a pattern or an option.
	for _, what := range []string{path.Base(full), ""} {
		entries, err := l.List(what)
		if err != nil && !refused(err) {
			return err
		}
		i := slices.IndexFunc(entries, func(entry *ftp.Entry) bool { return entry.Name == path.Base(full) })
		if i >= 0 && entries[i].Type == ftp.EntryTypeLink {
			return errOutside
		}
		if i >= 0 {
			break
		}
	}
	return nil
}

func (d ftpDrive) Stat(ctx context.Context, name string) (info Info, err error) {
	err = d.at(ctx, name, func(_ context.Context, l *ftpLogin, full string) error {
		info.Path = name
		err := l.ChangeDir(full)
		if !refused(err) {
			info.Folder = true
			return err
		}
		info.Size, err = l.FileSize(full)
		if refused(err) {
			return fs.ErrNotExist
		}
		if err == nil && l.IsGetTimeSupported() {
			info.Modified, err = l.GetTime(full)
		}
		info.Version = stamp(info.Size, info.Modified)
		return err
	})
	return info, err
}

func (d ftpDrive) List(ctx context.Context, folder string, each func(Info) error) error {
	return d.at(ctx, folder, func(_ context.Context, l *ftpLogin, full string) error {
		// A path given to LIST is a pattern, and a missing folder would list as empty.
		err := l.ChangeDir(full)
		if refused(err) {
			return fs.ErrNotExist
		}
		if err != nil {
			return err
		}
		entries, err := l.List("")
		if err != nil {
			return err
		}
		stored, _ := d.times.Load(folder)
		before, _ := stored.(map[string]exactTime)
		now := make(map[string]exactTime, len(entries))
		for _, entry := range entries {
			if entry.Type == ftp.EntryTypeLink || entry.Name == "." || entry.Name == ".." {
				continue
			}
			info := Info{Path: path.Join(folder, entry.Name), Folder: entry.Type == ftp.EntryTypeFolder, Modified: entry.Time}
			if !info.Folder {
				exact, err := l.exactTime(entry, before[entry.Name])
				if refused(err) {
					continue // It has gone since the listing.
				}
				if err != nil {
					return err
				}
				now[entry.Name] = exact
				info.Size, info.Modified = int64(entry.Size), exact.modified
				info.Version = stamp(info.Size, info.Modified)
			}
			if err := each(info); err != nil {
				return err
			}
		}
		d.times.Store(folder, now)
		return nil
	})
}

// exactTime asks the server only about files whose listing has changed lately.
func (l *ftpLogin) exactTime(entry *ftp.Entry, known exactTime) (_ exactTime, err error) {
	if l.IsTimePreciseInList() || !l.IsGetTimeSupported() {
		return exactTime{modified: entry.Time.Truncate(time.Second)}, nil
	}
	listed := stamp(int64(entry.Size), entry.Time)
	if known.listed != listed {
		known = exactTime{listed: listed, since: time.Now()}
	} else if known.since.IsZero() {
		return known, nil
	}
	if time.Since(known.since) > time.Minute {
		known.since = time.Time{} // This answer is final.
	}
	known.modified, err = l.GetTime("./" + entry.Name)
	return known, err
}

func (d ftpDrive) Read(ctx context.Context, name string, use func(context.Context, io.Reader) error) error {
	return d.at(ctx, name, func(ctx context.Context, l *ftpLogin, full string) error {
		body, err := l.Retr(full)
		if err != nil {
			return err
		}
		err = use(ctx, &download{body})
		return cmp.Or(err, body.Close())
	})
}

// download ends with an error unless the server confirms the transfer. A data connection that is cut looks like the end of the file.
type download struct{ body *ftp.Response }

func (d *download) Read(p []byte) (int, error) {
	n, err := d.body.Read(p)
	if errors.Is(err, io.EOF) {
		err = cmp.Or(d.body.Close(), io.EOF)
	}
	return n, err
}

func (d ftpDrive) Write(ctx context.Context, name string, data Data) error {
	return d.at(ctx, name, func(_ context.Context, l *ftpLogin, full string) error {
		if err := l.makeFolder(path.Dir(full)); err != nil {
			return err
		}
		partial := data.partial(full)
		err := l.Stor(partial, data)
		if err == nil {
			err = l.replace(partial, full)
		}
		if err != nil {
			_ = l.Delete(partial) // The first error says more, and a repeat overwrites it.
		}
		return err
	})
}

// replace renames over a file. Servers on Windows refuse that, and there the old file is moved aside first.
func (l *ftpLogin) replace(from, to string) error {
	err := l.Rename(from, to)
	if reply, ok := errors.AsType[*textproto.Error](err); !ok || reply.Code != ftp.StatusFileUnavailable && reply.Code != ftp.StatusBadFileName {
		return err
	}
	// The refusal is the same for a folder, which must not be moved aside with all that is in it.
	if !refused(l.ChangeDir(to)) {
		return err
	}
	// The refusal may have another cause, and then there may be no file to replace.
	_, unsized := l.FileSize(to)
	if reply, ok := errors.AsType[*textproto.Error](unsized); ok && reply.Code == ftp.StatusFileUnavailable {
		return err
	}
	return renameOver(from, to, l.Rename, l.Delete)
}

func (l *ftpLogin) makeFolder(full string) error {
	err := l.ChangeDir(full)
	if !refused(err) || full == "/" {
		return err
	}
	if err := l.makeFolder(path.Dir(full)); err != nil {
		return err
	}
	if err := l.MakeDir(full); err != nil && l.ChangeDir(full) != nil { // Another call may have made it meanwhile.
		return err
	}
	return nil
}

func (d ftpDrive) Append(ctx context.Context, name string, data io.Reader) error {
	return d.at(ctx, name, func(_ context.Context, l *ftpLogin, full string) error { return l.Append(full, data) })
}

func (d ftpDrive) Rename(ctx context.Context, from, to string) error {
	return d.at(ctx, to, func(_ context.Context, l *ftpLogin, full string) error {
		source, err := l.locate(from)
		if err == nil {
			err = l.makeFolder(path.Dir(full))
		}
		if err != nil {
			return err
		}
		return l.replace(source, full)
	})
}

func (d ftpDrive) Remove(ctx context.Context, target Info) error {
	return d.at(ctx, target.Path, func(_ context.Context, l *ftpLogin, full string) error {
		if !target.Folder {
			return l.Delete(full)
		}
		d.times.Delete(target.Path)
		// Some servers will not remove the folder that the login is in.
		return cmp.Or(l.ChangeDir(l.root), l.RemoveDir(full))
	})
}

func (d ftpDrive) MakeFolder(ctx context.Context, name string) error {
	return d.at(ctx, name, func(_ context.Context, l *ftpLogin, full string) error { return l.makeFolder(full) })
}
