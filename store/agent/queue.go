package agent

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"orderhub/internal/client"
	"orderhub/internal/db"
)

// errNoJob means that there is no job, or that the one asked for was withdrawn.
var errNoJob = errors.New("no job")

const selectJob = `SELECT jobs.id, kind, page, reprint, unsure, sent, status, body
	FROM jobs JOIN orders ON orders.id = order_id `

func scanJob(row db.Row) (j job, err error) {
	var status string
	var body []byte
	err = row.Scan(&j.id, &j.kind, &j.page, &j.marks.Reprint, &j.marks.Duplicate, &j.ticketed, &status, &body)
	if errors.Is(err, sql.ErrNoRows) {
		return j, errNoJob
	}
	if err == nil {
		err = json.Unmarshal(body, &j.order)
	}
	j.order.Status = status
	return j, err
}

// oldest returns the job that has waited longest for a printer.
func (j *journal) oldest(ctx context.Context, printer role) (job, error) {
	return db.Load(ctx, j.db, func(r *db.Reader) (job, error) {
		return scanJob(r.Get(selectJob+"WHERE printer = ? ORDER BY jobs.id LIMIT 1", printer))
	})
}

// beginPage returns a job as it now stands, having put on disk that its page
// is about to be sent. Whatever goes wrong before finishPage, a power cut
// included, the next attempt is therefore marked as a possible duplicate.
func (j *journal) beginPage(id int64) (begun job, err error) {
	err = j.db.Write(func(tx *db.Tx) (err error) {
		if begun, err = scanJob(tx.Get(selectJob+"WHERE jobs.id = ?", id)); err != nil {
			return err
		}
		if err := tx.Exec("UPDATE jobs SET unsure = 1 WHERE id = ?", id); err != nil || begun.kind == slipJob {
			return err
		}
		return tx.Exec("UPDATE orders SET sent = 1 WHERE id = ?", begun.order.ID)
	})
	return begun, err
}

// finishPage records that the page from beginPage is out.
func (j *journal) finishPage(out job) error {
	return j.db.Write(func(tx *db.Tx) error {
		if !out.lastPage() {
			return tx.Exec("UPDATE jobs SET page = ?, unsure = 0 WHERE id = ?", out.page+1, out.id)
		}
		if err := tx.Exec("DELETE FROM jobs WHERE id = ?", out.id); err != nil {
			return err
		}
		if out.kind == receiptJob {
			if err := tx.Exec("UPDATE orders SET accept_due = 1 WHERE id = ? AND status = ?", out.order.ID, client.Paid); err != nil {
				return err
			}
		}
		return forgetBody(tx, out.order.ID)
	})
}

// acceptsDue lists the orders whose receipt is out without the hub knowing.
func (j *journal) acceptsDue(ctx context.Context) ([]string, error) {
	return db.Load(ctx, j.db, func(r *db.Reader) ([]string, error) {
		return db.All(r, db.Column[string], "SELECT id FROM orders WHERE accept_due ORDER BY seq")
	})
}

func (j *journal) acceptReported(orderID string) error {
	return j.db.Write(func(tx *db.Tx) error {
		return tx.Exec("UPDATE orders SET accept_due = 0 WHERE id = ?", orderID)
	})
}
