package order

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"orderhub/internal/party"
	"orderhub/internal/problem"
)

// The reports.
const (
	ExportDaily  = "daily"
	ExportOrders = "orders"
	ExportMoney  = "money"
)

// Export names a CSV report. Its days are inclusive, and its Store is "" for the whole chain.
type Export struct {
	Name     string
	From, To Day
	Store    string
}

// FileName is what to save the report as.
func (e Export) FileName() string {
	parts := []string{e.Name, e.Store, e.From.String(), e.To.String()}
	return strings.Join(slices.Compact(slices.DeleteFunc(parts, func(p string) bool { return p == "" })), "_") + ".csv"
}

// NewExport checks a report's parts. A date that is "" is today.
func (s *Service) NewExport(name, from, to, store string) (Export, error) {
	if !slices.Contains([]string{ExportDaily, ExportOrders, ExportMoney}, name) {
		return Export{}, problem.NotFound("report", name)
	}
	zone := s.parties.Zone()
	if store != "" {
		shop := s.parties.Get(party.Store, store)
		if shop == nil {
			return Export{}, problem.Invalid("store", "there is no store %s", problem.Quote(store))
		}
		zone = shop.Location
	}
	today := BusinessDay(time.Now().In(zone), s.rules.DayStarts)
	if name == ExportMoney {
		today = DateOf(time.Now().In(s.parties.Zone()))
	}
	first, errFrom := ParseDay("from", cmp.Or(from, today.String()))
	last, errTo := ParseDay("to", cmp.Or(to, today.String()))
	err := cmp.Or(errFrom, errTo)
	if err == nil && first > last {
		err = problem.Invalid("from", "%s is after to, which is %s; a date that is left out is today", first, last)
	}
	return Export{Name: name, From: first, To: last, Store: store}, err
}

// WriteExport streams a report. One that fails before its first few kilobytes
// writes nothing; one that fails later ends in a line that says so.
func (s *Service) WriteExport(ctx context.Context, w io.Writer, e Export) error {
	out := newSheet(w)
	switch e.Name {
	case ExportDaily:
		return out.finish(s.writeDaily(ctx, out, e))
	case ExportOrders:
		return out.finish(s.writeOrders(ctx, out, e))
	}
	return out.finish(s.writeMoney(ctx, out, e))
}

// sums are the amounts of an order, or of many.
type sums struct {
	sales, received, refunds, refundsDue Amount
}

const sumColumns = "currency sales other_payments received refunds net refunds_due"

func (m sums) cells(c Currency) []string {
	return []string{
		c.Code, c.Format(m.sales), c.Format(m.received - m.sales), c.Format(m.received),
		c.Format(m.refunds), c.Format(m.received - m.refunds), c.Format(m.refundsDue),
	}
}

// tally is a store's business day.
type tally struct {
	placed, paid, completed, cancelled int
	sums
}

func (t *tally) add(l orderLine) {
	t.sales, t.received = t.sales+l.sales, t.received+l.received
	t.refunds, t.refundsDue = t.refunds+l.refunds, t.refundsDue+l.refundsDue
	if l.store != "" {
		t.placed++
	}
	if l.number == 0 {
		return
	}
	t.paid++
	switch l.status {
	case Completed:
		t.completed++
	case Cancelled:
		t.cancelled++
	}
}

// writeDaily adds up the very lines that writeOrders prints, so the two cannot differ.
func (s *Service) writeDaily(ctx context.Context, out *sheet, e Export) error {
	out.header("business_day store store_name orders paid completed cancelled_after_payment " + sumColumns)
	var day Day
	stores := map[string]*tally{}
	endDay := func() {
		for _, id := range slices.Sorted(maps.Keys(stores)) {
			t := stores[id]
			name, _ := s.shopOf(id)
			out.row(append([]string{
				day.String(), textCell(id), textCell(name),
				strconv.Itoa(t.placed), strconv.Itoa(t.paid), strconv.Itoa(t.completed), strconv.Itoa(t.cancelled),
			}, t.cells(s.currency)...))
		}
		clear(stores)
	}
	err := s.eachOrderLine(ctx, e, func(l orderLine) error {
		if l.day != day {
			endDay()
			day = l.day
		}
		if stores[l.store] == nil {
			stores[l.store] = &tally{}
		}
		stores[l.store].add(l)
		return out.err
	})
	if err == nil {
		endDay()
	}
	return err
}

func (s *Service) writeOrders(ctx context.Context, out *sheet, e Export) error {
	out.header("business_day store store_name order app pickup_number type status created_at paid_at payment total " + sumColumns + " cancel_reason items")
	return s.eachOrderLine(ctx, e, func(l orderLine) error {
		var content struct {
			Type  string `json:"type"`
			Items []Item `json:"items"`
		}
		status, number, total := "no_order", "", ""
		if l.store != "" {
			status, total = l.status.String(), s.currency.Format(l.total)
			if err := json.Unmarshal(l.content, &content); err != nil {
				return fmt.Errorf("read order %s: %w", l.id, err)
			}
		}
		if l.number > 0 {
			number = strconv.FormatInt(l.number, 10)
		}
		items := make([]string, len(content.Items))
		for i, item := range content.Items {
			items[i] = item.Name + " ×" + strconv.Itoa(int(item.Quantity))
		}
		name, zone := s.shopOf(l.store)
		out.row(slices.Concat([]string{
			l.day.String(), textCell(l.store), textCell(name), textCell(l.id), textCell(l.app), number, content.Type, status,
			timeCell(l.createdAt, zone), timeCell(l.paidAt, zone), textCell(l.payment), total,
		}, l.cells(s.currency), []string{textCell(l.cancelReason), textCell(strings.Join(items, ", "))}))
		return out.err
	})
}

func (s *Service) writeMoney(ctx context.Context, out *sheet, e Export) error {
	out.header("time kind payment refund order app store store_name business_day currency received refunds status settled_at reference reason")
	zone := s.parties.Zone()
	return s.eachMoneyLine(ctx, e, func(l moneyLine) error {
		kind, received, refunds := "payment", l.amount, Amount(0)
		if l.refund != "" {
			kind, received, refunds = "refund", 0, l.amount
		}
		name, _ := s.shopOf(l.store)
		out.row([]string{
			timeCell(l.at, zone), kind, textCell(l.payment), textCell(l.refund), textCell(l.order), textCell(l.app),
			textCell(l.store), textCell(name), l.day.String(), s.currency.Code, s.currency.Format(received), s.currency.Format(refunds),
			l.status, timeCell(l.settledAt, zone), textCell(l.reference), textCell(l.reason),
		})
		return out.err
	})
}

// shopOf returns a store's name and zone. Money without an order has no store, and goes by the chain's zone.
func (s *Service) shopOf(id string) (string, *time.Location) {
	if shop := s.parties.Get(party.Store, id); shop != nil {
		return shop.Name, shop.Location
	}
	return "", s.parties.Zone()
}
