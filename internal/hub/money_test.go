package hub_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/party"
)

// owed lists an order's refunds like "pay-A-1:18.00".
func owed(o client.Order) string {
	return listed(o.Refunds, func(r client.Refund) string { return r.Payment + ":" + r.Amount })
}

func TestAmountsAreExactAsStringsAndAsNumbers(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	for i, quote := range []string{`"`, ``} {
		id, written := orderID(i), strings.NewReplacer("'", quote).Replace
		_, _, err := postRaw(t, app.Client, "/v1/orders", orderWith("id", `"`+id+`"`, "total", written("'19.9'"),
			"items", written(`[{"name": "a", "quantity": 1, "unit_price": '19.90'}, {"name": "b", "quantity": 3, "unit_price": '9.80',
				"options": [{"name": "c", "price": '0.03'}, {"name": "own cup", "price": '-1.1'}]}]`),
			"adjustments", written(`[{"name": "d", "amount": '-26.19'}]`)))
		hubtest.Check(t, err)
		o := hq.Order(id)
		hubtest.Equal(t, "amounts", fmt.Sprintln(o.Items[0].UnitPrice, o.Items[1].UnitPrice, o.Items[1].Options, o.Total, o.RefundDue),
			"19.90 9.80 [{c 0.03} {own cup -1.10}] 19.90 0.00\n")

		_, _, err = postRaw(t, app.Client, "/v1/orders/"+id+"/payments", written(`{"id": "short-`+id+`", "amount": '19.89'}`))
		hubtest.Check(t, err)
		o = hq.Order(id)
		hubtest.Equal(t, "after a short payment", o.Status+" "+o.RefundDue, "unpaid 19.89")
		hubtest.Equal(t, "pushes", len(shop.Attempts(id, "")), 0)
		_, _, err = postRaw(t, app.Client, "/v1/orders/"+id+"/payments", written(`{"id": "whole-`+id+`", "amount": '19.90'}`))
		hubtest.Check(t, err)
		hubtest.Equal(t, "the pushed total", shop.AwaitEvent(id, "order.paid").Data.Total, "19.90")
	}
}

func TestTheCurrencyGivesTheDigitsAndStaysOnceThereAreOrders(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PullStore("riverside")
	hq.Restart("currency: JPY", "timezone: Asia/Tokyo")
	placed := app.PlacePaid("A-1", shop.ID)
	hubtest.Equal(t, "amounts", placed.Total+" "+placed.RefundDue+" "+placed.Currency, "18 0 JPY")
	namesField(t, errOf(app.Refund(t.Context(), "A-1", client.NewRefund{ID: "R-1", Amount: "0.5"})), "amount", "half a yen")

	hq.Stop()
	hq.Set("currency: CNY")
	if err := hq.TryStart(); err == nil || !strings.Contains(err.Error(), "currency: the stored orders are in JPY") {
		t.Fatalf("a start in another currency gave %v", err)
	}
	hq.Restart("currency: JPY")
	hubtest.Equal(t, "total", hq.Order("A-1").Total, "18")
}

func TestTwoCallbacksAtOnceMakeOnePush(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	ctx, app, shop := t.Context(), hq.App("mini"), hq.PushStore("riverside")
	app.PlaceUnpaid("A-1", shop.ID)
	payment := hubtest.PaymentFor("A-1")
	payment.PaidAt = time.Now().Add(-time.Minute).Truncate(time.Second).In(time.FixedZone("", 8*3600))
	results := make([]string, 10)
	atOnce(t, len(results), func(i int) error {
		out, err := app.Pay(ctx, "A-1", payment)
		results[i] = out.Result
		return err
	})
	slices.Sort(results)
	hubtest.Equal(t, "results", strings.Join(results, " "), "applied"+strings.Repeat(" duplicate", 9))

	second := hubtest.Must(app.Pay(ctx, "A-1", client.NewPayment{ID: "second", Amount: "18"}))(t)
	hubtest.Equal(t, "a second payment", second.Result+" "+second.Order.Status+" "+owed(second.Order), "refund_due paid second:18.00")
	hubtest.Equal(t, "paid_at is the app's", second.Order.PaidAt.Equal(payment.PaidAt), true)
	awaitDelivered(hq, party.Store, shop.ID)
	hubtest.Equal(t, "pushes", typesOf(shop.Attempts("", "")), "order.paid")
	hubtest.Equal(t, "owed on cancelling", owed(hubtest.Must(app.Cancel(ctx, "A-1", ""))(t).Order), "second:18.00 pay-A-1:18.00")
}

