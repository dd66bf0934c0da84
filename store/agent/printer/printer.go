// Package printer sends pages to ESC/POS receipt printers, to TSPL label
// printers and to a terminal, and finds out whether they came out.
package printer

import (
	"context"
	"fmt"
	"io"

	"orderhub/store/agent/ticket"
)

// Printer prints for one caller at a time.
type Printer interface {
	// Open returns a connection once the printer has shown that it can print.
	// Nothing is printed, so a failure is safe to retry. The connection is
	// broken off when ctx ends.
	Open(ctx context.Context) (Conn, error)
}

// Conn is a connection to a printer.
type Conn interface {
	// Print returns nil once the page is out. After an error it is unknown
	// whether the page came out, or still will.
	//
	// A printer that stops part-way keeps the page and finishes it when it can.
	// Print waits for that, however long, and tells stalled why.
	Print(page ticket.Page, stalled func(Fault)) error
	Close() error
}

// Fault is why a printer cannot print. Every error of a network printer wraps one.
type Fault string

// The faults of a printer.
const (
	Unreachable  Fault = "cannot be reached"
	Disconnected Fault = "dropped the connection"
	Silent       Fault = "does not answer"
	Unconfirmed  Fault = "does not confirm what it prints"
	PaperOut     Fault = "out of paper"
	CoverOpen    Fault = "cover open"
	Jammed       Fault = "paper jam"
	RibbonOut    Fault = "out of ribbon"
	Paused       Fault = "paused"
	Stopped      Fault = "offline or in error"
)

func (f Fault) Error() string { return string(f) }

// Text shows pages as text. Each page is one write, so two may share a file.
type Text struct{ Out io.Writer }

// Open implements Printer.
func (t Text) Open(context.Context) (Conn, error) { return t, nil }

// Print implements Conn.
func (t Text) Print(page ticket.Page, _ func(Fault)) error {
	_, err := fmt.Fprintln(t.Out, page)
	return err
}

// Close implements Conn.
func (Text) Close() error { return nil }
