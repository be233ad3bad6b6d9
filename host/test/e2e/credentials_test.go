package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// wholeHistory returns all that the API shows of a finished run and of its workflow.
func wholeHistory(s *Server, workflow, run string) string {
	at := "/workflows/" + workflow + "/runs/" + run
	return s.Run(workflow, run).Body + s.API("GET", at+"/report", "").Body + s.API("GET", at+"/contents/TriggerOutputs", "").Body +
		s.API("POST", at+"/evaluate", `{"expression": "trigger()"}`).Body + s.API("GET", "/workflows/"+workflow, "").Body
}

func TestACatchBlockIsOrdinaryData(t *testing.T) {
	p := newPartner(t)
	p.HandleFunc("/vault", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `"%sFetched"`, mark) })
	p.HandleFunc("/refuse", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, visible, http.StatusBadRequest) })
	s := Serve(t, Files{"w.json": onRequest("", `
		"Try": {"type": "Scope", "actions": {
			"Key": {"type": "Http", "inputs": `+p.request("/vault", "")+`, "runtimeConfiguration": {"secureData": {"properties": ["inputs", "outputs"]}}},
			"Call": {"type": "Http", "runAfter": {"Key": ["Succeeded"]}, "inputs": {"method": "POST", "uri": "`+p.url+`/refuse", "body": {"pin": "@body('Key')"},
				"authentication": {"type": "Basic", "username": "u", "password": "`+mark+`Password"}}}}},
		"Failed": {"type": "Query", "runAfter": {"Try": ["Failed"]}, "inputs": {"from": "@result('Try')", "where": "@not(equals(item().outputs.statusCode, 200))"}},
		"Report": {"type": "Http", "runAfter": {"Failed": ["Succeeded"]},
			"inputs": {"method": "POST", "uri": "`+p.url+`/report", "body": {"all": "@result('Try')", "one": "@actions('Call')"}}},
		"Stop": {"type": "Terminate", "runAfter": {"Report": ["Succeeded"]},
			"inputs": {"runStatus": "Failed", "runError": {"code": "DeadLettered", "message": "@{first(body('Failed')).outputs.body}"}}}`)})
	name := Post(t, s.URL("w"), "").RunName()
	run := s.Run("w", name)
	wantTexts(t, "the run's error", []string{run.Text("properties", "error", "code"), strings.TrimSpace(run.Text("properties", "error", "message"))}, "DeadLettered", visible)
	wantNoSecret(t, "the report and history", p.got("/report", 1)[0]+wholeHistory(s, "w", name))
	p.want("/refuse", `{"pin":"`+mark+`Fetched"}`)
	if shown := s.API("GET", "/workflows/w/runs/"+name+"/actions/Report/contents/ActionInputs", "").Body; !strings.Contains(shown, visible) {
		t.Errorf("history shows the report as %s", shown)
	}
}

