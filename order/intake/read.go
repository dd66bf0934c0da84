package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"orderhub/internal/db"
)

const (
	// batchSize is how many messages share a commit at most. Calls over HTTP get their turn between batches.
	batchSize = 128

	lookEvery  = time.Second
	lookAtMost = 50 * time.Millisecond
	stalledFor = 3 * time.Second
)

// read handles messages from the position on, until something fails. Nothing
// that it had fetched outlives it, so no message can overtake one that failed.
func (s *Service) read(ctx context.Context, js jetstream.JetStream) error {
	claimed, err := s.claim(ctx, js)
	if errors.Is(err, nats.ErrReconnectBufExceeded) { // the client's word for having no connection
		return cmp.Or(s.host.check(), err)
	}
	if err != nil {
		return err
	}
	stream := source{Stream: claimed, conn: js.Conn(), timeout: js.Options().DefaultTimeout}
	if err := s.locate(ctx, stream); err != nil {
		return err
	}
	var helping sync.WaitGroup
	defer helping.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	messages, sightings, at := make(chan *message, batchSize), make(chan sighting), s.position
	helping.Go(func() { fail(fmt.Errorf("read the stream %s: %w", streamName, s.fetch(ctx, stream, at.Seq, messages))) })
	helping.Go(func() { fail(s.watch(ctx, stream, at.Stream, sightings)) })
	return s.follow(ctx, messages, sightings)
}

// watch tells where the stream ends: every second, and when a deadline waits to know.
func (s *Service) watch(ctx context.Context, stream jetstream.Stream, identity string, to chan<- sighting) error {
	var last uint64
	for {
		at := time.Now()
		if err := s.host.check(); err != nil {
			return err
		}
		info, err := inspect(ctx, stream)
		if err != nil {
			return err
		}
		if c := info.Config; c.Metadata[identityKey] != identity || c.Metadata[ownerKey] != s.database || info.State.LastSeq < last {
			return fmt.Errorf("the stream %s has been replaced, or has gone back", streamName)
		}
		last = info.State.LastSeq
		select {
		case to <- sighting{at: at, last: last}:
		case <-ctx.Done():
			return nil
		}
		select {
		case <-time.After(lookEvery):
		case <-s.progress.asked:
			time.Sleep(lookAtMost)
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *Service) follow(ctx context.Context, messages <-chan *message, sightings <-chan sighting) error {
	// The entrance works once it has handled a message, or has none to handle.
	working := sync.OnceValue(func() error { return s.working(ctx) })
	var movedAt time.Time
	batch := make([]*message, 0, batchSize)
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)

		case first := <-messages:
			batch = append(batch[:0], first)
			for len(batch) < batchSize && len(messages) > 0 {
				batch = append(batch, <-messages)
			}
			if err := s.commit(ctx, batch); err != nil {
				return err
			}
			if err := working(); err != nil {
				return err
			}
			s.progress.reached(s.position)
			movedAt = time.Now()

		case seen := <-sightings:
			if seen.last <= s.position.Seq {
				if err := working(); err != nil {
					return err
				}
			}
			short := s.progress.saw(seen)
			if !short.IsZero() && len(messages) == 0 && min(time.Since(short), time.Since(movedAt)) > stalledFor {
				return fmt.Errorf("message %d of %s does not arrive", s.position.Seq+1, streamName)
			}
		}
	}
}

// commit handles a batch in one transaction. If one message fails it, those before that one still get through.
func (s *Service) commit(ctx context.Context, batch []*message) error {
	seq, last := s.position.Seq, batch[len(batch)-1]
	if batch[0].seq <= seq {
		return fmt.Errorf("message %d of %s came again", batch[0].seq, streamName)
	}
	to := position{Stream: s.position.Stream, Seq: last.seq, StoredAt: last.storedAt, Known: max(s.position.Known, last.seq+last.waiting)}
	err := s.advance(ctx, to, func(tx *db.Tx) error {
		for _, m := range batch {
			if m.seq > seq+1 {
				if err := s.alerts.Gap(tx, missing(seq+1, m.seq-1)); err != nil {
					return err
				}
			}
			if err := s.handle(tx, m); err != nil {
				return fmt.Errorf("handle message %d of %s, for order %s: %w", m.seq, streamName, m.order, err)
			}
			seq = m.seq
		}
		return nil
	})
	if err == nil || len(batch) == 1 || errors.Is(err, db.ErrUnavailable) {
		return err
	}
	for i := range batch {
		if err := s.commit(ctx, batch[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}
