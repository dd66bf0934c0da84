package printer

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"orderhub/store/agent/ticket"
)

// Confirm is the proof asked of a printer that a page came out. A successful
// write is none: it shows only that the bytes are in a buffer.
type Confirm string

// The proofs, strongest first. Not every printer can give every one.
const (
	Printed   Confirm = "printed"   // GS ( H: the printer has finished printing it
	Processed Confirm = "processed" // GS r: the printer has worked through it
	Status    Confirm = "status"    // the printer has it, and reports no fault
	None      Confirm = "none"      // for printers that never answer
)

// ESCPOS is a receipt printer.
type ESCPOS struct {
	Network
	Charset ticket.Charset
	Confirm Confirm
	Cut     bool
	Beep    bool
}

const (
	escInit       = "\x1b@"
	escChineseOn  = "\x1c&"
	escAlign      = "\x1ba"
	escBold       = "\x1bE"
	escSize       = "\x1d!"
	escFeedToTear = "\x1bd\x05"
	escFeedAndCut = "\x1dVB\x00"
	escBeep       = "\x1bB\x02\x02"
	escStatus     = "\x10\x04" // answered at once, ahead of whatever waits to be printed
	escProcessed  = "\x1dr\x01"
	escPrinted    = "\x1d(H\x06\x0000"
)

type escposConn struct {
	*link
	ESCPOS
	tag       string // of the latest request for Printed
	confirmed bool   // the latest request for proof has been answered
}

// Open implements Printer.
func (p ESCPOS) Open(ctx context.Context) (Conn, error) {
	l, err := p.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &escposConn{link: l, ESCPOS: p}
	if err := c.check(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// check also asks for proof of an empty page. A printer that cannot give it is
// found out here, where it costs no paper; otherwise each ticket would be sent
// again and again. It also waits out a page left from an earlier connection.
func (c *escposConn) check() error {
	if c.Confirm == None {
		return nil
	}
	if err := c.ready(); err != nil {
		return err
	}
	if err := c.send(c.requestProof(), c.timeout); err != nil {
		return err
	}
	for !c.confirmed {
		if _, _, err := c.readReply(); errors.Is(err, Silent) {
			return Unconfirmed
		} else if err != nil {
			return err
		}
	}
	// If that answer was the earlier page's, ours is read here, and so cannot
	// pass for proof of the next.
	return c.ready()
}

func (c *escposConn) ready() error {
	fault, err := c.fault(c.timeout)
	if fault != "" {
		return fault
	}
	return err
}

func (c *escposConn) Print(page ticket.Page, stalled func(Fault)) error {
	job, err := c.encode(page)
	if err != nil {
		return err
	}
	patience := c.patience(page)
	if err := c.send(append(job, c.requestProof()...), patience); err != nil || c.Confirm == None {
		return err
	}
	return c.await(patience, stalled, func() (bool, Fault, error) {
		fault, err := c.fault(patience)
		if c.Confirm == Status {
			return err == nil && fault == "", fault, err
		}
		if c.confirmed {
			return true, "", nil // whatever has gone wrong since, the page is out
		}
		return false, fault, err
	})
}

// requestProof returns the command that the printer answers when it has dealt
// with all that came before.
func (c *escposConn) requestProof() []byte {
	c.confirmed = false
	switch c.Confirm {
	case Printed:
		c.tag = rand.Text()[:4]
		return []byte(escPrinted + c.tag)
	case Processed:
		return []byte(escProcessed)
	}
	c.confirmed = true
	return nil
}

// fault asks the printer how it is, and returns "" if it can print.
func (c *escposConn) fault(limit time.Duration) (Fault, error) {
	var answers [4]byte
	for i := range answers {
		// One at a time: a printer may drop a request while it owes an answer.
		err := c.send(append([]byte(escStatus), byte(i+1)), limit)
		for answered := false; err == nil && !answered; {
			answers[i], answered, err = c.readReply()
		}
		if err != nil {
			return "", err
		}
	}
	general, offline, errs, paper := answers[0], answers[1], answers[2], answers[3]
	switch {
	case offline&0x04 != 0:
		return CoverOpen, nil
	case offline&0x20 != 0, paper&0x60 != 0:
		return PaperOut, nil
	case errs&0x08 != 0:
		return Jammed, nil
	case offline&0x40 != 0, general&0x08 != 0:
		return Stopped, nil
	}
	return "", nil
}

// readReply reads one message, whose kind shows in fixed bits of its first
// byte. It notes proof, and returns the answer to a status request.
func (c *escposConn) readReply() (b byte, isStatus bool, err error) {
	if b, err = c.readByte(); err != nil {
		return 0, false, err
	}
	switch {
	case b&0x93 == 0x12:
		return b, true, nil
	case b == 0x37:
		var frame []byte
		frame, err = c.in.ReadSlice(0)
		c.confirmed = c.confirmed || c.Confirm == Printed && string(frame) == "\x22"+c.tag+"\x00"
	case b&0x93 == 0x10:
		// Automatic status, which other software may have switched on. Its
		// last three bytes look just like an answer to GS r.
		_, err = c.in.Discard(3)
	case b&0x90 == 0:
		c.confirmed = c.confirmed || c.Confirm == Processed
	}
	return b, false, linkFault(err)
}

func (p ESCPOS) encode(page ticket.Page) ([]byte, error) {
	job := bytes.NewBufferString(escInit)
	if p.Charset == ticket.GBK {
		job.WriteString(escChineseOn)
	}
	var style ticket.Style
	for _, line := range page.Lines {
		text, err := ticket.Encode(line.Text)
		if err != nil {
			return nil, fmt.Errorf("encode receipt: %w", err)
		}
		if line.Style != style {
			style = line.Style
			job.WriteString(escStyle(style))
		}
		job.Write(text)
		job.WriteByte('\n')
	}
	job.WriteString(escStyle(ticket.Style{}))
	if p.Cut {
		job.WriteString(escFeedAndCut)
	} else {
		job.WriteString(escFeedToTear)
	}
	if p.Beep {
		job.WriteString(escBeep)
	}
	return job.Bytes(), nil
}

func escStyle(s ticket.Style) string {
	commands := escAlign + escSwitch(s.Centred) + escBold + escSwitch(s.Bold)
	if s.Size == ticket.Huge {
		// A printer that stops at double size ignores a larger one, and keeps this.
		commands += escScale(ticket.Large)
	}
	return commands + escScale(s.Size)
}

func escScale(size ticket.Size) string {
	width, height := size.Scale()
	return escSize + string(rune((width-1)<<4|(height-1)))
}

func escSwitch(on bool) string {
	if on {
		return "\x01"
	}
	return "\x00"
}
