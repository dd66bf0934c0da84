package admin_test

import (
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"orderhub/alert"
	"orderhub/internal/client"
	"orderhub/internal/db"
	"orderhub/internal/hubtest"
	"orderhub/order"
	"orderhub/web/admin/account"
)

func TestTheTimelineTellsAnOrdersStory(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t, "delivery.backoff: [10ms, 10ms, 1h]")
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	hubtest.Must(hq.Admin.PutStore(t.Context(), "riverside", client.StoreSettings{Name: "Riverside", Timezone: "Pacific/Auckland"}))(t)
	v := logIn(t, hq, "ops", account.Admin)

	shop.Answer(http.StatusBadGateway)
	placed := app.PlacePaid("A-1", "riverside")
	v.await("/orders/A-1", "Attempt 3")
	auckland := hubtest.Must(time.LoadLocation("Pacific/Auckland"))(t)
	v.get("/orders/A-1").says(t, http.StatusOK,
		"but it has not reached Riverside.", "Order placed · mini", placed.CreatedAt.In(auckland).Format(time.TimeOnly), "Paid ¥18.00",
		"Attempt 3: “Order paid” did not reach Riverside", "HTTP 502", "2 earlier attempts",
		"Next try of “Order paid” to Riverside, in", "An alert is raised", "It is cancelled and refunded")
	v.await("/", "Orders are slow to reach 1 store.")
	v.get("/orders/A-1/status").says(t, http.StatusOK, "it will no longer be sent")

	shop.Answer(http.StatusNoContent)
	shop.Move("A-1", "accepted", "preparing")
	v.get("/orders/A-1").says(t, http.StatusOK, "“Status report” is held until its turn")
	shop.Move("A-1", "paid", "accepted")
	shop.Move("A-1", "paid", "accepted")
	hubtest.Must(app.Pay(t.Context(), "A-1", client.NewPayment{ID: "second", Amount: "18.00"}))(t)
	hubtest.Must(hq.Admin.Cancel(t.Context(), "A-1", "No milk"))(t)
	_, err := shop.Report(t.Context(), "A-1", client.Report{From: "preparing", To: "ready"})
	hubtest.Refused(t, err, http.StatusConflict, "status_conflict")
	v.get("/orders/A-1").says(t, http.StatusOK,
		"Cancelled, and ¥36.00 is still owed", "Reached Riverside", "“Accepted → Preparing” came early", "Accepted · Riverside", "Preparing · Riverside",
		"“Paid → Accepted” came again, and was ignored", "A payment of ¥18.00 could not be used", "The order was paid twice",
		"Cancelled · a script with the admin token", "No milk", "“Preparing → Ready” was refused, because the order was “Cancelled”",
		"The chain keeps ¥0.00")
}

func TestActionsOnAnOrderAreSafeToRepeat(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	app.PlacePaid("A-1", "riverside")
	hq.AwaitHistory("A-1", "reached")
	v := logIn(t, hq, "ops", account.Admin)
	twice := func(notice, path string, pairs ...string) {
		t.Helper()
		v.do(notice, path, pairs...)
		v.do("That was done already.", path, pairs...)
	}
	idOf := func(path string) string { return find(t, `name="id" value="([^"]+)"`, v.get(path).html) }

	refund := idOf("/orders/A-1/refund")
	refused := v.post("/orders/A-1/refund", "id", refund, "amount", "18.01", "reason", "Cold")
	refused.says(t, http.StatusConflict, "more than is left")
	hubtest.Equal(t, "the reason that was typed", find(t, `name="reason" value="([^"]*)"`, refused.html), "Cold")
	v.post("/orders/A-1/refund", "id", refund, "amount", "1.005").says(t, http.StatusUnprocessableEntity, "decimal places")
	twice("¥6.67 is now owed", "/orders/A-1/refund", "id", refund, "amount", "6.67", "reason", "Cold")
	twice("The reprint is on its way.", "/orders/A-1/reprint", "id", idOf("/orders/A-1/reprint"))
	shop.AwaitEvent("A-1", "order.reprint")
	twice("The status is set.", "/orders/A-1/status", "from", "paid", "to", "ready")
	twice("The order is cancelled.", "/orders/A-1/cancel", "reason", "\xff")
	v.get("/").says(t, http.StatusOK, "Paid orders today 1", "Takings today ¥18.00", "Refunds owed ¥18.00 2 refunds")
	twice("marked as paid back", "/refunds/"+refund+"/settle", "reference", "wx-r-1")

	o := hq.Order("A-1")
	hubtest.Equal(t, "refunds", len(o.Refunds), 2)
	hubtest.Equal(t, "still owed", o.RefundDue, "11.33")
	hubtest.Equal(t, "reprints", len(hq.History("A-1", "reprint")), 1)
	hubtest.Equal(t, "who", hq.History("A-1", "reprint")[0].Actor, "admin:ops")
	v.get("/refunds?status=settled").says(t, http.StatusOK, "¥6.67", "wx-r-1")
	v.get("/reports/money.csv?store=riverside").says(t, http.StatusOK, "pay-A-1", "6.67")
	v.get("/reports/daily.csv?from=2027-02-02&to=2027-02-01").says(t, http.StatusUnprocessableEntity, "is after")
}

