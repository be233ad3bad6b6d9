package bench_test

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/braidhost/braid/host/test/e2e"
	"github.com/braidhost/braid/host/test/testkit"
)

var (
	copyMB      = flag.Int64("copy-mb", 1024, "the size of the file that BenchmarkFileCopy copies")
	folderFiles = flag.Int("folder", 100_000, "how many files BenchmarkFolderPoll has in its folder")
)

func fileStep(connection, operation, parameters string) string {
	return fmt.Sprintf(`"type": "ServiceProvider", "inputs": {"parameters": %s, "serviceProviderConfiguration":
		{"connectionName": %q, "operationId": %q, "serviceProviderId": "/serviceProviders/FileSystem"}}`, parameters, connection, operation)
}

// copySynced writes a file as Braid does, so that it is on the disk afterwards.
func copySynced(b *testing.B, to string, from io.Reader) time.Duration {
	start := time.Now()
	file := testkit.Must(os.Create(to))
	defer file.Close()
	testkit.Must(io.Copy(file, from))
	if err := file.Sync(); err != nil {
		b.Fatal(err)
	}
	return time.Since(start)
}

// BenchmarkFileCopy reads a file on one connection and writes it on another, beside a direct copy.
func BenchmarkFileCopy(b *testing.B) {
	from, to := b.TempDir(), b.TempDir()
	source := filepath.Join(from, "a.bin")
	copySynced(b, source, io.LimitReader(rand.NewChaCha8([32]byte{}), *copyMB<<20))
	s := e2e.Serve(b, e2e.Files{
		"braid.yaml": fmt.Sprintf("connections: {from: %q, to: %q}", "file:"+from, "file:"+to),
		"copy.json": `{"triggers": {"T": {"type": "Request"}}, "actions": {"Get": {` + fileStep("from", "getFileContentV2", `{"filePath": "a.bin"}`) + `},
			"Put": {` + fileStep("to", "createFile", `{"filePath": "a.bin", "body": "@body('Get')"}`) + `, "runAfter": {"Get": ["Succeeded"]}},
			"Done": {"type": "Response", "inputs": {}, "runAfter": {"Put": ["Succeeded"]}}}}`,
	})
	var direct, braid []time.Duration
	for range 3 {
		file := testkit.Must(os.Open(source))
		direct = append(direct, copySynced(b, filepath.Join(to, "direct.bin"), file))
		file.Close()
		start := time.Now()
		e2e.Post(b, s.URL("copy"), "{}").Want(http.StatusOK)
		braid = append(braid, time.Since(start))
	}
	seconds := func(d time.Duration) float64 { return d.Seconds() }
	report(b, median(direct, seconds)/median(braid, seconds), "of-direct", median(braid, seconds), "s", float64(megabytes(s.Process.Process.Pid, "VmHWM")), "peak-MB")
	saveProfile(b, s, "copy", func() { e2e.Post(b, s.URL("copy"), "{}").Want(http.StatusOK) })
}

// BenchmarkFolderPoll times a poll of a large folder in which nothing is new.
func BenchmarkFolderPoll(b *testing.B) {
	dir := b.TempDir()
	for i := range *folderFiles {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint("order-", i, ".xml")), nil, 0o644); err != nil {
			b.Fatal(err)
		}
	}
	s := e2e.Serve(b, e2e.Files{"braid.yaml": "connections: {azureblob: file:" + dir + "}", "watch.json": `{"actions": {}, "triggers": {"T": {
		"type": "ApiConnection", "recurrence": {"frequency": "Day", "interval": 1}, "inputs": {"host": {"connection": {"referenceName": "azureblob"}},
		"method": "get", "path": "/datasets/default/triggers/batch/onupdatedfile", "queries": {"folderId": "/"}}}}}`})
	var polls []time.Duration
	for range 5 {
		start := time.Now()
		s.API("POST", "/workflows/watch/triggers/T/run", "")
		polls = append(polls, time.Since(start))
	}
	report(b, median(polls, time.Duration.Seconds), "s/poll", float64(megabytes(s.Process.Process.Pid, "VmHWM")), "peak-MB")
}
