package faults

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
)

// mischief reports whether to misbehave, which is once in so many times until the run calms down.
func (r *run) mischief(oneIn int) bool {
	r.diceLock.Lock()
	defer r.diceLock.Unlock()
	return r.dice.IntN(oneIn) == 0 && !r.calm.Load()
}

// insist makes a call until it is answered, as a careful client does. Now and then it
// hangs up before the answer, or repeats a call that has been answered.
func (r *run) insist(s *story, command string, call func(context.Context) (client.Outcome, error)) {
	for r.ctx.Err() == nil {
		patience := 20 * time.Second
		if r.mischief(50) {
			patience = rand.N(2 * time.Millisecond)
		}
		ctx, hangUp := context.WithTimeout(r.life(), patience)
		out, err := call(ctx)
		hangUp()

		switch p, isProblem := errors.AsType[*client.Problem](err); {
		case err == nil:
		case !isProblem || p.Status == http.StatusServiceUnavailable:
			time.Sleep(5 * time.Millisecond)
			continue
		case p.Code == "status_conflict" && s.fate == appCancels && p.Order != nil:
			out = client.Outcome{Result: refused, Order: *p.Order}
		default:
			s.breach(answeredMeansKept, "%s: %v", command, err)
			return
		}
		s.answered(command, out)
		if !r.mischief(12) {
			return
		}
		r.repeats.Add(1)
	}
}

// send gives one of the app's commands by the app's entrance.
func send[T any](r *run, s *story, command, op string, data T, overHTTP func(context.Context) (client.Outcome, error)) {
	if s.app != queueApp {
		r.insist(s, command, overHTTP)
		return
	}
	message := []byte(hubtest.Envelope(op, data))
	r.insist(s, command, func(ctx context.Context) (client.Outcome, error) {
		_, err := r.queue.Publish(ctx, "orders."+queueApp+"."+s.id, message)
		return client.Outcome{}, err
	})
}

// trade plays the app's part in one order.
func (r *run) trade(s *story) {
	app, payments := r.clients[s.app], s.payments()
	place := func() {
		o := s.order()
		send(r, s, "create", "create", o, func(ctx context.Context) (client.Outcome, error) { return app.Place(ctx, o) })
	}
	pay := func(i int) func() {
		return func() {
			p := payments[i]
			send(r, s, p.ID, "pay", p, func(ctx context.Context) (client.Outcome, error) { return app.Pay(ctx, s.id, p) })
		}
	}
	cancel := func() {
		send(r, s, "cancel", "cancel", struct{}{}, func(ctx context.Context) (client.Outcome, error) { return app.Cancel(ctx, s.id, "") })
	}
	refund := func() {
		part := client.NewRefund{ID: "part-" + s.id, Amount: partRefund.String()}
		r.insist(s, part.ID, func(ctx context.Context) (client.Outcome, error) { return app.Refund(ctx, s.id, part) })
	}
	dawdle := func(most time.Duration) func() { return func() { time.Sleep(rand.N(most)) } }

	steps := []func(){place, pay(0)}
	switch s.fate {
	case paidAtOnce, blocked, invalid, neverPaid:
		steps = []func(){place}
	case neverPlaced:
		steps = []func(){pay(0)}
	case paidEarly:
		steps = []func(){pay(0), place}
	case paidTwice:
		steps = []func(){place, func() { together(pay(0), pay(1)) }}
	case paidWrongly:
		steps = append(steps, pay(1))
	case paidLate:
		steps = []func(){place, dawdle(500 * time.Millisecond), pay(0)}
	case appCancels:
		steps = append(steps, dawdle(30*time.Millisecond), cancel)
	case partlyRefunded:
		steps = append(steps, refund)
	}
	for _, step := range steps {
		step()
	}

	// Waiting for the end keeps the apps from running far ahead of the stores.
	if s.placed() && s.fate != givenUp && s.fate != blocked {
		select {
		case <-s.ended:
		case <-time.After(2 * time.Second):
		}
	}
}

func together(steps ...func()) {
	var running sync.WaitGroup
	for _, step := range steps {
		running.Go(step)
	}
	running.Wait()
}

// cook plays the store's part: its reports go in any order, or all at once.
func (r *run) cook(s *story) {
	path := []string{client.Paid, client.Accepted, client.Ready, client.Completed}
	if s.fate == storeCancels {
		path = []string{client.Paid, client.Cancelled}
	}
	var reports []func()
	for i, to := range path[1:] {
		reports = append(reports, func() {
			r.insist(s, "report "+to, func(ctx context.Context) (client.Outcome, error) {
				return r.clients[s.store].Report(ctx, s.id, client.Report{From: path[i], To: to})
			})
		})
	}
	if r.mischief(4) {
		together(reports...)
		return
	}
	if r.mischief(4) {
		slices.Reverse(reports)
	}
	for _, report := range reports {
		report()
	}
}

// receive has a party take an event or turn it down, and reports which.
func (r *run) receive(party string, e client.Event) (taken bool) {
	n, err := strconv.Atoi(strings.TrimPrefix(e.Data.ID, "O-"))
	if err != nil {
		return party != closedStore // a ping
	}
	s := r.stories[n]
	r.events.Add(1)
	if party == s.app {
		taken = !r.mischief(60)
		if s.appGets(e, taken) && e.Refund != nil {
			r.follow(func() {
				r.insist(s, "settle", func(ctx context.Context) (client.Outcome, error) {
					return client.Outcome{}, r.clients[party].SettleRefund(ctx, e.Refund.ID, "back-"+s.id)
				})
			})
		}
		return taken
	}
	taken = s.fate != givenUp && (s.fate != blocked || r.unblocked.Load()) && !r.mischief(20)
	if s.storeGets(party, e, taken) {
		r.follow(func() { r.cook(s) })
	}
	return taken
}

// follow does what an event calls for, in its own time.
func (r *run) follow(work func()) {
	r.busy.Add(1)
	go func() {
		defer r.busy.Add(-1)
		work()
	}()
}

// pushed is a receiver that fails, hangs, and loses its answer after it has acted.
func (r *run) pushed(party string) client.Handler {
	return func(ctx context.Context, e client.Event) error {
		if r.mischief(400) { // the event lands after the hub has given the attempt up
			<-ctx.Done()
			time.Sleep(rand.N(100 * time.Millisecond))
		}
		taken := r.receive(party, e)
		switch {
		case party == closedStore && !taken, r.mischief(400):
			<-ctx.Done()
			return ctx.Err()
		case r.mischief(60):
			panic(http.ErrAbortHandler)
		case !taken:
			return errors.New("not now")
		}
		return nil
	}
}

// readFeed is a reader that works from the end of each batch, and forgets and repeats acknowledgements.
func (r *run) readFeed(party string) {
	for r.ctx.Err() == nil {
		events, err := r.clients[party].Feed(r.life(), 20*time.Second)
		if err != nil {
			time.Sleep(5 * time.Millisecond)
		}
		var ids []string
		for _, e := range slices.Backward(events) {
			if r.receive(party, e) && !r.mischief(60) {
				ids = append(ids, e.ID)
			}
		}
		for again := len(ids) > 0; again && r.ctx.Err() == nil; {
			again = r.clients[party].Ack(r.life(), ids...) != nil || r.mischief(12)
		}
	}
}
