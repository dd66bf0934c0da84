package hub_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"orderhub/alert"
	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/hubtest/fakealert"
)

func TestThreeAttemptsAcrossAKillThenADeadLetterAndItsReplay(t *testing.T) {
	t.Parallel()
	robot := fakealert.NewRobot(t)
	hq := startAlertedWith(t, hubtest.StartBinary, append(robotSettings(robot), "delivery.max_deliver: 3", "delivery.timeout: 1m")...)
	shop := hq.PushStore("riverside")
	var attempts atomic.Int32
	shop.AnswerWith(func(r *http.Request, e client.Event) int {
		if attempts.Add(1) == 2 {
			return hubtest.Hang(r, e)
		}
		return http.StatusInternalServerError
	})
	hq.app.PlacePaid("A-1", shop.ID)
	hubtest.Await(t, "the second attempt", func() bool { return attempts.Load() == 2 })
	hq.Kill()
	hq.Start()

	d := hq.awaitDeadLetter("A-1")
	failed := shop.Attempts("A-1", "")
	hubtest.Equal(t, "attempts seen", len(failed), 3)
	if d.Kind != "push" || d.Reason != "max_deliver" || d.Attempts != 3 || !strings.Contains(d.LastError, "500") || !strings.Contains(string(d.Message), failed[0].ID) {
		t.Errorf("got %+v", d)
	}
	hq.awaitMail("Dead letters", "riverside", "A-1")
	hubtest.Await(t, "DingTalk to name the order", func() bool {
		return slices.ContainsFunc(robot.Posts(), func(p fakealert.Post) bool { return strings.Contains(p.Text, "A-1") })
	})
	hubtest.Equal(t, "attempts seen later", len(shop.Attempts("A-1", "")), 3)
	hubtest.Equal(t, "error lines", strings.Count(hq.Log(), `level=ERROR msg="dead letter" order=A-1`), 1)

	shop.Answer(http.StatusOK)
	hubtest.Check(t, hq.Admin.Replay(t.Context(), d.ID))
	again := shop.AwaitEvent("A-1", "order.paid")
	hubtest.Equal(t, "the replay's id", again.Header.Get("Webhook-Id"), failed[0].ID)
	hubtest.Equal(t, "open dead letters", len(hq.deadLetters()), 0)
	hq.awaitMail("Dead letters resolved")
}

func TestEachLimitWorksAloneAndAnOrdersOwnWins(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t, "delivery.max_deliver: 2", "delivery.max_age: 0s")
	shop := hq.PushStore("riverside")
	shop.Answer(http.StatusServiceUnavailable)
	hq.placeLimited("none", shop.ID, client.Limits{MaxDeliver: new(0)})
	hq.app.PlacePaid("usual", shop.ID)
	hq.placeLimited("count", shop.ID, client.Limits{MaxDeliver: new(3)})
	hq.placeLimited("age", shop.ID, client.Limits{MaxDeliver: new(0), MaxAge: "400ms"})
	hq.placeLimited("both", shop.ID, client.Limits{MaxAge: "1h"})

	for order, want := range map[string]int{"usual": 2, "count": 3, "both": 2} {
		d := hq.awaitDeadLetter(order)
		if seen := len(shop.Attempts(order, "")); d.Reason != "max_deliver" || d.Attempts != want || seen != want {
			t.Errorf("%s: got %s after %d attempts, %d seen; want %d", order, d.Reason, d.Attempts, seen, want)
		}
	}
	hubtest.Equal(t, "reason", hq.awaitDeadLetter("age").Reason, "max_age")
	if lived := hq.History("age", "dead_letter")[0].At.Sub(hq.Order("age").CreatedAt); lived < 400*time.Millisecond {
		t.Errorf("given up after %s", lived)
	}
	hubtest.Await(t, "more attempts than any limit", func() bool { return len(shop.Attempts("none", "")) > 6 })
	hubtest.Equal(t, "dead letters", len(hq.deadLetters()), 4)

	// A replay has the message's own limit again, counted afresh.
	hubtest.Check(t, hq.Admin.Replay(t.Context(), hq.awaitDeadLetter("count").ID))
	hubtest.Equal(t, "attempts of the replay", hq.awaitDeadLetter("count").Attempts, 3)
	hubtest.Equal(t, "attempts in all", len(shop.Attempts("count", "")), 6)
}

func TestAgeRunsOutDuringALongBackoffAndWhereNobodyFetches(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t, "delivery.backoff: [1h]", "delivery.max_age: 500ms")
	pushed, pulling := hq.PushStore("pushed"), hq.PullStore("pulling")
	pushed.Answer(http.StatusInternalServerError)
	hq.app.PlacePaid("A-1", pushed.ID)
	hq.app.PlacePaid("A-2", pulling.ID)
	for _, order := range []string{"A-1", "A-2"} {
		if d := hq.awaitDeadLetter(order); d.Reason != "max_age" || d.Attempts > 1 || d.LastError == "" {
			t.Errorf("got %+v", d)
		}
	}
	hubtest.Equal(t, "events in the feed", len(hubtest.Must(pulling.Feed(t.Context(), 0))(t)), 0)
	hq.awaitMail("Dead letters", "pulling", "A-2")
}

