package printertest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

type tspl struct {
	*Printer
	width, height int      // in millimetres
	setUp         []string // the commands since the last label, other than TEXT
	texts         []string
	lastY, bottom int
	busy          bool
}

// NewTSPL starts a 203 dpi label printer with labels of that size in millimetres.
func NewTSPL(t testing.TB, width, height int) *Printer {
	p := &tspl{Printer: &Printer{}, width: width, height: height}
	return p.listen(t, p.command)
}

func (p *tspl) command(in *input) error {
	line := in.take(1)
	if line[0] == 0x1b {
		err := expect(in, "\x1b", "!?")
		in.now(func() { p.reply(p.status()) })
		return err
	}
	for in.err == nil && !bytes.HasSuffix(line, []byte("\r\n")) {
		line = append(line, in.next())
	}
	switch command := strings.TrimSuffix(string(line), "\r\n"); {
	case in.err != nil, command == "":
		p.setUp, p.texts, p.lastY, p.bottom = nil, nil, 0, 0
	case strings.HasPrefix(command, "TEXT "):
		return p.text(command)
	case command == "PRINT 1,1":
		return p.print(in)
	case len(p.texts) > 0:
		return fmt.Errorf("%q among a label's text", command)
	default:
		p.setUp = append(p.setUp, command)
	}
	return nil
}

func (p *tspl) text(command string) error {
	parts := strings.Split(command, `"`)
	if len(parts) != 5 || parts[4] != "" {
		return fmt.Errorf("quotes are wrong in %q", command)
	}
	font, raw := parts[1], parts[3]
	var x, y, wide, tall int
	if _, err := fmt.Sscanf(parts[0]+parts[2]+"\n", "TEXT %d,%d,,0,%d,%d,\n", &x, &y, &wide, &tall); err != nil {
		return fmt.Errorf("%q: %w", command, err)
	}
	switch {
	case font != "TSS24.BF2" && font != "2":
		return fmt.Errorf("unknown font in %q", command)
	case strings.Contains(raw, "~!"), strings.Contains(raw, `\[`), strings.HasSuffix(raw, `\`):
		return fmt.Errorf("escape or immediate command in %q", command)
	case x+len(raw)*12*wide > p.width*8, y+24*tall > p.height*8:
		return fmt.Errorf("%q runs off the label", command)
	}
	text, err := decode([]byte(raw), font != "2")
	if len(p.texts) > 0 && y == p.lastY && text == p.texts[len(p.texts)-1] {
		return err // struck twice, for bold
	}
	if y < p.bottom {
		return fmt.Errorf("%q overlaps the line above", command)
	}
	p.texts, p.lastY, p.bottom = append(p.texts, text), y, y+24*tall
	return err
}

func (p *tspl) print(in *input) error {
	want := []string{fmt.Sprintf("SIZE %d mm,%d mm", p.width, p.height), "GAP 2 mm,0 mm", "DIRECTION 1", "CLS"}
	if !slices.Equal(p.setUp, want) {
		return fmt.Errorf("label set up with %q, want %q", p.setUp, want)
	}
	if len(p.texts) == 0 {
		return errors.New("blank label")
	}
	var steps []func()
	for _, text := range p.texts {
		steps = append(steps, func() { p.printLine(text) })
	}
	in.later(append(steps, func() {
		p.busy = true
		p.endPage(true)
	})...)
	p.setUp, p.texts = nil, nil
	return nil
}

// status says "printing" once after each label.
func (p *tspl) status() byte {
	if p.busy && p.condition == Working {
		p.busy = false
		return 0x20
	}
	return map[Condition]byte{CoverOpen: 0x01, Jammed: 0x02, NoPaper: 0x04}[p.condition]
}
