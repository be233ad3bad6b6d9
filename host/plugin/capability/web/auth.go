package web

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/value"
)

const (
	defaultAuthority = "https://login.microsoftonline.com"
	// maxCached bounds the tokens and the certificates that are kept.
	maxCached = 1024
)

// digest keys a cache by secrets without keeping them.
type digest [sha256.Size]byte

func digestOf(parts ...string) digest { return sha256.Sum256(fmt.Appendf(nil, "%q", parts)) }

// credentials is what a request was authenticated with.
type credentials struct {
	certificate *certificate
	token       *token
}

func field(v value.Value, key string) string { return value.Text(value.Field(v, key)) }

func badAuthentication(format string, args ...any) error {
	return failure("InvalidAuthentication", false, format, args...)
}

// Audience returns the audience of a ManagedServiceIdentity authentication, and "" for any other.
func Audience(authentication value.Value) string {
	if !strings.EqualFold(field(authentication, "type"), "ManagedServiceIdentity") {
		return ""
	}
	return cmp.Or(field(authentication, "audience"), config.DefaultAudience)
}

// SameAudience ignores letter case and a final slash, in which definitions differ.
func SameAudience(a, b string) bool {
	return strings.EqualFold(strings.TrimSuffix(a, "/"), strings.TrimSuffix(b, "/"))
}

func (c *Client) authenticate(ctx context.Context, q *Request, to *url.URL) (proof credentials, err error) {
	if to.User != nil && q.Header["Authorization"] == nil {
		password, _ := to.User.Password()
		(&http.Request{Header: q.Header}).SetBasicAuth(to.User.Username(), password)
	}
	if q.Authentication == nil {
		return proof, nil
	}
	var grant tokenRequest
	switch kind := field(q.Authentication, "type"); strings.ToLower(kind) {
	case "clientcertificate":
		proof.certificate, err = c.certificate(q.Authentication)
		return proof, err
	case "activedirectoryoauth":
		grant, err = c.directoryGrant(q)
	case "managedserviceidentity":
		audience := Audience(q.Authentication)
		identity, ok := c.options.Config.Identity(audience)
		if !ok {
			return proof, noIdentity(audience)
		}
		if identity.Token != "" {
			return proof, q.addToken(identity.Token)
		}
		grant, err = c.identityGrant(audience, identity)
	default:
		err = badAuthentication("the authentication type %q is none of Basic, Raw, ClientCertificate, ActiveDirectoryOAuth and ManagedServiceIdentity", kind)
	}
	if err == nil {
		proof.token, err = c.token(ctx, &grant)
	}
	if err != nil {
		return proof, err
	}
	return proof, q.addToken(proof.token.text)
}

func (q *Request) addToken(token string) error {
	if q.forCosmos {
		return q.AddHeader("Authorization", []string{url.QueryEscape("type=aad&ver=1.0&sig=" + token)})
	}
	return q.AddHeader("Authorization", []string{"Bearer " + token})
}

func noIdentity(audience string) error {
	return failure("IdentityNotConfigured", false, "there is no managed identity here. Add to braid.yaml: "+
		`identities: {%q: {tokenUrl: "https://login.microsoftonline.com/TENANT/oauth2/v2.0/token", clientId: ID, clientSecret: "${SECRET}"}}`, audience)
}

// identityGrant asks for the audience in the way that the token URL's own query says, or else as Microsoft Entra expects.
func (c *Client) identityGrant(audience string, identity config.Identity) (tokenRequest, error) {
	u, err := parse(nil, identity.TokenURL)
	if err != nil {
		return tokenRequest{}, badAuthentication("the identity for %s in braid.yaml needs a token, or a tokenUrl that is an http: or https: URL", audience)
	}
	form, query := url.Values{}, u.Query()
	for _, name := range []string{"scope", "resource", "audience"} {
		if query.Has(name) {
			form[name] = query[name]
			query.Del(name)
			u.RawQuery = query.Encode()
		}
	}
	switch {
	case len(form) > 0:
	case strings.HasSuffix(u.Path, "/oauth2/token"):
		form.Set("resource", audience)
	default:
		// A final slash is part of the audience, and some services refuse a token that lacks it.
		form.Set("scope", strings.TrimSuffix(audience, "/.default")+"/.default")
	}
	return tokenRequest{to: c.aim(new(Scope), u, true), clientID: identity.ClientID, secret: identity.ClientSecret, form: form}, nil
}

func (c *Client) directoryGrant(q *Request) (tokenRequest, error) {
	auth := q.Authentication
	for _, name := range []string{"tenant", "audience", "clientId"} {
		if field(auth, name) == "" {
			return tokenRequest{}, badAuthentication("ActiveDirectoryOAuth authentication needs %q", name)
		}
	}
	authority := strings.TrimSuffix(cmp.Or(field(auth, "authority"), defaultAuthority), "/")
	u, err := parse(nil, authority+"/"+url.PathEscape(field(auth, "tenant"))+"/oauth2/token")
	if err != nil {
		return tokenRequest{}, badAuthentication(`"authority" must be a URL, such as %s`, defaultAuthority)
	}
	granted, err := q.grant(u)
	if err != nil {
		return tokenRequest{}, err
	}
	grant := tokenRequest{
		to: c.aim(&q.Scope, u, granted), clientID: field(auth, "clientId"), secret: field(auth, "secret"),
		form: url.Values{"resource": {field(auth, "audience")}}, endpoint: u.String(),
	}
	if grant.secret == "" {
		if field(auth, "pfx") == "" {
			return grant, badAuthentication(`ActiveDirectoryOAuth authentication needs "secret", or "pfx" and "password"`)
		}
		grant.signer, err = c.certificate(auth)
	}
	return grant, err
}
