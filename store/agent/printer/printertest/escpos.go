package printertest

import (
	"fmt"
	"slices"
	"testing"
)

type escpos struct {
	*Printer
	columns int
	chinese bool
	scale   int
	text    []byte // of the line being received
}

// NewESCPOS starts a receipt printer with so many columns.
func NewESCPOS(t testing.TB, columns int) *Printer {
	p := &escpos{Printer: &Printer{}, columns: columns, scale: 1}
	return p.listen(t, p.command)
}

func (p *escpos) command(in *input) error {
	b := in.next()
	switch {
	case in.err != nil:
		p.text = nil
		return nil
	case b >= 0x20:
		p.text = append(p.text, b)
		return nil
	case b == '\n':
		return p.lineFeed(in)
	case len(p.text) > 0:
		return fmt.Errorf("control byte %#02x inside the line %q", b, p.text)
	}
	switch name := string([]byte{b, in.next()}); name {
	case "\x10\x04":
		n, err := argument(in, name, 1, 2, 3, 4)
		in.now(func() { p.reply(p.status(n)) })
		return err
	case "\x1b@":
		p.chinese, p.scale = false, 1
		in.later(func() { p.endPage(false) })
	case "\x1c&":
		p.chinese = true
	case "\x1ba":
		_, err := argument(in, name, 0, 1, 2)
		return err
	case "\x1bE":
		_, err := argument(in, name, 0, 1)
		return err
	case "\x1d!":
		n, err := argument(in, name, 0x00, 0x01, 0x11, 0x22)
		p.scale = int(n>>4) + 1
		return err
	case "\x1bB":
		return expect(in, name, "\x02\x02")
	case "\x1bd":
		in.next()
		in.later(func() { p.endPage(true) })
	case "\x1dV":
		err := expect(in, name, "\x42\x00")
		in.later(func() { p.endPage(true) })
		return err
	case "\x1dr":
		err := expect(in, name, "\x01")
		in.later(func() { p.prove(0) })
		return err
	case "\x1d(":
		if err := expect(in, name, "H\x06\x00\x30\x30"); err != nil {
			return err
		}
		tag := in.take(4)
		in.later(func() { p.prove(slices.Concat([]byte{0x37, 0x22}, tag, []byte{0})...) })
		_, err := decode(tag, false)
		return err
	default:
		return fmt.Errorf("unknown command % x", name)
	}
	return nil
}

func (p *escpos) lineFeed(in *input) error {
	raw := p.text
	p.text = nil
	if len(raw)*p.scale > p.columns {
		return fmt.Errorf("line %q at scale %d is wider than %d columns", raw, p.scale, p.columns)
	}
	text, err := decode(raw, p.chinese)
	in.later(func() { p.printLine(text) })
	return err
}

func (p *escpos) prove(answer ...byte) {
	if !p.noProof {
		p.reply(answer...)
	}
}

// status answers DLE EOT n. A working printer here has its drawer pin high and
// its paper low, neither of which is a fault.
func (p *escpos) status(n byte) byte {
	bits := map[Condition][4]byte{
		Working:   {0x04, 0x00, 0x00, 0x0c},
		NoPaper:   {0x08, 0x20, 0x00, 0x6c},
		CoverOpen: {0x08, 0x04, 0x00, 0x00},
		Jammed:    {0x08, 0x40, 0x08, 0x00},
	}[p.condition]
	return 0x12 | bits[(n-1)%4]
}

func argument(in *input, name string, allowed ...byte) (byte, error) {
	n := in.next()
	if !slices.Contains(allowed, n) {
		return n, fmt.Errorf("command % x with argument %#02x", name, n)
	}
	return n, nil
}

func expect(in *input, name, want string) error {
	if got := in.take(len(want)); string(got) != want {
		return fmt.Errorf("command % x goes on % x, want % x", name, got, want)
	}
	return nil
}
