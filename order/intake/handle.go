package intake

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"orderhub/internal/db"
	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/internal/problem"
	"orderhub/order"
)

// handle applies a message or refuses it. An error is the hub's own, and the message must be handled again.
func (s *Service) handle(tx *db.Tx, m *message) error {
	if s.orders.PredatesRestore(m.storedAt) && m.order != "" {
		if err := s.orders.Freeze(tx, m.order); err != nil {
			return err
		}
	}
	_, err := s.apply(tx, m)
	if refusal := problem.From(err); refusal != nil {
		return s.refuse(tx, m, refusal)
	}
	return err
}

// apply does what the same call over HTTP does. It does not ask whether the app
// is disabled: the message was acknowledged, and may tell of money taken.
func (s *Service) apply(tx *db.Tx, m *message) (out order.Outcome, err error) {
	if m.invalid != nil {
		return out, m.invalid
	}
	if s.parties.Get(party.App, m.app) == nil {
		return out, problem.Invalid("the subject's app", "there is no app %s", m.app)
	}
	err = tx.Attempt(func(tx *db.Tx) (err error) {
		if m.op == opCreate {
			out, err = s.orders.PlaceIn(tx, m.app, m.draft)
		} else {
			out, err = s.orders.ExecuteIn(tx, m.sender(), m.order, m.command)
		}
		return err
	})
	if err == nil && out.Refusal != nil {
		return out, out.Refusal
	}
	return out, err
}

func (m *message) sender() order.Actor { return order.Actor{Role: order.RoleApp, ID: m.app} }

// refuse stands in for the answer that the app cannot be given.
func (s *Service) refuse(tx *db.Tx, m *message, refusal *problem.Problem) error {
	digest := fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%s %s %s", m.subject, refusal.Code, m.data)))
	first, err := firstRefusal(tx, digest)
	if err != nil {
		return err
	}
	tx.OnCommit(func() {
		s.log.Warn("refused", "order", m.order, "by", m.sender().String(), "message", m.seq, "code", refusal.Code,
			"detail", refusal.Detail, "repeat", !first)
	})
	if !first {
		return nil
	}

	dead := outbox.Dead{Kind: queue, Reason: outbox.Invalid, Shown: m.shown(), Message: outbox.Message{
		Queue: strings.TrimSuffix(queue+"."+m.app, "."), Order: m.order, ID: digest, Type: m.op, Body: string(m.data),
		CreatedAt: m.storedAt, Attempts: 1, LastError: refusal.Detail,
	}}
	if refusal.Status == http.StatusConflict {
		dead.Reason = outbox.Conflict
	}
	if err := s.note(tx, m, order.Hub, order.Note{Kind: order.KindDeadLetter, Ref: queue, Detail: string(dead.Reason)}); err != nil {
		return err
	}
	if err := s.outbox.Bury(tx, dead); err != nil {
		return err
	}
	told, err := json.Marshal(refusal)
	if err != nil {
		return err
	}
	if err := s.orders.SendToApp(tx, m.app, m.order, order.EventRejected, digest, string(told)); err != nil {
		return err
	}
	if pay, carried := m.payment(s.orders.Currency()); carried {
		return s.orders.ReturnPayment(tx, m.app, m.order, pay, order.ReasonOrderRejected)
	}
	return nil
}

// firstRefusal records a refusal, and reports whether it is news. It is forgotten when the stream forgets the message.
func firstRefusal(tx *db.Tx, digest string) (bool, error) {
	if err := tx.Exec("DELETE FROM intake_refusals WHERE at < ?", db.Millis(tx.Now.Add(-keepFor))); err != nil {
		return false, err
	}
	added, err := tx.Update("INSERT INTO intake_refusals VALUES (?, ?) ON CONFLICT DO NOTHING", digest, db.Millis(tx.Now))
	return added > 0, err
}

// note adds a line to the history of the message's order, if its app has such an order.
func (s *Service) note(tx *db.Tx, m *message, by order.Actor, note order.Note) error {
	o, err := s.orders.Find(tx, m.order)
	if err == nil && o != nil && o.VisibleTo(m.sender()) {
		_, err = s.orders.ExecuteIn(tx, by, m.order, note)
	}
	return err
}

// replay handles a dead letter's message again, once an admin has removed the cause.
func (s *Service) replay(tx *db.Tx, dead outbox.Message, admin string) error {
	m := parse(s.orders.Currency(), subjectOf(outbox.Receiver(dead.Queue), dead.Order), []byte(dead.Body))
	out, err := s.apply(tx, m)
	if refusal := problem.From(err); refusal != nil {
		return problem.Conflict("replay_refused", "the message is still refused: %s", refusal.Detail)
	}
	if err != nil {
		return err
	}
	if pay, carried := m.payment(s.orders.Currency()); carried && owedBack(out, pay) {
		return problem.Conflict("replay_refused", "payment %s is owed back, so it cannot pay an order", problem.Quote(pay.ID))
	}
	return s.note(tx, m, order.Actor{Role: order.RoleAdmin, ID: admin}, order.Note{Kind: order.KindReplayed, Ref: queue})
}

func owedBack(out order.Outcome, pay order.Pay) bool {
	if out.Order == nil {
		return out.Result != order.Held
	}
	return slices.ContainsFunc(out.Order.Payments, func(p order.Payment) bool { return p.ID == pay.ID && p.Result == order.RefundDue })
}
