package admin

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/order"
)

const historyShown = 300

// moment is a line of an order's timeline.
type moment struct {
	// Clock is its time, on the store's clock.
	Clock string
	Tone  tone
	Text  string
	By    string
	// Note is in someone's own words, and Code is an id or an error.
	Note, Code string
	// Earlier are the failed attempts that came straight before this one.
	Earlier []moment
}

func (v *visit) timeline(o *order.Order, history []order.Entry) (moments []moment) {
	zone := v.pages.zoneOf(o.Store)
	// Where each message's latest failure is, since the last line of another kind.
	failing := map[string]int{}
	for _, e := range history {
		m := v.moment(o, e)
		m.Clock = v.Clock(e.At, zone)
		message := e.Actor.String() + " " + e.Ref
		switch at, again := failing[message]; {
		case e.Kind != order.KindAttemptFailed:
			clear(failing)
		case again:
			last := moments[at]
			m.Earlier, last.Earlier = last.Earlier, nil
			m.Earlier = append(m.Earlier, last)
			moments[at] = m
			continue
		default:
			failing[message] = len(moments)
		}
		moments = append(moments, m)
	}
	return moments
}

func (v *visit) moment(o *order.Order, e order.Entry) moment {
	l, who, amount := v.labels(), v.actorName(e.Actor), v.Money(o.Currency, e.Amount)
	switch e.Kind {
	case order.KindCreated:
		return moment{Tone: "done", Text: v.T("Order placed"), By: who}
	case order.KindStatus:
		return v.statusMoment(e, who, amount)
	case order.KindReached:
		if e.Actor.Role == order.RoleAdmin {
			return moment{Tone: "done", Text: v.T("Taken as known to the store, and no longer sent"), By: who}
		}
		return moment{Tone: "done", Text: v.T("Reached %s", who)}
	case order.KindDelivered:
		return moment{Tone: "done", Text: v.T("“%s” reached %s", l.message(e.Ref), who)}
	case order.KindAttemptFailed:
		m := moment{Tone: warning, Text: v.T("“%s” did not reach %s", l.message(e.Ref), who), Code: e.Detail}
		attempt, failure, _ := strings.Cut(strings.TrimPrefix(e.Detail, "attempt "), ": ")
		if n, err := strconv.Atoi(attempt); err == nil {
			m.Text, m.Code = v.T("Attempt %d: %s", n, m.Text), failure
		}
		return m
	case order.KindDeadLetter:
		return moment{Tone: bad, Text: v.T("Gave up on “%s”: it became a dead letter", l.message(e.Ref)), Note: l.gaveUp(outbox.Reason(e.Detail))}
	case order.KindReplayed:
		return moment{Tone: busy, Text: v.T("“%s” was replayed", l.message(e.Ref)), By: who}
	case order.KindRepeat:
		return moment{Tone: quiet, Text: v.T("“%s” came again, and was ignored", v.command(e.Ref)), By: who}
	case order.KindHeld:
		return moment{Tone: "paused", Text: v.T("“%s” came early, and was held until its turn", v.command(e.Ref)), By: who}
	case order.KindConflict:
		return moment{Tone: bad, Text: v.T("“%s” was refused, because the order was “%s”", v.command(e.Ref), l.status(e.Status).Text), By: who}
	case order.KindPaymentReturned:
		return moment{Tone: warning, Text: v.T("A payment of %s could not be used", amount), By: who, Note: l.reason(e.Detail), Code: e.Ref}
	case order.KindRefundDue:
		return moment{Tone: "refund", Text: v.T("A refund of %s became owed", amount), By: who, Note: l.reason(e.Detail)}
	case order.KindRefundSettled:
		return moment{Tone: good, Text: v.T("%s was paid back", amount), By: who, Code: e.Detail}
	case order.KindReprint:
		return moment{Tone: busy, Text: v.T("A reprint was asked for"), By: who}
	case order.KindPaymentCheck:
		return moment{Tone: busy, Text: v.T("Time to pay ran out, so the app was asked whether it was paid")}
	case order.KindOverdue:
		return moment{Tone: bad, Text: v.T("Not accepted in time, so an alert was raised")}
	case order.KindStuck:
		return moment{Tone: warning, Text: v.T("Not finished in time, so an alert was raised")}
	case order.KindFrozen:
		return moment{Tone: "paused", Text: v.T("Frozen after a restore")}
	case order.KindReleased:
		return moment{Tone: busy, Text: v.T("Released after the restore"), By: who}
	}
	return moment{Tone: quiet, Text: string(e.Kind), By: who, Note: e.Detail, Code: e.Ref}
}

