package intake

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Messages are asked for with plain requests, because senders choose the headers and
// the jetstream package acts on them: it takes an empty message with a Status header
// for the server's own word, and fails on headers that it cannot read. Either would stop the reading for good.

// forgetAfter is how long a consumer outlives its reading.
const forgetAfter = time.Minute

// fetch parses the messages after a sequence, beside the writer and ahead of it, until something fails.
func (s *Service) fetch(ctx context.Context, from source, after uint64, to chan<- *message) error {
	consumer, err := from.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: forgetAfter,
	})
	if err != nil {
		return err
	}
	arrivals := make(chan *nats.Msg, batchSize+1) // and one word from the server
	replies, err := from.conn.ChanSubscribe(from.conn.NewInbox(), arrivals)
	if err != nil {
		return err
	}
	defer func() { _ = replies.Unsubscribe() }() // fails only once the connection has closed

	next := fmt.Sprintf(server.JSApiRequestNextT, streamName, consumer.CachedInfo().Name)
	for delivered := uint64(0); ; delivered++ {
		if delivered%batchSize == 0 {
			if err := from.conn.PublishRequest(next, replies.Subject, []byte(strconv.Itoa(batchSize))); err != nil {
				return err
			}
		}
		select {
		case msg := <-arrivals:
			m, err := s.receive(msg, delivered+1)
			if err != nil {
				return err
			}
			select {
			case to <- m:
			case <-ctx.Done():
				return ctx.Err()
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// receive parses what should be a consumer's nth delivery.
func (s *Service) receive(msg *nats.Msg, nth uint64) (*message, error) {
	meta, err := msg.Metadata()
	switch {
	case err != nil:
		return nil, fmt.Errorf("the server says %s %s", msg.Header.Get("Status"), msg.Header.Get("Description"))
	case meta.Sequence.Consumer != nth:
		return nil, errors.New("a message was lost on its way")
	}
	m := parse(s.orders.Currency(), msg.Subject, msg.Data)
	m.seq, m.waiting, m.storedAt = meta.Sequence.Stream, meta.NumPending, meta.Timestamp
	return m, nil
}

// source is INTAKE, and the connection to it.
type source struct {
	jetstream.Stream
	conn    *nats.Conn
	timeout time.Duration
}

// firstFrom returns the first message at or after a sequence, or nil.
func (from source) firstFrom(ctx context.Context, seq uint64) (*server.StoredMsg, error) {
	ctx, done := context.WithTimeout(ctx, from.timeout)
	defer done()
	var answer server.JSApiMsgGetResponse
	reply, err := from.conn.RequestWithContext(ctx, fmt.Sprintf(server.JSApiMsgGetT, streamName),
		fmt.Appendf(nil, `{"seq": %d, "next_by_subj": %q}`, seq, subjects))
	if err == nil {
		err = json.Unmarshal(reply.Data, &answer)
	}
	if err == nil && answer.Error != nil && !server.IsNatsErr(answer.Error, server.JSNoMessageFoundErr) {
		err = answer.Error
	}
	if err != nil {
		return nil, fmt.Errorf("read message %d of %s: %w", seq, streamName, err)
	}
	return answer.Message, nil
}
