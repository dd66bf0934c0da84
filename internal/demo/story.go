package demo

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"orderhub/internal/client"
)

// story says only what the hub has answered. Its first error ends it.
type story struct {
	*chain
	ctx context.Context
	err error
}

func (c *chain) tell(ctx context.Context) error {
	s := &story{chain: c, ctx: ctx}
	for _, scene := range []func(){s.wholeLife, s.repeats, s.earlyReport, s.neverPaid, s.storeGoesDown, s.deadLetter} {
		if scene(); s.err != nil {
			return fmt.Errorf("the demo went wrong: %w", s.err)
		}
	}
	return nil
}

func (s *story) say(format string, args ...any) {
	if s.err == nil {
		fmt.Fprintf(s.out, "%5.1fs  %s\n", time.Since(s.began).Seconds(), fmt.Sprintf(format, args...))
		pause(s.ctx, 200*time.Millisecond) // a pace that a reader can follow
	}
}

func (s *story) keep(out client.Outcome, err error) client.Outcome {
	if s.err == nil {
		s.err = err
	}
	return out
}

func (s *story) await(what string, holds func() bool) {
	for deadline := time.Now().Add(time.Minute); s.err == nil && !holds(); {
		if !pause(s.ctx, 20*time.Millisecond) || time.Now().After(deadline) {
			s.err = fmt.Errorf("waited in vain for %s", what)
		}
	}
}

func (s *story) awaitPush(o client.NewOrder) {
	s.await("the push of "+o.ID, func() bool { return s.shops[o.Store].has(o.ID) })
}

func (s *story) report(o client.NewOrder, from, to string) client.Outcome {
	return s.keep(s.shops[o.Store].Report(s.ctx, o.ID, client.Report{From: from, To: to}))
}

func (s *story) wholeLife() {
	o := someOrder(storyPrefix+"1001", riverside)
	placed := s.keep(s.app.Place(s.ctx, o)).Order
	s.say("The app places order %s for ¥%s at Riverside. It is %s.", o.ID, placed.Total, placed.Status)
	number := s.keep(s.app.Pay(s.ctx, o.ID, paymentOf(o))).Order.PickupNumber
	s.awaitPush(o)
	s.say("%s is paid, gets pickup number %d, and is pushed to the store's till.", o.ID, number)
	s.report(o, client.Paid, client.Accepted)
	s.say("The store accepts and makes %s. It is %s.", o.ID, s.report(o, client.Accepted, client.Ready).Order.Status)
	s.say("The customer collects %s. It is %s.", o.ID, s.report(o, client.Ready, client.Completed).Order.Status)
}

func (s *story) repeats() {
	o := someOrder(storyPrefix+"1002", campus)
	s.keep(s.app.Place(s.ctx, paid(o)))
	again := s.keep(s.app.Pay(s.ctx, o.ID, paymentOf(o)))
	s.say("The payment notice for %s comes twice. The repeat is ignored (%s): %d payment on record.", o.ID, again.Result, len(again.Order.Payments))
	s.awaitPush(o)
	s.say("Campus makes %s once. It is %s.", o.ID, s.report(o, client.Paid, client.Completed).Order.Status)
}

func (s *story) earlyReport() {
	o := someOrder(storyPrefix+"1003", riverside)
	s.keep(s.app.Place(s.ctx, paid(o)))
	s.awaitPush(o)
	s.say(`For %s, "ready" overtakes "accepted" on the way. The early report is %s.`, o.ID, s.report(o, client.Accepted, client.Ready).Result)
	s.say(`"Accepted" arrives, and the held report is applied after it. %s is %s.`, o.ID, s.report(o, client.Paid, client.Accepted).Order.Status)
	s.report(o, client.Ready, client.Completed)
}

func (s *story) neverPaid() {
	o := someOrder(storyPrefix+"1004", campus)
	o.PayWithin = "1.5s"
	now := s.keep(s.app.Place(s.ctx, o)).Order
	s.say("Order %s has %s to be paid, and nobody pays.", o.ID, o.PayWithin)
	s.await("the deadline", func() bool {
		now, s.err = s.app.Order(s.ctx, o.ID)
		return now.Status != client.Unpaid
	})
	s.say("%s is %s unpaid (%s). The store never saw it.", o.ID, now.Status, now.CancelReason)
}

func (s *story) storeGoesDown() {
	till := s.shops[station]
	till.down.Store(true)
	var waiting []client.NewOrder
	for n := range 3 {
		waiting = append(waiting, someOrder(fmt.Sprintf("%s%d", storyPrefix, 1005+n), station))
		s.keep(s.app.Place(s.ctx, paid(waiting[n])))
	}
	s.say("Station's till goes down. %d paid orders wait and are retried; the other stores carry on.", len(waiting))
	s.say("Station is found offline. %s", s.awaitAlert("store_offline"))
	till.down.Store(false)
	for _, o := range waiting {
		s.awaitPush(o)
	}
	s.say("Station is back and catches up: all %d orders have arrived.", len(waiting))
	for _, o := range waiting {
		s.report(o, client.Paid, client.Completed)
	}
}

func (s *story) deadLetter() {
	o := paid(someOrder(storyPrefix+"1008", campus))
	o.Limits = &client.Limits{MaxDeliver: new(3)}
	s.shops[campus].refuses.Store(o.ID)
	s.keep(s.app.Place(s.ctx, o))
	s.say("Campus's till keeps refusing %s, which may be tried %d times.", o.ID, *o.Limits.MaxDeliver)
	var letters []client.DeadLetter
	s.await("the dead letter", func() bool {
		letters, s.err = s.admin.DeadLetters(s.ctx)
		return len(letters) > 0
	})
	if s.err != nil {
		return
	}
	s.say("After %d attempts it becomes a dead letter (%s). %s", letters[0].Attempts, letters[0].LastError, s.awaitAlert("dead_letter"))
	s.shops[campus].refuses.Store("-")
	s.say("The till is mended. Replay the dead letter on the status page, and %s goes through.", o.ID)
}

type incident struct {
	Cause  string   `json:"cause"`
	Title  string   `json:"title"`
	Orders []string `json:"orders"`
}

func (s *story) awaitAlert(cause string) (line string) {
	s.await("the alert", func() bool {
		var open client.Page[incident]
		open, s.err = client.Call[client.Page[incident]](s.ctx, s.admin, http.MethodGet, "/v1/alerts?status=open", nil)
		i := slices.IndexFunc(open.Items, func(a incident) bool { return a.Cause == cause })
		if i >= 0 {
			line = fmt.Sprintf("Alert: %s (%s).", open.Items[i].Title, strings.Join(open.Items[i].Orders, ", "))
		}
		return i >= 0
	})
	return line
}
