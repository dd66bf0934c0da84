package hubtest

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Queue is an app's connection to the queue entrance. It reconnects by itself.
type Queue struct {
	jetstream.JetStream
	App string
	t   testing.TB
}

// QueueURL is the address of a hub that has the setting "intake.listen: "+FreeAddress(t).
func (hq *HQ) QueueURL() string { return "nats://" + strings.TrimSpace(hq.settings["intake.listen"]) }

// Queue connects an app to its hub's embedded queue entrance.
func (p *Party) Queue(options ...nats.Option) *Queue {
	p.hq.T.Helper()
	return DialQueue(p.hq.T, p.hq.QueueURL(), p.ID, append(options, nats.UserInfo(p.ID, p.Token))...)
}

// DialQueue connects to any queue entrance, until the test ends.
func DialQueue(t testing.TB, url, app string, options ...nats.Option) *Queue {
	t.Helper()
	conn := Must(nats.Connect(url, append([]nats.Option{
		nats.Timeout(patience), nats.MaxReconnects(-1), nats.ReconnectWait(50 * time.Millisecond), nats.ReconnectBufSize(-1),
	}, options...)...))(t)
	t.Cleanup(conn.Close)
	return &Queue{JetStream: Must(jetstream.New(conn))(t), App: app, t: t}
}

// Envelope is the message for an operation, which is create, pay or cancel.
func Envelope[T any](op string, data T) string {
	text, err := json.Marshal(struct {
		Op   string `json:"op"`
		Data T      `json:"data"`
	}{op, data})
	if err != nil {
		panic(err)
	}
	return string(text)
}

// Send publishes a message about an order until it is acknowledged, as an app
// must. Any goroutine may call it. It reports false if it has failed the test.
func (q *Queue) Send(order, message string) bool {
	q.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * pollEvery) {
		ctx, done := context.WithTimeout(q.t.Context(), 2*time.Second)
		_, err := q.Publish(ctx, "orders."+q.App+"."+order, []byte(message))
		done()
		if err == nil {
			return true
		}
		if time.Now().After(deadline) || q.t.Context().Err() != nil {
			q.t.Errorf("publish for order %s: %v", order, err)
			return false
		}
	}
}

// Create publishes a Tea.
func (q *Queue) Create(id, store string) bool { return q.Send(id, Envelope("create", Tea(id, store))) }

// Pay publishes the payment of a Tea.
func (q *Queue) Pay(id string) bool { return q.Send(id, Envelope("pay", PaymentFor(id))) }

// QueueExample returns the first code block of a language in docs/queue.md.
func QueueExample(t testing.TB, language string) string {
	t.Helper()
	page := Must(os.ReadFile(filepath.Join(Root(), "docs", "queue.md")))(t)
	_, block, _ := strings.Cut(string(page), "```"+language+"\n")
	block, _, _ = strings.Cut(block, "```")
	return block
}
