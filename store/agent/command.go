package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"orderhub/internal/client"
	"orderhub/store/agent/printer"
	"orderhub/store/agent/ticket"
)

// Command is `orderhub agent`.
type Command struct {
	Hub       string `env:"ORDERHUB_AGENT_HUB" placeholder:"URL" help:"The hub's address, such as https://orders.example.com."`
	Token     string `env:"ORDERHUB_AGENT_TOKEN" help:"The store's token. Other users can read a command line, so prefer the variable or a file."`
	TokenFile string `env:"ORDERHUB_AGENT_TOKEN_FILE" placeholder:"FILE" help:"A file that holds the store's token."`
	DataDir   string `env:"ORDERHUB_AGENT_DATA_DIR" placeholder:"DIR" help:"Where waiting jobs are kept. Default: orderhub-agent in the user's configuration folder."`
	Text      bool   `env:"ORDERHUB_AGENT_TEXT" help:"Show receipts and labels as text, with no printer. Orders are accepted as if printed."`
	TestPage  bool   `env:"ORDERHUB_AGENT_TEST_PAGE" help:"Print a sample on each printer and exit. Needs no hub."`
	Language  string `env:"ORDERHUB_AGENT_LANGUAGE" enum:"hub,en,zh" default:"hub" help:"The tickets' language: hub (the same as the hub's), en or zh."`
	Charset   string `env:"ORDERHUB_AGENT_CHARSET" enum:"gbk,ascii" default:"gbk" help:"gbk, or ascii for printers with no Chinese font."`

	Printer string `group:"Receipt printer (ESC/POS)" env:"ORDERHUB_AGENT_PRINTER" placeholder:"HOST[:PORT]" help:"Its address. The port is 9100 unless given."`
	Paper   int    `group:"Receipt printer (ESC/POS)" env:"ORDERHUB_AGENT_PAPER" enum:"58,80" default:"58" help:"Paper width in mm: 58 or 80."`
	Columns int    `group:"Receipt printer (ESC/POS)" env:"ORDERHUB_AGENT_COLUMNS" placeholder:"N" help:"Characters in a line. Default: 32 on 58 mm, 48 on 80 mm."`
	Confirm string `group:"Receipt printer (ESC/POS)" env:"ORDERHUB_AGENT_CONFIRM" enum:"printed,processed,status,none" default:"processed" help:"The proof that a receipt came out, strongest first: printed, processed, status or none."`
	Cut     bool   `group:"Receipt printer (ESC/POS)" env:"ORDERHUB_AGENT_CUT" default:"true" negatable:"" help:"Cut after each receipt."`
	Beep    bool   `group:"Receipt printer (ESC/POS)" env:"ORDERHUB_AGENT_BEEP" help:"Sound the printer's buzzer after each receipt."`

	LabelPrinter string            `group:"Label printer (TSPL)" env:"ORDERHUB_AGENT_LABEL_PRINTER" placeholder:"HOST[:PORT]" help:"Its address. Without one, no labels are printed."`
	LabelSize    printer.LabelSize `group:"Label printer (TSPL)" env:"ORDERHUB_AGENT_LABEL_SIZE" default:"40x30" help:"Width and height of a label in mm."`
	LabelGap     float64           `group:"Label printer (TSPL)" env:"ORDERHUB_AGENT_LABEL_GAP" default:"2" help:"The gap between labels in mm."`
	LabelConfirm string            `group:"Label printer (TSPL)" env:"ORDERHUB_AGENT_LABEL_CONFIRM" enum:"status,none" default:"status" help:"The proof that a label came out: status or none."`
}

// Run prints the store's orders until ctx ends.
func (c *Command) Run(ctx context.Context) error {
	return c.Execute(ctx, os.Stdout, slog.New(slog.NewTextHandler(os.Stderr, nil)))
}

// Execute is Run with the text of --text and --test-page going to out.
func (c *Command) Execute(ctx context.Context, out io.Writer, log *slog.Logger) (err error) {
	stations, err := c.stations(out)
	if err != nil {
		return err
	}
	if c.TestPage {
		return c.printTestPages(ctx, stations, out)
	}
	hub, err := c.client()
	if err != nil {
		return err
	}
	dir, err := c.dataDir()
	if err != nil {
		return err
	}
	j, err := openJournal(dir, len(stations) > 1, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, j.close()) }()
	log.Info("agent started", "data_dir", dir)
	a := &agent{
		hub: hub, journal: j, stations: stations, log: log, printed: newSignal(),
		trouble: trouble{changed: newSignal(), causes: map[role]error{}},
	}
	return a.run(ctx)
}

