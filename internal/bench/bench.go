// Package bench measures how many whole order lives a server carries, and how
// soon a paid order reaches its store. A life is create, pay, push received,
// accepted, ready, completed.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"orderhub/internal/client"
)

const (
	steadyRate   = 200 // lives a second while latency is taken
	unpaidEvery  = 10  // one more order for this many lives is left to time out
	offlineEvery = 4   // one more order for this many lives, so a fifth, goes to an offline store
	stallAfter   = 60 * time.Second
)

// Target is the server to measure. It must run on this machine, because its
// pushes are received on loopback.
type Target struct {
	URL        string
	AdminToken string
	IntakeURL  string // the queue entrance, for Options.Queue
	PIDs       []int  // the server's processes; their descendants count too
	LoginLink  string // logs in to the status page, for Options.Pages and Options.Reads
	// Restart stops the server and starts it again, for Options.Deadlines.
	Restart func(context.Context) (pids []int, took time.Duration, err error)
}

// Options shape the load.
type Options struct {
	Duration    time.Duration `default:"15s" help:"How long to run at full load. Memory is sampled throughout."`
	Lives       int           `help:"Run this many lives at full load instead of for a duration."`
	Warmup      time.Duration `default:"2s" help:"Full load that is not measured, before the rest."`
	Latency     time.Duration `default:"10s" help:"How long to take latency at 200 orders a second; 0s skips it."`
	Idle        time.Duration `placeholder:"30s" help:"First take the server's CPU for this long with no orders; with --feed the stores are waiting."`
	Stores      int           `default:"50" help:"Number of working stores."`
	Offline     int           `help:"Number of further stores that never take a push, and get a fifth of the orders."`
	Connections int           `default:"64" help:"Number of app connections, and of store connections."`
	Feed        bool          `help:"Stores read the feed instead of being pushed to."`
	Queue       bool          `help:"The app places and pays through the queue entrance."`
	Pages       int           `placeholder:"N" help:"Keep this many status pages open meanwhile."`
	Reads       bool          `help:"Also time look-ups, lists, searches and the export of every order."`
	Deadlines   int           `placeholder:"N" help:"Also restart with this many unpaid orders, which then come due together."`
}

// Validate names the first option that makes no sense.
func (o Options) Validate() error {
	switch {
	case o.Stores < 1 || o.Connections < 1:
		return errors.New("--stores and --connections must be at least 1")
	case o.Offline < 0 || o.Lives < 0 || o.Warmup < 0 || o.Latency < 0 || o.Deadlines < 0 || o.Pages < 0:
		return errors.New("--offline, --lives, --warmup, --latency, --deadlines and --pages may not be negative")
	case o.Duration <= 0 && o.Lives == 0:
		return errors.New("--duration must be above zero")
	}
	return nil
}

// run is the state of one benchmark.
type run struct {
	Options
	target   Target
	admin    *client.Client
	viewer   *client.Client // of the status page, if the target has one
	progress io.Writer
	fail     context.CancelCauseFunc // the first fault ends the run

	appToken string
	stores   []store // the working ones, then the offline ones
	ledger   *ledger
	arrived  chan arrival // orders that have reached their store
}

// Run measures the target, and fails unless every order ends as it should.
func Run(ctx context.Context, target Target, opts Options, progress io.Writer) (Result, error) {
	if err := opts.Validate(); err != nil {
		return Result{}, err
	}
	if opts.Deadlines > 0 && target.Restart == nil || opts.Pages > 0 && target.LoginLink == "" {
		return Result{}, errors.New("--deadlines and --pages do not work on another server")
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	r := &run{
		Options: opts, target: target, progress: progress, fail: fail,
		admin:  client.New(target.URL, target.AdminToken),
		stores: make([]store, opts.Stores+opts.Offline),
		ledger: newLedger(),
	}
	r.arrived = make(chan arrival, r.window())
	result, err := r.measure(ctx)
	if cause := context.Cause(ctx); cause != nil {
		return Result{}, cause
	}
	return result, err
}

// window bounds the lives under way. Without it the app would run ahead of the
// stores, and the figure would be that of filling a backlog.
func (r *run) window() int { return 8 * r.Connections }

func (r *run) measure(ctx context.Context) (Result, error) {
	if err := r.setUp(ctx); err != nil {
		return Result{}, fmt.Errorf("set up the stores and the app: %w", err)
	}
	if err := r.openPages(ctx); err != nil {
		return Result{}, fmt.Errorf("open the status page: %w", err)
	}
	result := Result{Stores: r.Stores, OfflineStores: r.Offline, Feed: r.Feed, Queue: r.Queue}
	result.IdleMemoryMB = readUsage(r.target.PIDs).memoryMB
	if r.Idle > 0 {
		before := readUsage(r.target.PIDs).serverCPU
		if err := sleep(ctx, r.Idle); err != nil {
			return Result{}, err
		}
		result.IdleCPUPercent = 100 * (readUsage(r.target.PIDs).serverCPU - before).Seconds() / r.Idle.Seconds()
	}

	if r.Warmup > 0 {
		if _, err := r.load(ctx, phase{name: "warm-up", duration: r.Warmup}); err != nil {
			return Result{}, err
		}
	}
	full, err := r.load(ctx, phase{name: "full load", duration: r.Duration, lives: r.Lives})
	if err != nil {
		return Result{}, err
	}
	result.setThroughput(full)
	// Checking now also lets the last timeouts pass before latency is taken.
	if err := r.check(ctx, &result); err != nil {
		return Result{}, err
	}

	if r.Latency > 0 {
		steady, err := r.load(ctx, phase{name: "steady load", duration: r.Latency, rate: steadyRate})
		if err != nil {
			return Result{}, err
		}
		result.PushP50MS = percentileMS(steady.latencies, 50)
		result.PushP99MS = percentileMS(steady.latencies, 99)
		if err := r.check(ctx, &result); err != nil {
			return Result{}, err
		}
	}
	if r.Reads {
		if result.Reads, err = r.timeReads(ctx); err != nil {
			return Result{}, err
		}
	}
	if r.Deadlines > 0 {
		if result.Deadlines, err = r.timeDeadlines(ctx); err != nil {
			return Result{}, err
		}
		err = r.check(ctx, &result)
	}
	return result, err
}

func (r *run) say(format string, args ...any) {
	_, _ = fmt.Fprintf(r.progress, format+"\n", args...)
}

// sleep waits for d, or until ctx ends.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
