package order

import (
	"database/sql"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"orderhub/internal/db"
	"orderhub/internal/party"
)

func TestReportsNeitherScanNorSortATable(t *testing.T) {
	t.Parallel()
	log := slog.New(slog.DiscardHandler)
	d, err := db.Open(filepath.Join(t.TempDir(), "test.db"), []string{Schema}, log)
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	s := &Service{parties: party.New(d, time.UTC, time.Second, log)}
	refuse := func(forbidden []string, query string, args ...any) {
		t.Helper()
		plan, err := db.Load(t.Context(), d, func(r *db.Reader) ([]string, error) {
			return db.All(r, func(row db.Row) (step string, err error) {
				err = row.Scan(new(int), new(int), new(int), &step)
				return step, err
			}, "EXPLAIN QUERY PLAN "+query, args...)
		})
		if err != nil {
			t.Fatal(err)
		}
		for _, step := range plan {
			for _, word := range forbidden {
				if strings.Contains(step, word) && !strings.HasPrefix(step, "SCAN step") {
					t.Errorf("%s\nhas the step %s", query, step)
				}
			}
		}
	}
	check := func(places, query string, args []any) {
		refuse([]string{"SCAN", "TEMP B-TREE"}, places, 0, 0, 0, 0)
		refuse([]string{"SCAN", "AUTOMATIC"}, query, append(args, sql.Named("rows", "[]"))...)
	}
	e := Export{From: 20270104, To: 20270104}
	for _, w := range []*walk[orderLine]{s.orderWalk(e), s.strayWalk(e)} {
		check(w.places(), w.query, w.args)
	}
	payments, refunds := s.moneyWalks(e)
	check(payments.places(), payments.query, payments.args)
	check(refunds.places(), refunds.query, refunds.args)
}
