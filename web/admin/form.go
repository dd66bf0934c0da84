package admin

import (
	"net/http"
	"strings"
	"time"

	"orderhub/internal/problem"
	"orderhub/order"
)

// form asks before it acts. It opens as a dialog, or without scripts as a page of its own.
// One that has no Submit only tells something.
type form struct {
	Title, Text string
	// Subject names what it acts on.
	Subject string
	// Warning is a consequence that is easy to miss.
	Warning string
	// Detail is shown as it is, in a fixed-width font.
	Detail string
	Fields []field
	Submit string
	Danger bool
	// Back is where it leads afterwards, or if it is cancelled.
	Back string
	// do answers the request, unless it fails.
	do func() error

	Action  string
	Refusal *refusal
	Dialog  bool
	// Changed has the page behind a dialog give way to Back.
	Changed bool
}

// field is one part of a form. Its Type is an input's, or select, radio, or secret for a value to copy.
type field struct {
	Type, Name, Label, Value, Hint string
	Required                       bool
	Pattern, Autocomplete, Keypad  string
	MinLength                      int
	Choices                        []choice
}

type choice struct{ Value, Label, Hint string }

func hidden(name, value string) field { return field{Type: "hidden", Name: name, Value: value} }
func secret(label, value, hint string) field {
	return field{Type: "secret", Label: label, Value: value, Hint: hint}
}

func ask(build func(*visit) (*form, error)) handler {
	return func(v *visit) error {
		f, err := build(v)
		if err != nil {
			return err
		}
		return v.showForm(f, http.StatusOK)
	}
}

// act does what a form says. If that is refused, the form comes back as it was filled in.
func (p *Pages) act(build func(*visit) (*form, error)) handler {
	return func(v *visit) error {
		if err := v.r.ParseForm(); err != nil {
			return problem.New(http.StatusBadRequest, "malformed", "the form did not arrive whole")
		}
		for _, values := range v.r.PostForm {
			values[0] = strings.ToValidUTF8(values[0], "\uFFFD")
		}
		f, err := build(v)
		if err != nil {
			return err
		}
		if f.do == nil {
			return v.showForm(f, http.StatusConflict)
		}
		if err = f.do(); err == nil {
			return nil
		}
		for i, field := range f.Fields {
			if field.Type != "password" {
				f.Fields[i].Value = v.value(field.Name)
			}
		}
		f.Refusal = v.explain(err)
		return v.showForm(f, f.Refusal.Status)
	}
}

func (v *visit) showForm(f *form, status int) (err error) {
	f.Action, f.Dialog = v.r.URL.RequestURI(), v.inDialog()
	if f.Dialog {
		return send(v, status, "form", f)
	}
	alone := frame{Title: f.Title, Notice: v.takeNotice()}
	if alone.Content, err = render(v.audience(), "form", f); err != nil {
		return err
	}
	return send(v, status, "alone", alone)
}

// reveal ends an action with something that is shown only once.
func (v *visit) reveal(f *form) error {
	v.pages.forget()
	f.Changed = true
	return v.showForm(f, http.StatusOK)
}

// done ends an action, unless it failed, with a notice on the page that it was started from.
func (v *visit) done(err error, back, notice string) error {
	if err != nil {
		return err
	}
	v.pages.forget()
	v.setCookie(noticeCookie, notice, time.Minute)
	if v.inDialog() {
		v.w.Header().Set("HX-Refresh", "true")
		return nil
	}
	v.redirect(back)
	return nil
}

// unlessRepeat gives the notice for a command that may have been given before.
func (v *visit) unlessRepeat(result order.Result, notice string) string {
	if result == order.Duplicate {
		return v.T("That was done already. Nothing has changed.")
	}
	return notice
}

func (v *visit) takeNotice() string {
	notice := v.cookie(noticeCookie)
	if notice != "" {
		v.setCookie(noticeCookie, "", -time.Second)
	}
	return notice
}
