package order

import (
	"cmp"
	"crypto/rand"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"orderhub/internal/outbox"
	"orderhub/internal/problem"
)

// Command is something that can happen to an order.
type Command interface{ apply(*Step) }

// Pay tells of money that an app has taken.
type Pay struct {
	ID     string
	Amount Amount
	// PaidAt is zero if the app did not say.
	PaidAt time.Time
	Limits Limits
}

// Report moves an order from the status that the reporter saw to a later one.
type Report struct {
	From, To Status
	Reason   string
	Limits   Limits
	// Tapped is true of a report from a kitchen screen, which may stand beside the store's receiver.
	Tapped bool
}

// Cancel ends an order, and owes back what was paid.
type Cancel struct {
	Reason string
	// Early has it held if the order is not known yet.
	Early bool
}

// PartRefund owes back some of what was paid.
type PartRefund struct {
	ID     string
	Amount Amount
	Reason string
}

// Settle records that a refund has been paid back.
type Settle struct{ Refund, Reference string }

// Reprint asks the store for another ticket. Its ID tells a repeat from a further one.
type Reprint struct{ ID string }

// Reach records that the store has the order.
type Reach struct {
	// Event is the type of the event that it took, and "" if a report showed it.
	Event      string
	AutoAccept bool
	// OnlyShown is true if a kitchen screen has it, and is not the store's receiver.
	OnlyShown bool
}

// Limits replace the configured limits of one message, each by itself.
type Limits struct {
	MaxDeliver *int              `json:"max_deliver,omitzero"`
	MaxAge     *problem.Duration `json:"max_age,omitzero"`
}

// Over returns the usual limits, with those replaced that l names.
func (l Limits) Over(usual outbox.Limits) outbox.Limits {
	if l.MaxDeliver != nil {
		usual.MaxDeliver = *l.MaxDeliver
	}
	if l.MaxAge != nil {
		usual.MaxAge = time.Duration(*l.MaxAge)
	}
	return usual
}

func (l Limits) check(field string) error {
	if l.MaxDeliver != nil && *l.MaxDeliver < 0 {
		return problem.Invalid(field+".max_deliver", "is negative; 0 means no limit")
	}
	return nil
}

const maxPaymentID = 128

type paymentNotice struct {
	ID     string        `json:"id"`
	Amount Number        `json:"amount"`
	PaidAt *problem.Time `json:"paid_at,omitzero"`
	Limits Limits        `json:"limits,omitzero"`
}

func (n paymentNotice) command(c Currency, prefix string) (Pay, error) {
	amount, err := c.Parse(prefix+"amount", n.Amount)
	pay := Pay{ID: n.ID, Amount: amount, Limits: n.Limits}
	if n.PaidAt != nil {
		pay.PaidAt = time.Time(*n.PaidAt)
	}
	switch {
	case n.ID == "":
		return pay, problem.Invalid(prefix+"id", "is required")
	case utf8.RuneCountInString(n.ID) > maxPaymentID || strings.ContainsFunc(n.ID, func(r rune) bool { return !unicode.IsGraphic(r) }):
		return pay, problem.Invalid(prefix+"id", "is not 1 to %d printable characters", maxPaymentID)
	case amount < 0:
		return pay, problem.Invalid(prefix+"amount", "is negative")
	}
	return pay, cmp.Or(err, n.Limits.check(prefix+"limits"))
}

// ParsePay reads the body of a payment call.
func (c Currency) ParsePay(body []byte) (Pay, error) {
	var notice paymentNotice
	if err := problem.Decode(body, &notice); err != nil {
		return Pay{}, err
	}
	return notice.command(c, "")
}

// ParseCheckAnswer reads an app's answer to a payment check, which is nil for
// "not paid". Members that it does not know are no reason to turn money away.
func (c Currency) ParseCheckAnswer(body []byte) (*Pay, error) {
	var (
		members map[string]jsontext.Value
		answer  struct {
			Payment *paymentNotice `json:"payment"`
		}
	)
	// Many backends send their errors with HTTP 200, and such an answer is no "not paid".
	if json.Unmarshal(body, &members) != nil || len(members) > 0 && members["payment"] == nil || json.Unmarshal(body, &answer) != nil {
		return nil, problem.Invalid("body", `is not {"payment": null} or {"payment": {"id": ..., "amount": ...}}`)
	}
	if answer.Payment == nil {
		return nil, nil
	}
	pay, err := answer.Payment.command(c, "payment.")
	return &pay, err
}

type reportBody struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Reason string `json:"reason,omitempty"`
	Limits Limits `json:"limits,omitzero"`
}

// ParseReport reads the body of a status report.
func ParseReport(body []byte) (Report, error) {
	var b reportBody
	if err := problem.Decode(body, &b); err != nil {
		return Report{}, err
	}
	report, err := NewReport(b.From, b.To, b.Reason)
	report.Limits = b.Limits
	return report, cmp.Or(err, b.Limits.check("limits"))
}

// NewReport checks a report's parts.
func NewReport(fromName, toName, reason string) (Report, error) {
	from, errFrom := ParseStatus("from", fromName)
	to, errTo := ParseStatus("to", toName)
	err := cmp.Or(errFrom, errTo, problem.CheckText("reason", reason))
	switch {
	case err != nil:
	case from < Paid || from > Ready:
		err = problem.Invalid("from", "%s is not paid, accepted, preparing or ready", from)
	case to <= from:
		err = problem.Invalid("to", "%s does not come after %s", to, from)
	}
	return Report{From: from, To: to, Reason: reason}, err
}

type cancelBody struct {
	Reason string `json:"reason,omitempty"`
}

// ParseCancel reads the body of a cancellation.
func ParseCancel(body []byte) (Cancel, error) {
	var b cancelBody
	err := problem.Decode(body, &b)
	return Cancel{Reason: b.Reason}, cmp.Or(err, problem.CheckText("reason", b.Reason))
}

// ParsePartRefund reads the body of a part refund.
func (c Currency) ParsePartRefund(body []byte) (PartRefund, error) {
	var b struct {
		ID     string `json:"id"`
		Amount Number `json:"amount"`
		Reason string `json:"reason"`
	}
	if err := problem.Decode(body, &b); err != nil {
		return PartRefund{}, err
	}
	return c.NewPartRefund(b.ID, b.Amount, b.Reason)
}

// NewPartRefund checks a part refund's parts.
func (c Currency) NewPartRefund(id string, number Number, reason string) (PartRefund, error) {
	amount, err := c.Parse("amount", number)
	err = cmp.Or(problem.CheckID("id", id), err, problem.CheckText("reason", reason))
	switch {
	case err != nil:
	case amount <= 0:
		err = problem.Invalid("amount", "must be above zero")
	case strings.HasPrefix(id, ownRefundPrefix):
		err = problem.Invalid("id", "ids that start with %s are the hub's own", ownRefundPrefix)
	}
	return PartRefund{ID: id, Amount: amount, Reason: reason}, err
}

// ParseReprint reads the body of a reprint. One without an id is never a repeat.
func ParseReprint(body []byte) (Reprint, error) {
	var b struct {
		ID string `json:"id"`
	}
	err := problem.Decode(body, &b)
	b.ID = cmp.Or(b.ID, rand.Text())
	return Reprint{ID: b.ID}, cmp.Or(err, problem.CheckID("id", b.ID))
}
