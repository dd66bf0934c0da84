package hub_test

import (
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/party"
	"orderhub/order"
)

// The timeout and the backoff here are longer than the tests wait, so an order
// that queues behind a stuck one never arrives.

func TestADeadStoreWith5000OrdersHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t, "delivery.timeout: 10m", "delivery.backoff: [10m]", "delivery.offline_after: 1h", "log.level: error")
	app := hq.App("mini")
	shops := make([]*hubtest.Party, 40)
	for i := range shops {
		shops[i] = hq.PushStore("store-" + strconv.Itoa(i))
	}
	dead, picky := shops[0], shops[1]
	dead.AnswerWith(func(*http.Request, client.Event) int {
		<-t.Context().Done()
		return hubtest.Drop
	})
	picky.AnswerWith(func(_ *http.Request, e client.Event) int {
		if e.Data.ID == "poison" {
			return 500
		}
		return 200
	})
	app.PlacePaid("poison", picky.ID)
	hq.AwaitHistory("poison", "attempt_failed")
	atOnce(t, 5000, func(i int) error { return errOf(app.Place(t.Context(), hubtest.PaidTea(orderID(i), dead.ID))) })

	for _, shop := range shops[1:] {
		app.PlacePaid("for-"+shop.ID, shop.ID)
		shop.AwaitEvent("for-"+shop.ID, "order.paid")
	}
	hubtest.Equal(t, "waiting for the dead store", hq.Hub.Outbox.Backlog(order.EventQueue(party.Store, dead.ID)).Depth, 5000)
	hubtest.Equal(t, "requests that its till has to bear", len(dead.Attempts("", "")), 8)
}

func TestANewOrderPasses5000ThatWaitOnRetriesOrTimers(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t, "delivery.backoff: [10m]", "delivery.offline_after: 1h", "orders.pay_within: 59s", "log.level: error")
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	var refused atomic.Int64
	shop.AnswerWith(func(_ *http.Request, e client.Event) int {
		if e.Data.ID == "new" {
			return 200
		}
		refused.Add(1)
		return 500
	})
	atOnce(t, 5000, func(i int) error {
		o := hubtest.PaidTea(orderID(i), shop.ID)
		if i%2 == 0 {
			o.Payment = nil
		}
		return errOf(app.Place(t.Context(), o))
	})
	hubtest.Await(t, "each push to fail once", func() bool { return refused.Load() >= 2500 })

	app.PlacePaid("new", shop.ID)
	shop.AwaitEvent("new", "order.paid")
	brief := hubtest.Tea("brief", shop.ID)
	brief.PayWithin = "20ms"
	hubtest.Must(app.Place(t.Context(), brief))(t)
	hq.AwaitStatus("brief", client.Cancelled)
}

func TestAShortDeadlineDoesNotWaitBehindALongOne(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PullStore("riverside")
	for _, within := range []string{"1h", "2s", "1s"} {
		o := hubtest.Tea(within, shop.ID)
		o.PayWithin = within
		placed := hubtest.Must(app.Place(t.Context(), o))(t).Order
		hubtest.Equal(t, "the time to pay", placed.PayBy.Sub(placed.CreatedAt), hubtest.Must(time.ParseDuration(within))(t))
	}
	hq.Restart()
	for _, id := range []string{"1s", "2s"} {
		payBy := hq.AwaitStatus(id, client.Cancelled).PayBy
		hubtest.Equal(t, id+" ended early", hq.History(id, "status")[0].At.Before(payBy), false)
	}
	hubtest.Equal(t, "the long one", hq.Order("1h").Status, client.Unpaid)
}

func TestOf1000PaymentsAroundTheirDeadlinesEachIsUsedOrOwedBack(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t, "log.level: error")
	ctx, app, shop := t.Context(), hq.App("mini"), hq.PushStore("riverside")
	const orders = 1000
	results := make([]string, orders)
	atOnce(t, orders, func(i int) error {
		// The payment follows at once, so these deadlines fall before, on and after it.
		o := hubtest.Tea(orderID(i), shop.ID)
		o.PayWithin = (time.Millisecond << (i % 10)).String()
		if err := errOf(app.Place(ctx, o)); err != nil {
			return err
		}
		for i%100 == 0 { // some are late for certain
			if now, err := app.Order(ctx, o.ID); err != nil || now.Status == client.Cancelled {
				break
			}
		}
		out, err := app.Pay(ctx, o.ID, hubtest.PaymentFor(o.ID))
		results[i] = out.Result
		return err
	})
	last := hubtest.Tea("last", shop.ID)
	last.PayWithin = "600ms"
	hubtest.Must(app.Place(ctx, last))(t)
	hq.AwaitStatus("last", client.Cancelled)
	awaitDelivered(hq, party.Store, shop.ID)

	ends, byID := map[string]int{}, map[string]client.Order{}
	for _, o := range hubtest.Must(app.Orders(ctx, nil))(t) {
		byID[o.ID] = o
	}
	for i, result := range results {
		o := byID[orderID(i)]
		ends[fmt.Sprintf("%s, %s, %d refunds of %s, pushed [%s]", result, o.Status, len(o.Refunds), o.RefundDue, typesOf(shop.Attempts(o.ID, "")))]++
	}
	used, owedBack := ends["applied, paid, 0 refunds of 0.00, pushed [order.paid]"], ends["refund_due, cancelled, 1 refunds of 18.00, pushed []"]
	if used == 0 || owedBack == 0 || used+owedBack != orders {
		t.Errorf("the orders ended as %v", ends)
	}
	t.Logf("%d used, %d owed back", used, owedBack)
}

func TestRetriesToADeadStoreArePacedAndAllArriveOnceItIsBack(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t, "delivery.backoff: [1ms]")
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	shop.Answer(http.StatusBadGateway)
	const orders, unpaced, paced = 10, 120, 32
	for n := range orders {
		app.PlacePaid(fmt.Sprint("A-", n), shop.ID)
	}
	attempts := func() (total int) {
		for n := range orders {
			total += len(shop.Attempts(fmt.Sprint("A-", n), "order.paid"))
		}
		return total
	}
	hubtest.Await(t, "the first attempts", func() bool { return attempts() >= unpaced })
	began, before := time.Now(), attempts()
	hubtest.Await(t, "further attempts", func() bool { return attempts() >= before+paced })
	if took := time.Since(began); took < time.Second {
		t.Errorf("%d further attempts came within %s", paced, took)
	}

	shop.Answer(http.StatusOK)
	for n := range orders {
		shop.AwaitEvent(fmt.Sprint("A-", n), "order.paid")
	}
}
