package screen

import (
	"bytes"
	"embed"
	"errors"
	"html/template"
	"io/fs"
	"net/http"
	"sync"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/language"

	"orderhub/internal/db"
	"orderhub/web/guard"
)

//go:embed assets pages.html words.yaml
var files embed.FS

// must is for the embedded files, which the tests have read.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var templates = sync.OnceValue(func() *template.Template { return template.Must(template.ParseFS(files, "pages.html")) })

// build changes with any file that a screen has loaded.
var build = sync.OnceValue(func() string { return guard.Version(files) })

// The languages, in the sequence of each entry of words.yaml.
var (
	languages = []string{"en", "zh-CN"}
	matcher   = language.NewMatcher([]language.Tag{language.English, language.SimplifiedChinese})
)

var words = sync.OnceValue(func() []map[string]string {
	var entries map[string][2]string
	must(0, yaml.Unmarshal(must(files.ReadFile("words.yaml")), &entries))
	byLanguage := []map[string]string{{}, {}}
	for key, texts := range entries {
		byLanguage[0][key], byLanguage[1][key] = texts[0], texts[1]
	}
	return byLanguage
})

type page struct {
	Language, Other, Build string
	T                      map[string]string
	// Screen is the one that the page is, or offers to pair.
	Screen choice
	// Paired are those that the browser is already.
	Paired  []choice
	Mistake string
}

type choice struct{ Path, Store, Kind, Name string }

// Words hands the page's language to its script.
func (p page) Words() (string, error) {
	text, err := json.Marshal(p.T)
	return string(text), err
}

func (s *Service) describe(sc Screen) choice {
	c := choice{Path: sc.path(), Store: sc.Store, Kind: string(sc.Kind), Name: sc.Name}
	if shop, err := s.stores.Get(sc.Store); err == nil {
		c.Store = shop.Name
	}
	return c
}

func (s *Service) render(w http.ResponseWriter, r *http.Request, status int, name string, p page) {
	_, i := language.MatchStrings(matcher, r.URL.Query().Get("lang"), r.Header.Get("Accept-Language"))
	p.Language, p.Other, p.T, p.Build = languages[i], languages[1-i], words()[i], build()
	var body bytes.Buffer
	if err := templates().ExecuteTemplate(&body, name, p); err != nil {
		s.failPage(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // the visitor has gone
}

// failPage has the browser try again by itself, because nobody attends a board on the wall.
func (s *Service) failPage(w http.ResponseWriter, r *http.Request, err error) {
	p := s.explain(r, err)
	w.Header().Set("Refresh", "5")
	http.Error(w, p.Detail, p.Status)
}

// askForCode shows the first page. mistake is a key of words.yaml, or "".
func (s *Service) askForCode(w http.ResponseWriter, r *http.Request, status int, mistake string) {
	screens, err := s.pairedAs(r)
	if err != nil {
		s.failPage(w, r, err)
		return
	}
	p := page{Mistake: mistake}
	for _, sc := range screens {
		p.Paired = append(p.Paired, s.describe(sc))
	}
	s.render(w, r, status, "code", p)
}

// confirmLink only asks, because a chat program fetches a link to preview it.
func (s *Service) confirmLink(w http.ResponseWriter, r *http.Request) {
	sc, err := db.Load(r.Context(), s.db, func(reader *db.Reader) (Screen, error) {
		return invited(reader, proof{link: guard.Hash(r.PathValue("token"))})
	})
	switch {
	case errors.Is(err, errInvitationGone):
		s.askForCode(w, r, http.StatusGone, "linkGone")
	case err != nil:
		s.failPage(w, r, err)
	default:
		s.render(w, r, http.StatusOK, "confirm", page{Screen: s.describe(sc)})
	}
}

func (s *Service) pairDevice(w http.ResponseWriter, r *http.Request, p proof, mistake string) {
	switch sc, token, err := s.pair(p); {
	case errors.Is(err, errInvitationGone):
		s.askForCode(w, r, http.StatusGone, mistake)
	case err != nil:
		s.failPage(w, r, err)
	default:
		s.setCookie(w, r, sc, token)
		redirect(w, r, sc.path())
	}
}

// redirect keeps a language that was chosen.
func redirect(w http.ResponseWriter, r *http.Request, path string) {
	if query := r.URL.Query(); query.Has("lang") {
		path += "?" + query.Encode()
	}
	http.Redirect(w, r, path, http.StatusSeeOther)
}

func (s *Service) sendScreen(kind Kind) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch v, err := s.admit(w, r, kind); {
		case errors.Is(err, errNotPaired):
			redirect(w, r, Path)
		case err != nil:
			s.failPage(w, r, err)
		default:
			s.render(w, r, http.StatusOK, string(kind), page{Screen: s.describe(v.screen)})
		}
	}
}

func sendAsset(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", `"`+build()+`"`)
	http.ServeFileFS(w, r, must(fs.Sub(files, "assets")), r.PathValue("file"))
}
