package admin

import (
	"cmp"
	"os"
	"slices"
	"time"

	"orderhub/internal/outbox"
	"orderhub/order"
	"orderhub/web/admin/words"
	"orderhub/web/download"
)

const queuesShown = 50

type systemPage struct {
	*health
	Started      time.Time
	Zone         *time.Location
	Currency     string
	DatabaseSize int64
	DiskUsed     int64
	Advice       []string
	Waiting      []queueRow
	More         int
}

type queueRow struct {
	outbox.Backlog
	Name, LastError string
}

func (p *Pages) showSystem(v *visit) error {
	h, err := p.currentHealth(v.ctx)
	if err != nil {
		return err
	}
	page := systemPage{health: h, Started: p.started, Zone: p.Parties.Zone(), Currency: p.Config.Currency}
	page.DiskUsed = h.Backup.Disk.Total - h.Backup.Disk.Free
	for _, suffix := range []string{"", "-wal"} {
		if file, err := os.Stat(p.DB.Path() + suffix); err == nil {
			page.DatabaseSize += file.Size()
		}
	}
	for _, warning := range h.Warnings {
		page.Advice = append(page.Advice, v.T(words.Phrase(warning)))
	}
	backlogs := slices.DeleteFunc(p.Alerts.Backlogs(), func(b outbox.Backlog) bool { return b.Depth == 0 })
	slices.SortStableFunc(backlogs, func(a, b outbox.Backlog) int { return cmp.Compare(b.Depth, a.Depth) })
	for _, b := range backlogs[:min(len(backlogs), queuesShown)] {
		page.Waiting = append(page.Waiting, queueRow{b, v.queueName(b.Queue), p.lastError(b.Queue)})
	}
	page.More = len(backlogs) - len(page.Waiting)
	return show(v, v.T("System"), "system", page)
}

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
