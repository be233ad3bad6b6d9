// Package capability says what the host needs of a capability: something outside the sandbox that
// a plugin may ask for, such as HTTP or SQL. Each package below this one is a capability.
//
// A capability holds what a plugin must not: sockets, pools and credentials. It dials only through
// Env.Dial, and no credential may reach a plugin, in a reply or in the text of an error.
package capability

import (
	"context"
	"fmt"
	"net"
	"net/http"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/secret"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/plugin/capability/netpolicy"
	"github.com/braidhost/braid/host/plugin/capability/signin"
	"github.com/braidhost/braid/sdk/wire"
)

// Capability is safe for concurrent use. Making one must cost nothing: it connects when it is first asked to.
type Capability interface {
	// Schemes lists the kinds of connection that it takes, as config.Scheme names them.
	Schemes() []string
	// Operations gives what plugins may ask of it. Each capability has a range of numbers in package wire.
	Operations() map[wire.Op]Operation
	// Ping reports whether a connection's server can be reached with its credentials. It changes nothing there.
	Ping(ctx context.Context, c config.Connection) error
	// Close frees its connections. No call is in flight by then.
	Close()
}

// Checker is a capability that can find the faults of a connection without connecting.
type Checker interface {
	Check(c config.Connection) error
}

// Operation is one request that a plugin can make.
type Operation struct {
	// Serve reads the request's fields from r, and writes those of the reply to w. Neither is trusted.
	// An error reaches the plugin as it is if it is a *wire.Error.
	Serve func(ctx context.Context, s Session, r *wire.Reader, w *wire.Writer) error
	// Waits must be true unless Serve returns at once. The plugin is then set aside meanwhile, and holds up nobody.
	Waits bool
}

// Session is the call that an operation belongs to.
type Session interface {
	Call() *Call
	// Plugin gives the plugin's name, and its grant if it is a user's. A built-in plugin needs none.
	Plugin() (name string, grant *config.Grant)
	// Connection gives one that the plugin may use. The empty name is the step's own.
	Connection(name string) (config.Connection, error)

	// Decode reads a value from the plugin. A handle gives back the value that it stands for, uncopied.
	Decode(wire.Value) (value.Value, error)
	// Encode writes a value for the plugin, with content and long strings as handles.
	// Refer writes a handle to the whole of it, and Copy writes it with no handle at all.
	Encode(*wire.Writer, value.Value)
	Refer(*wire.Writer, value.Value)
	Copy(*wire.Writer, value.Value)
	// Hold counts bytes that stay in the host until the call ends, and fails past MaxHeld.
	Hold(bytes int) error

	// AddEffect ties writes to the commit of the call's outcome: an action's step, or the runs that a trigger starts.
	// Effects counts those that the call has so far.
	AddEffect(engine.Effect)
	Effects() int
}

// MaxHeld bounds the bytes that one call keeps in the host's memory.
const MaxHeld = 512 << 20

// Env is what the host gives its capabilities.
type Env struct {
	// Current gives the configuration in force, and its network policy. Both are replaced when braid.yaml changes.
	Current func() (*config.Config, *netpolicy.Policy)
	// DataDir is Braid's own data folder, which no connection may reach.
	DataDir string
	// TriggerURL is where this server's trigger listener is, or is empty.
	TriggerURL string
	// Store is Braid's database, and Key encrypts what is kept there. Both are nil in a command that has none.
	// The store lies above this package, so a capability declares the methods that it needs and asserts them.
	Store any
	Key   *secret.Key
	// Web gives the HTTP client of the configuration in force, for a capability whose service speaks HTTP. The HTTP capability sets it.
	Web func() Web
	// SignIns holds the tokens of the connections that sign in with OAuth.
	SignIns *signin.Keeper
	// Preview takes the mail sent on a preview: connection, or is nil.
	Preview func(ctx context.Context, c *Call, from string, to []string, message []byte) error
	// Ask stores a question that an action puts to people, and gives each one's link to answer by.
	Ask func(ctx context.Context, c *Call, q Question) (links []string, err error)
}

// Question is what an approval asks, and whom.
type Question struct {
	Subject         string
	Options, People []string
	// Form is nil for a plain choice.
	Form *Form `json:",omitempty"`
}

// Web is what the HTTP capability lends to the others.
type Web interface {
	// Transport sends a client library's requests under the network policy.
	Transport() http.RoundTripper
	// Token gives a token for an authentication like an Http action's. refused is one that a server has turned down, or empty.
	Token(ctx context.Context, authentication value.Value, refused string) (string, error)
}

// Dir is the definitions folder, where a connection's relative paths start.
func (e *Env) Dir() string {
	cfg, _ := e.Current()
	return cfg.Dir
}

// Dial connects to the server of a connection, whose address the operator wrote.
func (e *Env) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if network != "tcp" {
		return new(net.Dialer).DialContext(ctx, network, address) // A PostgreSQL socket file, or SQL Server's browser.
	}
	_, policy := e.Current()
	return policy.Dial(ctx, address, true)
}

// Malformed is the error for a request that no well-made plugin sends.
func Malformed(format string, args ...any) error {
	return &wire.Error{Code: "PluginFailed", Message: "the plugin sent " + fmt.Sprintf(format, args...)}
}

// Intact fails if the fields read from r so far were cut short.
func Intact(r *wire.Reader) error {
	if r.Err() != nil {
		return Malformed("a malformed message")
	}
	return nil
}
