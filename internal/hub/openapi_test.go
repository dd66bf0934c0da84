package hub_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-chi/chi/v5"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
)

var pathParameter = regexp.MustCompile(`\{\w+\}`)

func TestTheOpenAPIDocumentNamesEveryRouteAndNoOther(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	var served []byte
	hubtest.Must(hq.Admin.As("").Do(t.Context(), http.MethodGet, "/openapi.yaml", nil, &served))(t)
	spec := hubtest.Must(openapi3.NewLoader().LoadFromData(served))(t)
	hubtest.Check(t, spec.Validate(t.Context()))

	described := map[string]bool{}
	for path, item := range spec.Paths.Map() {
		for method := range item.Operations() {
			described[method+" "+path] = true
		}
	}
	hubtest.Check(t, chi.Walk(hq.Hub.Router(), func(method, path string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		isAPI := strings.HasPrefix(path, "/v1/") || slices.Contains([]string{"/healthz", "/readyz", "/metrics", "/openapi.yaml"}, path)
		if isAPI && method != http.MethodHead && !described[method+" "+path] {
			t.Errorf("%s %s is served, but not described", method, path)
		}
		delete(described, method+" "+path)
		return nil
	}))
	for route := range described {
		t.Errorf("%s is described, but not served", route)
	}
}

func TestEachCallIsOpenToTheRolesThatTheDocumentNames(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	callers := map[string]*client.Client{"admin": hq.Admin, "app": hq.App("mini").Client, "store": hq.PushStore("riverside").Client}

	for path, item := range hubtest.Spec(t).Paths.Map() {
		path = pathParameter.ReplaceAllString(path, "unknown")
		for method, operation := range item.Operations() {
			status := func(c *client.Client) int {
				status, _ := c.Do(t.Context(), method, path, nil, nil)
				return status
			}
			call, open := method+" "+path, len(*operation.Security) == 0
			for _, token := range []string{"", "oh_app_NOBODYS", hubtest.AdminToken + "x"} {
				hubtest.Equal(t, call+" is 401 with token "+token, status(hq.Admin.As(token)) == http.StatusUnauthorized, !open)
			}
			for role, caller := range callers {
				named := slices.ContainsFunc(*operation.Security, func(r openapi3.SecurityRequirement) bool { _, ok := r[role]; return ok })
				got := status(caller)
				hubtest.Equal(t, call+" is 403 for the "+role, got == http.StatusForbidden, !open && !named)
				if got == http.StatusUnauthorized || got == 0 || got >= http.StatusInternalServerError {
					t.Errorf("%s gave the %s a %d", call, role, got)
				}
			}
		}
	}
}
