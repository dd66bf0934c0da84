package faults

import (
	"path/filepath"
	"regexp"
	"slices"

	"orderhub/alert"
	"orderhub/internal/client"
	"orderhub/internal/hubtest"
)

// holding is what the hub has on record about one order.
type holding struct {
	order   client.Order
	refunds []client.Refund
	dead    []client.DeadLetter
}

// check compares what the apps and stores were told with what the hub holds.
func (r *run) check() (taken, paidBack cents) {
	admin, held := r.hq.Admin, map[string]*holding{}
	for _, s := range r.stories {
		held[s.id] = &holding{}
	}
	orders := hubtest.Must(admin.Orders(r.ctx, nil))(r.t)
	for _, o := range orders {
		held[o.ID].order = o
	}
	for _, refund := range hubtest.Must(admin.Refunds(r.ctx, ""))(r.t) {
		held[refund.Order].refunds = append(held[refund.Order].refunds, refund)
	}
	dead := hubtest.Must(admin.DeadLetters(r.ctx))(r.t)
	for _, letter := range dead {
		held[letter.Order].dead = append(held[letter.Order].dead, letter)
	}

	owners := map[string]*story{} // by event id
	for _, s := range r.stories {
		h := held[s.id]
		s.mu.Lock()
		s.checkKept(h.order)
		s.checkOutcome(h.order)
		in, out := s.checkMoney(h)
		taken, paidBack = taken+in, paidBack+out
		s.checkEvents(h.order)
		s.checkDeadLetters(h)
		s.checkKitchen(h.order)
		for _, id := range s.eventIDs {
			if other := owners[id]; other != nil {
				s.breach(madeOnce, "event id %s is also one of %s", id, other.id)
			}
			owners[id] = s
		}
		s.mu.Unlock()
	}
	r.checkPickupNumbers(orders)
	if len(dead) > 0 && len(r.hq.OpenAlerts(alert.DeadLettered)) == 0 {
		r.breach(nothingDropped, "there are %d dead letters, and no alert", len(dead))
	}
	r.checkHealth()
	return taken, paidBack
}

// checkHealth looks for what the next start would have hidden: a crash of the hub's own, and a damaged file.
func (r *run) checkHealth() {
	if crash := regexp.MustCompile(`(?s)(panic|fatal error): .{0,1000}`).FindString(r.hq.Log()); crash != "" {
		r.t.Errorf("the hub has crashed: %s", crash)
	}
	if output, err := r.hq.Run("backup", filepath.Join(r.hq.Dir, "verified.db")); err != nil {
		r.breach(answeredMeansKept, "the database does not verify: %s", output)
	}
}

// Every command of a plan is sent until it is answered, so all of them must show.
func (s *story) checkKept(o client.Order) {
	if s.placed() != (o.ID != "") {
		s.breach(answeredMeansKept, "it should be on record: %t; it is: %t", s.placed(), o.ID != "")
	}
	if o.ID == "" {
		return
	}
	s.see(o)
	for version := range s.versions {
		if version > o.Version {
			s.breach(answeredMeansKept, "it was at version %d, and is at %d", version, o.Version)
		}
	}
	if parseCents(o.Total) != s.total() || o.Store != s.store {
		s.breach(answeredMeansKept, "it is for %s at %s", o.Total, o.Store)
	}
	for _, sent := range s.payments() {
		i := slices.IndexFunc(o.Payments, func(p client.Payment) bool { return p.ID == sent.ID && p.Amount == sent.Amount })
		if answer := s.results[sent.ID]; i < 0 || answer != "" && answer != o.Payments[i].Result {
			s.breach(answeredMeansKept, "payment %s was answered %q; the order has %v", sent.ID, answer, o.Payments)
		}
	}
}

// However its commands were repeated and shuffled, an order ends as its plan says,
// and where two compete, as the winner was told.
func (s *story) checkOutcome(o client.Order) {
	want := client.Completed
	switch {
	case o.ID == "":
		return
	case s.fate == givenUp:
		want = client.Paid
	case s.fate == neverPaid, s.fate == storeCancels, s.fate == paidLate && o.PaidAt.IsZero():
		want = client.Cancelled
	case s.fate == appCancels && !slices.Contains(s.heard, client.Accepted):
		want = client.Cancelled
	}
	if o.Status != want {
		s.breach(repeatsChangeNothing, "it ended %s, not %s", o.Status, want)
	}
	if answer := s.results["cancel"]; answer != "" && (answer == client.Applied) != (o.Status == client.Cancelled) {
		s.breach(repeatsChangeNothing, "its cancellation was %s, and it is %s", answer, o.Status)
	}
	if timedOut := o.Status == client.Cancelled && o.PaidAt.IsZero(); timedOut != (o.CancelReason == "payment_timeout") {
		s.breach(repeatsChangeNothing, "it is %s for the reason %q", o.Status, o.CancelReason)
	}
	// The version counts each status entered, and each refund owed and settled.
	if changes := len(s.heard) + 2*len(o.Refunds); o.Version != changes {
		s.breach(repeatsChangeNothing, "it is at version %d after %v and %d refunds", o.Version, s.heard, len(o.Refunds))
	}
}

