package screen_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/hubtest/browser"
	"orderhub/order"
	"orderhub/web/screen"
)

func TestMain(m *testing.M) { browser.Main(m) }

const riverside = "riverside"

// chain is a real hub with an app, and a store whose receiver is its screen.
type chain struct {
	*hubtest.HQ
	app, store *hubtest.Party
}

func openChain(hq *hubtest.HQ) *chain {
	return &chain{HQ: hq, app: hq.PushApp("mini"), store: hq.AddStore(riverside, client.StoreSettings{Name: "Riverside", Receiver: "screen"})}
}

func (c *chain) invite(store string, kind screen.Kind) screen.Invitation {
	c.T.Helper()
	return hubtest.Must(c.Hub.Screens.Invite(order.Hub, store, kind, ""))(c.T)
}

func (c *chain) screens(store string) []screen.Screen {
	c.T.Helper()
	return hubtest.Must(c.Hub.Screens.List(c.T.Context(), store))(c.T)
}

// waiting counts the store's unsettled events.
func (c *chain) waiting() int {
	c.T.Helper()
	return hubtest.Must(c.Hub.Stores.Get(riverside))(c.T).Backlog.Depth
}

func (c *chain) awaitSettled() {
	c.T.Helper()
	hubtest.Await(c.T, "every event to be settled", func() bool { return c.waiting() == 0 })
}

// tablet is a browser that has followed a pairing link.
type tablet struct{ *browser.Tab }

func openTablet(t testing.TB, link string) tablet {
	t.Helper()
	tab := tablet{browser.Open(t)}
	tab.Resize(1024, 768)
	tab.Go(link)
	tab.Click("button")
	tab.awaitLink("up")
	return tab
}

func (tab tablet) awaitLink(state string) {
	tab.Await(fmt.Sprintf("document.body.dataset.link === %q", state))
}

func card(id string) string { return fmt.Sprintf(".card[data-order=%q]", id) }

// tap presses a card's button, once it bears this label and the guard against a double tap has lifted.
// It aims and presses in one step, because a banner that comes or goes moves the cards.
func (tab tablet) tap(id, label string) {
	tab.Await(fmt.Sprintf(`(button => {
		if (!button) return false;
		button.scrollIntoView({ block: "center" });
		const box = button.getBoundingClientRect();
		if (document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) !== button) return false;
		button.click();
		return true })(document.querySelector(%q))`, fmt.Sprintf("main:not(.deaf) %s [aria-label^=%q]", card(id), label)))
}

func (tab tablet) awaitGone(selector string) {
	tab.Await(fmt.Sprintf("!document.querySelector(%q)?.checkVisibility()", selector))
}

// device makes a screen's calls without a browser.
type device struct {
	*client.Client
	t testing.TB
}

func newDevice(hq *hubtest.HQ) device {
	d := device{Client: client.New(hq.URL, ""), t: hq.T}
	d.HTTP = &http.Client{Jar: hubtest.Must(cookiejar.New(nil))(hq.T), Transport: &http.Transport{DisableKeepAlives: true}}
	return d
}

func (c *chain) pair(store string, kind screen.Kind) device {
	c.T.Helper()
	d := newDevice(c.HQ)
	status, _ := d.submit(c.invite(store, kind).Link, nil)
	hubtest.Equal(c.T, "pairing", status, http.StatusOK)
	return d
}

// submit posts a form, and returns the page that it leads to.
func (d device) submit(path string, form url.Values) (status int, page string) {
	d.t.Helper()
	response, err := d.HTTP.PostForm(d.BaseURL+path, form)
	hubtest.Check(d.t, err)
	defer response.Body.Close()
	return response.StatusCode, string(hubtest.Must(io.ReadAll(response.Body))(d.t))
}

func (d device) get(path string) (string, error) {
	var body []byte
	_, err := d.Do(d.t.Context(), http.MethodGet, path, nil, &body)
	return string(body), err
}

func (d device) post(path, body string) error {
	_, err := d.Do(d.t.Context(), http.MethodPost, path, []byte(body), nil)
	return err
}

const (
	kitchen = "/screen/kitchen/" + riverside
	board   = "/screen/board/" + riverside
)

type state struct {
	Cards []struct {
		ID, Status, Phone string
		Notices           []string
	}
	Events       []string
	ReceiverDown bool `json:"receiver_down"`
}

// awaitState asks as a kitchen screen that someone can see.
func (d device) awaitState(what string, holds func(state) bool) (s state) {
	d.t.Helper()
	hubtest.Await(d.t, what, func() bool {
		s = hubtest.Must(client.Call[state](d.t.Context(), d.Client, http.MethodGet, kitchen+"/state?visible=true", nil))(d.t)
		return holds(s)
	})
	return s
}

func eventsBody(ids []string) string { return `{"events": ["` + strings.Join(ids, `","`) + `"]}` }

// network stands between a tablet and the hub.
type network struct {
	URL   string
	fault atomic.Int32
}

const (
	working      int32 = iota
	silent             // no answer and no error, as when the Wi-Fi's uplink is down
	loginPage          // a Wi-Fi login page answers every call with 200
	losesAnswers       // a tap reaches the hub, but its answer is lost
)

func newNetwork(hq *hubtest.HQ) *network {
	n := &network{}
	proxy := httputil.NewSingleHostReverseProxy(hubtest.Must(url.Parse(hq.URL))(hq.T))
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, stop := context.WithCancel(r.Context())
		defer stop()
		defer context.AfterFunc(hq.T.Context(), stop)()
		answer := httptest.NewRecorder()
		if fault := n.fault.Load(); fault == working || fault == losesAnswers {
			proxy.ServeHTTP(answer, r.WithContext(ctx))
		}
		switch n.fault.Load() { // a fault also takes the answers that are on their way
		case silent:
			_, _ = io.Copy(io.Discard, r.Body)
			<-ctx.Done()
		case loginPage:
			_, _ = io.WriteString(w, "<h1>Welcome to our Wi-Fi</h1>")
		case losesAnswers:
			w.WriteHeader(http.StatusBadGateway)
		default:
			maps.Copy(w.Header(), answer.Header())
			w.WriteHeader(answer.Code)
			_, _ = answer.Body.WriteTo(w)
		}
	}))
	hq.T.Cleanup(server.Close)
	n.URL = server.URL
	return n
}
