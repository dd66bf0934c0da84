package outbox

import (
	"context"
	"errors"
	"time"

	"orderhub/internal/db"
)

// AckWithin is how long a message from Take may go unacknowledged before it comes again.
const AckWithin = 30 * time.Second

var errNotAcknowledged = errors.New("fetched, but not acknowledged within 30s")

func (q *queue) pulled() bool { return q.route.Pulled != nil && q.route.Pulled(q.name) }

func (q *queue) wakeTakers() {
	if q.arrived != nil {
		close(q.arrived)
		q.arrived = nil
	}
}

// Take lends out up to limit messages of a pulled queue, at most one per order.
// It waits for one until ctx ends. Being taken is a message's attempt.
func (o *Outbox) Take(ctx context.Context, queue string, limit int) []Message {
	for {
		claimed, arrived := o.claim(queue, limit)
		if taken := o.lend(claimed); len(taken) > 0 {
			return taken
		}
		if len(claimed) > 0 {
			continue
		}
		select {
		case <-arrived:
		case <-ctx.Done():
			return nil
		}
	}
}

func (o *Outbox) claim(queue string, limit int) (claimed []*entry, arrived <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	q := o.queue(queue)
	for _, line := range []*[]*entry{&q.retries, &q.fresh} {
		for o.running && len(claimed) < limit && q.pulled() {
			e := o.next(line)
			if e == nil {
				break
			}
			claimed = append(claimed, e)
		}
	}
	if q.arrived == nil {
		q.arrived = make(chan struct{})
	}
	return claimed, q.arrived
}

func (o *Outbox) lend(claimed []*entry) (taken []Message) {
	for _, e := range claimed {
		m, err := o.begin(e)
		if err != nil {
			o.conclude(e, nil, err)
			continue
		}
		o.mu.Lock()
		if e.state == trying {
			e.state = lent
			e.putBack(AckWithin)
			taken = append(taken, m)
		}
		o.mu.Unlock()
	}
	return taken
}

// Acknowledge settles a message that its receiver has fetched, now or before a
// restart. It reports false for an id that is unknown, or whose turn has not come.
func (o *Outbox) Acknowledge(tx *db.Tx, queue, id string) (bool, error) {
	o.mu.Lock()
	e := o.queue(queue).byID[id]
	known := e != nil && !e.removed && e.state != waiting
	o.mu.Unlock()
	if !known {
		return false, nil
	}
	return true, o.settle(tx, e, nil)
}
