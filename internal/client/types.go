package client

import (
	"encoding/json"
	"fmt"
	"time"
)

// The statuses of an order.
const (
	Unpaid    = "unpaid"
	Paid      = "paid"
	Accepted  = "accepted"
	Preparing = "preparing"
	Ready     = "ready"
	Completed = "completed"
	Cancelled = "cancelled"
)

// The results of a command on an order.
const (
	Applied   = "applied"
	Duplicate = "duplicate"
	Held      = "held"
	RefundDue = "refund_due"
)

// NewOrder is what an app sends to place an order. Amounts are decimal strings
// such as "18.00", and durations strings such as "90s".
type NewOrder struct {
	ID          string          `json:"id"`
	Store       string          `json:"store"`
	Type        string          `json:"type,omitempty"`
	Currency    string          `json:"currency,omitempty"`
	Customer    Customer        `json:"customer,omitzero"`
	Items       []Item          `json:"items"`
	Adjustments []Adjustment    `json:"adjustments,omitempty"`
	Total       string          `json:"total"`
	Note        string          `json:"note,omitempty"`
	Table       string          `json:"table,omitempty"`
	Address     string          `json:"address,omitempty"`
	Metadata    json.RawMessage `json:"metadata,omitempty"`
	PayWithin   string          `json:"pay_within,omitempty"`
	Limits      *Limits         `json:"limits,omitempty"`
	Payment     *NewPayment     `json:"payment,omitempty"`
}

// Order is an order as the hub holds it.
type Order struct {
	ID           string          `json:"id"`
	Store        string          `json:"store"`
	Type         string          `json:"type"`
	Currency     string          `json:"currency"`
	Customer     Customer        `json:"customer,omitzero"`
	Items        []Item          `json:"items"`
	Adjustments  []Adjustment    `json:"adjustments,omitempty"`
	Total        string          `json:"total"`
	Note         string          `json:"note,omitempty"`
	Table        string          `json:"table,omitempty"`
	Address      string          `json:"address,omitempty"`
	Metadata     json.RawMessage `json:"metadata,omitempty"`
	Status       string          `json:"status"`
	Version      int             `json:"version"`
	CreatedAt    time.Time       `json:"created_at,omitzero"`
	PayBy        time.Time       `json:"pay_by,omitzero"`
	PaidAt       time.Time       `json:"paid_at,omitzero"`
	PickupNumber int             `json:"pickup_number,omitempty"`
	BusinessDay  string          `json:"business_day,omitempty"`
	CancelReason string          `json:"cancel_reason,omitempty"`
	Payments     []Payment       `json:"payments,omitempty"`
	Refunds      []Refund        `json:"refunds,omitempty"`
	RefundDue    string          `json:"refund_due,omitempty"`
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
	Quantity  int      `json:"quantity"`
	UnitPrice string   `json:"unit_price"`
	Note      string   `json:"note,omitempty"`
	Options   []Option `json:"options,omitempty"`
}

// Option changes an item, and may add to its unit price.
type Option struct {
	Name  string `json:"name"`
	Price string `json:"price,omitempty"`
}

// Adjustment is a discount (negative) or a fee on the whole order.
type Adjustment struct {
	Name   string `json:"name"`
	Amount string `json:"amount"`
}

// Limits replace the hub's configured limits for one message.
type Limits struct {
	MaxDeliver *int   `json:"max_deliver,omitempty"`
	MaxAge     string `json:"max_age,omitempty"`
}

// NewPayment reports money that the app has taken.
type NewPayment struct {
	ID     string    `json:"id"`
	Amount string    `json:"amount"`
	PaidAt time.Time `json:"paid_at,omitzero"`
	Limits *Limits   `json:"limits,omitempty"`
}

// Payment is a payment that the hub has recorded, and what became of it.
type Payment struct {
	ID     string    `json:"id"`
	Amount string    `json:"amount"`
	PaidAt time.Time `json:"paid_at,omitzero"`
	Result string    `json:"result"`
}

// Report is a store's word that an order moved from one status to another.
type Report struct {
	From   string  `json:"from"`
	To     string  `json:"to"`
	Reason string  `json:"reason,omitempty"`
	Limits *Limits `json:"limits,omitempty"`
}

