package hub_test

import (
	"bytes"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
)

func TestAnOrderIsHiddenFromAllButItsAppAndOncePaidItsStore(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	ctx := t.Context()
	app, rival := hq.App("mini"), hq.App("kiosk")
	shop, neighbour := hq.PullStore("riverside"), hq.PullStore("hilltop")
	app.PlaceUnpaid("unpaid", shop.ID)
	app.PlaceUnpaid("lapsed", shop.ID)
	hubtest.Must(app.Cancel(ctx, "lapsed", ""))(t)
	app.PlacePaid("paid", shop.ID)
	hubtest.Must(app.Refund(ctx, "paid", client.NewRefund{ID: "R-1", Amount: "1"}))(t)
	before := hq.Order("paid").Version

	hidden := func(err error) { t.Helper(); hubtest.Refused(t, err, 404, "not_found") }
	for id, store := range map[string]*hubtest.Party{"unpaid": shop, "lapsed": shop, "paid": neighbour, "unknown": shop} {
		for _, stranger := range []*hubtest.Party{store, rival} {
			hidden(errOf(stranger.Order(ctx, id)))
			hidden(errOf(stranger.History(ctx, id)))
			hubtest.Equal(t, stranger.ID+" finds "+id, len(hubtest.Must(stranger.Orders(ctx, url.Values{"q": {id}}))(t)), 0)
		}
		hidden(errOf(store.Report(ctx, id, client.Report{From: client.Paid, To: client.Ready})))
		hidden(errOf(store.Reprint(ctx, id, "")))
		hidden(errOf(rival.Cancel(ctx, id, "")))
		hidden(errOf(rival.Refund(ctx, id, client.NewRefund{ID: "R-2", Amount: "1"})))
	}
	hidden(rival.SettleRefund(ctx, "R-1", ""))
	hubtest.Equal(t, "another app's refunds", len(hubtest.Must(rival.Refunds(ctx, ""))(t)), 0)
	hubtest.Equal(t, "version", hq.Order("paid").Version, before)

	// To another app the id is that of an order which it has yet to place.
	held := hubtest.Must(rival.Pay(ctx, "unpaid", hubtest.PaymentFor("unpaid")))(t)
	hubtest.Equal(t, "another app's payment", held.Result+" "+held.Order.ID+hq.Order("unpaid").Status, "held unpaid")
	if taken := hubtest.Refused(t, errOf(rival.Place(ctx, hubtest.Tea("paid", shop.ID))), 409, "order_exists"); taken.Order != nil {
		t.Error("the conflict shows another app's order")
	}
}

func TestOnlyAnAdminSeesAddressesAndNobodySeesKeysTwice(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	ctx, address := t.Context(), hubtest.FreeAddress(t)
	app, neighbour := hq.App("mini"), hq.PullStore("hilltop")
	shop := hq.AddStore("riverside", client.StoreSettings{PushURL: new("http://" + address + "/hook")})
	app.PlacePaid("A-1", shop.ID)
	hq.AwaitHistory("A-1", "attempt_failed")

	for _, path := range []string{"/v1/stores", "/v1/stores/riverside", "/v1/orders/A-1/history"} {
		shown := getRaw(t, hq.Admin, path)
		hubtest.Equal(t, "an admin sees the address in "+path, strings.Contains(shown, address), strings.HasPrefix(path, "/v1/stores"))
		hubtest.Equal(t, "keys in "+path, strings.Contains(shown, shop.Token) || strings.Contains(shown, shop.Secret), false)
		hubtest.Equal(t, "an app sees the address in "+path, strings.Contains(getRaw(t, app.Client, path), address), false)
	}
	hubtest.Equal(t, "an app sees the cause", strings.Contains(getRaw(t, app.Client, "/v1/orders/A-1/history"), "attempt 1: connection refused"), true)
	hubtest.Equal(t, "stores that a store sees", listed(hubtest.Must(neighbour.Stores(ctx))(t), func(s client.Store) string { return s.ID }), "hilltop")
	hubtest.Refused(t, errOf(neighbour.Store(ctx, shop.ID)), 404, "not_found")
	hubtest.Refused(t, neighbour.Pause(ctx, shop.ID, 0, ""), 404, "not_found")
	hubtest.Refused(t, neighbour.Resume(ctx, shop.ID), 404, "not_found")
	hubtest.Refused(t, neighbour.Trouble(ctx, shop.ID, "no paper"), 404, "not_found")

	hq.Stop()
	stored := hubtest.Must(os.ReadFile(filepath.Join(hq.DataDir(), "orderhub.db")))(t)
	hubtest.Equal(t, "the store is in the database", bytes.Contains(stored, []byte(address)), true)
	hubtest.Equal(t, "its token is in the database", bytes.Contains(stored, []byte(shop.Token)), false)
}

