package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/test/testkit"
	"github.com/braidhost/braid/host/test/testkit/azurite"
	"github.com/braidhost/braid/host/test/testkit/fileservers"
)

var driveKinds = []string{"file", "sftp", "ftp", "ftps", "s3", "blob"}

// startDrive starts a server of one kind. Where files can grow, its triggers wait only briefly for them.
func startDrive(t testing.TB, kind string) (d fileservers.Server) {
	switch kind {
	case "s3":
		return fileservers.S3(t)
	case "blob":
		return fileservers.Server{URL: azurite.New(t).ConnectionString()}
	case "file":
		d.Dir = filepath.Join(t.TempDir(), "root")
		d.URL = "file:" + d.Dir
	case "sftp":
		d = fileservers.SFTP(t)
	default:
		d = fileservers.FTP(t, kind == "ftps")
	}
	if strings.Contains(d.URL, "?") {
		d.URL += "&settle=1100ms"
	} else {
		d.URL += "?settle=1100ms"
	}
	return d
}

// boundTo binds each of the file connectors to one connection.
func boundTo(url string) string {
	text := "connections:\n"
	for _, name := range []string{"azureblob", "azurefile", "filesystem", "sftp", "sftpwithssh", "ftp", "amazons3", "onedrive", "sharepointonline"} {
		text += fmt.Sprintf("  %s: %q\n", name, url)
	}
	return text
}

func zipOf(namesAndTexts ...string) string {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for i := 0; i < len(namesAndTexts); i += 2 {
		testkit.Must(io.WriteString(testkit.Must(w.Create(namesAndTexts[i])), namesAndTexts[i+1]))
	}
	w.Close()
	return `"@base64ToBinary('` + base64.StdEncoding.EncodeToString(archive.Bytes()) + `')"`
}

func blobCall(method, path, more string) string {
	return managedCall("azureblob", method, "/v2/datasets/account"+path, more+`, "retryPolicy": {"type": "none"}`)
}

func createBlob(folder, name, body string) string {
	return blobCall("post", "/files", `, "queries": {"folderPath": "`+folder+`", "name": "`+name+`"}, "body": `+body)
}

func blobByPath(path string) string {
	return blobCall("get", "/GetFileContentByPath", `, "queries": {"path": "`+path+`"}`)
}

func twiceEncoded(expression string) string {
	return "@{encodeURIComponent(encodeURIComponent(" + expression + "))}"
}

// TestDrives is the contract: every connector's operations give the same results on every kind of connection.
func TestDrives(t *testing.T) {
	for _, kind := range driveKinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			d := startDrive(t, kind)
			s := New(t, Files{"braid.yaml": boundTo(d.URL)})
			t.Run("managed", func(t *testing.T) { managedContract(t, s) })
			t.Run("built-in", func(t *testing.T) { builtInContract(t, s) })
			t.Run("root", func(t *testing.T) { nothingLeavesTheRoot(t, s, d) })
			if d.Dir == "" {
				t.Run("link", func(t *testing.T) { signedLinkOpensTheFile(t, s) })
			}
			t.Run("triggers", func(t *testing.T) { triggerContract(t, d) })
		})
	}
}

