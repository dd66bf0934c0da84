package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/go-json-experiment/json"

	"orderhub/internal/db"
	"orderhub/internal/hub"
	"orderhub/internal/past"
)

// busyness is a tea shop's orders in each hour of the day, for all stores together.
var busyness = [24]int{4, 3, 2, 2, 2, 3, 5, 10, 22, 26, 24, 38, 58, 52, 40, 46, 42, 36, 40, 34, 26, 18, 10, 6}

// seedHistory gives the hub two days of past trade.
func seedHistory(ctx context.Context, h *hub.Hub) error {
	zone, err := time.LoadLocation(h.Config.Timezone)
	if err != nil {
		return err
	}
	return <-h.DB.Submit(ctx, func(tx *db.Tx) error {
		end := tx.Now.Add(-10 * time.Minute)
		for n, at := 1, end.Add(-48*time.Hour); at.Before(end); n++ {
			o := someOrder(fmt.Sprintf("B-%d", 1000+n), pick([]string{riverside, riverside, station, station, campus, garden}))
			body, err := json.Marshal(o)
			if err != nil {
				return err
			}
			if err := past.Relive(tx, h.Orders, at, "mini-program", body); err != nil {
				return err
			}
			at = at.Add(rand.N(2 * time.Hour / time.Duration(busyness[at.In(zone).Hour()])))
		}
		return nil
	})
}
