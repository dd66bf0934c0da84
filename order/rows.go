package order

import (
	"database/sql"
	_ "embed"
	"errors"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"orderhub/internal/db"
)

// Schema creates this package's tables.
//
//go:embed schema.sql
var Schema string

const selectOrder = `SELECT seq, id, app, store, total, created_at, pay_by, day, pickup_number, paid_at, status, furthest,
	version, since, deadline, marks, cancel_reason, limits, content, (SELECT max(line) FROM history WHERE order_seq = seq)
	FROM orders JOIN order_contents USING (seq) `

// readOrder returns the order that a query from selectOrder finds, or nil.
func (s *Service) readOrder(r *db.Reader, row db.Row) (*Order, error) {
	o := &Order{Currency: s.currency}
	var limits []byte
	err := row.Scan(&o.seq, &o.ID, &o.App, &o.Store, (*int64)(&o.Total), db.Time(&o.CreatedAt), db.Time(&o.PayBy), (*int64)(&o.Day),
		&o.PickupNumber, db.Time(&o.PaidAt), (*int64)(&o.Status), (*int64)(&o.Furthest), &o.Version, db.Time(&o.Since),
		db.Time(&o.Deadline), &o.Marks, &o.CancelReason, &limits, &o.content, &o.lines)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err == nil && len(limits) > 0 {
		err = json.Unmarshal(limits, &o.Limits)
	}
	if err == nil && o.Is(hasPayments) {
		o.Payments, err = readPayments(r, o)
	}
	if err == nil && o.Is(hasRefunds) {
		o.Refunds, err = s.readRefunds(r, o)
	}
	return o, err
}

func (s *Service) readByID(r *db.Reader, id string) (*Order, error) {
	return s.readOrder(r, r.Get(selectOrder+"WHERE id = ?", id))
}

// readPayments also finds those that wait for an order that does not exist.
func readPayments(r *db.Reader, o *Order) ([]Payment, error) {
	return db.All(r, func(row db.Row) (p Payment, err error) {
		err = row.Scan(&p.ID, (*int64)(&p.Amount), db.Time(&p.PaidAt), (*string)(&p.Result))
		return p, err
	}, "SELECT id, amount, paid_at, result FROM payments WHERE order_seq = ? AND order_id = ? AND app = ? ORDER BY seq", o.seq, o.ID, o.App)
}

const selectRefund = "SELECT seq, id, app, order_id, payment, amount, reason, created_at, settled_at, reference FROM refunds "

func (s *Service) scanRefund(row db.Row) (r Refund, err error) {
	r.Currency = s.currency
	err = row.Scan(&r.seq, &r.ID, &r.App, &r.Order, &r.Payment, &r.Amount, &r.Reason, db.Time(&r.CreatedAt), db.Time(&r.SettledAt), &r.Reference)
	return r, err
}

func (s *Service) readRefunds(r *db.Reader, o *Order) ([]Refund, error) {
	return db.All(r, s.scanRefund, selectRefund+"WHERE order_seq = ? AND order_id = ? AND app = ? ORDER BY seq", o.seq, o.ID, o.App)
}

const phoneTail = 4

func digitsOf(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
}

// tailOf is what a phone number is indexed by, and NULL for one that is too short.
func tailOf(digits string) sql.NullInt64 {
	tail, err := strconv.ParseInt(digits[max(0, len(digits)-phoneTail):], 10, 64)
	return sql.NullInt64{Int64: tail, Valid: err == nil && len(digits) >= phoneTail}
}

