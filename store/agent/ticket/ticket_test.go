package ticket

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"orderhub/internal/client"
)

var update = flag.Bool("update", false, "rewrite the pages in testdata")

var paidAt = time.Date(2026, 3, 14, 4, 5, 0, 0, time.UTC)

func layout(language string, columns int) Layout {
	l := Layout{Zone: time.FixedZone("CST", 8*3600), Language: language, Charset: GBK, Columns: columns, Rows: 8, Phone: "021-5550100"}
	l.Shop = l.say(phrase{"Riverside Tea House", "河畔茶舍（滨江店）"})
	return l
}

// TestPages keeps every kind of page in testdata, where it can be looked at.
func TestPages(t *testing.T) {
	t.Parallel()
	for _, language := range []string{"en", "zh"} {
		var pages []Page
		label := layout(language, 24)
		simple := label.sample(paidAt)
		simple.ID, simple.Customer.Name = "A-1001", label.say(phrase{"Zoë", "小林"})
		long := label.sample(paidAt)
		long.ID, long.Type, long.PickupNumber, long.Status = "wx20260314120500-8f3a9c1e77d2", "delivery", 1204, client.Preparing
		long.Address = label.say(phrase{"Flat 12, 48 Harbour Road, ring twice", "浦东新区滨江大道 48 号 12 楼，到了请按两次门铃"})
		long.Items[0].Name = label.say(phrase{"Crème brûlée brown sugar boba milk tea (large)", "黑糖珍珠焦糖布蕾厚乳奶茶（超大杯）"})
		long.Items[0].Note = label.say(phrase{"Peanut allergy! Please use a clean shaker and seal it twice, thanks 🙏", "花生过敏！请务必用干净的雪克杯，封口封两次，另外多给一个袋子和两张纸巾，谢谢🙏"})
		cancelled := simple
		cancelled.Type, cancelled.Table, cancelled.CancelReason = "dine_in", "B7", "undelivered"
		for _, columns := range []int{32, 48} {
			l := layout(language, columns)
			pages = append(pages, l.Receipt(simple, Marks{}), l.Receipt(long, Marks{Reprint: true, Duplicate: true}),
				l.Cancellation(cancelled, Marks{Duplicate: columns == 48}, columns == 48))
		}
		pages = append(pages, label.Label(simple, 1, Marks{}), label.Label(cancelled, 2, Marks{Reprint: true}), label.Label(long, 0, Marks{Duplicate: true}))

		var got strings.Builder
		for _, page := range pages {
			fmt.Fprintln(&got, page)
		}
		path := filepath.Join("testdata", language+".txt")
		if *update {
			if err := os.WriteFile(path, []byte(got.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if got.String() != strings.ReplaceAll(string(want), "\r\n", "\n") {
			t.Errorf("pages differ from %s (rewrite it with -update):\n%s", path, &got)
		}
	}
}

func TestCharactersThatAPrinterLacksAreSubstituted(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ text, gbk, ascii string }{
		{"奶茶", "奶茶", "??"},
		{"¥5 €5", "￥5 EUR5", "?5 EUR5"},
		{"Crème Straße e\u0301", "Creme Strasse e", "Creme Strasse e"},
		{"don’t ½ 2×", "don't 1/2 2×", "don't 1/2 2x"},
		{"少冰，ＯＫ", "少冰，OK", "??,OK"},
		{"❤\ufe0f 𠮷 한", "? ? ?", "? ? ?"},
		{"a\x1bp\x00\r\n\u0085\u202eb", "a p    b", "a p    b"},
		{"\xff\ue000", "??", "??"},
	} {
		if got := GBK.clean(c.text); got != c.gbk {
			t.Errorf("GBK: %q became %q, want %q", c.text, got, c.gbk)
		}
		if got := ASCII.clean(c.text); got != c.ascii {
			t.Errorf("ASCII: %q became %q, want %q", c.text, got, c.ascii)
		}
	}
}

func TestWrap(t *testing.T) {
	t.Parallel()
	for text, want := range map[string][]string{
		"one two three four": {"one two", "three four"},
		"abcdefghijklm":      {"abcdefghij", "klm"},
		"一二三四五，六":            {"一二三四", "五，六"},
		"一二三四（五）":            {"一二三四", "（五）"},
		"一二三（大杯）":            {"一二三", "（大杯）"},
		"a一二三四五":             {"a一二三四", "五"},
		" \n ":               nil,
	} {
		if got := wrap(text, 10); !slices.Equal(got, want) {
			t.Errorf("wrap(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestLineAmountsAreExact(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ price, option, total, want string }{
		{"19.90", "0.03", "1.00", "59.79"},
		{"450", "", "1350", "1350"},
		{"1.250", "-0.250", "3.000", "3.000"},
	} {
		item := client.Item{Quantity: 3, UnitPrice: c.price, Options: []client.Option{{Price: c.option}}}
		if got := lineAmount(item, c.total); got != c.want {
			t.Errorf("3 x (%s + %s) = %s, want %s", c.price, c.option, got, c.want)
		}
	}
}

func TestAnyTextFitsAndIsPrintable(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("a 茶，（\x1b\n€½"))))
		l := layout(rapid.SampledFrom([]string{"en", "zh"}).Draw(t, "language"), rapid.IntRange(20, 64).Draw(t, "columns"))
		l.Charset = rapid.SampledFrom([]Charset{GBK, ASCII}).Draw(t, "charset")
		l.Rows = rapid.IntRange(6, 12).Draw(t, "rows")
		o := l.sample(paidAt)
		item := &o.Items[0]
		item.Quantity, o.PickupNumber = rapid.IntRange(1, 999).Draw(t, "quantity"), rapid.IntRange(1, 99999).Draw(t, "number")
		for _, field := range []*string{
			&l.Shop, &l.Phone, &o.Note, &o.Table, &o.Address, &o.CancelReason, &o.Customer.Name, &o.Customer.Phone,
			&item.Name, &item.Note, &item.Options[0].Name, &o.Adjustments[0].Name,
		} {
			*field = text.Draw(t, "text")
		}
		marks := Marks{Reprint: rapid.Bool().Draw(t, "reprint"), Duplicate: rapid.Bool().Draw(t, "duplicate")}

		label := l.Label(o, 0, marks)
		if height := (&sheet{Page: label}).height(); height > l.Rows {
			t.Fatalf("label is %d rows high, want at most %d:\n%s", height, l.Rows, label)
		}
		for _, page := range []Page{label, l.Receipt(o, marks), l.Cancellation(o, marks, false)} {
			for _, line := range page.Lines {
				scale, _ := line.Size.Scale()
				encoded, err := Encode(line.Text)
				if err != nil || len(encoded)*scale > l.Columns || strings.ContainsFunc(line.Text, unicode.IsControl) ||
					l.Charset == ASCII && string(encoded) != line.Text {
					t.Fatalf("cannot print %q in %d columns (%v)", line.Text, l.Columns, err)
				}
			}
		}
	})
}
