package bench_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/braidhost/braid/host/test/e2e"
)

var profiles = flag.String("profiles", "", "folder for processor profiles of the server, from BenchmarkProfile, BenchmarkRabbitMQ and BenchmarkFileCopy")

// BenchmarkProfile saves a profile of the server under each workload of BenchmarkCompare.
func BenchmarkProfile(b *testing.B) {
	if *profiles == "" {
		b.Skip("it needs -profiles")
	}
	backend := newStub(b)
	c := startBraid(newBraid(b, backend))
	for _, w := range allWorkloads(backend) {
		b.Run(w.name, func(b *testing.B) {
			w.measure(b, c)
			saveProfile(b, c.server, w.name, func() { w.measure(b, c) })
		})
	}
}

// saveProfile repeats work while the server takes a processor profile. Without -profiles it does nothing.
func saveProfile(b *testing.B, s *e2e.Server, name string, work func()) {
	if *profiles == "" {
		return
	}
	var profile string
	taken := make(chan struct{})
	go func() {
		defer close(taken)
		profile = s.API("POST", "/debug/profile/cpu?seconds=8", "").Body
	}()
	for !closed(taken) {
		work()
	}
	if err := os.WriteFile(filepath.Join(*profiles, name+".pprof"), []byte(profile), 0o600); err != nil {
		b.Fatal(err)
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
