package described

import (
	"errors"
	"io/fs"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestARequestThatDepartsIsFound(t *testing.T) {
	const factory = "/subscriptions/s/resourceGroups/g/providers/Microsoft.DataFactory/factories/f/pipelineruns/r"
	for _, c := range []struct{ connector, request, want string }{
		{"azuredatafactory", "GET " + factory + "?api-version=2018-06-01", ""},
		{"azuredatafactory", "PUT " + factory + "?api-version=2018-06-01", "no operation"},
		{"azuredatafactory", "GET " + factory + "?api-version=2018-06-02", "the api-version is"},
		{"azuredatafactory", "GET " + factory, "api-version is missing"},
		{"azuredatafactory", "GET " + factory + "?api-version=2018-06-01&top=1", "top is not described"},
		{"sendgrid", `POST /v3/mail/send {"from": {"email": "a"}}`, "lacks personalizations"},
		{"sendgrid", `POST /v3/mail/send {"from": {"email": "a", "nick": "b"}, "personalizations": []}`, "has nick"},
		{"sendgrid", `POST /v3/mail/send {"from": "a", "personalizations": []}`, "not of the type object"},
		{"teams", "GET /v1.0/me/drive/root:/a/b.txt:/children?$select=name", ""},
		{"teams", "GET /v1.0/me/joinedTeam", "no joinedTeam"},
		{"teams", "GET /v1.0/users/u/revokeSignInSessions", "only POST"},
		{"teams", "GET /v1.0/users?$select=id,surnam", "names surnam"},
		{"teams", "GET /v1.0/users?$filter=email%20eq%20'a'", "names email"},
		{"teams", `POST /v1.0/chats/c/messages {"body": {"contentType": "markdown"}}`, "none of"},
		{"teams", `POST /v1.0/users/u/checkMemberGroups {"ids": []}`, "has ids"},
	} {
		words := append(strings.SplitN(c.request, " ", 3), "")
		r := httptest.NewRequest(words[0], words[1], nil)
		r.Header.Set("Content-Type", "application/json")
		o, err := find(c.connector, r, []byte(words[2]))
		if errors.Is(err, fs.ErrNotExist) {
			t.Skipf("a description is missing: %v", err)
		} else if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(o.problems, "; "); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", c.request, got, c.want)
		}
	}
}
