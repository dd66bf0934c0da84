package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"orderhub/store/agent/printer"
	"orderhub/store/agent/ticket"
)

const (
	// lookupTimeout is all that a hub which has gone silent delays a job.
	lookupTimeout = 2 * time.Second
	// resendLimit is the longest pause before a page that may have come out is
	// sent again. It is long, because each attempt may cost paper.
	resendLimit = time.Minute
	// stopGrace lets a page finish when the agent is stopped, so that it need
	// not be sent again.
	stopGrace = 3 * time.Second
)

// station is one printer and the way its pages are laid out.
type station struct {
	role    role
	printer printer.Printer
	layout  ticket.Layout // without the shop's details
	wake    signal

	failures int // attempts since a page last came out
	unsure   int // those of them that may have printed
}

func (s *station) layoutFor(shop shop) ticket.Layout {
	l := s.layout
	l.Shop, l.Phone, l.Zone = shop.Name, shop.Phone, shop.zone()
	l.Language = cmp.Or(l.Language, shop.Language)
	return l
}

func (j job) draw(l ticket.Layout) ticket.Page {
	switch j.kind {
	case labelsJob:
		return l.Label(j.order, j.page, j.marks)
	case slipJob:
		return l.Cancellation(j.order, j.marks, j.ticketed)
	}
	return l.Receipt(j.order, j.marks)
}

// serve prints a station's jobs, oldest first, until ctx ends.
func (a *agent) serve(ctx context.Context, s *station) {
	for ctx.Err() == nil {
		next, err := a.journal.oldest(ctx, s.role)
		if errors.Is(err, errNoJob) {
			// A printer that is off while nothing waits for it is no fault.
			a.working(s)
			s.wake.wait(ctx)
			continue
		}
		unsure := s.unsure
		if err == nil {
			err = a.print(ctx, s, next)
		}
		if err == nil || ctx.Err() != nil {
			continue
		}
		// One lost connection is not worth an alert.
		if s.failures++; s.failures > 1 {
			a.stuck(s, next, err)
		}
		if s.unsure > unsure {
			sleep(ctx, backoff(s.unsure, resendLimit))
		} else {
			sleep(ctx, backoff(s.failures, retryLimit))
		}
	}
}

func (a *agent) working(s *station) {
	s.failures, s.unsure = 0, 0
	if a.trouble.set(s.role, nil) {
		a.log.Info("nothing is stuck any more", "printer", s.role)
	}
}

func (a *agent) stuck(s *station, waiting job, err error) {
	cause := errCannotSave
	if fault, ok := errors.AsType[printer.Fault](err); ok {
		cause = fault
	}
	if a.trouble.set(s.role, cause) {
		a.log.Error("cannot print; the job waits", "order", waiting.order.ID, "printer", s.role, "error", explain(s.role, err))
	}
}

// explain adds the remedy to the faults that a setting may cause.
func explain(r role, err error) error {
	flag := "--confirm"
	if r == labels {
		flag = "--label-confirm"
	}
	switch {
	case errors.Is(err, printer.Unconfirmed) && r == receipts:
		return fmt.Errorf("%w (if this model never does, use %s=status)", err, flag)
	case errors.Is(err, printer.Silent):
		return fmt.Errorf("%w (if this model never does, use %s=none)", err, flag)
	}
	return err
}

// print prints what remains of a job, unless it is withdrawn first.
func (a *agent) print(ctx context.Context, s *station, j job) error {
	lingering, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, hangUp) })()
	conn, err := s.printer.Open(lingering)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	if err := a.lookUp(ctx, j); err != nil {
		return err
	}
	layout := s.layoutFor(*a.shop.Load())
	for ctx.Err() == nil {
		if j, err = a.journal.beginPage(j.id); errors.Is(err, errNoJob) {
			return nil
		} else if err != nil {
			return err
		}
		log := a.log.With("order", j.order.ID, "job", j.kind, "page", j.page+1)
		if err := conn.Print(j.draw(layout), func(f printer.Fault) { a.stuck(s, j, f) }); err != nil {
			s.unsure++
			log.Warn("not known whether it came out; it will be sent again, marked", "error", err)
			return err
		}
		if err := a.journal.finishPage(j); err != nil {
			s.unsure++
			return err
		}
		log.Info("printed", "reprint", j.marks.Reprint, "possible_duplicate", j.marks.Duplicate)
		a.working(s)
		a.printed.ring()
		if j.lastPage() {
			break
		}
	}
	return nil
}

// lookUp asks the hub about an order just before it is printed. A cancellation
// may still be on its way, and no event says that an order was made from the
// kitchen screen. Without an answer, the job prints as it stands.
func (a *agent) lookUp(ctx context.Context, j job) error {
	if j.kind == slipJob {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	o, err := a.hub.Order(ctx, j.order.ID)
	if err == nil && o.Status != j.order.Status && o.CreatedAt.Equal(j.order.CreatedAt) {
		a.log.Info("the order has moved on", "order", o.ID, "status", o.Status)
		defer a.wakeStations()
		return a.journal.refresh(o)
	}
	return nil
}
