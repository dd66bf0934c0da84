package printer

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"orderhub/internal/client"
	"orderhub/store/agent/printer/printertest"
	"orderhub/store/agent/ticket"
)

var (
	label40x30 = LabelSize{Width: 40, Height: 30}
	tea        = ticket.Page{Columns: 24, Lines: []ticket.Line{
		{Text: "#7", Style: ticket.Style{Size: ticket.Huge, Bold: true, Centred: true}}, {Text: "奶茶"},
	}}
)

// models are the printers that answer, each with its fake.
func models(t *testing.T, test func(t *testing.T, fake *printertest.Printer, p func(timeout time.Duration) Printer)) {
	for _, confirm := range []Confirm{Printed, Processed, Status} {
		t.Run("escpos "+string(confirm), func(t *testing.T) {
			t.Parallel()
			fake := printertest.NewESCPOS(t, 32)
			test(t, fake, func(timeout time.Duration) Printer {
				return ESCPOS{Network: Network{fake.Address, timeout}, Charset: ticket.GBK, Confirm: confirm, Cut: confirm == Printed, Beep: true}
			})
		})
	}
	t.Run("tspl", func(t *testing.T) {
		t.Parallel()
		fake := printertest.NewTSPL(t, 40, 30)
		test(t, fake, func(timeout time.Duration) Printer {
			return TSPL{Network: Network{fake.Address, timeout}, Charset: ticket.GBK, Confirm: Status, Size: label40x30, Gap: 2}
		})
	})
}

func open(ctx context.Context, t *testing.T, p Printer) Conn {
	t.Helper()
	conn, err := p.Open(ctx)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func wantTeaOnce(t *testing.T, fake *printertest.Printer) {
	t.Helper()
	if pages := fake.Pages(); len(pages) != 1 || !pages[0].Whole || !slices.Equal(pages[0].Lines, []string{"#7", "奶茶"}) {
		t.Errorf("printed %+v, want the page once", pages)
	}
}

func TestBytesOnTheWire(t *testing.T) {
	t.Parallel()
	plain := "\x1b\x61\x00\x1b\x45\x00\x1d\x21\x00"
	got, err := ESCPOS{Charset: ticket.GBK, Cut: true}.encode(tea)
	want := "\x1b\x40\x1c\x26\x1b\x61\x01\x1b\x45\x01\x1d\x21\x11\x1d\x21\x22#7\n" + plain + "\xc4\xcc\xb2\xe8\n" + plain + "\x1d\x56\x42\x00"
	if err != nil || string(got) != want {
		t.Errorf("ESC/POS: % x (%v), want % x", got, err, want)
	}
	got, err = TSPL{Charset: ticket.GBK, Size: label40x30, Gap: 2}.encode(ticket.Page{Lines: tea.Lines[1:]})
	want = "\r\nSIZE 40 mm,30 mm\r\nGAP 2 mm,0 mm\r\nDIRECTION 1\r\nCLS\r\nTEXT 16,12,\"TSS24.BF2\",0,1,1,\"\xc4\xcc\xb2\xe8\"\r\nPRINT 1,1\r\n"
	if err != nil || string(got) != want {
		t.Errorf("TSPL: %q (%v), want %q", got, err, want)
	}
}

func TestOpenNamesTheFaultAndPrintsNothing(t *testing.T) {
	t.Parallel()
	models(t, func(t *testing.T, fake *printertest.Printer, p func(time.Duration) Printer) {
		for condition, want := range map[printertest.Condition]Fault{
			printertest.NoPaper: PaperOut, printertest.CoverOpen: CoverOpen, printertest.Jammed: Jammed,
			printertest.HangingUp: Disconnected, printertest.Hung: Silent,
		} {
			timeout := time.Minute
			if want == Silent {
				timeout = 500 * time.Millisecond
			}
			fake.Set(condition)
			if _, err := p(timeout).Open(t.Context()); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
		fake.Set(printertest.Working)
		if pages := fake.Pages(); len(pages) > 0 {
			t.Errorf("printed %v", pages)
		}
	})
}

func TestPageThatRunsOutOfPaperIsWaitedFor(t *testing.T) {
	t.Parallel()
	models(t, func(t *testing.T, fake *printertest.Printer, p func(time.Duration) Printer) {
		fake.RunOutAfter(1)
		var faults []Fault
		err := open(t.Context(), t, p(time.Minute)).Print(tea, func(f Fault) {
			if faults = append(faults, f); len(faults) == 2 {
				fake.Set(printertest.Working)
			}
		})
		if err != nil || !slices.Equal(faults, []Fault{PaperOut, PaperOut}) {
			t.Errorf("got %v after %v", err, faults)
		}
		wantTeaOnce(t, fake)
	})
}

func TestLostPageIsNeverTakenAsPrinted(t *testing.T) {
	t.Parallel()
	models(t, func(t *testing.T, fake *printertest.Printer, p func(time.Duration) Printer) {
		fake.DropAfter(1)
		if err := open(t.Context(), t, p(time.Minute)).Print(tea, nil); !errors.Is(err, Disconnected) {
			t.Errorf("dropped connection: got %v", err)
		}
		fake.RunOutAfter(1)
		if err := open(t.Context(), t, p(time.Minute)).Print(tea, func(Fault) { fake.PowerCycle() }); !errors.Is(err, Disconnected) {
			t.Errorf("switched off without paper: got %v", err)
		}
		fake.RunOutAfter(1)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		if err := open(ctx, t, p(time.Minute)).Print(tea, func(Fault) { stop() }); err == nil {
			t.Error("stopped without paper: got no error")
		}
	})
}

func TestPrinterThatGivesNoProofCostsNoPaper(t *testing.T) {
	t.Parallel()
	fake := printertest.NewESCPOS(t, 32)
	fake.GiveNoProof()
	p := ESCPOS{Network: Network{fake.Address, time.Second}, Charset: ticket.GBK, Confirm: Processed}
	if _, err := p.Open(t.Context()); !errors.Is(err, Unconfirmed) {
		t.Errorf("got %v, want %v", err, Unconfirmed)
	}
	p.Confirm, p.Timeout = Status, time.Minute
	if err := open(t.Context(), t, p).Print(tea, nil); err != nil {
		t.Error(err)
	}
	wantTeaOnce(t, fake)
}

func TestOnlyTheRightAnswerIsProof(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		confirm Confirm
		answer  string
		want    bool
	}{
		{Processed, "\x00", true},
		{Processed, "\x03", true},              // paper low
		{Processed, "\x14\x00\x00\x0f", false}, // automatic status
		{Processed, "\x11\x13", false},         // XON, XOFF
		{Processed, "\x37\x22OURS\x00", false},
		{Printed, "\x37\x22OURS\x00", true},
		{Printed, "\x37\x22PAST\x00", false},
		{Printed, "\x00", false},
	} {
		conn := escposConn{link: &link{in: bufio.NewReader(strings.NewReader(c.answer))}, ESCPOS: ESCPOS{Confirm: c.confirm}, tag: "OURS"}
		for err := error(nil); err == nil; {
			_, _, err = conn.readReply()
		}
		if conn.confirmed != c.want {
			t.Errorf("%s, % x: confirmed is %t", c.confirm, c.answer, conn.confirmed)
		}
	}
}

func TestNoProofAsksNothing(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	p := ESCPOS{Network: Network{Address: listener.Addr().String()}, Charset: ticket.GBK, Confirm: None}
	conn := open(t.Context(), t, p)
	if err := errors.Join(conn.Print(tea, nil), conn.Close()); err != nil {
		t.Fatal(err)
	}
	accepted, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = accepted.Close() }()
	var got bytes.Buffer
	_, _ = got.ReadFrom(accepted)
	if want, _ := p.encode(tea); !bytes.Equal(got.Bytes(), want) {
		t.Errorf("sent % x, want only the page", got.Bytes())
	}
}

