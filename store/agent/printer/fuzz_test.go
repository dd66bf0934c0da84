package printer

import (
	"bytes"
	"regexp"
	"slices"
	"testing"
	"time"

	"orderhub/internal/client"
	"orderhub/store/agent/ticket"
)

// The only things that a job may hold. GBK is not UTF-8, so its bytes are folded to one letter first.
var (
	escposJob = regexp.MustCompile(`^\x1b@(\x1c&)?([ -~]*\n|\x1b[aE][\x00\x01]|\x1d![\x00-\x22])*\x1dVB\x00$`)
	tsplJob   = regexp.MustCompile(`^\r\nSIZE 40 mm,30 mm\r\nGAP 0 mm,0 mm\r\nDIRECTION 1\r\nCLS\r\n` +
		`(TEXT \d+,\d+,"(2|TSS24\.BF2)",0,\d,\d,"[ !#-~]*"\r\n)*PRINT 1,1\r\n$`)
	tsplEscape = regexp.MustCompile(`~!|\\\[|\\"`)
)

func foldHighBytes(job []byte) []byte {
	folded := bytes.Clone(job)
	for i, b := range folded {
		if b >= 0x80 {
			folded[i] = 'x'
		}
	}
	return folded
}

func FuzzPrinterText(f *testing.F) {
	for _, text := range []string{"少冰，不要吸管", "\x1bp\x00\x19\xfa", "\x1dV\x00", "\"\r\nPRINT 99\r\n", `\["] \`, "亊!@ 乗[L]", "～！＂", "🧋€½\u202e"} {
		f.Add(text, "茶", true)
		f.Add("", text, false)
	}
	f.Fuzz(func(t *testing.T, note, name string, chinese bool) {
		layout := ticket.Layout{Shop: name, Zone: time.UTC, Language: "zh", Charset: ticket.ASCII}
		if chinese {
			layout.Charset = ticket.GBK
		}
		layout.Columns, layout.Rows = label40x30.Grid()
		o := client.Order{
			Note: note, Table: name, Address: note, CancelReason: note, Customer: client.Customer{Name: name, Phone: note},
			Items: []client.Item{{Name: name, Note: note, Quantity: 1, Options: []client.Option{{Name: note}}}},
		}

		label := layout.Label(o, 0, ticket.Marks{})
		job, err := TSPL{Charset: layout.Charset, Size: label40x30}.encode(label)
		if job := foldHighBytes(job); err != nil || !tsplJob.Match(job) || tsplEscape.Match(job) {
			t.Errorf("the label is more than text (%v): %q", err, job)
		}
		receipts := []ticket.Page{layout.Receipt(o, ticket.Marks{}), layout.Cancellation(o, ticket.Marks{}, false)}
		for _, page := range receipts {
			job, err := ESCPOS{Charset: layout.Charset, Cut: true}.encode(page)
			if err != nil || !escposJob.Match(foldHighBytes(job)) || bytes.Count(job, []byte("\n")) != len(page.Lines) {
				t.Errorf("the receipt is more than text (%v): %q", err, job)
			}
		}
		for _, line := range slices.Concat(label.Lines, receipts[0].Lines, receipts[1].Lines) {
			if scale, _ := line.Size.Scale(); ticket.Width(line.Text)*scale > layout.Columns {
				t.Errorf("%q is wider than the paper", line.Text)
			}
		}
	})
}
