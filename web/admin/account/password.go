package account

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"database/sql"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"

	"orderhub/internal/db"
	"orderhub/internal/problem"
)

// MinPassword is the shortest password, in characters.
const MinPassword = 10

// A stored password is a version, a salt and a key. The version names derive's parameters,
// so that a later release can raise them and still check the passwords that it finds.
const (
	hashVersion = 1
	saltSize    = 16
)

// deriving keeps a flood of logins to one core, and the rest for orders.
var deriving sync.Mutex

// derive returns a password as it is stored.
func derive(password string, salt []byte) []byte {
	deriving.Lock()
	defer deriving.Unlock()
	return slices.Concat([]byte{hashVersion}, salt, argon2.IDKey([]byte(password), salt, 2, 19<<10, 1, 32))
}

// CheckPassword refuses a password that cannot be chosen.
func CheckPassword(password string) error {
	if utf8.RuneCountInString(password) < MinPassword {
		return problem.New(http.StatusUnprocessableEntity, "short_password", "password: needs at least %d characters", MinPassword)
	}
	return problem.CheckText("password", password)
}

func hashPassword(password string) ([]byte, error) {
	if err := CheckPassword(password); err != nil {
		return nil, err
	}
	salt := make([]byte, saltSize)
	_, _ = rand.Read(salt) // never fails
	return derive(password, salt), nil
}

// Verify returns the user whom a name and a password belong to.
func (s *Service) Verify(ctx context.Context, name, password string) (User, error) {
	var hash []byte
	u, err := db.Load(ctx, s.db, func(r *db.Reader) (User, error) {
		return scanUser(r.Get("SELECT "+userColumns+", password FROM users WHERE name = ?", strings.TrimSpace(name)), &hash)
	})
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return User{}, err
	}
	if !u.HasPassword {
		hash = make([]byte, 1+saltSize) // so that the time of the answer does not tell which names exist
	}
	if subtle.ConstantTimeCompare(derive(password, hash[1:1+saltSize]), hash) != 1 {
		return User{}, problem.New(http.StatusUnauthorized, "wrong_password", "the name or the password is wrong")
	}
	return u, nil
}

// SetPassword gives a user a new password, and ends their sessions and links.
func (s *Service) SetPassword(name, password string) error {
	hash, err := hashPassword(password)
	if err != nil {
		return err
	}
	return s.change(name, "password set", func(tx *db.Tx, u User) error { return setHash(tx, u, hash) })
}

func setHash(tx *db.Tx, u User, hash []byte) error {
	return errors.Join(
		tx.Exec("UPDATE users SET password = coalesce(?, x'') WHERE id = ?", hash, u.ID),
		tx.Exec("DELETE FROM sessions WHERE user = ?", u.ID),
		tx.Exec("DELETE FROM user_links WHERE user = ?", u.ID),
	)
}
