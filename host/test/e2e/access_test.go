package e2e

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/braidhost/braid/host/test/testkit"
)

const respondsInside = `{"triggers": {"manual": {"type": "Request"}}, "actions": {"R": {"type": "Response", "inputs": {"statusCode": 200, "body": "inside"}}}}`

func guardedBy(rules string) string {
	return `{"properties": {"accessControl": ` + rules + `, "definition": ` + respondsInside + `}}`
}

func allowing(section, addresses string) string {
	return `{"` + section + `": {"allowedCallerIpAddresses": [{"addressRange": "` + addresses + `"}]}}`
}

func TestAccessControlByAddress(t *testing.T) {
	elsewhere := allowing("triggers", "203.0.113.0/24")
	template := func(name, parameter string) string {
		return `{"parameters": {"range": ` + parameter + `}, "resources": [{"type": "Microsoft.Logic/workflows", "name": "` + name + `",
			"properties": {"accessControl": ` + allowing("triggers", "[parameters('range')]") + `, "definition": ` + respondsInside + `}}]}`
	}
	s := Serve(t, Files{
		"export.json":            guardedBy(elsewhere),
		"standard/workflow.json": `{"kind": "Stateful", "accessControl": ` + elsewhere + `, "definition": ` + respondsInside + `}`,
		"bare.json":              `{"accessControl": ` + elsewhere + `, ` + respondsInside[1:],
		"arm.json":               template("arm", `{"type": "string", "defaultValue": "203.0.113.1-203.0.113.9"}`),
		"unfilled.json":          template("unfilled", `{"type": "string"}`),
		"misspelt.json":          guardedBy(`{"triggers": {"allowedCallerAddresses": []}}`),
		"children.json":          guardedBy(`{"triggers": {"allowedCallerIpAddresses": []}}`),
		"flow.json":              `{"triggers": {"manual": {"type": "Request", "inputs": {"triggerAuthenticationType": "Tenant"}}}, "actions": {}}`,
		"configured.json":        respondsInside,
		"here.json":              guardedBy(allowing("triggers", "127.0.0.0/8")),
		"replaced.json":          guardedBy(elsewhere),
		"parent.json": onRequest("", `"C": {"type": "Workflow", "inputs": {"host": {"workflow": {"id": "children"}}}},
			"R": {"type": "Response", "runAfter": {"C": ["Succeeded"]}, "inputs": {"statusCode": 200, "body": "@body('C')"}}`),
		"braid.yaml": "accessControl: {configured: " + elsewhere + ", replaced: {triggers: {allowedCallerIpAddresses: [127.0.0.1]}}}",
	})
	from := func(workflow, forwarded string) *Reply {
		return Send(t, "POST", s.URL(workflow), "", "X-Forwarded-For", forwarded)
	}
	for _, closed := range strings.Fields("export standard bare arm unfilled misspelt children flow configured") {
		wantErrorCode(t, from(closed, "203.0.113.5"), http.StatusUnauthorized, "AuthorizationFailed")
	}
	for _, open := range strings.Fields("here replaced parent") {
		wantTexts(t, open, []string{from(open, "198.51.100.1").Body}, "inside")
	}
	wantCommand(t, s, 1, "check --strict definitions/misspelt.json", "allowedCallerAddresses is not known")
	wantCommand(t, s, 1, "check --strict definitions/unfilled.json", `"range" is missing`)
	wantCommand(t, s, 0, "run definitions/export.json", "inside")

	// The rules of a last good version outlast a restart.
	s.Stop()
	s.Write(Files{"braid.yaml": "network: {proxies: [127.0.0.1, 10.0.0.0/8]}", "export.json": `{"properties": {"definition": {"actions"`})
	s.Start()
	for forwarded, status := range map[string]int{
		"203.0.113.5": 200, "203.0.113.5:4711, 10.1.1.1": 200, "::ffff:203.0.113.5": 200, "203.0.113.5, 198.51.100.1": 401, "203.0.113.5, unknown": 401, "": 401,
	} {
		from("export", forwarded).Want(status)
		from("arm", forwarded).Want(status)
	}
}

