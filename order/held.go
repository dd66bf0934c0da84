package order

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"orderhub/internal/db"
	"orderhub/internal/outbox"
	"orderhub/internal/problem"
)

// The types of held message.
const (
	heldReport  = "report"
	heldPayment = "payment"
	heldCancel  = "cancel"
)

// heldBody is how a command that came early is stored, and shown if it becomes a dead letter.
type heldBody struct {
	Op   string         `json:"op"`
	By   string         `json:"by"`
	Data jsontext.Value `json:"data"`
}

type heldCommand struct {
	outbox.Message
	by      Actor
	command Command
}

func (s *Service) readHeld(m outbox.Message) (h heldCommand, err error) {
	var body heldBody
	if err := json.Unmarshal([]byte(m.Body), &body); err != nil {
		return h, err
	}
	h = heldCommand{Message: m, by: parseActor(body.By)}
	switch m.Type {
	case heldReport:
		h.command, err = ParseReport(body.Data)
	case heldPayment:
		h.command, err = s.currency.ParsePay(body.Data)
	default:
		h.command, err = ParseCancel(body.Data)
	}
	return h, err
}

// hold keeps a command until its turn. A held message has no attempt limit
// unless it names one: delivery.max_deliver would refund a payment in seconds.
func hold[T any](s *Service, tx *db.Tx, by Actor, order, op, key string, data T, limits Limits) error {
	encoded, err := json.Marshal(data)
	if err != nil {
		return err
	}
	body, err := json.Marshal(heldBody{Op: op, By: by.String(), Data: encoded})
	if err != nil {
		return err
	}
	return s.outbox.Add(tx, outbox.Message{
		Queue: outbox.HeldRoute, Order: order, ID: heldID(by, order, op, key), Type: op, Body: string(body),
		Limits: limits.Over(outbox.Limits{MaxAge: s.rules.HoldFor}),
	})
}

func heldID(by Actor, order, op, key string) string {
	return derivedID("held_", by.String(), order, op, key)
}

func (s *Service) holdReport(tx *db.Tx, o *Order, by Actor, r Report) (Outcome, error) {
	out, err := s.run(tx, o, by, r)
	if err != nil {
		return out, err
	}
	body := reportBody{From: r.From.String(), To: r.To.String(), Reason: r.Reason, Limits: r.Limits}
	return out, hold(s, tx, by, o.ID, heldReport, r.String(), body, r.Limits)
}

// standIn returns what an app has on record for an order that it has not placed.
func (s *Service) standIn(r *db.Reader, app, id string) (o *Order, err error) {
	o = &Order{ID: id, App: app, Currency: s.currency}
	if o.Payments, err = readPayments(r, o); err != nil {
		return nil, err
	}
	o.Refunds, err = s.readRefunds(r, o)
	return o, err
}

// holdForOrder takes a command for an order that the actor does not know.
func (s *Service) holdForOrder(tx *db.Tx, by Actor, id string, command Command) (Outcome, error) {
	if by.Role == RoleApp && problem.IsID(id) {
		switch c := command.(type) {
		case Pay:
			return s.holdPayment(tx, by, id, c)
		case Cancel:
			if c.Early {
				tx.OnCommit(func() { s.logEntry(&Order{ID: id}, Entry{Kind: KindHeld, Actor: by, Ref: "cancel"}) })
				return Outcome{Result: Held}, hold(s, tx, by, id, heldCancel, "", cancelBody{c.Reason}, Limits{})
			}
		}
	}
	return Outcome{}, problem.NotFound("order", id)
}

func (s *Service) holdPayment(tx *db.Tx, by Actor, id string, p Pay) (Outcome, error) {
	o, err := s.standIn(tx.Reader, by.ID, id)
	if err != nil {
		return Outcome{}, err
	}
	entry := Entry{Kind: KindHeld, Actor: by, Ref: "payment:" + p.ID, Amount: p.Amount}
	tx.OnCommit(func() { s.logEntry(o, entry) })

	if i := slices.IndexFunc(o.Payments, func(known Payment) bool { return known.ID == p.ID && known.Amount == p.Amount }); i >= 0 {
		entry.Kind = KindRepeat
		if isHeld(o.Payments[i]) {
			return Outcome{Result: Held}, nil
		}
		return Outcome{Result: Duplicate}, nil
	}
	if p.Amount == 0 {
		return Outcome{}, emptyPayment()
	}
	paidAt := cmp.Or(p.PaidAt, tx.Now)
	if err := insertPayment(tx, o, Payment{ID: p.ID, Amount: p.Amount, PaidAt: paidAt, Result: Held}); err != nil {
		return Outcome{}, err
	}
	notice := paymentNotice{ID: p.ID, Amount: Number(s.currency.Format(p.Amount)), PaidAt: (*problem.Time)(&paidAt)}
	return Outcome{Result: Held}, hold(s, tx, by, id, heldPayment, p.ID, notice, p.Limits)
}

// unhold takes a payment off the record, for the step that records what became of it.
func unhold(tx *db.Tx, app string, p Pay) error {
	return tx.Exec("DELETE FROM payments WHERE id = ? AND app = ? AND result = ?", p.ID, app, Held)
}

