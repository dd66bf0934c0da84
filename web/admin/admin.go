// Package admin is the status page. It is rendered on the server, and calls the same modules as the API.
package admin

import (
	"net/http"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/go-chi/httprate"

	"orderhub/internal/party"
	"orderhub/internal/problem"
	"orderhub/order"
	"orderhub/web"
	"orderhub/web/admin/account"
	"orderhub/web/guard"
)

// Pages serves the status page of one hub.
type Pages struct {
	*web.Server
	accounts *account.Service
	started  time.Time

	triesByAddress, triesByName *httprate.RateLimiter

	health    shared[*health]
	chain     shared[*chain]
	yesterday shared[order.ChainDay]
}

// New returns the pages of a hub's modules.
func New(hub *web.Server, accounts *account.Service) *Pages {
	return &Pages{
		Server: hub, accounts: accounts, started: time.Now(),
		triesByAddress: httprate.NewRateLimiter(triesPerAddress, triesWindow),
		triesByName:    httprate.NewRateLimiter(triesPerName, triesWindow),
	}
}

// Register adds the pages to the API's routes.
func (p *Pages) Register(routes chi.Router) {
	guarded := routes.With(guard.Pages(p.Config.PublicURL))
	guarded.Get("/reports/{name}.csv", p.serve(anyUser, p.downloadReport))

	r := guarded.With(middleware.Compress(1))
	page := func(path string, who access, show handler) { r.Get(path, p.serve(who, show)) }
	action := func(path string, who access, build func(*visit) (*form, error)) {
		r.Get(path, p.serve(who, ask(build)))
		r.Post(path, p.serve(who, p.act(build)))
	}

	r.Get("/assets/{file}", sendAsset)
	action("/login", anyone, p.loginForm)
	action("/setup/{token}", anyone, p.linkForm(account.Setup))
	action("/password/{token}", anyone, p.linkForm(account.Password))
	page("/enter/{token}", anyone, p.enter)
	r.Post("/logout", p.serve(anyUser, p.logOut))

	page("/", anyUser, p.showOverview)
	action("/test-order", adminOnly, p.testOrderForm)
	action("/test-alerts", adminOnly, p.testAlertsForm)

	page("/orders", anyUser, p.showOrders)
	page("/orders/{id}", anyUser, p.showOrder)
	action("/orders/{id}/cancel", adminOnly, p.onOrder(p.cancelForm))
	action("/orders/{id}/refund", adminOnly, p.onOrder(p.refundForm))
	action("/orders/{id}/status", adminOnly, p.onOrder(p.statusForm))
	action("/orders/{id}/reprint", adminOnly, p.onOrder(p.reprintForm))

	page("/stores", anyUser, p.showStores)
	page("/stores/{id}", anyUser, p.showStore)
	action("/stores/{id}/pause", adminOnly, p.onParty(party.Store, p.pauseForm))
	action("/stores/{id}/resume", adminOnly, p.onParty(party.Store, p.resumeForm))
	action("/stores/{id}/ping", adminOnly, p.onParty(party.Store, p.pingForm))
	action("/stores/{id}/replay", adminOnly, p.onParty(party.Store, p.replayAllForm))
	action("/stores/{id}/pair", adminOnly, p.onParty(party.Store, p.pairForm))
	action("/stores/{id}/screens/{screen}/revoke", adminOnly, p.onParty(party.Store, p.revokeForm))
	page("/apps", anyUser, p.showApps)
	for _, kind := range []party.Kind{party.Store, party.App} {
		action("/new-"+string(kind), adminOnly, p.newPartyForm(kind))
		action("/"+string(kind)+"s/{id}/edit", adminOnly, p.onParty(kind, p.editPartyForm))
		action("/"+string(kind)+"s/{id}/rotate", adminOnly, p.onParty(kind, p.rotateForm))
	}

	page("/alerts", anyUser, p.showAlerts)
	action("/alerts/{id}/ack", adminOnly, p.acknowledgeForm)
	page("/dead-letters", anyUser, p.showDeadLetters)
	page("/dead-letters/{id}/message", anyUser, ask(p.onDeadLetter(p.messageForm)))
	action("/dead-letters/{id}/replay", adminOnly, p.onDeadLetter(p.replayForm))
	action("/dead-letters/{id}/dismiss", adminOnly, p.onDeadLetter(p.dismissForm))
	page("/refunds", anyUser, p.showRefunds)
	action("/refunds/{id}/settle", adminOnly, p.settleForm)
	page("/frozen", anyUser, p.showFrozen)
	action("/frozen/release", adminOnly, p.releaseAllForm)
	action("/frozen/{id}/release", adminOnly, p.releaseForm)

	page("/reports", anyUser, p.showReports)
	page("/system", anyUser, p.showSystem)

	page("/users", adminOnly, p.showUsers)
	action("/new-user", adminOnly, p.newUserForm)
	action("/users/{id}/role", adminOnly, p.onUser(p.roleForm))
	action("/users/{id}/reset", adminOnly, p.onUser(p.resetForm))
	action("/users/{id}/logout", adminOnly, p.onUser(p.logOutUserForm))
	action("/users/{id}/remove", adminOnly, p.onUser(p.removeUserForm))
	page("/account", anyUser, p.showAccount)
	action("/account/password", anyUser, p.passwordForm)
	action("/account/sessions/{id}/end", anyUser, p.endSessionForm)

	// A person who mistypes an address gets a page, and a program the API's problem.
	forPrograms := routes.(*chi.Mux).NotFoundHandler()
	forPeople := guard.Pages(p.Config.PublicURL)(p.serve(anyUser, func(v *visit) error { return problem.NotFound("page", v.r.URL.Path) }))
	routes.NotFound(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Header.Get("Accept"), "text/html") && !strings.HasPrefix(r.URL.Path, "/v1/") {
			forPeople.ServeHTTP(w, r)
			return
		}
		forPrograms(w, r)
	})
}
