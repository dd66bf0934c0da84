package outbox

import (
	"cmp"
	"container/list"
	"context"
	_ "embed"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"orderhub/internal/broker"
	"orderhub/internal/db"
)

// Schema creates this package's tables.
//
//go:embed schema.sql
var Schema string

// Outbox holds every unsettled message. Memory mirrors the table, so that a
// command can ask what waits for an order without a query.
type Outbox struct {
	db       *db.DB
	broker   *broker.Broker
	expiries *broker.Timers
	grace    *Grace
	log      *slog.Logger
	routes   map[string]*Route
	onDead   func(*db.Tx, Dead) error
	onTry    func(queue string, took time.Duration, err error)

	// ctx ends the attempts that outlast a stop.
	ctx     context.Context
	abort   context.CancelFunc
	working sync.WaitGroup

	mu      sync.Mutex
	running bool
	lastSeq int64
	entries map[int64]*entry
	queues  map[string]*queue
	parked  map[string]bool
}

// queue is one receiver's messages.
type queue struct {
	name  string
	route *Route
	lanes map[string][]*entry // by order, oldest first
	byID  map[string]*entry
	aged  list.List // all that count as waiting, oldest first

	consuming      bool
	fresh, retries []*entry        // handed out by JetStream, and waiting for a free hand
	busy           map[string]bool // orders with an attempt under way
	active         int
	retrying       int
	failures       int           // in a row
	arrived        chan struct{} // closed to wake whoever waits in Take
}

type entry struct {
	Message
	seq   int64
	since time.Time
	queue *queue
	place *list.Element

	state       state
	committed   bool
	removed     bool // by a transaction that has yet to commit
	woken       bool // during its attempt, so that a failure is followed by no backoff
	ticket      int  // tells the latest publish from stale ones
	publishedAt time.Time
	delivery    jetstream.Msg
}

type state uint8

const (
	waiting   state = iota // behind an older message, or parked
	published              // with JetStream
	ready
	trying
	lent // taken from the feed, and not yet acknowledged
	ended
)

// New returns an outbox that does nothing until Load and Start.
func New(d *db.DB, b *broker.Broker, grace *Grace, log *slog.Logger) *Outbox {
	ctx, abort := context.WithCancel(context.Background())
	return &Outbox{
		db: d, broker: b, expiries: b.Timers(broker.Expiries), grace: grace, log: log, ctx: ctx, abort: abort,
		routes: map[string]*Route{}, entries: map[int64]*entry{}, queues: map[string]*queue{}, parked: map[string]bool{},
	}
}

// Handle gives route the queue of this name, and all named "name.receiver". Call it before Load.
func (o *Outbox) Handle(name string, route Route) { o.routes[name] = &route }

// OnDead names the keeper of dead letters. Call it before Start.
func (o *Outbox) OnDead(keep func(*db.Tx, Dead) error) { o.onDead = keep }

// ObserveAttempts has fn told of each call of a Try. Call it before Start.
func (o *Outbox) ObserveAttempts(fn func(queue string, took time.Duration, err error)) { o.onTry = fn }

// Receiver returns the part of a queue's name that follows its route's.
func Receiver(queue string) string {
	_, receiver, _ := strings.Cut(queue, ".")
	return receiver
}

func (o *Outbox) route(queue string) *Route {
	name, _, _ := strings.Cut(queue, ".")
	return o.routes[name]
}

// Load reads what the last run left unsettled.
func (o *Outbox) Load(r *db.Reader) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return r.Each(func(row db.Row) error {
		e := &entry{committed: true}
		err := row.Scan(&e.seq, &e.Queue, &e.Order, &e.ID, &e.Type, &e.Body, db.Time(&e.CreatedAt), db.Time(&e.since),
			&e.Limits.MaxDeliver, &e.Limits.MaxAge, &e.Attempts, &e.LastError)
		if err != nil {
			return err
		}
		if o.route(e.Queue) == nil {
			return fmt.Errorf("a stored message is for the unknown queue %q", e.Queue)
		}
		o.lastSeq = e.seq
		o.insert(e)
		o.count(e)
		return nil
	}, `SELECT seq, queue, order_id, id, type, body, created_at, since, max_deliver, max_age, attempts, last_error
		FROM messages ORDER BY seq`)
}

