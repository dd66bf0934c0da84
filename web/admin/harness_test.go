package admin_test

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/hubtest/browser"
	"orderhub/web/admin/account"
)

const (
	password = "correct horse battery"
	markup   = `<img src=x onerror="alert(1)">`
)

func TestMain(m *testing.M) { browser.Main(m) }

// visitor uses the pages as a browser without scripts does, but follows no redirect.
type visitor struct {
	t      *testing.T
	base   string
	client *http.Client
	header http.Header
}

type answer struct {
	status int
	header http.Header
	html   string
}

func newVisitor(t *testing.T, hq *hubtest.HQ) *visitor {
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	return &visitor{t, hq.URL, &http.Client{
		Transport: transport, Jar: hubtest.Must(cookiejar.New(nil))(t),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, http.Header{}}
}

// logIn adds a user, and lets them in through a link.
func logIn(t *testing.T, hq *hubtest.HQ, name string, role account.Role) *visitor {
	t.Helper()
	hubtest.Must(hq.Hub.Accounts().Add(name, role, ""))(t)
	v := newVisitor(t, hq)
	hubtest.Equal(t, "the login link", v.get(hubtest.Must(hq.Hub.LoginLink(t.Context(), name))(t)).status, http.StatusSeeOther)
	return v
}

func (v *visitor) send(method, path string, fields url.Values) answer {
	v.t.Helper()
	request := hubtest.Must(http.NewRequest(method, v.base+strings.TrimPrefix(path, v.base), strings.NewReader(fields.Encode())))(v.t)
	request.Header = v.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := v.client.Do(request)
	hubtest.Check(v.t, err)
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, string(hubtest.Must(io.ReadAll(response.Body))(v.t))}
}

func (v *visitor) get(path string) answer {
	v.t.Helper()
	return v.send(http.MethodGet, path, nil)
}

// post takes names and values in turn.
func (v *visitor) post(path string, pairs ...string) answer {
	v.t.Helper()
	fields := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		fields.Set(pairs[i], pairs[i+1])
	}
	return v.send(http.MethodPost, path, fields)
}

// do sends a form, and expects a notice on the page that it leads to.
func (v *visitor) do(notice, path string, pairs ...string) {
	v.t.Helper()
	a := v.post(path, pairs...)
	if a.status != http.StatusSeeOther {
		v.t.Fatalf("POST %s: got %d: %s", path, a.status, a.text())
	}
	v.get(a.header.Get("Location")).says(v.t, http.StatusOK, notice)
}

// await waits until a page says something.
func (v *visitor) await(path, text string) {
	v.t.Helper()
	hubtest.Await(v.t, path+" to say "+text, func() bool { return strings.Contains(v.get(path).text(), text) })
}

var tag = regexp.MustCompile(`(?s)<.*?>`)

func (a answer) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(a.html, " "))), " ")
}

// says expects texts in this order.
func (a answer) says(t *testing.T, status int, texts ...string) {
	t.Helper()
	hubtest.Equal(t, "status", a.status, status)
	rest := a.text()
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			t.Fatalf("the page lacks %q, or has it too early: %s", text, a.text())
		}
	}
}

// find returns the first group of a pattern.
func find(t *testing.T, pattern, text string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("found no %s in: %s", pattern, text)
	}
	return html.UnescapeString(match[1])
}

// placeDeadLetter places a paid order whose push is given up after two attempts.
func placeDeadLetter(t *testing.T, hq *hubtest.HQ, app, shop *hubtest.Party, id string) {
	t.Helper()
	shop.Answer(http.StatusBadGateway)
	o := hubtest.PaidTea(id, shop.ID)
	o.Limits = &client.Limits{MaxDeliver: new(2)}
	hubtest.Must(app.Place(t.Context(), o))(t)
	hq.AwaitHistory(id, "dead_letter")
	shop.Answer(http.StatusNoContent)
}
