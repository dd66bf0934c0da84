package ticket

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"orderhub/internal/client"
	"orderhub/internal/phone"
)

// Layout is what a shop's pages look like on one printer.
type Layout struct {
	Shop     string
	Phone    string
	Zone     *time.Location
	Language string // en or zh; English wherever the printer has no Chinese
	Charset  Charset
	Columns  int
	Rows     int // of a label; a receipt is as long as it needs
}

// Marks tell the kitchen that a page may not be the first of its kind.
type Marks struct {
	Reprint   bool // someone asked for it again
	Duplicate bool // an earlier attempt may have come out
	Test      bool
}

var (
	plain    = Style{}
	bold     = Style{Bold: true}
	centred  = Style{Centred: true}
	headline = Style{Size: Tall, Bold: true, Centred: true}
	dish     = Style{Size: Tall, Bold: true}
)

func (l Layout) sheet() *sheet {
	return &sheet{Page: Page{Columns: l.Columns}, charset: l.Charset}
}

// Receipt is the ticket that the kitchen works from and the customer may keep.
func (l Layout) Receipt(o client.Order, marks Marks) Page {
	s := l.sheet()
	l.banners(s, marks)
	s.text(Style{Bold: true, Centred: true}, l.Shop)
	l.heading(s, o)
	s.text(headline, l.say(progress[o.Status]))
	s.rule("-")
	if o.Note != "" {
		s.entry(dish, l.say(noteLead), o.Note, "")
		s.rule("-")
	}
	for _, item := range o.Items {
		lead := quantity(item)
		indent := spaces(len(lead))
		s.entry(dish, lead, item.Name, lineAmount(item, o.Total))
		for _, option := range item.Options {
			s.entry(plain, indent+"- ", option.Name, "")
		}
		s.entry(bold, indent+l.say(noteLead), item.Note, "")
	}
	s.rule("-")
	for _, adjustment := range o.Adjustments {
		s.entry(plain, "", adjustment.Name, adjustment.Amount)
	}
	s.entry(bold, "", l.say(totalWord), o.Currency+" "+o.Total)
	s.text(plain, fmt.Sprintf(l.say(itemCount), Cups(o)))
	s.rule("-")
	s.entry(plain, l.say(customerLead), o.Customer.Name, "")
	s.entry(plain, l.say(phoneLead), contactNumber(o), "")
	s.entry(bold, l.say(addressLead), o.Address, "")
	l.reference(s, o)
	s.entry(centred, l.say(shopPhoneLead), l.Phone, "")
	return s.Page
}

// Cancellation is the slip that stops an order. ticketed says whether the
// kitchen may hold a receipt or label for it.
func (l Layout) Cancellation(o client.Order, marks Marks, ticketed bool) Page {
	s := l.sheet()
	s.rule("X")
	s.text(Style{Size: Large, Bold: true, Centred: true}, l.say(cancelledMark))
	s.text(headline, l.say(cancelledHint))
	s.rule("X")
	for _, w := range marks.warnings() {
		s.text(centred, "("+l.say(w.mark)+")")
	}
	l.heading(s, o)
	if !ticketed {
		s.text(centred, l.say(neverPrinted))
	}
	s.rule("-")
	for _, item := range o.Items {
		s.entry(plain, quantity(item), item.Name, "")
	}
	s.rule("-")
	reason := o.CancelReason
	if known, ok := cancelReasons[reason]; ok {
		reason = l.say(known)
	}
	s.entry(bold, l.say(reasonLead), reason, "")
	l.reference(s, o)
	return s.Page
}

type warning struct{ mark, hint phrase }

func (m Marks) warnings() []warning {
	var all []warning
	if m.Test {
		all = append(all, warning{testMark, testHint})
	}
	if m.Reprint {
		all = append(all, warning{reprintMark, reprintHint})
	}
	if m.Duplicate {
		all = append(all, warning{duplicateMark, duplicateHint})
	}
	return all
}

// banners come first on a receipt, so that one which breaks off is marked too.
func (l Layout) banners(s *sheet, marks Marks) {
	warnings := marks.warnings()
	for _, w := range warnings {
		s.rule("*")
		s.text(Style{Size: s.largeIfItFits(l.say(w.mark)), Bold: true, Centred: true}, l.say(w.mark))
		s.text(centred, l.say(w.hint))
	}
	if len(warnings) > 0 {
		s.rule("*")
	}
}

func (l Layout) heading(s *sheet, o client.Order) {
	s.text(Style{Size: Huge, Bold: true, Centred: true}, pickupNumber(o))
	s.text(headline, l.service(o))
}

// service says where the order goes.
func (l Layout) service(o client.Order) string {
	if o.Table == "" {
		return l.say(orderTypes[o.Type])
	}
	return l.say(orderTypes[o.Type]) + " - " + l.say(tableLead) + o.Table
}

func (l Layout) reference(s *sheet, o client.Order) {
	s.entry(plain, l.say(orderLead), o.ID, "")
	s.entry(plain, l.say(paidLead), o.PaidAt.In(l.Zone).Format("2006-01-02 15:04"), "")
}

func pickupNumber(o client.Order) string {
	return "#" + strconv.Itoa(o.PickupNumber)
}

func quantity(item client.Item) string {
	return strconv.Itoa(item.Quantity) + " x "
}

// lineAmount is what an item costs with its options, in as many digits as the
// order's total has. A price that is absent counts as zero.
func lineAmount(item client.Item, total string) string {
	each, _ := decimal.NewFromString(item.UnitPrice)
	for _, option := range item.Options {
		price, _ := decimal.NewFromString(option.Price)
		each = each.Add(price)
	}
	_, fraction, _ := strings.Cut(total, ".")
	return each.Mul(decimal.NewFromInt(int64(item.Quantity))).StringFixed(int32(len(fraction)))
}

// contactNumber hides all but the last digits, because receipts lie about on
// counters. Only a courier needs the whole number.
func contactNumber(o client.Order) string {
	if o.Type == "delivery" {
		return o.Customer.Phone
	}
	return phone.Mask(o.Customer.Phone, "****")
}
