package hub_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"orderhub/alert"
	"orderhub/internal/client"
	"orderhub/internal/db"
	"orderhub/internal/hubtest"
)

var queuedOrders = flag.Int("queued-orders", 120, "how many orders the tests publish while they kill the hub or a NATS server")

// flood is an app that publishes each order's create and payment twice, all shuffled.
type flood struct {
	orders  int
	acked   atomic.Int64
	allowed chan func() bool
	rest    []func() bool
	senders sync.WaitGroup
}

func newFlood(hq queuedHQ) *flood {
	f := &flood{orders: *queuedOrders}
	for i := range 2 * f.orders {
		id := fmt.Sprint("F-", i/2)
		f.rest = append(f.rest, func() bool { return hq.queue.Create(id, hq.shop.ID) }, func() bool { return hq.queue.Pay(id) })
	}
	rand.Shuffle(len(f.rest), func(i, j int) { f.rest[i], f.rest[j] = f.rest[j], f.rest[i] })
	f.allowed = make(chan func() bool, len(f.rest))
	for range 32 {
		f.senders.Go(func() {
			for send := range f.allowed {
				if !send() {
					return
				}
				f.acked.Add(1)
			}
		})
	}
	hq.T.Cleanup(func() { close(f.allowed); f.senders.Wait() })
	return f
}

// quarter publishes the next quarter of the messages, and calls midway while they are on their way.
func (f *flood) quarter(t *testing.T, midway func()) {
	t.Helper()
	before := f.acked.Load()
	for _, send := range f.rest[:f.orders] {
		f.allowed <- send
	}
	f.rest = f.rest[f.orders:]
	await := func(count int) {
		for acked := f.acked.Load(); acked < before+int64(count); acked = f.acked.Load() {
			hubtest.Await(t, "an ack", func() bool { return f.acked.Load() > acked })
		}
	}
	await(f.orders / 4)
	midway()
	await(f.orders)
}

// check finds each order paid once and pushed under one id, with nothing owed.
func (f *flood) check(hq queuedHQ) {
	t := hq.T
	t.Helper()
	hq.trade("last")
	numbers := map[int]bool{}
	for _, o := range hubtest.Must(hq.Admin.Orders(t.Context(), nil))(t) {
		if !strings.HasPrefix(o.ID, "F-") {
			continue
		}
		if o.Status != client.Paid || len(o.Payments) != 1 || len(o.Refunds) != 0 {
			t.Fatalf("got %+v", o)
		}
		numbers[o.PickupNumber] = true
	}
	hubtest.Equal(t, "orders, by pickup number", len(numbers), f.orders)
	events := map[string]string{}
	hubtest.Await(t, "every order to reach the store", func() bool {
		for _, push := range hq.shop.Taken("", "order.paid") {
			if strings.HasPrefix(push.Data.ID, "F-") {
				events[push.ID] = push.Data.ID
			}
		}
		return len(events) >= f.orders
	})
	hubtest.Equal(t, "event ids", len(events), f.orders)
	hubtest.Equal(t, "owed", hq.owed(), "")
	hubtest.Equal(t, "dead letters", len(hq.deadLetters()), 0)
	hubtest.Equal(t, "gaps", len(hq.OpenAlerts(alert.IntakeGap)), 0)
}

func TestRepeatedAndShuffledMessagesGiveEachOrderOnceThroughKills(t *testing.T) {
	t.Parallel()
	hq := queuedHQ{alertedHQ: startAlertedWith(t, hubtest.StartBinary, "intake.listen: "+hubtest.FreeAddress(t), "delivery.backoff: [1s, 15s]")}
	hq.shop, hq.queue = hq.PushStore("riverside"), hq.app.Queue()
	f := newFlood(hq)
	for range 4 {
		f.quarter(t, func() { hq.Kill(); hq.Start() })
	}
	f.check(hq)
}

