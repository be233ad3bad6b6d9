package drive

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/plugin/capability"
	"github.com/braidhost/braid/sdk/wire"
)

// blobs is the Blob service of an Azure Storage account.
type blobs struct {
	objects
	client    *azblob.Client
	transport *http.Transport
	// key is nil unless the connection has the account's key.
	key *azblob.SharedKeyCredential
	// only is the one container that a container's SAS URL opens, or empty.
	only string
	// delegated is true when the connection has an identity.
	delegated bool
}

func openBlobs(env *capability.Env, c config.Connection) (*Place, error) {
	d := &blobs{transport: newTransport(env, nil)}
	d.store = d
	// The step's retry policy does the retrying.
	options := &azblob.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: &http.Client{Transport: d.transport}, Retry: policy.RetryOptions{MaxRetries: -1}}}
	var err error
	if strings.HasPrefix(strings.ToLower(c.URL), "http") {
		err = d.openURL(env, c, options)
	} else {
		d.client, err = azblob.NewClientFromConnectionString(c.URL, options)
		if fields := config.ConnectionString(c.URL); err == nil && fields["accountkey"] != "" {
			d.key, err = azblob.NewSharedKeyCredential(fields["accountname"], fields["accountkey"])
		}
	}
	if err != nil {
		// The library's own message may quote the key.
		return nil, misconfigured("a connection for files must be a file:, sftp:, ftp:, ftps: or s3: URL, " +
			"a Storage connection string with AccountName and AccountKey, a SAS URL, or an account's URL with an identity")
	}
	name, _, _ := strings.Cut(d.client.URL(), "?")
	return &Place{Drive: d, Name: name}, nil
}

func (d *blobs) openURL(env *capability.Env, c config.Connection, options *azblob.ClientOptions) error {
	parts, err := blob.ParseURL(c.URL)
	if err != nil {
		return err
	}
	// Definitions name the container in every path, so the root is the account even when the URL goes further.
	d.only, parts.ContainerName, parts.BlobName = parts.ContainerName, "", ""
	if c.Auth == nil || c.Auth.Identity == "" {
		d.client, err = azblob.NewClientWithNoCredential(parts.String(), options)
		return err
	}
	host, _, _ := net.SplitHostPort(parts.Host)
	options.InsecureAllowCredentialWithHTTP = isLoopback(host)
	d.delegated = true
	login := identity{env, c.Auth.Identity}
	options.PerRetryPolicies = []policy.Policy{login}
	d.client, err = azblob.NewClient(parts.String(), login, options)
	return err
}

// identity gives the library the token of one of braid.yaml's identities.
type identity struct {
	env      *capability.Env
	audience string
}

func (i identity) GetToken(ctx context.Context, _ policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := i.token(ctx, "")
	// The host caches and renews tokens, so the library is told to ask each time.
	return azcore.AccessToken{Token: token, ExpiresOn: time.Now()}, err
}

func (i identity) token(ctx context.Context, refused string) (string, error) {
	return i.env.Web().Token(ctx, value.Obj("type", "ManagedServiceIdentity", "audience", i.audience), refused)
}

// Do sends a request once more with a new token if the one that was kept has been revoked.
func (i identity) Do(req *policy.Request) (*http.Response, error) {
	answer, err := req.Next()
	if err != nil || answer.StatusCode != http.StatusUnauthorized {
		return answer, err
	}
	refused := strings.TrimPrefix(req.Raw().Header.Get("Authorization"), "Bearer ")
	fresh, err := i.token(req.Raw().Context(), refused)
	if err != nil || fresh == refused || req.RewindBody() != nil {
		return answer, nil
	}
	answer.Body.Close()
	req.Raw().Header.Set("Authorization", "Bearer "+fresh)
	return req.Next()
}

func blobError(err error) error {
	if answer, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return byStatus(answer.StatusCode, answer.ErrorCode)
	}
	return withoutURL(err)
}

