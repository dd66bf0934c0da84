package hub_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"orderhub/alert"
	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/party"
)

func TestEachRowOfTheStatusTable(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PullStore("riverside")
	for i, c := range []struct{ before, report, want string }{
		{"", "paid>accepted", "200 applied accepted"},
		{"", "paid>completed", "200 applied completed"},
		{"paid>ready", "ready>cancelled", "200 applied cancelled"},
		{"paid>accepted", "paid>accepted", "200 duplicate accepted"},
		{"paid>ready", "accepted>preparing", "200 duplicate ready"},
		{"paid>ready ready>cancelled", "preparing>ready", "200 duplicate cancelled"},
		{"paid>cancelled", "ready>cancelled", "200 duplicate cancelled"},
		{"paid>cancelled", "paid>accepted", "409 status_conflict cancelled"},
		{"paid>accepted accepted>cancelled", "ready>completed", "409 status_conflict cancelled"},
		{"", "accepted>preparing", "202 held paid"},
		{"", "accepted>cancelled", "202 held paid"},
		{"accepted>cancelled", "paid>accepted", "200 applied cancelled"},
		{"ready>completed", "paid>ready", "200 applied completed"},
		{"paid>accepted", "paid>ready", "200 applied ready"},
		{"paid>accepted", "paid>cancelled", "409 status_conflict accepted"},
		{"paid>completed", "ready>cancelled", "409 status_conflict completed"},
	} {
		id := orderID(i)
		app.PlacePaid(id, shop.ID)
		for step := range strings.FieldsSeq(c.before) {
			from, to, _ := strings.Cut(step, ">")
			shop.Move(id, from, to)
		}
		version := hq.Order(id).Version
		from, to, _ := strings.Cut(c.report, ">")
		out, err := shop.Report(t.Context(), id, client.Report{From: from, To: to})
		if p, ok := errors.AsType[*client.Problem](err); ok {
			out.Result, out.Order = p.Code, *p.Order
			hubtest.Equal(t, "conflicts on the timeline", len(hq.History(id, "conflict")), 1)
		}
		what := c.report + " after " + c.before
		hubtest.Equal(t, what, fmt.Sprintf("%d %s %s", out.Status, out.Result, out.Order.Status), c.want)
		hubtest.Equal(t, what+" raises the version", hq.Order(id).Version > version, out.Result == client.Applied)
	}
}

func TestFourReportsEndTheSameInAll24Orders(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.PushApp("mini"), hq.PushStore("riverside")
	steps := []string{client.Paid, client.Accepted, client.Preparing, client.Ready, client.Completed}
	atOnce(t, 24, func(n int) error {
		id, left := orderID(n), []int{0, 1, 2, 3}
		err := errOf(app.Place(t.Context(), hubtest.PaidTea(id, shop.ID)))
		for len(left) > 0 {
			pick := n % len(left)
			report := client.Report{From: steps[left[pick]], To: steps[left[pick]+1]}
			err = errors.Join(err, errOf(shop.Report(t.Context(), id, report)), errOf(shop.Report(t.Context(), id, report)))
			n, left = n/len(left), slices.Delete(left, pick, pick+1)
		}
		return err
	})
	awaitDelivered(hq, party.App, app.ID)
	for n := range 24 {
		hubtest.Equal(t, "steps of "+orderID(n), statusesEntered(hq, orderID(n)), strings.Join(steps, " "))
		hubtest.Equal(t, "events of "+orderID(n), typesOf(app.Attempts(orderID(n), "")), "order.created order."+strings.Join(steps, " order."))
	}
	hubtest.Equal(t, "reports still held", hq.Hub.Outbox.Backlog("held").Depth, 0)
	hubtest.Equal(t, "alerts", getRaw(t, hq.Admin, "/v1/alerts"), "{\"items\":[],\"next\":null}\n")
}

func TestAHeldReportOutlastsARestart(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PullStore("riverside")
	app.PlacePaid("A-1", shop.ID)
	shop.Move("A-1", client.Accepted, client.Ready)
	hq.Restart()
	hubtest.Equal(t, "status", shop.Move("A-1", client.Paid, client.Accepted).Order.Status, client.Ready)
}

func TestAnAdminsReportFromBeforeThePaymentDoesNotKeepTheOrderFromItsStore(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PullStore("riverside")
	app.PlaceUnpaid("A-1", shop.ID)
	early := hubtest.Must(hq.Admin.Report(t.Context(), "A-1", client.Report{From: client.Paid, To: client.Accepted}))(t)
	paid := hubtest.Must(app.Pay(t.Context(), "A-1", hubtest.PaymentFor("A-1")))(t)
	hubtest.Equal(t, "the report", early.Result+" "+paid.Order.Status, "held accepted")
	hubtest.Equal(t, "the store's feed", eventNames(takeEvents(t, shop, 1)), "A-1:order.paid")
	shop.Move("A-1", client.Accepted, client.Ready)
	hubtest.Equal(t, "reached by the store's own report", len(hq.History("A-1", "reached")), 1)
}

