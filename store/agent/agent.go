// Package agent prints a store's orders. It runs in the shop, and is an
// ordinary receiver of the hub's public API.
//
// Its parts share only the journal, so that none can hold up another: the feed
// is read while a printer is stuck, and tickets come out while the hub is away.
package agent

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"orderhub/internal/client"
)

const (
	feedWait    = 25 * time.Second
	callTimeout = 10 * time.Second
	// retryLimit is the longest pause before trying the hub or a printer again.
	retryLimit = 2 * time.Second
	// introduceEvery is how soon a change to the store reaches its tickets.
	introduceEvery = time.Minute
)

type agent struct {
	hub      *client.Client
	journal  *journal
	stations []*station
	log      *slog.Logger

	shop    atomic.Pointer[shop] // nil until the hub has been reached once
	isStore bool                 // the token has been shown to be a store's
	trouble trouble
	printed signal
}

// run works until ctx ends. It fails only at the start, and only for what no
// retry would mend.
func (a *agent) run(ctx context.Context) error {
	saved, err := a.journal.savedShop(ctx)
	if err != nil {
		return err
	}
	a.shop.Store(saved)
	var introduced time.Time
	switch err := a.introduce(ctx); {
	case err == nil:
		introduced = time.Now()
	case errors.Is(err, errSetup):
		return err
	}
	var parts sync.WaitGroup
	for _, s := range a.stations {
		parts.Go(func() { a.serve(ctx, s) })
	}
	parts.Go(func() { a.repeat(ctx, "report accepted orders", a.printed, a.reportAccepted) })
	parts.Go(func() { a.repeat(ctx, "report the printers' state", a.trouble.changed, a.reportTrouble) })
	a.repeat(ctx, "read the feed", nil, func(ctx context.Context) error {
		if time.Since(introduced) > introduceEvery {
			if err := a.introduce(ctx); err != nil {
				return err
			}
			introduced = time.Now()
		}
		err := a.readFeed(ctx)
		if err != nil {
			introduced = time.Time{} // the hub may come back from a backup
		}
		return err
	})
	parts.Wait()
	return nil
}

// repeat runs step again after each failure, and after each success once wake
// rings or, if that is nil, at once. A failure is logged when it is new.
func (a *agent) repeat(ctx context.Context, what string, wake signal, step func(context.Context) error) {
	var failures int
	var logged string
	for {
		err := step(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			if err.Error() != logged {
				logged = err.Error()
				a.log.Warn("cannot "+what+"; will keep trying", "error", err)
			}
			failures++
			sleep(ctx, backoff(failures, retryLimit))
			continue
		}
		if failures > 0 {
			a.log.Info("can " + what + " again")
		}
		failures, logged = 0, ""
		if wake != nil {
			wake.wait(ctx)
		}
	}
}

// readFeed acknowledges events only once they are on disk.
func (a *agent) readFeed(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, feedWait+callTimeout)
	defer cancel()
	events, err := a.hub.Feed(ctx, feedWait)
	if err != nil {
		return err
	}
	// Also with no events, so that the alert of a full disk ends without waiting for an order.
	if err := a.journal.record(events); err != nil {
		a.trouble.set(computer, errCannotSave)
		return err
	}
	a.trouble.set(computer, nil)
	if len(events) == 0 {
		return nil
	}
	a.wakeStations()
	ids := make([]string, len(events))
	for i, event := range events {
		ids[i] = event.ID
		a.log.Info("received", "order", event.Data.ID, "event", event.Type, "status", event.Data.Status)
	}
	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	return a.hub.Ack(ctx, ids...)
}

func (a *agent) wakeStations() {
	for _, s := range a.stations {
		s.wake.ring()
	}
}

// reportAccepted tells the hub of the receipts that are out.
func (a *agent) reportAccepted(ctx context.Context) error {
	due, err := a.journal.acceptsDue(ctx)
	for _, id := range due {
		failure := a.accept(ctx, id)
		err = errors.Join(err, failure)
		if _, answered := errors.AsType[*client.Problem](failure); failure != nil && !answered {
			break // the hub is away; an order that it merely fails on holds up no other
		}
	}
	return err
}

func (a *agent) accept(ctx context.Context, orderID string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := a.hub.Report(ctx, orderID, client.Report{From: client.Paid, To: client.Accepted})
	if refused(err, http.StatusConflict, http.StatusNotFound) {
		// If it was cancelled meanwhile, the feed brings the slip.
		a.log.Warn("the hub did not take the order as accepted", "order", orderID, "error", err)
	} else if err != nil {
		return err
	}
	return a.journal.acceptReported(orderID)
}

// refused reports whether the hub itself, not a proxy, answered with one of statuses.
func refused(err error, statuses ...int) bool {
	problem, ok := errors.AsType[*client.Problem](err)
	return ok && problem.Code != "" && slices.Contains(statuses, problem.Status)
}

// signal wakes one goroutine. A ring while it is busy is kept.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) ring() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (s signal) wait(ctx context.Context) {
	select {
	case <-s:
	case <-ctx.Done():
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// backoff is the pause after so many failures in a row: 100 ms, 400 ms and so on.
func backoff(failures int, limit time.Duration) time.Duration {
	return min(25*time.Millisecond<<(2*min(failures, 10)), limit)
}
