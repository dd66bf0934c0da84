package alert

import (
	"orderhub/internal/db"
)

// Fault is one sighting of trouble.
type Fault struct {
	Cause Cause
	// Subject is what is in trouble: a store, an app, a queue, or "" for the hub.
	Subject string
	// Store and Order are "" where it concerns none.
	Store string
	Order string
	// Detail is short, and holds no secret and nothing about a customer.
	Detail string
}

// topic has at most one open incident.
type topic struct {
	cause   Cause
	subject string
}

// IsOpen reports whether there is an open incident. Inside a transaction it sees that transaction's changes.
func (s *Service) IsOpen(cause Cause, subject string) bool {
	if cause == DatabaseFailing {
		return s.db.Err() != nil
	}
	return s.openID(topic{cause, subject}) != 0
}

func (s *Service) openID(t topic) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open[t]
}

// setOpen names a topic's open incident, or none with 0.
func (s *Service) setOpen(tx *db.Tx, t topic, id int64) {
	set := func(id int64) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.open[t] = id; id == 0 {
			delete(s.open, t)
		}
	}
	before := s.openID(t)
	set(id)
	tx.OnRollback(func() { set(before) })
}

// Raise opens an incident, or adds the fault's order to the one that is open. A repeat changes nothing.
func (s *Service) Raise(tx *db.Tx, f Fault) error { return s.raise(tx, f, false) }

// raise takes news for a fault that is known to be no repeat, whatever its order and detail.
func (s *Service) raise(tx *db.Tx, f Fault, news bool) (err error) {
	f.Detail = brief(f.Detail, maxDetail)
	id := s.openID(topic{f.Cause, f.Subject})
	opened := id == 0
	if opened {
		if id, err = s.begin(tx, f); err != nil {
			return err
		}
	}
	joined, err := join(tx, id, f.Order)
	if err != nil {
		return err
	}
	if f.Detail != "" && !opened {
		changed, err := tx.Update("UPDATE incidents SET detail = ?1 WHERE id = ?2 AND detail != ?1", f.Detail, id)
		if err != nil {
			return err
		}
		news = news || changed > 0 && f.Cause.detailIsNews()
	}
	if !opened && !news && joined == 0 {
		return nil
	}
	tx.OnCommit(func() {
		s.log.Warn("alert", "order", f.Order, "cause", f.Cause, "subject", f.Subject, "incident", id, "detail", f.Detail)
	})
	// Whoever acknowledged the incident has not seen this.
	return tx.Exec(`UPDATE incidents SET revision = revision + 1, affected = affected + ?, acknowledged_at = 0, acknowledged_by = ''
		WHERE id = ?`, joined, id)
}

func (s *Service) begin(tx *db.Tx, f Fault) (int64, error) {
	id, err := tx.Insert("INSERT INTO incidents (cause, subject, store, detail, opened_at) VALUES (?, ?, ?, ?, ?)",
		string(f.Cause), f.Subject, f.Store, f.Detail, db.Millis(tx.Now))
	if err != nil {
		return 0, err
	}
	s.setOpen(tx, topic{f.Cause, f.Subject}, id)
	// A channel that has yet to say that the last one cleared must no longer say so.
	err = tx.Exec(`UPDATE incidents_told SET incident = ?1, revision = 0, times = 0
		WHERE incident = (SELECT max(id) FROM incidents WHERE cause = ?2 AND subject = ?3 AND id < ?1)`, id, string(f.Cause), f.Subject)
	if err != nil {
		return 0, err
	}
	return id, s.scheduleAll(tx)
}

// join returns 1 if the order was not affected until now, else 0.
func join(tx *db.Tx, incident int64, order string) (int64, error) {
	if order == "" {
		return 0, nil
	}
	return tx.Update(`INSERT INTO incident_orders (incident, order_id, revision) SELECT id, ?, revision FROM incidents WHERE id = ?
		ON CONFLICT DO UPDATE SET resolved = 0, revision = excluded.revision WHERE resolved`, order, incident)
}

// Resolve records that an order is fine now. The incident clears with its last order.
func (s *Service) Resolve(tx *db.Tx, cause Cause, subject, order string) error {
	last, err := s.leave(tx, topic{cause, subject}, order)
	if err != nil || !last {
		return err
	}
	return s.Clear(tx, cause, subject)
}

// leave takes an order out of the open incident, and reports whether it was the last one in it.
func (s *Service) leave(tx *db.Tx, t topic, order string) (last bool, err error) {
	id := s.openID(t)
	if id == 0 {
		return false, nil
	}
	left, err := tx.Update("UPDATE incident_orders SET resolved = 1 WHERE incident = ? AND order_id = ? AND NOT resolved", id, order)
	if err != nil || left == 0 {
		return false, err
	}
	if err := tx.Exec("UPDATE incidents SET affected = affected - 1 WHERE id = ?", id); err != nil {
		return false, err
	}
	err = tx.Get("SELECT affected = 0 FROM incidents WHERE id = ?", id).Scan(&last)
	return last, err
}

// Clear ends the open incident, if there is one.
func (s *Service) Clear(tx *db.Tx, cause Cause, subject string) error {
	t := topic{cause, subject}
	id := s.openID(t)
	if id == 0 {
		return nil
	}
	s.setOpen(tx, t, 0)
	tx.OnCommit(func() { s.log.Info("alert cleared", "cause", cause, "subject", subject, "incident", id) })
	if err := tx.Exec("UPDATE incidents SET cleared_at = ? WHERE id = ?", db.Millis(tx.Now), id); err != nil {
		return err
	}
	if cause.Happened() {
		return tx.Exec("DELETE FROM incidents_told WHERE incident = ?", id)
	}
	return s.scheduleAll(tx)
}

// Acknowledge records that someone has seen an incident, which ends its
// reminders. It closes an incident of a cause that has Happened.
func (s *Service) Acknowledge(id, admin string) (incident Incident, err error) {
	number, err := rowNumber("alert", id)
	if err != nil {
		return incident, err
	}
	err = s.db.Write(func(tx *db.Tx) error {
		if incident, err = s.incident(tx.Reader, number); err != nil || incident.Status != Open {
			return err
		}
		err := tx.Exec("UPDATE incidents SET acknowledged_at = ?, acknowledged_by = ? WHERE id = ?", db.Millis(tx.Now), admin, number)
		if err != nil {
			return err
		}
		// The next order to join is told of as promptly as the first.
		if err := tx.Exec("UPDATE incidents_told SET times = 0 WHERE incident = ?", number); err != nil {
			return err
		}
		if incident.Cause.Happened() {
			if err := s.Clear(tx, incident.Cause, incident.Subject); err != nil {
				return err
			}
		}
		tx.OnCommit(func() { s.log.Info("alert acknowledged", "incident", number, "by", admin) })
		incident, err = s.incident(tx.Reader, number)
		return err
	})
	return incident, err
}
