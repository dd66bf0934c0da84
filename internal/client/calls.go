package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// fields is a request body of a few strings.
type fields map[string]string

// resource is the path of one member of a collection, such as an order.
func resource(collection, id string) string {
	return "/v1/" + collection + "/" + url.PathEscape(id)
}

func (c *Client) post(ctx context.Context, path string, body any) error {
	_, err := c.Do(ctx, http.MethodPost, path, body, nil)
	return err
}

func (c *Client) command(ctx context.Context, orderID, verb string, body any) (Outcome, error) {
	var out Outcome
	status, err := c.Do(ctx, http.MethodPost, resource("orders", orderID)+"/"+verb, body, &out)
	out.Status = status
	return out, err
}

// Ready returns nil when the hub is ready to take orders.
func (c *Client) Ready(ctx context.Context) error {
	_, err := c.Do(ctx, http.MethodGet, "/readyz", nil, nil)
	return err
}

// PutStore creates or updates a store. Only a new one comes with credentials.
func (c *Client) PutStore(ctx context.Context, id string, s StoreSettings) (Store, error) {
	return Call[Store](ctx, c, http.MethodPut, resource("stores", id), s)
}

// PutApp creates or updates an app. Only a new one comes with credentials.
func (c *Client) PutApp(ctx context.Context, id string, s AppSettings) (App, error) {
	return Call[App](ctx, c, http.MethodPut, resource("apps", id), s)
}

// RotateStore gives a store new credentials; the old ones last for overlap.
func (c *Client) RotateStore(ctx context.Context, id string, overlap time.Duration) (Credentials, error) {
	return Call[Credentials](ctx, c, http.MethodPost, resource("stores", id)+"/rotate", fields{"overlap": overlap.String()})
}

// RotateApp gives an app new credentials; the old ones last for overlap.
func (c *Client) RotateApp(ctx context.Context, id string, overlap time.Duration) (Credentials, error) {
	return Call[Credentials](ctx, c, http.MethodPost, resource("apps", id)+"/rotate", fields{"overlap": overlap.String()})
}

// Store reads one store.
func (c *Client) Store(ctx context.Context, id string) (Store, error) {
	return Call[Store](ctx, c, http.MethodGet, resource("stores", id), nil)
}

// Stores lists every store that the token may see: for a store, itself.
func (c *Client) Stores(ctx context.Context) ([]Store, error) {
	return All[Store](ctx, c, "/v1/stores", nil)
}

// Pause stops a store taking unpaid orders for d or, if d is 0, until Resume.
func (c *Client) Pause(ctx context.Context, store string, d time.Duration, reason string) error {
	body := fields{"reason": reason}
	if d != 0 {
		body["for"] = d.String()
	}
	return c.post(ctx, resource("stores", store)+"/pause", body)
}

// Resume ends a store's pause.
func (c *Client) Resume(ctx context.Context, store string) error {
	return c.post(ctx, resource("stores", store)+"/resume", fields{})
}

// Trouble reports a problem in the store, such as a printer out of paper.
// An empty problem clears it.
func (c *Client) Trouble(ctx context.Context, store, problem string) error {
	return c.post(ctx, resource("stores", store)+"/trouble", fields{"problem": problem})
}

// Place places an order. The outcome is Applied for a new order (201) and
// Duplicate for a repeat (200).
func (c *Client) Place(ctx context.Context, o NewOrder) (Outcome, error) {
	var out Outcome
	var err error
	out.Status, err = c.Do(ctx, http.MethodPost, "/v1/orders", o, &out.Order)
	switch out.Status {
	case http.StatusCreated:
		out.Result = Applied
	case http.StatusOK:
		out.Result = Duplicate
	}
	return out, err
}

// Order reads one order.
func (c *Client) Order(ctx context.Context, id string) (Order, error) {
	return Call[Order](ctx, c, http.MethodGet, resource("orders", id), nil)
}

// Orders lists every order that matches filter (store, status, day, q), newest first.
func (c *Client) Orders(ctx context.Context, filter url.Values) ([]Order, error) {
	return All[Order](ctx, c, "/v1/orders", filter)
}

// History reads an order's timeline, oldest first.
func (c *Client) History(ctx context.Context, id string) ([]HistoryEntry, error) {
	page, err := Call[Page[HistoryEntry]](ctx, c, http.MethodGet, resource("orders", id)+"/history", nil)
	return page.Items, err
}

// Pay reports a payment for an order.
func (c *Client) Pay(ctx context.Context, orderID string, p NewPayment) (Outcome, error) {
	return c.command(ctx, orderID, "payments", p)
}

// Report reports a change of an order's status.
func (c *Client) Report(ctx context.Context, orderID string, r Report) (Outcome, error) {
	return c.command(ctx, orderID, "status", r)
}

// Cancel cancels an order.
func (c *Client) Cancel(ctx context.Context, orderID, reason string) (Outcome, error) {
	return c.command(ctx, orderID, "cancel", fields{"reason": reason})
}

// Refund records that part of an order's payment is owed back.
func (c *Client) Refund(ctx context.Context, orderID string, r NewRefund) (Outcome, error) {
	return c.command(ctx, orderID, "refunds", r)
}

// Reprint sends an order to its store's printer again. Calls with the same
// reprintID count as one; without an id, each call counts.
func (c *Client) Reprint(ctx context.Context, orderID, reprintID string) (Outcome, error) {
	body := fields{}
	if reprintID != "" {
		body["id"] = reprintID
	}
	return c.command(ctx, orderID, "reprint", body)
}

// Refunds lists the refunds that are "due" or "settled" or, if status is empty, all.
func (c *Client) Refunds(ctx context.Context, status string) ([]Refund, error) {
	filter := url.Values{}
	if status != "" {
		filter.Set("status", status)
	}
	return All[Refund](ctx, c, "/v1/refunds", filter)
}

// SettleRefund marks a refund as paid back.
func (c *Client) SettleRefund(ctx context.Context, id, reference string) error {
	return c.post(ctx, resource("refunds", id)+"/settle", fields{"reference": reference})
}

// DeadLetters lists the open dead letters.
func (c *Client) DeadLetters(ctx context.Context) ([]DeadLetter, error) {
	return All[DeadLetter](ctx, c, "/v1/dead-letters", nil)
}

// Replay tries a dead letter's message again.
func (c *Client) Replay(ctx context.Context, deadLetterID string) error {
	return c.post(ctx, resource("dead-letters", deadLetterID)+"/replay", fields{})
}

// Dismiss closes a dead letter.
func (c *Client) Dismiss(ctx context.Context, deadLetterID string) error {
	return c.post(ctx, resource("dead-letters", deadLetterID)+"/dismiss", fields{})
}

// Feed returns the waiting events, or none once wait has passed.
func (c *Client) Feed(ctx context.Context, wait time.Duration) ([]Event, error) {
	page, err := Call[Page[Event]](ctx, c, http.MethodGet, "/v1/feed?wait="+url.QueryEscape(wait.String()), nil)
	return page.Items, err
}

// Ack settles events read from the feed.
func (c *Client) Ack(ctx context.Context, eventIDs ...string) error {
	return c.post(ctx, "/v1/feed/ack", map[string][]string{"ids": eventIDs})
}
