package backup_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"orderhub/alert"
	"orderhub/internal/client"
	"orderhub/internal/db"
	"orderhub/internal/hubtest"
	"orderhub/order"
)

func TestTheDrill(t *testing.T) {
	t.Parallel()
	w, ctx := start(t), t.Context()
	w.app.PlacePaid("finished", w.shop.ID)
	w.shop.Move("finished", client.Paid, client.Completed)
	w.awaitQuiet()

	// The backup finds an order unpaid, one on its way to the store, and a refund owed.
	w.shop.Answer(http.StatusBadGateway)
	w.app.Answer(http.StatusBadGateway)
	w.app.PlaceUnpaid("paid-later", w.shop.ID)
	w.app.PlacePaid("made-later", w.shop.ID)
	w.app.PlacePaid("refunded-later", w.shop.ID)
	refund := hubtest.Must(w.app.Cancel(ctx, "refunded-later", ""))(t).Order.Refunds[0]
	w.app.PlaceUnpaid("never-paid", w.shop.ID)
	file := filepath.Join(t.TempDir(), "backup.db")
	if output, err := w.Run("backup", file); err != nil {
		t.Fatalf("backup: %v: %s", err, output)
	}

	// Trade goes on.
	w.shop.Answer(http.StatusOK)
	w.app.Answer(http.StatusOK)
	hubtest.Must(w.app.Pay(ctx, "paid-later", hubtest.PaymentFor("paid-later")))(t)
	hubtest.Check(t, w.app.SettleRefund(ctx, refund.ID, "wx-back"))
	w.app.PlacePaid("placed-later", w.shop.ID)
	w.awaitQuiet()

	// The disk dies, and by the time of the restore every deadline in the backup has passed.
	w.Stop()
	hubtest.Check(t, os.RemoveAll(w.DataDir()))
	hubtest.Execute(t, file, fmt.Sprintf(`
		UPDATE orders SET pay_by = pay_by - %[1]d, since = since - %[1]d, deadline = max(0, deadline - %[1]d);
		UPDATE messages SET since = since - %[1]d`, (48*time.Hour).Milliseconds()))
	if output, err := w.Run("restore", file); err != nil || !strings.Contains(output, "Orders: 5") {
		t.Fatalf("restore: %v: %s", err, output)
	}
	frozen := map[string]string{"paid-later": client.Unpaid, "made-later": client.Paid, "refunded-later": client.Cancelled, "never-paid": client.Unpaid}
	sent := func() (n int) {
		for id := range frozen {
			n += len(w.shop.Attempts(id, "")) + len(w.app.Attempts(id, ""))
		}
		return n
	}
	sentBefore := sent()

	// New orders go their way, deadline included, and the old ones stand still, also over a restart.
	for _, id := range []string{"new-1", "new-2"} {
		w.Restart()
		w.app.PlacePaid(id, w.shop.ID)
		w.shop.AwaitEvent(id, "order.paid")
		brief := hubtest.Tea(id+"-unpaid", w.shop.ID)
		brief.PayWithin = "100ms"
		hubtest.Must(w.app.Place(ctx, brief))(t)
		w.app.AwaitEvent(brief.ID, "order.cancelled")
	}
	for id, status := range frozen {
		hubtest.Equal(t, id, w.Order(id).Status, status)
	}
	status := w.Status()
	hubtest.Equal(t, "frozen orders", status.Orders.Frozen, len(frozen))
	hubtest.Equal(t, "alerts of the restore", status.Alerts.ByCause[alert.Restored], 1)
	hubtest.Equal(t, "dead letters", status.Alerts.DeadLetters, 0)
	hubtest.Equal(t, "refunds offered to the app", len(hubtest.Must(w.app.Refunds(ctx, "due"))(t)), 0)
	hubtest.Equal(t, "refunds shown to an admin", len(hubtest.Must(w.Admin.Refunds(ctx, "due"))(t)), status.Orders.RefundsDue)

	// The app sends again what it has sent since the backup, and an admin releases the orders.
	hubtest.Equal(t, "a payment for a frozen order", hubtest.Must(w.app.Pay(ctx, "paid-later", hubtest.PaymentFor("paid-later")))(t).Result, client.Applied)
	w.app.PlacePaid("placed-later", w.shop.ID)
	w.awaitQuiet()
	hubtest.Equal(t, "pushes for frozen orders", sent(), sentBefore)
	hubtest.Equal(t, "release of one", w.release(`{"orders": ["never-paid", "finished", "unknown"]}`), released{1, 3})
	hubtest.Equal(t, "its reason", w.AwaitStatus("never-paid", client.Cancelled).CancelReason, "payment_timeout")
	hubtest.Equal(t, "release of all", w.release(`{"all": true}`), released{3, 0})
	w.awaitQuiet()

	// What comes again has the id that it had, so nothing is made or paid back twice.
	for _, again := range [][]hubtest.Attempt{
		w.shop.Taken("paid-later", "order.paid"), w.shop.Taken("made-later", "order.paid"),
		w.shop.Taken("placed-later", "order.paid"), w.app.Taken("refunded-later", "refund.due"),
	} {
		if len(again) != 2 || again[0].ID != again[1].ID {
			t.Errorf("want one event twice, got %v", again)
		}
	}
	hubtest.Equal(t, "the refund", hubtest.Must(w.app.Refunds(ctx, "due"))(t)[0].ID, refund.ID)
	hubtest.Equal(t, "made-later", w.Order("made-later").Status, client.Paid)
	hubtest.Equal(t, "alerts of the restore", w.Status().Alerts.ByCause[alert.Restored], 0)
}

