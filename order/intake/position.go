package intake

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"orderhub/internal/db"
)

const positionKey = "intake_position"

// position is how far INTAKE has been handled. The database keeps it, and not a
// JetStream consumer, so that it commits with the orders and is restored with them.
type position struct {
	Stream string `json:"stream"`
	Seq    uint64 `json:"seq"`
	// StoredAt is the time of the last message handled, which tells it from a later one with its sequence.
	StoredAt time.Time `json:"stored_at"`
	// Known is the highest sequence that the stream is known to have had.
	Known uint64 `json:"known"`
}

func readPosition(r *db.Reader) (p position, err error) {
	text, err := r.Meta(positionKey)
	if err != nil || text == "" {
		return p, err
	}
	return p, json.Unmarshal([]byte(text), &p)
}

// advance commits work together with the position that follows it.
func (s *Service) advance(ctx context.Context, to position, work func(*db.Tx) error) error {
	text, err := json.Marshal(to)
	if err != nil {
		return err
	}
	err = s.write(ctx, func(tx *db.Tx) error {
		if err := work(tx); err != nil {
			return err
		}
		return tx.SetMeta(positionKey, string(text))
	})
	if err == nil {
		s.position = to
	}
	return err
}

// skipTo moves the position without handling a message. loss is why that needs an alert, or "".
func (s *Service) skipTo(ctx context.Context, to position, loss string) error {
	return s.advance(ctx, to, func(tx *db.Tx) error {
		if loss == "" {
			return nil
		}
		return s.alerts.Gap(tx, loss)
	})
}

func missing(first, last uint64) string {
	return fmt.Sprintf("messages %d to %d of %s were gone before they were read", first, last, streamName)
}

// locate holds the position against the stream, which may have been replaced,
// cut short or aged out since it was last read.
func (s *Service) locate(ctx context.Context, stream source) error {
	info, err := inspect(ctx, stream)
	if err != nil {
		return err
	}
	last := info.State.LastSeq
	if identity := info.Config.Metadata[identityKey]; identity != s.position.Stream {
		var loss string
		if s.position.Stream != "" {
			loss = fmt.Sprintf("%s is a new stream; what the old one held after message %d was not read", streamName, s.position.Seq)
		}
		err = s.skipTo(ctx, position{Stream: identity}, loss)
	} else {
		err = s.followRewind(ctx, stream, last)
	}
	if err != nil {
		return err
	}

	at := s.position
	next, err := stream.firstFrom(ctx, at.Seq+1)
	if err != nil {
		return err
	}
	oldest := time.Now()
	if next != nil {
		oldest = next.Time
		if last > at.Known { // so that their loss shows, even if none of them can be handled now
			at.Known = last
			err = s.skipTo(ctx, at, "")
		}
	} else if last > at.Seq {
		// No later message will come to show this gap, and deadlines would wait for ever.
		loss := missing(at.Seq+1, last)
		at.Seq, at.Known = last, last
		err = s.skipTo(ctx, at, loss)
	}
	s.progress.begin(s.position.Seq, last, oldest)
	return err
}

// followRewind finds the position again in a stream that has lost its end, and may have used those sequences anew.
func (s *Service) followRewind(ctx context.Context, stream source, last uint64) error {
	at := s.position
	// The messages that were handled come first, so the last of them is found by halving.
	handled, unread := uint64(0), min(at.Seq, last)+1
	for probe := unread - 1; probe > handled; probe = handled + (unread-handled)/2 {
		m, err := stream.firstFrom(ctx, probe)
		switch {
		case err != nil:
			return err
		case m != nil && m.Sequence <= at.Seq && m.Time.After(at.StoredAt):
			unread = probe
		default:
			handled = probe
		}
	}
	if handled == at.Seq && last >= at.Known {
		return nil
	}
	loss := fmt.Sprintf("%s went back: it had reached message %d, of which %d were read, and has lost its end", streamName, at.Known, at.Seq)
	at.Seq, at.Known = handled, handled
	return s.skipTo(ctx, at, loss)
}