// Add stores a message, which goes out after the commit. If its queue holds
// one with the same id, Add does nothing.
func (o *Outbox) Add(tx *db.Tx, m Message) error {
	m.CreatedAt, m.Attempts, m.LastError = cmp.Or(m.CreatedAt, tx.Now), 0, ""
	e := &entry{Message: m, since: tx.Now}
	o.mu.Lock()
	if twin := o.queue(m.Queue).byID[m.ID]; twin != nil && !twin.removed {
		o.mu.Unlock()
		return nil
	}
	o.lastSeq++
	e.seq = o.lastSeq
	o.insert(e)
	o.mu.Unlock()

	tx.OnRollback(o.locked(func() { o.drop(e) }))
	tx.OnCommit(o.locked(func() {
		e.committed = true
		o.count(e)
		o.advance(e.queue, e.Order)
		o.watchAge(e)
	}))
	return tx.Exec(`INSERT INTO messages (seq, queue, order_id, id, type, body, created_at, since, max_deliver, max_age)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, e.seq, m.Queue, m.Order, m.ID, m.Type, m.Body,
		db.Millis(m.CreatedAt), db.Millis(e.since), int64(m.Limits.MaxDeliver), int64(m.Limits.MaxAge))
}

// Remove withdraws a message, and reports whether it was there. The order's
// next message still waits for an attempt that is under way.
func (o *Outbox) Remove(tx *db.Tx, queue, id string) (bool, error) {
	o.mu.Lock()
	e := o.queue(queue).byID[id]
	o.mu.Unlock()
	if e == nil {
		return false, nil
	}
	return o.remove(tx, e)
}

func (o *Outbox) remove(tx *db.Tx, e *entry) (bool, error) {
	o.mu.Lock()
	gone := e.removed
	e.removed = true
	o.mu.Unlock()
	if gone {
		return false, nil
	}
	tx.OnRollback(o.locked(func() {
		e.removed = false
		e.queue.byID[e.ID] = e
		if e.state == published || e.state == ready {
			o.publish(e) // it may have been passed over meanwhile
		}
	}))
	tx.OnCommit(o.locked(func() {
		o.drop(e)
		o.advance(e.queue, e.Order)
	}))
	return true, tx.Exec("DELETE FROM messages WHERE seq = ?", e.seq)
}

// Waiting returns an order's unsettled messages on a queue, oldest first.
// Inside a transaction it sees that transaction's changes.
func (o *Outbox) Waiting(queue, order string) []Message {
	o.mu.Lock()
	defer o.mu.Unlock()
	var messages []Message
	if q := o.queues[queue]; q != nil {
		for _, e := range q.lanes[order] {
			if !e.removed {
				messages = append(messages, e.Message)
			}
		}
	}
	return messages
}

// Bury hands a message that cannot be handled to the keeper of dead letters.
func (o *Outbox) Bury(tx *db.Tx, dead Dead) error { return o.onDead(tx, dead) }

// Replay has a dead letter's route take it up again, with its limits afresh.
func (o *Outbox) Replay(tx *db.Tx, m Message, admin string) error {
	route := o.route(m.Queue)
	if route == nil || route.Replay == nil {
		return fmt.Errorf("messages of queue %q cannot be replayed", m.Queue)
	}
	return route.Replay(tx, m, admin)
}

func (o *Outbox) locked(fn func()) func() {
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		fn()
	}
}

// What follows needs the lock held.

func (o *Outbox) queue(name string) *queue {
	q := o.queues[name]
	if q == nil {
		q = &queue{name: name, route: o.route(name), lanes: map[string][]*entry{}, byID: map[string]*entry{}, busy: map[string]bool{}}
		o.queues[name] = q
	}
	return q
}

func (o *Outbox) insert(e *entry) {
	q := o.queue(e.Queue)
	e.queue, e.Queue = q, q.name
	q.lanes[e.Order] = append(q.lanes[e.Order], e)
	q.byID[e.ID] = e
	o.entries[e.seq] = e
}

func (o *Outbox) drop(e *entry) {
	q := e.queue
	e.state, e.removed = ended, true
	o.uncount(e)
	e.release()
	delete(o.entries, e.seq)
	if q.byID[e.ID] == e {
		delete(q.byID, e.ID)
	}
	q.lanes[e.Order] = slices.DeleteFunc(q.lanes[e.Order], func(other *entry) bool { return other == e })
	if len(q.lanes[e.Order]) == 0 {
		delete(q.lanes, e.Order)
	}
}

// count adds a message to its queue's backlog.
func (o *Outbox) count(e *entry) {
	if e.place == nil && !o.parked[e.Order] {
		e.place = e.queue.aged.PushBack(e)
	}
}

func (o *Outbox) uncount(e *entry) {
	if e.place != nil {
		e.queue.aged.Remove(e.place)
		e.place = nil
	}
}

// advance publishes an order's next message, if its turn has come. Only the
// oldest is ever on the subject, because JetStream lets later messages
// overtake one that is delayed.
func (o *Outbox) advance(q *queue, order string) {
	if o.parked[order] || !o.running {
		return
	}
	for _, e := range q.lanes[order] {
		if e.state == waiting && e.committed && (q.route.Unordered || !q.busy[order]) {
			o.publish(e)
		}
		if !q.route.Unordered {
			return
		}
	}
}

// publish puts a message on its subject, and makes any earlier copy stale.
func (o *Outbox) publish(e *entry) {
	o.consume(e.queue)
	e.release()
	e.state, e.publishedAt = published, time.Now()
	e.ticket++
	o.broker.Publish(e.Queue, cmp.Or(e.Order, "_"), []byte(strconv.FormatInt(e.seq, 10)+" "+strconv.Itoa(e.ticket)))
}

// release tells JetStream that its copy is done with.
func (e *entry) release() {
	if e.delivery != nil {
		_ = e.delivery.Ack() // fails only once the broker has closed
		e.delivery = nil
	}
}
