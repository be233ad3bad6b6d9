package web

import (
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/braidhost/braid/host/data/config"
)

func TestOnlyACachedTokenGetsASecondTry(t *testing.T) {
	var issued, calls atomic.Int32
	c := loginAt(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"access_token":"t%d"}`, issued.Add(1)) })
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) > 1 && r.Header.Get("Authorization") == "Bearer t1" || r.URL.Path == "/never" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		echo(w, r)
		_, _ = io.Copy(w, r.Body)
	})
	wantBody(t, c, oauth(api, "s"), "/ Bearer t1")
	post := oauth(api, "s")
	post.Method, post.Body = http.MethodPost, " order"
	wantBody(t, c, post, "/ Bearer t2 order")
	wantBody(t, c, oauth(api+"/never", "s"), "/never Bearer t3")
	wantBody(t, c, oauth(api+"/never", "s"), "/never Bearer t4")
	if calls.Load() != 6 {
		t.Errorf("the server got %d calls, want 6", calls.Load())
	}
}

func TestATrustedLinkKeepsItsCredentials(t *testing.T) {
	api, status, other := serve(t, echo), serve(t, echo), serve(t, echo)
	c := newClient(t, Options{Config: &config.Config{
		Identities: map[string]config.Identity{"aud": {Token: "t"}}, TrustedLinks: map[string][]string{api: {status}},
	}})
	for _, row := range [][3]string{{api, status, "/poll Bearer t"}, {api, other, "/poll"}, {other, status, "/poll"}} {
		q := withAuth(row[0], "type", "ManagedServiceIdentity", "audience", "aud")
		q.Follow, q.Literals = row[1]+"/poll", NewOrigins(row[0], other)
		wantBody(t, c, q, row[2])
	}
}