func managedContract(t *testing.T, s *Server) {
	const odd = "50% #1 a+b [订单] é.txt"
	id := twiceEncoded("body('A0').Id")
	page := func(marker string) string {
		return blobCall("get", "/foldersV2/"+twiceEncoded("'JTJmb3JkZXJz'"), `, "queries": {"top": 2, "useFlatListing": true, "nextPageMarker": "`+marker+`"}`)
	}
	runTrials(t, s,
		try(createBlob("/orders/in", odd, `"one"`), "Succeeded OK", `"Name":"`+odd+`"`, `"Path":"/orders/in/`+odd+`"`, `"Size":3,"MediaType":"text/plain","IsFolder":false`, `"Id":"JTJmb3JkZXJzJTJmaW4lMmY`),
		try(blobCall("get", "/files/"+id+"/content", ""), `"one"`),
		try(blobCall("patch", "/files/"+id, `, "body": " two"`), `"Size":7`),
		try(blobCall("get", "/files/"+twiceEncoded("body('A0').Path")+"/content", `, "queries": {"inferContentType": false}`),
			`{"$content-type":"application/octet-stream","$content":"b25lIHR3bw=="}`),
		try(createBlob("orders", "a.json", `{"id": 7}`), `"MediaType":"application/json"`),
		try(createBlob("/orders/", "b.xml", `"<a/>"`), `"MediaType":"application/xml"`),
		try(page(""), `"Path":"/orders/a.json"`, `"Path":"/orders/b.xml"`, `"nextLink"`),
		try(page("@{body('A6').nextPageMarker}"), `[{"Id":"JTJmb3JkZXJzJTJmaW4lMmY`, `null}]}`),
		try(blobCall("get", "/folders/%252Forders", ""), `"Path":"/orders/in/"`, `"IsFolder":true`),
		try(blobByPath("/orders/a.json"), `{"id":7}`),
		try(blobByPath(`\\orders\\b.xml`), `"$content-type":"application/xml"`),
		try(blobCall("put", "/files/%252Forders%252Fa.json", `, "body": "not JSON"`), `"Size":8`),
		try(blobByPath("/orders/a.json"), "Succeeded", `"$content":"bm90IEpTT04="`),
		try(createBlob("orders", "latin.txt", `"@base64ToBinary('6Q==')"`), `"Size":1`),
		try(blobByPath("/orders/latin.txt"), `"$content":"6Q=="`),
		try(createBlob("orders", "empty.txt", `""`), `"Size":0`),
		try(blobCall("post", "/copyFile", `, "queries": {"source": "/orders/b.xml", "destination": "/archive/2027/b.xml"}`), `"Path":"/archive/2027/b.xml"`),
		try(blobCall("post", "/copyFile", `, "queries": {"source": "/orders/b.xml", "destination": "/archive/2027/b.xml"}`), "Failed Conflict", `"status":409`),
		try(blobCall("post", "/copyFile", `, "queries": {"source": "/orders/a.json", "destination": "/archive/2027/b.xml", "overwrite": true}`), `"Size":8`),
		try(managedCall("onedrive", "post", "/datasets/default/MoveFileByPath", `, "queries": {"source": "/orders/b.xml", "destination": "/archive/c.xml"}`), `"NameNoExt":"c"`),
		try(blobByPath("/orders/b.xml"), "Failed NotFound", `"status":404`),
		try(blobCall("put", "/files/%252Forders%252Fb.xml", `, "body": "x"`), "Failed NotFound"),
		try(managedCall("sharepointonline", "get", "/datasets/site/GetFileByPath", `, "queries": {"path": "/archive/c.xml"}`), `"Id":"%252farchive%252fc.xml"`),
		try(managedCall("sharepointonline", "delete", "/datasets/site/files/@{encodeURIComponent(body('A22').Id)}", ""), "Succeeded OK"),
		try(blobCall("delete", "/files/%252Farchive%252Fc.xml", ""), "Failed NotFound"),
		try(blobCall("delete", "/files/%252Farchive%252Fc.xml", `, "headers": {"SkipDeleteIfFileNotFoundOnServer": true}`), "Succeeded"),
		try(blobCall("delete", "/files/%252Forders%252Fin", ""), "is a folder"),
		try(createBlob("orders", "batch.zip", zipOf("x.txt", "ex", "deep/", "", "deep/y.txt", "why")), "Succeeded"),
		try(blobCall("post", "/extractFolderV2", `, "queries": {"source": "/orders/batch.zip", "destination": "/unpacked"}`), `"Path":"/unpacked/deep/y.txt"`),
		try(blobCall("post", "/extractFolderV2", `, "queries": {"source": "/orders/batch.zip", "destination": "/unpacked"}`), "Failed Conflict"),
		try(blobCall("post", "/extractFolderV2", `, "queries": {"source": "/orders/a.json", "destination": "/unpacked"}`), "not a ZIP archive"),
		try(managedCall("amazons3", "get", "/buckets/objects", `, "queries": {"bucketName": "unpacked"}`), `"key":"deep/y.txt"`, `"key":"x.txt"`),
		try(managedCall("amazons3", "get", "/buckets/objects/content", `, "queries": {"bucketName": "unpacked", "objectKey": "deep/y.txt"}`), `"why"`),
		try(`"metadata": {"b!opaque": "/unpacked"}, `+managedCall("onedrive", "get", "/datasets/default/folders/b!opaque", ""), `"Name":"x.txt"`),
		try(`"type": "OpenApiConnection", "inputs": {"host": {"connectionName": "azureblob", "apiId": "/apis/shared_azureblob", "operationId": "GetFileContentByPath_V2"},
			"parameters": {"dataset": "account", "path": "/unpacked/x.txt"}}`, `"ex"`),
	)
}

