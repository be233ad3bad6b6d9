package cli

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/braidhost/braid/host/serve/auth"
)

func TestEveryRouteWithEveryRole(t *testing.T) {
	router := openTestAdmin(t)
	router.GET("/forgotten", func(c echo.Context) error { return c.NoContent(http.StatusOK) })
	token := func(role auth.Role, workflows ...string) string {
		name := strings.Join(append([]string{role.String()}, workflows...), "-")
		text, err := router.CreateToken(t.Context(), auth.NamedToken{Name: name, Role: role.String(), Workflows: workflows, Expires: time.Now().Add(time.Hour)})
		if err != nil {
			t.Fatal(err)
		}
		return "Bearer " + text
	}
	tokens := map[auth.Role]string{}
	for role := auth.Viewer; role <= auth.Admin; role++ {
		tokens[role] = token(role)
	}
	stranger := token(auth.Operator, "another")
	changesNothing := regexp.MustCompile(`/(evaluate|count|test|authorize|listSwagger)$`)
	for _, route := range router.Routes() {
		name, path := route.Method+" "+route.Path, regexp.MustCompile(`:\w+|\*`).ReplaceAllString(route.Path, "x")
		rule, known := router.RuleOf(route.Method, route.Path)
		switch {
		case route.Method == echo.RouteNotFound || known && rule.Role == auth.Nobody:
			continue
		case !known && route.Path != "/forgotten":
			t.Errorf("%s has no rule, so only admins can use it. Add a line to host/serve/api/rules.go, such as\n\t%s", name, suggestRule(route))
		case route.Method != http.MethodGet && rule.Role < auth.Admin && !changesNothing.MatchString(path) && (rule.Role < auth.Operator || rule.Action == ""):
			t.Errorf("%s may change something, so its rule needs at least auth.Operator and an action for the audit", name)
		}
		for role, bearer := range tokens {
			status := askAdmin(router, route.Method, testAdminURL+path, "", "Authorization", bearer).Code
			if refused := status == http.StatusForbidden; refused != (role < rule.Role) || status >= http.StatusInternalServerError {
				t.Errorf("%s needs %s, and answers %s with %d", name, rule.Role, role, status)
			}
		}
		status := askAdmin(router, route.Method, testAdminURL+path, "", "Authorization", stranger).Code
		if rule.Scope != auth.Any && status != http.StatusForbidden && status != http.StatusNotFound {
			t.Errorf("%s answers the operator of another workflow with %d", name, status)
		}
	}
}

func suggestRule(route *echo.Route) string {
	scope, role, action := "shared", "Reader", ""
	if strings.Contains(route.Path, ":workflow") || strings.Contains(route.Path, ":run") {
		scope = "one"
	}
	if route.Method != http.MethodGet {
		role, action = "Operator", route.Path[strings.LastIndex(route.Path, "/")+1:]
	}
	return fmt.Sprintf("%q: %s(auth.%s, %q),", route.Method+" "+route.Path, scope, role, action)
}
