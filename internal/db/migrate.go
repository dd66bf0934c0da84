package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
)

const metaSchema = `CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;`

// CheckVersion refuses a schema that is newer than the newest which this program knows.
func CheckVersion(version, newest int) error {
	if version > newest {
		return fmt.Errorf("its schema is version %d and this program knows up to %d: run the newer release that wrote it", version, newest)
	}
	return nil
}

func (d *DB) migrate(migrations []string) error {
	var version int
	if err := d.writer.Get("PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	if err := CheckVersion(version, len(migrations)); err != nil {
		return err
	}
	if version > 0 && version < len(migrations) {
		kept := fmt.Sprintf("%s.v%d", d.path, version)
		if err := d.copyTo(kept); err != nil {
			return fmt.Errorf("copy it before migrating: %w", err)
		}
		d.log.Info("migrating the database", "from", version, "to", len(migrations), "copy", kept)
	}
	for ; version < len(migrations); version++ {
		script := migrations[version]
		if version == 0 {
			script = metaSchema + script
		}
		// A failure leaves the transaction open, and closing the connection rolls it back.
		script = fmt.Sprintf("BEGIN IMMEDIATE;\n%s;\nPRAGMA user_version = %d; COMMIT", script, version+1)
		if _, err := d.writer.conn.ExecContext(context.Background(), script); err != nil {
			return fmt.Errorf("migrate to version %d: %w", version+1, err)
		}
	}
	return nil
}

func (d *DB) copyTo(path string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := createPrivate(path); err != nil {
		return err
	}
	if err := Copy(context.Background(), d.path, path); err != nil {
		return errors.Join(err, os.Remove(path)) // half a copy would pass for a whole one
	}
	return nil
}

// Meta returns a fact about the database as a whole, or "" if it is not set.
func (r *Reader) Meta(key string) (value string, err error) {
	err = r.Get("SELECT value FROM meta WHERE key = ?", key).Scan(&value)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return value, err
}

// SetMeta stores what Meta returns.
func (tx *Tx) SetMeta(key, value string) error {
	return tx.Exec("INSERT INTO meta VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value", key, value)
}