func builtInContract(t *testing.T, s *Server) {
	const blob = `"containerName": "stock", "blobName": "2027/levels.txt"`
	runTrials(t, s,
		try(builtInCall("AzureBlob", "blobExists", `{`+blob+`}`), `{"isBlobExists":false}`),
		try(builtInCall("AzureBlob", "uploadBlob", `{`+blob+`, "content": "12"}`), `"blobFullPathWithContainer":"stock/2027/levels.txt"`),
		try(builtInCall("AzureBlob", "uploadBlob", `{`+blob+`, "content": "12"}`), "Failed Conflict"),
		try(builtInCall("AzureBlob", "uploadBlob", `{`+blob+`, "content": "13", "overrideIfExists": "true"}`), "Succeeded"),
		try(builtInCall("AzureBlob", "readBlobFromUri", `{"blobUri": "stock/2027/levels.txt"}`), `{"content":"13","properties":`),
		try(builtInCall("AzureBlob", "blobExists", `{`+blob+`}`), `"isBlobExists":true`),
		try(builtInCall("AzureBlob", "listBlobs", `{"containerName": "stock", "blobNamePrefix": "2027/le"}`), `{"blobs":[{"name":"2027/levels.txt"`, `"pageMarker":null`),
		try(builtInCall("AzureBlob", "listBlobs", `{"containerName": "stock", "blobNamePrefix": "2028"}`), `{"blobs":[]`),
		try(builtInCall("AzureBlob", "listBlobDirectories", `{"containerName": "stock"}`), `[{"name":"2027/"}]`),
		try(builtInCall("AzureBlob", "listContainers", `{}`), `"name":"stock"`),
		try(builtInCall("Sftp", "renameFile", `{"filePath": "/stock/2027/levels.txt", "newFileName": "old.txt"}`), `"pathRelativeToRootDirectory":"/stock/2027/old.txt"`),
		try(builtInCall("Sftp", "getFileContent", `{"filePath": "/stock/2027/old.txt"}`), `{"fileName":"old.txt","content":"13"}`),
		try(builtInCall("FileSystem", "appendFile", `{"filePath": "stock/log.txt", "body": "a"}`), "Failed NotFound"),
		try(builtInCall("FileSystem", "appendFile", `{"filePath": "stock/log.txt", "body": "a", "createFileIfNotPresent": true}`), "Succeeded"),
		try(builtInCall("Ftp", "listFilesInFolder", `{"folderPath": "/stock"}`), `"name":"2027"`, `"name":"log.txt","path":"/stock/log.txt","size":1`),
		try(builtInCall("AzureFile", "getFileMetadataByPath", `{"filePath": "/stock/log.txt"}`), `"fileSize":1`),
		try(builtInCall("AzureFile", "getFileContent", `{"fileId": "@body('A15').id"}`), `"a"`),
		try(builtInCall("Sftp", "extractArchive", `{"folderPath": "/stock", "overwriteExistingFilesBehaviour": "Skip", "content": `+zipOf("log.txt", "new", "z.txt", "z")+`}`), `"name":"z.txt"`),
		try(builtInCall("Ftp", "getFtpFileContentV2", `{"filePath": "/stock/log.txt"}`), `"a"`),
		try(builtInCall("FileSystem", "createFile", `{"filePath": "/stock/new/@{null}", "body": "x"}`), "Failed BadRequest", "name is empty"),
		try(builtInCall("FileSystem", "copyFile", `{"source": "/stock/log.txt", "destination": "/stock/new/"}`), "Failed BadRequest", "name is empty"),
		try(builtInCall("Sftp", "deleteFolder", `{"folderPath": "/stock/2027"}`), "is not empty"),
		try(builtInCall("Sftp", "deleteFolder", `{"folderPath": "/stock/2027", "recursiveDelete": true}`), "Succeeded"),
		try(builtInCall("Sftp", "deleteFile", `{"filePath": "/stock/2027/old.txt", "skipDelete": true}`), `{"fileDeleted":false}`),
	)
}

