package ticket

import (
	"fmt"
	"strings"

	"orderhub/internal/client"
)

// Cups returns how many labels an order has: one for each unit of each item.
func Cups(o client.Order) int {
	total := 0
	for _, item := range o.Items {
		total += item.Quantity
	}
	return total
}

// Label is the label of an order's cup, counted from 0. What does not fit is
// left to the receipt, and the label says so.
func (l Layout) Label(o client.Order, cup int, marks Marks) Page {
	item := itemOf(o, cup)
	s := l.sheet()
	for _, w := range marks.warnings() {
		s.text(bold, banner(l.say(w.mark), l.Columns))
	}
	number, count := pickupNumber(o), fmt.Sprintf("%d/%d", cup+1, Cups(o))
	s.entry(Style{Size: s.largeIfItFits(number + " " + count)}, "", number, count)
	s.text(bold, item.Name)
	options := make([]string, len(item.Options))
	for i, option := range item.Options {
		options[i] = option.Name
	}
	s.text(plain, strings.Join(options, l.say(listSeparator)))
	s.entry(plain, "* ", item.Note, "")
	s.entry(plain, "* ", o.Note, "")

	if s.height() > l.Rows {
		for s.height() >= l.Rows {
			s.Lines = s.Lines[:len(s.Lines)-1]
		}
		s.text(plain, l.say(seeReceipt))
		return s.Page
	}
	footer := l.sheet()
	footer.entry(plain, "", l.service(o), o.PaidAt.In(l.Zone).Format("15:04"))
	if room := l.Rows - s.height() - footer.height(); room >= 0 {
		s.Lines = append(s.Lines, make([]Line, room)...)
		s.Lines = append(s.Lines, footer.Lines...)
	}
	return s.Page
}

// banner fills a row with stars around a mark.
func banner(mark string, columns int) string {
	stars := strings.Repeat("*", max(columns-Width(mark)-2, 0)/2)
	return stars + " " + mark + " " + stars
}

func itemOf(o client.Order, cup int) client.Item {
	for _, item := range o.Items {
		if cup -= item.Quantity; cup < 0 {
			return item
		}
	}
	return client.Item{}
}
