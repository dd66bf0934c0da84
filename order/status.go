package order

import (
	"slices"
	"strings"

	"orderhub/internal/problem"
)

// Status is a step of an order's life. The values are stored, and rise along the way.
type Status int64

// The statuses.
const (
	Unpaid Status = iota + 1
	Paid
	Accepted
	Preparing
	Ready
	Completed
	Cancelled
)

var statusNames = []string{"", "unpaid", "paid", "accepted", "preparing", "ready", "completed", "cancelled"}

// Statuses lists every status, in order.
func Statuses() []Status {
	return []Status{Unpaid, Paid, Accepted, Preparing, Ready, Completed, Cancelled}
}

// InProgress lists the statuses of an order that is paid and not yet finished.
func InProgress() []Status { return []Status{Paid, Accepted, Preparing, Ready} }

func (s Status) String() string { return statusNames[s] }

// Open reports whether an order in this status can still move.
func (s Status) Open() bool { return s < Completed }

// ParseStatus reads the status in a field.
func ParseStatus(field, name string) (Status, error) {
	switch i := slices.Index(statusNames, name); {
	case i == 0:
		return 0, problem.Invalid(field, "is required")
	case i < 0:
		return 0, problem.Invalid(field, "%s is not one of %s", problem.Quote(name), strings.Join(statusNames[1:], ", "))
	default:
		return Status(i), nil
	}
}
