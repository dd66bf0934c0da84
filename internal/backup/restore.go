package backup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"orderhub/internal/db"
)

// Keys of the meta table, whose values are Unix milliseconds.
const (
	// restoredAt tells which queued messages and which payments the lost database may have handled.
	restoredAt = "restored_at"
	// freezeDue stays from a restore until the next start has frozen the orders.
	freezeDue = "freeze_due"
	// servedAt is the last start of a hub on this database.
	servedAt = "served_at"
)

// Restored describes a restore.
type Restored struct {
	Orders int
	// LastOrder is when the newest order in the file was placed.
	LastOrder time.Time
	// Kept is the folder that holds the replaced database, or "" if there was none.
	Kept string
}

// Restore verifies a file and makes a copy of it the database. A crash leaves the
// old database, the new one, or none, which a start refuses. The old one is kept.
// newest is the latest schema version that this program knows.
func Restore(ctx context.Context, file, database string, newest int) (done Restored, err error) {
	if _, err := os.Stat(file); err != nil {
		return done, err
	}
	dir := filepath.Dir(database)
	lock, err := db.Lock(dir)
	if err != nil {
		return done, err
	}
	defer lock.Close()
	if err := handOver(dir, filepath.Join(dir, db.LockFile)); err != nil {
		return done, err
	}

	stage := filepath.Join(dir, "restore"+partial)
	if err := errors.Join(os.RemoveAll(stage), os.Mkdir(stage, 0o700)); err != nil {
		return done, err
	}
	defer os.RemoveAll(stage)
	draft := filepath.Join(stage, filepath.Base(database))
	if err := copyFile(file, draft); err != nil {
		return done, fmt.Errorf("copy %s into the data folder: %w", file, err)
	}
	// A database from a hub that did not stop cleanly has its last changes in this file.
	if err := copyFile(file+"-wal", draft+"-wal"); err != nil && !errors.Is(err, os.ErrNotExist) {
		return done, err
	}
	err = db.With(draft, db.Durably, func(conn *sql.DB) (err error) {
		done, err = prepare(ctx, conn, newest)
		return err
	})
	if err != nil {
		return done, fmt.Errorf("%s cannot be restored, and nothing was changed: %w", file, err)
	}

	if err := errors.Join(markUsed(dir), handOver(dir, draft, filepath.Join(dir, usedFile))); err != nil {
		return done, err
	}
	if done.Kept, err = setAside(database); err != nil {
		return done, err
	}
	return done, move(draft, database)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Sync(), target.Close())
}

// prepare verifies the copy, marks it as restored, and leaves all of it in one file.
func prepare(ctx context.Context, conn *sql.DB, newest int) (done Restored, err error) {
	if err := verify(ctx, conn); err != nil {
		return done, err
	}
	var version int
	if err := conn.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return done, err
	}
	if err := db.CheckVersion(version, newest); err != nil {
		return done, err
	}
	if err := conn.QueryRowContext(ctx, "SELECT count(*), max(created_at) FROM orders").Scan(&done.Orders, db.Time(&done.LastOrder)); err != nil {
		return done, err
	}
	if _, err := conn.ExecContext(ctx, "PRAGMA journal_mode = DELETE"); err != nil {
		return done, err
	}
	if _, err := conn.ExecContext(ctx, "DELETE FROM meta WHERE key = ?", db.CopiedAt); err != nil {
		return done, err
	}
	_, err = conn.ExecContext(ctx, "INSERT OR REPLACE INTO meta VALUES (?1, ?3), (?2, ?3)", restoredAt, freezeDue, millis(time.Now()))
	return done, err
}

func millis(t time.Time) string { return strconv.FormatInt(db.Millis(t), 10) }

// setAside moves a database and all that belongs to it into a new folder. The
// database goes first, so that a crash never leaves it in place without its log.
func setAside(database string) (kept string, err error) {
	dir, name := filepath.Split(database)
	for _, name := range []string{name, name + "-wal", name + "-shm", name + "-journal", "." + name + "-litestream"} {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
			continue
		}
		if kept == "" {
			if kept, err = os.MkdirTemp(dir, "replaced-"+time.Now().UTC().Format(stamp)+"-"); err != nil {
				return "", err
			}
			if err := errors.Join(handOver(dir, kept), syncDir(dir)); err != nil {
				return "", err
			}
		}
		if err := move(path, filepath.Join(kept, name)); err != nil {
			return "", err
		}
	}
	return kept, nil
}
