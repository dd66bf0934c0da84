package screen_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	windows "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/hubtest/browser"
	"orderhub/order"
	"orderhub/web/screen"
)

// The parts share one tablet, because a browser's tab is costly.
func TestADayAtTheKitchenScreen(t *testing.T) {
	t.Parallel()
	c := openChain(hubtest.Start(t, "orders.accept_within: 1s"))
	tab := openTablet(t, c.URL+c.invite(riverside, screen.Kitchen).Link)
	for _, part := range []func(*chain, tablet){
		soundsAndAges, showsTextAsText, rejectsWithAReason, keepsACancellation, bringsACancellationIntoSight,
		marksAReprint, ignoresADoubleTap, pausesAndResumes, settlesNothingWhileHidden, speaksChinese, endsWhenRevoked,
	} {
		part(c, tab)
	}
}

func soundsAndAges(c *chain, tab tablet) {
	browser.Eval[int](tab.Tab, `{
		const start = OscillatorNode.prototype.start;
		OscillatorNode.prototype.start = function (at) { window.notes++; start.call(this, at) };
		window.notes = 0 }`)
	tab.Click("h1")
	tab.awaitGone("#sound")
	c.app.PlacePaid("first", riverside)
	tab.Await("window.notes > 0")
	tab.AwaitText(card("first")+" .age[data-level=late]", "Late")

	for _, age := range []struct {
		status  string
		minutes float64
		want    string
	}{
		{"paid", 0.5, "Now:"}, {"paid", 1.5, "1 min:slow"}, {"paid", 3, "Late · 3 min:late"},
		{"preparing", 4, "4 min:"}, {"preparing", 5, "5 min:slow"}, {"accepted", 10, "Late · 10 min:late"},
		{"ready", 10, "10 min:slow"}, {"ready", 130, "Late · 2 h:late"},
	} {
		got := browser.Eval[string](tab.Tab, fmt.Sprintf(`import("/screen/assets/card.js").then(({ drawAge }) => {
			const label = document.createElement("time");
			drawAge(label, { status: %q, paid_at: 0, since: 0 }, %v * 60000, 3 * 60000);
			return label.textContent.replace("\u00a0", " ") + ":" + label.dataset.level })`, age.status, age.minutes))
		hubtest.Equal(c.T, fmt.Sprint(age.status, " after ", age.minutes, " minutes"), got, age.want)
	}
	c.store.Move("first", client.Paid, client.Completed)
}

func showsTextAsText(c *chain, tab tablet) {
	var texts []string
	markup := func(field string) string {
		texts = append(texts, `"><u>`+field+`</u> $& {}`)
		return texts[len(texts)-1]
	}
	o := hubtest.Tea("markup", riverside)
	o.Type, o.Payment = "delivery", new(hubtest.PaymentFor(o.ID))
	o.Customer, o.Note, o.Table, o.Address = client.Customer{Name: markup("name"), Phone: markup("phone")}, markup("note"), markup("table"), markup("address")
	o.Items[0].Name, o.Items[0].Note, o.Items[0].Options = markup("item"), markup("item note"), []client.Option{{Name: markup("option")}}
	ctx := c.T.Context()
	hubtest.Must(c.Admin.PutStore(ctx, riverside, client.StoreSettings{Name: markup("store")}))(c.T)
	hubtest.Check(c.T, c.store.Trouble(ctx, riverside, markup("trouble")))
	hubtest.Must(c.app.Place(ctx, o))(c.T)
	hubtest.Must(c.app.Cancel(ctx, o.ID, markup("reason")))(c.T)

	check := func() {
		for _, text := range texts {
			tab.AwaitText("body", text)
		}
		hubtest.Equal(c.T, "elements made of users' text", browser.Eval[int](tab.Tab, `document.querySelectorAll("u").length`), 0)
	}
	check()
	tab.Go(c.URL + kitchen) // the hub writes the store's name into the page too
	check()
	hubtest.Check(c.T, c.store.Trouble(ctx, riverside, ""))
	tab.tap(o.ID, "Dismiss")
}

func rejectsWithAReason(c *chain, tab tablet) {
	c.app.PlacePaid("rejected", riverside)
	tab.tap("rejected", "Reject")
	tab.Click("#rejecting .danger")
	tab.AwaitVisible("#rejecting[open] input:invalid")
	tab.Click("#rejecting .choices button")
	tab.Click("#rejecting .danger")
	o := c.AwaitStatus("rejected", client.Cancelled)
	hubtest.Equal(c.T, "reason", o.CancelReason, "Sold out")
	hubtest.Equal(c.T, "refund", o.RefundDue, "18.00")
	tab.tap("rejected", "Dismiss")
	tab.awaitGone(card("rejected"))
}

