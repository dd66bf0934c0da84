package hub_test

import (
	"strings"
	"testing"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
)

func TestAnOrdersWholeLife(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.PushApp("mini"), hq.PushStore("riverside")

	app.PlaceUnpaid("A-1", shop.ID)
	paid := hubtest.Must(app.Pay(t.Context(), "A-1", hubtest.PaymentFor("A-1")))(t)
	hubtest.Equal(t, "pickup number", paid.Order.PickupNumber, 1)
	hubtest.Equal(t, "pushed status", shop.AwaitEvent("A-1", "order.paid").Data.Status, client.Paid)
	shop.Move("A-1", client.Paid, client.Accepted)
	shop.Move("A-1", client.Accepted, client.Ready)
	hubtest.Equal(t, "version", shop.Move("A-1", client.Ready, client.Completed).Order.Version, 5)

	app.AwaitEvent("A-1", "order.completed")
	var heard []string
	for _, a := range app.Attempts("A-1", "") {
		heard = append(heard, a.Type)
	}
	hubtest.Equal(t, "the app's events", strings.Join(heard, " "), "order.created order.paid order.accepted order.ready order.completed")

	hq.Restart()
	hubtest.Equal(t, "status after a restart", hq.Order("A-1").Status, client.Completed)
	hubtest.Equal(t, "status lines", len(hq.History("A-1", "status")), 4)
	for _, step := range []string{"created", "paid", "reached", "accepted", "ready", "completed"} {
		if !strings.Contains(hq.Log(), "msg="+step+" order=A-1") {
			t.Errorf("the log does not tell of %s", step)
		}
	}
}

func TestAnUnpaidOrderIsCancelledOnTime(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t, "orders.pay_within: 300ms")
	app, shop := hq.App("mini"), hq.PushStore("riverside")

	placed := app.PlaceUnpaid("A-1", shop.ID)
	hubtest.Equal(t, "reason", hq.AwaitStatus("A-1", client.Cancelled).CancelReason, "payment_timeout")
	if at := hq.History("A-1", "status")[0].At; at.Before(placed.PayBy) {
		t.Errorf("cancelled at %s, before its deadline %s", at, placed.PayBy)
	}
	hubtest.Equal(t, "pushes", len(shop.Attempts("", "")), 0)
}
