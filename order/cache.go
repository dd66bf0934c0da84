package order

import (
	"sync"

	"orderhub/internal/db"
)

const generationSize = 2048

// cache keeps the orders that changed last, because the next command or push is nearly always for one of them.
type cache struct {
	// staged holds what the writer has changed and not yet committed. Only the writer uses it.
	staged map[string]*Order

	mu         sync.RWMutex
	young, old map[string]*Order
}

func newCache() *cache { return &cache{staged: map[string]*Order{}, young: map[string]*Order{}} }

// committed returns an order as it is on disk, or nil.
func (c *cache) committed(id string) *Order {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if o := c.young[id]; o != nil {
		return o
	}
	return c.old[id]
}

// latest returns an order as the writer sees it, or nil.
func (c *cache) latest(id string) *Order {
	if o := c.staged[id]; o != nil {
		return o
	}
	return c.committed(id)
}

func (c *cache) stage(tx *db.Tx, o *Order) {
	earlier := c.staged[o.ID]
	c.staged[o.ID] = o
	tx.OnRollback(func() {
		if c.staged[o.ID] = earlier; earlier == nil {
			delete(c.staged, o.ID)
		}
	})
	tx.OnCommit(func() {
		delete(c.staged, o.ID)
		c.mu.Lock()
		defer c.mu.Unlock()
		if len(c.young) >= generationSize {
			c.young, c.old = make(map[string]*Order, generationSize), c.young
		}
		c.young[o.ID] = o
	})
}
