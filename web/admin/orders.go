package admin

import (
	"net/http"
	"strconv"
	"time"

	"orderhub/alert"
	"orderhub/internal/party"
	"orderhub/internal/problem"
	"orderhub/order"
)

// inProgress is the tab of all orders that are paid and not yet finished.
const inProgress = "in-progress"

type orderRow struct {
	*order.Order
	Content   order.Content
	StoreName string
	Zone      *time.Location
	// Flag is what is wrong with it, if anything.
	Flag *badge
}

func (v *visit) orderRow(o *order.Order) orderRow {
	content, _ := o.Content() // the hub wrote it
	row := orderRow{Order: o, Content: content, StoreName: v.pages.nameOf(party.Store, o.Store), Zone: v.pages.zoneOf(o.Store)}
	switch {
	case o.Is(order.Frozen):
		row.Flag = &badge{warning, v.T("Frozen")}
	case v.pages.isHeldUp(o):
		row.Flag = &badge{bad, v.T("Not at the store")}
	case o.Is(order.Overdue):
		row.Flag = &badge{bad, v.T("Not accepted")}
	case o.Is(order.Stalled):
		row.Flag = &badge{warning, v.T("Stuck")}
	case o.RefundDue() > 0:
		row.Flag = &badge{warning, v.T("Refund owed")}
	}
	return row
}

func (v *visit) orderFilter() (f order.Filter, err error) {
	f = order.Filter{Store: v.query("store"), Query: v.query("q")}
	switch name := v.query("status"); name {
	case "":
	case inProgress:
		f.Statuses = order.InProgress()
	default:
		status, err := order.ParseStatus("status", name)
		if err != nil {
			return f, err
		}
		f.Statuses = []order.Status{status}
	}
	if day := v.query("day"); day != "" {
		if f.Day, err = order.ParseDay("day", day); err != nil {
			return f, err
		}
	}
	return f, problem.CheckText("q", f.Query)
}

func (h *health) inProgress() (count int) {
	for _, status := range order.InProgress() {
		count += h.Orders.Open[status.String()]
	}
	return count
}

func (p *Pages) showOrders(v *visit) error {
	filter, err := v.orderFilter()
	if err != nil {
		return err
	}
	h, err := p.currentHealth(v.ctx)
	if err != nil {
		return err
	}
	list, err := p.Orders.List(v.ctx, v.by(), filter, v.page())
	if err != nil {
		return err
	}
	narrowed := filter.Store != "" || filter.Query != "" || filter.Day != 0
	tabOf := func(label, status string, count int) tab {
		if narrowed {
			count = 0 // the counts are the whole chain's
		}
		return tab{label, v.with("status", status), count, v.query("status") == status}
	}
	tabs := []tab{tabOf(v.T("All"), "", 0), tabOf(v.T("In progress"), inProgress, h.inProgress())}
	for _, status := range order.Statuses() {
		tabs = append(tabs, tabOf(v.labels().status(status).Text, status.String(), h.Orders.Open[status.String()]))
	}
	return show(v, v.T("Orders"), "orders", struct {
		listing[orderRow]
		Tabs     []tab
		Filters  []field
		Query    string
		Narrowed bool
	}{listOf(v, list, v.orderRow), tabs, []field{
		hidden("q", filter.Query), hidden("status", v.query("status")), v.storeFilter(),
		{Type: "date", Name: "day", Label: v.T("Business day"), Value: v.query("day")},
	}, filter.Query, narrowed})
}

type orderPage struct {
	orderRow
	AppName     string
	Situation   situation
	Progress    []milestone
	Lines       []order.Line
	Timeline    []moment
	Later       string
	Upcoming    []moment
	DeadLetters []deadLetter
	Buttons     []button
}

func (p *Pages) showOrder(v *visit) error {
	letters, err := v.deadLettersOf(alert.DeadLetterFilter{Order: v.id()})
	if err != nil {
		return err
	}
	o, err := p.Orders.Get(v.ctx, v.by(), v.id())
	if problem.From(err) != nil {
		// An alert links here also for a payment or a message whose order never came.
		return showWithStatus(v, http.StatusNotFound, v.id(), "no-order", struct {
			ID          string
			DeadLetters []deadLetter
		}{v.id(), letters.Items})
	}
	if err != nil {
		return err
	}
	after, _ := strconv.ParseInt(v.query("after"), 10, 64) // a broken one gives the start
	history, err := p.Orders.History(v.ctx, o, after, historyShown)
	if err != nil {
		return err
	}
	page := orderPage{
		orderRow: v.orderRow(o), AppName: p.nameOf(party.App, o.App), Situation: v.situation(o, letters.Items),
		Progress: v.progress(o, history.Items), Timeline: v.timeline(o, history.Items), Upcoming: v.upcoming(o),
		DeadLetters: letters.Items, Buttons: v.orderButtons(o),
	}
	page.Lines = page.Content.Lines(o.Currency)
	if history.Next != 0 {
		page.Later = v.with("after", strconv.FormatInt(history.Next, 10))
	}
	return show(v, v.T("Order %s", o.ID), "order", page)
}
