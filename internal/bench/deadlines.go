package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"orderhub/internal/client"
	"orderhub/internal/config"
)

// slowestPlacing is the rate, in orders a second, that placing the unpaid orders is given time for.
const slowestPlacing = 2000

// Deadlines is how a server bears many open orders, and their all coming due at once.
type Deadlines struct {
	Orders       int     `json:"orders"`
	StartSeconds float64 `json:"start_to_ready_seconds"`
	Seconds      float64 `json:"seconds_to_cancel_all"`
	PushP99MS    float64 `json:"pay_to_push_p99_ms"`
	PushMaxMS    float64 `json:"pay_to_push_max_ms"`
	PeakMemoryMB float64 `json:"peak_memory_mb"`
}

func (r *run) timeDeadlines(ctx context.Context) (Deadlines, error) {
	// The time lies past the grace that follows the restart, so that the orders are due when they say.
	due := time.Now().Add(config.Default().Orders.StartupGrace + 5*time.Second + time.Duration(r.Deadlines)*time.Second/slowestPlacing)
	if err := r.placeUnpaid(ctx, due); err != nil {
		return Deadlines{}, err
	}
	newest, err := r.newestCursor(ctx)
	if err != nil {
		return Deadlines{}, err
	}
	pids, startup, err := r.target.Restart(ctx)
	if err != nil {
		return Deadlines{}, err
	}
	r.target.PIDs = pids
	r.say("restarted; they are due in %.0f s", time.Until(due).Seconds())
	if err := sleep(ctx, time.Until(due)); err != nil {
		return Deadlines{}, err
	}

	over := make(chan struct{})
	var took time.Duration
	go func() {
		defer close(over)
		if err := r.awaitCancelled(ctx, newest+1); err != nil {
			r.fail(err)
		}
		took = time.Since(due)
	}()
	steady, err := r.load(ctx, phase{name: "steady load among the deadlines", rate: steadyRate, over: over})
	if err != nil {
		return Deadlines{}, err
	}
	return Deadlines{
		Orders: r.Deadlines, StartSeconds: startup.Seconds(), Seconds: took.Seconds(), PeakMemoryMB: steady.peakMB,
		PushP99MS: percentileMS(steady.latencies, 99), PushMaxMS: percentileMS(steady.latencies, 100),
	}, nil
}

func (r *run) placeUnpaid(ctx context.Context, due time.Time) error {
	r.say("placing %d unpaid orders", r.Deadlines)
	var placed atomic.Int64
	apps, ctx := errgroup.WithContext(ctx)
	for range r.Connections {
		apps.Go(func() error {
			c, err := dial(ctx, r.target.URL)
			if err != nil {
				return err
			}
			defer c.close()
			for err == nil && placed.Add(1) <= int64(r.Deadlines) {
				p := newPlan(timesOut, rand.IntN(r.Stores))
				p.within = time.Until(due).Round(time.Millisecond)
				err = httpEntrance{c, r.appToken}.create(p.id, p.appendOrder(nil, r.stores[p.store].id))
				r.ledger.add(p)
			}
			return err
		})
	}
	return apps.Wait()
}

// awaitCancelled returns once no order that is listed after a cursor is unpaid.
func (r *run) awaitCancelled(ctx context.Context, cursor int) error {
	path := fmt.Sprintf("/v1/orders?status=unpaid&limit=1&cursor=%d", cursor)
	for {
		page, err := client.Call[client.Page[client.Order]](ctx, r.admin, http.MethodGet, path, nil)
		if err != nil || len(page.Items) == 0 {
			return err
		}
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}
