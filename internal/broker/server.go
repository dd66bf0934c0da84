package broker

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const startTimeout = 30 * time.Second

// StartServer runs a NATS server with JetStream inside this process.
func StartServer(options *server.Options, log *slog.Logger) (*server.Server, error) {
	options.JetStream, options.NoSigs, options.DisableJetStreamBanner = true, true, true
	s, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("configure the broker: %w", err)
	}
	logger := serverLog{log: log.With("part", "broker"), fatal: make(chan error, 1)}
	s.SetLogger(logger, false, false)
	s.Start()

	for deadline := time.Now().Add(startTimeout); err == nil; {
		select {
		case err = <-logger.fatal:
		default:
			if s.ReadyForConnections(50*time.Millisecond) && s.JetStreamEnabled() {
				return s, nil
			}
			if time.Now().After(deadline) {
				err = errors.New("it did not become ready")
			}
		}
	}
	StopServer(s)
	return nil, fmt.Errorf("start the broker: %w", err)
}

// StopServer returns once s has stopped.
func StopServer(s *server.Server) {
	s.Shutdown()
	s.WaitForShutdown()
}

// serverLog passes on what the server has to say. A failed start shows only here.
type serverLog struct {
	log   *slog.Logger
	fatal chan error
}

func (l serverLog) Fatalf(format string, v ...any) {
	l.Errorf(format, v...)
	select {
	case l.fatal <- fmt.Errorf(format, v...):
	default:
	}
}

func (l serverLog) Errorf(format string, v ...any)  { l.log.Error(fmt.Sprintf(format, v...)) }
func (l serverLog) Warnf(format string, v ...any)   { l.log.Warn(fmt.Sprintf(format, v...)) }
func (l serverLog) Noticef(format string, v ...any) { l.log.Debug(fmt.Sprintf(format, v...)) }
func (serverLog) Debugf(string, ...any)             {}
func (serverLog) Tracef(string, ...any)             {}
