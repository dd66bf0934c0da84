package agent

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"orderhub/store/agent/printer/printertest"
)

func parse(t *testing.T, args ...string) *Command {
	t.Helper()
	var c Command
	parser, err := kong.New(&c)
	check(t, err)
	_, err = parser.Parse(args)
	check(t, err)
	return &c
}

func TestTestPageNeedsNoHub(t *testing.T) {
	t.Parallel()
	receipt, label := printertest.NewESCPOS(t, 42), printertest.NewTSPL(t, 50, 40)
	c := parse(t, "--test-page", "--language=zh", "--printer", receipt.Address, "--paper=80", "--columns=42",
		"--label-printer", label.Address, "--label-size=50x40")
	check(t, c.Execute(t.Context(), io.Discard, quiet))
	if pages := receipt.Pages(); len(pages) != 1 || !pages[0].Has("测试页") || !pages[0].Has(strings.Repeat("1234567890", 4)+"12") {
		t.Errorf("receipt printer printed %q", pages)
	}

	receipt.RunOutAfter(3)
	if err := c.Execute(t.Context(), io.Discard, quiet); err == nil || err.Error() != "Receipt printer: out of paper" {
		t.Errorf("got %v, want the fault named", err)
	}
	if pages := label.Pages(); len(pages) != 2 || !pages[1].Has("测试页") {
		t.Errorf("label printer printed %q, want a label each time", pages)
	}
}

func TestTextModeNeedsNoPrinter(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	check(t, parse(t, "--test-page", "--text").Execute(t.Context(), &out, quiet))
	for _, want := range []string{"| 2 x Coconut latte          42.00 |", "| Oat milk, Less ice       |"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}

func TestBadSettingsNameTheCause(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"":                                                   "--printer",
		"--printer=/dev/usb/lp0":                             "not a network address",
		"--printer=http://till.test":                         "not a network address",
		"--printer=till.test:99999":                          "not a network address",
		"--text --columns=8":                                 "--columns",
		"--text --label-gap=-1":                              "--label-gap",
		"--text --language=zh --charset=ascii":               "--charset=gbk",
		"--text --hub=hq.test:8080":                          "https://",
		"--text --hub=https://hq.test":                       "ORDERHUB_AGENT_TOKEN",
		"--text --hub=https://hq.test --token=令":             "no token has",
		"--printer=till.test --label-printer=till.test:9100": "same address",
	} {
		c := parse(t, strings.Fields(args)...)
		_, err := c.stations(io.Discard)
		if err == nil {
			_, err = c.client()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want a mention of %q", args, err, want)
		}
	}
}

func TestTokenFileAsEditorsSaveIt(t *testing.T) {
	t.Parallel()
	for _, saved := range []string{"abc", "abc\n", "\xef\xbb\xbfabc\r\n", "\xff\xfea\x00b\x00c\x00\r\x00\n\x00"} {
		path := filepath.Join(t.TempDir(), "token.txt")
		check(t, os.WriteFile(path, []byte(saved), 0o600))
		if got, err := parse(t, "--token-file", path).token(); err != nil || got != "abc" {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
}
