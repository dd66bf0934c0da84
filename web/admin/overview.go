package admin

import (
	"html/template"
	"slices"
	"time"

	"orderhub/alert"
	"orderhub/internal/party"
	"orderhub/order"
	"orderhub/store"
)

// A hub with more orders than this is in use, and no longer shows the first steps.
const settledAfter = 20

type overview struct {
	*chain
	Verdict    verdict
	Steps      []step
	Attention  []incident
	More       int
	Unheard    string
	InProgress int
	Yesterday  order.Trade
	Charts     []chart
	StoreTable template.HTML
}

type verdict struct {
	Tone     tone
	Sentence string
	Notes    []string
}

// step is one of the things to do with a new hub.
type step struct {
	Title, Text string
	Done        bool
	// Button is nil while an earlier step is in the way.
	Button *button
}

func (p *Pages) showOverview(v *visit) error {
	h, err := p.currentHealth(v.ctx)
	if err != nil {
		return err
	}
	c, err := p.currentChain(v.ctx)
	if err != nil {
		return err
	}
	yesterday, err := p.yesterday.get(time.Minute, func() (order.ChainDay, error) { return p.Orders.TradeOf(v.ctx, 1) })
	if err != nil {
		return err
	}
	o := overview{
		chain: c, Verdict: v.verdict(h, c), Steps: v.firstSteps(c), Yesterday: yesterday.Trade,
		InProgress: h.inProgress(), Charts: v.charts(c.Today, yesterday),
	}
	if !h.Database.Writable {
		o.Attention = append(o.Attention, v.incident(alert.Incident{Cause: alert.DatabaseFailing, Detail: h.Database.Error}))
	}
	for _, i := range h.oldest {
		o.Attention = append(o.Attention, v.incident(i))
	}
	o.More = max(0, h.Alerts.Open-len(o.Attention))
	if len(o.Steps) == 0 {
		o.Unheard = v.unheard(h.Alerts)
	}
	if o.StoreTable, err = c.table[v.Language](); err != nil {
		return err
	}
	return show(v, v.T("Overview"), "overview", o)
}

func (v *visit) verdict(h *health, c *chain) verdict {
	var open, all, late int
	for _, s := range c.Stores {
		if s.State != store.Disabled {
			all++
		}
		if s.State == store.Open {
			open++
		}
		if s.late {
			late++
		}
	}
	note := v.T("Stores taking orders: %d of %d.", open, all)
	switch urgent := slices.IndexFunc(alert.Causes, func(c alert.Cause) bool { return h.Alerts.ByCause[c] > 0 }); {
	case !h.Database.Writable:
		return verdict{bad, v.T("No orders are being taken: the database cannot be written."), nil}
	case urgent >= 0:
		title := alert.Causes[urgent].Text(string(v.Language)).Title
		worst := v.T("%s.", title)
		if len(h.Alerts.ByCause) > 1 {
			worst = v.T("Most urgent: %s.", title)
		}
		return verdict{bad, v.N(h.Alerts.Open, "%d thing needs your attention.", "%d things need your attention."), []string{worst, note}}
	case len(c.Stores) == 0:
		return verdict{busy, v.T("The hub is running, and waits for its first store."), nil}
	case late > 0:
		return verdict{warning, v.N(late, "Orders are slow to reach %d store.", "Orders are slow to reach %d stores."),
			[]string{v.T("The hub keeps trying, and raises an alert if this lasts."), note}}
	case open == 0:
		return verdict{warning, v.T("No order is in trouble, but no store is taking new ones."), []string{note}}
	}
	return verdict{good, v.T("Everything is all right."), []string{note}}
}

// unheard says why alerts reach nobody, or is "".
func (v *visit) unheard(s alert.Status) string {
	if s.NoChannel {
		return v.T("Alerts reach nobody who is not looking at this page. Set alerts.email or alerts.dingtalk in the config file.")
	}
	for _, c := range s.Channels {
		if c.LastError != "" {
			return v.T("The last alert could not be sent by %s: %s", v.labels().channel(c.Name), c.LastError)
		}
	}
	return ""
}

func (v *visit) firstSteps(c *chain) []step {
	if c.placed > settledAfter {
		return nil
	}
	hasStore, hasApp := len(c.Stores) > 0, len(v.pages.Parties.All(party.App)) > 0
	steps := []step{
		{v.T("Add a store"), v.T("A shop, and how paid orders get to its kitchen."), hasStore, &button{Label: v.T("Add a store"), URL: "/new-store"}},
		{v.T("Add an app"), v.T("The ordering app or mini program that places orders."), hasApp, &button{Label: v.T("Add an app"), URL: "/new-app"}},
		{v.T("Send a test order"), v.T("It costs nothing, and takes the way of a real one."), c.placed > 0, nil},
		{v.T("Test the alerts"), v.T("So that a fault reaches you when you are not looking."), c.alertsTested, &button{Label: v.T("Test the alerts"), URL: "/test-alerts"}},
	}
	if hasStore && hasApp {
		steps[2].Button = &button{Label: v.T("Send a test order"), URL: "/test-order"}
	}
	next := slices.IndexFunc(steps, func(s step) bool { return !s.Done })
	if next < 0 {
		return nil
	}
	steps[next].Button.Style = "primary"
	return steps
}
