package faults

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"orderhub/alert"
	"orderhub/internal/client"
	"orderhub/internal/hub"
	"orderhub/internal/hubtest"
	"orderhub/internal/hubtest/fakealert"
)

// smallDisk returns a folder on an image, or where none can be mounted an ordinary one and nil.
func smallDisk(t *testing.T, untested string) (string, *image) {
	disk, err := mountImage(t, 64<<20)
	if err != nil {
		t.Logf("%s: %v", untested, err)
		return t.TempDir(), nil
	}
	return disk.dir, disk
}

// leaveFree fills an image until so many bytes are left.
func (m *image) leaveFree(t *testing.T, bytes int64) {
	filler := hubtest.Must(os.CreateTemp(m.dir, "filler"))(t)
	defer filler.Close()
	var fs unix.Statfs_t
	hubtest.Check(t, unix.Statfs(m.dir, &fs))
	if err := unix.Fallocate(int(filler.Fd()), 0, 0, int64(fs.Bavail)*fs.Bsize-bytes); err != unix.ENOSPC {
		hubtest.Check(t, err)
	}
}

func (m *image) makeRoom(t *testing.T) {
	for _, filler := range hubtest.Must(filepath.Glob(filepath.Join(m.dir, "filler*")))(t) {
		hubtest.Check(t, os.Remove(filler))
	}
}

