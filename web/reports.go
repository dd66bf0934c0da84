package web

import "orderhub/web/download"

func (s *Server) report(name string) handler {
	return func(c *call) error { return download.Report(c.w, c.r, s.Orders, name, s.Log) }
}