func TestStoresAppsAndScreensAreManaged(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	v, till := logIn(t, hq, "ops", account.Admin), hq.NewReceiver()
	const tokenPattern = `<code>(oh_\w+)</code>`
	settings := []string{"id", "new", "name", "New Town", "receiver", "push", "push_url", till.URL, "timezone", "Asia/Tokyo"}
	v.post("/new-store", append(settings, "timezone", "Mars")...).says(t, http.StatusUnprocessableEntity, "is not a zone name")
	first := hq.Admin.As(find(t, tokenPattern, v.post("/new-store", settings...).html))
	v.post("/new-store", "id", "new", "name", "Other", "receiver", "pull").says(t, http.StatusConflict, "That id is taken.")
	v.do("The store took the test push.", "/stores/new/ping")
	till.Answer(http.StatusTeapot)
	v.post("/stores/new/ping").says(t, http.StatusBadGateway, "did not take", "418")

	v.do("Paused until", "/stores/new/pause", "length", "30m0s", "reason", "Restocking")
	hubtest.Equal(t, "state", hubtest.Must(first.Store(t.Context(), "new"))(t).State, "paused")
	v.get("/").says(t, http.StatusOK, "no store is taking new ones")
	v.do("The pause is over.", "/stores/new/resume")
	hubtest.Equal(t, "the zone in the form", find(t, `name="timezone" value="([^"]*)"`, v.get("/stores/new/edit").html), "Asia/Tokyo")
	v.do("Disabled", "/stores/new/edit", append(settings, "disabled", "on")...)

	second := hq.Admin.As(find(t, tokenPattern, v.post("/stores/new/rotate", "length", "0s").html))
	_, err := first.Store(t.Context(), "new")
	hubtest.Refused(t, err, http.StatusUnauthorized, "unauthorized")
	hubtest.Equal(t, "name", hubtest.Must(second.Store(t.Context(), "new"))(t).Name, "New Town")

	tablet := newVisitor(t, hq)
	code := find(t, `<code>(\w{4}-\w{4})</code>`, v.post("/stores/new/pair", "kind", "board", "name", "Door").html)
	board := tablet.post("/screen", "code", code).header.Get("Location")
	hubtest.Equal(t, "the board's state", tablet.get(board+"/state").status, http.StatusOK)
	v.get("/stores/new").says(t, http.StatusOK, "Pickup board · Door", till.URL)
	v.do("No kitchen screen or pickup board is paired.", "/stores/new/screens/1/revoke")
	hubtest.Equal(t, "the revoked board's state", tablet.get(board+"/state").status, http.StatusUnauthorized)

	v.post("/new-app", "id", "mini", "name", "Mini", "receiver", "none").says(t, http.StatusOK, "oh_app_", "whsec_")
	v.do(till.URL, "/apps/mini/edit", "name", "Mini", "receiver", "pull", "payment_check_url", till.URL)
	reader := logIn(t, hq, "reader", account.ReadOnly)
	for _, path := range []string{"/stores/new", "/apps"} {
		hubtest.Equal(t, path+" shows a read-only user an address", strings.Contains(reader.get(path).html, till.URL), false)
	}
}

