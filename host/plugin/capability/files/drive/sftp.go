package drive

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/braidhost/braid/sdk/wire"
)

// sftpDrive is a folder on an SFTP server.
type sftpDrive struct{ *pool[*sftpLogin] }

type sftpLogin struct {
	*sftp.Client
	conn net.Conn
	// root is the real path of the connection's folder.
	root string
}

func openSFTP(a address) (Drive, error) {
	if a.Hostname() == "" || a.User.Username() == "" {
		return nil, misconfigured("write an SFTP connection as sftp://user@host/folder?key=FILE&hostKey=SHA256:...")
	}
	return sftpDrive{newPool(a.loginSFTP)}, nil
}

// hostKeyKinds are asked for in turn: a server has a key of each kind, and the operator may have pinned any.
var hostKeyKinds = [][]string{
	nil,
	{ssh.KeyAlgoED25519},
	{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA},
}

func (a address) loginSFTP(ctx context.Context) (*sftpLogin, error) {
	auth, err := a.sshAuth()
	if err != nil {
		return nil, err
	}
	var first error
	for _, kinds := range hostKeyKinds {
		config := &ssh.ClientConfig{User: a.User.Username(), Auth: auth, HostKeyCallback: a.checkHostKey, HostKeyAlgorithms: kinds}
		l, err := a.dialSFTP(ctx, config)
		wrongKey := errors.Is(err, errHostKey)
		if err == nil || first == nil && !wrongKey || errors.Is(err, errLogin) {
			return l, err
		}
		first = cmp.Or(first, err)
		if !a.options.Has("hostKey") {
			break
		}
	}
	return nil, first
}

var (
	errHostKey = errors.New("the host key is not pinned")
	errLogin   = misconfigured("the server refused the login; check the connection's user, and its password or key")
)

func (a address) checkHostKey(_ string, _ net.Addr, key ssh.PublicKey) error {
	offered := ssh.FingerprintSHA256(key)
	pinned := a.options["hostKey"]
	if slices.ContainsFunc(pinned, func(pin string) bool { return strings.TrimRight(pin, "=") == offered }) {
		return nil
	}
	if len(pinned) > 0 {
		return errors.Join(errHostKey, misconfigured(
			"the server's host key is %s, which is not the connection's hostKey. Change that only if the server's owner confirms the new key", offered))
	}
	separator := "?"
	if a.RawQuery != "" {
		separator = "&"
	}
	return errors.Join(errHostKey, misconfigured(
		"the server's host key is not pinned. Confirm it with the server's owner, then add this to the connection's URL in braid.yaml: %shostKey=%s", separator, offered))
}

func (a address) sshAuth() (methods []ssh.AuthMethod, err error) {
	if a.options.Has("key") {
		text, err := a.file("key")
		if err != nil {
			return nil, err
		}
		signer, err := ssh.ParsePrivateKey(text)
		if a.options.Has("passphrase") {
			signer, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(a.options.Get("passphrase")))
		}
		if err != nil {
			return nil, misconfigured("the connection's key is not a private key in OpenSSH or PEM form, or needs the option passphrase: %v", err)
		}
		methods = append(methods, ssh.PublicKeys(signer))
	}
	if password, ok := a.User.Password(); ok {
		answer := func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return slices.Repeat([]string{password}, len(questions)), nil
		}
		methods = append(methods, ssh.Password(password), ssh.KeyboardInteractive(answer))
	}
	return methods, nil
}

func (a address) dialSFTP(ctx context.Context, config *ssh.ClientConfig) (_ *sftpLogin, err error) {
	conn, err := dial(ctx, a.env, a.server("22"))
	if err != nil {
		return nil, err
	}
	l := &sftpLogin{conn: conn}
	defer context.AfterFunc(ctx, l.close)()
	defer func() {
		if err != nil {
			l.close()
		}
	}()
	session, channels, requests, err := ssh.NewClientConn(conn, a.server("22"), config)
	if err != nil && strings.Contains(err.Error(), "unable to authenticate") { // The library has no type for this.
		err = errLogin
	}
	if err != nil {
		return nil, err
	}
	l.Client, err = sftp.NewClient(ssh.NewClient(session, channels, requests))
	if err != nil {
		return nil, err
	}
	// With no path the root is the login's own folder, and /~/ starts from there.
	root := cmp.Or(a.Path, ".")
	if rest, home := strings.CutPrefix(root, "/~"); home {
		root = "." + rest
	}
	l.root, err = l.RealPath(root)
	return l, err
}

func (l *sftpLogin) alive() bool {
	_, err := l.Getwd()
	return err == nil
}

func (l *sftpLogin) close() { l.conn.Close() }

// locate gives a name's path on the server, once the server has confirmed that no link leads it out of the root.
func (l *sftpLogin) locate(name string) (string, error) {
	full := path.Join(l.root, name)
	for existing := full; l.root != "/" && existing != l.root; existing = path.Dir(existing) {
		resolved, err := l.RealPath(existing)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil && !within(l.root, resolved) {
			err = errOutside
		}
		return full, err
	}
	return full, nil
}

