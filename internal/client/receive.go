package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const (
	feedWait     = 25 * time.Second
	feedRetry    = time.Second
	maxPushBytes = 2 << 20
)

// Handler deals with one event. An error leaves the event unsettled, so that it
// comes again. Events can repeat in any case: a handler drops ids it has seen.
type Handler func(context.Context, Event) error

// Receiver returns the handler of a push URL. It passes on only events that are
// signed with secret.
func Receiver(secret string, handle Handler) (http.Handler, error) {
	webhook, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return nil, fmt.Errorf("read signing secret: %w", err)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPushBytes))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if err := webhook.Verify(body, r.Header); err != nil {
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		var event Event
		if err := json.Unmarshal(body, &event); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if err := handle(r.Context(), event); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	}), nil
}

// ReadFeed hands each event of the feed to handle, and acknowledges those that
// it takes. Failures go to onError, unless nil, and reading goes on a second
// later. It returns when ctx ends or the hub refuses the token.
func (c *Client) ReadFeed(ctx context.Context, handle Handler, onError func(error)) error {
	for {
		err := c.readFeedOnce(ctx, handle)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil {
			continue
		}
		if p, ok := errors.AsType[*Problem](err); ok && p.Status == http.StatusUnauthorized {
			return err
		}
		if onError != nil {
			onError(err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(feedRetry):
		}
	}
}

func (c *Client) readFeedOnce(ctx context.Context, handle Handler) error {
	events, err := c.Feed(ctx, feedWait)
	if err != nil {
		return err
	}
	var taken []string
	var failures error
	for _, event := range events {
		if err := handle(ctx, event); err != nil {
			failures = errors.Join(failures, fmt.Errorf("handle event %s: %w", event.ID, err))
			continue
		}
		taken = append(taken, event.ID)
	}
	if len(taken) > 0 {
		failures = errors.Join(failures, c.Ack(ctx, taken...))
	}
	return failures
}
