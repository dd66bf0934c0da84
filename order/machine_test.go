package order

import (
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// TestMain makes every run of the properties the same. To search further:
//
//	go test ./order -rapid.seed=0 -rapid.checks=100000
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

var (
	anApp   = Actor{RoleApp, "mini"}
	aStore  = Actor{RoleStore, "riverside"}
	anAdmin = Actor{RoleAdmin, "token"}
)

type message struct {
	By      Actor
	Command Command
}

// life is an order, with all that has been answered and written about it.
type life struct {
	*Order
	t       *rapid.T
	now     time.Time
	entries []Entry
	held    []message
	// taken is the payments that were not refused, by id.
	taken map[string]Amount
}

func newLife(t *rapid.T, total Amount) *life {
	l := &life{t: t, now: time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC), taken: map[string]Amount{}}
	step := Apply(&Order{ID: "A-1", App: anApp.ID, Store: aStore.ID, Currency: Currency{"CNY", 2}, Total: total}, anApp, create{}, l.now)
	l.Order, l.entries = step.Order, step.Entries
	return l
}

// send gives a command as the service does: one that is held follows in its turn, the earliest step first.
func (l *life) send(m message) Step {
	if !l.VisibleTo(m.By) {
		return Step{}
	}
	step := l.apply(m)
	from := func(m message) Status { return m.Command.(Report).From }
	if step.Result == Held {
		l.held = append(l.held, m)
		slices.SortStableFunc(l.held, func(a, b message) int { return int(from(a) - from(b)) })
	}
	for len(l.held) > 0 && from(l.held[0]) <= l.Status {
		l.require(l.apply(l.held[0]).Result != Held, "a report is held again in its turn")
		l.held = l.held[1:]
	}
	return step
}

// apply checks what must hold of any one step.
func (l *life) apply(m message) Step {
	before := *l.Order
	before.Payments, before.Refunds = slices.Clone(before.Payments), slices.Clone(before.Refunds)
	l.now = l.now.Add(time.Second)
	step := Apply(l.Order, m.By, m.Command, l.now)
	l.require(reflect.DeepEqual(*l.Order, before), "the machine changed the order that it was given")
	l.Order, l.entries = step.Order, append(l.entries, step.Entries...)

	changed := l.Status != before.Status || !slices.Equal(l.Payments, before.Payments) || !slices.Equal(l.Refunds, before.Refunds)
	l.require((step.Result == "") == (step.Refusal != nil), "a step has both a result and a refusal, or neither")
	l.require(!changed || step.Result == Applied || step.Result == RefundDue, "a repeat, a refusal or a held command changed the order")
	l.require(changed && l.Version > before.Version || !changed && l.Version == before.Version, "the version does not follow the changes")
	l.require(before.Status.Open() || l.Status == before.Status, "an order that had ended moved")
	if pay, ok := m.Command.(Pay); ok && step.Refusal == nil && pay.Amount > 0 {
		l.taken[pay.ID] = pay.Amount
	}
	l.checkStatuses()
	l.checkMoney()
	return step
}

func (l *life) require(holds bool, fault string) {
	l.t.Helper()
	if !holds {
		l.t.Fatalf("%s\norder: %+v\nentered: %v", fault, *l.Order, l.entered())
	}
}

func (l *life) entered() []Status {
	statuses := []Status{Unpaid}
	for _, e := range l.entries {
		if e.Kind == KindStatus {
			statuses = append(statuses, e.Status)
		}
	}
	return statuses
}

func (l *life) checkStatuses() {
	entered := l.entered()
	l.require(entered[len(entered)-1] == l.Status, "the history ends in another status")
	for i := 1; i < len(entered); i++ {
		l.require(entered[i] > entered[i-1], "a status was entered twice, or out of turn")
	}
	l.require(l.WasPaid() == slices.Contains(entered, Paid), "the order went ahead without being paid")
}

func (l *life) checkMoney() {
	recorded, owed, ids := map[string]Amount{}, map[string]Amount{}, map[string]bool{}
	for _, r := range l.Refunds {
		l.require(r.Amount > 0 && !ids[r.ID] && l.taken[r.Payment] > 0, "a refund is empty, doubled, or of no payment")
		ids[r.ID] = true
		owed[r.Payment] += r.Amount
	}
	var sold Amount
	for _, p := range l.Payments {
		recorded[p.ID] += p.Amount
		if p.Result == Applied {
			sold += p.Amount
		}
		l.require(owed[p.ID] <= p.Amount, "refunds exceed their payment")
		l.require(owed[p.ID] == p.Amount || p.Result == Applied && l.Status != Cancelled, "money that bought nothing is not owed back")
	}
	l.require(maps.Equal(recorded, l.taken), "the payments on record are not those that were taken")
	l.require(l.WasPaid() && sold == l.Total || !l.WasPaid() && sold == 0, "the order is not paid with exactly its total")
}