func nothingLeavesTheRoot(t *testing.T, s *Server, d fileservers.Server) {
	extract := func(archive string) string {
		return builtInCall("Sftp", "extractArchive", `{"folderPath": "/guarded", "content": `+archive+`}`)
	}
	var many []string
	for i := range 10_001 {
		many = append(many, fmt.Sprint(i), "")
	}
	trials := []trial{
		try(createBlob("/guarded", "../../out.txt", `"x"`), "Failed BadRequest", `holds ".."`),
		try(blobByPath(`guarded\\..\\..\\out.txt`), `holds ".."`),
		try(blobByPath("/etc/passwd"), "Failed NotFound"),
		try(createBlob("/guarded", `a\r\nDELE b`, `"x"`), "control character"),
		try(createBlob("/guarded", "", `"x"`), "name is empty"),
		try(extract(zipOf("good.txt", "x", "../bad.txt", "x")), `holds ".."`),
		try(extract(zipOf("/abs.txt", "x")), "absolute path"),
		try(extract(zipOf(many...)), "more than 10000 entries"),
		try(blobByPath("/guarded/good.txt"), "Failed NotFound"),
	}
	if d.Dir != "" {
		outside := filepath.Dir(d.Dir)
		secret := filepath.Join(outside, "secret.txt")
		if os.WriteFile(secret, []byte("kept outside"), 0o666) != nil || os.Symlink(secret, filepath.Join(d.Dir, "link.txt")) != nil || os.Symlink("..", filepath.Join(d.Dir, "up")) != nil {
			t.Fatal("the links cannot be made")
		}
		trials = append(trials,
			try(createBlob("/", "stock", `"x"`), "Failed BadRequest", `"/stock" is a folder`),
			try(blobByPath("/stock/log.txt"), "Succeeded"),
			try(blobByPath("/link.txt"), "Failed Forbidden"),
			try(blobByPath("/up/secret.txt"), "Failed Forbidden"),
			try(createBlob("/up/new", "out.txt", `"x"`), "Failed Forbidden"),
			try(builtInCall("FileSystem", "appendFile", `{"filePath": "link.txt", "body": "x"}`), "Failed Forbidden"),
			try(blobCall("get", "/folders", ""), "Succeeded"))
	}
	records := string(value.JSON(runTrials(t, s, trials...)))
	for _, hidden := range []string{"kept outside", `"Name":"link.txt"`, fileservers.Password, azurite.Key} {
		if strings.Contains(records, hidden) {
			t.Errorf("the run shows %s", hidden)
		}
	}
}

