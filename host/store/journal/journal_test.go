package journal

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/braidhost/braid/host/data/secret"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
	"github.com/braidhost/braid/host/test/testkit"
)

// The actions of workflow, by position.
const (
	open = iota
	secure
	inner
)

var (
	key, _   = secret.Parse(strings.Repeat("ab", 32))
	now      = time.UnixMicro(1_900_000_000_000_001).UTC()
	loop     = &definition.Action{}
	workflow = &definition.Workflow{Triggers: []*definition.Trigger{{}}, Actions: []*definition.Action{
		open: loop, secure: {Step: definition.Step{Secrecy: definition.Secrecy{Inputs: true, Outputs: true}}}, inner: {Loop: loop},
	}}
)

func readAll(t testing.TB, r *Reader, rows []Row) (records []engine.Record) {
	t.Helper()
	for _, row := range rows {
		more, err := r.Records(row, nil)
		if err != nil {
			t.Fatal(err)
		}
		records = append(records, more...)
	}
	return records
}

func sampleRecords() []engine.Record {
	return []engine.Record{
		{Kind: engine.Began, Time: now, Outputs: value.Obj("a", []value.Value{nil, true, false, int64(-7), 1e300, 0.1, value.Number("1.10"), ""}),
			Origin: &engine.Origin{Caller: engine.ParentRun, ClientTrackingID: "c", Traceparent: "t", Tracestate: "s", History: "h", Parent: "p", Depth: 3, Handling: true,
				Reply: engine.Address{Action: 1, Path: engine.Path{2}, Attempt: 3}}},
		{Kind: engine.Paused, Flags: engine.Resent, Action: inner, Path: engine.Path{300}, Time: now.Add(-time.Second), Status: definition.Failed, Code: "429",
			Error: &engine.Fault{Code: "c", Message: "m"}, Inputs: testkit.Must(value.DecodeBody("application/x-www-form-urlencoded", []byte("a=%00"))),
			Outputs: decimal.RequireFromString("1.500"), Tracked: "t", N: 2, Due: now, Deadline: now, State: []byte("s"), Logs: []engine.Log{{Time: now, Level: "INFO", Message: "m"}}},
		{Kind: engine.IterationEnded, Path: engine.Path{7}, Time: now, Status: definition.Failed},
	}
}

func write(records []engine.Record) []Row {
	w := NewWriter(workflow, key)
	for i := range records {
		w.Append(&records[i])
	}
	return w.Take()
}

func TestEveryFieldComesBack(t *testing.T) {
	rows := write(sampleRecords())
	if got := readAll(t, NewReader(key, nil), rows); !reflect.DeepEqual(got, sampleRecords()) {
		t.Errorf("got  %+v\nwant %+v", got, sampleRecords())
	}
	outline, err := ParseOutline(rows[0].Outline)
	want := Outline{Top: true, Spans: []Span{{First: engine.Path{7}, Last: engine.Path{300}, Ended: 1, Failed: []engine.Path{{7}}}}}
	if err != nil || !reflect.DeepEqual(outline, want) {
		t.Errorf("the outline is %+v, %v", outline, err)
	}
}

// pool makes values that share storage in all the ways that a run's do.
type pool struct {
	*rand.Rand
	values []value.Value
	items  []value.Value
	text   strings.Builder
	table  *value.Object
}

func (p *pool) next() value.Value {
	earlier := func() value.Value { return p.values[len(p.values)-1-p.IntN(min(len(p.values), 30))] }
	var v value.Value
	switch p.IntN(13) {
	case 7, 8, 9:
		if o, ok := earlier().(*value.Object); ok && p.IntN(4) == 0 {
			p.table = o
		}
		for range p.IntN(30) {
			p.table = p.table.With(value.Member{Key: fmt.Sprint(p.IntN(150)), Value: p.Int64()})
		}
		v = p.table
	case 0:
		p.items = append(p.items, fmt.Sprint(p.Uint64(), p.Uint64()))
		v = slices.Clip(p.items)
	case 1:
		fmt.Fprint(&p.text, p.Uint64(), p.Uint64())
		v = p.text.String()
	case 2:
		v = p.items[:p.IntN(len(p.items)+1)]
	case 3:
		v = p.text.String()[:p.IntN(p.text.Len()+1)]
	case 4:
		v = value.Obj("a", earlier(), "b", strings.Repeat("b", p.IntN(400)))
	case 6:
		text, _ := earlier().(string)
		if text == "" {
			text = strings.Repeat(fmt.Sprint(p.Uint64()), longString/16)
		}
		v = text[p.IntN(min(len(text), 99)):]
	case 5:
		items, _ := earlier().([]value.Value)
		if len(items) == 0 {
			items = slices.Repeat([]value.Value{fmt.Sprint(p.Uint64()), p.Int64()}, 2*longArray)
		}
		v = items[p.IntN(min(len(items), 9)):]
	default:
		v = earlier()
	}
	p.values = append(p.values, v)
	return v
}

