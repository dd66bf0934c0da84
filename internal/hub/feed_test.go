package hub_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/party"
)

// takeEvents reads a feed until it has given n events, and acknowledges none.
func takeEvents(t *testing.T, p *hubtest.Party, n int) (events []client.Event) {
	t.Helper()
	hubtest.Await(t, "events in the feed of "+p.ID, func() bool {
		events = append(events, hubtest.Must(p.Feed(t.Context(), time.Second))(t)...)
		return len(events) >= n
	})
	slices.SortStableFunc(events, func(a, b client.Event) int { return strings.Compare(a.Data.ID, b.Data.ID) })
	return events
}

func eventNames(events []client.Event) string {
	return listed(events, func(e client.Event) string { return e.Data.ID + ":" + e.Type })
}

func TestTheFeedWaitsForAnOrderAndRepeatsItAfterARestart(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	ctx, app, shop, neighbour := t.Context(), hq.App("mini"), hq.PullStore("riverside"), hq.PullStore("hilltop")
	app.PlaceUnpaid("A-1", shop.ID)
	hubtest.Equal(t, "an empty feed", getRaw(t, shop.Client, "/v1/feed?wait=0s"), "{\"items\":[]}\n")

	var first []client.Event
	atOnce(t, 2, func(i int) (err error) {
		if i == 0 {
			first, err = shop.Feed(ctx, time.Minute)
			return err
		}
		return errOf(app.Pay(ctx, "A-1", hubtest.PaymentFor("A-1")))
	})
	hubtest.Equal(t, "the wait's end", eventNames(first), "A-1:order.paid")
	hubtest.Equal(t, "while it is lent", eventNames(hubtest.Must(shop.Feed(ctx, 0))(t)), "")
	hubtest.Check(t, neighbour.Ack(ctx, first[0].ID))
	hubtest.Equal(t, "reached before its own store's acknowledgement", len(hq.History("A-1", "reached")), 0)

	hq.Restart()
	hubtest.Equal(t, "the id after a restart", takeEvents(t, shop, 1)[0].ID, first[0].ID)
	for _, want := range []string{"1", "0"} {
		_, answer, err := postRaw(t, shop.Client, "/v1/feed/ack", `{"ids": ["`+first[0].ID+`", "`+first[0].ID+`", "unknown"]}`)
		hubtest.Check(t, err)
		hubtest.Equal(t, "answer", answer, `{"settled":`+want+"}\n")
	}
	hq.Restart()
	hubtest.Equal(t, "once it is acknowledged", eventNames(hubtest.Must(shop.Feed(ctx, 0))(t)), "")
	hubtest.Equal(t, "reached", len(hq.History("A-1", "reached")), 1)
}

func TestAnAcknowledgementCountsAfterARestart(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PullStore("riverside")
	app.PlacePaid("A-1", shop.ID)
	event := takeEvents(t, shop, 1)[0]
	hq.Restart()
	hubtest.Check(t, shop.Ack(t.Context(), event.ID))
	hubtest.Equal(t, "reached", len(hq.History("A-1", "reached")), 1)
}

func TestTheFeedGivesOneEventOfAnOrderAtATime(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	ctx, app, shop := t.Context(), hq.AddApp("mini", client.AppSettings{Receiver: "pull"}), hq.PullStore("riverside")
	app.PlacePaid("A-1", shop.ID)
	app.PlacePaid("A-2", shop.ID)
	lent := takeEvents(t, shop, 2)
	hubtest.Must(app.Cancel(ctx, "A-1", ""))(t)
	hubtest.Check(t, shop.Ack(ctx, lent[0].ID))
	hubtest.Equal(t, "the store's next", eventNames(takeEvents(t, shop, 1)), "A-1:order.cancelled")

	for _, want := range []string{"A-1:order.created A-2:order.created", "A-1:order.paid A-2:order.paid", "A-1:order.cancelled", "A-1:refund.due"} {
		events := takeEvents(t, app, len(strings.Fields(want)))
		hubtest.Equal(t, "the app's events", eventNames(events), want)
		for _, e := range events {
			hubtest.Check(t, app.Ack(ctx, e.ID))
		}
	}
}

func TestAChangeBetweenPushAndPullLosesNothing(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t, "delivery.backoff: [1h]")
	ctx, app, shop := t.Context(), hq.App("mini"), hq.PushStore("riverside")
	receive := func(by string) { hubtest.Must(hq.Admin.PutStore(ctx, shop.ID, client.StoreSettings{Receiver: by}))(t) }
	hubtest.Refused(t, errOf(shop.Feed(ctx, 0)), 409, "no_feed")
	hubtest.Refused(t, errOf(app.Feed(ctx, 0)), 409, "no_feed")
	shop.Answer(500)
	for _, id := range []string{"A-1", "A-2"} {
		app.PlacePaid(id, shop.ID)
		hq.AwaitHistory(id, "attempt_failed")
	}

	receive("pull")
	events := takeEvents(t, shop, 2)
	hubtest.Equal(t, "the id in the feed", events[0].ID, shop.Attempts("A-1", "")[0].ID)
	hubtest.Check(t, shop.Ack(ctx, events[0].ID))
	app.PlacePaid("A-3", shop.ID)

	shop.Answer(200)
	receive("push")
	awaitDelivered(hq, party.Store, shop.ID)
	hubtest.Equal(t, "the one that was lent", shop.AwaitEvent("A-2", "").ID, events[1].ID)
	shop.AwaitEvent("A-3", "order.paid")
	hubtest.Equal(t, "pushes taken", len(shop.Taken("", "")), 2)
}

func TestAPushThatFailsAfterAChangeToPullIsInTheFeed(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	slow, answer := context.WithCancel(t.Context())
	defer answer()
	shop.AnswerWith(func(*http.Request, client.Event) int {
		<-slow.Done()
		return 500
	})
	app.PlacePaid("A-1", shop.ID)
	hubtest.Await(t, "the push to be in flight", func() bool { return len(shop.Attempts("A-1", "")) > 0 })
	hubtest.Must(hq.Admin.PutStore(t.Context(), shop.ID, client.StoreSettings{PushURL: new("")}))(t)
	answer()
	hubtest.Equal(t, "the id in the feed", takeEvents(t, shop, 1)[0].ID, shop.Attempts("A-1", "")[0].ID)
}