func (c *Command) stations(out io.Writer) ([]*station, error) {
	layout := ticket.Layout{Charset: ticket.Charset(c.Charset)}
	if c.Language != "hub" {
		layout.Language = c.Language
	}
	receipt := &station{role: receipts, printer: printer.Text{Out: out}, layout: layout, wake: newSignal()}
	label := &station{role: labels, printer: printer.Text{Out: out}, layout: layout, wake: newSignal()}
	receipt.layout.Columns = cmp.Or(c.Columns, map[int]int{58: 32, 80: 48}[c.Paper])
	label.layout.Columns, label.layout.Rows = c.LabelSize.Grid()
	switch {
	case receipt.layout.Columns < 24 || receipt.layout.Columns > 96:
		return nil, fmt.Errorf("--columns is %d; it must be from 24 to 96", c.Columns)
	case !(c.LabelGap >= 0 && c.LabelGap <= 25):
		return nil, fmt.Errorf("--label-gap is %g; it must be from 0 to 25", c.LabelGap)
	case c.Language == "zh" && layout.Charset == ticket.ASCII:
		return nil, errors.New("--language=zh needs --charset=gbk")
	case c.Text:
		return []*station{receipt, label}, nil
	case c.Printer == "":
		return nil, errors.New("give the receipt printer's address with --printer, or use --text to show tickets here")
	}

	at, err := printerAt("--printer", c.Printer)
	if err != nil {
		return nil, err
	}
	receipt.printer = printer.ESCPOS{Network: at, Charset: layout.Charset, Confirm: printer.Confirm(c.Confirm), Cut: c.Cut, Beep: c.Beep}
	if c.LabelPrinter == "" {
		return []*station{receipt}, nil
	}
	labelAt, err := printerAt("--label-printer", c.LabelPrinter)
	if err != nil {
		return nil, err
	}
	if labelAt == at {
		return nil, errors.New("--printer and --label-printer are the same address")
	}
	label.printer = printer.TSPL{Network: labelAt, Charset: layout.Charset, Confirm: printer.Confirm(c.LabelConfirm), Size: c.LabelSize, Gap: c.LabelGap}
	return []*station{receipt, label}, nil
}

func printerAt(flag, address string) (printer.Network, error) {
	u, err := url.Parse("tcp://" + strings.TrimSpace(address))
	if err == nil && u.Hostname() != "" && u.Path == "" {
		port := cmp.Or(u.Port(), "9100")
		if n, err := strconv.ParseUint(port, 10, 16); err == nil && n > 0 {
			return printer.Network{Address: net.JoinHostPort(u.Hostname(), port)}, nil
		}
	}
	return printer.Network{}, fmt.Errorf("%s: %q is not a network address such as 192.168.1.50 or 192.168.1.50:9100", flag, address)
}

func (c *Command) client() (*client.Client, error) {
	hub, err := url.Parse(strings.TrimSpace(c.Hub))
	if err != nil || hub.Host == "" || hub.Scheme != "http" && hub.Scheme != "https" {
		return nil, errors.New("give the hub's address with --hub, starting with https:// or http://")
	}
	token, err := c.token()
	return client.New(hub.String(), token), err
}

func (c *Command) token() (string, error) {
	token := c.Token
	if c.TokenFile != "" {
		if token != "" {
			return "", errors.New("the token is given twice: use --token-file or ORDERHUB_AGENT_TOKEN, not both")
		}
		saved, err := os.ReadFile(c.TokenFile)
		if err == nil {
			// Notepad and PowerShell save with a byte order mark, often in UTF-16.
			token, _, err = transform.String(unicode.BOMOverride(transform.Nop), string(saved))
		}
		if err != nil {
			return "", fmt.Errorf("--token-file: %w", err)
		}
	}
	switch token = strings.TrimSpace(token); {
	case token == "":
		return "", errors.New("give the store's token in ORDERHUB_AGENT_TOKEN, or in a file named by --token-file")
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", errors.New("the token holds a space, a line break or a character that no token has")
	}
	return token, nil
}

// dataDir does not default to the working folder: started from another, the
// agent would leave its waiting jobs behind.
func (c *Command) dataDir() (string, error) {
	if c.DataDir != "" {
		return filepath.Abs(c.DataDir)
	}
	base, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("give --data-dir: %w", err)
	}
	return filepath.Join(base, "orderhub-agent"), nil
}

// printTestPages tries every printer, even if one fails.
func (c *Command) printTestPages(ctx context.Context, stations []*station, out io.Writer) (failures error) {
	for _, s := range stations {
		name := partNames[s.role].en
		if err := s.printTestPage(ctx); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", name, explain(s.role, err)))
		} else if !c.Text {
			_, _ = fmt.Fprintf(out, "%s: the test page was sent; check that it looks right.\n", name)
		}
	}
	return failures
}

func (s *station) printTestPage(ctx context.Context) error {
	layout := s.layoutFor(shop{Name: "Orderhub", Timezone: "Local"})
	page := layout.TestReceipt(time.Now())
	if s.role == labels {
		page = layout.TestLabel(time.Now())
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	conn, err := s.printer.Open(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	if err := conn.Print(page, func(f printer.Fault) { giveUp(f) }); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}
