package hub_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
)

const plainItem = `{"name": "Tea", "quantity": 1, "unit_price": "18.00"}`

// orderWith is a good order with some members replaced. A member that is "" is left out.
func orderWith(pairs ...string) string {
	members := map[string]string{"id": `"A-1"`, "store": `"riverside"`, "items": "[" + plainItem + "]", "total": `"18.00"`}
	for pair := range slices.Chunk(pairs, 2) {
		members[pair[0]] = pair[1]
	}
	var written []string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if members[name] != "" {
			written = append(written, strconv.Quote(name)+": "+members[name])
		}
	}
	return "{" + strings.Join(written, ", ") + "}"
}

func secondItem(members string) string { return orderWith("items", "["+plainItem+", {"+members+"}]") }

func arrayOf(n int, element string) string {
	return "[" + strings.Join(slices.Repeat([]string{element}, n), ",") + "]"
}

func textOf(characters int) string { return `"` + strings.Repeat("茶", characters) + `"` }

// namesField checks that a refusal is a 422 which begins with the field.
func namesField(t *testing.T, err error, field, input string) {
	t.Helper()
	p, ok := errors.AsType[*client.Problem](err)
	if !ok || p.Status != 422 || p.Code != "invalid" || !strings.HasPrefix(p.Detail, field+": ") || len(p.Detail) > 400 {
		t.Errorf("%.200s: got %.500v, want a short 422 about %s", input, err, field)
	}
}

