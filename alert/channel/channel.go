// Package channel carries an alert's text to people. What to say, and when to
// try again, is left to its caller.
package channel

import (
	"context"
	"time"
)

// Message is one notice, in plain text.
type Message struct {
	// ID stays the same over retries of a message, and differs between messages.
	ID    string
	Title string
	Body  string
}

// Channel is one way of reaching people. It is safe for concurrent use. It
// remembers its rate limit and whom it has reached, so keep one for the
// life of the process.
type Channel interface {
	// Name is the channel's key under alerts in the config.
	Name() string
	// MaxBytes is the largest len(Title)+len(Body) that is sure to fit.
	MaxBytes() int
	// Send makes one attempt, after waiting for its turn if the service has a
	// rate limit. Its error holds no secret, and may be a *WaitError or a
	// *PartialError; any other is worth a retry.
	Send(ctx context.Context, m Message) error
}

// WaitError is a failure that must not be retried before Wait has passed.
type WaitError struct {
	Err  error
	Wait time.Duration
}

func (e *WaitError) Error() string { return e.Err.Error() }
func (e *WaitError) Unwrap() error { return e.Err }

// PartialError says that the message was delivered, but that some recipients
// were refused for good. It is to be shown, not retried.
type PartialError struct{ Err error }

func (e *PartialError) Error() string { return e.Err.Error() }
func (e *PartialError) Unwrap() error { return e.Err }
