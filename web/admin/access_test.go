package admin_test

import (
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"orderhub/internal/db"
	"orderhub/internal/hub"
	"orderhub/internal/hubtest"
	"orderhub/web/admin/account"
)

// eachPage visits the routes that the status page adds to the hub's.
func eachPage(t *testing.T, hq *hubtest.HQ, visit func(method, route string)) {
	walk := func(routes chi.Routes) (all []string) {
		hubtest.Check(t, chi.Walk(routes, func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
			all = append(all, method+" "+route)
			return nil
		}))
		return all
	}
	others, seen := walk(hq.Hub.Router()), 0
	for _, one := range walk(hq.Hub.Routes()) {
		if method, route, _ := strings.Cut(one, " "); !slices.Contains(others, one) {
			visit(method, route)
			seen++
		}
	}
	if seen < 80 {
		t.Fatalf("found only %d routes", seen)
	}
}

func TestEveryRouteNeedsALoginAndEveryActionAnAdmin(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	stranger, reader, admin := newVisitor(t, hq), logIn(t, hq, "reader", account.ReadOnly), logIn(t, hq, "ops", account.Admin)
	stranger.header.Set("Authorization", "Bearer "+hubtest.AdminToken)
	stranger.header.Set("Cookie", "orderhub_session=NOBODYS")
	admin.header.Set("Sec-Fetch-Site", "cross-site")
	open := []string{"/login", "/assets/{file}"}
	links := []string{"/setup/{token}", "/password/{token}", "/enter/{token}"}
	ownBusiness := []string{"/logout", "/account/password", "/account/sessions/{id}/end"}

	eachPage(t, hq, func(method, route string) {
		call, path := method+" "+route, regexp.MustCompile(`\{\w+\}`).ReplaceAllString(route, "1")
		if method == http.MethodPost {
			hubtest.Equal(t, call+" from another site", admin.post(path).status, http.StatusForbidden)
		}
		a := stranger.send(method, path, url.Values{"name": {"intruder"}, "password": {password}})
		hubtest.Equal(t, call+" has the content policy", strings.HasPrefix(a.header.Get("Content-Security-Policy"), "default-src 'none'"), true)
		switch {
		case slices.Contains(open, route):
			return
		case slices.Contains(links, route):
			hubtest.Equal(t, call+" with a wrong token", a.status, http.StatusGone)
			return
		case a.status != http.StatusSeeOther || !strings.HasPrefix(a.header.Get("Location"), "/login"):
			t.Errorf("%s gave a stranger %d", call, a.status)
		}
		if method == http.MethodPost && !slices.Contains(ownBusiness, route) || route == "/users" {
			hubtest.Equal(t, call+" for a read-only user", reader.send(method, path, nil).status, http.StatusForbidden)
		}
	})
}

func TestLoginIsLimitedAndLeadsOnlyToThisSite(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	hubtest.Must(hq.Hub.Accounts().Add("ops", account.Admin, password))(t)
	v := newVisitor(t, hq)
	login := v.get("/orders?q=1234").header.Get("Location")
	a := v.post(login, "name", "OPS", "password", password)
	hubtest.Equal(t, "after the login", a.header.Get("Location"), "/orders?q=1234")
	hubtest.Equal(t, "the cookie", find(t, `; (HttpOnly.*)`, a.header.Get("Set-Cookie")), "HttpOnly; SameSite=Lax")
	for _, next := range []string{"//example.com", `/\example.com`, "/\t/example.com", "https://example.com"} {
		a := v.post("/login?next="+url.QueryEscape(next), "name", "ops", "password", password)
		hubtest.Equal(t, "next="+next, a.header.Get("Location"), "/")
	}

	// The window slides, so a try or two may have left it.
	tries := 5
	for ; tries < 15 && v.post("/login", "name", "ops", "password", "not the password").status == http.StatusUnauthorized; tries++ {
	}
	hubtest.Equal(t, "about ten tries were allowed", tries >= 10 && tries < 15, true)
	v.post("/login", "name", "Ops", "password", password).says(t, http.StatusTooManyRequests, "Too many tries")
	hubtest.Equal(t, "the log has a password", strings.Contains(hq.Log(), password) || strings.Contains(hq.Log(), "not the password"), false)
}

