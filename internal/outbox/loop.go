package outbox

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"orderhub/internal/db"
)

const (
	// stalledWait is the pause before a message is looked at again when its outcome cannot be written.
	stalledWait = time.Second

	// After restAfter failures in a row on a queue, each of its hands pauses for restFor between retries.
	restAfter = 100
	restFor   = 250 * time.Millisecond
)

// consume gives a queue its own consumer, so that one receiver's delayed
// messages cost the others nothing. The lock is held.
func (o *Outbox) consume(q *queue) {
	if q.consuming || !o.running {
		return
	}
	q.consuming = true
	o.working.Go(func() {
		if err := o.broker.Consume(o.ctx, q.name, o.receive); err != nil {
			o.log.Error("a queue has no consumer; the next resync tries again", "error", err)
			o.locked(func() { q.consuming = false })()
		}
	})
}

// receive takes a message from JetStream.
func (o *Outbox) receive(msg jetstream.Msg) {
	seqText, ticket, _ := strings.Cut(string(msg.Data()), " ")
	seq, _ := strconv.ParseInt(seqText, 10, 64) // publish wrote it

	o.mu.Lock()
	defer o.mu.Unlock()
	e := o.entries[seq]
	if e == nil || strconv.Itoa(e.ticket) != ticket {
		_ = msg.Ack() // stale
		return
	}
	if !o.running || e.state != published && e.state != lent {
		return
	}
	e.delivery = msg
	q := e.queue
	switch wait := time.Until(e.NextAt); {
	case e.state == lent:
		e.state = trying
		o.working.Go(func() { o.conclude(e, nil, errNotAcknowledged) })
	case e.Attempts == 0 && wait > 0:
		e.putBack(wait)
	case e.spent():
		e.state = trying
		o.working.Go(func() { o.record(e, 0, func(tx *db.Tx) error { return o.giveUp(tx, e, MaxDeliver) }) })
	case e.Attempts == 0:
		e.state, q.fresh = ready, append(q.fresh, e)
		o.dispatch(q)
	default:
		e.state, q.retries = ready, append(q.retries, e)
		o.dispatch(q)
	}
}

// dispatch starts as many attempts as a queue may have, or wakes its feed. The lock is held.
func (o *Outbox) dispatch(q *queue) {
	if q.pulled() {
		q.wakeTakers()
		return
	}
	for o.running && q.active < q.route.Parallel {
		e := o.next(&q.fresh)
		if e == nil && q.retrying < max(1, q.route.Parallel/2) {
			e = o.next(&q.retries)
		}
		if e == nil {
			return
		}
		retry := min(e.Attempts, 1)
		q.active, q.retrying, q.busy[e.Order] = q.active+1, q.retrying+retry, true
		o.working.Go(func() {
			reply, err := o.try(e)
			o.mu.Lock()
			delete(q.busy, e.Order)
			o.advance(q, e.Order)
			o.freeHand(q, retry, err)
			o.mu.Unlock()
			o.conclude(e, reply, err)
		})
	}
}

// freeHand ends an attempt. While a receiver fails everything, the hand of a retry
// rests first, so that a dead store's backlog costs a few calls a second, however long it is.
// The lock is held.
func (o *Outbox) freeHand(q *queue, retry int, outcome error) {
	if q.failures++; outcome == nil {
		q.failures = 0
	}
	free := func() {
		q.active, q.retrying = q.active-1, q.retrying-retry
		o.dispatch(q)
	}
	if retry == 0 || q.failures < restAfter {
		free()
		return
	}
	time.AfterFunc(restFor, o.locked(free))
}

// next claims the first message of a line that is still wanted. The lock is held.
func (o *Outbox) next(line *[]*entry) *entry {
	for len(*line) > 0 {
		e := (*line)[0]
		(*line)[0], *line = nil, (*line)[1:]
		if e.state == ready && !e.removed {
			e.state = trying
			return e
		}
	}
	return nil
}

// errStalled stands for an attempt that was not made.
var errStalled = errors.New("not attempted")

func (o *Outbox) try(e *entry) ([]byte, error) {
	m, err := o.begin(e)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	reply, err := e.queue.route.Try(o.ctx, m)
	if o.onTry != nil {
		o.onTry(m.Queue, time.Since(began), err)
	}
	return reply, err
}

