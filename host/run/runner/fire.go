package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/braidhost/braid/host/data/budget"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/data/xmldoc"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/lang/expr"
	"github.com/braidhost/braid/host/store"
	"github.com/braidhost/braid/host/store/journal"
)

// The reasons for which a firing is refused. Nothing of it is stored.
var (
	ErrDisabled    = errors.New("the workflow is disabled")
	ErrThrottled   = errors.New("the workflow has too many runs under way")
	ErrUnavailable = errors.New("the server cannot store runs at the moment")
	ErrKeyReused   = errors.New("the idempotency key was used before with another request")
)

// Firing is a trigger going off.
type Firing struct {
	Workflow *definition.Workflow
	Trigger  *definition.Trigger
	Outputs  value.Value
	// Parsed has the XML in Outputs that has been read already. It may be nil.
	Parsed *xmldoc.Cache
	// Origin.Caller is who would wait for a Response; it is ignored for a workflow that has none.
	Origin engine.Origin
	// Key makes the firing happen once only, and Digest tells its request from others with that key.
	Key, Digest string
	// Secrets lists the places in Outputs that another workflow has filled from a secret.
	Secrets []value.Path
	// Held is for an event that something waits on until its runs have ended. They are all made in
	// the firing's own commit, and a splitOn that gives one item gives a run like any other.
	Held bool

	// lineage is set for a child, and by Follow.
	lineage store.Lineage
}

// Receipt says what came of a firing, which is now stored.
type Receipt struct {
	// ID is the run's when Single is true, and otherwise the recorded firing's.
	ID     store.ID
	Single bool
	// Runs is the number of runs that the firing gives. With 0, Fault is why it failed, or nil when it was skipped.
	Runs             int
	Fault            *engine.Fault
	ClientTrackingID string
	// Repeated is true when an earlier firing with the same key answers for this one.
	Repeated bool

	answer chan *engine.Response
}

// Fire stores a firing and starts its runs. A Connected caller must follow it with Await.
func (r *Runner) Fire(ctx context.Context, f Firing) (*Receipt, error) {
	if f.Key != "" {
		f.Key = r.key.Sign("idempotency", strings.ToLower(f.Workflow.Name), f.Key)
		if earlier, err := r.earlier(ctx, &f); !errors.Is(err, store.ErrNotFound) {
			return earlier, err
		}
	}
	var receipt *Receipt
	err := r.admit(ctx, f.Workflow, &store.Change{}, func(tx *txn) error {
		receipt = r.fire(tx, &f, true)
		tx.change.Audit(ctx, receipt.ID)
		if f.Key != "" {
			tx.change.AddReceiptIfNew(store.Receipt{Key: f.Key, Digest: r.key.Sign(f.Digest), ID: receipt.ID})
		}
		return nil
	})
	if f.Key != "" && errors.Is(err, store.ErrConflict) {
		return r.earlier(ctx, &f)
	}
	return receipt, err
}

// FireWith stores firings of one workflow in the same commit as change, which may hold a trigger's
// state and preconditions. It returns store.ErrConflict when one of those fails.
func (r *Runner) FireWith(ctx context.Context, change *store.Change, firings ...Firing) ([]*Receipt, error) {
	return r.FireEvents(ctx, change, Events{Firings: firings})
}

// earlier returns the receipt of the firing that first used f's key.
func (r *Runner) earlier(ctx context.Context, f *Firing) (*Receipt, error) {
	stored, err := r.store.Receipt(ctx, f.Key)
	if err != nil {
		return nil, unavailable(err)
	}
	if !r.key.Verify(stored.Digest, f.Digest) {
		return nil, ErrKeyReused
	}
	receipt := &Receipt{ID: stored.ID, Repeated: true}
	row, err := r.store.Run(ctx, stored.ID)
	if !errors.Is(err, store.ErrNotFound) {
		receipt.Single, receipt.Runs, receipt.ClientTrackingID = true, 1, row.TrackingID()
		return receipt, unavailable(err)
	}
	firing, err := r.store.Firing(ctx, stored.ID)
	receipt.Runs, receipt.ClientTrackingID = firing.Items, cmp.Or(f.Origin.ClientTrackingID, stored.ID.Name())
	if firing.Status == definition.Failed {
		receipt.Fault = &engine.Fault{Code: firing.Code, Message: firing.Message}
	}
	return receipt, unavailable(err)
}

