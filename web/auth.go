package web

import (
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"

	"orderhub/internal/party"
	"orderhub/internal/problem"
	"orderhub/order"
	"orderhub/web/admin/account"
)

// allow serves a call to those whose token has one of the roles.
func (s *Server) allow(handle handler, roles ...order.Role) http.HandlerFunc {
	return s.open(func(c *call) error {
		if err := s.authenticate(c); err != nil {
			c.w.Header().Set("WWW-Authenticate", "Bearer")
			return err
		}
		if !slices.Contains(roles, c.by.Role) {
			return problem.New(http.StatusForbidden, "forbidden", "this call is not open to the %s role", c.by.Role)
		}
		if err := checkQuery(c.r.URL); err != nil {
			return err
		}
		return handle(c)
	})
}

func (s *Server) authenticate(c *call) error {
	scheme, token, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return problem.New(http.StatusUnauthorized, "unauthorized", "send a token, as Authorization: Bearer TOKEN")
	}
	if subtle.ConstantTimeCompare([]byte(token), []byte(s.Config.AdminToken)) == 1 {
		c.by = order.Actor{Role: order.RoleAdmin, ID: account.TokenUser}
		return nil
	}
	if c.party = s.Parties.Authenticate(token); c.party == nil {
		return problem.New(http.StatusUnauthorized, "unauthorized", "the token is unknown or has ended, or its app is disabled")
	}
	c.by = order.Actor{Role: order.Role(c.party.Kind), ID: c.party.ID}
	if c.party.Kind == party.Store {
		s.Stores.Called(c.party)
	}
	return nil
}
