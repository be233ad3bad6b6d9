package runner_test

import (
	"fmt"
	"testing"
	"time"
)

func TestCallsThatBeganTogetherWaitOnlyAMomentForEachOther(t *testing.T) {
	for _, c := range []struct{ second, third, want string }{
		{"11ms", "1h", "12ms"},
		{"1h", "1h", "12ms"},
		{"10500us", "11ms", "11ms"},
	} {
		t.Run(fmt.Sprint(c.second, " and ", c.third), func(t *testing.T) {
			branches := flow(manual, chain("a", call("10ms", "a"), respond("ok")), chain("b", call(c.second, "b")), chain("c", call(c.third, "c")))
			simulate(t, files{"w": branches}, func(w *world) {
				began := time.Now()
				_, err := w.ask("w", "0")
				w.wantError(err, nil)
				w.want(time.Since(began), c.want)
				w.pass(2 * time.Hour)
				w.wantIdle()
			})
		})
	}
}
