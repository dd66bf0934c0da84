package hub_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"orderhub/alert"
	"orderhub/internal/client"
	"orderhub/internal/hubtest"
)

// whileStopped restarts the hub, and meanwhile ages its database with a statement.
func (hq alertedHQ) whileStopped(statement string, settings ...string) {
	hq.T.Helper()
	hq.Stop()
	hubtest.Execute(hq.T, hq.Database(), statement)
	hq.Restart(settings...)
}

func TestAnUnacceptedOrderAlertsOnceAcrossARestart(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t, "orders.accept_within: 200ms", "public_url: https://hub.example.com")
	shop := hq.PushStore("riverside")
	hq.app.PlacePaid("A-1", shop.ID)
	hq.awaitMail("Paid orders not accepted", "riverside", "What to do", "https://hub.example.com/orders/A-1")
	hq.Restart()

	open := hq.OpenAlerts("")
	if len(open) != 1 || open[0].Cause != alert.Unaccepted || fmt.Sprint(open[0].Orders) != "[A-1]" {
		t.Fatalf("got %+v", open)
	}
	hq.answerTo(http.MethodPost, "/v1/alerts/"+open[0].ID+"/ack")
	hubtest.Equal(t, "alert", hq.OpenAlerts("")[0].Status, alert.Acknowledged)
	hubtest.Equal(t, "order", hq.Order("A-1").Status, client.Paid)

	shop.Move("A-1", client.Paid, client.Accepted)
	hq.awaitMail("Unaccepted orders resolved")
	hubtest.Equal(t, "mails", len(hq.mailsWith()), 2)
}

func TestAnOrderThatNeverReachesItsStoreIsCancelledAndOwedBack(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t, "orders.deliver_within: 1h", "language: zh")
	app, broken, working := hq.PushApp("kiosk"), hq.PushStore("broken"), hq.PushStore("working")
	broken.Answer(http.StatusInternalServerError)
	app.PlacePaid("reached", working.ID)
	hq.AwaitHistory("reached", "reached")
	hq.Restart("orders.deliver_within: 300ms")
	app.PlacePaid("lost", broken.ID)

	o := hq.AwaitStatus("lost", client.Cancelled)
	hubtest.Equal(t, "reason", o.CancelReason, "undelivered")
	hubtest.Equal(t, "owed", o.RefundDue, "18.00")
	app.AwaitEvent("lost", "refund.due")
	hq.awaitMail("未送达门店", "broken", "订单 lost")
	hubtest.Equal(t, "the order that reached its store", hq.Order("reached").Status, client.Paid)

	broken.Answer(http.StatusOK)
	broken.AwaitEvent("lost", "order.cancelled")
	_, err := broken.Report(t.Context(), "lost", client.Report{From: client.Paid, To: client.Ready})
	hubtest.Refused(t, err, http.StatusConflict, "status_conflict")
	hq.awaitMail("门店制作了已取消的订单", "订单 lost")
}

func TestDeliverWithinZeroMeansNever(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t, "orders.deliver_within: 0s", "orders.accept_within: 100ms")
	hq.app.PlacePaid("A-1", hq.PullStore("riverside").ID)
	hq.awaitMail("not accepted", "A-1")
	hubtest.Equal(t, "status", hq.Order("A-1").Status, client.Paid)
}

func TestAReadyOrderCompletesItselfAndAnyOtherAlerts(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t, "orders.complete_after: 300ms")
	shop := hq.PushStore("riverside")
	for order, status := range map[string]string{"forgotten": client.Preparing, "uncollected": client.Ready} {
		hq.app.PlacePaid(order, shop.ID)
		shop.Move(order, client.Paid, status)
	}
	hq.AwaitStatus("uncollected", client.Completed)
	hq.awaitMail("Orders never finished", "forgotten")
	hubtest.Equal(t, "status", hq.Order("forgotten").Status, client.Preparing)

	hubtest.Must(hq.Admin.Cancel(t.Context(), "forgotten", "never made"))(t)
	hubtest.Equal(t, "open alerts", len(hq.OpenAlerts("")), 0)
	hq.awaitMail("Unfinished orders resolved")
}

