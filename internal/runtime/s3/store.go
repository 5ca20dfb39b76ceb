// Package s3 is a folder in a bucket of any store that speaks S3.
package s3

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model/backup"
)

// CAField is where the Secret may hold the store's own certificate authority.
const CAField = "ca.crt"

// Store is one folder. Its errors are of type *Error.
type Store struct {
	// CA is its own authority in PEM, if it has one.
	CA []byte

	api            *sdk.Client
	transport      *http.Transport
	bucket, prefix string
	// secrets are kept out of errors, as a store may quote a request.
	secrets []string
}

// These stores have the region in their host name, and refuse a signature for another.
var regionInHost = regexp.MustCompile(`^s3[.-](?:dualstack\.)?([a-z]+-[-a-z]+-\d+)\.(?:amazonaws\.com(?:\.cn)?|backblazeb2\.com|wasabisys\.com)$`)

// Open returns a folder below the URL. It makes no call, and takes credentials from the Secret's data alone.
func Open(address, folder string, secret map[string][]byte) (*Store, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.User != nil || strings.Trim(parsed.Path, "/") == "" || (parsed.Scheme != "https" && parsed.Scheme != "http") {
		return nil, errors.New("url: must be https://HOST/BUCKET or https://HOST/BUCKET/FOLDER")
	}
	read := func(key string) string { return strings.TrimSpace(string(secret[key])) }
	id, key, token := read("AWS_ACCESS_KEY_ID"), read("AWS_SECRET_ACCESS_KEY"), read("AWS_SESSION_TOKEN")
	if id == "" || key == "" {
		return nil, errors.New("secretRef: the Secret needs the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	var roots *x509.CertPool
	if read(CAField) != "" {
		if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM(secret[CAField]) {
			return nil, errors.New("secretRef: the Secret's " + CAField + " holds no certificate in PEM")
		}
	}
	region := "us-east-1"
	if found := regionInHost.FindStringSubmatch(parsed.Hostname()); found != nil {
		region = found[1]
	}
	s := &Store{transport: newTransport(roots), secrets: []string{key, token}}
	if roots != nil {
		s.CA = secret[CAField]
	}
	s.bucket, s.prefix, _ = strings.Cut(strings.Trim(parsed.Path, "/")+"/"+folder+"/", "/")
	s.api = sdk.New(sdk.Options{
		Region: cmp.Or(read("AWS_REGION"), region), BaseEndpoint: new(parsed.Scheme + "://" + parsed.Host), UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider(id, key, token), HTTPClient: limited{s.transport},
		AppID: "drover", Logger: logging.Nop{}, RetryMaxAttempts: 2, ContinueHeaderThresholdBytes: -1, DisableS3ExpressSessionAuth: new(true),
		// Many stores refuse the newer checksums.
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired, ResponseChecksumValidation: aws.ResponseChecksumValidationWhenRequired,
	})
	return s, nil
}

// Close ends the store's connections.
func (s *Store) Close() { s.transport.CloseIdleConnections() }

// List returns the folder's objects, and fails unless it has them all.
func (s *Store) List(ctx context.Context) (objects []backup.Object, _ error) {
	const doing = "listing the backups"
	var walk cloud.Walk
	for input := (&sdk.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &s.prefix}); ; {
		page, err := s.api.ListObjectsV2(ctx, input)
		if err != nil {
			return nil, s.failed(doing, err)
		}
		// The SDK reads any other document as an empty page.
		next := aws.ToString(page.NextContinuationToken)
		if page.IsTruncated == nil || (*page.IsTruncated && next == "") {
			return nil, s.failed(doing, errors.New("the reply is not a listing; check that the URL is the store's S3 endpoint"))
		} else if !*page.IsTruncated {
			next = ""
		}
		size := 0
		for _, object := range page.Contents {
			if name, inside := strings.CutPrefix(aws.ToString(object.Key), s.prefix); inside {
				objects, size = append(objects, backup.Object{Name: name, Size: aws.ToInt64(object.Size)}), size+len(name)
			}
		}
		if err := walk.Add(len(page.Contents), size, next); err != nil {
			return nil, s.failed(doing, errors.New(err.Message))
		}
		if input.ContinuationToken = &next; next == "" {
			return objects, nil
		}
	}
}

// Get streams an object. The caller bounds how much of it is read.
func (s *Store) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	object, err := s.api.GetObject(context.WithValue(ctx, streaming{}, true), &sdk.GetObjectInput{Bucket: &s.bucket, Key: new(s.prefix + name)})
	if err != nil {
		return nil, s.failed("reading "+name, err)
	}
	return &download{object.Body, s, name}, nil
}

type download struct {
	io.ReadCloser
	store *Store
	name  string
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped one is a stream that ended early.
		err = d.store.failed("reading "+d.name, err)
	}
	return n, err
}

// Delete removes an object, if it is there.
func (s *Store) Delete(ctx context.Context, name string) error {
	_, err := s.api.DeleteObject(ctx, &sdk.DeleteObjectInput{Bucket: &s.bucket, Key: new(s.prefix + name)})
	if refusal, is := errors.AsType[smithy.APIError](err); is && refusal.ErrorCode() == "NoSuchKey" {
		return nil
	}
	return s.failed("deleting "+name, err)
}

// Presign returns a URL from which anyone can fetch the object for a while. It makes no call.
func (s *Store) Presign(ctx context.Context, name string, life time.Duration) (string, error) {
	request, err := sdk.NewPresignClient(s.api).PresignGetObject(ctx, &sdk.GetObjectInput{Bucket: &s.bucket, Key: new(s.prefix + name)}, sdk.WithPresignExpires(life))
	if err != nil {
		return "", s.failed(fmt.Sprintf("signing a URL for %s", name), err)
	}
	return request.URL, nil
}

// Error is a failure of the store, in words that are fit for a status.
type Error struct{ message string }

func (e *Error) Error() string { return e.message }

// failed leaves out the SDK's request ids, which would rewrite a status at every try. It returns nil for nil.
func (s *Store) failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	words := err.Error()
	reply, replied := errors.AsType[*smithyhttp.ResponseError](err)
	if unsent, is := errors.AsType[*smithyhttp.RequestSendError](err); is {
		words = "no reply from the store: " + unsent.Err.Error()
	} else if refusal, is := errors.AsType[smithy.APIError](err); is && replied {
		words = fmt.Sprintf("%s: %s (HTTP %d)", refusal.ErrorCode(), refusal.ErrorMessage(), reply.HTTPStatusCode())
	} else if _, is := errors.AsType[*http.MaxBytesError](err); is {
		words = fmt.Sprintf("the reply is over the limit of %d MiB", maxReply>>20)
	} else if replied && reply.HTTPStatusCode() != 0 {
		words = fmt.Sprintf("the store's reply (HTTP %d) could not be read; check that the URL is its S3 endpoint", reply.HTTPStatusCode())
	}
	for _, secret := range s.secrets {
		// A shorter one would match ordinary words.
		if len(secret) >= 12 {
			words = strings.ReplaceAll(words, secret, "[redacted]")
		}
	}
	return &Error{doing + ": " + sanitize.Message(words)}
}
