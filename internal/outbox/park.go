package outbox

import "orderhub/internal/db"

// Park keeps an order's messages from running and from ageing. It lasts until
// the process ends, so the caller keeps its own record.
func (o *Outbox) Park(tx *db.Tx, order string) {
	o.locked(func() { o.park(order) })()
	tx.OnRollback(o.locked(func() {
		delete(o.parked, order)
		o.resume(order)
	}))
}

// Parked reports whether an order is parked.
func (o *Outbox) Parked(order string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.parked[order]
}

// Unpark lets an order's messages run, with their age counted from now.
func (o *Outbox) Unpark(tx *db.Tx, order string) error {
	o.mu.Lock()
	entries := o.ofOrder(order)
	delete(o.parked, order) // at once, for the later commands of this batch
	o.mu.Unlock()
	tx.OnRollback(o.locked(func() { o.park(order) }))
	tx.OnCommit(o.locked(func() {
		for _, e := range entries {
			e.since = tx.Now
		}
		o.resume(order) // does nothing if it has been parked again
	}))
	for _, e := range entries {
		if err := tx.Exec("UPDATE messages SET since = ? WHERE seq = ?", db.Millis(tx.Now), e.seq); err != nil {
			return err
		}
	}
	return nil
}

// What follows needs the lock held.

func (o *Outbox) park(order string) {
	o.parked[order] = true
	for _, e := range o.ofOrder(order) {
		o.uncount(e)
		if e.state == published || e.state == ready {
			e.release()
			e.state = waiting
			e.ticket++
		}
	}
}

func (o *Outbox) resume(order string) {
	for _, e := range o.ofOrder(order) {
		if e.committed {
			o.count(e)
			o.advance(e.queue, order)
			o.watchAge(e)
		}
	}
}

func (o *Outbox) ofOrder(order string) (entries []*entry) {
	for _, q := range o.queues {
		entries = append(entries, q.lanes[order]...)
	}
	return entries
}
