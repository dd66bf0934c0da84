package ticket

import (
	"strings"
	"time"

	"orderhub/internal/client"
)

// TestReceipt is a sample receipt with a ruler that shows whether Columns is right.
func (l Layout) TestReceipt(now time.Time) Page {
	s := &sheet{Page: l.Receipt(l.sample(now), Marks{Test: true}), charset: l.Charset}
	s.rule("-")
	s.text(plain, l.say(rulerHint))
	s.text(plain, strings.Repeat("1234567890", l.Columns/10+1)[:l.Columns])
	if l.Charset == GBK {
		s.text(plain, "Chinese: 中文打印正常")
	}
	return s.Page
}

// TestLabel is a sample label.
func (l Layout) TestLabel(now time.Time) Page {
	return l.Label(l.sample(now), 1, Marks{Test: true})
}

func (l Layout) sample(now time.Time) client.Order {
	return client.Order{
		ID: "TEST", Type: "pickup", Currency: "CNY", PickupNumber: 88, PaidAt: now,
		Customer: client.Customer{Phone: "13800000000"},
		Items: []client.Item{
			{
				Name: l.say(phrase{"Coconut latte", "生椰拿铁"}), Quantity: 2, UnitPrice: "18.00",
				Options: []client.Option{
					{Name: l.say(phrase{"Oat milk", "燕麦奶"}), Price: "3.00"},
					{Name: l.say(phrase{"Less ice", "少冰"})},
				},
			},
			{Name: l.say(phrase{"Jasmine tea", "茉莉绿茶"}), Quantity: 1, UnitPrice: "9.50"},
		},
		Adjustments: []client.Adjustment{{Name: l.say(phrase{"Coupon", "优惠券"}), Amount: "-5.00"}},
		Total:       "46.50",
		Note:        l.say(phrase{"No straw", "不要吸管"}),
	}
}
