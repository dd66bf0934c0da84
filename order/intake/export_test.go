package intake

import (
	"log/slog"

	"orderhub/internal/db"
	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/order"
)

// Handler returns a function that handles a message as if it had come from the stream.
func Handler(out *outbox.Outbox, parties *party.Registry, orders *order.Service) func(tx *db.Tx, subject string, data []byte) error {
	s := &Service{outbox: out, parties: parties, orders: orders, log: slog.New(slog.DiscardHandler)}
	return func(tx *db.Tx, subject string, data []byte) error {
		return s.handle(tx, parse(orders.Currency(), subject, data))
	}
}
