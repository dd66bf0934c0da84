package screen_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"orderhub/internal/client"
	"orderhub/internal/db"
	"orderhub/internal/hubtest"
	"orderhub/web/screen"
)

func withEvents(s state) bool { return len(s.Events) > 0 }

func TestAnEventIsSettledOnlyOnceItIsShown(t *testing.T) {
	t.Parallel()
	c := openChain(hubtest.Start(t))
	first, second := c.pair(riverside, screen.Kitchen), c.pair(riverside, screen.Kitchen)
	c.app.PlacePaid("A", riverside)
	sent := first.awaitState("the event", withEvents)
	hubtest.Equal(t, "events that wait after being sent", c.waiting(), 1)

	c.Restart()
	again := second.awaitState("the event on another screen", withEvents)
	hubtest.Equal(t, "its id", again.Events[0], sent.Events[0])
	hubtest.Equal(t, "reached before it is shown", len(c.History("A", "reached")), 0)
	hubtest.Check(t, second.post(kitchen+"/shown", eventsBody(again.Events)))
	hubtest.Equal(t, "reached after it is shown", len(c.History("A", "reached")), 1)
	hubtest.Equal(t, "events that wait", c.waiting(), 0)
}

func TestACancellationStaysOverRestartsUntilItIsDismissed(t *testing.T) {
	t.Parallel()
	c := openChain(hubtest.Start(t))
	c.app.PlacePaid("A", riverside)
	hubtest.Must(c.app.Cancel(t.Context(), "A", ""))(t)
	d := c.pair(riverside, screen.Kitchen)
	d.awaitState("the event", withEvents)

	c.Restart()
	s := d.awaitState("the card", func(s state) bool { return len(s.Cards) == 1 })
	hubtest.Equal(t, "status", s.Cards[0].Status, client.Cancelled)
	hubtest.Check(t, d.post(kitchen+"/dismiss", eventsBody(s.Cards[0].Notices)))

	c.Restart()
	hubtest.Equal(t, "cards when its event comes again", len(d.awaitState("the event", withEvents).Cards), 0)
}

func TestAScreenBesideAnAgentLeavesItsEventsAndDoesNotHideItsAbsence(t *testing.T) {
	t.Parallel()
	c := openChain(hubtest.Start(t, "delivery.offline_after: 200ms"))
	hubtest.Must(c.Admin.PutStore(t.Context(), riverside, client.StoreSettings{Receiver: "pull"}))(t)
	d := c.pair(riverside, screen.Kitchen)
	c.app.PlacePaid("A", riverside)
	s := d.awaitState("word that the agent is down", func(s state) bool { return s.ReceiverDown })
	hubtest.Equal(t, "cards", len(s.Cards), 1)
	hubtest.Equal(t, "events for the screen", len(s.Events), 0)

	events := hubtest.Must(c.store.Feed(t.Context(), 25*time.Second))(t)
	hubtest.Equal(t, "events for the agent", len(events), 1)
	hubtest.Check(t, d.post(kitchen+"/shown", eventsBody([]string{events[0].ID})))
	hubtest.Equal(t, "events that wait", c.waiting(), 1)
}

func TestATapLeavesTheOrderToTheTill(t *testing.T) {
	t.Parallel()
	c := openChain(hubtest.Start(t))
	hubtest.Must(c.Admin.PutStore(t.Context(), riverside, client.StoreSettings{Receiver: "pull"}))(t)
	d := c.pair(riverside, screen.Kitchen)
	c.app.PlacePaid("waiting", riverside)
	c.app.PlacePaid("by-api", riverside)
	o := hubtest.PaidTea("dead", riverside)
	o.Limits = &client.Limits{MaxAge: "1ms"}
	hubtest.Must(c.app.Place(t.Context(), o))(t)
	c.AwaitHistory("dead", "dead_letter")

	c.store.Move("by-api", client.Paid, client.Accepted)
	for _, id := range []string{"waiting", "dead"} {
		hubtest.Check(t, d.post(kitchen+"/move", fmt.Sprintf(`{"order": %q, "from": "paid", "to": "accepted"}`, id)))
		hubtest.Equal(t, id+" has reached the store", len(c.History(id, "reached")), 1)
	}
	events := hubtest.Must(c.store.Feed(t.Context(), 25*time.Second))(t)
	hubtest.Equal(t, "events for the till", fmt.Sprintf("%d %s %s", len(events), events[0].Type, events[0].Data.ID), "1 order.paid waiting")
	dead := hubtest.Must(c.Admin.DeadLetters(t.Context()))(t)[0]
	hubtest.Must(c.Admin.Do(t.Context(), http.MethodPost, "/v1/dead-letters/"+dead.ID+"/replay", nil, nil))(t)
}

