package agent

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"orderhub/internal/client"
	"orderhub/internal/db"
	"orderhub/internal/hubtest"
)

var quiet = slog.New(slog.DiscardHandler)

var check = hubtest.Check

// counter is a journal that a test works by hand.
type counter struct {
	*journal
	t   *testing.T
	dir string
	out []string
}

func newCounter(t *testing.T, withLabels bool) *counter {
	c := &counter{t: t, dir: t.TempDir()}
	var err error
	c.journal, err = openJournal(c.dir, withLabels, quiet)
	check(t, err)
	t.Cleanup(func() { check(t, c.close()) })
	return c
}

func (c *counter) restart() {
	check(c.t, c.close())
	var err error
	c.journal, err = openJournal(c.dir, c.withLabels, quiet)
	check(c.t, err)
}

func orderAt(id, status string, version int) client.Order {
	return client.Order{
		ID: id, Status: status, Version: version, CreatedAt: time.Unix(1_700_000_000, 0),
		Customer: client.Customer{Name: "小林"}, Items: []client.Item{{Name: "Tea", Quantity: 2}},
	}
}

// receive takes an event such as "paid" or "reprint/2".
func (c *counter) receive(what string, o client.Order) {
	name, _, _ := strings.Cut(what, "/")
	check(c.t, c.record([]client.Event{{ID: o.ID + what, Type: "order." + name, Data: o}}))
}

// send sends a printer's next page, if there is one.
func (c *counter) send(printer role) (job, bool) {
	j, err := c.oldest(c.t.Context(), printer)
	if errors.Is(err, errNoJob) {
		return j, false
	}
	check(c.t, err)
	j, err = c.beginPage(j.id)
	check(c.t, err)
	page := string(j.kind)
	if j.kind == labelsJob {
		page = fmt.Sprint("cup", j.page+1)
	}
	if j.marks.Reprint {
		page += " reprint"
	}
	if j.marks.Duplicate {
		page += " duplicate"
	}
	if j.kind == slipJob && !j.ticketed {
		page += " unseen"
	}
	c.out = append(c.out, page)
	return j, true
}

func (c *counter) printAll() {
	for _, printer := range []role{receipts, labels} {
		for j, ok := c.send(printer); ok; j, ok = c.send(printer) {
			check(c.t, c.finishPage(j))
		}
	}
}

func (c *counter) column(query string) []string {
	values, err := db.Load(c.t.Context(), c.db, func(r *db.Reader) ([]string, error) { return db.All(r, db.Column[string], query) })
	check(c.t, err)
	return values
}

