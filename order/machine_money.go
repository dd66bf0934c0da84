package order

import (
	"cmp"
	"slices"

	"orderhub/internal/problem"
)

const ownRefundPrefix = "ohrf_"

// Why all of a payment is owed back.
const (
	ReasonOrderCancelled = "order_cancelled"
	ReasonAlreadyPaid    = "already_paid"
	ReasonWrongAmount    = "wrong_amount"
	ReasonOrderMissing   = "order_missing"
	ReasonOrderRejected  = "order_rejected"
)

func paymentConflict(id string) *problem.Problem {
	return problem.Conflict("payment_conflict", "payment %s was sent before, with another order or amount", problem.Quote(id))
}

func emptyPayment() *problem.Problem { return problem.Invalid("amount", "must be above zero") }

func (p Pay) apply(s *Step) {
	o := s.Order
	known := slices.IndexFunc(o.Payments, func(earlier Payment) bool { return earlier.ID == p.ID })
	switch {
	case known >= 0 && o.Payments[known].Amount != p.Amount:
		s.Refusal = paymentConflict(p.ID)
	case known >= 0 || p.Amount == 0 && o.Total == 0:
		s.repeat("payment:" + p.ID)
	case p.Amount == 0:
		s.Refusal = emptyPayment()
	case o.Status == Cancelled:
		s.giveBack(p, ReasonOrderCancelled)
	case o.Status != Unpaid:
		s.giveBack(p, ReasonAlreadyPaid)
	case p.Amount != o.Total:
		s.giveBack(p, ReasonWrongAmount)
	default:
		o.PaidAt = s.take(p, Applied).PaidAt
		s.enter(Paid, Entry{Ref: p.ID, Amount: p.Amount})
	}
}

func (s *Step) take(p Pay, result Result) Payment {
	payment := Payment{ID: p.ID, Amount: p.Amount, PaidAt: cmp.Or(p.PaidAt, s.now), Result: result}
	s.Order.Payments = append(s.Order.Payments, payment)
	return payment
}

// giveBack records a payment that buys nothing.
func (s *Step) giveBack(p Pay, reason string) {
	s.Result = RefundDue
	s.take(p, RefundDue)
	s.note(Entry{Kind: KindPaymentReturned, Ref: p.ID, Amount: p.Amount, Detail: reason})
	s.oweRest(p.ID, p.Amount, reason)
}

// oweRest owes back all that is left of a payment, which happens to it at most
// once. So the id leaves the reason out: after a restore the same money can be
// owed for another reason, and must still be paid back under the same number.
func (s *Step) oweRest(payment string, amount Amount, reason string) {
	s.owe(derivedID(ownRefundPrefix, s.Order.App, s.Order.ID, payment), payment, amount, reason)
}

func (s *Step) owe(id, payment string, amount Amount, reason string) {
	o := s.Order
	o.Version++
	o.Refunds = append(o.Refunds, Refund{
		ID: id, App: o.App, Order: o.ID, Payment: payment, Currency: o.Currency, Amount: amount, Reason: reason, CreatedAt: s.now,
	})
	s.note(Entry{Kind: KindRefundDue, Ref: id, Amount: amount, Detail: reason})
}

func refundConflict(id string) *problem.Problem {
	return problem.Conflict("refund_conflict", "refund %s exists, with other content", problem.Quote(id))
}

func (o *Order) refundIndex(id string) int {
	return slices.IndexFunc(o.Refunds, func(r Refund) bool { return r.ID == id })
}

func (r PartRefund) apply(s *Step) {
	o := s.Order
	payment, left := o.Refundable()
	switch known := o.refundIndex(r.ID); {
	case known >= 0 && (o.Refunds[known].Amount != r.Amount || o.Refunds[known].Reason != r.Reason):
		s.Refusal = refundConflict(r.ID)
	case known >= 0:
		s.repeat("refund:" + r.ID)
	case r.Amount > left:
		s.Refusal = problem.Conflict("refund_exceeds_payment", "amount: %s is more than the %s that is paid and not yet owed back",
			o.Currency.Format(r.Amount), o.Currency.Format(left))
	default:
		s.owe(r.ID, payment, r.Amount, r.Reason)
	}
}

func (c Settle) apply(s *Step) {
	o := s.Order
	switch i := o.refundIndex(c.Refund); {
	case i < 0:
		s.Refusal = problem.NotFound("refund", c.Refund)
	case !o.Refunds[i].Due():
		s.repeat("settle:" + c.Refund)
	default:
		o.Version++
		o.Refunds = slices.Clone(o.Refunds)
		o.Refunds[i].SettledAt, o.Refunds[i].Reference = s.now, c.Reference
		s.note(Entry{Kind: KindRefundSettled, Ref: c.Refund, Amount: o.Refunds[i].Amount, Detail: c.Reference})
	}
}

// stray is a payment whose order will not come.
type stray struct {
	pay    Pay
	reason string
}

func (c stray) apply(s *Step) { s.giveBack(c.pay, c.reason) }
