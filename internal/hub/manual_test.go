package hub_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
)

// The manual's examples speak to the hub that the README starts.
const (
	manualAddress = "127.0.0.1:8080"
	manualToken   = "only-for-trying-it-on-this-machine"
)

func needStandardWebhooks(t *testing.T) {
	t.Helper()
	if exec.Command("node", "-e", `require("standardwebhooks"); fetch`).Run() != nil {
		t.Skip("needs node 18 or later, and the npm package standardwebhooks in NODE_PATH")
	}
}

func TestTheFirstOrderOfEachQuickStart(t *testing.T) {
	t.Parallel()
	for page, heading := range map[string]string{"README.md": "Your first order", "docs/quick-start.zh.md": "第一笔订单"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			address := hubtest.FreeAddress(t)
			hubtest.Follow(t, hubtest.Page(t, page, heading), manualAddress, address,
				"go build -o orderhub .", fmt.Sprintf("ln -s %q orderhub", hubtest.Binary(t)),
				"./orderhub serve", "ORDERHUB_LISTEN="+address+" ./orderhub serve >&2 &\nuntil curl -sf "+address+"/readyz >&2; do sleep 0.1; done")
		})
	}
}

func TestTheGuidesExamplesRun(t *testing.T) {
	t.Parallel()
	needStandardWebhooks(t)
	for _, page := range []string{"docs/connect-app.md", "docs/connect-pos.md"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			hq := hubtest.Start(t)
			_, port, _ := strings.Cut(hubtest.FreeAddress(t), ":")
			hubtest.Follow(t, hubtest.Page(t, page, ""), "http://"+manualAddress, hq.URL, manualToken, hubtest.AdminToken,
				"9000", port, "npm install standardwebhooks", "true")
		})
	}
}

func TestTheAPIReferenceIsWholeAndItsExamplesRun(t *testing.T) {
	t.Parallel()
	page, spec := hubtest.Page(t, "docs/api.md", ""), hubtest.Spec(t)
	var names []string
	for path, item := range spec.Paths.Map() {
		for method := range item.Operations() {
			names = append(names, method+" "+pathParameter.ReplaceAllString(path, "{id}"))
		}
	}
	for schema, member := range map[string]string{"Problem": "code", "Event": "type"} {
		for _, value := range spec.Components.Schemas[schema].Value.Properties[member].Value.Enum {
			names = append(names, fmt.Sprint(value))
		}
	}
	for _, name := range names {
		if !strings.Contains(page, "`"+name+"`") {
			t.Errorf("docs/api.md does not name %s", name)
		}
	}
	hubtest.Follow(t, page, "http://"+manualAddress, hubtest.Start(t).URL, manualToken, hubtest.AdminToken)
}

func TestTheStandardWebhooksJavaScriptPackageVerifiesAPush(t *testing.T) {
	t.Parallel()
	needStandardWebhooks(t)
	hq := hubtest.Start(t)
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	rotated := hubtest.Must(hq.Admin.RotateStore(t.Context(), shop.ID, time.Hour))(t)
	o := hubtest.PaidTea("A-1", shop.ID)
	o.Customer, o.Note = client.Customer{}, "少冰 🧋 <b>&\u2028"
	hubtest.Must(app.Place(t.Context(), o))(t)
	push := shop.AwaitEvent("A-1", "order.paid")

	const program = `
		const { Webhook } = require("standardwebhooks");
		const [headers, secrets] = [process.argv[1], process.argv[2]].map((arg) => JSON.parse(arg));
		for (const name in headers) headers[name] = headers[name][0];
		const body = require("node:fs").readFileSync(0, "utf8");
		const verify = (secret, body) => {
			try { console.log(new Webhook(secret).verify(body, headers).data.note); } catch (error) { console.log(error.name); }
		};
		for (const secret of secrets) verify(secret, body);
		verify(secrets[0], body.replace("18.00", "81.00"));`
	headers, secrets := hubtest.Must(json.Marshal(push.Header))(t), hubtest.Must(json.Marshal([]string{shop.Secret, rotated.SigningSecret, app.Secret}))(t)
	node := exec.CommandContext(t.Context(), "node", "-e", program, string(headers), string(secrets))
	node.Stdin = bytes.NewReader(push.Body)
	hubtest.Equal(t, "under the old secret, the new one, a stranger's, and once altered", string(hubtest.Must(node.Output())(t)),
		strings.Repeat(o.Note+"\n", 2)+strings.Repeat("WebhookVerificationError\n", 2))
}
