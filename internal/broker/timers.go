package broker

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// Horizon is how close a time must be to become a schedule. Later ones wait in the database.
	Horizon = time.Minute

	// lostAfter is how overdue a timer must be before it is set a second time.
	lostAfter = 20 * time.Second

	// firing bounds the timers being handled, so that a flood of them leaves room for new orders.
	firing = 128
)

// TimerKind is the subject below which a kind of timer is scheduled.
type TimerKind string

// The kinds of timer.
const (
	Deadlines TimerKind = "timer"
	Expiries  TimerKind = "expiry"
)

// Timers turns times into JetStream schedules. A timer may fire twice, or after
// its reason has gone, so firing only means "look at this now".
type Timers struct {
	broker *Broker
	kind   TimerKind

	mu      sync.Mutex
	set     map[timer]time.Time // when each was to fire
	stopped bool
	running sync.WaitGroup
}

type timer struct {
	key string
	due int64
}

// Timers returns the timers of one kind. They fire from Start on.
func (b *Broker) Timers(kind TimerKind) *Timers {
	return &Timers{broker: b, kind: kind, set: map[timer]time.Time{}}
}

// Set has key fire at due, never before. It ignores a time past the Horizon,
// so callers set all that is due soon again and again.
func (t *Timers) Set(key string, due time.Time) {
	now := time.Now()
	if due.IsZero() || due.Sub(now) > Horizon {
		return
	}
	id, fires := timer{key, due.UnixMilli()}, due
	if due.Before(now) {
		fires = now
	}
	t.mu.Lock()
	earlier, known := t.set[id]
	if known && now.Sub(earlier) < lostAfter {
		t.mu.Unlock()
		return
	}
	t.set[id] = fires
	t.mu.Unlock()

	stamp := strconv.FormatInt(id.due, 10)
	msg := &nats.Msg{Subject: "due." + string(t.kind) + "." + key, Data: []byte(stamp)}
	if due.After(now) {
		// The time is in the subject because a schedule that is replaced as it fires can be lost,
		// and the header is written here because the client's helper drops fractions of a second.
		msg.Header = nats.Header{
			jetstream.ScheduleHeader:       {"@at " + due.UTC().Format(time.RFC3339Nano)},
			jetstream.ScheduleTargetHeader: {msg.Subject},
		}
		msg.Subject = string(t.kind) + "." + key + "." + stamp
	}
	t.broker.publish(msg)
}

// Start calls fire for each timer as it comes due, several at a time.
func (t *Timers) Start(ctx context.Context, fire func(key string)) error {
	return t.broker.consume(ctx, timerStream, "due."+string(t.kind), firing, func(msg jetstream.Msg) {
		key := msg.Subject()[strings.LastIndexByte(msg.Subject(), '.')+1:]
		due, _ := strconv.ParseInt(string(msg.Data()), 10, 64) // Set wrote it
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.stopped {
			return
		}
		delete(t.set, timer{key, due})
		t.running.Go(func() {
			fire(key)
			_ = msg.Ack() // fails only once the broker has closed
		})
	})
}

// Stop returns once no timer is firing, and none will.
func (t *Timers) Stop() {
	t.mu.Lock()
	t.stopped = true
	t.mu.Unlock()
	t.running.Wait()
}
