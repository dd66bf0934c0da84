// Package cancel keeps the deadlines: it cancels orders that are not paid or
// not delivered, completes those that nobody collects, and alerts on the rest.
package cancel

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"orderhub/alert"
	"orderhub/internal/broker"
	"orderhub/internal/config"
	"orderhub/internal/db"
	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/order"
)

// Service fires each order's deadline.
type Service struct {
	db      *db.DB
	timers  *broker.Timers
	outbox  *outbox.Outbox
	grace   *outbox.Grace
	parties *party.Registry
	orders  *order.Service
	alerts  *alert.Service
	rules   config.Orders
	log     *slog.Logger

	// refundsSeen is up to when refunds have been looked at for being overdue. Only the writer uses it.
	refundsSeen time.Time
}

// New returns the service, and has it follow the orders.
func New(d *db.DB, b *broker.Broker, out *outbox.Outbox, grace *outbox.Grace, parties *party.Registry,
	orders *order.Service, alerts *alert.Service, cfg config.Config, log *slog.Logger) *Service {
	s := &Service{
		db: d, timers: b.Timers(broker.Deadlines), outbox: out, grace: grace, parties: parties,
		orders: orders, alerts: alerts, rules: cfg.Orders, log: log,
	}
	orders.Observe(s.followDeadline)
	orders.Observe(s.keepAlerts)
	orders.ObserveFreezes(s.followFreeze)
	out.Handle(outbox.CheckRoute, s.paymentChecks(cfg.Delivery.Backoff))
	return s
}

// Start lets deadlines fire.
func (s *Service) Start(ctx context.Context) error {
	return s.timers.Start(ctx, func(id string) {
		err := <-s.db.Submit(context.Background(), func(tx *db.Tx) error { return s.look(tx, id) })
		if err != nil && !errors.Is(err, db.ErrUnavailable) {
			s.log.Error("a deadline was not applied; the next resync tries again", "order", id, "error", err)
		}
	})
}

// Stop returns once no deadline is being applied.
func (s *Service) Stop() { s.timers.Stop() }

// Resync sets a timer for every deadline that is overdue or soon due.
func (s *Service) Resync(ctx context.Context) error {
	due, err := db.Load(ctx, s.db, func(r *db.Reader) ([]order.Due, error) {
		return order.DueBefore(r, time.Now().Add(broker.Horizon))
	})
	if err != nil {
		return err
	}
	for _, d := range due {
		s.timers.Set(d.ID, outbox.Later(d.At, s.grace.Until(d.Since)))
	}
	return <-s.db.Submit(ctx, s.alertOverdueRefunds)
}

func (s *Service) followDeadline(tx *db.Tx, c order.Change) error {
	if o := c.Order; !o.Deadline.Equal(c.Before.Deadline) && o.Deadline.Sub(tx.Now) <= broker.Horizon {
		tx.OnCommit(func() { s.timers.Set(o.ID, o.Deadline) })
	}
	return nil
}

// look applies what is due on an order. A timer is only the cue: the order may
// have been paid or moved on since it was set.
func (s *Service) look(tx *db.Tx, id string) error {
	o, err := s.orders.Find(tx, id)
	for err == nil && o != nil {
		next := s.next(o)
		var command order.Command = next.Lapse
		switch {
		case next.At.IsZero() || next.At.After(tx.Now):
			tx.OnCommit(func() { s.timers.Set(id, next.At) })
			if next.At.Equal(o.Deadline) {
				return nil
			}
			_, err := s.orders.ExecuteIn(tx, order.Hub, id, order.Postpone(next.At))
			return err
		case next.Lapse != order.PaymentTimeout:
		case s.grace.Behind(next.At):
			tx.OnCommit(func() { s.timers.Set(id, outbox.NextSecond(time.Now())) })
			return nil
		case s.parties.Get(party.App, o.App).PaymentCheckURL != "":
			command = order.PaymentCheck
		}
		var out order.Outcome
		out, err = s.orders.ExecuteIn(tx, order.Hub, id, command)
		o = out.Order
	}
	return err
}

// next returns an order's first deadline, allowing for the time that the hub was away.
func (s *Service) next(o *order.Order) (next order.Deadline) {
	for _, d := range o.Deadlines(s.rules) {
		if d.Lapse == order.Undelivered {
			d.At = outbox.Later(d.At, s.grace.Began().Add(s.rules.DeliverWithin))
		}
		d.At = outbox.Later(d.At, s.grace.Until(o.Since))
		if next.At.IsZero() || d.At.Before(next.At) {
			next = d
		}
	}
	return next
}
