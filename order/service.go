package order

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"orderhub/internal/config"
	"orderhub/internal/db"
	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/internal/problem"
)

// Shops is what orders need to know of stores, beyond their settings.
type Shops interface {
	// Unavailable says why a store takes no new orders just now, or is "".
	Unavailable(store string) string
}

// Change is one entry of an order's history, as it is made.
type Change struct {
	// Before and Order are the order on either side of the command that made the entry.
	Before, Order *Order
	Entry
}

// Entered reports whether the change is the order's entering a status.
func (c Change) Entered(status Status) bool { return c.Kind == KindStatus && c.Status == status }

// Observer is told of each change inside its transaction, which it must use for all that it writes.
type Observer func(*db.Tx, Change) error

// Service keeps the orders.
type Service struct {
	db       *db.DB
	outbox   *outbox.Outbox
	parties  *party.Registry
	log      *slog.Logger
	currency Currency
	rules    config.Orders
	delivery config.Delivery

	shops     Shops
	observers []Observer
	cache     *cache
	numbers   map[string]lastNumber // by store; only the writer uses it

	restoredAt time.Time // zero for never
	onFreeze   []func(tx *db.Tx, id string, frozen bool) error
}

// New returns the service, and gives the outbox its routes. Shops must be set before it is used.
func New(d *db.DB, out *outbox.Outbox, parties *party.Registry, cfg config.Config, log *slog.Logger) (*Service, error) {
	currency, err := lookupCurrency(cfg.Currency)
	if err != nil {
		return nil, err
	}
	s := &Service{
		db: d, outbox: out, parties: parties, log: log, currency: currency, rules: cfg.Orders, delivery: cfg.Delivery,
		cache: newCache(), numbers: map[string]lastNumber{},
	}
	s.Observe(s.tellApp)
	out.Handle(outbox.HeldRoute, s.heldRoute())
	out.Handle(outbox.AppRoute, s.EventRoute(party.App, appParallel))
	parties.Observe(func(p *party.Party) { out.Wake(EventQueue(p.Kind, p.ID)) })
	return s, nil
}

// SetShops completes the service.
func (s *Service) SetShops(shops Shops) { s.shops = shops }

// Observe adds an observer. Call it before serving.
func (s *Service) Observe(observer Observer) { s.observers = append(s.observers, observer) }

// Currency is the chain's.
func (s *Service) Currency() Currency { return s.currency }

// Load readies the service at a start, after the outbox has loaded.
func (s *Service) Load(tx *db.Tx) error {
	stored, err := tx.Meta("currency")
	if err != nil {
		return err
	}
	var traded bool
	if err := tx.Get("SELECT EXISTS (SELECT 1 FROM orders) OR EXISTS (SELECT 1 FROM payments)").Scan(&traded); err != nil {
		return err
	}
	if stored != s.currency.Code {
		if traded {
			return fmt.Errorf("currency: the stored orders are in %s, so it cannot become %s", stored, s.currency.Code)
		}
		if err := tx.SetMeta("currency", s.currency.Code); err != nil {
			return err
		}
	}
	return s.parkFrozen(tx)
}

// Get returns an order that an actor may see.
func (s *Service) Get(ctx context.Context, by Actor, id string) (o *Order, err error) {
	if o = s.cache.committed(id); o == nil {
		if o, err = db.Load(ctx, s.db, func(r *db.Reader) (*Order, error) { return s.readByID(r, id) }); err != nil {
			return nil, err
		}
	}
	if o == nil || !o.VisibleTo(by) {
		return nil, problem.NotFound("order", id)
	}
	return o, nil
}

// Find returns an order as a transaction sees it, or nil.
func (s *Service) Find(tx *db.Tx, id string) (*Order, error) {
	if o := s.cache.latest(id); o != nil {
		return o, nil
	}
	return s.readByID(tx.Reader, id)
}

// Outcome is the answer to a command.
type Outcome struct {
	Result Result
	// Order is nil while a held command's order is not known.
	Order *Order
	// Refusal is a refusal that has left its mark on the history, which is why
	// it is no error inside a transaction. Outside one it is the error too.
	Refusal *problem.Problem
}

