package backup_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"orderhub/internal/client"
	"orderhub/internal/db"
	"orderhub/internal/hub"
	"orderhub/internal/hubtest"
	"orderhub/web/admin/account"
)

func TestARestoreVerifiesFirstAndKeepsWhatItReplaces(t *testing.T) {
	t.Parallel()
	w := start(t)
	w.app.PlacePaid("A-1", w.shop.ID)
	good := w.backUp()
	w.app.PlacePaid("A-2", w.shop.ID)
	_, err := w.restore(good)
	hubtest.WantError(t, err, "in use")
	w.Stop()

	whole, current, files := read(t, good), read(t, w.Database()), names(w.DataDir())
	for _, c := range []struct {
		harm func(file string)
		says string
	}{
		{func(file string) { hubtest.Check(t, os.Remove(file)) }, "bad.db"},
		{func(file string) { write(t, file, nil) }, "not the database of a hub"},
		{func(file string) { write(t, file, bytes.Repeat([]byte("id,total\n"), 200)) }, "not a database"},
		{func(file string) { write(t, file, whole[:len(whole)/2]) }, "malformed"},
		{func(file string) { spoil(t, file, "payments") }, "nothing was changed"},
		{func(file string) {
			write(t, file, bytes.Replace(whole, []byte("pay-A-1mini"), []byte("pay-B-1mini"), 1))
		}, "damaged"},
		{func(file string) { hubtest.Execute(t, file, "PRAGMA user_version = 99") }, "run the newer release"},
	} {
		bad := filepath.Join(t.TempDir(), "bad.db")
		write(t, bad, whole)
		c.harm(bad)
		_, err := w.restore(bad)
		hubtest.WantError(t, err, c.says)
		if !bytes.Equal(read(t, w.Database()), current) || !slices.Equal(names(w.DataDir()), files) {
			t.Fatalf("after %v, the data folder has changed: %v", err, names(w.DataDir()))
		}
	}

	done := hubtest.Must(w.restore(good))(t)
	kept := filepath.Join(done.Kept, "orderhub.db")
	hubtest.Equal(t, "orders restored", done.Orders, 1)
	hubtest.Equal(t, "the backup is as it was", bytes.Equal(read(t, good), whole), true)
	hubtest.Equal(t, "the old database is kept", bytes.Equal(read(t, kept), current), true)
	hubtest.Equal(t, "orders once the restore is undone", hubtest.Must(w.restore(kept))(t).Orders, 2)
}

func TestTheLogOfAKilledHubGoesWithItsDatabase(t *testing.T) {
	t.Parallel()
	hq := hubtest.StartBinary(t)
	w := world{hq, hq.App("mini"), hq.PullStore("riverside")}
	empty := w.backUp()
	w.app.PlacePaid("A-1", w.shop.ID)
	w.Kill()

	done := hubtest.Must(w.restore(empty))(t)
	hubtest.Equal(t, "orders", number(t, w.Database(), "SELECT count(*) FROM orders"), 0)
	hubtest.Equal(t, "orders in what was kept", hubtest.Must(w.restore(filepath.Join(done.Kept, "orderhub.db")))(t).Orders, 1)
}

func TestABackupThatIsPutInPlaceByHandIsFrozenToo(t *testing.T) {
	t.Parallel()
	w := start(t)
	w.app.PlaceUnpaid("A-1", w.shop.ID)
	file, log := w.backUp(), read(t, w.Database()+"-wal")
	w.Stop()
	write(t, w.Database(), read(t, file))
	write(t, w.Database()+"-wal", log)
	hubtest.WantError(t, w.TryStart(), "belongs to another database", "orderhub restore")

	hubtest.Check(t, os.Remove(w.Database()+"-wal"))
	w.Start()
	hubtest.Equal(t, "release", w.release(`{"all": true}`), released{1, 0})
	w.Restart()
	hubtest.Equal(t, "frozen after the next start", w.Status().Orders.Frozen, 0)
}

func TestADatabaseThatComesWithoutItsFolderIsFrozenToo(t *testing.T) {
	t.Parallel()
	w := start(t)
	w.app.PlaceUnpaid("A-1", w.shop.ID)
	w.Stop()
	database := read(t, w.Database())
	hubtest.Check(t, errors.Join(os.RemoveAll(w.DataDir()), os.Mkdir(w.DataDir(), 0o700)))
	write(t, w.Database(), database)
	w.Start()
	hubtest.Equal(t, "release", w.release(`{"all": true}`), released{1, 0})
	w.Restart()
	hubtest.Equal(t, "frozen after the next start", w.Status().Orders.Frozen, 0)
}

