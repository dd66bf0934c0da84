package order

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"orderhub/internal/problem"
)

const (
	maxItems     = 200
	maxOptions   = 30
	maxQuantity  = 999
	maxMetadata  = 4 << 10
	maxPayWithin = 7 * 24 * time.Hour
)

// Draft is a checked request to place an order.
type Draft struct {
	Content Content
	// Payment came with it, or is nil.
	Payment *Pay

	total   Amount
	limits  Limits
	encoded []byte
}

// ParseDraft reads and checks the body that places an order. With an error it
// still returns what it could read, so that the refusal can name the order.
func (c Currency) ParseDraft(body []byte) (*Draft, error) {
	var request struct {
		Content
		Limits  Limits         `json:"limits"`
		Payment *paymentNotice `json:"payment"`
	}
	err := problem.Decode(body, &request)
	d := &Draft{Content: request.Content, limits: request.Limits}
	if err != nil {
		return d, err
	}
	if d.total, err = d.Content.normalize(c); err != nil {
		return d, err
	}
	if err := d.limits.check("limits"); err != nil {
		return d, err
	}
	if request.Payment != nil {
		pay, err := request.Payment.command(c, "payment.")
		if err != nil {
			return d, err
		}
		if pay.Amount == 0 && d.total > 0 {
			return d, problem.Invalid("payment.amount", "must be above zero")
		}
		d.Payment = &pay
	}
	d.encoded, err = json.Marshal(&d.Content)
	return d, err
}

// normalize checks the content, respells it, and returns its total.
func (c *Content) normalize(currency Currency) (Amount, error) {
	c.Type, c.Currency = cmp.Or(c.Type, "pickup"), cmp.Or(strings.ToUpper(c.Currency), currency.Code)
	err := cmp.Or(
		problem.CheckID("id", c.ID), problem.CheckID("store", c.Store),
		problem.CheckText("customer.id", c.Customer.ID), problem.CheckText("customer.name", c.Customer.Name),
		problem.CheckText("customer.phone", c.Customer.Phone),
		problem.CheckText("note", c.Note), problem.CheckText("table", c.Table), problem.CheckText("address", c.Address),
		c.normalizeMetadata(),
	)
	switch {
	case err != nil:
		return 0, err
	case !slices.Contains([]string{"pickup", "dine_in", "delivery"}, c.Type):
		return 0, problem.Invalid("type", "%s is not pickup, dine_in or delivery", problem.Quote(c.Type))
	case c.Currency != currency.Code:
		return 0, problem.Invalid("currency", "this hub trades in %s, not %s", currency.Code, problem.Quote(c.Currency))
	case c.PayWithin != nil && (time.Duration(*c.PayWithin) < time.Millisecond || time.Duration(*c.PayWithin) > maxPayWithin):
		return 0, problem.Invalid("pay_within", "must be above 0s and at most %s", maxPayWithin)
	case len(c.Items) == 0 || len(c.Items) > maxItems:
		return 0, problem.Invalid("items", "an order has 1 to %d, not %d", maxItems, len(c.Items))
	case len(c.Adjustments) > maxItems:
		return 0, problem.Invalid("adjustments", "an order has at most %d, not %d", maxItems, len(c.Adjustments))
	}

	sum := currency.exact(0)
	for i := range c.Items {
		line, err := c.Items[i].normalize(currency)
		if err != nil {
			return 0, within("items", i, err)
		}
		sum = sum.Add(line)
	}
	for i := range c.Adjustments {
		a := &c.Adjustments[i]
		amount, err := currency.respell("amount", &a.Amount)
		if err = cmp.Or(checkName(a.Name), err); err != nil {
			return 0, within("adjustments", i, err)
		}
		sum = sum.Add(currency.exact(amount))
	}

	total, err := currency.respell("total", &c.Total)
	switch {
	case err != nil:
		return 0, err
	case total < 0:
		return 0, problem.Invalid("total", "%s is negative", c.Total)
	case !sum.Equal(currency.exact(total)):
		return 0, problem.Invalid("total", "is %s, but the items and adjustments add up to %s", c.Total, sum.StringFixed(int32(currency.Digits)))
	}
	return total, nil
}

