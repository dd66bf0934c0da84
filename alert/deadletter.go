package alert

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"orderhub/internal/db"
	"orderhub/internal/outbox"
	"orderhub/internal/problem"
)

// How a dead letter was closed.
const (
	replayed  = "replayed"
	dismissed = "dismissed"
	withdrawn = "withdrawn"
)

// replayBatch keeps a store's replay from holding up other orders.
const replayBatch = 50

// DeadLetter is a message that was given up, and waits for a person.
type DeadLetter struct {
	ID        string          `json:"id"`
	Order     string          `json:"order"`
	Store     string          `json:"store"`
	Kind      string          `json:"kind"`
	Reason    outbox.Reason   `json:"reason"`
	Attempts  int             `json:"attempts"`
	LastError string          `json:"last_error"`
	Message   json.RawMessage `json:"message"`
	CreatedAt time.Time       `json:"created_at"`

	number   int64
	subject  string
	outcome  string
	original outbox.Message
}

// DeadLetterFilter narrows a list of dead letters. An empty member matches all.
type DeadLetterFilter struct{ Store, Order string }

const selectDeadLetters = `SELECT id, order_id, store, kind, reason, attempts, last_error, shown, created_at, subject, outcome,
	queue, message_id, type, body, message_at, max_deliver, max_age FROM dead_letters `

func scanDeadLetter(row db.Row) (d DeadLetter, err error) {
	var shown string
	m := &d.original
	err = row.Scan(&d.number, &d.Order, &d.Store, &d.Kind, &d.Reason, &d.Attempts, &d.LastError, &shown, db.Time(&d.CreatedAt),
		&d.subject, &d.outcome, &m.Queue, &m.ID, &m.Type, &m.Body, db.Time(&m.CreatedAt), &m.Limits.MaxDeliver, &m.Limits.MaxAge)
	d.ID, d.Message, m.Order = strconv.FormatInt(d.number, 10), json.RawMessage(shown), d.Order
	return d, err
}