func TestTheGraceLetsALatePaymentAndALateOrderInFirst(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t)
	shop := hq.PushStore("riverside")
	hq.app.PlaceUnpaid("paid-late", shop.ID)
	hq.app.PlaceUnpaid("never-paid", shop.ID)
	hubtest.Must(hq.app.Pay(t.Context(), "placed-late", hubtest.PaymentFor("placed-late")))(t)
	hq.app.PlacePaid("waiting", hq.PullStore("quiet").ID)

	const anHourPasses = `UPDATE orders SET pay_by = pay_by - 3600000, since = since - 3600000, deadline = deadline - 3600000;
		UPDATE messages SET since = since - 3600000`
	hq.whileStopped(anHourPasses, "orders.startup_grace: 1h")

	// A deadline set after the start has no grace. Once it has fired, the older ones would have too.
	fresh := hubtest.Tea("fresh", shop.ID)
	fresh.PayWithin = "100ms"
	hubtest.Must(hq.app.Place(t.Context(), fresh))(t)
	hq.AwaitStatus("fresh", client.Cancelled)
	hubtest.Equal(t, "late payment", hubtest.Must(hq.app.Pay(t.Context(), "paid-late", hubtest.PaymentFor("paid-late")))(t).Result, client.Applied)
	hubtest.Equal(t, "late order", hq.app.PlaceUnpaid("placed-late", shop.ID).Status, client.Paid)
	hubtest.Equal(t, "alerts", len(hq.OpenAlerts("")), 0)

	hq.Stop()
	started := time.Now().Truncate(time.Millisecond)
	hq.Restart("orders.startup_grace: 400ms")
	hq.AwaitStatus("never-paid", client.Cancelled)
	if after := hq.History("never-paid", "status")[0].At.Sub(started); after < 400*time.Millisecond {
		t.Errorf("cancelled %s after the start", after)
	}
	// Its store has had no time to fetch it: deliver_within counts afresh from a start.
	hq.awaitMail("not accepted", "waiting")
	hubtest.Equal(t, "the undelivered order", hq.Order("waiting").Status, client.Paid)
}

func TestThePaymentCheckComesBeforeACancellation(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t, "orders.pay_within: 100ms")
	shop := hq.PushStore("riverside")
	var (
		mu    sync.Mutex
		asked = map[string]int{}
	)
	checks := hq.NewReceiver()
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		checks.ServeHTTP(httptest.NewRecorder(), r) // checks the signature
		var order string
		for _, a := range checks.Attempts("", "payment.check") {
			if a.ID == r.Header.Get("Webhook-Id") {
				order = a.Data.ID
			}
		}
		mu.Lock()
		defer mu.Unlock()
		asked[order]++
		answer := map[string]*client.NewPayment{"payment": nil}
		switch {
		case order == "unanswered", order == "flaky" && asked[order] == 1:
			w.WriteHeader(http.StatusBadGateway)
		case order == "flaky" && asked[order] == 2:
			_, _ = w.Write([]byte(`{"code": 500, "msg": "busy"}`))
			return
		case order == "flaky", order == "found":
			answer["payment"] = new(hubtest.PaymentFor(order))
		case order == "shared":
			answer["payment"] = new(hubtest.PaymentFor("found"))
		case order == "short":
			answer["payment"] = &client.NewPayment{ID: "pay-short", Amount: "17.99"}
		}
		_ = json.NewEncoder(w).Encode(answer)
	}))
	t.Cleanup(backend.Close)
	app := hq.AddApp("kiosk", client.AppSettings{PaymentCheckURL: &backend.URL})
	checks.Trust(app.Secret)
	for _, order := range []string{"found", "flaky", "unpaid", "short", "unanswered"} {
		app.PlaceUnpaid(order, shop.ID)
	}

	shop.AwaitEvent("found", "order.paid")
	shop.AwaitEvent("flaky", "order.paid")
	hubtest.Equal(t, "checks of the flaky one", len(checks.Attempts("flaky", "")), 3)
	hubtest.Equal(t, "reason", hq.AwaitStatus("unpaid", client.Cancelled).CancelReason, "payment_timeout")
	hubtest.Equal(t, "owed for the short payment", hq.AwaitStatus("short", client.Cancelled).RefundDue, "17.99")
	hubtest.Await(t, "retries", func() bool { return len(checks.Attempts("unanswered", "")) > 2 })
	hubtest.Equal(t, "status while the app is asked", hq.Order("unanswered").Status, client.Unpaid)

	hq.whileStopped("UPDATE messages SET since = since - 120000")
	hubtest.Equal(t, "reason after two minutes", hq.AwaitStatus("unanswered", client.Cancelled).CancelReason, "payment_timeout")
	hq.awaitMail("could not say whether they were paid", "kiosk", "unanswered")
	hubtest.Equal(t, "the orders in the alert", fmt.Sprint(hq.OpenAlerts(alert.CheckFailed)[0].Orders), "[unanswered]")

	app.PlaceUnpaid("shared", shop.ID)
	hq.AwaitStatus("shared", client.Cancelled)
	hubtest.Equal(t, "orders in the alert, after an answer with another order's payment", hq.OpenAlerts(alert.CheckFailed)[0].OrderCount, 2)
}

