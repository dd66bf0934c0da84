package hub_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"orderhub/alert"
	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/hubtest/natscluster"
)

func startClustered(t *testing.T, settings ...string) (queuedHQ, *natscluster.Cluster) {
	t.Helper()
	cluster := natscluster.Start(t)
	hq := withParties(startAlerted(t, append(settings, cluster.Setting())...))
	hq.queue = cluster.Queue()
	t.Cleanup(func() {
		hubtest.Equal(t, "the hub lacked a permission", strings.Contains(strings.ToLower(hq.Log()), "permissions violation"), false)
	})
	return hq, cluster
}

func TestAClusterTakesOrdersWithoutOneServerAndWithoutTheHub(t *testing.T) {
	t.Parallel()
	hq, cluster := startClustered(t, "delivery.backoff: [1s, 15s]")
	hq.AddApp("mini", client.AppSettings{Receiver: "none"})
	f := newFlood(hq)
	f.quarter(t, func() {})
	leader := cluster.Leader()
	f.quarter(t, func() { cluster.Kill(leader) })
	hq.queue.Create("in-time", hq.shop.ID)
	hq.queue.Create("never", hq.shop.ID)
	hq.AwaitStatus("never", client.Unpaid)

	f.quarter(t, hq.Stop)
	f.quarter(t, func() {})
	hq.queue.Pay("in-time")
	cluster.Leader()
	refusesToStart(hubtest.Prepare(t, cluster.Setting()), "belongs to another database")

	// The time to pay ends before the hub returns, with no grace, to payments that lie behind a backlog.
	hq.whileStopped(fmt.Sprintf("UPDATE orders SET pay_by = %d, deadline = %[1]d WHERE paid_at = 0", time.Now().UnixMilli()))
	hq.AwaitStatus("never", client.Cancelled)
	hubtest.Equal(t, "an order that was paid in time", hq.Order("in-time").Status, client.Paid)
	f.check(hq)
}

func TestTheHubWaitsOutALostCluster(t *testing.T) {
	t.Parallel()
	hq, cluster := startClustered(t, "orders.startup_grace: 1s")
	hq.trade("before")
	cluster.KillAll()
	hq.Restart("orders.pay_within: 50ms")
	hq.app.PlaceUnpaid("A-1", hq.shop.ID)
	detail := hq.awaitAlert(alert.IntakeDown).Detail
	hubtest.Equal(t, "the password in "+detail, strings.Contains(detail+hq.Log(), natscluster.Password), false)
	hq.app.PlacePaid("by-http", hq.shop.ID)
	hq.shop.AwaitEvent("by-http", "order.paid")
	second := startAlerted(t, cluster.Setting()) // cannot know yet whose queue it is

	back := time.Now()
	cluster.StartAll()
	hubtest.Await(t, "the second hub to find out", func() bool {
		return strings.Contains(second.awaitAlert(alert.IntakeDown).Detail, "belongs to another database")
	})
	hq.awaitNoAlert(alert.IntakeDown)
	hq.AwaitStatus("A-1", client.Cancelled)
	history := hq.History("A-1", "status")
	if waited := history[len(history)-1].At.Sub(back); waited < time.Second {
		t.Errorf("the order was cancelled %v after the cluster's return, within the grace", waited)
	}
	hq.queue.Send("after", createPaid("after", hq.shop.ID))
	hq.shop.AwaitEvent("after", "order.paid")
	hubtest.Equal(t, "what the second hub has read", len(second.deadLetters()), 0)
	hubtest.Equal(t, "gaps", len(hq.OpenAlerts(alert.IntakeGap)), 0)
}

func TestAClustersOperatorAndAppsCannotLoseOrdersUnseen(t *testing.T) {
	t.Parallel()
	hq, cluster := startClustered(t)
	hq.trade("first")
	checkConfinement(t, hq, cluster.Queue)

	hq.Stop()
	operator := cluster.Operator()
	ctx, done := context.WithTimeout(t.Context(), time.Minute)
	defer done()
	stream := hubtest.Must(operator.Stream(ctx, "INTAKE"))(t)
	changed := stream.CachedInfo().Config
	changed.MaxAge, changed.Discard, changed.MaxBytes = time.Hour, jetstream.DiscardOld, 1<<30
	hubtest.Must(operator.UpdateStream(ctx, changed))(t)
	hq.queue.Create("deleted", hq.shop.ID)
	hubtest.Check(t, stream.Purge(ctx, jetstream.WithPurgeSubject("orders.mini.deleted")))
	hq.Start()
	hq.trade("second")
	gap := hq.awaitAlert(alert.IntakeGap)
	hubtest.Equal(t, gap.Detail, strings.Contains(gap.Detail, "gone before they were read"), true)
	now := hubtest.Must(stream.Info(ctx))(t).Config
	if now.MaxAge != 72*time.Hour || now.Discard != jetstream.DiscardNew || now.MaxBytes != 1<<30 || now.Replicas != 3 {
		t.Errorf("got the settings %+v", now)
	}

	hubtest.Check(t, operator.DeleteStream(ctx, "INTAKE"))
	hq.trade("third")
	gap = hq.awaitAlert(alert.IntakeGap)
	hubtest.Equal(t, gap.Detail, strings.Contains(gap.Detail, "a new stream"), true)
}

