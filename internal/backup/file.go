// Package backup copies the database while the hub serves, puts a copy back,
// and watches the disk that both lie on.
package backup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"orderhub/internal/db"
)

// partial ends the name of a copy that is not yet whole and verified.
const partial = ".partial"

// Take writes a verified copy of a database, which may be in use, to a new file.
// The file appears whole or not at all.
func Take(ctx context.Context, database, file string) error {
	if _, err := os.Lstat(file); err == nil {
		return fmt.Errorf("%s exists already: choose another name", file)
	}
	if _, err := os.Stat(database); err != nil {
		return fmt.Errorf("there is no database to back up; check --config: %w", err)
	}
	dir := filepath.Dir(file)
	if err := needRoom(dir, sizeOf(database)); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, filepath.Base(file)+".*"+partial)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := draft.Close(); err != nil {
		return err
	}
	if err := db.Copy(ctx, database, draft.Name()); err != nil {
		return fmt.Errorf("copy the database: %w", err)
	}
	if err := db.With(draft.Name(), "mode=ro", func(conn *sql.DB) error { return verify(ctx, conn) }); err != nil {
		return fmt.Errorf("verify the copy: %w", err)
	}
	return move(draft.Name(), file)
}

// verify reads every page, and holds each index against its table.
func verify(ctx context.Context, conn *sql.DB) error {
	if err := check(ctx, conn, "integrity_check"); err != nil {
		return err
	}
	var tables int
	err := conn.QueryRowContext(ctx, "SELECT count(*) FROM sqlite_schema WHERE name IN ('meta', 'orders', 'messages')").Scan(&tables)
	if err == nil && tables != 3 {
		return errors.New("it is not the database of a hub")
	}
	return err
}

// errDamaged is damage that a check has found, as against damage that a query ran into.
var errDamaged = errors.New("the database is damaged")

func check(ctx context.Context, conn *sql.DB, pragma string) error {
	var verdict string
	if err := conn.QueryRowContext(ctx, "PRAGMA "+pragma+"(1)").Scan(&verdict); err != nil {
		return err
	}
	if verdict != "ok" {
		return fmt.Errorf("%w: %s", errDamaged, strings.Join(strings.Fields(verdict), " "))
	}
	return nil
}

// move renames a file, and returns once that would outlast a power cut.
func move(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(syncDir(filepath.Dir(to)), syncDir(filepath.Dir(from)))
}

// sizeOf is the most that a copy of a database can take up.
func sizeOf(database string) int64 { return fileSize(database) + fileSize(database+"-wal") }

// fileSize is 0 for a file that is not there.
func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