func TestALatePaymentIsOwedBackOnceAndAlertsUntilItIsRefunded(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t, "orders.pay_within: 100ms")
	app, shop := hq.PushApp("kiosk"), hq.PushStore("riverside")
	app.PlaceUnpaid("A-1", shop.ID)
	hq.AwaitStatus("A-1", client.Cancelled)
	for _, want := range []string{client.RefundDue, client.Duplicate, client.Duplicate} {
		hubtest.Equal(t, "result", hubtest.Must(app.Pay(t.Context(), "A-1", hubtest.PaymentFor("A-1")))(t).Result, want)
	}
	o := hq.Order("A-1")
	if o.Status != client.Cancelled || len(o.Refunds) != 1 || o.RefundDue != "18.00" || len(shop.Attempts("", "")) > 0 {
		t.Fatalf("got %+v", o)
	}
	app.AwaitEvent("A-1", "refund.due")
	hq.awaitMail("Payments must be given back", "A-1", "18.00 CNY")
	hq.answerTo(http.MethodPost, "/v1/alerts/"+hq.OpenAlerts(alert.PaymentReturned)[0].ID+"/ack")
	hubtest.Equal(t, "open alerts", len(hq.OpenAlerts("")), 0)

	hq.whileStopped("UPDATE refunds SET created_at = created_at - 3601000")
	hq.awaitMail("Refunds overdue", "kiosk", "A-1")
	hq.Restart()
	hubtest.Check(t, app.SettleRefund(t.Context(), o.Refunds[0].ID, "wx-refund-1"))
	hq.awaitMail("Overdue refunds settled")
	hubtest.Equal(t, "mails", len(hq.mailsWith()), 3)
}

func TestASecondOrAShortPaymentAlerts(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t)
	shop := hq.PushStore("riverside")
	hq.app.PlacePaid("twice", shop.ID)
	hq.app.PlaceUnpaid("short", shop.ID)
	for order, amount := range map[string]string{"twice": "18.00", "short": "17.99"} {
		out := hubtest.Must(hq.app.Pay(t.Context(), order, client.NewPayment{ID: "other-" + order, Amount: amount}))(t)
		hubtest.Equal(t, "owed for "+order, out.Order.RefundDue, amount)
	}
	hq.awaitMail("Payments must be given back", "twice", "short")
	hubtest.Equal(t, "incidents", len(hq.OpenAlerts("")), 1)
	hubtest.Equal(t, "the order that was paid short", hq.Order("short").Status, client.Unpaid)
}
