package bench

import (
	"context"
	"fmt"
	"net/http"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// entrance is one connection over which the app places and pays for orders.
type entrance interface {
	create(id orderID, body []byte) error
	pay(id orderID, body []byte) error
	close()
}

func (r *run) openEntrance(ctx context.Context) (entrance, error) {
	if !r.Queue {
		c, err := dial(ctx, r.target.URL)
		return httpEntrance{c, r.appToken}, err
	}
	nc, err := nats.Connect(r.target.IntakeURL, nats.UserInfo(appID, r.appToken), nats.NoReconnect())
	if err != nil {
		return nil, fmt.Errorf("connect to the queue entrance: %w", err)
	}
	js, err := jetstream.New(nc)
	if err != nil {
		nc.Close()
		return nil, err
	}
	return &queueEntrance{ctx: ctx, js: js}, nil
}

type httpEntrance struct {
	*conn
	token string
}

func (e httpEntrance) create(_ orderID, body []byte) error {
	_, err := e.call(http.MethodPost, "/v1/orders", e.token, body, "201")
	return err
}

func (e httpEntrance) pay(id orderID, body []byte) error {
	_, err := e.call(http.MethodPost, "/v1/orders/"+id.String()+"/payments", e.token, body, "200")
	return err
}

type queueEntrance struct {
	ctx     context.Context
	js      jetstream.JetStream
	message []byte
}

func (e *queueEntrance) create(id orderID, body []byte) error { return e.publish("create", id, body) }
func (e *queueEntrance) pay(id orderID, body []byte) error    { return e.publish("pay", id, body) }
func (e *queueEntrance) close()                               { e.js.Conn().Close() }

func (e *queueEntrance) publish(op string, id orderID, body []byte) error {
	e.message = append(append(concat(e.message[:0], `{"op":"`, op, `","data":`), body...), '}')
	if _, err := e.js.Publish(e.ctx, "orders."+appID+"."+id.String(), e.message); err != nil {
		return fmt.Errorf("publish %s of order %s: %w", op, id, err)
	}
	return nil
}
