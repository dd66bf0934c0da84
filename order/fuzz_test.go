package order

import (
	"bytes"
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"orderhub/internal/problem"
)

var plainDecimal = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?$`)

// FuzzAmount holds the reading of amounts against math/big.
func FuzzAmount(f *testing.F) {
	for _, text := range []string{
		"19.90", "9.8", "0.03", "-0.00", "018.000", "18.005", "999999999999.9999", "1000000000000", "1e999999999", "", "-", ".5", "1.", "1_0", "１８",
	} {
		for digits := range uint8(5) {
			f.Add(text, digits)
		}
	}
	f.Fuzz(func(t *testing.T, text string, digits uint8) {
		currency := Currency{Digits: int(digits % 5)}
		perMajor := big.NewRat([]int64{1, 10, 100, 1000, 10000}[currency.Digits], 1)
		var want *big.Rat
		if plainDecimal.MatchString(text) {
			major, _ := new(big.Rat).SetString(text)
			if minor := new(big.Rat).Mul(major, perMajor); minor.IsInt() && major.Abs(major).Cmp(big.NewRat(1e12, 1)) < 0 {
				want = minor
			}
		}

		got, err := currency.Parse("total", Number(text))
		if want == nil {
			if p := problem.From(err); p == nil || p.Status != 422 || !strings.HasPrefix(p.Detail, "total: ") {
				t.Fatalf("%q gave %d and %v, want a 422 about the total", text, got, err)
			}
			return
		}
		if err != nil || int64(got) != want.Num().Int64() {
			t.Fatalf("%q gave %d and %v, want %s", text, got, err, want.Num())
		}
		if written, want := currency.Format(got), want.Quo(want, perMajor).FloatString(currency.Digits); written != want {
			t.Fatalf("%q is written %s, want %s", text, written, want)
		}
	})
}

// FuzzOrderBody has any body either refused with a short problem, or taken as
// an order whose sums are right and which is a repeat of itself.
func FuzzOrderBody(f *testing.F) {
	f.Add([]byte(`{"id": "A-1001", "store": "riverside", "type": "dine_in", "currency": "CNY", "customer": {"name": "小林", "phone": "138"},
		"items": [{"name": "拿铁", "quantity": 2, "unit_price": "18.00", "options": [{"name": "燕麦奶", "price": 3}, {"name": "少冰"}]}],
		"adjustments": [{"name": "Coupon", "amount": -5.0}], "total": "37", "metadata": {"b": [1.50, 1e400, -0], "a": "\u6797"},
		"pay_within": "10m", "limits": {"max_deliver": 5, "max_age": "10m"}, "payment": {"id": "wx-1", "amount": 37, "paid_at": "2027-01-04T12:00:00Z"}}`))
	f.Add([]byte(`{"id":"a","store":"b","items":[{"name":"c","quantity":999,"unit_price":0}],"total":0,"note":null,"metadata":{}}`))
	f.Add([]byte(`{"id":"a","store":"b","items":[{"name":"c","quantity":1,"unit_price":1e999999999}],"total":1}`))
	f.Add([]byte(`{"items":[null,{"options":[[]]}]`))
	yuan := Currency{"CNY", 2}
	f.Fuzz(func(t *testing.T, body []byte) {
		d, err := yuan.ParseDraft(body)
		if err != nil {
			if p := problem.From(err); p == nil || !slices.Contains([]int{400, 413, 422}, p.Status) || len(p.Detail) > 1000 {
				t.Fatalf("got %v, want a short refusal", err)
			}
			return
		}
		if sum, total := sumOf(t, body); sum.Cmp(total) != 0 || total.Cmp(big.NewRat(int64(d.total), 100)) != 0 || d.total < 0 {
			t.Fatalf("taken at %d fen, with a total of %s and a sum of %s", d.total, total, sum)
		}
		stored := &Order{Currency: yuan, content: d.encoded}
		if shown := stored.AppendJSON(nil); !json.Valid(shown) {
			t.Fatalf("it is shown as %s", shown)
		}
		if again, err := yuan.ParseDraft(d.encoded); len(d.encoded) <= problem.MaxBody && (err != nil || !bytes.Equal(again.encoded, d.encoded)) {
			t.Fatalf("%s is read back as %s, %v", d.encoded, again.encoded, err)
		}
		d.encoded = nil // so that it is compared by meaning
		if same, err := d.repeats(stored, time.Minute); !same || err != nil {
			t.Fatalf("it is no repeat of itself: %v", err)
		}
	})
}

// sumOf adds up a body with another parser and other arithmetic.
func sumOf(t *testing.T, body []byte) (sum, total *big.Rat) {
	var o struct {
		Items []struct {
			Quantity  json.RawMessage
			UnitPrice json.RawMessage `json:"unit_price"`
			Options   []struct{ Price json.RawMessage }
		}
		Adjustments []struct{ Amount json.RawMessage }
		Total       json.RawMessage
	}
	if err := json.Unmarshal(bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))), &o); err != nil {
		t.Fatalf("broken JSON was taken: %v", err)
	}
	number := func(raw json.RawMessage) *big.Rat {
		text := string(raw)
		_ = json.Unmarshal(raw, &text) // what is no string stays as written
		if n, ok := new(big.Rat).SetString(text); ok {
			return n
		}
		return new(big.Rat)
	}
	sum = new(big.Rat)
	for _, item := range o.Items {
		each := number(item.UnitPrice)
		for _, option := range item.Options {
			each.Add(each, number(option.Price))
		}
		sum.Add(sum, each.Mul(each, number(item.Quantity)))
	}
	for _, a := range o.Adjustments {
		sum.Add(sum, number(a.Amount))
	}
	return sum, number(o.Total)
}
