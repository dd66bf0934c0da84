package hub_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"testing"
	"time"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
)

func TestListsFilterAndSearch(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t, `orders.day_starts: "`+time.Now().UTC().Add(12*time.Hour).Format("15:04")+`"`, "timezone: UTC")
	ctx, mini, kiosk := t.Context(), hq.App("mini"), hq.App("kiosk")
	riverside := hq.PullStore("riverside")
	hq.PullStore("hilltop")
	today := mini.PlacePaid("a", "riverside").BusinessDay
	mini.PlaceUnpaid("b", "riverside")
	kiosk.PlacePaid("c", "hilltop")
	d := hubtest.PaidTea("d", "riverside")
	d.Customer.Phone, d.Payment.ID = "+86 139-1111-0042", "4200 001%"
	hubtest.Must(kiosk.Place(ctx, d))(t)
	riverside.Move("d", client.Paid, client.Ready)
	mini.PlaceUnpaid("2", "hilltop")

	for _, c := range []struct {
		by          *client.Client
		query, want string
	}{
		{hq.Admin, "", "2 d c b a"},
		{mini.Client, "", "2 b a"},
		{riverside.Client, "", "d a"},
		{riverside.Client, "store=hilltop", ""},
		{riverside.Client, "status=unpaid", ""},
		{hq.Admin, "store=hilltop", "2 c"},
		{hq.Admin, "store=nowhere", ""},
		{hq.Admin, "status=unpaid,ready", "2 d b"},
		{kiosk.Client, "store=riverside&status=ready", "d"},
		{hq.Admin, "day=" + today, "2 d c b a"},
		{hq.Admin, "day=" + today + "&status=paid", "c a"},
		{hq.Admin, "day=2001-01-01", ""},
		{hq.Admin, "q=b", "b"},
		{hq.Admin, "q=pay-c", "c"},
		{hq.Admin, "q=4200+001%25", "d"},
		{hq.Admin, "q=%25", ""},
		{hq.Admin, "q=1", "c a"},
		{hq.Admin, "q=%23001&store=hilltop", "c"},
		{hq.Admin, "q=2", "2 d"},
		{hq.Admin, "q=1234", "2 c b a"},
		{hq.Admin, "q=234", ""},
		{hq.Admin, "q=91234", ""},
		{hq.Admin, "q=0042", "d"},
		{hq.Admin, "q=+139+1111+0042+", "d"},
		{hq.Admin, "q=1234&status=unpaid&day=" + today, "2 b"},
		{riverside.Client, "q=1234", "a"},
		{mini.Client, "q=0042", ""},
	} {
		for _, limit := range []string{"1", "500"} {
			filter := hubtest.Must(url.ParseQuery(c.query + "&limit=" + limit))(t)
			hubtest.Equal(t, filter.Encode(), listed(hubtest.Must(c.by.Orders(ctx, filter))(t), func(o client.Order) string { return o.ID }), c.want)
		}
	}
}

func TestPagesNeitherSkipNorRepeatWhileMoreArrives(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	ctx, app := t.Context(), hq.App("mini")
	add := func(i int) error {
		id := orderID(i)
		return errors.Join(errOf(hq.Admin.PutStore(ctx, id, client.StoreSettings{Receiver: "pull"})), errOf(app.Place(ctx, hubtest.PaidTea(id, id))),
			errOf(app.Refund(ctx, id, client.NewRefund{ID: id, Amount: "1"})))
	}
	count := 52
	atOnce(t, count, add)

	type row struct{ ID string }
	for _, path := range []string{"/v1/orders", "/v1/refunds", "/v1/stores"} {
		read := func(query string) client.Page[row] {
			return hubtest.Must(client.Call[client.Page[row]](ctx, hq.Admin, http.MethodGet, path+query, nil))(t)
		}
		whole := read("?limit=" + strconv.Itoa(count))
		hubtest.Equal(t, "next of a full last page of "+path, whole.Next, "")
		page := read("")
		hubtest.Equal(t, "the usual size of "+path, len(page.Items), 50)
		got := page.Items
		for page.Next != "" {
			hubtest.Check(t, add(count))
			count++
			page = read("?limit=1&cursor=" + page.Next)
			got = append(got, page.Items...)
		}
		hubtest.Equal(t, path, fmt.Sprint(got), fmt.Sprint(whole.Items))
		hubtest.Equal(t, "the first of "+path, read("?limit=1").Items[0].ID, orderID(count-1))
	}

	history := hubtest.Must(client.All[client.HistoryEntry](ctx, app.Client, "/v1/orders/A-0/history", url.Values{"limit": {"1"}}))(t)
	hubtest.Equal(t, "the history", listed(history, func(e client.HistoryEntry) string { return e.Kind + "/" + e.Actor }),
		"created/app:mini status/app:mini refund_due/app:mini")
}

// FuzzListQuery has every list answer any cursor, limit and search with a page or a 422.
func FuzzListQuery(f *testing.F) {
	hq := hubtest.Start(f)
	app := hq.App("mini")
	for i := range 3 {
		app.PlacePaid(orderID(i), hq.PullStore(orderID(i)).ID)
		hubtest.Must(app.Cancel(f.Context(), orderID(i), ""))(f)
	}
	router := hq.Hub.Router()
	f.Add("2", "1", "1234", "A-1")
	f.Add("9223372036854775807", "500", "99999999999999999999", "")
	f.Add("-1", "+1", "*[\x00", "\xff")
	f.Add("1", "", "\xff", `"]`)
	f.Fuzz(func(t *testing.T, cursor, limit, search, store string) {
		query := url.Values{"cursor": {cursor}, "limit": {limit}, "q": {search}, "store": {store}}.Encode()
		for _, path := range []string{"orders", "orders/A-1/history", "refunds", "stores", "apps", "alerts", "dead-letters"} {
			request, answer := httptest.NewRequest(http.MethodGet, "/v1/"+path+"?"+query, nil), httptest.NewRecorder()
			request.Header.Set("Authorization", "Bearer "+hubtest.AdminToken)
			router.ServeHTTP(answer, request)
			if answer.Code != 200 && answer.Code != 422 || !json.Valid(answer.Body.Bytes()) {
				t.Errorf("%s?%s: %d %s", path, query, answer.Code, answer.Body)
			}
		}
	})
}
