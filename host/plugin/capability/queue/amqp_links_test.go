package queue

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestALinkThatCannotAttachHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l links[string, int]
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		go func() {
			_, _ = l.get(ctx, "stuck", func() (*int, error) { <-t.Context().Done(); return nil, ctx.Err() })
		}()
		synctest.Wait()
		attached, began := 0, time.Now()
		attach := func() (*int, error) { attached++; return new(attached), nil }
		first, _ := l.get(ctx, "orders", attach)
		again, _ := l.get(ctx, "orders", attach)
		l.forget("orders", first)
		anew, _ := l.get(ctx, "orders", attach)
		if first != again || *anew != 2 || time.Since(began) != 0 {
			t.Errorf("got links %d, %d and %d after %v", *first, *again, *anew, time.Since(began))
		}
		if _, err := l.get(ctx, "stuck", attach); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a second caller of the stuck link got %v", err)
		}
	})
}