func signedLinkOpensTheFile(t *testing.T, s *Server) {
	p := newPartner(t)
	runTrials(t, s,
		try(createBlob("/shared", "a b.txt", `"signed"`), "Succeeded"),
		try(blobCall("post", "/CreateSharedLinkByPath", `, "queries": {"path": "/shared/a b.txt"}, "body": {"Permissions": "Read"}`), "Succeeded"),
		try(`"type": "Http", "inputs": `+p.request("/link", "@body('A1').WebUrl"), "Succeeded"))
	link := p.got("/link", 1)[0]
	if got := Send(t, "GET", link, "").Want(http.StatusOK); got.Body != "signed" {
		t.Errorf("the link gives %q", got.Body)
	}
	Send(t, "DELETE", link, "").Want(http.StatusForbidden)
}

func TestSFTPHostKeyMustBePinned(t *testing.T) {
	t.Parallel()
	unpinned, key, _ := strings.Cut(fileservers.SFTP(t).URL, "&hostKey=")
	runTrials(t, New(t, Files{"braid.yaml": boundTo(unpinned)}), try(blobByPath("/a"), "InvalidConnection", "is not pinned", "&hostKey="+key))
	runTrials(t, New(t, Files{"braid.yaml": boundTo(unpinned + "&hostKey=SHA256:other")}), try(blobByPath("/a"), "InvalidConnection", "is not the connection's hostKey"))
}

func TestFTPSendsNoPasswordWithoutTheTLSThatWasAskedFor(t *testing.T) {
	t.Parallel()
	plain := fileservers.FTP(t, false).URL
	runTrials(t, New(t, Files{"braid.yaml": boundTo("ftps" + plain[len("ftp"):])}), try(blobByPath("/a"), "does not offer TLS", "tls=off"))
	untrusted, _, _ := strings.Cut(fileservers.FTP(t, true).URL, "?")
	runTrials(t, New(t, Files{"braid.yaml": boundTo(untrusted)}), try(blobByPath("/a"), "InvalidConnection", "ca=FILE"))
}

func TestFilesNeverReachBraidsOwnFolders(t *testing.T) {
	t.Parallel()
	s := New(t, Files{"braid.yaml": boundTo("file:..")})
	runTrials(t, s,
		try(createBlob("/definitions", "evil.json", `"{}"`), "Failed Forbidden"),
		try(blobByPath("/DEFINITIONS/braid.yaml"), "Failed Forbidden"),
		try(createBlob("/elsewhere", "a.txt", `"x"`), "Succeeded"))
	for _, own := range []string{"file:.", "file:plugins", "file:Artifacts/Maps"} {
		runTrials(t, New(t, Files{"braid.yaml": boundTo(own)}), try(createBlob("/", "evil.json", `"{}"`), "one of Braid's own"))
	}

	// A dropped file is no workflow, while the connection is there and after it has gone.
	s = New(t, Files{"braid.yaml": boundTo("file:inbox"), "inbox/dropped.json": answering("hello")})
	for range 2 {
		if out, _ := s.Braid("check", "definitions"); strings.Contains(out, "dropped") {
			t.Errorf("a dropped file was loaded:\n%s", out)
		}
		if _, err := os.Stat(filepath.Join(s.Dir, "definitions", "trials.json")); err != nil {
			runTrials(t, s, try(blobCall("get", "/folders", ""), `[{"Id":"JTJmZHJvcHBlZC5qc29u"`, `null}]`))
		}
		s.Write(Files{"braid.yaml": ""})
	}
}

func TestPlainSFTPLosesNoFileThatItReplaces(t *testing.T) {
	t.Parallel()
	for denied, want := range map[string][2]string{"posix-rename": {"Succeeded", "new"}, "posix-rename,rename": {"Failed", "old"}} {
		d := fileservers.SFTP(t, denied)
		writeAged(t, filepath.Join(d.Dir, "a.txt"), "old")
		writeAged(t, filepath.Join(d.Dir, ".braid-old-a.txt.part"), "left by a crash")
		runTrials(t, New(t, Files{"braid.yaml": boundTo(d.URL)}), try(createBlob("/", "a.txt", `"new"`), want[0]))
		wantFile(t, filepath.Join(d.Dir, "a.txt"), want[1])
	}
}
