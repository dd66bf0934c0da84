package printer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"orderhub/store/agent/ticket"
)

// Distances on a label, in dots at 203 dpi.
const (
	dotsPerMM   = 8
	sideMargin  = 16
	topMargin   = 12
	columnWidth = 12
	rowHeight   = 27
)

const (
	tsplStatus   = "\x1b!?"
	tsplPrinting = 0x20
	// labelStartsWithin is how long an idle printer may take to begin a label.
	labelStartsWithin = 500 * time.Millisecond
)

// LabelSize is the stock in a label printer, in millimetres.
type LabelSize struct{ Width, Height int }

// UnmarshalText reads a size such as 40x30.
func (s *LabelSize) UnmarshalText(text []byte) error {
	spelled := strings.NewReplacer("X", "x", "*", "x", "×", "x", "mm", "", " ", "").Replace(string(text))
	_, err := fmt.Sscanf(spelled+"\n", "%dx%d\n", &s.Width, &s.Height)
	if err != nil || s.Width < 35 || s.Width > 110 || s.Height < 25 || s.Height > 150 {
		return fmt.Errorf("%q is not WIDTHxHEIGHT in millimetres, from 35x25 to 110x150", text)
	}
	return nil
}

// Grid returns how much text of Normal size fits on the label.
func (s LabelSize) Grid() (columns, rows int) {
	return (s.Width*dotsPerMM - 2*sideMargin) / columnWidth, (s.Height*dotsPerMM - 2*topMargin) / rowHeight
}

// TSPL is a label printer.
type TSPL struct {
	Network
	Charset ticket.Charset
	Confirm Confirm // Status or None: TSPL has no receipt for a job
	Size    LabelSize
	Gap     float64 // between labels, in millimetres
}

type tsplConn struct {
	*link
	TSPL
}

// Open implements Printer.
func (p TSPL) Open(ctx context.Context) (Conn, error) {
	l, err := p.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &tsplConn{link: l, TSPL: p}
	if err := c.check(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// check waits until the printer is idle, so that when it is next seen printing,
// the label is ours.
func (c *tsplConn) check() error {
	if c.Confirm == None {
		return nil
	}
	return c.await(c.timeout, nil, func() (bool, Fault, error) {
		printing, fault, err := c.status()
		if fault != "" {
			return false, "", fault
		}
		return err == nil && !printing, "", err
	})
}

// Print takes a label to be out once the printer has been busy and is idle
// again. Being idle straight away proves nothing, as the status request
// overtakes the label.
func (c *tsplConn) Print(page ticket.Page, stalled func(Fault)) error {
	job, err := c.encode(page)
	if err != nil {
		return err
	}
	if err := c.send(job, c.timeout); err != nil || c.Confirm == None {
		return err
	}
	sent, begun := time.Now(), false
	return c.await(c.patience(page), stalled, func() (bool, Fault, error) {
		printing, fault, err := c.status()
		idle := err == nil && !printing && fault == ""
		begun = begun || printing || time.Since(sent) > labelStartsWithin
		return idle && begun, fault, err
	})
}

func (c *tsplConn) status() (printing bool, fault Fault, err error) {
	if err := c.send([]byte(tsplStatus), c.timeout); err != nil {
		return false, "", err
	}
	b, err := c.readByte()
	switch {
	case b&0x01 != 0:
		fault = CoverOpen
	case b&0x02 != 0:
		fault = Jammed
	case b&0x04 != 0:
		fault = PaperOut
	case b&0x08 != 0:
		fault = RibbonOut
	case b&0x10 != 0:
		fault = Paused
	case b&^tsplPrinting != 0:
		fault = Stopped
	}
	return b&tsplPrinting != 0, fault, err
}

// tsplDefuser changes what TSPL reads even inside a string: the closing quote,
// escapes such as \["], and the immediate commands that start with ~!. It works
// on encoded text, because \ and ~ also occur as second bytes of GBK, and for
// that reason changes only the character after them.
var tsplDefuser = strings.NewReplacer(`"`, `'`, `\[`, `\(`, `~!`, `~.`)

func (p TSPL) encode(page ticket.Page) ([]byte, error) {
	font := "2"
	if p.Charset == ticket.GBK {
		font = "TSS24.BF2"
	}
	var job bytes.Buffer
	// The first line break ends any command that a broken connection left open.
	fmt.Fprintf(&job, "\r\nSIZE %d mm,%d mm\r\nGAP %g mm,0 mm\r\nDIRECTION 1\r\nCLS\r\n", p.Size.Width, p.Size.Height, p.Gap)
	y := topMargin
	for _, line := range page.Lines {
		encoded, err := ticket.Encode(line.Text)
		if err != nil {
			return nil, fmt.Errorf("encode label: %w", err)
		}
		text := tsplDefuser.Replace(string(encoded))
		if strings.HasSuffix(text, `\`) {
			text += " " // or it might escape the closing quote
		}
		width, height := line.Size.Scale()
		strikes := 1
		if line.Bold {
			strikes = 2 // TSPL has no bold: print again, one dot along
		}
		for x := sideMargin; x < sideMargin+strikes && text != ""; x++ {
			fmt.Fprintf(&job, "TEXT %d,%d,\"%s\",0,%d,%d,\"%s\"\r\n", x, y, font, width, height, text)
		}
		y += height * rowHeight
	}
	job.WriteString("PRINT 1,1\r\n")
	return job.Bytes(), nil
}
