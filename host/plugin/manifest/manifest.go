// Package manifest reads and checks what a plugin says about itself.
package manifest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/braidhost/braid/host/lang/catalogue"
	"github.com/braidhost/braid/host/plugin/sandbox"
	"github.com/braidhost/braid/sdk/wire"
)

var namePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z][a-z0-9_-]{0,63}$`) })

// CheckName says what is wrong with a plugin's name, if anything.
func CheckName(name string) error {
	if !namePattern().MatchString(name) {
		return fmt.Errorf("the plugin name %q must start with a lower-case letter, and hold only up to 64 lower-case letters, digits, - and _", name)
	}
	return nil
}

// Parse reads a manifest from JSON.
func Parse(text []byte) (*catalogue.Plugin, error) {
	m := new(catalogue.Plugin)
	if err := json.Unmarshal(text, m); err != nil {
		return nil, fmt.Errorf("the plugin's manifest is not valid: %w", err)
	}
	if m.ABI != wire.ABI {
		return nil, fmt.Errorf("the plugin is for ABI version %d, and this Braid has version %d; rebuild it with this Braid's SDK", m.ABI, wire.ABI)
	}
	if len(m.Actions)+len(m.StandIns)+len(m.Triggers)+len(m.Connectors)+len(m.Schemes) == 0 {
		return nil, errors.New("the plugin serves nothing: its manifest lists no action, trigger, connector or scheme")
	}
	for _, o := range slices.Concat(m.Actions, m.Triggers) {
		if o == nil || o.Type == "" {
			return nil, errors.New("the plugin's manifest lists an action or trigger with no type")
		}
	}
	for _, o := range m.Operations {
		if err := checkOperation(m, o); err != nil {
			return nil, fmt.Errorf("in the plugin's manifest, %w", err)
		}
	}
	if err := checkQueries(m); err != nil {
		return nil, fmt.Errorf("in the plugin's manifest, %w", err)
	}
	return m, CheckName(m.Name)
}

func checkQueries(m *catalogue.Plugin) error {
	for _, o := range slices.Concat(m.Actions, m.Triggers, m.Operations) {
		if o != nil && slices.ContainsFunc(o.Queries, func(q catalogue.Query) bool { return q.Input == "" || !q.Language.Known() }) {
			return fmt.Errorf("each query of %s%s needs an input, and a language of sql, sql-backslash, odata, odata-url, json, kusto, fetchxml or encoded-query", o.Type, o.ID)
		}
	}
	return nil
}

func checkOperation(m *catalogue.Plugin, o *catalogue.Operation) error {
	if o == nil || o.ID == "" {
		return errors.New("an operation has no id")
	}
	if len(m.Connectors) == 0 {
		return fmt.Errorf("the operation %s belongs to no connector; list one", o.ID)
	}
	for _, name := range o.Connectors {
		if m.Connector(name) == nil {
			return fmt.Errorf("the operation %s names the connector %s, which is not listed", o.ID, name)
		}
	}
	for _, path := range o.Paths {
		if !strings.Contains(path, " /") {
			return fmt.Errorf(`the operation %s has the path %q; write it like "GET /orders/{id}"`, o.ID, path)
		}
	}
	if !slices.Contains([]catalogue.Mode{"", catalogue.Acts, catalogue.Polls, catalogue.Receives, catalogue.Subscribes}, o.Mode) {
		return fmt.Errorf("the operation %s has the mode %q; use act, poll, receive or subscribe", o.ID, o.Mode)
	}
	return nil
}

// Load compiles a plugin and warms it up.
func Load(ctx context.Context, runtime *sandbox.Runtime, wasm []byte) (*sandbox.Module, error) {
	if !bytes.HasPrefix(wasm, []byte("\x00asm")) {
		return nil, errors.New(`the file is not a WebAssembly module; make one with "braid plugin build"`)
	}
	return runtime.Load(ctx, wasm, request(wire.WarmUp))
}

// LoadFrom is Load for a module that takes time to read.
func LoadFrom(ctx context.Context, runtime *sandbox.Runtime, source sandbox.Source) (*sandbox.Module, error) {
	return runtime.LoadFrom(ctx, source, request(wire.WarmUp))
}

// Read asks a loaded plugin for its manifest.
func Read(ctx context.Context, module *sandbox.Module) (*catalogue.Plugin, error) {
	var answer listener
	if err := module.Run(ctx, request(wire.Describe), &answer, sandbox.Limits{}); err != nil {
		return nil, fmt.Errorf("asking for its manifest: %w", err)
	}
	if kind := answer.Outputs.Kind(); kind != wire.Object && kind != wire.JSON {
		return nil, errors.New("the plugin gave no manifest")
	}
	if len(answer.Outputs) > maxSize {
		return nil, fmt.Errorf("the plugin's manifest is larger than %d bytes", maxSize)
	}
	return Parse(wire.AppendJSON(nil, answer.Outputs, func(wire.Value) string { return "null" }))
}

// maxSize bounds a manifest, and with that how deeply it nests.
const maxSize = 1 << 20

// Inspect loads a plugin only to read its manifest.
func Inspect(ctx context.Context, wasm []byte) (*catalogue.Plugin, error) {
	runtime := sandbox.New(sandbox.Options{})
	defer runtime.Close(ctx)
	module, err := Load(ctx, runtime, wasm)
	if err != nil {
		return nil, err
	}
	return Read(ctx, module)
}

func request(purpose wire.Purpose) []byte {
	var w wire.Writer
	(&wire.Request{Purpose: purpose}).Write(&w)
	return w.Buf
}

// listener is a host that only takes the result.
type listener struct{ wire.Result }

func (l *listener) Call(op uint32, request []byte) ([]byte, func(context.Context) []byte) {
	if wire.Op(op) == wire.OpResult {
		r := wire.NewReader(string(request))
		l.Read(&r)
	}
	return nil, nil
}
