// Package broker runs the embedded JetStream server that hands out the work.
// Its streams live in memory and hold references to rows, so losing them loses nothing.
package broker

import (
	"context"
	"fmt"
	"hash/crc32"
	"log/slog"
	"math"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	timerStream = "TIMERS"

	// Each acknowledgement visits every consumer of its stream, so the queues are spread over several.
	workStreams = 32

	// A message stays with its taker until it is acknowledged or put back.
	// The taker is in this process, so there is no crash to time out on.
	ackWait = 30 * 24 * time.Hour
)

// Broker is the running server and the one connection to it.
type Broker struct {
	server *server.Server
	conn   *nats.Conn
	js     jetstream.JetStream
	log    *slog.Logger

	mu        sync.Mutex
	consuming []jetstream.ConsumeContext
}

// Start runs a server that opens no port. dir is scratch space, which JetStream insists on.
func Start(ctx context.Context, dir string, log *slog.Logger) (*Broker, error) {
	if err := os.RemoveAll(dir); err != nil {
		return nil, fmt.Errorf("clear the broker's scratch folder: %w", err)
	}
	s, err := StartServer(&server.Options{
		DontListen:         true,
		StoreDir:           dir,
		JetStreamMaxMemory: math.MaxInt32,
		JetStreamMaxStore:  1 << 20,
		// A start publishes all waiting work at once, and none may be dropped.
		StreamMaxBufferedMsgs: math.MaxInt32,
		StreamMaxBufferedSize: math.MaxInt32,
		MaxPending:            math.MaxInt32,
		WriteDeadline:         time.Hour,
		MaxPingsOut:           math.MaxInt32,
	}, log)
	if err != nil {
		return nil, err
	}
	b := &Broker{server: s, log: log}
	if err := b.connect(ctx); err != nil {
		b.Close()
		return nil, fmt.Errorf("set up the broker: %w", err)
	}
	return b, nil
}

func (b *Broker) connect(ctx context.Context) (err error) {
	b.conn, err = nats.Connect("", nats.InProcessServer(b.server), nats.Timeout(startTimeout), nats.MaxReconnects(-1),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			b.log.Error("broker connection", "error", err)
		}))
	if err != nil {
		return err
	}
	if b.js, err = jetstream.New(b.conn, jetstream.WithDefaultTimeout(startTimeout)); err != nil {
		return err
	}
	// Apart from the work, because each schedule that is set or fires visits every consumer of its stream too.
	streams := []jetstream.StreamConfig{{Name: timerStream, Subjects: []string{"timer.>", "expiry.>", "due.>"}, AllowMsgSchedules: true}}
	for i := range workStreams {
		name := workStream(i)
		streams = append(streams, jetstream.StreamConfig{Name: name, Subjects: []string{name + ".>"}})
	}
	for _, stream := range streams {
		stream.Storage, stream.Retention, stream.MaxConsumers = jetstream.MemoryStorage, jetstream.WorkQueuePolicy, math.MaxInt32
		if _, err := b.js.CreateStream(ctx, stream); err != nil {
			return err
		}
	}
	return nil
}

// Close stops the server.
func (b *Broker) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, c := range b.consuming {
		c.Stop() // each has a goroutine that would outlive the connection
	}
	if b.conn != nil {
		b.conn.Close()
	}
	StopServer(b.server)
}

func workStream(i int) string { return "work" + strconv.Itoa(i) }

func streamOf(queue string) string {
	return workStream(int(crc32.ChecksumIEEE([]byte(queue)) % workStreams))
}

// Publish adds a message to a queue, on its order's subject. It does not wait for
// the server: what is lost on the way is still in the database, and is published again.
func (b *Broker) Publish(queue, order string, data []byte) {
	b.publish(&nats.Msg{Subject: streamOf(queue) + "." + queue + "." + order, Data: data})
}

func (b *Broker) publish(msg *nats.Msg) {
	if err := b.conn.PublishMsg(msg); err != nil {
		b.log.Warn("publish", "subject", msg.Subject, "error", err)
	}
}

// Consume hands take every message of a queue, one at a time,
// until the broker closes. take must not block.
func (b *Broker) Consume(ctx context.Context, queue string, take func(jetstream.Msg)) error {
	stream := streamOf(queue)
	return b.consume(ctx, stream, stream+"."+queue, math.MaxInt32, take)
}

func (b *Broker) consume(ctx context.Context, stream, prefix string, pending int, take func(jetstream.Msg)) error {
	consumer, err := b.js.CreateOrUpdatePushConsumer(ctx, stream, jetstream.ConsumerConfig{
		Durable:        strings.ReplaceAll(prefix, ".", "="),
		FilterSubject:  prefix + ".*",
		DeliverSubject: "deliver." + prefix,
		AckPolicy:      jetstream.AckExplicitPolicy,
		AckWait:        ackWait,
		MaxAckPending:  pending,
	})
	var consuming jetstream.ConsumeContext
	if err == nil {
		consuming, err = consumer.Consume(take)
	}
	if err != nil {
		return fmt.Errorf("consume %s: %w", prefix, err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.consuming = append(b.consuming, consuming)
	return nil
}
