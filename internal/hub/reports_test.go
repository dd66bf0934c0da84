package hub_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"orderhub/internal/client"
	"orderhub/internal/db"
	"orderhub/internal/hubtest"
	"orderhub/order"
)

const allTime = "from=2000-01-01&to=9999-12-31"

type reportRows []map[string]string

func parseReport(t *testing.T, file []byte) (rows reportRows) {
	t.Helper()
	text, marked := bytes.CutPrefix(file, []byte("\ufeff"))
	if !marked || bytes.Count(text, []byte("\n")) != bytes.Count(text, []byte("\r\n")) {
		t.Fatalf("no byte order mark, or a line without CRLF: %.200q", file)
	}
	lines := hubtest.Must(csv.NewReader(bytes.NewReader(text)).ReadAll())(t)
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, name := range lines[0] {
			row[name] = line[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func fetchReport(t *testing.T, hq *hubtest.HQ, name, query string) reportRows {
	t.Helper()
	var file []byte
	hubtest.Must(hq.Admin.Do(t.Context(), http.MethodGet, "/v1/reports/"+name+".csv?"+query, nil, &file))(t)
	return parseReport(t, file)
}

func (rows reportRows) column(name string) (cells []string) {
	for _, row := range rows {
		cells = append(cells, row[name])
	}
	return cells
}

// byDayAndStore adds up a column as a pivot table would.
func (rows reportRows) byDayAndStore(column string) string {
	sums := map[string]decimal.Decimal{}
	for _, row := range rows {
		key := row["business_day"] + " " + row["store"]
		sums[key] = sums[key].Add(decimal.RequireFromString(row[column]))
	}
	return fmt.Sprint(sums)
}

func TestTheThreeReportsAgree(t *testing.T) {
	t.Parallel()
	hq, ctx := hubtest.Start(t), t.Context()
	app, shop := hq.App("mini"), hq.PullStore("riverside")
	hq.AddStore("soho", client.StoreSettings{Timezone: "America/New_York"})
	pay := func(order string, p client.NewPayment) { hubtest.Must(app.Pay(ctx, order, p))(t) }
	// 01:30 on the 2nd in Shanghai, which is still the business day of the 1st.
	night := time.Date(2020, 3, 1, 17, 30, 0, 0, time.UTC)

	app.PlacePaid("plain", "soho")
	app.PlaceUnpaid("unpaid", shop.ID)
	app.PlacePaid("double", shop.ID)
	pay("double", client.NewPayment{ID: "second", Amount: "18.00"})
	app.PlaceUnpaid("wrong", shop.ID)
	pay("wrong", client.NewPayment{ID: "short", Amount: "17.99"})
	app.PlaceUnpaid("late", shop.ID)
	hubtest.Must(app.Cancel(ctx, "late", ""))(t)
	pay("late", hubtest.PaymentFor("late"))
	app.PlacePaid("part", shop.ID)
	shop.Move("part", client.Paid, client.Completed)
	hubtest.Must(app.Refund(ctx, "part", client.NewRefund{ID: "spilt", Amount: "0.01"}))(t)
	hubtest.Check(t, app.SettleRefund(ctx, "spilt", "wx-r-1"))
	app.PlacePaid("rejected", shop.ID)
	hubtest.Must(app.Refund(ctx, "rejected", client.NewRefund{ID: "first", Amount: "5.00"}))(t)
	shop.Move("rejected", client.Paid, client.Cancelled)
	pay("early", client.NewPayment{ID: "dated", Amount: "18.00", PaidAt: night})
	app.PlaceUnpaid("early", shop.ID)
	pay("held", client.NewPayment{ID: "waiting", Amount: "7.00"})
	brief := &client.Limits{MaxAge: "1ms"}
	pay("orphan", client.NewPayment{ID: "lost", Amount: "9.00", PaidAt: night, Limits: brief})
	pay("adopted", client.NewPayment{ID: "found", Amount: "18.00", Limits: brief})
	hubtest.Await(t, "both payments to be given up", func() bool { return len(hubtest.Must(hq.Admin.DeadLetters(ctx))(t)) == 2 })
	app.PlaceUnpaid("adopted", shop.ID)

	daily, orders, money := fetchReport(t, hq, "daily", allTime), fetchReport(t, hq, "orders", allTime), fetchReport(t, hq, "money", allTime)
	got := map[string]string{}
	for _, o := range orders {
		got[o["order"]] = strings.Join([]string{o["status"], o["sales"], o["other_payments"], o["received"], o["refunds"], o["net"], o["refunds_due"]}, " ")
	}
	want := map[string]string{
		"plain":    "paid 18.00 0.00 18.00 0.00 18.00 0.00",
		"unpaid":   "unpaid 0.00 0.00 0.00 0.00 0.00 0.00",
		"double":   "paid 18.00 18.00 36.00 18.00 18.00 18.00",
		"wrong":    "unpaid 0.00 17.99 17.99 17.99 0.00 17.99",
		"late":     "cancelled 0.00 18.00 18.00 18.00 0.00 18.00",
		"part":     "completed 18.00 0.00 18.00 0.01 17.99 0.00",
		"rejected": "cancelled 18.00 0.00 18.00 18.00 0.00 18.00",
		"early":    "paid 18.00 0.00 18.00 0.00 18.00 0.00",
		"held":     "no_order 0.00 7.00 7.00 0.00 7.00 0.00",
		"orphan":   "no_order 0.00 9.00 9.00 9.00 0.00 9.00",
		"adopted":  "unpaid 0.00 18.00 18.00 18.00 0.00 18.00",
	}
	hubtest.Equal(t, "orders", fmt.Sprint(len(orders), got), fmt.Sprint(len(want), want))
	for _, column := range []string{"sales", "other_payments", "received", "refunds", "net", "refunds_due"} {
		hubtest.Equal(t, "daily "+column, daily.byDayAndStore(column), orders.byDayAndStore(column))
	}
	for _, column := range []string{"received", "refunds"} {
		hubtest.Equal(t, "money "+column, money.byDayAndStore(column), daily.byDayAndStore(column))
	}
	hubtest.Equal(t, "money is in order of time", slices.IsSorted(money.column("time")), true)

	ofShop := fetchReport(t, hq, "daily", allTime+"&store=riverside")
	for column, want := range map[string]string{"orders": "8", "paid": "4", "completed": "1", "cancelled_after_payment": "1"} {
		count := decimal.Zero
		for _, cell := range ofShop.column(column) {
			count = count.Add(decimal.RequireFromString(cell))
		}
		hubtest.Equal(t, column, count.String(), want)
	}
	hubtest.Equal(t, "one store's money", fetchReport(t, hq, "money", allTime+"&store=riverside").byDayAndStore("received"), ofShop.byDayAndStore("received"))

	for query, want := range map[[3]string]string{
		{"money", "2020-03-01", "payment"}:  "[]",
		{"money", "2020-03-02", "payment"}:  "[dated lost]",
		{"money", "2020-03-02", "time"}:     "[2020-03-02 01:30:00 2020-03-02 01:30:00]",
		{"orders", "2020-03-01", "payment"}: "[lost]",
		{"orders", "2020-03-02", "payment"}: "[]",
	} {
		hubtest.Equal(t, fmt.Sprint(query), fmt.Sprint(fetchReport(t, hq, query[0], "from="+query[1]+"&to="+query[1]).column(query[2])), want)
	}
}

func TestReportCellsStayText(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app := hq.App("mini")
	hq.AddStore("007", client.StoreSettings{Name: "=滨江店"})
	cells := map[string]string{
		"4200001234202701041234567890": "4200001234202701041234567890\t",
		"1E5":                          "1E5\t",
		"MAR-1":                        "MAR-1\t",
		"true":                         "true\t",
		"wx-42":                        "wx-42",
		`生椰, "拿铁"`:                     `生椰, "拿铁"`,
		"=SUM(A1)":                     "'=SUM(A1)",
		" @cmd":                        "' @cmd",
		"＋A1":                          "'＋A1",
		"a;-b":                         "a;'-b",
	}
	var n int
	for id := range cells {
		n++
		o := hubtest.Tea(fmt.Sprint("A-", n), "007")
		o.Payment, o.Items[0].Name = &client.NewPayment{ID: id, Amount: "18.00"}, "\t=茶\r\n=B1"
		hubtest.Must(app.Place(t.Context(), o))(t)
	}
	orders, money := fetchReport(t, hq, "orders", allTime), fetchReport(t, hq, "money", allTime)
	for id, want := range cells {
		if !slices.Contains(orders.column("payment"), want) || !slices.Contains(money.column("payment"), want) {
			t.Errorf("%q is not written as %q in %q", id, want, money.column("payment"))
		}
	}
	hubtest.Equal(t, "items", orders[0]["items"], "' =茶  =B1 ×1")
	day := fetchReport(t, hq, "daily", allTime)[0]
	hubtest.Equal(t, "store", day["store"]+day["store_name"], "007\t'=滨江店")
}

func TestAReportRefusesABadRange(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	for query, field := range map[string]string{"from=4/1/2027": "from", "to=2027-02-30": "to", "to=2020-01-01": "from", "store=nowhere": "store"} {
		_, err := hq.Admin.Do(t.Context(), http.MethodGet, "/v1/reports/daily.csv?"+query, nil, nil)
		if p := hubtest.Refused(t, err, http.StatusUnprocessableEntity, "invalid"); !strings.HasPrefix(p.Detail, field+":") {
			t.Errorf("%s: %q does not name %s", query, p.Detail, field)
		}
	}
	hubtest.Equal(t, "rows of an empty hub", len(fetchReport(t, hq, "money", "")), 0)
}

// addPaidHistory writes orders over three days, with many payments in one millisecond.
func addPaidHistory(t *testing.T, hq *hubtest.HQ, count int) {
	hq.PullStore("riverside")
	hubtest.Check(t, hq.Hub.DB.Write(func(tx *db.Tx) error {
		return errors.Join(
			tx.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
				INSERT INTO orders (seq, id, app, store, total, created_at, pay_by, day, pickup_number, paid_at, status, furthest, version, since, deadline, marks)
				SELECT i, 'H-' || i, 'mini', 'riverside', 100, 1, 1, 20200301 + i % 3, i, 1583035200000 + i % 3 * 86400000, 6, 6, 1, 1, 0, 0 FROM n`, count),
			tx.Exec(`INSERT INTO order_contents SELECT seq, '', '', '{"type":"pickup","items":[{"name":"茶","quantity":1}]}' FROM orders`),
			tx.Exec("INSERT INTO payments SELECT seq, 'P-' || seq, app, id, seq, total, paid_at, 'applied' FROM orders"),
		)
	}))
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestALongReportHasEachRowOnceOrSaysThatItBrokeOff(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	addPaidHistory(t, hq, 1800)
	for _, name := range []string{"orders", "money"} {
		ids := fetchReport(t, hq, name, "from=2020-03-02&to=2020-03-03").column("order")
		hubtest.Equal(t, name+" rows", len(ids), 1200)
		hubtest.Equal(t, name+" different rows", len(slices.Compact(slices.Sorted(slices.Values(ids)))), 1200)
	}
	hubtest.Equal(t, "daily", fmt.Sprint(fetchReport(t, hq, "daily", allTime).column("net")), "[600.00 600.00 600.00]")

	// An order that is paid in mid-download moves to today, which the report has yet to reach.
	app := hq.App("mini")
	app.PlaceUnpaid("mover", "riverside")
	hubtest.Check(t, hq.Hub.DB.Write(func(tx *db.Tx) error { return tx.Exec("UPDATE orders SET day = 20200229 WHERE id = 'mover'") }))
	hq.Restart()
	var file bytes.Buffer
	export := order.Export{Name: order.ExportOrders, From: 20200101, To: 99991231}
	hubtest.Check(t, hq.Hub.Orders.WriteExport(t.Context(), writerFunc(func(p []byte) {
		file.Write(p)
		hubtest.Must(app.Pay(t.Context(), "mover", hubtest.PaymentFor("mover")))(t)
	}), export))
	hubtest.Equal(t, "rows with an order that moved", len(parseReport(t, file.Bytes())), 1801)

	file.Reset()
	ctx, fail := context.WithCancel(t.Context())
	defer fail()
	err := hq.Hub.Orders.WriteExport(ctx, writerFunc(func(p []byte) { file.Write(p); fail() }), export)
	if err == nil || !strings.HasSuffix(file.String(), "\r\nINCOMPLETE: this report broke off here. Download it again.\r\n") {
		t.Errorf("got %v, and a file that ends in %q", err, file.Bytes()[file.Len()-80:])
	}

	hubtest.Check(t, hq.Hub.DB.Write(func(tx *db.Tx) error {
		return tx.Exec("UPDATE order_contents SET content = 'damaged' WHERE seq = 1799")
	}))
	if status, err := hq.Admin.Do(t.Context(), http.MethodGet, "/v1/reports/orders.csv?"+allTime, nil, nil); status != http.StatusOK || err == nil {
		t.Errorf("a download that failed half-way gave %d and %v", status, err)
	}
}
