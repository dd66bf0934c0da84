package screen

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/httprate"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"orderhub/internal/db"
	"orderhub/internal/problem"
	"orderhub/web/guard"
)

const (
	codesAMinute = 10

	cookiePrefix = "orderhub_screen_"
	// cookieLasts is the most that browsers allow. Use renews it.
	cookieLasts   = 400 * 24 * time.Hour
	saveSeenEvery = time.Minute
)

var errNotPaired = problem.New(http.StatusUnauthorized, "not_paired", "this device is not paired as that screen")

// Routes returns the pages, to be mounted at Path. Calls that only wait return when stopping ends.
func (s *Service) Routes(stopping context.Context) chi.Router {
	limited := httprate.LimitBy(codesAMinute, time.Minute, guard.Address, httprate.WithLimitHandler(func(w http.ResponseWriter, r *http.Request) {
		s.askForCode(w, r, http.StatusTooManyRequests, "tooMany")
	}))

	r := chi.NewRouter()
	r.Use(guard.Pages(s.config.PublicURL))
	r.Get("/", func(w http.ResponseWriter, r *http.Request) { s.askForCode(w, r, http.StatusOK, "") })
	r.With(limited).Post("/", func(w http.ResponseWriter, r *http.Request) {
		s.pairDevice(w, r, proof{code: guard.Hash(readCode(r.PostFormValue("code")))}, "wrongCode")
	})
	r.Get("/pair/{token}", s.confirmLink)
	r.Post("/pair/{token}", func(w http.ResponseWriter, r *http.Request) {
		s.pairDevice(w, r, proof{link: guard.Hash(r.PathValue("token"))}, "linkGone")
	})
	r.Get("/assets/{file}", sendAsset)

	for _, kind := range []Kind{Kitchen, Board} {
		state := s.allow(kind, s.sendState)
		r.Get("/"+string(kind)+"/{store}", s.sendScreen(kind))
		r.Get("/"+string(kind)+"/{store}/state", func(w http.ResponseWriter, r *http.Request) {
			ctx, stop := context.WithCancel(r.Context())
			defer stop()
			defer context.AfterFunc(stopping, stop)()
			state(w, r.WithContext(ctx))
		})
	}
	r.Post("/kitchen/{store}/shown", s.allow(Kitchen, act(s.settleShown)))
	r.Post("/kitchen/{store}/move", s.allow(Kitchen, act(s.moveOrder)))
	r.Post("/kitchen/{store}/dismiss", s.allow(Kitchen, act(s.dismissNotices)))
	r.Post("/kitchen/{store}/pause", s.allow(Kitchen, act(s.pauseStore)))
	return r
}

// cookieName differs by screen, so that one browser can be several.
func cookieName(kind Kind, store string) string { return cookiePrefix + string(kind) + "_" + store }

func (s *Service) setCookie(w http.ResponseWriter, r *http.Request, sc Screen, token string) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(sc.Kind, sc.Store), Value: token, Path: Path, MaxAge: int(cookieLasts.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: guard.Secure(r, s.config.PublicURL),
	})
}

// pairedAs returns the screens that a browser is.
func (s *Service) pairedAs(r *http.Request) (all []Screen, err error) {
	for _, cookie := range r.Cookies() {
		if !strings.HasPrefix(cookie.Name, cookiePrefix) {
			continue
		}
		found, err := s.screens(r.Context(), "token_hash = ?", guard.Hash(cookie.Value))
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// admit refuses a caller that is not the screen that the path names.
func (s *Service) admit(w http.ResponseWriter, r *http.Request, kind Kind) (visit, error) {
	store := r.PathValue("store")
	cookie, err := r.Cookie(cookieName(kind, store))
	if err != nil {
		return visit{}, errNotPaired
	}
	found, err := s.screens(r.Context(), "token_hash = ? AND store = ? AND kind = ?", guard.Hash(cookie.Value), store, kind)
	if err != nil {
		return visit{}, err
	}
	if len(found) == 0 {
		return visit{}, errNotPaired
	}
	v := visit{w: w, r: r, screen: found[0]}
	if time.Since(v.screen.LastSeen) > saveSeenEvery {
		s.setCookie(w, r, v.screen, cookie.Value)
		// A screen goes on showing its orders while nothing can be written.
		_ = s.db.Write(func(tx *db.Tx) error {
			return tx.Exec("UPDATE screens SET last_seen = ? WHERE id = ?", db.Millis(tx.Now), v.screen.ID)
		})
	}
	v.shop, err = s.stores.Get(store)
	return v, err
}

// allow serves a call from a page's script.
func (s *Service) allow(kind Kind, serve func(visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v, err := s.admit(w, r, kind)
		if err == nil {
			err = serve(v)
		}
		if err != nil {
			p := s.explain(r, err)
			_ = sendJSON(w, p.Status, p) // a problem always encodes
		}
	}
}

// explain turns an error into what the caller may be told. A screen tries again after any 5xx.
func (s *Service) explain(r *http.Request, err error) *problem.Problem {
	if p := problem.From(err); p != nil {
		return p
	}
	if !errors.Is(err, db.ErrUnavailable) && r.Context().Err() == nil {
		s.log.Error("a screen's call failed", "call", r.Pattern, "error", err)
	}
	return problem.New(http.StatusServiceUnavailable, "unavailable", "the hub cannot do that just now; try again")
}

func readJSON[T any](v visit, into *T) error {
	body, err := io.ReadAll(v.r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return problem.Invalid("body", "is larger than %d bytes", guard.MaxBody)
	}
	if err != nil {
		return err
	}
	return problem.Decode(body, into)
}

func sendJSON[T any](w http.ResponseWriter, status int, value T) error {
	body, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body) // a screen that has gone asks again
	return nil
}