func TestAccessControlByToken(t *testing.T) {
	key, stranger := testkit.Must(rsa.GenerateKey(rand.Reader, 2048)), testkit.Must(rsa.GenerateKey(rand.Reader, 2048))
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: "RS256"}}}
	issuer := httptest.NewServer(provider)
	defer issuer.Close()
	provider.SetIssuer(issuer.URL)
	policies := `"openAuthenticationPolicies": {"policies": {"p": {"type": "AAD", "claims": [
		{"name": "iss", "value": "` + issuer.URL + `"}, {"name": "aud", "value": "orders"}, {"name": "roles", "value": "send"}]}}}`
	s := Serve(t, Files{
		"either.json": guardedBy(`{"triggers": {` + policies + `}}`),
		"only.json":   guardedBy(`{"triggers": {` + policies + `}}`),
		"pop.json":    guardedBy(`{"triggers": {` + strings.Replace(policies, "AAD", "AADPOP", 1) + `}}`),
	})
	signed := s.URL("only")
	Post(t, signed, "").Want(http.StatusOK)
	s.Write(Files{"only.json": guardedBy(`{"triggers": {"sasAuthenticationPolicy": {"state": "Disabled"}, ` + policies + `}}`)})
	Eventually(t, "the signature stops working", func() bool { return Post(t, signed, "").Status == http.StatusUnauthorized })
	if strings.Contains(s.URL("only"), "sig=") {
		t.Error("the URL has a signature that opens nothing")
	}
	token := func(key *rsa.PrivateKey, audience string, life time.Duration) string {
		return oidctest.SignIDToken(key, "k", "RS256", fmt.Sprintf(`{"iss": %q, "aud": %q, "roles": ["read", "send"], "exp": %d}`, issuer.URL, audience, time.Now().Add(life).Unix()))
	}
	good := token(key, "orders", time.Hour)
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + strings.Split(good, ".")[1] + "."
	call := func(workflow, bearer string) *Reply {
		return Send(t, "POST", s.Triggers+"/workflows/"+workflow+"/triggers/manual/paths/invoke", "", "Authorization", "Bearer "+bearer)
	}
	for bearer, status := range map[string]int{
		good: 200, token(key, "other", time.Hour): 403, token(key, "orders", -time.Hour): 401, token(stranger, "orders", time.Hour): 401, unsigned: 401, "x": 401,
	} {
		call("only", bearer).Want(status)
		call("either", bearer).Want(status)
	}
	call("pop", good).Want(http.StatusUnauthorized)
}

func TestAccessControlOfCallbacksContentsAndManagement(t *testing.T) {
	p := newPartner(t)
	const elsewhere = `{"allowedCallerIpAddresses": [{"addressRange": "203.0.113.0/24"}]}`
	s := Serve(t, Files{"free.json": respondsInside, "braid.yaml": "network: {proxies: 127.0.0.1}", "w.json": `{
		"accessControl": {"actions": ` + elsewhere + `, "contents": ` + elsewhere + `, "workflowManagement": ` + elsewhere + `},
		"definition": ` + onRequest("", `"C": {"type": "Compose", "inputs": "@triggerBody()"},
			"W": {"type": "HttpWebhook", "inputs": {"subscribe": `+p.request("/subscribe", "@listCallbackUrl()")+`}}`) + `}`})
	s.API("POST", "/workflows/free/disable", "").Want(http.StatusOK)
	inside := []string{"Authorization", "Bearer " + Token, "X-Forwarded-For", "203.0.113.5"}
	s.API("POST", "/workflows/w/disable", "").Want(http.StatusUnauthorized)
	s.API("POST", "/api/bulk/cancel?all=true", "").Want(http.StatusUnauthorized)
	url := Send(t, "POST", s.Admin+"/workflows/w/listCallbackUrl", "", inside...).Want(http.StatusOK).Text("value")
	name := Post(t, url, `"`+mark+`"`).RunName()
	run := "/workflows/w/runs/" + name
	callback := p.got("/subscribe", 1)[0]
	Post(t, callback, "").Want(http.StatusUnauthorized)
	Send(t, "POST", callback, "", inside[2:]...).Want(http.StatusOK)
	wantNoSecret(t, "history", s.Run("w", name).Body+s.API("GET", run+"/report", "").Want(http.StatusOK).Body+s.API("GET", "/ui/runs/"+name, "").Want(http.StatusOK).Body)
	wantTexts(t, "search", allPages(s, "/api/runs?text="+mark, "name"))
	wantTexts(t, "from inside", []string{Send(t, "GET", s.Admin+run+"/actions/C/contents/ActionOutputs", "", inside...).Text()}, mark)

	// A repeat has a label in the list, which is kept from one visit to the next.
	Send(t, "POST", s.Admin+"/workflows/w/triggers/manual/histories/"+name+"/resubmit", "", inside...).Want(http.StatusAccepted)
	if list := Send(t, "GET", s.Admin+"/ui/runs", "", inside...).Want(http.StatusOK).Body; !strings.Contains(list, mark) {
		t.Error("the list shows no label from inside")
	}
	wantNoSecret(t, "the list", s.API("GET", "/ui/runs", "").Want(http.StatusOK).Body)
}