func TestABadOrderNamesItsFieldAndChangesNothing(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app := hq.App("mini")
	hq.PullStore("riverside")
	long, free := textOf(501), `"name": "Ice", "quantity": 1, "unit_price": 0`

	bodies := map[string][]string{
		"body":                      {`[]`, `"A-1"`, `7`},
		"items[1]":                  {orderWith("items", "["+plainItem+", 7]")},
		"items[1].name":             {secondItem(`"quantity": 1, "unit_price": 0`), secondItem(`"name": " ", "quantity": 1, "unit_price": 0`)},
		"items[1].sku":              {secondItem(free + `, "sku": ` + long)},
		"items[1].note":             {secondItem(free + `, "note": ` + long)},
		"items[1].price":            {secondItem(free + `, "price": 1`)},
		"items[1].options":          {secondItem(free + `, "options": ` + arrayOf(31, `{"name": "x"}`)), secondItem(free + `, "options": [{"name": "x", "price": -1}]`)},
		"items[1].options[0].name":  {secondItem(free + `, "options": [{"price": 0}]`), secondItem(free + `, "options": [{"name": ` + long + `}]`)},
		"items[1].options[0].price": {secondItem(free + `, "options": [{"name": "x", "price": 0.001}]`)},
	}
	for _, quantity := range []string{"0", "-1", "1000", "1.5", `"1"`, "null", "1e2", "99999999999999999999"} {
		bodies["items[1].quantity"] = append(bodies["items[1].quantity"], secondItem(`"name": "Ice", "unit_price": 0, "quantity": `+quantity))
	}
	for _, price := range []string{
		"18.005", `"18.005"`, "1e1", `"1E1"`, "1e999999999", "1000000000000", strings.Repeat("9", 200_000), "-1", `""`, `" 18"`, `"18,00"`,
		`"¥18"`, `"１８"`, `".5"`, `"18."`, `"+18"`, `"NaN"`, `"0x12"`, "true", "null", "[18]",
	} {
		bodies["items[1].unit_price"] = append(bodies["items[1].unit_price"], secondItem(`"name": "Ice", "quantity": 1, "unit_price": `+price))
	}
	for field, values := range map[string][]string{
		"id":                    {"", "null", `""`, "7", `"A 1"`, `"A.1"`, `"A>"`, `"单-1"`, `"A-1\n"`, `"` + strings.Repeat("a", 65) + `"`},
		"store":                 {"", `"nowhere"`, `"Riverside"`, `"*"`},
		"type":                  {`"takeaway"`, "1"},
		"currency":              {`"USD"`},
		"total":                 {"", `"17.99"`, "1800", "-18", "1.8e1"},
		"items":                 {"", "[]", "{}", arrayOf(201, plainItem)},
		"adjustments":           {"{}", arrayOf(201, `{"name": "x", "amount": 0}`)},
		"adjustments[0].name":   {`[{"amount": 0}]`},
		"adjustments[0].amount": {`[{"name": "x"}]`, `[{"name": "x", "amount": "-0.001"}]`},
		"customer":              {`"Lin"`},
		"customer.id":           {`{"id": ` + long + `}`},
		"customer.name":         {`{"name": ` + long + `}`},
		"customer.phone":        {`{"phone": 13800000000}`, `{"phone": ` + long + `}`},
		"customer.email":        {`{"email": ""}`},
		"note":                  {long},
		"table":                 {long, "7"},
		"address":               {long},
		"metadata":              {"[]", `"x"`, `{"k": "` + strings.Repeat("x", 4089) + `"}`},
		"pay_within":            {`"0s"`, `"-1m"`, `"soon"`, "600", `"169h"`},
		"limits.max_deliver":    {`{"max_deliver": -1}`, `{"max_deliver": "3"}`},
		"limits.max_age":        {`{"max_age": "1 day"}`},
		"payment.id":            {`{"amount": 18}`, `{"id": "a\nb", "amount": 18}`, `{"id": ` + textOf(129) + `, "amount": 18}`},
		"payment.amount":        {`{"id": "p"}`, `{"id": "p", "amount": -18}`, `{"id": "p", "amount": 0}`},
		"payment.paid_at":       {`{"id": "p", "amount": 18, "paid_at": "2027-01-04 12:00:00"}`},
		"status":                {`"paid"`},
		"Total":                 {"18"},
	} {
		member := field[:strings.IndexAny(field+".", ".[")]
		for _, value := range values {
			bodies[field] = append(bodies[field], orderWith(member, value))
		}
	}
	bodies["total"] = append(bodies["total"], orderWith("adjustments", `[{"name": "Coupon", "amount": -19}]`, "total", "-1"))

	for field, list := range bodies {
		for _, body := range list {
			_, _, err := postRaw(t, app.Client, "/v1/orders", body)
			namesField(t, err, field, body)
		}
	}
	good := orderWith()
	for _, broken := range []string{good[:len(good)-1], good + good, "id=A-1", orderWith("note", "\"\xff\""), orderWith("total", `1, "total": 18`), `{"id": 7,`} {
		_, _, err := postRaw(t, app.Client, "/v1/orders", broken)
		hubtest.Refused(t, err, 400, "malformed")
	}
	_, _, err := postRaw(t, app.Client, "/v1/orders", good+strings.Repeat(" ", 256<<10+1-len(good)))
	hubtest.Refused(t, err, 413, "too_large")

	hubtest.Equal(t, "orders", len(hubtest.Must(hq.Admin.Orders(t.Context(), nil))(t)), 0)
	hubtest.Equal(t, "the first pickup number", app.PlacePaid("A-1", "riverside").PickupNumber, 1)
}

func TestAnOrderAtEveryLimitIsTaken(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	id, most := strings.Repeat("a", 64), "999999999999.99"
	item := `{"name": "Tea", "quantity": 999, "unit_price": 0, "options": ` + arrayOf(30, `{"name": "x", "price": 0.01}`) + `}`
	body := orderWith("id", `"`+id+`"`, "items", arrayOf(200, item), "adjustments", `[{"name": "Rent", "amount": 999999940059.99}]`, "total", most,
		"note", textOf(500), "metadata", `{"k": "`+strings.Repeat(`\u8336`, 1362)+`xx"}`, "payment", `{"id": `+textOf(128)+`, "amount": `+most+`}`)

	status, _, err := postRaw(t, app.Client, "/v1/orders", body+strings.Repeat(" ", 256<<10-len(body)))
	hubtest.Check(t, err)
	hubtest.Equal(t, "status", status, 201)
	pushed := shop.AwaitEvent(id, "order.paid").Data
	hubtest.Equal(t, "total", pushed.Total, most)
	hubtest.Equal(t, "items", len(pushed.Items), 200)
}

