package admin

import (
	"net/http"
	"strings"
	"time"
	"unicode"

	"orderhub/internal/problem"
	"orderhub/web/admin/account"
	"orderhub/web/guard"
)

// Behind a proxy everyone has one address, so that limit is the wider one.
const (
	triesPerName    = 10
	triesPerAddress = 60
	triesWindow     = 5 * time.Minute
)

// verify checks a password, within the limits on tries.
func (p *Pages) verify(v *visit, name, password string) (account.User, error) {
	address, err := guard.Address(v.r)
	if err != nil {
		return account.User{}, err
	}
	if p.triesByAddress.OnLimit(v.w, v.r, address) || p.triesByName.OnLimit(v.w, v.r, strings.ToLower(name)) {
		return account.User{}, problem.New(http.StatusTooManyRequests, "too_many_tries", "too many tries")
	}
	u, err := p.accounts.Verify(v.ctx, name, password)
	if problem.From(err) != nil {
		p.Log.Warn("login refused", "address", address) // not the name, which may be a mistyped password
	}
	return u, err
}

func (p *Pages) logIn(v *visit, u account.User) error {
	address, err := guard.Address(v.r)
	if err != nil {
		return err
	}
	token, err := p.accounts.LogIn(u, address)
	if err == nil {
		v.setCookie(sessionCookie, token, account.SessionLasts)
	}
	return err
}

// localPath returns a path of this site, or else the overview's. Browsers take a
// backslash for a slash and drop control characters, which could make another site's address.
func localPath(path string) string {
	if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") ||
		strings.ContainsFunc(path, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }) {
		return "/"
	}
	return path
}

// enterAs lets a user in, unless finding them failed.
func (p *Pages) enterAs(v *visit, u account.User, err error) error {
	if err == nil {
		err = p.logIn(v, u)
	}
	if err == nil {
		v.redirect(localPath(v.query("next")))
	}
	return err
}

func (v *visit) nameField() field {
	return field{Name: "name", Label: v.T("User name"), Required: true, Autocomplete: "username"}
}

func (v *visit) newPasswordField() field {
	return field{
		Type: "password", Name: "password", Label: v.T("New password"), Required: true, Autocomplete: "new-password",
		MinLength: account.MinPassword, Hint: v.T("At least %d characters.", account.MinPassword),
	}
}

func (p *Pages) loginForm(v *visit) (*form, error) {
	f := &form{
		Title: v.T("Log in"), Submit: v.T("Log in"),
		Fields: []field{v.nameField(), {
			Type: "password", Name: "password", Label: v.T("Password"), Required: true, Autocomplete: "current-password",
			Hint: v.T("Forgotten? Another admin can reset it, or run “orderhub admin reset NAME” on the hub’s machine."),
		}},
		do: func() error {
			u, err := p.verify(v, v.value("name"), v.r.PostForm.Get("password"))
			return p.enterAs(v, u, err)
		},
	}
	hasAdmin, err := p.accounts.HasAdmin(v.ctx)
	if !hasAdmin {
		f.Warning = v.T("There is no admin yet. Open the link that “orderhub serve” printed when it started, or run “orderhub admin add NAME”.")
	}
	return f, err
}

// linkForm uses its link up only when it is sent, because chat apps open links to preview them.
func (p *Pages) linkForm(purpose account.Purpose) func(*visit) (*form, error) {
	return func(v *visit) (*form, error) {
		token := v.r.PathValue("token")
		u, err := p.accounts.LinkUser(v.ctx, purpose, token)
		f := &form{
			Title: v.T("Choose a password"), Text: v.T("You will log in as %s.", u.Name),
			Fields: []field{v.newPasswordField()}, Submit: v.T("Save and log in"),
			do: func() error {
				u, err := p.accounts.Redeem(purpose, token, v.value("name"), v.r.PostForm.Get("password"))
				return p.enterAs(v, u, err)
			},
		}
		if purpose == account.Setup {
			f.Title, f.Text = v.T("Welcome to Orderhub"), v.T("Create the first admin. You can add your colleagues afterwards.")
			f.Fields = []field{v.nameField(), v.newPasswordField()}
		}
		return f, err
	}
}

func (p *Pages) enter(v *visit) error {
	u, err := p.accounts.Redeem(account.Enter, v.r.PathValue("token"), "", "")
	if err != nil && v.session != nil { // a second click on the link
		v.redirect("/")
		return nil
	}
	return p.enterAs(v, u, err)
}

func (p *Pages) logOut(v *visit) error {
	if err := p.accounts.LogOut(v.session.User, v.session.ID); err != nil {
		return err
	}
	v.setCookie(sessionCookie, "", -time.Second)
	v.redirect("/login")
	return nil
}
