// Command baseline serves the calls that `orderhub bench` makes, built the usual
// way: PostgreSQL for the record and River for the jobs. It exists only to be
// measured, starts on an empty database, and leaves out whatever the benchmark
// does not reach, such as held messages, cancellation by hand and alerts.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed schema.sql
var schema string

func main() {
	database := flag.String("database", "", "connection string of an empty PostgreSQL database")
	adminToken := flag.String("admin-token", "", "the admin's token")
	connections := flag.Int("pool", 32, "database connections for requests")
	flag.Parse()
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	if err := serve(context.Background(), *database, *adminToken, *connections); err != nil {
		slog.Error("stopped", "error", err)
		os.Exit(1)
	}
}

// serve prints its URL once it is ready, and runs until the process is ended.
func serve(ctx context.Context, database, adminToken string, connections int) error {
	if adminToken == "" {
		return errors.New("-admin-token is required")
	}
	db, err := openPool(ctx, database, connections)
	if err != nil {
		return err
	}
	// With a pool of their own, jobs do not queue behind the requests.
	jobsDB, err := openPool(ctx, database, 8)
	if err != nil {
		return err
	}
	if err := migrate(ctx, db); err != nil {
		return fmt.Errorf("create the tables: %w", err)
	}
	s := &server{db: db, parties: newParties(adminToken)}
	if s.jobs, err = startJobs(ctx, jobsDB, s.parties); err != nil {
		return fmt.Errorf("start River: %w", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())
	return (&http.Server{Handler: s.routes(), ReadHeaderTimeout: 10 * time.Second}).Serve(listener)
}

func openPool(ctx context.Context, database string, size int) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(database)
	if err != nil {
		return nil, err
	}
	config.MinConns, config.MaxConns = int32(size), int32(size)
	return pgxpool.NewWithConfig(ctx, config)
}

func migrate(ctx context.Context, db *pgxpool.Pool) error {
	migrator, err := rivermigrate.New(riverpgxv5.New(db), nil)
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	_, err = db.Exec(ctx, schema)
	return err
}
