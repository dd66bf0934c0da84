package web

import (
	"net/http"

	"orderhub/alert"
	"orderhub/internal/problem"
)

func (s *Server) listDeadLetters(c *call) error {
	page, err := c.page(defaultLimit)
	if err != nil {
		return err
	}
	query := c.r.URL.Query()
	list, err := s.Alerts.DeadLetters(c.r.Context(), alert.DeadLetterFilter{Store: query.Get("store"), Order: query.Get("order")}, page)
	if err != nil {
		return err
	}
	return sendList(c, list)
}

func closeDeadLetter(action func(id, admin string) (string, error)) handler {
	return func(c *call) error {
		result, err := action(c.r.PathValue("id"), c.by.ID)
		if err != nil {
			return err
		}
		return send(c, http.StatusOK, struct {
			Result string `json:"result"`
		}{result})
	}
}

func (s *Server) listAlerts(c *call) error {
	page, err := c.page(defaultLimit)
	if err != nil {
		return err
	}
	status := c.r.URL.Query().Get("status")
	if status != "" && status != alert.Open {
		return problem.Invalid("status", "can only be open, which leaves out those that have cleared")
	}
	list, err := s.Alerts.Incidents(c.r.Context(), alert.IncidentFilter{Open: status == alert.Open}, page)
	if err != nil {
		return err
	}
	return sendList(c, list)
}

func (s *Server) acknowledgeAlert(c *call) error {
	incident, err := s.Alerts.Acknowledge(c.r.PathValue("id"), c.by.ID)
	if err != nil {
		return err
	}
	return send(c, http.StatusOK, incident)
}

func (s *Server) testAlerts(c *call) error {
	return send(c, http.StatusOK, struct {
		Items []alert.TestResult `json:"items"`
	}{s.Alerts.Test(c.r.Context())})
}