func TestABadCommandNamesItsFieldAndChangesNothing(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PullStore("riverside")
	app.PlacePaid("A-1", shop.ID)
	hubtest.Must(app.Refund(t.Context(), "A-1", client.NewRefund{ID: "R-1", Amount: "1"}))(t)
	state := func() (all string) {
		for _, path := range []string{"/v1/orders", "/v1/orders/A-1/history", "/v1/apps"} {
			all += getRaw(t, hq.Admin, path)
		}
		return all + fmt.Sprint(hubtest.Must(hq.Admin.Stores(t.Context()))(t))
	}
	before, long := state(), textOf(501)

	for _, c := range []struct {
		by                *client.Client
		call, body, field string
	}{
		{app.Client, "POST /v1/orders/A-1/payments", ``, "id"},
		{app.Client, "POST /v1/orders/A-1/payments", `{"id": "p", "amount": 0}`, "amount"},
		{app.Client, "POST /v1/orders/A-2/payments", `{"id": "p", "amount": 0}`, "amount"},
		{app.Client, "POST /v1/orders/A-1/payments", `{"id": "p", "amount": 18.001}`, "amount"},
		{app.Client, "POST /v1/orders/A-1/payments", `{"id": "p", "amount": 18, "paid_at": 1799000000}`, "paid_at"},
		{app.Client, "POST /v1/orders/A-1/payments", `{"id": "p", "amount": 18, "limits": {"max_age": 5}}`, "limits.max_age"},
		{shop.Client, "POST /v1/orders/A-1/status", `{"to": "ready"}`, "from"},
		{shop.Client, "POST /v1/orders/A-1/status", `{"from": "paid"}`, "to"},
		{shop.Client, "POST /v1/orders/A-1/status", `{"from": "unpaid", "to": "paid"}`, "from"},
		{shop.Client, "POST /v1/orders/A-1/status", `{"from": "completed", "to": "cancelled"}`, "from"},
		{shop.Client, "POST /v1/orders/A-1/status", `{"from": "paid", "to": "paid"}`, "to"},
		{shop.Client, "POST /v1/orders/A-1/status", `{"from": "ready", "to": "accepted"}`, "to"},
		{shop.Client, "POST /v1/orders/A-1/status", `{"from": "paid", "to": "canceled"}`, "to"},
		{shop.Client, "POST /v1/orders/A-1/status", `{"from": "paid", "to": "ready", "reason": ` + long + `}`, "reason"},
		{shop.Client, "POST /v1/orders/A-1/status", `{"from": "paid", "to": "ready", "limits": {"max_deliver": -1}}`, "limits.max_deliver"},
		{app.Client, "POST /v1/orders/A-1/cancel", `{"reason": ` + long + `}`, "reason"},
		{app.Client, "POST /v1/orders/A-1/cancel", `{"why": ""}`, "why"},
		{app.Client, "POST /v1/orders/A-1/refunds", `{"amount": 1}`, "id"},
		{app.Client, "POST /v1/orders/A-1/refunds", `{"id": "ohrf_1", "amount": 1}`, "id"},
		{app.Client, "POST /v1/orders/A-1/refunds", `{"id": "R-2", "amount": 0}`, "amount"},
		{app.Client, "POST /v1/orders/A-1/refunds", `{"id": "R-2", "amount": -1}`, "amount"},
		{app.Client, "POST /v1/refunds/R-1/settle", `{"reference": ` + long + `}`, "reference"},
		{shop.Client, "POST /v1/orders/A-1/reprint", `{"id": "a b"}`, "id"},
		{shop.Client, "POST /v1/feed/ack", `{}`, "ids"},
		{shop.Client, "POST /v1/feed/ack", `{"ids": [7]}`, "ids[0]"},
		{shop.Client, "POST /v1/feed/ack", `{"ids": ` + arrayOf(501, `"x"`) + `}`, "ids"},
		{shop.Client, "GET /v1/feed?wait=25", ``, "wait"},
		{shop.Client, "POST /v1/stores/riverside/pause", `{"for": "lunch"}`, "for"},
		{shop.Client, "POST /v1/stores/riverside/pause", `{"for": "0s"}`, "for"},
		{shop.Client, "POST /v1/stores/riverside/pause", `{"reason": ` + long + `}`, "reason"},
		{hq.Admin, "POST /v1/stores/riverside/rotate", `{"overlap": "-1h"}`, "overlap"},
		{hq.Admin, "PUT /v1/stores/a.b", `{}`, "id"},
		{hq.Admin, "PUT /v1/stores/new", `{"push_url": "till.example/hook"}`, "push_url"},
		{hq.Admin, "PUT /v1/stores/riverside", `{"name": "x", "receiver": "push"}`, "receiver"},
		{hq.Admin, "PUT /v1/stores/riverside", `{"receiver": "none"}`, "receiver"},
		{hq.Admin, "PUT /v1/stores/riverside", `{"name": "x", "timezone": "Asia/Beijing"}`, "timezone"},
		{hq.Admin, "PUT /v1/stores/riverside", `{"name": ` + long + `}`, "name"},
		{hq.Admin, "PUT /v1/stores/riverside", `{"disabled": "yes"}`, "disabled"},
		{hq.Admin, "PUT /v1/stores/riverside", `{"payment_check_url": ""}`, "payment_check_url"},
		{hq.Admin, "PUT /v1/apps/mini", `{"receiver": "screen"}`, "receiver"},
		{hq.Admin, "PUT /v1/apps/mini", `{"auto_accept": true}`, "auto_accept"},
		{hq.Admin, "PUT /v1/apps/mini", `{"push_url": "http://127.0.0.1:80800/"}`, "push_url"},
		{hq.Admin, "GET /v1/orders?q=100%", ``, "query"},
		{hq.Admin, "GET /v1/reports/daily.csv?from=2027-01-01;to=2027-01-02", ``, "query"},
		{hq.Admin, "GET /v1/refunds?state=due", ``, "query"},
		{hq.Admin, "GET /v1/status?verbose", ``, "query"},
		{hq.Admin, "GET /v1/orders?limit=0", ``, "limit"},
		{hq.Admin, "GET /v1/orders?limit=501", ``, "limit"},
		{hq.Admin, "GET /v1/orders?cursor=next", ``, "cursor"},
		{hq.Admin, "GET /v1/orders?status=done", ``, "status"},
		{hq.Admin, "GET /v1/orders?day=2027-02-30", ``, "day"},
		{hq.Admin, "GET /v1/refunds?status=owed", ``, "status"},
	} {
		method, path, _ := strings.Cut(c.call, " ")
		namesField(t, errOf(c.by.Do(t.Context(), method, path, []byte(c.body), nil)), c.field, c.call+" "+c.body)
	}
	for _, path := range []string{"/metrics?module=hub", "/readyz?nonce=1"} {
		// A client of its own, since OpenAPI names no such parameter.
		hubtest.Must(client.New(hq.URL, hubtest.AdminToken).Do(t.Context(), http.MethodGet, path, nil, nil))(t)
	}
	hubtest.Refused(t, errOf(hq.Admin.Do(t.Context(), http.MethodDelete, "/v1/orders/A-1", nil, nil)), 405, "wrong_method")
	hubtest.Refused(t, errOf(hq.Admin.Do(t.Context(), http.MethodGet, "/v1/order", nil, nil)), 404, "not_found")
	hubtest.Equal(t, "everything", state(), before)
}

func TestTextComesBackAsItWasSent(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	const text = "少冰 🧋 \"a\" \\ <b>'; DROP TABLE orders; --\r\n\x1b@\x00\u2028end"
	o := hubtest.PaidTea("A-1", shop.ID)
	o.Note, o.Items[0].Name, o.Payment.ID = text, text, `wx "支付" /%_'`
	hubtest.Must(app.Place(t.Context(), o))(t)
	hubtest.Equal(t, "the pushed name", shop.AwaitEvent("A-1", "order.paid").Data.Items[0].Name, text)
	hubtest.Must(app.Cancel(t.Context(), "A-1", text))(t)

	hq.Restart()
	got := hq.Order("A-1")
	for _, kept := range []string{got.Note, got.CancelReason, got.Refunds[0].Reason, hq.History("A-1", "refund_due")[0].Detail} {
		hubtest.Equal(t, "stored text", kept, text)
	}
	hubtest.Equal(t, "the payment's id", got.Payments[0].ID, o.Payment.ID)
}
