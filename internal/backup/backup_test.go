package backup_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"orderhub/alert"
	"orderhub/internal/backup"
	"orderhub/internal/hubtest"
)

func TestABackupWhileServingHoldsAllThatWasAnswered(t *testing.T) {
	t.Parallel()
	w := start(t)
	var (
		answered atomic.Int64
		done     atomic.Bool
		trading  sync.WaitGroup
	)
	defer trading.Wait()
	defer done.Store(true)
	trading.Go(func() {
		for ; !done.Load(); time.Sleep(2 * time.Millisecond) {
			o := hubtest.Tea(fmt.Sprint("A-", answered.Load()), w.shop.ID)
			o.Payment = new(hubtest.PaymentFor(o.ID))
			if _, err := w.app.Place(t.Context(), o); err != nil {
				t.Errorf("an order during a backup: %v", err)
				return
			}
			answered.Add(1)
		}
	})
	hubtest.Await(t, "some trade", func() bool { return answered.Load() >= 20 })

	before, file := answered.Load(), filepath.Join(t.TempDir(), "a backup? 备份 #1.db")
	if output, err := w.Run("backup", file); err != nil || !strings.Contains(output, "verified") {
		t.Fatalf("backup: %v: %s", err, output)
	}
	orders := number(t, file, "SELECT count(*) FROM orders")
	if orders < before {
		t.Errorf("the backup has %d orders, and %d were answered before it began", orders, before)
	}
	hubtest.Equal(t, "payments, which commit with their orders", number(t, file, "SELECT count(*) FROM payments"), orders)
	hubtest.Equal(t, "files written", len(names(filepath.Dir(file))), 1)
	if runtime.GOOS != "windows" {
		hubtest.Equal(t, "mode", hubtest.Must(os.Stat(file))(t).Mode().Perm(), 0o600)
	}
}

func TestABackupThatFailsSaysWhyAndLeavesNothing(t *testing.T) {
	t.Parallel()
	w, dir := start(t), t.TempDir()
	w.app.PlacePaid("A-1", w.shop.ID)
	w.Stop()
	taken, free := filepath.Join(dir, "taken"), filepath.Join(dir, "free")
	write(t, taken, []byte("precious"))

	hubtest.WantError(t, backup.Take(t.Context(), w.Database(), taken), "exists already")
	hubtest.WantError(t, backup.Take(t.Context(), filepath.Join(dir, "orderhub.db"), free), "no database", "--config")
	hubtest.WantError(t, backup.Take(t.Context(), w.Database(), filepath.Join(dir, "nowhere", "copy.db")), "nowhere")
	spoil(t, w.Database(), "history")
	if output, err := w.Run("backup", free); err == nil || !strings.Contains(output, "damaged") || !strings.Contains(output, "orderhub restore") {
		t.Errorf("a backup of a damaged database: %v: %s", err, output)
	}
	hubtest.Equal(t, "files", fmt.Sprint(names(dir)), "[taken]")
	hubtest.Equal(t, "the file that was there", string(read(t, taken)), "precious")
}

func nameAt(at time.Time) string { return at.UTC().Format("orderhub-20060102T150405Z.db") }

func scheduledName(fromNow time.Duration) string { return nameAt(time.Now().Add(fromNow)) }

func TestTheScheduleKeepsTheNewestBackupsAndTouchesNoOtherFile(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	w, dir := start(t), t.TempDir()
	w.app.PlacePaid("A-1", w.shop.ID)
	stay := []string{scheduledName(-3 * day), scheduledName(-2 * day), "before-the-move.db", "mine.db.1.partial"}
	// The last is from before the clock was put back, and must neither hold up the schedule nor stay for ever.
	leave := []string{scheduledName(-4 * day), scheduledName(-day) + ".123.partial", scheduledName(400 * day)}
	for _, name := range slices.Concat(stay, leave) {
		write(t, filepath.Join(dir, name), []byte("old"))
	}

	w.Restart("backup.every: 24h", "backup.keep: 3", "backup.dir: "+dir)
	hubtest.Await(t, "a backup", func() bool { return strings.Contains(w.Log(), "backed up") })
	last := w.Status().Backup
	newest := nameAt(last.LastAt)
	hubtest.Equal(t, "files", fmt.Sprint(names(dir)), fmt.Sprint(slices.Sorted(slices.Values(append(stay, newest)))))
	hubtest.Equal(t, "orders in it", number(t, filepath.Join(dir, newest), "SELECT count(*) FROM orders"), 1)
	hubtest.Equal(t, "its size", last.LastSize, int64(len(read(t, filepath.Join(dir, newest)))))

	w.Restart("backup.every: 1s", "backup.keep: 1")
	hubtest.Await(t, "two more backups", func() bool { return strings.Count(w.Log(), "backed up") >= 3 })
	w.Stop()
	hubtest.Equal(t, "files beside the two of others", len(names(dir))-2, 1)
}

func TestARestartTakesNoBackupBeforeItsTime(t *testing.T) {
	t.Parallel()
	w, dir := start(t), t.TempDir()
	due := time.Now().Add(2 * time.Second).Truncate(time.Second)
	write(t, filepath.Join(dir, nameAt(due.Add(-time.Hour))), []byte("old"))
	w.Restart("backup.every: 1h", "backup.dir: "+dir)
	hubtest.Await(t, "a backup", func() bool { return strings.Contains(w.Log(), "backed up") })
	if at := w.Status().Backup.LastAt; at.Before(due) {
		t.Errorf("the backup is of %s, and was not due before %s", at, due)
	}
}

func TestAFailedBackupAlertsUntilOneSucceeds(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "usb")
	write(t, dir, []byte("a file where the folder belongs"))
	w := start(t, "backup.every: 1s", "backup.dir: "+dir)
	hubtest.Await(t, "the alert", func() bool { return w.Status().Alerts.ByCause[alert.BackupFailed] == 1 })
	if failure := w.Status().Backup.Error; !strings.Contains(failure, dir) {
		t.Errorf("the status says %q, which does not name the folder", failure)
	}
	w.app.PlacePaid("A-1", w.shop.ID)

	hubtest.Check(t, os.Remove(dir))
	hubtest.Await(t, "the alert to end", func() bool { return w.Status().Alerts.ByCause[alert.BackupFailed] == 0 })
	if now := w.Status().Backup; now.Error != "" || now.LastAt.IsZero() {
		t.Errorf("the status is %+v", now)
	}
}
