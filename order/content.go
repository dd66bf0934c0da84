package order

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"orderhub/internal/problem"
)

// Content is what an app orders. Once checked, it has one spelling.
type Content struct {
	ID          string            `json:"id"`
	Store       string            `json:"store"`
	Type        string            `json:"type"`
	Currency    string            `json:"currency"`
	Customer    Customer          `json:"customer,omitzero"`
	Items       []Item            `json:"items"`
	Adjustments []Adjustment      `json:"adjustments,omitempty"`
	Total       Number            `json:"total"`
	Note        string            `json:"note,omitempty"`
	Table       string            `json:"table,omitempty"`
	Address     string            `json:"address,omitempty"`
	Metadata    jsontext.Value    `json:"metadata,omitzero"`
	PayWithin   *problem.Duration `json:"pay_within,omitzero"`
}

// Customer is who ordered.
type Customer struct {
	ID    string `json:"id,omitempty"`
	Name  string `json:"name,omitempty"`
	Phone string `json:"phone,omitempty"`
}

// Item is one line of an order.
type Item struct {
	SKU       string   `json:"sku,omitempty"`
	Name      string   `json:"name"`
	Quantity  Quantity `json:"quantity"`
	UnitPrice Number   `json:"unit_price"`
	Note      string   `json:"note,omitempty"`
	Options   []Option `json:"options,omitempty"`
}

// Option changes each unit of an item.
type Option struct {
	Name  string `json:"name"`
	Price Number `json:"price"`
}

// Adjustment is a fee, or with a negative amount a discount.
type Adjustment struct {
	Name   string `json:"name"`
	Amount Number `json:"amount"`
}

// Quantity is how many of an item.
type Quantity int

// UnmarshalJSONFrom also takes 2.0, which is how some languages write 2.
func (q *Quantity) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	value, err := dec.ReadValue()
	if err != nil || value.Kind() == 'n' {
		return err
	}
	whole, fraction, _ := strings.Cut(string(value), ".")
	n, err := strconv.Atoi(whole)
	if err != nil || strings.Trim(fraction, "0") != "" || n < 1 || n > maxQuantity {
		return problem.Value("must be a whole number from 1 to %d", maxQuantity)
	}
	*q = Quantity(n)
	return nil
}

// Line is an item with its options, or an adjustment, and what it costs.
type Line struct {
	Item
	Sum Amount
}

// Lines returns the lines of content that has been checked.
func (c Content) Lines(currency Currency) (lines []Line) {
	for _, item := range c.Items {
		lines = append(lines, Line{item, item.each(currency) * Amount(item.Quantity)})
	}
	for _, a := range c.Adjustments {
		lines = append(lines, Line{Item{Name: a.Name}, currency.checked(a.Amount)})
	}
	return lines
}

// each is the price of one unit with its options.
func (item Item) each(currency Currency) Amount {
	price := currency.checked(item.UnitPrice)
	for _, option := range item.Options {
		price += currency.checked(option.Price)
	}
	return price
}

// checked reads an amount that Parse has taken before.
func (c Currency) checked(n Number) Amount {
	amount, _ := c.Parse("", n)
	return amount
}