func TestAnAdminManagesUsersAndTheirSessions(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	admin, colleague := logIn(t, hq, "ops", account.Admin), newVisitor(t, hq)
	const linkPattern = `<code>(http://[^<]+)</code>`
	link := find(t, linkPattern, admin.post("/new-user", "name", "会计", "role", "read-only").html)
	admin.post("/new-user", "name", "OPS", "role", "admin").says(t, http.StatusConflict, "That name is taken.")
	admin.post("/users/1/remove").says(t, http.StatusConflict, "at least one admin")
	admin.post("/users/1/role", "role", "read-only").says(t, http.StatusConflict, "at least one admin")

	colleague.get(link).says(t, http.StatusOK, "You will log in as 会计.")
	colleague.post(link, "password", "short").says(t, http.StatusUnprocessableEntity, "too short")
	colleague.do("Read-only", link, "password", password)
	colleague.post(link, "password", password).says(t, http.StatusGone)
	admin.do("The role is changed.", "/users/2/role", "role", "admin")
	colleague.get("/users").says(t, http.StatusOK, "会计 Admin")

	elsewhere := newVisitor(t, hq)
	elsewhere.do("Overview", "/login", "name", "会计", "password", password)
	admin.do("logged out", "/account/sessions/3/end")
	elsewhere.get("/").says(t, http.StatusOK) // it was not that user's to end
	colleague.post("/account/password", "current", "a guess", "password", password+"!").says(t, http.StatusUnauthorized, "is wrong")
	colleague.do("The password is changed.", "/account/password", "current", password, "password", password+"!")
	elsewhere.get("/").says(t, http.StatusSeeOther)

	link = find(t, linkPattern, admin.post("/users/2/reset").html)
	colleague.get("/").says(t, http.StatusSeeOther)
	admin.do("The user is removed.", "/users/2/remove")
	colleague.get(link).says(t, http.StatusGone)

	cookie := admin.client.Jar.Cookies(hubtest.Must(url.Parse(hq.URL))(t))[0]
	admin.do("Log in", "/logout")
	admin.header.Set("Cookie", cookie.String())
	admin.get("/").says(t, http.StatusSeeOther)
}

func TestTheAdminCommandLetsALockedOutUserBackIn(t *testing.T) {
	t.Parallel()
	hq := hubtest.Prepare(t)
	if output, err := hq.Run("admin", "add", "ops"); err == nil || !strings.Contains(output, "run serve once first") {
		t.Fatalf("with no database: %v: %s", err, output)
	}
	hq.Start()
	add := exec.Command(hubtest.Binary(t), "admin", "add", "ops", "--password-stdin", "--config", hq.ConfigFile())
	add.Stdin = strings.NewReader(password + "\r\n")
	hubtest.Must(add.Output())(t)
	v := newVisitor(t, hq)
	v.do("Overview", "/login", "name", "ops", "password", password)

	link := find(t, `(http://\S+)`, hubtest.Must(hq.Run("admin", "reset", "ops"))(t))
	v.get("/").says(t, http.StatusSeeOther)
	v.post("/login", "name", "ops", "password", password).says(t, http.StatusUnauthorized)
	v.do("Overview", link, "password", "another long password")

	hubtest.Must(hq.Run("admin", "add", "books", "--role", "read-only"))(t)
	hubtest.Equal(t, "the list", hubtest.Must(hq.Run("admin", "list"))(t), "books  read-only\nops    admin\n")
	if output, err := hq.Run("admin", "reset", "nobody"); err == nil || !strings.Contains(output, `there is no user "nobody"`) {
		t.Errorf("an unknown user: %v: %s", err, output)
	}
}

func TestTheAdminCommandMigratesNothing(t *testing.T) {
	t.Parallel()
	hq := hubtest.Prepare(t)
	hubtest.Check(t, os.Mkdir(hq.DataDir(), 0o700))
	hubtest.Check(t, hubtest.Must(db.Open(hq.Database(), hub.Migrations[:len(hub.Migrations)-1], slog.New(slog.DiscardHandler)))(t).Close())
	if output, err := hq.Run("admin", "list"); err == nil || !strings.Contains(output, "start the hub with this program first") {
		t.Errorf("with an older schema: %v: %s", err, output)
	}
}