// What the app took from the customer has bought the order or has been paid back, to the cent.
func (s *story) checkMoney(h *holding) (taken, paidBack cents) {
	var bought, owed cents
	for _, p := range s.payments() {
		taken += parseCents(p.Amount)
	}
	if !h.order.PaidAt.IsZero() && h.order.Status != client.Cancelled {
		bought = s.total()
		if s.fate == partlyRefunded {
			bought -= partRefund
		}
	}
	for _, refund := range h.refunds {
		owed += parseCents(refund.Amount)
		if refund.Status != "settled" {
			s.breach(moneyAddsUp, "refund %s is still %s", refund.ID, refund.Status)
		}
	}
	for _, amount := range s.paidBack {
		paidBack += amount
	}
	if taken != bought+owed || owed != paidBack {
		s.breach(moneyAddsUp, "%s was taken, %s bought the order, the hub has refunds of %s, and the app paid back %s", taken, bought, owed, paidBack)
	}
	return taken, paidBack
}

func (s *story) checkEvents(o client.Order) {
	if !slices.IsSortedFunc(s.heard, func(a, b string) int { return rank(a) - rank(b) }) {
		s.breach(inOrderUnblocked, "its app heard %v", s.heard)
	}
	want := []string{client.Unpaid, o.Status}
	switch {
	case o.ID == "":
		want = nil
	case o.Status == client.Completed:
		want = append(want, client.Paid, client.Accepted, client.Ready)
	case !o.PaidAt.IsZero():
		want = append(want, client.Paid)
	}
	for _, status := range want {
		if !slices.Contains(s.heard, status) {
			s.breach(nothingDropped, "it is %s, and its app heard only %v", o.Status, s.heard)
			break
		}
	}
}

func (s *story) checkDeadLetters(h *holding) {
	want, found := map[fate]string{givenUp: "push", neverPlaced: "payment", invalid: "intake"}[s.fate], 0
	for _, letter := range h.dead {
		switch {
		case letter.Kind == want:
			found++
		case s.fate == appCancels && (letter.Kind == "report" || letter.Kind == "intake"): // it lost the race
		default:
			s.breach(nothingDropped, "a %s was given up for no good reason: %s, %s", letter.Kind, letter.Reason, letter.LastError)
		}
	}
	// Each copy of an invalid message is refused by itself.
	if want != "" && (found == 0 || found > 1 && s.fate != invalid) {
		s.breach(nothingDropped, "it has %d dead letters of kind %s", found, want)
	}
	if s.fate == givenUp && s.attempts > maxAttempts {
		s.breach(nothingDropped, "it was tried %d times under a limit of %d", s.attempts, maxAttempts)
	}
}

func (s *story) checkKitchen(o client.Order) {
	switch paid := !o.PaidAt.IsZero(); {
	case s.made > 1, !paid && s.made > 0:
		s.breach(madeOnce, "it was made %d times; paid: %t", s.made, paid)
	case paid && o.Status == client.Cancelled && !s.toldToStop:
		s.breach(nothingDropped, "its store was not told of the cancellation")
	case paid && o.Status != client.Cancelled && s.fate != givenUp && s.made == 0:
		s.breach(nothingDropped, "it is paid, and never reached its store")
	}
}

func (r *run) checkPickupNumbers(orders []client.Order) {
	given := map[string][]int{}
	for _, o := range orders {
		if !o.PaidAt.IsZero() {
			day := o.Store + " on " + o.BusinessDay
			given[day] = append(given[day], o.PickupNumber)
		}
	}
	for day, numbers := range given {
		slices.Sort(numbers)
		for i, number := range numbers {
			if number != i+1 {
				r.breach(repeatsChangeNothing, "%s has pickup number %d where %d belongs", day, number, i+1)
				break
			}
		}
	}
}
