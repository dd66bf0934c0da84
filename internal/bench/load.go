package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// phase is a stretch of load.
type phase struct {
	name     string
	duration time.Duration
	lives    int // if above zero, ends the phase instead of duration
	rate     int // lives a second; 0 is as many as the server takes
	// over, if given, ends the phase instead of duration, by being closed.
	over <-chan struct{}
}

func (p phase) isOver(lives int, elapsed time.Duration) bool {
	select {
	case <-p.over:
		return true
	default:
		return p.over == nil && (lives == p.lives || p.lives == 0 && elapsed >= p.duration)
	}
}

// tally is what a phase measured, from its first order until its last life ended.
type tally struct {
	lives                   int
	elapsed                 time.Duration
	serverCPU, generatorCPU time.Duration
	peakMB                  float64
	memoryMB                []float64       // one sample a second
	latencies               []time.Duration // only at a set rate
}

// traffic is a phase under way.
type traffic struct {
	*run
	phase
	plans    chan plan
	underWay chan struct{} // holds one element for each life that has begun and not ended
	ended    atomic.Int64

	mu        sync.Mutex
	latencies []time.Duration
}

// load runs one phase, and returns once all its lives have ended.
func (r *run) load(ctx context.Context, p phase) (tally, error) {
	t := &traffic{run: r, phase: p, plans: make(chan plan, r.Connections), underWay: make(chan struct{}, r.window())}
	var apps, others sync.WaitGroup
	ctx, stop := context.WithCancel(ctx)
	finish := func() { stop(); apps.Wait(); others.Wait() }
	defer finish()
	for range r.Connections {
		app, err := r.openEntrance(ctx)
		if err != nil {
			return tally{}, err
		}
		apps.Go(func() { defer app.close(); t.failWhileRunning(ctx, t.placeOrders(ctx, app)) })
		till, err := dial(ctx, r.target.URL)
		if err != nil {
			return tally{}, err
		}
		others.Go(func() { defer till.close(); t.failWhileRunning(ctx, t.makeOrders(ctx, till)) })
	}

	var memory []float64
	others.Go(func() { memory = t.watch(ctx) })
	before, start := readUsage(r.target.PIDs), time.Now()
	t.planOrders(ctx, start)
	apps.Wait()
	for range cap(t.underWay) { // owning every place means that no life is under way
		send(ctx, t.underWay, struct{}{})
	}
	elapsed, after := time.Since(start), readUsage(r.target.PIDs)
	if err := context.Cause(ctx); err != nil {
		return tally{}, err
	}
	finish()
	return tally{
		lives: int(t.ended.Load()), elapsed: elapsed, latencies: t.latencies,
		serverCPU: after.serverCPU - before.serverCPU, generatorCPU: after.ownCPU - before.ownCPU,
		memoryMB: append(memory, after.memoryMB), peakMB: after.peakMB,
	}, nil
}

// failWhileRunning leaves out the errors that come of ending the phase.
func (t *traffic) failWhileRunning(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		t.fail(err)
	}
}

// send reports whether v was sent before ctx ended.
func send[T any](ctx context.Context, ch chan<- T, v T) bool {
	select {
	case ch <- v:
		return true
	case <-ctx.Done():
		return false
	}
}

// planOrders decides which orders are placed and when, until the phase is over.
func (t *traffic) planOrders(ctx context.Context, start time.Time) {
	defer close(t.plans)
	for n := 1; send(ctx, t.underWay, struct{}{}); n++ {
		send(ctx, t.plans, newPlan(completes, rand.IntN(t.Stores)))
		if n%unpaidEvery == 0 {
			send(ctx, t.plans, newPlan(timesOut, rand.IntN(t.Stores)))
		}
		if t.Offline > 0 && n%offlineEvery == 0 {
			send(ctx, t.plans, newPlan(waitsForOfflineStore, t.Stores+rand.IntN(t.Offline)))
		}
		if t.isOver(n, time.Since(start)) {
			return
		}
		if t.rate > 0 {
			time.Sleep(time.Until(start.Add(time.Duration(n) * time.Second / time.Duration(t.rate))))
		}
	}
}

// placeOrders is one of the app's connections.
func (t *traffic) placeOrders(ctx context.Context, app entrance) error {
	var body []byte
	for {
		var p plan
		var more bool
		select {
		case p, more = <-t.plans:
		case <-ctx.Done():
		}
		if !more {
			return nil
		}
		body = p.appendOrder(body[:0], t.stores[p.store].id)
		if err := app.create(p.id, body); err != nil {
			return err
		}
		body = p.appendPayment(body[:0])
		t.ledger.add(p)
		if p.fate == completes {
			if err := app.pay(p.id, body); err != nil {
				return err
			}
		}
	}
}

// makeOrders is one of the stores' connections.
func (t *traffic) makeOrders(ctx context.Context, till *conn) error {
	for {
		var a arrival
		select {
		case a = <-t.arrived:
		case <-ctx.Done():
			return nil
		}
		path := "/v1/orders/" + a.id.String() + "/status"
		for _, report := range reports {
			if _, err := till.call(http.MethodPost, path, t.stores[a.store].token, report, "200"); err != nil {
				return err
			}
		}
		if t.rate > 0 {
			t.mu.Lock()
			t.latencies = append(t.latencies, a.sincePayment)
			t.mu.Unlock()
		}
		t.ended.Add(1)
		<-t.underWay
	}
}

// watch shows progress, samples the server's memory each second, and fails the
// run if it stands still.
func (t *traffic) watch(ctx context.Context) (memoryMB []float64) {
	const reportEvery = 5 // seconds
	t.say("%s", t.name)
	var seen, reported int64
	moved, reportedAt := time.Now(), time.Now()
	for sleep(ctx, time.Second) == nil {
		memoryMB = append(memoryMB, readUsage(t.target.PIDs).memoryMB)
		if ended := t.ended.Load(); ended > seen {
			seen, moved = ended, time.Now()
		} else if time.Since(moved) > stallAfter {
			t.fail(fmt.Errorf("no order was completed for %s, after %d that were", stallAfter, seen))
		}
		if len(memoryMB)%reportEvery == 0 {
			t.say("  %d lives, %.0f a second", seen, float64(seen-reported)/time.Since(reportedAt).Seconds())
			reported, reportedAt = seen, time.Now()
		}
	}
	return memoryMB
}
