package plugin

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/braidhost/braid/host/lang/catalogue"
	"github.com/braidhost/braid/host/test/testkit"
	"github.com/braidhost/braid/host/test/testkit/described"
)

var updateTable = flag.Bool("update", false, "write the table of docs/connectors.md again")

const (
	connectorFile = "Mocks only; its paths and outputs follow the connector's OpenAPI file"
	describedOnly = "Only the service's description, and mocks"
	mocksOnly     = "Mocks only"
	graphDrive    = "A real folder, and Graph's description; never the service"
	folderOnly    = "A real folder; never the service"
)

// triedAgainst says what the tests run a plugin's connectors against. A key of plugin/connector overrides the plugin's.
var triedAgainst = map[string]string{
	"email":                    "An SMTP server on loopback, real Dovecot and Graph's description; never the service",
	"email/smtp":               "An SMTP server on loopback",
	"email/conversionservice":  "Its own tests; it calls nothing",
	"email/gmail":              "An SMTP server on loopback; never the service",
	"stores":                   "The cosmosdb-server emulator, and mocks for stored procedures and the change feed; never the service",
	"stores/keyvault":          "Real files and variables, and the service's description; never a vault",
	"stores/azuretables":       "The Azurite emulator, and the service's description",
	"sql":                      "Real SQLite, PostgreSQL and MariaDB; never SQL Server",
	"queue":                    "Local queues and real RabbitMQ; never the service",
	"queue/azurequeues":        "Local queues and the Azurite emulator",
	"files":                    folderOnly,
	"files/azureblob":          "The Azurite emulator, and a real folder",
	"files/filesystem":         "A real folder",
	"files/sftp":               "Real OpenSSH",
	"files/sftpwithssh":        "Real OpenSSH",
	"files/ftp":                "Real vsftpd",
	"files/amazons3":           "SeaweedFS, a real S3 server; never Amazon's",
	"files/sharepointonline":   "A real folder, and a mock of the service",
	"rest":                     mocksOnly,
	"files/onedrive":           graphDrive,
	"rest/azuread":             describedOnly,
	"rest/planner":             describedOnly,
	"rest/sharepointonline":    connectorFile,
	"rest/office365":           describedOnly,
	"rest/office365groups":     describedOnly,
	"rest/excelonlinebusiness": describedOnly,
	"rest/rss":                 "Feeds on loopback",
	"rest/onedriveforbusiness": describedOnly,
	"email/approvals":          "An SMTP server on loopback",
	"rest/teams":               describedOnly,
	"rest/office365users":      describedOnly,
	"rest/commondataservice":   connectorFile,
}

// connectorTable has a row for each connector of each plugin. Names that share a title and their operations share a row.
func connectorTable(t *testing.T, plugins catalogue.Catalogue) string {
	var rows []string
	for _, p := range plugins {
		var keys []string
		names, first := map[string][]string{}, map[string]string{}
		for _, c := range p.Connectors {
			actions, triggers := len(c.Operations), 0
			for _, o := range p.Operations {
				// An operation that subscribes is a trigger, unless it is described as sending something and waiting for the answer.
				if o.Has(c.Name) && (o.Mode == "" || o.Mode == catalogue.Acts || o.Mode == catalogue.Subscribes && strings.HasPrefix(o.Description, "Send")) {
					actions++
				} else if o.Has(c.Name) {
					triggers++
				}
			}
			key := fmt.Sprintf("| %s | NAMES | `%s` | %d | %d |", cmp.Or(c.Title, c.Name), p.Name, actions, triggers)
			if names[key] == nil {
				keys, first[key] = append(keys, key), c.Name
			}
			names[key] = append(names[key], "`"+c.Name+"`")
		}
		for _, key := range keys {
			tried := cmp.Or(triedAgainst[p.Name+"/"+first[key]], triedAgainst[p.Name])
			if tried == mocksOnly && described.Covers(first[key]) {
				tried = describedOnly
			}
			if tried == "" {
				t.Errorf("triedAgainst has no line for the plugin %s", p.Name)
			}
			rows = append(rows, strings.Replace(key, "NAMES", strings.Join(names[key], ", "), 1)+" "+tried+" |\n")
		}
	}
	slices.Sort(rows)
	return tableHead + "|---|---|---|---|---|---|\n" + strings.Join(rows, "")
}

const tableHead = "| Connector | Names | Plugin | Actions | Triggers | Tried against |\n"

func TestConnectorTableFollowsTheManifests(t *testing.T) {
	path := filepath.Join(testkit.Root(), "docs", "connectors.md")
	page := strings.ReplaceAll(string(testkit.Must(os.ReadFile(path))), "\r\n", "\n")
	before, _, _ := strings.Cut(page, tableHead)
	want := before + connectorTable(t, builtInRoster().catalogue)
	if *updateTable {
		testkit.Check(os.WriteFile(path, []byte(want), 0o644))
	} else if page != want {
		t.Error("the table is out of date; run: go test ./host/plugin -run ConnectorTable -args -update")
	}
}
