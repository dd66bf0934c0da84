package hub_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"orderhub/alert"
	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/hubtest/fakealert"
)

func TestAPushStoreGoesOfflineAndGetsEverythingWhenItIsBack(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t, "delivery.offline_after: 200ms", "delivery.backoff: [1h]")
	shop := hq.PushStore("riverside")
	shop.Answer(hubtest.Drop)
	hq.app.PlacePaid("A-1", shop.ID)
	hq.awaitState(shop.ID, "offline")
	hq.awaitMail("Store offline", "riverside", "A-1")

	_, err := hq.app.Place(t.Context(), hubtest.Tea("unpaid", shop.ID))
	hubtest.Refused(t, err, http.StatusConflict, "store_unavailable")
	hubtest.Equal(t, "an order whose money is taken", hq.app.PlacePaid("A-2", shop.ID).Status, client.Paid)
	hq.Restart()
	hubtest.Equal(t, "state after a restart", string(hq.Status().Stores[0].State), "offline")
	hubtest.Await(t, "both orders in one incident", func() bool {
		open := hq.OpenAlerts("")
		return len(open) == 1 && open[0].OrderCount == 2
	})

	shop.Answer(http.StatusOK)
	shop.AwaitEvent("A-1", "order.paid")
	shop.AwaitEvent("A-2", "order.paid")
	hq.awaitMail("Store back online", "riverside")
	hq.app.PlaceUnpaid("unpaid", shop.ID)
}

func TestAnAttemptThatFailsAsItsStoreReturnsIsRepeatedAtOnce(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t, "delivery.offline_after: 100ms", "delivery.backoff: [1h]", "delivery.timeout: 1m")
	shop, back := hq.PushStore("riverside"), make(chan struct{})
	shop.AnswerWith(func(r *http.Request, e client.Event) int {
		if e.Type != "ping" {
			select {
			case <-back:
			case <-r.Context().Done():
			}
		}
		return http.StatusBadGateway
	})
	hq.app.PlacePaid("A-1", shop.ID)
	hubtest.Await(t, "the attempt", func() bool { return len(shop.Attempts("A-1", "")) == 1 })
	hq.awaitMail("Store offline")
	shop.Answer(http.StatusOK)
	hq.awaitMail("Store back online")
	close(back)
	shop.AwaitEvent("A-1", "order.paid")
}

func TestAStoreThatRefusesOneOrderIsNotOffline(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t, "delivery.offline_after: 100ms")
	shop := hq.PushStore("riverside")
	shop.AnswerWith(func(_ *http.Request, e client.Event) int {
		if e.Type == "ping" {
			return http.StatusOK
		}
		return http.StatusInternalServerError
	})
	hq.app.PlacePaid("A-1", shop.ID)
	hubtest.Await(t, "pings", func() bool { return len(shop.Taken("", "ping")) > 2 })
	hubtest.Equal(t, "state", string(hq.Status().Stores[0].State), "open")
	hubtest.Equal(t, "alerts", hq.answerTo(http.MethodGet, "/v1/alerts"), `{"items":[],"next":null}`+"\n")
}

func TestAPullStoreThatIsSwitchedOffAlertsOnlyOnceOrdersWait(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t, "delivery.offline_after: 300ms")
	shop := hq.PullStore("riverside")
	hubtest.Must(shop.Feed(t.Context(), 600*time.Millisecond))(t)
	hq.awaitState(shop.ID, "offline")
	hubtest.Await(t, "the state to be saved", func() bool { return strings.Contains(hq.Log(), "offline=true") })
	hubtest.Equal(t, "alerts at night", len(hq.OpenAlerts("")), 0)

	hq.app.PlacePaid("A-1", shop.ID)
	hq.awaitMail("Store offline", "A-1")
	hq.keepReading(shop)
	hq.AwaitHistory("A-1", "reached")
	hq.awaitMail("Store back online")
}

