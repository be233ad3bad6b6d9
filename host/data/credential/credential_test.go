package credential

import (
	"slices"
	"strings"
	"testing"

	"github.com/braidhost/braid/host/data/value"
)

func TestNames(t *testing.T) {
	for want, names := range map[bool]string{
		true: `Authorization Proxy-Authorization Cookie Set-Cookie x-api-key api_key APIKey subscription-key Ocp-Apim-Subscription-Key x-functions-key
			token X-Vault-Token id_token access_token refreshToken client_secret password Password1 sig AccountKey client_assertion
			X-Auth X-JWT X-Credentials passphrase DD-APPLICATION-KEY consumer_key`,
		false: `Accept Content-Type key partitionKey Idempotency-Key secretary secretName token_type tokenUrl $skiptoken pageToken continuationToken
			lockToken max_tokens signed code author Access-Control-Allow-Credentials credentialType`,
	} {
		for _, name := range strings.Fields(names) {
			if Named(name) != want {
				t.Errorf("Named(%q) is not %v", name, want)
			}
		}
	}
}

func TestBlank(t *testing.T) {
	code := strings.Repeat("aB3/", 10)
	for _, c := range [][2]string{
		{"https://u:pw@h/?a=1&token=abc&code=US", "https://u:**@h/?a=1&token=***&code=US"},
		{"https://h/?code=" + code, "https://h/?code=" + strings.Repeat("*", 40)},
		{"client_secret=abc&scope=x", "client_secret=***&scope=x"},
		{"Server=h;Password=abc;", "Server=h;Password=***;"},
		{`{"id": "1", "password": "abc"}`, `{"id": "1", "password": "***"}`},
		{`<a><wsse:Password Type="x">abc</wsse:Password><Id>1</Id></a>`, `<a><wsse:Password Type="x">***</wsse:Password><Id>1</Id></a>`},
		{"Server=h; Password=abc", "Server=h; Password=***"},
		{`{"password" : "abc", 'apiKey':'abc'}`, `{"password" : "***", 'apiKey':'***'}`},
		{`<login user="a" password="abc"/>`, `<login user="a" password="***"/>`},
		{"?user[password]=a&client%5Fsecret=b&pass=c&Signature=d&auth=none&auth=abcdefgh", "?user[password]=*&client%5Fsecret=*&pass=*&Signature=*&auth=none&auth=********"},
		{"<apiKey><![CDATA[abc]]></apiKey>", "<apiKey><**************</apiKey>"},
		{"<Secrets> <code>US</code> </Secrets><token></token>", "<Secrets> <code>US</code> </Secrets><token></token>"},
		{"@concat('https://h/?sig=abc', 1", "@concat('https://h/?sig=***', 1"},
		{"http://h:80@{x} where password=1 ?token=&a", "http://h:80@{x} where password=1 ?token=&a"},
	} {
		if got := Blank(c[0]); got != c[1] || InText(c[0]) != (c[0] != c[1]) {
			t.Errorf("%s gives %s", c[0], got)
		}
	}
}

func TestAnywhere(t *testing.T) {
	user := value.Obj("name", "ann", "password", "abc")
	v := value.Obj("few", []value.Value{user}, "many", slices.Repeat([]value.Value{user}, mostMembers+1))
	const want = `{"few":[{"name":"ann","password":"*sanitized*"}],"many":"*sanitized*"}`
	if got := string(value.JSON(value.Mask(v, Anywhere(v)))); got != want {
		t.Errorf("got %s", got)
	}
}
