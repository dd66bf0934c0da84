package alert

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"orderhub/internal/config"
	"orderhub/internal/db"
	"orderhub/internal/hubtest/fakealert"
)

func TestIncidentIsToldOnceAndClearsWithItsLastOrder(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.PublicURL = "https://hub.example.com" })
	w.fault(Unaccepted, "riverside", "A-1", "A-2", "A-1")
	w.awaitMail("Paid orders not accepted - 滨江 店 (riverside)", "2 orders: A-1, A-2", "What to do: Customers", "https://hub.example.com/alerts")

	w.restart()
	w.fault(Unaccepted, "riverside", "A-2")
	w.resolve(Unaccepted, "riverside", "A-1")
	w.resolve(Unaccepted, "riverside", "A-1")
	w.resolve(Unaccepted, "riverside", "unrelated")
	if got := w.incidents(false); len(got) != 1 || got[0].Status != Open || got[0].OrderCount != 1 || !slices.Equal(got[0].Orders, []string{"A-2"}) {
		t.Fatalf("got %+v, want one open incident with A-2", got)
	}
	w.resolve(Unaccepted, "riverside", "A-2")
	w.awaitMail("Unaccepted orders resolved", "riverside")
	w.restart()
	w.wantMails(2)
	if got := w.incidents(false)[0]; got.Status != Cleared || got.OrderCount != 2 || len(w.incidents(true)) != 0 {
		t.Fatalf("got %+v, want it cleared with both orders", got)
	}
	if got := strings.Count(w.logs.String(), "msg=alert order=A-2 "); got != 1 {
		t.Fatalf("got %d log lines for A-2, want 1", got)
	}
}

func TestUndoneChangeLeavesNoTrace(t *testing.T) {
	w := newWorld(t)
	w.fault(Stuck, "a", "A-1")
	undo := errors.New("undo")
	err := w.db.Write(func(tx *db.Tx) error {
		return errors.Join(w.Clear(tx, Stuck, "a"), w.Raise(tx, Fault{Cause: DiskLow}), undo)
	})
	if !errors.Is(err, undo) || !w.IsOpen(Stuck, "a") || w.IsOpen(DiskLow, "") || len(w.incidents(true)) != 1 {
		t.Fatalf("got %v and %+v", err, w.incidents(false))
	}
}

func TestAcknowledgedIncidentRingsForANewOrder(t *testing.T) {
	w := newWorld(t)
	w.fault(Unaccepted, "a", "A-1")
	w.awaitMail("A-1")
	id := w.incidents(true)[0].ID
	for _, admin := range []string{"first", "second"} {
		if got, err := w.Acknowledge(id, admin); err != nil || got.Status != Acknowledged || got.AcknowledgedBy != "first" {
			t.Fatalf("got %+v, %v", got, err)
		}
	}
	if got := w.status(); got.Open != 1 || got.Unacknowledged != 0 {
		t.Fatalf("got %+v", got)
	}
	w.fault(Unaccepted, "a", "A-2", "A-3")
	w.awaitMail("(update)", "A-2, A-3")
	w.wantMails(2)
	if got := w.incidents(true)[0]; got.Status != Open {
		t.Fatalf("got %+v, want it unacknowledged again", got)
	}
	for _, id := range []string{"99", "x"} {
		_, err := w.Acknowledge(id, "admin")
		wantRefusal(t, err, http.StatusNotFound)
	}
}

func TestAcknowledgingClosesWhatHappened(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.PublicURL, c.Language = "https://hub.example.com", "zh" })
	w.fault(Undelivered, "a", "A-1")
	w.awaitMail("已支付订单未送达门店", "订单 A-1", "处理办法：", "https://hub.example.com/orders/A-1")
	if got, err := w.Acknowledge(w.incidents(true)[0].ID, "admin"); err != nil || got.Status != Cleared {
		t.Fatalf("got %+v, %v", got, err)
	}
	w.fault(Undelivered, "a", "A-2")
	if text := w.awaitMail("A-2"); strings.Contains(text, "A-1") {
		t.Fatalf("the closed incident is back: %s", text)
	}
	w.wantMails(2)
}

func TestRemindsWhileUnacknowledged(t *testing.T) {
	w := newWorld(t)
	w.fault(Stuck, "seen", "A-1")
	w.fault(Stuck, "unseen", "A-2")
	w.awaitMail("A-2")
	_, err := w.Acknowledge(w.incidents(true)[1].ID, "admin")
	w.must(err)
	w.write(func(tx *db.Tx) error {
		return tx.Exec("UPDATE incidents_told SET told_at = told_at - ?", remindEvery.Milliseconds())
	})
	if text := w.awaitMail("not yet acknowledged", "A-2"); strings.Contains(text, "A-1") {
		t.Fatalf("reminded of what was acknowledged: %s", text)
	}
}

func TestFailingChannelComesBackWithThePresentState(t *testing.T) {
	w := newWorld(t)
	w.fault(StoreOffline, "flapping", "A-0")
	w.awaitMail("A-0")

	w.mail.Fail(451)
	w.resolve(StoreOffline, "flapping", "A-0")
	w.fault(StoreOffline, "brief", "A-1")
	w.fault(StoreOffline, "lasting", "A-2")
	w.await("the failure to show", func() bool { return strings.Contains(w.status().Channels[0].LastError, "451") })
	w.resolve(StoreOffline, "brief", "A-1")
	w.fault(StoreOffline, "flapping", "A-3")
	if got := w.status(); got.Open != 2 || got.Channels[0].Waiting != 2 {
		t.Fatalf("got %+v, want two incidents waiting, and none about the channel", got)
	}
	w.stop()
	w.mail.Fail(0)
	w.start()

	text := w.awaitMail("A-2", "A-3")
	if strings.Contains(text, "brief") || strings.Contains(text, "back online") || strings.Contains(text, "http") {
		t.Fatalf("got stale news or a link: %s", text)
	}
	w.wantMails(2)
	if got := w.status().Channels[0]; got.LastError != "" || got.LastSentAt.IsZero() || got.Waiting != 0 {
		t.Fatalf("got %+v", got)
	}
}

