package hub_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/party"
)

func TestOnlyA2xxSettlesAPushAndEachRetryHasTheSameID(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t, "delivery.timeout: 1s")
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	answers := []int{hubtest.Drop, 500, 404, 410, 304, 429, 0, 202}
	var next atomic.Int64
	shop.AnswerWith(func(r *http.Request, e client.Event) int {
		if answer := answers[min(int(next.Add(1)), len(answers))-1]; answer != 0 {
			return answer
		}
		return hubtest.Hang(r, e)
	})
	app.PlacePaid("A-1", shop.ID)
	hq.AwaitHistory("A-1", "reached")

	attempts := shop.Attempts("", "")
	if len(attempts) < len(answers) {
		t.Fatalf("settled after %d attempts, before the 2xx", len(attempts))
	}
	for _, a := range attempts {
		hubtest.Equal(t, "the ids", a.ID+" "+a.Header.Get("Webhook-Id"), attempts[0].ID+" "+attempts[0].ID)
		hubtest.Equal(t, "the event's time", a.Timestamp, attempts[0].Timestamp)
	}
	hubtest.Equal(t, "the first failure", hq.History("A-1", "attempt_failed")[0].Detail, "attempt 1: the connection closed before an answer")
}

func TestARedirectIsNotFollowed(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	elsewhere := hq.NewReceiver()
	mover := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	t.Cleanup(mover.Close)
	hq.App("mini").PlacePaid("A-1", hq.AddStore("riverside", client.StoreSettings{PushURL: &mover.URL}).ID)
	hq.AwaitHistory("A-1", "attempt_failed")
	hubtest.Equal(t, "the failure", hq.History("A-1", "attempt_failed")[0].Detail, "attempt 1: answered HTTP 307")
	hubtest.Equal(t, "pushes elsewhere", len(elsewhere.Attempts("", "")), 0)
}

func TestAWaitingPushGoesOutAfterARestartUnlessAReportSettledIt(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t, "delivery.backoff: [1h]")
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	shop.Answer(503)
	for _, id := range []string{"A-1", "A-2"} {
		app.PlacePaid(id, shop.ID)
		hq.AwaitHistory(id, "attempt_failed")
	}
	shop.Move("A-2", client.Paid, client.Accepted)
	shop.Answer(200)
	hq.Restart()
	awaitDelivered(hq, party.Store, shop.ID)
	hubtest.Equal(t, "taken", listed(shop.Taken("", ""), func(a hubtest.Attempt) string { return a.ID }), shop.Attempts("A-1", "")[0].ID)
}

func TestACancelledOrderDoesNotComeBack(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	ctx, app, shop := t.Context(), hq.App("mini"), hq.PushStore("riverside")
	shop.Answer(500)
	app.PlacePaid("A-1", shop.ID)
	hubtest.Must(hq.Admin.Reprint(ctx, "A-1", ""))(t)
	hq.AwaitHistory("A-1", "attempt_failed")
	hubtest.Must(app.Cancel(ctx, "A-1", ""))(t)
	hubtest.Await(t, "an attempt at the cancellation", func() bool { return len(shop.Attempts("A-1", "order.cancelled")) > 0 })
	shop.Answer(200)
	awaitDelivered(hq, party.Store, shop.ID)

	hubtest.Equal(t, "taken", typesOf(shop.Taken("", "")), "order.cancelled")
	hubtest.Refused(t, errOf(shop.Report(ctx, "A-1", client.Report{From: client.Paid, To: client.Accepted})), 409, "status_conflict")
	hubtest.Refused(t, errOf(shop.Reprint(ctx, "A-1", "")), 409, "status_conflict")
}

func TestACancellationWaitsForThePushInFlight(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t, "delivery.timeout: 1m")
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	hubtest.Must(hq.Admin.PutStore(t.Context(), shop.ID, client.StoreSettings{AutoAccept: new(true)}))(t)
	slow, answer := context.WithCancel(t.Context())
	defer answer()
	shop.AnswerWith(func(_ *http.Request, e client.Event) int {
		if e.Data.ID == "A-1" {
			<-slow.Done()
		}
		return 200
	})
	app.PlacePaid("A-1", shop.ID)
	hubtest.Await(t, "the push to be in flight", func() bool { return len(shop.Attempts("A-1", "")) > 0 })
	hubtest.Must(app.Cancel(t.Context(), "A-1", ""))(t)
	app.PlacePaid("A-2", shop.ID)
	shop.AwaitEvent("A-2", "order.paid")
	hubtest.Equal(t, "while it is in flight", typesOf(shop.Attempts("A-1", "")), "order.paid")

	answer()
	awaitDelivered(hq, party.Store, shop.ID)
	pushes := shop.Attempts("A-1", "")
	hubtest.Equal(t, "in the end", typesOf(pushes), "order.paid order.cancelled")
	hubtest.Equal(t, "the cancellation has the higher version", pushes[1].Data.Version > pushes[0].Data.Version, true)
	hubtest.Equal(t, "steps", statusesEntered(hq, "A-1"), "paid cancelled")
}