func TestAReleasedOrderCannotUndoACancellationThatItsBackupMissed(t *testing.T) {
	t.Parallel()
	w := start(t)
	w.shop.AnswerWith(func(_ *http.Request, e client.Event) int {
		if e.Type == "order.paid" {
			return http.StatusBadGateway
		}
		return http.StatusOK
	})
	w.app.PlacePaid("A-1", w.shop.ID)
	file := w.backUp()
	hubtest.Must(w.app.Cancel(t.Context(), "A-1", ""))(t)
	held := w.shop.AwaitEvent("A-1", "order.cancelled").Data.Version

	w.goBackTo(file)
	w.shop.Answer(http.StatusOK)
	w.release(`{"all": true}`)
	if stale := w.shop.AwaitEvent("A-1", "order.paid").Data.Version; stale >= held {
		t.Errorf("order.paid has version %d, so a store that holds the cancellation at %d makes it", stale, held)
	}
}

func TestTheEndOfARestoredOrderIsNewerThanWhatItsBackupMissed(t *testing.T) {
	t.Parallel()
	w := start(t)
	w.app.PlacePaid("A-1", w.shop.ID)
	file := w.backUp()
	w.shop.Move("A-1", client.Paid, client.Accepted)
	w.shop.Move("A-1", client.Accepted, client.Preparing)
	held := w.shop.Move("A-1", client.Preparing, client.Ready).Order.Version

	w.goBackTo(file)
	w.release(`{"all": true}`)
	hubtest.Must(w.Admin.Cancel(t.Context(), "A-1", ""))(t)
	if version := w.shop.AwaitEvent("A-1", "order.cancelled").Data.Version; version <= held {
		t.Errorf("the cancellation has version %d, so a store that holds %d ignores it", version, held)
	}
}

func TestAnOrderPlacedAsItsIDIsReleasedIsNotFrozen(t *testing.T) {
	t.Parallel()
	w := start(t)
	hubtest.Must(w.app.Pay(t.Context(), "A-1", hubtest.PaymentFor("A-1")))(t)
	w.goBackTo(w.backUp())

	orders := w.Hub.Orders
	draft := hubtest.Must(orders.Currency().ParseDraft(hubtest.Must(json.Marshal(hubtest.Tea("A-1", w.shop.ID)))(t)))(t)
	var placed order.Outcome
	hubtest.Check(t, w.Hub.DB.Write(func(tx *db.Tx) (err error) {
		if _, err = orders.Release(tx, order.Hub, "A-1"); err == nil {
			placed, err = orders.PlaceIn(tx, w.app.ID, draft)
		}
		return err
	}))
	hubtest.Equal(t, "frozen", placed.Order.Is(order.Frozen), false)
	w.shop.AwaitEvent("A-1", "order.paid")
}

