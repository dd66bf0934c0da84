package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const (
	fetchCooldown = time.Millisecond
	pushWorkers   = 200
)

// The jobs are inserted by the functions of schema.sql.
type (
	pushArgs struct {
		Order string `json:"order"`
	}
	timeoutArgs pushArgs
)

func (pushArgs) Kind() string    { return "push" }
func (timeoutArgs) Kind() string { return "timeout" }

type jobs struct {
	db      *pgxpool.Pool
	parties *parties
	http    *http.Client
	pending chan struct{}
}

func startJobs(ctx context.Context, db *pgxpool.Pool, parties *parties) (*jobs, error) {
	j := &jobs{
		db: db, parties: parties, pending: make(chan struct{}, 1),
		http: &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: pushWorkers}},
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(j.push))
	river.AddWorker(workers, river.WorkFunc(j.timeOut))
	client, err := river.NewClient(riverpgxv5.New(db), &river.Config{
		FetchCooldown: fetchCooldown,
		Queues:        map[string]river.QueueConfig{"push": {MaxWorkers: pushWorkers}, "timeout": {MaxWorkers: 4}},
		Workers:       workers,
		Logger:        slog.Default(),
	})
	if err != nil {
		return nil, err
	}
	go j.notify(ctx)
	return j, client.Start(ctx)
}

// wake tells River that a push job has been committed.
func (j *jobs) wake() {
	select {
	case j.pending <- struct{}{}:
	default:
	}
}

// notify sends what River's own insert sends, and as seldom. It does so outside
// the payment's transaction, where NOTIFY's lock would make the commits wait
// for the disk one by one.
func (j *jobs) notify(ctx context.Context) {
	for range j.pending {
		if _, err := j.db.Exec(ctx, `SELECT pg_notify('public.river_insert', '{"queue": "push"}')`); err != nil {
			slog.Error("notify", "error", err)
		}
		time.Sleep(fetchCooldown)
	}
}

func (j *jobs) push(ctx context.Context, job *river.Job[pushArgs]) error {
	_, o, err := queryOrder(ctx, j.db, orderByID, job.Args.Order)
	if err != nil {
		return err
	}
	id, now, store := "paid-"+job.Args.Order, time.Now(), j.parties.store(o.store)
	body, err := o.appendJSON(fmt.Appendf(nil, `{"id":%q,"type":"order.paid","timestamp":%q,"data":`, id, now.Format(time.RFC3339)))
	if err != nil {
		return err
	}
	body = append(body, '}')
	signature, err := store.webhook.Sign(id, now, body)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, store.pushURL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(standardwebhooks.HeaderWebhookID, id)
	req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	req.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	resp, err := j.http.Do(req)
	if err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, resp.Body)
	_ = resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("store answered %s", resp.Status)
	}
	slog.Info("pushed", "order", job.Args.Order, "store", store.ID, "attempt", job.Attempt)
	return nil
}

func (j *jobs) timeOut(ctx context.Context, job *river.Job[timeoutArgs]) error {
	var cancelled bool
	err := j.db.QueryRow(ctx, "SELECT time_out($1)", job.Args.Order).Scan(&cancelled)
	if cancelled {
		slog.Info("cancelled unpaid", "order", job.Args.Order)
	}
	return err
}
