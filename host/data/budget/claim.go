package budget

import (
	"context"
	"sync/atomic"
	"time"
)

// tiny is the size up to which a claim takes no lock and gets no promise.
const tiny = 64 << 10

// roundsAlone is how many attempts to free memory must fail before a claim that is alone is too large.
const roundsAlone = 2

// hurriedRounds is how many attempts are made for the leader without a rest between them.
const hurriedRounds = 6

const (
	// leaderLease is how long a leader that takes nothing keeps its place. It may be waiting for a slow client.
	leaderLease = 2 * time.Second
	// leaderPatience is how long Take waits as a leader that is stuck. All other large work waits behind it,
	// and what it waits for may be its own run, which holds its memory until the call has ended.
	leaderPatience = 10 * time.Second
	// underWayPatience is how long a part of work that has begun waits, unless its context ends first.
	underWayPatience = 2 * time.Minute
)

// Claim is one piece of work's use of the budget: a request, a run, a call or a read of history.
// It is safe for concurrent use. A nil Claim is never refused.
type Claim struct {
	budget *Budget
	// size is what the work has taken or said that it holds.
	size atomic.Int64
	// listed is true while the budget may have a promise for the claim, or have it as its leader.
	listed   atomic.Bool
	large    atomic.Bool
	underWay bool
	// patience bounds each wait, unless it is 0.
	patience time.Duration

	// These belong to Budget.mu.
	promised int64
	// stuck says that collecting garbage and dropping caches have not ended its wait.
	waiting, stuck bool
}

// Claim returns a claim for new work, which becomes large only while the budget is not crowded. Close it when the work ends.
func (b *Budget) Claim() *Claim { return b.ClaimWithin(0) }

// ClaimWithin is Claim for work that waits no longer than patience at a time.
func (b *Budget) ClaimWithin(patience time.Duration) *Claim {
	if b == nil {
		return nil
	}
	return &Claim{budget: b, patience: patience}
}

// UnderWay returns a claim for a part of work that has begun, such as a run's call. It goes before new work.
func (b *Budget) UnderWay() *Claim {
	if b == nil {
		return nil
	}
	return &Claim{budget: b, underWay: true, patience: underWayPatience}
}

// Take waits until n more bytes may be allocated. What the claim took before counts as allocated by now.
// It returns ErrBusy when it has waited long enough or is InTheWay, and ErrTooLarge when waiting cannot help.
func (c *Claim) Take(ctx context.Context, n int64) error {
	if c == nil {
		return nil
	}
	return c.TakeWithin(ctx, n, c.patience)
}

// TakeWithin is Take that waits no longer than patience, unless that is 0.
func (c *Claim) TakeWithin(ctx context.Context, n int64, patience time.Duration) error {
	var began, stuckSince time.Time
	return c.TakeUnless(n, func() error {
		if began.IsZero() {
			began = time.Now()
		}
		if !c.leadsStuck() || stuckSince.IsZero() {
			stuckSince = time.Now()
		}
		if ctx.Err() != nil || patience > 0 && time.Since(began) > patience || time.Since(stuckSince) > leaderPatience || c.InTheWay() {
			return ErrBusy
		}
		return nil
	})
}

