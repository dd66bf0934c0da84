package admin

import (
	"strconv"
	"time"

	"orderhub/internal/problem"
	"orderhub/web/admin/account"
)

type userRow struct {
	account.User
	Sessions []account.Session
	IsMe     bool
}

func (p *Pages) showUsers(v *visit) error {
	users, err := p.accounts.Users(v.ctx)
	if err != nil {
		return err
	}
	var rows []userRow
	for _, u := range users {
		sessions, err := p.accounts.Sessions(v.ctx, u)
		if err != nil {
			return err
		}
		rows = append(rows, userRow{u, sessions, u.ID == v.session.User.ID})
	}
	return show(v, v.T("Users"), "users", rows)
}

func (p *Pages) onUser(build func(*visit, account.User) *form) func(*visit) (*form, error) {
	return func(v *visit) (*form, error) {
		users, err := p.accounts.Users(v.ctx)
		if err != nil {
			return nil, err
		}
		for _, u := range users {
			if strconv.FormatInt(u.ID, 10) == v.id() {
				f := build(v, u)
				f.Subject, f.Back = u.Name, "/users"
				return f, nil
			}
		}
		return nil, problem.NotFound("user", v.id())
	}
}

func (v *visit) roleField(role account.Role) field {
	return field{Type: "radio", Name: "role", Label: v.T("Role"), Required: true, Value: string(role), Choices: []choice{
		{string(account.ReadOnly), v.labels().role(account.ReadOnly), v.T("Sees orders, alerts and reports, and changes nothing.")},
		{string(account.Admin), v.labels().role(account.Admin), v.T("Can do everything, also refunds and users.")},
	}}
}

func (v *visit) revealPasswordLink(name string) error {
	path, err := v.pages.accounts.PasswordLink(name)
	if err != nil {
		return err
	}
	return v.reveal(&form{
		Title: v.T("Send them this link"), Subject: name, Back: "/users",
		Fields: []field{secret(v.T("Link"), v.link(path), v.T("They choose a password there. It works once, within %s.", v.Span(account.LinkLasts)))},
	})
}

func (p *Pages) newUserForm(v *visit) (*form, error) {
	return &form{
		Title: v.T("Add a user"), Submit: v.T("Add"), Back: "/users",
		Fields: []field{
			{Name: "name", Label: v.T("User name"), Required: true, Hint: v.T("They log in with it, and timelines show it beside what they do.")},
			v.roleField(account.ReadOnly),
		},
		do: func() error {
			u, err := p.accounts.Add(v.value("name"), account.Role(v.value("role")), "")
			if err != nil {
				return err
			}
			return v.revealPasswordLink(u.Name)
		},
	}, nil
}

func (p *Pages) roleForm(v *visit, u account.User) *form {
	return &form{
		Title: v.T("Change role"), Fields: []field{v.roleField(u.Role)}, Submit: v.T("Save"),
		do: func() error {
			return v.done(p.accounts.SetRole(u.Name, account.Role(v.value("role"))), "/users", v.T("The role is changed."))
		},
	}
}

func (p *Pages) resetForm(v *visit, u account.User) *form {
	return &form{
		Title: v.T("Reset the password?"), Text: v.T("The old one stops working, and they are logged out. You get a link to send them."),
		Submit: v.T("Reset password"), Danger: true,
		do: func() error { return v.revealPasswordLink(u.Name) },
	}
}

func (p *Pages) logOutUserForm(v *visit, u account.User) *form {
	return &form{
		Title: v.T("Log this user out everywhere?"), Text: v.T("Their password still works."), Submit: v.T("Log out"),
		do: func() error {
			return v.done(p.accounts.LogOutEverywhere(u.Name), "/users", v.T("The user is logged out."))
		},
	}
}

func (p *Pages) removeUserForm(v *visit, u account.User) *form {
	return &form{
		Title: v.T("Remove this user?"), Text: v.T("They are logged out at once. Timelines keep their name."), Submit: v.T("Remove"), Danger: true,
		do: func() error { return v.done(p.accounts.Remove(u.Name), "/users", v.T("The user is removed.")) },
	}
}

func (p *Pages) showAccount(v *visit) error {
	sessions, err := p.accounts.Sessions(v.ctx, v.session.User)
	if err != nil {
		return err
	}
	return show(v, v.T("Your account"), "account", struct {
		Current  *account.Session
		Sessions []account.Session
		Zone     *time.Location
	}{v.session, sessions, p.Parties.Zone()})
}

func (p *Pages) passwordForm(v *visit) (*form, error) {
	me := v.session.User
	f := &form{Title: v.T("Change password"), Text: v.T("You are logged out everywhere else."), Submit: v.T("Save"), Back: "/account"}
	if me.HasPassword {
		f.Fields = []field{{Type: "password", Name: "current", Label: v.T("Current password"), Required: true, Autocomplete: "current-password"}}
	}
	f.Fields = append(f.Fields, v.newPasswordField())
	f.do = func() error {
		if me.HasPassword {
			if _, err := p.verify(v, me.Name, v.r.PostForm.Get("current")); err != nil {
				return err
			}
		}
		if err := p.accounts.SetPassword(me.Name, v.r.PostForm.Get("password")); err != nil {
			return err
		}
		return v.done(p.logIn(v, me), f.Back, v.T("The password is changed."))
	}
	return f, nil
}

func (p *Pages) endSessionForm(v *visit) (*form, error) {
	id, err := strconv.ParseInt(v.id(), 10, 64)
	if err != nil {
		return nil, problem.NotFound("session", v.id())
	}
	return &form{
		Title: v.T("Log that browser out?"), Submit: v.T("Log out"), Back: "/account",
		do: func() error {
			return v.done(p.accounts.LogOut(v.session.User, id), "/account", v.T("That browser is logged out."))
		},
	}, nil
}
