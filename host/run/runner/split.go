package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/braidhost/braid/host/data/schedule"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/store"
)

// A splitOn batch is stored whole, in one commit, as a queue of chunks. A chunk leaves the queue
// in the commit that creates its runs, so each item gives exactly one run, and memory holds only
// the chunks in hand however large the batch is.
const (
	// SplitPrefix starts the topic of every chunk.
	SplitPrefix = "split/"
	chunkItems  = 32
	// ChunksAtOnce and chunkPace set the pace: the next chunk starts when an earlier one's runs have come
	// to rest or, as their time then goes to a slow backend and not to this machine, after chunkPace.
	ChunksAtOnce = 3
	chunkPace    = 50 * time.Millisecond
)

func (r *Runner) enqueueBatch(tx *txn, f *Firing, firing store.ID, origin engine.Origin, seeds []engine.Seed) {
	flow := r.flows.get(f.Workflow.Name)
	var chunks []store.ID
	for chunk := range slices.Chunk(seeds, chunkItems) {
		items := make([]value.Value, len(chunk))
		for i, seed := range chunk {
			items[i] = value.Obj("outputs", seed.Outputs, "tracking", cmp.Or(seed.ClientTrackingID, origin.ClientTrackingID))
		}
		clear(chunk) // A large batch then gives up its items as it is encoded.
		id := r.NewID()
		payload := r.SealHeld(tx.change, id, value.Obj("version", f.Workflow.Version, "trigger", f.Trigger.Name, "firing", int64(firing), "items", items,
			"traceparent", origin.Traceparent, "tracestate", origin.Tracestate, "parent", origin.Parent, "depth", int64(origin.Depth), "handling", origin.Handling,
			"family", int64(f.lineage.Family), "line", string(f.lineage.Line), "again", string(f.lineage.Again), "first", int64(len(chunks)*chunkItems)))
		chunks = append(chunks, id)
		tx.change.Enqueue(store.Item{ID: id, Topic: SplitPrefix + flow.name, Size: int64(len(chunk)), Payload: payload})
	}
	if len(seeds) > 0 {
		tx.then(func() { flow.backlog.Add(int64(len(seeds))) })
	}
	switch {
	case len(chunks) == 0:
	case r.options.Peers == nil:
		tx.then(func() { r.split(flow) })
	case limit(f.Workflow) > 0:
		// The gate lets runs through in the order in which they were made, so one node makes them all.
		r.options.Peers.Offer(tx.change, chunks[len(chunks)-1:], true)
	default:
		r.options.Peers.Offer(tx.change, chunks, false)
	}
}

// sweepBatches counts each workflow's queued items and, on one machine, takes up the batches that nothing is splitting.
func (r *Runner) sweepBatches(ctx context.Context) {
	topics, err := r.store.Topics(ctx, SplitPrefix)
	r.report("looking for batches", err)
	queued := map[*flow]int64{}
	for _, topic := range topics {
		f := r.flows.get(strings.TrimPrefix(topic.Name, SplitPrefix))
		queued[f] = topic.Size
		if r.options.Peers == nil {
			r.split(f)
		}
	}
	for f := range r.flows.all {
		f.backlog.Store(queued[f])
	}
}

// split turns a workflow's queued chunks into runs.
func (r *Runner) split(f *flow) {
	r.do(&f.splitter, func() {
		chunks := make(chan store.Item)
		ctx, stop := context.WithCancel(r.draining)
		defer stop()
		atOnce := ChunksAtOnce
		if limit(f.latest.Load()) > 0 {
			atOnce = 1 // The gate lets runs through in the order in which they were made.
		}
		var workers sync.WaitGroup
		for range atOnce {
			workers.Go(func() {
				for chunk := range chunks {
					if ctx.Err() != nil {
						continue
					}
					err := r.startChunk(r.draining, chunk)
					r.report("starting a batch's runs", err)
					if errors.Is(err, ErrUnavailable) {
						stop() // The other chunks would fare no better. The next sweep tries again.
					}
				}
			})
		}
		if err := r.feed(ctx, f, chunks); ctx.Err() == nil {
			r.report("reading a batch", err)
		}
		close(chunks)
		workers.Wait()
	})
}

func (r *Runner) feed(ctx context.Context, f *flow, chunks chan<- store.Item) error {
	for after := store.ID(0); ; {
		page, err := r.store.Items(ctx, SplitPrefix+f.name, after, 16)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, chunk := range page {
			if !r.roomForChunk(ctx, f) {
				return ctx.Err()
			}
			chunks <- chunk
			after = chunk.ID
		}
	}
}

// roomForChunk waits until a workflow may take a chunk, or ctx ends. A tenth of its allowance is left for new callers,
// and runs that would only wait for a slot are better left in the queue, where another node can take them.
// So are those that would wait for a plugin, which takes seconds to compile the first time.
func (r *Runner) roomForChunk(ctx context.Context, f *flow) bool {
	for (r.overloaded(f, 10) || r.slots.backedUp(f) || r.options.Plugins.Loading()) && schedule.Sleep(ctx, chunkPace) {
		continue
	}
	return ctx.Err() == nil
}

func (r *Runner) startChunk(ctx context.Context, chunk store.Item) error {
	payload, err := r.Unseal(chunk.Payload)
	if err != nil {
		return err
	}
	text := func(name string) string { return value.Text(value.Field(payload, name)) }
	w, err := r.Version(ctx, strings.TrimPrefix(chunk.Topic, SplitPrefix), text("version"))
	if err != nil {
		return err
	}
	trigger := w.Trigger(text("trigger"))
	if trigger == nil {
		return errors.New("a batch names a trigger that its workflow version lacks")
	}
	firing := store.ID(integer(payload, "firing"))
	origin := engine.Origin{
		Caller: engine.CallerOf(w, trigger, engine.NoCaller), History: firing.Name(), Parent: text("parent"),
		Traceparent: text("traceparent"), Tracestate: text("tracestate"),
		Depth: integer(payload, "depth"), Handling: value.Field(payload, "handling") == true,
	}
	items, _ := value.Field(payload, "items").([]value.Value)
	f := r.flows.get(w.Name)
	defer r.giveWay(ctx, f)()
	rested := newCountdown(len(items))
	tx := txn{change: &store.Change{}}
	tx.change.TakeIfQueued(chunk.ID)
	for i, item := range items {
		origin.ClientTrackingID = value.Text(value.Field(item, "tracking"))
		x := r.create(&tx, w, origin)
		x.row.Firing, x.row.Lineage, x.onRest = firing, itemLineage(payload, i), rested.tick
		x.engine.Begin(trigger, value.Field(item, "outputs"), origin)
		x.step(&tx, nil)
	}
	if err := r.store.Commit(tx.change); err != nil {
		tx.fail()
		return unavailable(err)
	}
	tx.succeed()
	f.backlog.Add(-chunk.Size)
	rested.wait(chunkPace)
	return nil
}
