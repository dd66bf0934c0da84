package intake_test

import (
	"errors"
	"fmt"
	"testing"

	"orderhub/internal/db"
	"orderhub/internal/hubtest"
	"orderhub/order/intake"
)

// rows counts what a message can leave behind.
type rows struct{ orders, payments, refunds, deadLetters, messages, history int }

func countRows(tx *db.Tx) (r rows, err error) {
	err = tx.Get(`SELECT (SELECT count(*) FROM orders), (SELECT count(*) FROM payments), (SELECT count(*) FROM refunds),
		(SELECT count(*) FROM dead_letters), (SELECT count(*) FROM messages), (SELECT count(*) FROM history)`).
		Scan(&r.orders, &r.payments, &r.refunds, &r.deadLetters, &r.messages, &r.history)
	return r, err
}

// FuzzQueueMessage holds that no message fails its transaction, which would stop the reading
// for good, that none vanishes, that a refused one buys nothing, and that a repeat changes nothing.
func FuzzQueueMessage(f *testing.F) {
	hq := hubtest.Start(f, "log.level: error", "orders.pay_within: 24h", "orders.accept_within: 24h")
	hq.PullStore("riverside")
	hq.App("mini").PlaceUnpaid("open", "riverside")
	hq.App("kiosk").PlaceUnpaid("taken", "riverside")
	h := hq.Hub
	handle := intake.Handler(h.Outbox, h.Parties, h.Orders)

	for _, id := range []string{"new", "open", "taken", "*"} {
		tea := hubtest.PaidTea(id, "riverside")
		for _, message := range []string{
			hubtest.Envelope("create", tea), hubtest.Envelope("pay", tea.Payment), `{"op": "cancel", "data": {"reason": "r"}}`,
			`{"op": "PAY", "id": 7, "amount": 1.50, "paid_at": "2027-01-04T12:30:00+08:00"}`,
			"\ufeff" + `{"op": "pay", "data": {"id": "p", "id": "q", "amount": "18", "limits": {"max_age": "1s"}}}`, "\xff", "",
		} {
			f.Add("mini."+id, []byte(message))
		}
	}
	f.Add("stranger.new", []byte(hubtest.Envelope("pay", hubtest.PaymentFor("new"))))
	f.Add("\xff.\x00", []byte(hubtest.Envelope("pay", hubtest.PaymentFor("new"))))

	undo := errors.New("undo, so that each input meets the same hub")
	f.Fuzz(func(t *testing.T, subject string, data []byte) {
		var before, once, twice rows
		err := h.DB.Write(func(tx *db.Tx) (err error) {
			for _, counted := range []*rows{&before, &once, &twice} {
				if counted != &before {
					if err := handle(tx, "orders."+subject, data); err != nil {
						return fmt.Errorf("handle: %w", err)
					}
				}
				if *counted, err = countRows(tx); err != nil {
					return err
				}
			}
			return undo
		})
		if !errors.Is(err, undo) {
			t.Fatal(err)
		}
		hubtest.Equal(t, "it left no trace", once == before, false)
		if once.deadLetters > before.deadLetters {
			hubtest.Equal(t, "orders after a refusal", once.orders, before.orders)
			hubtest.Equal(t, "refunds after a refusal", once.refunds-before.refunds, once.payments-before.payments)
		}
		twice.history = once.history // a repeat is noted there
		hubtest.Equal(t, "after a repeat", twice, once)
	})
}