func TestQueuedOrdersComeBackFrozenWhereOnlyTheDatabaseWasLost(t *testing.T) {
	t.Parallel()
	w := start(t, "intake.listen: "+hubtest.FreeAddress(t))
	file, queue := w.backUp(), w.app.Queue()
	queue.Create("A-1", w.shop.ID)
	queue.Pay("A-1")
	first := w.shop.AwaitEvent("A-1", "order.paid")

	w.goBackTo(file)
	queue.Create("A-2", w.shop.ID)
	queue.Pay("A-2")
	w.shop.AwaitEvent("A-2", "order.paid")
	hubtest.Equal(t, "A-1", w.Order("A-1").Status, client.Paid)
	hubtest.Equal(t, "its pushes", len(w.shop.Attempts("A-1", "")), 1)
	hubtest.Equal(t, "release", w.release(`{"all": true}`), released{1, 0})
	w.awaitQuiet()
	hubtest.Equal(t, "its event's id", w.shop.Taken("A-1", "order.paid")[1].ID, first.ID)
}

func TestAReleaseNamesWhatIsWrongWithIt(t *testing.T) {
	t.Parallel()
	w := start(t)
	for body, field := range map[string]string{`{}`: "orders:", `{"all": true, "orders": ["A-1"]}`: "orders:", `{"orders": ["A-1", "a b"]}`: "orders[1]:"} {
		_, err := w.Admin.Do(t.Context(), http.MethodPost, "/v1/restore/release", []byte(body), nil)
		hubtest.WantError(t, hubtest.Refused(t, err, http.StatusUnprocessableEntity, "invalid"), field)
	}
}

func TestAnOrderThatWasPaidBeforeARestoreComesBackFrozen(t *testing.T) {
	t.Parallel()
	w, ctx := start(t), t.Context()
	rival, file, before := w.App("rival"), w.backUp(), time.Now()
	w.goBackTo(file)
	w.Restart()
	paid := func(id string, at time.Time) client.NewPayment {
		p := hubtest.PaymentFor(id)
		p.PaidAt = at
		return p
	}
	place := func(id string, at time.Time) {
		o := hubtest.Tea(id, w.shop.ID)
		o.Payment = new(paid(id, at))
		hubtest.Must(w.app.Place(ctx, o))(t)
	}
	place("together", before)
	w.app.PlaceUnpaid("order-first", w.shop.ID)
	hubtest.Must(w.app.Pay(ctx, "order-first", paid("order-first", before)))(t)
	hubtest.Must(w.app.Pay(ctx, "payment-first", paid("payment-first", before)))(t)
	w.app.PlaceUnpaid("payment-first", w.shop.ID)
	place("new", time.Now().Add(time.Second))
	hubtest.Must(rival.Pay(ctx, "new", paid("new", before)))(t)
	w.shop.AwaitEvent("new", "order.paid")

	resent := []string{"together", "order-first", "payment-first"}
	for _, id := range resent {
		hubtest.Equal(t, id, w.Order(id).Status, client.Paid)
		hubtest.Equal(t, "pushes of "+id, len(w.shop.Attempts(id, "")), 0)
	}
	hubtest.Equal(t, "alerts of the restore", w.Status().Alerts.ByCause[alert.Restored], 1)
	hubtest.Equal(t, "release", w.release(`{"all": true}`), released{3, 0})
	for _, id := range resent {
		place(id, before)
		w.shop.AwaitEvent(id, "order.paid")
	}
	hubtest.Equal(t, "frozen by a repeat", w.Status().Orders.Frozen, 0)
	hubtest.Equal(t, "alerts after the release", w.Status().Alerts.ByCause[alert.Restored], 0)
}