func TestAFetchIsAnAttempt(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t, "delivery.max_deliver: 2")
	shop := hq.PullStore("riverside")
	hq.app.PlacePaid("A-1", shop.ID)
	for range 2 {
		hubtest.Equal(t, "events", len(hubtest.Must(shop.Feed(t.Context(), 30*time.Second))(t)), 1)
		hq.Restart() // what was not acknowledged comes again
	}
	if d := hq.awaitDeadLetter("A-1"); d.Reason != "max_deliver" || d.Attempts != 2 {
		t.Errorf("got %+v", d)
	}
}

func TestAReplayNeverHasAnOrderMadeTwiceOrAfterItsCancellation(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t, "delivery.max_deliver: 1")
	shop := hq.PushStore("riverside")
	shop.Answer(http.StatusInternalServerError)
	letters := map[string]string{}
	for _, order := range []string{"cancelled", "reported", "dismissed"} {
		hq.app.PlacePaid(order, shop.ID)
		letters[order] = hq.awaitDeadLetter(order).ID
	}
	shop.Answer(http.StatusOK)

	hubtest.Must(hq.app.Cancel(t.Context(), "cancelled", ""))(t)
	shop.Move("reported", client.Paid, client.Accepted)
	for _, want := range []string{"applied", "duplicate"} {
		if got := hq.answerTo(http.MethodPost, "/v1/dead-letters/"+letters["dismissed"]+"/dismiss"); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for _, id := range letters {
		hubtest.Refused(t, hq.Admin.Replay(t.Context(), id), http.StatusConflict, "dead_letter_closed")
	}
	hubtest.Refused(t, hq.Admin.Replay(t.Context(), "999"), http.StatusNotFound, "not_found")
	hubtest.Refused(t, shop.Replay(t.Context(), letters["reported"]), http.StatusForbidden, "forbidden")

	shop.AwaitEvent("cancelled", "order.cancelled")
	hubtest.Equal(t, "orders to make", len(shop.Taken("", "order.paid")), 0)
	hubtest.Equal(t, "open dead letters", len(hq.deadLetters()), 0)
	hubtest.Equal(t, "open alerts", len(hq.OpenAlerts("")), 0)
}

func TestAnOrdersNextEventPassesItsDeadLetter(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t, "delivery.max_deliver: 2")
	app, shop := hq.PushApp("kiosk"), hq.PushStore("riverside")
	app.AnswerWith(func(_ *http.Request, e client.Event) int {
		if e.Type == "order.created" {
			return http.StatusBadRequest
		}
		return http.StatusOK
	})
	app.PlacePaid("A-1", shop.ID)
	app.AwaitEvent("A-1", "order.paid")
	hq.awaitMail("Dead letters", "app.kiosk", "A-1")

	app.Answer(http.StatusOK)
	hubtest.Check(t, hq.Admin.Replay(t.Context(), hq.awaitDeadLetter("A-1").ID))
	hubtest.Equal(t, "status in the replay", app.AwaitEvent("A-1", "order.created").Data.Status, client.Paid)
}

func TestAReportWhoseTurnNeverComesIsADeadLetter(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t)
	shop := hq.PushStore("riverside")
	for order, limits := range map[string]client.Limits{"max_deliver": {MaxDeliver: new(2)}, "max_age": {MaxAge: "100ms"}} {
		hq.app.PlacePaid(order, shop.ID)
		held := hubtest.Must(shop.Report(t.Context(), order, client.Report{From: client.Preparing, To: client.Ready, Limits: &limits}))(t)
		hubtest.Equal(t, "result", held.Result, client.Held)
		d := hq.awaitDeadLetter(order)
		if d.Kind != "report" || d.Reason != order {
			t.Errorf("got %+v", d)
		}
		hubtest.Equal(t, "status without the report", shop.Move(order, client.Paid, client.Preparing).Order.Status, client.Preparing)
		hubtest.Check(t, hq.Admin.Replay(t.Context(), d.ID))
		hubtest.Equal(t, "status after its replay", hq.Order(order).Status, client.Ready)
	}
}

func TestAPaymentWhoseOrderNeverComesIsOwedBack(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t, "orders.hold_for: 200ms")
	app, shop := hq.PushApp("kiosk"), hq.PushStore("riverside")
	hubtest.Equal(t, "result", hubtest.Must(app.Pay(t.Context(), "A-1", hubtest.PaymentFor("A-1")))(t).Result, client.Held)

	d := hq.awaitDeadLetter("A-1")
	if d.Kind != "payment" || d.Reason != "max_age" {
		t.Errorf("got %+v", d)
	}
	hq.awaitMail("A-1", "payment", "owed back")
	hubtest.Equal(t, "refund", app.AwaitEvent("A-1", "refund.due").Refund.Amount, "18.00")
	hubtest.Refused(t, hq.Admin.Replay(t.Context(), d.ID), http.StatusConflict, "replay_refused")
	hubtest.Equal(t, "open alerts after the refusal", len(hq.OpenAlerts(alert.DeadLettered)), 1)

	// The money is on its way back, so it cannot pay for the order too.
	hubtest.Equal(t, "status of the late order", app.PlacePaid("A-1", shop.ID).Status, client.Unpaid)
	hubtest.Equal(t, "refunds", len(hubtest.Must(app.Refunds(t.Context(), "due"))(t)), 1)
}