// begin counts an attempt. Under a limit the count is on disk first, so that a
// crash in mid-attempt cannot buy another. While nothing can be written, no
// attempt is made, because its outcome could not be kept.
func (o *Outbox) begin(e *entry) (Message, error) {
	if o.db.Err() != nil {
		return Message{}, errStalled
	}
	o.mu.Lock()
	m, overdue := e.Message, o.expired(e, time.Now())
	o.mu.Unlock()
	if overdue {
		return m, errStalled
	}
	m.Attempts++
	if m.Limits.MaxDeliver > 0 {
		err := <-o.db.Submit(o.ctx, func(tx *db.Tx) error {
			return tx.Exec("UPDATE messages SET attempts = ? WHERE seq = ?", m.Attempts, e.seq)
		})
		if err != nil {
			return m, errStalled
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if e.removed {
		return m, errStalled
	}
	e.Attempts = m.Attempts
	return m, nil
}

// conclude records how an attempt went.
func (o *Outbox) conclude(e *entry, reply []byte, failure error) {
	switch {
	case failure == nil:
		o.record(e, stalledWait, func(tx *db.Tx) error { return o.settle(tx, e, reply) })
	case errors.Is(failure, errStalled) || o.ctx.Err() != nil:
		o.record(e, stalledWait, func(tx *db.Tx) error { return o.expire(tx, e) })
	default:
		wait := o.backoff(e, failure)
		o.record(e, wait, func(tx *db.Tx) error { return o.fail(tx, e, failure, wait) })
	}
}

// record writes an outcome. If the message is still there afterwards, it comes again after wait.
func (o *Outbox) record(e *entry, wait time.Duration, outcome func(*db.Tx) error) {
	// The outcome of an attempt is worth keeping even during a stop.
	err := <-o.db.Submit(context.WithoutCancel(o.ctx), outcome)
	o.mu.Lock()
	defer o.mu.Unlock()
	if e.woken {
		e.woken, wait = false, 0
	}
	if err != nil {
		wait = max(wait, stalledWait)
		if !errors.Is(err, db.ErrUnavailable) {
			o.log.Error("a message's outcome was not recorded", "order", e.Order, "queue", e.Queue, "error", err)
		}
	}
	if e.state == trying {
		e.state = published
		e.putBack(wait)
		o.watchAge(e)
	}
}

func (o *Outbox) settle(tx *db.Tx, e *entry, reply []byte) error {
	removed, err := o.remove(tx, e)
	if err == nil && !removed {
		o.log.Info("delivered as it was withdrawn", "order", e.Order, "queue", e.Queue, "ref", e.Type)
	}
	if err != nil || !removed || e.queue.route.Settled == nil {
		return err
	}
	return e.queue.route.Settled(tx, o.message(e), reply)
}

func (o *Outbox) fail(tx *db.Tx, e *entry, failure error, wait time.Duration) error {
	o.mu.Lock()
	e.LastError, e.NextAt = failure.Error(), tx.Now.Add(wait)
	m, removed, spent := e.Message, e.removed, e.spent()
	o.mu.Unlock()
	if removed {
		o.log.Info("failed as it was withdrawn", "order", m.Order, "queue", m.Queue, "ref", m.Type, "detail", m.LastError)
		return nil
	}
	if err := tx.Exec("UPDATE messages SET attempts = ?, last_error = ? WHERE seq = ?", m.Attempts, m.LastError, e.seq); err != nil {
		return err
	}
	if failed := e.queue.route.Failed; failed != nil {
		if err := failed(tx, m); err != nil {
			return err
		}
	}
	if spent {
		return o.giveUp(tx, e, MaxDeliver)
	}
	return o.expire(tx, e)
}

func (o *Outbox) giveUp(tx *db.Tx, e *entry, why Reason) error {
	if removed, err := o.remove(tx, e); err != nil || !removed || e.queue.route.GaveUp == nil {
		return err
	}
	return e.queue.route.GaveUp(tx, o.message(e), why)
}

func (o *Outbox) message(e *entry) Message {
	o.mu.Lock()
	defer o.mu.Unlock()
	return e.Message
}

// backoff adds up to a tenth, so that messages that failed together do not return together.
func (o *Outbox) backoff(e *entry, failure error) time.Duration {
	if errors.Is(failure, errNotAcknowledged) {
		return 0 // it has waited already
	}
	wait := stalledWait
	if steps := e.queue.route.Backoff; len(steps) > 0 {
		wait = steps[min(o.message(e).Attempts, len(steps))-1]
	}
	wait += rand.N(wait/10 + 1)
	if postponed, ok := errors.AsType[*Postponed](failure); ok {
		return max(wait, postponed.Wait)
	}
	return wait
}

func (e *entry) spent() bool { return e.Limits.MaxDeliver > 0 && e.Attempts >= e.Limits.MaxDeliver }

// putBack has JetStream deliver the message again after wait. The lock is held.
func (e *entry) putBack(wait time.Duration) {
	e.NextAt = time.Now().Add(wait)
	if e.delivery != nil {
		// The client acknowledges a delivery only once, so a copy that is no
		// longer wanted is dropped when it returns.
		_ = e.delivery.NakWithDelay(wait) // fails only once the broker has closed
		e.delivery = nil
	}
}