func TestOldNoticesAreForgotten(t *testing.T) {
	t.Parallel()
	c := openChain(hubtest.Start(t))
	hubtest.Must(c.Admin.PutStore(t.Context(), riverside, client.StoreSettings{Receiver: "pull"}))(t)
	d := c.pair(riverside, screen.Kitchen)
	for _, id := range []string{"old", "new"} {
		hubtest.Check(t, c.Hub.DB.Write(func(tx *db.Tx) error {
			return tx.Exec("UPDATE screen_notices SET created_at = created_at - ?", (8 * 24 * time.Hour).Milliseconds())
		}))
		c.app.PlacePaid(id, riverside)
		hubtest.Must(c.app.Cancel(t.Context(), id, ""))(t)
	}
	d.awaitState("only the new card", func(s state) bool { return len(s.Cards) == 1 && s.Cards[0].ID == "new" })
}

func TestOnlyAVisibleKitchenScreenKeepsItsStoreOnline(t *testing.T) {
	t.Parallel()
	c := openChain(hubtest.Start(t, "delivery.offline_after: 200ms"))
	d, wall := c.pair(riverside, screen.Kitchen), c.pair(riverside, screen.Board)
	c.app.PlacePaid("A", riverside)
	is := func(want string) bool { return hubtest.Must(c.Admin.Store(t.Context(), riverside))(t).State == want }
	hubtest.Await(t, "the store to be offline", func() bool {
		hubtest.Must(d.get(kitchen + "/state?visible=false"))(t)
		hubtest.Must(wall.get(board + "/state?visible=true"))(t)
		return is("offline")
	})
	d.awaitState("the store to be open", func(state) bool { return is("open") })
}

func TestScreensAreToldNoMoreOfACustomerThanTheyNeed(t *testing.T) {
	t.Parallel()
	c := openChain(hubtest.Start(t))
	c.app.PlacePaid("pickup", riverside)
	o := hubtest.Tea("delivery", riverside)
	o.Type, o.Address, o.Payment = "delivery", "48 Harbour Road", new(hubtest.PaymentFor(o.ID))
	hubtest.Must(c.app.Place(t.Context(), o))(t)

	s := c.pair(riverside, screen.Kitchen).awaitState("the cards", func(s state) bool { return len(s.Cards) == 2 })
	hubtest.Equal(t, "a pickup's phone", s.Cards[0].Phone, "…1234")
	hubtest.Equal(t, "a delivery's phone", s.Cards[1].Phone, "13800001234")
	_, numbers, _ := strings.Cut(hubtest.Must(c.pair(riverside, screen.Board).get(board+"/state"))(t), `"store":`)
	hubtest.Equal(t, "all that the board is told", numbers, `"Riverside"},"preparing":[1,2],"ready":[]}`)
}

func TestAFrozenOrderIsNotShownAsNewUntilItIsReleased(t *testing.T) {
	t.Parallel()
	c := openChain(hubtest.Start(t))
	d := c.pair(riverside, screen.Kitchen)
	c.app.PlacePaid("new", riverside)
	c.app.PlacePaid("begun", riverside)
	c.store.Move("begun", client.Paid, client.Preparing)
	hubtest.Check(t, c.Hub.DB.Write(func(tx *db.Tx) error { return c.Hub.Orders.FreezeUnfinished(tx) }))
	s := d.awaitState("one card", func(s state) bool { return len(s.Cards) == 1 })
	hubtest.Equal(t, "the card", s.Cards[0].ID, "begun")

	hubtest.Must(c.Admin.Do(t.Context(), http.MethodPost, "/v1/restore/release", []byte(`{"all": true}`), nil))(t)
	d.awaitState("both cards", func(s state) bool { return len(s.Cards) == 2 && withEvents(s) })
}

func TestAPauseThatArrivesAfterItsEndDoesNothing(t *testing.T) {
	t.Parallel()
	c := openChain(hubtest.Start(t))
	d := c.pair(riverside, screen.Kitchen)
	hubtest.Check(t, d.post(kitchen+"/pause", fmt.Sprintf(`{"paused": true, "until": %q}`, time.Now().Add(-time.Minute).Format(time.RFC3339))))
	hubtest.Equal(t, "state", hubtest.Must(c.Admin.Store(t.Context(), riverside))(t).State, "open")
	hubtest.Check(t, d.post(kitchen+"/pause", `{"paused": true}`))
	hubtest.Equal(t, "state after a pause with no end", hubtest.Must(c.Admin.Store(t.Context(), riverside))(t).State, "paused")
}
