package order

import (
	"orderhub/internal/db"
	"orderhub/internal/party"
)

type lastNumber struct {
	day    Day
	number int
}

// countTrade gives a newly paid order its business day and pickup number, and keeps the running sums.
func (s *Service) countTrade(tx *db.Tx, before, o *Order) error {
	paid, ready := o.WasPaid() && !before.WasPaid(), o.Status == Ready && before.Status != Ready
	if !paid && !ready {
		return nil
	}
	local := tx.Now.In(s.parties.Get(party.Store, o.Store).Location)
	const add = `INSERT INTO trade VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET paid = paid + excluded.paid,
		takings = takings + excluded.takings, ready = ready + excluded.ready, ready_ms = ready_ms + excluded.ready_ms`
	if ready {
		return tx.Exec(add, int64(o.Day), o.Store, local.Hour(), 0, 0, 1, max(0, tx.Now.Sub(o.PaidAt).Milliseconds()))
	}

	o.Day = BusinessDay(local, s.rules.DayStarts)
	last := s.numbers[o.Store]
	if last.day != o.Day {
		err := tx.Get("SELECT coalesce(sum(paid), 0) FROM trade WHERE day = ? AND store = ?", o.Day, o.Store).Scan(&last.number)
		if err != nil {
			return err
		}
	}
	o.PickupNumber = last.number + 1
	s.numbers[o.Store] = lastNumber{o.Day, o.PickupNumber}
	tx.OnRollback(func() { delete(s.numbers, o.Store) })
	return tx.Exec(add, int64(o.Day), o.Store, local.Hour(), 1, int64(o.Total), 0, 0)
}
