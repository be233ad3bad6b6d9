package auth

import (
	"crypto/rand"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/braidhost/braid/host/serve/exchange"
	"github.com/braidhost/braid/host/store"
)

// LoginLink returns a URL that logs a browser in with the token's role. It does not hold the token.
// It works for an hour, or until a login that it gave is logged out.
func LoginLink(baseURL, token string) string {
	id := rand.Text()
	return baseURL + "/login?ticket=" + id + "." + ticket(token, "login "+id, time.Now().Add(linkLife))
}

// cookieName holds the port, as browsers share cookies between the servers on one machine.
func cookieName(req *http.Request) string {
	_, port, _ := net.SplitHostPort(req.Host)
	if _, err := strconv.Atoi(port); err != nil {
		return exchange.LoginCookie
	}
	return exchange.LoginCookie + "_" + port
}

func (g *Guard) askForLogin(c echo.Context, next, problem string) error {
	c.Response().Header().Set("WWW-Authenticate", `Bearer realm="braid"`)
	if g.LoginPage != nil && strings.Contains(c.Request().Header.Get("Accept"), "text/html") {
		return g.LoginPage(c, localPath(next), problem)
	}
	if problem == "" {
		problem = "The request needs a valid token, as 'Authorization: Bearer TOKEN'. It is in admin.token in the data folder, unless BRAID_ADMIN_TOKEN gives it."
	}
	return exchange.Errorf(http.StatusUnauthorized, "AuthenticationFailed", "%s", problem)
}

// localPath returns next if a browser would take it as a path on this server, and otherwise the root.
func localPath(next string) string {
	if _, err := url.Parse(next); err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(next, `\`) {
		return "/"
	}
	return next
}

func (g *Guard) followLoginLink(c echo.Context) error {
	given, problem := c.QueryParam("ticket"), ""
	if given != "" {
		problem = "This login link has expired. 'braid url --dashboard' prints a new one."
	}
	link, proof, _ := strings.Cut(given, ".")
	person := g.Tokens.holderOfTicket(proof, "login "+link)
	if person.Name != "" {
		ended, err := g.Store.LoginEnded(c.Request().Context(), link)
		if err != nil {
			return err
		}
		if ended {
			person = Person{}
		}
	}
	if person.Name == "" && RoleOf(c) != Nobody {
		return c.Redirect(http.StatusSeeOther, localPath(c.QueryParam("next")))
	}
	return g.admit(c, g.tokenSession(person, link), c.QueryParam("next"), problem)
}

func (g *Guard) login(c echo.Context) error {
	req := c.Request()
	req.Body = http.MaxBytesReader(c.Response(), req.Body, 64<<10)
	token := strings.TrimSpace(req.PostFormValue("token"))
	s := g.tokenSession(g.Tokens.holderOfToken(token), "")
	if s.person.Name == "" {
		proof := proofOf(token)
		person, err := g.holderOfNamed(req.Context(), proof)
		if err != nil {
			return err
		}
		s = g.signedSession(person, claims{Token: proof}, cookieLife)
	}
	return g.admit(c, s, req.PostFormValue("next"), "That is not this server's token.")
}

// admit gives the browser a session, unless that is nobody's.
func (g *Guard) admit(c echo.Context, s session, next, problem string) error {
	if len(s.person.Grants) == 0 {
		return g.askForLogin(c, next, problem)
	}
	if err := g.Store.CommitAudited(g.audited(c, s.person.Name, "login", Target{}), &store.Change{}); err != nil {
		return err
	}
	setCookie(c, cookieName(c.Request()), s.cookie, time.Until(s.expires))
	return c.Redirect(http.StatusSeeOther, localPath(next))
}

// logout ends the login on the server, since a copy of the cookie may outlive the browser's.
func (g *Guard) logout(c echo.Context) error {
	req := c.Request()
	for _, cookie := range req.CookiesNamed(cookieName(req)) {
		s, err := g.session(req.Context(), cookie.Value)
		if s.id != "" {
			err = g.Store.EndLogin(g.audited(c, s.person.Name, "logout", Target{}), s.expires, s.ended()...)
		}
		if err != nil {
			return err
		}
	}
	setCookie(c, cookieName(req), "", -time.Second)
	return c.Redirect(http.StatusSeeOther, "/")
}

// setCookie uses SameSite=Lax so that a shared link opens logged in. The guard refuses writes from other origins.
func setCookie(c echo.Context, name, text string, life time.Duration) {
	c.SetCookie(&http.Cookie{
		Name: name, Value: text, Path: "/", MaxAge: int(life / time.Second),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: c.Scheme() == "https",
	})
}
