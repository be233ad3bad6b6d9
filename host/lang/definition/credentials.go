package definition

import (
	"cmp"
	"slices"
	"strings"

	"github.com/braidhost/braid/host/data/credential"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/expr"
	"github.com/braidhost/braid/host/lang/secrecy"
)

// credentials lists the places in a request, as written, that hold a credential whatever their value.
func (c *compiler) credentials(request value.Value) []value.Path {
	var places []value.Path
	n := node{v: request}
	computed := isExpression(request)
	if auth := n.get("authentication"); computed || isExpression(auth.v) {
		places = append(places, auth.path)
	}
	for key, field := range n.get("authentication").members() {
		if !oneOf(key, "type", "username", "tenant", "audience", "clientId", "authority", "identity", "credentialType", "scheme") {
			places = append(places, field.path)
		}
	}
	if computed {
		places = append(places, value.Path{"cookie"}, value.Path{"subscriptionKey"})
	}
	for _, text := range []node{n.get("uri").or(n.get("url")), n.get("path"), n.get("body")} {
		if isExpression(text.v) && credential.InText(c.sketch(text.v, true)) {
			places = append(places, text.path)
		}
	}
	if key := n.get("queries", "key"); key.v != nil && credential.IsQueryKey("key", c.sketch(key.v, true)) {
		places = append(places, key.path)
	}
	return c.appendCredentials(places, n.without("authentication"))
}

// appendCredentials adds the credentials that are written at any depth of a value. What only a run can tell, the run masks.
func (c *compiler) appendCredentials(places []value.Path, n node) []value.Path {
	if credential.InText(n.text()) {
		return append(places, n.path)
	}
	for _, item := range n.items() {
		places = c.appendCredentials(places, item)
	}
	for key, member := range n.members() {
		v := member.v
		if oneOf(key, "code") && isExpression(v) {
			v = c.sketch(v, true)
		}
		if !isExpression(key) && credential.IsMember(cmp.Or(fieldName(n, key), key), v) {
			places = append(places, member.path)
		} else {
			places = c.appendCredentials(places, member)
		}
	}
	return places
}

// heldCredentials lists the credentials that are written in a Compose or in a variable's value, often for a later request.
func (c *compiler) heldCredentials(p *part) []value.Path {
	if p.action == nil || p.Type != Compose && len(p.action.Variables) == 0 {
		return nil
	}
	return c.appendCredentials(nil, node{v: p.get("inputs").v})
}

// sentAsCredentials lists the variables and actions whose whole value a request sends as a credential.
func (c *compiler) sentAsCredentials() (sent []expr.Use) {
	for _, p := range c.parts {
		for _, request := range p.requests {
			for _, place := range c.credentials(request.v) {
				written := nodeAt(request, place).text()
				if !plainReference().MatchString(written) {
					continue
				}
				if template, err := expr.Compile(written); err == nil {
					sent = append(sent, template.Uses()...)
				}
			}
		}
	}
	return slices.DeleteFunc(sent, func(u expr.Use) bool { return len(u.Select) > 0 })
}

// readsSecretValue reports whether a call gives a secure parameter, or a parameter or setting that is named like a credential.
func (c *compiler) readsSecretValue(u expr.Use) bool {
	if u.Function == "appsetting" {
		return credential.Named(u.Name) || c.secure[secureSetting(u.Name)] || u.Dynamic && len(c.secure) > 0
	}
	return c.isSecureParameter(u) || isNamedCredential(u.Name, value.Field(c.w.Parameters, u.Name))
}

// isNamedCredential tells a parameter such as apiKey from one such as passwordLength, which is no text.
func isNamedCredential(name string, v value.Value) bool {
	_, isText := v.(string)
	return isText && credential.Named(name)
}

var vaultSecret = pattern(`(?i)\.vault\.[\w.]+/secrets/`)

// asksForCredential reports whether a request is one for an OAuth token or for a Key Vault secret.
func (c *compiler) asksForCredential(request node) bool {
	body := request.get("body")
	return body.has("grant_type") || strings.Contains(body.text(), "grant_type=") ||
		strings.Contains(request.get("uri").text(), "/secrets/") && vaultSecret().MatchString(c.sketch(request.get("uri").v, true))
}

