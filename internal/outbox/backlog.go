package outbox

import (
	"container/list"
	"slices"
	"strings"
	"time"
)

// Backlog is what waits on one queue. Parked messages do not count.
type Backlog struct {
	Queue string
	Depth int
	// Oldest is since when the oldest message has waited, and zero if none does.
	Oldest time.Time
}

// Backlog returns one queue's backlog.
func (o *Outbox) Backlog(queue string) Backlog {
	o.mu.Lock()
	defer o.mu.Unlock()
	if q := o.queues[queue]; q != nil {
		return q.backlog()
	}
	return Backlog{Queue: queue}
}

// Backlogs returns the backlog of each queue that has been used, by name.
func (o *Outbox) Backlogs() []Backlog {
	o.mu.Lock()
	all := make([]Backlog, 0, len(o.queues))
	for _, q := range o.queues {
		all = append(all, q.backlog())
	}
	o.mu.Unlock()
	slices.SortFunc(all, func(a, b Backlog) int { return strings.Compare(a.Queue, b.Queue) })
	return all
}

// Oldest returns the oldest messages of a queue, at most limit.
func (o *Outbox) Oldest(queue string, limit int) (messages []Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if q := o.queues[queue]; q != nil {
		for place := q.aged.Front(); place != nil && len(messages) < limit; place = place.Next() {
			messages = append(messages, entryAt(place).Message)
		}
	}
	return messages
}

// WaitingFor returns an order's unsettled messages, by queue and then oldest first.
func (o *Outbox) WaitingFor(order string) (messages []Message) {
	for _, b := range o.Backlogs() {
		messages = append(messages, o.Waiting(b.Queue, order)...)
	}
	return messages
}

// Orders returns the orders that have a message waiting, on any queue.
func (o *Outbox) Orders() (orders []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, e := range o.entries {
		if e.Order != "" {
			orders = append(orders, e.Order)
		}
	}
	slices.Sort(orders)
	return slices.Compact(orders)
}

func (q *queue) backlog() Backlog {
	b := Backlog{Queue: q.name, Depth: q.aged.Len()}
	if first := q.aged.Front(); first != nil {
		b.Oldest = entryAt(first).since
	}
	return b
}

func entryAt(place *list.Element) *entry { return place.Value.(*entry) }