func TestARestoreBringsBackWhatWasQueuedOnAClusterSinceTheBackup(t *testing.T) {
	t.Parallel()
	hq, _ := startClustered(t)
	hq.trade("old")
	hq.shop.Move("old", client.Paid, client.Completed)
	hq.app.AwaitEvent("old", "order.completed")
	// Backups are taken at night, when stores are closed.
	hubtest.Check(t, hq.Admin.Pause(t.Context(), hq.shop.ID, 0, ""))
	file := filepath.Join(hq.Dir, "backup.db")
	hubtest.Must(hq.Run("backup", file))(t)

	hubtest.Check(t, hq.Admin.Resume(t.Context(), hq.shop.ID))
	hq.trade("paid")
	hq.queue.Create("unpaid", hq.shop.ID)
	hq.trade("cancelled")
	hq.queue.Send("cancelled", `{"op": "cancel"}`)
	refund := hq.app.AwaitEvent("cancelled", "refund.due").Refund.ID
	pushed := hq.shop.AwaitEvent("paid", "order.paid").ID

	for _, restore := range []func(){
		func() { hubtest.Must(hq.Run("restore", file))(t) },
		func() { // by hand
			hubtest.Check(t, os.Mkdir(hq.DataDir(), 0o700))
			hubtest.Check(t, os.Rename(file, filepath.Join(hq.DataDir(), "orderhub.db")))
		},
	} {
		hq.Stop()
		hubtest.Check(t, os.RemoveAll(hq.DataDir()))
		restore()
		shopHeard, appHeard := len(hq.shop.Attempts("", "")), len(hq.app.Attempts("", ""))
		hq.Restart("orders.pay_within: 1ms")
		hq.AwaitStatus("cancelled", client.Cancelled)
		hq.awaitAlert(alert.Restored)

		// A new order runs its course, by when the frozen ones would have done so.
		hubtest.Check(t, hq.Admin.Resume(t.Context(), hq.shop.ID))
		fresh := "new-" + time.Now().Format("150405-000000000")
		hq.queue.Create(fresh, hq.shop.ID)
		hq.app.AwaitEvent(fresh, "order.cancelled")
		hubtest.Equal(t, "paid", hq.Order("paid").Status, client.Paid)
		hubtest.Equal(t, "unpaid", hq.Order("unpaid").Status, client.Unpaid)
		hubtest.Equal(t, "owed while frozen", hq.owed(), "pay-cancelled 18.00 cancelled")
		hubtest.Equal(t, "offered to the app while frozen", len(hubtest.Must(hq.app.Refunds(t.Context(), "due"))(t)), 0)
		hubtest.Equal(t, "dead letters", len(hq.deadLetters()), 0)
		for _, push := range append(hq.shop.Attempts("", "")[shopHeard:], hq.app.Attempts("", "")[appHeard:]...) {
			if push.Data.ID != fresh {
				t.Errorf("%s of %s went out before its release", push.Type, push.Data.ID)
			}
		}

		before := len(hq.shop.Taken("paid", "order.paid"))
		hubtest.Must(hq.Admin.Do(t.Context(), "POST", "/v1/restore/release", []byte(`{"all": true}`), nil))(t)
		hq.AwaitStatus("unpaid", client.Cancelled)
		hubtest.Await(t, "the push", func() bool { return len(hq.shop.Taken("paid", "order.paid")) > before })
		hubtest.Equal(t, "the event's id", hq.shop.Taken("paid", "order.paid")[before].ID, pushed)
		hubtest.Equal(t, "the refund's id", hubtest.Must(hq.app.Refunds(t.Context(), "due"))(t)[0].ID, refund)
		hubtest.Equal(t, "gaps", len(hq.OpenAlerts(alert.IntakeGap)), 0)
	}
}
