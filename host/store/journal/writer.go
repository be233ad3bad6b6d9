package journal

import (
	"encoding/binary"
	"time"

	"github.com/braidhost/braid/host/data/secret"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/engine"
)

// Writer encodes one run's records. It is not safe for concurrent use.
type Writer struct {
	workflow     *definition.Workflow
	key          *secret.Key
	table        table
	data, sealed encoder
	outline      Outline
	lastTime     int64
	rows         []Row
	// closed is the size of rows.
	closed int
	// expect is a guess at the next row's size.
	expect int
}

// NewWriter returns a writer for a new run.
func NewWriter(workflow *definition.Workflow, key *secret.Key) *Writer {
	w := &Writer{workflow: workflow, key: key, expect: 2048}
	w.table.versioning = true
	w.data.table, w.sealed.table, w.sealed.sealed = &w.table, &w.table, true
	return w
}

// Seq returns the number of the row that the next record goes into.
func (w *Writer) Seq() int { return w.data.seq }

// Pending returns the size of what Take would return.
func (w *Writer) Pending() int { return w.closed + len(w.data.buf) + len(w.sealed.buf) }

// Take closes the current row and returns the rows made since the last call.
func (w *Writer) Take() []Row {
	if len(w.data.buf) > 0 {
		w.closeRow()
	}
	rows := w.rows
	w.rows, w.closed = nil, 0
	return rows
}

func (w *Writer) closeRow() {
	row := Row{Seq: w.data.seq, Outline: w.outline.encode(), Data: w.data.buf, Referred: w.table.referred}
	w.table.referred = nil
	if len(w.sealed.buf) > 0 {
		row.Sealed = w.key.Seal(w.sealed.buf)
	}
	w.rows = append(w.rows, row)
	w.closed += len(row.Data) + len(row.Sealed)
	w.table.age(len(row.Data)+len(row.Sealed), row.Seq+1)
	w.expect = max(1024, min(len(row.Data), rowSize)*9/8)
	w.data.buf, w.sealed.buf, w.outline, w.lastTime = nil, nil, Outline{}, 0
	w.data.remembered, w.sealed.remembered = 0, 0
	w.data.seq++
	w.sealed.seq++
}

// Append encodes a record: its length, a header that tells it from others, and then its fields.
func (w *Writer) Append(rec *engine.Record) {
	e := &w.data
	if e.buf == nil {
		e.buf = make([]byte, 0, w.expect)
	}
	shown, seal := w.shown(rec)
	start, at := len(e.buf), rec.Time.UnixMicro()
	e.buf = append(e.buf, 0, 0, 0, 0, byte(shown.Kind), byte(shown.Flags))
	e.uint(shown.Action)
	e.ints(shown.Path)
	e.int(at - w.lastTime)
	w.lastTime = at

	fields := w.fields(&shown)
	if seal {
		fields |= hasSealed
	}
	e.uint(fields)
	e.fields(&shown, fields)
	if seal {
		e.uint(len(w.sealed.buf))
		w.sealed.value(rec.Inputs)
		w.sealed.value(rec.Outputs)
		w.sealed.text(asString(rec.State))
	}
	binary.LittleEndian.PutUint32(e.buf[start:], uint32(len(e.buf)-start-4))
	w.outline.add(w.workflow, rec)
	if len(e.buf)+len(w.sealed.buf) >= rowSize || w.table.spared >= maxSpared {
		w.closeRow()
	}
}

// shown returns a record as history may show it, and whether that leaves anything out.
// A plugin's state is always left out: it may hold a signed URL.
func (w *Writer) shown(rec *engine.Record) (shown engine.Record, partial bool) {
	shown, partial = *rec, len(rec.State) > 0
	var step *definition.Step
	switch {
	case rec.Kind.OfAction():
		step = &w.workflow.Actions[rec.Action].Step
	case rec.Kind == engine.Began:
		step = &w.workflow.Triggers[rec.Action].Step
	default:
		return shown, false
	}
	switch {
	case rec.Inputs == nil:
	case step.Secrecy.Inputs:
		shown.Inputs, partial = nil, true
		shown.Flags |= engine.InputsHidden
	default:
		mask := engine.InputMask(step, rec.Inputs)
		shown.Inputs, partial = value.Mask(rec.Inputs, mask), partial || len(mask) > 0
	}
	switch {
	case rec.Outputs == nil:
	case step.Secrecy.Outputs:
		shown.Outputs, partial = nil, true
		shown.Flags |= engine.OutputsHidden
	default:
		mask := engine.OutputMask(step, rec.Outputs)
		shown.Outputs, partial = value.Mask(rec.Outputs, mask), partial || len(mask) > 0
	}
	return shown, partial
}

func (w *Writer) fields(rec *engine.Record) int {
	composed := rec.Kind == engine.Ended && rec.Outputs != nil && rec.Inputs != nil && isPlainCompose(w.workflow.Actions[rec.Action])
	return bit(hasStatus, rec.Status != "") | bit(hasCode, rec.Code != "") | bit(hasInputs, rec.Inputs != nil) |
		bit(hasOutputs, rec.Outputs != nil && !composed) | bit(outputsAreInputs, composed) | bit(hasN, rec.N != 0) |
		bit(hasError, rec.Error != nil) | bit(hasDue, !rec.Due.IsZero()) | bit(hasDeadline, !rec.Deadline.IsZero()) |
		bit(hasTracked, rec.Tracked != nil) | bit(hasLogs, len(rec.Logs) > 0) | bit(hasOrigin, rec.Origin != nil) |
		bit(hasTracestate, rec.Origin != nil && rec.Origin.Tracestate != "")
}

func isPlainCompose(a *definition.Action) bool {
	return a.Type == definition.Compose && a.Static == nil
}

func bit(flag int, set bool) int {
	if set {
		return flag
	}
	return 0
}

func (e *encoder) time(t time.Time) { e.int(t.UnixMicro()) }

func (e *encoder) fields(rec *engine.Record, fields int) {
	if fields&hasStatus != 0 {
		e.text(string(rec.Status))
	}
	if fields&hasCode != 0 {
		e.text(rec.Code)
	}
	if fields&hasInputs != 0 {
		e.value(rec.Inputs)
	}
	if fields&hasOutputs != 0 {
		e.value(rec.Outputs)
	}
	if fields&hasN != 0 {
		e.uint(rec.N)
	}
	if fields&hasError != 0 {
		e.text(rec.Error.Code)
		e.text(rec.Error.Message)
	}
	if fields&hasDue != 0 {
		e.time(rec.Due)
	}
	if fields&hasDeadline != 0 {
		e.time(rec.Deadline)
	}
	if fields&hasTracked != 0 {
		e.value(rec.Tracked)
	}
	if fields&hasLogs != 0 {
		e.uint(len(rec.Logs))
		for _, line := range rec.Logs {
			e.time(line.Time)
			e.text(line.Level)
			e.text(line.Message)
		}
	}
	if o := rec.Origin; fields&hasOrigin != 0 {
		e.byte(byte(o.Caller))
		for _, s := range []string{o.ClientTrackingID, o.Traceparent, o.History, o.Parent} {
			e.text(s)
		}
		e.uint(o.Reply.Action)
		e.ints(o.Reply.Path)
		e.uint(o.Reply.Attempt)
		e.uint(o.Depth<<1 | bit(1, o.Handling))
		if fields&hasTracestate != 0 {
			e.text(o.Tracestate)
		}
	}
}
