package screen

import (
	"cmp"
	"context"
	"slices"
	"time"

	"orderhub/internal/db"
	"orderhub/internal/party"
	"orderhub/internal/phone"
	"orderhub/order"
	"orderhub/store"
)

// Times in a view are Unix milliseconds, by the hub's clock.

type heading struct {
	Revision string `json:"revision"`
	// Build tells a page that it is older than the hub.
	Build string `json:"build"`
	Store string `json:"store"`
}

// boardView holds numbers alone, because anyone can see a board and reach its device.
type boardView struct {
	Heading   heading `json:"heading"`
	Preparing []int   `json:"preparing"`
	// Ready has the latest first.
	Ready []int `json:"ready"`
}

type kitchenView struct {
	Heading      heading     `json:"heading"`
	Now          int64       `json:"now"`
	UTCOffset    int64       `json:"utc_offset"`
	State        store.State `json:"state"`
	PausedUntil  int64       `json:"paused_until"`
	Trouble      string      `json:"trouble"`
	ReceiverDown bool        `json:"receiver_down"`
	AcceptWithin int64       `json:"accept_within"`
	Cards        []card      `json:"cards"`
	// Events are settled once this view has been shown. Pings are among them.
	Events []string `json:"events"`
	Pings  []string `json:"pings"`
}

type card struct {
	ID       string `json:"id"`
	Number   int    `json:"number"`
	Status   string `json:"status"`
	Furthest string `json:"furthest"`
	PaidAt   int64  `json:"paid_at"`
	Since    int64  `json:"since"`
	Type     string `json:"type"`
	Table    string `json:"table"`
	Customer string `json:"customer"`
	Phone    string `json:"phone"`
	Address  string `json:"address"`
	Note     string `json:"note"`
	Items    []line `json:"items"`
	Reason   string `json:"reason"`
	Frozen   bool   `json:"frozen"`
	// Notices are its cancellation and reprints that have yet to be dismissed.
	Notices []string `json:"notices"`
}

type line struct {
	Name     string   `json:"name"`
	Quantity int      `json:"quantity"`
	Options  []string `json:"options"`
	Note     string   `json:"note"`
}

// withheld is true of an order from a restored backup that may have been made or refunded since.
func withheld(o *order.Order) bool {
	return o.Is(order.Frozen) && !o.Is(order.Reached) && o.Status == order.Paid
}

// utcOffset stands in for the store's time zone, which an old tablet may not know.
func utcOffset(shop store.Store) int64 {
	_, seconds := time.Now().In(shop.Location).Zone()
	return int64(seconds) * 1000
}

func byNumber(a, b *order.Order) int {
	return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.PickupNumber, b.PickupNumber))
}

func showBoard(head heading, st *station) boardView {
	orders, _ := st.contents()
	slices.SortFunc(orders, byNumber)
	view := boardView{Heading: head}
	var ready []*order.Order
	for _, o := range slices.DeleteFunc(orders, withheld) {
		if o.Status == order.Ready {
			ready = append(ready, o)
		} else {
			view.Preparing = append(view.Preparing, o.PickupNumber)
		}
	}
	slices.SortStableFunc(ready, func(a, b *order.Order) int { return b.Since.Compare(a.Since) })
	for _, o := range ready {
		view.Ready = append(view.Ready, o.PickupNumber)
	}
	return view
}

func (s *Service) showKitchen(ctx context.Context, head heading, st *station, shop store.Store) (kitchenView, error) {
	view := kitchenView{
		Heading: head, Now: time.Now().UnixMilli(), UTCOffset: utcOffset(shop), State: shop.State, PausedUntil: db.Millis(shop.Until),
		Trouble: shop.Trouble, ReceiverDown: shop.Offline && shop.Receiver() != party.Screen, AcceptWithin: s.config.Orders.AcceptWithin.Milliseconds(),
	}
	// In this sequence, an order that is cancelled meanwhile is in both, never in neither.
	open, events := st.contents()
	notices, err := s.notices(ctx, shop.ID)
	if err != nil {
		return view, err
	}
	orders := slices.DeleteFunc(open, func(o *order.Order) bool { return withheld(o) || notices[o.ID] != nil })
	for id := range notices {
		o, err := s.orders.Get(ctx, st.by, id)
		if err != nil {
			return view, err
		}
		orders = append(orders, o)
	}
	slices.SortFunc(orders, byNumber)
	shown := map[string]bool{}
	for _, o := range orders {
		c, err := newCard(o, notices[o.ID])
		if err != nil {
			return view, err
		}
		view.Cards, shown[o.ID] = append(view.Cards, c), true
	}
	for _, e := range events {
		if e.Type == order.EventPing {
			view.Pings = append(view.Pings, e.ID)
		}
		// A notice without a card has been dismissed, so it was seen.
		if e.Type == order.EventPing || e.isNotice() || shown[e.Data.ID] {
			view.Events = append(view.Events, e.ID)
		}
	}
	view.Events = view.Events[:min(len(view.Events), store.MaxAck)]
	return view, nil
}

func newCard(o *order.Order, notices []string) (card, error) {
	content, err := o.Content()
	c := card{
		ID: o.ID, Number: o.PickupNumber, Status: o.Status.String(), Furthest: o.Furthest.String(), Since: o.Since.UnixMilli(),
		// The time of payment may come from an app whose clock is wrong.
		PaidAt: min(max(o.PaidAt.UnixMilli(), o.CreatedAt.UnixMilli()), o.Since.UnixMilli()),
		Type:   content.Type, Table: content.Table, Customer: content.Customer.Name, Phone: content.Customer.Phone,
		Address: content.Address, Note: content.Note, Reason: o.CancelReason, Frozen: o.Is(order.Frozen), Notices: notices,
	}
	if content.Type != "delivery" {
		c.Phone = phone.Mask(c.Phone, "…")
	}
	for _, item := range content.Items {
		l := line{Name: item.Name, Quantity: int(item.Quantity), Note: item.Note}
		for _, option := range item.Options {
			l.Options = append(l.Options, option.Name)
		}
		c.Items = append(c.Items, l)
	}
	return c, err
}
