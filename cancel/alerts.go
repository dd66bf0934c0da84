package cancel

import (
	"fmt"
	"time"

	"orderhub/alert"
	"orderhub/internal/db"
	"orderhub/order"
)

// refundWithin is how long a refund may be due before it raises an alert.
const refundWithin = time.Hour

// keepAlerts raises what a lapse or a payment calls for, and resolves it when the order moves on.
func (s *Service) keepAlerts(tx *db.Tx, c order.Change) error {
	o := c.Order
	atStore := func(cause alert.Cause) error {
		return s.alerts.Raise(tx, alert.Fault{Cause: cause, Subject: o.Store, Store: o.Store, Order: o.ID})
	}
	switch c.Kind {
	case order.KindPaymentCheck:
		return s.ask(tx, o)
	case order.KindOverdue:
		return atStore(alert.Unaccepted)
	case order.KindStuck:
		return atStore(alert.Stuck)
	case order.KindStatus:
		if err := s.movedOn(tx, c.Before); err != nil {
			return err
		}
		if c.Entered(order.Cancelled) && c.Actor == order.Hub && o.WasPaid() {
			return atStore(alert.Undelivered)
		}
	case order.KindPaymentReturned:
		if c.Actor != order.Hub { // what the hub returns by itself has a dead letter, which alerts
			detail := fmt.Sprintf("%s: %s %s, %s", c.Ref, o.Currency.Format(c.Amount), o.Currency.Code, c.Detail)
			return s.alerts.Raise(tx, alert.Fault{Cause: alert.PaymentReturned, Subject: o.App, Order: o.ID, Detail: detail})
		}
	case order.KindRefundSettled:
		if !owesOverdue(o, tx.Now) && s.alerts.IsOpen(alert.RefundOverdue, o.App) {
			return s.alerts.Resolve(tx, alert.RefundOverdue, o.App, o.ID)
		}
	}
	return nil
}

func (s *Service) movedOn(tx *db.Tx, was *order.Order) error {
	if was.Is(order.Checking) {
		return s.stopAsking(tx, was)
	}
	if was.Is(order.Overdue) {
		if err := s.alerts.Resolve(tx, alert.Unaccepted, was.Store, was.ID); err != nil {
			return err
		}
	}
	if was.Is(order.Stalled) {
		return s.alerts.Resolve(tx, alert.Stuck, was.Store, was.ID)
	}
	return nil
}

func owesOverdue(o *order.Order, now time.Time) bool {
	for _, r := range o.Refunds {
		if r.Due() && now.Sub(r.CreatedAt) > refundWithin {
			return true
		}
	}
	return false
}

// followFreeze has the refunds looked at afresh, since those of a frozen order were passed over.
func (s *Service) followFreeze(_ *db.Tx, _ string, frozen bool) error {
	if !frozen {
		s.refundsSeen = time.Time{}
	}
	return nil
}

func (s *Service) alertOverdueRefunds(tx *db.Tx) error {
	from, before := s.refundsSeen, tx.Now.Add(-refundWithin)
	overdue, err := s.orders.RefundsDue(tx.Reader, from, before)
	if err != nil {
		return err
	}
	s.refundsSeen = before
	tx.OnRollback(func() { s.refundsSeen = from })
	for _, r := range overdue {
		if err := s.alerts.Raise(tx, alert.Fault{Cause: alert.RefundOverdue, Subject: r.App, Order: r.Order}); err != nil {
			return err
		}
	}
	return nil
}
