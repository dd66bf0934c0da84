package outbox

import (
	"log/slog"
	"sync"
	"time"
)

// clockJump is how far the wall clock may leap before the grace begins again.
const clockJump = 5 * time.Second

// Grace holds back deadlines and age limits for a while after the hub could not
// be reached, so that a payment that is on its way gets in first.
type Grace struct {
	length time.Duration
	log    *slog.Logger

	mu     sync.Mutex
	began  time.Time
	looked time.Time
	behind func(time.Time) bool
}

// NewGrace begins a grace now.
func NewGrace(length time.Duration, log *slog.Logger) *Grace {
	g := &Grace{length: length, log: log, looked: time.Now()}
	g.Restart()
	return g
}

// Restart begins the grace again, as after a start.
func (g *Grace) Restart() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.began = time.Now().Truncate(time.Millisecond)
}

// Began is when the latest grace began. A jump of the clock, or a machine that
// wakes from sleep, begins one.
func (g *Grace) Began() time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	if jump := now.Round(0).Sub(g.looked.Round(0)) - now.Sub(g.looked); jump.Abs() > clockJump {
		g.began = now.Truncate(time.Millisecond)
		g.log.Warn("the clock jumped; deadlines wait as after a start", "by", jump.Round(time.Second))
	}
	g.looked = now
	return g.began
}

// Until is the earliest moment at which a limit that was set at this time may fire.
func (g *Grace) Until(set time.Time) time.Time {
	if began := g.Began(); set.Before(began) {
		return began.Add(g.length)
	}
	return time.Time{}
}

// WaitFor names the entrance whose backlog must be read before a limit fires.
// behind reports whether a message sent before a time may still be unread, and must be quick.
func (g *Grace) WaitFor(behind func(time.Time) bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.behind = behind
}

// Behind reports whether a message that was sent before due may still be unread.
func (g *Grace) Behind(due time.Time) bool {
	g.mu.Lock()
	behind := g.behind
	g.mu.Unlock()
	return behind != nil && behind(due)
}

// NextSecond is when to look again at a limit that is Behind. It is the same
// for all who ask within a second, so that their timers fall together.
func NextSecond(now time.Time) time.Time { return now.Truncate(time.Second).Add(time.Second) }
