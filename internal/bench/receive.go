package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"orderhub/internal/client"
)

// inspectEvery is how many of a connection's pushes share one full check, of
// signature and content. The others are only searched for the order's id.
const inspectEvery = 64

var pushTaken = []byte("HTTP/1.1 204 No Content\r\n\r\n")

func (r *run) acceptPushes(ctx context.Context, listener net.Listener) {
	for {
		raw, err := listener.Accept()
		if err != nil {
			r.fail(fmt.Errorf("receive pushes: %w", err))
			return
		}
		go func() {
			c := newConn(ctx, raw)
			defer c.close()
			if err := r.servePushes(ctx, c); err != nil {
				r.fail(err)
			}
		}()
	}
}

// servePushes returns nil when the connection breaks: the server may close it
// at any time, and has to push again what was not answered.
func (r *run) servePushes(ctx context.Context, c *conn) error {
	for n := 0; c.read() == nil; n++ {
		store, err := strconv.Atoi(string(bytes.TrimPrefix(c.secondWord(), []byte("/"))))
		if err != nil || store < 0 || store >= len(r.stores) {
			return fmt.Errorf("a push went to %q, which is no store's path", c.secondWord())
		}
		if store >= r.Stores {
			// Every other offline store hangs; the rest drop the connection.
			if (store-r.Stores)%2 == 0 {
				_, _ = io.Copy(io.Discard, c.in)
			}
			return nil
		}
		_, _ = c.Write(pushTaken)
		id, ok := findOrderID(c.body)
		if !ok || !bytes.Contains(c.body, []byte(`"order.paid"`)) {
			continue
		}
		first, err := r.receive(ctx, store, id, c.header(standardwebhooks.HeaderWebhookID))
		if first && n%inspectEvery == 0 {
			err = r.inspect(c, store, id)
		}
		if err != nil {
			return fmt.Errorf("push of order %s: %w", id, err)
		}
	}
	return nil
}

func findOrderID(body []byte) (id orderID, ok bool) {
	at := bytes.Index(body, []byte(`"`+orderPrefix))
	return id, at >= 0 && copy(id[:], body[at+1:]) == len(id)
}

func (r *run) inspect(c *conn, store int, id orderID) error {
	header := http.Header{}
	for _, name := range []string{
		standardwebhooks.HeaderWebhookID, standardwebhooks.HeaderWebhookTimestamp, standardwebhooks.HeaderWebhookSignature,
	} {
		header.Set(name, string(c.header(name)))
	}
	if err := r.stores[store].webhook.Verify(c.body, header); err != nil {
		return err
	}
	var event client.Event
	if err := json.Unmarshal(c.body, &event); err != nil {
		return err
	}
	if o := event.Data; event.ID != header.Get(standardwebhooks.HeaderWebhookID) ||
		o.ID != id.String() || o.PickupNumber == 0 || len(o.Items) == 0 {
		return fmt.Errorf("it is not the whole order: %s", c.body)
	}
	return nil
}

// readFeed is the one device that reads a store's feed. It returns only with an error.
func (r *run) readFeed(ctx context.Context, store int) error {
	c, err := dial(ctx, r.target.URL)
	if err != nil {
		return err
	}
	defer c.close()
	token := r.stores[store].token
	for {
		body, err := c.call(http.MethodGet, "/v1/feed?wait=25s", token, nil, "200")
		if err != nil {
			return err
		}
		var page client.Page[struct {
			ID, Type string
			Data     struct{ ID string }
		}]
		if err := json.Unmarshal(body, &page); err != nil {
			return fmt.Errorf("read the feed: %w", err)
		}
		if len(page.Items) == 0 {
			continue
		}
		ack := []byte(`{"ids":[`)
		for _, event := range page.Items {
			ack = append(strconv.AppendQuote(ack, event.ID), ',')
			if event.Type != "order.paid" {
				continue
			}
			var id orderID
			copy(id[:], event.Data.ID)
			if _, err := r.receive(ctx, store, id, []byte(event.ID)); err != nil {
				return fmt.Errorf("order %s in the feed: %w", id, err)
			}
		}
		if _, err := c.call(http.MethodPost, "/v1/feed/ack", token, append(ack[:len(ack)-1], "]}"...), "200"); err != nil {
			return err
		}
	}
}

// receive hands an order to the stores' connections, the first time it comes.
func (r *run) receive(ctx context.Context, store int, id orderID, eventID []byte) (first bool, err error) {
	a, first, err := r.ledger.arrive(id, store, eventID)
	if first {
		send(ctx, r.arrived, a)
	}
	return first, err
}
