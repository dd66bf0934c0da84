package order

import (
	"cmp"
	"slices"
	"time"

	"orderhub/internal/problem"
)

// Result says what became of a command that was not refused.
type Result string

// The results.
const (
	Applied   Result = "applied"
	Duplicate Result = "duplicate"
	Held      Result = "held"
	RefundDue Result = "refund_due"
)

// Step is what a command makes of an order.
type Step struct {
	Order  *Order
	Result Result
	// Refusal is set in place of Result. The order is then unchanged, but the refusal may have an entry.
	Refusal *problem.Problem
	Entries []Entry

	by  Actor
	now time.Time
}

// Apply is the state machine. It changes nothing but the step that it returns.
func Apply(o *Order, by Actor, command Command, now time.Time) Step {
	next := *o
	next.Payments, next.Refunds = slices.Clip(o.Payments), slices.Clip(o.Refunds)
	s := Step{Order: &next, Result: Applied, by: by, now: now}
	command.apply(&s)
	if s.Refusal != nil {
		s.Result = ""
	}
	return s
}

func (s *Step) note(e Entry) {
	s.Order.lines++
	e.At, e.Status, e.line = s.now, s.Order.Status, s.Order.lines
	e.Actor = cmp.Or(e.Actor, s.by)
	s.Entries = append(s.Entries, e)
}

func (s *Step) repeat(of string) {
	s.Result = Duplicate
	s.note(Entry{Kind: KindRepeat, Ref: of})
}

// enter moves the order to a status. e may carry more for the entry.
func (s *Step) enter(status Status, e Entry) {
	o := s.Order
	o.Status, o.Since = status, s.now
	o.Version++
	if !status.Open() && o.Is(Frozen|released) {
		o.Version += restoredLead
	}
	o.Marks &^= Overdue | Stalled | Checking
	if status != Cancelled {
		o.Furthest = status
	}
	e.Kind = KindStatus
	s.note(e)
}

func (s *Step) cancel(reason string) {
	s.Order.CancelReason = reason
	s.enter(Cancelled, Entry{Detail: reason})
	if payment, left := s.Order.Refundable(); left > 0 {
		s.oweRest(payment, left, cmp.Or(reason, "cancelled"))
	}
}

func (r Report) String() string { return r.From.String() + ">" + r.To.String() }

// claimsMade reports whether the reporter says that it made the order.
func (r Report) claimsMade() bool { return r.To == Ready || r.To == Completed }

func (r Report) apply(s *Step) {
	switch o := s.Order; {
	case o.Status == r.From && r.To == Cancelled:
		s.cancel(r.Reason)
	case o.Status == r.From:
		s.enter(r.To, Entry{Detail: r.Reason})
	case o.Status == r.To || o.Furthest >= r.To:
		s.repeat(r.String())
	case o.Status == Cancelled:
		s.Refusal = problem.Conflict("status_conflict", "the order is cancelled, so it cannot become %s", r.To)
		s.note(Entry{Kind: KindConflict, Ref: r.String(), Made: r.claimsMade() && s.by.Role == RoleStore})
	case o.Status < r.From:
		s.Result = Held
		s.note(Entry{Kind: KindHeld, Ref: r.String()})
	case r.To != Cancelled:
		s.enter(r.To, Entry{Detail: r.Reason})
	default:
		s.Refusal = problem.Conflict("status_conflict", "the order is %s, not %s; look again before cancelling it", o.Status, r.From)
		s.note(Entry{Kind: KindConflict, Ref: r.String()})
	}
}

func (c Cancel) apply(s *Step) {
	switch o := s.Order; {
	case o.Status == Cancelled:
		s.repeat("cancel")
	case o.Status == Completed:
		s.Refusal = problem.Conflict("status_conflict", "the order is completed; make a part refund instead")
	case s.by.Role == RoleApp && o.Status >= Accepted:
		s.Refusal = problem.Conflict("status_conflict", "the order is %s; only its store or an admin can cancel it now", o.Status)
	default:
		s.cancel(c.Reason)
	}
	if s.Refusal != nil {
		s.note(Entry{Kind: KindConflict, Ref: "cancel"})
	}
}

func (r Reach) apply(s *Step) {
	o := s.Order
	if r.OnlyShown {
		o.Marks |= OnlyShown
	} else {
		o.Marks &^= OnlyShown
	}
	if o.Is(Reached) || !o.WasPaid() {
		s.Result = Duplicate
		return
	}
	o.Marks |= Reached
	s.note(Entry{Kind: KindReached, Ref: r.Event})
	if r.AutoAccept && o.Status == Paid {
		s.enter(Accepted, Entry{Actor: Hub, Ref: "auto_accept"})
	}
}

func (r Reprint) apply(s *Step) {
	if status := s.Order.Status; status == Unpaid || status == Cancelled {
		s.Refusal = problem.Conflict("status_conflict", "the order is %s, so there is no ticket to print", status)
		return
	}
	s.note(Entry{Kind: KindReprint, Ref: r.ID})
}

// create is the first step of every order.
type create struct{}

func (create) apply(s *Step) {
	o := s.Order
	o.Status, o.Furthest, o.Version, o.CreatedAt, o.Since = Unpaid, Unpaid, 1, s.now, s.now
	s.note(Entry{Kind: KindCreated})
	if o.Total == 0 {
		o.PaidAt = s.now
		s.enter(Paid, Entry{})
	}
}

// repeated notes a repeat that only the database can recognise.
type repeated string

func (r repeated) apply(s *Step) { s.repeat(string(r)) }
