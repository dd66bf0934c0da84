package alert

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
)

func TestOfflineStoreIsNotAStreamOfMessages(t *testing.T) {
	t.Parallel()
	now := time.Now()
	at := func(cause Cause, store string, told bool) item {
		it := item{Incident: Incident{Cause: cause, Subject: store, Store: store, Status: Open, revision: 9}}
		if told {
			it.toldAt, it.toldRevision, it.toldTimes = now.Add(-time.Hour), 1, 1
		}
		return it
	}
	offline := at(StoreOffline, "a", true)
	offline.Status = Acknowledged
	live := []item{offline, at(Unaccepted, "a", false), at(Backlog, "a", true), at(Undelivered, "a", true), at(DeadLettered, "a", true)}
	if got := pick(live, time.Second, now); got != nil {
		t.Fatalf("got %+v, want silence", got)
	}
	if got := pick(append(live[:2:2], at(Undelivered, "a", false), at(Unaccepted, "b", false)), time.Second, now); len(got) != 2 {
		t.Fatalf("got %+v, want the first cancellation and the other store", got)
	}
	live[0].Status = Cleared
	if got := pick(live, time.Second, now); len(got) != len(live) {
		t.Fatalf("got %+v, want all that was held back", got)
	}
}

func TestSteadyTrickleIsThrottled(t *testing.T) {
	t.Parallel()
	it, start := item{Incident: Incident{Cause: Unaccepted, Status: Open}}, time.Now()
	var sentAt []int
	for second := range 3600 {
		now := start.Add(time.Duration(second) * time.Second)
		it.revision++
		if pick([]item{it}, 5*time.Second, now) != nil {
			it.toldAt, it.toldRevision, it.toldTimes = now, it.revision, it.toldTimes+1
			sentAt = append(sentAt, second)
		}
	}
	if want := []int{0, 10, 30, 70, 150, 310, 630, 1230, 1830, 2430, 3030}; !slices.Equal(sentAt, want) {
		t.Fatalf("sent at %v, want %v", sentAt, want)
	}
}

func TestDigestFitsAndLosesNothing(t *testing.T) {
	t.Parallel()
	d := digest{&chinese, time.UTC, "https://hub.example.com", func(string) string { return strings.Repeat("店", 500) }}
	var news []item
	for i := range 30 {
		store := fmt.Sprintf("store-%02d", i)
		news = append(news, item{Incident: Incident{
			Cause: Causes[i%len(Causes)], Subject: store, Store: store, Detail: strings.Repeat("错", maxDetail),
			Orders: slices.Repeat([]string{strings.Repeat("o", 64)}, namedOrders), OrderCount: 5000,
		}})
	}
	for len(news) > 0 {
		m, count := d.fit(news, 9000)
		if size := len(m.Title) + len(m.Body); size > 9000 || strings.Count(m.Body, "另有更早的 4980 笔") != count {
			t.Fatalf("got %d bytes for %d incidents: %s", size, count, m.Body)
		}
		for _, it := range news[:count] {
			if !strings.Contains(m.Body, it.Store) {
				t.Fatalf("%s is missing", it.Store)
			}
		}
		news = news[count:]
	}
}

func TestEveryCauseIsWordedAndDocumented(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../docs/alerts.md")
	if err != nil {
		t.Fatal(err)
	}
	isHan := func(r rune) bool { return unicode.Is(unicode.Han, r) }
	for _, language := range []string{"en", "zh"} {
		words := wordingFor(language)
		for field, value := range reflect.ValueOf(*words).Fields() {
			if value.IsZero() {
				t.Errorf("%s has no %s", language, field.Name)
			}
		}
		if len(words.causes) != len(Causes) {
			t.Errorf("%s words %d of %d causes", language, len(words.causes), len(Causes))
		}
		for _, cause := range Causes {
			text := cause.Text(language)
			if text.Title == "" || text.Advice == "" || (text.Cleared == "") != cause.Happened() ||
				strings.ContainsFunc(text.Advice, isHan) != (language == "zh") {
				t.Errorf("%s in %s: %+v", cause, language, text)
			}
		}
	}
	for _, cause := range Causes {
		if !strings.Contains(string(manual), "`"+string(cause)+"`") {
			t.Errorf("docs/alerts.md does not list %s", cause)
		}
	}
}
