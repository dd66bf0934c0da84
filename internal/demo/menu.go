package demo

import (
	"fmt"
	"math/rand/v2"

	"orderhub/internal/client"
)

type priced struct {
	name string
	yuan int
}

var (
	drinks = []priced{
		{"Jasmine green tea 茉莉绿茶", 12}, {"Pearl milk tea 珍珠奶茶", 16}, {"Coconut latte 生椰拿铁", 18},
		{"Mango pomelo sago 杨枝甘露", 22}, {"Lemon black tea 柠檬红茶", 14}, {"Osmanthus oolong 桂花乌龙", 15},
	}
	extras = []priced{{"Less ice 少冰", 0}, {"Half sugar 半糖", 0}, {"Oat milk 燕麦奶", 3}, {"Extra pearls 加珍珠", 2}}
	notes  = []string{"", "", "", "", "No straw, please", "分开装", "Collecting in ten minutes"}
)

func pick[T any](from []T) T { return from[rand.IntN(len(from))] }

func yuan(n int) string { return fmt.Sprintf("%d.00", n) }

// someOrder makes up an unpaid order.
func someOrder(id, store string) client.NewOrder {
	o := client.NewOrder{
		ID: id, Store: store, Type: pick([]string{"pickup", "pickup", "pickup", "dine_in"}), Note: pick(notes),
		Customer: client.Customer{Phone: fmt.Sprintf("1380000%04d", rand.IntN(10000))},
	}
	total := 0
	for _, i := range rand.Perm(len(drinks))[:1+rand.IntN(3)] {
		item := client.Item{Name: drinks[i].name, Quantity: pick([]int{1, 1, 1, 2}), UnitPrice: yuan(drinks[i].yuan)}
		each := drinks[i].yuan
		for _, j := range rand.Perm(len(extras))[:rand.IntN(3)] {
			item.Options = append(item.Options, client.Option{Name: extras[j].name, Price: yuan(extras[j].yuan)})
			each += extras[j].yuan
		}
		o.Items, total = append(o.Items, item), total+each*item.Quantity
	}
	if rand.IntN(4) == 0 {
		o.Adjustments, total = []client.Adjustment{{Name: "Coupon", Amount: yuan(-5)}}, total-5
	}
	o.Total = yuan(total)
	return o
}

func paymentOf(o client.NewOrder) client.NewPayment {
	return client.NewPayment{ID: "pay-" + o.ID, Amount: o.Total}
}

// paid is an order that comes with its payment.
func paid(o client.NewOrder) client.NewOrder {
	o.Payment = new(paymentOf(o))
	return o
}
