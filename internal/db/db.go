// Package db is the record: one SQLite file, one writer that commits many
// commands with one fsync, and a small pool of readers.
package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
)

const (
	readers = 4

	// fullfsync matters on macOS only, where a plain fsync stops at the drive's cache.
	writerOptions = "_journal_mode=WAL&_synchronous=FULL&_busy_timeout=5000&_foreign_keys=1" +
		"&_pragma=fullfsync(1)&_pragma=temp_store(memory)&_pragma=cache_size(-16000)" +
		"&_pragma=wal_autocheckpoint(10000)&_pragma=journal_size_limit(67108864)"
	readerOptions = "_busy_timeout=5000&_query_only=1&_pragma=temp_store(memory)"
)

// DB is an open database.
type DB struct {
	path    string
	log     *slog.Logger
	pools   []*sql.DB
	writer  *Reader
	readers chan *Reader

	closing    sync.RWMutex
	closed     bool
	commands   chan command
	background chan struct{} // one element for each waiting command that Submit has sent
	stopped    chan struct{}
	failure    atomic.Pointer[error]
	onReturn   atomic.Pointer[func()]
	onCommit   atomic.Pointer[func(commands int, took time.Duration)]
}

// Open opens or creates the database at path and brings it up to date.
// migrations[n] turns schema version n into version n+1.
func Open(path string, migrations []string, log *slog.Logger) (*DB, error) {
	// As durable as fsync, and cheaper. Systems that lack it keep fsync.
	_, _ = sqlite.Fdatasync(true)

	d := &DB{
		path:       path,
		log:        log,
		readers:    make(chan *Reader, readers),
		commands:   make(chan command, queueSize),
		background: make(chan struct{}, backgroundSize),
		stopped:    make(chan struct{}),
	}
	if err := d.open(migrations); err != nil {
		return nil, errors.Join(fmt.Errorf("open database %s: %w", path, err), d.disconnect())
	}
	go d.write()
	return d, nil
}

func (d *DB) open(migrations []string) (err error) {
	if err := createPrivate(d.path); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	if err := syncLog(d.path); err != nil {
		return err
	}
	if d.writer, err = d.connect(writerOptions); err != nil {
		return err
	}
	if err := d.migrate(migrations); err != nil {
		return err
	}
	for range readers {
		r, err := d.connect(readerOptions)
		if err != nil {
			return err
		}
		d.readers <- r
	}
	return nil
}

// createPrivate makes an empty file that only its owner can read. SQLite
// gives its journals the mode of the database.
func createPrivate(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return f.Close()
}

// syncLog makes durable what a killed process had written and not yet synced.
// SQLite takes that for committed, so the hub would answer from it.
func syncLog(database string) error {
	f, err := os.OpenFile(database+"-wal", os.O_RDWR, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// URI names a database file to the driver, whatever characters its path holds.
func URI(path, options string) string {
	return "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + "?" + options
}

func (d *DB) connect(options string) (*Reader, error) {
	pool, err := sql.Open("sqlite", URI(d.path, options))
	if err != nil {
		return nil, err
	}
	d.pools = append(d.pools, pool)
	conn, err := pool.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	return &Reader{conn: conn, statements: map[string]*sql.Stmt{}}, nil
}

// Path is where the database file lies.
func (d *DB) Path() string { return d.path }

// Close commits what has been taken, then closes the file.
func (d *DB) Close() error {
	d.closing.Lock()
	d.closed = true
	close(d.commands)
	d.closing.Unlock()
	<-d.stopped

	for range readers {
		if err := (<-d.readers).close(); err != nil {
			d.log.Warn("close database reader", "error", err)
		}
	}
	return d.disconnect()
}

func (d *DB) disconnect() error {
	var errs []error
	for len(d.readers) > 0 {
		errs = append(errs, (<-d.readers).close())
	}
	if d.writer != nil {
		errs = append(errs, d.writer.close())
	}
	for _, pool := range d.pools {
		errs = append(errs, pool.Close())
	}
	return errors.Join(errs...)
}

// Read runs fn on one snapshot of what is committed. Keep it short: the
// write-ahead log grows for as long as a snapshot is open.
func (d *DB) Read(ctx context.Context, fn func(*Reader) error) (err error) {
	var r *Reader
	select {
	case r = <-d.readers:
	case <-d.stopped:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { d.readers <- r }()

	if _, err := r.exec("BEGIN"); err != nil {
		return err
	}
	defer func() {
		if _, end := r.exec("ROLLBACK"); err == nil {
			err = end
		}
	}()
	return fn(r)
}

// Load is Read for a function with a result.
func Load[T any](ctx context.Context, d *DB, fn func(*Reader) (T, error)) (result T, err error) {
	err = d.Read(ctx, func(r *Reader) (err error) {
		result, err = fn(r)
		return err
	})
	return result, err
}
