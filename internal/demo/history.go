package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/go-json-experiment/json"

	"orderhub/internal/client"
	"orderhub/internal/db"
	"orderhub/internal/hub"
	"orderhub/order"
)

// busyness is a tea shop's orders in each hour of the day, for all stores together.
var busyness = [24]int{4, 3, 2, 2, 2, 3, 5, 10, 22, 26, 24, 38, 58, 52, 40, 46, 42, 36, 40, 34, 26, 18, 10, 6}

// seedHistory gives the hub a day of past trade. The API cannot place an order
// in the past, so this alone goes to the state machine directly, with the clock set back.
func seedHistory(ctx context.Context, h *hub.Hub) error {
	zone, err := time.LoadLocation(h.Config.Timezone)
	if err != nil {
		return err
	}
	return <-h.DB.Submit(ctx, func(tx *db.Tx) error {
		end := tx.Now.Add(-10 * time.Minute)
		for n, at := 1, end.Add(-24*time.Hour); at.Before(end); n++ {
			tx.Now = at.Truncate(time.Millisecond)
			o := someOrder(fmt.Sprintf("B-%d", 1000+n), pick([]string{riverside, riverside, station, station, campus, garden}))
			if err := relive(tx, h.Orders, o); err != nil {
				return err
			}
			at = at.Add(rand.N(2 * time.Hour / time.Duration(busyness[at.In(zone).Hour()])))
		}
		return nil
	})
}

func relive(tx *db.Tx, orders *order.Service, o client.NewOrder) error {
	app, shop := order.Actor{Role: order.RoleApp, ID: "mini-program"}, order.Actor{Role: order.RoleStore, ID: o.Store}
	body, err := json.Marshal(o)
	if err != nil {
		return err
	}
	draft, err := orders.Currency().ParseDraft(body)
	if err != nil {
		return err
	}
	placed, err := orders.PlaceIn(tx, app.ID, draft)
	step := func(by order.Actor, within time.Duration, command order.Command) {
		if err == nil {
			tx.Now = tx.Now.Add(within/3 + rand.N(within*2/3)).Truncate(time.Millisecond)
			_, err = orders.ExecuteIn(tx, by, o.ID, command)
		}
	}
	if err != nil || rand.IntN(25) == 0 {
		step(app, 2*time.Minute, order.Cancel{Reason: "The customer changed their mind"})
		return err
	}
	step(app, 30*time.Second, order.Pay{ID: paymentOf(o).ID, Amount: placed.Order.Total})
	step(shop, 30*time.Second, order.Report{From: order.Paid, To: order.Accepted})
	step(shop, time.Minute, order.Report{From: order.Accepted, To: order.Preparing})
	step(shop, 5*time.Minute, order.Report{From: order.Preparing, To: order.Ready})
	step(shop, 3*time.Minute, order.Report{From: order.Ready, To: order.Completed})
	return err
}
