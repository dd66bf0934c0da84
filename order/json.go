package order

import (
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// An order is written on every answer and push, so its stored content is
// copied as it is, and only the members that change are encoded.

// AppendJSON appends the order as the API shows it.
func (o *Order) AppendJSON(b []byte) []byte {
	b = append(b, o.content[:len(o.content)-1]...)
	b = appendText(b, `,"app":`, o.App)
	b = appendText(b, `,"status":`, o.Status.String())
	b = strconv.AppendInt(append(b, `,"version":`...), int64(o.Version), 10)
	b = appendTime(b, `,"created_at":`, o.CreatedAt)
	b = appendTime(b, `,"pay_by":`, o.PayBy)
	if o.WasPaid() {
		b = appendTime(b, `,"paid_at":`, o.PaidAt)
		b = strconv.AppendInt(append(b, `,"pickup_number":`...), int64(o.PickupNumber), 10)
		b = appendText(b, `,"business_day":`, o.Day.String())
	}
	if o.Status == Cancelled {
		b = appendText(b, `,"cancel_reason":`, o.CancelReason)
	}
	if o.Is(Frozen) {
		b = append(b, `,"frozen":true`...)
	}
	b = AppendArray(append(b, `,"payments":`...), o.Payments, func(p Payment, b []byte) []byte {
		b = appendText(b, `{"id":`, p.ID)
		b = appendText(b, `,"amount":`, o.Currency.Format(p.Amount))
		b = appendTime(b, `,"paid_at":`, p.PaidAt)
		return append(appendText(b, `,"result":`, string(p.Result)), '}')
	})
	b = AppendArray(append(b, `,"refunds":`...), o.Refunds, Refund.AppendJSON)
	return append(appendText(b, `,"refund_due":`, o.Currency.Format(o.RefundDue())), '}')
}

// MarshalJSON is AppendJSON for an order inside another value.
func (o *Order) MarshalJSON() ([]byte, error) { return o.AppendJSON(nil), nil }

// AppendJSON appends the refund as the API shows it.
func (r Refund) AppendJSON(b []byte) []byte {
	b = appendText(b, `{"id":`, r.ID)
	b = appendText(b, `,"order":`, r.Order)
	b = appendText(b, `,"payment":`, r.Payment)
	b = appendText(b, `,"amount":`, r.Currency.Format(r.Amount))
	b = appendText(b, `,"reason":`, r.Reason)
	b = appendTime(b, `,"created_at":`, r.CreatedAt)
	if r.Due() {
		return append(b, `,"status":"due","settled_at":null,"reference":""}`...)
	}
	b = appendTime(b, `,"status":"settled","settled_at":`, r.SettledAt)
	return append(appendText(b, `,"reference":`, r.Reference), '}')
}

// MarshalJSON is AppendJSON for a refund inside another value.
func (r Refund) MarshalJSON() ([]byte, error) { return r.AppendJSON(nil), nil }

// AppendArray appends items as a JSON array.
func AppendArray[T any](b []byte, items []T, appendItem func(T, []byte) []byte) []byte {
	b = append(b, '[')
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendItem(item, b)
	}
	return append(b, ']')
}

func appendText(b []byte, name, text string) []byte {
	b, _ = jsontext.AppendQuote(append(b, name...), text) // invalid UTF-8 is replaced, and the rest written
	return b
}

func appendTime(b []byte, name string, t time.Time) []byte {
	return append(t.UTC().AppendFormat(append(append(b, name...), '"'), time.RFC3339Nano), '"')
}
