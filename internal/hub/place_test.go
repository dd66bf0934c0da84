package hub_test

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/party"
	"orderhub/order"
)

func TestADoubleTapMakesOneOrder(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	var created atomic.Int64
	for range 2 {
		atOnce(t, 20, func(int) error {
			out, err := app.Place(t.Context(), hubtest.PaidTea("A-1", shop.ID))
			if out.Status == 201 {
				created.Add(1)
			}
			return err
		})
		awaitDelivered(hq, party.Store, shop.ID)
		hq.Restart()
	}
	hubtest.Equal(t, "answers of 201", created.Load(), 1)
	hubtest.Equal(t, "orders", len(hubtest.Must(app.Orders(t.Context(), nil))(t)), 1)
	hubtest.Equal(t, "version", hq.Order("A-1").Version, 2)
	hubtest.Equal(t, "pushes", typesOf(shop.Attempts("", "")), "order.paid")
}

func TestARepeatGoesByMeaningAndNotBySpelling(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app := hq.App("mini")
	hq.PullStore("riverside")
	hq.PullStore("hilltop")
	const items = `[{"name": "拿铁", "quantity": 2, "unit_price": "9.00", "options": [{"name": "少冰"}]}]`
	const metadata = `{"n": 1, "trade": 12345678901234567890, "who": "林"}`
	place := func(pairs ...string) (int, string, error) {
		return postRaw(t, app.Client, "/v1/orders", orderWith(append([]string{"items", items, "metadata", metadata}, pairs...)...))
	}
	_, first, err := place()
	hubtest.Check(t, err)
	hubtest.Equal(t, "a long number in the metadata is kept", strings.Contains(first, "12345678901234567890"), true)

	for _, pairs := range [][]string{
		{"total", "18"},
		{"total", `"018.000"`},
		{"items", `[{"options": [{"price": 0.0, "name": "\u5c11\u51b0"}], "unit_price": 9, "quantity": 2.0, "name": "拿铁", "sku": "", "note": null}]`},
		{"metadata", "{\r\n\t\"who\": \"\\u6797\", \"trade\": 12345678901234567890, \"n\": 1.0}"},
		{"type", `"pickup"`, "currency", `"cny"`, "note", `""`, "customer", "{}", "adjustments", "[]"},
		{"type", "null", "customer", `{"name": null}`, "adjustments", "null", "pay_within", "null", "limits", "null", "payment", "null"},
		{"pay_within", `"900s"`},
		{"limits", `{"max_deliver": 5}`},
	} {
		status, again, err := place(pairs...)
		if status != 200 || again != first {
			t.Errorf("with %s: got %d %s %v, want 200 %s", pairs, status, again, err, first)
		}
	}

	hq.Restart("orders.pay_within: 1h")
	status, _, _ := postRaw(t, app.Client, "/v1/orders", "\ufeff"+orderWith("items", items, "metadata", metadata)+"\r\n")
	hubtest.Equal(t, "with a BOM, after a restart and with other settings", status, 200)
	for _, pairs := range [][]string{
		{"store", `"hilltop"`},
		{"note", `"no straw"`},
		{"type", `"dine_in"`},
		{"customer", `{"name": "Lin"}`},
		{"items", `[{"name": "拿铁", "quantity": 1, "unit_price": 18, "options": [{"name": "少冰"}]}]`},
		{"metadata", strings.Replace(metadata, "890", "891", 1)},
		{"metadata", ""},
		{"pay_within", `"10m"`},
		{"note", `"x"`, "payment", `{"id": "p", "amount": 18}`},
	} {
		_, _, err := place(pairs...)
		hubtest.Equal(t, "the order in the conflict", hubtest.Refused(t, err, 409, "order_exists").Order.Version, 1)
	}
	hubtest.Equal(t, "the order", getRaw(t, app.Client, "/v1/orders/A-1"), first)

	status, _, _ = place("payment", `{"id": "p", "amount": 18}`)
	hubtest.Equal(t, "a repeat that brings the payment", fmt.Sprint(status, hq.Order("A-1").Status), "200paid")
}

func TestAnOrderThatCostsNothingIsPaidAtOnce(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.PushApp("mini"), hq.PushStore("riverside")
	o := hubtest.Tea("A-1", shop.ID)
	o.Adjustments, o.Total = []client.Adjustment{{Name: "Birthday", Amount: "-18"}}, "0"
	placed := hubtest.Must(app.Place(t.Context(), o))(t).Order
	hubtest.Equal(t, "status, number and total", fmt.Sprintln(placed.Status, placed.PickupNumber, placed.Total), "paid 1 0.00\n")
	shop.AwaitEvent("A-1", "order.paid")

	hq.Restart()
	hubtest.Equal(t, "the stored number", hq.Order("A-1").PickupNumber, 1)
	hubtest.Equal(t, "a payment of nothing", hubtest.Must(app.Pay(t.Context(), "A-1", client.NewPayment{ID: "p", Amount: "0"}))(t).Result, client.Duplicate)
	hubtest.Equal(t, "refunds on cancelling", len(hubtest.Must(app.Cancel(t.Context(), "A-1", ""))(t).Order.Refunds), 0)
}

func TestPickupNumbersRunWithoutGapsForEachStoreAndDay(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t, `orders.day_starts: "`+time.Now().UTC().Add(12*time.Hour).Format("15:04")+`"`, "timezone: UTC")
	ctx, app := t.Context(), hq.App("mini")
	stores := []string{hq.PullStore("riverside").ID, hq.PullStore("hilltop").ID}
	app.PlacePaid("first", "riverside")
	atOnce(t, 120, func(i int) error {
		o := hubtest.PaidTea(orderID(i), stores[i%2])
		switch i % 6 {
		case 2:
			o.Payment = nil
		case 4: // refused after it has been given a number
			o.Payment.ID = "pay-first"
			if errOf(app.Place(ctx, o)) == nil {
				return errors.New("one payment paid two orders")
			}
			return nil
		}
		return errOf(app.Place(ctx, o))
	})
	hq.Restart()
	today := app.PlacePaid("last", "riverside").BusinessDay
	for store, count := range map[string]int{"riverside": 22, "hilltop": 60} {
		var numbers []int
		for _, o := range hubtest.Must(app.Orders(ctx, url.Values{"store": {store}, "status": {"paid"}}))(t) {
			numbers = append(numbers, o.PickupNumber)
		}
		slices.Sort(numbers)
		if len(slices.Compact(numbers)) != count || numbers[0] != 1 || numbers[count-1] != count {
			t.Errorf("%s gave the numbers %v, want 1 to %d", store, numbers, count)
		}
	}

	// Moving the store's clock across the start of the day stands in for waiting for it.
	moveTo := func(zone string) {
		hubtest.Must(hq.Admin.PutStore(ctx, "riverside", client.StoreSettings{Timezone: zone}))(t)
	}
	moveTo("Etc/GMT-11")
	hubtest.Equal(t, "the number before the day ends", app.PlacePaid("late", "riverside").PickupNumber, 23)
	moveTo("Etc/GMT-13")
	next := hubtest.Must(app.Pay(ctx, "A-2", hubtest.PaymentFor("A-2")))(t).Order
	hubtest.Equal(t, "the first number of the next day", next.PickupNumber, 1)
	hubtest.Equal(t, "the day of its payment", next.BusinessDay, hubtest.Must(order.ParseDay("day", today))(t).Add(1).String())
	hubtest.Equal(t, "the orders of that day", len(hubtest.Must(app.Orders(ctx, url.Values{"day": {next.BusinessDay}}))(t)), 1)
}
