package db

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	queueSize = 1024
	batchSize = 256
	// Background work gets only a part of the queue, so that a flood of it cannot turn callers away.
	backgroundSize = queueSize / 4
	probeEvery     = 500 * time.Millisecond
)

// ErrUnavailable marks every failure that is the database's and not the
// command's. Nothing was changed, and the same command may work later.
var ErrUnavailable = errors.New("the database is unavailable")

var (
	// ErrBusy means that the writer's queue is full.
	ErrBusy = fmt.Errorf("%w: too many changes are waiting", ErrUnavailable)
	// ErrClosed means that the program is stopping.
	ErrClosed = fmt.Errorf("%w: it is closing", ErrUnavailable)
)

type command struct {
	run        func(*Tx) error
	done       chan error
	background bool
}

// Write runs fn in the writer's transaction and returns once its changes are
// on disk, or undone because it failed. fn must not use the network or call
// the DB. If the queue is full, Write gives ErrBusy at once.
func (d *DB) Write(fn func(*Tx) error) error {
	return <-d.enqueue(fn, func(c command) error {
		select {
		case d.commands <- c:
			return nil
		default:
			return ErrBusy
		}
	})
}

// Submit is Write for background work: it waits for a place in the queue, and
// returns without waiting for the commit, whose outcome the channel gives.
// Commands run in the order submitted.
func (d *DB) Submit(ctx context.Context, fn func(*Tx) error) <-chan error {
	return d.enqueue(fn, func(c command) error {
		select {
		case d.background <- struct{}{}:
			c.background = true
		case <-ctx.Done():
			return ctx.Err()
		}
		select {
		case d.commands <- c:
			return nil
		case <-ctx.Done():
			<-d.background
			return ctx.Err()
		}
	})
}

// taken frees the place of a command that has left the queue.
func (d *DB) taken(c command) command {
	if c.background {
		<-d.background
	}
	return c
}

func (d *DB) enqueue(fn func(*Tx) error, send func(command) error) <-chan error {
	c := command{run: fn, done: make(chan error, 1)}
	d.closing.RLock()
	defer d.closing.RUnlock()
	if d.closed {
		c.done <- ErrClosed
	} else if err := send(c); err != nil {
		c.done <- err
	}
	return c.done
}

// Err says why nothing can be written just now, or is nil.
func (d *DB) Err() error {
	if failure := d.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// ObserveCommits has fn told of each batch's size and duration.
func (d *DB) ObserveCommits(fn func(commands int, took time.Duration)) { d.onCommit.Store(&fn) }

// ObserveRecovery has fn called when writing works again, before the next command runs.
func (d *DB) ObserveRecovery(fn func()) { d.onReturn.Store(&fn) }

func (d *DB) write() {
	defer close(d.stopped)
	var probe <-chan time.Time
	batch := make([]command, 0, batchSize)
	for {
		if probe == nil && d.Err() != nil {
			probe = time.After(probeEvery)
		}
		select {
		case <-probe:
			probe = nil
			d.probe()
		case first, open := <-d.commands:
			if !open {
				return
			}
			batch = append(batch[:0], d.taken(first))
			if err := d.Err(); err != nil {
				first.done <- err
				continue
			}
			for len(batch) < batchSize && len(d.commands) > 0 {
				batch = append(batch, d.taken(<-d.commands))
			}
			if err := d.commit(batch); err != nil {
				d.log.Error("the database cannot be written; changes are refused until it can", "error", err)
			}
			clear(batch)
		}
	}
}

// commit runs a batch, answers each of its commands, and keeps Err up to date.
func (d *DB) commit(batch []command) (failure error) {
	began := time.Now()
	results := make([]error, len(batch))
	tx := &Tx{Reader: d.writer}
	tx.control("BEGIN IMMEDIATE")
	for i, c := range batch {
		if tx.broken != nil {
			break
		}
		tx.Now = time.Now().UTC().Truncate(time.Millisecond)
		results[i] = tx.Attempt(c.run)
	}
	tx.control("COMMIT")

	if tx.broken != nil {
		_, _ = tx.exec("ROLLBACK") // fails where SQLite has rolled back already
		tx.forget(0, 0)
		unavailable := fmt.Errorf("%w: %w", ErrUnavailable, tx.broken)
		d.failure.Store(&unavailable)
		for _, c := range batch {
			c.done <- unavailable
		}
		return tx.broken
	}
	d.failure.Store(nil)
	for _, fn := range tx.committed {
		fn()
	}
	for i, c := range batch {
		c.done <- results[i]
	}
	if observe := d.onCommit.Load(); observe != nil {
		(*observe)(len(batch), time.Since(began))
	}
	return nil
}

// probe tries a write far larger than an order's, so that a few free blocks do
// not pass for a recovery.
func (d *DB) probe() {
	try := func(statement string) error {
		run := func(tx *Tx) error { return tx.Exec(statement) }
		return d.commit([]command{{run: run, done: make(chan error, 1)}})
	}
	_, _ = d.writer.exec("PRAGMA wal_checkpoint(PASSIVE)") // may free the log; the write below decides
	if try("INSERT OR REPLACE INTO meta VALUES ('probe', hex(randomblob(512 * 1024)))") == nil &&
		try("DELETE FROM meta WHERE key = 'probe'") == nil {
		d.log.Info("the database can be written again")
		if observe := d.onReturn.Load(); observe != nil {
			(*observe)()
		}
	}
}
