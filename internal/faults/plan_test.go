package faults

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"orderhub/internal/client"
)

// fate is what an order's app and store set out to do with it.
type fate string

const (
	collected      fate = "collected"
	paidAtOnce     fate = "paid at once"
	paidEarly      fate = "paid before it is placed"
	paidTwice      fate = "paid twice"
	paidWrongly    fate = "paid a wrong amount first"
	paidLate       fate = "paid around its deadline"
	neverPaid      fate = "never paid"
	appCancels     fate = "cancelled as its store accepts"
	storeCancels   fate = "cancelled by its store"
	partlyRefunded fate = "partly refunded"
	neverPlaced    fate = "paid and never placed"
	invalid        fate = "invalid, with a payment, on the queue"
	givenUp        fate = "refused by its store past its limit"
	blocked        fate = "not taken by its store until all others are through"
)

// The apps, by how they talk to the hub.
const (
	pushApp  = "http-push"
	feedApp  = "http-feed"
	queueApp = "queue-push"
)

const (
	closedStore = "closed" // hangs on every push until the end
	maxAttempts = 3        // of an order that is given up
	partRefund  = cents(125)
)

var (
	apps       = []string{pushApp, pushApp, feedApp, queueApp}
	pushStores = []string{"push-1", "push-2", "push-3", "push-4", "push-5", "push-6"}
	pullStores = []string{"pull-1", "pull-2", "pull-3"}

	// Each is as likely as its share of this list.
	fates = []fate{
		collected, collected, collected, collected, collected, collected, collected, collected,
		paidAtOnce, paidAtOnce, paidAtOnce, paidAtOnce, paidAtOnce, paidAtOnce, paidAtOnce, paidAtOnce,
		paidEarly, paidEarly, paidTwice, paidWrongly, paidLate, paidLate, neverPaid, neverPaid,
		appCancels, appCancels, storeCancels, partlyRefunded, neverPlaced, invalid, givenUp,
	}
)

// cents is an amount in minor units. The checker does its own sums, and shares no code with the hub's.
type cents int64

func (c cents) String() string { return fmt.Sprintf("%d.%02d", c/100, c%100) }

// parseCents gives 0 for what is no amount, which no sum then agrees with.
func parseCents(amount string) cents {
	n, _ := strconv.ParseInt(strings.Replace(amount, ".", "", 1), 10, 64)
	return cents(n)
}

// plan follows from the seed and the order's number alone.
type plan struct {
	id, app, store string
	fate           fate
	price          cents
	cups           int
}

func pick[T any](dice *rand.Rand, from []T) T { return from[dice.IntN(len(from))] }

func newPlan(n int, dice *rand.Rand) plan {
	p := plan{
		id: "O-" + strconv.Itoa(n), app: pick(dice, apps), store: pick(dice, pushStores), fate: pick(dice, fates),
		price: cents(200 + dice.IntN(4000)), cups: 1 + dice.IntN(3),
	}
	switch {
	case n < 6: // so few, because each is tried again and again for the whole run
		p.fate = blocked
		if n%2 == 0 {
			p.store = closedStore
		}
	case p.fate == invalid:
		p.app = queueApp
	case p.fate == partlyRefunded: // the queue has no such command
		p.app = pushApp
	case p.fate != givenUp && dice.IntN(3) == 0:
		p.store = pick(dice, pullStores)
	}
	return p
}

func (p plan) total() cents { return p.price * cents(p.cups) }

// placed reports whether the hub should come to have the order.
func (p plan) placed() bool { return p.fate != neverPlaced && p.fate != invalid }

// payments is all the money that the app takes from the customer.
func (p plan) payments() []client.NewPayment {
	right := client.NewPayment{ID: "pay-" + p.id, Amount: p.total().String()}
	switch p.fate {
	case neverPaid:
		return nil
	case paidTwice:
		return []client.NewPayment{right, {ID: "again-" + p.id, Amount: right.Amount}}
	case paidWrongly:
		return []client.NewPayment{{ID: "short-" + p.id, Amount: (p.total() - 1).String()}, right}
	case neverPlaced:
		right.Limits = &client.Limits{MaxAge: "100ms"}
	}
	return []client.NewPayment{right}
}

func (p plan) order() client.NewOrder {
	o := client.NewOrder{
		ID: p.id, Store: p.store, Total: p.total().String(),
		Items: []client.Item{{Name: "茉莉绿茶", Quantity: p.cups, UnitPrice: p.price.String()}},
	}
	switch p.fate {
	case neverPaid, paidLate:
		o.PayWithin = "100ms"
	case givenUp:
		o.Limits = &client.Limits{MaxDeliver: new(maxAttempts)}
	case invalid:
		o.Items[0].Quantity++
	}
	if p.fate == paidAtOnce || p.fate == blocked || p.fate == invalid {
		o.Payment = &p.payments()[0]
	}
	return o
}
