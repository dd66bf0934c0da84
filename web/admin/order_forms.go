package admin

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"orderhub/internal/party"
	"orderhub/internal/problem"
	"orderhub/order"
)

// orderButtons offers only what the order's status allows.
func (v *visit) orderButtons(o *order.Order) (buttons []button) {
	offer := func(when bool, label, action, style string) {
		if when {
			buttons = append(buttons, button{label, "/orders/" + o.ID + "/" + action, style, true})
		}
	}
	_, refundable := o.Refundable()
	offer(o.WasPaid() && o.Status.Open(), v.T("Set status"), "status", "")
	offer(o.WasPaid() && o.Status != order.Cancelled, v.T("Reprint"), "reprint", "")
	offer(refundable > 0, v.T("Part refund"), "refund", "")
	offer(o.Status.Open(), v.T("Cancel order"), "cancel", "risky")
	return buttons
}

func (p *Pages) onOrder(build func(*visit, *order.Order) *form) func(*visit) (*form, error) {
	return func(v *visit) (*form, error) {
		o, err := p.Orders.Get(v.ctx, v.by(), v.id())
		if err != nil {
			return nil, err
		}
		f := build(v, o)
		f.Subject = fmt.Sprintf("%s · %s · %s", o.ID, p.nameOf(party.Store, o.Store), v.Money(o.Currency, o.Total))
		f.Back = "/orders/" + o.ID
		return f, nil
	}
}

// execute gives the order of the address a command, unless reading that failed.
func (v *visit) execute(command order.Command, err error, notice string) error {
	if err != nil {
		return err
	}
	out, err := v.pages.Orders.Execute(v.by(), v.id(), command)
	return v.done(err, "/orders/"+v.id(), v.unlessRepeat(out.Result, notice))
}

// once gives a command its id as its form opens, so that sending the form again is a repeat.
func once(prefix string) field { return hidden("id", prefix+"-"+strings.ToLower(rand.Text()[:16])) }

func (v *visit) reasonField() field {
	return field{Name: "reason", Label: v.T("Reason"), Hint: v.T("Optional. It goes on the timeline.")}
}

func (p *Pages) cancelForm(v *visit, o *order.Order) *form {
	f := &form{
		Title: v.T("Cancel this order?"), Text: v.T("This cannot be undone."),
		Fields: []field{v.reasonField()}, Submit: v.T("Cancel order"), Danger: true,
		do: func() error {
			reason := v.value("reason")
			return v.execute(order.Cancel{Reason: reason}, problem.CheckText("reason", reason), v.T("The order is cancelled."))
		},
	}
	if _, left := o.Refundable(); left > 0 {
		f.Text = v.T("The store is told, and %s becomes owed to the customer. This cannot be undone.", v.Money(o.Currency, left))
	}
	if o.Status == order.Preparing || o.Status == order.Ready {
		f.Warning = v.T("The store has already worked on it.")
	}
	return f
}

func (p *Pages) refundForm(v *visit, o *order.Order) *form {
	_, left := o.Refundable()
	return &form{
		Title: v.T("Refund part of this order?"), Text: v.T("The app pays it back, and the order goes on. This cannot be undone."),
		Fields: []field{once("refund"), {
			Name: "amount", Label: v.T("Amount"), Required: true, Keypad: "decimal", Pattern: `[0-9]+(\.[0-9]+)?`,
			Hint: v.T("Up to %s.", v.Money(o.Currency, left)),
		}, v.reasonField()},
		Submit: v.T("Make the refund"), Danger: true,
		do: func() error {
			refund, err := o.Currency.NewPartRefund(v.value("id"), order.Number(v.value("amount")), v.value("reason"))
			return v.execute(refund, err, v.T("%s is now owed to the customer.", v.Money(o.Currency, refund.Amount)))
		},
	}
}

func (p *Pages) statusForm(v *visit, o *order.Order) *form {
	to := field{Type: "radio", Name: "to", Label: v.T("New status"), Required: true}
	for status := max(o.Status, order.Paid) + 1; status <= order.Completed; status++ {
		to.Choices = append(to.Choices, choice{Value: status.String(), Label: v.labels().status(status).Text})
		to.Value = to.Choices[0].Value
	}
	f := &form{
		Title: v.T("Set the status"), Text: v.T("For when the store cannot report it. An order never moves back."),
		Fields: []field{hidden("from", o.Status.String()), to, v.reasonField()}, Submit: v.T("Set status"),
		do: func() error {
			report, err := order.NewReport(v.value("from"), v.value("to"), v.value("reason"))
			return v.execute(report, err, v.T("The status is set."))
		},
	}
	if isUnderWay(o) {
		f.Warning = v.T("The store does not have this order, and it will no longer be sent. Do this only once you have read it to the store.")
	}
	return f
}

func (p *Pages) reprintForm(v *visit, _ *order.Order) *form {
	return &form{
		Title: v.T("Reprint the ticket?"), Text: v.T("The store gets it again, with the same number and marked as a reprint."),
		Fields: []field{once("reprint")}, Submit: v.T("Reprint"),
		do: func() error {
			id := v.value("id")
			return v.execute(order.Reprint{ID: id}, problem.CheckID("id", id), v.T("The reprint is on its way."))
		},
	}
}

func (p *Pages) testOrderForm(v *visit) (*form, error) {
	return &form{
		Title: v.T("Send a test order"), Text: v.T("It costs nothing, so it counts as paid and goes straight to the store. The app gets its events too."),
		Fields: []field{
			once("test"),
			{Type: "select", Name: "store", Label: v.T("Store"), Required: true, Value: v.query("store"), Choices: p.choicesOf(party.Store)},
			{Type: "select", Name: "app", Label: v.T("App"), Required: true, Choices: p.choicesOf(party.App)},
		},
		Submit: v.T("Send a test order"), Back: "/",
		do: func() error { return p.placeTestOrder(v) },
	}, nil
}

func (p *Pages) placeTestOrder(v *visit) error {
	app := v.value("app")
	if p.Parties.Get(party.App, app) == nil {
		return problem.Invalid("app", "there is no app %s", problem.Quote(app))
	}
	body, errBody := json.Marshal(order.Content{
		ID: v.value("id"), Store: v.value("store"), Total: "0",
		Items: []order.Item{{Name: v.T("Test order: do not make"), Quantity: 1, UnitPrice: "0"}},
	})
	draft, errDraft := p.Orders.Currency().ParseDraft(body)
	if err := cmp.Or(errBody, errDraft); err != nil {
		return err
	}
	out, err := p.Orders.Place(app, draft)
	if err == nil {
		p.forget()
		v.redirect("/orders/" + out.Order.ID)
	}
	return err
}