// NewRefund asks for part of a payment to be owed back.
type NewRefund struct {
	ID     string `json:"id"`
	Amount string `json:"amount"`
	Reason string `json:"reason,omitempty"`
}

// Refund is money owed, or paid, back to a customer.
type Refund struct {
	ID        string    `json:"id"`
	Order     string    `json:"order"`
	Payment   string    `json:"payment"`
	Amount    string    `json:"amount"`
	Reason    string    `json:"reason"`
	Status    string    `json:"status"`
	CreatedAt time.Time `json:"created_at,omitzero"`
	SettledAt time.Time `json:"settled_at,omitzero"`
	Reference string    `json:"reference,omitempty"`
}

// Outcome is the answer to a command on an order. Order is zero for a payment
// held for an order that the hub does not know yet.
type Outcome struct {
	Result string `json:"result"`
	Order  Order  `json:"order"`
	Status int    `json:"-"` // of the HTTP answer
}

// HistoryEntry is one line of an order's timeline.
type HistoryEntry struct {
	At     time.Time `json:"at"`
	Kind   string    `json:"kind"`
	Status string    `json:"status"`
	Actor  string    `json:"actor"`
	Detail string    `json:"detail"`
}

// Event is the body of a push, and an item of the feed.
type Event struct {
	ID        string    `json:"id"`
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      Order     `json:"data"`
	Refund    *Refund   `json:"refund,omitempty"`
	Problem   *Problem  `json:"problem,omitempty"`
}

// Problem is the hub's refusal of a call.
type Problem struct {
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
	Order  *Order `json:"order,omitempty"` // the current order, on a conflict
}

func (p *Problem) Error() string {
	if p.Code == "" {
		return fmt.Sprintf("HTTP %d: %s", p.Status, p.Detail)
	}
	return fmt.Sprintf("HTTP %d %s: %s", p.Status, p.Code, p.Detail)
}

// StoreSettings creates or updates a store. What is left zero is kept as it is;
// PushURL: new("") clears the URL.
type StoreSettings struct {
	Name       string  `json:"name,omitempty"`
	PushURL    *string `json:"push_url,omitempty"`
	Receiver   string  `json:"receiver,omitempty"`
	Disabled   *bool   `json:"disabled,omitempty"`
	Timezone   string  `json:"timezone,omitempty"`
	Phone      string  `json:"phone,omitempty"`
	AutoAccept *bool   `json:"auto_accept,omitempty"`
}

// AppSettings creates or updates an app, in the same way as StoreSettings.
type AppSettings struct {
	Name            string  `json:"name,omitempty"`
	PushURL         *string `json:"push_url,omitempty"`
	Receiver        string  `json:"receiver,omitempty"`
	Disabled        *bool   `json:"disabled,omitempty"`
	PaymentCheckURL *string `json:"payment_check_url,omitempty"`
}

// Credentials are shown once, when a store or app is created or rotated.
type Credentials struct {
	Token         string `json:"token"`
	SigningSecret string `json:"signing_secret"`
}

// Store is a shop as the hub holds it.
type Store struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	State      string `json:"state"`
	PushURL    string `json:"push_url"`
	Receiver   string `json:"receiver"`
	Disabled   bool   `json:"disabled"`
	Timezone   string `json:"timezone"`
	Phone      string `json:"phone"`
	AutoAccept bool   `json:"auto_accept"`
	Credentials
}

// App is a source of orders as the hub holds it.
type App struct {
	ID              string `json:"id"`
	Name            string `json:"name"`
	PushURL         string `json:"push_url"`
	Receiver        string `json:"receiver"`
	Disabled        bool   `json:"disabled"`
	PaymentCheckURL string `json:"payment_check_url"`
	Credentials
}

// DeadLetter is a message that the hub has given up on.
type DeadLetter struct {
	ID        string          `json:"id"`
	Order     string          `json:"order"`
	Kind      string          `json:"kind"`
	Reason    string          `json:"reason"`
	Attempts  int             `json:"attempts"`
	LastError string          `json:"last_error"`
	Message   json.RawMessage `json:"message"`
}

// Page is one page of a list. Next is the cursor of the following page, or
// empty on the last.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next"`
}
