package admin_test

import (
	"strings"
	"testing"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/hubtest/browser"
	"orderhub/internal/hubtest/fakealert"
)

const submit = "dialog footer button"

func openAsAdmin(t *testing.T, hq *hubtest.HQ) *browser.Tab {
	t.Helper()
	tab := browser.Open(t)
	tab.Go(hubtest.Must(hq.Hub.LoginLink(t.Context(), "ops"))(t))
	return tab
}

// openDialog clicks a button, and waits until its form can be used.
func openDialog(tab *browser.Tab, path string) {
	tab.Await(`document.querySelector('main a[href$="` + path + `"][data-htmx-powered]')`)
	tab.Click(`main a[href$="` + path + `"]`)
	tab.AwaitVisible("dialog form[data-htmx-powered]")
}

func TestFirstRunToFirstOrderAndThenTheHubDies(t *testing.T) {
	t.Parallel()
	tab := browser.Open(t)
	robot := fakealert.NewRobot(t).Config()
	hq := hubtest.StartBinary(t, "alerts.dingtalk.url: "+robot.URL, "alerts.dingtalk.secret: "+robot.Secret, "alerts.dingtalk.keyword: "+robot.Keyword)
	hubtest.Await(t, "the link", func() bool { return strings.Contains(hq.Log(), "/setup/") })
	link := find(t, `(http://\S+/setup/\w+)`, hq.Log())

	tab.Go(link)
	tab.Type("[name=name]", "ops")
	tab.Type("[name=password]", password+"\r")
	tab.AwaitText("#verdict", "waits for its first store")
	newVisitor(t, hq).get(link).says(t, 410, "has been used")

	openDialog(tab, "/new-store")
	tab.Type("dialog [name=id]", "riverside")
	tab.Click("dialog [value=pull]")
	tab.Type("dialog [name=name]", "Riverside\r")
	store := hq.Admin.As(tab.Text(".secret code"))
	tab.Click("dialog footer a")
	tab.AwaitText("main h1", "Riverside")

	tab.Click("#menu-overview")
	openDialog(tab, "/new-app")
	tab.Type("dialog [name=id]", "mini")
	tab.Type("dialog [name=name]", "Mini program\r")
	tab.AwaitText(".secret code", "oh_app_")

	tab.Go(hq.URL)
	openDialog(tab, "/test-order")
	tab.Click(submit)
	tab.AwaitText("#timeline", "waits for Riverside to fetch it")
	id := browser.Eval[string](tab, `location.pathname.split("/").pop()`)
	hubtest.Must(store.Report(t.Context(), id, client.Report{From: "paid", To: "ready"}))(t)
	tab.AwaitText("#situation", "Ready at Riverside, under number 1.")

	tab.Click("#menu-overview")
	openDialog(tab, "/test-alerts")
	tab.Click(submit)
	tab.AwaitText(".toast", "The test alert is sent")
	tab.AwaitText("#verdict", "Everything is all right.")
	tab.Await(`!document.querySelector("#steps") && document.body.dataset.state === "live"`)

	tab.ExpectError("net::ERR_")
	hq.Kill()
	tab.AwaitText("#unreachable", "The hub cannot be reached.")
	tab.AwaitText("#freshness", " s ago")
	hubtest.Equal(t, "the verdict shows", browser.Eval[bool](tab, `document.querySelector("#verdict").checkVisibility()`), false)

	hq.Start()
	tab.AwaitText("#verdict", "Everything is all right.")
	tab.Await(`document.querySelector("#unreachable").hidden`)
	hubtest.Equal(t, "setup links printed", strings.Count(hq.Log(), "/setup/"), 1)
}