func TestBadRecipientSilencesNobody(t *testing.T) {
	w := newWorld(t)
	w.mail.Refuse(fakealert.MailOwner, 550)
	w.fault(Stuck, "a", "A-1")
	w.awaitMail("A-1")
	if got := w.status().Channels[0]; !strings.Contains(got.LastError, fakealert.MailOwner) || got.Waiting != 0 {
		t.Fatalf("got %+v, want the refusal shown and not retried", got)
	}

	w.mail.Refuse(fakealert.MailOwner, 450)
	w.fault(Stuck, "b", "A-2")
	w.await("A-2", func() bool { return len(w.mails()) == 2 })
	w.fault(Stuck, "c", "A-3")
	w.await("A-3 to pass the retries", func() bool { return strings.Contains(strings.Join(w.mails(), ""), "A-3") })
}

func TestRemovedChannelLeavesNothingWaiting(t *testing.T) {
	w := newWorld(t)
	w.mail.Fail(451)
	w.fault(Stuck, "a", "A-1")
	email := w.cfg.Alerts.Email
	w.cfg.Alerts.Email = config.Email{}
	w.restart()
	if depth := w.out.Backlog("alerts.email").Depth; depth != 0 || !w.status().NoChannel {
		t.Fatalf("got %d waiting and %+v", depth, w.status())
	}

	w.mail.Fail(0)
	w.cfg.Alerts.Email = email
	w.restart()
	w.awaitMail("A-1")
}

func TestStormIsAFewMessages(t *testing.T) {
	robot := fakealert.NewRobot(t)
	w := newWorld(t, func(c *config.Config) { c.Alerts.DingTalk = robot.Config() })
	var stores, names []string
	for n := range 40 {
		store := fmt.Sprintf("store-%02d", n)
		var orders []string
		for i := range 10 {
			orders = append(orders, fmt.Sprintf("3f2c1e9a-7b4d-4c8e-a1f0-%06d%06d", n, i))
		}
		w.fault(StoreOffline, store, orders...)
		stores, names = append(stores, store), append(append(names, store), orders...)
	}
	awaitNamed := func(heading string, names []string) {
		w.await(heading, func() bool {
			var text strings.Builder
			for _, post := range robot.Posts() {
				if strings.Contains(post.Text, heading) {
					text.WriteString(post.Text)
				}
			}
			return !slices.ContainsFunc(names, func(name string) bool { return !strings.Contains(text.String(), name) })
		})
	}
	awaitNamed("Store offline", names)
	told := len(robot.Posts())
	w.write(func(tx *db.Tx) (err error) {
		for _, store := range stores {
			err = errors.Join(err, w.Clear(tx, StoreOffline, store))
		}
		return err
	})
	awaitNamed("Store back online", stores)
	if posts := len(robot.Posts()); told < 2 || told > 6 || posts != told+1 || len(robot.Refusals()) > 0 {
		t.Fatalf("got %d messages and %d of recovery, with refusals %v", told, posts-told, robot.Refusals())
	}
}

func TestWordsThatDingTalkRefusesDoNotSilenceTheAlert(t *testing.T) {
	robot := fakealert.NewRobot(t)
	w := newWorld(t, func(c *config.Config) { c.Alerts.DingTalk = robot.Config() })
	w.write(func(tx *db.Tx) error {
		return w.Raise(tx, Fault{Cause: Stuck, Subject: "a", Store: "a", Order: "A-1", Detail: "see " + fakealert.RobotTaboo})
	})
	w.await("the alert", func() bool { return len(robot.Posts()) > 0 })
	if text := robot.Posts()[0].Text; !strings.Contains(text, "A-1") {
		t.Fatalf("it does not name the order: %s", text)
	}
}

func TestTestReportsEachChannelsAnswer(t *testing.T) {
	robot := fakealert.NewRobot(t)
	robot.Fail(310000)
	w := newWorld(t, func(c *config.Config) { c.Alerts.DingTalk = robot.Config() })
	results := map[string]TestResult{}
	for _, result := range w.Test(t.Context()) {
		results[result.Channel] = result
	}
	if got := results["dingtalk"]; got.OK || !strings.Contains(got.Error, "310000") || !results["email"].OK {
		t.Fatalf("got %+v", results)
	}
	w.awaitMail("Test alert")
}

func TestPruneKeepsWhatIsOpen(t *testing.T) {
	w := newWorld(t)
	w.die("a", "A-1", "order.paid")
	w.die("b", "A-2", "order.paid")
	closed := w.letters(DeadLetterFilter{Store: "a"})[0].ID
	_, err := w.Dismiss(closed, "admin")
	w.must(err)

	w.must(w.prune(t.Context(), time.Now().Add(-keepClosed)))
	if got := w.incidents(false); len(got) != 2 {
		t.Fatalf("got %+v, want both", got)
	}
	w.must(w.prune(t.Context(), time.Now().Add(time.Hour)))
	if got := w.incidents(false); len(got) != 1 || got[0].Store != "b" || len(w.letters(DeadLetterFilter{})) != 1 {
		t.Fatalf("got %+v, want the open one", got)
	}
	_, err = w.Dismiss(closed, "admin")
	wantRefusal(t, err, http.StatusNotFound)
}
