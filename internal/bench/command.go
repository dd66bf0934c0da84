package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
)

// Command is `orderhub bench`.
type Command struct {
	Options `embed:""`

	JSON    bool   `help:"Print the result as JSON."`
	DataDir string `type:"path" xor:"server" placeholder:"DIR" help:"Keep the hub's data here, to measure on top of earlier runs' orders."`
	Stored  int    `placeholder:"N" help:"First store this many finished orders, spread over the past year."`

	URL        string `group:"Another server" xor:"server" and:"remote" help:"Measure this server, on this machine, instead of a throwaway hub."`
	AdminToken string `group:"Another server" and:"remote" help:"Its admin token."`
	IntakeURL  string `group:"Another server" help:"Its queue entrance, for --queue."`
	PID        []int  `group:"Another server" help:"Its processes, for CPU and memory."`
}

// Run prints progress to standard error, and the result to standard output.
func (c *Command) Run(ctx context.Context) error {
	measure := c.measureThrowaway
	if c.URL != "" {
		measure = c.measureOther
	}
	result, err := measure(ctx)
	if err != nil {
		return err
	}
	if c.JSON {
		return result.WriteJSON(os.Stdout)
	}
	return result.WriteTable(os.Stdout)
}

func (c *Command) measureOther(ctx context.Context) (Result, error) {
	if c.Queue && c.IntakeURL == "" {
		return Result{}, errors.New("--queue with --url needs --intake-url")
	}
	if c.Stored > 0 {
		return Result{}, errors.New("--stored cannot fill another server")
	}
	return Run(ctx, Target{URL: c.URL, AdminToken: c.AdminToken, IntakeURL: c.IntakeURL, PIDs: c.PID}, c.Options, os.Stderr)
}

func (c *Command) measureThrowaway(ctx context.Context) (Result, error) {
	dir, err := os.MkdirTemp("", "orderhub-bench-")
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	hub, err := newChild(dir, c.DataDir, c.Queue)
	if err != nil {
		return Result{}, err
	}
	if c.Stored > 0 {
		if err := storePast(ctx, hub.dataDir, c.Stored, c.Stores, os.Stderr); err != nil {
			return Result{}, fmt.Errorf("store past orders: %w", err)
		}
	}
	if c.Pages > 0 || c.Reads {
		path, err := loginPath(hub.dataDir)
		if err != nil {
			return Result{}, fmt.Errorf("add a user of the status page: %w", err)
		}
		hub.LoginLink = hub.URL + path
	}
	var result Result
	startup, err := hub.start(ctx)
	if err == nil {
		hub.Restart = hub.restart
		result, err = Run(ctx, hub.Target, c.Options, os.Stderr)
		err = errors.Join(err, hub.stop())
	}
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	if err != nil {
		return Result{}, fmt.Errorf("%w\nThe hub's log ends:\n%s", err, hub.logTail())
	}
	result.StartSeconds = startup.Seconds()
	if c.DataDir == "" && c.Stored == 0 {
		orders := result.Checked.Completed + result.Checked.TimedOut + result.Checked.Offline
		result.BytesPerOrder = float64(hub.databaseBytes()) / float64(orders)
	}
	return result, nil
}