// normalize checks an item, respells it, and returns what the line costs.
func (item *Item) normalize(currency Currency) (line decimal.Decimal, err error) {
	unit, err := currency.respell("unit_price", &item.UnitPrice)
	err = cmp.Or(checkName(item.Name), problem.CheckText("sku", item.SKU), problem.CheckText("note", item.Note), err)
	switch {
	case err != nil:
		return line, err
	case item.Quantity == 0:
		return line, problem.Invalid("quantity", "is required")
	case unit < 0:
		return line, problem.Invalid("unit_price", "%s is negative; a discount is an adjustment", item.UnitPrice)
	case len(item.Options) > maxOptions:
		return line, problem.Invalid("options", "an item has at most %d, not %d", maxOptions, len(item.Options))
	}
	for i := range item.Options {
		option := &item.Options[i]
		option.Price = cmp.Or(option.Price, "0")
		_, err := currency.respell("price", &option.Price)
		if err = cmp.Or(checkName(option.Name), err); err != nil {
			return line, within("options", i, err)
		}
	}
	each := item.each(currency)
	if each < 0 {
		return line, problem.Invalid("options", "they take the item's price below zero")
	}
	return currency.exact(each).Mul(decimal.NewFromInt(int64(item.Quantity))), nil
}

func (c *Content) normalizeMetadata() error {
	if len(c.Metadata) == 0 {
		return nil
	}
	// This undoes \u escapes too, so that the size does not depend on the sender's JSON library.
	if err := c.Metadata.Format(); err != nil {
		return err
	}
	switch {
	case string(c.Metadata) == "null" || string(c.Metadata) == "{}":
		c.Metadata = nil
	case c.Metadata.Kind() != '{':
		return problem.Invalid("metadata", "must be an object")
	case len(c.Metadata) > maxMetadata:
		return problem.Invalid("metadata", "is larger than %d KiB", maxMetadata>>10)
	}
	return nil
}

func (c Currency) respell(field string, n *Number) (Amount, error) {
	amount, err := c.Parse(field, *n)
	if err == nil {
		*n = Number(c.Format(amount))
	}
	return amount, err
}

func checkName(name string) error {
	if strings.TrimSpace(name) == "" {
		return problem.Invalid("name", "is required")
	}
	return problem.CheckText("name", name)
}

// within puts a list's element in front of the field that a problem names.
func within(list string, i int, err error) error {
	if p := problem.From(err); p != nil {
		p.Detail = fmt.Sprintf("%s[%d].%s", list, i, p.Detail)
	}
	return err
}

// repeats reports whether the draft means what a stored order does.
// usual is the time to pay of an order that names none.
func (d *Draft) repeats(o *Order, usual time.Duration) (bool, error) {
	if bytes.Equal(d.encoded, o.content) {
		return true, nil
	}
	stored, err := o.Content()
	if err != nil {
		return false, err
	}
	sent, window := d.Content, problem.Duration(o.PayBy.Sub(o.CreatedAt))
	if sent.PayWithin != nil && *sent.PayWithin == window || sent.PayWithin == nil && window == problem.Duration(usual) {
		sent.PayWithin = stored.PayWithin
	}
	a, errA := meaning(sent)
	b, errB := meaning(stored)
	return bytes.Equal(a, b), cmp.Or(errA, errB)
}

// meaning spells metadata one way too. Its integers stay as they are, because they may be ids too long for a float.
func meaning(c Content) ([]byte, error) {
	return json.Marshal(c, jsontext.ReorderRawObjects(true), jsontext.CanonicalizeRawFloats(true))
}