func keepsACancellation(c *chain, tab tablet) {
	c.app.PlacePaid("cancelled", riverside)
	c.store.Move("cancelled", client.Paid, client.Ready)
	hubtest.Must(c.Admin.Cancel(c.T.Context(), "cancelled", "wrong store"))(c.T)
	tab.AwaitText("#ready "+card("cancelled"), "Do not hand over")
	tab.Await(`getComputedStyle(document.querySelector(".cancelled li strong")).textDecorationLine === "line-through"`)
	c.awaitSettled()
	tab.tap("cancelled", "Dismiss")
	tab.awaitGone(card("cancelled"))
}

func bringsACancellationIntoSight(c *chain, tab tablet) {
	for n := range 7 {
		id := fmt.Sprint("long-", n)
		c.app.PlacePaid(id, riverside)
		c.store.Move(id, client.Paid, client.Preparing)
	}
	tab.AwaitVisible("#making " + card("long-6"))
	tab.AwaitText("#making .more", "more")
	browser.Eval[int](tab.Tab, `document.querySelector("#making .cards").scrollTop = 9999`)
	tab.awaitGone("#making .more")
	hubtest.Must(c.Admin.Cancel(c.T.Context(), "long-0", ""))(c.T)
	tab.Await(`document.querySelector("#making .cancelled")?.getBoundingClientRect().top > 0`)
	tab.tap("long-0", "Dismiss")
}

func marksAReprint(c *chain, tab tablet) {
	hubtest.Must(c.Admin.Reprint(c.T.Context(), "first", ""))(c.T)
	tab.AwaitText(card("first"), "Not a new order")
	tab.AwaitText(card("first"), "Already collected")
	tab.tap("first", "Dismiss")
	tab.awaitGone(card("first"))
}

func ignoresADoubleTap(c *chain, tab tablet) {
	c.app.PlacePaid("twice", riverside)
	tab.AwaitVisible("main:not(.deaf) " + card("twice"))
	label := browser.Eval[string](tab.Tab, fmt.Sprintf(`{
		const button = () => document.querySelector(%q);
		button().click(); button().click(); button().textContent }`, card("twice")+" .main"))
	hubtest.Equal(c.T, "the button after a double tap", label, "Start")
	c.AwaitStatus("twice", client.Accepted)
}

func pausesAndResumes(c *chain, tab tablet) {
	tab.Click("#pause")
	tab.Click(`#pausing [value="30"]`)
	tab.AwaitText("#closed", "Paused until")
	shop := hubtest.Must(c.Hub.Stores.Get(riverside))(c.T)
	hubtest.Equal(c.T, "the length of the pause", time.Until(shop.Until).Round(10*time.Minute), 30*time.Minute)
	tab.AwaitText("#closed", shop.Until.In(shop.Location).Format("15:04"))
	_, err := c.app.Place(c.T.Context(), hubtest.Tea("early", riverside))
	hubtest.Refused(c.T, err, 409, "store_unavailable")

	tab.Click("#resume")
	tab.awaitGone("#closed")
	c.app.PlaceUnpaid("early", riverside)
}

func settlesNothingWhileHidden(c *chain, tab tablet) {
	setWindow := func(state windows.WindowState, visibility string) {
		window := hubtest.Must(chromedp.Call(tab.Context, windows.GetWindowForTarget, windows.GetWindowForTargetParams{}))(c.T)
		hubtest.Must(chromedp.Call(tab.Context, windows.SetWindowBounds,
			windows.SetWindowBoundsParams{WindowID: window.WindowID, Bounds: &windows.Bounds{WindowState: state}}))(c.T)
		tab.Await(fmt.Sprintf("document.visibilityState === %q", visibility))
	}
	c.awaitSettled()
	setWindow(windows.WindowStateMinimized, "hidden")
	for _, id := range []string{"unseen-1", "unseen-2"} {
		c.app.PlacePaid(id, riverside)
		tab.Await(fmt.Sprintf("document.querySelector(%q)", card(id)))
	}
	hubtest.Equal(c.T, "events that wait while the screen is hidden", c.waiting(), 2)
	setWindow(windows.WindowStateNormal, "visible")
	c.awaitSettled()
}

func speaksChinese(_ *chain, tab tablet) {
	tab.Click(".language")
	tab.AwaitText("#new h2", "新订单")
	tab.AwaitText(card("twice")+" .main", "开始制作")
}

func endsWhenRevoked(c *chain, tab tablet) {
	tab.ExpectError("401")
	hubtest.Check(c.T, c.Hub.Screens.Revoke(order.Hub, riverside, c.screens(riverside)[0].ID))
	tab.AwaitText("h1", "设置此屏幕")
	tab.awaitGone(".card")

	tab.Type("input", strings.ToLower(c.invite(riverside, screen.Kitchen).Code)+"\r")
	tab.AwaitText(card("twice")+" .main", "开始制作")
}