// at runs one request on a path.
func (d sftpDrive) at(ctx context.Context, name string, use func(ctx context.Context, l *sftpLogin, full string) error) error {
	return d.with(ctx, func(ctx context.Context, l *sftpLogin) error {
		full, err := l.locate(name)
		if err == nil {
			err = use(ctx, l, full)
		}
		if status, ok := errors.AsType[*sftp.StatusError](err); ok && status.FxCode() != sftp.ErrSSHFxConnectionLost {
			return &wire.Error{Code: "FileFailed", Message: "the server refused: " + status.Error()}
		}
		return err
	})
}

func (d sftpDrive) Stat(ctx context.Context, name string) (info Info, err error) {
	err = d.at(ctx, name, func(_ context.Context, l *sftpLogin, full string) error {
		found, err := l.Stat(full)
		if err == nil {
			info = fromFileInfo(name, found, time.Time{})
		}
		return err
	})
	return info, err
}

func (d sftpDrive) List(ctx context.Context, folder string, each func(Info) error) error {
	return d.at(ctx, folder, func(ctx context.Context, l *sftpLogin, full string) error {
		entries, err := l.ReadDirContext(ctx, full)
		if err != nil {
			return err
		}
		for _, found := range entries {
			name := path.Join(folder, found.Name())
			if found.Mode()&fs.ModeSymlink != 0 {
				found = l.linkedFile(name)
			}
			if found == nil || !found.IsDir() && !found.Mode().IsRegular() {
				continue
			}
			if err := each(fromFileInfo(name, found, time.Time{})); err != nil {
				return err
			}
		}
		return nil
	})
}

// linkedFile describes what a link leads to if that is a file inside the root, and is nil otherwise.
func (l *sftpLogin) linkedFile(name string) fs.FileInfo {
	full, err := l.locate(name)
	if err != nil {
		return nil
	}
	found, err := l.Stat(full)
	if err != nil || found.IsDir() {
		return nil
	}
	return found
}

func (d sftpDrive) Read(ctx context.Context, name string, use func(context.Context, io.Reader) error) error {
	return d.at(ctx, name, func(ctx context.Context, l *sftpLogin, full string) error {
		file, err := l.Open(full)
		if err != nil {
			return err
		}
		defer file.Close()
		// WriteTo keeps many requests in flight, where Read would wait for each.
		r, w := io.Pipe()
		defer r.Close()
		go func() {
			_, err := file.WriteTo(w)
			w.CloseWithError(err)
		}()
		return use(ctx, r)
	})
}

func (d sftpDrive) Write(ctx context.Context, name string, data Data) error {
	return d.at(ctx, name, func(_ context.Context, l *sftpLogin, full string) error {
		if err := l.MkdirAll(path.Dir(full)); err != nil {
			return err
		}
		partial := data.partial(full)
		file, err := l.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
		if err != nil {
			return err
		}
		_, err = file.ReadFromWithConcurrency(data, 0)
		err = cmp.Or(err, l.finish(file))
		if err == nil {
			err = l.replace(partial, full)
		}
		if err != nil {
			_ = l.Remove(partial) // The first error says more, and a repeat overwrites it.
		}
		return err
	})
}

func (l *sftpLogin) finish(file *sftp.File) (err error) {
	if _, ok := l.HasExtension("fsync@openssh.com"); ok {
		err = file.Sync()
	}
	return cmp.Or(err, file.Close())
}

// replace renames in one step where the server can. Plain SFTP refuses to rename over a file.
func (l *sftpLogin) replace(from, to string) error {
	if _, ok := l.HasExtension("posix-rename@openssh.com"); ok {
		return l.PosixRename(from, to)
	}
	if found, err := l.Lstat(to); err == nil && !found.IsDir() {
		return renameOver(from, to, l.Rename, l.Remove)
	}
	return l.Rename(from, to)
}

func (d sftpDrive) Append(ctx context.Context, name string, data io.Reader) error {
	return d.at(ctx, name, func(_ context.Context, l *sftpLogin, full string) error {
		file, err := l.OpenFile(full, os.O_WRONLY|os.O_APPEND)
		if err != nil {
			return err
		}
		// Some servers go by the offset, whatever the flag says.
		_, err = file.Seek(0, io.SeekEnd)
		if err == nil {
			_, err = io.Copy(struct{ io.Writer }{file}, data)
		}
		return cmp.Or(err, l.finish(file))
	})
}

func (d sftpDrive) Rename(ctx context.Context, from, to string) error {
	return d.at(ctx, to, func(_ context.Context, l *sftpLogin, full string) error {
		source, err := l.locate(from)
		if err == nil {
			err = l.MkdirAll(path.Dir(full))
		}
		if err != nil {
			return err
		}
		return l.replace(source, full)
	})
}

func (d sftpDrive) Remove(ctx context.Context, target Info) error {
	return d.at(ctx, target.Path, func(_ context.Context, l *sftpLogin, full string) error {
		if target.Folder {
			return l.RemoveDirectory(full)
		}
		return l.Remove(full)
	})
}

func (d sftpDrive) MakeFolder(ctx context.Context, name string) error {
	return d.at(ctx, name, func(_ context.Context, l *sftpLogin, full string) error { return l.MkdirAll(full) })
}
