package order

import (
	"context"
	"log/slog"
	"time"

	"orderhub/internal/db"
)

// Kind is the kind of an entry in an order's history.
type Kind string

// The kinds of entry, and what each has in Ref.
const (
	KindCreated         Kind = "created"
	KindStatus          Kind = "status"           // the payment's id; auto_accept or uncollected if the hub moved it
	KindReached         Kind = "reached"          // the type of the event that its store took; "" if a report showed that it has the order
	KindRepeat          Kind = "repeat"           // create, cancel, "from>to", or payment:, refund:, settle: or reprint: and an id
	KindHeld            Kind = "held"             // "from>to", cancel, or payment: and an id
	KindConflict        Kind = "conflict"         // "from>to" or cancel
	KindPaymentReturned Kind = "payment_returned" // the payment's id
	KindRefundDue       Kind = "refund_due"       // the refund's id
	KindRefundSettled   Kind = "refund_settled"   // the refund's id
	KindReprint         Kind = "reprint"          // the reprint's id
	KindDelivered       Kind = "delivered"        // the event's type; the actor is its receiver
	KindAttemptFailed   Kind = "attempt_failed"   // likewise
	KindDeadLetter      Kind = "dead_letter"      // the message's type
	KindReplayed        Kind = "replayed"         // the message's type
	KindPaymentCheck    Kind = "payment_check"
	KindOverdue         Kind = "overdue"
	KindStuck           Kind = "stuck"
	KindFrozen          Kind = "frozen"
	KindReleased        Kind = "released"
)

// Entry is one line of an order's history.
type Entry struct {
	At   time.Time
	Kind Kind
	// Status is the order's once this had happened.
	Status Status
	Actor  Actor
	Ref    string
	Amount Amount
	// Detail is a reason that someone gave, or an error.
	Detail string
	// Made marks a conflict in which the store says that it made the order. It is not stored.
	Made bool

	line int64
}

// Note adds a line to an order's history, and changes nothing else.
type Note Entry

func (n Note) apply(s *Step) { s.note(Entry(n)) }

func (s *Service) writeEntry(tx *db.Tx, o *Order, e Entry) error {
	tx.OnCommit(func() { s.logEntry(o, e) })
	if !o.Exists() {
		return nil
	}
	return tx.Exec("INSERT INTO history VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
		o.seq, e.line, db.Millis(e.At), string(e.Kind), int64(e.Status), e.Actor.String(), e.Ref, int64(e.Amount), e.Detail)
}

// logEntry leaves out the reasons that people type, which may name a customer.
func (s *Service) logEntry(o *Order, e Entry) {
	level, message := slog.LevelInfo, string(e.Kind)
	attrs := append(make([]slog.Attr, 0, 6), slog.String("order", o.ID), slog.String("by", e.Actor.String()))
	switch e.Kind {
	case KindStatus:
		message = e.Status.String()
	case KindCreated:
		attrs = append(attrs, slog.String("store", o.Store))
	case KindConflict:
		level = slog.LevelError
		attrs = append(attrs, slog.String("status", e.Status.String()))
	case KindAttemptFailed, KindPaymentReturned, KindOverdue, KindStuck:
		level = slog.LevelWarn
	case KindDeadLetter:
		return // its keeper logs it
	}
	if e.Ref != "" {
		attrs = append(attrs, slog.String("ref", e.Ref))
	}
	if e.Amount != 0 {
		attrs = append(attrs, slog.String("amount", o.Currency.Format(e.Amount)))
	}
	if e.Detail != "" && (e.Actor == Hub || level == slog.LevelWarn) {
		attrs = append(attrs, slog.String("detail", e.Detail))
	}
	s.log.LogAttrs(context.Background(), level, message, attrs...)
}

// History returns up to limit lines of an order's history, oldest first. after is the Next of the previous page.
func (s *Service) History(ctx context.Context, o *Order, after int64, limit int) (db.List[Entry], error) {
	entries, err := db.Load(ctx, s.db, func(r *db.Reader) ([]Entry, error) {
		return db.All(r, func(row db.Row) (e Entry, err error) {
			var actor string
			err = row.Scan(&e.line, db.Time(&e.At), &e.Kind, &e.Status, &actor, &e.Ref, &e.Amount, &e.Detail)
			e.Actor = parseActor(actor)
			return e, err
		}, `SELECT line, at, kind, status, actor, ref, amount, detail FROM history
			WHERE order_seq = ? AND line > ? ORDER BY line LIMIT ?`, o.seq, after, limit+1)
	})
	return db.Cut(db.Page{Limit: limit}, entries, func(e Entry) int64 { return e.line }), err
}

func reprinted(r *db.Reader, o *Order, id string) (found bool, err error) {
	err = r.Get("SELECT EXISTS (SELECT 1 FROM history WHERE order_seq = ? AND kind = ? AND ref = ?)", o.seq, KindReprint, id).Scan(&found)
	return found, err
}