func TestAnUpdateKeepsWhatItDoesNotName(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	address := hq.NewReceiver().URL
	put := func(body string, want int) (s client.Store) {
		t.Helper()
		hubtest.Equal(t, "answer to "+body, hubtest.Must(hq.Admin.Do(t.Context(), http.MethodPut, "/v1/stores/riverside", []byte(body), &s))(t), want)
		return s
	}
	want := put(`{"name": "江滨店", "push_url": "`+address+`", "timezone": "Asia/Tokyo", "phone": "021-555", "auto_accept": true}`, 201)
	shop := hq.Admin.As(want.Token)
	want.Credentials = client.Credentials{}
	hubtest.Equal(t, "the new store", want, client.Store{
		ID: "riverside", Name: "江滨店", State: "open", PushURL: address, Receiver: "push", Timezone: "Asia/Tokyo", Phone: "021-555", AutoAccept: true,
	})
	hubtest.Equal(t, "after nothing but nulls", put(`{"name": null, "push_url": null, "auto_accept": null}`, 200), want)
	want.PushURL, want.Receiver = "", "pull"
	hubtest.Equal(t, "after clearing the address", put(`{"push_url": ""}`, 200), want)
	want.Receiver, want.AutoAccept = "screen", false
	hubtest.Equal(t, "as a screen store", put(`{"receiver": "screen", "auto_accept": false}`, 200), want)

	hq.Restart()
	hubtest.Equal(t, "after a restart, with its first token", hubtest.Must(shop.Store(t.Context(), "riverside"))(t), want)
	hubtest.Equal(t, "an app's receiver", hubtest.Must(hq.Admin.PutApp(t.Context(), "mini", client.AppSettings{}))(t).Receiver, "none")
	hubtest.Equal(t, "and with an address", hubtest.Must(hq.Admin.PutApp(t.Context(), "mini", client.AppSettings{PushURL: &address}))(t).Receiver, "push")
}

func TestOldKeysLastForTheOverlap(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	ctx := t.Context()
	app, receiver := hq.App("mini"), hq.NewReceiver()
	first := hq.AddStore("riverside", client.StoreSettings{PushURL: &receiver.URL})
	works := func(token string) bool { return errOf(hq.Admin.As(token).Stores(ctx)) == nil }
	signedBy := func(id, secret string) bool {
		push := receiver.AwaitEvent(id, "order.paid")
		return hubtest.Must(webhooks.NewWebhook(secret))(t).Verify(push.Body, push.Header) == nil
	}

	second := hubtest.Must(client.Call[client.Credentials](ctx, hq.Admin, http.MethodPost, "/v1/stores/riverside/rotate", nil))(t)
	hq.Restart()
	app.PlacePaid("A-1", first.ID)
	hubtest.Equal(t, "both tokens work", works(first.Token) && works(second.Token), true)
	hubtest.Equal(t, "both secrets sign", signedBy("A-1", first.Secret) && signedBy("A-1", second.SigningSecret), true)

	third := hubtest.Must(hq.Admin.RotateStore(ctx, first.ID, 100*time.Millisecond))(t)
	hubtest.Await(t, "the older tokens to end", func() bool { return !works(first.Token) && !works(second.Token) })
	app.PlacePaid("A-2", first.ID)
	hubtest.Equal(t, "the newest keys work", works(third.Token) && signedBy("A-2", third.SigningSecret), true)
	hubtest.Equal(t, "an older secret signs", signedBy("A-2", first.Secret) || signedBy("A-2", second.SigningSecret), false)

	fresh := hubtest.Must(hq.Admin.RotateApp(ctx, app.ID, 0))(t)
	hubtest.Equal(t, "with no overlap, only the new token works", works(fresh.Token) && !works(app.Token), true)
}

func TestAStoreThatIsNotOpenTakesOnlyOrdersThatArePaid(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	ctx, app := t.Context(), hq.App("mini")
	shops := map[string]*hubtest.Party{"paused": hq.PushStore("paused"), "disabled": hq.PushStore("disabled")}
	for state := range shops {
		app.PlaceUnpaid(state+"-before", state)
	}
	hubtest.Check(t, shops["paused"].Pause(ctx, "paused", 0, "out of ice"))
	hubtest.Must(hq.Admin.PutStore(ctx, "disabled", client.StoreSettings{Disabled: new(true)}))(t)
	hq.Restart()

	for state, shop := range shops {
		hubtest.Equal(t, "state", hubtest.Must(app.Store(ctx, state))(t).State, state)
		hubtest.Refused(t, errOf(app.Place(ctx, hubtest.Tea(state+"-new", state))), 409, "store_unavailable")
		hubtest.Equal(t, "a repeat", hubtest.Must(app.Place(ctx, hubtest.Tea(state+"-before", state)))(t).Status, 200)

		hubtest.Must(app.Pay(ctx, state+"-before", hubtest.PaymentFor(state+"-before")))(t)
		app.PlacePaid(state+"-with", state)
		hubtest.Must(app.Pay(ctx, state+"-held", hubtest.PaymentFor(state+"-held")))(t)
		app.PlaceUnpaid(state+"-held", state)
		for _, id := range []string{state + "-before", state + "-with", state + "-held"} {
			shop.AwaitEvent(id, "order.paid")
			hubtest.Equal(t, "the store finishes "+id, shop.Move(id, client.Paid, client.Ready).Result, client.Applied)
		}
	}

	hubtest.Check(t, hq.Admin.Resume(ctx, "paused"))
	app.PlaceUnpaid("resumed", "paused")
	hubtest.Check(t, hq.Admin.Pause(ctx, "paused", 100*time.Millisecond, ""))
	hubtest.Await(t, "the pause to end by itself", func() bool { return errOf(app.Place(ctx, hubtest.Tea("later", "paused"))) == nil })

	hubtest.Must(hq.Admin.PutApp(ctx, app.ID, client.AppSettings{Disabled: new(true)}))(t)
	hubtest.Refused(t, errOf(app.Order(ctx, "later")), 401, "unauthorized")
}