func TestFindAnOrderByPhoneEndingAndCancelItOnAPhone(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	app.PlacePaid("other", "riverside")
	o := hubtest.Tea("wanted", "riverside")
	o.Customer, o.Note, o.Payment = client.Customer{Name: markup, Phone: "+86 139 0000 7788"}, markup, new(hubtest.PaymentFor("wanted"))
	hubtest.Must(app.Place(t.Context(), o))(t)
	shop.AwaitEvent("wanted", "order.paid")

	tab := openAsAdmin(t, hq)
	tab.Resize(390, 800)
	tab.Type("#search", "7788\r")
	tab.AwaitText("#order-wanted", "•••• 7788")
	if list := tab.Text("main"); strings.Contains(list, "other") || strings.Contains(list, "139") {
		t.Errorf("the list shows another order, or the whole number: %s", list)
	}
	tab.Click("#order-wanted .sum")
	tab.AwaitText("#details", markup)
	tab.AwaitText("#lines", markup)
	hubtest.Equal(t, "the page is wider than the phone", browser.Eval[bool](tab, "document.documentElement.scrollWidth > innerWidth"), false)

	openDialog(tab, "/cancel")
	tab.AwaitText("dialog", "¥18.00 becomes owed")
	hubtest.Equal(t, "status before confirming", hq.Order("wanted").Status, "paid")
	tab.Type("dialog [name=reason]", "<b>asked</b>\r")
	tab.AwaitText(".toast", "The order is cancelled.")
	tab.AwaitText("#timeline", "Cancelled · ops")
	tab.AwaitText("#timeline", "<b>asked</b>")
	hubtest.Equal(t, "refund due", shop.AwaitEvent("wanted", "order.cancelled").Data.RefundDue, "18.00")
}

func TestReplayADeadLetterThatAppearsWhileTyping(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	tab := openAsAdmin(t, hq)
	tab.Resize(1440, 200)
	tab.Go(hq.URL + "/dead-letters")
	tab.Type("#search", "half typed")
	tab.Await(`(document.querySelector("#filters select").value = "riverside", scrollTo(0, 20), scrollY === 20)`)
	browser.Eval[string](tab, `document.documentElement.style.overflowAnchor = "none"`)

	placeDeadLetter(t, hq, app, shop, "A-1")
	tab.AwaitText("#dead-letters", "HTTP 502")
	tab.AwaitText("#menu-letter .count", "1")
	hubtest.Equal(t, "focus, text, choice and scroll",
		browser.Eval[string](tab, `[document.activeElement.id, search.value, filters.store.value, scrollY].join()`), "search,half typed,riverside,20")

	tab.Resize(1440, 900)
	openDialog(tab, "/dead-letters/1/replay")
	tab.Click(submit)
	tab.AwaitText("#dead-letters", "No dead letters")
	shop.AwaitEvent("A-1", "order.paid")

	tab.Click("[data-language=zh]")
	tab.AwaitText("#dead-letters", "没有死信")

	tab.ExpectError("401")
	hubtest.Check(t, hq.Hub.Accounts().LogOutEverywhere("ops"))
	tab.Await(`location.pathname === "/login"`)
}

func TestADialogKeepsWhatWasTypedThroughARefusalAndAnOutage(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	hq.PullStore("riverside")
	hq.App("mini").PlacePaid("A-1", "riverside")
	tab := openAsAdmin(t, hq)
	tab.ExpectError("409")
	tab.ExpectError("net::ERR_")
	tab.ExpectError("Failed to fetch")

	tab.Go(hq.URL + "/orders/A-1")
	openDialog(tab, "/refund")
	tab.Type("dialog [name=reason]", "Cold")
	tab.Type("dialog [name=amount]", "99\r")
	tab.AwaitText("#refusal", "more than is left")
	tab.AwaitVisible("dialog form[data-htmx-powered]")
	hq.Stop()
	tab.Type("dialog [name=amount]", "5\r")
	tab.AwaitText("#refusal", "may or may not have been done")
	hq.Start()
	tab.Click(submit)
	tab.AwaitText(".toast", "¥5.00 is now owed")
	hubtest.Equal(t, "reason", hq.Order("A-1").Refunds[0].Reason, "Cold")
}
