package agent

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"path/filepath"

	"orderhub/internal/client"
	"orderhub/internal/db"
	"orderhub/store/agent/ticket"
)

var migrations = []string{`
CREATE TABLE orders (
	seq        INTEGER PRIMARY KEY,
	id         TEXT NOT NULL UNIQUE,
	created_at INTEGER NOT NULL,
	version    INTEGER NOT NULL,
	status     TEXT NOT NULL,
	body       BLOB,                       -- only while a job needs it: it names the customer
	queued     INTEGER NOT NULL DEFAULT 0, -- a job has been made for it
	sent       INTEGER NOT NULL DEFAULT 0, -- the kitchen may hold a receipt or label
	accept_due INTEGER NOT NULL DEFAULT 0  -- the hub has yet to hear that its receipt is out
) STRICT;
CREATE INDEX orders_accept_due ON orders (seq) WHERE accept_due;

CREATE TABLE events (
	id       TEXT PRIMARY KEY,
	order_id TEXT NOT NULL REFERENCES orders (id) ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX events_order ON events (order_id);

CREATE TABLE jobs (
	id       INTEGER PRIMARY KEY AUTOINCREMENT,
	order_id TEXT NOT NULL REFERENCES orders (id) ON DELETE CASCADE,
	printer  TEXT NOT NULL,
	kind     TEXT NOT NULL,
	reprint  INTEGER NOT NULL,
	page     INTEGER NOT NULL DEFAULT 0, -- the next to print
	unsure   INTEGER NOT NULL            -- that page may have come out already
) STRICT;
CREATE INDEX jobs_order ON jobs (order_id);
CREATE INDEX jobs_printer ON jobs (printer, id);
`}

// ordersKept is months of a busy shop. Counting orders, not days, keeps a
// wrong clock from making the agent forget what it has printed.
const ordersKept = 50_000

// role is which of a shop's printers a job is for.
type role string

const (
	receipts role = "receipt"
	labels   role = "label"
)

// kind is what a job prints.
type kind string

const (
	receiptJob kind = "receipt"
	labelsJob  kind = "labels"
	slipJob    kind = "cancellation"
)

func (k kind) printer() role {
	if k == labelsJob {
		return labels
	}
	return receipts
}

// job is something still to print, and the page that it has come to.
type job struct {
	id       int64
	kind     kind
	order    client.Order
	page     int
	marks    ticket.Marks
	ticketed bool // a receipt or label of the order has been sent to a printer
}

func (j job) lastPage() bool {
	return j.kind != labelsJob || j.page+1 >= ticket.Cups(j.order)
}

// journal is the agent's durable state, and the rules of what gets printed.
type journal struct {
	db         *db.DB
	lock       io.Closer
	withLabels bool
	keep       int
}

func openJournal(dir string, withLabels bool, log *slog.Logger) (*journal, error) {
	lock, err := db.Lock(dir)
	if err != nil {
		return nil, err
	}
	d, err := db.Open(filepath.Join(dir, "agent.db"), migrations, log)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &journal{db: d, lock: lock, withLabels: withLabels, keep: ordersKept}, nil
}

func (j *journal) close() error {
	return errors.Join(j.db.Close(), j.lock.Close())
}

// savedShop lets the agent print while the hub is away. It is nil on the first run.
func (j *journal) savedShop(ctx context.Context) (s *shop, err error) {
	saved, err := db.Load(ctx, j.db, func(r *db.Reader) (string, error) { return r.Meta("shop") })
	if err == nil && saved != "" {
		err = json.Unmarshal([]byte(saved), &s)
	}
	return s, err
}

func (j *journal) saveShop(s shop) error {
	saved, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return j.db.Write(func(tx *db.Tx) error { return tx.SetMeta("shop", string(saved)) })
}

// record stores events and the jobs that follow from them. Once it returns,
// they may be acknowledged.
func (j *journal) record(events []client.Event) error {
	return j.db.Write(func(tx *db.Tx) error {
		for _, event := range events {
			switch event.Type {
			case "order.paid", "order.cancelled", "order.reprint":
				if err := j.apply(tx, event); err != nil {
					return err
				}
			}
		}
		return tx.Exec(`DELETE FROM orders WHERE seq <= (SELECT max(seq) FROM orders) - ?
			AND NOT accept_due AND id NOT IN (SELECT order_id FROM jobs)`, j.keep)
	})
}

