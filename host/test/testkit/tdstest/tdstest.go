// Package tdstest speaks enough of SQL Server's protocol, TDS 7.4, for its Go driver. It runs no SQL: a script gives
// each answer. It shows what a client sends and how it takes an answer, and nothing of what a real server would do.
package tdstest

import (
	"crypto/tls"
	"io"
	"net"
	"slices"
	"sync"
	"testing"

	"github.com/braidhost/braid/host/test/testkit"
)

// Login is what a client logs in with: a password, or a Microsoft Entra token.
type Login struct {
	User, Password, Token, Database string
	Encrypted                       bool
}

// Error is one of the server's numbered messages.
type Error struct {
	Number  uint32
	Message string
}

// Answer is the reply to a request. Each of its Sets starts with a row of column names, and every value is text.
type Answer struct {
	Sets   [][][]string
	Errors []Error
}

// Script decides the answers. Its functions are called one at a time.
type Script struct {
	// Certificate, if set, makes the server insist on TLS.
	Certificate *tls.Certificate
	// Login returns the errors that refuse a login.
	Login func(Login) []Error
	// Request gets a statement, with " | " before the text of each parameter, or BEGIN, COMMIT or ROLLBACK.
	Request func(database, text string) Answer
}

// Server listens on loopback until its test ends.
type Server struct {
	Port int

	script   Script
	mu       sync.Mutex
	logins   []Login
	requests map[string][]string
}

// New starts a server.
func New(t testing.TB, script Script) *Server {
	listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	s := &Server{Port: listener.Addr().(*net.TCPAddr).Port, script: script, requests: map[string][]string{}}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serve(conn)
		}
	}()
	return s
}

// Logins returns the logins that were tried on a database.
func (s *Server) Logins(database string) []Login {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.logins), func(l Login) bool { return l.Database != database })
}

// Requests returns what a database was sent, as Script.Request got it.
func (s *Server) Requests(database string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests[database])
}

func (s *Server) serve(socket net.Conn) {
	defer socket.Close()
	var conn io.ReadWriter = socket
	var database string
	for {
		kind, body, err := readMessage(conn)
		if err != nil {
			return
		}
		switch kind {
		case preloginMessage:
			writeMessage(conn, replyMessage, prelogin(s.script.Certificate != nil))
			if s.script.Certificate != nil {
				conn = encrypt(socket, *s.script.Certificate)
			}
		case loginMessage:
			login := readLogin(body)
			login.Encrypted, database = conn != socket, login.Database
			writeMessage(conn, replyMessage, loginReply(s.login(login)))
		case attentionMessage:
			writeMessage(conn, replyMessage, done(nil, doneAttention))
		default:
			text := readRequest(kind, body)
			answer := s.request(database, text)
			writeMessage(conn, replyMessage, append(transactionChange(text, answer), answer.tokens()...))
		}
	}
}

func (s *Server) login(login Login) []Error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.logins = append(s.logins, login)
	return s.script.Login(login)
}

func (s *Server) request(database, text string) Answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests[database] = append(s.requests[database], text)
	return s.script.Request(database, text)
}

// encrypt answers a TLS handshake, which travels inside pre-login messages. What follows it does not.
func encrypt(socket net.Conn, certificate tls.Certificate) io.ReadWriter {
	wrapped := &handshake{Conn: socket}
	conn := tls.Server(wrapped, &tls.Config{Certificates: []tls.Certificate{certificate}, MaxVersion: tls.VersionTLS12})
	_ = conn.Handshake() // The next read gives its error again.
	wrapped.over = true
	return conn
}

type handshake struct {
	net.Conn
	unread []byte
	over   bool
}

func (h *handshake) Read(p []byte) (n int, err error) {
	if h.over {
		return h.Conn.Read(p)
	}
	if len(h.unread) == 0 {
		_, h.unread, err = readMessage(h.Conn)
	}
	n = copy(p, h.unread)
	h.unread = h.unread[n:]
	return n, err
}

func (h *handshake) Write(p []byte) (int, error) {
	if h.over {
		return h.Conn.Write(p)
	}
	writeMessage(h.Conn, preloginMessage, p)
	return len(p), nil
}
