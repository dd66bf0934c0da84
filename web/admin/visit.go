package admin

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"orderhub/internal/db"
	"orderhub/internal/problem"
	"orderhub/order"
	"orderhub/web/admin/account"
	"orderhub/web/admin/words"
	"orderhub/web/guard"
)

const (
	sessionCookie  = "orderhub_session"
	noticeCookie   = "orderhub_notice"
	languageCookie = "orderhub_language"

	// liveHeader marks a page's own request for its latest content. The answer
	// has it too, so that nothing else that answers at this address passes for the hub.
	liveHeader = "Orderhub-Live"

	pageSize = 50
)

// access is who may use a route.
type access int

const (
	anyone access = iota
	anyUser
	adminOnly
)

// visit is one request of a browser.
type visit struct {
	words.Language
	pages *Pages
	w     http.ResponseWriter
	r     *http.Request
	ctx   context.Context
	// session is nil for a visitor with no login.
	session *account.Session
}

type handler func(*visit) error

func (p *Pages) serve(who access, handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := &visit{pages: p, w: w, r: r, ctx: r.Context()}
		v.Language = words.Choose(strings.Trim(v.cookie(languageCookie)+","+r.Header.Get("Accept-Language"), ","))
		var err error
		if token := v.cookie(sessionCookie); token != "" {
			v.session, err = p.accounts.Session(v.ctx, token)
		}
		switch {
		case err != nil:
		case who != anyone && v.session == nil:
			v.sendToLogin()
		case who == adminOnly && !v.isAdmin():
			err = problem.New(http.StatusForbidden, "forbidden", "only an admin can do this")
		default:
			err = handle(v)
		}
		if err != nil && v.ctx.Err() == nil {
			v.fail(err)
		}
	}
}

func (v *visit) isAdmin() bool { return v.session != nil && v.session.User.Role == account.Admin }

// by is the user, as the history names them.
func (v *visit) by() order.Actor { return order.Actor{Role: order.RoleAdmin, ID: v.session.User.Name} }

func (v *visit) isLive() bool   { return v.r.Header.Get(liveHeader) != "" }
func (v *visit) inDialog() bool { return v.r.Header.Get("HX-Request") != "" }

func (v *visit) id() string               { return v.r.PathValue("id") }
func (v *visit) query(name string) string { return strings.TrimSpace(v.r.URL.Query().Get(name)) }
func (v *visit) value(name string) string { return strings.TrimSpace(v.r.PostForm.Get(name)) }

// page is the part of a list that the address asks for.
func (v *visit) page() db.Page {
	before, _ := strconv.ParseInt(v.query("cursor"), 10, 64) // a broken one gives the first page
	return db.Page{Before: before, Limit: pageSize}
}

// with returns this page's address with one parameter changed, from the start of its list.
func (v *visit) with(name, value string) string {
	query := v.r.URL.Query()
	query.Del("cursor")
	query.Set(name, value)
	for name := range query {
		if query.Get(name) == "" {
			query.Del(name)
		}
	}
	return (&url.URL{Path: v.r.URL.Path, RawQuery: query.Encode()}).String()
}

func (v *visit) cookie(name string) string {
	cookie, err := v.r.Cookie(name)
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(cookie.Value) // a broken one counts as none
	return value
}

// setCookie removes the cookie if lasts is negative.
func (v *visit) setCookie(name, value string, lasts time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: name, Value: url.QueryEscape(value), Path: "/", MaxAge: int(lasts.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: guard.Secure(v.r, v.pages.Config.PublicURL),
	})
}

func (v *visit) redirect(to string) {
	if v.inDialog() {
		v.w.Header().Set("HX-Redirect", to)
		return
	}
	http.Redirect(v.w, v.r, to, http.StatusSeeOther)
}

func (v *visit) sendToLogin() {
	switch {
	case v.isLive() || v.inDialog():
		v.w.Header().Set("HX-Refresh", "true")
		v.w.WriteHeader(http.StatusUnauthorized)
	case v.r.Method != http.MethodGet || v.r.RequestURI == "/":
		v.redirect("/login")
	default:
		v.redirect("/login?next=" + url.QueryEscape(v.r.URL.RequestURI()))
	}
}

// link makes a path into an address that can be sent to someone.
func (v *visit) link(path string) string {
	base := "http://" + v.r.Host
	switch {
	case v.pages.Config.PublicURL != "":
		base = v.pages.Config.PublicURL
	case guard.Secure(v.r, v.pages.Config.PublicURL):
		base = "https://" + v.r.Host
	}
	return base + path
}

// refusal is an error as a person is told it.
type refusal struct {
	Status int
	Text   string
	// Detail is the module's own account, which is in English.
	Detail string
}

func (v *visit) explain(err error) *refusal {
	p := problem.From(err)
	switch {
	case p != nil:
	case errors.Is(err, db.ErrUnavailable):
		p = problem.New(http.StatusServiceUnavailable, "unavailable", "%s", err)
	default:
		v.pages.Log.Error("a page failed", "page", v.r.Pattern, "error", err)
		p = problem.New(http.StatusInternalServerError, "internal", "")
	}
	if phrase, known := plainRefusals[p.Code]; known {
		return &refusal{Status: p.Status, Text: v.T(phrase)}
	}
	if phrase, known := detailedRefusals[p.Code]; known {
		return &refusal{p.Status, v.T(phrase), p.Detail}
	}
	return &refusal{p.Status, v.T("That cannot be done."), p.Detail}
}

// fail answers with a page that only says what went wrong.
func (v *visit) fail(err error) {
	why := v.explain(err)
	if v.isLive() {
		v.w.WriteHeader(why.Status)
		return
	}
	if err := v.showForm(&form{Title: why.Text, Detail: why.Detail, Back: "/"}, why.Status); err != nil {
		http.Error(v.w, why.Text, why.Status)
	}
}
