package screen

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"orderhub/internal/party"
	"orderhub/internal/problem"
	"orderhub/order"
	"orderhub/store"
	"orderhub/web/guard"
)

// holdFor is how long a call for the state waits for a change. It is short,
// because a missing answer is how a screen learns that its connection is dead.
const holdFor = 5 * time.Second

// visit is one call from a paired screen.
type visit struct {
	w      http.ResponseWriter
	r      *http.Request
	screen Screen
	shop   store.Store
}

// revision names all that a screen shows, and returns a context that ends when its orders change.
func revision(st *station, shop store.Store) (string, context.Context) {
	orders, current := st.watch()
	rest := guard.Hash(fmt.Sprint(shop.Name, shop.State, shop.Pause, shop.Offline, shop.Trouble, shop.Receiver(), utcOffset(shop)))
	return fmt.Sprintf("%s.%x", orders, rest[:6]), current
}

// sendState answers with the whole of what a screen shows, once that differs from the revision that it has.
func (s *Service) sendState(v visit) error {
	ctx, query := v.r.Context(), v.r.URL.Query()
	st, err := s.station(ctx, v.shop.ID)
	if err != nil {
		return err
	}
	known := query.Get("after")
	now, current := revision(st, v.shop)
	waiting, stop := context.WithTimeout(ctx, holdFor)
	defer stop()
	defer context.AfterFunc(current, stop)()
	if now != known {
		stop()
	}

	// Only a screen that someone can see stands for the store, and never beside a
	// till or an agent: it would take their events, and hide that they are down.
	if v.screen.Kind == Kitchen && v.shop.Receiver() == party.Screen && query.Get("visible") == "true" {
		s.stores.Called(v.shop.Party)
		if err := s.takeFeed(waiting, st, v.shop.Party); err != nil {
			return err
		}
	} else {
		<-waiting.Done()
	}

	if v, err = s.admit(v.w, v.r, v.screen.Kind); err != nil { // it may have been revoked meanwhile
		return err
	}
	if now, _ = revision(st, v.shop); now == known {
		v.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	head := heading{Revision: now, Build: build(), Store: v.shop.Name}
	if v.screen.Kind == Board {
		return sendJSON(v.w, http.StatusOK, showBoard(head, st))
	}
	view, err := s.showKitchen(ctx, head, st, v.shop)
	if err != nil {
		return err
	}
	return sendJSON(v.w, http.StatusOK, view)
}

// act serves something done on a kitchen screen. Each is safe to repeat, so the screen sends it until it is answered.
func act[T any](do func(visit, T) error) func(visit) error {
	return func(v visit) error {
		var body T
		if err := readJSON(v, &body); err != nil {
			return err
		}
		if err := do(v, body); err != nil {
			return err
		}
		v.w.WriteHeader(http.StatusNoContent)
		return nil
	}
}

func (v visit) actor() order.Actor { return order.Actor{Role: order.RoleStore, ID: v.screen.Store} }

type moveBody struct {
	Order  string `json:"order"`
	From   string `json:"from"`
	To     string `json:"to"`
	Reason string `json:"reason"`
}

func (s *Service) moveOrder(v visit, body moveBody) error {
	report, err := order.NewReport(body.From, body.To, body.Reason)
	if err == nil {
		report.Tapped = true
		_, err = s.orders.Execute(v.actor(), body.Order, report)
	}
	return err
}

type eventsBody struct {
	Events []string `json:"events"`
}

func (s *Service) settleShown(v visit, body eventsBody) error {
	st, err := s.station(v.r.Context(), v.shop.ID)
	if err != nil {
		return err
	}
	return s.settle(st, v.shop.Party, body.Events)
}

func (s *Service) dismissNotices(v visit, body eventsBody) error {
	if len(body.Events) > store.MaxAck {
		return problem.Invalid("events", "at most %d at a time", store.MaxAck)
	}
	return s.dismiss(v.shop.ID, body.Events)
}

type pauseBody struct {
	Paused bool `json:"paused"`
	// Until is a time, not a length, so that a tap that is sent late does not pause the store late.
	Until time.Time `json:"until"`
}

func (s *Service) pauseStore(v visit, body pauseBody) error {
	defer s.wake(v.shop.ID)
	switch left := time.Until(body.Until); {
	case !body.Paused:
		return s.stores.Resume(v.actor(), v.shop.ID)
	case body.Until.IsZero():
		return s.stores.Pause(v.actor(), v.shop.ID, 0, "")
	case left > 0:
		return s.stores.Pause(v.actor(), v.shop.ID, left, "")
	}
	return nil
}
