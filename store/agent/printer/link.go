package printer

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"orderhub/store/agent/ticket"
)

const (
	defaultTimeout = 5 * time.Second
	// timePerLine allows for the slowest printers, which do some 50 mm a second.
	timePerLine = 200 * time.Millisecond
	// pollEvery is how often a printer that is busy or stopped is asked how it is.
	pollEvery = 250 * time.Millisecond
)

// Network says where a printer takes raw TCP connections.
type Network struct {
	Address string        // host:port
	Timeout time.Duration // for connecting and for each answer; 0 means 5 s
}

// link is a two-way connection on which every wait has an end.
type link struct {
	conn    net.Conn
	in      *bufio.Reader
	timeout time.Duration
	release func() bool
}

func (n Network) dial(ctx context.Context) (*link, error) {
	dialer := net.Dialer{Timeout: cmp.Or(n.Timeout, defaultTimeout)}
	conn, err := dialer.DialContext(ctx, "tcp", n.Address)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", Unreachable, err)
	}
	release := context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &link{conn: conn, in: bufio.NewReader(conn), timeout: dialer.Timeout, release: release}, nil
}

func (l *link) Close() error {
	l.release()
	return l.conn.Close()
}

// patience is how long a working printer may take over a page.
func (l *link) patience(page ticket.Page) time.Duration {
	return l.timeout + time.Duration(len(page.Lines))*timePerLine
}

// send writes data. It and the reads that follow must be done within limit.
func (l *link) send(data []byte, limit time.Duration) error {
	if err := l.conn.SetDeadline(time.Now().Add(limit)); err != nil {
		return linkFault(err)
	}
	_, err := l.conn.Write(data)
	return linkFault(err)
}

func (l *link) readByte() (byte, error) {
	b, err := l.in.ReadByte()
	return b, linkFault(err)
}

// rest waits for d, or less if the printer speaks or hangs up. A broken link
// is left for the next send or read to report.
func (l *link) rest(d time.Duration) {
	_ = l.conn.SetReadDeadline(time.Now().Add(d))
	_, _ = l.in.Peek(1)
}

func linkFault(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("%w: %w", Silent, err)
	}
	return fmt.Errorf("%w: %w", Disconnected, err)
}

// await polls until the printer is done. Only time in which it reports no fault
// counts against limit: a printer that waits for paper still holds the page.
func (l *link) await(limit time.Duration, stalled func(Fault), poll func() (done bool, fault Fault, err error)) error {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; ; pause = min(2*pause, pollEvery) {
		done, fault, err := poll()
		switch {
		case err != nil || done:
			return err
		case fault != "":
			stalled(fault)
			deadline = time.Now().Add(limit)
		case time.Now().After(deadline):
			return Unconfirmed
		}
		l.rest(pause)
	}
}