func (hq queuedHQ) execute(statement string) {
	hq.T.Helper()
	hubtest.Check(hq.T, hq.Hub.DB.Write(func(tx *db.Tx) error { return tx.Exec(statement) }))
}

// jam has the database fail on the order "jam", and queues that order, until the returned function is called.
func (hq queuedHQ) jam() (mend func()) {
	hq.T.Helper()
	hq.execute("CREATE TRIGGER jam BEFORE INSERT ON orders WHEN NEW.id = 'jam' BEGIN SELECT RAISE(ABORT, 'jammed'); END")
	hq.queue.Create("jam", hq.shop.ID)
	return func() { hq.execute("DROP TRIGGER jam") }
}

func TestAnUnreadQueueAlertsAndHoldsBackDeadlines(t *testing.T) {
	t.Parallel()
	hq := startQueued(t, "alerts.backlog: 4", "orders.pay_within: 100ms", "orders.hold_for: 100ms")
	mend := hq.jam()
	hq.queue.Pay("paid")
	hq.queue.Create("early", hq.shop.ID)
	hq.queue.Create("late", hq.shop.ID)
	hq.queue.Pay("late")
	due := hq.app.PlaceUnpaid("paid", hq.shop.ID).PayBy
	hq.app.PlaceUnpaid("unpaid", hq.shop.ID)
	hubtest.Must(hq.app.Pay(t.Context(), "early", hubtest.PaymentFor("early")))(t)

	hubtest.Equal(t, "the queue that is too long", hq.awaitAlert(alert.Backlog).Subject, "intake")
	hubtest.Await(t, "all five to be counted", func() bool { return hq.unread() == 5 })
	hq.Restart("orders.pay_within: 1h")
	hubtest.Await(t, "the deadlines to be long past", func() bool { return time.Since(due) > 2*time.Second })
	hubtest.Equal(t, "an order whose payment may be unread", hq.Order("unpaid").Status, client.Unpaid)

	mend()
	hubtest.Equal(t, "reason", hq.AwaitStatus("unpaid", client.Cancelled).CancelReason, "payment_timeout")
	for _, id := range []string{"paid", "early", "late"} {
		hubtest.Equal(t, id, hq.Order(id).Status, client.Paid)
	}
	hubtest.Equal(t, "dead letters for an error of the database", len(hq.deadLetters()), 0)
	hq.awaitNoAlert(alert.Backlog)
}

func TestQueuedPaymentsAroundTheirDeadlinesArePaidOrOwedBack(t *testing.T) {
	t.Parallel()
	hq := startQueued(t, "orders.pay_within: 300ms")
	const count = 30
	var inTime [count]bool
	var paying sync.WaitGroup
	for i := range count {
		o := hq.app.PlaceUnpaid(fmt.Sprint("A-", i), hq.shop.ID)
		paying.Go(func() {
			time.Sleep(time.Until(o.PayBy.Add(time.Duration(i-5) * 50 * time.Millisecond)))
			hq.queue.Pay(o.ID)
			inTime[i] = time.Now().Before(o.PayBy)
			hq.queue.Pay(o.ID)
		})
	}
	paying.Wait()
	hq.queue.Send("last", createPaid("last", hq.shop.ID))
	hq.shop.AwaitEvent("last", "order.paid")
	for i := range count {
		switch o := hq.Order(fmt.Sprint("A-", i)); {
		case o.Status == client.Paid && len(o.Refunds) == 0:
			hq.shop.AwaitEvent(o.ID, "order.paid")
		case o.Status != client.Cancelled || inTime[i] || len(o.Refunds) != 1 || len(hq.shop.Attempts(o.ID, "")) != 0:
			t.Errorf("acknowledged in time: %v; got %+v", inTime[i], o)
		}
	}
}

func (hq queuedHQ) queueFolder() string { return filepath.Join(hq.DataDir(), "broker", "intake") }

func (hq queuedHQ) streamFile(name string) string {
	return filepath.Join(hq.queueFolder(), "jetstream", "$G", "streams", "INTAKE", name)
}

