package demo

import "orderhub/internal/hub"

func linksOf(*hub.Hub) (string, error) { return "", nil }