// TakeUnless is Take for work that has its own reasons to give up. While it waits it calls
// giveUp several times a second, and returns the first error of that.
func (c *Claim) TakeUnless(n int64, giveUp func() error) error {
	if c == nil {
		return nil
	}
	b := c.budget
	if c.size.Load()+n <= tiny && !b.isFull() {
		c.grow(n)
		return nil
	}
	if n > b.part(leaderPercent) {
		return b.tooLarge()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	c.listed.Store(true)
	c.promise(0)
	defer func() { c.waiting, c.stuck = false, false }()
	for rounds, failedAlone := 0, 0; !c.fits(n); rounds++ {
		if failedAlone == roundsAlone {
			return b.tooLarge()
		}
		// The first round finds out whether it was only garbage that stood in the way.
		r := b.nextRound()
		r.thorough = r.thorough || rounds > 0
		c.waiting, c.stuck = true, rounds > 1
		// Everyone waits for the leader, and small work should not wait at all.
		if rounds < hurriedRounds && b.leader == c || rounds == 0 && c.size.Load()+n <= b.Small() {
			r.hurry()
		}
		b.mu.Unlock()
		err := await(r, giveUp)
		b.mu.Lock()
		if err != nil {
			return err
		}
		failedAlone++
		if !r.exhausted || b.leader != c || !c.alone(n) {
			failedAlone = 0
		}
	}
	c.promise(n)
	c.grow(n)
	return nil
}

func await(r *round, giveUp func() error) error {
	for {
		if err := giveUp(); err != nil {
			return err
		}
		select {
		case <-r.done:
			return nil
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// fits reports whether the claim may have n more bytes now. It makes the claim the leader when that is what it needs.
func (c *Claim) fits(n int64) bool {
	b, size := c.budget, c.size.Load()
	used := b.gauge.InUse() + b.promised
	if size+n <= b.Small() {
		return used+n <= b.part(smallPercent)
	}
	if b.leader == c {
		b.ledAt = time.Now()
	} else if b.leader != nil && !b.leader.waiting && time.Since(b.ledAt) > leaderLease {
		b.leader = nil
	}
	leaderWaits := b.leader != nil && b.leader != c && b.leader.waiting
	starting := !c.underWay && size <= b.Small() && b.leader != c
	if starting && (leaderWaits || used > b.part(admitPercent) && !c.alone(n)) {
		return false
	}
	if used+n <= b.part(sharedPercent) {
		return true
	}
	roomToLead := used+n <= b.part(leaderPercent)
	// A leader that is stuck gives way to one that can go on, and so can finish and free its memory.
	if b.leader == nil || leaderWaits && b.leader.stuck && roomToLead {
		b.leader, b.ledAt = c, time.Now()
	}
	return b.leader == c && roomToLead
}

// alone reports whether all other work is too small to be worth waiting for, when the claim wants n more.
func (c *Claim) alone(n int64) bool {
	b, size, others := c.budget, c.size.Load(), c.budget.large.Load()
	if c.large.Load() {
		others--
	}
	return others == 0 && b.claimed.Load()-size <= max(size+n, b.Limit()/8)
}

// InTheWay reports whether the leader is waiting for memory that this claim holds. Work that can be
// dropped and taken up again later should then be.
func (c *Claim) InTheWay() bool {
	if c == nil {
		return false
	}
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.leader != nil && b.leader != c && b.leader.stuck && c.large.Load()
}

func (c *Claim) leadsStuck() bool {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.leader == c && c.stuck
}

func (c *Claim) promise(n int64) {
	c.budget.promised += n - c.promised
	c.promised = n
}

func (c *Claim) grow(n int64) {
	// Most claims never take anything, and every core would write to the same count.
	if n == 0 {
		return
	}
	b := c.budget
	b.claimed.Add(n)
	large := c.size.Add(n) > b.Small()
	switch was := c.large.Swap(large); {
	case large && !was:
		b.large.Add(1)
	case was && !large:
		b.large.Add(-1)
	}
}

// Hold says that the work has allocated all that it took, and keeps about n bytes. Call it before a long wait.
func (c *Claim) Hold(n int64) {
	if c == nil {
		return
	}
	b := c.budget
	c.grow(n - c.size.Load())
	if !c.listed.Swap(false) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	c.promise(0)
	if b.leader == c {
		b.leader = nil
	}
}

// Close ends the work. The claim can be used again.
func (c *Claim) Close() { c.Hold(0) }

type claimKey struct{}

// With returns a context that carries a claim to the code that does the work.
func With(ctx context.Context, c *Claim) context.Context {
	return context.WithValue(ctx, claimKey{}, c)
}

// From returns the claim that a context carries, or nil.
func From(ctx context.Context) *Claim {
	c, _ := ctx.Value(claimKey{}).(*Claim)
	return c
}
