// Package demo runs a throwaway hub with a simulated app and stores, which use
// the real HTTP API, and tells in plain words what happens.
package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	"orderhub/internal/client"
	"orderhub/internal/config"
	"orderhub/internal/hub"
)

// Command is `orderhub demo`.
type Command struct {
	Listen string `env:"ORDERHUB_LISTEN" placeholder:"HOST:PORT" help:"Where to listen: by default 127.0.0.1:8080, or any free port if that is taken."`
}

// Run runs the demo until ctx ends, and leaves nothing behind.
func (c *Command) Run(ctx context.Context, version hub.Version) error {
	dir, err := os.MkdirTemp("", "orderhub-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	logFile, err := os.Create(filepath.Join(dir, "hub.log"))
	if err != nil {
		return err
	}
	defer logFile.Close()

	// The defaults only: a real hub's settings must not send this one's alerts to real people.
	cfg := config.Default()
	cfg.Listen = cmp.Or(c.Listen, freeOr(cfg.Listen))
	cfg.DataDir, cfg.Backup.Dir = filepath.Join(dir, "data"), filepath.Join(dir, "data", "backups")
	cfg.Timezone = cmp.Or(viewersZone(), cfg.Timezone)
	cfg.AdminToken = rand.Text() + rand.Text()
	cfg.Delivery.OfflineAfter = 2 * time.Second
	cfg.Delivery.Backoff = []time.Duration{500 * time.Millisecond, time.Second, 2 * time.Second}

	log, flush := hub.NewLog(logFile, cfg.Log)
	defer flush()
	h, err := hub.Start(ctx, cfg, string(version), log)
	if err != nil {
		return err
	}
	err = play(ctx, h, logFile.Name(), os.Stdout)
	if ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, h.Stop())
}

// viewersZone names a zone with this machine's time of day, so that the pages' "today" is the viewer's.
func viewersZone() string {
	_, offset := time.Now().Zone()
	if offset%3600 != 0 {
		return ""
	}
	return fmt.Sprintf("Etc/GMT%+d", -offset/3600) // these names have the sign reversed
}

func freeOr(address string) string {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "127.0.0.1:0"
	}
	defer listener.Close()
	return address
}

func play(ctx context.Context, h *hub.Hub, logPath string, out io.Writer) error {
	c := &chain{admin: client.New(h.URL, h.Config.AdminToken), out: out, began: time.Now()}
	ctx, stop := context.WithCancel(ctx)
	defer c.running.Wait()
	defer stop()
	if err := c.open(ctx); err != nil {
		return err
	}
	if err := seedHistory(ctx, h); err != nil {
		return err
	}
	links, err := linksOf(ctx, h)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, welcome, links, h.URL, h.Config.AdminToken, c.app.Token, c.shops[riverside].Token, logPath)

	c.running.Go(func() { c.trade(ctx) })
	if err := c.tell(ctx); err != nil {
		return err
	}
	fmt.Fprint(out, "\nThe chain goes on trading: see the status page. Ctrl-C ends the demo and deletes its data.\n")
	<-ctx.Done()
	return nil
}

const welcome = `Orderhub demo: a throwaway hub, with a simulated app and four stores.

%[1]s
  API             %[2]s
  Admin token     %[3]s
  App token       %[4]s
  Store token     %[5]s (riverside)
  Log             %[6]s

Place a paid order yourself:

  curl %[2]s/v1/orders -H 'Authorization: Bearer %[4]s' -d '{"id":"mine-1","store":"garden","items":[{"name":"Jasmine tea","quantity":1,"unit_price":"12.00"}],"total":"12.00","payment":{"id":"pay-mine-1","amount":"12.00"}}'

`
