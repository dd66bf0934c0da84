package intake_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
)

// BenchmarkEntrance publishes creates and payments to the real program, each sender waiting for
// its ack. The time runs until the last message has been handled. Paid orders are pushed meanwhile.
func BenchmarkEntrance(b *testing.B) {
	hq := hubtest.StartBinary(b, "intake.listen: "+hubtest.FreeAddress(b))
	till := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer till.Close()
	shop, queue := hq.AddStore("riverside", client.StoreSettings{PushURL: &till.URL}), hq.App("mini").Queue()
	orders := (b.N + 1) / 2

	b.ResetTimer()
	var taken atomic.Int64
	var senders sync.WaitGroup
	for range 64 {
		senders.Go(func() {
			for i := taken.Add(1); i <= int64(orders); i = taken.Add(1) {
				if id := fmt.Sprint("A-", i); !queue.Create(id, shop.ID) || !queue.Pay(id) {
					return
				}
			}
		})
	}
	senders.Wait()
	b.ReportMetric(float64(2*orders)/b.Elapsed().Seconds(), "acked/s")
	queue.Create("last", shop.ID)
	hq.AwaitStatus("last", client.Unpaid)
	b.StopTimer()
	b.ReportMetric(float64(2*orders)/b.Elapsed().Seconds(), "handled/s")
	hubtest.Equal(b, "paid orders", len(hubtest.Must(hq.Admin.Orders(b.Context(), url.Values{"status": {client.Paid}}))(b)), orders)
}