func reportUpTo(last Status) *rapid.Generator[message] {
	return rapid.Custom(func(t *rapid.T) message {
		from := rapid.Int64Range(int64(Paid), int64(Ready)).Draw(t, "from")
		return message{aStore, Report{From: Status(from), To: Status(rapid.Int64Range(from+1, int64(last)).Draw(t, "to"))}}
	})
}

// anyMessage draws from few ids and amounts, so that they clash often.
func anyMessage(total Amount) *rapid.Generator[message] {
	ids, amounts := rapid.SampledFrom([]string{"a", "b", "c"}), rapid.SampledFrom([]Amount{total, total / 3, total/2 + 1, total + 1, 1, 0})
	pay := rapid.Custom(func(t *rapid.T) message {
		return message{anApp, Pay{ID: ids.Draw(t, "id"), Amount: amounts.Draw(t, "amount")}}
	})
	refund := rapid.Custom(func(t *rapid.T) message {
		return message{anApp, PartRefund{ID: ids.Draw(t, "id"), Amount: max(1, amounts.Draw(t, "amount"))}}
	})
	return rapid.OneOf(pay, reportUpTo(Cancelled), refund, rapid.SampledFrom([]message{
		{anApp, Cancel{}}, {anAdmin, Cancel{Reason: "closed"}}, {aStore, Reach{}}, {aStore, Reach{AutoAccept: true}}, {anAdmin, Reprint{ID: "a"}},
		{anApp, Settle{Refund: "a"}}, {anApp, Settle{Refund: derivedID(ownRefundPrefix, anApp.ID, "A-1", "a")}},
		{Hub, PaymentTimeout}, {Hub, PaymentCheck}, {Hub, Undelivered}, {Hub, Unaccepted}, {Hub, Uncollected}, {Hub, Stuck},
	}))
}

// jumbled has each message one to three times, in any order.
func jumbled(t *rapid.T, messages []message) []message {
	var all []message
	for _, m := range messages {
		all = append(all, slices.Repeat([]message{m}, rapid.IntRange(1, 3).Draw(t, "times"))...)
	}
	return rapid.Permutation(all).Draw(t, "as they arrive")
}

func TestNoCommandsEnterAStatusTwiceOrLoseMoney(t *testing.T) {
	t.Parallel()
	ends := map[Status]int{}
	rapid.Check(t, func(t *rapid.T) {
		total := rapid.SampledFrom([]Amount{2000, 1990, 3, 0, 1e14 - 2}).Draw(t, "total")
		l := newLife(t, total)
		if rapid.Bool().Draw(t, "paid first") {
			l.send(message{anApp, Pay{ID: "a", Amount: total}})
		}
		var answered []message
		for _, m := range jumbled(t, rapid.SliceOfN(anyMessage(total), 1, 20).Draw(t, "messages")) {
			if step := l.send(m); step.Result != "" && m.By != Hub { // a lapse is no call, and means more once its time comes
				answered = append(answered, m)
			}
		}
		ends[l.Status]++

		version := l.Version
		for _, m := range answered {
			l.send(m)
		}
		l.require(l.Version == version, "sending the answered commands again changed the order")
	})
	if !t.Failed() && len(ends) < len(Statuses()) {
		t.Errorf("the runs ended in only these statuses: %v", ends)
	}
}

func TestForwardReportsEndTheSameInAnyOrder(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		reports := rapid.SliceOfN(reportUpTo(Completed), 1, 8).Draw(t, "reports")
		want := Paid
		for range reports {
			for _, m := range reports {
				if r := m.Command.(Report); r.From <= want {
					want = max(want, r.To)
				}
			}
		}

		l := newLife(t, 1800)
		l.send(message{anApp, Pay{ID: "a", Amount: 1800}})
		for _, m := range jumbled(t, reports) {
			l.require(l.send(m).Refusal == nil, "a forward report was refused")
		}
		l.require(l.Status == want, "the order did not end as "+want.String())
	})
}
