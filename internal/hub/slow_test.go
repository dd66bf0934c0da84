package hub_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"orderhub/internal/client"
	"orderhub/internal/db"
	"orderhub/internal/hubtest"
	"orderhub/web"
)

// The hub's fixed timeouts take 30 s to run out, so one test waits for them all together.
func TestSlowAndSilentClientsHoldNothingAndAreCutOff(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	ctx, app := t.Context(), hq.App("mini")
	shop, idle, forgetful := hq.PushStore("riverside"), hq.PullStore("hilltop"), hq.PullStore("station")
	var clients errgroup.Group
	t.Cleanup(func() { _ = clients.Wait() }) // after an early failure
	dial := func(sent string) net.Conn {
		conn := hubtest.Must(net.Dial("tcp", strings.TrimPrefix(hq.URL, "http://")))(t)
		t.Cleanup(func() { _ = conn.Close() })
		hubtest.Check(t, conn.SetDeadline(time.Now().Add(2*time.Minute)))
		hubtest.Must(io.WriteString(conn, sent))(t)
		return conn
	}
	head := func(call, token string) string {
		return call + " HTTP/1.1\r\nHost: hub\r\nAuthorization: Bearer " + token + "\r\n"
	}
	began := time.Now()

	// All but the last byte of this body is a good order.
	body := orderWith("id", `"cut"`)
	for name, sent := range map[string]string{
		"silent":                   "",
		"half a head":              "POST /v1/orders HT",
		"half a body":              head("POST /v1/orders", app.Token) + fmt.Sprintf("Content-Length: %d\r\n\r\n", len(body)+1) + body,
		"no token and half a body": head("POST /v1/orders", "") + "Content-Length: 1000\r\n\r\n{",
		"dripping head":            head("GET /v1/orders", app.Token) + "X-Slow: ",
		"dripping body":            head("POST /v1/orders", app.Token) + "Content-Length: 1000\r\n\r\n",
	} {
		for range 20 {
			conn := dial(sent)
			clients.Go(func() error {
				for strings.HasPrefix(name, "dripping") && errOf(io.WriteString(conn, " ")) == nil {
					time.Sleep(time.Second)
				}
				if err := errOf(io.ReadAll(conn)); errors.Is(err, os.ErrDeadlineExceeded) {
					return fmt.Errorf("%s: still connected", name)
				}
				return nil
			})
		}
	}

	// These ask for far more than their sockets hold, and read nothing. They outnumber the database's readers.
	large := hubtest.Tea("large", shop.ID)
	large.Items[0].Name = strings.Repeat("茶", 400)
	for range 199 {
		large.Items = append(large.Items, large.Items[0])
	}
	large.Total = "3600"
	hubtest.Must(app.Place(ctx, large))(t)
	for range 5 {
		conn := dial(strings.Repeat(head("GET /v1/orders?q=large", app.Token)+"\r\n", 200))
		clients.Go(func() error {
			for {
				time.Sleep(time.Second)
				if err := errOf(io.WriteString(conn, "\r\n")); errors.Is(err, os.ErrDeadlineExceeded) {
					return errors.New("a client that reads nothing is still connected")
				} else if err != nil {
					return nil
				}
			}
		})
	}

	clients.Go(func() error {
		wait := web.WriteTimeout + 100*time.Millisecond
		events, err := idle.Feed(ctx, wait)
		hubtest.Equal(t, "a wait on the feed outlasts the timeouts", len(events) == 0 && time.Since(began) >= wait, true)
		return err
	})
	app.PlacePaid("lent", forgetful.ID)
	lent := takeEvents(t, forgetful, 1)[0]
	clients.Go(func() error {
		again, err := forgetful.Feed(ctx, time.Minute)
		hubtest.Equal(t, "what was not acknowledged comes again", listed(again, func(e client.Event) string { return e.ID }), lent.ID)
		hubtest.Equal(t, "but only after 30 s", time.Since(began) >= 30*time.Second, true)
		return err
	})

	app.PlacePaid("A-1", shop.ID)
	shop.AwaitEvent("A-1", "order.paid")
	hubtest.Equal(t, "orders meanwhile", len(hubtest.Must(app.Orders(ctx, nil))(t)), 3)

	hubtest.Check(t, clients.Wait())
	hubtest.Refused(t, errOf(app.Order(ctx, "cut")), 404, "not_found")
}

func TestAnOverloadedHubSaysWhenToComeBackAndKeepsNothing(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PullStore("riverside")
	app.PlaceUnpaid("before", shop.ID)

	// A command that does not end stands in for a slow disk.
	stalled, resume := context.WithCancel(t.Context())
	defer resume()
	busy := make(chan struct{})
	hq.Hub.DB.Submit(t.Context(), func(*db.Tx) error {
		close(busy)
		<-stalled.Done()
		return nil
	})
	<-busy
	const crowd = 2000
	answers := make(chan error, crowd)
	for range crowd {
		go func() { answers <- hq.Hub.DB.Write(func(*db.Tx) error { return nil }) }()
	}
	hubtest.Equal(t, "the first answer is a refusal", errors.Is(<-answers, db.ErrBusy), true)

	request := hubtest.Must(http.NewRequest(http.MethodPost, hq.URL+"/v1/orders", strings.NewReader(orderWith())))(t)
	request.Header.Set("Authorization", "Bearer "+app.Token)
	answer, err := app.HTTP.Do(request)
	hubtest.Check(t, err)
	hubtest.Check(t, answer.Body.Close())
	hubtest.Equal(t, "the answer", answer.Status+", "+answer.Header.Get("Retry-After"), "503 Service Unavailable, 1")
	hubtest.Equal(t, "a read meanwhile", len(hubtest.Must(app.Orders(t.Context(), nil))(t)), 1)

	resume()
	for range crowd - 1 {
		if err := <-answers; !errors.Is(err, db.ErrBusy) {
			hubtest.Check(t, err)
		}
	}
	status, _, _ := postRaw(t, app.Client, "/v1/orders", orderWith())
	hubtest.Equal(t, "the same call again", status, 201)
}
