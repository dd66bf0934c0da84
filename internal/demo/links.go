package demo

import (
	"context"
	"fmt"
	"strings"

	"orderhub/internal/hub"
	"orderhub/order"
	"orderhub/web/screen"
)

// linksOf returns the welcome's lines that lead to the pages.
func linksOf(ctx context.Context, h *hub.Hub) (string, error) {
	login, err := h.LoginLink(ctx, "demo")
	if err != nil {
		return "", err
	}
	var lines strings.Builder
	fmt.Fprintf(&lines, "  %-16s%s\n", "Status page", login)
	for _, page := range []struct {
		label string
		kind  screen.Kind
	}{{"Kitchen screen", screen.Kitchen}, {"Pickup board", screen.Board}} {
		invitation, err := h.Screens.Invite(order.Hub, garden, page.kind, "")
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&lines, "  %-16s%s%s (%s)\n", page.label, h.URL, invitation.Link, garden)
	}
	return lines.String(), nil
}