func TestAPaymentIDBelongsToOneOrderAndAmountOfOneApp(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	ctx, app, rival, shop := t.Context(), hq.App("mini"), hq.App("kiosk"), hq.PullStore("riverside")
	app.PlacePaid("A-1", shop.ID)
	app.PlaceUnpaid("A-2", shop.ID)
	hubtest.Must(app.Pay(ctx, "A-3", hubtest.PaymentFor("A-3")))(t)

	for _, c := range []struct{ order, payment, amount, shown string }{
		{"A-1", "pay-A-1", "17", "A-1"}, {"A-2", "pay-A-1", "18", "A-2"}, {"A-2", "pay-A-3", "18", "A-2"},
		{"A-3", "pay-A-3", "17", ""}, {"A-4", "pay-A-3", "18", ""}, {"A-4", "pay-A-1", "18", ""},
	} {
		p := hubtest.Refused(t, errOf(app.Pay(ctx, c.order, client.NewPayment{ID: c.payment, Amount: c.amount})), 409, "payment_conflict")
		hubtest.Equal(t, "the order in the conflict", cmp.Or(p.Order, &client.Order{}).ID, c.shown)
	}
	hubtest.Equal(t, "the unpaid order's version", hq.Order("A-2").Version, 1)
	rival.PlaceUnpaid("B-1", shop.ID)
	hubtest.Equal(t, "the same id from another app", hubtest.Must(rival.Pay(ctx, "B-1", hubtest.PaymentFor("A-1")))(t).Order.PickupNumber, 2)
}

func TestAPaymentBeforeItsOrderIsHeldAcrossARestart(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	ctx, app, shop := t.Context(), hq.App("mini"), hq.PushStore("riverside")
	for range 2 {
		for _, p := range []client.NewPayment{{ID: "short", Amount: "17"}, hubtest.PaymentFor("A-1")} {
			status, answer, err := postRaw(t, app.Client, "/v1/orders/A-1/payments", `{"id": "`+p.ID+`", "amount": `+p.Amount+`}`)
			hubtest.Check(t, err)
			hubtest.Equal(t, "answer", fmt.Sprint(status, answer), "202{\"result\":\"held\"}\n")
		}
		hq.Restart()
	}
	placed := app.PlacePaid("A-1", shop.ID)
	hubtest.Equal(t, "the order", placed.Status+" "+owed(placed), "paid short:17.00")
	hubtest.Equal(t, "payments", len(placed.Payments), 2)
	shop.AwaitEvent("A-1", "order.paid")
	hubtest.Equal(t, "the payment again", hubtest.Must(app.Pay(ctx, "A-1", hubtest.PaymentFor("A-1")))(t).Status, 200)
}

func TestAPaymentAfterTheTimeoutIsOwedBackOnceAndTheAppIsTold(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t, "orders.pay_within: 50ms")
	app, shop := hq.PushApp("mini"), hq.PushStore("riverside")
	app.PlaceUnpaid("A-1", shop.ID)
	hq.AwaitStatus("A-1", client.Cancelled)
	for _, want := range []string{client.RefundDue, client.Duplicate, client.Duplicate} {
		out := hubtest.Must(app.Pay(t.Context(), "A-1", hubtest.PaymentFor("A-1")))(t)
		hubtest.Equal(t, "answer", out.Result+" "+out.Order.Status+" "+owed(out.Order), want+" cancelled pay-A-1:18.00")
	}
	awaitDelivered(hq, party.App, app.ID)
	hubtest.Equal(t, "the app's events", typesOf(app.Attempts("", "")), "order.created order.cancelled refund.due")
	hubtest.Equal(t, "the refund that it is told of", *app.AwaitEvent("A-1", "refund.due").Refund, hq.Order("A-1").Refunds[0])
	hubtest.Equal(t, "pushes", len(shop.Attempts("", "")), 0)
}

