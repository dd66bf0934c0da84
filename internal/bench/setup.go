package bench

import (
	"context"
	"fmt"
	"net"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"orderhub/internal/client"
)

const (
	idPrefix = "bench-"
	appID    = idPrefix + "app"
)

// store is a simulated shop.
type store struct {
	id      string
	token   string
	webhook *standardwebhooks.Webhook
}

// setUp registers the app and the stores, and receives the stores' events until
// ctx ends.
func (r *run) setUp(ctx context.Context) error {
	existing, err := r.admin.Stores(ctx)
	if err != nil {
		return err
	}
	for _, s := range existing {
		if !strings.HasPrefix(s.ID, idPrefix) {
			return fmt.Errorf("the server has a store of its own (%s), and made-up orders would spoil its books", s.ID)
		}
	}
	app, err := r.admin.PutApp(ctx, appID, client.AppSettings{Name: "Benchmark"})
	if err == nil && app.Token == "" { // left by an earlier run
		app.Credentials, err = r.admin.RotateApp(ctx, appID, 0)
	}
	if err != nil {
		return err
	}
	r.appToken = app.Token

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for i := range r.stores {
		if r.stores[i], err = r.register(ctx, i, listener.Addr()); err != nil {
			return err
		}
	}
	go r.acceptPushes(ctx, listener)
	if r.Feed {
		for i := range r.Stores {
			go func() { r.fail(r.readFeed(ctx, i)) }()
		}
	}
	return nil
}

func storeID(i int) string { return fmt.Sprintf("%sstore-%d", idPrefix, i+1) }

func (r *run) register(ctx context.Context, i int, pushTo net.Addr) (store, error) {
	id := storeID(i)
	settings := client.StoreSettings{
		Name:     fmt.Sprintf("%d号店", i+1),
		Receiver: "push",
		PushURL:  new(fmt.Sprintf("http://%s/%d", pushTo, i)),
	}
	if i >= r.Stores {
		id = fmt.Sprintf("%soffline-%d", idPrefix, i-r.Stores+1)
	} else if r.Feed {
		settings.Receiver, settings.PushURL = "pull", new("")
	}
	s, err := r.admin.PutStore(ctx, id, settings)
	if err == nil && s.Token == "" {
		s.Credentials, err = r.admin.RotateStore(ctx, id, 0)
	}
	if err != nil {
		return store{}, err
	}
	webhook, err := standardwebhooks.NewWebhook(s.SigningSecret)
	return store{id: id, token: s.Token, webhook: webhook}, err
}
