package cancel

import (
	"context"
	"errors"
	"fmt"
	"time"

	"orderhub/alert"
	"orderhub/internal/db"
	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/internal/problem"
	"orderhub/order"
)

const (
	checkParallel = 16
	checkFor      = 2 * time.Minute
)

// ask sends the app the question that stands between an unpaid order and its cancellation.
func (s *Service) ask(tx *db.Tx, o *order.Order) error {
	m := s.orders.NewEvent(outbox.CheckRoute+"."+o.App, o.ID, order.EventPaymentCheck, "")
	m.Limits = outbox.Limits{MaxAge: checkFor}
	return s.outbox.Add(tx, m)
}

// stopAsking withdraws the question once the order has been paid or cancelled.
func (s *Service) stopAsking(tx *db.Tx, o *order.Order) error {
	queue := outbox.CheckRoute + "." + o.App
	_, err := s.outbox.Remove(tx, queue, s.orders.NewEvent(queue, o.ID, order.EventPaymentCheck, "").ID)
	return err
}

func (s *Service) paymentChecks(backoff []time.Duration) outbox.Route {
	return outbox.Route{
		Parallel: checkParallel,
		Backoff:  backoff,
		Try: func(ctx context.Context, m outbox.Message) ([]byte, error) {
			app := s.parties.Get(party.App, outbox.Receiver(m.Queue))
			if app.PaymentCheckURL == "" {
				return []byte("{}"), nil // an admin has cleared it, so there is nobody to ask
			}
			reply, err := s.orders.Post(ctx, app, app.PaymentCheckURL, m)
			if err != nil {
				return nil, err
			}
			if _, err := s.orders.Currency().ParseCheckAnswer(reply); err != nil {
				return nil, fmt.Errorf("the answer was not understood: %w", err)
			}
			return reply, nil
		},
		Failed:  s.orders.NoteFailure,
		Settled: s.answered,
		GaveUp:  s.unanswered,
	}
}

func (s *Service) answered(tx *db.Tx, m outbox.Message, reply []byte) error {
	pay, err := s.orders.Currency().ParseCheckAnswer(reply)
	if err == nil && pay != nil {
		err = tx.Attempt(func(tx *db.Tx) error {
			out, err := s.orders.ExecuteIn(tx, order.Actor{Role: order.RoleApp, ID: outbox.Receiver(m.Queue)}, m.Order, *pay)
			if err == nil && out.Refusal != nil {
				return out.Refusal
			}
			return err
		})
	}
	if refusal, ok := errors.AsType[*problem.Problem](err); ok {
		m.LastError = refusal.Detail
		if err := s.orders.NoteFailure(tx, m); err != nil {
			return err
		}
		return s.unanswered(tx, m, outbox.Conflict)
	}
	if err != nil {
		return err
	}
	_, err = s.orders.ExecuteIn(tx, order.Hub, m.Order, order.PaymentTimeout) // does nothing to an order that has been paid
	return err
}

// unanswered cancels an order that may have been paid, so people are told.
func (s *Service) unanswered(tx *db.Tx, m outbox.Message, _ outbox.Reason) error {
	out, err := s.orders.ExecuteIn(tx, order.Hub, m.Order, order.PaymentTimeout)
	if err != nil || out.Result != order.Applied {
		return err
	}
	return s.alerts.Raise(tx, alert.Fault{Cause: alert.CheckFailed, Subject: outbox.Receiver(m.Queue), Order: m.Order, Detail: m.LastError})
}