// editBlock changes the file of the stream's messages, as after a crash, when there is no index of it.
func (hq queuedHQ) editBlock(edit func([]byte) []byte) error {
	block := hq.streamFile("msgs/1.blk")
	hubtest.Check(hq.T, os.Remove(hq.streamFile("msgs/index.db")))
	return os.WriteFile(block, edit(hubtest.Must(os.ReadFile(block))(hq.T)), 0o600)
}

func TestDamageToTheQueueAlertsAndTradeGoesOn(t *testing.T) {
	t.Parallel()
	garbage := []byte("garbage")
	for name, damage := range map[string]func(queuedHQ) error{
		"no folder":        func(hq queuedHQ) error { return os.RemoveAll(filepath.Dir(hq.queueFolder())) },
		"no messages":      func(hq queuedHQ) error { return os.RemoveAll(hq.streamFile("msgs")) },
		"damaged settings": func(hq queuedHQ) error { return os.WriteFile(hq.streamFile("meta.inf"), garbage, 0o600) },
		"a lost end":       func(hq queuedHQ) error { return hq.editBlock(func(b []byte) []byte { return b[:len(b)/2] }) },
		"a file for a folder": func(hq queuedHQ) error {
			hubtest.Check(t, os.RemoveAll(filepath.Join(hq.queueFolder(), "jetstream")))
			return os.WriteFile(filepath.Join(hq.queueFolder(), "jetstream"), garbage, 0o600)
		},
		"a changed unread message": func(hq queuedHQ) error {
			return hq.editBlock(func(b []byte) []byte { return bytes.Replace(b, []byte("pay-unread"), []byte("pay-UNREAD"), 1) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hq := startQueued(t)
			hq.trade("before")
			mend := hq.jam()
			hq.queue.Pay("unread")
			hq.queue.Create("unread", hq.shop.ID)
			hubtest.Await(t, "the hub to see what is unread", func() bool { return hq.unread() == 3 })
			hq.Stop()
			hubtest.Check(t, damage(hq))
			hq.Start()
			mend()
			hq.trade("after")
			t.Log(hq.awaitAlert(alert.IntakeGap).Detail)
			hubtest.Equal(t, "an order from before", hq.Order("before").Status, client.Paid)
			if name == "damaged settings" {
				kept := hubtest.Must(filepath.Glob(hq.queueFolder() + "-damaged-*/jetstream/*/streams/INTAKE/msgs/1.blk"))(t)
				hubtest.Equal(t, "messages set aside", len(kept), 1)
			}
		})
	}
}

func TestTheQueueOutlivesItsFolder(t *testing.T) {
	t.Parallel()
	hq := startQueued(t)
	hq.trade("before")
	hubtest.Check(t, os.Rename(hq.queueFolder(), hq.queueFolder()+"-moved"))
	hq.awaitAlert(alert.IntakeGap)
	hq.trade("after")
}

func TestTheHubDoesNotStartOnATakenPortOrAnotherDatabasesQueue(t *testing.T) {
	t.Parallel()
	hq := startQueued(t)
	hq.trade("A-1")
	hq.Stop()
	taken := hubtest.Must(net.Listen("tcp", strings.TrimPrefix(hq.QueueURL(), "nats://")))(t)
	refusesToStart(hq.HQ, "intake.listen")
	hubtest.Check(t, taken.Close())

	other := hubtest.Prepare(t, "intake.listen: "+hubtest.FreeAddress(t))
	hubtest.Check(t, os.CopyFS(filepath.Join(other.DataDir(), "broker", "intake"), os.DirFS(hq.queueFolder())))
	refusesToStart(other, "belongs to another database")
}

func refusesToStart(hq *hubtest.HQ, why string) {
	hq.T.Helper()
	if err := hq.TryStart(); err == nil || !strings.Contains(err.Error(), why) {
		hq.T.Fatalf("got %v, want a refusal with %q", err, why)
	}
}
