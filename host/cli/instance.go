package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/secret"
	"github.com/braidhost/braid/host/plugin"
	"github.com/braidhost/braid/host/plugin/capability"
	"github.com/braidhost/braid/host/plugin/capability/signin"
	"github.com/braidhost/braid/host/run/cluster"
	"github.com/braidhost/braid/host/run/deployment"
	"github.com/braidhost/braid/host/run/folder"
	"github.com/braidhost/braid/host/run/keyring"
	"github.com/braidhost/braid/host/run/mend"
	"github.com/braidhost/braid/host/run/queues"
	"github.com/braidhost/braid/host/run/runner"
	"github.com/braidhost/braid/host/run/trigger"
	"github.com/braidhost/braid/host/run/workspace"
	"github.com/braidhost/braid/host/serve/auth"
	"github.com/braidhost/braid/host/serve/metrics"
	"github.com/braidhost/braid/host/store"
	"github.com/braidhost/braid/host/store/sqlite"
)

// The default data folder and the files in it.
const (
	defaultData  = ".braid"
	databaseFile = "braid.db"
	keyFile      = "secret.key"
	lockFile     = "lock"
)

const keyVariable = "BRAID_SECRET_KEY"

// instance is a Braid without its listeners. Its parts are opened in the order of these fields.
type instance struct {
	// path is the definitions folder, or one definition in it.
	path, data string
	log        *slog.Logger
	// database is the URL of a cluster's PostgreSQL. Without one, node is nil and the store is in the data folder.
	database string
	// temporary is true when the data folder is thrown away afterwards.
	temporary bool

	config *config.Config
	key    *secret.Key
	// keyText is the key as it was given, in keyFile or, if that is empty, in the environment.
	keyText, keyFile string
	keyring          *keyring.Keyring
	node             *cluster.Node
	store            *store.Store
	queues           *queues.Service
	plugins          *plugin.Host
	runner           *runner.Runner
	workspace        *workspace.Workspace
	deployment       *deployment.Registry
	mend             *mend.Service
	triggers         *trigger.Service
	tokens           auth.Tokens
	metrics          *metrics.Metrics
	// closers run last to first.
	closers []func() error
}

// openData reads the configuration, takes the data folder for this process alone, and opens the store.
func (in *instance) openData(ctx context.Context) (err error) {
	if _, err := os.Stat(in.path); errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("there is no %q here; name the folder that has your definitions, or run 'braid init' to write samples", in.path)
	} else if err != nil {
		return err
	}
	in.config, err = config.Load(folder.Root(in.path))
	if err != nil {
		return err
	}
	if err := in.lockData(); err != nil {
		return err
	}
	if in.database != "" {
		return in.join(ctx)
	}
	if err := refuseMigrated(in.data); err != nil {
		return err
	}
	if err := in.loadKey(); err != nil {
		return err
	}
	backend, err := sqlite.Open(ctx, filepath.Join(in.data, databaseFile))
	if err != nil {
		return err
	}
	in.store = store.New(backend)
	in.closers = append(in.closers, in.store.Close)
	return in.openKeyring(ctx)
}

func (in *instance) lockData() error {
	if err := os.MkdirAll(in.data, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(in.data, lockFile))
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("another braid is using the data folder %s; stop it, or give this one its own with --data", in.data)
	}
	in.closers = append(in.closers, lock.Close)
	return nil
}

func (in *instance) loadKey() (err error) {
	in.keyText = os.Getenv(keyVariable)
	if in.keyText == "" {
		in.keyFile = filepath.Join(in.data, keyFile)
		if database := filepath.Join(in.data, databaseFile); present(database) && !present(in.keyFile) {
			return fmt.Errorf("the database %s cannot be used without its secret key; put the file %s back, or set %s", database, in.keyFile, keyVariable)
		}
		in.keyText, err = secret.File(in.keyFile)
		if err != nil {
			return err
		}
	}
	in.key, err = secret.Parse(in.keyText)
	if err != nil {
		return fmt.Errorf("%s: %w", cmp.Or(in.keyFile, keyVariable), err)
	}
	return nil
}

func (in *instance) openKeyring(ctx context.Context) (err error) {
	in.keyring, err = keyring.Open(ctx, keyring.Options{Store: in.store, Key: in.key, Text: in.keyText, File: in.keyFile, Shared: in.node != nil, Log: in.log})
	if errors.Is(err, secret.ErrWrongKey) {
		return fmt.Errorf("the key in %s does not open the database, whose key has been rotated; use the one from the latest 'braid key rotate'", cmp.Or(in.keyFile, keyVariable))
	}
	return err
}

// openRunner loads the definitions into a runner that has not been started. options gives its base URL
// and hooks, and closed the addresses that no workflow may call.
func (in *instance) openRunner(ctx context.Context, options runner.Options, closed []netip.AddrPort) (err error) {
	var vault signin.Vault
	if !in.temporary {
		vault = store.Vault{Store: in.store, Key: in.key}
	}
	in.plugins = plugin.New(plugin.Options{
		Config: in.config, CacheDir: cacheDir(), DataDir: in.data, Store: in.openQueues(), Key: in.key, Log: in.log, Vault: vault, TriggerURL: options.BaseURL,
		Closed: func() []netip.AddrPort { return closed },
		Fetch:  func(ctx context.Context, digest string) ([]byte, error) { return in.runner.PluginBytes(ctx, digest) },
		Preview: func(ctx context.Context, call *plugin.Call, from string, to []string, message []byte) error {
			return in.runner.Preview(ctx, call, from, to, message)
		},
		Ask: func(ctx context.Context, call *plugin.Call, q capability.Question) ([]string, error) {
			return in.runner.Ask(ctx, call, q)
		},
	})
	in.closers = append(in.closers, func() error { in.plugins.Close(); return nil })
	options.Store, options.Key, options.Plugins, options.Config, options.Log = in.store, in.key, in.plugins, in.config, in.log
	if in.node != nil {
		options.Node, options.Peers = in.node.Number(), in.node
	}
	options.Catalogue = in.plugins.Catalogue
	in.runner, err = runner.New(ctx, options)
	if err != nil {
		if in.node == nil {
			return fmt.Errorf("cannot use the database %s: %w", filepath.Join(in.data, databaseFile), err)
		}
		return fmt.Errorf("cannot use the database: %w", err)
	}
	in.closers = append(in.closers, func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
		defer cancel()
		return in.runner.Close(ctx)
	})
	in.mend = mend.New(in.store, in.runner, in.log)
	if err := in.mend.Link(ctx); err != nil {
		return fmt.Errorf("upgrading the stored runs: %w", err)
	}
	in.workspace = workspace.New(in.path, in.store, in.runner, in.plugins)
	in.deployment = deployment.New(in.workspace, in.store, in.node)
	if _, err := in.workspace.Load(ctx); err != nil {
		return err
	}
	return in.deployment.Publish()
}

// cacheDir is where compiled plugins are kept. It is the user's, so that every data folder and 'braid run' share it.
func cacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "braid")
}

func (in *instance) close() (err error) {
	for i := len(in.closers) - 1; i >= 0; i-- {
		err = errors.Join(err, in.closers[i]())
	}
	return err
}
