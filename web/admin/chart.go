package admin

import (
	"fmt"
	"math"
	"slices"
	"time"

	"orderhub/order"
	"orderhub/web/admin/words"
)

const (
	gridLines  = 4
	labelEvery = 4 // hours
)

// chart is a business day, hour by hour. Its positions are percentages, so that its text keeps its size on any screen.
type chart struct {
	Title string
	// Line joins the values, which are means. Otherwise they are bars.
	Line  bool
	Empty bool
	Grid  []gridLine
	Hours [24]column
}

type gridLine struct {
	Y     percent
	Label string
}

type column struct {
	Left, Middle     percent
	Label, Tip       string
	Today, Yesterday *mark
}

// mark is a value. In a line it is joined to the hour before, if that has one.
type mark struct {
	X, Y, Height percent
	Before       *mark
}

type percent float64

func (p percent) String() string { return fmt.Sprintf("%.2f%%", float64(p)) }

func (v *visit) charts(today, yesterday order.ChainDay) []chart {
	orders := v.plot(today, yesterday, func(t order.Trade) float64 { return float64(t.Paid) },
		func(n float64) string { return words.Count(int(n)) })
	orders.Title = v.T("Paid orders per hour")
	ready := v.plot(today, yesterday, func(t order.Trade) float64 { return t.TimeToReady().Minutes() },
		func(minutes float64) string { return v.Span(time.Duration(minutes * float64(time.Minute))) })
	ready.Title, ready.Line = v.T("Average time to ready"), true
	return []chart{orders, ready}
}

func (v *visit) plot(today, yesterday order.ChainDay, measure func(order.Trade) float64, format func(float64) string) chart {
	var most float64
	for _, t := range slices.Concat(today.Hours[:], yesterday.Hours[:]) {
		most = max(most, measure(t))
	}
	c, step := chart{Empty: most == 0}, roundStep(most/gridLines)
	for i := range gridLines + 1 {
		line := gridLine{Y: percent(100 - 100*float64(i)/gridLines), Label: "0"}
		if i > 0 {
			line.Label = format(float64(i) * step)
		}
		c.Grid = append(c.Grid, line)
	}
	var before column
	for i := range c.Hours {
		hour := (v.pages.Config.Orders.DayStarts.Hour + i) % 24
		col := column{Left: percent(i) * 100 / 24, Middle: (percent(i) + 0.5) * 100 / 24}
		place := func(t order.Trade, before *mark) (*mark, string) {
			value := measure(t)
			if value == 0 {
				return nil, "–"
			}
			height := percent(100 * value / (step * gridLines))
			return &mark{X: col.Middle, Y: 100 - height, Height: height, Before: before}, format(value)
		}
		var now, then string
		col.Today, now = place(today.Hours[hour], before.Today)
		col.Yesterday, then = place(yesterday.Hours[hour], before.Yesterday)
		clock := fmt.Sprintf("%02d:00", hour)
		col.Tip = v.T("%s: today %s, yesterday %s", clock, now, then)
		if i%labelEvery == 0 {
			col.Label = clock
		}
		c.Hours[i], before = col, col
	}
	return c
}

// roundStep returns a round whole number that is at least least.
func roundStep(least float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(max(1, least))))
	for _, times := range []float64{1, 1.5, 2, 2.5, 3, 4, 5, 6, 8} {
		if step := times * unit; step >= least && step == math.Trunc(step) {
			return step
		}
	}
	return 10 * unit
}
