package agent

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/order"
	"orderhub/store/agent/printer/printertest"
)

const shopZone = "Pacific/Auckland"

// teaShop is a real hub with one store, whose agent has two fake printers.
type teaShop struct {
	*hubtest.HQ
	t                *testing.T
	app, store       *hubtest.Party
	receipts, labels *printertest.Printer
	hubURL, dataDir  string
}

func newTeaShop(t *testing.T, hq *hubtest.HQ) *teaShop {
	return &teaShop{
		HQ: hq, t: t, app: hq.App("app"), store: hq.AddStore("riverside", client.StoreSettings{Name: "河畔茶舍", Timezone: shopZone}),
		receipts: printertest.NewESCPOS(t, 32), labels: printertest.NewTSPL(t, 40, 30), hubURL: hq.URL, dataDir: t.TempDir(),
	}
}

func (s *teaShop) flags() []string {
	return []string{"--hub", s.hubURL, "--data-dir", s.dataDir, "--printer", s.receipts.Address, "--label-printer", s.labels.Address}
}

func (s *teaShop) runAgent(ctx context.Context, token string) error {
	return parse(s.t, append(s.flags(), "--token", token)...).Execute(ctx, io.Discard, quiet)
}

func (s *teaShop) startAgent() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- s.runAgent(ctx, s.store.Token) }()
	stop = sync.OnceFunc(func() {
		cancel()
		check(s.t, <-ended)
	})
	s.t.Cleanup(stop)
	return stop
}

// awaitAlert waits until the store's open alert says this, or with "" until there is none.
func (s *teaShop) awaitAlert(want string) {
	s.t.Helper()
	type alert struct{ Status, Detail string }
	hubtest.Await(s.t, "the alert to be "+want, func() bool {
		var open []string
		for _, a := range hubtest.Must(client.All[alert](s.t.Context(), s.Admin, "/v1/alerts", nil))(s.t) {
			if a.Status == "open" {
				open = append(open, a.Detail)
			}
		}
		return strings.Join(open, "\n") == want
	})
}

// expect waits for a printer's pages. Each is described by words that it must
// hold, and must bear no mark but those among them.
func (s *teaShop) expect(p *printertest.Printer, want ...string) {
	s.t.Helper()
	hubtest.Await(s.t, "pages", func() bool { return len(p.Pages()) >= len(want) })
	pages := p.Pages()
	if len(pages) != len(want) {
		s.t.Fatalf("printed %d pages, want %d: %q", len(pages), len(want), pages)
	}
	for i, page := range pages {
		words := strings.Fields(want[i])
		for _, word := range append(words, "REPRINT", "DUPLICATE", "CANCELLED") {
			if page.Has(word) != slices.Contains(words, word) {
				s.t.Errorf("page %d is not %q:\n%s", i+1, want[i], page)
			}
		}
	}
}

func TestOrderIsPrintedReprintedAndCancelled(t *testing.T) {
	t.Parallel()
	s := newTeaShop(t, hubtest.Start(t))
	s.startAgent()
	o := hubtest.Tea("A-1", "riverside")
	o.Items[0].Quantity, o.Items[0].Options, o.Total = 2, []client.Option{{Name: "少冰"}}, "36.00"
	o.Payment = &client.NewPayment{ID: "pay", Amount: o.Total}
	paidAt := hubtest.Must(s.app.Place(t.Context(), o))(t).Order.PaidAt.In(hubtest.Must(time.LoadLocation(shopZone))(t))

	s.AwaitStatus("A-1", client.Accepted)
	s.expect(s.receipts, "河畔茶舍 #1 茉莉绿茶 少冰 36.00 ****1234 A-1 "+paidAt.Format("15:04"))
	s.expect(s.labels, "#1 1/2 茉莉绿茶 少冰", "#1 2/2")

	hubtest.Must(s.Admin.Reprint(t.Context(), "A-1", ""))(t)
	s.expect(s.receipts, "#1", "#1 REPRINT")
	s.expect(s.labels, "1/2", "2/2", "#1 1/2 REPRINT", "#1 2/2 REPRINT")
	hubtest.Equal(t, "reprints on the timeline", len(s.History("A-1", "reprint")), 1)

	hubtest.Must(s.Admin.Cancel(t.Context(), "A-1", "changed-mind"))(t)
	s.expect(s.receipts, "#1", "#1 REPRINT", "#1 CANCELLED changed-mind")
}