func TestTroubleIsListedOldestFirstAndWorkedOff(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	v := logIn(t, hq, "ops", account.Admin)
	for _, id := range []string{"A-1", "A-2", "A-3"} {
		placeDeadLetter(t, hq, app, shop, id)
	}
	app.PlaceUnpaid("A-4", "riverside")
	hubtest.Check(t, hq.Hub.DB.Write(func(tx *db.Tx) error { return hq.Hub.Orders.Freeze(tx, "A-4") }))
	hubtest.Check(t, hq.Hub.DB.Write(func(tx *db.Tx) error { return hq.Hub.Orders.Freeze(tx, "never-placed") }))
	v.await("/", "2 things need your attention.")
	v.get("/").says(t, http.StatusOK, "Most urgent: Orders are frozen", "Dead letters: messages were given up · riverside", "Review and replay", "Review and release")
	v.get("/orders/A-1").says(t, http.StatusOK, "the hub has given up sending it", "Too many failed attempts · 2 attempts")

	v.do("Acknowledged by ops", "/alerts/1/ack")
	v.do("The message is dismissed.", "/dead-letters/1/dismiss")
	v.post("/dead-letters/1/replay").says(t, http.StatusConflict, "closed already")
	v.do("Replayed: 2. Left on the list: 0.", "/stores/riverside/replay")
	shop.AwaitEvent("A-3", "order.paid")
	hubtest.Equal(t, "pushes of the dismissed one", len(shop.Taken("A-1", "")), 0)

	v.get("/frozen").says(t, http.StatusOK, "A-4", "never-placed")
	hubtest.Must(app.Pay(t.Context(), "A-4", client.NewPayment{ID: "short", Amount: "1.00"}))(t)
	v.get("/refunds").says(t, http.StatusOK, "A-4", "It may have been paid back since the backup.")
	v.do("The alert is acknowledged.", "/alerts/"+hq.OpenAlerts(alert.PaymentReturned)[0].ID+"/ack")
	v.do("1 order is released.", "/frozen/A-4/release")
	v.do("1 order is released.", "/frozen/release")
	v.get("/").says(t, http.StatusOK, "Everything is all right.")
	v.get("/alerts?status=all").says(t, http.StatusOK, "over after")
}

