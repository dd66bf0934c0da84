package hub

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"orderhub/internal/config"
	"orderhub/web"
)

// listen opens the HTTP port. Each timeout is there so that a slow or silent client cannot hold a connection.
func (h *Hub) listen(context.Context) error {
	stopping, beginStop := context.WithCancel(context.Background())
	h.Stopping = stopping
	server := &http.Server{
		Handler:           h.Routes(),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       20 * time.Second,
		WriteTimeout:      web.WriteTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		TLSConfig:         h.tlsConfig(),
		ErrorLog:          slog.NewLogLogger(h.Log.Handler(), slog.LevelWarn),
	}
	h.onStop(func(ctx context.Context) error {
		beginStop()
		// Half the time is left for the pushes under way.
		ctx, done := context.WithTimeout(ctx, stopWithin/2)
		defer done()
		if server.Shutdown(ctx) != nil {
			return server.Close()
		}
		return nil
	})

	listener, err := net.Listen("tcp", h.Config.Listen)
	if err != nil {
		return fmt.Errorf("listen: %w", err)
	}
	h.URL = localURL(listener.Addr().String(), h.Config.TLS)
	serve := server.Serve
	if server.TLSConfig != nil {
		serve = func(l net.Listener) error { return server.ServeTLS(l, "", "") }
	}
	go func() {
		if err := serve(listener); !errors.Is(err, http.ErrServerClosed) {
			h.failed <- err
		}
	}()
	return nil
}

// localURL is how this machine reaches a hub that listens on address.
func localURL(address string, certificate config.TLS) string {
	if host, port, err := net.SplitHostPort(address); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	if certificate.CertFile != "" {
		return "https://" + address
	}
	return "http://" + address
}

// tlsConfig is nil without a certificate. It reads the files again each minute,
// so that a renewed certificate needs no restart.
func (h *Hub) tlsConfig() *tls.Config {
	files := h.Config.TLS
	if files.CertFile == "" {
		return nil
	}
	var (
		mu      sync.Mutex
		current *tls.Certificate
		readAt  time.Time
	)
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if current != nil && time.Since(readAt) < time.Minute {
			return current, nil
		}
		readAt = time.Now()
		fresh, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile)
		switch {
		case err == nil:
			current = &fresh
		case current == nil:
			return nil, err
		default:
			h.Log.Warn("the certificate cannot be read; the last one stays in use", "error", err)
		}
		return current, nil
	}}
}
