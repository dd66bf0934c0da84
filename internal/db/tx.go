package db

import (
	"database/sql"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Tx is one command's view of the writer's transaction. Its queries see what
// earlier commands of the batch wrote.
type Tx struct {
	*Reader
	// Now is the one reading of the clock for this command, in whole milliseconds.
	Now time.Time

	depth      int // attempts under way
	savepoints int // how many of them have a savepoint; one that only reads needs none
	broken     error
	committed  []func()
	undo       []func()
}

// OnCommit runs fn once the change is on disk. It runs on the writer, so it must be quick.
func (tx *Tx) OnCommit(fn func()) { tx.committed = append(tx.committed, fn) }

// OnRollback runs fn if the change is undone, to undo what was changed in memory.
func (tx *Tx) OnRollback(fn func()) { tx.undo = append(tx.undo, fn) }

// Exec runs a statement that writes.
func (tx *Tx) Exec(query string, args ...any) error {
	_, err := tx.change(query, args)
	return err
}

// Insert is Exec that returns the new row's rowid.
func (tx *Tx) Insert(query string, args ...any) (int64, error) {
	result, err := tx.change(query, args)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

// Update is Exec that returns how many rows it changed.
func (tx *Tx) Update(query string, args ...any) (int64, error) {
	result, err := tx.change(query, args)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (tx *Tx) change(query string, args []any) (sql.Result, error) {
	for ; tx.savepoints < tx.depth; tx.savepoints++ {
		tx.control("SAVEPOINT command")
	}
	if tx.broken != nil {
		return nil, tx.broken
	}
	result, err := tx.exec(query, args...)
	tx.noteFailure(err)
	return result, err
}

// Attempt runs fn, and undoes all that it did if it fails. The command that
// called it can go on.
func (tx *Tx) Attempt(fn func(*Tx) error) (err error) {
	committed, undo := len(tx.committed), len(tx.undo)
	tx.depth++
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("panic: %v\n%s", fault, debug.Stack())
		}
		tx.noteFailure(err)
		if tx.savepoints == tx.depth {
			if err != nil {
				tx.control("ROLLBACK TO command")
			}
			tx.control("RELEASE command")
			tx.savepoints--
		}
		tx.depth--
		if err != nil {
			tx.forget(committed, undo)
		}
	}()
	return fn(tx)
}

func (tx *Tx) control(statement string) {
	if tx.broken == nil {
		_, tx.broken = tx.exec(statement)
	}
}

// forget undoes what was changed in memory since the lists had these lengths.
func (tx *Tx) forget(committed, undo int) {
	for _, fn := range slices.Backward(tx.undo[undo:]) {
		fn()
	}
	tx.committed, tx.undo = tx.committed[:committed], tx.undo[:undo]
}

// noteFailure ends the batch on an error of the storage. SQLite may have rolled
// the transaction back, and later statements would then commit on their own.
func (tx *Tx) noteFailure(err error) {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok || tx.broken != nil {
		return
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_RANGE:
	default:
		tx.broken = err
	}
}
