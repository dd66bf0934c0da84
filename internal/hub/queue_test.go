package hub_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orderhub/alert"
	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/problem"
	"orderhub/web"
)

// queuedHQ is a hub with a store, and an app that publishes its orders and is pushed its events.
type queuedHQ struct {
	alertedHQ
	shop  *hubtest.Party
	queue *hubtest.Queue
}

func startQueued(t *testing.T, settings ...string) queuedHQ {
	t.Helper()
	hq := withParties(startAlerted(t, append(settings, "intake.listen: "+hubtest.FreeAddress(t))...))
	hq.queue = hq.app.Queue()
	return hq
}

func withParties(hq alertedHQ) queuedHQ {
	hq.T.Helper()
	hq.app.Receiver = hq.NewReceiver()
	hq.app.Trust(hq.app.Secret)
	hq.AddApp(hq.app.ID, client.AppSettings{PushURL: &hq.app.URL})
	return queuedHQ{alertedHQ: hq, shop: hq.PushStore("riverside")}
}

// trade queues an order and its payment. Once it returns, all that was queued before has been read.
func (hq queuedHQ) trade(id string) {
	hq.T.Helper()
	hq.queue.Create(id, hq.shop.ID)
	hq.queue.Pay(id)
	hq.AwaitStatus(id, client.Paid)
}

func (hq alertedHQ) awaitAlert(cause alert.Cause) alert.Incident {
	hq.T.Helper()
	var open []alert.Incident
	hubtest.Await(hq.T, "the alert "+string(cause), func() bool { open = hq.OpenAlerts(cause); return len(open) > 0 })
	return open[0]
}

func (hq alertedHQ) awaitNoAlert(cause alert.Cause) {
	hq.T.Helper()
	hubtest.Await(hq.T, "the end of the alert "+string(cause), func() bool { return len(hq.OpenAlerts(cause)) == 0 })
}

// owed lists the refunds that are due, each as "payment amount reason".
func (hq alertedHQ) owed() string {
	hq.T.Helper()
	var lines []string
	for _, r := range hubtest.Must(hq.Admin.Refunds(hq.T.Context(), "due"))(hq.T) {
		lines = append(lines, r.Payment+" "+r.Amount+" "+r.Reason)
	}
	slices.Sort(lines)
	return strings.Join(lines, ", ")
}

func (hq queuedHQ) unread() int {
	hq.T.Helper()
	queues := hq.Status().Queues
	return queues[slices.IndexFunc(queues, func(q web.QueueStatus) bool { return q.Name == "intake" })].Depth
}

func createPaid(id, store string) string {
	o := hubtest.PaidTea(id, store)
	return hubtest.Envelope("create", o)
}

func TestQueuedCommandsMayComeBeforeTheirOrder(t *testing.T) {
	t.Parallel()
	hq := startQueued(t)
	hq.queue.Pay("paid")
	hq.queue.Send("cancelled", `{"op": "cancel", "data": {"reason": "changed my mind"}}`)
	hq.queue.Pay("both")
	hq.queue.Send("both", `{"op": "cancel"}`)
	hq.trade("in-order")
	hq.Restart()
	hq.queue.Create("cancelled", hq.shop.ID)
	hq.queue.Create("both", hq.shop.ID)
	hubtest.Equal(t, "reason", hq.AwaitStatus("cancelled", client.Cancelled).CancelReason, "changed my mind")
	hubtest.Equal(t, "owed for a paid order", hq.AwaitStatus("both", client.Cancelled).RefundDue, "18.00")

	hubtest.Check(t, hq.Admin.Pause(t.Context(), hq.shop.ID, 0, "")) // money already taken is not turned away
	hq.queue.Create("paid", hq.shop.ID)
	hq.shop.AwaitEvent("paid", "order.paid")
	hq.app.AwaitEvent("paid", "order.created")
	hubtest.Equal(t, "dead letters", len(hq.deadLetters()), 0)
	hubtest.Equal(t, "gaps", len(hq.OpenAlerts(alert.IntakeGap)), 0)
}

func TestQueuedCommandsWhoseOrderNeverComesAreDeadLetters(t *testing.T) {
	t.Parallel()
	hq := startQueued(t, "orders.hold_for: 100ms")
	hq.queue.Pay("A-1")
	hq.queue.Send("A-2", `{"op": "cancel"}`)
	hubtest.Equal(t, "the payment's kind", hq.awaitDeadLetter("A-1").Kind, "payment")
	hubtest.Equal(t, "the cancellation's kind", hq.awaitDeadLetter("A-2").Kind, "intake")
	hubtest.Equal(t, "owed", hq.owed(), "pay-A-1 18.00 order_missing")
	hq.app.AwaitEvent("A-1", "refund.due")
}

