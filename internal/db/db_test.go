package db

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

const cups = "CREATE TABLE cups (name TEXT PRIMARY KEY) STRICT"

var quiet = slog.New(slog.DiscardHandler)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns a database that is closed when the test ends, unless done has closed it.
func open(t *testing.T, path string, migrations ...string) (d *DB, done func()) {
	t.Helper()
	d, err := Open(path, migrations, quiet)
	check(t, err)
	done = sync.OnceFunc(func() { check(t, d.Close()) })
	t.Cleanup(done)
	return d, done
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "茶 #1?.db") }

func add(name string) func(*Tx) error {
	return func(tx *Tx) error { return tx.Exec("INSERT INTO cups VALUES (?)", name) }
}

func wantCups(t *testing.T, d *DB, want string) {
	t.Helper()
	names, err := Load(t.Context(), d, func(r *Reader) ([]string, error) {
		return All(r, Column[string], "SELECT name FROM cups ORDER BY rowid")
	})
	check(t, err)
	if got := strings.Join(names, " "); got != want {
		t.Errorf("the table holds %q, want %q", got, want)
	}
}

// stall keeps the writer busy, so that what is submitted until resume waits together.
func stall(t *testing.T, d *DB) (resume func()) {
	busy := make(chan struct{})
	stalled, resume := context.WithCancel(t.Context())
	d.Submit(t.Context(), func(*Tx) error {
		close(busy)
		<-stalled.Done()
		return nil
	})
	<-busy
	return resume
}

func TestAFailingCommandSpoilsNoOtherInItsBatch(t *testing.T) {
	t.Parallel()
	d, _ := open(t, newPath(t), cups)
	sizes := make(chan int, 16)
	d.ObserveCommits(func(commands int, _ time.Duration) { sizes <- commands })
	refused := errors.New("refused")
	commands := []struct {
		name  string
		then  func(*Tx) error
		fails string
	}{
		{"first", func(*Tx) error { return nil }, ""},
		{"refused", func(*Tx) error { return refused }, "refused"},
		{"clash", add("first"), "UNIQUE"},
		{"panic", func(*Tx) error { panic("a fault") }, "a fault"},
		{"outer", func(tx *Tx) error {
			_ = tx.Attempt(func(tx *Tx) error { return errors.Join(add("inner")(tx), refused) })
			return nil
		}, ""},
		{"last", func(*Tx) error { return nil }, ""},
	}

	resume := stall(t, d)
	var answers []<-chan error
	var committed, undone []string
	for _, c := range commands {
		answers = append(answers, d.Submit(t.Context(), func(tx *Tx) error {
			tx.OnCommit(func() { committed = append(committed, c.name) })
			tx.OnRollback(func() { undone = append(undone, c.name) })
			return errors.Join(add(c.name)(tx), c.then(tx))
		}))
	}
	resume()
	for i, c := range commands {
		if err := <-answers[i]; (err == nil) != (c.fails == "") || !strings.Contains(fmt.Sprint(err), c.fails) || errors.Is(err, ErrUnavailable) {
			t.Errorf("%s gave %v, want %q", c.name, err, c.fails)
		}
	}
	if got, want := fmt.Sprint(<-sizes, <-sizes, committed, undone), "1 6 [first outer last] [refused clash panic]"; got != want {
		t.Errorf("batches, commits and rollbacks: got %s, want %s", got, want)
	}
	wantCups(t, d, "first outer last")
}

func TestAFullQueueRefusesAtOnceAndAStopFinishesWhatWaits(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	d, stop := open(t, path, cups)
	resume := stall(t, d)
	var names []string
	for i := range backgroundSize {
		names = append(names, fmt.Sprint(i))
		d.Submit(t.Context(), add(names[i]))
	}
	impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if err := <-d.Submit(impatient, add("given up")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("background work gave %v", err)
	}
	// Background work has had all that it may, and the rest is still there for callers.
	for i := backgroundSize; i < queueSize; i++ {
		names = append(names, fmt.Sprint(i))
		go func(write func(*Tx) error) { _ = d.Write(write) }(add(names[i])) // the table shows the outcome
		for len(d.commands) <= i {
			runtime.Gosched()
		}
	}
	if err := d.Write(add("one too many")); !errors.Is(err, ErrBusy) || !errors.Is(err, ErrUnavailable) {
		t.Errorf("a write gave %v", err)
	}
	wantCups(t, d, "")

	resume()
	stop()
	if err := d.Write(add("too late")); !errors.Is(err, ErrClosed) {
		t.Errorf("a write after the stop gave %v", err)
	}
	d, _ = open(t, path, cups)
	wantCups(t, d, strings.Join(names, " "))
}

func TestEveryCommitIsSynced(t *testing.T) {
	t.Parallel()
	d, _ := open(t, newPath(t), cups)
	var mode string
	var level int
	check(t, d.Write(func(tx *Tx) error {
		return errors.Join(tx.Get("PRAGMA journal_mode").Scan(&mode), tx.Get("PRAGMA synchronous").Scan(&level))
	}))
	if mode != "wal" || level != 2 {
		t.Errorf("journal_mode is %s and synchronous %d, want wal and 2 (FULL)", mode, level)
	}
}

func TestAMigrationIsAllOrNothingAndANewerSchemaIsRefused(t *testing.T) {
	t.Parallel()
	path, second := newPath(t), "INSERT INTO cups VALUES ('new')"
	refuses := func(want string, migrations ...string) {
		t.Helper()
		if _, err := Open(path, migrations, quiet); err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("got %v, want %q", err, want)
		}
	}
	d, stop := open(t, path, cups)
	check(t, d.Write(add("old")))
	stop()

	refuses("migrate to version 2", cups, "DELETE FROM cups; no SQL")
	d, stop = open(t, path, cups, second)
	wantCups(t, d, "old new")
	stop()
	refuses("run the newer release", cups)
	before, _ := open(t, path+".v1", cups)
	wantCups(t, before, "old")
}

func TestAFolderHasOneOwnerWhoAloneCanReadIt(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	lock, err := Lock(dir)
	check(t, err)
	if _, err := Lock(dir); err == nil || !strings.Contains(err.Error(), "is in use") {
		t.Errorf("a second lock gave %v", err)
	}
	check(t, lock.Close())
	lock, err = Lock(dir)
	check(t, err)
	defer lock.Close()

	d, _ := open(t, filepath.Join(dir, "test.db"), cups)
	check(t, d.Write(add("first")))
	for _, name := range []string{".", LockFile, "test.db", "test.db-wal", "test.db-shm"} {
		info, err := os.Stat(filepath.Join(dir, name))
		check(t, err)
		if info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has the mode %s", name, info.Mode())
		}
	}
}