// bury keeps a message that was given up. Its incident is its store's, or else its queue's.
func (s *Service) bury(tx *db.Tx, dead outbox.Dead) error {
	shown := dead.Shown
	if !json.Valid(shown) {
		shown, _ = json.Marshal(string(shown)) // a string always encodes
	}
	if dead.LastError == "" && (dead.Reason == outbox.MaxAge || dead.Reason == outbox.MaxDeliver) {
		dead.LastError = "its receiver never took it"
	}
	subject := cmp.Or(dead.Store, dead.Queue, dead.Kind)
	id, err := tx.Insert(`INSERT INTO dead_letters (order_id, store, kind, reason, attempts, last_error, shown, created_at, subject,
		queue, message_id, type, body, message_at, max_deliver, max_age) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		dead.Order, dead.Store, dead.Kind, string(dead.Reason), int64(dead.Attempts), dead.LastError, string(shown), db.Millis(tx.Now), subject,
		dead.Queue, dead.ID, dead.Type, dead.Body, db.Millis(dead.CreatedAt), int64(dead.Limits.MaxDeliver), int64(dead.Limits.MaxAge))
	if err != nil {
		return err
	}
	tx.OnCommit(func() {
		s.log.Error("dead letter", "order", dead.Order, "id", id, "kind", dead.Kind, "queue", dead.Queue, "type", dead.Type,
			"reason", dead.Reason, "attempts", dead.Attempts, "error", dead.LastError)
	})
	detail := dead.Kind + ", " + string(dead.Reason)
	if dead.LastError != "" {
		detail += ": " + dead.LastError
	}
	return s.raise(tx, Fault{Cause: DeadLettered, Subject: subject, Store: dead.Store, Order: dead.Order, Detail: detail}, true)
}

// DeadLetters lists the open dead letters, newest first.
func (s *Service) DeadLetters(ctx context.Context, filter DeadLetterFilter, page db.Page) (db.List[DeadLetter], error) {
	return db.Load(ctx, s.db, func(r *db.Reader) (db.List[DeadLetter], error) {
		all, err := db.All(r, scanDeadLetter, selectDeadLetters+
			"WHERE closed_at = 0 AND id < ? AND ? IN ('', store) AND ? IN ('', order_id) ORDER BY id DESC LIMIT ?",
			page.Bound(), filter.Store, filter.Order, page.Limit+1)
		return db.Cut(page, all, func(d DeadLetter) int64 { return d.number }), err
	})
}

// DeadLetter returns one dead letter, open or closed.
func (s *Service) DeadLetter(ctx context.Context, id string) (DeadLetter, error) {
	number, err := rowNumber("dead letter", id)
	if err != nil {
		return DeadLetter{}, err
	}
	return db.Load(ctx, s.db, func(r *db.Reader) (DeadLetter, error) { return readDeadLetter(r, number) })
}

func readDeadLetter(r *db.Reader, number int64) (DeadLetter, error) {
	d, err := scanDeadLetter(r.Get(selectDeadLetters+"WHERE id = ?", number))
	if errors.Is(err, sql.ErrNoRows) {
		return d, problem.NotFound("dead letter", strconv.FormatInt(number, 10))
	}
	return d, err
}

// Original is the message that was given up.
func (d DeadLetter) Original() outbox.Message { return d.original }

// WithdrawDeadLetters closes an order's dead letters of these types, because they must no longer be sent.
func (s *Service) WithdrawDeadLetters(tx *db.Tx, queue, order string, types ...string) error {
	letters, err := db.All(tx.Reader, scanDeadLetter, selectDeadLetters+
		"INDEXED BY dead_letters_open_by_order WHERE closed_at = 0 AND order_id = ? AND queue = ?", order, queue)
	if err != nil {
		return err
	}
	for _, d := range letters {
		if slices.Contains(types, d.original.Type) {
			if err := s.close(tx, d, withdrawn, "hub"); err != nil {
				return err
			}
		}
	}
	return nil
}

// Replay sends a dead letter's message again, with its limits afresh. The result is "applied" or "duplicate".
func (s *Service) Replay(id, admin string) (result string, err error) {
	return s.decide(id, replayed, func(tx *db.Tx, d DeadLetter) error { return s.replay(tx, d, admin) })
}

// Dismiss closes a dead letter without sending it. The result is "applied" or "duplicate".
func (s *Service) Dismiss(id, admin string) (result string, err error) {
	return s.decide(id, dismissed, func(tx *db.Tx, d DeadLetter) error { return s.close(tx, d, dismissed, admin) })
}

func (s *Service) decide(id, outcome string, apply func(*db.Tx, DeadLetter) error) (result string, err error) {
	number, err := rowNumber("dead letter", id)
	if err != nil {
		return "", err
	}
	err = s.db.Write(func(tx *db.Tx) error {
		d, err := readDeadLetter(tx.Reader, number)
		switch {
		case err != nil:
			return err
		case d.outcome == outcome:
			result = "duplicate"
			return nil
		case d.outcome == withdrawn:
			return problem.Conflict("dead_letter_closed",
				"dead letter %s was withdrawn: order %s has since been cancelled, or has reached its store", d.ID, d.Order)
		case d.outcome != "":
			return problem.Conflict("dead_letter_closed", "dead letter %s has been %s", d.ID, d.outcome)
		}
		result = "applied"
		return apply(tx, d)
	})
	if err != nil {
		return "", err
	}
	return result, nil
}

// ReplayStore replays a store's dead letters, oldest first. Those that are refused stay open.
func (s *Service) ReplayStore(store, admin string) (replayed, refused int, err error) {
	// What dies again meanwhile has a later number, and is left for the next time.
	numbers, err := db.Load(context.Background(), s.db, func(r *db.Reader) ([]int64, error) {
		return db.All(r, db.Column[int64], "SELECT id FROM dead_letters WHERE closed_at = 0 AND store = ? ORDER BY id", store)
	})
	if err != nil {
		return 0, 0, err
	}
	for batch := range slices.Chunk(numbers, replayBatch) {
		var taken, left int
		err := s.db.Write(func(tx *db.Tx) error {
			for _, number := range batch {
				d, err := scanDeadLetter(tx.Get(selectDeadLetters+"WHERE id = ?", number))
				if err != nil {
					return err
				}
				if d.outcome != "" {
					continue
				}
				switch err := tx.Attempt(func(tx *db.Tx) error { return s.replay(tx, d, admin) }); {
				case err == nil:
					taken++
				case problem.From(err) != nil:
					left++
				default:
					return err
				}
			}
			return nil
		})
		if err != nil {
			return replayed, refused, err
		}
		replayed, refused = replayed+taken, refused+left
	}
	return replayed, refused, nil
}

func (s *Service) replay(tx *db.Tx, d DeadLetter, admin string) error {
	if err := s.close(tx, d, replayed, admin); err != nil {
		return err
	}
	return s.out.Replay(tx, d.original, admin)
}

// close ends a dead letter, and its incident if it was the last.
func (s *Service) close(tx *db.Tx, d DeadLetter, outcome, by string) error {
	if err := tx.Exec("UPDATE dead_letters SET outcome = ?, closed_at = ? WHERE id = ?", outcome, db.Millis(tx.Now), d.number); err != nil {
		return err
	}
	tx.OnCommit(func() { s.log.Info("dead letter "+outcome, "order", d.Order, "id", d.number, "by", by) })

	var ofSubject, ofOrder bool
	err := tx.Get(`SELECT EXISTS (SELECT 1 FROM dead_letters INDEXED BY dead_letters_open_by_subject WHERE closed_at = 0 AND subject = ?1),
		EXISTS (SELECT 1 FROM dead_letters INDEXED BY dead_letters_open_by_order WHERE closed_at = 0 AND subject = ?1 AND order_id = ?2)`,
		d.subject, d.Order).Scan(&ofSubject, &ofOrder)
	switch {
	case err != nil || ofOrder:
		return err
	case ofSubject:
		_, err := s.leave(tx, topic{DeadLettered, d.subject}, d.Order)
		return err
	}
	return s.Clear(tx, DeadLettered, d.subject)
}
