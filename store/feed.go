package store

import (
	"context"
	"time"

	"orderhub/internal/db"
	"orderhub/internal/party"
	"orderhub/internal/problem"
	"orderhub/order"
)

const (
	// MaxAck is the most ids in one acknowledgement.
	MaxAck = 500

	// handover is ample for JetStream to hand out an event that was committed just now.
	handover = 100 * time.Millisecond
)

// Feed returns up to limit of a store's or an app's events, as JSON. It waits
// for the first for as long as wait. What is not acknowledged comes again.
func (s *Service) Feed(ctx context.Context, p *party.Party, wait time.Duration, limit int) ([][]byte, error) {
	if r := p.Receiver(); r == party.Push || r == party.None {
		return nil, problem.Conflict("no_feed", "the receiver of %s %s is %s; an admin can set it to pull", p.Kind, p.ID, r)
	}
	if p.Kind == party.Store {
		defer s.attend(p.ID)()
	}
	queue := order.EventQueue(p.Kind, p.ID)
	if s.outbox.Backlog(queue).Depth > 0 {
		wait = max(wait, handover)
	}
	waiting, stop := context.WithTimeout(ctx, wait)
	defer stop()

	var events [][]byte
	for _, m := range s.outbox.Take(waiting, queue, limit) {
		event, err := s.orders.Render(context.WithoutCancel(ctx), m)
		if err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	return events, nil
}

// Acknowledge settles events from the feed, and returns how many were still unsettled.
func (s *Service) Acknowledge(p *party.Party, ids []string) (settled int, err error) {
	if len(ids) > MaxAck {
		return 0, problem.Invalid("ids", "at most %d at a time, not %d", MaxAck, len(ids))
	}
	queue := order.EventQueue(p.Kind, p.ID)
	err = s.db.Write(func(tx *db.Tx) error {
		for _, id := range ids {
			known, err := s.outbox.Acknowledge(tx, queue, id)
			if err != nil {
				return err
			}
			if known {
				settled++
			}
		}
		return nil
	})
	return settled, err
}
