package account

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"net/http"
	"time"

	"orderhub/internal/db"
	"orderhub/internal/problem"
	"orderhub/web/guard"
)

// LinkLasts is how long an unused link is good for.
const LinkLasts = 24 * time.Hour

// Purpose is what a link does. It is also the first part of the link's path.
type Purpose string

// The purposes.
const (
	Setup    Purpose = "setup"    // creates the first admin
	Password Purpose = "password" // lets its user choose a password
	Enter    Purpose = "enter"    // logs its user in
)

// issue makes a link in place of the user's earlier one, and returns its path. user is 0 for Setup.
func issue(tx *db.Tx, purpose Purpose, user int64) (path string, err error) {
	token := rand.Text()
	return "/" + string(purpose) + "/" + token, errors.Join(
		tx.Exec("DELETE FROM user_links WHERE ends_at <= ? OR purpose = ? AND user IS nullif(?, 0)", db.Millis(tx.Now), purpose, user),
		tx.Exec("INSERT INTO user_links VALUES (?, ?, nullif(?, 0), ?)", guard.Hash(token), purpose, user, db.Millis(tx.Now.Add(LinkLasts))),
	)
}

// SetupLink returns the path of a link that creates the first admin, or "" if there is an admin.
func (s *Service) SetupLink() (path string, err error) {
	err = s.db.Write(func(tx *db.Tx) error {
		found, err := hasAdmin(tx.Reader)
		if err == nil && !found {
			path, err = issue(tx, Setup, 0)
		}
		return err
	})
	return path, err
}

// LoginLink returns the path of a link that logs a user in.
func (s *Service) LoginLink(name string) (path string, err error) {
	err = s.change(name, "login link made", func(tx *db.Tx, u User) (err error) {
		path, err = issue(tx, Enter, u.ID)
		return err
	})
	return path, err
}

// PasswordLink ends a user's password and sessions, and returns the path of a link at which they choose a new one.
func (s *Service) PasswordLink(name string) (path string, err error) {
	err = s.change(name, "password link made", func(tx *db.Tx, u User) (err error) {
		if err = setHash(tx, u, nil); err == nil {
			path, err = issue(tx, Password, u.ID)
		}
		return err
	})
	return path, err
}

func linkUser(r *db.Reader, purpose Purpose, token string) (User, error) {
	gone := problem.New(http.StatusGone, "link_gone", "the link has been used or has expired")
	var name string
	err := r.Get("SELECT coalesce(name, '') FROM user_links LEFT JOIN users ON users.id = user WHERE token_hash = ? AND purpose = ? AND ends_at > ?",
		guard.Hash(token), purpose, db.Millis(time.Now())).Scan(&name)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return User{}, gone
	case err != nil:
		return User{}, err
	case purpose != Setup:
		return findUser(r, name)
	}
	if found, err := hasAdmin(r); err != nil || !found {
		return User{}, err
	}
	return User{}, gone
}

// LinkUser returns whose a link is, without using it up. A Setup link is nobody's.
func (s *Service) LinkUser(ctx context.Context, purpose Purpose, token string) (User, error) {
	return db.Load(ctx, s.db, func(r *db.Reader) (User, error) { return linkUser(r, purpose, token) })
}

// Redeem uses up a link and returns its user. Setup needs a name, and all but Enter a password.
func (s *Service) Redeem(purpose Purpose, token, name, password string) (u User, err error) {
	var hash []byte
	if purpose != Enter {
		if hash, err = hashPassword(password); err != nil {
			return u, err
		}
	}
	err = s.db.Write(func(tx *db.Tx) (err error) {
		if u, err = linkUser(tx.Reader, purpose, token); err != nil {
			return err
		}
		switch purpose {
		case Setup:
			u, err = s.add(tx, name, Admin, hash)
		case Password:
			err = setHash(tx, u, hash)
		}
		if err != nil {
			return err
		}
		return tx.Exec("DELETE FROM user_links WHERE token_hash = ?", guard.Hash(token))
	})
	return u, err
}
