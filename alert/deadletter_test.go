package alert

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"orderhub/internal/db"
	"orderhub/internal/outbox"
)

var limits = outbox.Limits{MaxDeliver: 3, MaxAge: time.Hour}

func (w *world) die(store, order, eventType string) {
	w.t.Helper()
	m := outbox.Message{Queue: "push." + store, Order: order, ID: order + "/" + eventType, Type: eventType, Limits: limits, Attempts: 3, LastError: "HTTP 500"}
	w.write(func(tx *db.Tx) error {
		return w.out.Bury(tx, outbox.Dead{Message: m, Kind: "push", Reason: outbox.MaxDeliver, Store: store, Shown: []byte(`{"a":1}`)})
	})
}

func (w *world) letters(filter DeadLetterFilter) []DeadLetter {
	w.t.Helper()
	list, err := w.DeadLetters(w.t.Context(), filter, db.Page{Limit: 500})
	w.must(err)
	return list.Items
}

func TestDeadLetterIsKeptToldAndReplayed(t *testing.T) {
	w := newWorld(t)
	w.die("a", "A-1", "order.paid")
	w.awaitMail("Dead letters", "Order A-1", "HTTP 500")
	w.restart()

	d := w.letters(DeadLetterFilter{Order: "A-1"})[0]
	if d.Kind != "push" || d.Reason != outbox.MaxDeliver || d.Attempts != 3 || d.LastError != "HTTP 500" || string(d.Message) != `{"a":1}` {
		t.Fatalf("got %+v", d)
	}
	if !strings.Contains(w.logs.String(), `level=ERROR msg="dead letter" order=A-1`) {
		t.Fatalf("not logged as an error:\n%s", &w.logs)
	}
	for _, want := range []string{"applied", "duplicate"} {
		if got, err := w.Replay(d.ID, "admin"); got != want || err != nil {
			t.Fatalf("got %q, %v, want %q", got, err, want)
		}
	}
	if got := w.out.Waiting("push.a", "A-1"); len(got) != 1 || got[0].ID != "A-1/order.paid" || got[0].Attempts != 0 || got[0].Limits != limits {
		t.Fatalf("got %+v, want the same message afresh", got)
	}
	_, err := w.Dismiss(d.ID, "admin")
	wantRefusal(t, err, http.StatusConflict)
	_, err = w.Replay("77", "admin")
	wantRefusal(t, err, http.StatusNotFound)
	w.awaitMail("Dead letters resolved")
}

func TestIncidentLastsWhileAnyDeadLetterIsOpen(t *testing.T) {
	w := newWorld(t)
	w.die("a", "A-1", "order.paid")
	w.die("a", "A-1", "order.cancelled")
	w.die("a", "", "ping")
	letters := w.letters(DeadLetterFilter{})

	w.write(func(tx *db.Tx) error {
		return w.WithdrawDeadLetters(tx, "push.a", "A-1", "order.paid", "order.reprint")
	})
	_, err := w.Replay(letters[2].ID, "admin")
	wantRefusal(t, err, http.StatusConflict)
	if got := w.incidents(true)[0].Orders; !slices.Equal(got, []string{"A-1"}) {
		t.Fatalf("got %v, want A-1 for its other letter", got)
	}
	_, err = w.Dismiss(letters[1].ID, "admin")
	w.must(err)
	if got := w.incidents(true); len(got) != 1 || got[0].OrderCount != 0 {
		t.Fatalf("got %+v, want it open for the letter without an order", got)
	}
	_, err = w.Dismiss(letters[0].ID, "admin")
	w.must(err)
	if got := w.status(); got.Open != 0 || got.DeadLetters != 0 {
		t.Fatalf("got %+v", got)
	}
}

func TestReplayStoreLeavesWhatIsRefused(t *testing.T) {
	w := newWorld(t)
	w.die("a", "gone", "order.paid")
	w.die("b", "B-1", "order.paid")
	for i := range replayBatch + 5 {
		w.die("a", fmt.Sprint("A-", i), "order.paid")
	}
	if got := w.incidents(true)[1]; len(got.Orders) != listedOrders || got.OrderCount != replayBatch+6 {
		t.Fatalf("got %d orders of %d", len(got.Orders), got.OrderCount)
	}
	if replayed, refused, err := w.ReplayStore("a", "admin"); replayed != replayBatch+5 || refused != 1 || err != nil {
		t.Fatalf("got %d, %d, %v", replayed, refused, err)
	}
	if got := w.letters(DeadLetterFilter{}); len(got) != 2 || got[0].Order != "B-1" || got[1].Order != "gone" || !w.IsOpen(DeadLettered, "a") {
		t.Fatalf("got %+v", got)
	}
}

func TestMessageThatIsNoJSONIsShownAsText(t *testing.T) {
	w := newWorld(t)
	w.write(func(tx *db.Tx) error {
		return w.out.Bury(tx, outbox.Dead{Kind: "intake", Reason: outbox.Invalid, Shown: []byte(`{"op":`)})
	})
	if got := string(w.letters(DeadLetterFilter{})[0].Message); got != `"{\"op\":"` {
		t.Fatalf("got %s", got)
	}
	w.awaitMail("intake, invalid")
}
