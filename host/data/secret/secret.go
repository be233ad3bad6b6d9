// Package secret holds the installation's key, which signs URLs and encrypts what history must not show.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braidhost/braid/host/data/value"
)

const (
	keySize  = 32
	saltSize = 16
)

// ErrWrongKey is returned for data that another key sealed, or that has been changed since.
var ErrWrongKey = errors.New("the data was encrypted with another key, or is damaged")

// Key signs and seals. After a rotation it is several generations, of which the newest does the work. It is safe for concurrent use.
type Key struct {
	// generations is oldest first.
	generations atomic.Pointer[[]generation]
	// refresh is called when data cannot be opened, as another node may have rotated the key. It may be nil.
	refresh func()
}

type generation struct {
	// signers holds hashes that are keyed for signing, as keying one costs more than a signature does.
	signers *sync.Pool
	sealing []byte
	// honouredUntil is when the credentials of a generation that has been replaced stop working.
	honouredUntil time.Time
}

func (k *Key) all() []generation { return *k.generations.Load() }

// NewText returns 32 random bytes as hex digits: the text of a new key or token.
func NewText() string {
	b := make([]byte, keySize)
	_, _ = rand.Read(b) // It never fails.
	return hex.EncodeToString(b)
}

// Parse reads a key from 64 hex digits.
func Parse(text string) (*Key, error) {
	k := &Key{}
	if err := k.Become([]Generation{{Text: text}}); err != nil {
		return nil, err
	}
	return k, nil
}

func parseGeneration(g Generation) (generation, error) {
	master, err := hex.DecodeString(strings.TrimSpace(g.Text))
	if err != nil || len(master) != keySize {
		return generation{}, errors.New("the key must be 64 hex digits")
	}
	signing, err1 := hkdf.Expand(sha256.New, master, "braid sign", keySize)
	sealing, err2 := hkdf.Expand(sha256.New, master, "braid seal", keySize)
	signers := &sync.Pool{New: func() any { return hmac.New(sha256.New, signing) }}
	return generation{signers, sealing, g.HonouredUntil}, errors.Join(err1, err2)
}

// Read returns the text of a key or token file. One that was written by hand may be in any encoding.
func Read(path string) (string, error) {
	text, err := value.ReadTextFile(path)
	return strings.TrimSpace(text), err
}

// File is Read for a private file, which it first makes from NewText if it is not there.
func File(path string) (string, error) {
	if text, err := Read(path); !errors.Is(err, fs.ErrNotExist) {
		return text, err
	}
	text := NewText()
	return text, Write(path, text)
}

// Write makes or replaces a private file.
func Write(path, text string) error {
	// Written aside and renamed, so that a crash cannot leave half a key.
	f, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(f, text)
	err = errors.Join(err, f.Sync(), f.Close())
	if err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // Not every system can sync a folder.
		_ = dir.Close()
	}
	return nil
}

// Sign returns a URL-safe signature of the parts. Different lists never share a signature. A rotation
// does not change it, so it is for naming things. What lets a caller in must come from Credentials.
func (k *Key) Sign(parts ...string) string { return k.all()[0].sign(parts) }

func (g *generation) sign(parts []string) string {
	message := make([]byte, 0, 128)
	for _, part := range parts {
		message = append(binary.AppendUvarint(message, uint64(len(part))), part...)
	}
	signer := g.signers.Get().(hash.Hash)
	defer g.signers.Put(signer)
	signer.Reset()
	signer.Write(message)
	return base64.RawURLEncoding.EncodeToString(signer.Sum(message[:0]))
}

// Verify reports whether signature is that of the parts.
func (k *Key) Verify(signature string, parts ...string) bool {
	return Equal(signature, k.Sign(parts...))
}

// Equal compares two secrets in constant time.
func Equal(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

// Seal encrypts and authenticates plain. Each message has a key of its own, made from a random
// salt, because one AES-GCM key with random nonces is good for too few messages.
func (k *Key) Seal(plain []byte) []byte {
	salt := make([]byte, saltSize, saltSize+len(plain)+16)
	_, _ = rand.Read(salt)
	all := k.all()
	aead := all[len(all)-1].aead(salt)
	return aead.Seal(salt, make([]byte, aead.NonceSize()), plain, nil)
}

// Open reverses Seal.
func (k *Key) Open(sealed []byte) ([]byte, error) {
	plain, age := k.open(sealed)
	if age < 0 && k.refresh != nil {
		k.refresh()
		plain, age = k.open(sealed)
	}
	if age < 0 {
		return nil, ErrWrongKey
	}
	return plain, nil
}

// open also returns how many rotations ago the data was sealed, or -1 if it cannot be opened.
func (k *Key) open(sealed []byte) (plain []byte, age int) {
	if len(sealed) < saltSize {
		return nil, -1
	}
	all := k.all()
	for age := range all {
		aead := all[len(all)-1-age].aead(sealed[:saltSize])
		if plain, err := aead.Open(nil, make([]byte, aead.NonceSize()), sealed[saltSize:], nil); err == nil {
			return plain, age
		}
	}
	return nil, -1
}

func (g *generation) aead(salt []byte) cipher.AEAD {
	key := hmac.New(sha256.New, g.sealing)
	key.Write(salt)
	// Neither call can fail with a 32-byte key.
	block, _ := aes.NewCipher(key.Sum(nil))
	aead, _ := cipher.NewGCM(block)
	return aead
}
