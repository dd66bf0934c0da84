package hub_test

import (
	"testing"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
)

func TestQueuedOrders(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t, "intake.listen: "+hubtest.FreeAddress(t))
	app, shop := hq.PushApp("mini"), hq.PushStore("riverside")
	q := app.Queue()
	q.Create("A-1", shop.ID)
	q.Pay("A-1")
	shop.AwaitEvent("A-1", "order.paid")
	hq.Restart()
	q.Pay("A-2")
	q.Create("A-2", shop.ID)
	hq.AwaitStatus("A-2", client.Paid)
}