func TestSharedValuesReadBackInAnyOrder(t *testing.T) {
	for seed := range uint64(20) {
		p := &pool{Rand: rand.New(rand.NewPCG(seed, 0)), values: []value.Value{"x"}, items: []value.Value{}}
		w := NewWriter(workflow, key)
		var rows []Row
		var want [][]engine.Record
		for range 100 {
			var records []engine.Record
			for range 1 + p.IntN(5) {
				rec := engine.Record{Kind: engine.Started, Action: p.IntN(2), Inputs: p.next()}
				w.Append(&rec)
				records = append(records, rec)
			}
			rows, want = append(rows, w.Take()...), append(want, records)
			if p.IntN(20) == 0 { // a restart, after which the run holds the values that it read
				r := NewReader(key, nil)
				for _, rec := range readAll(t, r, rows) {
					p.values = append(p.values, rec.Inputs)
				}
				w = r.Writer(workflow, len(rows))
			}
		}
		fetch := func(seq int) (Row, error) { return rows[seq], nil }
		full, public := NewReader(key, fetch), NewReader(nil, fetch)
		for _, seq := range p.Perm(len(rows)) {
			shown := readAll(t, public, rows[seq:seq+1])
			for i, got := range readAll(t, full, rows[seq:seq+1]) {
				inputs := want[seq][i].Inputs
				if !value.Equal(got.Inputs, inputs) {
					t.Fatalf("seed %d, row %d: got %v, want %v", seed, seq, got.Inputs, inputs)
				}
				if got.Action == secure {
					inputs = nil
				}
				if !value.Equal(shown[i].Inputs, inputs) || shown[i].Flags.Has(engine.InputsHidden) != (got.Action == secure) {
					t.Fatalf("seed %d, row %d: history shows %+v, want %v", seed, seq, shown[i], inputs)
				}
			}
		}
	}
}

func TestLargeValueIsStoredOnceAcrossARestart(t *testing.T) {
	rows := write([]engine.Record{{Kind: engine.Began, Outputs: value.Obj("body", strings.Repeat("x", 1<<20))}})
	r := NewReader(key, nil)
	body := value.Field(readAll(t, r, rows)[0].Outputs, "body")
	w := r.Writer(workflow, len(rows))
	w.Append(&engine.Record{Kind: engine.Started, Inputs: value.Obj("sent", body)})
	if size := len(w.Take()[0].Data); size > 100 {
		t.Errorf("using the value again took %d bytes", size)
	}
}

func TestTheOrdersOfABatchAreSharedUpToALimit(t *testing.T) {
	markup, namespace := []byte("<o>"+strings.Repeat("x", 300)+"</o>"), &value.Insertions{{At: 2, Text: ` xmlns="u"`}}
	orders := make([]value.Value, maxRemembered+1)
	for i := range orders {
		orders[i] = value.Spliced("application/xml", markup, namespace)
	}
	rows := write([]engine.Record{{Kind: engine.Started, Inputs: orders}, {Kind: engine.Started, Inputs: orders[0], Outputs: orders[maxRemembered]}})
	if size := len(rows[1].Data); size < len(markup) || size > 2*len(markup) {
		t.Errorf("using a shared order and a copied one took %d bytes", size)
	}
	used := readAll(t, NewReader(key, fetchFrom(rows)), rows[1:])[0]
	if want := `<o xmlns="u"` + string(markup[2:]); value.Text(used.Inputs) != want || value.Text(used.Outputs) != want {
		t.Errorf("they read back as %.40s and %.40s", value.Text(used.Inputs), value.Text(used.Outputs))
	}
}

func TestValueUsedUpFromTheFrontIsStoredOnce(t *testing.T) {
	queue := slices.Repeat([]value.Value{strings.Repeat("x", 100)}, 1000)
	text := strings.Repeat("x", 100_000)
	var records []engine.Record
	for i := range 900 {
		records = append(records, engine.Record{Kind: engine.Started, Inputs: queue[i:], Outputs: text[i:]})
	}
	rows := write(records)
	if got := readAll(t, NewReader(key, nil), rows)[899]; len(rows) > 1 || !value.Equal(got.Inputs, queue[899:]) || got.Outputs != text[899:] {
		t.Errorf("it took %d rows, and the last values are %.5v and %.50v", len(rows), got.Inputs, got.Outputs)
	}
}

func TestAGrowingObjectIsStoredOnceAcrossARestart(t *testing.T) {
	const steps = 4000
	var table *value.Object
	var rows []Row
	w, size := NewWriter(workflow, key), 0
	for i := range steps {
		table = table.With(value.Member{Key: fmt.Sprint("key", i%(steps/2)), Value: int64(i)})
		w.Append(&engine.Record{Kind: engine.Started, Inputs: table, Outputs: value.Obj("body", table)})
		if i%100 == 99 {
			rows = append(rows, w.Take()...)
			size += len(rows[len(rows)-1].Data)
			r := NewReader(key, nil)
			read := readAll(t, r, rows)[i].Inputs.(*value.Object)
			if string(value.JSON(read)) != string(value.JSON(table)) {
				t.Fatalf("step %d reads back as %.200s", i, value.JSON(read))
			}
			table, w = read, r.Writer(workflow, len(rows))
		}
	}
	if size > 100*steps {
		t.Errorf("a step took %d bytes", size/steps)
	}
}

func FuzzRecords(f *testing.F) {
	big := value.Obj("a", strings.Repeat("a", 300))
	f.Add(write(sampleRecords())[0].Data)
	f.Add(write([]engine.Record{{Kind: engine.Started, Inputs: []value.Value{big, big}}})[0].Data)
	f.Fuzz(func(t *testing.T, data []byte) {
		records, err := NewReader(nil, nil).Records(Row{Data: data}, nil)
		if err != nil && records != nil {
			t.Error("a damaged row gave records")
		}
		_, _ = ParseOutline(data)
		_, _ = Unmarshal(data, nil)
	})
}

// A search decodes every record whose Bytes hold its text, and nearly all have a status.
func TestAHeadsBytesLeaveOutTheStatus(t *testing.T) {
	w := NewWriter(nil, key)
	w.Append(&engine.Record{Kind: engine.Finished, Status: definition.Succeeded, Outputs: "order"})
	var got string
	if err := NewReader(nil, nil).Scan(w.Take()[0], func(head *Head) { got = string(head.Bytes) }); err != nil || got != string(Marshal("order")) {
		t.Errorf("got %q, %v", got, err)
	}
}