// unavailable marks a failure of the store itself.
func unavailable(err error) error {
	if err == nil || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrConflict) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// admit commits the runs that build adds to change, if the workflow may take more.
func (r *Runner) admit(ctx context.Context, w *definition.Workflow, change *store.Change, build func(*txn) error) error {
	r.flows.get(w.Name).noteCaller()
	return r.admitQuietly(ctx, w, change, build)
}

// noteCaller makes other workflows' backlogs give way to this one for a while.
func (f *flow) noteCaller() { f.fired.Store(time.Now().UnixMicro()) }

// admitQuietly is admit for work that nobody is waiting for.
func (r *Runner) admitQuietly(ctx context.Context, w *definition.Workflow, change *store.Change, build func(*txn) error) error {
	if r.draining.Err() != nil {
		return fmt.Errorf("%w: it is shutting down", ErrUnavailable)
	}
	f := r.flows.get(w.Name)
	if limit(w) > 0 {
		f.admission.Lock()
		defer f.admission.Unlock()
	}
	if err := r.MayFire(ctx, w); err != nil {
		return err
	}
	tx := txn{change: change}
	err := build(&tx)
	if err == nil {
		err = unavailable(r.store.Commit(change))
	}
	if err != nil {
		tx.fail()
		return err
	}
	tx.succeed()
	return nil
}

// MayFire returns the error with which a firing would be refused at the moment, or nil.
func (r *Runner) MayFire(ctx context.Context, w *definition.Workflow) error {
	switch f := r.flows.get(w.Name); {
	case !r.Enabled(w):
		return ErrDisabled
	case r.overloaded(f, 0) || r.backlogged(f):
		return ErrThrottled
	}
	return r.roomToWait(ctx, w)
}

// fire adds a firing to tx. With eager, a single run takes its first step in the same commit.
func (r *Runner) fire(tx *txn, f *Firing, eager bool) *Receipt {
	secrets := append(f.Workflow.CredentialsExposed(f.Outputs), f.Secrets...)
	if w := r.receiving(tx.change, f.Workflow, secrets); w != f.Workflow {
		hiding := *f
		hiding.Workflow, hiding.Trigger, f = w, w.Trigger(f.Trigger.Name), &hiding
	}
	w, origin := f.Workflow, f.Origin
	origin.Caller = engine.CallerOf(w, f.Trigger, origin.Caller)
	seeds, fault := r.seeds(f)
	if len(seeds) == 0 || f.Trigger.SplitOn != nil && (!f.Held || len(seeds) > 1) {
		firing := store.Firing{ID: r.NewID(), Workflow: w.Name, Trigger: f.Trigger.Name, Status: definition.Succeeded, Items: len(seeds)}
		if fault != nil {
			firing.Status, firing.Code, firing.Message = definition.Failed, fault.Code, fault.Message
		} else if len(seeds) == 0 {
			firing.Status, firing.Code, firing.Message = definition.Skipped, "NoRunStarted", whySkipped(f.Trigger)
		}
		tx.change.AddFiring(firing)
		tx.then(func() { r.NoteFiring(firing) })
		if f.Held {
			r.startAll(tx, f, firing.ID, origin, seeds)
		} else {
			r.enqueueBatch(tx, f, firing.ID, origin, seeds)
		}
		return &Receipt{ID: firing.ID, Runs: len(seeds), Fault: fault, ClientTrackingID: cmp.Or(origin.ClientTrackingID, firing.ID.Name())}
	}
	origin.ClientTrackingID = cmp.Or(seeds[0].ClientTrackingID, origin.ClientTrackingID)
	x := r.create(tx, w, origin)
	x.row.Lineage = f.lineage
	x.engine.AdoptXML(f.Parsed)
	x.engine.Begin(f.Trigger, seeds[0].Outputs, origin)
	receipt := x.receipt()
	if origin.Caller == engine.Connected {
		receipt.answer = make(chan *engine.Response, 1)
		r.mu.Lock()
		r.callers[x.id] = receipt.answer
		r.mu.Unlock()
	}
	// A large trigger has filled a row already. Committing that first frees it before the run makes more.
	x.charged = x.journal.Pending() // Whoever fired has taken for it.
	if eager && x.journal.Seq() == 0 {
		x.step(tx, nil)
	} else {
		x.save(tx, false)
	}
	return receipt
}