// applyHeld applies the held commands whose turn has come, and returns the order after them.
func (s *Service) applyHeld(tx *db.Tx, o *Order) (*Order, error) {
	for {
		h, err := s.nextHeld(o)
		if err != nil || h == nil {
			return o, err
		}
		if _, err := s.outbox.Remove(tx, outbox.HeldRoute, h.ID); err != nil {
			return o, err
		}
		if pay, ok := h.command.(Pay); ok {
			if err := unhold(tx, o.App, pay); err != nil {
				return o, err
			}
		}
		// Not execute: a report from before the payment cannot show that the store has the order.
		out, err := s.run(tx, o, h.by, h.command)
		if err != nil {
			return o, err
		}
		o = out.Order
		if out.Refusal != nil {
			h.LastError = out.Refusal.Detail
			if o, err = s.buryHeld(tx, *h, o, outbox.Conflict); err != nil {
				return o, err
			}
		}
	}
}

// nextHeld picks the earliest step, so that no status is skipped for which a report has come.
func (s *Service) nextHeld(o *Order) (next *heldCommand, err error) {
	var earliest Status
	for _, m := range s.outbox.Waiting(outbox.HeldRoute, o.ID) {
		h, err := s.readHeld(m)
		if err != nil {
			return nil, err
		}
		report, _ := h.command.(Report)
		if o.VisibleTo(h.by) && report.From <= o.Status && (next == nil || report.From < earliest) {
			next, earliest = &h, report.From
		}
	}
	return next, nil
}

func (s *Service) heldRoute() outbox.Route {
	return outbox.Route{
		Parallel: 64, Backoff: s.delivery.Backoff, Unordered: true,
		// The transaction that unblocks a command applies it, so one that is still here must wait on.
		Try: func(_ context.Context, m outbox.Message) ([]byte, error) {
			h, err := s.readHeld(m)
			if report, ok := h.command.(Report); ok {
				return nil, cmp.Or(err, fmt.Errorf("the order has yet to become %s", report.From))
			}
			return nil, cmp.Or(err, errors.New("the order has not been placed"))
		},
		GaveUp: s.giveUpHeld,
		Replay: s.replayHeld,
	}
}

func (s *Service) giveUpHeld(tx *db.Tx, m outbox.Message, why outbox.Reason) error {
	h, err := s.readHeld(m)
	if err != nil {
		return err
	}
	if pay, ok := h.command.(Pay); ok {
		if err := unhold(tx, h.by.ID, pay); err != nil {
			return err
		}
		if err := s.ReturnPayment(tx, h.by.ID, m.Order, pay, ReasonOrderMissing); err != nil {
			return err
		}
		h.LastError = fmt.Sprintf("its order never came, so %s %s is owed back", s.currency.Format(pay.Amount), s.currency.Code)
	}
	o, err := s.Find(tx, m.Order)
	if err != nil {
		return err
	}
	_, err = s.buryHeld(tx, h, o, why)
	return err
}

func (s *Service) buryHeld(tx *db.Tx, h heldCommand, o *Order, why outbox.Reason) (*Order, error) {
	dead := outbox.Dead{Message: h.Message, Kind: h.Type, Reason: why, Shown: []byte(h.Body)}
	if h.Type == heldCancel {
		dead.Kind = outbox.IntakeRoute // only the queue entrance holds a cancellation
	}
	if o != nil && o.VisibleTo(h.by) {
		out, err := s.run(tx, o, Hub, Note{Kind: KindDeadLetter, Ref: h.Type, Detail: string(why)})
		if err != nil {
			return o, err
		}
		o, dead.Store = out.Order, o.Store
	}
	return o, s.outbox.Bury(tx, dead)
}

func (s *Service) replayHeld(tx *db.Tx, m outbox.Message, admin string) error {
	h, err := s.readHeld(m)
	if err != nil {
		return err
	}
	switch c := h.command.(type) {
	case Pay:
		return problem.Conflict("replay_refused", "payment %s is owed back, so it cannot pay an order", problem.Quote(c.ID))
	case Cancel:
		c.Early = true
		h.command = c
	case Report:
		if _, err := s.ExecuteIn(tx, Actor{RoleAdmin, admin}, m.Order, Note{Kind: KindReplayed, Ref: m.Type}); err != nil {
			return err
		}
	}
	out, err := s.ExecuteIn(tx, h.by, m.Order, h.command)
	if err == nil && out.Refusal != nil {
		return out.Refusal
	}
	return err
}

// ReturnPayment owes back a payment that cannot be used: its order never came,
// or the message that carried it was refused. A payment on record is left as it is.
func (s *Service) ReturnPayment(tx *db.Tx, app, id string, p Pay, reason string) error {
	if known, err := paymentKnown(tx.Reader, app, p.ID); err != nil || known || p.Amount == 0 {
		return err
	}
	o, err := s.findOrStandIn(tx, app, id)
	if err != nil {
		return err
	}
	_, err = s.run(tx, o, Hub, stray{p, reason})
	return err
}

func paymentKnown(r *db.Reader, app, id string) (known bool, err error) {
	err = r.Get("SELECT EXISTS (SELECT 1 FROM payments WHERE id = ? AND app = ?)", id, app).Scan(&known)
	return known, err
}

func (s *Service) findOrStandIn(tx *db.Tx, app, id string) (*Order, error) {
	o, err := s.Find(tx, id)
	if err != nil || o != nil && o.App == app {
		return o, err
	}
	return s.standIn(tx.Reader, app, id)
}
