package faults

import (
	"context"
	"flag"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
)

var (
	seedFlag   = flag.Uint64("seed", 1, "decides the orders, and after which of them the faults come")
	ordersFlag = flag.Int("orders", 1000, "orders in the fault run")
	killsFlag  = flag.Int("kills", 12, "times that the hub is killed")
	cutsFlag   = flag.Int("cuts", -1, "power cuts, which need Linux, root and a loop device; by default 4 where they can be made")
)

const (
	customers = 160 // orders under way at once
	patience  = time.Minute
)

func TestThePromisesHoldUnderFaults(t *testing.T) {
	t.Parallel()
	broken := faultRun(t, program(t))
	for _, p := range slices.Sorted(maps.Keys(broken)) {
		t.Errorf("promise %s is broken %d times:\n%s", p, len(broken[p]), strings.Join(broken[p][:min(10, len(broken[p]))], "\n"))
	}
}

// run is one hub with its apps and stores.
type run struct {
	verdict
	t       *testing.T
	ctx     context.Context
	hq      *hubtest.HQ
	disk    *image // nil where there are no power cuts
	clients map[string]*client.Client
	queue   *hubtest.Queue
	stories []*story

	diceLock sync.Mutex
	dice     *rand.Rand

	down    sync.RWMutex // held while the hub is away
	alive   context.Context
	endLife context.CancelFunc

	calm, unblocked       atomic.Bool
	busy, events, repeats atomic.Int64
}

// faultRun puts a program through the faults that the flags ask for, and returns the promises that it broke.
func faultRun(t *testing.T, program string) map[promise][]string {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	dice := rand.New(rand.NewPCG(*seedFlag, 0))
	r := &run{
		verdict: verdict{broken: map[promise][]string{}}, t: t, ctx: ctx,
		clients: map[string]*client.Client{}, dice: rand.New(rand.NewPCG(*seedFlag, 1)),
	}
	for n := range *ordersFlag {
		r.stories = append(r.stories, newStory(newPlan(n, dice), &r.verdict))
	}
	cuts := r.mountDisk()
	r.open(program)

	faults := map[int][]func(){}
	for i := range *killsFlag + cuts {
		fault := r.kill
		if i < cuts {
			fault = r.cutPower
		}
		before := dice.IntN(len(r.stories))
		faults[before] = append(faults[before], fault)
	}
	began := time.Now()
	r.serveCustomers(faults)
	r.settle()
	taken, paidBack := r.check()
	t.Logf("seed %d: %d orders, %d kills, %d power cuts, %d repeated calls and %d deliveries in %s; %s taken, %s paid back",
		*seedFlag, len(r.stories), *killsFlag, cuts, r.repeats.Load(), r.events.Load(), time.Since(began).Round(time.Second), taken, paidBack)

	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.broken)
}

// mountDisk returns how many power cuts there will be.
func (r *run) mountDisk() (cuts int) {
	if *cutsFlag == 0 {
		return 0
	}
	var err error
	switch r.disk, err = mountImage(r.t, 1<<30+int64(len(r.stories))*20<<10); {
	case *cutsFlag > 0:
		hubtest.Check(r.t, err)
		return *cutsFlag
	case err != nil:
		r.t.Logf("this run has kills but NO POWER CUTS: %v", err)
		return 0
	}
	return 4
}

// open starts the hub, and its apps and stores.
func (r *run) open(program string) {
	t := r.t
	// However slow the machine, nothing is cancelled or given up but by a limit that a plan sets.
	r.hq = hubtest.Prepare(t, "intake.listen: "+hubtest.FreeAddress(t), "log.level: warn",
		"delivery.timeout: 300ms", "delivery.backoff: [10ms, 30ms, 100ms, 500ms]", "delivery.offline_after: 24h",
		"orders.accept_within: 2s", "orders.pay_within: 24h", "orders.hold_for: 24h", "orders.deliver_within: 0s")
	if r.disk != nil {
		r.hq.Set("data_dir: " + filepath.Join(r.disk.dir, "data"))
	}
	r.hq.Program = program
	r.hq.Admin.HTTP = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4 * customers}}
	r.start()

	for _, id := range slices.Concat(pushStores, []string{closedStore, pushApp, queueApp}) {
		routes := http.NewServeMux()
		server := httptest.NewServer(routes)
		t.Cleanup(func() {
			server.CloseClientConnections()
			server.Close()
		})
		var party *hubtest.Party
		if slices.Contains(apps, id) {
			party = r.hq.AddApp(id, client.AppSettings{PushURL: &server.URL})
		} else {
			party = r.hq.AddStore(id, client.StoreSettings{PushURL: &server.URL})
		}
		routes.Handle("/", hubtest.Must(client.Receiver(party.Secret, r.pushed(id)))(t))
		r.clients[id] = party.Client
	}
	r.clients[feedApp] = r.hq.AddApp(feedApp, client.AppSettings{Receiver: "pull"}).Client
	for _, id := range pullStores {
		r.clients[id] = r.hq.PullStore(id).Client
	}
	// A clean stop puts the setup beyond loss, so that even a hub that syncs nothing lives to meet the checker.
	r.outage(r.hq.Stop, func() {})
	for _, id := range slices.Concat(pullStores, []string{feedApp}) {
		go r.readFeed(id)
	}

	r.queue = hubtest.DialQueue(t, r.hq.QueueURL(), queueApp, nats.UserInfo(queueApp, r.clients[queueApp].Token),
		nats.ReconnectWait(10*time.Millisecond), nats.ReconnectJitter(0, 0), nats.IgnoreAuthErrorAbort(),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})) // by default it prints each lost connection
}

