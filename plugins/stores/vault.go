package main

import (
	"slices"
	"strings"
	"time"

	"github.com/braidhost/braid/plugins/internal/connector"
	"github.com/braidhost/braid/sdk"
	"github.com/braidhost/braid/sdk/wire"
)

const vaultAPI = "?api-version=7.4"

func vaultOperations() (all []sdk.Operation) {
	name, version := connector.Text("secretName*", ""), connector.Text("version*", "")
	const one, versioned = "/secrets/{secretName}", "/secrets/{secretName}/versions/{version}"
	for _, o := range []struct {
		id, builtIn, description, path string
		do                             work
		inputs                         []connector.Field
	}{
		{"GetSecret", "getSecret", "Get a secret", one + "/value", (*service).secret, []connector.Field{name}},
		{"GetSecretVersion", "getSecretVersion", "Get a version of a secret", versioned + "/value", (*service).secret, []connector.Field{name, version}},
		{"GetSecretMetadata", "getSecretMetadata", "Describe a secret", one + "/metadata", (*service).secretMetadata, []connector.Field{name}},
		{"GetSecretVersionMetadata", "getSecretVersionMetadata", "Describe a version of a secret", versioned + "/metadata", (*service).secretMetadata, []connector.Field{name, version}},
		{"ListSecrets", "listSecretMetadata", "List secrets", "/secrets", (*service).secrets, nil},
		{"ListSecretVersions", "listSecretVersionMetadata", "List the versions of a secret", one + "/versions", (*service).secrets, []connector.Field{name}},
	} {
		for _, form := range []sdk.Operation{
			managed(vaults, o.id, o.description, []string{"GET " + o.path}, "", listed(o.id, o.do), o.inputs...), builtIn(vaults, o.builtIn, o.description, o.do, o.inputs...),
		} {
			if strings.HasSuffix(o.path, "/value") {
				form.Secrecy = sdk.Secret
			}
			if strings.Contains(o.path, "/versions") {
				form.Refusals = []sdk.Refusal{{Schemes: []string{"file", "env"}, Reason: noVersions}}
			}
			all = append(all, form)
		}
	}
	return all
}

// listed gives a list the managed connector's wrapper. It leaves an operation that is no list as it is.
func listed(id string, do work) work {
	if !strings.HasPrefix(id, "List") {
		return do
	}
	return func(s *service, in sdk.Value) (sdk.Value, error) {
		list, err := do(s, in)
		return sdk.Object(sdk.M("value", list), sdk.M("continuationToken", sdk.Value{})), err
	}
}

const noVersions = "a file: or env: vault keeps no versions; get the secret itself, or bind a real vault"

func (s *service) localVault() bool { return s.call.Scheme == "file" || s.call.Scheme == "env" }

// askHost sends a request about the step's own connection.
func (s *service) askHost(op wire.Op, text string) (sdk.Value, error) {
	var w wire.Writer
	w.Text("")
	w.Text(text)
	reply, err := s.call.Invoke(op, &w)
	return s.call.Value(reply.Next()), err
}

// toVault gets a path, or posts a body to it. Neither changes anything.
func (s *service) toVault(path string, body sdk.Value) (sdk.Value, error) {
	// A connection's own auth takes the place of this.
	identity := sdk.Object(sdk.M("type", sdk.String("ManagedServiceIdentity")), sdk.M("audience", sdk.String("https://vault.azure.net")))
	q := sdk.Request{Method: "GET", URL: path, Body: body, Authentication: identity}
	if !body.IsNull() {
		q.Method = "POST"
	}
	return s.send(q, true)
}

func (s *service) secret(in sdk.Value) (sdk.Value, error) {
	text, about, err := s.readSecret(in)
	return sdk.Object(slices.Insert(about, 0, sdk.M("value", text))...), err
}

func (s *service) secretMetadata(in sdk.Value) (sdk.Value, error) {
	_, about, err := s.readSecret(in)
	return sdk.Object(about...), err
}

func (s *service) readSecret(in sdk.Value) (text sdk.Value, about []sdk.Member, err error) {
	name, err := segment(in, "secretName")
	version := either(in, "version", "secretVersion").Text()
	switch {
	case err != nil:
		return text, nil, err
	case s.localVault() && version != "":
		return text, nil, connector.Invalid(noVersions)
	case s.localVault():
		text, err = s.askHost(wire.OpSecret, in.Get("secretName").Text())
		return text, describeLocal(in.Get("secretName")), err
	}
	bundle, err := s.toVault("/secrets/"+name+"/"+escape(version)+vaultAPI, sdk.Value{})
	return bundle.Get("value"), describeSecret(bundle), err
}

// secrets lists the vault's secrets, or the versions of the one that is named.
func (s *service) secrets(in sdk.Value) (sdk.Value, error) {
	var list []sdk.Value
	path := "/secrets"
	if strings.Contains(s.call.Operation, "Version") {
		name, err := segment(in, "secretName")
		if err == nil && s.localVault() {
			err = connector.Invalid(noVersions)
		}
		if err != nil {
			return sdk.Value{}, err
		}
		path += "/" + name + "/versions"
	}
	if s.localVault() {
		names, err := s.askHost(wire.OpSecretNames, "")
		for name := range names.Items() {
			list = append(list, sdk.Object(describeLocal(name)...))
		}
		return sdk.Array(list...), err
	}
	return s.listVault(path, describeSecret)
}

// listVault reads every page of a list.
func (s *service) listVault(path string, describe func(sdk.Value) []sdk.Member) (sdk.Value, error) {
	var list []sdk.Value
	for next := vaultAPI; next != "?"; {
		page, err := s.toVault(path+next, sdk.Value{})
		if err != nil {
			return sdk.Value{}, err
		}
		for item := range page.Get("value").Items() {
			list = append(list, sdk.Object(describe(item)...))
		}
		_, rest, _ := strings.Cut(page.Get("nextLink").Text(), "?")
		next = "?" + rest
	}
	return sdk.Array(list...), nil
}

func describeLocal(name sdk.Value) []sdk.Member {
	return []sdk.Member{sdk.M("name", name), sdk.M("isEnabled", sdk.Bool(true))}
}

// describeSecret gives the connector's fields for a secret of the REST API.
func describeSecret(secret sdk.Value) []sdk.Member {
	return append(describeItem(secret.Get("id"), secret), sdk.M("identifier", secret.Get("id")), sdk.M("contentType", secret.Get("contentType")))
}

// describeItem gives the fields that secrets and keys share. An id is such as https://VAULT/keys/NAME/VERSION.
func describeItem(id, item sdk.Value) []sdk.Member {
	parts := append(strings.Split(id.Text(), "/"), make([]string, 5)...)
	name, version, attributes := parts[4], parts[5], item.Get("attributes")
	moment := func(key string) sdk.Value {
		if seconds, ok := attributes.Get(key).Int(); ok {
			return sdk.String(time.Unix(seconds, 0).UTC().Format(time.RFC3339))
		}
		return sdk.Value{}
	}
	return []sdk.Member{
		sdk.M("name", sdk.String(name)), sdk.M("version", sdk.String(version)), sdk.M("isEnabled", attributes.Get("enabled")),
		sdk.M("createdTime", moment("created")), sdk.M("lastUpdatedTime", moment("updated")),
		sdk.M("validityStartTime", moment("nbf")), sdk.M("validityEndTime", moment("exp")),
	}
}
