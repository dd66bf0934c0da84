package admin

import (
	"slices"
	"time"

	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/order"
)

// promptly is how soon a paid order is at its store when all is well.
const promptly = 10 * time.Second

// situation answers "where is this order, and what do I do?".
type situation struct {
	Tone          tone
	Where, Advice string
	Buttons       []button
}

// isUnderWay reports whether an order is paid, and yet to reach its store.
func isUnderWay(o *order.Order) bool { return o.Status == order.Paid && !o.Is(order.Reached) }

// isHeldUp reports whether an order should have reached its store by now, or an attempt has failed.
func (p *Pages) isHeldUp(o *order.Order) bool {
	failed := func(m outbox.Message) bool { return m.LastError != "" }
	return isUnderWay(o) &&
		(time.Since(o.Since) > promptly || slices.ContainsFunc(p.Outbox.Waiting(order.EventQueue(party.Store, o.Store), o.ID), failed))
}

func (v *visit) situation(o *order.Order, letters []deadLetter) situation {
	givenUp := slices.ContainsFunc(letters, func(d deadLetter) bool { return d.Store != "" && d.Original().Type == order.Paid.Event() })
	store, waited := v.pages.nameOf(party.Store, o.Store), v.Span(time.Since(o.Since))
	call := v.callButton(o.Store)
	switch {
	case o.Is(order.Frozen):
		return situation{warning, v.T("Frozen after a restore."),
			v.T("It may have been paid, made or refunded since the backup. Ask the store and the payment provider, bring it up to date, then release it."),
			append(call, button{v.T("Release"), "/frozen/" + o.ID + "/release", "primary", true})}
	case o.Status == order.Cancelled && o.RefundDue() > 0:
		return situation{warning, v.T("Cancelled, and %s is still owed to the customer.", v.Money(o.Currency, o.RefundDue())),
			v.T("The app pays it back. If you pay it by hand, mark the refund as paid back."), nil}
	case o.Status == order.Cancelled:
		return situation{"off", v.T("Cancelled. Nothing is owed."), v.labels().reason(o.CancelReason), nil}
	case o.Status == order.Completed && o.RefundDue() > 0:
		return situation{warning, v.T("Completed, and %s is still owed to the customer.", v.Money(o.Currency, o.RefundDue())),
			v.T("The app pays it back. If you pay it by hand, mark the refund as paid back."), nil}
	case o.Status == order.Completed:
		return situation{good, v.T("Completed at %s.", store), "", nil}
	case o.Status == order.Unpaid:
		return situation{quiet, v.T("Waiting for the customer to pay."), v.T("The store sees the order only once it is paid."), nil}
	case isUnderWay(o) && givenUp:
		return situation{bad, v.T("Paid, but the hub has given up sending it to %s.", store),
			v.T("Put the fault right and replay the message below, or cancel the order so that it is refunded."), call}
	case v.pages.isHeldUp(o):
		return situation{bad, v.T("Paid %s ago, but it has not reached %s.", waited, store),
			v.T("The hub keeps trying. Call the store and read it the order, or cancel it so that it is refunded."), call}
	case isUnderWay(o):
		return situation{busy, v.T("Paid, and on its way to %s.", store), "", nil}
	case o.Is(order.Overdue):
		return situation{bad, v.T("It is at %s, but nobody has accepted it for %s.", store, waited),
			v.T("Call the store to accept it, or cancel it so that it is refunded."), call}
	case o.Is(order.Stalled):
		return situation{warning, v.T("Nothing has been heard from %s for %s.", store, waited),
			v.T("Ask the store what became of it, then complete or cancel it."), call}
	case o.Status == order.Paid:
		return situation{busy, v.T("It is at %s, waiting to be accepted.", store), "", call}
	case o.Status == order.Ready:
		return situation{good, v.T("Ready at %s, under number %d.", store, o.PickupNumber), v.T("It has been ready for %s.", waited), call}
	case o.Status == order.Accepted:
		return situation{busy, v.T("%s accepted it %s ago.", store, waited), "", call}
	}
	return situation{busy, v.T("%s has been making it for %s.", store, waited), "", call}
}

// milestone is a status on an order's way. At is zero for one that was skipped or is yet to come.
type milestone struct {
	Label string
	At    time.Time
	// State is done, current, cancelled or "".
	State string
}

func (v *visit) progress(o *order.Order, history []order.Entry) (way []milestone) {
	entered := map[order.Status]time.Time{order.Unpaid: o.CreatedAt}
	for _, e := range history {
		if e.Kind == order.KindStatus {
			entered[e.Status] = e.At
		}
	}
	for _, status := range order.Statuses() {
		m := milestone{Label: v.labels().status(status).Text, At: entered[status]}
		switch {
		case status == order.Cancelled && o.Status == status:
			m.State = "cancelled"
		case status == order.Cancelled, o.Status == order.Cancelled && status > o.Furthest:
			continue
		case status == o.Status && status.Open():
			m.State = "current"
		case status <= o.Furthest:
			m.State = "done"
		}
		if status == order.Unpaid {
			m.Label = v.T("Placed")
		}
		way = append(way, m)
	}
	return way
}