func TestAnAdminsHeldReportDoesNotKeepAPaidOrderFromItsStore(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PullStore("riverside")
	app.PlacePaid("A-1", shop.ID)
	early := hubtest.Must(hq.Admin.Report(t.Context(), "A-1", client.Report{From: client.Accepted, To: client.Ready}))(t)
	hubtest.Equal(t, "the report", early.Result, "held")
	hubtest.Equal(t, "the store's feed", eventNames(takeEvents(t, shop, 1)), "A-1:order.paid")
}

func TestAStoreThatMadeACancelledOrderRaisesAnAlert(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t)
	shop := hq.PullStore("riverside")
	for _, to := range []string{client.Accepted, client.Ready} {
		hq.app.PlacePaid("A-"+to, shop.ID)
		hubtest.Must(hq.app.Cancel(t.Context(), "A-"+to, ""))(t)
		hubtest.Refused(t, errOf(shop.Report(t.Context(), "A-"+to, client.Report{From: client.Paid, To: to})), 409, "status_conflict")
	}
	hq.awaitMail("A-ready")
	hubtest.Equal(t, "the alerts' orders", listed(hq.OpenAlerts(alert.MadeAfterCancel), func(i alert.Incident) string { return fmt.Sprint(i.Orders) }), "[A-ready]")
}

func TestWhoMayCancelUntilWhen(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	ctx, app, shop := t.Context(), hq.App("mini"), hq.PullStore("riverside")
	statuses := []string{client.Unpaid, client.Paid, client.Accepted, client.Preparing, client.Ready, client.Completed}
	for name, c := range map[string]struct {
		by   *client.Client
		last int
	}{"app": {app.Client, 1}, "admin": {hq.Admin, 4}} {
		for i, status := range statuses {
			id, due := name+"-"+status, "0.00"
			app.PlaceUnpaid(id, shop.ID)
			if i > 0 {
				due = hubtest.Must(app.Pay(ctx, id, hubtest.PaymentFor(id)))(t).Order.Total
			}
			if i > 1 {
				shop.Move(id, client.Paid, status)
			}
			if i > c.last {
				hubtest.Equal(t, id, hubtest.Refused(t, errOf(c.by.Cancel(ctx, id, "")), 409, "status_conflict").Order.Status, status)
				continue
			}
			for _, want := range []string{client.Applied, client.Duplicate} {
				out := hubtest.Must(c.by.Cancel(ctx, id, "first "+want))(t)
				hubtest.Equal(t, id, out.Result+", "+out.Order.CancelReason+", "+out.Order.RefundDue, want+", first applied, "+due)
			}
		}
	}
}

func TestOfAnAcceptAndACancelAtOnceOneWins(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	ctx, app, shop := t.Context(), hq.App("mini"), hq.PushStore("riverside")
	const orders = 40
	atOnce(t, orders, func(i int) error { return errOf(app.Place(ctx, hubtest.PaidTea(orderID(i), shop.ID))) })
	var won [2 * orders]bool
	atOnce(t, len(won), func(i int) error {
		if id := orderID(i / 2); i%2 == 0 {
			won[i] = errOf(app.Cancel(ctx, id, "")) == nil
		} else {
			won[i] = errOf(shop.Report(ctx, id, client.Report{From: client.Paid, To: client.Accepted})) == nil
		}
		return nil
	})
	for i := range orders {
		o := hq.Order(orderID(i))
		if got := fmt.Sprintln(won[2*i], won[2*i+1], o.Status, o.RefundDue); got != "true false cancelled 18.00\n" && got != "false true accepted 0.00\n" {
			t.Errorf("%s: cancel won, accept won, status and refund are %s", o.ID, got)
		}
	}
}

func TestAutoAcceptWaitsUntilTheOrderHasReachedTheStore(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	hubtest.Must(hq.Admin.PutStore(t.Context(), shop.ID, client.StoreSettings{AutoAccept: new(true)}))(t)
	shop.Answer(500)
	for i := range 3 {
		app.PlacePaid(orderID(i), shop.ID)
		hq.AwaitHistory(orderID(i), "attempt_failed")
		hubtest.Equal(t, "status while the push fails", hq.Order(orderID(i)).Status, client.Paid)
	}
	hubtest.Equal(t, "a report shows that it has the order", shop.Move("A-1", client.Accepted, client.Ready).Order.Status, client.Ready)
	hubtest.Equal(t, "it may still turn one down", shop.Move("A-2", client.Paid, client.Cancelled).Order.Status, client.Cancelled)

	shop.Answer(200)
	hq.AwaitStatus("A-0", client.Accepted)
	shop.Move("A-0", client.Paid, client.Ready)
	hubtest.Equal(t, "steps", statusesEntered(hq, "A-0"), "paid accepted ready")
}
