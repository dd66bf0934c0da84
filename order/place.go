package order

import (
	"slices"
	"time"

	"orderhub/internal/db"
	"orderhub/internal/party"
	"orderhub/internal/problem"
)

// Place places an app's order. The result is Applied for a new one, and Duplicate for a repeat.
func (s *Service) Place(app string, d *Draft) (Outcome, error) {
	return s.write(func(tx *db.Tx) (Outcome, error) { return s.PlaceIn(tx, app, d) })
}

// PlaceIn is Place inside a transaction, which must be undone if it returns an error.
func (s *Service) PlaceIn(tx *db.Tx, app string, d *Draft) (out Outcome, err error) {
	by := Actor{Role: RoleApp, ID: app}
	o, err := s.Find(tx, d.Content.ID)
	switch {
	case err != nil:
		return Outcome{}, err
	case o == nil:
		out, err = s.create(tx, by, d)
	default:
		out, err = s.placeAgain(tx, o, by, d)
	}
	if err != nil || d.Payment == nil {
		return out, err
	}
	paid, err := s.ExecuteIn(tx, by, d.Content.ID, *d.Payment)
	if err == nil && paid.Refusal != nil {
		err = paid.Refusal
	}
	if err != nil {
		return Outcome{}, err
	}
	out.Order = paid.Order
	return out, nil
}

func (s *Service) placeAgain(tx *db.Tx, o *Order, by Actor, d *Draft) (Outcome, error) {
	if !o.VisibleTo(by) {
		return Outcome{}, problem.Conflict("order_exists", "id: %s is taken by another app's order", o.ID)
	}
	same, err := d.repeats(o, s.rules.PayWithin)
	if err != nil {
		return Outcome{}, err
	}
	if !same {
		return Outcome{Order: o}, problem.Conflict("order_exists", "id: order %s exists, with other content", o.ID)
	}
	return s.run(tx, o, by, repeated("create"))
}

func (s *Service) create(tx *db.Tx, by Actor, d *Draft) (Outcome, error) {
	shop := s.parties.Get(party.Store, d.Content.Store)
	if shop == nil {
		return Outcome{}, problem.Invalid("store", "there is no store %s", problem.Quote(d.Content.Store))
	}
	if d.Payment != nil {
		if err := s.freezeIfResent(tx, by, d.Content.ID, *d.Payment); err != nil {
			return Outcome{}, err
		}
	}
	window := s.rules.PayWithin
	if d.Content.PayWithin != nil {
		window = time.Duration(*d.Content.PayWithin)
	}
	draft := &Order{
		ID: d.Content.ID, App: by.ID, Store: shop.ID, Currency: s.currency, Total: d.total, Limits: d.limits, content: d.encoded,
		PayBy: tx.Now.Add(window).Truncate(time.Millisecond), Day: BusinessDay(tx.Now.In(shop.Location), s.rules.DayStarts),
	}
	early, err := readPayments(tx.Reader, draft)
	if err != nil {
		return Outcome{}, err
	}
	moneyTaken := d.Payment != nil && d.Payment.Amount > 0 || slices.ContainsFunc(early, isHeld)
	if s.outbox.Parked(draft.ID) {
		// It comes again after a restore, and how its store was at the backup says nothing of how it was then.
		draft.Marks |= Frozen
	} else if why := s.shops.Unavailable(shop.ID); why != "" && !moneyTaken {
		return Outcome{}, problem.Conflict("store_unavailable", "store: %s is %s", shop.ID, why)
	}

	step := Apply(draft, by, create{}, tx.Now)
	o := step.Order
	o.Deadline = o.nextDeadline(s.rules)
	if err := insertOrder(tx, o, d.Content.Customer.Phone); err != nil {
		return Outcome{}, err
	}
	// An order that costs nothing is paid already, and has yet to be given its number.
	inserted := *o
	inserted.Furthest = Unpaid
	if err := s.adoptStrays(tx, o, slices.DeleteFunc(early, isHeld)); err != nil {
		return Outcome{}, err
	}
	inserted.Payments, inserted.Refunds = o.Payments, o.Refunds
	if err := s.save(tx, &inserted, o); err != nil {
		return Outcome{}, err
	}
	if err := s.announce(tx, draft, step); err != nil {
		return Outcome{}, err
	}
	o, err = s.applyHeld(tx, o)
	return Outcome{Result: Applied, Order: o}, err
}

func isHeld(p Payment) bool { return p.Result == Held }

// adoptStrays shows on an order the payments that were owed back before it came. They stay owed.
func (s *Service) adoptStrays(tx *db.Tx, o *Order, strays []Payment) (err error) {
	if len(strays) == 0 {
		return nil
	}
	err = tx.Exec("UPDATE payments SET order_seq = ? WHERE order_seq = 0 AND order_id = ? AND app = ? AND result = ?", o.seq, o.ID, o.App, RefundDue)
	if err != nil {
		return err
	}
	if err := tx.Exec("UPDATE refunds SET order_seq = ? WHERE order_seq = 0 AND order_id = ? AND app = ?", o.seq, o.ID, o.App); err != nil {
		return err
	}
	o.Marks |= hasPayments
	o.Payments = strays
	o.Refunds, err = s.readRefunds(tx.Reader, o)
	return err
}
