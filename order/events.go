package order

import (
	"context"
	"fmt"
	"strings"

	"orderhub/internal/db"
	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/internal/problem"
)

// The types of event that are not named after a status.
const (
	EventCreated      = "order.created"
	EventReprint      = "order.reprint"
	EventRejected     = "order.rejected"
	EventRefundDue    = "refund.due"
	EventPaymentCheck = "payment.check"
	EventPing         = "ping"
)

// Event is the type of the event for entering this status.
func (s Status) Event() string { return "order." + s.String() }

const (
	appParallel = 64

	// After so many failed attempts only every hundredth goes on the history, though each is logged.
	attemptsNoted = 50
)

// EventQueue names the queue of a store's or an app's events.
func EventQueue(kind party.Kind, id string) string {
	if kind == party.Store {
		return outbox.StoreRoute + "." + id
	}
	return outbox.AppRoute + "." + id
}

// NewEvent makes an event with the configured limits. which tells apart events
// of one type: the refund's id, or the reprint's. The id follows from the arguments alone.
func (s *Service) NewEvent(queue, order, eventType, which string) outbox.Message {
	return outbox.Message{
		Queue: queue, Order: order, Type: eventType, ID: derivedID("evt_", queue, order, eventType, which),
		Limits: outbox.Limits{MaxDeliver: s.delivery.MaxDeliver, MaxAge: s.delivery.MaxAge},
	}
}

// SendToApp adds an event for an app, unless the app takes none. body is the
// refund's id for refund.due, and the problem's JSON for order.rejected.
func (s *Service) SendToApp(tx *db.Tx, app, order, eventType, which, body string) error {
	if p := s.parties.Get(party.App, app); p == nil || p.Receiver() == party.None {
		return nil
	}
	m := s.NewEvent(EventQueue(party.App, app), order, eventType, which)
	m.Body = body
	return s.outbox.Add(tx, m)
}

func (s *Service) tellApp(tx *db.Tx, c Change) error {
	switch o := c.Order; c.Kind {
	case KindCreated:
		return s.SendToApp(tx, o.App, o.ID, EventCreated, "", "")
	case KindStatus:
		return s.SendToApp(tx, o.App, o.ID, c.Status.Event(), "", "")
	case KindRefundDue:
		return s.SendToApp(tx, o.App, o.ID, EventRefundDue, c.Ref, c.Ref)
	}
	return nil
}

// receiverOf returns whom a queue's events are for.
func receiverOf(queue string) Actor {
	if strings.HasPrefix(queue, outbox.StoreRoute+".") {
		return Actor{RoleStore, outbox.Receiver(queue)}
	}
	return Actor{RoleApp, outbox.Receiver(queue)}
}

// Render writes an event as its receiver gets it, with the order as it is now.
func (s *Service) Render(ctx context.Context, m outbox.Message) ([]byte, error) {
	o, err := s.Get(ctx, receiverOf(m.Queue), m.Order)
	if err != nil && problem.From(err) == nil {
		return nil, err
	}
	var refund Refund
	if m.Type == EventRefundDue {
		if refund, err = db.Load(ctx, s.db, func(r *db.Reader) (Refund, error) { return s.readRefund(r, m.Body) }); err != nil {
			return nil, err
		}
	}
	return renderEvent(m, o, refund), nil
}

func renderEvent(m outbox.Message, o *Order, refund Refund) []byte {
	b := appendText(make([]byte, 0, 1536), `{"id":`, m.ID)
	b = appendText(b, `,"type":`, m.Type)
	b = appendTime(b, `,"timestamp":`, m.CreatedAt)
	switch {
	case o != nil:
		b = o.AppendJSON(append(b, `,"data":`...))
	case m.Order != "":
		b = append(appendText(b, `,"data":{"id":`, m.Order), '}')
	default:
		b = append(b, `,"data":{}`...)
	}
	switch m.Type {
	case EventRefundDue:
		b = refund.AppendJSON(append(b, `,"refund":`...))
	case EventRejected:
		b = append(append(b, `,"problem":`...), m.Body...)
	}
	return append(b, '}')
}

// Post sends an event to one of a party's addresses, and returns the answer's body.
func (s *Service) Post(ctx context.Context, to *party.Party, address string, m outbox.Message) ([]byte, error) {
	event, err := s.Render(ctx, m)
	if err != nil {
		return nil, err
	}
	return s.parties.Post(ctx, to, address, m.ID, event)
}

// EventRoute delivers events to the parties of one kind, by push or through their feed.
func (s *Service) EventRoute(kind party.Kind, parallel int) outbox.Route {
	receiver := func(queue string) *party.Party { return s.parties.Get(kind, outbox.Receiver(queue)) }
	return outbox.Route{
		Parallel: parallel,
		Backoff:  s.delivery.Backoff,
		Pulled:   func(queue string) bool { return receiver(queue).Receiver() != party.Push },
		Try: func(ctx context.Context, m outbox.Message) ([]byte, error) {
			to := receiver(m.Queue)
			return s.Post(ctx, to, to.PushURL, m)
		},
		Settled: func(tx *db.Tx, m outbox.Message, _ []byte) error {
			tx.OnCommit(func() {
				s.logEntry(&Order{ID: m.Order}, Entry{Kind: KindDelivered, Actor: receiverOf(m.Queue), Ref: m.Type})
			})
			return nil
		},
		Failed: s.NoteFailure,
		GaveUp: s.buryEvent,
		Replay: func(tx *db.Tx, m outbox.Message, admin string) error {
			if _, err := s.noteEvent(tx, m, Note{Kind: KindReplayed, Actor: Actor{RoleAdmin, admin}}); err != nil {
				return err
			}
			return s.outbox.Add(tx, m)
		},
	}
}

// NoteFailure puts a failed attempt to deliver an event on its order's history.
func (s *Service) NoteFailure(tx *db.Tx, m outbox.Message) error {
	note := Note{Kind: KindAttemptFailed, Actor: receiverOf(m.Queue), Ref: m.Type, Detail: fmt.Sprintf("attempt %d: %s", m.Attempts, m.LastError)}
	if m.Attempts > attemptsNoted && m.Attempts%100 != 0 {
		tx.OnCommit(func() { s.logEntry(&Order{ID: m.Order}, Entry(note)) })
		return nil
	}
	_, err := s.noteEvent(tx, m, note)
	return err
}

// noteEvent adds a line about an event to its order's history, and returns the order if there is one.
func (s *Service) noteEvent(tx *db.Tx, m outbox.Message, note Note) (*Order, error) {
	note.Ref = m.Type
	o, err := s.Find(tx, m.Order)
	if err != nil {
		return nil, err
	}
	if o == nil || !o.VisibleTo(receiverOf(m.Queue)) {
		_, err = s.run(tx, &Order{ID: m.Order}, Hub, note)
		return nil, err
	}
	out, err := s.run(tx, o, Hub, note)
	return out.Order, err
}

func (s *Service) buryEvent(tx *db.Tx, m outbox.Message, why outbox.Reason) error {
	to := receiverOf(m.Queue)
	o, err := s.noteEvent(tx, m, Note{Kind: KindDeadLetter, Actor: to, Detail: string(why)})
	if err != nil {
		return err
	}
	var refund Refund
	if m.Type == EventRefundDue {
		if refund, err = s.readRefund(tx.Reader, m.Body); err != nil {
			return err
		}
	}
	dead := outbox.Dead{Message: m, Kind: "push", Reason: why, Shown: renderEvent(m, o, refund)}
	if to.Role == RoleStore {
		dead.Store = to.ID
	}
	return s.outbox.Bury(tx, dead)
}
