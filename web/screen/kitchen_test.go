package screen_test

import (
	"fmt"
	"strings"
	"testing"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/hubtest/browser"
	"orderhub/web/screen"
)

var steps = []struct{ label, column, status string }{
	{"Accept", "#new", client.Accepted},
	{"Start", "#new", client.Preparing},
	{"Ready", "#making", client.Ready},
	{"Collected", "#ready", client.Completed},
}

// expectHeard checks that the app was told of these statuses, in this order, and of no others.
func (c *chain) expectHeard(id string, statuses ...string) {
	c.T.Helper()
	c.app.AwaitEvent(id, "order."+statuses[len(statuses)-1])
	var heard []string
	seen := map[string]bool{}
	for _, event := range c.app.Taken(id, "") {
		if !seen[event.ID] { // a killed hub may send one again
			heard, seen[event.ID] = append(heard, strings.TrimPrefix(event.Type, "order.")), true
		}
	}
	hubtest.Equal(c.T, "the app heard", strings.Join(heard, " "), "created paid "+strings.Join(statuses, " "))
}

func TestOrdersAreTappedThroughAlsoWhenTheHubIsKilled(t *testing.T) {
	t.Parallel()
	c := openChain(hubtest.StartBinary(t))
	// The real program's data is lent to a hub in this process, to make the invitation.
	c.Stop()
	lent := chain{HQ: hubtest.Start(t, "data_dir: "+c.DataDir())}
	link := lent.invite(riverside, screen.Kitchen).Link
	lent.Stop()
	c.Start()
	tab := openTablet(t, c.URL+link)
	tab.ExpectError("Failed to load resource")
	browser.Eval[bool](tab.Tab, "window.neverReloaded = true")

	c.app.PlacePaid("calm", riverside)
	c.AwaitHistory("calm", "reached")
	for _, step := range steps {
		tab.AwaitText(step.column+" "+card("calm"), "茉莉绿茶")
		tab.tap("calm", step.label)
		c.app.AwaitEvent("calm", "order."+step.status)
	}
	tab.awaitGone(card("calm"))
	c.expectHeard("calm", "accepted", "preparing", "ready", "completed")

	c.app.PlacePaid("rough", riverside)
	tab.tap("rough", "Accept")
	c.AwaitStatus("rough", client.Accepted)
	c.Kill()
	tab.AwaitText("#lost", "No connection to HQ")
	tab.tap("rough", "Start")
	tab.AwaitText("#making "+card("rough"), "Not sent yet")
	c.Start()
	c.app.PlacePaid("after", riverside)
	tab.AwaitText("#new "+card("after")+" h3", "3")
	tab.awaitGone("#lost")
	tab.tap("rough", "Ready")
	tab.tap("rough", "Collected")
	c.expectHeard("rough", "accepted", "preparing", "ready", "completed")
	tab.awaitGone(card("rough"))
	tab.Await("window.neverReloaded")
}

func TestTapsOutlastALostConnection(t *testing.T) {
	t.Parallel()
	c := openChain(hubtest.Start(t))
	wifi := newNetwork(c.HQ)
	tab := openTablet(t, wifi.URL+c.invite(riverside, screen.Kitchen).Link)
	tab.ExpectError("Failed to load resource")
	c.app.PlacePaid("made", riverside)
	c.app.PlacePaid("withdrawn", riverside)
	c.awaitSettled()

	wifi.fault.Store(silent)
	tab.tap("made", "Accept")
	tab.tap("made", "Start")
	tab.tap("withdrawn", "Accept")
	hubtest.Must(c.app.Cancel(t.Context(), "withdrawn", "changed my mind"))(t)
	c.app.PlacePaid("missed", riverside)
	tab.AwaitText("#lost", "No connection to HQ")
	tab.AwaitText("#unsent", "Taps waiting to be sent: 3")
	hubtest.Equal(t, "events that wait", c.waiting(), 2)

	wifi.fault.Store(losesAnswers)
	c.AwaitStatus("made", client.Accepted)
	wifi.fault.Store(loginPage)
	tab.tap("made", "Ready")
	tab.AwaitText("#unsent", "Taps waiting to be sent: 4")

	tab.Go("about:blank") // the tablet is restarted
	wifi.fault.Store(working)
	tab.Go(wifi.URL + kitchen)
	c.expectHeard("made", "accepted", "preparing", "ready")
	tab.AwaitText("#toast", "Order 2 had changed")
	tab.AwaitText(card("withdrawn"), "Cancelled. Do not make.")
	tab.AwaitVisible("#ready " + card("made"))
	tab.AwaitVisible("#new " + card("missed"))
	tab.awaitGone("#unsent")
	c.awaitSettled()
	hubtest.Equal(t, "the order that was cancelled first", c.Order("withdrawn").Status, client.Cancelled)
}

func TestBoardFollowsTheKitchen(t *testing.T) {
	t.Parallel()
	c := openChain(hubtest.Start(t))
	tab := openTablet(t, c.URL+c.invite(riverside, screen.Board).Link)
	tab.ExpectError("Failed to load resource")
	await := func(preparing, ready string) {
		t.Helper()
		tab.Await(fmt.Sprintf(`["preparing", "ready"].map(side => [...document.querySelectorAll("#" + side + " li")].map(li => li.innerText).join(" ")).join("|") === %q`,
			preparing+"|"+ready))
	}
	c.app.PlaceUnpaid("unpaid", riverside)
	for _, id := range []string{"A", "B", "C"} {
		c.app.PlacePaid(id, riverside)
	}
	await("1 2 3", "")
	c.store.Move("B", client.Paid, client.Ready)
	hubtest.Must(c.app.Cancel(t.Context(), "C", ""))(t)
	await("1", "2")

	c.Stop()
	tab.AwaitText("#lost", "not up to date")
	c.Start()
	c.store.Move("A", client.Paid, client.Ready)
	await("", "1 2")
	tab.awaitGone("#lost")
	c.store.Move("B", client.Ready, client.Completed)
	await("", "1")
}
