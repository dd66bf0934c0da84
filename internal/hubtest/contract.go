package hubtest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"

	"orderhub/web"
)

// Spec returns the hub's OpenAPI document, with its objects closed: users must
// put up with members that it does not name, but a test must not.
func Spec(t testing.TB) *openapi3.T {
	t.Helper()
	return Must(loadSpec())(t)
}

var loadSpec = sync.OnceValues(func() (*openapi3.T, error) {
	spec, err := openapi3.NewLoader().LoadFromData(web.OpenAPI)
	if err != nil {
		return nil, err
	}
	return spec, spec.WalkSchemas(func(_ string, schema *openapi3.SchemaRef) error {
		if s := schema.Value; len(s.Properties) > 0 && s.AdditionalProperties == (openapi3.AdditionalProperties{}) {
			s.AdditionalProperties.Has = new(false)
		}
		return nil
	})
})

var loadRouter = sync.OnceValues(func() (routers.Router, error) {
	spec, err := loadSpec()
	if err != nil {
		return nil, err
	}
	return gorillamux.NewRouter(spec)
})

// anyCall are the statuses that the document's default answer stands for.
var anyCall = []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusInternalServerError, http.StatusServiceUnavailable}

// contract holds a hub's exchanges and pushes against the OpenAPI document.
type contract struct {
	*http.Transport
	spec   *openapi3.T
	router routers.Router

	mu     sync.Mutex
	seen   map[shape]int
	faults []string
}

// shape tells exchanges apart well enough that a test with thousands pays for a few of each.
type shape struct {
	operation          *openapi3.Operation
	status             int
	query, sent, taken int
}

const (
	samples   = 3
	maxFaults = 5
)

// newContract reports at the test's end, because a call may outlive the test.
func newContract(t testing.TB, transport *http.Transport) *contract {
	c := &contract{Transport: transport, spec: Spec(t), router: Must(loadRouter())(t), seen: map[shape]int{}}
	t.Cleanup(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, fault := range c.faults {
			t.Errorf("web/openapi.yaml does not describe %s", fault)
		}
	})
	return c
}

func (c *contract) sampled(s shape) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen[s]++
	return c.seen[s] <= samples
}

func (c *contract) note(what string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && len(c.faults) < maxFaults {
		c.faults = append(c.faults, fmt.Sprintf("%s: %.600s", what, err))
	}
}

func (c *contract) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	status, what := response.StatusCode, request.Method+" "+request.URL.Path
	route, pathValues, err := c.router.FindRoute(request)
	if err != nil {
		if strings.HasPrefix(request.URL.Path, "/v1/") && status != http.StatusNotFound && status != http.StatusMethodNotAllowed {
			c.note(what, err)
		}
		return response, nil
	}

	var answer []byte
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")) // a broken one is in no document
	if strings.HasSuffix(mediaType, "json") {
		answer, err = io.ReadAll(response.Body)
		if err = cmp.Or(err, response.Body.Close()); err != nil {
			return nil, err
		}
		response.Body = io.NopCloser(bytes.NewReader(answer))
	}
	if c.sampled(shape{route.Operation, status, len(request.URL.RawQuery), int(request.ContentLength), len(answer)}) {
		c.note(fmt.Sprintf("the %d to %s", status, what), checkAnswer(route.Operation, status, mediaType, answer))
		if status/100 == 2 {
			c.note(what, checkRequest(route, pathValues, request, sentBody(request)))
		}
	}
	return response, nil
}

// checkPush holds a push against the document's webhooks.
func (c *contract) checkPush(request *http.Request, eventType string, body []byte) {
	hook := c.spec.Webhooks["event"]
	if eventType == "payment.check" {
		hook = c.spec.Webhooks["paymentCheck"]
	}
	if c.sampled(shape{operation: hook.Post, query: len(eventType), sent: len(body)}) {
		route := &routers.Route{Spec: c.spec, PathItem: hook, Method: request.Method, Operation: hook.Post}
		c.note("a push of "+eventType, cmp.Or(checkParameters(route, nil, request), checkJSON(bodySchema(hook.Post), body, false)))
	}
}

func sentBody(request *http.Request) []byte {
	if request.GetBody == nil {
		return nil
	}
	again, _ := request.GetBody() // it is in memory
	body, _ := io.ReadAll(again)
	return bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
}

func bodySchema(operation *openapi3.Operation) *openapi3.Schema {
	if operation.RequestBody == nil {
		return &openapi3.Schema{MaxProps: new(uint64(0))}
	}
	return operation.RequestBody.Value.Content.Get("application/json").Schema.Value
}

func checkRequest(route *routers.Route, pathValues map[string]string, request *http.Request, body []byte) error {
	for name := range request.URL.Query() {
		if route.Operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return fmt.Errorf("it has no parameter %s", name)
		}
	}
	if err := checkParameters(route, pathValues, request); err != nil || len(body) == 0 {
		return err
	}
	return checkJSON(bodySchema(route.Operation), body, true)
}

func checkParameters(route *routers.Route, pathValues map[string]string, request *http.Request) error {
	input := &openapi3filter.RequestValidationInput{
		Request: request, PathParams: pathValues, Route: route, Options: &openapi3filter.Options{SkipSettingDefaults: true},
	}
	for _, parameter := range slices.Concat(route.PathItem.Parameters, route.Operation.Parameters) {
		// The hub takes an empty parameter for an absent one.
		if p := parameter.Value; p.In != openapi3.ParameterInQuery || request.URL.Query().Get(p.Name) != "" {
			if err := openapi3filter.ValidateParameter(context.Background(), input, p); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkAnswer(operation *openapi3.Operation, status int, mediaType string, body []byte) error {
	answer := operation.Responses.Status(status)
	if answer == nil && slices.Contains(anyCall, status) {
		answer = operation.Responses.Default()
	}
	if answer == nil {
		return fmt.Errorf("it has no answer with status %d", status)
	}
	content := answer.Value.Content.Get(mediaType)
	switch {
	case content == nil:
		return fmt.Errorf("it has no answer of type %q", mediaType)
	case body == nil:
		return nil
	}
	return checkJSON(content.Schema.Value, body, false)
}

// checkJSON does without openapi3filter, which compiles the schema anew for each body.
func checkJSON(schema *openapi3.Schema, body []byte, nullIsAbsent bool) error {
	var value any
	if err := json.Unmarshal(body, &value); err != nil {
		return err
	}
	if nullIsAbsent {
		dropNulls(value)
	}
	return schema.VisitJSON(value, openapi3.DisableSchemaErrorDetails())
}

func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, member any) bool {
			dropNulls(member)
			return member == nil
		})
	case []any:
		for _, element := range value {
			dropNulls(element)
		}
	}
}