// NoteRefusal adds to a trigger's history a request that was turned down before it could fire.
func (r *Runner) NoteRefusal(w *definition.Workflow, t *definition.Trigger, fault engine.Fault) {
	if t.Secrecy.Any() {
		fault.Message = "" // It may quote the request.
	}
	var change store.Change
	firing := store.Firing{ID: r.NewID(), Workflow: w.Name, Trigger: t.Name, Status: definition.Failed, Code: fault.Code, Message: fault.Message}
	change.AddFiring(firing)
	r.NoteFiring(firing)
	r.report("noting a refused request", r.store.Commit(&change))
}

func whySkipped(t *definition.Trigger) string {
	switch {
	case t.SplitOn == nil:
		return "The trigger's conditions were not met."
	case len(t.Conditions) == 0:
		return "splitOn gave no items."
	}
	return "splitOn gave no item that meets the trigger's conditions."
}

// create makes a run that tx will store. The caller begins it, and then steps or saves it.
func (r *Runner) create(tx *txn, w *definition.Workflow, origin engine.Origin) *run {
	now := time.Now()
	x := &run{runner: r, id: r.ids.Next(now), driving: true, memory: r.memory.Claim(), journal: journal.NewWriter(w, r.key)}
	x.attach(w)
	x.engine.SetTime(now)
	x.row = store.Run{ID: x.id, Workflow: w.Name, Version: w.Version, ClientTrackingID: origin.ClientTrackingID, Status: definition.Running}
	if parent, ok := store.ParseName(origin.Parent); ok {
		x.row.Parent = parent
	}
	if limit(x.flow.latest.Load()) > 0 {
		x.row.Status = definition.Waiting
		tx.then(func() { r.openGate(x.flow) })
	}
	tx.born = append(tx.born, x)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.live[x.id] = x
	return x
}

func (x *run) receipt() *Receipt {
	return &Receipt{ID: x.id, Single: true, Runs: 1, ClientTrackingID: x.engine.ClientTrackingID()}
}

// triggerHost serves a trigger's own expressions, which belong to no run.
type triggerHost struct {
	runner   *Runner
	workflow *definition.Workflow
	trigger  *definition.Trigger
	// memory is nil for the inputs of a poll or subscription, which read no body.
	memory *budget.Claim
}

func (triggerHost) Record(*engine.Record) {}
func (triggerHost) Random() uint64        { return rand.Uint64() }
func (triggerHost) CallerWaiting() bool   { return false }
func (h triggerHost) CallbackURL(*engine.Address) string {
	return h.runner.TriggerURL(h.workflow, h.trigger).String()
}

// TriggerEnv returns what a trigger's inputs are evaluated in. outputs is what trigger() shows.
func (r *Runner) TriggerEnv(w *definition.Workflow, t *definition.Trigger, outputs value.Value) expr.Env {
	return engine.TriggerEnv(w, t, outputs, time.Now(), triggerHost{r, w, t, nil})
}
