// Package outbox runs the work that follows from a change. A message is a row,
// written in the change's own transaction, and a JetStream message that points
// to it. One loop runs them all: check the limits, try, then settle or put back.
package outbox

import (
	"context"
	"time"

	"orderhub/internal/db"
)

// The routes, whose names are stored. A queue is named after its route.
const (
	StoreRoute  = "push"   // events for a store
	AppRoute    = "app"    // events for an app
	CheckRoute  = "check"  // payment checks for an app
	HeldRoute   = "held"   // commands that came early
	AlertRoute  = "alerts" // news for an alert channel
	IntakeRoute = "intake" // the queue entrance, which has only dead letters here
)

// Message is one piece of work.
type Message struct {
	// Queue is its route's name, or that and a receiver: "held", "push.riverside".
	Queue string
	// Order is the order that it is about, if any.
	Order string
	// ID tells it from the others of its queue, and stays the same when it is sent again.
	ID   string
	Type string
	// Body is what cannot be read from the order when the time comes.
	Body      string
	CreatedAt time.Time
	Limits    Limits

	Attempts  int
	LastError string
	// NextAt holds back the next attempt. A restart forgets it.
	NextAt time.Time
}

// Limits end a message's retries. Each works alone, and zero means none.
type Limits struct {
	MaxDeliver int
	MaxAge     time.Duration
}

// Reason is why a message was given up.
type Reason string

// The reasons.
const (
	MaxDeliver Reason = "max_deliver"
	MaxAge     Reason = "max_age"
	Invalid    Reason = "invalid"
	Conflict   Reason = "conflict"
)

// Route says how the messages of some queues are handled. Only Try is required.
type Route struct {
	// Parallel caps the attempts under way on each queue. Retries get only half
	// of them, so that orders that keep failing cannot hold up a new one.
	Parallel int
	// Backoff is the wait after each failed attempt; the last one repeats.
	Backoff []time.Duration
	// Unordered lets all of an order's messages run at once, not oldest first.
	Unordered bool
	// Pulled reports whether a queue's receiver fetches its messages with Take.
	Pulled func(queue string) bool

	// Try makes one attempt, outside any transaction. Its reply is passed to Settled.
	Try func(ctx context.Context, m Message) (reply []byte, err error)
	// Settled, Failed and GaveUp run in the transaction that records that outcome.
	Settled func(tx *db.Tx, m Message, reply []byte) error
	Failed  func(tx *db.Tx, m Message) error
	GaveUp  func(tx *db.Tx, m Message, why Reason) error
	// Replay takes up a dead letter again, or refuses with a problem.
	Replay func(tx *db.Tx, m Message, admin string) error
}

// Postponed is an error from Try that asks for a longer wait than the backoff.
type Postponed struct {
	Err  error
	Wait time.Duration
}

func (p *Postponed) Error() string { return p.Err.Error() }
func (p *Postponed) Unwrap() error { return p.Err }

// Dead is a message that needs a person.
type Dead struct {
	Message
	// Kind is push, report, payment or intake.
	Kind   string
	Reason Reason
	// Store is the store that it concerns, if any.
	Store string
	// Shown is the message as JSON, for an admin to read.
	Shown []byte
}
