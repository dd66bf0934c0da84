package web

import (
	"fmt"
	"net/http"

	"orderhub/internal/problem"
)

func (s *Server) releaseOrders(c *call) error {
	request, err := decode[struct {
		Orders []string `json:"orders"`
		All    bool     `json:"all"`
	}](c)
	if err != nil {
		return err
	}
	if request.All == (len(request.Orders) > 0) {
		return problem.Invalid("orders", `give either a list of ids, or "all": true`)
	}
	for i, id := range request.Orders {
		if !problem.IsID(id) {
			return problem.Invalid(fmt.Sprintf("orders[%d]", i), "%s is not an order's id", problem.Quote(id))
		}
	}

	var answer struct {
		Released int `json:"released"`
		Frozen   int `json:"frozen"`
	}
	if request.All {
		answer.Released, err = s.Backups.ReleaseAll(c.r.Context(), c.by)
	} else {
		answer.Released, err = s.Backups.Release(c.r.Context(), c.by, request.Orders)
	}
	if err != nil {
		return err
	}
	if _, answer.Frozen, err = s.Orders.Frozen(c.r.Context(), 0); err != nil {
		return err
	}
	return send(c, http.StatusOK, answer)
}
