package intake

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"orderhub/internal/db"
)

const (
	// batchSize is how many messages share a commit at most. Calls over HTTP get their turn between batches.
	batchSize = 128
	readAhead = 2 << 20 // bytes

	lookEvery   = time.Second
	lookAtMost  = 50 * time.Millisecond
	stalledFor  = 3 * time.Second
	forgetAfter = time.Minute // how long a consumer outlives its reading
)

// read handles messages from the position on, until something fails. Nothing
// that it had fetched outlives it, so no message can overtake one that failed.
func (s *Service) read(ctx context.Context, js jetstream.JetStream) error {
	if err := s.host.check(); err != nil {
		return err
	}
	stream, err := s.claim(ctx, js)
	if err != nil {
		return err
	}
	if err := s.locate(ctx, stream); err != nil {
		return err
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	messages := make(chan *message, batchSize)
	fetching, err := s.fetch(ctx, stream, messages, fail)
	if err != nil {
		return fmt.Errorf("read the stream %s: %w", streamName, err)
	}
	defer fetching.Stop()
	sightings, identity := make(chan sighting), s.position.Stream
	watching.Go(func() { fail(s.watch(ctx, stream, identity, sightings)) })
	return s.follow(ctx, messages, sightings)
}

// fetch parses the messages after the position, beside the writer and ahead of it.
func (s *Service) fetch(ctx context.Context, stream jetstream.Stream, to chan<- *message, fail func(error)) (jetstream.ConsumeContext, error) {
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: s.position.Seq + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: forgetAfter,
	})
	if err != nil {
		return nil, err
	}
	var delivered uint64
	return consumer.Consume(func(msg jetstream.Msg) {
		meta, err := msg.Metadata()
		if err != nil || meta.Sequence.Consumer != delivered+1 {
			fail(errors.Join(errors.New("a message was lost on its way from the stream"), err))
			return
		}
		delivered++
		m := parse(s.orders.Currency(), msg.Subject(), msg.Data())
		m.seq, m.waiting, m.storedAt = meta.Sequence.Stream, meta.NumPending, meta.Timestamp
		select {
		case to <- m:
		case <-ctx.Done():
		}
	}, jetstream.PullMaxBytes(readAhead), jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { fail(err) }))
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
