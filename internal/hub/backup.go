package hub

import (
	"context"
	"fmt"
	"time"

	"orderhub/internal/backup"
)

// BackupCommand copies the database of a hub, which may be serving.
type BackupCommand struct {
	ConfigFlag
	File string `arg:"" help:"The file to write, which must not exist yet." type:"path"`
}

// Run returns once the copy is verified and on disk.
func (c *BackupCommand) Run(ctx context.Context) error {
	cfg, err := c.Load()
	if err != nil {
		return err
	}
	if err := backup.Take(ctx, DatabasePath(cfg.DataDir), c.File); err != nil {
		return backup.Explain(err, cfg)
	}
	fmt.Println("Wrote and verified", c.File)
	return nil
}

// RestoreCommand puts a backup back, while the hub is stopped.
type RestoreCommand struct {
	ConfigFlag
	File string `arg:"" help:"A backup, or a file that Litestream has restored." type:"path"`
}

// Run says what was restored, and what is left to do.
func (c *RestoreCommand) Run(ctx context.Context) error {
	cfg, err := c.Load()
	if err != nil {
		return err
	}
	database := DatabasePath(cfg.DataDir)
	done, err := backup.Restore(ctx, c.File, database, len(Migrations))
	if err != nil {
		return err
	}
	fmt.Printf("Verified %s and restored it to %s\nOrders: %d\n", c.File, database, done.Orders)
	if done.Orders > 0 {
		fmt.Println("The newest was placed at", done.LastOrder.Format(time.RFC3339))
	}
	if done.Kept != "" {
		fmt.Println("The database that was there is kept in", done.Kept)
	}
	fmt.Println("Now start the hub. Unfinished orders stay frozen until you check and release them on the status page.")
	return nil
}
