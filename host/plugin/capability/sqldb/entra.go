package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/braidhost/braid/host/data/value"
)

// Tokens gets a bearer token for an authentication such as an Http action's. refused is one that was turned down, or empty.
type Tokens func(ctx context.Context, authentication value.Value, refused string) (string, error)

// sqlAudience is the audience of Azure SQL, whose final slash is part of it.
const sqlAudience = "https://database.windows.net/"

// entraLogin says how a SQL Server connection gets its token, or gives nil for one that logs in with a password.
// The machine's own managed identity is never asked: an entry under "identities" stands in for it.
func entraLogin(config msdsn.Config) (value.Value, error) {
	switch strings.ToLower(strings.ReplaceAll(config.Parameters["fedauth"], " ", "")) {
	case "", "sqlpassword":
		return nil, nil
	case "activedirectorydefault", "activedirectorymanagedidentity", "activedirectorymsi", "activedirectoryworkloadidentity":
		return value.Obj("type", "ManagedServiceIdentity", "audience", sqlAudience), nil
	case "activedirectoryserviceprincipal", "activedirectoryapplication":
		client, tenant, named := strings.Cut(config.User, "@")
		if named && config.Password != "" {
			return value.Obj("type", "ActiveDirectoryOAuth", "tenant", tenant, "audience", sqlAudience, "clientId", client, "secret", config.Password), nil
		}
		return nil, errors.New("a service principal's login needs the user CLIENT_ID@TENANT, and its secret as the password")
	}
	return nil, errors.New("of the Microsoft Entra logins only Active Directory Default, Managed Identity and Service Principal work without a person; use one of those")
}

// tokenConnector logs in with a token. A token that was kept may have been revoked, so a refused one is replaced once.
type tokenConnector struct {
	config msdsn.Config
	source source
	login  value.Value
}

func (c *tokenConnector) Driver() driver.Driver { return &mssql.Driver{} }

func (c *tokenConnector) Connect(ctx context.Context) (driver.Conn, error) {
	var token string
	connector, err := mssql.NewSecurityTokenConnector(c.config, func(ctx context.Context) (_ string, err error) {
		token, err = c.source.tokens(ctx, c.login, token)
		return token, err
	})
	if err != nil {
		return nil, err
	}
	connector.Dialer = dialer(c.source.dial)
	conn, err := connector.Connect(ctx)
	if d, _ := sqlserverDiagnose(err); d.login {
		return connector.Connect(ctx)
	}
	return conn, err
}