func TestTwoAccessKeys(t *testing.T) {
	s := Serve(t, Files{"w.json": respondsInside})
	urlOf := func(body string) string {
		return s.API("POST", "/workflows/w/listCallbackUrl", body).Want(http.StatusOK).Text("value")
	}
	regenerate := func(body string) *Reply { return s.API("POST", "/workflows/w/regenerateAccessKey", body) }
	primary, secondary := urlOf(""), urlOf(`{"keyType": "Secondary"}`)
	Post(t, secondary, "").Want(http.StatusOK)
	regenerate(`{"keyType": "Secondary"}`).Want(http.StatusOK)
	regenerate(`{"keyType": "Second"}`).Want(http.StatusBadRequest)
	regenerate(`{"type": "Secondary"}`).Want(http.StatusBadRequest)
	Post(t, primary, "").Want(http.StatusOK)
	Post(t, secondary, "").Want(http.StatusUnauthorized)
	secondary = urlOf(`{"keyType": "Secondary"}`)
	regenerate(`{"keyType": "Primary"}`).Want(http.StatusOK)
	Post(t, primary, "").Want(http.StatusUnauthorized)
	Post(t, secondary+"&se=mine", "").Want(http.StatusOK)

	Post(t, urlOf(`{"notAfter": "2999-01-01T00:00:00Z"}`), "").Want(http.StatusOK)
	expired := urlOf(`{"notAfter": "2001-01-01T00:00:00Z"}`)
	Post(t, expired, "").Want(http.StatusUnauthorized)
	Post(t, strings.Replace(expired, "se=2001", "se=2999", 1), "").Want(http.StatusUnauthorized)
	regenerate("").Want(http.StatusOK)
	Post(t, secondary, "").Want(http.StatusUnauthorized)
}

func TestLoggingOutVoidsTheCookie(t *testing.T) {
	s := Serve(t, Files{"w.json": respondsInside})
	post := func(path, cookie string) string {
		req := testkit.Must(http.NewRequestWithContext(t.Context(), "POST", s.Admin+path, strings.NewReader("token="+Token)))
		req.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Cookie": {cookie}}
		answer, err := client.Transport.RoundTrip(req)
		testkit.Check(err)
		defer answer.Body.Close()
		given, _, _ := strings.Cut(answer.Header.Get("Set-Cookie"), ";")
		return given
	}
	ended, other := post("/login", ""), post("/login", "")
	Send(t, "GET", s.Admin+"/workflows", "", "Cookie", ended).Want(http.StatusOK)
	post("/logout", ended)
	s.Kill()
	s.Start()
	Send(t, "GET", s.Admin+"/workflows", "", "Cookie", ended).Want(http.StatusUnauthorized)
	Send(t, "GET", s.Admin+"/workflows", "", "Cookie", other).Want(http.StatusOK)

	follow := func(link string) string {
		answer, err := client.Transport.RoundTrip(testkit.Must(http.NewRequestWithContext(t.Context(), "GET", link, nil)))
		testkit.Check(err)
		defer answer.Body.Close()
		given, _, _ := strings.Cut(answer.Header.Get("Set-Cookie"), ";")
		return given
	}
	newLink := func() string { return strings.TrimSpace(wantCommand(t, s, 0, "url --dashboard", "ticket=")) }
	link := newLink()
	post("/logout", follow(link))
	wantTexts(t, "the cookie from a link that was logged out", []string{follow(link)}, "")
	Send(t, "GET", s.Admin+"/workflows", "", "Cookie", follow(newLink())).Want(http.StatusOK)
}