func TestWhatWasTappedOnAScreenIsStillPrintedUnlessItIsMade(t *testing.T) {
	t.Parallel()
	s := newTeaShop(t, hubtest.Start(t))
	for _, to := range []order.Status{order.Ready, order.Preparing} {
		s.app.PlacePaid(to.String(), "riverside")
		tap := order.Report{From: order.Paid, To: to, Tapped: true}
		hubtest.Must(s.Hub.Orders.Execute(order.Actor{Role: order.RoleStore, ID: "riverside"}, to.String(), tap))(t)
	}
	s.startAgent()
	s.AwaitHistory("ready", "delivered")
	s.expect(s.receipts, "#2")
}

func TestJobsWaitForPaperAndHQIsToldWhy(t *testing.T) {
	t.Parallel()
	s := newTeaShop(t, hubtest.Start(t))
	s.receipts.Set(printertest.NoPaper)
	stop := s.startAgent()
	s.app.PlacePaid("cancelled", "riverside")
	s.awaitAlert("Receipt printer: out of paper")
	s.app.PlacePaid("made", "riverside")
	s.app.PlacePaid("waiting", "riverside")
	s.expect(s.labels, "#1", "#2", "#3")
	hubtest.Equal(t, "status without a receipt", s.Order("waiting").Status, client.Paid)

	stop()
	hubtest.Must(s.app.Cancel(t.Context(), "cancelled", ""))(t)
	s.store.Move("made", client.Paid, client.Completed)
	s.receipts.Set(printertest.CoverOpen)
	s.startAgent()
	s.awaitAlert("Receipt printer: cover open")

	s.receipts.Set(printertest.Working)
	s.expect(s.receipts, "#3", "#1 CANCELLED")
	s.AwaitStatus("waiting", client.Accepted)
	s.awaitAlert("")
}

func TestOnlyATicketInDoubtIsSentAgain(t *testing.T) {
	t.Parallel()
	s := newTeaShop(t, hubtest.Start(t))
	s.startAgent()
	s.receipts.RunOutAfter(3)
	s.app.PlacePaid("held", "riverside")
	s.awaitAlert("Receipt printer: out of paper")
	s.receipts.Set(printertest.Working)
	s.AwaitStatus("held", client.Accepted)

	s.receipts.DropAfterPage()
	s.app.PlacePaid("in-doubt", "riverside")
	s.AwaitStatus("in-doubt", client.Accepted)
	s.expect(s.receipts, "#1", "#2", "#2 DUPLICATE")
}

func TestTicketsAndAlertsFollowTheHubsLanguage(t *testing.T) {
	t.Parallel()
	s := newTeaShop(t, hubtest.Start(t, "language: zh"))
	s.labels.Set(printertest.Jammed)
	s.startAgent()
	s.app.PlacePaid("A-1", "riverside")
	s.awaitAlert("标签打印机：卡纸")
	s.AwaitStatus("A-1", client.Accepted)
	s.expect(s.receipts, "自取 合计")
}

