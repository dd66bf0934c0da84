package outbox

import (
	"context"
	"errors"
	"strconv"
	"time"

	"orderhub/internal/db"
)

// lostAfter is how long JetStream may be late with a message before it is published again.
const lostAfter = 20 * time.Second

// Start lets messages run. Those left from the last run go out with the first Resync.
func (o *Outbox) Start(ctx context.Context) error {
	o.locked(func() { o.running = true })()
	return o.expiries.Start(ctx, o.checkAge)
}

// Stop waits for the attempts under way and starts no more. It cuts them short when ctx ends.
func (o *Outbox) Stop(ctx context.Context) {
	o.locked(func() { o.running = false })()
	o.expiries.Stop()
	defer context.AfterFunc(ctx, o.abort)()
	o.working.Wait()
	o.abort()
}

// Resync gives JetStream whatever it should have and has not: after a start,
// everything. It also sets the timers of the age limits that run out soon.
func (o *Outbox) Resync() {
	o.mu.Lock()
	all := make([]*entry, 0, len(o.entries))
	for _, q := range o.queues {
		for place := q.aged.Front(); place != nil; place = place.Next() {
			all = append(all, entryAt(place))
		}
	}
	o.mu.Unlock()

	now := time.Now()
	for _, e := range all {
		o.mu.Lock()
		switch due := Later(e.NextAt, e.publishedAt); {
		case e.state == waiting:
			o.advance(e.queue, e.Order)
		case (e.state == published || e.state == lent) && now.Sub(due) > lostAfter:
			o.publish(e)
		}
		o.watchAge(e)
		o.mu.Unlock()
	}
}

// Wake ends the backoff of a queue's messages: its receiver is back, or has changed.
func (o *Outbox) Wake(queue string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	q := o.queues[queue]
	if q == nil {
		return
	}
	now := time.Now()
	for place := q.aged.Front(); place != nil; place = place.Next() {
		switch e := entryAt(place); {
		case e.state == trying:
			e.woken = true
		case e.NextAt.After(now) && (e.state == published || e.state == lent && !q.pulled()):
			e.NextAt = time.Time{}
			o.publish(e)
		}
	}
	o.dispatch(q)
}

// expiry is when a message's age runs out, or zero if it does not. The lock is held.
func (o *Outbox) expiry(e *entry) time.Time {
	if e.Limits.MaxAge == 0 || e.state == ended || o.parked[e.Order] {
		return time.Time{}
	}
	return Later(e.since.Add(e.Limits.MaxAge), o.grace.Until(e.since))
}

func (o *Outbox) expired(e *entry, now time.Time) bool {
	expiry := o.expiry(e)
	return !expiry.IsZero() && !now.Before(expiry) && !o.grace.Behind(expiry)
}

// watchAge makes age run out on time, also during a long backoff and where nobody fetches. The lock is held.
func (o *Outbox) watchAge(e *entry) {
	expiry := o.expiry(e)
	if expiry.IsZero() {
		return
	}
	if now := time.Now(); expiry.Before(now) && o.grace.Behind(expiry) {
		expiry = NextSecond(now)
	}
	o.expiries.Set(strconv.FormatInt(e.seq, 10), expiry)
}

func (o *Outbox) checkAge(key string) {
	seq, _ := strconv.ParseInt(key, 10, 64) // watchAge wrote it
	o.mu.Lock()
	e := o.entries[seq]
	// An attempt under way may yet succeed. Its end looks at the age.
	idle := e != nil && e.state != trying
	due := idle && o.expired(e, time.Now())
	if idle && !due {
		o.watchAge(e)
	}
	o.mu.Unlock()
	if !due {
		return
	}
	err := <-o.db.Submit(o.ctx, func(tx *db.Tx) error { return o.expire(tx, e) })
	if err != nil && !errors.Is(err, db.ErrUnavailable) {
		o.log.Error("an age limit was not applied; the next resync tries again", "order", e.Order, "error", err)
	}
}

// expire gives a message up if its age has run out.
func (o *Outbox) expire(tx *db.Tx, e *entry) error {
	o.mu.Lock()
	due := o.expired(e, time.Now())
	o.mu.Unlock()
	if !due {
		return nil
	}
	return o.giveUp(tx, e, MaxAge)
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
