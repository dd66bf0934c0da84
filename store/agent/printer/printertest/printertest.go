// Package printertest is a strict fake of a network printer. It parses every
// byte, and fails the test on any that a real printer would not expect.
//
// Like a real one, it serves one connection at a time, answers status requests
// ahead of its queue, and keeps what it cannot print until it can.
package printertest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/simplifiedchinese"
)

// Page is a piece of paper that came out.
type Page struct {
	Lines []string
	Whole bool // false if it broke off
}

// Has reports whether text occurs in a line.
func (p Page) Has(text string) bool {
	return slices.ContainsFunc(p.Lines, func(line string) bool { return strings.Contains(line, text) })
}

func (p Page) String() string { return strings.Join(p.Lines, "\n") }

// Condition is the physical state of a printer.
type Condition int

// The conditions that a test can put a printer in.
const (
	Working Condition = iota
	NoPaper
	CoverOpen
	Jammed
	Hung      // takes connections, and never answers
	HangingUp // takes connections, and closes them
)

// Printer is a fake printer on a loopback port.
type Printer struct {
	Address string

	t    testing.TB
	read func(*input) error // reads and handles one command

	mu        sync.Mutex
	conn      net.Conn
	condition Condition
	queue     []func()
	lines     []string // printed since the last cut
	pages     []Page
	paperLeft int // lines; 0 means plenty
	dropAfter int // lines; 0 means never
	dropAtEnd bool
	noProof   bool
}

func (p *Printer) listen(t testing.TB, read func(*input) error) *Printer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p.t, p.read, p.Address = t, read, listener.Addr().String()
	var served sync.WaitGroup
	served.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			p.serve(conn)
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.Set(HangingUp)
		served.Wait()
	})
	return p
}

func (p *Printer) serve(conn net.Conn) {
	defer p.locked(p.hangUp)
	p.locked(func() {
		if p.conn = conn; p.condition == HangingUp {
			p.hangUp()
		}
	})
	for in := (&input{r: bufio.NewReader(conn), printer: p}); in.err == nil; {
		// A command that the connection's end cut short is not the sender's fault.
		if err := p.read(in); err != nil && in.err == nil {
			p.t.Errorf("fake printer: %v", err)
			return
		}
	}
}

func (p *Printer) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
	for p.condition == Working && len(p.queue) > 0 {
		step := p.queue[0]
		p.queue = p.queue[1:]
		step()
	}
}

// Set changes the printer's condition. Back at Working, it prints what it held.
func (p *Printer) Set(c Condition) {
	p.locked(func() {
		if p.condition = c; c == HangingUp {
			p.hangUp()
		}
	})
}

// Condition returns the printer's condition.
func (p *Printer) Condition() (c Condition) {
	p.locked(func() { c = p.condition })
	return c
}

// RunOutAfter makes the paper end after so many more lines.
func (p *Printer) RunOutAfter(lines int) { p.locked(func() { p.paperLeft = lines }) }

// DropAfter drops the connection after so many more lines, losing the rest.
func (p *Printer) DropAfter(lines int) { p.locked(func() { p.dropAfter = lines }) }

// DropAfterPage drops the connection when the next page is out, before its
// sender can learn so.
func (p *Printer) DropAfterPage() { p.locked(func() { p.dropAtEnd = true }) }

// GiveNoProof makes it a model that ignores GS r and GS ( H.
func (p *Printer) GiveNoProof() { p.locked(func() { p.noProof = true }) }

// PowerCycle loses the connection and all that the printer held, and leaves it working.
func (p *Printer) PowerCycle() {
	p.locked(func() {
		p.hangUp()
		p.endPage(false)
		p.queue, p.condition = nil, Working
	})
}

// Pages returns what has come out so far.
func (p *Printer) Pages() (pages []Page) {
	p.locked(func() { pages = slices.Clone(p.pages) })
	return pages
}

func (p *Printer) hangUp() {
	if p.conn != nil {
		_ = p.conn.Close()
		p.conn = nil
	}
}

// reply goes to whoever is connected now, who may not be the one that asked.
func (p *Printer) reply(data ...byte) {
	if p.conn != nil && p.condition != Hung {
		_, _ = p.conn.Write(data)
	}
}

func (p *Printer) printLine(text string) {
	p.lines = append(p.lines, text)
	if p.paperLeft--; p.paperLeft == 0 {
		p.condition = NoPaper
	}
	if p.dropAfter--; p.dropAfter == 0 {
		p.hangUp()
		p.endPage(false)
		p.queue = nil
	}
}

func (p *Printer) endPage(whole bool) {
	if len(p.lines) == 0 {
		return
	}
	p.pages = append(p.pages, Page{Lines: p.lines, Whole: whole})
	p.lines = nil
	if whole && p.dropAtEnd {
		p.dropAtEnd = false
		p.hangUp()
	}
}

// input is one connection's bytes. After its end, reads give zeros.
type input struct {
	r       *bufio.Reader
	printer *Printer
	err     error
}

func (in *input) take(n int) []byte {
	data := make([]byte, n)
	if in.err == nil {
		_, in.err = io.ReadFull(in.r, data)
	}
	return data
}

func (in *input) next() byte { return in.take(1)[0] }

// now runs f at once, unless the connection has ended.
func (in *input) now(f func()) {
	in.printer.locked(func() {
		if in.err == nil && in.printer.conn == nil {
			in.err = net.ErrClosed
		}
		if in.err == nil {
			f()
		}
	})
}

// later puts steps in the print queue.
func (in *input) later(steps ...func()) {
	in.now(func() { in.printer.queue = append(in.printer.queue, steps...) })
}

// decode accepts printable ASCII and, if chinese, two-byte GBK.
func decode(raw []byte, chinese bool) (string, error) {
	for i := 0; i < len(raw); i++ {
		switch b := raw[i]; {
		case b >= 0x20 && b < 0x7f:
		case chinese && b >= 0x81 && b <= 0xfe && i+1 < len(raw) && raw[i+1] >= 0x40:
			i++
		default:
			return "", fmt.Errorf("byte %#02x in text %q", b, raw)
		}
	}
	text, err := simplifiedchinese.GBK.NewDecoder().String(string(raw))
	if strings.ContainsRune(text, '\ufffd') {
		err = errors.New("text is not GBK: " + text)
	}
	return text, err
}
