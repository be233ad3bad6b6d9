package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

const inChunks = `, "runtimeConfiguration": {"contentTransfer": {"transferMode": "Chunked"}}`

// outcomeOf runs one Http action, and returns its status and then its body or its error's code.
func outcomeOf(t *testing.T, actions map[string]string) func(name, body string, headers ...string) string {
	files := Files{}
	for name, action := range actions {
		files[name+".json"] = onRequest("", `"H": {"type": "Http", "retryPolicy": {"type": "none"}, `+action+`},
			"R": {"type": "Response", "runAfter": {"H": ["Succeeded", "Failed"]},
				"inputs": {"statusCode": 200, "body": "@{actions('H').status} @{coalesce(actions('H')?.error?.code, actions('H')?.outputs?.body)}"}}`)
	}
	s := Serve(t, files)
	return func(name, body string, headers ...string) string {
		return Send(t, "POST", s.URL(name), body, headers...).Body
	}
}

func TestChunkedDownloadAndPages(t *testing.T) {
	const document = `{"name":"Åsa Öberg","n":[1,2,3]}`
	p := newPartner(t)
	p.HandleFunc("/file/{fault}", func(w http.ResponseWriter, r *http.Request) {
		var from int
		_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &from) // Without a Range it starts at 0.
		switch fault := r.PathValue("fault"); {
		case fault == "stuck":
			from = 0
		case fault == "changes":
			w.Header().Set("ETag", strconv.Itoa(from))
		case fault == "fails" && from > 0:
			http.Error(w, "gone", http.StatusGone)
			return
		}
		to := min(from+10, len(document))
		w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", from, to-1, len(document)))
		if r.PathValue("fault") == "unsized" && to < len(document) {
			w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/*", from, to-1))
		}
		w.WriteHeader(http.StatusPartialContent)
		_, _ = io.WriteString(w, document[from:to])
	})
	large := strings.Repeat("0123456789", 500_000)
	p.HandleFunc("/large", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(large))
	})
	p.HandleFunc("/orders", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"orders": [1], "nextLink": "/orders"}`) })
	p.HandleFunc("/first", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"value": [1], "nextLink": "/empty"}`) })
	get := func(path, more string) string {
		return `"inputs": {"method": "GET", "uri": "` + p.url + path + `"` + more + `}`
	}
	const paged = `, "runtimeConfiguration": {"paginationPolicy": {"minimumItemCount": 50}}`
	cases := map[string][2]string{
		"chunked": {get("/file/none", "") + inChunks, "Succeeded " + document},
		"unsized": {get("/file/unsized", "") + inChunks, "Succeeded " + document},
		"unasked": {get("/file/none", ""), "Succeeded " + document},
		"whole":   {get("/orders", "") + inChunks, `Succeeded {"orders":[1],"nextLink":"/orders"}`},
		"large":   {get("/large", `, "headers": {"Range": "bytes=0-1999999"}`) + inChunks, "Succeeded " + large},
		"part":    {get("/large", `, "headers": {"Range": "bytes=2-4"}`), "Succeeded 234"},
		"stuck":   {get("/file/stuck", "") + inChunks, "Failed InvalidProtocolResponse"},
		"changes": {get("/file/changes", "") + inChunks, "Failed InvalidProtocolResponse"},
		"fails":   {get("/file/fails", "") + inChunks, "Failed gone\n"},
		"noValue": {get("/orders", "") + paged, "Failed InvalidPageResponse"},
		"noBody":  {get("/first", "") + paged, "Failed InvalidPageResponse"},
	}
	actions := map[string]string{}
	for name, c := range cases {
		actions[name] = c[0]
	}
	outcome := outcomeOf(t, actions)
	for name, c := range cases {
		if got := outcome(name, ""); got != c[1] {
			t.Errorf("%s: got %.200s", name, got)
		}
	}
}

func TestChunkedUpload(t *testing.T) {
	p := newPartner(t)
	p.HandleFunc("PUT /start", func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.Header.Get("X-Ms-Content-Length"))
		if r.Header.Get("X-Ms-Transfer-Mode") == "chunked" {
			w.Header().Set("Location", fmt.Sprintf("/chunks/%d", size))
			w.Header().Set("X-Ms-Chunk-Size", strconv.Itoa(size/3+1))
		}
	})
	p.HandleFunc("PATCH /chunks/{size}", func(w http.ResponseWriter, r *http.Request) {
		var from, to, size int
		_, _ = fmt.Sscanf(r.Header.Get("Content-Range"), "bytes %d-%d/%d", &from, &to, &size) // The answer shows what was read.
		w.Header().Set("Range", fmt.Sprintf("bytes=0-%d", to))
		fmt.Fprintf(w, `"%d-%d/%d %s"`, from, to, size, r.Header.Get("Content-Type"))
	})
	put := func(path string) string {
		return `"inputs": {"method": "PUT", "uri": "` + p.url + path + `", "body": "@triggerBody()"}` + inChunks
	}
	outcome := outcomeOf(t, map[string]string{"chunks": put("/start"), "ordinary": put("/ordinary")})
	file := strings.Repeat("0123456789", 600_000)
	wantTexts(t, "outcomes", []string{
		outcome("chunks", file, "Content-Type", "application/pdf"), outcome("chunks", `{"id":7}`, "Content-Type", "application/json"),
		outcome("ordinary", `{"id":7}`, "Content-Type", "application/json"), outcome("ordinary", "%PDF", "Content-Type", "application/pdf"),
	}, "Succeeded 4000002-5999999/6000000 application/pdf", "Succeeded 6-7/8 application/json; charset=utf-8", "Succeeded ", "Failed InvalidProtocolResponse")
	if strings.Join(p.got("/chunks/6000000", 3), "") != file {
		t.Error("the chunks do not add up to the file")
	}
	p.want("/start", "", `{"id":7}`)
	p.want("/chunks/8", `{"i`, `d":`, `7}`)
	p.want("/ordinary", `{"id":7}`, "")
}
