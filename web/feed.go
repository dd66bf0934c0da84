package web

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"orderhub/internal/problem"
	"orderhub/order"
)

const (
	maxWait = time.Minute

	// WriteTimeout is how long a caller has to take an answer.
	WriteTimeout = 30 * time.Second
)

func (s *Server) readFeed(c *call) error {
	page, err := c.page(defaultLimit)
	if err != nil {
		return err
	}
	wait, err := time.ParseDuration(cmp.Or(c.r.URL.Query().Get("wait"), "25s"))
	if err != nil || wait < 0 {
		return problem.Invalid("wait", "must be a duration like 25s")
	}
	wait = min(wait, maxWait)
	if err := http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(wait + WriteTimeout)); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(c.r.Context())
	defer stop()
	defer context.AfterFunc(s.Stopping, stop)()

	events, err := s.Stores.Feed(ctx, c.party, wait, page.Limit)
	if err != nil {
		return err
	}
	answer := order.AppendArray(append(c.buffer.AvailableBuffer(), `{"items":`...), events, func(event, b []byte) []byte { return append(b, event...) })
	c.w.Header().Set("Cache-Control", "no-store")
	return c.sendJSON(http.StatusOK, append(answer, '}'))
}

func (s *Server) acknowledgeFeed(c *call) error {
	body, err := decode[struct {
		IDs []string `json:"ids"`
	}](c)
	if err != nil {
		return err
	}
	if body.IDs == nil {
		return problem.Invalid("ids", "is required")
	}
	settled, err := s.Stores.Acknowledge(c.party, body.IDs)
	if err != nil {
		return err
	}
	return send(c, http.StatusOK, struct {
		Settled int `json:"settled"`
	}{settled})
}
