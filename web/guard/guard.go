// Package guard is what every page that a browser is logged in to needs: the status page and the screens.
package guard

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-chi/httprate"
)

const (
	// MaxBody is the largest request that a page may send.
	MaxBody = 32 << 10

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Pages refuses changes that another site asks for, and keeps pages to the hub's own scripts and styles.
func Pages(publicURL string) func(http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	if public, err := url.Parse(publicURL); err == nil && public.Host != "" {
		_ = origins.AddTrustedOrigin(public.Scheme + "://" + public.Host) // the settings have been checked
	}
	return func(next http.Handler) http.Handler {
		return origins.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			header := w.Header()
			header.Set("Content-Security-Policy", contentPolicy)
			header.Set("X-Content-Type-Options", "nosniff")
			header.Set("Referrer-Policy", "same-origin")
			header.Set("Cache-Control", "no-store")
			r.Body = http.MaxBytesReader(w, r.Body, MaxBody)
			next.ServeHTTP(w, r)
		}))
	}
}

// Address is where a request comes from, as a key for a rate limit.
func Address(r *http.Request) (string, error) {
	host, _, err := net.SplitHostPort(r.RemoteAddr)
	return httprate.CanonicalizeIP(host), err
}

// Secure reports whether the browser uses HTTPS, to the hub or to a proxy in front of it.
func Secure(r *http.Request, publicURL string) bool {
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return true
	}
	public, err := url.Parse(publicURL)
	return err == nil && public.Scheme == "https" &&
		strings.EqualFold(strings.TrimSuffix(public.Host, ":443"), strings.TrimSuffix(r.Host, ":443"))
}

// Hash is how a token is stored. Tokens are random, so a plain hash is enough to make a stolen database useless for logging in.
func Hash(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

// Version changes with any of the program's embedded files, so that a browser can tell that its copy is old.
func Version(files embed.FS) string {
	sum := sha256.New()
	_ = fs.WalkDir(files, ".", func(path string, _ fs.DirEntry, _ error) error {
		content, _ := files.ReadFile(path) // a folder has none
		sum.Write(content)
		return nil
	})
	return fmt.Sprintf("%.6x", sum.Sum(nil))
}
