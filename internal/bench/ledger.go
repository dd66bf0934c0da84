package bench

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"orderhub/internal/client"
)

// ledger remembers every order placed, to hold the server to it.
type ledger struct {
	start time.Time
	seed  maphash.Seed

	mu        sync.Mutex
	entries   map[orderID]entry
	unchecked []plan
}

type entry struct {
	store   int32
	fate    fate
	arrived bool
	paySent time.Duration // since start
	event   uint64        // hash of the id that it arrived under
}

// arrival is a paid order that has reached its store.
type arrival struct {
	id           orderID
	store        int
	sincePayment time.Duration
}

func newLedger() *ledger {
	return &ledger{start: time.Now(), seed: maphash.MakeSeed(), entries: map[orderID]entry{}}
}

// add records a placed order, just before its payment is sent.
func (l *ledger) add(p plan) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unchecked = append(l.unchecked, p)
	l.entries[p.id] = entry{store: int32(p.store), fate: p.fate, paySent: time.Since(l.start)}
}

// arrive records an order.paid event, and reports whether it is the order's first.
func (l *ledger) arrive(id orderID, store int, eventID []byte) (a arrival, first bool, err error) {
	now, event := time.Since(l.start), maphash.Bytes(l.seed, eventID)
	l.mu.Lock()
	defer l.mu.Unlock()
	e, known := l.entries[id]
	switch {
	case !known: // left by an earlier run on the same data
		return a, false, nil
	case e.fate != completes || int(e.store) != store:
		return a, false, errors.New("it reached a store that should not get it")
	case len(eventID) == 0 || e.arrived && e.event != event:
		return a, false, errors.New("it did not come under one event id")
	case e.arrived:
		return a, false, nil
	}
	e.arrived, e.event = true, event
	l.entries[id] = e
	return arrival{id: id, store: store, sincePayment: now - e.paySent}, true, nil
}

func (l *ledger) takeUnchecked() []plan {
	l.mu.Lock()
	defer l.mu.Unlock()
	plans := l.unchecked
	l.unchecked = nil
	return plans
}

// check reads back every order placed since the last check, and counts it in result.
func (r *run) check(ctx context.Context, result *Result) error {
	plans := r.ledger.takeUnchecked()
	r.say("reading back %d orders", len(plans))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for _, p := range plans {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error { return r.checkOrder(groupCtx, p) })
		switch p.fate {
		case completes:
			result.Checked.Completed++
		case timesOut:
			result.Checked.TimedOut++
		case waitsForOfflineStore:
			result.Checked.Offline++
		}
	}
	return errors.Join(group.Wait(), ctx.Err())
}

// checkOrder waits where the server may still be due to act: on a deadline, or
// on a message in the queue entrance.
func (r *run) checkOrder(ctx context.Context, p plan) error {
	for giveUp := time.Now().Add(stallAfter); ; {
		o, err := r.admin.Order(ctx, p.id.String())
		problem, refused := errors.AsType[*client.Problem](err)
		queued := r.Queue && refused && problem.Status == http.StatusNotFound
		pending := queued || p.fate == timesOut && o.Status == client.Unpaid
		if pending && time.Now().Before(giveUp) {
			if err := sleep(ctx, 100*time.Millisecond); err != nil {
				return err
			}
			continue
		}
		if err == nil && !p.endedAs(o) {
			err = fmt.Errorf("order %s ended wrongly: status %s, cancel reason %q, total %s, %d payments, pickup number %d",
				p.id, o.Status, o.CancelReason, o.Total, len(o.Payments), o.PickupNumber)
		}
		return err
	}
}

func (p plan) endedAs(o client.Order) bool {
	if o.Total != baskets[p.basket].total {
		return false
	}
	paid := len(o.Payments) == 1 && o.PickupNumber > 0
	switch p.fate {
	case timesOut:
		return o.Status == client.Cancelled && o.CancelReason == "payment_timeout" && len(o.Payments) == 0
	case waitsForOfflineStore:
		return paid && (o.Status == client.Paid || o.CancelReason == "undelivered")
	default:
		return paid && o.Status == client.Completed
	}
}
