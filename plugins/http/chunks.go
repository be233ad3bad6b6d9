package main

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/braidhost/braid/plugins/internal/web"
	"github.com/braidhost/braid/sdk"
)

const (
	// defaultChunk is the size of an upload's chunks unless the server suggests one. A larger body is always sent in chunks.
	defaultChunk = 30 << 20
	// maxChunks stops a server that gives or takes a few bytes at a time.
	maxChunks = 100_000
)

func protocolError(message string) error {
	return &sdk.Error{Code: "InvalidProtocolResponse", Message: message}
}

// transfer is sdk.Send with Azure's chunked transfer. The bytes stay in the host throughout.
func transfer(ctx context.Context, c *sdk.Call, request sdk.Request) (sdk.Response, error) {
	chunked := strings.EqualFold(c.Settings.Get("contentTransfer").Get("transferMode").Text(), "Chunked")
	if chunked && request.Method == "GET" {
		return download(ctx, request)
	}
	// A connector's chunks are between Azure and its gateway, and mean nothing to a connection.
	if chunked && c.Type == "Http" && !request.Body.IsNull() {
		return upload(ctx, request)
	}
	response, err := sdk.Send(ctx, request)
	if err != nil || response.Status != 206 || !request.Headers.Get("Range").IsNull() || request.Method != "GET" || !countsBytes(response) {
		return response, err
	}
	// Nobody asked for a part, and it must not pass for the whole. It has been decoded, so it is fetched again as bytes.
	return download(ctx, request)
}

// countsBytes tells a part of a body from a 206 that some APIs give for a page of items.
func countsBytes(response sdk.Response) bool {
	return web.HasPrefixFold(response.Headers.Get("Content-Range").Text(), "bytes")
}

// byteRange is "bytes 0-9/30". total is -1 when it is not given.
type byteRange struct{ first, last, total int64 }