// The kitchen must not cook twice because the hub never heard the acknowledgement.
func TestEventThatComesAgainPrintsOnce(t *testing.T) {
	t.Parallel()
	s := newTeaShop(t, hubtest.Start(t))
	var acksLost, reportsLost atomic.Bool
	var acksPassed atomic.Int32
	hub := httputil.NewSingleHostReverseProxy(hubtest.Must(url.Parse(s.URL))(t))
	hub.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isAck := r.URL.Path == "/v1/feed/ack"
		if isAck && acksLost.Load() || strings.HasSuffix(r.URL.Path, "/status") && reportsLost.Load() {
			panic(http.ErrAbortHandler)
		}
		hub.ServeHTTP(w, r)
		if isAck {
			acksPassed.Add(1)
		}
	}))
	t.Cleanup(proxy.Close)
	s.hubURL = proxy.URL
	s.startAgent()
	hubtest.Await(t, "the agent's empty acknowledgement at its start", func() bool { return acksPassed.Load() == 1 })

	acksLost.Store(true)
	reportsLost.Store(true) // a report would settle the event too
	s.app.PlacePaid("twice", "riverside")
	s.expect(s.receipts, "#1")
	s.Stop()
	acksLost.Store(false)
	s.Start()
	hubtest.Await(t, "the event to come again", func() bool { return acksPassed.Load() >= 2 })
	reportsLost.Store(false)
	s.AwaitStatus("twice", client.Accepted)
	s.app.PlacePaid("next", "riverside")
	s.expect(s.receipts, "#1", "#2")
}

func TestWaitingJobsPrintWhileTheHubIsDown(t *testing.T) {
	t.Parallel()
	s := newTeaShop(t, hubtest.Start(t))
	s.receipts.Set(printertest.HangingUp)
	stop := s.startAgent()
	s.app.PlacePaid("A-1", "riverside")
	s.awaitAlert("Receipt printer: dropped the connection")
	stop()
	s.Stop()

	s.receipts.Set(printertest.Working)
	s.startAgent()
	s.expect(s.receipts, "河畔茶舍 #1")
	s.Start()
	s.AwaitStatus("A-1", client.Accepted)
	s.awaitAlert("")
}

func TestAnEventThatCannotBeSavedStaysAtTheHubAndTheTroubleEndsByItself(t *testing.T) {
	t.Parallel()
	s := newTeaShop(t, hubtest.Start(t))
	open := func() *journal { return hubtest.Must(openJournal(s.dataDir, false, quiet))(t) }
	a := &agent{hub: s.store.Client, journal: open(), log: quiet, trouble: trouble{changed: newSignal(), causes: map[role]error{}}}
	problem := func() string {
		text, _ := a.trouble.problem("en", nil)
		return text
	}
	check(t, a.journal.close())
	s.app.PlacePaid("A-1", "riverside")
	if err := a.readFeed(t.Context()); err == nil {
		t.Fatal("an event was taken without being saved")
	}
	hubtest.Equal(t, "the trouble", problem(), "Print agent: cannot save orders; its disk may be full")
	hubtest.Equal(t, "reached", len(s.History("A-1", "reached")), 0)

	emptyFeed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"items": []}`) }))
	defer emptyFeed.Close()
	a.hub, a.journal = client.New(emptyFeed.URL, ""), open()
	check(t, errors.Join(a.readFeed(t.Context()), a.journal.close()))
	hubtest.Equal(t, "the trouble after a feed with no events", problem(), "")
}

func TestWrongSetupStopsTheStart(t *testing.T) {
	t.Parallel()
	s := newTeaShop(t, hubtest.Start(t))
	refuses := func(token, want string) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := s.runAgent(ctx, token); !errors.Is(err, errSetup) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a mention of %q", err, want)
		}
	}
	refuses("unknown", "does not know the token")
	refuses(s.app.Token, "not a store's")
	refuses(hubtest.AdminToken, "not a store's")
	refuses(s.AddStore("mall", client.StoreSettings{Receiver: "screen"}).Token, "set it to pull")

	stop := s.startAgent()
	s.app.PlacePaid("A-1", "riverside")
	s.AwaitStatus("A-1", client.Accepted)
	stop()
	refuses(s.PullStore("station").Token, "holds the tickets of store riverside")
}