// insertOrder gives the order its row number.
func insertOrder(tx *db.Tx, o *Order, phone string) (err error) {
	phone = digitsOf(phone)
	o.seq, err = tx.Insert(`INSERT INTO orders (id, app, store, total, phone_tail, created_at, pay_by, day, status, furthest,
		version, since, deadline, marks) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		o.ID, o.App, o.Store, int64(o.Total), tailOf(phone), db.Millis(o.CreatedAt), db.Millis(o.PayBy), int64(o.Day),
		int64(o.Status), int64(o.Furthest), int64(o.Version), db.Millis(o.Since), db.Millis(o.Deadline), int64(o.Marks))
	if err != nil {
		return err
	}
	var limits []byte
	if o.Limits != (Limits{}) {
		if limits, err = json.Marshal(o.Limits); err != nil {
			return err
		}
	}
	return tx.Exec("INSERT INTO order_contents VALUES (?, ?, ?, ?)", o.seq, phone, string(limits), string(o.content))
}

// updateOrder writes what a step changed. SQLite rewrites the index of every
// column that a statement names, so each statement names no more than it must.
func updateOrder(tx *db.Tx, before, o *Order) error {
	if o.Day != before.Day {
		if err := tx.Exec("UPDATE orders SET day = ? WHERE seq = ?", int64(o.Day), o.seq); err != nil {
			return err
		}
	}
	version, since, deadline, marks := int64(o.Version), db.Millis(o.Since), db.Millis(o.Deadline), int64(o.Marks)
	switch {
	case o.PickupNumber != before.PickupNumber:
		return tx.Exec(`UPDATE orders SET pickup_number = ?, paid_at = ?, status = ?, furthest = ?, version = ?, since = ?,
			deadline = ?, marks = ? WHERE seq = ?`,
			int64(o.PickupNumber), db.Millis(o.PaidAt), int64(o.Status), int64(o.Furthest), version, since, deadline, marks, o.seq)
	case o.Status != before.Status:
		return tx.Exec("UPDATE orders SET cancel_reason = ?, status = ?, furthest = ?, version = ?, since = ?, deadline = ?, marks = ? WHERE seq = ?",
			o.CancelReason, int64(o.Status), int64(o.Furthest), version, since, deadline, marks, o.seq)
	case !o.Deadline.Equal(before.Deadline) || !o.Since.Equal(before.Since):
		return tx.Exec("UPDATE orders SET version = ?, since = ?, deadline = ?, marks = ? WHERE seq = ?", version, since, deadline, marks, o.seq)
	case o.Version != before.Version || o.Marks != before.Marks:
		return tx.Exec("UPDATE orders SET version = ?, marks = ? WHERE seq = ?", version, marks, o.seq)
	}
	return nil
}

// updateMoney writes the payments and refunds that a step added or settled.
// The ids that other orders have used show only here.
func updateMoney(tx *db.Tx, before, o *Order) error {
	for _, p := range o.Payments[len(before.Payments):] {
		o.Marks |= hasPayments
		if err := insertPayment(tx, o, p); err != nil {
			return err
		}
	}
	for i, r := range o.Refunds {
		o.Marks |= hasRefunds
		var err error
		switch {
		case i >= len(before.Refunds):
			err = insertRefund(tx, o, r)
		case r.Due() != before.Refunds[i].Due():
			err = tx.Exec("UPDATE refunds SET settled_at = ?, reference = ? WHERE id = ?", db.Millis(r.SettledAt), r.Reference, r.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func insertPayment(tx *db.Tx, o *Order, p Payment) error {
	added, err := tx.Update(`INSERT INTO payments (id, app, order_id, order_seq, amount, paid_at, result) VALUES (?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT DO NOTHING`, p.ID, o.App, o.ID, o.seq, int64(p.Amount), db.Millis(p.PaidAt), string(p.Result))
	if err == nil && added == 0 {
		return paymentConflict(p.ID)
	}
	return err
}

func insertRefund(tx *db.Tx, o *Order, r Refund) error {
	added, err := tx.Update(`INSERT INTO refunds (id, app, order_id, order_seq, payment, amount, reason, created_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING`,
		r.ID, o.App, o.ID, o.seq, r.Payment, int64(r.Amount), r.Reason, db.Millis(r.CreatedAt))
	if err == nil && added == 0 {
		return refundConflict(r.ID)
	}
	return err
}
