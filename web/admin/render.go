package admin

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"orderhub/internal/backup"
	"orderhub/internal/db"
	"orderhub/internal/problem"
	"orderhub/web/admin/account"
	"orderhub/web/admin/words"
	"orderhub/web/guard"
)

//go:embed templates assets
var files embed.FS

// audience is all that a template's functions depend on.
type audience struct {
	language words.Language
	admin    bool
}

var templates = func() map[audience]func() *template.Template {
	all := map[audience]func() *template.Template{}
	for _, a := range []audience{{words.English, false}, {words.English, true}, {words.Chinese, false}, {words.Chinese, true}} {
		all[a] = sync.OnceValue(func() *template.Template {
			return template.Must(template.New("").Funcs(a.functions()).ParseFS(files, "templates/*.html"))
		})
	}
	return all
}()

func (a audience) functions() template.FuncMap {
	l := a.language
	return template.FuncMap{
		"T": l.T, "N": l.N, "clock": l.Clock, "ago": l.Ago, "span": l.Span, "money": l.Money, "count": words.Count,
		"language": l.Tag, "isAdmin": func() bool { return a.admin },
		"since": time.Since, "size": backup.Size, "asset": assetURL, "mask": maskPhone, "isID": problem.IsID,
		"ask":    func(label, style string, path ...any) button { return button{label, fmt.Sprint(path...), style, true} },
		"badge":  func(tone tone, text string) badge { return badge{tone, text} },
		"status": labels{l}.status, "reason": labels{l}.reason, "orderType": labels{l}.orderType,
		"receiver": labels{l}.receiver, "role": labels{l}.role, "screenKind": labels{l}.screenKind, "channel": labels{l}.channel,
	}
}

func render[T any](a audience, name string, data T) (template.HTML, error) {
	var out strings.Builder
	err := templates[a]().ExecuteTemplate(&out, name, data)
	return template.HTML(out.String()), err
}

func (v *visit) audience() audience { return audience{v.Language, v.isAdmin()} }

// button is a link that looks like a button. One that Asks opens a form, and only admins see it.
// With the Style "phone", its URL is a number to call.
type button struct {
	Label, URL, Style string
	Asks              bool
}

// tone is how good or bad something is. Each has a shape as well as a colour.
type tone string

const (
	good    tone = "good"
	busy    tone = "busy"
	warning tone = "warning"
	bad     tone = "bad"
	quiet   tone = "quiet"
)

type badge struct {
	Tone tone
	Text string
}

// tab is one of several views of a list.
type tab struct {
	Label, URL string
	Count      int
	Current    bool
}

// listing is a page of a list, with the ways to its neighbours.
type listing[T any] struct {
	Items        []T
	First, Older string
}

func listOf[T, U any](v *visit, list db.List[T], show func(T) U) listing[U] {
	var l listing[U]
	for _, item := range list.Items {
		l.Items = append(l.Items, show(item))
	}
	if v.page().Before > 0 {
		l.First = v.with("cursor", "")
	}
	if list.Next != 0 {
		l.Older = v.with("cursor", fmt.Sprint(list.Next))
	}
	return l
}

// frame is what surrounds a page's content.
type frame struct {
	Title   string
	Content template.HTML
	Notice  string
	// The rest is zero on a page that stands alone, such as the login.
	User   *account.User
	Health *health
	Menu   []menuItem
	Search string
}

type menuItem struct {
	tab
	Icon string
	Tone tone
}

func (v *visit) menu(h *health) []menuItem {
	item := func(label, path, icon string, count int, tone tone) menuItem {
		current := v.r.URL.Path == path || strings.HasPrefix(v.r.URL.Path, path+"/")
		return menuItem{tab{label, path, count, current}, icon, tone}
	}
	menu := []menuItem{
		item(v.T("Overview"), "/", "overview", 0, quiet),
		item(v.T("Orders"), "/orders", "receipt", 0, quiet),
		item(v.T("Stores"), "/stores", "store", 0, quiet),
		item(v.T("Alerts"), "/alerts", "bell", h.Alerts.Open, bad),
		item(v.T("Dead letters"), "/dead-letters", "letter", h.Alerts.DeadLetters, bad),
		item(v.T("Refunds"), "/refunds", "refund", h.Orders.RefundsDue, quiet),
	}
	if frozen := item(v.T("Frozen orders"), "/frozen", "frozen", h.Orders.Frozen, bad); frozen.Count > 0 || frozen.Current {
		menu = append(menu, frozen)
	}
	menu = append(menu,
		item(v.T("Reports"), "/reports", "download", 0, quiet),
		item(v.T("Apps"), "/apps", "app", 0, quiet),
		item(v.T("System"), "/system", "system", 0, quiet),
	)
	if v.isAdmin() {
		menu = append(menu, item(v.T("Users"), "/users", "user", 0, quiet))
	}
	return menu
}

// show answers with a page that keeps itself up to date.
func show[T any](v *visit, title, name string, data T) error {
	return showWithStatus(v, http.StatusOK, title, name, data)
}

func showWithStatus[T any](v *visit, status int, title, name string, data T) (err error) {
	f := frame{Title: title, User: &v.session.User, Search: v.query("q")}
	if f.Health, err = v.pages.currentHealth(v.ctx); err != nil {
		return err
	}
	if f.Content, err = render(v.audience(), name, data); err != nil {
		return err
	}
	f.Menu = v.menu(f.Health)
	if v.isLive() {
		v.w.Header().Set(liveHeader, "1")
		return send(v, http.StatusOK, "live", f)
	}
	f.Notice = v.takeNotice()
	return send(v, status, "page", f)
}

func send[T any](v *visit, status int, name string, data T) error {
	html, err := render(v.audience(), name, data)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = io.WriteString(v.w, string(html)) // a browser that has gone asks again
	return nil
}

// assetVersion changes with the assets, so that browsers may keep each for ever.
var assetVersion = sync.OnceValue(func() string { return guard.Version(files) })

func assetURL(name string) string { return "/assets/" + name + "?v=" + assetVersion() }

func sendAsset(w http.ResponseWriter, r *http.Request) {
	content, err := files.ReadFile("assets/" + r.PathValue("file"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	http.ServeContent(w, r, r.PathValue("file"), time.Time{}, bytes.NewReader(content))
}
