package main

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/shopspring/decimal"
)

var validID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// amount is money, written with two decimal places.
type amount struct{ decimal.Decimal }

func (a amount) String() string               { return a.StringFixed(2) }
func (a amount) MarshalJSON() ([]byte, error) { return []byte(`"` + a.String() + `"`), nil }

func (a *amount) UnmarshalJSON(text []byte) error {
	if err := a.Decimal.UnmarshalJSON(text); err != nil || a.Exponent() < -2 || a.Exponent() > 0 || len(text) > 17 {
		return invalid("%s is not an amount", text)
	}
	return nil
}

// content is an order as placed.
type content struct {
	ID       string `json:"id"`
	Store    string `json:"store"`
	Type     string `json:"type"`
	Currency string `json:"currency"`
	Customer struct {
		ID    string `json:"id,omitempty"`
		Name  string `json:"name,omitempty"`
		Phone string `json:"phone,omitempty"`
	} `json:"customer"`
	Items       []item `json:"items"`
	Adjustments []struct {
		Name   string `json:"name"`
		Amount amount `json:"amount"`
	} `json:"adjustments,omitempty"`
	Total amount `json:"total"`
	Note  string `json:"note,omitempty"`
	Table string `json:"table,omitempty"`
}

type item struct {
	SKU       string `json:"sku,omitempty"`
	Name      string `json:"name"`
	Quantity  int64  `json:"quantity"`
	UnitPrice amount `json:"unit_price"`
	Note      string `json:"note,omitempty"`
	Options   []struct {
		Name  string `json:"name"`
		Price amount `json:"price"`
	} `json:"options,omitempty"`
}

type payment struct {
	ID     string    `json:"id"`
	Amount amount    `json:"amount"`
	PaidAt time.Time `json:"paid_at,omitzero"`
}

func tooLong(texts ...string) bool {
	return slices.ContainsFunc(texts, func(s string) bool { return utf8.RuneCountInString(s) > 500 })
}

// validate also fills in the defaults.
func (c *content) validate() error {
	c.Type, c.Currency = cmp.Or(c.Type, "pickup"), cmp.Or(c.Currency, "CNY")
	switch {
	case !validID.MatchString(c.ID):
		return invalid("id: not an id")
	case c.Type != "pickup" && c.Type != "dine_in" && c.Type != "delivery", c.Currency != "CNY":
		return invalid("type or currency: not known")
	case len(c.Items) == 0 || len(c.Items) > 200:
		return invalid("items: need 1 to 200")
	case tooLong(c.Note, c.Table, c.Customer.ID, c.Customer.Name, c.Customer.Phone):
		return invalid("a text is too long")
	}
	var sum decimal.Decimal
	for i, it := range c.Items {
		if it.Name == "" || it.Quantity < 1 || it.Quantity > 999 || len(it.Options) > 30 ||
			it.UnitPrice.IsNegative() || tooLong(it.SKU, it.Name, it.Note) {
			return invalid("items[%d]: not a valid item", i)
		}
		price := it.UnitPrice.Decimal
		for _, option := range it.Options {
			price = price.Add(option.Price.Decimal)
		}
		sum = sum.Add(price.Mul(decimal.NewFromInt(it.Quantity)))
	}
	for _, adjustment := range c.Adjustments {
		sum = sum.Add(adjustment.Amount.Decimal)
	}
	if !sum.Equal(c.Total.Decimal) || sum.IsNegative() {
		return invalid("total: the order adds up to %s", sum)
	}
	return nil
}

// order is a row of orders. Its content is passed on as stored, never parsed.
type order struct {
	content []byte
	store   string
	state   struct {
		Status       string        `json:"status"`
		Version      int           `json:"version"`
		CreatedAt    time.Time     `json:"created_at"`
		PayBy        time.Time     `json:"pay_by"`
		PaidAt       *time.Time    `json:"paid_at,omitempty"`
		PickupNumber int           `json:"pickup_number,omitempty"`
		BusinessDay  *string       `json:"business_day,omitempty"`
		CancelReason string        `json:"cancel_reason,omitempty"`
		Payments     []paymentLine `json:"payments"`
	}
}

type paymentLine struct {
	ID     string    `json:"id"`
	Amount string    `json:"amount"`
	PaidAt time.Time `json:"paid_at"`
	Result string    `json:"result"`
}

// orderColumns selects from a result and a row o of orders.
const orderColumns = `SELECT result, (o).content, (o).store, (o).total::text, (o).payment, (o).status, (o).version,
	(o).created_at, (o).pay_by, (o).paid_at, (o).pickup_number, (o).business_day::text, (o).cancel_reason FROM `

const orderByID = `(SELECT 'found' AS result, o FROM orders o WHERE id = $1) found`

// queryOrder returns pgx.ErrNoRows where from yields no order.
func queryOrder(ctx context.Context, db *pgxpool.Pool, from string, args ...any) (result string, o order, err error) {
	var paid paymentLine
	s := &o.state
	err = db.QueryRow(ctx, orderColumns+from+" WHERE result <> 'not_found'", args...).Scan(
		&result, &o.content, &o.store, &paid.Amount, &paid.ID, &s.Status, &s.Version,
		&s.CreatedAt, &s.PayBy, &s.PaidAt, &s.PickupNumber, &s.BusinessDay, &s.CancelReason)
	s.Payments = []paymentLine{}
	if s.PaidAt != nil {
		paid.PaidAt, paid.Result = *s.PaidAt, "applied"
		s.Payments = append(s.Payments, paid)
	}
	return result, o, err
}

// appendJSON joins the members of the content and of the state in one object.
func (o order) appendJSON(b []byte) ([]byte, error) {
	state, err := json.Marshal(o.state)
	if err != nil {
		return nil, err
	}
	b = append(b, o.content[:len(o.content)-1]...)
	return append(append(b, ','), state[1:]...), nil
}
