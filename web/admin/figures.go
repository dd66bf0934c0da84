package admin

import (
	"cmp"
	"context"
	"html/template"
	"slices"
	"strings"
	"sync"
	"time"

	"orderhub/alert"
	"orderhub/internal/db"
	"orderhub/order"
	"orderhub/store"
	"orderhub/web"
	"orderhub/web/admin/words"
)

const (
	// A page asks once a second, so it is less than two behind.
	figuresLast = 700 * time.Millisecond

	attentionShown = 6
	// One failed attempt is no news.
	lateAfterAttempts = 3
	// owedSummed bounds the work where an app never settles its refunds.
	owedSummed = 2000

	alertsTestedKey = "alerts_tested"
)

// shared is a costly figure, which is worked out once for all viewers.
type shared[T any] struct {
	mu    sync.Mutex
	value T
	at    time.Time
}

func (s *shared[T]) get(lasts time.Duration, load func() (T, error)) (T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.at) < lasts {
		return s.value, nil
	}
	value, err := load()
	if err == nil {
		s.value, s.at = value, time.Now()
	}
	return value, err
}

func (s *shared[T]) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.at = time.Time{}
}

// forget lets whoever has just changed something see it at once.
func (p *Pages) forget() {
	p.health.forget()
	p.chain.forget()
}

// health is what every page shows of the hub.
type health struct {
	web.Status
	oldest []alert.Incident
}

func (p *Pages) currentHealth(ctx context.Context) (*health, error) {
	return p.health.get(figuresLast, func() (h *health, err error) {
		h = &health{}
		if h.Status, err = p.Status(ctx); err == nil {
			h.oldest, err = p.Alerts.OldestOpen(ctx, attentionShown)
		}
		return h, err
	})
}

// chain is the stores and their trade.
type chain struct {
	Currency order.Currency
	Today    order.ChainDay
	Stores   []shop
	// Owed is the sum of the refunds that are due, or with OwedMore of some of them.
	Owed      order.Amount
	OwedCount int
	OwedMore  bool

	placed       int
	alertsTested bool
	// With hundreds of stores their table is most of a page, so it too is made once.
	table map[words.Language]func() (template.HTML, error)
}

// shop is a store, and whether its messages are late, which shows before any alert does.
type shop struct {
	store.Store
	late bool
}

func (p *Pages) shop(s store.Store) shop {
	if s.Backlog.Depth == 0 {
		return shop{Store: s}
	}
	oldest := p.Outbox.Oldest(s.Backlog.Queue, 1)
	return shop{s, time.Since(s.Backlog.Oldest) > promptly || len(oldest) > 0 && oldest[0].Attempts >= lateAfterAttempts}
}

type storeRow struct {
	shop
	Badge    badge
	Trade    order.Trade
	Currency order.Currency
}

func (p *Pages) currentChain(ctx context.Context) (*chain, error) {
	return p.chain.get(figuresLast, func() (c *chain, err error) {
		c = &chain{Currency: p.Orders.Currency(), table: map[words.Language]func() (template.HTML, error){}}
		for _, s := range p.Stores.All() {
			c.Stores = append(c.Stores, p.shop(s))
		}
		slices.SortFunc(c.Stores, func(a, b shop) int {
			return cmp.Or(cmp.Compare(urgency(b), urgency(a)), strings.Compare(a.Name, b.Name), strings.Compare(a.ID, b.ID))
		})
		for _, l := range []words.Language{words.English, words.Chinese} {
			c.table[l] = sync.OnceValues(func() (template.HTML, error) { return render(audience{language: l}, "store-table", c.rows(l)) })
		}
		if c.Today, err = p.Orders.TradeOf(ctx, 0); err != nil {
			return nil, err
		}
		if c.OwedCount, c.Owed, err = p.Orders.Owed(ctx, owedSummed); err != nil {
			return nil, err
		}
		if c.placed, err = p.Orders.Placed(ctx); err != nil {
			return nil, err
		}
		tested, err := db.Load(ctx, p.DB, func(r *db.Reader) (string, error) { return r.Meta(alertsTestedKey) })
		c.OwedMore, c.alertsTested = c.OwedCount == owedSummed, tested != ""
		return c, err
	})
}

func (c *chain) rows(l words.Language) (rows []storeRow) {
	for _, s := range c.Stores {
		rows = append(rows, storeRow{s, labels{l}.storeState(s), c.Today.Stores[s.ID], c.Currency})
	}
	return rows
}

// urgency puts the stores that need a look at the top of the table.
func urgency(s shop) int {
	switch {
	case s.Trouble != "" || s.late || s.Offline && s.Backlog.Depth > 0:
		return 2
	case s.State == store.Disabled:
		return -1
	case s.State != store.Open:
		return 1
	}
	return 0
}
