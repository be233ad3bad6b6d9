package tdstest

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/braidhost/braid/host/test/testkit"
)

// The kinds of message, tokens and flags are those of Microsoft's specification, MS-TDS.
const (
	batchMessage       = 1
	replyMessage       = 4
	attentionMessage   = 6
	transactionMessage = 14
	loginMessage       = 16
	preloginMessage    = 18

	columnsToken  = 0x81
	errorToken    = 0xaa
	loginAckToken = 0xad
	rowToken      = 0xd1
	changeToken   = 0xe3
	doneToken     = 0xfd

	doneMore      = 1
	doneError     = 2
	doneAttention = 0x20

	nvarcharType   = 0xe7
	fedAuthFeature = 2
	headerSize     = 8
	collationSize  = 5
)

var (
	le    = binary.LittleEndian
	utf16 = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
)

func decode(data []byte) string { return string(testkit.Must(utf16.NewDecoder().Bytes(data))) }
func encode(text string) []byte { return testkit.Must(utf16.NewEncoder().Bytes([]byte(text))) }

// readMessage joins packets up to the one that is marked as the last.
func readMessage(r io.Reader) (kind byte, body []byte, err error) {
	for {
		var header [headerSize]byte
		if _, err := io.ReadFull(r, header[:]); err != nil {
			return 0, nil, err
		}
		packet := make([]byte, binary.BigEndian.Uint16(header[2:])-headerSize)
		_, err := io.ReadFull(r, packet)
		body = append(body, packet...)
		if err != nil || header[1]&1 != 0 {
			return header[0], body, err
		}
	}
}

// writeMessage sends one packet, so a body must stay below 4 KB.
func writeMessage(w io.Writer, kind byte, body []byte) {
	header := binary.BigEndian.AppendUint16([]byte{kind, 1}, uint16(headerSize+len(body)))
	_, _ = w.Write(slices.Concat(header, []byte{0, 0, 1, 0}, body)) // The next read finds that the client has gone.
}

// prelogin has two options: encryption, which is required or not supported, and the offer of Microsoft Entra.
func prelogin(encrypted bool) []byte {
	encryption := byte(2)
	if encrypted {
		encryption = 3
	}
	return []byte{1, 0, 11, 0, 1, 6, 0, 12, 0, 1, 0xff, encryption, 1}
}

func readLogin(body []byte) Login {
	const userAt, passwordAt, extensionAt, databaseAt = 40, 44, 56, 68
	field := func(at int) []byte { return body[le.Uint16(body[at:]):][:2*le.Uint16(body[at+2:])] }
	password := field(passwordAt)
	for i, b := range password {
		password[i] = bits.RotateLeft8(b^0xa5, 4)
	}
	login := Login{User: decode(field(userAt)), Password: decode(password), Database: decode(field(databaseAt))}
	if le.Uint16(body[extensionAt+2:]) == 0 {
		return login
	}
	features := reader(body[le.Uint32(body[le.Uint16(body[extensionAt:]):]):])
	for id := features.number(1); id != 0xff; id = features.number(1) {
		data := features.take(features.number(4))
		if id == fedAuthFeature {
			login.Token = decode(data[5:]) // Its options and its length come first.
		}
	}
	return login
}

type reader []byte

func (r *reader) take(n int) []byte {
	taken := (*r)[:n]
	*r = (*r)[n:]
	return taken
}

func (r *reader) number(size int) int {
	var wide [8]byte
	copy(wide[:], r.take(size))
	return int(le.Uint64(wide[:]))
}

func readRequest(kind byte, body []byte) string {
	r := reader(body[le.Uint32(body):])
	switch kind {
	case batchMessage:
		return decode(r)
	case transactionMessage:
		return map[int]string{5: "BEGIN", 7: "COMMIT", 8: "ROLLBACK"}[r.number(2)]
	}
	// It calls sp_executesql by its number, with the statement, the declarations of its parameters, and those.
	r.take(6)
	var parts []string
	for len(r) > 0 {
		r.take(2*r.number(1) + 1) // The name, and flags.
		parts = append(parts, r.parameter())
	}
	return strings.Join(slices.Delete(parts, 1, 2), " | ")
}

// parameter reads a text, or an integer or a bit.
func (r *reader) parameter() string {
	if r.number(1) != nvarcharType {
		r.take(1)
		return fmt.Sprint(r.number(r.number(1)))
	}
	chunked := r.number(2) == 0xffff
	r.take(collationSize)
	if !chunked {
		return decode(r.take(r.number(2)))
	}
	if r.number(8) == -1 {
		return "NULL"
	}
	var text []byte
	for size := r.number(4); size > 0; size = r.number(4) {
		text = append(text, r.take(size)...)
	}
	return decode(text)
}

func sized(out, data []byte) []byte { return append(le.AppendUint16(out, uint16(len(data))), data...) }

func done(out []byte, status byte) []byte {
	return append(append(out, doneToken, status), make([]byte, 11)...)
}

func loginReply(refusal []Error) []byte {
	if len(refusal) > 0 {
		return Answer{Errors: refusal}.tokens()
	}
	return done(sized([]byte{loginAckToken}, []byte{1, 0x74, 0, 0, 4, 0, 16, 0, 0, 0}), 0)
}

// transactionChange tells the client that a transaction has begun or ended. A deadlock rolls its victim back.
func transactionChange(request string, a Answer) []byte {
	const begun, committed, rolledBack, deadlock = 8, 9, 10, 1205
	const descriptor = "\x08" + "12345678"
	switch {
	case request == "BEGIN":
		return sized([]byte{changeToken}, append(append([]byte{begun}, descriptor...), 0))
	case request == "COMMIT":
		return sized([]byte{changeToken}, append([]byte{committed, 0}, descriptor...))
	case request == "ROLLBACK", len(a.Errors) > 0 && a.Errors[0].Number == deadlock:
		return sized([]byte{changeToken}, append([]byte{rolledBack, 0}, descriptor...))
	}
	return nil
}

func (a Answer) tokens() (out []byte) {
	for _, set := range a.Sets {
		out = le.AppendUint16(append(out, columnsToken), uint16(len(set[0])))
		for _, name := range set[0] {
			out = append(out, 0, 0, 0, 0, 1, 0, nvarcharType, 0x40, 0x1f, 0, 0, 0, 0, 0, byte(len(encode(name))/2))
			out = append(out, encode(name)...)
		}
		for _, row := range set[1:] {
			out = append(out, rowToken)
			for _, cell := range row {
				out = sized(out, encode(cell))
			}
		}
		out = done(out, doneMore)
	}
	if len(a.Errors) == 0 {
		return done(out, 0)
	}
	for _, e := range a.Errors {
		message := encode(e.Message)
		head := le.AppendUint16(append(le.AppendUint32(nil, e.Number), 1, 16), uint16(len(message)/2))
		out = sized(append(out, errorToken), slices.Concat(head, message, make([]byte, 6))) // No server, procedure or line.
	}
	return done(out, doneError)
}
