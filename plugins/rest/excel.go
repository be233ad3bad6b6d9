package main

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/braidhost/braid/sdk"
)

const (
	excelTable    = "/drives/{drive}/files/{{file}}/tables/{table}/items"
	excelWorkbook = "/drives/{drive}/items/{{file}}/workbook"
)

// excel has no operation to delete a row. Graph deletes by position, so in a parallel loop it would take the wrong rows.
var excel = service{
	names: "excelonlinebusiness", title: "Excel Online (Business)", hosts: graphHosts, example: withSignIn("https://graph.microsoft.com"),
	rows: []row{
		{ids: "GetItems", title: "List the rows of a table", forms: "GET " + excelTable, takes: "$filter $orderby $top $skip $select dateTimeFormat", do: listSheetRows},
		{ids: "GetItem", title: "Get a row", forms: "GET " + excelTable + "/{{id}}", takes: "idColumn dateTimeFormat", do: func(x *call) sdk.Value {
			_, found := openSheet(x).find()
			return found
		}},
		{ids: "PatchItem", title: "Update a row", forms: "PATCH " + excelTable + "/{{id}}", body: "item", takes: "idColumn dateTimeFormat", do: updateSheetRow},
		{
			ids: "AddRowV2 AddRow", title: "Add a row", body: "item", do: addSheetRow,
			forms: "POST /codeless/v1.2" + excelWorkbook + "/tables/{table}/rows|POST /codeless/v1.1" + excelWorkbook + "/tables/{table}/rows|POST " + excelTable,
		},
		{ids: "GetTables", title: "Get tables", forms: "GET /codeless/v1.0" + excelWorkbook + "/tables", do: func(x *call) sdk.Value { return x.get(workbookOf(x) + "/tables") }},
		{ids: "GetAllWorksheets", title: "Get worksheets", forms: "GET /codeless/v1.0" + excelWorkbook + "/worksheets", do: func(x *call) sdk.Value {
			return x.get(workbookOf(x) + "/worksheets")
		}},
		{ids: "CreateWorksheet", title: "Create a worksheet", forms: "POST /codeless/v1.0" + excelWorkbook + "/worksheets", do: func(x *call) sdk.Value {
			return x.send("POST "+workbookOf(x)+"/worksheets/add", x.body)
		}},
	},
}

// workbookOf takes the file as an id, as the OneDrive connector's "DRIVE.ID", or as a path.
func workbookOf(x *call) string {
	drive, file := x.expand("/v1.0/drives/{drive}"), x.text("file")
	if x.text("drive") == "me" {
		drive = "/v1.0/me/drive"
	}
	if strings.HasPrefix(file, "b!") {
		_, file, _ = strings.Cut(file, ".")
	}
	if strings.ContainsAny(file, "/.") {
		return drive + "/root:/" + x.segments("file", file) + ":/workbook"
	}
	return drive + "/items/" + x.segment("file", file) + "/workbook"
}

// sheet is a table in a workbook, with the connector's names for its columns.
type sheet struct {
	*call
	path    string
	columns []string
}

// columnName spells a column as the connector does, which encodes the signs that OData gives a meaning.
var columnName = strings.NewReplacer(".", "_x002e_", "@", "_x0040_", ":", "_x003a_", "#", "_x0023_").Replace

func openSheet(x *call) sheet {
	s := sheet{call: x, path: workbookOf(x) + x.expand("/tables/{table}")}
	for c := range x.get(s.path + "/columns?$select=name").Get("value").Items() {
		s.columns = append(s.columns, columnName(c.Get("name").Text()))
	}
	return s
}

// column gives a column's name in a row, and its position.
func (s sheet) column(name string) (string, int) {
	at := slices.IndexFunc(s.columns, func(own string) bool { return strings.EqualFold(own, columnName(name)) })
	if at < 0 {
		s.refuse("the table has no column %q; it has %s", name, strings.Join(s.columns, ", "))
		return name, 0
	}
	return s.columns[at], at
}

func (s sheet) rows() (rows []sdk.Value) {
	selection := "values"
	if strings.EqualFold(s.text("dateTimeFormat"), "ISO 8601") {
		selection += ",numberFormat"
	}
	body := s.get(s.path + "/dataBodyRange?$select=" + selection)
	formats := slices.Collect(body.Get("numberFormat").Items())
	for cells := range body.Get("values").Items() {
		var format sdk.Value
		if len(rows) < len(formats) {
			format = formats[len(rows)]
		}
		rows = append(rows, s.row(cells, slices.Collect(format.Items())))
	}
	return rows
}

// row gives every cell as text, as the connector does. A number whose format shows a date is written as one.
func (s sheet) row(cells sdk.Value, formats []sdk.Value) sdk.Value {
	var members []sdk.Member
	for cell := range cells.Items() {
		at, text := len(members), cell.Text()
		if days, err := strconv.ParseFloat(text, 64); err == nil && cell.Kind() == sdk.NumberKind && at < len(formats) && showsDate(formats[at].Text()) {
			const unixEpoch, daySeconds = 25569, 86400
			text = time.UnixMilli(int64(math.Round((days - unixEpoch) * daySeconds * 1000))).UTC().Format("2006-01-02T15:04:05.000Z")
		}
		if at < len(s.columns) {
			members = append(members, sdk.M(s.columns[at], sdk.String(text)))
		}
	}
	return sdk.Object(members...)
}

