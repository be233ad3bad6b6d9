package main

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/braidhost/braid/plugins/internal/connector"
	"github.com/braidhost/braid/sdk"
)

const noKeys = "a file: or env: vault has no keys; bind a real vault"

// keyOperations are Key Vault's operations on keys, in both forms of the connector.
func keyOperations() (all []sdk.Operation) {
	const one, versioned = "/keys/{keyName}", "/keys/{keyName}/versions/{version}"
	for _, o := range []struct {
		id, builtIn, description, path string
		do                             work
		// data names the input of an operation that encrypts or decrypts.
		data string
	}{
		{"ListKeys", "listKeyMetadata", "List keys", "GET /keys", (*service).keys, ""},
		{"ListKeyVersions", "listKeyVersionMetadata", "List the versions of a key", "GET " + one + "/versions", (*service).keys, ""},
		{"GetKeyMetadata", "getKeyMetadata", "Describe a key", "GET " + one + "/metadata", (*service).key, ""},
		{"GetKeyVersionMetadata", "getKeyVersionMetadata", "Describe a version of a key", "GET " + versioned + "/metadata", (*service).key, ""},
		{"EncryptData", "encryptDataWithKey", "Encrypt data", "POST " + one + "/encrypt", (*service).encrypt, "rawData"},
		{"EncryptDataWithVersion", "encryptDataWithKeyVersion", "Encrypt data with a version of a key", "POST " + versioned + "/encrypt", (*service).encrypt, "rawData"},
		{"DecryptData", "decryptDataWithKey", "Decrypt data", "POST " + one + "/decrypt", (*service).decrypt, "encryptedData"},
		{"DecryptDataWithVersion", "decryptDataWithKeyVersion", "Decrypt data with a version of a key", "POST " + versioned + "/decrypt", (*service).decrypt, "encryptedData"},
	} {
		var names, data []connector.Field
		for _, name := range []string{"keyName", "version"} {
			if strings.Contains(o.path, "{"+name+"}") {
				names = append(names, connector.Text(name+"*", ""))
			}
		}
		asManaged := managed(vaults, o.id, o.description, []string{o.path}, "", listed(o.id, o.do), names...)
		if o.data != "" {
			data = []connector.Field{connector.Choice("algorithm*", "", "RSA-OAEP-256", "RSA-OAEP", "RSA1_5"), connector.Text(o.data+"*", "")}
			asManaged = managed(vaults, o.id, o.description, []string{o.path}, "operationInput", o.do, append(names, connector.Object("operationInput*", "", data...))...)
		}
		for _, form := range []sdk.Operation{asManaged, builtIn(vaults, o.builtIn, o.description, o.do, slices.Concat(names, data)...)} {
			form.Refusals = []sdk.Refusal{{Schemes: []string{"file", "env"}, Reason: noKeys}}
			if o.data == "encryptedData" {
				form.Secrecy = sdk.Secret
			}
			all = append(all, form)
		}
	}
	return all
}

// toKey sends a request about the key that the step names. Without a version, the vault takes the latest.
func (s *service) toKey(in sdk.Value, action string, body sdk.Value) (sdk.Value, error) {
	name, err := segment(in, "keyName")
	if err != nil {
		return sdk.Value{}, err
	}
	return s.toVault(strings.TrimSuffix("/keys/"+name+"/"+escape(in.Get("version").Text()), "/")+action+vaultAPI, body)
}

func (s *service) keys(in sdk.Value) (sdk.Value, error) {
	path := "/keys"
	if strings.Contains(s.call.Operation, "Version") {
		name, err := segment(in, "keyName")
		if err != nil {
			return sdk.Value{}, err
		}
		path += "/" + name + "/versions"
	}
	return s.listVault(path, func(item sdk.Value) []sdk.Member { return describeItem(item.Get("kid"), item) })
}

func (s *service) key(in sdk.Value) (sdk.Value, error) {
	bundle, err := s.toKey(in, "", sdk.Value{})
	key := bundle.Get("key")
	return sdk.Object(append(describeItem(key.Get("kid"), bundle), sdk.M("allowedOperations", key.Get("key_ops")), sdk.M("keyType", key.Get("kty")))...), err
}

// given finds an input in the managed connector's body, or among the built-in one's parameters.
func given(in sdk.Value, name string) sdk.Value {
	if body := in.Get("operationInput"); !body.IsNull() {
		return body.Get(name)
	}
	return in.Get(name)
}

// transform has the vault encrypt or decrypt bytes.
func (s *service) transform(in sdk.Value, action string, data []byte) ([]byte, error) {
	answer, err := s.toKey(in, action, sdk.Object(sdk.M("alg", given(in, "algorithm")), sdk.M("value", sdk.String(base64.RawURLEncoding.EncodeToString(data)))))
	if err != nil {
		return nil, err
	}
	return fromBase64(answer.Get("value").Text())
}

// fromBase64 takes the vault's alphabet, which is that for URLs, and the usual one.
func fromBase64(text string) ([]byte, error) {
	return base64.RawURLEncoding.DecodeString(strings.NewReplacer("+", "-", "/", "_", "=", "").Replace(text))
}

func (s *service) encrypt(in sdk.Value) (sdk.Value, error) {
	data, err := s.transform(in, "/encrypt", []byte(given(in, "rawData").Text()))
	return sdk.Object(sdk.M("encryptedData", sdk.String(base64.StdEncoding.EncodeToString(data)))), err
}

func (s *service) decrypt(in sdk.Value) (sdk.Value, error) {
	data, err := fromBase64(given(in, "encryptedData").Text())
	if err != nil {
		return sdk.Value{}, connector.Invalid("encryptedData is not base64")
	}
	data, err = s.transform(in, "/decrypt", data)
	if err == nil && !utf8.Valid(data) {
		return sdk.Value{}, connector.Invalid("what was encrypted is not UTF-8 text")
	}
	return sdk.Object(sdk.M("rawData", sdk.String(string(data)))), err
}