var partName = pattern(`(?i)\bname="?([^";]+)`)

// fieldName returns the name of the form field whose value is the member key of an entry of $formdata or $multipart.
func fieldName(entry node, key string) string {
	if oneOf(key, "value") {
		return entry.get("key").text()
	}
	if disposition := value.Text(value.Field(entry.v, "headers", "Content-Disposition")); disposition != "" && oneOf(key, "body") {
		if m := partName().FindStringSubmatch(disposition); m != nil {
			return m[1]
		}
	}
	return ""
}

// hideCredentials keeps a step's credentials out of the public definition: the text written in
// their place, and the defaults of the parameters that fill it.
func (c *compiler) hideCredentials(p *part) {
	for _, place := range c.heldCredentials(p) {
		c.hideCredential(nodeAt(p.get("inputs"), place))
	}
	if p.action != nil && slices.ContainsFunc(p.action.Variables, func(v *Variable) bool { return v.Secret }) {
		for i, v := range p.action.Variables {
			written := p.get("inputs", "value").or(nodeAt(p.get("inputs"), value.Path{"variables", i, "value"}))
			if v.Secret && written.text() != "" && !isExpression(written.v) {
				c.hideCredential(written)
			}
		}
	}
	requests := []node{p.get("inputs"), p.get("inputs", "subscribe"), p.get("inputs", "unsubscribe"), p.get("inputs", "fetch")}
	for _, request := range requests {
		if !p.Type.leaves() || request.object() == nil {
			continue
		}
		for _, place := range c.credentials(request.v) {
			c.hideCredential(nodeAt(request, place))
		}
	}
}

// plainReference matches an expression that only says where a value is kept.
var plainReference = pattern(`^(?:(?:Bearer|Basic) )?@\{?\w+\(('[^']*')?\)(\??(\.\w+|\['[^']*'\]))*\}?$`)

func (c *compiler) hideCredential(written node) {
	if written.v == nil {
		return
	}
	template, err := expr.Compile(written.v)
	if err != nil || len(template.Uses()) == 0 || !plainReference().MatchString(written.text()) {
		c.w.private = append(c.w.private, written.path)
	}
	if err != nil {
		return
	}
	for _, u := range template.Uses() {
		if u.Function == "parameters" {
			c.w.private = append(c.w.private, value.Path{"parameters", u.Name, "defaultValue"})
		}
	}
}

// anyCredential stands, in Handover.Received, for the headers or queries that are named like credentials.
// It hides what reads all of them at once, and leaves alone what reads another by name.
const anyCredential = "*"

// exposedCredentials lists the places of a request where a credential would be copied into history, and
// where only the request can tell whether there is one. A read by a credential's name is always secret.
func (c *compiler) exposedCredentials() []value.Path {
	scripts := slices.ContainsFunc(c.actions, func(p *part) bool {
		return p.TypeName == cSharpScript || p.SeesRun && strings.Contains(strings.ReplaceAll(p.get("inputs", "code").text(), "trigger.outputs.body", ""), "trigger")
	})
	return slices.DeleteFunc([]value.Path{{"headers", anyCredential}, {"queries", anyCredential}, {"queries", "code"}, {"queries", "key"}}, func(at value.Path) bool {
		return !scripts && !c.uses(func(u expr.Use) bool { return secrecy.ReadsTrigger(u, at) })
	})
}

// CredentialsExposed returns what to pass to Receiving, so that no step copies a credential in a trigger's
// outputs into history. It is empty for nearly every workflow and request.
func (w *Workflow) CredentialsExposed(outputs value.Value) []value.Path {
	if len(w.exposed) == 0 {
		return nil
	}
	given := credential.InMessage(outputs)
	return slices.DeleteFunc(slices.Clone(w.exposed), func(at value.Path) bool {
		return !slices.ContainsFunc(given, func(place value.Path) bool {
			return place[0] == at[0] && (at[1] == anyCredential || oneOf(place[1].(string), at[1].(string)))
		})
	})
}

// CallsOut reports whether a step's inputs are a request to something outside the run.
func (s *Step) CallsOut() bool { return s.Type.leaves() }
