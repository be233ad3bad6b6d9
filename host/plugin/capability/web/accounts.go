package web

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/braidhost/braid/host/data/config"
)

// accountURL gives the URL behind a connection. For a Storage account that is its table service, as the
// others have capabilities of their own. Any connection that is no Storage or Cosmos DB connection string is its own URL.
func accountURL(connection string) string {
	if strings.HasPrefix(connection, "http") {
		return connection
	}
	fields := config.ConnectionString(connection)
	switch config.Scheme(connection) {
	case "cosmos":
		return fields["accountendpoint"]
	case "storage":
		address := cmp.Or(fields["tableendpoint"],
			cmp.Or(fields["defaultendpointsprotocol"], "https")+"://"+fields["accountname"]+".table."+cmp.Or(fields["endpointsuffix"], "core.windows.net"))
		if signature := fields["sharedaccesssignature"]; signature != "" {
			address += "?" + strings.TrimPrefix(signature, "?")
		}
		return address
	}
	return connection
}

// signForAccount points a request at the account that its connection string names, and signs it with the account's key.
// The key signs only what stays below the account's URL.
func (q *Request) signForAccount() error {
	address := accountURL(q.Connection)
	if address == q.Connection {
		return nil
	}
	fields, cosmos := config.ConnectionString(q.Connection), config.Scheme(q.Connection) == "cosmos"
	q.Connection, q.Follow = address, ""
	if fields["sharedaccesssignature"] != "" {
		return nil
	}
	key, err := base64.StdEncoding.DecodeString(fields["accountkey"])
	if err != nil || len(key) == 0 {
		return invalid("the connection string needs an AccountKey in base64")
	}
	u, err := below(address, q.URL)
	if err != nil {
		return err
	}
	sign := func(text string) string {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		return base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	date := time.Now().UTC().Format(http.TimeFormat)
	var proof string
	if cosmos {
		kind, link := cosmosResource(u.Path)
		proof = url.QueryEscape("type=master&ver=1.0&sig=" + sign(strings.ToLower(cmp.Or(q.Method, http.MethodGet))+"\n"+kind+"\n"+link+"\n"+strings.ToLower(date)+"\n\n"))
	} else {
		proof = "SharedKeyLite " + fields["accountname"] + ":" + sign(date+"\n/"+fields["accountname"]+u.EscapedPath())
	}
	if q.Header == nil {
		q.Header = http.Header{}
	}
	return errors.Join(q.replaceHeader("x-ms-date", date), q.replaceHeader("Authorization", proof))
}

// isCosmosAudience reports whether a token is for Cosmos DB as a whole, or for one account.
func isCosmosAudience(audience string) bool {
	u, err := url.Parse(strings.ToLower(audience))
	return err == nil && (u.Hostname() == "cosmos.azure.com" || strings.HasSuffix(u.Hostname(), ".documents.azure.com"))
}

// cosmosResource reads a path of kinds and names in turn. One that ends in a kind, such as dbs/shop/colls, is signed as its parent.
func cosmosResource(path string) (kind, link string) {
	parts := strings.Split(strings.Trim(path, "/"), "/")
	last := len(parts) - 1
	if len(parts)%2 == 1 {
		return parts[last], strings.Join(parts[:last], "/")
	}
	return parts[last-1], strings.Join(parts, "/")
}