func TestAnOfflineStoresOrdersAreNotAStreamOfAlerts(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t, "delivery.offline_after: 100ms", "orders.accept_within: 1h")
	shop := hq.PullStore("riverside")
	hq.app.PlacePaid("first", shop.ID)
	hq.awaitMail("Store offline")
	hq.Restart("orders.accept_within: 50ms", "orders.deliver_within: 150ms", "alerts.backlog: 2")
	for i := range 5 {
		id := fmt.Sprint("A-", i)
		hq.app.PlacePaid(id, shop.ID)
		hq.AwaitStatus(id, client.Cancelled)
	}
	hq.awaitMail("Store offline (update)", "A-4")
	hubtest.Equal(t, "mails on cancellations", len(hq.mailsWith("never reached")), 1)
	hubtest.Equal(t, "mails on acceptance or backlog", len(hq.mailsWith("not accepted"))+len(hq.mailsWith("piling up")), 0)

	hq.keepReading(shop)
	hq.awaitMail("Store back online")
	hq.awaitMail("never reached the store (update)", "A-4")
}

func TestFortyStoresFailTogether(t *testing.T) {
	t.Parallel()
	robot := fakealert.NewRobot(t)
	hq := startAlerted(t, append(robotSettings(robot), "alerts.group_wait: 1s", "delivery.offline_after: 1s", "delivery.backoff: [1h]", "delivery.timeout: 1m")...)
	tills := hq.NewReceiver()
	tills.Answer(http.StatusBadGateway)
	var (
		stores  []string
		placing sync.WaitGroup
	)
	for n := range 40 {
		id := fmt.Sprintf("store-%02d", n)
		stores = append(stores, hq.AddStore(id, client.StoreSettings{PushURL: &tills.URL}).ID)
	}
	began := time.Now()
	for _, store := range stores {
		placing.Go(func() {
			for i := range 10 {
				o := hubtest.Tea(fmt.Sprint(store, "-order-", i), store)
				o.Payment = new(hubtest.PaymentFor(o.ID))
				if _, err := hq.app.Place(t.Context(), o); err != nil {
					t.Error(err)
				}
			}
		})
	}
	placing.Wait()
	awaitNamed := func(heading string) {
		hubtest.Await(t, "every store under "+heading, func() bool {
			var named strings.Builder
			for _, post := range robot.Posts() {
				for section := range strings.SplitSeq(post.Text, "■ ") {
					if strings.HasPrefix(section, heading) {
						named.WriteString(section)
					}
				}
			}
			return holdsAllParts(named.String(), stores)
		})
	}
	awaitNamed("Store offline")
	t.Logf("all named after %s, in %d messages", time.Since(began), len(robot.Posts()))
	hubtest.Equal(t, "incidents", len(hq.OpenAlerts("")), 40)

	tills.Answer(http.StatusOK)
	awaitNamed("Store back online")
	hubtest.Await(t, "every order", func() bool { return len(tills.Taken("", "order.paid")) == 400 })
	t.Logf("%d messages in all", len(robot.Posts()))
	if posts := len(robot.Posts()); posts >= 20 || len(robot.Refusals()) > 0 {
		t.Errorf("got %d messages, and the refusals %v", posts, robot.Refusals())
	}
}

func TestAStoresOwnTroubleAlerts(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t)
	shop := hq.AddStore("riverside", client.StoreSettings{Name: "滨江店"})
	for _, trouble := range []string{"out of paper", "cover\n■ open"} {
		hubtest.Check(t, shop.Trouble(t.Context(), shop.ID, trouble))
		hq.awaitMail("滨江店 (riverside)", strings.ReplaceAll(trouble, "\n", " "))
	}
	hubtest.Equal(t, "incidents", len(hq.OpenAlerts(alert.StoreTrouble)), 1)
	hubtest.Check(t, shop.Trouble(t.Context(), shop.ID, ""))
	hq.awaitMail("Store fault resolved")
}