func (v *visit) statusMoment(e order.Entry, who, amount string) moment {
	m := moment{Tone: good, Text: v.labels().status(e.Status).Text, By: who, Note: e.Detail}
	switch {
	case e.Status == order.Paid && e.Amount == 0:
		m.Text = v.T("Counted as paid, since it costs nothing")
	case e.Status == order.Paid:
		m.Text, m.Code = v.T("Paid %s", amount), e.Ref
	case e.Status == order.Cancelled:
		m.Tone, m.Note = "off", v.labels().reason(e.Detail)
	case e.Status == order.Accepted && e.Actor == order.Hub:
		m.Text = v.T("Accepted automatically")
	case e.Status == order.Completed && e.Actor == order.Hub:
		m.Text = v.T("Counted as completed, since it was ready for so long")
	}
	return m
}

// command names what an entry says was repeated, held or refused.
func (v *visit) command(ref string) string {
	name, _, _ := strings.Cut(ref, ":")
	if from, to, isReport := strings.Cut(name, ">"); isReport {
		return lookUp(v.labels(), statusNames, from) + " → " + lookUp(v.labels(), statusNames, to)
	}
	return v.labels().message(name)
}

// upcoming is what will happen to an order if nobody does anything.
func (v *visit) upcoming(o *order.Order) (moments []moment) {
	zone, lastQueue := v.pages.zoneOf(o.Store), ""
	for _, m := range v.pages.Outbox.WaitingFor(o.ID) {
		what, to := v.labels().message(m.Type), v.queueName(m.Queue)
		next := moment{Text: v.T("“%s” is on its way to %s", what, to)}
		switch wait := time.Until(m.NextAt); {
		case m.Queue == outbox.HeldRoute:
			next.Text = v.T("“%s” is held until its turn", what)
		case o.Is(order.Frozen):
			next.Text = v.T("“%s” goes to %s once the order is released", what, to)
		case m.Queue == lastQueue:
			next.Text = v.T("“%s” goes to %s after that", what, to)
		case v.pages.isFetched(m.Queue, o):
			next.Text = v.T("“%s” waits for %s to fetch it", what, to)
		case wait > 0:
			next.Text = v.T("Next try of “%s” to %s, in %s", what, to, v.Span(wait+time.Second))
			next.Clock = v.Clock(m.NextAt, zone)
		}
		moments, lastQueue = append(moments, next), m.Queue
	}
	deadlines := o.Deadlines(v.pages.Config.Orders)
	slices.SortFunc(deadlines, func(a, b order.Deadline) int { return a.At.Compare(b.At) })
	for _, d := range deadlines {
		text := map[order.Lapse]string{
			order.PaymentTimeout: v.T("It is cancelled, unless it is paid by then"),
			order.Undelivered:    v.T("It is cancelled and refunded, unless it has reached the store by then"),
			order.Unaccepted:     v.T("An alert is raised, unless it is accepted by then"),
			order.Uncollected:    v.T("It counts as completed"),
		}[d.Lapse]
		if text != "" {
			moments = append(moments, moment{Clock: v.Clock(d.At, zone), Text: text})
		}
	}
	return moments
}

// isFetched reports whether one of an order's queues is read as a feed.
func (p *Pages) isFetched(queue string, o *order.Order) bool {
	for kind, id := range map[party.Kind]string{party.Store: o.Store, party.App: o.App} {
		if queue == order.EventQueue(kind, id) {
			return p.Parties.Get(kind, id).Receiver() != party.Push
		}
	}
	return false
}
