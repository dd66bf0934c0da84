package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// Reader runs queries on one connection, and keeps each compiled. So values
// belong in arguments, never in the query's text.
type Reader struct {
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

// Row is one row of a result.
type Row interface{ Scan(dest ...any) error }

type failedRow struct{ err error }

func (f failedRow) Scan(...any) error { return f.err }

// Statements run without a context, because SQLite answers a cancelled write
// by rolling back the whole batch.
func (r *Reader) prepare(query string) (*sql.Stmt, error) {
	if stmt := r.statements[query]; stmt != nil {
		return stmt, nil
	}
	stmt, err := r.conn.PrepareContext(context.Background(), query)
	if err != nil {
		return nil, fmt.Errorf("prepare %q: %w", query, err)
	}
	r.statements[query] = stmt
	return stmt, nil
}

func (r *Reader) exec(query string, args ...any) (sql.Result, error) {
	stmt, err := r.prepare(query) //nolint:sqlclosecheck // kept until close
	if err != nil {
		return nil, err
	}
	return stmt.Exec(args...)
}

// Get returns a query's first row, whose Scan gives sql.ErrNoRows if there is none.
func (r *Reader) Get(query string, args ...any) Row {
	stmt, err := r.prepare(query) //nolint:sqlclosecheck // kept until close
	if err != nil {
		return failedRow{err}
	}
	return stmt.QueryRow(args...)
}

// Each calls visit for every row of a query. visit must not run the same query.
func (r *Reader) Each(visit func(Row) error, query string, args ...any) error {
	stmt, err := r.prepare(query) //nolint:sqlclosecheck // kept until close
	if err != nil {
		return err
	}
	rows, err := stmt.Query(args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// All returns every row of a query, as scan reads it.
func All[T any](r *Reader, scan func(Row) (T, error), query string, args ...any) ([]T, error) {
	var all []T
	err := r.Each(func(row Row) error {
		v, err := scan(row)
		all = append(all, v)
		return err
	}, query, args...)
	return all, err
}

// Column scans a row of one value, for All.
func Column[T any](row Row) (v T, err error) {
	err = row.Scan(&v)
	return v, err
}

func (r *Reader) close() error {
	var errs []error
	for _, stmt := range r.statements {
		errs = append(errs, stmt.Close())
	}
	return errors.Join(append(errs, r.conn.Close())...)
}

// Millis is how a time is stored: Unix milliseconds, and 0 for none.
func Millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// Time scans what Millis stored into t, in UTC.
func Time(t *time.Time) sql.Scanner { return (*storedTime)(t) }

type storedTime time.Time

func (t *storedTime) Scan(src any) error {
	ms, ok := src.(int64)
	switch {
	case src == nil || ok && ms == 0:
		*t = storedTime{}
	case ok:
		*t = storedTime(time.UnixMilli(ms).UTC())
	default:
		return fmt.Errorf("a stored time is a %T", src)
	}
	return nil
}
