package intake

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"orderhub/internal/problem"
)

const (
	streamName = "INTAKE"
	subjects   = "orders.*.*"

	keepFor = 3 * 24 * time.Hour
	// Senders choose Nats-Msg-Id, and a clash is acknowledged but not stored. This is the shortest window there is.
	duplicateWindow = 100 * time.Millisecond
	// headerRoom is for a message's headers, some of which the server adds.
	headerRoom = 4 << 10

	// In the stream's metadata: whose it is, and what tells it from an earlier stream of the same name.
	ownerKey    = "orderhub.database"
	identityKey = "orderhub.stream"

	requestTimeout = 3 * time.Second
)

// claim returns INTAKE, after creating it or putting its settings right, unless it is another database's.
func (s *Service) claim(ctx context.Context, js jetstream.JetStream) (jetstream.Stream, error) {
	stream, err := js.Stream(ctx, streamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		// On a busy disk or cluster this takes longer than a question does.
		ctx, done := context.WithTimeout(ctx, 3*requestTimeout)
		defer done()
		if stream, err = js.CreateStream(ctx, s.shape(jetstream.StreamConfig{Name: streamName, MaxAge: keepFor})); err != nil {
			return nil, fmt.Errorf("create the stream %s: %w", streamName, err)
		}
		return stream, nil
	}
	if err != nil {
		return nil, fmt.Errorf("look up the stream %s: %w", streamName, err)
	}

	found := stream.CachedInfo().Config
	if owner := found.Metadata[ownerKey]; owner != "" && owner != s.database {
		return nil, fatal{fmt.Errorf("intake: the stream %s belongs to another database (%s; this one is %s), and two would each make its orders: "+
			"use that database or a backup of it, or see \"Whose queue it is\" in docs/queue.md", streamName, owner, s.database)}
	}
	if wanted := s.shape(found); !reflect.DeepEqual(wanted, found) {
		if stream, err = js.UpdateStream(ctx, wanted); err != nil {
			return nil, fmt.Errorf("give the stream %s the settings that keep orders safe: %w", streamName, err)
		}
	}
	return stream, nil
}

// shape sets all that the promise of a publish ack rests on, and leaves the rest to the cluster's operator.
func (s *Service) shape(c jetstream.StreamConfig) jetstream.StreamConfig {
	c.Subjects = []string{subjects}
	c.Storage, c.PersistMode, c.NoAck = jetstream.FileStorage, jetstream.DefaultPersistMode, false
	// A full stream refuses new messages, and drops none that it has acknowledged.
	c.Retention, c.Discard, c.MaxMsgsPerSubject = jetstream.LimitsPolicy, jetstream.DiscardNew, -1
	if c.MaxAge != 0 {
		c.MaxAge = max(c.MaxAge, keepFor)
	}
	c.Duplicates, c.MaxMsgSize = duplicateWindow, problem.MaxBody+headerRoom
	// Senders choose the headers, and these would let one remove messages.
	c.AllowRollup, c.AllowMsgTTL, c.AllowMsgSchedules = false, false, false
	// Only the leader knows for sure that a message is missing.
	c.AllowDirect = false

	metadata := map[string]string{}
	maps.Copy(metadata, c.Metadata)
	metadata[ownerKey], metadata[identityKey] = s.database, cmp.Or(metadata[identityKey], rand.Text())
	c.Metadata = metadata
	s.host.limit(&c)
	return c
}

// inspect returns the stream's state as its leader has it. Without a leader, a replica answers with what may be stale.
func inspect(ctx context.Context, stream jetstream.Stream) (*jetstream.StreamInfo, error) {
	info, err := stream.Info(ctx)
	switch {
	case err != nil:
		return nil, fmt.Errorf("look at the stream %s: %w", streamName, err)
	case info.Cluster != nil && info.Cluster.Leader == "" && info.Config.Replicas > 1:
		return nil, fmt.Errorf("the stream %s has no leader", streamName)
	}
	return info, nil
}