func TestRefundsNeverExceedTheirPayment(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	ctx, app, shop := t.Context(), hq.PushApp("mini"), hq.PullStore("riverside")
	hubtest.Must(app.Place(ctx, client.NewOrder{
		ID: "A-1", Store: shop.ID, Items: []client.Item{{Name: "Tea", Quantity: 3, UnitPrice: "10.00"}},
		Adjustments: []client.Adjustment{{Name: "Coupon", Amount: "-10.00"}}, Total: "20.00", Payment: &client.NewPayment{ID: "p", Amount: "20"},
	}))(t)
	refund := func(order, id, amount string) (client.Outcome, error) {
		return app.Refund(ctx, order, client.NewRefund{ID: id, Amount: amount})
	}
	hubtest.Must(refund("A-1", "R-1", "6.67"))(t)
	hubtest.Must(refund("A-1", "R-2", "6.67"))(t)
	hubtest.Equal(t, "owed at the refusal", hubtest.Refused(t, errOf(refund("A-1", "R-3", "6.67")), 409, "refund_exceeds_payment").Order.RefundDue, "13.34")
	hubtest.Equal(t, "owed in all", hubtest.Must(refund("A-1", "R-3", "6.66"))(t).Order.RefundDue, "20.00")
	hubtest.Equal(t, "a repeat", hubtest.Must(refund("A-1", "R-1", "6.670"))(t).Result, client.Duplicate)
	hubtest.Refused(t, errOf(refund("A-1", "R-1", "6.66")), 409, "refund_conflict")
	hubtest.Equal(t, "owed on cancelling", owed(hubtest.Must(app.Cancel(ctx, "A-1", ""))(t).Order), "p:6.67 p:6.67 p:6.66")
	awaitDelivered(hq, party.App, app.ID)
	hubtest.Equal(t, "refunds that the app is told of", listed(app.Attempts("A-1", "refund.due"), func(a hubtest.Attempt) string { return a.Refund.ID }), "R-1 R-2 R-3")

	app.PlaceUnpaid("A-2", shop.ID)
	hubtest.Refused(t, errOf(refund("A-2", "R-4", "1")), 409, "refund_exceeds_payment")
	hubtest.Must(app.Pay(ctx, "A-2", hubtest.PaymentFor("A-2")))(t)
	hubtest.Refused(t, errOf(refund("A-2", "R-1", "6.67")), 409, "refund_conflict")
	atOnce(t, 20, func(i int) error {
		_, _ = refund("A-2", "at-once-"+strconv.Itoa(i), "5")
		return nil
	})
	hubtest.Equal(t, "owed after 20 at once and a cancellation", owed(hubtest.Must(app.Cancel(ctx, "A-2", ""))(t).Order), strings.Repeat("pay-A-2:5.00 ", 3)+"pay-A-2:3.00")
}

func TestARefundIsSettledOnce(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	ctx, app, shop := t.Context(), hq.App("mini"), hq.PullStore("riverside")
	app.PlacePaid("A-1", shop.ID)
	hubtest.Must(hq.Admin.Refund(ctx, "A-1", client.NewRefund{ID: "R-1", Amount: "3", Reason: "spilt"}))(t)
	cancelled := hubtest.Must(app.Cancel(ctx, "A-1", ""))(t).Order
	hubtest.Check(t, app.SettleRefund(ctx, "R-1", "wx-1"))
	hubtest.Check(t, hq.Admin.SettleRefund(ctx, "R-1", "wx-2"))
	hq.Restart()

	for status, want := range map[string]string{"due": "15.00 due ", "settled": "3.00 settled wx-1", "": "15.00 due  3.00 settled wx-1"} {
		got := listed(hubtest.Must(app.Refunds(ctx, status))(t), func(r client.Refund) string { return r.Amount + " " + r.Status + " " + r.Reference })
		hubtest.Equal(t, "refunds that are "+status, got, want)
	}
	o := hq.Order("A-1")
	hubtest.Equal(t, "still owed", o.RefundDue, "15.00")
	hubtest.Equal(t, "version", o.Version, cancelled.Version+1)
}

func TestTheHubsOwnIDsAreTheSameOnAnotherDatabase(t *testing.T) {
	t.Parallel()
	ids := func(cancelFirst bool) string {
		hq := hubtest.Start(t)
		app := hq.PushApp("mini")
		app.PlaceUnpaid("A-1", hq.PullStore("riverside").ID)
		if cancelFirst {
			hubtest.Must(app.Cancel(t.Context(), "A-1", ""))(t)
		}
		hubtest.Must(app.Pay(t.Context(), "A-1", hubtest.PaymentFor("A-1")))(t)
		hubtest.Must(app.Cancel(t.Context(), "A-1", ""))(t)
		due := app.AwaitEvent("A-1", "refund.due")
		return due.ID + " " + due.Refund.ID + " " + app.AwaitEvent("A-1", "order.cancelled").ID
	}
	hubtest.Equal(t, "the ids of the events and the refund", ids(true), ids(false))
}
