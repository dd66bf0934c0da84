package intake

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"orderhub/internal/config"
)

// inbox is where the cluster sends the hub its messages. It is not the usual
// _INBOX, which other users of a cluster are commonly allowed to read.
const inbox = "_INBOX_orderhub"

// cluster is a NATS cluster that someone else runs.
type cluster struct {
	settings config.Intake
	log      *slog.Logger
	js       jetstream.JetStream
}

func (c *cluster) connect(context.Context) (jetstream.JetStream, error) {
	// While it is open, the connection looks for another server by itself, also among those that the settings do not name.
	if c.js != nil && !c.js.Conn().IsClosed() {
		return c.js, nil
	}
	options := []nats.Option{
		nats.Name("orderhub"), nats.CustomInboxPrefix(inbox), nats.Timeout(requestTimeout),
		nats.MaxReconnects(-1), nats.ReconnectWait(retryAfter), nats.ReconnectBufSize(-1), nats.PingInterval(5 * time.Second),
		// A missing permission shows only here. The request itself just times out.
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { c.log.Error("intake.url", "error", err) }),
	}
	if c.settings.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(c.settings.CredentialsFile))
	}
	conn, err := nats.Connect(c.settings.URL, options...)
	if err != nil {
		return nil, fmt.Errorf("connect to intake.url: %w", err)
	}
	if c.js, err = jetstream.New(conn, jetstream.WithDefaultTimeout(requestTimeout)); err != nil {
		conn.Close()
	}
	return c.js, err
}

func (c *cluster) check() error {
	if !c.js.Conn().IsConnected() {
		return errors.New("no server of intake.url can be reached")
	}
	return nil
}

func (c *cluster) limit(stream *jetstream.StreamConfig) { stream.Replicas = c.settings.Replicas }

func (c *cluster) close() {
	if c.js != nil {
		c.js.Conn().Close()
	}
}
