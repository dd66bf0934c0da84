// Orderhub is the order system that a restaurant or tea-shop chain runs at its HQ.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/alecthomas/kong"

	"orderhub/internal/bench"
	"orderhub/internal/demo"
	"orderhub/internal/hub"
	"orderhub/store/agent"
)

// version is set by the release script.
var version = "dev"

type commands struct {
	Serve   hub.ServeCommand   `cmd:"" help:"Run the hub."`
	Demo    demo.Command       `cmd:"" help:"Run a throwaway hub with a simulated app and stores."`
	Check   hub.CheckCommand   `cmd:"" help:"Validate the settings and print them, with secrets hidden."`
	Health  hub.HealthCommand  `cmd:"" help:"Ask the hub on this machine whether it is ready."`
	Admin   hub.AdminCommand   `cmd:"" help:"Add a user of the status page, or let a locked-out one back in."`
	Backup  hub.BackupCommand  `cmd:"" help:"Write a verified copy of the database, also while the hub serves."`
	Restore hub.RestoreCommand `cmd:"" help:"Put a backup back, with its unfinished orders frozen."`
	Agent   agent.Command      `cmd:"" help:"Print a store's tickets and cup labels, on the shop's PC."`
	Bench   bench.Command      `cmd:"" help:"Measure how many orders this machine can carry."`
	Version versionCommand     `cmd:"" help:"Print the version."`
}

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Printf("orderhub %s (%s, %s/%s)\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	command := kong.Parse(&commands{},
		kong.Name("orderhub"),
		kong.Description("Takes a chain's orders, gets the paid ones to the right store, and tells a person when it cannot."),
		kong.ShortUsageOnError(),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(hub.Version(version)),
	)
	if err := command.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "orderhub:", err)
		os.Exit(1)
	}
}
