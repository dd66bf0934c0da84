package intake

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"orderhub/internal/broker"
	"orderhub/internal/party"
)

const (
	// maxStored keeps an app that has run wild from filling the disk under the database.
	maxStored = 4 << 30
	// spareRoom must be writable for the server to start.
	spareRoom = 1 << 20

	handshakeTimeout = 10 * time.Second
	maxSubscriptions = 1000
	// On a slow disk an answer takes its time, but it is never lost on the way.
	localTimeout = 15 * time.Second
)

var errDamaged = errors.New("the folder is damaged")

// embedded is a NATS server inside the hub, for INTAKE alone. After a failed
// write a server takes no more, so this one is restarted by itself.
type embedded struct {
	address    string
	dir        string
	tls        *tls.Config
	parties    *party.Registry
	reportLoss func(ctx context.Context, detail string) error
	log        *slog.Logger
	changed    chan struct{} // an app's settings or keys

	server *server.Server
	door   *door
	js     jetstream.JetStream
}

func newEmbedded(options Options, parties *party.Registry, reportLoss func(context.Context, string) error, log *slog.Logger) *embedded {
	e := &embedded{
		address: options.Listen, dir: options.Dir, tls: options.TLS, parties: parties, reportLoss: reportLoss, log: log,
		changed: make(chan struct{}, 1),
	}
	parties.Observe(func(*party.Party) {
		select {
		case e.changed <- struct{}{}:
		default:
		}
	})
	return e
}

func (e *embedded) connect(ctx context.Context) (jetstream.JetStream, error) {
	if e.server != nil && e.check() == nil {
		return e.js, nil
	}
	e.close()
	err := e.start(ctx)
	if errors.Is(err, errDamaged) {
		e.close()
		if err = e.setAside(ctx, err); err == nil {
			err = e.start(ctx)
		}
	}
	if err != nil {
		e.close()
		return nil, err
	}
	return e.js, nil
}

func (e *embedded) start(ctx context.Context) error {
	// A taken port and a full disk are ruled out first, so that neither passes for damage.
	address, err := freeAddress(e.address)
	if err != nil {
		return fatal{fmt.Errorf("intake.listen: %w", err)}
	}
	if err := e.prepareFolder(); errors.Is(err, syscall.ENOTDIR) {
		return errDamaged
	} else if err != nil {
		return fmt.Errorf("the queue's folder cannot be written: %w", err)
	}
	stored, err := os.ReadDir(filepath.Join(e.streamDir(), "msgs"))
	hadStream := err == nil && len(stored) > 0

	host, _, _ := net.SplitHostPort(e.address) // freeAddress has checked it
	e.door = newDoor(e.parties, e.log)
	e.server, err = broker.StartServer(&server.Options{
		ServerName: "orderhub", Host: host, Port: address.Port, TLSConfig: e.tls, TLSTimeout: handshakeTimeout.Seconds(),
		CustomClientAuthentication: e.door, AuthTimeout: handshakeTimeout.Seconds(), MaxSubs: maxSubscriptions,
		StoreDir: e.dir, SyncAlways: true, JetStreamMaxStore: 2 * maxStored, JetStreamMaxMemory: math.MaxInt32,
	}, e.log)
	if err != nil {
		return err
	}
	e.address = net.JoinHostPort(host, fmt.Sprint(address.Port)) // a port that the system chose is kept over restarts
	if err := e.door.open(e.server, e.changed); err != nil {
		return err
	}
	conn, err := nats.Connect("", nats.InProcessServer(e.server), nats.Token(e.door.hubToken), nats.Timeout(localTimeout), nats.NoReconnect())
	if err != nil {
		return err
	}
	if e.js, err = jetstream.New(conn, jetstream.WithDefaultTimeout(localTimeout)); err != nil {
		conn.Close()
		return err
	}

	// The server passes over a stream that it cannot load, and a new one would be written over it.
	if _, err := e.js.Stream(ctx, streamName); hadStream && errors.Is(err, jetstream.ErrStreamNotFound) {
		return errDamaged
	}
	e.log.Info("the queue entrance is open", "address", e.address, "tls", e.tls != nil)
	return nil
}

func freeAddress(address string) (*net.TCPAddr, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	free, _ := listener.Addr().(*net.TCPAddr)
	return free, listener.Close()
}

func (e *embedded) streamDir() string {
	return filepath.Join(e.dir, server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams", streamName)
}

// prepareFolder makes the folder its owner's alone, as messages name customers, and shows that the disk takes writes.
func (e *embedded) prepareFolder() error {
	if err := cmp.Or(os.MkdirAll(filepath.Dir(e.streamDir()), 0o700), os.Chmod(e.dir, 0o700)); err != nil { //nolint:gosec // a folder needs its x
		return err
	}
	probe, err := os.Create(filepath.Join(e.dir, "probe"))
	if err != nil {
		return err
	}
	_, err = probe.Write(make([]byte, spareRoom))
	return cmp.Or(err, probe.Sync(), probe.Close(), os.Remove(probe.Name()))
}

// setAside keeps a damaged folder for whoever wants to look for orders in it.
func (e *embedded) setAside(ctx context.Context, cause error) error {
	aside := e.dir + "-damaged-" + time.Now().UTC().Format("20060102-150405.000")
	// The alert comes first, so that nothing is set aside without one.
	if err := e.reportLoss(ctx, fmt.Sprintf("%v, and is kept as %s", cause, aside)); err != nil {
		return err
	}
	e.log.Error("the queue's folder is damaged, and is set aside", "as", aside)
	return os.Rename(e.dir, aside)
}

func (e *embedded) check() error {
	if health := e.server.Healthz(nil); health.Error != "" {
		return fmt.Errorf("the queue's server has failed: %s", health.Error)
	}
	if !e.server.JetStreamEnabled() || !e.js.Conn().IsConnected() {
		return errors.New("the queue's server has stopped")
	}
	// A server goes on writing to files that have been deleted.
	if _, err := os.Stat(e.streamDir()); err != nil {
		return fmt.Errorf("the queue's folder is gone: %w", err)
	}
	return nil
}

func (*embedded) limit(stream *jetstream.StreamConfig) { stream.MaxBytes = maxStored }

func (e *embedded) close() {
	if e.js != nil {
		e.js.Conn().Close()
	}
	if e.server != nil {
		broker.StopServer(e.server)
		e.door.close()
	}
	e.server, e.door, e.js = nil, nil, nil
}