func TestAFirstStartThatWasCutShortIsNoRestore(t *testing.T) {
	t.Parallel()
	hq := hubtest.Prepare(t)
	hubtest.Check(t, os.Mkdir(hq.DataDir(), 0o700))
	hubtest.Check(t, hubtest.Must(hub.OpenDatabase(hq.DataDir(), slog.New(slog.DiscardHandler)))(t).Close())
	hq.Start()
	hubtest.Equal(t, "restored", hq.Hub.Orders.PredatesRestore(time.Now().Add(-time.Hour)), false)
}

func TestARestoreRevivesNoLogin(t *testing.T) {
	t.Parallel()
	w, ctx := start(t), t.Context()
	link := hubtest.Must(w.Hub.LoginLink(ctx, "ops"))(t)
	token := hubtest.Must(w.Hub.Accounts().LogIn(hubtest.Must(w.Hub.Accounts().Find(ctx, "ops"))(t), "127.0.0.1"))(t)
	works := func() (bool, bool) {
		_, err := w.Hub.Accounts().LinkUser(ctx, account.Enter, path.Base(link))
		return hubtest.Must(w.Hub.Accounts().Session(ctx, token))(t) != nil, err == nil
	}
	w.Restart()
	hubtest.Equal(t, "the session and the link after a restart", fmt.Sprint(works()), "true true")
	w.goBackTo(w.backUp())
	hubtest.Equal(t, "the session and the link after a restore", fmt.Sprint(works()), "false false")
}

func TestADamagedDatabaseIsRefusedWithTheRemedy(t *testing.T) {
	t.Parallel()
	w := start(t)
	w.app.PlacePaid("A-1", w.shop.ID)
	w.Restart("backup.every: 24h")
	hubtest.Await(t, "a backup", func() bool { return !w.Status().Backup.LastAt.IsZero() })
	w.Stop()
	dir := filepath.Join(w.DataDir(), "backups")
	newest, file, whole := filepath.Join(dir, names(dir)[0]), w.Database(), read(t, w.Database())

	for _, c := range []struct {
		harm func()
		says string
	}{
		{func() { write(t, file, append(make([]byte, 100), whole[100:]...)) }, "damaged"},
		{func() { write(t, file, whole[:len(whole)/2]) }, "damaged"},
		{func() { spoil(t, file, "history") }, "damaged"},
		{func() { // too large for a start to read through
			hubtest.Execute(t, file, "INSERT INTO meta VALUES ('ballast', hex(zeroblob(9 << 20)))")
			spoil(t, file, "history")
		}, "damaged"},
		{func() { write(t, file, nil) }, "missing or empty"},
		{func() { hubtest.Check(t, os.Remove(file)) }, "missing or empty"},
	} {
		write(t, file, whole)
		c.harm()
		harmed, _ := os.ReadFile(file) // the last case leaves none
		hubtest.WantError(t, w.TryStart(), c.says, "orderhub restore", newest)
		after, _ := os.ReadFile(file)
		hubtest.Equal(t, "the refusal leaves the file as it is", bytes.Equal(after, harmed), true)
	}
	w.goBackTo(newest)
	hubtest.Equal(t, "A-1", w.Order("A-1").Status, client.Paid)
}

func TestALostDataFolderIsNoFirstStartWhereItsBackupsRemain(t *testing.T) {
	t.Parallel()
	w := start(t, "backup.every: 24h", "backup.dir: "+t.TempDir())
	hubtest.Await(t, "a backup", func() bool { return !w.Status().Backup.LastAt.IsZero() })
	w.Stop()
	hubtest.Check(t, os.RemoveAll(w.DataDir()))
	hubtest.WantError(t, w.TryStart(), "there are backups", "orderhub restore", "To begin afresh")
}

func TestAMigrationKeepsACopyThatTheOlderReleaseCanRestore(t *testing.T) {
	t.Parallel()
	w := start(t)
	w.app.PlacePaid("A-1", w.shop.ID)
	w.Stop()
	version := int64(len(hub.Migrations))
	upgrade := func(script string) error {
		d, err := db.Open(w.Database(), append(slices.Clone(hub.Migrations), script), slog.New(slog.DiscardHandler))
		if err != nil {
			return err
		}
		return d.Close()
	}

	hubtest.WantError(t, upgrade("DELETE FROM payments; no such statement"), "migrate to version")
	hubtest.Equal(t, "version after a failed migration", number(t, w.Database(), "PRAGMA user_version"), version)
	hubtest.Equal(t, "payments after it", number(t, w.Database(), "SELECT count(*) FROM payments"), 1)

	hubtest.Check(t, upgrade("DROP TABLE payments"))
	hubtest.WantError(t, w.TryStart(), fmt.Sprint("its schema is version ", version+1), "run the newer release")
	w.goBackTo(fmt.Sprint(w.Database(), ".v", version))
	hubtest.Equal(t, "payments after the way back", len(w.Order("A-1").Payments), 1)
}
