package cli

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	"github.com/braidhost/braid/host/run/runner"
	"github.com/braidhost/braid/host/serve/api"
	"github.com/braidhost/braid/host/serve/auth"
	"github.com/braidhost/braid/host/serve/exchange"
	"github.com/braidhost/braid/host/serve/metrics"
)

const testAdminURL = "http://127.0.0.1:1"

// openTestAdmin wires the admin router as 'serve' does, without a listener.
func openTestAdmin(t *testing.T) *api.Router {
	in := &instance{path: t.TempDir(), data: t.TempDir(), log: slog.New(slog.DiscardHandler), metrics: metrics.New()}
	t.Cleanup(func() { in.close() })
	if err := in.openData(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := in.openRunner(t.Context(), runner.Options{}, nil); err != nil {
		t.Fatal(err)
	}
	router, err := in.openAdmin(serveFlags{adminFlags: adminFlags{hosts: []string{"ops.example"}}}, testAdminURL)
	if err != nil {
		t.Fatal(err)
	}
	return router
}

// askAdmin hands a request to the router. headers alternates names and values.
func askAdmin(router http.Handler, method, target, body string, headers ...string) *httptest.ResponseRecorder {
	req, answer := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	router.ServeHTTP(answer, req)
	return answer
}

func TestEveryAdminRouteIsGuarded(t *testing.T) {
	public := []string{"GET /healthz", "GET /readyz", "GET /login", "POST /login", "GET /login/start", "GET /login/callback", "POST /logout", "GET /static/:file"}
	router := openTestAdmin(t)
	operator, viewer := "Bearer "+router.Tokens.Admin, "Bearer "+router.Tokens.ReadOnly
	for _, route := range append(router.Routes(), &echo.Route{Method: "GET", Path: "/no/such/route"}) {
		name, path := route.Method+" "+route.Path, regexp.MustCompile(`:\w+|\*`).ReplaceAllString(route.Path, "x")
		if route.Method == echo.RouteNotFound || slices.Contains(public, name) {
			continue
		}
		want := func(status int, why, base string, headers ...string) {
			if got := askAdmin(router, route.Method, base+path, "", headers...).Code; got != status {
				t.Errorf("%s %s: status %d, want %d", name, why, got, status)
			}
		}
		want(http.StatusUnauthorized, "without a token", testAdminURL)
		want(http.StatusUnauthorized, "with Azure's prefix", testAdminURL+"/subscriptions/s/resourceGroups/g/providers/Microsoft.Logic")
		want(http.StatusUnauthorized, "with an empty token", testAdminURL, "Authorization", "Bearer ")
		want(http.StatusUnauthorized, "with a wrong token", testAdminURL, "Authorization", operator+"0")
		want(http.StatusForbidden, "under another name", "http://rebound.example", "Authorization", operator)
		if route.Method == http.MethodGet {
			continue
		}
		want(http.StatusForbidden, "from another port", testAdminURL, "Authorization", operator, "Sec-Fetch-Site", "same-site")
		want(http.StatusForbidden, "from an old browser", testAdminURL, "Authorization", operator, "Origin", "http://127.0.0.1:2")
		if !strings.HasSuffix(route.Path, "/evaluate") && !strings.HasSuffix(route.Path, "/listSwagger") {
			want(http.StatusForbidden, "with the read-only token", testAdminURL, "Authorization", viewer)
		}
	}
	for _, host := range []string{"localhost:1", "[::1]:1", "OPS.example"} {
		if got := askAdmin(router, "GET", "http://"+host+"/workflows", "", "Authorization", viewer).Code; got != http.StatusOK {
			t.Errorf("as %s: status %d", host, got)
		}
	}
}

func TestLogin(t *testing.T) {
	router := openTestAdmin(t)
	form := func(token, next string) *httptest.ResponseRecorder {
		return askAdmin(router, "POST", testAdminURL+"/login", url.Values{"token": {token}, "next": {next}}.Encode(), "Content-Type", "application/x-www-form-urlencoded")
	}
	link := auth.LoginLink(testAdminURL, router.Tokens.Admin)
	for _, c := range []struct {
		login *httptest.ResponseRecorder
		next  string
		write int
	}{
		{askAdmin(router, "GET", link, ""), "/", http.StatusNotFound},
		{form(router.Tokens.ReadOnly, "/ui/runs?status=Failed"), "/ui/runs?status=Failed", http.StatusForbidden},
		{form(router.Tokens.Admin, "//elsewhere.example"), "/", http.StatusNotFound},
		{form(router.Tokens.Admin, `/\elsewhere.example`), "/", http.StatusNotFound},
	} {
		cookie, err := http.ParseSetCookie(c.login.Header().Get("Set-Cookie"))
		if err != nil || !cookie.HttpOnly || !strings.HasPrefix(cookie.Name, exchange.LoginCookie) || c.login.Header().Get("Location") != c.next {
			t.Fatalf("%v: %v", err, c.login.Header())
		}
		if strings.Contains(link+cookie.Value, router.Tokens.Admin) {
			t.Error("the link or the cookie holds the token")
		}
		sent := cookie.Name + "=" + cookie.Value
		read, write := askAdmin(router, "GET", testAdminURL+"/workflows", "", "Cookie", sent), askAdmin(router, "POST", testAdminURL+"/workflows/x/enable", "", "Cookie", sent)
		if read.Code != http.StatusOK || write.Code != c.write {
			t.Errorf("after going to %s: read %d, write %d", c.next, read.Code, write.Code)
		}
	}
	for _, refused := range []*httptest.ResponseRecorder{form("wrong", "/"), form("", "/"), askAdmin(router, "GET", link+"0", "")} {
		if refused.Code != http.StatusUnauthorized || refused.Header().Get("Set-Cookie") != "" {
			t.Errorf("status %d: %v", refused.Code, refused.Header())
		}
	}
}