// Execute gives an order a command. A refusal comes with the order, if the actor may see it.
func (s *Service) Execute(by Actor, id string, command Command) (Outcome, error) {
	return s.write(func(tx *db.Tx) (Outcome, error) { return s.ExecuteIn(tx, by, id, command) })
}

func (s *Service) write(fn func(*db.Tx) (Outcome, error)) (out Outcome, err error) {
	err = s.db.Write(func(tx *db.Tx) (err error) {
		out, err = fn(tx)
		return err
	})
	if err == nil && out.Refusal != nil {
		return out, out.Refusal
	}
	return out, err
}

// ExecuteIn is Execute inside a transaction, which must be undone if it returns an error.
func (s *Service) ExecuteIn(tx *db.Tx, by Actor, id string, command Command) (Outcome, error) {
	if pay, ok := command.(Pay); ok && pay.Amount > 0 {
		if err := s.freezeIfResent(tx, by, id, pay); err != nil {
			return Outcome{}, err
		}
	}
	o, err := s.Find(tx, id)
	if err != nil {
		return Outcome{}, err
	}
	if o == nil || !o.VisibleTo(by) {
		return s.holdForOrder(tx, by, id, command)
	}
	out, err := s.execute(tx, o, by, command)
	if err == nil {
		out.Order, err = s.applyHeld(tx, out.Order)
	}
	if err != nil {
		return Outcome{Order: o}, err
	}
	return out, nil
}

func (s *Service) execute(tx *db.Tx, o *Order, by Actor, command Command) (Outcome, error) {
	switch c := command.(type) {
	case Report:
		return s.report(tx, o, by, c)
	case Reprint:
		if known, err := reprinted(tx.Reader, o, c.ID); err != nil {
			return Outcome{}, err
		} else if known {
			command = repeated("reprint:" + c.ID)
		}
	}
	return s.run(tx, o, by, command)
}

// report also shows that the store has the order, whatever becomes of the report itself.
func (s *Service) report(tx *db.Tx, o *Order, by Actor, r Report) (out Outcome, err error) {
	// An admin's report that has to wait says nothing of the store.
	if o.WasPaid() && o.Status.Open() && !o.Is(Reached) && (by.Role != RoleAdmin || o.Status >= r.From) {
		// A report from paid says itself what comes next.
		shop := s.parties.Get(party.Store, o.Store)
		reach := Reach{AutoAccept: r.From != Paid && shop.AutoAccept, OnlyShown: r.Tapped && shop.Receiver() != party.Screen}
		if out, err = s.run(tx, o, by, reach); err != nil {
			return out, err
		}
		o = out.Order
	}
	if o.Status < r.From {
		return s.holdReport(tx, o, by, r)
	}
	return s.run(tx, o, by, r)
}

// run is the one way in which an order changes: the state machine decides, the
// rows follow, and the observers add their work to the same transaction.
func (s *Service) run(tx *db.Tx, before *Order, by Actor, command Command) (Outcome, error) {
	step := Apply(before, by, command, tx.Now)
	o := step.Order
	if err := s.save(tx, before, o); err != nil {
		return Outcome{}, err
	}
	return Outcome{Result: step.Result, Order: o, Refusal: step.Refusal}, s.announce(tx, before, step)
}

func (s *Service) save(tx *db.Tx, before, o *Order) error {
	if err := updateMoney(tx, before, o); err != nil || !o.Exists() {
		return err
	}
	if err := s.countTrade(tx, before, o); err != nil {
		return err
	}
	if o.Status != before.Status || o.Marks != before.Marks {
		o.Deadline = o.nextDeadline(s.rules)
	}
	s.cache.stage(tx, o)
	return updateOrder(tx, before, o)
}

func (s *Service) announce(tx *db.Tx, before *Order, step Step) error {
	for _, e := range step.Entries {
		if err := s.writeEntry(tx, step.Order, e); err != nil {
			return err
		}
		for _, observe := range s.observers {
			if err := observe(tx, Change{Before: before, Order: step.Order, Entry: e}); err != nil {
				return err
			}
		}
	}
	return nil
}
