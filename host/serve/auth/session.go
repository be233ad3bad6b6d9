package auth

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/secret"
)

// session is one login. The cookie says all there is to know of it, so any node can take any request.
type session struct {
	id, cookie string
	person     Person
	expires    time.Time
}

// claims is what the cookie of a person or a named token holds. Roles are looked up at each request, so a change takes effect at once.
type claims struct {
	ID      string    `json:"id"`
	Expires time.Time `json:"expires"`
	Token   proof     `json:"token,omitzero"`
	Issuer  string    `json:"issuer,omitempty"`
	Name    string    `json:"name,omitempty"`
	// Users holds the names by which a rule may know the person.
	Users  []string `json:"users,omitempty"`
	Groups []string `json:"groups,omitempty"`
}

func (c claims) person(login *config.Login) Person {
	if login == nil || login.Issuer != c.Issuer {
		return Person{}
	}
	p := Person{Name: c.Name}
	for _, rule := range login.Roles {
		if overlap(rule.Groups, c.Groups) || overlap(rule.Users, c.Users) {
			p.Grants = append(p.Grants, Grant{ParseRole(rule.Role), rule.Workflows})
		}
	}
	return p
}

// overlap heeds letter case, as a provider may let anyone make a group whose name differs from another's only so.
func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return name != "" && slices.Contains(b, name) })
}

// tokenSession is for one of the server's two tokens. Its cookie is an id and a ticket for it, which a new token voids.
// If a link gave the login, the id ends with the link's.
func (g *Guard) tokenSession(p Person, link string) session {
	id, expires := rand.Text(), time.Now().Add(cookieLife)
	if link != "" {
		id += "-" + link
	}
	return session{id, id + "." + ticket(g.Tokens.of(p.RoleOn("")), "cookie "+id, expires), p, expires}
}

// ended lists what logging out voids: the login, and the link that gave it, which is still in the browser's history.
func (s session) ended() []string {
	if _, link, found := strings.Cut(s.id, "-"); found {
		return []string{s.id, link}
	}
	return []string{s.id}
}

func (g *Guard) signedSession(p Person, c claims, life time.Duration) session {
	c.ID, c.Expires = rand.Text(), time.Now().Add(life)
	return session{c.ID, g.sign("session", c), p, c.Expires}
}

// session returns the login that a cookie proves. Its id is empty when there is none, or it has ended.
func (g *Guard) session(ctx context.Context, cookie string) (s session, err error) {
	var c claims
	switch signed := g.verify("session", cookie, &c); {
	case !signed:
		id, ticket, _ := strings.Cut(cookie, ".")
		s = session{id: id, person: g.Tokens.holderOfTicket(ticket, "cookie "+id), expires: time.Now().Add(cookieLife)}
	case c.Token != proof{}:
		s = session{id: c.ID, expires: c.Expires}
		s.person, err = g.holderOfNamed(ctx, c.Token)
	default:
		s = session{id: c.ID, person: c.person(g.Config().Login), expires: c.Expires}
	}
	if err != nil || s.person.Name == "" || time.Now().After(s.expires) {
		return session{}, err
	}
	if ended, err := g.Store.LoginEnded(ctx, s.id); ended || err != nil {
		return session{}, err
	}
	return s, nil
}

// sign gives v as text for a cookie, which its holder can read but not change.
func (g *Guard) sign(purpose string, v any) string {
	data, _ := json.Marshal(v) // It is made of texts and times.
	text := base64.RawURLEncoding.EncodeToString(data)
	return text + "." + g.Key.Credentials("cookie", purpose, text).Current()
}

// verify reverses sign. It takes the current key alone, so a new key logs everyone out.
func (g *Guard) verify(purpose, cookie string, v any) bool {
	text, signature, _ := strings.Cut(cookie, ".")
	if !secret.Equal(signature, g.Key.Credentials("cookie", purpose, text).Current()) {
		return false
	}
	data, err := base64.RawURLEncoding.DecodeString(text)
	return err == nil && json.Unmarshal(data, v) == nil
}
