package hub

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"text/tabwriter"

	"github.com/go-chi/chi/v5"

	"orderhub/internal/config"
	"orderhub/web/admin"
	"orderhub/web/admin/account"
)

// Routes returns all that the hub serves: the API, the screens and the status page.
func (h *Hub) Routes() chi.Router {
	routes := h.Router()
	admin.New(&h.Server, h.Accounts()).Register(routes)
	return routes
}

// Accounts returns the users of the status page.
func (h *Hub) Accounts() *account.Service { return account.New(h.DB, h.Log) }

// LoginLink returns a link that opens the status page, once, as the user of
// this name. If there is none, it adds an admin who has no password.
func (h *Hub) LoginLink(ctx context.Context, name string) (string, error) {
	accounts := h.Accounts()
	if _, err := accounts.Find(ctx, name); err != nil {
		if _, err := accounts.Add(name, account.Admin, ""); err != nil {
			return "", err
		}
	}
	path, err := accounts.LoginLink(name)
	return pageURL(h.Config, h.URL, path), err
}

// offerSetup prints the link that creates the first admin, while there is none. It is a secret, so it is not logged.
func (h *Hub) offerSetup(out io.Writer) {
	switch path, err := h.Accounts().SetupLink(); {
	case err != nil:
		h.Log.Error("the link that creates the first admin cannot be made; use orderhub admin add", "error", err)
	case path != "":
		fmt.Fprintf(out, "\nCreate the first admin of the status page. %s\n\n  %s\n\n", linkTerms, pageURL(h.Config, h.URL, path))
	}
}

var linkTerms = fmt.Sprintf("This link works once, within %.0f hours:", account.LinkLasts.Hours())

func pageURL(cfg config.Config, local, path string) string {
	return cmp.Or(cfg.PublicURL, local) + path
}

// AdminCommand manages the users of the status page, also while the hub serves.
type AdminCommand struct {
	ConfigFlag
	Add   addUserCommand   `cmd:"" help:"Add a user, and print a link at which they choose a password."`
	Reset resetUserCommand `cmd:"" help:"End a user's password and sessions, and print a link at which they choose a new one."`
	List  listUsersCommand `cmd:"" help:"List the users."`
}

func (c *AdminCommand) with(fn func(config.Config, *account.Service) error) error {
	cfg, err := c.Load()
	if err != nil {
		return err
	}
	// Opening would create one, and a user in the wrong folder's database helps nobody.
	if _, err := os.Stat(DatabasePath(cfg.DataDir)); err != nil {
		return fmt.Errorf("find the hub's database (pass its --config, or run serve once first): %w", err)
	}
	if err := checkCurrent(DatabasePath(cfg.DataDir)); err != nil {
		return err
	}
	log := slog.New(slog.DiscardHandler)
	database, err := OpenDatabase(cfg.DataDir, log)
	if err != nil {
		return err
	}
	return errors.Join(fn(cfg, account.New(database, log)), database.Close())
}

// UserArguments name a user, and say how they get a password.
type UserArguments struct {
	Name          string `arg:"" help:"The name to log in with."`
	PasswordStdin bool   `help:"Read the password from the first line of standard input, and print no link."`
}

// password is "" if the user is to choose it.
func (a UserArguments) password() (string, error) {
	if !a.PasswordStdin {
		return "", nil
	}
	lines := bufio.NewScanner(os.Stdin)
	lines.Scan()
	return lines.Text(), cmp.Or(lines.Err(), account.CheckPassword(lines.Text()))
}

func (a UserArguments) tell(cfg config.Config, accounts *account.Service) error {
	if a.PasswordStdin {
		fmt.Println(a.Name, "can log in with that password.")
		return nil
	}
	path, err := accounts.PasswordLink(a.Name)
	if err == nil {
		fmt.Printf("%s chooses a password here. %s\n\n  %s\n", a.Name, linkTerms, pageURL(cfg, localURL(cfg.Listen, cfg.TLS), path))
	}
	return err
}

type addUserCommand struct {
	UserArguments
	Role account.Role `enum:"admin,read-only" default:"admin" help:"What the user may do: admin or read-only."`
}

func (c *addUserCommand) Run(parent *AdminCommand) error {
	return parent.with(func(cfg config.Config, accounts *account.Service) error {
		password, err := c.password()
		if err != nil {
			return err
		}
		if _, err := accounts.Add(c.Name, c.Role, password); err != nil {
			return err
		}
		return c.tell(cfg, accounts)
	})
}

type resetUserCommand struct{ UserArguments }

func (c *resetUserCommand) Run(parent *AdminCommand) error {
	return parent.with(func(cfg config.Config, accounts *account.Service) error {
		password, err := c.password()
		if err == nil && c.PasswordStdin {
			err = accounts.SetPassword(c.Name, password)
		}
		if err != nil {
			return err
		}
		return c.tell(cfg, accounts)
	})
}

type listUsersCommand struct{}

func (listUsersCommand) Run(ctx context.Context, parent *AdminCommand) error {
	return parent.with(func(_ config.Config, accounts *account.Service) error {
		users, err := accounts.Users(ctx)
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		for _, u := range users {
			fmt.Fprintf(table, "%s\t%s\n", u.Name, u.Role)
		}
		return errors.Join(err, table.Flush())
	})
}
