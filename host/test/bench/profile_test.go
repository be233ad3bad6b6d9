package bench_test

import (
	"flag"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

var profiles = flag.String("profiles", "", "folder for BenchmarkProfile's processor profiles")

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
			var profile string
			var taking sync.WaitGroup
			taken := make(chan struct{})
			taking.Go(func() {
				defer close(taken)
				profile = c.server.API("POST", "/debug/profile/cpu?seconds=8", "").Body
			})
			for !closed(taken) {
				w.measure(b, c)
			}
			taking.Wait()
			if err := os.WriteFile(filepath.Join(*profiles, w.name+".pprof"), []byte(profile), 0o600); err != nil {
				b.Fatal(err)
			}
		})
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