// parseRange reads a Range or a Content-Range, with a space or with the equals sign of Microsoft's examples.
func parseRange(header string) (byteRange, bool) {
	numbers := strings.TrimLeft(strings.TrimPrefix(strings.ToLower(header), "bytes"), " =")
	span, whole, _ := strings.Cut(numbers, "/")
	from, to, _ := strings.Cut(span, "-")
	first, firstErr := strconv.ParseInt(from, 10, 64)
	last, lastErr := strconv.ParseInt(to, 10, 64)
	total, err := strconv.ParseInt(whole, 10, 64)
	if err != nil {
		total = -1
	}
	return byteRange{first, last, total}, firstErr == nil && lastErr == nil && first <= last
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

// withHeaders returns headers with alternating names and values in place of its own. An empty value removes one.
func withHeaders(headers sdk.Value, pairs ...string) sdk.Value {
	var list headerList
	for i := 0; i < len(pairs); i += 2 {
		list.set(pairs[i], pairs[i+1])
	}
	for name, v := range headers.Members() {
		list.set(name, v.Text())
	}
	return sdk.Object(slices.DeleteFunc(list, func(m sdk.Member) bool { return m.Value.Len() == 0 })...)
}

// download asks for one range after another until it has all from the first to the end.
func download(ctx context.Context, request sdk.Request) (sdk.Response, error) {
	request.Raw = true
	first, err := sdk.Send(ctx, request)
	if err != nil {
		return first, err
	}
	if first.Status != 206 || !countsBytes(first) {
		return joined(ctx, first, first.Body)
	}
	var pieces []sdk.Value
	start, _ := parseRange(first.Headers.Get("Content-Range").Text())
	asked, _ := parseRange(request.Headers.Get("Range").Text())
	next := start.first
	if request.Headers.Get("Range").IsNull() {
		next = 0
	}
	for part := first; ; {
		got, ok := parseRange(part.Headers.Get("Content-Range").Text())
		// A server that is still making the content gives its length only with a later chunk.
		if start.total < 0 {
			start.total = got.total
		}
		switch {
		case !ok || got.first != next || got.last-got.first+1 != int64(part.Body.Len()) || len(pieces) == maxChunks:
			return first, protocolError("a chunk is not the range that was asked for, or is not as long as its Content-Range says")
		case got.total != start.total || part.Headers.Get("ETag").Text() != first.Headers.Get("ETag").Text():
			return first, &sdk.Error{Code: "InvalidProtocolResponse", Message: "the content changed while it was being downloaded", Retryable: true}
		}
		pieces, next = append(pieces, part.Body), got.last+1
		if start.total >= 0 && next >= start.total {
			break
		}
		last := next + max(start.last-start.first, asked.last-asked.first)
		if start.total >= 0 {
			last = min(last, start.total-1)
		}
		request.Headers = withHeaders(request.Headers, "Range", "bytes="+decimal(next)+"-"+decimal(last))
		part, err = sdk.Send(ctx, request)
		if err != nil {
			return part, err
		}
		// Content of unknown length ends where a range cannot be served.
		if part.Status == 416 && start.total < 0 {
			break
		}
		if part.Status == 200 && int64(part.Body.Len()) >= next || !web.Succeeded(part) {
			return joined(ctx, part, part.Body)
		}
	}
	first.Status = 200
	first.Headers = withHeaders(first.Headers, "Content-Range", "", "Content-Length", decimal(next-start.first))
	return joined(ctx, first, pieces...)
}

// joined gives an answer the pieces for its body, decoded as any answer's is.
func joined(ctx context.Context, response sdk.Response, pieces ...sdk.Value) (sdk.Response, error) {
	if pieces[0].IsNull() {
		return response, nil
	}
	var err error
	response.Body, response.Undecodable, err = sdk.Join(ctx, response.Headers.Get("Content-Type").Text(), pieces...)
	return response, err
}

// upload announces a body, and sends it in PATCH requests to the Location that the server answers with.
//
// Azure's designer turns chunking on for every new action, and Azure still sends ordinary messages whole. So
// a small body of text, JSON or XML goes with the announcement, and a server that knows no chunks just takes it.
func upload(ctx context.Context, request sdk.Request) (sdk.Response, error) {
	body, err := sdk.Slice(ctx, request.Body, request.Headers.Get("Content-Type").Text(), 0, math.MaxInt64)
	if err != nil {
		return sdk.Response{}, err
	}
	size := int64(body.Len())
	if size == 0 {
		return sdk.Send(ctx, request)
	}
	announcement := request
	announcement.Headers = withHeaders(request.Headers, "x-ms-transfer-mode", "chunked", "x-ms-content-length", decimal(size))
	whole := size <= defaultChunk && isMessage(request.Body)
	if !whole {
		announcement.Body = sdk.Value{}
	}
	response, err := sdk.Send(ctx, announcement)
	location := response.Headers.Get("Location").Text()
	invited := location != "" && (!whole || !response.Headers.Get("x-ms-chunk-size").IsNull() || response.Status == 200 && response.Body.IsNull())
	switch {
	case err != nil || !web.Succeeded(response) || whole && !invited:
		return response, err
	case !invited:
		return response, protocolError("the server gave no Location to upload chunks to; if it takes a body whole, remove contentTransfer from the action")
	}
	return sendChunks(ctx, web.Follow(request, web.Resolve(request.Follow, location)), body, response)
}

// isMessage tells text, JSON, XML and forms from a file.
func isMessage(body sdk.Value) bool {
	media := web.MediaType(cmp.Or(body.ContentType(), body.Get("$content-type").Text()))
	return media == "" || strings.HasSuffix(media, "xml") || strings.HasSuffix(media, "json") || strings.Contains(media, "form")
}

// sendChunks goes on after each answer from the first byte that the server says it lacks.
func sendChunks(ctx context.Context, patch sdk.Request, body sdk.Value, response sdk.Response) (sdk.Response, error) {
	patch.Method = "PATCH"
	size, chunk := int64(body.Len()), int64(defaultChunk)
	for sent, count := int64(0), 0; sent < size; count++ {
		if suggested, _ := response.Headers.Get("x-ms-chunk-size").Int(); suggested > 0 {
			chunk = suggested
		}
		end := sent + min(chunk, size-sent)
		var err error
		patch.Body, err = sdk.Slice(ctx, body, "", sent, end-sent)
		if err != nil {
			return response, err
		}
		patch.Headers = withHeaders(patch.Headers, "Content-Range", "bytes "+decimal(sent)+"-"+decimal(end-1)+"/"+decimal(size))
		response, err = sdk.Send(ctx, patch)
		if err != nil || !web.Succeeded(response) {
			return response, err
		}
		received := end
		if header := response.Headers.Get("Range").Text(); header != "" {
			confirmed, _ := parseRange(header)
			received = confirmed.last + 1
		}
		if received <= sent || received > end || count == maxChunks {
			return response, protocolError("the Range in the server's answer does not confirm the chunk that was sent")
		}
		sent = received
	}
	return response, nil
}