func (j *journal) apply(tx *db.Tx, event client.Event) error {
	o := event.Data
	// The same id with another time of creation is a new order from a hub that
	// was set up afresh, or the same one after a restore. So it prints, marked.
	idReused, err := tx.Update("DELETE FROM orders WHERE id = ? AND created_at != ?", o.ID, db.Millis(o.CreatedAt))
	if err != nil {
		return err
	}
	if err := tx.Exec("INSERT INTO orders (id, created_at, version, status) VALUES (?, ?, 0, '') ON CONFLICT DO NOTHING",
		o.ID, db.Millis(o.CreatedAt)); err != nil {
		return err
	}
	isNew, err := tx.Update("INSERT INTO events VALUES (?, ?) ON CONFLICT DO NOTHING", event.ID, o.ID)
	if err != nil || isNew == 0 {
		return err
	}
	held, err := learn(tx, o)
	if err != nil {
		return err
	}
	marks := ticket.Marks{Reprint: event.Type == "order.reprint", Duplicate: idReused > 0}
	var kinds []kind
	switch {
	case held.status == client.Cancelled:
		if marks.Reprint && !held.justCancelled {
			kinds = []kind{slipJob}
		}
	case marks.Reprint, !held.queued && !made(held.status):
		kinds = []kind{receiptJob}
		if j.withLabels {
			kinds = append(kinds, labelsJob)
		}
	}
	for _, k := range kinds {
		if err := enqueue(tx, o.ID, k, marks); err != nil {
			return err
		}
	}
	return forgetBody(tx, o.ID)
}

// refresh takes in what the hub says of an order that the journal holds.
func (j *journal) refresh(o client.Order) error {
	return j.db.Write(func(tx *db.Tx) error {
		if _, err := learn(tx, o); err != nil {
			return err
		}
		return forgetBody(tx, o.ID)
	})
}

type heldOrder struct {
	status        string
	queued        bool
	justCancelled bool
}

// learn takes in a view of an order unless it is outdated, and withdraws the
// jobs that the order's status has overtaken.
func learn(tx *db.Tx, o client.Order) (held heldOrder, err error) {
	var version int
	if err := tx.Get("SELECT version, status, queued FROM orders WHERE id = ?", o.ID).Scan(&version, &held.status, &held.queued); err != nil {
		return held, err
	}
	// A cancellation is final. It counts even with a lower version, which is
	// how it comes from a hub restored from a backup.
	held.justCancelled = o.Status == client.Cancelled && held.status != client.Cancelled
	current := held.justCancelled || o.Version >= version && (held.status != client.Cancelled || o.Status == client.Cancelled)
	if current {
		version, held.status = o.Version, o.Status
	}
	body, err := json.Marshal(o)
	if err != nil {
		return held, err
	}
	// What was ordered never changes, so an outdated body is better than none.
	if err := tx.Exec("UPDATE orders SET version = ?, status = ?, body = iif(? OR body IS NULL, ?, body) WHERE id = ?",
		version, held.status, current, body, o.ID); err != nil {
		return held, err
	}
	switch {
	case held.justCancelled:
		if err := tx.Exec("DELETE FROM jobs WHERE order_id = ?", o.ID); err != nil {
			return held, err
		}
		return held, enqueue(tx, o.ID, slipJob, ticket.Marks{})
	case made(held.status):
		return held, tx.Exec("DELETE FROM jobs WHERE order_id = ? AND NOT reprint", o.ID)
	}
	return held, nil
}

// made reports whether a first ticket would have the kitchen make an order again.
func made(status string) bool {
	return status == client.Ready || status == client.Completed
}

func enqueue(tx *db.Tx, orderID string, k kind, marks ticket.Marks) error {
	if err := tx.Exec("INSERT INTO jobs (order_id, printer, kind, reprint, unsure) VALUES (?, ?, ?, ?, ?)",
		orderID, k.printer(), k, marks.Reprint, marks.Duplicate); err != nil {
		return err
	}
	return tx.Exec("UPDATE orders SET queued = 1 WHERE id = ?", orderID)
}

func forgetBody(tx *db.Tx, orderID string) error {
	return tx.Exec("UPDATE orders SET body = NULL WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE order_id = ?1)", orderID)
}