func TestRefusedQueueMessagesAreToldOfOnceAndHoldUpNothing(t *testing.T) {
	t.Parallel()
	hq := startQueued(t)
	hq.App("kiosk").PlaceUnpaid("taken", hq.shop.ID)
	hq.app.PlacePaid("accepted", hq.shop.ID)
	hq.app.PlaceUnpaid("reused", hq.shop.ID)
	hq.shop.Move("accepted", client.Paid, client.Accepted)
	changed := func(id, from, to string) string { return strings.Replace(createPaid(id, hq.shop.ID), from, to, 1) }
	refused := []struct{ order, message, code, reason string }{
		{"empty", "", "invalid", "invalid"},
		{"broken", "{\"op\": \xff", "malformed", "invalid"},
		{"array", `[1]`, "invalid", "invalid"},
		{"refund", `{"op": "refund", "data": {"id": "r-1", "amount": "1.00"}}`, "invalid", "invalid"},
		{"nowhere", createPaid("nowhere", "atlantis"), "invalid", "invalid"},
		{"total", changed("total", `"total":"18.00"`, `"total":"17.00"`), "invalid", "invalid"},
		{"large", changed("large", "小林", strings.Repeat("x", problem.MaxBody)), "too_large", "invalid"},
		{"subject", createPaid("other", hq.shop.ID), "invalid", "invalid"},
		{"field", `{"op": "pay", "data": {"id": "pay-field", "amount": 19.90, "via": "wechat"}}`, "invalid", "invalid"},
		{"taken", createPaid("taken", hq.shop.ID), "order_exists", "conflict"},
		{"reused", hubtest.Envelope("pay", hubtest.PaymentFor("accepted")), "payment_conflict", "conflict"},
		{"accepted", `{"op": "cancel"}`, "status_conflict", "conflict"},
	}
	for range 2 {
		for _, r := range refused {
			hq.queue.Send(r.order, r.message)
		}
		hq.queue.Send("订单", createPaid("订单", hq.shop.ID))
	}
	hq.trade("good")

	for _, r := range refused {
		dead := hq.awaitDeadLetter(r.order)
		hubtest.Equal(t, r.order+": dead letter", dead.Kind+" "+dead.Reason, "intake "+r.reason)
		hubtest.Equal(t, r.order+": problem", hq.app.AwaitEvent(r.order, "order.rejected").Problem.Code, r.code)
	}
	hubtest.Equal(t, "dead letters", len(hq.deadLetters()), len(refused)+1)
	hubtest.Equal(t, "what an app hears of another's order", hq.app.AwaitEvent("taken", "order.rejected").Data.Store, "")
	hubtest.Equal(t, "the other app's order", hq.Order("taken").Status, client.Unpaid)
	hubtest.Equal(t, "owed", hq.owed(), "pay-field 19.90 order_rejected, pay-large 18.00 order_rejected, pay-nowhere 18.00 order_rejected, "+
		"pay-other 18.00 order_rejected, pay-taken 18.00 order_rejected, pay-total 18.00 order_rejected, pay-订单 18.00 order_rejected")
	hubtest.Await(t, "the app to hear of every refund", func() bool { return len(hq.app.Taken("", "refund.due")) == 7 })
	for _, r := range hubtest.Must(hq.app.Refunds(t.Context(), "due"))(t) {
		hubtest.Check(t, hq.app.SettleRefund(t.Context(), r.ID, "paid back"))
	}
	hq.awaitAlert(alert.DeadLettered)
	hq.awaitMail("intake.mini")
	hubtest.Equal(t, "a customer in the log", strings.Contains(hq.Log(), "13800001234"), false)
}

func TestARefusedQueueMessageIsReplayedOnceItsCauseIsGone(t *testing.T) {
	t.Parallel()
	hq := startQueued(t)
	hq.queue.Create("unpaid", "hilltop")
	hq.queue.Send("paid", createPaid("paid", "hilltop"))
	unpaid, paid := hq.awaitDeadLetter("unpaid"), hq.awaitDeadLetter("paid")
	hubtest.Refused(t, hq.Admin.Replay(t.Context(), unpaid.ID), http.StatusConflict, "replay_refused")

	hq.PullStore("hilltop")
	hubtest.Check(t, hq.Admin.Replay(t.Context(), unpaid.ID))
	hubtest.Equal(t, "status", hq.Order("unpaid").Status, client.Unpaid)
	hubtest.Refused(t, hq.Admin.Replay(t.Context(), paid.ID), http.StatusConflict, "replay_refused") // its payment is owed back
	_, err := hq.Admin.Order(t.Context(), "paid")
	hubtest.Refused(t, err, http.StatusNotFound, "not_found")
}

func TestTheLargestQueueMessagesGetThrough(t *testing.T) {
	t.Parallel()
	hq := startQueued(t)
	for i := range 12 {
		message := createPaid(fmt.Sprint("A-", i), hq.shop.ID)
		hq.queue.Send(fmt.Sprint("A-", i), message+strings.Repeat(" ", problem.MaxBody-len(message)))
	}
	hq.AwaitStatus("A-11", client.Paid)
	if _, err := hq.queue.Publish(t.Context(), "orders.mini.A-12", make([]byte, 2*problem.MaxBody)); err == nil {
		t.Error("a message of twice the limit was acknowledged")
	}
	hubtest.Equal(t, "dead letters", len(hq.deadLetters()), 0)
}

func TestTheNATSToolPlacesTheOrderOfTheManual(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("nats"); err != nil {
		t.Skip("needs the nats command-line tool: go install github.com/nats-io/natscli/nats@v0.5.0")
	}
	hq := startQueued(t)
	script := exec.CommandContext(t.Context(), "sh", "-ec", hubtest.QueueExample(t, "sh"))
	script.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(hq.Dir, "home"), "NATS_URL=" + hq.QueueURL(), "APP_TOKEN=" + hq.app.Token}
	if output, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	hubtest.Equal(t, "total", hq.shop.AwaitEvent("A-1001", "order.paid").Data.Total, "36.00")
}
