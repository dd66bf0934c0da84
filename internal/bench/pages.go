package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"time"

	"orderhub/internal/client"
	"orderhub/internal/hub"
	"orderhub/web/admin/account"
)

// loginPath adds a user to a data folder, and returns the path of a link that logs them in.
func loginPath(dataDir string) (path string, err error) {
	log := slog.New(slog.DiscardHandler)
	d, err := hub.OpenDatabase(dataDir, log)
	if err != nil {
		return "", err
	}
	accounts, name := account.New(d, log), idPrefix+rand.Text()[:8]
	if _, err = accounts.Add(name, account.Admin, ""); err == nil {
		path, err = accounts.LoginLink(name)
	}
	return path, errors.Join(err, d.Close())
}

// openPages logs in, and has each open page fetch the overview once a second, as its script does.
func (r *run) openPages(ctx context.Context) error {
	if r.target.LoginLink == "" {
		return nil
	}
	jar, err := cookiejar.New(nil)
	if err != nil {
		return err
	}
	browser := &http.Client{Jar: jar}
	if _, err := (&client.Client{HTTP: browser}).Do(ctx, http.MethodGet, r.target.LoginLink, nil, nil); err != nil {
		return err
	}
	// From here on a redirect leads to the login, which must not pass for the page.
	browser.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	r.viewer = &client.Client{BaseURL: r.target.URL, HTTP: browser}
	for i := range r.Pages {
		go func() {
			err := sleep(ctx, time.Second*time.Duration(i)/time.Duration(r.Pages))
			for ; err == nil; err = sleep(ctx, time.Second) {
				// A refusal is a fault. No answer is not: the hub may be restarting.
				if status, err := r.viewer.Do(ctx, http.MethodGet, "/", nil, nil); status/100 > 2 {
					r.fail(err)
				}
			}
		}()
	}
	return nil
}