func TestACredentialIsHiddenHoweverItIsWritten(t *testing.T) {
	p := newPartner(t)
	p.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Set-Cookie", "s="+mark) })
	p.HandleFunc("/token", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"access_token": %q}`, mark) })
	long := mark + strings.Repeat("a1", 20)
	const form = `"headers": {"Content-Type": "application/x-www-form-urlencoded"}, `
	actions := []string{
		`"Named": {"type": "Compose", "inputs": "@toUpper(triggerOutputs()['headers']['x-api-key'])"}`,
		`"Whole": {"type": "Compose", "inputs": "@triggerOutputs()"}`,
		`"Setting": {"type": "Compose", "inputs": "@appsetting('DbPassword')"}`,
		`"Login": {"type": "Http", "inputs": ` + p.request("/token", "grant_type=client_credentials") + `}`,
		`"Token": {"type": "Compose", "inputs": "@body('Login').access_token", "runAfter": {"Login": ["Succeeded"]}}`,
		`"Code": {"type": "Compose", "inputs": "@triggerOutputs().queries.code"}`,
		`"Key": {"type": "Compose", "inputs": "@triggerOutputs().queries.key"}`,
		`"Answer": {"type": "Compose", "inputs": "@outputs('H0')", "runAfter": {"H0": ["Succeeded"]}}`,
		`"Plain": {"type": "Compose", "inputs": "@triggerOutputs().headers['x-order']"}`,
	}
	for i, rest := range []string{
		`/?subscription-key=M"`, `/?a=1&token=M"`, `/?code=` + long + `"`, `/", "queries": {"code": "` + long + `"}`, `/", "queries": {"token": "M"}`,
		`/?key=` + long + `"`, `/", "queries": {"key": "` + long + `"}`, `/?key=@{appsetting('maps')}"`,
		`/", ` + form + `"body": "client_id=a&client_secret=M"`, `/", ` + form + `"body": {"client_secret": "M"}`, `/", "body": {"users": [{"password": "M"}]}`,
		`/", "body": {"$content-type": "multipart/form-data", "$multipart": [{"headers": {"Content-Disposition": "form-data; filename=a; name=password"}, "body": "M"}]}`,
		`/", "body": "<Login><User>ann</User><wsse:Password Type='text'>M</wsse:Password></Login>"`,
		`/", "body": {"$content-type": "application/x-www-form-urlencoded", "$formdata": [{"key": "client_secret", "value": "M"}]}`,
		`/", "body": "@json(appsetting('form'))"`, `/", "headers": "@json(appsetting('form'))"`, `/?@{concat('tok', triggerBody(), '=', appsetting('plain'))}"`,
	} {
		actions = append(actions, fmt.Sprintf(`"H%d": {"type": "Http", "inputs": {"method": "POST", "uri": "%s%s}}`, i, p.url, strings.Replace(rest, `M"`, mark+`"`, 1)))
	}
	s := Serve(t, Files{"w.json": onRequest("", strings.Join(actions, ",")), "braid.yaml": `settings: {DbPassword: ` + mark + `, maps: ` + long + `, plain: ` + mark + `, form: '{"api_key": "` + mark + `"}'}`})
	name := Send(t, "POST", s.URL("w")+"&token="+mark+"&code="+long+"&key="+long, "en", "Content-Type", "text/plain",
		"X-Api-Key", mark, "Cookie", "s="+mark, "Proxy-Authorization", "Basic "+mark, "X-Order", visible).RunName()
	wantTexts(t, "status", []string{s.Run("w", name).Text("properties", "status")}, "Succeeded")
	wantNoSecret(t, "history", wholeHistory(s, "w", name))
	wantTexts(t, "another header", []string{s.API("GET", "/workflows/w/runs/"+name+"/actions/Plain/contents/ActionOutputs", "").Text()}, visible)
	wantNoSecret(t, "a resubmitted run", wholeHistory(s, "w", s.API("POST", "/workflows/w/runs/"+name+"/resubmit", "").RunName()))

	// A request without credentials is shown whole.
	name = Send(t, "POST", s.URL("w")+"&code=US&key=PO-1001", "en", "Content-Type", "text/plain", "X-Order", visible).RunName()
	s.Run("w", name)
	wantTexts(t, "the whole request", []string{s.API("GET", "/workflows/w/runs/"+name+"/actions/Whole/contents/ActionOutputs", "").Text("queries", "code")}, "US")
}

func TestACopyOfACredentialIsHidden(t *testing.T) {
	t.Parallel()
	p := newPartner(t)
	p.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", "s="+mark)
		w.Header().Set("X-Order", visible)
	})
	var actions []string
	for i, action := range []string{
		`"Http", "inputs": {"method": "GET", "uri": "URL"}`,
		`"Compose", "inputs": {"answer": "@outputs('A0')"}`,
		`"Compose", "inputs": "It said @{actions('A0')}"`,
		`"ParseJson", "inputs": {"content": "@outputs('A0').headers", "schema": {}}`,
		`"Compose", "inputs": "@body('A3')['Set-Cookie']"`,
		`"InitializeVariable", "inputs": {"variables": [{"name": "log", "type": "array", "value": ["@outputs('A1')"]}]}`,
		`"Http", "inputs": {"method": "POST", "uri": "URL", "body": {"log": "@variables('log')"}}`,
		`"Compose", "inputs": {"client_secret": "MARK"}`,
		`"InitializeVariable", "inputs": {"variables": [{"name": "apiKey", "type": "string", "value": "MARK"}, {"name": "t", "type": "string", "value": "MARK"}]}`,
		`"Compose", "inputs": "@concat(appsetting('plain'), '1')"`,
		`"Http", "inputs": {"method": "POST", "uri": "URL", "body": "@outputs('A7')", "headers": {"Authorization": "Bearer @{variables('t')}", "x-api-key": "@outputs('A9')"}}`,
		`"Response", "inputs": {"statusCode": 200, "headers": {"Set-Cookie": "@appsetting('plain')"}, "body": "@outputs('A7')"}`,
	} {
		after := fmt.Sprintf(`, "runAfter": {"A%d": ["Succeeded"]}`, i-1)
		if i == 0 {
			after = ""
		}
		actions = append(actions, fmt.Sprintf(`"A%d": {"type": %s%s}`, i, strings.NewReplacer("URL", p.url, "MARK", mark).Replace(action), after))
	}
	s := Serve(t, Files{"w.json": onRequest("", strings.Join(actions, ",")), "braid.yaml": "settings: {plain: " + mark + "}"})
	answer := Post(t, s.URL("w"), "")
	wantTexts(t, "what the workflow sees", []string{answer.Text("client_secret")}, mark)
	name := answer.RunName()
	s.Run("w", name)
	wantNoSecret(t, "history", wholeHistory(s, "w", name))
	wantNoSecret(t, "the definition", s.API("GET", "/workflows/w", "").Body)
	wantTexts(t, "another header", []string{s.API("GET", "/workflows/w/runs/"+name+"/actions/A1/contents/ActionOutputs", "").Text("answer", "headers", "X-Order")}, visible)
}

