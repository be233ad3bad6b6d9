package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/engine"
)

// meteredWorld is a world whose clock moves a second each time that the engine reports its work.
type meteredWorld struct {
	*world
	spent  int64
	checks int
	// verdict, unless it is nil, answers Spend.
	verdict func(mayYield bool) error
}

func metered(t *testing.T, actions string) *meteredWorld {
	m := &meteredWorld{world: newWorld(t, compile(t, actions))}
	m.run = engine.New(m.workflow, "run", m)
	m.run.SetTime(start)
	return m
}

func (m *meteredWorld) Now() time.Time { return m.now }

func (m *meteredWorld) Spend(bytes int64, mayYield bool) error {
	m.spent, m.checks, m.now = m.spent+bytes, m.checks+1, m.now.Add(time.Second)
	if m.verdict == nil {
		return nil
	}
	return m.verdict(mayYield)
}

// result returns a part of an action's record, as JSON.
func (m *meteredWorld) result(action, property string) string {
	record, err := m.run.Env(nil, nil).Action(action)
	if err != nil {
		m.t.Fatal(err)
	}
	return string(value.JSON(value.Field(record, strings.Split(property, ".")...)))
}

func lines(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "%d,name %d;", i, i)
	}
	return text.String()
}

func TestInvariantPartsAreEvaluatedOnce(t *testing.T) {
	const all = `split(replace(triggerBody(),'name','Name'),';')`
	for name, actions := range map[string]string{
		"select": `"R":{"type":"Select","inputs":{"from":"@range(0,2000)","select":"@split(` + all + `[item()],',')[1]"}}`,
		"query":  `"R":{"type":"Query","inputs":{"from":"@range(0,2000)","where":"@endsWith(` + all + `[item()],'7')"}}`,
		"table":  `"R":{"type":"Table","inputs":{"from":"@range(0,2000)","format":"CSV","columns":[{"header":"h","value":"@` + all + `[item()]"}]}}`,
		"loop": `"V":{"type":"InitializeVariable","inputs":{"variables":[{"name":"i","type":"integer"}]}},
			"R":{"after":"V","type":"Foreach","foreach":"@range(0,2000)","actions":{
				"C":{"type":"Compose","inputs":"@` + all + `[variables('i')]"},"I":{"after":"C","type":"IncrementVariable","inputs":{"name":"i"}}}}`,
	} {
		m := metered(t, actions)
		m.begin(lines(2000)).finish()
		// Evaluating it for each item would take 200 MB.
		if m.run.Status() != "Succeeded" || m.spent > 4<<20 {
			t.Errorf("%s: the run %s after allocating %d bytes", name, m.run.Status(), m.spent)
		}
	}
}

