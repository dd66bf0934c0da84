package intake

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"orderhub/internal/problem"
	"orderhub/order"
)

// The operations.
const (
	opCreate = "create"
	opPay    = "pay"
	opCancel = "cancel"
)

// message is one that an app has published.
type message struct {
	seq      uint64
	waiting  uint64 // behind it in the stream
	storedAt time.Time

	subject string
	data    []byte
	// app and order are from the subject, and op from the data. Each is "" unless it is valid.
	app, order, op string

	// Either invalid is set, or one of the others.
	invalid error
	draft   *order.Draft
	command order.Command
}

func subjectOf(app, order string) string { return "orders." + app + "." + order }

func parse(currency order.Currency, subject string, data []byte) *message {
	m := &message{subject: subject, data: data}
	app, id, _ := strings.Cut(strings.TrimPrefix(subject, "orders."), ".")
	errApp, errID := problem.CheckID("the subject's app", app), problem.CheckID("the subject's order id", id)
	if errApp == nil {
		m.app = app
	}
	if errID == nil {
		m.order = id
	}
	m.invalid = cmp.Or(errApp, errID, m.parseData(currency))
	return m
}

func (m *message) parseData(currency order.Currency) (err error) {
	var envelope struct {
		Op   string         `json:"op"`
		Data jsontext.Value `json:"data"`
	}
	if err := problem.Decode(m.data, &envelope); err != nil {
		return err
	}
	switch envelope.Op {
	case opCreate:
		if m.draft, err = currency.ParseDraft(envelope.Data); err == nil && m.draft.Content.ID != m.order {
			err = problem.Invalid("id", "is %s, but the subject is that of order %s", m.draft.Content.ID, m.order)
		}
	case opPay:
		m.command, err = currency.ParsePay(envelope.Data)
	case opCancel:
		var cancel order.Cancel
		cancel, err = order.ParseCancel(envelope.Data)
		cancel.Early = true
		m.command = cancel
	default:
		return problem.Invalid("op", "%s is not create, pay or cancel", problem.Quote(envelope.Op))
	}
	m.op = envelope.Op
	return err
}

// members reads an object that may be wrong in any way short of not being JSON. Anything else has none.
func members(object []byte) (all map[string]jsontext.Value) {
	_ = json.Unmarshal(object, &all, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return all
}

// payment returns the payment that a refused message carried, if its id and amount can be made out.
func (m *message) payment(currency order.Currency) (order.Pay, bool) {
	envelope := members(bytes.TrimPrefix(m.data, []byte("\ufeff")))
	body := envelope // of a sender that left out "data"
	if data := members(envelope["data"]); data != nil {
		body = data
	}
	// An id and an amount alone do not make a payment: a part refund has them too.
	var op string
	if json.Unmarshal(envelope["op"], &op) != nil || !strings.EqualFold(op, opPay) || body["payment"].Kind() == '{' {
		body = members(body["payment"])
	}

	var id order.Number // takes an id that was sent as a number, too
	if json.Unmarshal(body["id"], &id) != nil {
		return order.Pay{}, false
	}
	notice, err := json.Marshal(struct {
		ID     order.Number   `json:"id"`
		Amount jsontext.Value `json:"amount"`
	}{id, body["amount"]})
	if err != nil {
		return order.Pay{}, false
	}
	pay, err := currency.ParsePay(notice)
	if at := new(problem.Time); json.Unmarshal(body["paid_at"], at) == nil {
		pay.PaidAt = time.Time(*at)
	}
	return pay, err == nil && pay.Amount > 0
}

// shown is the message as JSON: itself, or else its text.
func (m *message) shown() []byte {
	if jsontext.Value(m.data).IsValid() {
		return m.data
	}
	text, _ := jsontext.AppendQuote(nil, m.data) // fails only on what it replaces: bytes that are not UTF-8
	return text
}