func TestAReprintIsNoNewOrder(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	ctx, app, shop := t.Context(), hq.App("mini"), hq.PushStore("riverside")
	app.PlacePaid("A-1", shop.ID)
	app.PlaceUnpaid("A-2", shop.ID)
	hubtest.Refused(t, errOf(hq.Admin.Reprint(ctx, "A-2", "")), 409, "status_conflict")
	hubtest.Must(hq.Admin.Reprint(ctx, "A-1", ""))(t)
	hubtest.Must(hq.Admin.Reprint(ctx, "A-1", ""))(t)
	for _, want := range []string{client.Applied, client.Duplicate} {
		hubtest.Equal(t, "a reprint with an id", hubtest.Must(shop.Reprint(ctx, "A-1", "tap-1"))(t).Result, want)
		awaitDelivered(hq, party.Store, shop.ID)
	}

	pushes, ids := shop.Attempts("", ""), map[string]bool{}
	hubtest.Equal(t, "pushes", typesOf(pushes), "order.paid"+strings.Repeat(" order.reprint", 3))
	for _, push := range pushes {
		ids[push.ID] = true
		hubtest.Equal(t, "pickup number", push.Data.PickupNumber, 1)
	}
	hubtest.Equal(t, "distinct ids", len(ids), 4)
	hubtest.Equal(t, "on the timeline", listed(hq.History("A-1", "reprint"), func(e client.HistoryEntry) string { return e.Actor }), "admin:token admin:token store:riverside")
}

func TestAnAppThatFailsAtRandomHearsEachOrderInOrder(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t, "delivery.backoff: [5ms]")
	ctx, app, shop := t.Context(), hq.PushApp("mini"), hq.PullStore("riverside")
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(4, 2))
	app.AnswerWith(func(*http.Request, client.Event) int {
		mu.Lock()
		defer mu.Unlock()
		return []int{200, 200, 500, hubtest.Drop}[random.IntN(4)]
	})
	const orders = 40
	atOnce(t, orders, func(i int) error {
		id := orderID(i)
		return errors.Join(errOf(app.Place(ctx, hubtest.PaidTea(id, shop.ID))),
			errOf(shop.Report(ctx, id, client.Report{From: client.Paid, To: client.Accepted})),
			errOf(app.Refund(ctx, id, client.NewRefund{ID: id, Amount: "1"})),
			errOf(shop.Report(ctx, id, client.Report{From: client.Accepted, To: client.Ready})),
			errOf(hq.Admin.Cancel(ctx, id, "")))
	})
	hq.Restart()
	awaitDelivered(hq, party.App, app.ID)

	const want = "order.created order.paid order.accepted refund.due order.ready order.cancelled refund.due"
	ids := map[string]bool{}
	for i := range orders {
		attempts := app.Attempts(orderID(i), "")
		if !slices.IsSortedFunc(attempts, func(a, b hubtest.Attempt) int { return a.Data.Version - b.Data.Version }) {
			t.Errorf("the versions of %s fall", orderID(i))
		}
		hubtest.Equal(t, "taken", typesOf(app.Taken(orderID(i), "")), want)
		hubtest.Equal(t, "tried", typesOf(slices.CompactFunc(attempts, func(a, b hubtest.Attempt) bool { return a.ID == b.ID })), want)
	}
	for _, a := range app.Attempts("", "") {
		ids[a.ID] = true
	}
	hubtest.Equal(t, "distinct ids", len(ids), orders*7)
}

func TestAPingTriesTheAddress(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	pushed, pulling := hq.PushStore("riverside"), hq.PullStore("hilltop")
	ping := func(id string) error {
		return errOf(hq.Admin.Do(t.Context(), http.MethodPost, "/v1/stores/"+id+"/ping", nil, nil))
	}
	hubtest.Check(t, errors.Join(ping(pushed.ID), ping(pulling.ID)))
	hubtest.Equal(t, "pushed", typesOf(pushed.Taken("", "")), "ping")
	hubtest.Equal(t, "in the feed", hubtest.Must(pulling.Feed(t.Context(), time.Minute))(t)[0].Type, "ping")
	pushed.Answer(401)
	hubtest.Equal(t, "detail", hubtest.Refused(t, ping(pushed.ID), 502, "ping_failed").Detail, "answered HTTP 401")
}
