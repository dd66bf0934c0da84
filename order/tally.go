package order

import (
	"context"

	"orderhub/internal/db"
)

// Tally is how much is unfinished just now.
type Tally struct {
	// Open counts the orders in each open status, by its name.
	Open       map[string]int `json:"open"`
	RefundsDue int            `json:"refunds_due"`
	Frozen     int            `json:"frozen"`
}

// Tally reads only what is unfinished, so its cost does not grow with the history.
func (s *Service) Tally(ctx context.Context) (Tally, error) {
	t := Tally{Open: map[string]int{}}
	err := s.db.Read(ctx, func(r *db.Reader) error {
		for status := Unpaid; status.Open(); status++ {
			var count int
			if err := r.Get("SELECT count(*) FROM orders WHERE status = ?", status).Scan(&count); err != nil {
				return err
			}
			t.Open[status.String()] = count
		}
		return r.Get("SELECT (SELECT count(*) FROM refunds INDEXED BY refunds_due WHERE settled_at = 0), (SELECT count(*) FROM frozen)").
			Scan(&t.RefundsDue, &t.Frozen)
	})
	return t, err
}