func TestAnExcerptShowsNoPartOfASignature(t *testing.T) {
	signed := "https://h.example/invoke?sv=1.0&sig=" + strings.Repeat("x", 20) + mark + strings.Repeat("y", 16)
	s := Serve(t, Files{"w.json": onRequest("", `"C": {"type": "Compose", "inputs": "@concat('`+signed+`', 'and twenty more' 1)"}`)})
	wantNoSecret(t, "the finding", wantCommand(t, s, 1, "check definitions", `\*\*\*', 'and twenty more'`)+s.API("GET", "/ui/workflows/w", "").Body)
}

func TestSecureDataOutlastsItsSettingOnResubmit(t *testing.T) {
	flow := func(extra, answer string) Files {
		return Files{"w.json": `{"triggers": {"T": {"type": "Request"` + extra + `}}, "actions": {"C": {"type": "Compose", "inputs": "@triggerBody()"},
			"R": {"type": "Response", "inputs": {"statusCode": 200, "body": "` + answer + `"}}}}`}
	}
	s := Serve(t, flow(`, "runtimeConfiguration": {"secureData": {"properties": ["outputs"]}}`, "before"))
	name := Post(t, s.URL("w"), `{"pin": "`+mark+`"}`).RunName()
	s.Write(flow("", "after"))
	awaitAnswer(t, s.URL("w"), "after")
	for range 2 {
		name = s.API("POST", "/workflows/w/runs/"+name+"/resubmit", "").Want(http.StatusAccepted).RunName()
		wantNoSecret(t, "the new run", wholeHistory(s, "w", name))
	}
}

func TestASlipThatWouldDropWorkIsRefused(t *testing.T) {
	const trigger, step = `"triggers": {"T": {"type": "Request"}}`, `{"A": {"type": "Compose", "inputs": 1}}`
	within := func(action string) string { return `{` + trigger + `, "actions": {"S": ` + action + `}}` }
	slips := []string{
		`{` + trigger + `, "actons": ` + step + `}`,
		`{` + trigger + `, "steps": ` + step + `}`,
		`{"trigers": {"T": {"type": "Request"}}, "actons": ` + step + `}`,
		`{` + trigger + `, "actions": {}, "action": ` + step + `}`,
		`{` + trigger + `, "actions": ` + step + `, "actions": {}}`,
		`{` + trigger + `, "actions": {"A": {"type": "Compose", "inputs": 1}, "A": {"type": "Compose", "inputs": 2}}}`,
		`{` + trigger + `, "actions": {}, "A": {"type": "Compose", "inputs": 1}}`,
		`{"definition": {` + trigger + `}, "actions": ` + step + `}`,
		`{"definition": {` + trigger + `}, "acessControl": {"triggers": {}}}`,
		within(`{"type": "Scope", "actons": ` + step + `}`),
		within(`{"type": "Scope", "actions": {}, "else": {"actions": ` + step + `}}`),
		within(`{"type": "If", "expression": "@true", "otherwise": {"actions": ` + step + `}}`),
		within(`{"type": "Switch", "expression": 1, "actions": ` + step + `}`),
		within(`{"type": "Switch", "expression": 1, "cases": {"One": {"case": 1, "actions": {}, "then": ` + step + `}}}`),
		within(`{"type": "Compose", "inputs": 1, "actions": ` + step + `}`),
		within(`{"type": "Compose", "inputs": 1, "runtimeConfig": {"secureData": {"properties": ["inputs"]}}}`),
		within(`{"type": "Http", "inputs": {"method": "GET", "uri": "https://h.example", "auth": {"type": "Raw", "value": "x"}}}`),
		within(`{"type": "Foreach", "foreach": [], "operationOptions": "Sequental"}`),
		within(`{"type": "Response", "inputs": {"statusCode": 200, "boby": 1}}`),
	}
	files := Files{"w.json": answering("working"), "harmless.json": `{"actions": { }, ` + trigger + `, "actions": ` + step + `}`}
	for i, text := range slips {
		files[fmt.Sprintf("slip%d.json", i)] = text
	}
	s := Serve(t, files)
	wantCommand(t, s, 1, "check definitions", fmt.Sprintf("2 ready, %d invalid", len(slips)))
	s.Write(Files{"w.json": slips[0]})
	Eventually(t, "the edit is refused", func() bool { return strings.Contains(s.Output(), "the edit is refused") })
	awaitAnswer(t, s.URL("w"), "working")
}
