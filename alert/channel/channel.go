// Package channel carries an alert's text to people. What to say, and when to
// try again, is left to its caller.
package channel

import (
	"context"
	"errors"
	"strings"
	"time"
	"unicode"

	"orderhub/internal/config"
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

// Configured returns the channels that are switched on.
func Configured(c config.Alerts) []Channel {
	var channels []Channel
	if c.DingTalk.URL != "" {
		channels = append(channels, newDingTalk(c.DingTalk))
	}
	if c.Email.Host != "" {
		channels = append(channels, newEmail(c.Email))
	}
	return channels
}

// ErrWording is the refusal of a message for a link or for words in it.
var ErrWording = errors.New("a link or the wording was refused")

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

// redact hides secrets in an error, as a server's answer may repeat what it was sent.
func redact(err error, secrets ...string) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "(hidden)")
		}
	}
	return &redactedError{text: clip(oneLine(text), 1000), cause: err}
}

type redactedError struct {
	text  string
	cause error
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.cause }

// printable leaves only valid UTF-8, lines and tabs, and never lengthens text.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(text, "?"))
}

func oneLine(text string) string { return strings.Join(strings.Fields(printable(text)), " ") }

func clip(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxBytes], "") + "…"
}

// turn is a lock that a caller can stop waiting for. Make it with room for one.
type turn chan struct{}

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) release() { <-t }