// TestEveryLinkLeadsToAPageThatKeepsTextAsText starts also from the addresses that alerts hold.
func TestEveryLinkLeadsToAPageThatKeepsTextAsText(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.AddApp("mini", client.AppSettings{Name: markup}), hq.PushStore("riverside")
	hubtest.Must(hq.Admin.PutStore(t.Context(), "riverside", client.StoreSettings{Name: markup, Phone: markup}))(t)
	placeDeadLetter(t, hq, app, shop, "A-1")
	hubtest.Must(app.Place(t.Context(), client.NewOrder{
		ID: "A-2", Store: "riverside", Total: "17.00", Note: markup, Table: markup, Address: markup,
		Customer:    client.Customer{ID: markup, Name: markup, Phone: markup},
		Items:       []client.Item{{Name: markup, Note: markup, Quantity: 2, UnitPrice: "8", Options: []client.Option{{Name: markup, Price: "1"}}}},
		Adjustments: []client.Adjustment{{Name: markup, Amount: "-1"}},
		Payment:     &client.NewPayment{ID: markup, Amount: "17.00"}, Metadata: []byte(`{"a":"<img src=x>"}`),
	}))(t)
	by := order.Actor{Role: order.RoleAdmin, ID: markup}
	hubtest.Must(hq.Hub.Orders.Execute(by, "A-2", order.PartRefund{ID: "r", Amount: 100, Reason: markup}))(t)
	hubtest.Check(t, hq.Hub.Stores.Pause(by, "riverside", 0, markup))
	hubtest.Check(t, hq.Hub.Stores.SetTrouble("riverside", markup))
	admin, reader := logIn(t, hq, markup, account.Admin), logIn(t, hq, "reader", account.ReadOnly)
	reader.header.Set("Accept-Language", "zh-CN")
	admin.get("/orders/A-2").says(t, http.StatusOK, "2 × "+markup, "¥18.00", "-¥1.00", "Total ¥17.00")
	admin.header.Set("Accept", "text/html")
	admin.get("/nowhere").says(t, http.StatusNotFound, "There is nothing at this address.")
	admin.get("/orders/never-came").says(t, http.StatusNotFound, "There is no order “never-came”")

	href := regexp.MustCompile(`(?:href|src|formaction)="(/[^"]*)"`)
	for _, v := range []*visitor{admin, reader} {
		queue, seen := []string{"/alerts", "/dead-letters", "/orders/A-1", "/frozen", "/orders?q=%3Cimg+src=x%3E"}, map[string]bool{}
		for ; len(queue) > 0; queue = queue[1:] {
			path := queue[0]
			if seen[path] || strings.Contains(path, ".csv") {
				continue
			}
			a := v.get(path)
			seen[path] = true
			if a.status != http.StatusOK || strings.Contains(a.html, "<img src=x") {
				t.Errorf("%s: got %d: %s", path, a.status, a.html)
			}
			if strings.HasPrefix(path, "/assets/") {
				continue
			}
			if fault := regexp.MustCompile(`%!|ZgotmplZ|<no value>|(?:href|src)="http`).FindString(a.html); fault != "" {
				t.Errorf("%s has %s", path, fault)
			}
			if strings.Contains(a.html, "13800001234") && path != "/orders/A-1" && !strings.HasSuffix(path, "/message") {
				t.Errorf("%s shows a customer's whole phone number", path)
			}
			for _, match := range href.FindAllStringSubmatch(a.html, -1) {
				queue = append(queue, html.UnescapeString(match[1]))
			}
		}
		hubtest.Equal(t, "the crawl reached the store", seen["/stores/riverside"], true)
		hubtest.Equal(t, "a cancellation is offered", seen["/orders/A-1/cancel"], v == admin)
	}
}

func TestALongListIsPaged(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app := hq.App("mini")
	hq.PullStore("riverside")
	app.PlaceUnpaid("oldest", "riverside")
	for i := range 50 {
		app.PlaceUnpaid(strings.Repeat("n", i+1), "riverside")
	}
	v := logIn(t, hq, "reader", account.ReadOnly)
	first := v.get("/orders?status=unpaid&store=riverside")
	hubtest.Equal(t, "rows", strings.Count(first.html, `id="order-`), 50)
	second := v.get(find(t, `href="([^"]+)" rel="next"`, first.html))
	second.says(t, http.StatusOK, "oldest", "Back to the newest")
	hubtest.Equal(t, "rows", strings.Count(second.html, `id="order-`), 1)
	v.get("/orders?status=in-progress").says(t, http.StatusOK, "No orders here")
	v.get("/orders?day=soon").says(t, http.StatusUnprocessableEntity, "is not a date")
}

func TestEveryPageSaysSoWhileTheDatabaseCannotBeWritten(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	hq.PullStore("riverside")
	v := logIn(t, hq, "ops", account.Admin)
	hubtest.Check(t, hq.Hub.DB.Write(func(tx *db.Tx) error { return tx.Exec("PRAGMA query_only = 1") }))
	v.post("/stores/riverside/pause", "length", "0s").says(t, http.StatusServiceUnavailable, "Nothing was changed")
	for _, path := range []string{"/", "/orders", "/system"} {
		v.get(path).says(t, http.StatusOK, "No orders are being taken")
	}
	v.get("/").says(t, http.StatusOK, "Needs attention", "Free some space")
}
