package order

import (
	"time"

	"orderhub/internal/config"
	"orderhub/internal/db"
)

// Lapse is the command that a deadline gives when it passes.
type Lapse string

// The lapses. The first two are also the hub's own reasons to cancel.
const (
	PaymentTimeout Lapse = "payment_timeout"
	Undelivered    Lapse = "undelivered"
	Unaccepted     Lapse = "unaccepted"
	Uncollected    Lapse = "uncollected"
	Stuck          Lapse = "stuck"
	// PaymentCheck takes the place of PaymentTimeout where the app can be asked first.
	PaymentCheck Lapse = "payment_check"
)

// Deadline is when a lapse is due.
type Deadline struct {
	Lapse Lapse
	At    time.Time
}

// Deadlines returns all that the order is up against just now.
func (o *Order) Deadlines(rules config.Orders) []Deadline {
	switch {
	case !o.Status.Open() || o.Is(Frozen|Checking):
		return nil
	case o.Status == Unpaid:
		return []Deadline{{PaymentTimeout, o.PayBy}}
	case o.Status == Ready:
		return []Deadline{{Uncollected, o.Since.Add(rules.CompleteAfter)}}
	}
	var all []Deadline
	if o.Status == Paid && !o.Is(Reached) && rules.DeliverWithin > 0 {
		all = append(all, Deadline{Undelivered, o.Since.Add(rules.DeliverWithin)})
	}
	if o.Status == Paid && !o.Is(Overdue) {
		all = append(all, Deadline{Unaccepted, o.Since.Add(rules.AcceptWithin)})
	}
	if !o.Is(Stalled) {
		all = append(all, Deadline{Stuck, o.Since.Add(rules.CompleteAfter)})
	}
	return all
}

func (o *Order) nextDeadline(rules config.Orders) (next time.Time) {
	for _, d := range o.Deadlines(rules) {
		if next.IsZero() || d.At.Before(next) {
			next = d.At
		}
	}
	return next
}

// A lapse that has lost its race against another command does nothing.
func (l Lapse) apply(s *Step) {
	mark := func(mark Marks, kind Kind) {
		s.Order.Marks |= mark
		s.note(Entry{Kind: kind})
	}
	switch o := s.Order; {
	case l == PaymentTimeout && o.Status == Unpaid, l == Undelivered && o.Status == Paid && !o.Is(Reached):
		s.cancel(string(l))
	case l == PaymentCheck && o.Status == Unpaid && !o.Is(Checking):
		mark(Checking, KindPaymentCheck)
	case l == Unaccepted && o.Status == Paid && !o.Is(Overdue):
		mark(Overdue, KindOverdue)
	case l == Stuck && o.Status.Open() && !o.Is(Stalled):
		mark(Stalled, KindStuck)
	case l == Uncollected && o.Status == Ready:
		s.enter(Completed, Entry{Ref: string(l)})
	default:
		s.Result = Duplicate
	}
}

// postpone moves the next look at an order, and nothing else.
type postpone time.Time

func (p postpone) apply(s *Step) { s.Order.Deadline = time.Time(p) }

// Postpone is the command for a deadline that has to wait.
func Postpone(until time.Time) Command { return postpone(until) }

// Due is an order that must be looked at.
type Due struct {
	ID        string
	At, Since time.Time
}

// DueBefore returns the orders whose deadline comes before a time, soonest first.
func DueBefore(r *db.Reader, before time.Time) ([]Due, error) {
	return db.All(r, func(row db.Row) (d Due, err error) {
		err = row.Scan(&d.ID, db.Time(&d.At), db.Time(&d.Since))
		return d, err
	}, "SELECT id, deadline, since FROM orders WHERE deadline > 0 AND deadline <= ? ORDER BY deadline", db.Millis(before))
}
