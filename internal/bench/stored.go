package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"time"

	"orderhub/internal/config"
	"orderhub/internal/db"
	"orderhub/internal/hub"
	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/internal/past"
	"orderhub/order"
)

const (
	pastSpan  = 365 * 24 * time.Hour
	pastBatch = 2000
)

// alwaysOpen stands for the stores while the past is written.
type alwaysOpen struct{}

func (alwaysOpen) Unavailable(string) string { return "" }

// storePast writes finished orders into a data folder that no hub has open.
// Only the order module runs, so the past sets no timer and sends no push.
func storePast(ctx context.Context, dataDir string, count, stores int, progress io.Writer) (err error) {
	cfg, log := config.Default(), slog.New(slog.DiscardHandler)
	zone, err := time.LoadLocation(cfg.Timezone)
	if err != nil {
		return err
	}
	d, err := hub.OpenDatabase(dataDir, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	parties := party.New(d, zone, cfg.Delivery.Timeout, log)
	orders, err := order.New(d, outbox.New(d, nil, nil, log), parties, cfg, log)
	if err != nil {
		return err
	}
	orders.SetShops(alwaysOpen{})
	if err := d.Write(orders.Load); err != nil {
		return err
	}
	for i := range stores {
		if _, _, err := parties.Put(party.Store, storeID(i), party.Settings{Name: new(storeID(i))}); err != nil {
			return err
		}
	}

	first, gap := time.Now().Add(-pastSpan-time.Hour), pastSpan/time.Duration(count)
	for done := 0; done < count && err == nil; done += pastBatch {
		if done%(50*pastBatch) == 0 {
			_, _ = fmt.Fprintf(progress, "storing past orders: %d of %d\n", done, count)
		}
		err = errors.Join(ctx.Err(), d.Write(func(tx *db.Tx) error {
			for n := done; n < min(done+pastBatch, count); n++ {
				p := newPlan(completes, rand.IntN(stores))
				if err := past.Relive(tx, orders, first.Add(time.Duration(n)*gap), appID, p.appendOrder(nil, storeID(p.store))); err != nil {
					return err
				}
			}
			return nil
		}))
	}
	return err
}
