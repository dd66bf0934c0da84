// Package problem is the one kind of error that callers are shown.
package problem

import (
	"errors"
	"fmt"
	"net/http"
)

// Problem is a refusal, in the form of RFC 9457. Detail is safe to show and to log.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

func (p *Problem) Error() string { return p.Detail }

// New returns a problem with an HTTP status and a stable code.
func New(status int, code, format string, args ...any) *Problem {
	return &Problem{Title: http.StatusText(status), Status: status, Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalid says what is wrong with a field's value.
func Invalid(field, format string, args ...any) *Problem {
	return New(http.StatusUnprocessableEntity, "invalid", "%s: %s", field, fmt.Sprintf(format, args...))
}

// Conflict refuses a command that does not fit the present state.
func Conflict(code, format string, args ...any) *Problem {
	return New(http.StatusConflict, code, format, args...)
}

// NotFound says that there is no such thing, or none that the caller may see.
func NotFound(kind, id string) *Problem {
	return New(http.StatusNotFound, "not_found", "there is no %s %s", kind, Quote(id))
}

// From returns the problem in err, or nil if err is no refusal.
func From(err error) *Problem {
	p, _ := errors.AsType[*Problem](err)
	return p
}

// Quote makes a caller's value fit to repeat in a detail.
func Quote(value string) string { return fmt.Sprintf("%.70q", value) }
