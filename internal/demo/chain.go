package demo

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"orderhub/internal/client"
)

// The stores. The first three have a till that is pushed to; the last reads its feed.
const (
	riverside = "riverside"
	station   = "station"
	campus    = "campus"
	garden    = "garden"
)

var storeNames = map[string]string{riverside: "Riverside 河畔店", station: "Station 车站店", campus: "Campus 大学城店", garden: "Garden 花园店"}

// storyPrefix marks the orders that the story moves itself.
const storyPrefix = "A-"

// chain is the simulated app and stores.
type chain struct {
	admin, app *client.Client
	shops      map[string]*shop
	out        io.Writer
	began      time.Time
	running    sync.WaitGroup
}

type shop struct {
	*client.Client
	// pace is how long its staff take over each step.
	pace time.Duration
	down atomic.Bool
	// refuses is the id of an order that its till cannot take.
	refuses atomic.Value
	taken   sync.Map // order ids
}

func (c *chain) open(ctx context.Context) error {
	app, err := c.admin.PutApp(ctx, "mini-program", client.AppSettings{Name: "Mini program"})
	if err != nil {
		return err
	}
	c.app, c.shops = c.admin.As(app.Token), map[string]*shop{}
	for _, id := range []string{garden, campus, station, riverside} {
		if c.shops[id], err = c.openShop(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (c *chain) openShop(ctx context.Context, id string) (*shop, error) {
	made, err := c.admin.PutStore(ctx, id, client.StoreSettings{Name: storeNames[id]})
	if err != nil {
		return nil, err
	}
	s := &shop{Client: c.admin.As(made.Token), pace: 8 * time.Second}
	take := func(_ context.Context, event client.Event) error {
		if event.Data.ID == s.refuses.Load() {
			return fmt.Errorf("the till cannot take %s", event.Data.ID)
		}
		if event.Type != "order.paid" {
			return nil
		}
		if _, seen := s.taken.LoadOrStore(event.Data.ID, true); !seen && !strings.HasPrefix(event.Data.ID, storyPrefix) {
			c.running.Go(func() { s.cook(ctx, event.Data.ID) })
		}
		return nil
	}
	if id == garden {
		s.pace = 40 * time.Second // slow enough for a visitor at the kitchen screen to be first
		c.running.Go(func() { _ = s.ReadFeed(ctx, take, func(error) {}) })
		return s, nil
	}

	receiver, err := client.Receiver(made.SigningSecret, take)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	till := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			panic(http.ErrAbortHandler)
		}
		receiver.ServeHTTP(w, r)
	})}
	c.running.Go(func() { _ = till.Serve(listener) })
	context.AfterFunc(ctx, func() { _ = till.Close() })
	_, err = c.admin.PutStore(ctx, id, client.StoreSettings{PushURL: new("http://" + listener.Addr().String())})
	return s, err
}

func (s *shop) has(order string) bool {
	_, taken := s.taken.Load(order)
	return taken
}

var steps = []string{client.Paid, client.Accepted, client.Preparing, client.Ready, client.Completed}

// cook takes an order through the kitchen, and stops if someone has cancelled it.
func (s *shop) cook(ctx context.Context, id string) {
	for i := range steps[1:] {
		if !pause(ctx, s.pace/2+rand.N(s.pace)) {
			return
		}
		o, err := s.Order(ctx, id)
		if err != nil || o.Status == client.Cancelled {
			return
		}
		if o.Status == steps[i] {
			_, _ = s.Report(ctx, id, client.Report{From: steps[i], To: steps[i+1]}) // the next look shows what came of it
		}
	}
}

// trade keeps orders coming, so that the pages have something to show.
func (c *chain) trade(ctx context.Context) {
	for n := 1; n <= 4 || pause(ctx, time.Second+rand.N(5*time.Second)); n++ {
		store := pick([]string{riverside, campus, station, garden})
		if n <= 4 {
			store = garden
		}
		// An order that is refused, as by a store that a visitor has paused, is a customer who goes elsewhere.
		o := someOrder(fmt.Sprintf("C-%d", 1000+n), store)
		if _, err := c.app.Place(ctx, o); err == nil {
			_, _ = c.app.Pay(ctx, o.ID, paymentOf(o))
		}
	}
}

// pause reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
