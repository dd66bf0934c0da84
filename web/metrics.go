package web

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"orderhub/alert"
	"orderhub/internal/db"
	"orderhub/internal/outbox"
	"orderhub/order"
	"orderhub/store"
)

const metricPrefix = "orderhub_"

var (
	callBuckets  = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30}
	orderBuckets = []float64{.01, .05, .25, 1, 5, 15, 60, 180, 300, 600, 900, 1800, 3600}
)

// Measure has the modules' work counted for /metrics. Call it before they start.
func (s *Server) Measure() {
	s.counted = prometheus.NewRegistry()
	s.counted.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(s.counted).NewCounterVec(prometheus.CounterOpts{Name: metricPrefix + name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return promauto.With(s.counted).NewHistogramVec(prometheus.HistogramOpts{Name: metricPrefix + name, Help: help, Buckets: buckets}, labels)
	}

	s.Orders.Observe(measureOrders(
		counter("orders_total", "Orders that entered a status.", "status"),
		histogram("order_step_seconds", "Time from an order's payment to a later step.", orderBuckets, "step")))

	commits := histogram("commit_seconds", "Time to run and commit one batch of commands.", callBuckets).WithLabelValues()
	commands := counter("commands_total", "Commands that the database's writer ran.").WithLabelValues()
	s.DB.ObserveCommits(func(count int, took time.Duration) {
		commits.Observe(took.Seconds())
		commands.Add(float64(count))
	})

	pushes := counter("pushes_total", "Attempts to post an event.", "queue", "result")
	pushTime := histogram("push_seconds", "Time of one attempt to post an event.", callBuckets, "route")
	s.Outbox.ObserveAttempts(func(queue string, took time.Duration, err error) {
		// The other routes post no event.
		if route, _, _ := strings.Cut(queue, "."); route == outbox.StoreRoute || route == outbox.AppRoute || route == outbox.CheckRoute {
			pushes.WithLabelValues(queue, result(err)).Inc()
			pushTime.WithLabelValues(route).Observe(took.Seconds())
		}
	})

	sends := counter("alert_sends_total", "Attempts to send an alert.", "channel", "result")
	sendTime := histogram("alert_send_seconds", "Time of one attempt to send an alert.", callBuckets, "channel")
	s.Alerts.ObserveSends(func(channel string, took time.Duration, err error) {
		sends.WithLabelValues(channel, result(err)).Inc()
		sendTime.WithLabelValues(channel).Observe(took.Seconds())
	})
}

func result(err error) string {
	if err != nil {
		return "failed"
	}
	return "ok"
}

// measureOrders looks its series up once, because it runs on the writer.
func measureOrders(counts *prometheus.CounterVec, steps *prometheus.HistogramVec) order.Observer {
	entered, after := map[order.Status]prometheus.Counter{}, map[order.Status]prometheus.Observer{}
	for _, status := range order.Statuses() {
		entered[status] = counts.WithLabelValues(status.String())
	}
	for _, status := range []order.Status{order.Accepted, order.Ready} {
		after[status] = steps.WithLabelValues(status.String())
	}
	reached := steps.WithLabelValues(string(order.KindReached))
	return func(tx *db.Tx, c order.Change) error {
		var step prometheus.Observer
		switch c.Kind {
		case order.KindCreated, order.KindStatus:
			tx.OnCommit(entered[c.Status].Inc)
			step = after[c.Status]
		case order.KindReached:
			step = reached
		}
		if step != nil {
			took := max(0, c.At.Sub(c.Order.PaidAt).Seconds())
			tx.OnCommit(func() { step.Observe(took) })
		}
		return nil
	}
}

// getMetrics reads its gauges from the status, so that the two always agree.
func (s *Server) getMetrics(c *call) error {
	status, err := s.Status(c.r.Context())
	if err != nil {
		return err
	}
	promhttp.HandlerFor(prometheus.Gatherers{s.counted, gauges(status)}, promhttp.HandlerOpts{}).ServeHTTP(c.w, c.r)
	return nil
}

func gauges(status Status) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	gauge := func(name, help string, labels ...string) func(value float64, values ...string) {
		vec := promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{Name: metricPrefix + name, Help: help}, labels)
		return func(value float64, values ...string) { vec.WithLabelValues(values...).Set(value) }
	}
	gauge("build_info", "Always 1.", "version")(1, status.Version)
	gauge("database_writable", "1 while changes can be kept.")(oneIf(status.Database.Writable))
	gauge("disk_free_bytes", "Room on the disk of the data folder.")(float64(status.Backup.Disk.Free))
	gauge("last_backup_timestamp_seconds", "When the newest scheduled backup was taken, or 0.")(float64(max(0, status.Backup.LastAt.Unix())))
	gauge("refunds_due", "Refunds that are owed.")(float64(status.Orders.RefundsDue))
	gauge("orders_frozen", "Orders that wait for an admin after a restore.")(float64(status.Orders.Frozen))
	open := gauge("orders_open", "Orders in each open status.", "status")
	for name, count := range status.Orders.Open {
		open(float64(count), name)
	}

	depth := gauge("queue_depth", "Messages that wait on a queue.", "queue")
	age := gauge("queue_oldest_age_seconds", "How long a queue's oldest message has waited.", "queue")
	queue := func(name string, w Waiting) {
		depth(float64(w.Depth), name)
		age(w.OldestAgeSeconds, name)
	}
	state := gauge("store_state", "1 for the state that a store is in.", "store", "state")
	for _, shop := range status.Stores {
		queue(store.Queue(shop.ID), shop.Waiting)
		for _, each := range []store.State{store.Open, store.Paused, store.Offline, store.Disabled} {
			state(oneIf(shop.State == each), shop.ID, string(each))
		}
	}
	for _, q := range status.Queues {
		queue(q.Name, q.Waiting)
	}

	alerts := status.Alerts
	gauge("dead_letters", "Open dead letters.")(float64(alerts.DeadLetters))
	gauge("alerts_unacknowledged", "Open incidents that nobody has acknowledged.")(float64(alerts.Unacknowledged))
	gauge("alert_channels", "Alert channels that are set.")(float64(len(alerts.Channels)))
	incidents := gauge("alerts_open", "Open incidents.", "cause")
	for _, cause := range alert.Causes {
		incidents(float64(alerts.ByCause[cause]), string(cause))
	}
	failing := gauge("alert_channel_failing", "1 if a channel's latest attempt failed.", "channel")
	for _, channel := range alerts.Channels {
		failing(oneIf(channel.LastError != ""), channel.Name)
	}
	return registry
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