func TestSettingsThatAreMeantForTheHost(t *testing.T) {
	s := Serve(t, Files{
		"local.settings.json": `{"Values": {"Workflows.job.FlowState": "Disabled", "key": "@Microsoft.KeyVault(SecretUri=https://v.example/secrets/key)"}}`,
		"braid.yaml":          "settings: {workflows.OFF.flowstate: disabled, Workflows.on.FlowState: Enabled}",
		"job/workflow.json":   `{"kind": "Stateful", "definition": {"triggers": {"T": {"type": "Recurrence", "recurrence": {"frequency": "Second", "interval": 1}}}, "actions": {}}}`,
		"off.json":            respondsInside,
		"on.json":             strings.Replace(respondsInside, "inside", "@appsetting('key')", 1),
	})
	wantTexts(t, "states", allPages(s, "/workflows", "properties", "state"), "Disabled", "Disabled", "Enabled")
	wantCommand(t, s, 1, "check --strict definitions", `setting "key" has no value`)
	Post(t, s.URL("on"), "").Want(http.StatusBadGateway)
	wantTexts(t, "the job's runs", allPages(s, "/workflows/job/runs", "name"))
}

func TestRetentionIsShortenedOnlyInWriting(t *testing.T) {
	s := Serve(t, Files{"w.json": respondsInside, "braid.yaml": "retention: P365D"})
	Post(t, s.URL("w"), "").Want(http.StatusOK)
	finishedRuns(t, s, "w", 1)
	s.Stop()
	s.Write(Files{"braid.yaml": ""})
	s.Start()
	Eventually(t, "the log says that the period stays", func() bool { return strings.Contains(s.Output(), "days=365") })
	s.Write(Files{"braid.yaml": "retention: PT0.001S"})
	Eventually(t, "the log says what will go", func() bool { return strings.Contains(s.Output(), "retention is shortened: 1 finished runs") })
}

func TestCallsOfAzuresClient(t *testing.T) {
	p := newPartner(t)
	s := Serve(t, Files{"w.json": p.reporting(`{"type": "Request", "inputs": {"schema": {"type": "object"}}, "conditions": [{"expression": "@triggerBody().go"}]}`, "/", "")})
	const trigger = "/workflows/w/triggers/T"
	fire := func(id, body string) string {
		return Send(t, "POST", s.URL("w"), body, "Content-Type", "application/json", "X-Ms-Client-Tracking-Id", id).Header.Get("X-Ms-Trigger-History-Name")
	}
	first, skipped, last := fire("a", `{"go": true}`), fire("", `{"go": false}`), fire("b", `{"go": true}`)
	middle := s.API("GET", trigger+"/histories/"+skipped, "").Text("properties", "startTime")
	for filter, want := range map[string][]string{
		"StartTime ge " + middle: {last, skipped}, "StartTime lt " + middle: {first}, "StartTime gt " + middle: {last},
		"ClientTrackingId eq 'a'": {first}, "ClientTrackingId eq '" + skipped + "'": {skipped}, "ClientTrackingId eq 'c'": nil,
	} {
		wantTexts(t, filter, allPages(s, trigger+"/histories?$top=1&"+odataFilter(filter), "name"), want...)
	}
	s.Run("w", first)
	requests := "/workflows/w/runs/" + first + "/actions/Report/requestHistories/"
	s.API("GET", requests+"2", "").Want(http.StatusNotFound)
	wantTexts(t, "request and schema", []string{
		s.API("GET", requests+"1", "").Text("properties", "response", "statusCode"), s.API("GET", trigger+"/schemas/json", "").Text("content"),
	}, "200", `{"type":"object"}`)
	swagger := s.API("POST", "/workflows/w/listSwagger", "").Want(http.StatusOK)
	if operation := swagger.Text("paths", trigger+"/paths/invoke", "post"); !strings.Contains(operation, `"schema":{"type":"object"}`) {
		t.Errorf("the swagger is %s", swagger.Body)
	}
}