func TestAKeptResultFollowsWhatItReads(t *testing.T) {
	long := func(tail string) string { return `last(split(concat(triggerBody(),` + tail + `),';'))` }
	m := metered(t, `"V":{"type":"InitializeVariable","inputs":{"variables":[{"name":"s","type":"string"}]}},
		"L":{"after":"V","type":"Foreach","foreach":["a","b"],"runtimeConfiguration":{"concurrency":{"repetitions":1}},"actions":{
			"A":{"type":"AppendToStringVariable","inputs":{"name":"s","value":"@item()"}},
			"C":{"after":"A","type":"Compose","inputs":"@toUpper(item())"},
			"S":{"after":"C","type":"Select","inputs":{"from":[1,2],"select":
				"@{`+long("variables('s')")+`} @{`+long("items('L')")+`} @{`+long("outputs('C')")+`} @{`+long("item()")+`}"}}}},
		"R":{"after":"L","type":"Compose","inputs":"@body('S')"}`)
	m.begin(lines(1000)).finish()
	if got, want := m.result("R", "outputs"), `[["a a A 1","a a A 2"],["ab b B 1","ab b B 2"]]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAQueryInALoopGivesWhatAScanWould(t *testing.T) {
	join := func(where string) *meteredWorld {
		m := metered(t, `"V":{"type":"InitializeVariable","inputs":{"variables":[{"name":"all","type":"array","value":"@triggerBody()"}]}},
			"L":{"after":"V","type":"Foreach","foreach":[0,1,2,3.0,"3",null,[1],7,7,99],"actions":{
				"A":{"type":"AppendToArrayVariable","inputs":{"name":"all","value":{"k":"@item()","n":-1}}},
				"Q":{"after":"A","type":"Query","inputs":{"from":"@variables('all')","where":"@`+where+`"}}}}`)
		var rows []value.Value
		for i := range int64(400) {
			rows = append(rows, value.Obj("k", []value.Value{i % 50, value.Text(i % 50), nil, []value.Value{i % 5}}[i%7%4], "n", i))
		}
		m.begin(rows).finish()
		return m
	}
	for _, where := range []string{
		"equals(item().k, items('L'))", "equals(items('L'), item()?['k'])", "and(equals(string(item().k), string(items('L'))), greater(item().n, 100))",
		"equals(item().k, item().n)", "equals(add(item().n, length(variables('all'))), 410)", "equals(item().absent, 1)", "equals(item().k, int(items('L')))",
	} {
		// No index serves a condition inside or().
		outcomes := func(m *meteredWorld) (all []string) {
			for _, rec := range m.records() {
				all = append(all, string(rec.Status)+value.Text(value.Field(rec.Outputs, "body")))
			}
			return all
		}
		if got, want := outcomes(join(where)), outcomes(join("or("+where+", false)")); !slices.Equal(got, want) {
			t.Errorf("%s gave\n%.2000s, and a scan\n%.2000s", where, got, want)
		}
	}
}

func TestAQueryInALoopDoesNotScan(t *testing.T) {
	m := metered(t, `"A":{"type":"Compose","inputs":"@split(triggerBody(),';')"},"L":{"after":"A","type":"Foreach","foreach":"@outputs('A')","actions":{
		"Q":{"type":"Query","inputs":{"from":"@outputs('A')","where":"@equals(toUpper(item()), toUpper(items('L')))"}}}}`)
	m.begin(lines(2000)).finish()
	// A scan for each line would take 100 MB.
	if m.run.Status() != "Succeeded" || m.spent > 4<<20 {
		t.Errorf("the run %s after allocating %d bytes", m.run.Status(), m.spent)
	}
}

const longSelect = `"type":"Select","inputs":{"from":"@range(0,3000)","select":"@length(concat(triggerBody(),item()))"}`

func TestAYieldedTaskIsDoneAgain(t *testing.T) {
	const actions = `"S":{` + longSelect + `,"trackedProperties":{"n":"@length(toUpper(concat(triggerBody(),triggerBody())))"}},
		"U":{"after":"S","type":"Until","expression":"@greater(length(toUpper(concat(triggerBody(),triggerBody()))),iterationIndexes('U'))","actions":{"C":{OK}}}`
	plain, yielding := metered(t, actions), metered(t, actions)
	yields, lastRecords := 0, -1
	yielding.verdict = func(mayYield bool) error {
		// Each task yields once.
		if records := yielding.writer.Pending(); mayYield && records != lastRecords {
			yields, lastRecords = yields+1, records
			return engine.ErrYield
		}
		return nil
	}
	plain.begin(lines(10_000)).finish()
	yielding.begin(lines(10_000)).finish()
	if yields < 2 || yielding.run.Status() != "Succeeded" || len(yielding.records()) != len(plain.records()) || yielding.result("S", "outputs") != plain.result("S", "outputs") {
		t.Errorf("after %d yields the run %s with %d records, want %d", yields, yielding.run.Status(), len(yielding.records()), len(plain.records()))
	}
}

func TestTimeLimitsStopLongWork(t *testing.T) {
	for name, actions := range map[string]string{
		"its own":   `"T":{` + longSelect + `,"limit":{"timeout":"PT3S"}}`,
		"a scope's": `"T":{"type":"Scope","limit":{"timeout":"PT3S"},"actions":{"S":{` + longSelect + `}}}`,
	} {
		m := metered(t, actions+`,"After":{"after":"T:TimedOut",OK}`)
		m.begin(lines(10_000)).finish()
		if got := m.result("T", "status") + m.result("After", "status"); got != `"TimedOut""Succeeded"` || m.checks > 5 {
			t.Errorf("%s: the statuses are %s after %d seconds", name, got, m.checks)
		}
	}
}

func TestRefusedMemoryFailsTheAction(t *testing.T) {
	for name, action := range map[string]string{
		"select": longSelect,
		"json":   `"type":"Compose","inputs":"@json(concat('[',replace(replace(triggerBody(),'name ',''),';',','),'0]'))"`,
		"xpath":  `"type":"Compose","inputs":"@xpath(xml(concat('<r>',replace(triggerBody(),';','<i/>'),'</r>')),'//i')"`,
		"table":  `"type":"Table","inputs":{"from":"@range(0,100)","format":"CSV","columns":[{"header":"h","value":"@triggerBody()"}]}`,
	} {
		m := metered(t, `"A":{`+action+`}`)
		m.verdict = func(bool) error { return errors.New("raise limits.memory") }
		m.begin(lines(30_000)).finish()
		if got := m.result("A", "error.message"); !strings.Contains(got, "raise limits.memory") {
			t.Errorf("%s: the error is %s", name, got)
		}
	}
}
