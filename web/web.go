// Package web is the hub's HTTP side: the API here, and the pages in its subpackages.
package web

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"

	"orderhub/alert"
	"orderhub/internal/backup"
	"orderhub/internal/config"
	"orderhub/internal/db"
	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/internal/problem"
	"orderhub/order"
	"orderhub/store"
	"orderhub/web/download"
	"orderhub/web/screen"
)

// Server answers for the modules that it is given.
type Server struct {
	Config  config.Config
	Version string
	Log     *slog.Logger
	// Stopping ends when the hub begins to stop, so that calls which only wait can return.
	Stopping context.Context

	DB      *db.DB
	Outbox  *outbox.Outbox
	Parties *party.Registry
	Orders  *order.Service
	Stores  *store.Service
	Alerts  *alert.Service
	Screens *screen.Service
	Backups *backup.Service

	counted *prometheus.Registry
}

// Router returns every route.
func (s *Server) Router() chi.Router {
	const admin, app, shop = order.RoleAdmin, order.RoleApp, order.RoleStore
	r := chi.NewRouter()
	r.NotFound(s.open(func(c *call) error { return problem.NotFound("page or call", c.r.URL.Path) }))
	r.MethodNotAllowed(s.open(func(c *call) error { return wrongMethod(r, c) }))
	for _, method := range []string{http.MethodGet, http.MethodHead} { // many uptime monitors ask with HEAD
		r.Method(method, "/healthz", s.open(func(c *call) error { return c.sendJSON(http.StatusOK, []byte(`{"status":"ok"}`)) }))
		r.Method(method, "/readyz", s.open(s.ready))
	}
	r.Get("/openapi.yaml", sendOpenAPI)
	r.Mount(screen.Path, s.Screens.Routes(s.Stopping))

	r.Post("/v1/orders", s.allow(s.placeOrder, app))
	r.Get("/v1/orders", s.allow(s.listOrders, admin, app, shop))
	r.Get("/v1/orders/{order}", s.allow(s.getOrder, admin, app, shop))
	r.Get("/v1/orders/{order}/history", s.allow(s.getHistory, admin, app, shop))
	r.Post("/v1/orders/{order}/payments", s.allow(command(s, s.Orders.Currency().ParsePay), app))
	r.Post("/v1/orders/{order}/status", s.allow(command(s, order.ParseReport), admin, shop))
	r.Post("/v1/orders/{order}/cancel", s.allow(command(s, order.ParseCancel), admin, app))
	r.Post("/v1/orders/{order}/refunds", s.allow(command(s, s.Orders.Currency().ParsePartRefund), admin, app))
	r.Post("/v1/orders/{order}/reprint", s.allow(command(s, order.ParseReprint), admin, shop))
	r.Get("/v1/refunds", s.allow(s.listRefunds, admin, app))
	r.Post("/v1/refunds/{id}/settle", s.allow(s.settleRefund, admin, app))

	r.Get("/v1/feed", s.allow(s.readFeed, app, shop))
	r.Post("/v1/feed/ack", s.allow(s.acknowledgeFeed, app, shop))

	r.Get("/v1/stores", s.allow(s.listParties(party.Store), admin, app, shop))
	r.Get("/v1/stores/{id}", s.allow(s.getParty(party.Store), admin, app, shop))
	r.Put("/v1/stores/{id}", s.allow(s.putParty(party.Store), admin))
	r.Post("/v1/stores/{id}/rotate", s.allow(s.rotateParty(party.Store), admin))
	r.Post("/v1/stores/{id}/pause", s.allow(s.changeStore(s.pauseStore), admin, shop))
	r.Post("/v1/stores/{id}/resume", s.allow(s.changeStore(s.resumeStore), admin, shop))
	r.Post("/v1/stores/{id}/trouble", s.allow(s.changeStore(s.reportTrouble), admin, shop))
	r.Post("/v1/stores/{id}/ping", s.allow(s.changeStore(s.pingStore), admin))
	r.Get("/v1/apps", s.allow(s.listParties(party.App), admin))
	r.Get("/v1/apps/{id}", s.allow(s.getParty(party.App), admin))
	r.Put("/v1/apps/{id}", s.allow(s.putParty(party.App), admin))
	r.Post("/v1/apps/{id}/rotate", s.allow(s.rotateParty(party.App), admin))

	r.Get("/v1/dead-letters", s.allow(s.listDeadLetters, admin))
	r.Post("/v1/dead-letters/{id}/replay", s.allow(closeDeadLetter(s.Alerts.Replay), admin))
	r.Post("/v1/dead-letters/{id}/dismiss", s.allow(closeDeadLetter(s.Alerts.Dismiss), admin))
	r.Get("/v1/alerts", s.allow(s.listAlerts, admin))
	r.Post("/v1/alerts/{id}/ack", s.allow(s.acknowledgeAlert, admin))
	r.Post("/v1/alerts/test", s.allow(s.testAlerts, admin))
	r.Post("/v1/restore/release", s.allow(s.releaseOrders, admin))

	report := func(name string) handler {
		return func(c *call) error { return download.Report(c.w, c.r, s.Orders, name, s.Log) }
	}
	r.Get("/v1/reports/daily.csv", s.allow(report(order.ExportDaily), admin))
	r.Get("/v1/reports/orders.csv", s.allow(report(order.ExportOrders), admin))
	r.Get("/v1/reports/money.csv", s.allow(report(order.ExportMoney), admin))
	r.Get("/v1/status", s.allow(s.getStatus, admin))
	r.Get("/metrics", s.allow(s.getMetrics, admin))
	return r
}

func (s *Server) ready(c *call) error {
	if s.Stopping.Err() != nil {
		return db.ErrClosed
	}
	if err := s.DB.Err(); err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, []byte(`{"status":"ready"}`))
}

func wrongMethod(routes chi.Routes, c *call) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut} {
		if routes.Match(chi.NewRouteContext(), method, c.r.URL.Path) {
			allowed = append(allowed, method)
		}
	}
	c.w.Header().Set("Allow", strings.Join(allowed, ", "))
	return problem.New(http.StatusMethodNotAllowed, "wrong_method", "this path takes %s", strings.Join(allowed, " and "))
}
