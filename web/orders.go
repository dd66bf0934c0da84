package web

import (
	"net/http"
	"strings"
	"time"

	"orderhub/internal/problem"
	"orderhub/order"
)

func (s *Server) placeOrder(c *call) error {
	body, err := c.body()
	if err != nil {
		return err
	}
	draft, err := s.Orders.Currency().ParseDraft(body)
	if c.orderID = draft.Content.ID; err != nil {
		return err
	}
	out, err := s.Orders.Place(c.by.ID, draft)
	if c.order = out.Order; err != nil {
		return err
	}
	status := http.StatusOK
	if out.Result == order.Applied {
		status = http.StatusCreated
	}
	return c.sendJSON(status, out.Order.AppendJSON(c.buffer.AvailableBuffer()))
}

// command serves a command on an order.
func command[C order.Command](s *Server, parse func([]byte) (C, error)) handler {
	return func(c *call) error {
		body, err := c.body()
		if err != nil {
			return err
		}
		command, err := parse(body)
		if err != nil {
			return err
		}
		out, err := s.Orders.Execute(c.by, c.orderID, command)
		if c.order = out.Order; err != nil {
			return err
		}
		status := http.StatusOK
		if out.Result == order.Held {
			status = http.StatusAccepted
		}
		answer := append(append(append(c.buffer.AvailableBuffer(), `{"result":"`...), out.Result...), '"')
		if out.Order != nil {
			answer = out.Order.AppendJSON(append(answer, `,"order":`...))
		}
		return c.sendJSON(status, append(answer, '}'))
	}
}

func (s *Server) getOrder(c *call) error {
	o, err := s.Orders.Get(c.r.Context(), c.by, c.orderID)
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, o.AppendJSON(c.buffer.AvailableBuffer()))
}

func (s *Server) listOrders(c *call) error {
	page, err := c.page(defaultLimit)
	if err != nil {
		return err
	}
	query := c.r.URL.Query()
	filter := order.Filter{Store: query.Get("store"), Query: query.Get("q")}
	if err := problem.CheckText("q", filter.Query); err != nil {
		return err
	}
	for name := range strings.FieldsFuncSeq(strings.Join(query["status"], ","), func(r rune) bool { return r == ',' }) {
		status, err := order.ParseStatus("status", name)
		if err != nil {
			return err
		}
		filter.Statuses = append(filter.Statuses, status)
	}
	if day := query.Get("day"); day != "" {
		if filter.Day, err = order.ParseDay("day", day); err != nil {
			return err
		}
	}
	list, err := s.Orders.List(c.r.Context(), c.by, filter, page)
	if err != nil {
		return err
	}
	return sendList(c, list)
}

type historyLine struct {
	At     time.Time  `json:"at"`
	Kind   order.Kind `json:"kind"`
	Status string     `json:"status"`
	Actor  string     `json:"actor"`
	Ref    string     `json:"ref,omitempty"`
	Amount string     `json:"amount,omitempty"`
	Detail string     `json:"detail,omitempty"`
}

func (s *Server) getHistory(c *call) error {
	page, err := c.page(maxLimit)
	if err != nil {
		return err
	}
	o, err := s.Orders.Get(c.r.Context(), c.by, c.orderID)
	if err != nil {
		return err
	}
	history, err := s.Orders.History(c.r.Context(), o, page.Before, page.Limit)
	if err != nil {
		return err
	}
	return sendList(c, mapList(history, func(e order.Entry) historyLine {
		line := historyLine{At: e.At, Kind: e.Kind, Status: e.Status.String(), Actor: e.Actor.String(), Ref: e.Ref, Detail: e.Detail}
		if e.Amount != 0 {
			line.Amount = o.Currency.Format(e.Amount)
		}
		return line
	}))
}

func (s *Server) listRefunds(c *call) error {
	page, err := c.page(defaultLimit)
	if err != nil {
		return err
	}
	list, err := s.Orders.Refunds(c.r.Context(), c.by, c.r.URL.Query().Get("status"), page)
	if err != nil {
		return err
	}
	return sendList(c, list)
}

func (s *Server) settleRefund(c *call) error {
	body, err := decode[struct {
		Reference string `json:"reference"`
	}](c)
	if err != nil {
		return err
	}
	refund, result, err := s.Orders.SettleRefund(c.by, c.r.PathValue("id"), body.Reference)
	if err != nil {
		return err
	}
	answer := refund.AppendJSON(nil)
	return c.sendJSON(http.StatusOK, append(answer[:len(answer)-1], `,"result":"`+result+`"}`...))
}
