// Package order is the order: its money, the state machine that every command
// goes through, and what apps send in and hear back.
package order

import (
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Order is one order at one moment. It is never changed; a command makes a new one.
type Order struct {
	ID       string
	App      string
	Store    string
	Currency Currency
	Total    Amount

	Status Status
	// Furthest is Status, or for a cancelled order the one before.
	Furthest     Status
	Version      int
	CreatedAt    time.Time
	PayBy        time.Time
	PaidAt       time.Time
	PickupNumber int
	// Day is the business day of its payment, or until then of its creation.
	Day          Day
	CancelReason string
	Payments     []Payment
	Refunds      []Refund

	Marks Marks
	// Since is when it entered its status, or was released after a restore.
	Since time.Time
	// Deadline is when to look at it next, and zero for never.
	Deadline time.Time
	// Limits replace the configured ones on its order.paid.
	Limits Limits

	seq     int64
	lines   int64 // in its history
	content []byte
}

// Marks are facts about an order that its status does not tell. The values are stored.
type Marks uint16

// The marks.
const (
	Reached  Marks = 1 << iota // its store has it
	Overdue                    // it was not accepted in time
	Stalled                    // it has been in its status for too long
	Checking                   // its app is being asked whether it was paid
	Frozen                     // it waits for an admin after a restore
	hasPayments
	hasRefunds
	released  // it has been frozen
	OnlyShown // it has reached a kitchen screen, and its order.paid is still due to the till or the printer
)

// Is reports whether the order bears a mark.
func (o *Order) Is(mark Marks) bool { return o.Marks&mark != 0 }

// WasPaid reports whether it was ever paid, and so is its store's business.
func (o *Order) WasPaid() bool { return o.Furthest >= Paid }

// Exists is false for the stand-in that observers get when money is owed for an order that never came.
func (o *Order) Exists() bool { return o.seq != 0 }

// Content returns what the app ordered.
func (o *Order) Content() (c Content, err error) {
	err = json.Unmarshal(o.content, &c)
	return c, err
}

// RefundDue is the sum that is owed back and not yet settled.
func (o *Order) RefundDue() (sum Amount) {
	for _, r := range o.Refunds {
		if r.Due() {
			sum += r.Amount
		}
	}
	return sum
}

// Kept is what was received and is not owed back.
func (o *Order) Kept() (sum Amount) {
	for _, p := range o.Payments {
		sum += p.Amount
	}
	for _, r := range o.Refunds {
		sum -= r.Amount
	}
	return sum
}

// Refundable returns the payment that paid the order, and how much of it is not yet owed back.
func (o *Order) Refundable() (payment string, left Amount) {
	i := slices.IndexFunc(o.Payments, func(p Payment) bool { return p.Result == Applied })
	if i < 0 {
		return "", 0
	}
	payment, left = o.Payments[i].ID, o.Payments[i].Amount
	for _, r := range o.Refunds {
		if r.Payment == payment {
			left -= r.Amount
		}
	}
	return payment, left
}

// VisibleTo reports whether an actor may know of the order.
func (o *Order) VisibleTo(by Actor) bool {
	switch by.Role {
	case RoleApp:
		return o.App == by.ID
	case RoleStore:
		return o.Store == by.ID && o.WasPaid()
	}
	return true
}

// Payment is money that an app has taken.
type Payment struct {
	ID     string
	Amount Amount
	PaidAt time.Time
	// Result is Applied if it paid the order, and RefundDue if all of it is owed back.
	Result Result
}

// Refund is money owed back to a customer.
type Refund struct {
	ID        string
	App       string
	Order     string
	Payment   string
	Currency  Currency
	Amount    Amount
	Reason    string
	CreatedAt time.Time
	SettledAt time.Time
	Reference string

	seq int64
}

// Due reports whether the app has yet to pay it back.
func (r Refund) Due() bool { return r.SettledAt.IsZero() }

// Role is the kind of an actor.
type Role string

// The roles.
const (
	RoleAdmin Role = "admin"
	RoleApp   Role = "app"
	RoleStore Role = "store"
	RoleHub   Role = "hub"
)

// Actor is who gives a command.
type Actor struct {
	Role Role
	ID   string
}

// Hub is the actor of what happens by itself.
var Hub = Actor{Role: RoleHub}

// String writes an actor like "store:riverside".
func (a Actor) String() string {
	if a.ID == "" {
		return string(a.Role)
	}
	return string(a.Role) + ":" + a.ID
}

func parseActor(text string) Actor {
	role, id, _ := strings.Cut(text, ":")
	return Actor{Role: Role(role), ID: id}
}

const derivedLength = 24

// derivedID makes an id that follows from its parts alone, so that it is the same after a restore.
func derivedID(prefix string, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return prefix + base32.StdEncoding.EncodeToString(sum[:derivedLength*5/8])
}
