package backup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"orderhub/internal/config"
	"orderhub/internal/db"
)

const (
	// usedFile shows that a data folder has had a database.
	usedFile = "initialized"

	// checkWholeUpTo is the size of database that a start can read through in a moment.
	checkWholeUpTo = 16 << 20
)

func isUsed(dataDir string) bool {
	_, err := os.Stat(filepath.Join(dataDir, usedFile))
	return err == nil
}

func markUsed(dataDir string) error {
	return errors.Join(os.WriteFile(filepath.Join(dataDir, usedFile), nil, 0o600), syncDir(dataDir))
}

// Adopt records that a data folder has a database, so that its loss is not taken for a first
// start. One that has served in another folder is a copy, such as Litestream puts in place.
func Adopt(d *db.DB) error {
	dataDir := filepath.Dir(d.Path())
	if isUsed(dataDir) {
		return nil
	}
	err := d.Write(func(tx *db.Tx) error {
		served, err := tx.Meta(servedAt)
		if err != nil || served == "" {
			return err
		}
		return tx.SetMeta(db.CopiedAt, served)
	})
	if err != nil {
		return err
	}
	return markUsed(dataDir)
}

// Inspect refuses a database that a hub must not start on. Call it with the data folder
// locked and the database not yet open: closing the file would drop SQLite's locks on it.
func Inspect(ctx context.Context, database, backupDir string) error {
	version := 0
	// SQLite would delete the log of an empty file, and the log may be all that is left.
	if fileSize(database) > 0 {
		if err := checkLogFits(database); err != nil {
			return err
		}
		err := db.With(database, "mode=ro", func(conn *sql.DB) error {
			if err := conn.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
				return err
			}
			if fileSize(database) <= checkWholeUpTo {
				return check(ctx, conn, "quick_check")
			}
			return readTableEnds(ctx, conn)
		})
		// A first start that was cut short leaves a journal, which only a writer can roll back.
		if err != nil && resultCode(err) != sqlite3.SQLITE_READONLY {
			return fmt.Errorf("check the database %s: %w", database, err)
		} else if err != nil {
			return nil
		}
	}
	if version > 0 {
		return nil
	}

	dir := filepath.Dir(database)
	if isUsed(dir) || fileSize(database) == 0 && fileSize(database+"-wal") > 0 {
		return fmt.Errorf("the database %s is missing or empty, but its folder has been used before. %s To begin afresh instead, move the folder %s away",
			database, remedy(backupDir), dir)
	}
	// An empty hub would soon replace these backups with its own.
	if len(list(backupDir, time.Now())) > 0 {
		return fmt.Errorf("the database %s is missing or empty, but there are backups of one. %s To begin afresh instead, move the folder %s away",
			database, remedy(backupDir), backupDir)
	}
	return nil
}

// checkLogFits catches a backup that was copied over a database and not over its log,
// which SQLite would apply to it. A backup's header says that it has no log.
func checkLogFits(database string) error {
	if fileSize(database+"-wal") == 0 {
		return nil
	}
	f, err := os.Open(database)
	if err != nil {
		return err
	}
	defer f.Close()
	const writeVersion, withoutLog = 18, 1
	var header [writeVersion + 1]byte
	if _, err := io.ReadFull(f, header[:]); err == nil && header[writeVersion] == withoutLog {
		return fmt.Errorf("%w: %s-wal belongs to another database than the file beside it", errDamaged, database)
	}
	return nil
}

// readTableEnds walks down both edges of each table. The newest rows lie at one, and
// their pages are the ones that were being written when a machine failed.
func readTableEnds(ctx context.Context, conn *sql.DB) error {
	var script string
	err := conn.QueryRowContext(ctx, `
		SELECT coalesce(group_concat(format('SELECT count(*) FROM (SELECT * FROM "%w" NOT INDEXED %s LIMIT 1000)', name, edge), ';'), '')
		FROM pragma_table_list, (SELECT '' AS edge UNION SELECT 'ORDER BY rowid DESC')
		WHERE schema = 'main' AND type = 'table' AND NOT (wr AND edge != '')`).Scan(&script)
	if err == nil {
		_, err = conn.ExecContext(ctx, script)
	}
	return err
}

// Explain adds the remedy to an error that comes from a damaged database or a full disk.
func Explain(err error, cfg config.Config) error {
	switch resultCode(err) {
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		err = fmt.Errorf("%w: %w", errDamaged, err)
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN: // SQLite gives each of these for a lack of room
		if disk, unknown := diskOf(cfg.DataDir); unknown == nil && disk.Low() {
			return fmt.Errorf("%w. The disk of %s has only %s free: make room on it", err, cfg.DataDir, Size(disk.Free))
		}
	}
	if errors.Is(err, errDamaged) {
		return fmt.Errorf("%w. %s The damaged files will be kept", err, remedy(cfg.Backup.Dir))
	}
	return err
}

func resultCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return 0
}

func remedy(backupDir string) string {
	if all := list(backupDir, time.Now()); len(all) > 0 {
		return fmt.Sprintf("Put a backup back with `orderhub restore FILE`; the newest scheduled one is %s.", all[0].path)
	}
	return "Put a backup back with `orderhub restore FILE`."
}