func TestCustomerTextIsNeverACommand(t *testing.T) {
	t.Parallel()
	// In GBK, 乗 ends in a backslash and 亊 in a tilde.
	notes := []string{
		"\x1bp\x00\x19\xfa", "\x1dV\x00", "\x10\x14\x01\x00\x01", "\"\r\nPRINT 99\r\n", "\x1b!R", `\["] \[R] \`,
		"thanks~!D", "乗", "乗[L]", "亊!@", "\u009b\u0085", "🧋€¥",
	}
	models(t, func(t *testing.T, fake *printertest.Printer, p func(time.Duration) Printer) {
		layout := ticket.Layout{Zone: time.UTC, Charset: ticket.GBK, Columns: 24, Rows: 8}
		conn := open(t.Context(), t, p(time.Minute))
		for _, note := range notes {
			o := client.Order{Note: note, Table: note, Items: []client.Item{{Name: note, Note: note, Quantity: 1}}}
			if err := conn.Print(layout.Label(o, 0, ticket.Marks{}), nil); err != nil {
				t.Fatal(err)
			}
		}
		if pages := fake.Pages(); len(pages) != len(notes) || !pages[7].Has("乗") {
			t.Errorf("printed %d pages, want %d: %q", len(pages), len(notes), pages)
		}
	})
}

func TestLabelSizeSpellings(t *testing.T) {
	t.Parallel()
	for text, ok := range map[string]bool{
		"40x30": true, "40X30": true, "40*30mm": true, "40 × 30 mm": true,
		"40": false, "40x30x2": false, "4x3": false, "40x30.5": false, "": false,
	} {
		var size LabelSize
		if err := size.UnmarshalText([]byte(text)); (err == nil) != ok || ok && size != label40x30 {
			t.Errorf("%q: got %v, %v", text, size, err)
		}
	}
}

func TestPrinterThatIsOffCannotBeReached(t *testing.T) {
	t.Parallel()
	// The near end of a connection holds a port on which nothing listens.
	held, err := net.Dial("tcp", printertest.NewESCPOS(t, 32).Address)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = held.Close() }()
	if _, err := (ESCPOS{Network: Network{Address: held.LocalAddr().String()}}).Open(t.Context()); !errors.Is(err, Unreachable) {
		t.Errorf("got %v, want %v", err, Unreachable)
	}
}
