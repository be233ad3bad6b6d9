package engine

import (
	"errors"
	"fmt"
	"html"
	"strings"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/lang/expr"
)

// grid is a table's contents. Rows are made one at a time, as they are written.
type grid struct {
	headers []value.Value
	rows    int
	cell    func(row, column int) value.Value
}

// tableFormat holds the text around and between cells.
type tableFormat struct {
	empty, open, afterHead, close string
	rowOpen, between, rowClose    string
	headOpen, headClose           string
	cellOpen, cellClose           string
	escape                        func(string) string
}

var (
	// encoding/csv is no use here: it also quotes a leading space and rewrites line breaks inside fields.
	rawCSVFormat = tableFormat{between: ",", rowClose: "\r\n", escape: quoteCSV}
	csvFormat    = tableFormat{between: ",", rowClose: "\r\n", escape: func(s string) string { return quoteCSV(defuseFormula(s)) }}
	htmlFormat   = tableFormat{
		empty: "<table><tbody></tbody></table>", open: "<table><thead>", afterHead: "</thead><tbody>", close: "</tbody></table>",
		rowOpen: "<tr>", rowClose: "</tr>", headOpen: "<th>", headClose: "</th>", cellOpen: "<td>", cellClose: "</td>", escape: escapeHTML,
	}
)

func quoteCSV(s string) string {
	if !strings.ContainsAny(s, "\",\r\n") {
		return s
	}
	return `"` + strings.ReplaceAll(s, `"`, `""`) + `"`
}

func escapeHTML(s string) string { return strings.ReplaceAll(html.EscapeString(s), "&#34;", "&quot;") }

func table(a *definition.Action, e *env, from []value.Value, formatName string) (value.Value, error) {
	format := &csvFormat
	if a.Options.Has(definition.RawCells) {
		format = &rawCSVFormat
	}
	if strings.EqualFold(formatName, "HTML") {
		format = &htmlFormat
	} else if !strings.EqualFold(formatName, "CSV") {
		return nil, errors.New("'format' must be CSV or HTML")
	}
	columns := func(from []value.Value) (grid, error) { return automaticColumns(from, e.Work()) }
	if a.Each != nil {
		columns = func(from []value.Value) (grid, error) { return givenColumns(a, e, from) }
	}
	g, err := columns(from)
	if err != nil {
		return nil, err
	}
	return format.write(g, &e.run.work)
}

// automaticColumns makes a column of every key of every row, in the order first seen.
func automaticColumns(from []value.Value, work *expr.Work) (grid, error) {
	keys, rows := value.NewObject(0), make([]*value.Object, len(from))
	g := grid{rows: len(from)}
	for i, item := range from {
		var ok bool
		rows[i], ok = value.AsObject(item)
		if !ok {
			return g, fmt.Errorf("item %d of 'from' is of type '%s'; give 'columns' unless every item is an object", i, value.TypeName(item))
		}
		if err := work.Spend(value.UnpackedBytes(item)); err != nil {
			return g, err
		}
		for key := range rows[i].Keys {
			keys.Set(key, nil)
		}
	}
	for key := range keys.All() {
		g.headers = append(g.headers, key)
	}
	var current *value.Object
	g.cell = func(row, column int) value.Value {
		if column == 0 {
			current = value.Unpacked(rows[row]).(*value.Object)
		}
		v, _ := current.Exact(keys.Members()[column].Key)
		return v
	}
	return g, nil
}

func givenColumns(a *definition.Action, e *env, from []value.Value) (grid, error) {
	rows, err := mapItems(a.Each, e, from)
	if err != nil {
		return grid{}, err
	}
	// Without a row to evaluate the columns on, the headers are taken as written.
	first := value.Field(a.Raw, "inputs", "columns")
	if len(rows) > 0 {
		first = rows[0]
	}
	g := grid{rows: len(rows)}
	columns, _ := first.([]value.Value)
	for _, column := range columns {
		g.headers = append(g.headers, value.Field(column, "header"))
	}
	g.cell = func(row, column int) value.Value {
		if cells, _ := rows[row].([]value.Value); column < len(cells) {
			return value.Field(cells[column], "value")
		}
		return nil
	}
	return g, nil
}

func (f *tableFormat) write(g grid, work *expr.Work) (value.Value, error) {
	if len(g.headers) == 0 {
		return f.empty, nil
	}
	var b strings.Builder
	writeRow := func(before, after string, cell func(column int) value.Value) {
		b.WriteString(f.rowOpen)
		for column := range g.headers {
			if column > 0 {
				b.WriteString(f.between)
			}
			b.WriteString(before)
			b.WriteString(f.escape(value.Text(cell(column))))
			b.WriteString(after)
		}
		b.WriteString(f.rowClose)
	}
	b.WriteString(f.open)
	writeRow(f.headOpen, f.headClose, func(column int) value.Value { return g.headers[column] })
	b.WriteString(f.afterHead)
	for row := range g.rows {
		before := b.Cap()
		writeRow(f.cellOpen, f.cellClose, func(column int) value.Value { return g.cell(row, column) })
		if b.Len() > maxText {
			return nil, fmt.Errorf("the table would pass the limit of %d MB", maxText>>20)
		}
		// Each growth of the buffer announces the next.
		if err := work.Spend(int64(5*(b.Cap()-before) + len(g.headers))); err != nil {
			return nil, err
		}
	}
	b.WriteString(f.close)
	return b.String(), nil
}
