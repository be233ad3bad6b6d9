package cli

import (
	"strings"
	"testing"
)

// managed writes a step of a managed connector, whose connection has the connector's name.
func managed(kind, connector, method, path string) string {
	return `{"type": "` + kind + `", "inputs": {"host": {"connection": {"referenceName": "` + connector + `"}}, "method": "` + method + `", "path": "` + path + `"}`
}

func TestCheckFragmentHasWhatItsConnectionsNeed(t *testing.T) {
	t.Setenv("CLIENT_SECRET", "x")
	t.Setenv("STORAGE_CONNECTION_STRING", "UseDevelopmentStorage=true")
	files := map[string]string{"playbook.json": `{"triggers": {"Incident": ` + managed("ApiConnectionWebhook", "azuresentinel", "post", "/incident-creation") + `}},
		"actions": {"List": ` + managed("ApiConnection", "arm", "get", "/subscriptions") + `},
			"Read": ` + managed("ApiConnection", "azureblob", "get", "/datasets/default/files/a/content") + `},
			"Link": ` + managed("ApiConnection", "azureblob", "post", "/datasets/default/CreateSharedLinkByPath?path=/a/b") + `}}}`}
	_, out, _ := runCheck(t, files, ".")
	fragment := out[strings.Index(out, "# Fill this in"):]
	files["braid.yaml"] = strings.ReplaceAll(fragment, `clientId: ""`, "clientId: c")
	status, out, problems := runCheck(t, files, ".", "--strict")
	if status != 0 || strings.Count(fragment, "tokenUrl") != 1 || !strings.Contains(out, "gets the tag braid:WORKFLOW") {
		t.Errorf("status %d with\n%s%s%s", status, fragment, out, problems)
	}
}

func TestCheckRefusesToReceiveFromAzuresOwnEventHubs(t *testing.T) {
	const refusal = "cannot receive from the Event Hubs service itself"
	hub := `{"triggers": {"Events": ` + managed("ApiConnection", "eventhubs", "get", "/orders/events/batch/head") +
		`, "recurrence": {"frequency": "Minute", "interval": 1}}}, "actions": {}}`
	for connection, want := range map[string]string{
		"Endpoint=sb://ns.servicebus.windows.net/;SharedAccessKeyName=a;SharedAccessKey=b": refusal,
		"amqps://a:b@ns.servicebus.windows.net":                                            refusal,
		"https://ns.servicebus.windows.net":                                                refusal,
		"amqps://a:b@broker.example.com":                                                   "1 ready",
		"https://bridge.example.com":                                                       "1 ready",
	} {
		_, out, _ := runCheck(t, map[string]string{"hub.json": hub, "braid.yaml": "connections: {eventhubs: '" + connection + "'}"}, ".")
		if !strings.Contains(out, want) {
			t.Errorf("%s: want %q in\n%s", connection, want, out)
		}
	}
}
