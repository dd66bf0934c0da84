package store

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"time"

	"orderhub/alert"
	"orderhub/internal/db"
	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/internal/problem"
	"orderhub/order"
)

const (
	// A till is weaker than an app's backend.
	parallel = 8

	// A ping that nobody fetches is soon pointless.
	pingAge = 5 * time.Minute
)

// The events that tell a kitchen to make an order.
var makeEvents = []string{order.Paid.Event(), order.EventReprint}

// Queue names the queue of a store's events.
func Queue(id string) string { return order.EventQueue(party.Store, id) }

// tellStore turns the changes that a kitchen must know of into events.
func (s *Service) tellStore(tx *db.Tx, c order.Change) error {
	o := c.Order
	send := func(eventType, which string, limits order.Limits) error {
		m := s.orders.NewEvent(Queue(o.Store), o.ID, eventType, which)
		m.Limits = limits.Over(m.Limits)
		return s.outbox.Add(tx, m)
	}
	switch {
	case c.Entered(order.Paid):
		return send(order.Paid.Event(), "", o.Limits)
	case c.Kind == order.KindReprint:
		return send(order.EventReprint, c.Ref, order.Limits{})
	case c.Kind == order.KindReached && c.Ref != order.Paid.Event() && !o.Is(order.OnlyShown):
		return s.withdraw(tx, o, order.Paid.Event())
	case c.Entered(order.Cancelled) && o.WasPaid():
		if err := s.withdraw(tx, o, makeEvents...); err != nil {
			return err
		}
		return send(order.Cancelled.Event(), "", order.Limits{})
	case c.Made:
		return s.alerts.Raise(tx, alert.Fault{Cause: alert.MadeAfterCancel, Subject: o.Store, Store: o.Store, Order: o.ID})
	}
	return nil
}

// withdraw takes back an order's events of these types, waiting or dead.
func (s *Service) withdraw(tx *db.Tx, o *order.Order, types ...string) error {
	queue := Queue(o.Store)
	for _, m := range s.outbox.Waiting(queue, o.ID) {
		if !slices.Contains(types, m.Type) {
			continue
		}
		if _, err := s.outbox.Remove(tx, queue, m.ID); err != nil {
			return err
		}
		if len(types) == 1 {
			return nil // it was waiting, so it is no dead letter
		}
	}
	return s.alerts.WithdrawDeadLetters(tx, queue, o.ID, types...)
}

// route adds what is particular to stores to the delivery of events.
func (s *Service) route() outbox.Route {
	events := s.orders.EventRoute(party.Store, parallel)
	route := events
	route.Try = func(ctx context.Context, m outbox.Message) ([]byte, error) {
		reply, err := events.Try(ctx, m)
		if err == nil {
			s.answered(outbox.Receiver(m.Queue))
		}
		return reply, err
	}
	route.Settled = s.settled
	route.GaveUp = func(tx *db.Tx, m outbox.Message, why outbox.Reason) error {
		if m.Type == order.EventPing {
			return nil
		}
		return events.GaveUp(tx, m, why)
	}
	route.Replay = func(tx *db.Tx, m outbox.Message, admin string) error {
		switch o, err := s.orders.Find(tx, m.Order); {
		case err != nil:
			return err
		case o.Status == order.Cancelled && slices.Contains(makeEvents, m.Type):
			return problem.Conflict("replay_refused", "order %s is cancelled, so the store must not make it", o.ID)
		case o.Is(order.Reached) && !o.Is(order.OnlyShown) && m.Type == order.Paid.Event():
			return problem.Conflict("replay_refused", "order %s has reached the store already", o.ID)
		}
		return events.Replay(tx, m, admin)
	}
	return route
}

func (s *Service) settled(tx *db.Tx, m outbox.Message, _ []byte) error {
	if m.Type == order.EventPing {
		return nil
	}
	by := order.Actor{Role: order.RoleStore, ID: outbox.Receiver(m.Queue)}
	if slices.Contains(makeEvents, m.Type) {
		reach := order.Reach{Event: m.Type, AutoAccept: s.parties.Get(party.Store, by.ID).AutoAccept}
		if out, err := s.orders.ExecuteIn(tx, by, m.Order, reach); err != nil || out.Result == order.Applied {
			return err
		}
	}
	_, err := s.orders.ExecuteIn(tx, by, m.Order, order.Note{Kind: order.KindDelivered, Ref: m.Type})
	return err
}

// Ping sends a store a ping. A push store's answer is the result; any other finds the ping in its feed.
func (s *Service) Ping(ctx context.Context, id string) error {
	store, err := s.Get(id)
	if err != nil {
		return err
	}
	m := s.orders.NewEvent(Queue(id), "", order.EventPing, rand.Text())
	if store.Receiver() != party.Push {
		m.Limits = outbox.Limits{MaxAge: pingAge}
		return s.db.Write(func(tx *db.Tx) error { return s.outbox.Add(tx, m) })
	}
	m.CreatedAt = time.Now().Truncate(time.Millisecond)
	if _, err := s.orders.Post(ctx, store.Party, store.PushURL, m); err != nil {
		return problem.New(http.StatusBadGateway, "ping_failed", "%s", err)
	}
	s.answered(id)
	return nil
}
