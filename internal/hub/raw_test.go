package hub_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/party"
	"orderhub/order"
)

// postRaw sends a body as it stands.
func postRaw(t *testing.T, c *client.Client, path, body string) (status int, answer string, err error) {
	var raw []byte
	status, err = c.Do(t.Context(), http.MethodPost, path, []byte(body), &raw)
	return status, string(raw), err
}

// getRaw returns an answer as it stands.
func getRaw(t *testing.T, c *client.Client, path string) string {
	t.Helper()
	var raw []byte
	hubtest.Must(c.Do(t.Context(), http.MethodGet, path, nil, &raw))(t)
	return string(raw)
}

// errOf drops a call's result.
func errOf[T any](_ T, err error) error { return err }

// atOnce makes n calls, up to 64 at a time.
func atOnce(t *testing.T, n int, call func(i int) error) {
	t.Helper()
	var group errgroup.Group
	group.SetLimit(64)
	for i := range n {
		group.Go(func() error { return call(i) })
	}
	hubtest.Check(t, group.Wait())
}

func orderID(i int) string { return "A-" + strconv.Itoa(i) }

// listed names each of some things, with spaces between.
func listed[T any](items []T, name func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return strings.Join(names, " ")
}

func typesOf(attempts []hubtest.Attempt) string {
	return listed(attempts, func(a hubtest.Attempt) string { return a.Type })
}

func statusesEntered(hq *hubtest.HQ, id string) string {
	return listed(hq.History(id, "status"), func(e client.HistoryEntry) string { return e.Status })
}

// awaitDelivered waits until no event is left for a store or an app, so that none more can come.
func awaitDelivered(hq *hubtest.HQ, kind party.Kind, id string) {
	hq.T.Helper()
	hubtest.Await(hq.T, "the events of "+id+" to be settled", func() bool { return hq.Hub.Outbox.Backlog(order.EventQueue(kind, id)).Depth == 0 })
}
