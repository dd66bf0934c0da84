package db

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"time"
)

const (
	// CopiedAt is the meta key that marks a copy, which is behind the world once it
	// is made. Its value is in Unix milliseconds.
	CopiedAt = "copied_at"

	// Durably is the options for With under which a commit outlasts a power cut.
	Durably = "_synchronous=FULL&_pragma=fullfsync(1)"
)

// With runs fn on a connection of its own to a database file. It is for work on
// whole files, which would hold up the writer or a reader for too long.
func With(path, options string, fn func(*sql.DB) error) error {
	conn, err := sql.Open("sqlite", URI(path, options+"&_busy_timeout=5000"))
	if err != nil {
		return err
	}
	conn.SetMaxOpenConns(1)
	return errors.Join(fn(conn), conn.Close())
}

// Copy writes one snapshot of a database, which may be in use, into an empty file, and syncs it.
func Copy(ctx context.Context, from, to string) error {
	began := strconv.FormatInt(Millis(time.Now()), 10)
	err := With(from, "mode=ro", func(conn *sql.DB) error {
		_, err := conn.ExecContext(ctx, "VACUUM INTO ?", to)
		return err
	})
	if err != nil {
		return err
	}
	return With(to, Durably, func(conn *sql.DB) error {
		_, err := conn.ExecContext(ctx, "INSERT OR REPLACE INTO meta VALUES (?, ?)", CopiedAt, began)
		return err
	})
}
