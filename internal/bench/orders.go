package bench

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"strconv"
	"time"
)

const (
	orderPrefix = "life-"
	payWithin   = 2 * time.Second // for the orders that are left unpaid
)

// orderID is random, so that the server's indexes get no help from its order.
// It is an array so that a million of them cost the garbage collector nothing.
type orderID [len(orderPrefix) + 16]byte

func newOrderID() (id orderID) {
	var random [8]byte
	binary.BigEndian.PutUint64(random[:], rand.Uint64())
	hex.Encode(id[copy(id[:], orderPrefix):], random[:])
	return id
}

func (id orderID) String() string { return string(id[:]) }

// fate is what is meant to become of an order.
type fate uint8

const (
	completes fate = iota
	timesOut
	waitsForOfflineStore
)

// plan is an order to place.
type plan struct {
	id     orderID
	store  int
	basket int
	fate   fate
	within time.Duration // how long one that times out has to be paid
}

func newPlan(f fate, store int) plan {
	return plan{id: newOrderID(), store: store, basket: rand.IntN(len(baskets)), fate: f, within: payWithin}
}

var baskets = []struct{ total, members string }{
	{"53.00", `"items":[{"sku":"coconut-latte","name":"生椰拿铁","quantity":2,"unit_price":"18.00",` +
		`"options":[{"name":"燕麦奶","price":"3.00"},{"name":"少冰"}]},` +
		`{"sku":"croissant","name":"黄油可颂","quantity":1,"unit_price":"16.00","options":[{"name":"加热"}]}],` +
		`"adjustments":[{"name":"新客优惠券","amount":"-5.00"}],"note":"不要吸管"`},
	{"36.50", `"items":[{"sku":"mango-sago","name":"杨枝甘露","quantity":1,"unit_price":"19.00",` +
		`"options":[{"name":"大杯","price":"3.00"},{"name":"五分糖"}]},` +
		`{"sku":"pearl-tea","name":"珍珠奶茶","quantity":1,"unit_price":"12.50",` +
		`"options":[{"name":"加布丁","price":"2.00"},{"name":"去冰"}]}]`},
	{"71.80", `"type":"dine_in","table":"A12","items":[{"sku":"beef-noodles","name":"红烧牛肉面","quantity":2,` +
		`"unit_price":"26.90","note":"不要香菜","options":[{"name":"加卤蛋","price":"2.00"},{"name":"微辣"}]},` +
		`{"sku":"plum-juice","name":"酸梅汤","quantity":2,"unit_price":"7.00"}]`},
}

var customers = []string{"小林", "王女士", "张先生", "阿杰", "陈小雨"}

// appendOrder appends the body that places p.
func (p plan) appendOrder(b []byte, storeID string) []byte {
	customer := rand.IntN(100_000_000)
	b = concat(b, `{"id":"`, p.id.String(), `","store":"`, storeID, `","customer":{"id":"u-`)
	b = strconv.AppendInt(b, int64(customer), 10)
	b = concat(b, `","name":"`, customers[customer%len(customers)], `","phone":"`)
	b = strconv.AppendInt(b, 13_800_000_000+int64(customer), 10)
	b = concat(b, `"},`, baskets[p.basket].members, `,"total":"`, baskets[p.basket].total, `"`)
	switch p.fate {
	case timesOut:
		b = concat(b, `,"pay_within":"`, p.within.String(), `"`)
	case waitsForOfflineStore: // an offline store refuses unpaid orders
		b = p.appendPayment(concat(b, `,"payment":`))
	}
	return append(b, '}')
}

// appendPayment appends the body that pays for p.
func (p plan) appendPayment(b []byte) []byte {
	return concat(b, `{"id":"wx-42000027`, string(p.id[len(orderPrefix):]), `","amount":"`, baskets[p.basket].total, `"}`)
}

var reports = [][]byte{
	[]byte(`{"from":"paid","to":"accepted"}`),
	[]byte(`{"from":"accepted","to":"ready"}`),
	[]byte(`{"from":"ready","to":"completed"}`),
}