// life waits until the hub runs, and ends with that process. It spares clients a
// long wait for an answer that cannot come, and a busy loop while the hub is away.
func (r *run) life() context.Context {
	r.down.RLock()
	defer r.down.RUnlock()
	return r.alive
}

func (r *run) start() {
	r.hq.Start()
	r.alive, r.endLife = context.WithCancel(r.ctx)
}

// outage ends the hub, does something while it is away, and starts it again.
func (r *run) outage(end, meanwhile func()) {
	end()
	r.down.Lock()
	defer r.down.Unlock()
	time.AfterFunc(20*time.Millisecond, r.endLife) // answers that are on their way still count
	meanwhile()
	r.start()
}

// kill now and then strikes a second time, while the hub recovers from the first.
func (r *run) kill() {
	r.outage(r.hq.Kill, func() {
		if r.mischief(10) {
			hubtest.Check(r.t, r.hq.Spawn())
			time.Sleep(rand.N(100 * time.Millisecond))
			r.hq.Kill()
		}
	})
}

// cutPower loses all that the hub has written and not synced. The signal goes first, as no
// process outlives a real cut: ext4 can report success for an fsync that its shutdown has
// overtaken. The disk does not wait for the process to end, so a sync under way is cut short.
func (r *run) cutPower() {
	hubtest.Check(r.t, hubtest.Must(os.FindProcess(r.hq.PID()))(r.t).Kill())
	hubtest.Check(r.t, r.disk.cutPower())
	r.outage(r.hq.Kill, func() { hubtest.Check(r.t, r.disk.remount()) })
}

// serveCustomers sets off each order, and before it the faults that are listed under its number.
func (r *run) serveCustomers(faults map[int][]func()) {
	places, reported := make(chan struct{}, customers), time.Now()
	for n, s := range r.stories {
		for _, fault := range faults[n] {
			time.Sleep(rand.N(10 * time.Millisecond))
			fault()
		}
		select {
		case places <- struct{}{}:
		case <-time.After(patience):
			r.t.Fatalf("the hub has answered no customer for %s", patience)
		}
		r.follow(func() {
			defer func() { <-places }()
			r.trade(s)
		})
		if time.Since(reported) > 30*time.Second {
			reported = time.Now()
			r.t.Logf("at order %d", n)
		}
	}
}

// settle ends the mischief, and lets the hub finish: first all but the blocked orders, then those.
func (r *run) settle() {
	r.calm.Store(true)
	r.outage(r.hq.Stop, func() {}) // what a feed's reader has dropped would otherwise take 30 s to come again

	stuck := 0
	for _, s := range r.stories {
		if s.fate == blocked {
			stuck++
		}
	}
	if left := r.awaitRest(stuck); left != 0 {
		r.breach(inOrderUnblocked, "while %d orders were blocked, %d other pieces of work stayed undone", stuck, left)
	}
	r.unblocked.Store(true)
	if left := r.awaitRest(0); left != 0 {
		r.breach(nothingDropped, "%d pieces of work stayed undone", left)
	}
}

// awaitRest returns 0 once nothing is left to do but so many messages, or else how much
// more is left when that has stopped changing. Work passes between the hub and its
// clients, so it takes a few looks in a row to be sure.
func (r *run) awaitRest(messages int) (left int) {
	for restful, changed := 0, time.Now(); restful < 5 && time.Since(changed) < patience; time.Sleep(20 * time.Millisecond) {
		before := left
		if left = max(0, r.workLeft()-messages) + int(r.busy.Load()); left != before {
			changed = time.Now()
		}
		if restful++; left > 0 {
			restful = 0
		}
	}
	return left
}

func (r *run) workLeft() int {
	status := hubtest.Must(client.Call[struct{ Queues []struct{ Depth int } }](r.ctx, r.hq.Admin, http.MethodGet, "/v1/status", nil))(r.t)
	left := 0
	for _, queue := range status.Queues {
		left += queue.Depth
	}
	for _, o := range hubtest.Must(r.hq.Admin.Orders(r.ctx, url.Values{"status": {client.Unpaid}}))(r.t) {
		if time.Until(o.PayBy) < time.Hour {
			left++
		}
	}
	return left
}