// limitFiles stands in for a full disk: the hub can write nothing past this size of a file.
func limitFiles(t *testing.T, hq *hubtest.HQ, size uint64) {
	hubtest.Check(t, unix.Prlimit(hq.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
}

func TestAFullDiskLosesNothingAndNeedsNoRestart(t *testing.T) {
	t.Parallel()
	dir, disk := smallDisk(t, "a limit on file sizes stands in for the full disk, and THE WARNING BEFORE IT IS NOT TESTED")
	mail := fakealert.NewMailServer(t, "none")
	c := mail.Config()
	hq := hubtest.StartBinary(t, "data_dir: "+filepath.Join(dir, "data"), "intake.listen: "+hubtest.FreeAddress(t), "backup.every: 1s",
		"alerts.group_wait: 20ms", "alerts.email.host: "+c.Host, fmt.Sprint("alerts.email.port: ", c.Port), "alerts.email.tls: none",
		"alerts.email.username: "+c.Username, "alerts.email.password: "+c.Password, "alerts.email.from: "+c.From, "alerts.email.to: ["+c.To[0]+"]")
	awaitMail := func(text string) {
		t.Helper()
		hubtest.Await(t, "a mail with "+text, func() bool {
			return slices.ContainsFunc(mail.Mails(), func(m fakealert.Mail) bool { return strings.Contains(m.Subject+m.Body, text) })
		})
	}
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	queue := app.Queue()
	shop.Answer(http.StatusBadGateway) // so that pushes are waiting when the disk fills
	answered := []string{app.PlacePaid("before", shop.ID).ID}

	if disk != nil {
		disk.leaveFree(t, 3<<20)
		awaitMail("The disk is nearly full")
		awaitMail("no room in") // a backup does not take what is left
		answered = append(answered, app.PlacePaid("warned", shop.ID).ID)
		disk.leaveFree(t, 0)
	} else {
		limitFiles(t, hq, 1)
	}
	var refused client.NewOrder
	for n := 0; refused.ID == ""; n++ {
		o := hubtest.PaidTea(fmt.Sprint("A-", n), shop.ID)
		if accepted(t, app.Client, o) {
			answered = append(answered, o.ID)
		} else {
			refused = o
		}
	}
	awaitMail("The database cannot be written")
	hubtest.Refused(t, hq.Admin.Ready(t.Context()), http.StatusServiceUnavailable, "unavailable")
	hubtest.Equal(t, "an order that is read meanwhile", hq.Order("before").Status, client.Paid)
	// The queue may have room for a message or two in a block that it has begun.
	for n := 0; ; n++ {
		o := hubtest.PaidTea(fmt.Sprint("Q-", n), shop.ID)
		ctx, done := context.WithTimeout(t.Context(), 500*time.Millisecond)
		_, err := queue.Publish(ctx, "orders.mini."+o.ID, []byte(hubtest.Envelope("create", o)))
		if done(); err != nil {
			break
		}
		answered = append(answered, o.ID)
	}

	shop.Answer(http.StatusOK)
	if disk != nil {
		disk.makeRoom(t)
		awaitMail("The disk has room again")
	} else {
		limitFiles(t, hq, unix.RLIM_INFINITY)
	}
	awaitMail("The database can be written again")
	hubtest.Equal(t, "the refused order, sent again", hubtest.Must(app.Place(t.Context(), refused))(t).Status, http.StatusCreated)
	queue.Send("after", hubtest.Envelope("create", hubtest.PaidTea("after", shop.ID)))
	for _, id := range append(answered, refused.ID, "after") {
		shop.AwaitEvent(id, "order.paid")
	}
	// A message that the queue failed to store, and never acknowledged, leaves a gap like one that it lost.
	hubtest.Await(t, "the alerts to end", func() bool {
		return !slices.ContainsFunc(hq.OpenAlerts(""), func(i alert.Incident) bool { return i.Cause != alert.IntakeGap })
	})

	if disk != nil {
		hq.Stop()
		disk.leaveFree(t, 0)
		if err := hq.TryStart(); err == nil || !strings.Contains(err.Error(), "make room on it") {
			t.Fatalf("a start on a full disk does not name the cause: %v", err)
		}
		disk.makeRoom(t)
		hq.Start()
		hubtest.Equal(t, "the last order, after a start on a full disk", hq.Order("after").Status, client.Paid)
	}
}

func TestAPaymentThatAFullDiskRefusedGetsInBeforeTheDeadline(t *testing.T) {
	t.Parallel()
	hq := hubtest.StartBinary(t, "orders.pay_within: 5s", "orders.startup_grace: 1h")
	app, shop := hq.App("mini"), hq.PullStore("riverside")
	app.PlaceUnpaid("A-1", shop.ID)
	limitFiles(t, hq, 1)
	_, err := app.Pay(t.Context(), "A-1", hubtest.PaymentFor("A-1"))
	hubtest.Refused(t, err, http.StatusServiceUnavailable, "unavailable")

	limitFiles(t, hq, unix.RLIM_INFINITY)
	hubtest.Await(t, "the recovery", func() bool { return strings.Contains(hq.Log(), "can be written again") })
	app.PlaceUnpaid("later", shop.ID)
	hq.AwaitStatus("later", client.Cancelled)
	hubtest.Equal(t, "the payment, sent again", hubtest.Must(app.Pay(t.Context(), "A-1", hubtest.PaymentFor("A-1")))(t).Result, client.Applied)
}

// A hub that is killed between a commit's write and its sync finds that commit at its
// next start, and shows it to an app that asks whether its order got through.
func TestWhatAKillLeftUnsyncedIsSyncedBeforeItIsAnswered(t *testing.T) {
	t.Parallel()
	dir, disk := smallDisk(t, "this test has kills but NO POWER CUT")
	hq := hubtest.StartBinary(t, "data_dir: "+dir)
	app, database := hq.App("mini"), hub.DatabasePath(dir)
	hq.PullStore("riverside")
	hq.Restart()
	app.PlaceUnpaid("A-1", "riverside")
	hq.Kill()
	log := hubtest.Must(os.ReadFile(database + "-wal"))(t)
	hubtest.Check(t, os.Remove(database+"-wal"))
	folder := hubtest.Must(os.Open(dir))(t)
	hubtest.Check(t, errors.Join(folder.Sync(), folder.Close()))
	hubtest.Check(t, os.WriteFile(database+"-wal", log, 0o600)) // the same bytes, in the cache alone

	hq.Start()
	hubtest.Equal(t, "the order after the kill", hq.Order("A-1").Status, client.Unpaid)
	if disk != nil {
		hubtest.Check(t, disk.cutPower())
	}
	hq.Kill()
	if disk != nil {
		hubtest.Check(t, disk.remount())
	}
	hq.Start()
	hubtest.Equal(t, "the order after the power cut", hq.Order("A-1").Status, client.Unpaid)
}
