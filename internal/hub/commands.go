package hub

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"orderhub/internal/config"
)

// Version is the program's version.
type Version string

// ConfigFlag is the flag of every command that touches a hub's data.
type ConfigFlag struct {
	Config string `help:"The config file. Without one, the defaults and ORDERHUB_* variables apply." placeholder:"FILE" env:"ORDERHUB_CONFIG"`
}

// Load reads the settings.
func (f ConfigFlag) Load() (config.Config, error) { return config.Load(f.Config) }

// ServeCommand runs the hub.
type ServeCommand struct{ ConfigFlag }

// Run returns once the hub has stopped.
func (c *ServeCommand) Run(ctx context.Context, version Version) error {
	cfg, err := c.Load()
	if err != nil {
		return err
	}
	log, flush := NewLog(os.Stderr, cfg.Log)
	defer flush()
	if cfg.Intake.Listen != "" {
		spareProcessors()
	}
	go paceCollector(ctx)
	h, err := Start(ctx, cfg, string(version), log)
	if err != nil {
		return err
	}
	h.offerSetup(os.Stdout)
	select {
	case <-ctx.Done():
	case err = <-h.Failed():
	}
	log.Info("stopping")
	return errors.Join(err, h.Stop())
}

// CheckCommand validates the settings and prints them.
type CheckCommand struct{ ConfigFlag }

// Run prints the settings to standard output, and what is unwise in them to standard error.
func (c *CheckCommand) Run() error {
	cfg, err := c.Load()
	if err != nil {
		return err
	}
	if err := cfg.Print(os.Stdout); err != nil {
		return err
	}
	for _, warning := range cfg.Warnings() {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
	return nil
}

// HealthCommand asks the hub on this machine whether it is ready.
type HealthCommand struct{ ConfigFlag }

// Run fails unless the hub is ready.
func (c *HealthCommand) Run() error {
	cfg, err := c.Load()
	if err != nil {
		return err
	}
	// The certificate names the public host, not this address, and the call carries no secret.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := (&http.Client{Transport: transport, Timeout: 5 * time.Second}).Get(localURL(cfg.Listen, cfg.TLS) + "/readyz")
	if err != nil {
		return fmt.Errorf("the hub does not answer: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		answer, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10))
		return fmt.Errorf("the hub is not ready: %s: %s", response.Status, answer)
	}
	fmt.Println("ready")
	return nil
}
