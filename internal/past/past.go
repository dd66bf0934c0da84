// Package past gives the demo and the benchmark a history. The API cannot place
// an order in the past, so this goes to the state machine directly, with the clock set back.
package past

import (
	"math/rand/v2"
	"time"

	"orderhub/internal/db"
	"orderhub/order"
)

// Relive places the order in body at a past time, and takes it through its
// life in the next ten minutes. One in 25 is cancelled unpaid.
func Relive(tx *db.Tx, orders *order.Service, at time.Time, appID string, body []byte) error {
	draft, err := orders.Currency().ParseDraft(body)
	if err != nil {
		return err
	}
	tx.Now = at.UTC().Truncate(time.Millisecond)
	placed, err := orders.PlaceIn(tx, appID, draft)
	if err != nil {
		return err
	}
	o := placed.Order
	app, shop := order.Actor{Role: order.RoleApp, ID: appID}, order.Actor{Role: order.RoleStore, ID: o.Store}
	step := func(by order.Actor, within time.Duration, command order.Command) {
		if err == nil {
			tx.Now = tx.Now.Add(within/3 + rand.N(within*2/3)).Truncate(time.Millisecond)
			_, err = orders.ExecuteIn(tx, by, o.ID, command)
		}
	}
	if rand.IntN(25) == 0 {
		step(app, 2*time.Minute, order.Cancel{Reason: "The customer changed their mind"})
		return err
	}
	step(app, 30*time.Second, order.Pay{ID: "wx-4200-" + o.ID, Amount: o.Total})
	step(shop, 30*time.Second, order.Report{From: order.Paid, To: order.Accepted})
	step(shop, 6*time.Minute, order.Report{From: order.Accepted, To: order.Ready})
	step(shop, 3*time.Minute, order.Report{From: order.Ready, To: order.Completed})
	return err
}