func TestWhatGetsPrinted(t *testing.T) {
	t.Parallel()
	// A step is "EVENT STATUS VERSION", "lookup STATUS VERSION", "print" (all that waits),
	// or "crash" (with a receipt or slip sent, and no word on it).
	for name, c := range map[string]struct{ steps, want string }{
		"a paid order":                    {"paid paid 2", "receipt, cup1, cup2"},
		"an event that comes again":       {"paid paid 2, paid paid 2, print, crash, paid paid 2", "receipt, cup1, cup2"},
		"accepted by someone else":        {"paid accepted 3", "receipt, cup1, cup2"},
		"made before it arrives":          {"paid completed 6", ""},
		"made while it waits":             {"paid paid 2, lookup ready 5", ""},
		"cancelled before it arrives":     {"paid cancelled 3, print, cancelled cancelled 3", "cancellation unseen"},
		"cancelled while it waits":        {"paid paid 2, cancelled cancelled 3", "cancellation unseen"},
		"cancelled after its ticket":      {"paid paid 2, print, cancelled cancelled 4", "receipt, cup1, cup2, cancellation"},
		"cancelled with its fate unknown": {"paid paid 2, crash, cancelled cancelled 3", "receipt, cancellation"},
		"cancellation seen twice":         {"paid paid 2, lookup cancelled 3, print, cancelled cancelled 3", "cancellation unseen"},
		"paid after the cancellation":     {"cancelled cancelled 3, print, paid paid 2", "cancellation unseen"},
		"cancelled by a restored hub":     {"paid preparing 4, cancelled cancelled 3", "cancellation unseen"},
		"an outdated view":                {"paid preparing 4, lookup ready 3", "receipt, cup1, cup2"},
		"a crash while printing":          {"paid paid 2, crash, crash", "receipt, receipt duplicate, receipt duplicate, cup1, cup2"},
		"a crash on the slip":             {"cancelled cancelled 3, crash", "cancellation unseen, cancellation duplicate unseen"},
		"a reprint that comes again": {
			"paid completed 6, reprint/1 completed 6, print, reprint/1 completed 6", "receipt reprint, cup1 reprint, cup2 reprint",
		},
		"paid after its reprint":     {"reprint/1 paid 2, print, paid paid 2", "receipt reprint, cup1 reprint, cup2 reprint"},
		"a reprint, then cancelled":  {"reprint/1 paid 2, cancelled cancelled 3", "cancellation unseen"},
		"a reprint of the cancelled": {"cancelled cancelled 3, reprint/1 cancelled 3, reprint/2 paid 2", "cancellation unseen, cancellation reprint unseen, cancellation reprint unseen"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shop := newCounter(t, true)
			for step := range strings.SplitSeq(c.steps+", print", ", ") {
				words := append(strings.Fields(step), "", "")
				version, _ := strconv.Atoi(words[2])
				switch o := orderAt("A", words[1], version); words[0] {
				case "print":
					shop.printAll()
				case "crash":
					shop.send(receipts)
					shop.restart()
				case "lookup":
					check(t, shop.refresh(o))
				default:
					shop.receive(words[0], o)
				}
			}
			if got := strings.Join(shop.out, ", "); got != c.want {
				t.Errorf("printed %q, want %q", got, c.want)
			}
			if kept := shop.column("SELECT id FROM orders WHERE body IS NOT NULL"); len(kept) > 0 {
				t.Error("the customer's details outlive the jobs")
			}
		})
	}
}

func TestLabelsGoOnFromTheCupInDoubt(t *testing.T) {
	t.Parallel()
	c := newCounter(t, true)
	o := orderAt("A", client.Paid, 2)
	o.Items[0].Quantity = 3
	c.receive("paid", o)
	first, _ := c.send(labels)
	check(t, c.finishPage(first))
	c.send(labels)
	c.restart()
	c.printAll()
	if want := []string{"cup1", "cup2", "receipt", "cup2 duplicate", "cup3"}; !slices.Equal(c.out, want) {
		t.Errorf("printed %q, want %q", c.out, want)
	}
}

func TestAnotherOrderUnderAnOldIDIsNotLost(t *testing.T) {
	t.Parallel()
	c := newCounter(t, false)
	o := orderAt("A", client.Paid, 2)
	c.receive("paid", o)
	c.printAll()
	o.CreatedAt = o.CreatedAt.Add(time.Hour)
	c.receive("paid", o)
	c.receive("paid", o)
	c.printAll()
	if want := []string{"receipt", "receipt duplicate"}; !slices.Equal(c.out, want) {
		t.Errorf("printed %q, want %q", c.out, want)
	}
}

func TestPruningKeepsUnfinishedOrders(t *testing.T) {
	t.Parallel()
	c := newCounter(t, false)
	c.keep = 2
	c.receive("paid", orderAt("finished", client.Paid, 2))
	c.receive("paid", orderAt("unreported", client.Paid, 2))
	c.printAll()
	check(t, c.acceptReported("finished"))
	c.receive("paid", orderAt("waiting", client.Paid, 2))
	for _, id := range []string{"x", "y", "z"} {
		c.receive("paid", orderAt(id, client.Completed, 6))
	}
	want := []string{"unreported", "waiting", "y", "z"}
	for _, query := range []string{"SELECT id FROM orders ORDER BY 1", "SELECT order_id FROM events ORDER BY 1"} {
		if got := c.column(query); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}

func TestSecondAgentIsLockedOut(t *testing.T) {
	t.Parallel()
	if _, err := openJournal(newCounter(t, false).dir, false, quiet); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("got %v, want the folder to be in use", err)
	}
}