func deref[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

func (d *blobs) container(name string) *container.Client {
	return d.client.ServiceClient().NewContainerClient(name)
}

func (d *blobs) buckets(ctx context.Context, each func(Info) error) error {
	if d.only != "" {
		if err := d.list(ctx, d.only, ownPrefix, false, func(Info) error { return nil }); err != nil {
			return err
		}
		return each(Info{Path: d.only, Folder: true})
	}
	for pages := d.client.NewListContainersPager(nil); pages.More(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return blobError(err)
		}
		for _, item := range page.ContainerItems {
			p := deref(item.Properties)
			if err := each(Info{Path: deref(item.Name), Folder: true, Modified: deref(p.LastModified), ETag: string(deref(p.ETag))}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *blobs) makeBucket(ctx context.Context, bucket string) error {
	_, err := d.client.CreateContainer(ctx, bucket, nil)
	if bloberror.HasCode(err, bloberror.ContainerAlreadyExists) {
		return nil
	}
	return blobError(err)
}

// describeBlob takes the quotes off the ETag, which has them in a header and not in a listing.
func describeBlob(name string, p container.BlobProperties, metadata map[string]*string) Info {
	tag := strings.Trim(string(deref(p.ETag)), `"`)
	info := Info{
		Path: name, Size: deref(p.ContentLength), Modified: deref(p.LastModified), Created: deref(p.CreationTime),
		ETag: tag, Version: tag, Type: deref(p.ContentType), MD5: string(p.ContentMD5),
	}
	for key, v := range metadata {
		// An account with a hierarchical namespace keeps each folder as a blob that says so.
		info.Folder = info.Folder || strings.EqualFold(key, "hdi_isfolder")
		info.Metadata = append(info.Metadata, [2]string{strings.ToLower(key), deref(v)})
	}
	slices.SortFunc(info.Metadata, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
	return info
}

func (d *blobs) list(ctx context.Context, bucket, prefix string, deep bool, each func(Info) error) error {
	delimiter := "/"
	if deep {
		delimiter = ""
	}
	options := &container.ListBlobsHierarchyOptions{Prefix: &prefix, Include: container.ListBlobsInclude{Metadata: true}}
	for pages := d.container(bucket).NewListBlobsHierarchyPager(delimiter, options); pages.More(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return blobError(err)
		}
		var found []Info
		for _, folder := range deref(page.Segment).BlobPrefixes {
			found = append(found, Info{Path: bucket + "/" + deref(folder.Name), Folder: true})
		}
		for _, item := range deref(page.Segment).BlobItems {
			if info := describeBlob(bucket+"/"+deref(item.Name), deref(item.Properties), item.Metadata); !info.Folder {
				found = append(found, info)
			}
		}
		for _, info := range found {
			if err := each(info); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *blobs) head(ctx context.Context, bucket, key string) (Info, error) {
	p, err := d.container(bucket).NewBlobClient(key).GetProperties(ctx, nil)
	return describeBlob(bucket+"/"+key, container.BlobProperties{
		ETag: p.ETag, LastModified: p.LastModified, CreationTime: p.CreationTime, ContentLength: p.ContentLength, ContentType: p.ContentType, ContentMD5: p.ContentMD5,
	}, p.Metadata), blobError(err)
}

func (d *blobs) get(ctx context.Context, bucket, key string) (io.ReadCloser, error) {
	answer, err := d.client.DownloadStream(ctx, bucket, key, nil)
	return answer.Body, blobError(err)
}

func (d *blobs) put(ctx context.Context, bucket, key string, data Data) error {
	options := &azblob.UploadStreamOptions{BlockSize: min(data.Size+1, partSize), Concurrency: 2, HTTPHeaders: &blob.HTTPHeaders{BlobContentType: &data.Type}}
	_, err := d.client.UploadStream(ctx, bucket, key, whole{data.Reader}, options)
	return blobError(err)
}

// whole keeps a source that was cut short from passing for a complete one. The library takes io.ErrUnexpectedEOF for the end.
type whole struct{ io.Reader }

func (w whole) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the source was cut short")
	}
	return n, err
}

func (d *blobs) delete(ctx context.Context, bucket, key string) error {
	_, err := d.client.DeleteBlob(ctx, bucket, key, nil)
	return blobError(err)
}

func (d *blobs) SetTier(ctx context.Context, name, tier string) error {
	bucket, key := d.locate(name)
	_, err := d.container(bucket).NewBlobClient(key).SetTier(ctx, blob.AccessTier(tier), nil)
	return blobError(err)
}

func (d *blobs) Link(ctx context.Context, name string, terms wire.LinkTerms) (string, error) {
	bucket, key := d.locate(name)
	values := sas.BlobSignatureValues{
		ContainerName: bucket, BlobName: key, Identifier: terms.Policy, Permissions: terms.Permissions, StartTime: terms.Start, ExpiryTime: terms.Expiry,
	}
	if terms.HTTPSOnly {
		values.Protocol = sas.ProtocolHTTPS
	}
	if terms.Addresses != "" {
		first, last, isRange := strings.Cut(terms.Addresses, "-")
		values.IPRange = sas.IPRange{Start: net.ParseIP(strings.TrimSpace(first)), End: net.ParseIP(strings.TrimSpace(last))}
		if values.IPRange.Start == nil || isRange && values.IPRange.End == nil {
			return "", Invalid("%q is not an address, or two with a hyphen between them", terms.Addresses)
		}
	}
	signed, err := d.sign(ctx, values)
	if err != nil {
		return "", err
	}
	return d.container(bucket).NewBlobClient(key).URL() + "?" + signed.Encode(), nil
}

func (d *blobs) sign(ctx context.Context, values sas.BlobSignatureValues) (signed sas.QueryParameters, err error) {
	switch {
	case d.key != nil:
		signed, err = values.SignWithSharedKey(d.key)
	case d.delegated:
		start, expiry := time.Now().UTC().Add(-5*time.Minute).Format(sas.TimeFormat), values.ExpiryTime.UTC().Format(sas.TimeFormat)
		key, refusal := d.client.ServiceClient().GetUserDelegationCredential(ctx, service.KeyInfo{Start: &start, Expiry: &expiry}, nil)
		if refusal != nil {
			return signed, blobError(refusal)
		}
		signed, err = values.SignWithUserDelegation(key)
	default:
		// Handing on the connection's own signature would give away all that it opens.
		return signed, misconfigured("signing a link needs the account's key or an identity, and this connection has only a signature of its own")
	}
	if err != nil {
		return signed, Invalid("the link cannot be signed: %v", err)
	}
	return signed, nil
}

func (d *blobs) Close() { d.transport.CloseIdleConnections() }
