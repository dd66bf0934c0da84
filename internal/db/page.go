package db

import "math"

// Page selects part of a list that runs newest first, by row number.
type Page struct {
	// Before is the Next of the previous page, and 0 for the first.
	Before int64
	Limit  int
}

// Bound is the row number below which the page begins.
func (p Page) Bound() int64 {
	if p.Before <= 0 {
		return math.MaxInt64
	}
	return p.Before
}

// List is one page of a list. Next is 0 on the last one.
type List[T any] struct {
	Items []T
	Next  int64
}

// Cut makes a page of up to p.Limit+1 items; the extra one shows that more follow.
func Cut[T any](p Page, items []T, number func(T) int64) List[T] {
	if len(items) <= p.Limit {
		return List[T]{Items: items}
	}
	return List[T]{Items: items[:p.Limit], Next: number(items[p.Limit-1])}
}
