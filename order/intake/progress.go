package intake

import (
	"sync"
	"time"

	"orderhub/internal/outbox"
)

// sighting says that all which INTAKE had acknowledged at a time lies at or before a sequence.
type sighting struct {
	at   time.Time
	last uint64
}

// progress knows how far behind the reading is. It goes by sequences and by the
// hub's own clock, so a cluster's clock may be wrong without harm.
type progress struct {
	// asked is a wish for a fresh sighting.
	asked chan struct{}

	mu        sync.Mutex
	read      uint64
	last      uint64
	oldest    time.Time
	unreached []sighting
	caughtUp  time.Time // all that was acknowledged before it has been handled
}

func (p *progress) behind(due time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.caughtUp.After(due) {
		return false
	}
	select {
	case p.asked <- struct{}{}:
	default:
	}
	return true
}

func (p *progress) backlog() outbox.Backlog {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.last <= p.read {
		return outbox.Backlog{Queue: queue}
	}
	return outbox.Backlog{Queue: queue, Depth: int(p.last - p.read), Oldest: p.oldest} //nolint:gosec // a count of stored messages
}

// begin forgets the sightings of a stream that may since have been replaced.
func (p *progress) begin(read, last uint64, oldest time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.read, p.last, p.oldest, p.unreached = read, last, oldest, nil
}

// saw returns since when the reading has been short of a sighting, or zero if it is not.
func (p *progress) saw(s sighting) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.last <= p.read {
		p.oldest = s.at
	}
	p.last, p.unreached = max(p.last, s.last), append(p.unreached, s)
	if p.settle(); len(p.unreached) == 0 {
		return time.Time{}
	}
	return p.unreached[0].at
}

func (p *progress) reached(at position) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.read, p.last, p.oldest = at.Seq, max(p.last, at.Known), at.StoredAt
	p.settle()
}

func (p *progress) settle() {
	for len(p.unreached) > 0 && p.unreached[0].last <= p.read {
		// Deadlines are wall-clock times, so this must be one too.
		p.caughtUp, p.unreached = p.unreached[0].at.Round(0), p.unreached[1:]
	}
}
