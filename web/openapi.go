package web

import (
	_ "embed"
	"net/http"
)

// OpenAPI describes the API and the events. Tests hold every route and exchange against it.
//
//go:embed openapi.yaml
var OpenAPI []byte

func sendOpenAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(OpenAPI) // a caller that has gone asks again
}
