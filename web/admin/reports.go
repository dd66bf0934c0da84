package admin

import (
	"cmp"
	"time"

	"orderhub/order"
	"orderhub/web/download"
)

func (p *Pages) showReports(v *visit) error {
	today := order.BusinessDay(time.Now().In(p.Parties.Zone()), p.Config.Orders.DayStarts)
	monthStart := today - today%100 + 1
	lastMonthEnd := monthStart.Add(-1)
	from, to := cmp.Or(v.query("from"), today.String()), cmp.Or(v.query("to"), today.String())
	period := func(label string, first, last order.Day) tab {
		return tab{Label: label, URL: "/reports?from=" + first.String() + "&to=" + last.String(), Current: from == first.String() && to == last.String()}
	}
	return show(v, v.T("Reports"), "reports", struct {
		Tabs    []tab
		Fields  []field
		Reports []choice
	}{
		[]tab{
			period(v.T("Today"), today, today), period(v.T("Yesterday"), today.Add(-1), today.Add(-1)),
			period(v.T("Last 7 days"), today.Add(-6), today), period(v.T("This month"), monthStart, today),
			period(v.T("Last month"), lastMonthEnd-lastMonthEnd%100+1, lastMonthEnd),
		},
		[]field{
			{Type: "date", Name: "from", Label: v.T("From"), Value: from, Required: true},
			{Type: "date", Name: "to", Label: v.T("To"), Value: to, Required: true},
			v.storeFilter(),
		},
		[]choice{
			{order.ExportDaily, v.T("Daily totals"), v.T("A row per store and business day: orders, sales, refunds and what the chain keeps.")},
			{order.ExportOrders, v.T("Orders"), v.T("A row per order, paid or not, with its times, items and amounts.")},
			{order.ExportMoney, v.T("Payments and refunds"), v.T("A row for each, by calendar day, to tick against the payment provider’s bill.")},
		},
	})
}

func (p *Pages) downloadReport(v *visit) error {
	return download.Report(v.w, v.r, p.Orders, v.r.PathValue("name"), p.Log)
}