// showsDate looks for a day or a year in a number format, outside its quotes, brackets and escapes.
func showsDate(format string) bool {
	for i := 0; i < len(format); i++ {
		switch format[i] {
		case '"':
			i += 1 + strings.IndexByte(format[i+1:], '"')
		case '[':
			i += 1 + strings.IndexByte(format[i+1:], ']')
		case '\\', '_', '*':
			i++
		case 'd', 'y', 'D', 'Y':
			return true
		}
	}
	return false
}

// find returns the first row that has the step's key, and its position.
func (s sheet) find() (int, sdk.Value) {
	key, _ := s.column(s.text("idColumn"))
	for at, r := range s.rows() {
		if r.Get(key).Text() == s.text("id") {
			return at, r
		}
	}
	if !s.failed() {
		s.last = sdk.Response{Status: 404, Body: object("message", "No row has the key "+quoted(s.text("id"))+".")}
	}
	return 0, sdk.Value{}
}

// cells lays out the step's item. Null leaves a cell as it is. Text that Excel would run as a formula is marked as text.
func (s sheet) cells() sdk.Value {
	cells := make([]sdk.Value, max(1, len(s.columns)))
	for name, v := range s.body.Members() {
		if name == "ItemInternalId" || name == "@odata.etag" {
			continue
		}
		if v.Kind() == sdk.StringKind && readsAsFormula(v.Text()) {
			v = sdk.String("'" + v.Text())
		}
		_, at := s.column(name)
		cells[at] = v
	}
	return object("values", sdk.Array(sdk.Array(cells...)))
}

// readsAsFormula is true for +A1 and "- call back" too, and false for a signed amount such as -1,200.50 or +5%.
func readsAsFormula(text string) bool {
	if strings.IndexAny(text, "+-") == 0 {
		_, err := strconv.ParseFloat(text, 64)
		return err != nil && strings.Trim(text[1:], "0123456789.,%$€£") != ""
	}
	return strings.IndexAny(text, "=@") == 0
}

func addSheetRow(x *call) sdk.Value {
	s := openSheet(x)
	return s.row(first(x.send("POST "+s.path+"/rows", s.cells()).Get("values")), nil)
}

func updateSheetRow(x *call) sdk.Value {
	s := openSheet(x)
	at, _ := s.find()
	x.reads = true // Setting the same values twice does no harm.
	return s.row(first(x.send("PATCH "+s.path+"/rows/itemAt(index="+strconv.Itoa(at)+")", s.cells()).Get("values")), nil)
}

func listSheetRows(x *call) sdk.Value {
	s := openSheet(x)
	passes := s.filter(strings.TrimSpace(x.text("$filter")))
	rows := slices.DeleteFunc(s.rows(), func(r sdk.Value) bool { return !passes(r) })
	if order := strings.TrimSpace(x.text("$orderby")); order != "" {
		name, descending := strings.CutSuffix(strings.TrimSuffix(order, " asc"), " desc")
		name, _ = s.column(name)
		slices.SortStableFunc(rows, func(a, b sdk.Value) int {
			if descending {
				a, b = b, a
			}
			return compareCells(a.Get(name).Text(), b.Get(name).Text())
		})
	}
	// The connector stops at 256 rows unless pagination is on. Here the table has been read whole, so no row is dropped unasked.
	skip, _ := x.in.Get("$skip").Int()
	rows = rows[min(max(0, int(skip)), len(rows)):]
	if top, given := x.in.Get("$top").Int(); given && top > 0 {
		rows = rows[:min(int(top), len(rows))]
	}
	if selected := x.text("$select"); selected != "" {
		for i, whole := range rows {
			rows[i] = object()
			for name := range strings.SplitSeq(selected, ",") {
				name, _ = s.column(strings.TrimSpace(name))
				rows[i] = with(rows[i], name, whole.Get(name))
			}
		}
	}
	return object("value", sdk.Array(rows...))
}

// compareCells puts numbers in their order and before text, as Excel does.
func compareCells(a, b string) int {
	m, notNumberA := strconv.ParseFloat(a, 64)
	n, notNumberB := strconv.ParseFloat(b, 64)
	switch {
	case notNumberA != nil && notNumberB != nil:
		return strings.Compare(strings.ToLower(a), strings.ToLower(b))
	case notNumberA != nil || notNumberB == nil && m > n:
		return 1
	case notNumberB != nil || m < n:
		return -1
	}
	return 0
}

// filter reads the one comparison that the connector allows. Like Excel, it ignores letter case.
func (s sheet) filter(text string) func(sdk.Value) bool {
	if text == "" {
		return func(sdk.Value) bool { return true }
	}
	tests := map[string]func(cell, wanted string) bool{
		"eq": func(cell, wanted string) bool { return cell == wanted }, "ne": func(cell, wanted string) bool { return cell != wanted },
		"contains": strings.Contains, "startswith": strings.HasPrefix, "endswith": strings.HasSuffix,
	}
	var name, operator, wanted string
	switch words := filterWords(text); {
	case len(words) == 3:
		name, operator, wanted = words[0], words[1], words[2]
	case len(words) == 6 && words[1] == "(" && words[3] == ",":
		name, operator, wanted = words[2], words[0], words[4]
	}
	test := tests[strings.ToLower(operator)]
	if test == nil {
		s.refuse("the filter must be one comparison with eq, ne, contains, startswith or endswith, and not %.80q", text)
		return func(sdk.Value) bool { return false }
	}
	name, _ = s.column(name)
	wanted = strings.ToLower(unquoted(wanted))
	return func(r sdk.Value) bool { return test(strings.ToLower(r.Get(name).Text()), wanted) }
}
